// SPDX-License-Identifier: GPL-2.0
/* pmu-user dump: prints a recording's events and records. */
#include <argp.h>
#include <error.h>

#include "user/command.h"
#include "user/lib/export/describe.h"
#include "user/lib/perfdata/losses.h"
#include "user/lib/util/progress.h"

/* Above every type that has a name; the others are counted as type 0. */
#define NR_COUNTED_TYPES	128

enum { OPTION_JSON = 256, OPTION_SUMMARY, OPTION_SORT };

struct dump {
	const char *path;
	bool json, summary, sort;
	struct perf_file *file;
	size_t events_shown, build_ids_shown;
	u64 records, branches, trace_bytes;
	struct perf_losses losses;
	u64 by_type[NR_COUNTED_TYPES];
};

static const struct argp_option options[] = {
	{ "input", 'i', "FILE", 0, "Another way to give FILE", 0 },
	{ "json", OPTION_JSON, NULL, 0, "Print one JSON object a line", 0 },
	{ "summary", OPTION_SUMMARY, NULL, 0, "Print the events and counts, but no records", 0 },
	{ "sort", OPTION_SORT, NULL, 0, "Print records by time, not as the file has them", 0 },
	{}
};

static error_t parse_option(int key, char *arg, struct argp_state *state)
{
	struct dump *dump = state->input;

	switch (key) {
	case 'i':
	case ARGP_KEY_ARG:
		if (dump->path)
			argp_error(state, "only one file can be given");
		dump->path = arg;
		return 0;
	case OPTION_JSON:
		dump->json = true;
		return 0;
	case OPTION_SUMMARY:
		dump->summary = true;
		return 0;
	case OPTION_SORT:
		dump->sort = true;
		return 0;
	default:
		return ARGP_ERR_UNKNOWN;
	}
}

static const char help[] =
	"Print each event's attributes and each record's fields.\n"
	"FILE is perf.data by default, and - is standard input.\vExamples:\n"
	"  pmu-user dump | less\n"
	"  pmu-user dump --summary old.data\n"
	"  perf record -I -o - ./prog | pmu-user dump -\n"
	"  pmu-user dump --json | jq 'select(.kind == \"SAMPLE\").regs_intr.ax'\n\n"
	"Exit status: 0 fine; 2 bad usage or a damaged file, which is reported after\n"
	"all that could be read.";

static const struct argp argp = {
	.options = options,
	.parser = parse_option,
	.args_doc = "[FILE]",
	.doc = help,
};

/* Strings were escaped when they were made. Quotes keep one with a space in one piece. */
static void print_value(json_object *value)
{
	const char *text = json_object_get_string(value);

	if (json_object_is_type(value, json_type_string) && (!*text || strpbrk(text, " \"")))
		text = json_object_to_json_string_ext(value, JSON_C_TO_STRING_NOSLASHESCAPE);
	fputs(text, stdout);
}

static void print_list(json_object *list)
{
	for (size_t i = 0; i < json_object_array_length(list); i++) {
		if (i)
			putchar(',');
		print_value(json_object_array_get_idx(list, i));
	}
}

static bool is_nested(json_object *value)
{
	return json_object_is_type(value, json_type_object) ||
	       json_object_is_type(value, json_type_array);
}

static void print_pairs(json_object *object, bool with_lists)
{
	json_object_object_foreach(object, key, value) {
		if (!value || !strcmp(key, "kind") || (is_nested(value) && !with_lists))
			continue;
		printf(" %s=", key);
		if (is_nested(value))
			print_list(value);
		else
			print_value(value);
	}
	putchar('\n');
}

static void print_nested(const char *key, json_object *value)
{
	printf("  %s:", key);
	if (json_object_is_type(value, json_type_object)) {
		print_pairs(value, true);
	} else if (is_nested(json_object_array_get_idx(value, 0))) {
		putchar('\n');
		for (size_t i = 0; i < json_object_array_length(value); i++) {
			printf("  %4zu:", i);
			print_pairs(json_object_array_get_idx(value, i), true);
		}
	} else {
		fputs(json_object_array_length(value) ? " " : " none", stdout);
		print_list(value);
		putchar('\n');
	}
}

/* Text has the fields of the JSON: a line of the plain ones, then the others indented. */
static void print_text(json_object *object)
{
	print_value(json_object_object_get(object, "kind"));
	print_pairs(object, false);
	json_object_object_foreach(object, key, value) {
		if (is_nested(value))
			print_nested(key, value);
	}
	json_object_put(object);
}

static void print(const struct dump *dump, json_object *object)
{
	if (dump->json)
		text_json_line(object);
	else
		print_text(object);
}

/* A pipe may tell of more at any time. */
static void print_new_events(struct dump *dump)
{
	const struct perf_file_info *info = perf_file_info(dump->file);

	while (dump->events_shown < info->nr_events)
		print(dump, perf_describe_event(dump->file, info->events[dump->events_shown++]));
	while (dump->build_ids_shown < info->nr_build_ids)
		print(dump, perf_describe_build_id(&info->build_ids[dump->build_ids_shown++]));
}

static void count(struct dump *dump, const struct perf_record *record)
{
	dump->records++;
	dump->by_type[perf_record_name(record->type) ? record->type : 0]++;
	dump->branches += record->sample.nr_branches;
	if (record->type == PERF_RECORD_AUXTRACE)
		dump->trace_bytes += record->auxtrace.size;
	perf_losses_note(&dump->losses, record);
}

static void print_summary(const struct dump *dump, bool complete)
{
	json_object *object = json_object_new_object(), *types;

	field_text(object, "kind", "summary");
	field_bool(object, "complete", complete);
	field_number(object, "records", dump->records);
	field_number(object, "samples", dump->by_type[PERF_RECORD_SAMPLE]);
	field_number(object, "branches", dump->branches);
	field_number(object, "trace_bytes", dump->trace_bytes);
	field_number(object, "lost", perf_losses_total(&dump->losses));
	types = field_object(object, "by_kind");
	for (u32 type = 0; type < NR_COUNTED_TYPES; type++) {
		if (dump->by_type[type])
			field_number(types, perf_record_name(type) ?: "UNKNOWN",
				     dump->by_type[type]);
	}
	print(dump, object);
}

static int print_records(struct dump *dump, struct failure *why)
{
	struct perf_record record;
	struct progress progress;
	int found = 0;

	progress_start(&progress, "reading", perf_file_info(dump->file)->size, !dump->summary);
	while (!ferror(stdout) && (found = perf_file_next(dump->file, &record, why)) > 0) {
		count(dump, &record);
		if (!dump->summary) {
			print_new_events(dump);
			print(dump, perf_describe_record(dump->file, &record));
		}
		progress_update(&progress, perf_file_position(dump->file));
	}
	progress_clear(&progress);
	return found;
}

static int run_dump(int argc, char **argv)
{
	struct dump dump = {};
	struct failure why;
	int found = -1;

	argp_parse(&argp, argc, argv, 0, NULL, &dump);
	dump.path = dump.path ?: "perf.data";
	dump.file = perf_file_open(dump.path, dump.sort ? PERF_FILE_ORDERED : 0, &why);
	if (dump.file) {
		print(&dump, perf_describe_file(dump.file));
		found = print_records(&dump, &why);
		print_new_events(&dump);
		print_summary(&dump, !found);
		if (perf_file_warning(dump.file))
			error(0, 0, "%s: warning: %s", TEXT(dump.path),
			      perf_file_warning(dump.file));
	}
	if (found < 0)
		error(0, 0, "%s: %s", TEXT(dump.path), why.text);
	perf_file_close(dump.file);
	return found ? EXIT_BAD_INPUT : EXIT_FINE;
}

static const struct command dump_command = {
	.name = "dump",
	.summary = "Print a recording's events and records",
	.run = run_dump,
};

REGISTER_COMMAND(dump_command);

// SPDX-License-Identifier: GPL-2.0
#include <getopt.h>
#include <search.h>

#include "user/lib/export/script.h"
#include "user/lib/export/stand_in.h"
#include "user/lib/util/must.h"
#include "user/lib/util/text.h"

enum { OPTION_PID = 256, OPTION_MMAP_EVENTS, OPTION_TASK_EVENTS, OPTION_NO_ITRACE };

/* buildid-list takes the last two. */
static const struct option script_options[] = {
	{ "fields", required_argument, NULL, 'F' },
	{ "hide-call-graph", no_argument, NULL, 'G' },
	{ "pid", required_argument, NULL, OPTION_PID },
	{ "show-mmap-events", no_argument, NULL, OPTION_MMAP_EVENTS },
	{ "show-task-events", no_argument, NULL, OPTION_TASK_EVENTS },
	{ "no-itrace", no_argument, NULL, OPTION_NO_ITRACE },
	{ "force", no_argument, NULL, 'f' },
	{ "input", required_argument, NULL, 'i' },
	{}
};

struct call {
	bool is_script;
	const char *path;
	struct script_options script;
};

static int parse_options(struct call *call, int argc, char **argv, struct failure *why)
{
	size_t skipped = call->is_script ? 0 : ARRAY_SIZE(script_options) - 3;
	int key, word = 1;

	optind = 0;
	while ((key = getopt_long(argc, argv, call->is_script ? "+:F:Gfi:" : "+:fi:",
				  script_options + skipped, NULL)) > 0 && key != '?') {
		if (key == ':')
			return fail(why, "%s needs a value", argv[word]);
		if (key == 'i')
			call->path = optarg;
		else if (key == 'F')
			call->script.fields = optarg;
		else if (key == OPTION_PID)
			call->script.pids = optarg;
		call->script.hide_frames |= key == 'G';
		call->script.mmap_events |= key == OPTION_MMAP_EVENTS;
		call->script.task_events |= key == OPTION_TASK_EVENTS;
		word = optind;
	}
	if (key < 0 && optind == argc)
		return 0;
	return fail(why, "perf %s %s needs the real perf, which is not installed", argv[0],
		    argv[word]);
}

static int compare_lines(const void *a, const void *b)
{
	return strcmp(a, b);
}

static void print_once(void **printed, const u8 *id, size_t size, const char *name)
{
	char line[2 * PERF_BUILD_ID_MAX + 4 * PATH_MAX];
	char *end = stpcpy(text_hex(line, id, size), " ");

	text_escape(name, end, line + sizeof(line) - end);
	if (tfind(line, printed, compare_lines))
		return;
	must(tsearch(must(strdup(line)), printed, compare_lines));
	puts(line);
}

static int list_build_ids(struct perf_file *file, struct failure *why)
{
	const struct perf_file_info *info = perf_file_info(file);
	struct perf_record record;
	void *printed = NULL;
	int found;

	while ((found = perf_file_next(file, &record, why)) > 0)
		if (record.type == PERF_RECORD_MMAP2 && record.mmap.build_id_size)
			print_once(&printed, record.mmap.build_id, record.mmap.build_id_size,
				   record.mmap.filename);
	for (size_t i = 0; i < info->nr_build_ids; i++)
		print_once(&printed, info->build_ids[i].id, info->build_ids[i].size,
			   info->build_ids[i].filename);
	tdestroy(printed, free);
	return found;
}

int export_stand_in(int argc, char **argv, struct failure *why)
{
	struct call call = { .is_script = !strcmp(argv[0], "script"), .path = "perf.data" };
	struct perf_file *file;
	int err = -1;

	if (!call.is_script && strcmp(argv[0], "buildid-list") != 0)
		return fail(why, "perf %s needs the real perf, which is not installed", argv[0]);
	if (parse_options(&call, argc, argv, why))
		return -1;
	file = perf_file_open(call.path, call.is_script ? PERF_FILE_ORDERED : 0, why);
	if (file)
		err = call.is_script ? script_print(file, &call.script, why) :
				       list_build_ids(file, why);
	if (file && perf_file_warning(file))
		error(0, 0, "%s: warning: %s", TEXT(call.path), perf_file_warning(file));
	perf_file_close(file);
	return err ? fail(why, "%s: %s", call.path, why->text) : 0;
}

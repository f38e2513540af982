// SPDX-License-Identifier: GPL-2.0
#include <argp.h>
#include <stdarg.h>

#include "user/lib/cmdline/line.h"
#include "user/lib/event/pmu.h"
#include "user/lib/event/sources.h"
#include "user/lib/util/array.h"

#define TERM_HELP_COLUMN	17

#define OPTIONAL	OPTION_ARG_OPTIONAL
/* The line's number makes the key unique. */
#define NEEDLESS(name, value, flags) \
	{ name, OPTIONS_NEEDLESS + __LINE__, value, (flags) | OPTION_HIDDEN }
#define PERFS_OWN(name, value, flags) \
	{ name, OPTIONS_OF_PERF + __LINE__, value, (flags) | OPTION_HIDDEN }
#define LETTERS_OF_PERF	"Gnrsu"

static const struct argp_option record_options[] = {
	{ NULL, 0, NULL, 0, "Events:", 1 },
	{ "event", 'e', "EVENT", 0,
	  "Such as cycles:u, ext_lbr/depth=16/u or {cycles,faults}:S; may be repeated" },
	{ "pfm-events", OPTION_PFM_EVENTS, "EVENT", OPTION_HIDDEN },
	{ "freq", 'F', "HZ", 0, "Samples a second, or 'max' (default 4000 with the module)" },
	{ "count", 'c', "PERIOD", 0, "Events between samples; nanoseconds for a timer" },
	{ "strict-freq", OPTION_STRICT_FREQ, NULL, 0, "Refuse a rate that is out of reach" },
	{ "all-user", OPTION_ALL_USER, NULL, 0, "The u modifier for every event" },
	{ "all-kernel", OPTION_ALL_KERNEL, NULL, 0, "The k modifier for every event" },
	{ "no-module", OPTION_NO_MODULE, NULL, 0, "Use a recorder that needs no module or root" },
	{ "recorder", OPTION_RECORDER, "NAME", 0,
	  "Which of those: auto, or inprocess or ptrace, which imply --no-module" },

	{ NULL, 0, NULL, 0, "What a sample holds:", 2 },
	{ "branch-any", 'b', NULL, 0, "A stack of taken branches" },
	{ "branch-filter", 'j', "FILTER", 0,
	  "Some: any, any_call, any_ret, call, cond, ind_call, ind_jmp; with u, k, save_type" },
	{ "data", 'd', NULL, 0, "A data address and its source" },
	{ "weight", 'W', NULL, 0, "The latency of a data access" },
	{ "phys-data", OPTION_PHYS_DATA, NULL, 0, "-d, with physical addresses" },
	{ "data-page-size", OPTION_DATA_PAGE_SIZE, NULL, 0, "-d, with page sizes" },
	{ "code-page-size", OPTION_CODE_PAGE_SIZE, NULL, 0, "The size of the ip's page" },
	{ "intr-regs", 'I', "REGS", OPTIONAL, "Registers: all, or as in -Iax,ip or -Ix0,pc" },
	{ "user-regs", OPTION_USER_REGS, "REGS", OPTIONAL, "User-mode registers" },
	{ NULL, 'g', NULL, 0, "A call chain, by frame pointers" },
	{ "call-graph", OPTION_CALL_GRAPH, "MODE", 0, "The same: fp[,FRAMES] or dwarf[,BYTES]" },
	{ "user-callchains", OPTION_USER_CALLCHAINS, NULL, 0, "Only its user frames" },
	{ "kernel-callchains", OPTION_KERNEL_CALLCHAINS, NULL, 0, "Only its kernel frames" },
	{ "raw-samples", 'R', NULL, 0, "The PMU's raw data" },
	{ "sample-cpu", OPTION_SAMPLE_CPU, NULL, 0, "The CPU" },
	{ "sample-identifier", OPTION_SAMPLE_IDENTIFIER, NULL, 0, "The event's id" },
	{ "timestamp", 'T', NULL, 0, "The time, as it does anyway" },
	{ "period", 'P', NULL, 0, "The period, as it does anyway" },
	{ "clockid", 'k', "CLOCK", 0,
	  "The time's clock: monotonic, monotonic_raw, realtime, boottime or tai" },

	{ NULL, 0, NULL, 0, "What to record (COMMAND then only sets for how long):", 3 },
	{ "pid", 'p', "PID,...", 0, "Running processes" },
	{ "tid", 't', "TID,...", 0, "Running threads; implies -i" },
	{ "all-cpus", 'a', NULL, 0, "Everything that runs" },
	{ "cpu", 'C', "LIST", 0, "Everything on some CPUs, such as 0-3,8" },

	{ NULL, 0, NULL, 0, "How to record:", 4 },
	{ "delay", 'D', "MS", 0, "Begin after so long, or sample only in ranges: 10-20,50-90" },
	{ "no-inherit", 'i', NULL, 0, "Leave out new threads and children" },
	{ "inherit", OPTION_INHERIT, NULL, 0, "Follow them even with -t" },
	{ "per-thread", OPTION_PER_THREAD, NULL, 0, "A ring for each thread; implies -i" },
	{ "mmap-pages", 'm', "SIZE[,AUX]", 0, "Size of each ring: pages, or with K, M or G" },
	{ "snapshot", 'S', NULL, 0, "Keep only the latest trace, at SIGUSR2 and at the end" },
	{ "switch-events", OPTION_SWITCH_EVENTS, NULL, 0, "Record context switches too" },

	{ NULL, 0, NULL, 0, "Output:", 5 },
	{ "output", 'o', "FILE", 0, "The file (default perf.data), or - for a pipe" },
	{ "compression-level", 'z', "LEVEL", OPTIONAL, "Compress with zstd: 1 (default) to 22" },
	{ "max-size", OPTION_MAX_SIZE, "SIZE", 0, "End it and the command at, say, 50M" },
	{ "switch-output", OPTION_SWITCH_OUTPUT, "WHEN", OPTIONAL,
	  "Begin a new file at SIGUSR2, or at a size or time such as 1G or 30s" },
	{ "switch-max-files", OPTION_SWITCH_MAX_FILES, "N", 0, "Keep only the last N of those" },
	{ "timestamp-filename", OPTION_TIMESTAMP_FILENAME, NULL, 0, "Rename it to FILE.TIME" },
	{ "no-buildid", 'B', NULL, 0, "Leave out the table of build ids" },
	{ "buildid-all", OPTION_BUILDID_ALL, NULL, 0, "List files without samples there too" },
	{ "buildid-mmap", OPTION_BUILDID_MMAP, NULL, 0, "Put build ids into the mappings too" },
	{ "no-buildid-cache", 'N', NULL, 0, "Copy nothing to perf's cache, as by default" },
	{ "quiet", 'q', NULL, 0, "Print nothing but warnings and errors" },
	{ "verbose", 'v', NULL, 0, "Print each event as it is opened" },
	{ "dry-run", OPTION_DRY_RUN, NULL, 0, "Say what would be recorded, and run nothing" },

	NEEDLESS("affinity", "", 0),
	NEEDLESS("aio", "", OPTIONAL),
	NEEDLESS("debuginfod", "", OPTIONAL),
	NEEDLESS("mmap-flush", "", 0),
	NEEDLESS("no-bpf-event", NULL, 0),
	NEEDLESS("no-buffering", NULL, 0),
	NEEDLESS("no-buildid-mmap", NULL, 0),
	NEEDLESS("no-no-buildid", NULL, 0),
	NEEDLESS("num-thread-synthesize", "", 0),
	NEEDLESS("proc-map-timeout", "", 0),
	NEEDLESS("vmlinux", "", 0),

	{ "cgroup", 'G', "", OPTION_HIDDEN },
	{ "no-samples", 'n', NULL, OPTION_HIDDEN },
	{ "realtime", 'r', "", OPTION_HIDDEN },
	{ "stat", 's', NULL, OPTION_HIDDEN },
	{ "uid", 'u', "", OPTION_HIDDEN },
	PERFS_OWN("all-cgroups", NULL, 0),
	PERFS_OWN("aux-sample", "", OPTIONAL),
	PERFS_OWN("clang-opt", "", 0),
	PERFS_OWN("clang-path", "", 0),
	PERFS_OWN("control", "", 0),
	PERFS_OWN("exclude-perf", NULL, 0),
	PERFS_OWN("filter", "", 0),
	PERFS_OWN("group", NULL, 0),
	PERFS_OWN("kcore", NULL, 0),
	PERFS_OWN("latency", NULL, 0),
	PERFS_OWN("namespaces", NULL, 0),
	PERFS_OWN("no-no-buildid-cache", NULL, 0),
	PERFS_OWN("no-period", NULL, 0),
	PERFS_OWN("no-timestamp", NULL, 0),
	PERFS_OWN("off-cpu", NULL, 0),
	PERFS_OWN("off-cpu-thresh", "", 0),
	PERFS_OWN("overwrite", NULL, 0),
	PERFS_OWN("running-time", NULL, 0),
	PERFS_OWN("sample-mem-info", NULL, 0),
	PERFS_OWN("setup-filter", "", 0),
	PERFS_OWN("switch-output-event", "", 0),
	PERFS_OWN("synth", "", 0),
	PERFS_OWN("tail-synthesize", NULL, 0),
	PERFS_OWN("threads", "", OPTIONAL),
	PERFS_OWN("timestamp-boundary", NULL, 0),
	PERFS_OWN("transaction", NULL, 0),
	{}
};

/* Before a "--", these hide record's options of the same letter or name. */
static const struct argp_option mem_options[] = {
	{ "type", 't', "load,store" },
	{ "event", 'e', "ldlat-loads|ldlat-stores" },
	{ "ldlat", OPTION_MEM_LATENCY, "CYCLES" },
	{ "phys-data", 'p' },
	{ "all-user", 'U' },
	{ "all-kernel", 'K' },
	{ "force", 'f' },
	{}
};

static const struct argp_option c2c_options[] = {
	{ "event", 'e', "ldlat-loads|ldlat-stores" },
	{ "ldlat", 'l', "CYCLES" },
	{ "all-user", 'u' },
	{ "all-kernel", 'k' },
	{}
};

static const char help[] =
	"Record a perf.data that perf, perf2bolt and llvm-profgen read. The options are\n"
	"perf's. An event that the hardware cannot serve is served by the module, else\n"
	"without it, and a line says what took its place.\vExamples:\n"
	"  pmu-user record -b -- ./prog input\n"
	"  pmu-user record -e br_inst_retired.near_taken:uppp -b -c 400009 -- ./prog\n"
	"  pmu-user record -d -p 1234 -- sleep 10\n"
	"  pmu-user record -e ext_lbr/depth=16,trigger=branches/u -b -c 100003 ./prog\n"
	"  pmu-user record -e ext_pt/cyc,cyc_thresh=2/u -- uname\n\n"
	"Exit status: the command's, or 128 plus its signal; 126 or 127 if it cannot be\n"
	"run; 2 for bad usage or a failure to record.";

struct parser {
	struct record_line *line;
	bool saw_record;		/* the word, in the dialects that have it */
	bool loads, stores;
	const char *latency;
};

static const struct argp_option *find_option(int key)
{
	for (const struct argp_option *row = record_options; row->key || row->doc; row++) {
		if (row->key == key && key)
			return row;
	}
	return NULL;
}

const char *line_option_name(int key)
{
	return find_option(key)->name;
}

bool line_option_is_perfs(int key)
{
	return key >= OPTIONS_OF_PERF || (key < OPTION_NO_MODULE && strchr(LETTERS_OF_PERF, key));
}

void record_line_add(struct record_line *line, int key, const char *value)
{
	line->options = array_grow(line->options, line->count, sizeof(*line->options));
	line->options[line->count++] = (struct line_option){ key, value };
}

static error_t parse_record(int key, char *value, struct argp_state *state)
{
	struct parser *parser = state->input;

	if (key == ARGP_KEY_ARGS)
		parser->line->command = state->argv + state->next;
	else if (find_option(key))
		record_line_add(parser->line, key, value);
	else
		return ARGP_ERR_UNKNOWN;
	return 0;
}

static error_t select_accesses(struct parser *parser, const char *text, struct argp_state *state)
{
	bool both = strstr(text, "ldst");
	bool known = both || strstr(text, "load") || strstr(text, "store");

	parser->loads |= both || strstr(text, "load");
	parser->stores |= both || strstr(text, "store");
	if (!known)
		argp_error(state, "the accesses are load and store, not '%s'", text);
	return known ? 0 : EINVAL;
}

static error_t parse_memory(int key, char *value, struct argp_state *state)
{
	struct parser *parser = state->input;

	switch (key) {
	case ARGP_KEY_INIT:
		state->child_inputs[0] = parser;
		return 0;
	case ARGP_KEY_ARG:
		if (parser->saw_record)
			return ARGP_ERR_UNKNOWN;
		parser->saw_record = strlen(value) > 2 && !strncmp(value, "record", strlen(value));
		return parser->saw_record ? 0 : EINVAL;
	case 't':
	case 'e':
		return select_accesses(parser, value, state);
	case 'l':
	case OPTION_MEM_LATENCY:
		parser->latency = value;
		return 0;
	case 'p':
		return parse_record(OPTION_PHYS_DATA, NULL, state);
	case 'U':
	case 'u':
		return parse_record(OPTION_ALL_USER, NULL, state);
	case 'K':
	case 'k':
		return parse_record(OPTION_ALL_KERNEL, NULL, state);
	case 'f':
		return 0;
	default:
		return ARGP_ERR_UNKNOWN;
	}
}

/* What perf mem and perf c2c pass on to perf record. IBS has one event for all accesses. */
static void add_memory_options(const struct parser *parser, enum line_dialect dialect)
{
	bool loads = parser->loads || !parser->stores, stores = parser->stores || !parser->loads;
	const char *hardware = source_memory_event();
	struct record_line *line = parser->line;

	if (hardware && strstr(hardware, "ibs_op") && loads && stores && !parser->latency) {
		record_line_add(line, 'e', hardware);
	} else {
		snprintf(line->memory_events, sizeof(line->memory_events), "cpu/mem-loads%s%.20s/P",
			 parser->latency ? ",ldlat=" : "", parser->latency ?: "");
		if (loads)
			record_line_add(line, 'e', line->memory_events);
		if (stores)
			record_line_add(line, 'e', "cpu/mem-stores/P");
	}
	record_line_add(line, 'W', NULL);
	record_line_add(line, dialect == LINE_C2C ? OPTION_PHYS_DATA : 'd', NULL);
}

static void print_term(FILE *out, const struct term *term)
{
	int width = fprintf(out, "  %s", term->name);

	for (u32 value = 0; term_value_name(term, value); value++)
		width += fprintf(out, "%c%s", value ? '|' : '=', term_value_name(term, value));
	if (!term->values && term->high > term->low)
		width += fprintf(out, "=N");
	if (width >= TERM_HELP_COLUMN)
		width = fprintf(out, "\n") - 1;
	fprintf(out, "%*s%s", TERM_HELP_COLUMN - width, "", term->help);
	if (term->max && !term->values)
		fprintf(out, ", up to %u", term->max);
	fputc('\n', out);
}

/* Bash completion reads this too. */
static char *add_terms(int key, const char *text, void *input)
{
	char *whole = NULL;
	size_t size;
	FILE *out;

	if (key != ARGP_KEY_HELP_POST_DOC)
		return (char *)text;
	out = must(open_memstream(&whole, &size));
	for (const struct pmu_terms *row = pmu_terms; row->pmu; row++) {
		fprintf(out, "Terms of %s, with their defaults:\n", row->pmu);
		for (const struct term *term = row->terms; term->name; term++) {
			if (term->help)
				print_term(out, term);
		}
		fputc('\n', out);
	}
	fputs(text, out);
	fclose(out);
	return whole;
}

static const struct argp record_argp = {
	.options = record_options,
	.parser = parse_record,
	.args_doc = "[--] COMMAND [ARG...]\n-p PID | -t TID | -a [[--] COMMAND [ARG...]]",
	.doc = help,
	.help_filter = add_terms,
};

static bool parse_words(const struct argp *argp, char **argv, bool silent, struct parser *parser)
{
	int argc = 0;

	while (argv[argc])
		argc++;
	return !argp_parse(argp, argc, argv, ARGP_IN_ORDER | (silent ? ARGP_SILENT : 0), NULL,
			   parser);
}

bool record_line_parse(struct record_line *line, enum line_dialect dialect, char **argv,
		       bool silent)
{
	const struct argp memory_argp = {
		.options = dialect == LINE_MEM ? mem_options : c2c_options,
		.parser = parse_memory,
		.children = (const struct argp_child[]){ { &record_argp }, {} },
	};
	struct parser parser = { .line = line };
	char **rest;

	if (dialect == LINE_RECORD)
		return parse_words(&record_argp, argv, silent, &parser);
	if (!parse_words(&memory_argp, argv, silent, &parser) || !parser.saw_record)
		return false;
	add_memory_options(&parser, dialect);
	rest = line->command;
	if (!rest || **rest != '-')
		return true;
	/* These follow a "--", and are perf record's. */
	line->command = NULL;
	return parse_words(&record_argp, rest - 1, silent, &parser);
}

struct word_list {
	char **words;
	size_t count;
};

static __printf(2, 3) void add_word(struct word_list *list, const char *format, ...)
{
	va_list args;

	/* The list always ends in a NULL. */
	list->words = must(reallocarray(list->words, list->count + 2, sizeof(*list->words)));
	va_start(args, format);
	if (vasprintf(&list->words[list->count++], format, args) < 0)
		must(NULL);
	va_end(args);
	list->words[list->count] = NULL;
}

static void add_option(struct word_list *list, const struct line_option *option)
{
	const struct argp_option *row = find_option(option->key);
	const char *value = option->value;

	if (option->key >= OPTION_NO_MODULE || (value && row->flags & OPTIONAL)) {
		add_word(list, "--%s%s%s", row->name, value ? "=" : "", value ?: "");
		return;
	}
	add_word(list, "-%c", option->key);
	if (value)
		add_word(list, "%s", value);
}

char **record_line_words(const struct record_line *line, const char *const *prefix)
{
	struct word_list list = {};

	while (*prefix)
		add_word(&list, "%s", *prefix++);
	for (size_t i = 0; i < line->count; i++)
		add_option(&list, &line->options[i]);
	if (line->command)
		add_word(&list, "--");
	for (char **word = line->command; word && *word; word++)
		add_word(&list, "%s", *word);
	return list.words;
}

void words_free(char **words)
{
	for (char **word = words; *word; word++)
		free(*word);
	free(words);
}

void record_line_release(struct record_line *line)
{
	free(line->options);
}

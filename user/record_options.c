// SPDX-License-Identifier: GPL-2.0
#include <argp.h>
#include <unistd.h>

#include "user/lib/util/array.h"
#include "user/lib/util/read_line.h"
#include "user/lib/util/text.h"
#include "user/record_options.h"
#include "user/recorders.h"

#define DEFAULT_STACK_SIZE	8192
#define MAX_STACK_SIZE		65528
#define MAX_RING_BYTES		(4ULL << 30)
#define MAX_FREQUENCY		1000000000

enum {
	OPTION_NO_MODULE = 256, OPTION_USER_REGS, OPTION_CALL_GRAPH, OPTION_PHYS_DATA,
	OPTION_DATA_PAGE_SIZE, OPTION_SAMPLE_CPU, OPTION_PER_THREAD,
};

static const struct argp_option option_table[] = {
	{ NULL, 0, NULL, 0, "Events:", 1 },
	{ "event", 'e', "EVENT", 0, "Such as cycles:u or ext_lbr/depth=16/u; may be repeated", 0 },
	{ "freq", 'F', "HZ", 0, "Samples a second, or 'max' (default 4000; 1000 by tracing)", 0 },
	{ "count", 'c', "PERIOD", 0, "Events between samples; nanoseconds for a timer", 0 },
	{ "no-module", OPTION_NO_MODULE, NULL, 0, "Sample by tracing, which needs no root", 0 },
	{ NULL, 0, NULL, 0, "What a sample holds:", 2 },
	{ "branch-any", 'b', NULL, 0, "A stack of taken branches", 0 },
	{ "branch-filter", 'j', "FILTER", 0,
	  "Some branches: any, any_call, any_ret, call, cond, ind_call, ind_jmp; with u, k, save_type",
	  0 },
	{ "data", 'd', NULL, 0, "A data address and its source", 0 },
	{ "weight", 'W', NULL, 0, "The latency of a data access", 0 },
	{ "phys-data", OPTION_PHYS_DATA, NULL, 0, "-d, with physical addresses", 0 },
	{ "data-page-size", OPTION_DATA_PAGE_SIZE, NULL, 0, "-d, with page sizes", 0 },
	{ "intr-regs", 'I', "REGS", OPTION_ARG_OPTIONAL, "Registers: all, or as in -Iax,ip", 0 },
	{ "user-regs", OPTION_USER_REGS, "REGS", OPTION_ARG_OPTIONAL, "User-mode registers", 0 },
	{ NULL, 'g', NULL, 0, "A call chain, by frame pointers", 0 },
	{ "call-graph", OPTION_CALL_GRAPH, "MODE", 0, "A call chain: fp, or dwarf[,BYTES]", 0 },
	{ "raw-samples", 'R', NULL, 0, "The PMU's raw data", 0 },
	{ "sample-cpu", OPTION_SAMPLE_CPU, NULL, 0, "The CPU", 0 },
	{ NULL, 0, NULL, 0, "What to record (COMMAND then only sets for how long):", 3 },
	{ "pid", 'p', "PID,...", 0, "Running processes", 0 },
	{ "all-cpus", 'a', NULL, 0, "Everything that runs", 0 },
	{ "cpu", 'C', "LIST", 0, "Everything on some CPUs, such as 0-3,8", 0 },
	{ NULL, 0, NULL, 0, "Buffers and output:", 4 },
	{ "output", 'o', "FILE", 0, "The file (default perf.data), or - for a pipe", 0 },
	{ "no-inherit", 'i', NULL, 0, "Leave out new threads and children", 0 },
	{ "per-thread", OPTION_PER_THREAD, NULL, 0, "A ring for each thread; implies -i", 0 },
	{ "mmap-pages", 'm', "SIZE[,AUX]", 0, "Size of each ring: pages, or with K, M or G", 0 },
	{ "snapshot", 'S', NULL, 0, "Keep only the latest trace, at SIGUSR2 and at the end", 0 },
	{ "quiet", 'q', NULL, 0, "Print nothing but warnings and errors", 0 },
	{}
};

static u64 parse_positive(const struct argp_state *state, const char *what, const char *text,
			  u64 limit)
{
	u64 value;

	if (!number_parse(text, &value) || !value || value > limit)
		argp_error(state, "%s must be a number from 1 to %llu, not '%s'", what, limit,
			   TEXT(text));
	return value;
}

/* As perf does, rounds up to a power of two. An empty size is the default. */
static size_t parse_ring_size(const struct argp_state *state, const char *text)
{
	static const char units[] = "BKMG";
	u64 page = getpagesize(), unit = page, pages = 1, count;
	const char *letter;
	char *end;

	if (!text || !*text)
		return 0;
	count = strtoull(text, &end, 10);
	letter = *end ? strcasestr(units, end) : NULL;
	if (letter && !end[1])
		unit = BIT_ULL(10 * (letter - units));
	else if (*end)
		count = 0;
	if (!count || count > MAX_RING_BYTES / unit)
		argp_error(state, "-m takes pages, or a size such as 512K, up to 4G; not '%s'",
			   TEXT(text));
	while (pages * page < count * unit)
		pages *= 2;
	return pages;
}

static void parse_ring_sizes(const struct argp_state *state, struct record_options *options,
			     const char *text)
{
	char *copy = must(strdup(text)), *aux = copy;

	options->pages = parse_ring_size(state, strsep(&aux, ","));
	options->aux_pages = parse_ring_size(state, aux);
	free(copy);
}

/* A thread's id stands for its process, and a process counts once. */
static void add_pid(const struct argp_state *state, struct record_options *options,
		    const char *text)
{
	pid_t pid = (pid_t)parse_positive(state, "a process id", text, INT_MAX);
	char path[32], group[16];

	snprintf(path, sizeof(path), "/proc/%d/status", pid);
	pid = (pid_t)strtol(read_field(path, "Tgid", group, sizeof(group)), NULL, 10) ?: pid;
	for (size_t i = 0; i < options->nr_pids; i++) {
		if (options->pids[i] == pid)
			return;
	}
	options->pids = array_grow(options->pids, options->nr_pids, sizeof(pid));
	options->pids[options->nr_pids++] = pid;
}

/* Spaces and newlines separate too, as pidof and pgrep print them. */
static void parse_pids(const struct argp_state *state, struct record_options *options,
		       const char *text)
{
	char *copy = must(strdup(text)), *rest = copy;
	const char *word;

	while ((word = strtok_r(rest, "\n, ", &rest)))
		add_pid(state, options, word);
	free(copy);
	if (!options->nr_pids)
		argp_error(state, "-p needs a process id");
}

static void parse_regs(const struct argp_state *state, const char *text, u64 *mask)
{
	struct failure why;

	*mask = X86_SAMPLE_REGS;
	if (text && regs_parse(text + (*text == '='), mask, &why))
		argp_error(state, "%s", why.text);
}

static void parse_filter(const struct argp_state *state, struct record_options *options,
			 const char *text)
{
	struct failure why;

	if (options->branch_filter)
		argp_error(state, "only one -b or -j can be given");
	if (branch_filter_parse(text, &options->branch_filter, &why))
		argp_error(state, "%s", why.text);
	options->fields |= PERF_SAMPLE_BRANCH_STACK;
}

static void parse_call_graph(const struct argp_state *state, struct record_options *options,
			     const char *text)
{
	u64 size = DEFAULT_STACK_SIZE;

	options->fields |= PERF_SAMPLE_CALLCHAIN;
	if (!strcmp(text, "fp"))
		return;
	if (!strncmp(text, "dwarf,", strlen("dwarf,")))
		size = parse_positive(state, "the size of a stack dump", text + strlen("dwarf,"),
				      MAX_STACK_SIZE);
	else if (strcmp(text, "dwarf") != 0)
		argp_error(state, "--call-graph takes fp or dwarf[,BYTES], not '%s'", TEXT(text));
	options->stack_size = roundup(size, sizeof(u64));
	options->user_regs |= X86_SAMPLE_REGS;
	options->fields |= PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER;
}

static u64 fields_of_option(int key)
{
	const u64 data = PERF_SAMPLE_ADDR | PERF_SAMPLE_DATA_SRC | PERF_SAMPLE_CPU;

	switch (key) {
	case 'd':
		return data;
	case OPTION_PHYS_DATA:
		return data | PERF_SAMPLE_PHYS_ADDR;
	case OPTION_DATA_PAGE_SIZE:
		return data | PERF_SAMPLE_DATA_PAGE_SIZE;
	case 'W':
		return PERF_SAMPLE_WEIGHT;
	case 'g':
		return PERF_SAMPLE_CALLCHAIN;
	case 'R':
		return PERF_SAMPLE_RAW | PERF_SAMPLE_CPU;
	case OPTION_SAMPLE_CPU:
		return PERF_SAMPLE_CPU;
	default:
		return 0;
	}
}

static bool *flag_of_option(struct record_request *request, int key)
{
	switch (key) {
	case OPTION_NO_MODULE:
		return &request->options.no_module;
	case OPTION_PER_THREAD:
		return &request->options.per_thread;
	case 'a':
		return &request->options.all_cpus;
	case 'i':
		return &request->options.no_inherit;
	case 'S':
		return &request->options.snapshot;
	case 'q':
		return &request->quiet;
	default:
		return NULL;
	}
}

static void check_whole(const struct argp_state *state, struct record_request *request)
{
	struct record_options *options = &request->options;

	if (options->frequency && options->period)
		argp_error(state, "-F and -c cannot both be given");
	if (options->all_cpus && (options->nr_pids || options->per_thread))
		argp_error(state, "-a and -C cannot go with -p or --per-thread");
	if (!options->command && !options->nr_pids && !options->all_cpus)
		argp_error(state, "nothing to record: give a command, -p PID or -a");
	if (options->all_cpus)
		options->fields |= PERF_SAMPLE_CPU;
}

static error_t parse_argument(int key, char *arg, const struct argp_state *state)
{
	struct record_request *request = state->input;
	struct record_options *options = &request->options;

	switch (key) {
	case 'e':
		options->event_lists = array_grow(options->event_lists, options->nr_event_lists,
						  sizeof(arg));
		options->event_lists[options->nr_event_lists++] = arg;
		return 0;
	case 'F':
		options->frequency = strcmp(arg, "max") ?
			parse_positive(state, "-F", arg, MAX_FREQUENCY) : RECORD_FREQUENCY_MAX;
		return 0;
	case 'c':
		options->period = parse_positive(state, "-c", arg, INT64_MAX);
		return 0;
	case 'b':
	case 'j':
		parse_filter(state, options, arg ?: "any");
		return 0;
	case 'I':
		options->fields |= PERF_SAMPLE_REGS_INTR;
		parse_regs(state, arg, &options->intr_regs);
		return 0;
	case OPTION_USER_REGS:
		options->fields |= PERF_SAMPLE_REGS_USER;
		parse_regs(state, arg, &options->user_regs);
		return 0;
	case OPTION_CALL_GRAPH:
		parse_call_graph(state, options, arg);
		return 0;
	case 'p':
		parse_pids(state, options, arg);
		return 0;
	case 'C':
		options->cpus = arg;
		options->all_cpus = true;
		return 0;
	case 'm':
		parse_ring_sizes(state, options, arg);
		return 0;
	case 'o':
		request->output = arg;
		return 0;
	default:
		return ARGP_ERR_UNKNOWN;
	}
}

static error_t parse_option(int key, char *arg, struct argp_state *state)
{
	struct record_request *request = state->input;
	bool *flag = flag_of_option(request, key);

	if (flag)
		*flag = true;
	else if (fields_of_option(key))
		request->options.fields |= fields_of_option(key);
	else if (key == ARGP_KEY_ARGS)
		request->options.command = state->argv + state->next;
	else if (key == ARGP_KEY_SUCCESS)
		check_whole(state, request);
	else
		return parse_argument(key, arg, state);
	return 0;
}

static const char help[] =
	"Record a perf.data that perf, perf2bolt and llvm-profgen read.\n"
	"With no event, or cycles alone, -b and -d take the best source there is:\n"
	"hardware, else the module, else tracing the process.\vExamples:\n"
	"  pmu-user record -b -- ./prog input\n"
	"  pmu-user record --no-module -j any,u -F 700 -- ./prog\n"
	"  pmu-user record -d -p 1234 -- sleep 10\n"
	"  pmu-user record -e ext_lbr/depth=16,trigger=branches/u -b -c 100003 ./prog\n"
	"  pmu-user record -e ext_pt/cyc,cyc_thresh=2/u -- uname\n\n"
	"Exit status: the command's, or 128 plus its signal; 126 or 127 if it cannot be\n"
	"run; 2 for bad usage or a failure to record.";

void record_request_parse(struct record_request *request, int argc, char **argv)
{
	const struct argp argp = {
		.options = option_table,
		.parser = parse_option,
		.args_doc = "[--] COMMAND [ARG...]\n-p PID | -a [[--] COMMAND [ARG...]]",
		.doc = help,
	};

	request->output = "perf.data";
	request->options.recorders = recorders;
	argp_parse(&argp, argc, argv, ARGP_IN_ORDER, NULL, request);
}

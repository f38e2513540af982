// SPDX-License-Identifier: GPL-2.0
/* Runs windows against any command, and ranks why they end and at which instructions. */
#include <Zydis/Zydis.h>
#include <argp.h>
#include <error.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/uio.h>

#include "kmod/lib/branch/stack.h"
#include "kmod/lib/stop.h"
#include "user/command.h"
#include "user/lib/util/array.h"
#include "user/lib/event/parse.h"
#include "user/lib/util/text.h"
#include "user/lib/ptrace/host.h"
#include "user/lib/ptrace/tracer.h"

/* One mnemonic that ends windows for one reason. */
struct culprit {
	enum pmu_ext_stop stop;
	ZydisMnemonic mnemonic;
	u64 windows;
	/* By majority vote: a place that ends most of those windows stays the example. */
	char *example;
	u64 example_ip;
	long votes;
};

struct place {
	u64 addr;
	char text[128];
};

static struct ranking {
	struct tracer tracer;
	struct perf_event_attr attr;
	u64 top;
	struct traced_host *host;
	struct lbr_request request;

	u64 windows, entries, insns, pages;
	u64 stops[PMU_EXT_NR_STOPS];
	struct culprit *culprits;
	size_t nr_culprits;
} state = {
	.tracer.pace.period = 1000000,
	.attr.sample_type = PERF_SAMPLE_BRANCH_STACK,
	.attr.branch_sample_type = PERF_SAMPLE_BRANCH_ANY | PERF_SAMPLE_BRANCH_USER,
	.top = 15,
};

static int name_place(const struct perf_mmap *map, void *context)
{
	struct place *place = context;

	if (place->addr - map->start >= map->len)
		return 0;
	snprintf(place->text, sizeof(place->text), "%s+%#llx", basename(map->filename),
		 place->addr - map->start + map->pgoff);
	return 1;
}

static struct culprit *find_culprit(enum pmu_ext_stop stop, ZydisMnemonic mnemonic)
{
	for (size_t i = 0; i < state.nr_culprits; i++)
		if (state.culprits[i].stop == stop && state.culprits[i].mnemonic == mnemonic)
			return &state.culprits[i];
	state.culprits = array_grow(state.culprits, state.nr_culprits, sizeof(*state.culprits));
	state.culprits[state.nr_culprits] = (struct culprit){ .stop = stop, .mnemonic = mnemonic };
	return &state.culprits[state.nr_culprits++];
}

static void blame(pid_t tid, enum pmu_ext_stop stop, u64 ip)
{
	u8 bytes[ZYDIS_MAX_INSTRUCTION_LENGTH];
	struct iovec local = { bytes, sizeof(bytes) }, remote = { (void *)ip, sizeof(bytes) };
	ssize_t size = process_vm_readv(tid, &local, 1, &remote, 1, 0);
	struct place place = { .addr = ip };
	ZydisDisassembledInstruction insn;
	struct culprit *culprit;

	if (size <= 0 || !ZYAN_SUCCESS(ZydisDisassembleIntel(ZYDIS_MACHINE_MODE_LONG_64, ip, bytes,
							     size, &insn)))
		insn = (ZydisDisassembledInstruction) { .text = "(bad)" };
	culprit = find_culprit(stop, insn.info.mnemonic);
	culprit->windows++;
	if (!culprit->votes) {
		culprit->example_ip = ip;
		proc_walk_maps(tid, name_place, &place);
		free(culprit->example);
		if (asprintf(&culprit->example, "%s  (%s)", insn.text, TEXT(place.text)) < 0)
			must(NULL);
	}
	culprit->votes += ip == culprit->example_ip ? 1 : -1;
}

static enum tick_result on_tick(struct tracer *tracer, struct traced_thread *thread,
				const struct arch_stop *stopped, u64 ran)
{
	static struct perf_branch_entry entries[PMU_EXT_LBR_MAX_DEPTH];
	static struct lbr_ring ring;
	struct engine *engine = state.host->engine;
	enum pmu_ext_stop stop;
	struct engine_regs regs = stopped->regs;
	unsigned int nr;

	if (!stopped->native)
		return TICK_RESUME;
	traced_host_attach(state.host, thread->space, thread->tid);
	engine_start(engine, &state.host->host, &regs, state.request.budget);
	stop = lbr_capture(&state.request, engine, &ring, entries, &nr);
	/* One that ends while it skips ahead may have filled the stack all the same. */
	if (nr == state.request.depth)
		stop = PMU_EXT_STOP_ENOUGH;
	state.windows++;
	state.stops[stop]++;
	state.entries += nr;
	state.insns += engine_insns(engine);
	state.pages += state.host->nr_pages;
	if (stop != PMU_EXT_STOP_ENOUGH) {
		engine_get_regs(engine, &regs);
		blame(thread->tid, stop, regs.ip);
	}
	return TICK_RESUME;
}

static double percent(u64 part, u64 whole)
{
	return whole ? 100.0 * part / whole : 0;
}

static int more_windows(const void *left, const void *right)
{
	const struct culprit *a = left, *b = right;

	return (a->windows < b->windows) - (a->windows > b->windows);
}

static void print_ranked(struct culprit *list, size_t count, size_t most)
{
	if (count)
		qsort(list, count, sizeof(*list), more_windows);
	for (size_t i = 0; i < MIN(count, most) && list[i].windows; i++)
		fprintf(stderr, "%7.2f%% %8llu  %-14s %s\n",
			percent(list[i].windows, state.windows), list[i].windows,
			stop_name(list[i].stop), list[i].example ?: "");
}

static void report(void)
{
	u64 calls = state.stops[PMU_EXT_STOP_SYSCALL];
	u64 pages = state.stops[PMU_EXT_STOP_PAGE_ABSENT] + state.stops[PMU_EXT_STOP_PAGE_READONLY];
	struct culprit reasons[PMU_EXT_NR_STOPS];
	double windows = state.windows;

	fprintf(stderr, "%llu windows; means: %.1f branches, %.0f instructions, %.1f pages\n",
		state.windows, state.entries / windows, state.insns / windows,
		state.pages / windows);
	for (int stop = 0; stop < PMU_EXT_NR_STOPS; stop++)
		reasons[stop] = (struct culprit){ .stop = stop, .windows = state.stops[stop] };
	fputs("Reasons:\n", stderr);
	print_ranked(reasons, PMU_EXT_NR_STOPS, PMU_EXT_NR_STOPS);
	fputs("Instructions, by mnemonic, with an example and its file offset:\n", stderr);
	print_ranked(state.culprits, state.nr_culprits, state.top);
	fprintf(stderr, "system call %.2f%%, page %.2f%%; of the other %llu, full %.2f%%\n",
		percent(calls, state.windows), percent(pages, state.windows),
		state.windows - calls - pages,
		percent(state.stops[PMU_EXT_STOP_ENOUGH], state.windows - calls - pages));
}

static u64 argument(const char *text, u64 min, u64 max, struct argp_state *parser)
{
	u64 value;

	if (!number_parse(text, &value) || value < min || value > max)
		argp_error(parser, "'%s' is not a number from %llu to %llu", text, min, max);
	return value;
}

static error_t parse_option(int key, char *arg, struct argp_state *parser)
{
	u64 value;

	switch (key) {
	case 'F':
		state.tracer.pace.period = 1000000000 / argument(arg, 1, 10000, parser);
		return 0;
	case 'd':
		value = argument(arg, 1, PMU_EXT_LBR_MAX_DEPTH, parser);
		PMU_EXT_TERM_SET(&state.attr, PMU_EXT_LBR_DEPTH, value);
		return 0;
	case 's':
		value = argument(arg, 0, PMU_EXT_LBR_MAX_SKIP, parser);
		PMU_EXT_TERM_SET(&state.attr, PMU_EXT_LBR_SKIP, value);
		PMU_EXT_TERM_SET(&state.attr, PMU_EXT_LBR_NOSKIP, !value);
		return 0;
	case 'n':
		state.top = argument(arg, 0, U32_MAX, parser);
		return 0;
	case ARGP_KEY_ARGS:
		state.tracer.argv = parser->argv + parser->next;
		return 0;
	case ARGP_KEY_NO_ARGS:
		argp_usage(parser);
		return 0;
	default:
		return ARGP_ERR_UNKNOWN;
	}
}

int main(int argc, char **argv)
{
	static const struct argp_option options[] = {
		{ "freq", 'F', "HZ", 0, "windows in a second of CPU time (1000)", 0 },
		{ "depth", 'd', "N", 0, "branches in a full window (as ext_lbr)", 0 },
		{ "skip", 's', "N", 0, "branches to pass first (as ext_lbr)", 0 },
		{ "top", 'n', "N", 0, "instructions to list (15)", 0 },
		{ 0 }
	};
	static const struct argp argp = {
		options, parse_option, "COMMAND...",
		"Rank why the module's windows would end early in a command, on standard error.",
		NULL, NULL, NULL
	};
	struct failure why;

	argp_err_exit_status = EXIT_BAD_INPUT;
	argp_parse(&argp, argc, argv, ARGP_IN_ORDER, NULL, NULL);
	if (lbr_request_init(&state.request, &state.attr))
		error(EXIT_BAD_INPUT, 0, "give --depth and --skip once each");
	state.host = traced_host_new();
	state.host->module_rules = true;
	state.tracer.tick = on_tick;
	if (tracer_run(&state.tracer, &why))
		error(EXIT_BAD_INPUT, 0, "%s", why.text);
	if (!state.windows)
		error(EXIT_NOTHING_CHECKED, 0, "%s ended before a tick", state.tracer.argv[0]);
	report();
	if (state.tracer.wait_status)
		error(EXIT_BAD_INPUT, 0, "%s failed", state.tracer.argv[0]);
	return EXIT_FINE;
}

// SPDX-License-Identifier: GPL-2.0
/* pmu-user trace: prints the branches or the packets of an Intel PT or CoreSight trace. */
#include <argp.h>
#include <error.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "user/command.h"
#include "user/lib/util/progress.h"
#include "user/lib/util/text.h"
#include "user/trace_print.h"

/* A summary in text names only so many problems, and counts the rest. */
#define SUMMARY_PROBLEMS	10

enum { OPTION_SYMFS = 256, OPTION_PACKETS, OPTION_SUMMARY, OPTION_JSON };

struct job {
	const char *path;
	const char *symfs;
	bool packets, summarize, json;
	const struct trace_printer *printer;
	struct trace_sink sink;
	struct trace_summary summary;
	u64 nr_problems;
	struct progress progress;
	u64 bytes_shown;
};

static struct job *job_of(struct trace_sink *sink)
{
	return container_of(sink, struct job, sink);
}

static void show_progress(struct job *job)
{
	if (job->bytes_shown == job->summary.totals->bytes_done)
		return;
	job->bytes_shown = job->summary.totals->bytes_done;
	progress_update(&job->progress, job->bytes_shown);
}

static void tally_add(struct tally *tally, const char *name)
{
	struct tally_entry *entry = tally->entries, *end = entry + tally->nr_names;

	tally->total++;
	while (entry < end && (*entry->name != *name ||
			       strncmp(entry->name, name, TALLY_NAME_SIZE - 1) != 0))
		entry++;
	if (entry == tally->entries + TALLY_MAX_NAMES)
		return;
	if (entry == end) {
		snprintf(entry->name, sizeof(entry->name), "%s", name);
		tally->nr_names++;
	}
	entry->count++;
}

static int compare_entries(const void *left, const void *right)
{
	const struct tally_entry *a = left, *b = right;

	return a->count == b->count ? strcmp(a->name, b->name) : a->count < b->count ? 1 : -1;
}

static void tally_sort(struct tally *tally)
{
	qsort(tally->entries, tally->nr_names, sizeof(*tally->entries), compare_entries);
}

static void count_branch(struct trace_sink *sink, const struct trace_branch *branch)
{
	struct trace_summary *summary = &job_of(sink)->summary;
	bool bare_end = branch->flags == (TRACE_BRANCH | TRACE_END);

	tally_add(&summary->branches, bare_end ? "tr end" : trace_kind_name(branch->flags));
	summary->starts += !!(branch->flags & TRACE_BEGIN);
	summary->ends += !!(branch->flags & TRACE_END);
	show_progress(job_of(sink));
}

static void count_packet(struct trace_sink *sink, const struct trace_packet *packet)
{
	struct trace_summary *summary = &job_of(sink)->summary;

	tally_add(&summary->packets, packet->name);
	summary->cycles += packet->cycles;
	show_progress(job_of(sink));
}

static void print_branch(struct trace_sink *sink, const struct trace_branch *branch)
{
	job_of(sink)->printer->branch(branch);
	sink->stop = ferror_unlocked(stdout);
	show_progress(job_of(sink));
}

static void print_packet(struct trace_sink *sink, const struct trace_packet *packet)
{
	job_of(sink)->summary.packets.total++;
	job_of(sink)->printer->packet(packet);
	sink->stop = ferror_unlocked(stdout);
	show_progress(job_of(sink));
}

static void note_problem(struct trace_sink *sink, const struct trace_problem *problem)
{
	struct job *job = job_of(sink);

	job->summary.problems[problem->kind]++;
	job->nr_problems++;
	if (job->summarize && (job->json || job->nr_problems > SUMMARY_PROBLEMS))
		return;
	progress_clear(&job->progress);
	job->printer->problem(problem);
}

static void ignore_problem(struct trace_sink *sink, const struct trace_problem *problem)
{
}

static void summarize(struct job *job, struct trace *trace)
{
	/* Decoding meets the same problems again. */
	job->sink = (struct trace_sink){
		.branch = count_branch,
		.packet = count_packet,
		.problem = job->packets ? note_problem : ignore_problem,
	};
	trace_list_packets(trace, &job->sink);
	job->sink.problem = note_problem;
	job->summary.decoded = !job->packets;
	if (job->summary.decoded)
		trace_decode(trace, &job->sink);
	progress_clear(&job->progress);
	if (!job->json && job->nr_problems > SUMMARY_PROBLEMS)
		error(0, 0, "%llu more problems; without --summary all are listed",
		      job->nr_problems - SUMMARY_PROBLEMS);
	tally_sort(&job->summary.packets);
	tally_sort(&job->summary.branches);
	job->printer->summary(&job->summary);
}

static int conclude(const struct job *job, const struct trace *trace)
{
	const struct trace_totals *totals = trace_totals(trace);
	const char *path = TEXT(job->path);

	if (totals->lost_records && !job->packets)
		error(0, 0, "%s: %llu records were lost, so threads and mappings may be wrong",
		      path, totals->lost_records);
	if (trace_damage(trace)) {
		error(0, 0, "%s: %s", path, trace_damage(trace));
		return EXIT_BAD_INPUT;
	}
	if (job->packets ? job->summary.packets.total : totals->insns)
		return job->nr_problems ? EXIT_CHECK_FAILED : EXIT_FINE;
	if (!totals->bytes && totals->announced_bytes)
		error(0, 0, "%s: the kernel announced %llu bytes of trace, but the file holds none",
		      path, totals->announced_bytes);
	else if (!totals->bytes)
		error(0, 0, "%s: the trace is empty", path);
	else if (job->summary.problems[TRACE_NO_CODE])
		error(0, 0, "%s: nothing was decoded; give the executables with --symfs, or use %s",
		      path, "--packets, which needs none");
	else
		error(0, 0, "%s: nothing in the trace could be decoded", path);
	return EXIT_NOTHING_CHECKED;
}

static int run_job(struct job *job, struct trace *trace)
{
	int passes = job->summarize && !job->packets ? 2 : 1;

	job->printer = job->json ? &trace_json_printer : &trace_text_printer;
	job->summary.totals = trace_totals(trace);
	job->sink = (struct trace_sink){
		.branch = print_branch,
		.packet = print_packet,
		.problem = note_problem,
	};
	progress_start(&job->progress, "decoding", passes * job->summary.totals->bytes,
		       !job->summarize);
	if (job->summarize)
		summarize(job, trace);
	else if (job->packets)
		trace_list_packets(trace, &job->sink);
	else
		trace_decode(trace, &job->sink);
	progress_clear(&job->progress);
	return conclude(job, trace);
}

static error_t parse_option(int key, char *arg, struct argp_state *state)
{
	struct job *job = state->input;
	struct stat status;

	switch (key) {
	case OPTION_SYMFS:
		if (stat(arg, &status) || !S_ISDIR(status.st_mode))
			argp_failure(state, EXIT_BAD_INPUT, 0, "--symfs %s: no such directory",
				     TEXT(arg));
		job->symfs = arg;
		return 0;
	case OPTION_PACKETS:
		job->packets = true;
		return 0;
	case OPTION_SUMMARY:
		job->summarize = true;
		return 0;
	case OPTION_JSON:
		job->json = true;
		return 0;
	case 'i':
	case ARGP_KEY_ARG:
		if (job->path)
			argp_error(state, "give one file only");
		job->path = arg;
		return 0;
	default:
		return ARGP_ERR_UNKNOWN;
	}
}

static const struct argp parser = {
	.options = (const struct argp_option[]){
		{ "input", 'i', "FILE", 0, "Another way to name the file, as in perf", 0 },
		{ "symfs", OPTION_SYMFS, "DIR", 0, "Look for the executables under DIR", 0 },
		{ "packets", OPTION_PACKETS, NULL, 0, "List packets; needs no executable", 0 },
		{ "summary", OPTION_SUMMARY, NULL, 0, "Print only counts", 0 },
		{ "json", OPTION_JSON, NULL, 0, "Print one JSON object a line", 0 },
		{}
	},
	.parser = parse_option,
	.args_doc = "[FILE]",
	.doc = "Print the branches in an ext_pt, intel_pt or cs_etm recording.\n"
	       "FILE is perf.data unless given, and - is standard input.\v\n"
	       "Examples:\n"
	       "  pmu-user record -e ext_pt/cyc/u -- gzip -k big.tar\n"
	       "  pmu-user trace | less\n"
	       "  pmu-user trace --summary --symfs board-root/ etm.data\n\n"
	       "Exit status: 0 all was decoded; 1 some trace is lost or undecodable;\n"
	       "2 bad usage or input; 4 nothing was decoded.",
};

static int run(int argc, char **argv)
{
	struct trace *trace = NULL;
	int status = EXIT_BAD_INPUT;
	struct perf_file *file;
	struct failure why;
	struct job job = {};

	argp_parse(&parser, argc, argv, 0, NULL, &job);
	job.path = job.path ?: "perf.data";
	file = perf_file_open(job.path, PERF_FILE_SEEKABLE, &why);
	if (file)
		trace = trace_open(file, job.symfs, &why);
	if (trace) {
		if (perf_file_warning(file))
			error(0, 0, "%s: %s", TEXT(job.path), perf_file_warning(file));
		status = run_job(&job, trace);
		trace_close(trace);
	} else {
		error(0, 0, "%s: %s", TEXT(job.path), why.text);
	}
	perf_file_close(file);
	return status;
}

static const struct command trace_command = {
	.name = "trace",
	.summary = "Decode an Intel PT or CoreSight trace",
	.run = run,
};

REGISTER_COMMAND(trace_command);

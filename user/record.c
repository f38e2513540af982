// SPDX-License-Identifier: GPL-2.0
/* pmu-user record: picks the source, runs the recording, and says how it went. */
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

#include "uapi/pmu_ext.h"
#include "user/command.h"
#include "user/lib/record/live.h"
#include "user/lib/util/must.h"
#include "user/lib/util/progress.h"
#include "user/lib/record/pt.h"
#include "user/lib/util/text.h"
#include "user/lib/ptrace/record.h"
#include "user/record_options.h"

#define EXIT_SIGNAL_BASE	128

struct recording {
	struct record_request request;
	struct record_plan plan;
	pid_t running;		/* the command, if it is still to be waited for */
	int wait_status;
	struct perf_writer *writer;
	struct progress progress;
};

static int make_plan(struct recording *recording)
{
	const struct record_options *options = &recording->request.options;
	const struct event_spec *first = &recording->plan.events[0].spec;
	char folder[PATH_MAX], refusal[PT_RECORD_ERROR_SIZE];
	struct failure why;
	int err = record_plan_parse(&recording->plan, options, &why);

	snprintf(folder, sizeof(folder), "%s/%s", pmu_sysfs_root, first->pmu);
	/* This line is perf's, word for word, so it gets no prefix. */
	if (!err && recording->plan.has_pt && !pt_record_check(folder, &first->attr, refusal)) {
		fprintf(stderr, "%s\n", refusal);
		return -1;
	}
	err = err ?: record_plan_complete(&recording->plan, options, &why);
	if (err)
		error(0, 0, "%s", why.text);
	return err;
}

static void announce_source(const struct record_event *event, const struct record_options *options)
{
	static const char *const sources[] = {
		[SOURCE_HARDWARE]	= "hardware",
		[SOURCE_MODULE]		= "the pmu_ext module",
		[SOURCE_TIMER]		= "the kernel's timer",
		[SOURCE_TRACED]		= "tracing the process, with no module",
	};
	u64 fields = event->spec.attr.sample_type;

	if (event->source == SOURCE_NAMED)
		return;
	error(0, 0, "%s from %s (%s)%s",
	      fields & PERF_SAMPLE_BRANCH_STACK ? "branch stacks" :
	      fields & PERF_SAMPLE_ADDR ? "data addresses" : "samples",
	      sources[event->source], TEXT(event->spec.name),
	      options->period && event->source != SOURCE_HARDWARE ? "; -c counts nanoseconds" : "");
	if (*event->passed_over.text)
		error(0, 0, "  because: %s", event->passed_over.text);
}

static void announce(const struct recording *recording)
{
	const struct record_plan *plan = &recording->plan;

	for (size_t i = 0; i < plan->nr_events && !recording->request.quiet; i++) {
		announce_source(&plan->events[i], &recording->request.options);
		if (plan->events[i].kernel_denied)
			error(0, 0, "%s leaves the kernel out, for want of permission",
			      TEXT(plan->events[i].spec.name));
	}
	if (plan->frequency_limit)
		error(0, 0, "warning: sampling at only %llu Hz, which is kernel.%s",
		      plan->frequency_limit, "perf_event_max_sample_rate");
}

static void show_progress(void *context)
{
	struct recording *recording = context;

	progress_update(&recording->progress, perf_writer_totals(recording->writer)->bytes);
}

static int record_by_tracing(struct recording *recording, struct failure *why)
{
	const struct record_options *options = &recording->request.options;
	struct event_spec *spec = &recording->plan.events[0].spec;
	struct traced_record record = {
		.argv = recording->request.command,
		.pids = options->pids,
		.nr_pids = options->nr_pids,
		.attr = &spec->attr,
		.id = 1,
		.depth = PMU_EXT_TERM_GET(&spec->attr, PMU_EXT_LBR_DEPTH),
		.skip = PMU_EXT_TERM_GET(&spec->attr, PMU_EXT_LBR_SKIP),
		.noskip = PMU_EXT_TERM_GET(&spec->attr, PMU_EXT_LBR_NOSKIP),
		.balance = PMU_EXT_TERM_GET(&spec->attr, PMU_EXT_LBR_BALANCE),
		.budget = PMU_EXT_TERM_GET(&spec->attr, PMU_EXT_LBR_BUDGET),
		.model = PMU_EXT_TERM_GET(&spec->attr, PMU_EXT_LBR_MODEL),
		.writer = recording->writer,
		.progress = show_progress,
		.context = recording,
	};
	int err;

	spec->attr.type = PERF_TYPE_SOFTWARE;
	spec->attr.config = PERF_COUNT_SW_CPU_CLOCK;
	spec->attr.config1 = 0;
	perf_writer_add_event(recording->writer, &spec->attr, spec->name, &record.id, 1);
	err = traced_record_run(&record, why);
	recording->wait_status = record.wait_status;
	return err;
}

static int record_events(struct recording *recording, struct failure *why)
{
	struct live_record record = {
		.plan = &recording->plan,
		.options = &recording->request.options,
		.argv = recording->request.command,
		.writer = recording->writer,
		.progress = show_progress,
		.context = recording,
	};
	int err;

	if (recording->plan.events[0].source == SOURCE_TRACED)
		return record_by_tracing(recording, why);
	err = live_record_run(&record, why);
	recording->running = record.running;
	recording->wait_status = record.wait_status;
	return err;
}

static void report(const struct recording *recording, const struct perf_writer_totals *totals)
{
	const struct record_request *request = &recording->request;
	const char *name = strcmp(request->output, "-") ? request->output : "standard output";
	char trace[48] = "";

	if (totals->lost)
		error(0, 0, "warning: %llu records were lost; raise -m, or lower the rate",
		      totals->lost);
	if (totals->aux_truncated)
		error(0, 0,
		      "warning: the trace has %llu gaps where its ring was full; raise -m ,AUX",
		      totals->aux_truncated);
	if (recording->plan.has_pt)
		snprintf(trace, sizeof(trace), " and %llu bytes of trace", totals->aux_bytes);
	if (!request->quiet)
		error(0, 0, "wrote %llu samples%s to %s (%.3f MB)", totals->samples, trace,
		      TEXT(name), (double)totals->bytes / 1e6);
}

static int finish_file(struct recording *recording, struct failure *why)
{
	struct perf_writer_totals totals = *perf_writer_totals(recording->writer);

	if (perf_writer_close(recording->writer, why))
		return -1;
	report(recording, &totals);
	return 0;
}

static void do_nothing(int signal)
{
}

/* A write then fails with an errno. Unlike SIG_IGN, a handler does not reach the command. */
static void survive(int number)
{
	if (signal(number, do_nothing) == SIG_IGN)
		signal(number, SIG_IGN);
}

/* The file is safe by now, so another Ctrl-C need not wait for the command. */
static int wait_for_command(const struct recording *recording)
{
	int status = recording->wait_status;
	sigset_t blocked;

	if (recording->running) {
		sigemptyset(&blocked);
		sigaddset(&blocked, SIGUSR2);
		sigprocmask(SIG_SETMASK, &blocked, NULL);
		TEMP_FAILURE_RETRY(waitpid(recording->running, &status, 0));
	}
	return WIFSIGNALED(status) ? EXIT_SIGNAL_BASE + WTERMSIG(status) : WEXITSTATUS(status);
}

static int record(struct recording *recording, char **cmdline)
{
	const struct record_request *request = &recording->request;
	struct failure why;
	int err, status;
	bool ran;

	survive(SIGPIPE);
	survive(SIGXFSZ);
	recording->writer = perf_writer_open(request->output, cmdline, &why);
	if (!recording->writer) {
		error(0, 0, "%s", why.text);
		return EXIT_BAD_INPUT;
	}
	/* What the command prints must not get into the recording. */
	if (!strcmp(request->output, "-"))
		dup2(STDERR_FILENO, STDOUT_FILENO);
	announce(recording);
	progress_start(&recording->progress, "recording", 0, request->command);
	recording->progress.enabled &= !request->quiet;
	ran = !record_events(recording, &why);
	progress_clear(&recording->progress);
	if (!ran)
		perf_writer_discard(recording->writer);
	err = ran ? finish_file(recording, &why) : -1;
	if (err)
		error(0, 0, "%s", why.text);
	status = wait_for_command(recording);
	return err && (ran || !status) ? EXIT_BAD_INPUT : status;
}

static int run_record(int argc, char **argv)
{
	struct recording *recording = must(calloc(1, sizeof(*recording)));
	int status;

	record_request_parse(&recording->request, argc, argv);
	status = make_plan(recording) ? EXIT_BAD_INPUT : record(recording, argv);
	free(recording->request.options.event_lists);
	free(recording->request.options.pids);
	free(recording);
	return status;
}

static const struct command record_command = {
	.name = "record",
	.summary = "Record branch stacks, data addresses or trace into a perf.data",
	.run = run_record,
};

REGISTER_COMMAND(record_command);

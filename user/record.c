// SPDX-License-Identifier: GPL-2.0
/* pmu-user record: picks the source, runs the recording, and says how it went. */
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

#include "user/command.h"
#include "user/lib/record/live.h"
#include "user/lib/util/must.h"
#include "user/lib/record/pt.h"
#include "user/lib/util/text.h"
#include "user/record_options.h"

#define EXIT_SIGNAL_BASE	128

struct recording {
	struct record_request request;
	struct record_plan plan;
	struct record_job job;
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

static void announce_source(const struct record_job *job, const struct record_event *event)
{
	static const char *const sources[] = {
		[SOURCE_HARDWARE]	= "hardware",
		[SOURCE_MODULE]		= "the pmu_ext module",
		[SOURCE_TIMER]		= "the kernel's timer",
	};
	u64 fields = event->spec.attr.sample_type;

	if (event->source == SOURCE_NAMED)
		return;
	error(0, 0, "%s from %s (%s)%s",
	      fields & PERF_SAMPLE_BRANCH_STACK ? "branch stacks" :
	      fields & PERF_SAMPLE_ADDR ? "data addresses" : "samples",
	      job->plan->recorder ? job->plan->recorder->how : sources[event->source],
	      TEXT(event->spec.name),
	      job->options->period && event->source != SOURCE_HARDWARE ?
	      "; -c counts nanoseconds" : "");
	if (*event->passed_over.text)
		error(0, 0, "  because: %s", event->passed_over.text);
}

static void announce(const struct recording *recording)
{
	const struct record_plan *plan = &recording->plan;

	for (size_t i = 0; i < plan->nr_events && !recording->request.quiet; i++) {
		announce_source(&recording->job, &plan->events[i]);
		if (plan->events[i].kernel_denied)
			error(0, 0, "%s leaves the kernel out, for want of permission",
			      TEXT(plan->events[i].spec.name));
	}
	if (*plan->declined.text && !recording->request.quiet)
		error(0, 0, "  because: %s", plan->declined.text);
	if (plan->frequency_limit)
		error(0, 0, "warning: sampling at only %llu Hz, which is kernel.%s",
		      plan->frequency_limit, "perf_event_max_sample_rate");
}

static int record_events(struct record_job *job, struct failure *why)
{
	if (!job->plan->recorder)
		return live_record_run(job, why);
	record_job_declare_timer(job);
	return job->plan->recorder->run(job, why);
}

static void report(const struct recording *recording, const struct perf_writer_totals *totals)
{
	const struct record_request *request = &recording->request;
	const char *name = strcmp(request->output, "-") ? request->output : "standard output";
	char trace[48] = "";

	outcome_report(recording->job.outcome, totals,
		       request->options.command && !recording->job.running);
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
	struct perf_writer_totals totals = *perf_writer_totals(recording->job.writer);

	if (perf_writer_close(recording->job.writer, why))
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
	int status = recording->job.wait_status;
	sigset_t blocked;

	if (recording->job.running) {
		sigemptyset(&blocked);
		sigaddset(&blocked, SIGUSR2);
		sigprocmask(SIG_SETMASK, &blocked, NULL);
		TEMP_FAILURE_RETRY(waitpid(recording->job.running, &status, 0));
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
	recording->job.writer = perf_writer_open(request->output, cmdline, &why);
	if (!recording->job.writer) {
		error(0, 0, "%s", why.text);
		return EXIT_BAD_INPUT;
	}
	/* What the command prints must not get into the recording. */
	if (!strcmp(request->output, "-"))
		dup2(STDERR_FILENO, STDOUT_FILENO);
	announce(recording);
	recording->job.outcome = outcome_new(&recording->plan, &request->options);
	progress_start(&recording->job.progress, "recording", 0, request->options.command);
	recording->job.progress.enabled &= !request->quiet;
	ran = !record_events(&recording->job, &why);
	progress_clear(&recording->job.progress);
	if (!ran)
		perf_writer_discard(recording->job.writer);
	err = ran ? finish_file(recording, &why) : -1;
	if (err)
		error(0, 0, "%s", why.text);
	outcome_free(recording->job.outcome);
	status = wait_for_command(recording);
	return err && (ran || !status) ? EXIT_BAD_INPUT : status;
}

static int run_record(int argc, char **argv)
{
	struct recording *recording = must(calloc(1, sizeof(*recording)));
	int status;

	record_request_parse(&recording->request, argc, argv);
	recording->job.plan = &recording->plan;
	recording->job.options = &recording->request.options;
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

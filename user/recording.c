// SPDX-License-Identifier: GPL-2.0
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

#include "user/command.h"
#include "user/lib/cmdline/advice.h"
#include "user/lib/record/live.h"
#include "user/lib/util/must.h"
#include "user/lib/util/text.h"
#include "user/recorders.h"
#include "user/recording.h"

#define EXIT_SIGNAL_BASE	128

static const char *what_it_gives(const struct record_plan *plan, const struct record_event *event)
{
	u64 fields = event->spec.attr.sample_type;

	if (plan->has_pt && event == plan->events)
		return event->source == SOURCE_MODULE ? "bursts of trace" : "trace";
	if (plan->accesses)
		return "data addresses (not physical, and with no latencies)";
	return fields & PERF_SAMPLE_BRANCH_STACK ? "branch stacks" :
	       fields & PERF_SAMPLE_ADDR ? "data addresses" : "samples";
}

static const char *source_of(const struct record_plan *plan, const struct record_event *event)
{
	static const char *const sources[] = {
		[SOURCE_HARDWARE]	= "hardware",
		[SOURCE_MODULE]		= "the pmu_ext module",
		[SOURCE_TIMER]		= "the kernel's timer",
	};

	return plan->recorder ? plan->recorder->how : sources[event->source];
}

static const char *code_of(const struct record_event *event)
{
	const struct perf_event_attr *attr = &event->spec.attr;
	u64 levels = attr->branch_sample_type & PERF_SAMPLE_BRANCH_PLM_ALL;
	bool any_level = event->source == SOURCE_HARDWARE || event->source == SOURCE_TIMER;

	if (!event->kernel_branches)
		return any_level && !event->kernel_denied ? "" : " of user code";
	if (attr->exclude_user || (levels && !(levels & PERF_SAMPLE_BRANCH_USER)))
		return " of the kernel";
	return " of user code and the kernel";
}

/* All on one line, which even -q does not take away: the event is not what was asked for. */
static void announce_stand_in(const struct record_plan *plan, const struct record_event *event)
{
	const struct perf_event_attr *attr = &event->spec.attr;
	const char *cause = *plan->declined.text ? plan->declined.text : event->passed_over.text;
	char rate[64] = "";

	if (event->unit && attr->freq)
		snprintf(rate, sizeof(rate), " at %llu Hz", attr->sample_freq);
	else if (event->unit)
		snprintf(rate, sizeof(rate), " every %llu %s", attr->sample_period, event->unit);
	error(0, 0, "in place of %s: %s%s from %s (%s)%s%s%s", TEXT(event->in_place_of),
	      what_it_gives(plan, event), code_of(event), source_of(plan, event),
	      TEXT(event->spec.name), rate, *cause ? ", because " : "", cause);
}

static void announce_source(const struct record_request *request, const struct record_event *event)
{
	const struct record_plan *plan = &request->plan;

	if (event->source != SOURCE_NAMED)
		error(0, 0, "%s%s from %s (%s)%s", what_it_gives(plan, event),
		      event->kernel_branches ? code_of(event) : "", source_of(plan, event),
		      TEXT(event->spec.name),
		      request->options.period && event->source != SOURCE_HARDWARE ?
		      "; -c counts nanoseconds" : "");
	if (*event->passed_over.text)
		error(0, 0, "  because: %s", event->passed_over.text);
	if (*plan->declined.text)
		error(0, 0, "  because: %s", plan->declined.text);
	if (event->kernel_denied)
		error(0, 0, "%s leaves the kernel out, for want of permission",
		      TEXT(event->spec.name));
}

static void print_event(const struct event_spec *spec)
{
	const struct perf_event_attr *attr = &spec->attr;

	error(0, 0,
	      "%s: type=%u config=%#llx,%#llx,%#llx %s=%llu sample_type=%#llx branch_sample_type=%#llx",
	      TEXT(spec->name), attr->type, attr->config, attr->config1, attr->config2,
	      attr->freq ? "freq" : "period", attr->sample_period, attr->sample_type,
	      attr->branch_sample_type);
}

void recording_announce(const struct record_request *request)
{
	const struct record_plan *plan = &request->plan;
	bool counts = false;

	for (size_t i = 0; i < plan->nr_events; i++) {
		if (*plan->events[i].in_place_of)
			announce_stand_in(plan, &plan->events[i]);
		else if (!request->quiet)
			announce_source(request, &plan->events[i]);
		if (request->verbose)
			print_event(&plan->events[i].spec);
		counts |= plan->events[i].spec.reads_counts;
	}
	if (counts && !request->options.no_inherit && !request->options.all_cpus && !request->quiet)
		error(0, 0, "with the S modifier, new threads and children are left out");
	if (plan->kernel_named)
		error(0, 0, "warning: only user code gets branch stacks: %s", plan->no_kernel.text);
	if (plan->frequency_limit)
		error(0, 0, "warning: sampling at only %llu Hz, which is %s", plan->frequency_limit,
		      plan->recorder ? "the most without the module" :
				       "kernel.perf_event_max_sample_rate");
}

int recording_refuse(const struct record_line *line, const struct record_request *request)
{
	const struct record_plan *plan = &request->plan;
	char *advice = NULL;

	if (plan->in_perfs_words)
		fprintf(stderr, "%s\n", request->why.text);
	else
		error(0, 0, "%s", request->why.text);
	if (request->verdict != REQUEST_MALFORMED && !plan->needs_module && !plan->in_perfs_words)
		advice = record_advice(line, recorders);
	if (advice)
		error(0, 0, "use instead: %s", TEXT(advice));
	free(advice);
	return EXIT_BAD_INPUT;
}

static void report_file(const struct record_job *job, const char *name,
			const struct perf_writer_totals *totals)
{
	const struct recorder_ops *recorder = job->plan->recorder;
	char trace[48] = "";

	if (container_of(job->options, struct record_request, options)->quiet)
		return;
	if (job->plan->has_pt)
		snprintf(trace, sizeof(trace), " and %llu bytes of trace", totals->aux_bytes);
	error(0, 0, "wrote %llu samples%s to %s (%.3f MB)%s%s", totals->samples, trace,
	      strcmp(name, "-") ? TEXT(name) : "standard output", (double)totals->bytes / 1e6,
	      recorder ? ", by " : "", recorder ? recorder->name : "");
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
static int wait_for_command(const struct record_job *job)
{
	int status = job->wait_status;
	sigset_t blocked;

	if (job->running) {
		sigemptyset(&blocked);
		sigaddset(&blocked, SIGUSR2);
		sigprocmask(SIG_SETMASK, &blocked, NULL);
		TEMP_FAILURE_RETRY(waitpid(job->running, &status, 0));
	}
	return WIFSIGNALED(status) ? EXIT_SIGNAL_BASE + WTERMSIG(status) : WEXITSTATUS(status);
}

static int record(struct record_request *request)
{
	struct record_job job = {
		.plan = &request->plan,
		.options = &request->options,
		.file_written = report_file,
	};
	struct failure why;
	int err, status;
	bool ran;

	survive(SIGPIPE);
	survive(SIGXFSZ);
	if (record_job_open(&job, &why)) {
		error(0, 0, "%s", why.text);
		return EXIT_BAD_INPUT;
	}
	/* What the command prints must not get into the recording. */
	if (!strcmp(request->options.output.path, "-"))
		dup2(STDERR_FILENO, STDOUT_FILENO);
	recording_announce(request);
	progress_start(&job.progress, "recording", 0, request->options.command);
	job.progress.enabled &= !request->quiet;
	ran = !(job.plan->recorder ? record_job_run_recorder : live_record_run)(&job, &why);
	progress_clear(&job.progress);
	if (!ran)
		record_job_discard(&job);
	err = ran ? record_job_close(&job, &why) : -1;
	if (err)
		error(0, 0, "%s", why.text);
	status = wait_for_command(&job);
	return err && (ran || !status) ? EXIT_BAD_INPUT : status;
}

int recording_run(const struct record_line *line, struct record_request *request, char **argv)
{
	if (request->verdict != REQUEST_SERVED)
		return recording_refuse(line, request);
	if (request->dry_run) {
		recording_announce(request);
		return EXIT_FINE;
	}
	request->options.output.cmdline = argv;
	return record(request);
}

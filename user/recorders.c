// SPDX-License-Identifier: GPL-2.0
#include "user/lib/ptrace/record.h"
#include "user/recorders.h"

static int prepare_tracing(struct perf_event_attr *attr, const struct record_options *options,
			   struct failure *why)
{
	record_settle_period(attr, 1000, 10000);
	return 0;
}

static void end_round(void *job)
{
	record_job_round(job);
}

static int run_tracing(struct record_job *job, struct failure *why)
{
	const struct perf_event_attr *attr = &job->plan->events[0].spec.attr;
	struct traced_record record = {
		.argv = job->options->command,
		.pids = job->options->pids,
		.nr_pids = job->options->nr_pids,
		.attr = attr,
		.id = 1,
		.writer = job->writer,
		.progress = end_round,
		.context = job,
	};
	int err = traced_record_run(&record, why);

	job->wait_status = record.wait_status;
	return err;
}

static const struct recorder_ops ptrace_recorder = {
	.name = "ptrace",
	.how = "tracing the process, with no module",
	.prepare = prepare_tracing,
	.run = run_tracing,
};

const struct recorder_ops *const recorders[] = { &ptrace_recorder, NULL };

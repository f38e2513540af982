/* SPDX-License-Identifier: GPL-2.0 */
/* A recording as every recorder sees it: what to record, and where the records go. */
#ifndef PMU_USER_RECORD_JOB_H
#define PMU_USER_RECORD_JOB_H

#include "user/lib/writer/writer.h"
#include "user/lib/record/outcome.h"
#include "user/lib/util/progress.h"

struct record_job {
	struct record_plan *plan;
	const struct record_options *options;
	struct perf_writer *writer;
	struct outcome *outcome;
	struct progress progress;

	/* Set by the recorder: the command while it is still to be waited for, then its status. */
	pid_t running;
	int wait_status;
};

/* A recorder that needs no module. It serves one event, plan->events[0], and user code alone. */
struct recorder_ops {
	const char *name;	/* as --recorder has it */
	const char *how;	/* completes "branch stacks from ..." */
	/*
	 * Takes the event on, or says why not, before anything has run. @attr is a copy, with
	 * ext_lbr's terms in its config words and the rate as it was asked for. The recorder may
	 * fill in defaults of its own, and must call record_settle_period().
	 */
	int (*prepare)(struct perf_event_attr *attr, const struct record_options *options,
		       struct failure *why);
	/*
	 * Records until the command, or every process of options->pids, has ended. Returns -1 only
	 * if nothing was recorded. The event is declared already. Times come from attr->clockid.
	 */
	int (*run)(struct record_job *job, struct failure *why);
};

/* Leaves a period in ns in @attr, which may ask for none, for a frequency or for the highest. */
void record_settle_period(struct perf_event_attr *attr, u64 default_hz, u64 max_hz);

/* Declares the one event of a recorder that needs no module, as the timer that it is. */
void record_job_declare_timer(struct record_job *job);

/* Whether a sample of this thread would be kept now. One that would not need not be taken. */
bool record_job_wants(const struct record_job *job, pid_t tid);

/* Writes a record of the timer. The event's id is filled in here. */
void record_job_emit(struct record_job *job, struct perf_record *record);

/* Ends a round, about ten times a second: see perf_writer_round(). False ends the recording. */
bool record_job_round(struct record_job *job);

#endif /* PMU_USER_RECORD_JOB_H */

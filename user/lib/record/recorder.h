/* SPDX-License-Identifier: GPL-2.0 */
/* A recorder that needs no module. It serves one event, plan->events[0], and user code alone. */
#ifndef PMU_USER_RECORD_RECORDER_H
#define PMU_USER_RECORD_RECORDER_H

#include "user/lib/record/options.h"
#include "user/lib/util/now.h"

struct record_job;

struct recorder_ops {
	const char *name;	/* as --recorder has it */
	const char *how;	/* completes "branch stacks from ..." */
	/*
	 * Takes the event on, or says why not, before anything has run. @attr is a copy, with
	 * ext_lbr's terms in its config words and the rate as it was asked for. The recorder may
	 * fill in defaults of its own, and must call record_settle_period(). It may be asked
	 * several times, about lines that are then not run.
	 */
	int (*prepare)(struct perf_event_attr *attr, const struct record_options *options,
		       struct failure *why);
	/*
	 * Records until the command, or every process of options->pids, has ended. Returns -1 only
	 * if nothing was recorded. The event is declared already. Times come from attr->clockid.
	 */
	int (*run)(struct record_job *job, struct failure *why);
};

/* Leaves a period in ns in @attr, which may ask for none or for a frequency. It may be raised. */
static inline void record_settle_period(struct perf_event_attr *attr, u64 default_hz, u64 max_hz)
{
	if (!attr->sample_period)
		attr->sample_period = NS_PER_SECOND / default_hz;
	else if (attr->freq)
		attr->sample_period = NS_PER_SECOND / attr->sample_freq;
	attr->sample_period = MAX(attr->sample_period, NS_PER_SECOND / max_hz);
	attr->freq = 0;
}

#endif /* PMU_USER_RECORD_RECORDER_H */

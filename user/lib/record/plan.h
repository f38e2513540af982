/* SPDX-License-Identifier: GPL-2.0 */
/* From the options of a recording to its events, and to the best source of each. */
#ifndef PMU_USER_RECORD_PLAN_H
#define PMU_USER_RECORD_PLAN_H

#include <sys/types.h>

#include "user/lib/event/parse.h"

#define RECORD_MAX_EVENTS	32
#define RECORD_FREQUENCY_MAX	U64_MAX

struct recorder_ops;

struct record_options {
	char **command;			/* or NULL; beside pids or all_cpus, its end is the end */
	/* Those that may serve without the module, best first, up to a NULL. */
	const struct recorder_ops *const *recorders;
	char **event_lists;		/* the arguments of -e */
	size_t nr_event_lists;
	pid_t *pids;
	size_t nr_pids;
	const char *cpus;		/* the argument of -C */
	bool all_cpus;
	bool per_thread;
	bool no_inherit;
	bool no_module;
	bool snapshot;
	u64 frequency, period;		/* 0 where not given */
	u64 fields;			/* PERF_SAMPLE_* bits */
	u64 branch_filter;
	u64 intr_regs, user_regs;
	u32 stack_size;
	size_t pages, aux_pages;	/* 0 where not given */
};

enum record_source {
	SOURCE_NAMED,		/* the user chose the event */
	SOURCE_HARDWARE,
	SOURCE_MODULE,
	SOURCE_TIMER,
	SOURCE_RECORDER,	/* one that needs no module */
};

struct record_event {
	struct event_spec spec;
	enum record_source source;
	struct failure passed_over;	/* why a better source is not used; may be empty */
	bool kernel_denied;		/* it is user-only for want of permission */
};

struct record_plan {
	struct record_event events[RECORD_MAX_EVENTS];
	size_t nr_events;
	const struct recorder_ops *recorder;	/* NULL: the kernel takes the samples */
	struct failure declined;		/* why a better recorder does not; may be empty */
	bool has_pt;		/* it is the first event, and the last is a dummy that tracks */
	u64 frequency_limit;	/* not 0: the frequency asked for was lowered to this */
};

/**
 * record_plan_parse() - Parse the events that the user named.
 * @plan: Zeroed; receives them. A PT event gets its PMU's defaults.
 * @options: The options. The lists of events are left as they are.
 * @why: Receives the cause of a failure.
 *
 * Return: 0 or -1.
 */
int record_plan_parse(struct record_plan *plan, const struct record_options *options,
		      struct failure *why);

/**
 * record_plan_complete() - Apply the options, and try each event on the kernel.
 * @plan: From record_plan_parse().
 * @options: The options.
 * @why: Receives the cause of a failure.
 *
 * With no event, or cycles alone, the source is chosen: hardware, else the
 * module, else a recorder. Any other event is recorded as named, or refused.
 * An event with SOURCE_RECORDER is the only one, and keeps ext_lbr's terms.
 *
 * Return: 0 or -1.
 */
int record_plan_complete(struct record_plan *plan, const struct record_options *options,
			 struct failure *why);

#endif /* PMU_USER_RECORD_PLAN_H */

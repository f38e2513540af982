/* SPDX-License-Identifier: GPL-2.0 */
/* The events of a recording, and what serves each. */
#ifndef PMU_USER_RECORD_PLAN_H
#define PMU_USER_RECORD_PLAN_H

#include "user/lib/event/parse.h"
#include "user/lib/record/options.h"

/* Each listed event may become two, again on a hybrid CPU, and a dummy comes last. */
#define RECORD_MAX_EVENTS	(4 * EVENT_LIST_MAX + 1)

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
	unsigned int group;		/* 0 for none; members follow their leader */
	bool counts_only;		/* its leader's samples hold its count */
	bool tracks_only;		/* a dummy, for the mappings and names */
	bool kernel_denied;		/* it is user-only for want of permission */
	bool kernel_branches;		/* the module runs its windows in the kernel too */
	const char *unit;		/* of its period, if another event's was converted */
	char in_place_of[EVENT_TEXT_SIZE];	/* empty if nothing was replaced */
	struct failure passed_over;	/* why a better source is not used; may be empty */
};

struct record_plan {
	struct record_event events[RECORD_MAX_EVENTS];
	size_t nr_events;
	const struct recorder_ops *recorder;	/* NULL: the kernel takes the samples */
	struct failure declined;		/* why a better recorder does not; may be empty */
	struct failure no_kernel;		/* why stacks lack the kernel; may be empty */
	bool kernel_named;			/* and a k in the line had asked for it */
	u64 accesses;		/* not 0: the recorder keeps only these PERF_MEM_S(OP, *) */
	bool has_pt;		/* it is the first event, and the last is a dummy that tracks */
	u64 frequency_limit;	/* not 0: the frequency asked for was lowered to this */

	/* These hold after a failure too. */
	bool beyond_perf;	/* perf with this machine's hardware could not record it */
	bool needs_module;	/* the failure is for want of the module */
	bool in_perfs_words;	/* the failure's text is perf's own, and takes no prefix */
};

static inline bool record_event_samples(const struct record_event *event)
{
	return !event->counts_only && !event->tracks_only;
}

/* The index of the event that leads this one's group, which may be itself. */
static inline size_t record_plan_leader(const struct record_plan *plan, size_t event)
{
	unsigned int group = plan->events[event].group;

	while (event && group && plan->events[event - 1].group == group)
		event--;
	return event;
}

/* The index after the last member of the group that an event leads. */
static inline size_t record_plan_group_end(const struct record_plan *plan, size_t leader)
{
	size_t end = leader + 1;

	while (end < plan->nr_events && record_plan_leader(plan, end) == leader)
		end++;
	return end;
}

#endif /* PMU_USER_RECORD_PLAN_H */

/* SPDX-License-Identifier: GPL-2.0 */
/* The open events of a recording, and their rings: one for each CPU, or for each thread. */
#ifndef PMU_USER_RECORD_EVENT_SET_H
#define PMU_USER_RECORD_EVENT_SET_H

#include "user/lib/record/plan.h"
#include "user/lib/event/ring.h"

#define MAX_CPUS	8192

struct cpu_list {
	bool has[MAX_CPUS];
};

struct event_ring {
	struct ring ring;
	pid_t tid;		/* -1 for a CPU's ring */
	int cpu;		/* -1 for a thread's ring */
	bool has_traced;
	bool spare;		/* its CPU is offline, so the recording can do without */
};

struct open_event {
	int fd;
	u64 id;
	size_t event;		/* its index in the plan */
	struct event_ring *ring;
};

struct event_set {
	struct open_event *opened;
	size_t nr_opened;
	struct event_ring *rings;	/* one that no event could use is not mapped */
	size_t nr_rings;
	struct cpu_list covered;	/* by every event, ever since it was opened */
	struct cpu_list missed;		/* wanted and online, but not covered */
};

/**
 * event_set_open() - Open every event on every thread and CPU, and map the rings.
 * @set: Zeroed; needs event_set_close() even after a failure.
 * @plan: The events.
 * @options: The processes or CPUs, and the sizes of the rings.
 * @command: The process to record if @options names neither.
 * @why: Receives the cause of a failure.
 *
 * Return: 0 or -1.
 */
int event_set_open(struct event_set *set, const struct record_plan *plan,
		   const struct record_options *options, pid_t command, struct failure *why);

/* Looks at which CPUs are online. Returns one that is newly left out, or -1. */
int event_set_missed_cpu(struct event_set *set, const struct record_options *options);

/**
 * event_set_close() - Unmap and close everything.
 * @set: The set.
 */
void event_set_close(struct event_set *set);

#endif /* PMU_USER_RECORD_EVENT_SET_H */

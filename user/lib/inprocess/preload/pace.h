/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Sends a thread TICK_SIGNAL as it uses user time, and never while it is in a system call.
 *
 * A timer rides the scheduler's tick. A perf event takes its place for any other rate, and
 * in a process some of whose threads the tick keeps missing, if one is allowed.
 */
#ifndef PMU_USER_PRELOAD_PACE_H
#define PMU_USER_PRELOAD_PACE_H

#include <signal.h>

#include "user/lib/inprocess/preload/ledger.h"

/* Other threads read it, and may change how it is paced. */
struct pace {
	u32 tid;		/* 0 while it is stopped */
	int timer;		/* the kernel's id, plus one */
	void *event;		/* a mapping, which keeps the event alive with no descriptor */
	void *event_place;	/* where the last one was */
	u64 first_late;		/* CPU time after which the event's first tick is a repeat */
	u32 early_ticks;	/* until it has a ledger of its own */
	s64 last_tick, seen[NR_CPU_CLOCKS];
	struct ledger ledger;
};

/* Context for these four: the thread itself. @pace is all zeros at first. */
void pace_begin(struct pace *pace, u32 tid, bool first_thread);
void pace_resume(struct pace *pace, u32 tid);
void pace_end(struct pace *pace);
/* Returns how many samples the tick is worth. */
unsigned int pace_tick(struct pace *pace);

/* Context for these two: any thread. */
void pace_stop(struct pace *pace);
/* A thread that the tick misses cannot find that out for itself. */
void pace_review(struct pace *pace);

/* Whether the signal is ours. It is counted for pace_verdict(). */
bool pace_is_tick(const siginfo_t *info);

bool pace_uses_events(void);

/* Counts what a thread that is still running as the process ends is owed. */
void pace_close_books(struct pace *pace);

/* Returns RING_MISSED_* bits, as the process ends. */
u32 pace_verdict(void);

#endif /* PMU_USER_PRELOAD_PACE_H */

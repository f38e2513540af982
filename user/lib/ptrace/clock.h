/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Decides when to interrupt a traced thread, from what /proc says of it.
 *
 * No timer can be set on another process's thread. But a thread cannot use up its period
 * sooner than the wall clock does, so that is when to look. One that is owed a tick and
 * sleeps is looked at often, until it is caught running. Times are in ns, and those of the
 * wall clock are CLOCK_MONOTONIC.
 */
#ifndef PMU_USER_PTRACE_CLOCK_H
#define PMU_USER_PTRACE_CLOCK_H

#include <sys/types.h>

#include "user/lib/util/now.h"

#define TRACED_NAME_SIZE	16

/* Of some threads whose clocks have been closed. */
struct traced_account {
	s64 time;		/* their CPU time */
	s64 owed;		/* that, less a period for each of their ticks */
};

/* What the clocks of one tracer share. */
struct traced_pace {
	u64 period;		/* CPU time between ticks */
	u64 seed;
	size_t nr_clocks, nr_hunted;
	u64 hunt_lead;		/* how early to hunt a thread that sleeps, to catch it on time */
	/* Threads that end within a period or two cannot be paid late, so their successors are. */
	struct traced_account brief;
	u64 last_brief_life;
	/* Those that fell well short of their ticks, and others that had too few to tell. */
	struct traced_account starved, short_lived;
	u64 time;		/* of all */
};

struct traced_clock {
	struct traced_pace *pace;
	pid_t tid;
	int stat_fd, schedstat_fd;
	u64 look_at;		/* wall: when to call traced_clock_poll() */
	u64 ticked_at, active_at, interrupted_at;	/* wall */
	u64 asleep_since;	/* wall; 0 if it was last seen awake */
	u64 start, cpu_time;	/* CPU time: when counting began, and as last seen */
	u64 due;		/* CPU time of the next tick */
	u64 ticks;
	u64 runs;		/* how often it had been put on a CPU when last seen */
	u64 first_time, first_runs, runs_when_interrupted;
	u8 sleepy_ticks;	/* for how many more it counts as a thread that sleeps */
	u8 ambush_looks;	/* how many more are to come soon, as it has just been let go */
	bool counting;
	bool hunted;		/* it is looked at more than once in a period */
	bool advanced;		/* its first tick is one that brief threads were owed */
	/* As of the last poll. */
	char name[TRACED_NAME_SIZE];
	bool renamed;		/* for the caller to clear */
	u32 cpu;
	u64 user_jiffies, system_jiffies;
};

/* The threads that got too few ticks, as shares from 0 to 1. */
struct traced_skew {
	double of_time;		/* their share of the CPU time */
	double of_ticks;	/* the share of their ticks that they got */
};

static inline u64 traced_now(void)
{
	return now_ns(CLOCK_MONOTONIC);
}

/* Starts a thread's first period. False, with errno, if /proc does not tell of it. */
bool traced_clock_open(struct traced_clock *clock, struct traced_pace *pace, pid_t tid);

/* Takes a last reading, for traced_clock_close(), of a thread that is yet to be reaped. */
void traced_clock_update(struct traced_clock *clock);

/* The id has passed to another thread, in an exec, so the last readings may be that one's. */
void traced_clock_disown(struct traced_clock *clock);

/* Settles the thread's account with the pace, and releases the files. */
void traced_clock_close(struct traced_clock *clock);

/* A thread that was held since its clock was opened is about to run. */
void traced_clock_release(struct traced_clock *clock);

/* In place of a poll: the thread's CPU time earns no ticks, until it is polled again. */
void traced_clock_pause(struct traced_clock *clock, u64 now);

/* Whether to interrupt a thread whose @clock->look_at has come. One that sleeps never is. */
bool traced_clock_poll(struct traced_clock *clock, u64 now);

/* Whether a thread is running, or waiting for a CPU. */
bool traced_clock_is_awake(struct traced_clock *clock);

/**
 * traced_clock_tick() - Account for a thread that has been interrupted.
 * @clock: The state.
 * @in_kernel: The interrupt found it in a system call, or on its way to its end.
 * @wait: Receives how long after it resumes the next tick can be due.
 *
 * Context: With the thread stopped, which makes its CPU time exact.
 * Return: The CPU time that the tick stands for: a period, and those of any ticks that are
 * given up. 0 if it is too early for one, or the stop is not a fair one.
 */
u64 traced_clock_tick(struct traced_clock *clock, bool in_kernel, u64 *wait);

/* A time by which the system call that a stop broke had begun. The thread is stopped. */
u64 traced_clock_sleep_began(struct traced_clock *clock, u64 now);

/* Whether enough ticks were missed to skew the profile, once every clock is closed. */
bool traced_pace_is_skewed(const struct traced_pace *pace, struct traced_skew *skew);

#endif /* PMU_USER_PTRACE_CLOCK_H */

/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Decides when to interrupt a traced thread, from what /proc says of it.
 *
 * No timer can be set on another process's thread. But a thread cannot use up
 * its period sooner than the wall clock does, so that is when to look. Times
 * are in ns, and those of the wall clock are CLOCK_MONOTONIC.
 */
#ifndef PMU_USER_PTRACE_CLOCK_H
#define PMU_USER_PTRACE_CLOCK_H

#include <sys/types.h>

#include "kmod/lib/portable.h"

#define TRACED_NAME_SIZE	16

struct traced_clock {
	int stat_fd, schedstat_fd;
	u64 look_at;		/* wall: when to call traced_clock_poll() */
	u64 due;		/* CPU time of the next tick */
	u64 last_tick;		/* CPU time */
	u64 runs;		/* how often it had been put on a CPU when last seen */
	u64 asleep_since;	/* wall; 0 if it was last seen awake */
	/* As of the last poll. */
	char name[TRACED_NAME_SIZE];
	bool renamed;		/* for the caller to clear */
	u32 cpu;
};

/**
 * traced_now() - Read the wall clock.
 *
 * Return: CLOCK_MONOTONIC in ns.
 */
u64 traced_now(void);

/**
 * traced_clock_open() - Start a thread's first period.
 * @clock: The state to set up.
 * @tid: The thread.
 * @period: CPU time between ticks.
 *
 * Return: False, with errno, if /proc does not tell; the thread then never ticks.
 */
bool traced_clock_open(struct traced_clock *clock, pid_t tid, u64 period);

/**
 * traced_clock_close() - Release the files.
 * @clock: The state.
 */
void traced_clock_close(struct traced_clock *clock);

/**
 * traced_clock_poll() - Look at a thread whose @clock->look_at has come.
 * @clock: The state.
 * @now: The wall clock.
 * @interval: How long to leave a thread alone that is not running.
 *
 * Return: Whether to interrupt it. A thread that sleeps is never interrupted.
 */
bool traced_clock_poll(struct traced_clock *clock, u64 now, u64 interval);

/**
 * traced_clock_is_awake() - Whether a thread is running, or waiting for a CPU.
 * @clock: The state.
 *
 * Return: False if it sleeps, is stopped or has gone.
 */
bool traced_clock_is_awake(struct traced_clock *clock);

/**
 * traced_clock_tick() - Account for a thread that has been interrupted.
 * @clock: The state.
 * @period: CPU time between ticks.
 * @wait: Receives how long after it resumes the next tick can be due.
 *
 * Context: With the thread stopped, which makes its CPU time exact.
 * Return: The CPU time since the last tick, or 0 if it is too early for one.
 */
u64 traced_clock_tick(struct traced_clock *clock, u64 period, u64 *wait);

/**
 * traced_clock_sleep_began() - When the system call that a stop broke had begun.
 * @clock: The state.
 * @now: The wall clock.
 *
 * Context: With the thread stopped.
 * Return: A time by which it had.
 */
u64 traced_clock_sleep_began(struct traced_clock *clock, u64 now);

#endif /* PMU_USER_PTRACE_CLOCK_H */

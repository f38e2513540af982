/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Repairs the system calls that tracing breaks.
 *
 * Two things wake a traced thread that would not wake an untraced one: the
 * tracer's interrupt, and a signal that the process ignores. The kernel restarts
 * most calls after either. The others fail with EINTR, as epoll_wait() does, or
 * return early with part of their bytes moved, as a write to a pipe does.
 *
 * A repair only ever repeats the call that the program made: its seccomp filter
 * may forbid any other.
 *
 * Where the machine forgets calls, the tracer stops at the beginning and the end of
 * every one, and a wait is repaired at its end.
 */
#ifndef PMU_USER_PTRACE_SYSCALL_H
#define PMU_USER_PTRACE_SYSCALL_H

#include "user/lib/arch.h"

enum traced_repair_state {
	REPAIR_NONE,
	REPAIR_RESTARTING,	/* the thread is about to make the call again */
	REPAIR_IN_CALL,
};

/* One thread's repair; all zeros when there is none. Times are CLOCK_MONOTONIC, in ns. */
struct traced_repair {
	enum traced_repair_state state;
	bool transfer;			/* the call was changed, to move the rest */
	struct arch_stop original;	/* with the count so far as its result */
	u64 piece;			/* the bytes that the changed call asks for */
	u64 deadline;			/* of the original call's timeout; 0 for none */
	u64 entered;			/* of a call that was seen to begin, and not to end */
};

/**
 * traced_repair_stop() - Look at a thread that stopped for an interrupt or a signal.
 * @repair: The thread's state.
 * @tid: The thread.
 * @stop: Its registers.
 * @signal: The signal that it is about to take, or 0.
 * @began: A time by which its present system call, if any, had begun.
 *
 * Unless the state is then REPAIR_NONE, resume with PTRACE_SYSCALL, and interrupt
 * the thread only once @repair->deadline has passed.
 */
void traced_repair_stop(struct traced_repair *repair, pid_t tid, const struct arch_stop *stop,
			int signal, u64 began);

/**
 * traced_repair_syscall() - Follow a thread into or out of a call.
 * @repair: The thread's state.
 * @tid: The thread, in a system call stop.
 * @stop: Its registers, which are changed as the thread's are.
 * @now: The time.
 */
void traced_repair_syscall(struct traced_repair *repair, pid_t tid, struct arch_stop *stop,
			   u64 now);

/**
 * traced_repair_abandon() - Give a thread its own registers back, before it is let go.
 * @repair: The thread's state.
 * @tid: The thread, which traced_repair_stop() has just seen.
 *
 * A wait is still restarted. A transfer stays short.
 */
void traced_repair_abandon(struct traced_repair *repair, pid_t tid);

#endif /* PMU_USER_PTRACE_SYSCALL_H */

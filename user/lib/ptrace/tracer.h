/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Follows processes with ptrace, and stops each thread once in every period of
 * its CPU time. It needs neither root nor perf_event_open(), which containers
 * often forbid.
 */
#ifndef PMU_USER_PTRACE_TRACER_H
#define PMU_USER_PTRACE_TRACER_H

#include "user/lib/util/failure.h"
#include "user/lib/ptrace/space.h"
#include "user/lib/ptrace/syscall.h"
#include "user/lib/ptrace/clock.h"

struct traced_thread {
	pid_t pid, tid;
	pid_t parent_pid, parent_tid;
	struct traced_space *space;	/* shared by the threads of a process */
	struct traced_clock clock;

	/* The rest is the tracer's own. */
	struct traced_repair repair;
	bool interrupted;		/* and not stopped yet */
	bool root;			/* its process was named by the caller */
};

enum traced_event {
	TRACED_ATTACH,		/* it was running before */
	TRACED_FORK,		/* a new thread or process */
	TRACED_EXEC,
	TRACED_RENAME,
	TRACED_EXIT,
};

enum tick_result {
	TICK_RESUME,
	TICK_MOVED_ON,		/* the hook resumed the thread, and a wait will report it */
};

struct tracer {
	/* Either or both. Beside @pids the command is not traced, but its end is the end. */
	char *const *argv;
	const pid_t *pids;
	size_t nr_pids;
	u64 period;		/* in ns; a hook may change it */
	bool no_inherit;	/* leave new threads and processes alone */
	const struct traced_map_listener *listener;	/* or NULL */

	/* The thread is stopped in user code, after @ran ns of CPU time. */
	enum tick_result (*tick)(struct tracer *tracer, struct traced_thread *thread,
				 const struct user_regs_struct *regs, u64 ran);
	/* Optional. Follows each tick once the thread runs again, for work that can wait. */
	void (*after_tick)(struct tracer *tracer, struct traced_thread *thread);
	/* Optional. At TRACED_EXEC the thread is stopped. */
	void (*event)(struct tracer *tracer, struct traced_thread *thread, enum traced_event event);
	/* Optional. Called about ten times a second, with no thread held. */
	void (*round)(struct tracer *tracer);

	/* Set by a hook: let the threads go, and return once a traced command has ended. */
	bool quit;
	/* The thread for which the listener or a hook is being called. */
	struct traced_thread *current;
	/* Set on return: the command's status, as from waitpid(); 0 if there is none. */
	int wait_status;
};

/**
 * tracer_run() - Trace until the command, or every process of @tracer->pids, has ended.
 * @tracer: What to trace, and the hooks.
 * @why: Receives the cause of a failure.
 *
 * SIGINT, SIGTERM and SIGHUP are passed on to a command; without one they
 * end the tracing. Threads that live on are let go without being woken.
 *
 * Context: The only thread of the process. The hooks run in another.
 * Return: 0, or -1 if nothing was traced, with @tracer->wait_status saying 126
 * or 127 if the command could not be run.
 */
int tracer_run(struct tracer *tracer, struct failure *why);

#endif /* PMU_USER_PTRACE_TRACER_H */

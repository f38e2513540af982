/* SPDX-License-Identifier: GPL-2.0 */
/* What a tracer is asked to follow, and how it tells its caller of what happens. */
#ifndef PMU_USER_PTRACE_HOOKS_H
#define PMU_USER_PTRACE_HOOKS_H

#include "user/lib/ptrace/clock.h"
#include "user/lib/ptrace/space.h"
#include "user/lib/ptrace/syscall.h"

struct traced_thread {
	pid_t pid, tid;
	pid_t parent_pid, parent_tid;
	struct traced_space *space;	/* shared by the threads of a process */
	struct traced_clock clock;

	/* The rest is the tracer's own. */
	struct arch_stop stop;		/* its last */
	struct traced_repair repair;
	bool continued_call;		/* it has made a call that its program did not */
	bool newborn;			/* it has yet to leave its first stop */
	bool interrupted;		/* for a tick or a deadline, and not stopped yet */
	bool stop_due;			/* likewise, for any reason */
	bool calls_watched;		/* it will stop at the next call's beginning or end */
	bool root;			/* its process was named by the caller */
};

enum traced_event {
	TRACED_ATTACH,		/* it was running before */
	TRACED_FORK,		/* a new thread or process */
	TRACED_EXEC,
	TRACED_RENAME,
	TRACED_EXIT,
	TRACED_UNSEEN,		/* /proc does not tell of it, so it gets no ticks */
	TRACED_FILTERED,	/* SIGSYS has killed it, and a call of ours may be why */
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
	struct traced_pace pace;	/* the caller sets its period, and a hook may change that */
	bool no_inherit;		/* leave new threads and processes alone */
	const struct traced_map_listener *listener;	/* or NULL */

	/* The thread is stopped in user code. The tick stands for @ran ns of CPU time. */
	enum tick_result (*tick)(struct tracer *tracer, struct traced_thread *thread,
				 const struct arch_stop *stop, u64 ran);
	/* Optional. Follows each tick once the thread runs again, for work that can wait. */
	void (*after_tick)(struct tracer *tracer, struct traced_thread *thread);
	/* Optional. Whether the thread is to get ticks at present. */
	bool (*wants)(struct tracer *tracer, const struct traced_thread *thread);
	/* Optional. At TRACED_EXEC the thread is stopped. */
	void (*event)(struct tracer *tracer, struct traced_thread *thread, enum traced_event event);
	/* Optional. Called about ten times a second, with no thread held. */
	void (*round)(struct tracer *tracer);

	u64 call_stops;			/* at the beginning or end of a system call */
	/* Set by a hook: let the threads go, and return. */
	bool quit;
	/* The thread for which the listener or a hook is being called. */
	struct traced_thread *current;
	/* The command until it has been waited for, and then its status, as from waitpid(). */
	pid_t running;
	int wait_status;
};

#endif /* PMU_USER_PTRACE_HOOKS_H */

/* SPDX-License-Identifier: GPL-2.0 */
/* The tracer's list of threads. Private to tracer.c. */
#ifndef PMU_USER_PTRACE_THREADS_H
#define PMU_USER_PTRACE_THREADS_H

#include "user/lib/ptrace/hooks.h"
#include "user/lib/util/failure.h"

struct traced_threads {
	struct tracer *tracer;
	struct traced_thread **list;
	size_t count;
	size_t nr_roots;
};

/**
 * traced_threads_find() - Look a thread up.
 * @threads: The list.
 * @tid: Its id.
 *
 * Return: The thread, or NULL.
 */
struct traced_thread *traced_threads_find(const struct traced_threads *threads, pid_t tid);

/**
 * traced_threads_seize() - Trace every thread of a running process, waking none.
 * @threads: The list.
 * @pid: The process, or one of its threads.
 * @why: Receives the cause of a failure.
 *
 * Return: 0 or -1.
 */
int traced_threads_seize(struct traced_threads *threads, pid_t pid, struct failure *why);

/**
 * traced_threads_adopt() - Add a thread that the kernel has attached at its birth.
 * @threads: The list.
 * @tid: Its id.
 * @parent: The thread that made it, or NULL if that has not reported yet.
 *
 * Return: The thread, or NULL if it has come and gone.
 */
struct traced_thread *traced_threads_adopt(struct traced_threads *threads, pid_t tid,
					   const struct traced_thread *parent);

/**
 * traced_threads_exec() - Give a process that has called exec() its new life.
 * @threads: The list.
 * @leader: The thread with the id of the process, which the caller has taken over.
 * @same_clock: Its clock has followed the caller, which was that thread all along.
 */
void traced_threads_exec(struct traced_threads *threads, struct traced_thread *leader,
			 bool same_clock);

/**
 * traced_threads_remove() - Forget a thread.
 * @threads: The list, in which the last thread takes its place.
 * @thread: Is freed.
 */
void traced_threads_remove(struct traced_threads *threads, struct traced_thread *thread);

/**
 * traced_threads_announce() - Call the event hook.
 * @threads: The list.
 * @thread: The thread.
 * @event: What happened to it.
 */
void traced_threads_announce(struct traced_threads *threads, struct traced_thread *thread,
			     enum traced_event event);

#endif /* PMU_USER_PTRACE_THREADS_H */

// SPDX-License-Identifier: GPL-2.0
#include "user/lib/ptrace/threads.h"

#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "user/lib/util/array.h"
#include "user/lib/ptrace/proc.h"

#define FOLLOW_CHILDREN	(PTRACE_O_TRACECLONE | PTRACE_O_TRACEFORK | PTRACE_O_TRACEVFORK)

struct seizure {
	struct traced_threads *threads;
	pid_t pid;
	bool found_new;
	int error;
};

static pid_t status_id(pid_t tid, const char *field)
{
	return (pid_t)traced_proc_field(tid, "status", field, 10);
}

struct traced_thread *traced_threads_find(const struct traced_threads *threads, pid_t tid)
{
	for (size_t i = 0; i < threads->count; i++)
		if (threads->list[i]->tid == tid)
			return threads->list[i];
	return NULL;
}

static struct traced_thread *find_in_process(const struct traced_threads *threads, pid_t pid)
{
	for (size_t i = 0; i < threads->count; i++)
		if (threads->list[i]->pid == pid)
			return threads->list[i];
	return NULL;
}

void traced_threads_announce(struct traced_threads *threads, struct traced_thread *thread,
			     enum traced_event event)
{
	struct tracer *tracer = threads->tracer;

	tracer->current = thread;
	if (tracer->event)
		tracer->event(tracer, thread, event);
}

static void start_clock(struct traced_threads *threads, struct traced_thread *thread)
{
	if (!traced_clock_open(&thread->clock, &threads->tracer->pace, thread->tid))
		traced_threads_announce(threads, thread, TRACED_UNSEEN);
}

static struct traced_thread *add(struct traced_threads *threads, pid_t pid, pid_t tid, bool root)
{
	const struct traced_thread *sibling = find_in_process(threads, pid);
	struct traced_thread *thread = must(calloc(1, sizeof(*thread)));

	thread->pid = pid;
	thread->tid = tid;
	thread->root = root || (sibling && sibling->root);
	thread->space = sibling ? sibling->space : traced_space_new(threads->tracer->listener);
	start_clock(threads, thread);
	threads->list = array_grow(threads->list, threads->count, sizeof(struct traced_thread *));
	threads->list[threads->count++] = thread;
	threads->nr_roots += thread->root;
	return thread;
}

void traced_threads_remove(struct traced_threads *threads, struct traced_thread *thread)
{
	size_t i = 0;

	while (threads->list[i] != thread)
		i++;
	threads->list[i] = threads->list[--threads->count];
	threads->nr_roots -= thread->root;
	if (find_in_process(threads, thread->pid))
		traced_space_leave(thread->space, thread->tid);
	else
		traced_space_free(thread->space);
	traced_clock_close(&thread->clock);
	free(thread);
}

struct traced_thread *traced_threads_adopt(struct traced_threads *threads, pid_t tid,
					   const struct traced_thread *parent)
{
	pid_t pid = status_id(tid, "Tgid");
	struct traced_thread *thread;

	/* One that reports by itself cannot have gone. */
	if (!pid && !parent) {
		struct traced_thread hidden = { .pid = tid, .tid = tid };

		traced_threads_announce(threads, &hidden, TRACED_UNSEEN);
		threads->tracer->current = NULL;
	}
	if (!pid || status_id(tid, "TracerPid") != syscall(SYS_gettid))
		return NULL;
	thread = add(threads, pid, tid, false);
	thread->newborn = true;
	if (parent)
		thread->parent_pid = parent->pid;
	else
		thread->parent_pid = pid == tid ? status_id(tid, "PPid") : pid;
	thread->parent_tid = parent ? parent->tid : thread->parent_pid;
	traced_threads_announce(threads, thread, TRACED_FORK);
	return thread;
}

void traced_threads_exec(struct traced_threads *threads, struct traced_thread *leader,
			 bool same_clock)
{
	/* The kernel has ended every other thread, but may not have told us yet. */
	for (size_t i = threads->count; i--;) {
		struct traced_thread *thread = threads->list[i];

		if (thread->pid == leader->pid && thread != leader) {
			traced_threads_announce(threads, thread, TRACED_EXIT);
			traced_threads_remove(threads, thread);
		}
	}
	traced_space_free(leader->space);
	leader->space = traced_space_new(threads->tracer->listener);
	leader->repair = (struct traced_repair){ 0 };
	leader->continued_call = false;
	if (same_clock) {
		traced_clock_is_awake(&leader->clock);
		leader->clock.renamed = false;
	} else {
		traced_clock_disown(&leader->clock);
		traced_clock_close(&leader->clock);
		start_clock(threads, leader);
	}
	traced_threads_announce(threads, leader, TRACED_EXEC);
}

static int seize_thread(pid_t tid, void *context)
{
	struct seizure *seizure = context;
	struct traced_threads *threads = seizure->threads;
	long options = PTRACE_O_TRACESYSGOOD | PTRACE_O_TRACEEXEC |
		       (threads->tracer->no_inherit ? 0 : FOLLOW_CHILDREN);
	struct traced_thread *thread;

	if (traced_threads_find(threads, tid))
		return 0;
	/* A thread may have ended, or be the child of one that is ours already. */
	if (ptrace(PTRACE_SEIZE, tid, NULL, options)) {
		seizure->error = errno;
		return 0;
	}
	seizure->found_new = true;
	thread = add(threads, seizure->pid, tid, true);
	thread->parent_pid = status_id(tid, "PPid");
	thread->parent_tid = thread->parent_pid;
	if (threads->tracer->nr_pids)
		traced_threads_announce(threads, thread, TRACED_ATTACH);
	return 0;
}

int traced_threads_seize(struct traced_threads *threads, pid_t pid, struct failure *why)
{
	struct seizure seizure = { threads, status_id(pid, "Tgid"), true, ESRCH };
	pid_t rival;

	if (!seizure.pid)
		return fail(why, "there is no process %d in /proc", pid);
	/* Until a pass finds no thread that an untraced one has made meanwhile. */
	while (seizure.found_new) {
		seizure.found_new = false;
		proc_walk_tasks(seizure.pid, seize_thread, &seizure);
	}
	if (find_in_process(threads, seizure.pid))
		return 0;
	rival = status_id(pid, "TracerPid");
	if (rival)
		return fail(why, "process %d is traced already, by %d", pid, rival);
	return fail(why, "cannot trace process %d: %s%s", pid, strerror(seizure.error),
		    seizure.error != EPERM ? "" :
		    " (it must be yours, and kernel.yama.ptrace_scope and seccomp must allow it)");
}

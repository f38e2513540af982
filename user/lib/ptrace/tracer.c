// SPDX-License-Identifier: GPL-2.0
#include "user/lib/ptrace/tracer.h"

#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "user/lib/ptrace/proc.h"
#include "user/lib/ptrace/threads.h"
#include "user/lib/util/child.h"
#include "user/lib/util/child_signals.h"

#define SYSCALL_STOP		(SIGTRAP | 0x80)
#define ROUND_NS		(NS_PER_SECOND / 10)
/* A thread in an uninterruptible sleep must not hold up the end for ever. */
#define SETTLE_NS		NS_PER_SECOND
/* A thread on another CPU stops sooner than we could go to sleep and be woken. */
#define SPIN_NS			50000
#define SHORTEST_SLICE_NS	100000

struct session {
	struct tracer *tracer;
	struct traced_threads threads;
	struct child child;
	struct child_signals signals;
	bool started;		/* a command has passed its first exec */
	bool ending;
	u64 next_round;
	u64 spin_until;
	struct failure *why;
	int result;
};

static void interrupt(struct traced_thread *thread)
{
	thread->stop_due = true;
	/* It fails only if a thread that we do not trace has taken the id. */
	if (ptrace(PTRACE_INTERRUPT, thread->tid, NULL, NULL))
		traced_clock_disown(&thread->clock);
}

static void stop_threads_awake(struct session *session, pid_t pid)
{
	for (size_t i = 0; i < session->threads.count; i++) {
		struct traced_thread *thread = session->threads.list[i];

		if (thread->pid == pid && traced_clock_is_awake(&thread->clock))
			interrupt(thread);
	}
}

/* Whether the thread, once resumed, would take a signal sent to its whole process. */
static bool would_take_signal(const struct traced_thread *thread)
{
	siginfo_t queue[8];
	struct __ptrace_peeksiginfo_args range = {
		.flags = PTRACE_PEEKSIGINFO_SHARED,
		.nr = ARRAY_SIZE(queue),
	};
	long count = ptrace(PTRACE_PEEKSIGINFO, thread->tid, &range, queue);
	u64 blocked;

	if (count <= 0 || ptrace(PTRACE_GETSIGMASK, thread->tid, sizeof(blocked), &blocked))
		return false;
	while (count--)
		if (!(blocked & BIT_ULL(queue[count].si_signo - 1)))
			return true;
	return false;
}

static void resume(struct session *session, struct traced_thread *thread, long signal)
{
	bool goes_on = !session->ending || thread->stop_due;

	/*
	 * Such a signal has woken another thread, which would be left with a bare
	 * EINTR and no stop at which to repair it. So make that one stop.
	 */
	if (session->threads.count > 1 && would_take_signal(thread))
		stop_threads_awake(session, thread->pid);
	thread->calls_watched = thread->repair.state != REPAIR_NONE ||
				(arch_machine.forgets_calls && goes_on);
	ptrace(thread->calls_watched ? PTRACE_SYSCALL : PTRACE_CONT, thread->tid, NULL, signal);
}

static void repair(struct session *session, struct traced_thread *thread,
		   const struct arch_stop *stop, int signal)
{
	u64 began = 0;

	if (stop->call.nr >= 0)
		began = traced_clock_sleep_began(&thread->clock, traced_now());
	traced_repair_stop(&thread->repair, thread->tid, stop, signal, began);
	thread->continued_call |= thread->repair.transfer || (!stop->native && stop->leaving_call);
	if (session->ending)
		traced_repair_abandon(&thread->repair, thread->tid);
}

/* As for cpu-clock:u, a tick in the kernel gives no sample. */
static void spend_tick_in_kernel(struct traced_thread *thread)
{
	u64 wait;

	traced_clock_tick(&thread->clock, true, &wait);
	thread->clock.look_at = traced_now() + wait;
}

static void on_tick(struct session *session, struct traced_thread *thread,
		    const struct arch_stop *stop)
{
	struct tracer *tracer = session->tracer;
	u64 wait, ran = traced_clock_tick(&thread->clock, stop->call.nr >= 0, &wait);
	bool sample = ran && stop->call.nr < 0 && !session->ending;

	tracer->current = thread;
	if (!sample || tracer->tick(tracer, thread, stop, ran) == TICK_RESUME)
		resume(session, thread, 0);
	thread->clock.look_at = traced_now() + wait;
	if (sample && tracer->after_tick)
		tracer->after_tick(tracer, thread);
	traced_space_end(thread->space);
}

/* An interrupt, a signal about to be delivered, or a new thread's first stop. */
static void on_signal_stop(struct session *session, struct traced_thread *thread, int signal,
			   bool tick)
{
	if (!arch_stop_read(thread->tid, false, &thread->stop))
		return;
	repair(session, thread, &thread->stop, signal);
	if (thread->newborn)
		traced_clock_release(&thread->clock);
	thread->newborn = false;
	if (tick)
		on_tick(session, thread, &thread->stop);
	else
		resume(session, thread, signal);
}

static void on_call_stop(struct session *session, struct traced_thread *thread)
{
	if (!arch_stop_read(thread->tid, true, &thread->stop))
		return;
	session->tracer->call_stops++;
	traced_repair_syscall(&thread->repair, thread->tid, &thread->stop, traced_now());
	resume(session, thread, 0);
}

static void on_exec(struct session *session, struct traced_thread *thread)
{
	unsigned long caller = 0;

	ptrace(PTRACE_GETEVENTMSG, thread->tid, NULL, &caller);
	traced_threads_exec(&session->threads, thread,
			    session->started && (pid_t)caller == thread->tid);
	session->started = true;
}

static void on_birth(struct session *session, struct traced_thread *parent)
{
	unsigned long tid;

	if (!ptrace(PTRACE_GETEVENTMSG, parent->tid, NULL, &tid) &&
	    !traced_threads_find(&session->threads, (pid_t)tid))
		traced_threads_adopt(&session->threads, (pid_t)tid, parent);
}

static void on_stop(struct session *session, struct traced_thread *thread, int status)
{
	int event = status >> 16, signal = WSTOPSIG(status);
	bool interrupted = thread->interrupted;

	/* Any stop uses an interrupt up, but a call that it has cut short needs one of its own. */
	if (signal == SYSCALL_STOP && thread->stop_due &&
	    (thread->repair.state == REPAIR_NONE || session->ending)) {
		interrupt(thread);
	} else {
		thread->interrupted = false;
		thread->stop_due = false;
	}
	session->spin_until = 0;
	if (event == PTRACE_EVENT_STOP && signal != SIGTRAP) {
		/* Job control: it stays stopped until SIGCONT, as it would untraced. */
		if (session->ending)
			traced_repair_abandon(&thread->repair, thread->tid);
		thread->calls_watched = false;
		ptrace(PTRACE_LISTEN, thread->tid, NULL, NULL);
	} else if (event == PTRACE_EVENT_STOP) {
		on_signal_stop(session, thread, 0, interrupted);
	} else if (event) {
		if (event == PTRACE_EVENT_EXEC)
			on_exec(session, thread);
		else
			on_birth(session, thread);
		if (interrupted)
			spend_tick_in_kernel(thread);
		resume(session, thread, 0);
	} else if (signal == SYSCALL_STOP) {
		on_call_stop(session, thread);
	} else {
		on_signal_stop(session, thread, signal, false);
	}
}

static void on_report(struct session *session, pid_t tid, int status)
{
	struct traced_thread *thread = traced_threads_find(&session->threads, tid);

	if (WIFSTOPPED(status)) {
		thread = thread ?: traced_threads_adopt(&session->threads, tid, NULL);
		if (thread)
			on_stop(session, thread, status);
		else
			ptrace(PTRACE_DETACH, tid, NULL, NULL);
		return;
	}
	if (tid == session->tracer->running) {
		session->tracer->wait_status = status;
		session->tracer->running = 0;
	}
	if (thread) {
		if (thread->continued_call && WIFSIGNALED(status) && WTERMSIG(status) == SIGSYS)
			traced_threads_announce(&session->threads, thread, TRACED_FILTERED);
		traced_threads_announce(&session->threads, thread, TRACED_EXIT);
		traced_threads_remove(&session->threads, thread);
	}
}

static void prepare_to_reap(struct session *session, pid_t tid)
{
	struct traced_thread *thread = traced_threads_find(&session->threads, tid);

	if (!thread)
		return;
	if (thread->interrupted)
		spend_tick_in_kernel(thread);
	else
		traced_clock_update(&thread->clock);
	/*
	 * A parent gets its SIGCHLD when we reap the child. Any of its threads that is
	 * still on its way out of a stop could take it, so send those back to resume().
	 */
	if (thread->pid == tid)
		stop_threads_awake(session, thread->parent_pid);
}

/* Bounded, lest threads that keep stopping starve the clocks. True if more may wait. */
static bool take_reports(struct session *session)
{
	for (size_t left = session->threads.count + 1; left; left--) {
		siginfo_t next = { 0 };
		int status;

		if (waitid(P_ALL, 0, &next, WEXITED | WNOWAIT | WNOHANG | __WALL) || !next.si_pid)
			return false;
		if (next.si_code != CLD_TRAPPED)
			prepare_to_reap(session, next.si_pid);
		if (waitpid(next.si_pid, &status, WNOHANG | __WALL) > 0)
			on_report(session, next.si_pid, status);
	}
	return true;
}

/* Returns when to look at the thread again. */
static u64 look_at(struct session *session, struct traced_thread *thread, u64 now)
{
	struct tracer *tracer = session->tracer;
	struct traced_clock *clock = &thread->clock;
	bool repairing = thread->repair.state != REPAIR_NONE;
	u64 when = repairing ? thread->repair.deadline : clock->look_at;

	if (thread->interrupted || thread->newborn || !session->started || !when ||
	    (repairing && thread->repair.state != REPAIR_IN_CALL))
		return U64_MAX;
	if (when > now)
		return when;
	if (!repairing && tracer->wants && !tracer->wants(tracer, thread)) {
		traced_clock_pause(clock, now);
	} else if (repairing || traced_clock_poll(clock, now)) {
		interrupt(thread);
		thread->interrupted = true;
		if (clock->cpu != (u32)sched_getcpu())
			session->spin_until = traced_now() + SPIN_NS;
	}
	if (clock->renamed)
		traced_threads_announce(&session->threads, thread, TRACED_RENAME);
	clock->renamed = false;
	return thread->interrupted ? U64_MAX : clock->look_at;
}

/* Returns when there is next something to do. */
static u64 run_clocks(struct session *session)
{
	u64 now = traced_now(), next;

	if (now >= session->next_round) {
		if (session->tracer->round)
			session->tracer->round(session->tracer);
		session->next_round = now + ROUND_NS;
	}
	next = session->next_round;
	for (size_t i = 0; i < session->threads.count; i++) {
		u64 when = look_at(session, session->threads.list[i], now);

		next = MIN(next, when);
	}
	return next;
}

static void sleep_until(struct session *session, u64 when)
{
	struct tracer *tracer = session->tracer;
	u64 now = traced_now();

	if (child_signals_wait(&session->signals, tracer->running, MAX(when, now) - now) &&
	    !tracer->argv)
		tracer->quit = true;
}

/* Whether any thread would come to harm if the tracer went away now. */
static bool hurry_unsettled(struct session *session)
{
	bool any = false;

	for (size_t i = 0; i < session->threads.count; i++) {
		struct traced_thread *thread = session->threads.list[i];

		/* Being let go at the beginning of a call would break it. */
		if (thread->repair.transfer || (thread->calls_watched && !thread->repair.entered))
			interrupt(thread);
		any |= thread->stop_due;
	}
	return any;
}

static void follow(struct session *session)
{
	bool more = false;
	u64 limit;

	while (session->threads.nr_roots && !session->tracer->quit &&
	       (!session->tracer->argv || session->tracer->running)) {
		u64 next = run_clocks(session);

		if (traced_now() >= session->spin_until)
			sleep_until(session, more ? 0 : next);
		more = take_reports(session);
	}
	session->ending = true;
	limit = traced_now() + SETTLE_NS;
	while (hurry_unsettled(session) && traced_now() < limit) {
		sleep_until(session, traced_now() + session->tracer->pace.period / 2);
		take_reports(session);
	}
}

static int seize_all(struct session *session)
{
	const struct tracer *tracer = session->tracer;

	if (!tracer->nr_pids)
		return traced_threads_seize(&session->threads, tracer->running, session->why);
	session->started = true;
	for (size_t i = 0; i < tracer->nr_pids; i++)
		if (traced_threads_seize(&session->threads, tracer->pids[i], session->why))
			return -1;
	return 0;
}

/*
 * A look that has to wait for a CPU comes when the threads have gone to sleep. Since
 * Linux 6.12, a short slice lets a thread that wakes go first. It gains no more CPU time.
 */
static void ask_for_punctuality(void)
{
	struct {
		u32 size, policy;
		u64 flags;
		u32 nice, priority;
		u64 runtime, deadline, period;
	} attr = { 0 };

	prctl(PR_SET_TIMERSLACK, 1);
	if (syscall(SYS_sched_getattr, 0, &attr, sizeof(attr), 0) || attr.policy != SCHED_OTHER)
		return;
	attr.runtime = SHORTEST_SLICE_NS;
	syscall(SYS_sched_setattr, 0, &attr, 0);
}

/* A thread of its own, because its end detaches the tracees without waking them. */
static void *trace(void *context)
{
	struct session *session = context;

	ask_for_punctuality();
	session->result = seize_all(session);
	if (!session->result) {
		if (session->tracer->argv)
			child_release(&session->child);
		follow(session);
	}
	while (session->threads.count) {
		traced_clock_update(&session->threads.list[0]->clock);
		traced_threads_remove(&session->threads, session->threads.list[0]);
	}
	free(session->threads.list);
	return NULL;
}

static void run_session(struct session *session)
{
	pthread_t thread;

	child_signals_take(&session->signals);
	traced_files_raise_limit();
	errno = pthread_create(&thread, NULL, trace, session);
	if (errno)
		session->result = fail(session->why, "cannot start the tracer: %m");
	else
		pthread_join(thread, NULL);
	child_signals_restore(&session->signals);
}

int tracer_run(struct tracer *tracer, struct failure *why)
{
	struct session session = { .tracer = tracer, .threads.tracer = tracer, .why = why };

	tracer->wait_status = 0;
	if (tracer->argv && child_prepare(&session.child, tracer->argv, why))
		return -1;
	tracer->running = session.child.pid;
	run_session(&session);
	if (tracer->argv && child_finish(&session.child, why))
		session.result = -1;
	if (tracer->running && (session.result || tracer->nr_pids)) {
		/* One that only timed the recording is ended, with a status of our making. */
		if (!session.result)
			kill(tracer->running, SIGTERM);
		TEMP_FAILURE_RETRY(waitpid(tracer->running,
					   session.result ? &tracer->wait_status : NULL, 0));
		tracer->running = 0;
	}
	return session.result;
}

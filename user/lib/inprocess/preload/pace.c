// SPDX-License-Identifier: GPL-2.0
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/prctl.h>

#include "kmod/lib/mix.h"
#include "user/lib/inprocess/preload/pace.h"
#include "user/lib/inprocess/preload/self.h"

#define TICK_COOKIE	0x706d755f

/* The kernel lets no event's period be shorter. A signal may take as long to arrive. */
#define EVENT_GRAIN_NS	10000
/* Until a thread has had this many ticks, or this much time, it shares a ledger with its like. */
#define YOUNG_TICKS	3
#define YOUNG_PERIODS	16

/* Less than this is not worth a warning. */
#define TELLING_SHARE	20
#define TELLING_TICKS	20

#define THREAD_CLOCK	4
#define OWN_PROCESS	0

static struct process_pace {
	bool by_event, events_refused;
	struct ledger young;
	u64 user_time_before, ticks, arrears;
} process_pace;

static clockid_t cpu_clock(u32 id, unsigned int clock)
{
	return (clockid_t)(~id << 3 | clock);
}

static struct timespec to_timespec(u64 ns)
{
	return (struct timespec){ (time_t)(ns / NS_PER_SECOND), (long)(ns % NS_PER_SECOND) };
}

/*
 * The clock of user time moves only when the scheduler's tick finds the thread in user
 * code. So its timer costs no interrupt, and bills nothing for system calls or faults.
 */
static bool start_timer(struct pace *pace, u32 tid, u64 first)
{
	struct itimerspec times = { to_timespec(self.period), to_timespec(first) };
	struct sigevent target = {
		.sigev_value.sival_int = TICK_COOKIE,
		.sigev_signo = TICK_SIGNAL,
		.sigev_notify = SIGEV_THREAD_ID,
		._sigev_un._tid = (pid_t)tid,
	};
	int timer;

	if (sys(SYS_timer_create, cpu_clock(tid, THREAD_CLOCK | TICKED_USER_TIME), &target, &timer))
		return false;
	pace->timer = timer + 1;
	return !sys(SYS_timer_settime, timer, 0, &times, NULL);
}

static bool start_event(struct pace *pace, u32 tid, u64 period)
{
	struct perf_event_attr attr = ring_pacing_event(period);
	struct f_owner_ex owner = { F_OWNER_TID, (pid_t)tid };
	long fd = sys(SYS_perf_event_open, &attr, tid, -1, -1, PERF_FLAG_FD_CLOEXEC), page = -1;
	void *none = NULL;

	if (fd < 0)
		return false;
	if (!sys(SYS_fcntl, fd, F_SETSIG, TICK_SIGNAL) &&
	    !sys(SYS_fcntl, fd, F_SETOWN_EX, &owner) && !sys(SYS_fcntl, fd, F_SETFL, O_ASYNC))
		page = sys(SYS_mmap, pace->event_place, 1, PROT_READ, MAP_SHARED, fd, 0);
	if (page >= 0 && __atomic_compare_exchange_n(&pace->event, &none, (void *)page, false,
						     __ATOMIC_SEQ_CST, __ATOMIC_RELAXED))
		sys(SYS_ioctl, fd, PERF_EVENT_IOC_ENABLE, 0);
	else if (page >= 0)
		sys(SYS_munmap, page, 1);
	if (page >= 0)
		pace->event_place = (void *)page;
	sys(SYS_close, fd);
	return page >= 0;
}

static void stop_timer(struct pace *pace)
{
	int timer = __atomic_exchange_n(&pace->timer, 0, __ATOMIC_SEQ_CST);

	if (timer)
		sys(SYS_timer_delete, timer - 1);
}

static void stop_event(struct pace *pace)
{
	void *event = __atomic_exchange_n(&pace->event, NULL, __ATOMIC_SEQ_CST);

	if (event)
		sys(SYS_munmap, event, 1);
}

/* A first period of random length gives a thread that lives for part of one its chance. */
static u64 first_period(u32 tid)
{
	return 1 + mix64(clock_read(CLOCK_MONOTONIC) + tid) % self.period;
}

static bool start_first_event(struct pace *pace, u32 tid)
{
	u64 first = MAX(first_period(tid), EVENT_GRAIN_NS);

	WRITE_ONCE(pace->first_late, U64_MAX);
	if (!start_event(pace, tid, first))
		return false;
	if (READ_ONCE(pace->first_late))
		WRITE_ONCE(pace->first_late, clock_read(cpu_clock(tid, THREAD_CLOCK | TRUE_TIME)) +
			   first * 3 / 2 + 2 * EVENT_GRAIN_NS);
	return true;
}

bool pace_uses_events(void)
{
	return self.paced_by_event || READ_ONCE(process_pace.by_event);
}

void pace_resume(struct pace *pace, u32 tid)
{
	if (pace_uses_events()) {
		/* The first tick may come at once, and starts no second period without this. */
		WRITE_ONCE(pace->tid, tid);
		if (start_first_event(pace, tid))
			return;
		WRITE_ONCE(pace->tid, 0);
	}
	if (self.paced_by_event || !start_timer(pace, tid, first_period(tid)))
		ring_count(RING_UNPACED, 1);
	WRITE_ONCE(pace->tid, tid);
}

void pace_begin(struct pace *pace, u32 tid, bool first_thread)
{
	/* A new thread's clocks start at 0, but an exec leaves them running. */
	if (first_thread) {
		process_pace = (struct process_pace){
			.user_time_before = clock_read(cpu_clock(OWN_PROCESS, TICKED_USER_TIME)),
		};
		for (unsigned int clock = 0; clock < NR_CPU_CLOCKS; clock++)
			pace->seen[clock] = clock_read(cpu_clock(tid, THREAD_CLOCK | clock));
	}
	pace->early_ticks = first_thread ? YOUNG_TICKS : 0;
	pace_resume(pace, tid);
}

void pace_stop(struct pace *pace)
{
	__atomic_store_n(&pace->tid, 0, __ATOMIC_SEQ_CST);
	stop_timer(pace);
	stop_event(pace);
}

bool pace_is_tick(const siginfo_t *info)
{
	bool ours = info->si_code == SI_TIMER ? info->si_value.sival_int == TICK_COOKIE :
		    info->si_code == POLL_IN && pace_uses_events();

	if (ours)
		__atomic_fetch_add(&process_pace.ticks, 1, __ATOMIC_RELAXED);
	return ours;
}

/* A tick that comes a period after the last changes no balance, and can be entered later. */
static bool is_on_time(struct pace *pace, s64 true_time)
{
	s64 late = true_time - pace->last_tick - (s64)self.period;

	pace->last_tick = true_time;
	return MAX(late, -late) < (s64)self.period / 16;
}

/**
 * account() - Enter what a thread's clocks have gained.
 * @pace: The thread's.
 * @at_tick: Leave the shared ledger alone. A thread that has just met a tick is ahead,
 *           and the time after its last tick would never be entered.
 *
 * Return: The ledger that the thread belongs to, or NULL if it has no timer.
 */
static struct ledger *account(struct pace *pace, bool at_tick)
{
	u32 tid = READ_ONCE(pace->tid);
	struct ledger *ledger;
	s64 true_time;

	if (!tid || !READ_ONCE(pace->timer))
		return NULL;
	true_time = clock_read(cpu_clock(tid, THREAD_CLOCK | TRUE_TIME));
	ledger = READ_ONCE(pace->early_ticks) == YOUNG_TICKS ||
		 true_time > YOUNG_PERIODS * (s64)self.period ? &pace->ledger : &process_pace.young;
	if (true_time <= READ_ONCE(pace->seen[TRUE_TIME]) ||
	    (at_tick && (is_on_time(pace, true_time) || ledger != &pace->ledger)))
		return ledger;
	for (unsigned int clock = 0; clock < NR_CPU_CLOCKS; clock++) {
		s64 now = clock == TRUE_TIME ? true_time :
			  (s64)clock_read(cpu_clock(tid, THREAD_CLOCK | clock));
		s64 before = READ_ONCE(pace->seen[clock]);

		if (now > before && READ_ONCE(pace->tid) == tid &&
		    __atomic_compare_exchange_n(&pace->seen[clock], &before, now, false,
						__ATOMIC_RELAXED, __ATOMIC_RELAXED))
			__atomic_fetch_add(&ledger->time[clock], now - before, __ATOMIC_RELAXED);
	}
	return ledger;
}

/* A seccomp filter may do worse than refuse. */
static void watch_arrears(const struct ledger *ledger)
{
	if (pace_uses_events() || process_pace.events_refused ||
	    !ledger_arrears(ledger, self.period))
		return;
	if (sys(SYS_prctl, PR_GET_SECCOMP) > 0)
		process_pace.events_refused = true;
	else
		WRITE_ONCE(process_pace.by_event, true);
}

static void change_to_event(struct pace *pace)
{
	u32 tid = READ_ONCE(pace->tid);

	if (!tid || !pace_uses_events() || process_pace.events_refused)
		return;
	if (!start_first_event(pace, tid))
		process_pace.events_refused = READ_ONCE(pace->tid) == tid;
	else if (__atomic_load_n(&pace->tid, __ATOMIC_SEQ_CST) == tid)
		stop_timer(pace);
	else
		stop_event(pace);
}

void pace_review(struct pace *pace)
{
	struct ledger *ledger = account(pace, false);

	if (ledger) {
		watch_arrears(ledger);
		change_to_event(pace);
	}
}

/* An event repeats its first, short period for as long as that ends in the kernel. */
static bool end_first_period(struct pace *pace)
{
	u64 late = __atomic_exchange_n(&pace->first_late, 0, __ATOMIC_RELAXED);
	bool in_time = clock_read(CLOCK_THREAD_CPUTIME_ID) < late;
	u32 tid = READ_ONCE(pace->tid);

	stop_event(pace);
	if (tid && !start_event(pace, tid, self.period))
		ring_count(RING_UNPACED, 1);
	return in_time;
}

unsigned int pace_tick(struct pace *pace)
{
	struct ledger *ledger = account(pace, pace->early_ticks != YOUNG_TICKS - 1);

	if (pace->early_ticks < YOUNG_TICKS)
		WRITE_ONCE(pace->early_ticks, pace->early_ticks + 1);
	if (ledger) {
		watch_arrears(ledger);
		change_to_event(pace);
		return ledger_settle(ledger, self.period);
	}
	if (self.paced_by_event)
		return pace->event && pace->first_late ? end_first_period(pace) : 1;
	if (pace->event && pace->first_late && !end_first_period(pace))
		return 0;
	/* What was owed when the event took over is still to be paid. */
	ledger = pace->ledger.time[TRUE_TIME] ? &pace->ledger : &process_pace.young;
	return ledger_settle(ledger, self.period);
}

void pace_close_books(struct pace *pace)
{
	u64 arrears;

	account(pace, false);
	arrears = ledger_arrears(&pace->ledger, self.period);
	pace->ledger = (struct ledger){};
	if (arrears)
		__atomic_fetch_add(&process_pace.arrears, arrears, __ATOMIC_RELAXED);
}

void pace_end(struct pace *pace)
{
	pace_close_books(pace);
	pace_stop(pace);
	watch_arrears(&process_pace.young);
}

u32 pace_verdict(void)
{
	u64 arrears = process_pace.arrears + ledger_arrears(&process_pace.young, self.period);
	u64 user_time = clock_read(cpu_clock(OWN_PROCESS, TICKED_USER_TIME));
	u64 due = (MAX(user_time, process_pace.user_time_before) - process_pace.user_time_before) /
		  self.period;
	u64 ticks = process_pace.ticks;

	if (self.paced_by_event || !self.inherit)
		return 0;
	return (arrears > ticks / TELLING_SHARE ? RING_MISSED_BY_TICK : 0) |
	       (!pace_uses_events() && due > TELLING_TICKS + ticks + ticks / 4 ?
		RING_MISSED_THREADS : 0);
}

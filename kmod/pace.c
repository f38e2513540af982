// SPDX-License-Identifier: GPL-2.0
/*
 * When ticks happen.
 *
 * One timer on each CPU serves all the events that run there, so that one account
 * can hold all their ticks to a quarter of that CPU. A tick that has to wait
 * stands for as many whole periods as have passed.
 *
 * Where such a tick falls must not depend on what the thread does. So the wait stands
 * still while its event is off the CPU, or it would end during every sleep, and all
 * ticks would fall on the way back from the scheduler. And it is as long after a cheap
 * tick in the kernel as after a window, or the whole queue would be served there.
 *
 * A CPU's state is touched only by that CPU, with interrupts off.
 */
#include <linux/ktime.h>
#include <linux/math64.h>
#include <linux/percpu.h>
#include <linux/sched/clock.h>
#include <asm/irq_regs.h>

#include "kmod/core.h"

#define NEVER			U64_MAX
#define TIMER_MODE		HRTIMER_MODE_ABS_PINNED_HARD

/* Ticks take at most one part in this many of a CPU. */
#define CPU_SHARE		4
/* How much unused time may be saved up, so that ticks which fall together need not wait. */
#define MAX_CREDIT_NS		NSEC_PER_MSEC
/*
 * A tick during which the hypervisor took the CPU away must not silence it for long.
 * The longest window that max_budget allows is paid for in full all the same.
 */
#define MAX_DEBT_NS		(250 * NSEC_PER_MSEC)
#define MAX_DEBT_PER_INSN_NS	(2 * NSEC_PER_USEC)
/* The cost of the interrupt itself is taken to be its lateness, within these bounds. */
#define MIN_INTERRUPT_NS	(7 * NSEC_PER_USEC)
#define MAX_INTERRUPT_NS	(50 * NSEC_PER_USEC)
/* Time for a context switch or an interrupt to finish, as cpu-clock allows. */
#define MIN_DELAY_NS		(10 * NSEC_PER_USEC)
/* An interrupt begins no further tick once it has used one part in this many of its time. */
#define BATCH_SHARE		8
/* The usual cost fades by one part in this many with each tick that stays in the kernel. */
#define COST_FADING		16
/* Longer waits are split, which keeps the arithmetic within 64 bits. */
#define MAX_WAIT		BIT_ULL(40)

struct pace {
	struct list_head events;	/* those that tick */
	unsigned int nr_triggered;
	struct hrtimer timer;
	u64 armed_for;
	u64 not_before;			/* when past ticks will have been paid for */
	u64 held_until;			/* the last time that a tick had to wait for */
	u64 served_at;			/* the time of the last tick */
	u64 resumes;			/* when events that came with a wait have done it */
	u64 last_cost, usual_cost;	/* of ticks in user mode */
	struct irq_work kick;
};

static DEFINE_PER_CPU(struct pace, paces);

static u64 now_ns(void)
{
	return ktime_get_mono_fast_ns();
}

static bool is_stopped(const struct ext_event *ext)
{
	return READ_ONCE(ext->event->hw.state) & PERF_HES_STOPPED;
}

static u64 read_clock(const struct ext_event *ext)
{
	return ext->trigger ? ext_trigger_read(ext->trigger) : now_ns();
}

void ext_pace_update(struct ext_event *ext)
{
	struct perf_event *event = ext->event;
	u64 before, now, passed;

	/* An NMI may read the event in between. */
	do {
		before = local64_read(&event->hw.prev_count);
		now = read_clock(ext);
		if ((s64)(now - before) <= 0)
			return;
	} while (local64_cmpxchg(&event->hw.prev_count, before, now) != before);

	passed = now - before;
	if (ext->counts_cycles && !ext->trigger)
		passed = mul_u64_u32_div(passed, arch_cycles_khz(), USEC_PER_SEC);
	local64_add(passed, &event->count);
	local64_add(passed, &ext->elapsed);
}

/* Call this just after an update. A trigger gives no warning of its next overflow. */
static void set_due(struct ext_event *ext, u64 now)
{
	u64 elapsed = local64_read(&ext->elapsed);
	u64 wait;

	if (elapsed >= ext->period) {
		/* It keeps its place in the queue across a context switch. */
		ext->due = min(ext->due, now);
	} else if (ext->trigger) {
		ext->due = NEVER;
	} else {
		wait = min_t(u64, ext->period - elapsed, MAX_WAIT);
		if (ext->counts_cycles)
			wait = mul_u64_u32_div(wait, USEC_PER_SEC, arch_cycles_khz()) + 1;
		ext->due = now + wait;
	}
}

static void arm(struct pace *pace, u64 when)
{
	if (when < pace->not_before) {
		when = pace->not_before;
		pace->held_until = when;
	}
	if (when < pace->armed_for) {
		pace->armed_for = when;
		hrtimer_start(&pace->timer, ns_to_ktime(when), TIMER_MODE);
	}
}

/* Pay for the time since @since and for @extra, and return the time now. */
static u64 charge(struct pace *pace, u64 since, u64 extra)
{
	u64 now = now_ns();
	u64 paid = max_t(s64, pace->not_before, since - MAX_CREDIT_NS);
	u64 max_debt = MAX_DEBT_NS + READ_ONCE(ext_max_budget) * MAX_DEBT_PER_INSN_NS;

	pace->not_before = min_t(u64, paid + (now - since + extra) * CPU_SHARE, now + max_debt);
	return now;
}

/* What to add to a tick's own @cost, so that the wait after it does not depend on the mode. */
static u64 even_out(struct pace *pace, struct pt_regs *regs, bool held, u64 cost)
{
	u64 usual = pace->usual_cost;

	if (user_mode(regs)) {
		/* The hypervisor may have lengthened one of them. */
		pace->usual_cost = min(cost, pace->last_cost);
		pace->last_cost = cost;
		return 0;
	}
	pace->usual_cost -= usual / COST_FADING;
	/* The thread runs during all of the charge but the tick itself. */
	return held && usual > cost ? (usual - cost) * (CPU_SHARE - 1) / CPU_SHARE : 0;
}

static u64 ready_at(const struct pace *pace, const struct ext_event *ext, u64 now)
{
	return max3(ext->due, ext->wait_left ? pace->resumes : 0, now);
}

/* Returns what to charge beyond the time that it took. */
static u64 serve(struct pace *pace, struct ext_event *ext, u64 since)
{
	bool held = ext->due < ready_at(pace, ext, pace->held_until);
	struct pt_regs *regs = get_irq_regs();
	u64 now = now_ns(), covered;

	/* The time that its task slept is no credit to an event that had to wait. */
	if (ext->wait_left)
		pace->not_before = max(pace->not_before, pace->resumes);
	pace->served_at = now;
	ext_pace_update(ext);
	covered = div64_u64(local64_read(&ext->elapsed), ext->period) * ext->period;
	local64_sub(covered, &ext->elapsed);
	set_due(ext, now);
	if (!covered || !regs)
		return 0;

	ext_tick_run(ext, regs, covered,
		     (ext->trigger && ext_trigger_throttled(ext->trigger)) || held, since);
	return ext->event->attr.exclude_user ? 0 : even_out(pace, regs, held, now_ns() - now);
}

/* Of those that are ready, the one that has waited longest, so that throttling starves none. */
static bool goes_before(const struct pace *pace, const struct ext_event *ext,
			const struct ext_event *other, u64 now)
{
	u64 ready = ready_at(pace, ext, now), other_ready = ready_at(pace, other, now);

	return ready == other_ready ? ext->due < other->due : ready < other_ready;
}

static struct ext_event *next_due(struct pace *pace, u64 now)
{
	struct ext_event *ext, *first = NULL;

	list_for_each_entry(ext, &pace->events, on_cpu) {
		if (is_stopped(ext))
			continue;
		if (ext->due == NEVER) {
			ext_pace_update(ext);
			set_due(ext, now);
		}
		if (ext->due != NEVER && (!first || goes_before(pace, ext, first, now)))
			first = ext;
	}
	return first;
}

static enum hrtimer_restart timer_fired(struct hrtimer *timer)
{
	struct pace *pace = container_of(timer, struct pace, timer);
	u64 limit = READ_ONCE(ext_max_irq_us) * NSEC_PER_USEC ?: NEVER;
	u64 since = sched_clock(), fired = now_ns(), now;
	struct ext_event *ext;

	/* A dying CPU's timer moves away while its stopper thread may still have events. */
	if (pace != this_cpu_ptr(&paces))
		return HRTIMER_NORESTART;

	now = fired - clamp_t(s64, fired - pace->armed_for, MIN_INTERRUPT_NS, MAX_INTERRUPT_NS);
	pace->armed_for = NEVER;

	/* The first is always served: the timer has waited until it could be afforded. */
	while ((ext = next_due(pace, fired)) && ready_at(pace, ext, fired) == fired) {
		now = charge(pace, now, serve(pace, ext, since));
		if (pace->not_before > now || now - fired > limit / BATCH_SHARE)
			break;
	}

	ext = next_due(pace, fired);
	now = charge(pace, now, 0);
	if (ext)
		arm(pace, ready_at(pace, ext, now + MIN_DELAY_NS));
	return HRTIMER_NORESTART;
}

/* The tick itself is left to the timer, whose interrupt records the registers. */
static void kicked(struct irq_work *work)
{
	struct pace *pace = container_of(work, struct pace, kick);

	if (pace->nr_triggered)
		arm(pace, now_ns());
}

void ext_pace_kick(void)
{
	struct pace *pace = this_cpu_ptr(&paces);

	if (READ_ONCE(pace->nr_triggered))
		irq_work_queue(&pace->kick);
}

void ext_pace_start(struct ext_event *ext)
{
	struct hw_perf_event *hw = &ext->event->hw;
	struct pace *pace = this_cpu_ptr(&paces);
	/* Each overflow of a trigger is a tick, however long its period was. */
	u64 period = ext->trigger ? 1 : ext->interval ?: hw->sample_period;
	u64 now;

	local64_set(&hw->prev_count, read_clock(ext));
	/* An NMI that sees the event running must see the new starting point. */
	barrier();
	WRITE_ONCE(hw->state, 0);
	if (!ext->ticks)
		return;

	/* Progress towards a tick survives a context switch, but not a new period. */
	if (period != ext->period) {
		ext->period = period;
		local64_set(&ext->elapsed, ext->staggered ? period / 2 : 0);
	}
	now = now_ns();
	set_due(ext, now);
	arm(pace, ready_at(pace, ext, now + MIN_DELAY_NS));
}

void ext_pace_add(struct ext_event *ext)
{
	struct pace *pace = this_cpu_ptr(&paces);

	if (!ext->ticks)
		return;
	ext->added_at = now_ns();
	/* A task's events share one time, so that it cannot upset their order. */
	if (ext->wait_left)
		pace->resumes = ext->added_at + ext->wait_left;
	list_add_tail(&ext->on_cpu, &pace->events);
	if (ext->trigger)
		WRITE_ONCE(pace->nr_triggered, pace->nr_triggered + 1);
}

void ext_pace_del(struct ext_event *ext)
{
	struct pace *pace = this_cpu_ptr(&paces);
	u64 waits_until = ext->wait_left ? pace->resumes : ext->added_at;

	if (!ext->ticks)
		return;
	/* Only a tick renews the wait, or a task with short turns might never reach its end. */
	if (pace->served_at >= waits_until)
		waits_until = pace->not_before;
	/* A wait that has only just ended was a wait all the same. */
	ext->wait_left = max_t(s64, waits_until - now_ns(), ext->due < waits_until);
	list_del(&ext->on_cpu);
	if (ext->trigger)
		WRITE_ONCE(pace->nr_triggered, pace->nr_triggered - 1);

	if (list_empty(&pace->events) && pace->armed_for != NEVER) {
		hrtimer_try_to_cancel(&pace->timer);
		pace->armed_for = NEVER;
	}
}

const struct hrtimer_cpu_base *ext_pace_in_flux(const void **state, size_t *size)
{
	const struct pace *pace = this_cpu_ptr(&paces);

	*state = pace;
	*size = sizeof(*pace);
	return pace->timer.base->cpu_base;
}

void ext_pace_init(void)
{
	unsigned int cpu;

	for_each_possible_cpu(cpu) {
		struct pace *pace = per_cpu_ptr(&paces, cpu);

		INIT_LIST_HEAD(&pace->events);
		compat_hrtimer_setup(&pace->timer, timer_fired, CLOCK_MONOTONIC, TIMER_MODE);
		pace->armed_for = NEVER;
		pace->kick = IRQ_WORK_INIT_HARD(kicked);
	}
}

void ext_pace_exit(void)
{
	unsigned int cpu;

	for_each_possible_cpu(cpu) {
		irq_work_sync(&per_cpu_ptr(&paces, cpu)->kick);
		hrtimer_cancel(&per_cpu_ptr(&paces, cpu)->timer);
	}
}

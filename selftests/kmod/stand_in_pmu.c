// SPDX-License-Identifier: GPL-2.0
/*
 * A core PMU for guests that have none, to test trigger= against.
 *
 * Like a cloud VM's, it has a few counters, which on x86 overflow in an NMI, and no
 * branch stack. Its events advance with time, at fixed rates and whatever the privilege
 * level. It cannot be unloaded: Linux 6.1 gives the hardware context away once a boot.
 */
#include "kmod/compat.h"

#include <linux/module.h>
#include <asm/irq_regs.h>
#ifdef CONFIG_X86
#include <asm/apic.h>
#include <asm/nmi.h>
#endif

#define NR_COUNTERS	4
#define POLL_NS		NSEC_PER_MSEC
#define TIMER_MODE	HRTIMER_MODE_REL_PINNED_HARD
/* One NMI makes up for at most this many overflows. */
#define MAX_CATCH_UP	64

struct stand_in {
	struct perf_event *events[NR_COUNTERS];
	unsigned int nr_events;
	struct hrtimer timer;
	bool nmi_sent;
};

static DEFINE_PER_CPU(struct stand_in, stand_ins);

static bool has_branches = true;
module_param(has_branches, bool, 0644);
MODULE_PARM_DESC(has_branches, "Whether the branch counter exists");

static bool has_lbr;
module_param(has_lbr, bool, 0644);
MODULE_PARM_DESC(has_lbr, "Whether an event with a branch stack opens; it gives none");

static bool throttles;
module_param(throttles, bool, 0644);
MODULE_PARM_DESC(throttles, "Whether every overflow is one too many for perf core");

static int counts_kernel, counts_guests;
module_param(counts_kernel, int, 0444);
MODULE_PARM_DESC(counts_kernel, "Whether the last event asked to count kernel mode");
module_param(counts_guests, int, 0444);
MODULE_PARM_DESC(counts_guests, "Whether the last event asked to count guests");

static atomic_t overflows, open_events;
module_param_named(overflows, overflows.counter, int, 0444);
MODULE_PARM_DESC(overflows, "Overflows delivered, on x86 only those in NMI context");
module_param_named(open_events, open_events.counter, int, 0444);
MODULE_PARM_DESC(open_events, "Events that exist now");

/* One cycle and two instructions a nanosecond, and a branch every four. */
static u64 read_counter(const struct perf_event *event)
{
	u64 now = ktime_get_mono_fast_ns();

	if (event->attr.config == PERF_COUNT_HW_INSTRUCTIONS)
		return now * 2;
	return event->attr.config == PERF_COUNT_HW_BRANCH_INSTRUCTIONS ? now / 4 : now;
}

static void stand_in_read(struct perf_event *event)
{
	u64 now = read_counter(event), delta;

	if (event->hw.state)
		return;
	delta = now - local64_xchg(&event->hw.prev_count, now);
	local64_add(delta, &event->count);
	local64_sub(delta, &event->hw.period_left);
}

static void overflow(struct perf_event *event, struct pt_regs *regs)
{
	struct hw_perf_event *hw = &event->hw;
	struct perf_sample_data data;

	stand_in_read(event);
	for (unsigned int i = 0; local64_read(&hw->period_left) <= 0; i++) {
		if (i == MAX_CATCH_UP) {
			local64_set(&hw->period_left, hw->sample_period);
			break;
		}
		local64_add(hw->sample_period, &hw->period_left);
		perf_sample_data_init(&data, 0, hw->sample_period);
		/* As perf_event_overflow() marks it, which is not exported. */
		hw->interrupts = READ_ONCE(throttles) ? U64_MAX : 0;
		event->overflow_handler(event, &data, regs);
		hw->interrupts = 0;
		if (in_nmi() || !IS_ENABLED(CONFIG_X86))
			atomic_inc(&overflows);
	}
}

static void overflow_all(struct stand_in *mine, struct pt_regs *regs)
{
	for (unsigned int i = 0; i < NR_COUNTERS; i++) {
		struct perf_event *event = mine->events[i];

		if (event && !event->hw.state && is_sampling_event(event))
			overflow(event, regs);
	}
}

#ifdef CONFIG_X86

static int handle_nmi(unsigned int type, struct pt_regs *regs)
{
	struct stand_in *mine = this_cpu_ptr(&stand_ins);

	if (!READ_ONCE(mine->nmi_sent))
		return NMI_DONE;

	overflow_all(mine, regs);
	WRITE_ONCE(mine->nmi_sent, false);
	return NMI_HANDLED;
}

/* It waits for the NMI, which therefore never meets a half-added event. */
static void interrupt(struct stand_in *mine)
{
	WRITE_ONCE(mine->nmi_sent, true);
	apic->send_IPI(smp_processor_id(), NMI_VECTOR);
	while (READ_ONCE(mine->nmi_sent))
		cpu_relax();
}

static int register_pmu(struct pmu *pmu)
{
	int err = register_nmi_handler(NMI_LOCAL, handle_nmi, 0, KBUILD_MODNAME);

	if (err)
		return err;

	/* Named as on a hybrid CPU, which leaves the name "cpu" for drop-in to covet. */
	err = perf_pmu_register(pmu, "cpu_core", PERF_TYPE_RAW);
	if (err)
		unregister_nmi_handler(NMI_LOCAL, KBUILD_MODNAME);
	return err;
}

#else

static void interrupt(struct stand_in *mine)
{
	overflow_all(mine, get_irq_regs());
}

static int register_pmu(struct pmu *pmu)
{
	return perf_pmu_register(pmu, "armv8_pmuv3", -1);
}

#endif

static enum hrtimer_restart poll_counters(struct hrtimer *timer)
{
	interrupt(container_of(timer, struct stand_in, timer));
	hrtimer_forward_now(timer, POLL_NS);
	return HRTIMER_RESTART;
}

static void stand_in_start(struct perf_event *event, int flags)
{
	local64_set(&event->hw.prev_count, read_counter(event));
	event->hw.state = 0;
}

static void stand_in_stop(struct perf_event *event, int flags)
{
	stand_in_read(event);
	event->hw.state = PERF_HES_STOPPED | PERF_HES_UPTODATE;
}

static int stand_in_add(struct perf_event *event, int flags)
{
	struct stand_in *mine = this_cpu_ptr(&stand_ins);

	if (mine->nr_events == NR_COUNTERS)
		return -EAGAIN;

	event->hw.idx = 0;
	while (mine->events[event->hw.idx])
		event->hw.idx++;
	event->hw.state = PERF_HES_STOPPED | PERF_HES_UPTODATE;
	mine->events[event->hw.idx] = event;
	if (flags & PERF_EF_START)
		stand_in_start(event, flags);
	if (!mine->nr_events++)
		hrtimer_start(&mine->timer, POLL_NS, TIMER_MODE);
	return 0;
}

static void stand_in_del(struct perf_event *event, int flags)
{
	struct stand_in *mine = this_cpu_ptr(&stand_ins);

	stand_in_stop(event, flags);
	mine->events[event->hw.idx] = NULL;
	if (!--mine->nr_events)
		hrtimer_try_to_cancel(&mine->timer);
}

static void stand_in_destroy(struct perf_event *event)
{
	atomic_dec(&open_events);
}

static int stand_in_event_init(struct perf_event *event)
{
	u64 config = event->attr.config;

	if (event->attr.type != PERF_TYPE_HARDWARE ||
	    (config != PERF_COUNT_HW_CPU_CYCLES && config != PERF_COUNT_HW_INSTRUCTIONS &&
	     (config != PERF_COUNT_HW_BRANCH_INSTRUCTIONS || !READ_ONCE(has_branches))))
		return -ENOENT;
	if ((has_branch_stack(event) && !READ_ONCE(has_lbr)) || event->attr.precise_ip)
		return -EOPNOTSUPP;

	counts_kernel = !event->attr.exclude_kernel;
	counts_guests = !event->attr.exclude_guest;
	atomic_inc(&open_events);
	event->destroy = stand_in_destroy;
	return 0;
}

/* Enough to pass for trace hardware. */
static void *stand_in_setup_aux(struct perf_event *event, void **pages, int nr, bool overwrite)
{
	return NULL;
}

static struct pmu stand_in_pmu = {
	.module = THIS_MODULE,
	.task_ctx_nr = perf_hw_context,
	.event_init = stand_in_event_init,
	.add = stand_in_add,
	.del = stand_in_del,
	.start = stand_in_start,
	.stop = stand_in_stop,
	.read = stand_in_read,
	.setup_aux = stand_in_setup_aux,
};

static int __init stand_in_init(void)
{
	unsigned int cpu;

	for_each_possible_cpu(cpu)
		compat_hrtimer_setup(&per_cpu(stand_ins, cpu).timer, poll_counters,
				     CLOCK_MONOTONIC, TIMER_MODE);
	return register_pmu(&stand_in_pmu);
}
module_init(stand_in_init);

MODULE_DESCRIPTION("A stand-in core PMU for the pmu_ext selftests");
MODULE_LICENSE("GPL");

// SPDX-License-Identifier: GPL-2.0
/* The life of an event: which ones are ours, what they hold, and perf's calls on them. */
#include <linux/math64.h>
#include <linux/module.h>
#include <linux/slab.h>

#include "kmod/core.h"

static bool events_allowed;

void ext_event_allow(void)
{
	/* Pairs with ext_event_init(), which must see every part ready. */
	smp_store_release(&events_allowed, true);
}

static bool claims_cycles(const struct ext_pmu *pmu, struct perf_event *event)
{
	const struct ext_driver *driver = pmu->driver;
	const struct perf_event_attr *attr = &event->attr;

	return ext_dropin && arch_cycles_khz() && pmu == driver->pmus && driver->claims_cycles &&
	       attr->type == PERF_TYPE_HARDWARE && attr->config == PERF_COUNT_HW_CPU_CYCLES &&
	       is_sampling_event(event) && driver->claims_cycles(attr) &&
	       !ext_core_pmu_exists(pmu);
}

static int check_attr(const struct perf_event_attr *attr)
{
	if (PMU_EXT_TERM_GET(attr, PMU_EXT_TRIGGER) >= PMU_EXT_NR_TRIGGERS)
		return -ERANGE;
	/* Only perf_event_overflow() can do these, and it is not exported. */
	if (PERF_NEWER(attr)->sigtrap || compat_has_aux_action(attr))
		return -EOPNOTSUPP;
	return 0;
}

/*
 * On Linux 6.1 a task's context keeps, until the task exits, a pointer to the PMU
 * for which it was made, and no reference to that PMU's module. Have it made for
 * one that is built in.
 */
static int prepare_context(struct task_struct *target)
{
	struct perf_event_attr attr = {
		.size = sizeof(attr),
		.type = PERF_TYPE_SOFTWARE,
		.config = PERF_COUNT_SW_CPU_CLOCK,
		.disabled = 1,
	};
	struct perf_event *placeholder;

	if (!COMPAT_CONTEXT_KEEPS_PMU || !target || compat_context_pmu(target))
		return 0;

	placeholder = perf_event_create_kernel_counter(&attr, -1, target, NULL, NULL);
	if (IS_ERR(placeholder))
		return PTR_ERR(placeholder);
	return perf_event_release_kernel(placeholder);
}

static bool is_ours(const struct pmu *pmu)
{
	return pmu && pmu->module == THIS_MODULE;
}

/*
 * A set-uid exec can drop the context between prepare_context() and perf's use of it.
 * The event of a refused open has no context, and a task that has exited has none,
 * though its children have copies; so both are asked.
 */
static void pin_module_if_context_is_ours(const struct perf_event *event)
{
	struct task_struct *target = event->hw.target;
	static atomic_t pinned;

	if (!target ||
	    !(is_ours(compat_context_pmu(target)) || is_ours(compat_event_context_pmu(event))))
		return;

	if (!atomic_xchg(&pinned, 1)) {
		__module_get(THIS_MODULE);
		pr_notice("a task's perf context refers to this module, which now stays loaded\n");
	}
}

/* A timer needs no feedback loop to hold a rate, and perf's would stop and restart it. */
static void fix_period(struct ext_event *ext)
{
	struct perf_event *event = ext->event;
	u64 per_second = ext->counts_cycles ? arch_cycles_khz() * 1000ULL : NSEC_PER_SEC;
	u64 period;

	if (!event->attr.freq || !is_sampling_event(event))
		return;

	period = div64_u64(per_second, event->attr.sample_freq) ?: 1;
	event->attr.freq = 0;
	event->attr.sample_period = period;
	event->hw.sample_period = period;
	event->hw.last_period = period;
}

static int acquire_resources(struct ext_event *ext)
{
	bool triggered = PMU_EXT_TERM_GET(&ext->event->attr, PMU_EXT_TRIGGER);
	int err;

	/* Between overflows a trigger's count is not known. */
	if (!ext->ticks)
		return triggered ? -EOPNOTSUPP : 0;

	err = ext_workspace_get(ext->kernel_windows);
	if (err || !triggered)
		return err;

	ext->trigger = ext_trigger_get(ext);
	if (IS_ERR(ext->trigger))
		ext_workspace_put();
	return PTR_ERR_OR_ZERO(ext->trigger);
}

static int set_up(struct ext_event *ext)
{
	struct perf_event *event = ext->event;
	int err;

	err = check_attr(&event->attr);
	if (err)
		return err;
	err = ext->pmu->driver->init(ext);
	if (err)
		return err;
	err = prepare_context(event->hw.target);
	if (err)
		return err;

	ext->ticks = ext->interval || is_sampling_event(event);
	err = acquire_resources(ext);
	if (!err)
		fix_period(ext);
	return err;
}

static void destroy_original(struct perf_event *event)
{
	struct ext_event *ext = event->pmu_private;

	pin_module_if_context_is_ours(event);
	if (ext->trigger)
		ext_trigger_put(ext->trigger);
	if (ext->ticks)
		ext_workspace_put();
	kfree(ext);
}

static int init_original(struct perf_event *event, struct ext_pmu *pmu)
{
	struct ext_event *ext = kzalloc(pmu->driver->event_size, GFP_KERNEL);
	int err;

	if (!ext)
		return -ENOMEM;

	ext->event = event;
	ext->pmu = pmu;
	ext->counts_cycles = pmu->counts_cycles || event->attr.type == PERF_TYPE_HARDWARE;
	err = set_up(ext);
	if (err) {
		kfree(ext);
		return err;
	}
	event->pmu_private = ext;
	event->destroy = destroy_original;
	return 0;
}

static void destroy_inherited(struct perf_event *event)
{
	kfree(event->pmu_private);
}

/*
 * This runs inside fork(), with the forking task's credentials and under a context's
 * mutex, so it decides nothing anew. The original outlives every event inherited from
 * it, and holds the workspace and the trigger for all of them.
 */
static int init_inherited(struct perf_event *event, struct ext_pmu *pmu)
{
	struct ext_event *ext;

	if (event->parent->pmu != &pmu->pmu)
		return -ENOENT;

	ext = kmemdup(event->parent->pmu_private, pmu->driver->event_size, GFP_KERNEL);
	if (!ext)
		return -ENOMEM;

	ext->event = event;
	ext->period = 0;	/* so that its first start begins a period afresh */
	ext->wait_left = 0;
	event->pmu_private = ext;
	event->destroy = destroy_inherited;
	return 0;
}

static int ext_event_init(struct perf_event *event)
{
	struct ext_pmu *pmu = container_of(event->pmu, struct ext_pmu, pmu);

	/* Pairs with ext_event_allow(). */
	if (!smp_load_acquire(&events_allowed))
		return -ENOENT;
	if (event->parent)
		return init_inherited(event, pmu);
	if (event->attr.type != pmu->pmu.type && !claims_cycles(pmu, event))
		return -ENOENT;
	return init_original(event, pmu);
}

static void ext_event_read(struct perf_event *event)
{
	if (!(READ_ONCE(event->hw.state) & PERF_HES_STOPPED))
		ext_pace_update(event->pmu_private);
}

static void ext_event_start(struct perf_event *event, int flags)
{
	struct ext_event *ext = event->pmu_private;

	if (!(event->hw.state & PERF_HES_STOPPED))
		return;
	if (ext->pmu->driver->start)
		ext->pmu->driver->start(ext);
	ext_pace_start(ext);
}

/* perf may stop a whole group from an NMI, so this leaves the timer alone. */
static void ext_event_stop(struct perf_event *event, int flags)
{
	ext_event_read(event);
	WRITE_ONCE(event->hw.state, PERF_HES_STOPPED | PERF_HES_UPTODATE);
}

static int ext_event_add(struct perf_event *event, int flags)
{
	event->hw.state = PERF_HES_STOPPED | PERF_HES_UPTODATE;
	ext_pace_add(event->pmu_private);
	if (flags & PERF_EF_START)
		ext_event_start(event, PERF_EF_RELOAD);
	perf_event_update_userpage(event);
	return 0;
}

static void ext_event_del(struct perf_event *event, int flags)
{
	ext_event_stop(event, PERF_EF_UPDATE);
	ext_pace_del(event->pmu_private);
}

/* A trigger's counters are shared, and an interval is not the sample period. */
static int ext_event_check_period(struct perf_event *event, u64 period)
{
	const struct ext_event *ext = event->pmu_private;

	return ext->trigger || ext->interval ? -EINVAL : 0;
}

void ext_event_set_ops(struct pmu *pmu)
{
	pmu->event_init = ext_event_init;
	pmu->add = ext_event_add;
	pmu->del = ext_event_del;
	pmu->start = ext_event_start;
	pmu->stop = ext_event_stop;
	pmu->read = ext_event_read;
	pmu->check_period = ext_event_check_period;
}

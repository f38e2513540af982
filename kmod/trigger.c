// SPDX-License-Identifier: GPL-2.0
/*
 * Hardware counters that pace ticks in place of the timer.
 *
 * The counters belong to the kernel's own PMU driver. There is one on each CPU for
 * each distinct request, shared by all the events that make it, so that fork() never
 * has to create one. An overflow is a tick for whichever of those events is running.
 */
#include <linux/capability.h>
#include <linux/cpuhotplug.h>
#include <linux/mutex.h>
#include <linux/nospec.h>
#include <linux/slab.h>
#include <linux/workqueue.h>

#include "kmod/core.h"

/* An overflow takes more events than this to handle, so shorter periods mean nothing. */
#define MIN_PERIOD	1000
/* What perf core leaves in hw.interrupts when it stops a counter for the rest of a jiffy. */
#define THROTTLED	U64_MAX

struct trigger_cpu {
	struct perf_event *counter;
	local64_t events;
	bool throttled;			/* at its last overflow */
};

struct ext_trigger {
	struct perf_event_attr attr;
	struct trigger_cpu __percpu *cpus;
	int error;			/* from the last counter that could not be made */
	atomic_t users;
	struct list_head node;
	struct hlist_node hotplug;
};

/* Guards the list, and any rise of a trigger's users. */
static DEFINE_MUTEX(triggers_lock);
static LIST_HEAD(triggers);
static enum cpuhp_state hotplug_state;

u64 ext_trigger_read(const struct ext_trigger *trigger)
{
	return local64_read(&this_cpu_ptr(trigger->cpus)->events);
}

/* A kernel counter has no ring for perf's THROTTLE record. */
bool ext_trigger_throttled(const struct ext_trigger *trigger)
{
	if (!READ_ONCE(this_cpu_ptr(trigger->cpus)->throttled))
		return false;
	pr_warn_once("a trigger overflows faster than kernel.perf_event_max_sample_rate and misses events: lengthen its period\n");
	return true;
}

static void overflowed(struct perf_event *counter, struct perf_sample_data *data,
		       struct pt_regs *regs)
{
	struct trigger_cpu *mine = counter->overflow_handler_context;

	local64_add(data->period, &mine->events);
	WRITE_ONCE(mine->throttled, counter->hw.interrupts == THROTTLED);
	ext_pace_kick();
}

static int create_counter(struct ext_trigger *trigger, unsigned int cpu)
{
	struct trigger_cpu *mine = per_cpu_ptr(trigger->cpus, cpu);
	struct perf_event *counter;

	counter = perf_event_create_kernel_counter(&trigger->attr, cpu, NULL, overflowed, mine);
	if (IS_ERR(counter))
		return PTR_ERR(counter) == -ENOENT ? -ENODEV : PTR_ERR(counter);

	/* A pinned event that finds no room is created all the same, in the error state. */
	if (READ_ONCE(counter->state) == PERF_EVENT_STATE_ERROR) {
		perf_event_release_kernel(counter);
		return -EBUSY;
	}
	mine->counter = counter;
	return 0;
}

/* A profile is no reason to keep a CPU offline, so this never fails. */
static int cpu_came_online(unsigned int cpu, struct hlist_node *node)
{
	struct ext_trigger *trigger = container_of(node, struct ext_trigger, hotplug);
	int err = create_counter(trigger, cpu);

	if (!err)
		return 0;

	WRITE_ONCE(trigger->error, err);
	if (atomic_read(&trigger->users))
		pr_warn("no trigger counter on CPU %u, which gives no samples: %pe\n",
			cpu, ERR_PTR(err));
	return 0;
}

static int cpu_goes_offline(unsigned int cpu, struct hlist_node *node)
{
	struct ext_trigger *trigger = container_of(node, struct ext_trigger, hotplug);
	struct trigger_cpu *mine = per_cpu_ptr(trigger->cpus, cpu);

	if (mine->counter)
		perf_event_release_kernel(mine->counter);
	mine->counter = NULL;
	return 0;
}

static void destroy(struct ext_trigger *trigger)
{
	if (!hlist_unhashed(&trigger->hotplug))
		cpuhp_state_remove_instance(hotplug_state, &trigger->hotplug);
	free_percpu(trigger->cpus);
	kfree(trigger);
}

static struct ext_trigger *create(const struct perf_event_attr *attr)
{
	struct ext_trigger *trigger = kzalloc(sizeof(*trigger), GFP_KERNEL);
	int err = -ENOMEM;

	if (!trigger)
		return ERR_PTR(err);

	trigger->attr = *attr;
	trigger->cpus = alloc_percpu(struct trigger_cpu);
	if (trigger->cpus)
		err = cpuhp_state_add_instance(hotplug_state, &trigger->hotplug) ?:
		      READ_ONCE(trigger->error);
	if (err) {
		destroy(trigger);
		return ERR_PTR(err);
	}
	list_add(&trigger->node, &triggers);
	return trigger;
}

static void destroy_unused(void)
{
	struct ext_trigger *trigger, *next;

	list_for_each_entry_safe(trigger, next, &triggers, node) {
		if (!atomic_read(&trigger->users)) {
			list_del(&trigger->node);
			destroy(trigger);
		}
	}
}

static struct ext_trigger *find_or_create(const struct perf_event_attr *attr)
{
	struct ext_trigger *trigger;

	list_for_each_entry(trigger, &triggers, node) {
		if (!memcmp(&trigger->attr, attr, sizeof(*attr)) && !READ_ONCE(trigger->error))
			return trigger;
	}
	/* Counters are few, and those of an event that has just closed may be needed. */
	destroy_unused();
	return create(attr);
}

struct ext_trigger *ext_trigger_get(const struct ext_event *ext)
{
	static const u8 counters[PMU_EXT_NR_TRIGGERS] = {
		[PMU_EXT_TRIGGER_CYCLES]	= PERF_COUNT_HW_CPU_CYCLES,
		[PMU_EXT_TRIGGER_INSTRUCTIONS]	= PERF_COUNT_HW_INSTRUCTIONS,
		[PMU_EXT_TRIGGER_BRANCHES]	= PERF_COUNT_HW_BRANCH_INSTRUCTIONS,
	};
	const struct perf_event_attr *wanted = &ext->event->attr;
	unsigned long which = PMU_EXT_TERM_GET(wanted, PMU_EXT_TRIGGER);
	struct perf_event_attr attr = {
		.size = sizeof(attr),
		.type = PERF_TYPE_HARDWARE,
		.config = counters[array_index_nospec(which, PMU_EXT_NR_TRIGGERS)],
		.sample_period = ext->interval ?: wanted->sample_period,
		.freq = !ext->interval && wanted->freq,
		.pinned = 1,
		.exclude_user = wanted->exclude_user,
		/* Windows run in kernel mode with the counter live, and are not the thread's. */
		.exclude_kernel = wanted->exclude_kernel ||
				  (!wanted->exclude_user && !ext->kernel_windows),
		/* No tick can see a guest, and a host that lends guests its PMU insists. */
		.exclude_guest = 1,
	};
	struct ext_trigger *trigger;

	/* These count for whole CPUs. perf_allow_cpu() uses symbols that are not exported. */
	if (!perfmon_capable())
		return ERR_PTR(-EACCES);
	if (!attr.freq && attr.sample_period < MIN_PERIOD)
		return ERR_PTR(-ERANGE);

	mutex_lock(&triggers_lock);
	trigger = find_or_create(&attr);
	if (!IS_ERR(trigger))
		atomic_inc(&trigger->users);
	mutex_unlock(&triggers_lock);
	return trigger;
}

static void release_unused(struct work_struct *work)
{
	mutex_lock(&triggers_lock);
	destroy_unused();
	mutex_unlock(&triggers_lock);
}

static DECLARE_WORK(release_work, release_unused);

/* perf destroys events under mutexes that releasing a counter would take again. */
void ext_trigger_put(struct ext_trigger *trigger)
{
	if (atomic_dec_and_test(&trigger->users))
		schedule_work(&release_work);
}

int ext_trigger_init(void)
{
	int state = cpuhp_setup_state_multi(CPUHP_AP_ONLINE_DYN, "perf/pmu_ext:online",
					    cpu_came_online, cpu_goes_offline);

	if (state < 0)
		return state;
	hotplug_state = state;
	return 0;
}

void ext_trigger_exit(void)
{
	flush_work(&release_work);
	cpuhp_remove_multi_state(hotplug_state);
}

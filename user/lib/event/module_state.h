/* SPDX-License-Identifier: GPL-2.0 */
/* Asking the module about itself, over generic netlink. */
#ifndef PMU_USER_EVENT_MODULE_STATE_H
#define PMU_USER_EVENT_MODULE_STATE_H

#include "user/lib/event/pmu.h"

/* Of each kind of entry; a newer module's further ones are left out. */
#define MODULE_MAX_ENTRIES	32

struct module_pmu {
	char name[PMU_NAME_SIZE];
	char alias_of[PMU_NAME_SIZE];	/* empty for a PMU's own name */
	u32 type;
};

struct module_level {
	char name[PMU_NAME_SIZE];
	u32 max_cycles;
};

/* See enum pmu_ext_counter_attr. */
struct module_counters {
	char pmu[PMU_NAME_SIZE];
	u64 ticks, throttled, withheld, stackless, late;
	u64 windows, records, insns, entries, engine_ns;
	u64 stops[MODULE_MAX_ENTRIES];
};

struct module_state {
	bool loaded;
	char version[PMU_NAME_SIZE];
	u32 dropin, max_budget, max_irq_us;
	u32 kernel_windows;	/* enum pmu_ext_kernel_windows */
	struct module_pmu pmus[MODULE_MAX_ENTRIES];
	size_t nr_pmus;
	struct module_level levels[MODULE_MAX_ENTRIES];
	size_t nr_levels;

	bool has_counters;	/* false without CAP_PERFMON */
	u64 bytes_per_cpu;
	struct module_counters counters[MODULE_MAX_ENTRIES];
	size_t nr_counters;
};

/**
 * module_state_read() - Ask the module for all that we may know.
 * @state: Receives it.
 * @why: Receives the cause of a failure.
 *
 * Return: 0, also if there is no module, or -1 if there is one and it does not answer.
 */
int module_state_read(struct module_state *state, struct failure *why);

#endif /* PMU_USER_EVENT_MODULE_STATE_H */

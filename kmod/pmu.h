/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What the core offers to the PMU drivers.
 *
 * The core owns registration, the life of an event, pacing and throttling. A
 * driver checks the terms of a new event, and turns each tick into a record.
 */
#ifndef PMU_EXT_PMU_H
#define PMU_EXT_PMU_H

#include "kmod/compat.h"

#include <linux/capability.h>
#include <linux/perf_event.h>

#include "kmod/kernel.h"
#include "kmod/lib/sample.h"
#include "kmod/sysfs.h"
#include "kmod/window.h"

#define EXT_SCRATCH_SIZE	(32 * 1024)

struct ext_event;
struct ext_tick;
struct ext_trigger;

/* One CPU's totals for one driver; see enum pmu_ext_counter_attr. */
struct ext_counters {
	u64 ticks;
	u64 throttled;
	u64 withheld;
	u64 stackless;
	u64 late;
	u64 windows;
	u64 records;
	u64 insns;
	u64 entries;
	u64 engine_ns;
	u64 stops[PMU_EXT_NR_STOPS];
};

/* One name under which a driver is known to perf. */
struct ext_pmu {
	/* The driver sets attr_groups, capabilities and the AUX operations. */
	struct pmu pmu;
	const char *name;
	/* A drop-in name is registered from this value of dropin on, if it is free. */
	unsigned int min_dropin;
	bool needs_no_core_pmu;
	/* Periods and counts are TSC cycles, not nanoseconds. */
	bool counts_cycles;

	/* The core's. */
	struct ext_driver *driver;
	bool registered;
};

struct ext_driver {
	/* The driver's own name comes first, then its drop-in names. */
	struct ext_pmu *pmus;
	unsigned int nr_pmus;
	const struct term *terms;
	/* Of the driver's event structure, which begins with a struct ext_event. */
	size_t event_size;
	/* Optional: what load() calibrated, for pmu-user status. */
	const struct latency_classes *latency;

	/* Optional: before the first name is registered. */
	int (*load)(void);
	/* Optional: memory of its own, held while any event of any driver ticks. May sleep. */
	int (*allocate)(void);
	void (*free)(void);
	size_t bytes_per_cpu;
	/* Optional: whether to serve a sampling cycles event, where no core PMU does. */
	bool (*claims_cycles)(const struct perf_event_attr *attr);
	/*
	 * Check a new event and fill in the driver's structure, which is zeroed. May
	 * sleep, and runs with the opener's credentials. Inherited events get a copy
	 * of the structure instead, so it must own nothing.
	 */
	int (*init)(struct ext_event *ext);
	/* Optional: the event begins to run on this CPU. Interrupts are off. */
	void (*start)(struct ext_event *ext);
	/* A period has passed, in a mode that is not excluded. Hard interrupt. */
	void (*tick)(struct ext_event *ext, struct ext_tick *tick);

	/* The core's. */
	struct ext_counters __percpu *counters;
	struct ext_term_folder format, events;	/* for the names' attr_groups */
};

struct ext_event {
	struct perf_event *event;
	struct ext_pmu *pmu;
	/* If init() sets this, the event ticks at this period whatever its attributes say. */
	u64 interval;
	/* If init() sets this, ticks fall halfway between those of a like event without it. */
	bool staggered;
	/* If init() sets this, tick() may give a window to a tick in the kernel. */
	bool kernel_windows;

	/* The core's. */
	bool counts_cycles;
	bool ticks;
	struct ext_trigger *trigger;	/* NULL for the timer */
	struct list_head on_cpu;
	u64 period;			/* for which @elapsed was gathered */
	local64_t elapsed;		/* not yet covered by a tick */
	u64 due;			/* CLOCK_MONOTONIC; U64_MAX for never */
	u64 wait_left;			/* of its throttling, when it last left a CPU */
	u64 added_at;			/* when it last came to one */
};

/* One CPU's workspace, valid for one tick. */
struct ext_tick {
	/* Initialised with the period. The driver adds its fields. */
	struct perf_sample_data data;
	/* What the sample reports: the interrupted registers, until they are moved. */
	struct pt_regs regs;
	/* The tick interrupted user code that the engine can run. The driver may change this. */
	bool has_window;
	/* Both hold whatever the last tick of any driver left. */
	union {
		struct sample sample;	/* from ext_sample_take() */
		u8 scratch[EXT_SCRATCH_SIZE] __aligned(64);	/* for any other record */
	};

	/* The core's. */
	struct ext_event *ext;
	struct sampler *sampler;
	struct ext_kernel_space *kernel;	/* NULL until an event needs it */
	u64 interrupt_start, window_start;	/* by sched_clock() */
	struct ext_window window;
};

extern struct ext_driver ext_lbr_driver, ext_ibs_driver;

/**
 * ext_budget() - Check an event's instruction budget against the max_budget parameter.
 * @term: What the event asked for; 0 for the default.
 * @fallback: The driver's default, which is lowered to the ceiling if need be.
 *
 * Return: The budget, or -ERANGE.
 */
int ext_budget(u64 term, u32 fallback);

/**
 * ext_may_run_kernel() - Whether a new event may have windows in the kernel.
 *
 * Context: The driver's init().
 * Return: 0; -EACCES without CAP_PERFMON; -EPERM under lockdown; otherwise -EOPNOTSUPP.
 */
int ext_may_run_kernel(void);

/**
 * ext_may_see_physical() - Whether the opener has the privilege for physical addresses.
 * @attr: The event being opened.
 *
 * Linux 6.1 keeps perf_allow_kernel() from modules, but the system call has already
 * applied it to an event that samples the kernel or asks for physical addresses.
 *
 * Context: The driver's init().
 * Return: True if it is known to.
 */
static inline bool ext_may_see_physical(const struct perf_event_attr *attr)
{
	return !attr->exclude_kernel || (attr->sample_type & PERF_SAMPLE_PHYS_ADDR) ||
	       perfmon_capable();
}

/**
 * ext_other_tracer_exists() - Whether a PMU that is not ours has an AUX area.
 * @known: One of our registered PMUs.
 *
 * Context: May sleep.
 * Return: True if one has.
 */
bool ext_other_tracer_exists(const struct ext_pmu *known);

/**
 * ext_sample_take() - Run the tick's window, if it has one, and fill in the sample.
 * @tick: Its @sample is set, and from that its @regs and all of @data but the branches.
 * @request: The event's.
 *
 * Context: The driver's tick(), at most once.
 */
void ext_sample_take(struct ext_tick *tick, const struct sample_request *request);

/**
 * ext_sample_emit() - Hand the sample to perf, with SIGIO and the refresh limit.
 * @tick: The tick.
 *
 * Context: The driver's tick(), at most once.
 */
void ext_sample_emit(struct ext_tick *tick);

/**
 * ext_window_begin() - Prepare to run the thread ahead, for a record that is no sample.
 * @tick: A tick that has a window. Use the engine of its sampler.
 * @start: Receives the registers for engine_start().
 *
 * Context: The driver's tick(), in place of ext_sample_take().
 * Return: The host for engine_start().
 */
struct engine_host *ext_window_begin(struct ext_tick *tick, struct engine_regs *start);

/**
 * ext_window_end() - Let go of the thread's memory, and count the window.
 * @tick: The tick. Its engine must not read memory after this.
 * @stop: Why the window ended.
 * @insns: How many instructions it ran.
 * @entries: How many branches or operations it gave.
 *
 * Return: False if a page failed under the window, whose results must then be dropped.
 */
bool ext_window_end(struct ext_tick *tick, enum pmu_ext_stop stop, u32 insns, unsigned int entries);

#endif /* PMU_EXT_PMU_H */

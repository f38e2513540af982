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
#include <linux/device.h>
#include <linux/perf_event.h>
#include <linux/stringify.h>

#include "arch/x86/window.h"
#include "kmod/lib/access/latency.h"
#include "uapi/pmu_ext.h"

#define EXT_SCRATCH_SIZE	(32 * 1024)
#define EXT_MAX_FRAMES		512

struct ext_event;
struct ext_tick;
struct ext_trigger;

/* One CPU's totals for one driver; see enum pmu_ext_counter_attr. */
struct ext_counters {
	u64 ticks;
	u64 throttled;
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
};

struct ext_event {
	struct perf_event *event;
	struct ext_pmu *pmu;
	/* If init() sets this, the event ticks at this period whatever its attributes say. */
	u64 interval;
	/* If init() sets this, ticks fall halfway between those of a like event without it. */
	bool staggered;

	/* The core's. */
	bool counts_cycles;
	bool ticks;
	struct ext_trigger *trigger;	/* NULL for the timer */
	struct list_head on_cpu;
	u64 period;			/* for which @elapsed was gathered */
	local64_t elapsed;		/* not yet covered by a tick */
	u64 due;			/* CLOCK_MONOTONIC; U64_MAX for never */
};

/* One CPU's workspace, valid for one tick. */
struct ext_tick {
	/* Initialised with the period. The driver adds its fields. */
	struct perf_sample_data data;
	/* What the sample reports: the interrupted registers, until they are moved. */
	struct pt_regs regs;
	/* NULL unless the tick interrupted 64-bit user code. */
	struct x86_window *window;

	/* The core's. */
	struct ext_event *ext;
	u64 window_start;
	bool has_callchain;
	u64 callchain[2 + EXT_MAX_FRAMES];	/* a struct perf_callchain_entry */

	/* For the driver; it holds whatever the last tick of any driver left. */
	u8 scratch[EXT_SCRATCH_SIZE] __aligned(64);
};

extern struct ext_driver ext_lbr_driver, ext_ibs_driver, ext_pt_driver;

/**
 * ext_budget() - Check an event's instruction budget against the max_budget parameter.
 * @term: What the event asked for; 0 for the default.
 * @fallback: The driver's default, which is lowered to the ceiling if need be.
 *
 * Return: The budget, or -ERANGE.
 */
int ext_budget(u64 term, u32 fallback);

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
 * ext_window_begin() - Prepare to run the interrupted thread ahead, once in a tick.
 * @tick: A tick that has a window.
 *
 * Context: The driver's tick().
 * Return: The window, with its host and registers ready for engine_start().
 */
struct x86_window *ext_window_begin(struct ext_tick *tick);

/**
 * ext_window_end() - Let go of the thread's memory, and count the window.
 * @tick: The tick. Its engine must not read memory after this.
 * @stop: Why the window ended.
 * @entries: How many branches or operations it gave.
 *
 * Context: The driver's tick(), after every ext_window_begin().
 */
void ext_window_end(struct ext_tick *tick, enum pmu_ext_stop stop, unsigned int entries);

/**
 * ext_sample_move() - Make the sample describe a point inside the window.
 * @tick: The tick.
 * @regs: The registers there. If the event wants a call chain, it is read from
 *	memory as the engine sees it now. The last call counts.
 *
 * Context: Between ext_window_begin() and ext_window_end().
 */
void ext_sample_move(struct ext_tick *tick, const struct engine_regs *regs);

/**
 * ext_sample_emit() - Hand the sample to perf, with SIGIO and the refresh limit.
 * @tick: The tick.
 *
 * Context: The driver's tick(), at most once.
 */
void ext_sample_emit(struct ext_tick *tick);

struct ext_format_attr {
	struct device_attribute attr;
	const char *word;
	u8 low, high;
};

/**
 * ext_format_show() - The show() method behind EXT_FORMAT().
 * @dev: The PMU's device.
 * @attr: Part of a struct ext_format_attr.
 * @page: Receives the text.
 *
 * Return: Its length.
 */
ssize_t ext_format_show(struct device *dev, struct device_attribute *attr, char *page);

/* An element of an attribute array: the format/ file of a term from uapi/. */
#define EXT_FORMAT(name, term)							\
	(&((struct ext_format_attr[]) {{					\
		.attr = __ATTR(name, 0444, ext_format_show, NULL),		\
		.word = __stringify(term##_WORD),				\
		.low = term##_LOW,						\
		.high = term##_HIGH,						\
	}})[0].attr.attr)

/* An element of an attribute array: a file, in events/ or caps/, of constant text. */
#define EXT_TEXT(file, text)							\
	(&((struct perf_pmu_events_attr[]) {{					\
		.attr = { .attr = { .name = (file), .mode = 0444 },		\
			  .show = perf_event_sysfs_show },			\
		.event_str = (text),						\
	}})[0].attr.attr)

/* Elements of an attribute array: the named events for the values of the trigger term. */
#define EXT_ON_CYCLES		EXT_TEXT("on_cycles", "trigger=1")
#define EXT_ON_INSTRUCTIONS	EXT_TEXT("on_instructions", "trigger=2")
#define EXT_ON_BRANCHES		EXT_TEXT("on_branches", "trigger=3")

#endif /* PMU_EXT_PMU_H */

/* SPDX-License-Identifier: GPL-2.0 WITH Linux-syscall-note */
/* The generic netlink family through which pmu_ext reports its state. */
#ifndef _UAPI_PMU_EXT_NETLINK_H
#define _UAPI_PMU_EXT_NETLINK_H

#define PMU_EXT_GENL_NAME	"pmu_ext"
#define PMU_EXT_GENL_VERSION	1

/* No request takes an attribute. */
enum pmu_ext_cmd {
	PMU_EXT_CMD_UNSPEC,
	PMU_EXT_CMD_GET_INFO,		/* anyone */
	PMU_EXT_CMD_GET_COUNTERS,	/* EPERM without CAP_PERFMON */
	__PMU_EXT_CMD_COUNT
};

enum pmu_ext_attr {
	PMU_EXT_A_UNSPEC,
	PMU_EXT_A_PAD,

	/* PMU_EXT_CMD_GET_INFO */
	PMU_EXT_A_VERSION,		/* string */
	PMU_EXT_A_DROPIN,		/* u32: the module parameter */
	PMU_EXT_A_MAX_BUDGET,		/* u32: the module parameter */
	PMU_EXT_A_PMU,			/* nest of pmu_ext_pmu_attr, repeated */
	PMU_EXT_A_LEVEL,		/* nest of pmu_ext_level_attr, repeated */

	/* PMU_EXT_CMD_GET_COUNTERS */
	PMU_EXT_A_COUNTERS,		/* nest of pmu_ext_counter_attr, repeated */
	PMU_EXT_A_BYTES_PER_CPU,	/* u64: memory held now, 0 with no event open */

	/* PMU_EXT_CMD_GET_INFO */
	PMU_EXT_A_MAX_IRQ_US,		/* u32: the module parameter */
	PMU_EXT_A_KERNEL_WINDOWS,	/* u32: enum pmu_ext_kernel_windows */
	__PMU_EXT_A_COUNT
};

/* Whether ticks in the kernel can have windows. Lockdown shows only once they are asked for. */
enum pmu_ext_kernel_windows {
	PMU_EXT_KERNEL_WINDOWS_OFF,		/* by the parameter kernel_windows */
	PMU_EXT_KERNEL_WINDOWS_ON,
	PMU_EXT_KERNEL_WINDOWS_LOCKDOWN,
	PMU_EXT_KERNEL_WINDOWS_CONFIDENTIAL,	/* a guest whose memory is encrypted */
	PMU_EXT_KERNEL_WINDOWS_XEN_PV,
	PMU_EXT_KERNEL_WINDOWS_UNSUPPORTED,	/* on this architecture or kernel */
};

/* One name that the module registered with perf. */
enum pmu_ext_pmu_attr {
	PMU_EXT_A_PMU_UNSPEC,
	PMU_EXT_A_PMU_NAME,		/* string */
	PMU_EXT_A_PMU_TYPE,		/* u32: perf_event_attr.type */
	PMU_EXT_A_PMU_ALIAS_OF,		/* string: only for a drop-in name */
	__PMU_EXT_A_PMU_COUNT
};

/*
 * One cache level that calibration told from the next, nearest first. There are
 * none where timing cannot tell levels apart.
 */
enum pmu_ext_level_attr {
	PMU_EXT_A_LEVEL_UNSPEC,
	PMU_EXT_A_LEVEL_NAME,		/* string */
	PMU_EXT_A_LEVEL_MAX_CYCLES,	/* u32: the slowest load classed so */
	__PMU_EXT_A_LEVEL_COUNT
};

/* Totals since load for one PMU and its aliases; u64 unless stated. */
enum pmu_ext_counter_attr {
	PMU_EXT_A_COUNTER_UNSPEC,
	PMU_EXT_A_COUNTER_PAD,
	PMU_EXT_A_COUNTER_PMU,		/* string */
	PMU_EXT_A_COUNTER_TICKS,	/* ticks served */
	PMU_EXT_A_COUNTER_THROTTLED,	/* ticks put off, or whose trigger perf throttled */
	PMU_EXT_A_COUNTER_WINDOWS,	/* ticks that ran the engine */
	PMU_EXT_A_COUNTER_INSNS,	/* instructions run ahead */
	PMU_EXT_A_COUNTER_ENTRIES,	/* branches or operations reported */
	PMU_EXT_A_COUNTER_ENGINE_NS,	/* time spent in windows */
	PMU_EXT_A_COUNTER_STOPS,	/* binary: a u64 for each enum pmu_ext_stop */
	PMU_EXT_A_COUNTER_RECORDS,	/* samples or bursts given to perf */
	PMU_EXT_A_COUNTER_WITHHELD,	/* ticks dropped for a BPF program that cannot run */
	PMU_EXT_A_COUNTER_STACKLESS,	/* ticks dropped before a process's first stack */
	PMU_EXT_A_COUNTER_LATE,		/* ticks dropped that had waited for interrupts */
	__PMU_EXT_A_COUNTER_COUNT
};

#endif /* _UAPI_PMU_EXT_NETLINK_H */

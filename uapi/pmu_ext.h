/* SPDX-License-Identifier: GPL-2.0 WITH Linux-syscall-note */
/*
 * Event terms of the pmu_ext PMUs, and the reasons for which a window ends.
 *
 * A term is given as NAME_WORD (its member of struct perf_event_attr), NAME_LOW
 * and NAME_HIGH (its first and last bit). The sysfs format/ files come from the
 * same lines. An omitted term is 0, so 0 always selects the default.
 */
#ifndef _UAPI_PMU_EXT_H
#define _UAPI_PMU_EXT_H

#include <linux/types.h>

#define PMU_EXT_VERSION			"1.1.0"

/* The bits that a term occupies in its word. */
#define PMU_EXT_TERM_MASK(term) \
	((~0ULL >> (63 - term##_HIGH)) & (~0ULL << term##_LOW))
/* The value of a term in a struct perf_event_attr. */
#define PMU_EXT_TERM_GET(attr, term) \
	(((attr)->term##_WORD & (~0ULL >> (63 - term##_HIGH))) >> term##_LOW)
/* Adds a term that is still 0 to a struct perf_event_attr. */
#define PMU_EXT_TERM_SET(attr, term, value) \
	((attr)->term##_WORD |= (__u64)(value) << term##_LOW)

/* Every PMU: what paces the ticks, an enum pmu_ext_trigger. */
#define PMU_EXT_TRIGGER_WORD		config2
#define PMU_EXT_TRIGGER_LOW		4
#define PMU_EXT_TRIGGER_HIGH		7

enum pmu_ext_trigger {
	PMU_EXT_TRIGGER_TIMER,
	PMU_EXT_TRIGGER_CYCLES,
	PMU_EXT_TRIGGER_INSTRUCTIONS,
	PMU_EXT_TRIGGER_BRANCHES,
	PMU_EXT_NR_TRIGGERS
};

/* ext_lbr: entries in a branch stack. */
#define PMU_EXT_LBR_DEPTH_WORD		config
#define PMU_EXT_LBR_DEPTH_LOW		0
#define PMU_EXT_LBR_DEPTH_HIGH		15
/* ext_lbr: selected branches to pass before the first that is kept. */
#define PMU_EXT_LBR_SKIP_WORD		config
#define PMU_EXT_LBR_SKIP_LOW		16
#define PMU_EXT_LBR_SKIP_HIGH		31
/* ext_lbr: skip nothing, which skip=0 cannot say. */
#define PMU_EXT_LBR_NOSKIP_WORD		config
#define PMU_EXT_LBR_NOSKIP_LOW		32
#define PMU_EXT_LBR_NOSKIP_HIGH		32
/* ext_lbr: stacks of equal modelled time; the default depth is then the model's. */
#define PMU_EXT_LBR_BALANCE_WORD	config
#define PMU_EXT_LBR_BALANCE_LOW		33
#define PMU_EXT_LBR_BALANCE_HIGH	33
/* ext_lbr: the LBR generation to imitate, an enum pmu_ext_lbr_model. */
#define PMU_EXT_LBR_MODEL_WORD		config
#define PMU_EXT_LBR_MODEL_LOW		40
#define PMU_EXT_LBR_MODEL_HIGH		47
/* ext_lbr: the most instructions in a window. */
#define PMU_EXT_LBR_BUDGET_WORD		config1
#define PMU_EXT_LBR_BUDGET_LOW		0
#define PMU_EXT_LBR_BUDGET_HIGH		31

#define PMU_EXT_LBR_DEFAULT_DEPTH	32
#define PMU_EXT_LBR_DEFAULT_SKIP	0
#define PMU_EXT_LBR_DEFAULT_BUDGET	8192
#define PMU_EXT_LBR_MAX_DEPTH		127
#define PMU_EXT_LBR_MAX_SKIP		4096

enum pmu_ext_lbr_model {
	PMU_EXT_LBR_MODEL_EXACT,
	PMU_EXT_LBR_MODEL_NEHALEM,
	PMU_EXT_LBR_MODEL_SANDYBRIDGE,
	PMU_EXT_LBR_MODEL_HASWELL,
	PMU_EXT_LBR_MODEL_SKYLAKE,
	PMU_EXT_LBR_MODEL_ARCH,
	PMU_EXT_LBR_MODEL_AMD,
	PMU_EXT_LBR_NR_MODELS
};

/* Why a window ended. New reasons are added at the end. */
enum pmu_ext_stop {
	PMU_EXT_STOP_NONE,		/* it has not ended */
	PMU_EXT_STOP_ENOUGH,		/* all that was asked for is collected */
	PMU_EXT_STOP_BUDGET,		/* the instruction budget is spent */
	PMU_EXT_STOP_SYSCALL,		/* a system call or software interrupt */
	PMU_EXT_STOP_UNSUPPORTED,	/* an instruction that the engine lacks */
	PMU_EXT_STOP_UNKNOWABLE,	/* rdtsc, rdrand, cpuid and their like */
	PMU_EXT_STOP_PAGE_ABSENT,	/* not resident */
	PMU_EXT_STOP_PAGE_READONLY,	/* a store to a page not yet writable */
	PMU_EXT_STOP_FAULT,		/* the thread would take an exception */
	PMU_EXT_STOP_STORES_FULL,	/* the store buffer is full */
	PMU_EXT_STOP_UNKNOWN_VALUE,	/* an unknown value would steer the thread */
	PMU_EXT_STOP_CODE_STORE,	/* the window stores to its own code */
	PMU_EXT_STOP_PAGES_FULL,	/* the window reaches too many pages */
	PMU_EXT_STOP_TIME,		/* the window has taken as long as it may */
	PMU_EXT_STOP_PAGE_REFUSED,	/* resident, but not safe or not allowed to read */
	/* Only a window in the kernel ends for these. */
	PMU_EXT_STOP_PRIVILEGED,	/* port I/O, an MSR, sysret and their like */
	PMU_EXT_STOP_DEVICE,		/* anything but ordinary, write-back RAM */
	PMU_EXT_STOP_SPINNING,		/* it waits for another CPU */
	PMU_EXT_NR_STOPS
};

#endif /* _UAPI_PMU_EXT_H */

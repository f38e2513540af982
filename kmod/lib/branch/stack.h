/* SPDX-License-Identifier: GPL-2.0 */
/* Turns a window of the engine into a branch stack. */
#ifndef PMU_EXT_BRANCH_STACK_H
#define PMU_EXT_BRANCH_STACK_H

#include "kmod/lib/branch/filter.h"
#include "kmod/lib/perf_abi.h"

/* What an ext_lbr event asks for, with the defaults filled in. */
struct lbr_request {
	struct lbr_filter filter;
	u32 logged;		/* BIT(enum engine_branch_class) that pass the select mask */
	u32 depth;
	u32 skip;
	u32 budget;		/* for engine_start() */
	bool balance;		/* capture with lbr_balance_capture() */
	bool every_kind;	/* what optimisers read; see first_stack.h */
	/* All but the addresses follows from a branch's class, so it is worked out once. */
	u32 kept;		/* BIT(class) for those that pass the software filter too */
	struct perf_branch_entry blanks[BRANCH_RET + 1];
};

/* Scratch space for one window at a time. */
struct lbr_ring {
	struct engine_branch slots[PMU_EXT_LBR_MAX_DEPTH];
};

/* A request serves the windows of one mode: the user's, unless the filter leaves that out. */
static inline bool lbr_is_for_kernel(const struct perf_event_attr *attr)
{
	return (attr->sample_type & PERF_SAMPLE_BRANCH_STACK) &&
	       !(attr->branch_sample_type & PERF_SAMPLE_BRANCH_USER);
}

/**
 * lbr_request_init() - Check the terms and the filter of an ext_lbr event.
 * @request: Receives them. Without a branch stack, only the terms are set.
 * @attr: The event. Its branch filter names its privilege levels.
 *
 * Any ceiling on the budget is the caller's to check.
 *
 * Return: 0; -ERANGE for a term out of range; -EINVAL for a request without
 * meaning; -EOPNOTSUPP for one that the engine or the model cannot serve.
 */
int lbr_request_init(struct lbr_request *request, const struct perf_event_attr *attr);

/**
 * lbr_capture() - Run a window, and read the ring out through the software filter.
 * @request: An event with a branch stack.
 * @engine: A started engine. It is left at the window's end, for the sample's ip.
 * @ring: Scratch space.
 * @entries: Room for the request's depth; receives the branches, newest first.
 * @nr: Receives their number.
 *
 * Return: Why the window ended.
 */
enum pmu_ext_stop lbr_capture(const struct lbr_request *request, struct engine *engine,
			      struct lbr_ring *ring, struct perf_branch_entry *entries,
			      unsigned int *nr);

/* The second half of that, for a ring into which @total branches have gone. Returns @nr. */
unsigned int lbr_read_ring(const struct lbr_request *request, const struct lbr_ring *ring,
			   unsigned int total, struct perf_branch_entry *entries);

#endif /* PMU_EXT_BRANCH_STACK_H */

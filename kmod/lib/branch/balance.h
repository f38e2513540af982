/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Branch stacks of equal time instead of equal length.
 *
 * Ticks land where time is spent, so code that waits for memory gets more windows
 * than its branches deserve. If every window covers the same time, such code gets
 * as many but shorter ones, and each branch is counted about as often as it runs.
 * The time is modelled, and decides only where a stack ends: every entry is true.
 */
#ifndef PMU_EXT_BRANCH_BALANCE_H
#define PMU_EXT_BRANCH_BALANCE_H

#include "kmod/lib/branch/stack.h"

#define LBR_BALANCE_LINES	4096

/* Carried from window to window. It needs no initial value. */
struct lbr_balance {
	struct engine *engine;
	u64 salt;
	u32 cold_lines;			/* in this window */
	/* A line that recent windows touched is likely to be in the thread's cache. */
	u16 recent[LBR_BALANCE_LINES];
};

/* Note a data access. The host's observer must call this during lbr_balance_capture(). */
void lbr_balance_touch(struct lbr_balance *balance, u64 addr);

/**
 * lbr_balance_capture() - As lbr_capture(), but end when the modelled time is spent.
 * @balance: The state.
 * @salt: The same for all windows of an event.
 * @request: Its depth sets the time, and is the most entries. Its skip is ignored.
 * @engine: A started engine. It is left at the window's end.
 * @ring: Scratch space.
 * @entries: Room for the request's depth; receives the branches, newest first.
 * @nr: Receives their number.
 *
 * Return: Why the window ended.
 */
enum pmu_ext_stop lbr_balance_capture(struct lbr_balance *balance, u64 salt,
				      const struct lbr_request *request, struct engine *engine,
				      struct lbr_ring *ring, struct perf_branch_entry *entries,
				      unsigned int *nr);

#endif /* PMU_EXT_BRANCH_BALANCE_H */

// SPDX-License-Identifier: GPL-2.0
#include "kmod/lib/branch/balance.h"
#include "kmod/lib/mix.h"

#define LINE_SHIFT	6
/* Time is counted in instructions. Documentation/reference/accuracy.rst says why. */
#define COLD_LINE_TIME	150
#define BRANCH_TIME	4
/* Below what a taken branch takes in most code, so that the depth seldom ends a stack. */
#define TIME_PER_ENTRY	10

void lbr_balance_touch(struct lbr_balance *balance, u64 addr)
{
	u64 hash = mix64((addr >> LINE_SHIFT) ^ balance->salt);
	u16 *slot = &balance->recent[hash % LBR_BALANCE_LINES];
	u16 tag = hash >> 48;

	balance->cold_lines += *slot != tag;
	*slot = tag;
}

static u64 time_spent(const struct lbr_balance *balance, const struct engine *engine,
		      u64 branches)
{
	return engine_insns(engine) + branches * BRANCH_TIME +
	       (u64)balance->cold_lines * COLD_LINE_TIME;
}

enum pmu_ext_stop lbr_balance_capture(struct lbr_balance *balance, u64 salt,
				      const struct lbr_request *request, struct engine *engine,
				      struct lbr_ring *ring, struct perf_branch_entry *entries,
				      unsigned int *nr)
{
	u64 allowance = (u64)request->depth * TIME_PER_ENTRY;
	unsigned int branches = 0, newest = request->depth;
	struct lbr_request one = *request;
	enum pmu_ext_stop stop;

	balance->salt = salt;
	balance->cold_lines = 0;
	one.depth = 1;
	one.skip = 0;
	do {
		unsigned int kept;

		stop = lbr_capture(&one, engine, ring, &entries[newest - 1], &kept);
		newest -= kept;
		branches++;
	} while (stop == PMU_EXT_STOP_ENOUGH && branches < request->depth &&
		 time_spent(balance, engine, branches) < allowance);

	*nr = request->depth - newest;
	memmove(entries, entries + newest, *nr * sizeof(*entries));
	return stop;
}

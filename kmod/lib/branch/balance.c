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

	if (*slot == tag)
		return;
	*slot = tag;
	balance->cold_lines++;
	engine_pause_at(balance->engine, 0);
}

static u64 time_left(const struct lbr_balance *balance, u64 allowance, u32 insns, u64 branches)
{
	u64 spent = insns + branches * BRANCH_TIME + (u64)balance->cold_lines * COLD_LINE_TIME;

	return allowance - min_t(u64, spent, allowance);
}

/*
 * The stack ends with the first branch at which no time is left. Each stretch may spend
 * half of what is left on instructions and half on branches, and a cold line ends it.
 */
enum pmu_ext_stop lbr_balance_capture(struct lbr_balance *balance, u64 salt,
				      const struct lbr_request *request, struct engine *engine,
				      struct lbr_ring *ring, struct perf_branch_entry *entries,
				      unsigned int *nr)
{
	struct engine_branch_log log = { .entries = ring->slots, .classes = request->logged };
	u64 allowance = (u64)request->depth * TIME_PER_ENTRY, left = allowance;
	enum pmu_ext_stop stop;
	bool at_branch;
	u32 insns = 0;

	balance->engine = engine;
	balance->salt = salt;
	balance->cold_lines = 0;
	do {
		u32 half = left ? (left - 1) / 2 : 0;

		log.capacity = min_t(u32, log.count + 1 + half / BRANCH_TIME, request->depth);
		engine_pause_at(engine, left ? insns + 1 + half : U32_MAX);
		stop = engine_run(engine, &log);
		insns = engine_insns(engine);
		left = time_left(balance, allowance, insns, log.count);
		at_branch = log.count && log.entries[log.count - 1].insns == insns;
	} while (stop == PMU_EXT_STOP_ENOUGH && log.count < request->depth && (left || !at_branch));

	*nr = lbr_read_ring(request, ring, log.count, entries);
	return stop;
}

/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Ends a window when its instructions or its time are spent. A main loop compares its
 * count with one limit, which serves both, so the clock costs an instruction nothing.
 */
#ifndef PMU_EXT_ENGINE_BUDGET_H
#define PMU_EXT_ENGINE_BUDGET_H

#include "kmod/lib/engine.h"
#include "kmod/lib/engine/bytes.h"

/* An instruction that takes more steps than this must ask for the time itself. */
#define BUDGET_CLOCK_STEPS	256

struct engine_budget {
	u32 insns;		/* that have run */
	u32 most;		/* that insns may reach */
	u32 pause;		/* see engine_pause_at() */
	u32 clock_due;		/* where the host is next asked for the time */
	u32 limit;		/* where the main loop calls budget_extend() */
};

static inline void budget_reset(struct engine_budget *budget, u32 most)
{
	*budget = (struct engine_budget){
		.most = most,
		.pause = U32_MAX,
		.clock_due = BUDGET_CLOCK_STEPS,
	};
}

static inline bool budget_out_of_time(struct engine_host *host)
{
	return host->out_of_time && host->out_of_time(host);
}

/* Moves the limit past insns, or says why that cannot be. */
static inline enum pmu_ext_stop budget_extend(struct engine_budget *budget,
					      struct engine_host *host)
{
	u32 insns = budget->insns;

	if (insns >= budget->most)
		return PMU_EXT_STOP_BUDGET;
	if (insns >= budget->pause)
		return PMU_EXT_STOP_ENOUGH;
	if (insns >= budget->clock_due) {
		if (budget_out_of_time(host))
			return PMU_EXT_STOP_TIME;
		budget->clock_due = min_t(u64, (u64)insns + BUDGET_CLOCK_STEPS, U32_MAX);
	}
	budget->limit = at_most(at_most(budget->most, budget->pause), budget->clock_due);
	return PMU_EXT_STOP_NONE;
}

/* For work that takes as long as @steps instructions. */
static inline void budget_hasten_clock(struct engine_budget *budget, u64 steps)
{
	budget->clock_due -= at_most(steps, budget->clock_due);
	budget->limit = at_most(budget->limit, budget->clock_due);
}

/* Counts a slow instruction as 1 + @extra. If false, stop with PMU_EXT_STOP_BUDGET. */
static inline bool budget_charge(struct engine_budget *budget, u64 extra)
{
	if (extra >= budget->most - budget->insns)
		return false;
	budget->most -= extra;
	budget->limit = at_most(budget->limit, budget->most);
	budget_hasten_clock(budget, extra);
	return true;
}

#endif /* PMU_EXT_ENGINE_BUDGET_H */

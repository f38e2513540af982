/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The call chain of code that has no frame pointers. The kernel's unwinder can only see the
 * stack as it was at the tick, so a window brings that chain up to date as it calls and returns.
 */
#ifndef PMU_EXT_ENGINE_CALLERS_H
#define PMU_EXT_ENGINE_CALLERS_H

#include "kmod/lib/portable.h"

#define CALLERS_MAX	256
/* A stack pointer further above a frame than this is another stack's. */
#define CALLERS_REACH	4096

/* A ring of return addresses, which forgets the oldest. */
struct engine_callers {
	u64 ips[CALLERS_MAX];
	u64 slots[CALLERS_MAX];		/* where on the stack each lies; 0 for the unwinder's */
	unsigned int newest;
	unsigned int nr;
};

/* 0 is the newest. */
static inline u64 *callers_at(struct engine_callers *callers, unsigned int age)
{
	return &callers->ips[(callers->newest + age) % CALLERS_MAX];
}

/* For an unwinder, which finds the newest first. False if there was no room. */
static inline bool callers_add_older(struct engine_callers *callers, u64 ip)
{
	if (callers->nr == CALLERS_MAX)
		return false;
	callers->slots[(callers->newest + callers->nr) % CALLERS_MAX] = 0;
	*callers_at(callers, callers->nr++) = ip;
	return true;
}

/* Forgets calls that never return, such as those that fill the CPU's return stack. */
static inline void callers_drop_below(struct engine_callers *callers, u64 sp)
{
	while (callers->nr &&
	       sp - callers->slots[callers->newest % CALLERS_MAX] - 1 < CALLERS_REACH) {
		callers->newest++;
		callers->nr--;
	}
}

static inline void callers_call(struct engine_callers *callers, u64 returns_to, u64 slot)
{
	callers->newest--;
	callers->slots[callers->newest % CALLERS_MAX] = slot;
	callers->nr += callers->nr < CALLERS_MAX;
	*callers_at(callers, 0) = returns_to;
}

/* A retpoline returns elsewhere than its call said, and some return thunks past their own. */
static inline void callers_return(struct engine_callers *callers, u64 target)
{
	bool past_one = callers->nr > 1 && *callers_at(callers, 0) != target &&
			*callers_at(callers, 1) == target;
	unsigned int left = min_t(unsigned int, 1 + past_one, callers->nr);

	callers->newest += left;
	callers->nr -= left;
}

#endif /* PMU_EXT_ENGINE_CALLERS_H */

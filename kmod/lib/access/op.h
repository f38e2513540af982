/* SPDX-License-Identifier: GPL-2.0 */
/* What may be asked of a tagged instruction, and what is learnt of it. */
#ifndef PMU_EXT_ACCESS_OP_H
#define PMU_EXT_ACCESS_OP_H

#include "kmod/lib/engine.h"
#include "kmod/lib/access/hitm.h"
#include "kmod/lib/access/hot_lines.h"
#include "kmod/lib/access/latency.h"

#define IBS_LINE_SIZE		64
/* Flipping this bit leads to a line of the same page, far from where prefetchers look. */
#define IBS_FAR_LINE		2048

/* Which instructions may be tagged. All zeros selects every one. */
struct ibs_filter {
	bool loads;
	bool stores;
	/* These two narrow @loads, and are ignored without usable timing. */
	bool l3_miss_only;
	u16 min_latency;
};

/* What an access costs the thread. */
struct ibs_touch {
	enum mem_level level;
	u16 latency;		/* 0 in L1, and if unknown */
	bool near;		/* the timing allows L1 or L2 */
	bool hitm;
};

struct ibs_operand {
	struct engine_access access;	/* neither a load nor a store, if there is none */
	struct ibs_touch touch;
};

struct ibs_op {
	u32 selected;			/* instructions that it was drawn from; 0 for no op */
	struct engine_branch branch;	/* of class BRANCH_NONE, if it is none */
	struct ibs_operand operand;
	u64 phys_addr;			/* if the request reports it */
	u64 undefined_flags;		/* in @regs */
	struct engine_regs regs;	/* before the instruction */
};

struct ibs_request {
	struct ibs_filter filter;
	u32 budget;		/* instructions */
	bool first_only;	/* tag the instruction at which the thread stands, or none */
	u64 seed;		/* any value that differs from window to window */

	/* The rest is optional. */

	/* Times one load, if the caller runs on the thread's CPU and in its address space. */
	int (*time_load)(u64 addr);
	const struct latency_classes *classes;	/* goes with @time_load */
	struct hot_lines *hot;			/* likewise */
	/* The physical address behind a pointer into one of the host's pages. */
	u64 (*physical)(const u8 *bytes);
	bool report_physical;	/* needs @physical */
	struct hitm_table *hitm;	/* needs @physical */
	struct hitm_window window;
	/*
	 * Called whenever the draw moves to a new instruction, a few times in a
	 * window, with the engine just past it. This is the moment to read the
	 * call chain. The last call is for the instruction that stays tagged.
	 */
	void (*tagged)(void *context, const struct engine_regs *before);
	void *context;
};

/**
 * ibs_filter_selects_all() - Whether instructions that touch no memory count too.
 * @filter: The filter.
 *
 * Return: True if it names neither loads nor stores.
 */
static inline bool ibs_filter_selects_all(const struct ibs_filter *filter)
{
	return !filter->loads && !filter->stores;
}

static inline bool ibs_request_is_timed(const struct ibs_request *request)
{
	return request->time_load && request->classes->usable;
}

static inline void ibs_op_clear(struct ibs_op *op)
{
	memset(op, 0, offsetof(struct ibs_op, regs));
}

#endif /* PMU_EXT_ACCESS_OP_H */

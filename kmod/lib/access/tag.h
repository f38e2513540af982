/* SPDX-License-Identifier: GPL-2.0 */
/* Runs a window, tags one instruction in it, and describes that as IBS would. */
#ifndef PMU_EXT_ACCESS_TAG_H
#define PMU_EXT_ACCESS_TAG_H

#include "kmod/lib/engine.h"
#include "kmod/lib/access/hitm.h"
#include "kmod/lib/access/hot_lines.h"
#include "kmod/lib/access/latency.h"
#include "uapi/pmu_ext_ibs.h"

/* Which instructions may be tagged. All zeros selects every one. */
struct ibs_filter {
	bool loads;
	bool stores;
	/* These two narrow @loads, and are ignored without usable timing. */
	bool l3_miss_only;
	u16 min_latency;
};

struct ibs_op {
	struct pmu_ext_ibs_regs ibs;
	struct engine_regs regs;	/* before the instruction */
	u64 undefined_flags;	/* in @regs */
	u32 selected;		/* instructions that it was drawn from */
};

struct ibs_request {
	struct ibs_filter filter;
	u32 budget;		/* instructions */
	bool first_only;	/* tag the instruction at which the thread stands, or none */
	u64 seed;		/* any value that differs from window to window */

	/* The rest is optional. */

	/* ibs_time_load(), if the caller runs on the thread's CPU and in its address space. */
	int (*time_load)(u64 addr);
	const struct latency_classes *classes;	/* goes with @time_load */
	struct hot_lines *hot;			/* likewise */
	/* The physical address behind a pointer into one of the host's pages. */
	u64 (*physical)(const u8 *bytes);
	bool report_physical;	/* in the registers; needs @physical */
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

/* Scratch space for one window at a time. */
struct ibs_tagger;

#define IBS_TAGGER_MAX_SIZE	8192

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

/**
 * ibs_regs_init() - Describe an instruction by its address alone.
 * @ibs: Receives the registers.
 * @ip: The address.
 */
void ibs_regs_init(struct pmu_ext_ibs_regs *ibs, u64 ip);

/**
 * ibs_tagger_size() - Bytes that a tagger needs; they need no initial value.
 *
 * Return: A constant, at most IBS_TAGGER_MAX_SIZE.
 */
size_t ibs_tagger_size(void);

/**
 * ibs_tag() - Run a window and draw evenly among the instructions selected.
 * @tagger: Scratch space.
 * @engine: An initialised engine, which this starts.
 * @host: Supplies the thread's memory. Its observer is not used.
 * @regs: Where the thread stands.
 * @request: What to tag and what to find out.
 * @op: Receives the instruction. If none was selected, it describes the one at
 *	@regs by its address alone.
 *
 * Decode the result with IBS_TRAITS_EMULATED.
 *
 * Return: Why the window ended.
 */
enum pmu_ext_stop ibs_tag(struct ibs_tagger *tagger, struct engine *engine,
			  struct engine_host *host, const struct engine_regs *regs,
			  const struct ibs_request *request, struct ibs_op *op);

#endif /* PMU_EXT_ACCESS_TAG_H */

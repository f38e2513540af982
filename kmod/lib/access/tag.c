// SPDX-License-Identifier: GPL-2.0
/*
 * The draw is a reservoir of one: the nth selected instruction replaces the tag
 * with probability 1/n. So the window runs once, however early it ends, and all
 * that is reported comes from one view of memory.
 */
#include "kmod/lib/access/lines.h"
#include "kmod/lib/access/tag.h"
#include "kmod/lib/mix.h"

/* An instruction is described by its first load or its first store. */
#define MAX_OPERANDS	2

struct ibs_tagger {
	const struct ibs_request *request;
	u64 random;
	/* Of the instruction that is running: */
	bool has_loaded, has_stored;
	unsigned int nr_selected;
	struct ibs_operand selected[MAX_OPERANDS];
	struct ibs_lines lines;
};

_Static_assert(sizeof(struct ibs_tagger) <= IBS_TAGGER_MAX_SIZE, "the tagger has grown");

static bool selects_load(const struct ibs_tagger *tagger, const struct ibs_touch *touch)
{
	const struct ibs_filter *filter = &tagger->request->filter;

	if (ibs_filter_selects_all(filter))
		return true;
	if (!filter->loads || !tagger->lines.timed)
		return filter->loads;
	if (filter->l3_miss_only && (touch->level != MEM_LEVEL_RAM || touch->hitm))
		return false;
	return touch->latency >= filter->min_latency;
}

static void observe_access(struct engine_host *host, const struct engine_access *access)
{
	struct ibs_tagger *tagger = host->observer;
	const struct ibs_filter *filter = &tagger->request->filter;
	struct ibs_operand operand = { *access, ibs_lines_touch(&tagger->lines, access) };

	if (access->load ? tagger->has_loaded : tagger->has_stored)
		return;
	tagger->has_loaded |= access->load;
	tagger->has_stored |= access->store;

	if (!access->load || !selects_load(tagger, &operand.touch)) {
		if (!access->store || (filter->loads && !filter->stores))
			return;
		/* With both bits set, read-modify-write would be reported as a load. */
		operand.access.load = false;
	}
	tagger->selected[tagger->nr_selected++ % MAX_OPERANDS] = operand;
}

/* Moves the tag to the instruction that just ran, whose registers are in @op. */
static void move_tag(struct ibs_tagger *tagger, const struct engine_branch *branch,
		     struct ibs_op *op)
{
	const struct ibs_request *request = tagger->request;

	op->branch = *branch;
	op->operand = (struct ibs_operand){};
	op->phys_addr = 0;
	if (tagger->nr_selected) {
		u32 drawn = draw_below(&tagger->random, tagger->nr_selected);

		op->operand = tagger->selected[drawn % MAX_OPERANDS];
		if (request->report_physical)
			op->phys_addr = request->physical(op->operand.access.bytes);
	}
	if (request->tagged)
		request->tagged(request->context, &op->regs);
}

static enum pmu_ext_stop draw(struct ibs_tagger *tagger, struct engine *engine,
			      struct ibs_op *op)
{
	const struct ibs_request *request = tagger->request;
	bool all = ibs_filter_selects_all(&request->filter);
	/* Drawn in advance, so that registers are saved only when they may be needed. */
	bool tag_next = true;
	struct engine_branch branch;
	enum pmu_ext_stop stop;
	struct engine_regs before;
	u64 undefined = 0;

	while (!ibs_lines_full(&tagger->lines)) {
		if (tag_next)
			undefined = engine_get_regs(engine, &before);
		tagger->has_loaded = false;
		tagger->has_stored = false;
		tagger->nr_selected = 0;
		stop = engine_step(engine, &branch);
		if (stop)
			return stop;

		if (all || tagger->nr_selected) {
			op->selected++;
			if (tag_next) {
				op->regs = before;
				op->undefined_flags = undefined;
				move_tag(tagger, &branch, op);
			}
			tag_next = !draw_below(&tagger->random, op->selected + 1);
		}
		if (request->first_only)
			break;
	}
	return PMU_EXT_STOP_ENOUGH;
}

enum pmu_ext_stop ibs_tag(struct ibs_tagger *tagger, struct engine *engine,
			  struct engine_host *host, const struct engine_regs *regs,
			  const struct ibs_request *request, struct ibs_op *op)
{
	enum pmu_ext_stop stop;

	host->observe = observe_access;
	host->observer = tagger;
	tagger->request = request;
	tagger->random = mix64(request->seed);
	ibs_lines_start(&tagger->lines, request);
	ibs_op_clear(op);

	engine_start(engine, host, regs, request->budget);
	stop = draw(tagger, engine, op);
	ibs_lines_finish(&tagger->lines);
	return stop;
}

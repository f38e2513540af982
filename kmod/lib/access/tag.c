// SPDX-License-Identifier: GPL-2.0
/*
 * The draw is a reservoir of one: the nth selected instruction replaces the tag
 * with probability 1/n. So the window runs once, however early it ends, and all
 * that is reported comes from one view of memory. Which one replaces it next is
 * drawn in advance, and the engine runs freely up to there.
 */
#include "kmod/lib/access/lines.h"
#include "kmod/lib/access/tag.h"
#include "kmod/lib/mix.h"

/* An instruction is described by its first load or its first store. */
#define MAX_OPERANDS	2

struct ibs_tagger {
	const struct ibs_request *request;
	struct engine *engine;
	u64 random;
	bool all;		/* every instruction is selected */
	bool stepping;		/* the instruction that is running may be tagged */
	u32 count;		/* of those selected so far, unless all are */
	u32 next;		/* the count at which the tag moves */
	/* Of the last instruction that was observed: */
	u32 insn;
	bool has_loaded, has_stored;
	unsigned int nr_selected;
	struct ibs_operand selected[MAX_OPERANDS];
	struct engine_regs before;
	struct ibs_lines lines;
};

_Static_assert(sizeof(struct ibs_tagger) <= IBS_TAGGER_MAX_SIZE, "the tagger has grown");

static bool selects_load(const struct ibs_tagger *tagger, const struct ibs_touch *touch)
{
	const struct ibs_filter *filter = &tagger->request->filter;

	if (tagger->all)
		return true;
	if (!filter->loads || !tagger->lines.timed)
		return filter->loads;
	if (filter->l3_miss_only && (touch->level != MEM_LEVEL_RAM || touch->hitm))
		return false;
	return touch->latency >= filter->min_latency;
}

static void turn_to(struct ibs_tagger *tagger, u32 insn)
{
	if (tagger->insn == insn)
		return;
	tagger->insn = insn;
	tagger->has_loaded = false;
	tagger->has_stored = false;
	tagger->nr_selected = 0;
}

static void observe_access(struct engine_host *host, const struct engine_access *access)
{
	struct ibs_tagger *tagger = host->observer;
	const struct ibs_filter *filter = &tagger->request->filter;
	struct ibs_touch touch = ibs_lines_touch(&tagger->lines, access);
	struct ibs_operand *operand;
	bool as_load;

	if (unlikely(ibs_lines_full(&tagger->lines)))
		engine_pause_at(tagger->engine, 0);
	if (tagger->all && !tagger->stepping)
		return;

	turn_to(tagger, engine_insns(tagger->engine));
	if (access->load ? tagger->has_loaded : tagger->has_stored)
		return;
	tagger->has_loaded |= access->load;
	tagger->has_stored |= access->store;

	as_load = access->load && selects_load(tagger, &touch);
	if (!as_load && (!access->store || (filter->loads && !filter->stores)))
		return;
	if (!tagger->nr_selected && ++tagger->count + 1 == tagger->next)
		engine_pause_at(tagger->engine, 0);

	operand = &tagger->selected[tagger->nr_selected++ % MAX_OPERANDS];
	if (tagger->stepping) {
		*operand = (struct ibs_operand){ *access, touch };
		/* With both bits set, read-modify-write would be reported as a load. */
		operand->access.load = as_load;
	}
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

/* An instruction that was observed, and then stopped the window, does not count. */
static u32 count_selected(const struct ibs_tagger *tagger)
{
	u32 insns = engine_insns(tagger->engine);

	return tagger->all ? insns : tagger->count - (tagger->insn == insns && tagger->nr_selected);
}

/* A tag on the nth instruction outlasts the mth with probability n/m. */
static u32 draw_next(struct ibs_tagger *tagger)
{
	u64 outlasted = ((u64)tagger->next << 32) / (draw_below(&tagger->random, U32_MAX) + 1ULL);

	return min_t(u64, outlasted + 1, U32_MAX);
}

static enum pmu_ext_stop step(struct ibs_tagger *tagger, struct ibs_op *op)
{
	struct engine_branch branch;
	u64 undefined = engine_get_regs(tagger->engine, &tagger->before);
	enum pmu_ext_stop stop;

	turn_to(tagger, engine_insns(tagger->engine));
	stop = engine_step(tagger->engine, &branch);
	if (stop)
		return stop;
	if (tagger->all || tagger->nr_selected) {
		op->regs = tagger->before;
		op->undefined_flags = undefined;
		move_tag(tagger, &branch, op);
		tagger->next = draw_next(tagger);
	}
	return PMU_EXT_STOP_ENOUGH;
}

static enum pmu_ext_stop skip(struct ibs_tagger *tagger)
{
	struct engine_branch unused;
	struct engine_branch_log log = { .entries = &unused, .capacity = 1 };

	engine_pause_at(tagger->engine, tagger->all ? tagger->next - 1 : U32_MAX);
	return engine_run(tagger->engine, &log);
}

/* Once the tag's next move lies beyond the budget, the rest of the window cannot matter. */
static bool is_settled(const struct ibs_tagger *tagger)
{
	return tagger->request->first_only || ibs_lines_full(&tagger->lines) ||
	       (tagger->all && tagger->next > tagger->request->budget);
}

static enum pmu_ext_stop draw(struct ibs_tagger *tagger, struct ibs_op *op)
{
	enum pmu_ext_stop stop;

	do {
		tagger->stepping = count_selected(tagger) + 1 == tagger->next;
		stop = tagger->stepping ? step(tagger, op) : skip(tagger);
	} while (stop == PMU_EXT_STOP_ENOUGH && !is_settled(tagger));
	return stop;
}

enum pmu_ext_stop ibs_tag(struct ibs_tagger *tagger, struct engine *engine,
			  struct engine_host *host, const struct engine_regs *regs,
			  const struct ibs_request *request, struct ibs_op *op)
{
	enum pmu_ext_stop stop;

	host->observe = observe_access;
	host->observer = tagger;
	tagger->request = request;
	tagger->engine = engine;
	tagger->random = mix64(request->seed);
	tagger->all = ibs_filter_selects_all(&request->filter);
	tagger->count = 0;
	tagger->next = 1;
	tagger->insn = U32_MAX;
	tagger->before = *regs;
	ibs_lines_start(&tagger->lines, request);
	ibs_op_clear(op);

	engine_start(engine, host, regs, request->budget);
	stop = draw(tagger, op);
	op->selected = count_selected(tagger);
	ibs_lines_finish(&tagger->lines);
	return stop;
}

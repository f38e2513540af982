// SPDX-License-Identifier: GPL-2.0
/*
 * The draw is a reservoir of one: the nth selected instruction replaces the tag
 * with probability 1/n. So the window runs once, however early it ends, and all
 * that is reported comes from one view of memory.
 */
#include "kmod/lib/access/lines.h"
#include "kmod/lib/access/tag.h"
#include "arch/x86/lib/formats/ibs_timing.h"
#include "kmod/lib/mix.h"

/* An instruction is described by its first load or its first store. */
#define MAX_OPERANDS	2

struct operand {
	struct engine_access access;
	struct ibs_touch touch;
};

struct ibs_tagger {
	struct engine_host proxy;		/* the caller's host, with our observer */
	struct engine_host *host;
	const struct ibs_request *request;
	u64 random;
	/* Of the instruction that is running: */
	bool has_loaded, has_stored;
	unsigned int nr_selected;
	struct operand selected[MAX_OPERANDS];
	struct ibs_lines lines;
};

_Static_assert(sizeof(struct ibs_tagger) <= IBS_TAGGER_MAX_SIZE, "the tagger has grown");

size_t ibs_tagger_size(void)
{
	return sizeof(struct ibs_tagger);
}

static struct ibs_tagger *to_tagger(struct engine_host *proxy)
{
	return container_of(proxy, struct ibs_tagger, proxy);
}

static enum pmu_ext_stop proxy_map_page(struct engine_host *proxy, u64 addr,
					enum engine_page_right right, struct engine_page *page)
{
	struct engine_host *host = to_tagger(proxy)->host;

	return host->map_page(host, addr, right, page);
}

static bool proxy_vector_state(struct engine_host *proxy, struct engine_vectors *state)
{
	struct engine_host *host = to_tagger(proxy)->host;

	return host->vector_state(host, state);
}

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

static void observe_access(struct engine_host *proxy, const struct engine_access *access)
{
	struct ibs_tagger *tagger = to_tagger(proxy);
	const struct ibs_filter *filter = &tagger->request->filter;
	struct operand operand = { *access, ibs_lines_touch(&tagger->lines, access) };

	if (access->load ? tagger->has_loaded : tagger->has_stored)
		return;
	tagger->has_loaded |= access->load;
	tagger->has_stored |= access->store;

	if (!access->load || !selects_load(tagger, &operand.touch)) {
		if (!access->store || (filter->loads && !filter->stores))
			return;
		/* With both bits set, read-modify-write would decode as a load. */
		operand.access.load = false;
	}
	tagger->selected[tagger->nr_selected++ % MAX_OPERANDS] = operand;
}

/* A level that is unknown is a miss of L1 and L2 with no source. */
static void describe_level(const struct operand *operand, struct pmu_ext_ibs_regs *ibs)
{
	const struct ibs_touch *touch = &operand->touch;
	bool hitm = touch->hitm && operand->access.load;

	if (touch->level == MEM_LEVEL_L1)
		return;
	ibs->data3 |= PMU_EXT_IBS_DATA3_DC_MISS;
	if (touch->level != MEM_LEVEL_L2)
		ibs->data3 |= PMU_EXT_IBS_DATA3_L2_MISS;
	if (!operand->access.load)
		return;

	ibs->data3 |= PMU_EXT_IBS_FIELD(touch->latency, PMU_EXT_IBS_DATA3_LATENCY);
	if (hitm)
		ibs->data2 = PMU_EXT_IBS_SOURCE_L3;
	else if (touch->level == MEM_LEVEL_L3)
		ibs->data2 = PMU_EXT_IBS_SOURCE_L3 | PMU_EXT_IBS_DATA2_OWNED;
	else if (touch->level == MEM_LEVEL_RAM)
		ibs->data2 = PMU_EXT_IBS_SOURCE_DRAM;
}

static void describe_access(const struct ibs_tagger *tagger, const struct engine_access *access,
			    struct pmu_ext_ibs_regs *ibs)
{
	const struct ibs_request *request = tagger->request;

	ibs->lin_addr = access->addr;
	ibs->data3 |= PMU_EXT_IBS_DATA3_LIN_VALID |
		      (access->load ? PMU_EXT_IBS_DATA3_LOAD : 0) |
		      (access->store ? PMU_EXT_IBS_DATA3_STORE : 0) |
		      (access->locked ? PMU_EXT_IBS_DATA3_LOCKED : 0);
	if (access->addr % IBS_LINE_SIZE + access->width > IBS_LINE_SIZE)
		ibs->data3 |= PMU_EXT_IBS_DATA3_MISALIGNED;
	if (access->width && !(access->width & (access->width - 1)))
		ibs->data3 |= PMU_EXT_IBS_FIELD(__builtin_ctz(access->width) + 1,
						PMU_EXT_IBS_DATA3_WIDTH);
	if (request->report_physical) {
		ibs->phys_addr = request->physical(access->bytes);
		ibs->data3 |= PMU_EXT_IBS_DATA3_PHYS_VALID;
	}
}

static void describe_branch(const struct engine_branch *branch, struct pmu_ext_ibs_regs *ibs)
{
	ibs->data |= PMU_EXT_IBS_DATA_BRANCH |
		     (branch->taken ? PMU_EXT_IBS_DATA_TAKEN : 0) |
		     (branch->class == BRANCH_RET ? PMU_EXT_IBS_DATA_RETURN : 0);
	ibs->br_target = branch->to;
}

void ibs_regs_init(struct pmu_ext_ibs_regs *ibs, u64 ip)
{
	*ibs = (struct pmu_ext_ibs_regs){
		.ctl = PMU_EXT_IBS_CTL_ENABLE | PMU_EXT_IBS_CTL_VALID,
		.rip = ip,
	};
}

/* Moves the tag to the instruction that just ran, whose registers are in @op. */
static void move_tag(struct ibs_tagger *tagger, const struct engine_branch *branch, struct ibs_op *op)
{
	const struct ibs_request *request = tagger->request;

	ibs_regs_init(&op->ibs, op->regs.ip);
	if (request->filter.l3_miss_only && tagger->lines.timed)
		op->ibs.ctl |= PMU_EXT_IBS_CTL_L3_MISS_ONLY;
	if (branch->class != BRANCH_NONE)
		describe_branch(branch, &op->ibs);
	if (tagger->nr_selected) {
		u32 drawn = draw_below(&tagger->random, tagger->nr_selected);
		const struct operand *operand = &tagger->selected[drawn % MAX_OPERANDS];

		describe_access(tagger, &operand->access, &op->ibs);
		describe_level(operand, &op->ibs);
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

	tagger->proxy = *host;
	tagger->proxy.map_page = proxy_map_page;
	tagger->proxy.vector_state = proxy_vector_state;
	tagger->proxy.observe = observe_access;
	tagger->host = host;
	tagger->request = request;
	tagger->random = mix64(request->seed);
	ibs_lines_start(&tagger->lines, request);

	*op = (struct ibs_op){ .regs = *regs };
	ibs_regs_init(&op->ibs, regs->ip);

	engine_start(engine, &tagger->proxy, regs, request->budget);
	stop = draw(tagger, engine, op);
	ibs_lines_finish(&tagger->lines);
	return stop;
}

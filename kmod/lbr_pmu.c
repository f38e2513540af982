// SPDX-License-Identifier: GPL-2.0
/* ext_lbr: samples with branch stacks. */
#include <linux/random.h>

#include "kmod/lib/branch/balance.h"
#include "kmod/pmu.h"

struct lbr_event {
	struct ext_event ext;
	struct lbr_request request;
	u64 salt;		/* keeps other users from probing the balance table */
	u8 false_starts;
};

struct lbr_scratch {
	struct lbr_ring ring;
	struct perf_branch_stack stack;		/* last: its entries follow it */
};

static_assert(sizeof(struct lbr_scratch) +
	      PMU_EXT_LBR_MAX_DEPTH * sizeof(struct perf_branch_entry) <= EXT_SCRATCH_SIZE);

static struct lbr_event *lbr_event_of(struct ext_event *ext)
{
	return container_of(ext, struct lbr_event, ext);
}

static bool lbr_claims_cycles(const struct perf_event_attr *attr)
{
	return attr->sample_type & PERF_SAMPLE_BRANCH_STACK;
}

static int lbr_init(struct ext_event *ext)
{
	const struct perf_event_attr *attr = &ext->event->attr;
	struct lbr_request *request = &lbr_event_of(ext)->request;
	int err = lbr_request_init(request, attr);
	int budget;

	if (err)
		return err;

	budget = ext_budget(PMU_EXT_TERM_GET(attr, PMU_EXT_LBR_BUDGET), request->budget);
	if (budget < 0)
		return budget;
	request->budget = budget;
	lbr_event_of(ext)->salt = get_random_u64();
	return 0;
}

static unsigned int run_window(const struct lbr_event *lbr, struct ext_tick *tick,
			       struct lbr_scratch *scratch)
{
	struct x86_window *window = ext_window_begin(tick);
	const struct lbr_window parts = {
		.engine = window->engine,
		.host = &window->host,
		.regs = &window->regs,
		.ring = &scratch->ring,
		.balance = &window->balance,
		.salt = lbr->salt,
	};
	enum pmu_ext_stop stop;
	struct engine_regs end;
	unsigned int nr;

	stop = lbr_run_window(&parts, &lbr->request, scratch->stack.entries, &nr);

	/* Consumers follow the code from the newest branch's target to the sample's ip. */
	engine_get_regs(window->engine, &end);
	ext_sample_move(tick, &end);
	ext_window_end(tick, stop, nr);
	return nr;
}

static void lbr_tick(struct ext_event *ext, struct ext_tick *tick)
{
	struct lbr_scratch *scratch = (void *)tick->scratch;
	struct lbr_event *lbr = lbr_event_of(ext);

	if (has_branch_stack(ext->event)) {
		/* Even an empty stack is ours to supply: perf's own lacks the index word. */
		scratch->stack.nr = tick->window ? run_window(lbr, tick, scratch) : 0;
		if (tick->window && lbr_is_false_start(&lbr->false_starts, scratch->stack.nr))
			return;
		scratch->stack.hw_idx = -1ULL;
		compat_sample_branches(&tick->data, ext->event, &scratch->stack);
	}
	ext_sample_emit(tick);
}

static struct attribute *lbr_formats[] = {
	EXT_FORMAT(depth, PMU_EXT_LBR_DEPTH),
	EXT_FORMAT(skip, PMU_EXT_LBR_SKIP),
	EXT_FORMAT(noskip, PMU_EXT_LBR_NOSKIP),
	EXT_FORMAT(balance, PMU_EXT_LBR_BALANCE),
	EXT_FORMAT(budget, PMU_EXT_LBR_BUDGET),
	EXT_FORMAT(model, PMU_EXT_LBR_MODEL),
	EXT_FORMAT(trigger, PMU_EXT_TRIGGER),
	NULL
};

static struct attribute *lbr_events[] = {
	EXT_TEXT("nehalem", "model=1"),
	EXT_TEXT("sandybridge", "model=2"),
	EXT_TEXT("haswell", "model=3"),
	EXT_TEXT("skylake", "model=4"),
	EXT_TEXT("arch", "model=5"),
	EXT_TEXT("amd", "model=6"),
	EXT_ON_CYCLES,
	EXT_ON_INSTRUCTIONS,
	EXT_ON_BRANCHES,
	NULL
};

static struct attribute *lbr_caps[] = {
	EXT_TEXT("branches", __stringify(PMU_EXT_LBR_MAX_DEPTH)),
	NULL
};

static const struct attribute_group *lbr_groups[] = {
	&(const struct attribute_group){ .name = "format", .attrs = lbr_formats },
	&(const struct attribute_group){ .name = "events", .attrs = lbr_events },
	&(const struct attribute_group){ .name = "caps", .attrs = lbr_caps },
	NULL
};

static struct ext_pmu lbr_pmu = {
	.name = "ext_lbr",
	.pmu.attr_groups = lbr_groups,
};

struct ext_driver ext_lbr_driver = {
	.pmus = &lbr_pmu,
	.nr_pmus = 1,
	.event_size = sizeof(struct lbr_event),
	.claims_cycles = lbr_claims_cycles,
	.init = lbr_init,
	.tick = lbr_tick,
};

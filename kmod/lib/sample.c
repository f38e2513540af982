// SPDX-License-Identifier: GPL-2.0
#include "kmod/lib/access/tag.h"
#include "kmod/lib/mix.h"
#include "kmod/lib/sample.h"
#include "kmod/lib/terms.h"
#include "uapi/pmu_ext_ibs.h"

#define DATA_FIELDS	(PERF_SAMPLE_ADDR | PERF_SAMPLE_DATA_SRC | PERF_SAMPLE_PHYS_ADDR | \
			 PERF_SAMPLE_DATA_PAGE_SIZE)

struct sampler {
	/* Of the window that is running. */
	const struct sample_request *request;
	struct sample *sample;
	union {
		struct lbr_ring ring;
		u8 tagger[IBS_TAGGER_MAX_SIZE] __aligned(8);
	};

	/* Carried from window to window. */
	u64 seed;
	struct lbr_balance balance;
	u8 engine[] __aligned(64);
};

size_t sampler_size(void)
{
	return sizeof(struct sampler) + engine_size();
}

struct engine *sampler_engine(struct sampler *sampler)
{
	return (struct engine *)sampler->engine;
}

void sampler_init(struct sampler *sampler, u64 seed)
{
	sampler->seed = mix64(seed);
	engine_init(sampler_engine(sampler));
}

u16 sample_max_frames(const struct perf_event_attr *attr)
{
	if (!(attr->sample_type & PERF_SAMPLE_CALLCHAIN))
		return 0;
	return min_t(u32, attr->sample_max_stack ?: PERF_MAX_STACK_DEPTH, SAMPLE_MAX_FRAMES);
}

static u16 max_frames(const struct perf_event_attr *attr)
{
	return attr->exclude_callchain_user ? 0 : sample_max_frames(attr);
}

int sample_request_lbr(struct sample_request *request, const struct perf_event_attr *attr)
{
	bool has_stack = attr->sample_type & PERF_SAMPLE_BRANCH_STACK;

	*request = (struct sample_request){
		.subject = has_stack ? SAMPLE_OF_BRANCHES : SAMPLE_OF_TICK,
	};
	/* The kernel gives no data addresses, and has no frame pointers to follow. */
	if (!lbr_is_for_kernel(attr)) {
		request->next_access = attr->sample_type & DATA_FIELDS;
		request->max_frames = max_frames(attr);
	}
	return lbr_request_init(&request->branches, attr);
}

int sample_request_ibs(struct sample_request *request, const struct perf_event_attr *attr)
{
	struct ibs_filter filter = {
		.loads = PMU_EXT_TERM_GET(attr, PMU_EXT_IBS_LOADS),
		.stores = PMU_EXT_TERM_GET(attr, PMU_EXT_IBS_STORES),
		.l3_miss_only = PMU_EXT_TERM_GET(attr, PMU_EXT_IBS_L3MISSONLY),
		.min_latency = PMU_EXT_TERM_GET(attr, PMU_EXT_IBS_LDLAT),
	};

	if (ibs_filter_selects_all(&filter))
		filter.loads = filter.l3_miss_only || filter.min_latency;
	*request = (struct sample_request){
		.subject = SAMPLE_OF_OP,
		.op = {
			.filter = filter,
			.budget = PMU_EXT_TERM_GET(attr, PMU_EXT_IBS_BUDGET) ?:
				  PMU_EXT_IBS_DEFAULT_BUDGET,
			/* A stack is dumped as it is, so the sample cannot move ahead of it. */
			.first_only = attr->sample_type & PERF_SAMPLE_STACK_USER,
		},
		.max_frames = max_frames(attr),
	};
	return terms_check(ibs_terms, attr, NULL) ?:
	       attr->sample_type & PERF_SAMPLE_BRANCH_STACK ? -EOPNOTSUPP : 0;
}

int sample_request_user(struct sample_request *request, const struct perf_event_attr *attr)
{
	struct perf_event_attr event = *attr;
	int err;

	/* As the kernel does, take the privilege from the event if the filter names none. */
	if (!(event.branch_sample_type & PERF_SAMPLE_BRANCH_PLM_ALL))
		event.branch_sample_type |= PERF_SAMPLE_BRANCH_USER;
	err = sample_request_lbr(request, &event) ?: lbr_is_for_kernel(&event) ? -EOPNOTSUPP : 0;
	if (err || request->subject == SAMPLE_OF_BRANCHES || !request->next_access)
		return err;

	event.config = PMU_EXT_TERM_MASK(PMU_EXT_IBS_LOADS) | PMU_EXT_TERM_MASK(PMU_EXT_IBS_STORES);
	event.config1 = 0;
	return sample_request_ibs(request, &event);
}

/* Through the engine, since the newest frames may exist only in its buffered stores. */
static void walk_frames(void *context, const struct engine_regs *regs)
{
	struct sampler *sampler = context;
	struct sample_chain *chain = &sampler->sample->chain;

	if (!sampler->request->max_frames)
		return;
	chain->ip[0] = PERF_CONTEXT_USER;
	chain->nr = 1 + engine_unwind(sampler_engine(sampler), regs, &chain->ip[1],
				      sampler->request->max_frames);
}

static void take_tick(struct sampler *sampler, struct engine_host *host,
		      const struct engine_regs *regs)
{
	sampler->sample->regs = *regs;
	host->observe = NULL;
	engine_start(sampler_engine(sampler), host, regs, 0);
	walk_frames(sampler, regs);
}

static void observe_for_balance(struct engine_host *host, const struct engine_access *access)
{
	lbr_balance_touch(host->observer, access->addr);
}

static void observe_first_access(struct engine_host *host, const struct engine_access *access)
{
	struct ibs_op *op = host->observer;

	if (!op->selected) {
		op->selected = 1;
		op->operand = (struct ibs_operand){ *access, { .level = MEM_LEVEL_UNKNOWN } };
	}
}

static void take_branches(struct sampler *sampler, struct engine_host *host,
			  const struct engine_regs *regs)
{
	const struct sample_request *request = sampler->request;
	const struct lbr_request *lbr = &request->branches;
	struct engine *engine = sampler_engine(sampler);
	struct sample *sample = sampler->sample;
	struct perf_branch_entry *entries = sample->branches.entries;
	struct engine_branch next;
	unsigned int nr;

	host->observe = lbr->balance ? observe_for_balance : NULL;
	host->observer = &sampler->balance;
	engine_start(engine, host, regs, lbr->budget);
	if (lbr->balance)
		sample->stop = lbr_balance_capture(&sampler->balance, request->salt, lbr, engine,
						   &sampler->ring, entries, &nr);
	else
		sample->stop = lbr_capture(lbr, engine, &sampler->ring, entries, &nr);
	sample->branches.nr = nr;
	sample->insns = engine_insns(engine);

	/* Consumers follow the code from the newest branch's target to the sample's ip. */
	engine_get_regs(engine, &sample->regs);
	walk_frames(sampler, &sample->regs);
	if (request->next_access && sample->stop != PMU_EXT_STOP_TIME) {
		host->observe = observe_first_access;
		host->observer = &sample->op;
		engine_step(engine, &next);
	}
}

static void take_op(struct sampler *sampler, struct engine_host *host,
		    const struct engine_regs *regs)
{
	struct ibs_request request = sampler->request->op;
	struct engine *engine = sampler_engine(sampler);
	struct sample *sample = sampler->sample;

	request.seed = sampler->seed++;
	request.tagged = walk_frames;
	request.context = sampler;
	sample->stop = ibs_tag((struct ibs_tagger *)sampler->tagger, engine, host, regs, &request,
			       &sample->op);
	sample->insns = engine_insns(engine);
	if (sample->op.selected)
		sample->regs = sample->op.regs;
	else
		take_tick(sampler, host, regs);
}

void sample_clear(struct sample *sample)
{
	sample->stop = PMU_EXT_STOP_NONE;
	sample->insns = 0;
	ibs_op_clear(&sample->op);
	data_access_describe(&sample->data, &sample->op);
	sample->branches.nr = 0;
	sample->branches.hw_idx = U64_MAX;
	sample->chain.nr = 0;
}

void sample_take(struct sampler *sampler, struct engine_host *host, const struct engine_regs *regs,
		 const struct sample_request *request, struct sample *sample)
{
	sampler->request = request;
	sampler->sample = sample;
	sample_clear(sample);
	switch (request->subject) {
	case SAMPLE_OF_TICK:
		take_tick(sampler, host, regs);
		break;
	case SAMPLE_OF_BRANCHES:
		take_branches(sampler, host, regs);
		break;
	case SAMPLE_OF_OP:
		take_op(sampler, host, regs);
		break;
	}
	sample->regs.mode = regs->mode;
	if (sample->op.selected)
		data_access_describe(&sample->data, &sample->op);
}

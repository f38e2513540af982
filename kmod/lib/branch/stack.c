// SPDX-License-Identifier: GPL-2.0
#include "kmod/lib/branch/stack.h"
#include "kmod/lib/terms.h"

static int read_terms(struct lbr_request *request, const struct perf_event_attr *attr,
		      const struct lbr_model *model)
{
	bool balance = PMU_EXT_TERM_GET(attr, PMU_EXT_LBR_BALANCE);
	u32 usual_depth = balance ? PMU_EXT_LBR_MAX_DEPTH : PMU_EXT_LBR_DEFAULT_DEPTH;
	bool noskip = PMU_EXT_TERM_GET(attr, PMU_EXT_LBR_NOSKIP);
	u32 depth = PMU_EXT_TERM_GET(attr, PMU_EXT_LBR_DEPTH);
	u32 skip = PMU_EXT_TERM_GET(attr, PMU_EXT_LBR_SKIP);
	u32 budget = PMU_EXT_TERM_GET(attr, PMU_EXT_LBR_BUDGET);

	if (skip && (noskip || balance))
		return -EINVAL;
	if (depth > model->depth)
		return -ERANGE;

	*request = (struct lbr_request){
		.depth = depth ?: min_t(u32, model->depth, usual_depth),
		.skip = skip || noskip ? skip : PMU_EXT_LBR_DEFAULT_SKIP,
		.budget = budget ?: PMU_EXT_LBR_DEFAULT_BUDGET,
		.balance = balance,
	};
	return 0;
}

/* A window runs forward from the tick, in user mode, outside any transaction. */
static bool engine_can_serve(const struct perf_event_attr *attr)
{
	const u64 unservable = PERF_SAMPLE_BRANCH_CALL_STACK | PERF_SAMPLE_BRANCH_ABORT_TX |
			       PERF_SAMPLE_BRANCH_IN_TX;

	return (attr->branch_sample_type & PERF_SAMPLE_BRANCH_USER) &&
	       !(attr->branch_sample_type & unservable) &&
	       /* The dump would show the stack at the tick, beside registers from later. */
	       !(attr->sample_type & PERF_SAMPLE_STACK_USER);
}

static int read_filter(struct lbr_request *request, const struct perf_event_attr *attr,
		       const struct lbr_model *model)
{
	int err = lbr_filter_init(&request->filter, model, attr->branch_sample_type);
	u32 captured;

	if (err)
		return err;
	if (!engine_can_serve(attr))
		return -EOPNOTSUPP;

	captured = lbr_filter_captured(&request->filter);
	for (unsigned int class = BRANCH_JCC; class <= BRANCH_RET; class++) {
		if (captured & BIT(lbr_class_of(class)))
			request->logged |= BIT(class);
	}
	request->every_kind = attr->branch_sample_type & PERF_SAMPLE_BRANCH_ANY;
	request->save_type = (attr->branch_sample_type & PERF_SAMPLE_BRANCH_TYPE_SAVE) ||
			     model->format == LBR_FORMAT_ARCH;
	request->save_privilege = attr->branch_sample_type & PERF_SAMPLE_BRANCH_PRIV_SAVE;
	return 0;
}

int lbr_request_init(struct lbr_request *request, const struct perf_event_attr *attr)
{
	unsigned long index = PMU_EXT_TERM_GET(attr, PMU_EXT_LBR_MODEL);
	const struct lbr_model *model;
	int err = terms_check(lbr_terms, attr, NULL);

	if (err)
		return err;
	model = &lbr_models[array_index_nospec(index, PMU_EXT_LBR_NR_MODELS)];

	err = read_terms(request, attr, model);
	if (err || !(attr->sample_type & PERF_SAMPLE_BRANCH_STACK))
		return err;
	return read_filter(request, attr, model);
}

/* The engine logs straight into the ring, which wraps each time the log is full. */
static enum pmu_ext_stop fill_ring(const struct lbr_request *request, struct engine *engine,
				   struct lbr_ring *ring, unsigned int *total)
{
	struct engine_branch_log log = { .entries = ring->slots, .classes = request->logged };
	unsigned int wanted = request->skip + request->depth;
	enum pmu_ext_stop stop;

	*total = 0;
	do {
		log.count = 0;
		log.capacity = min_t(u32, wanted - *total, request->depth);
		stop = engine_run(engine, &log);
		*total += log.count;
	} while (stop == PMU_EXT_STOP_ENOUGH && *total < wanted);
	return stop;
}

static bool read_slot(const struct lbr_request *request, const struct engine_branch *slot,
		      struct perf_branch_entry *entry)
{
	struct lbr_candidate candidate;
	enum lbr_class class;

	if (!lbr_model_pass(request->filter.model, slot, &candidate))
		return false;
	class = lbr_filter_apply(&request->filter, &candidate);
	if (class == LBR_CLASS_NONE)
		return false;

	/* Neither predicted nor mispredicted, and no cycles: perf shows those as unknown. */
	*entry = (struct perf_branch_entry){
		.from = candidate.from,
		.to = candidate.to,
		.type = request->save_type ? lbr_perf_type(class) : PERF_BR_UNKNOWN,
	};
	if (request->save_privilege)
		PERF_NEWER(entry)->priv = PERF_BR_PRIV_USER;
	return true;
}

enum pmu_ext_stop lbr_capture(const struct lbr_request *request, struct engine *engine,
			      struct lbr_ring *ring, struct perf_branch_entry *entries,
			      unsigned int *nr)
{
	unsigned int total, slot, kept = 0;
	enum pmu_ext_stop stop = fill_ring(request, engine, ring, &total);

	slot = total % request->depth;
	for (unsigned int left = min_t(u32, total, request->depth); left; left--) {
		slot = (slot ?: request->depth) - 1;
		kept += read_slot(request, &ring->slots[slot], &entries[kept]);
	}
	*nr = kept;
	return stop;
}

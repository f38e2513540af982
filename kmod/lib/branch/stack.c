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

/* A window runs forward from the tick, in one mode, outside any transaction. */
static bool engine_can_serve(const struct perf_event_attr *attr)
{
	const u64 unservable = PERF_SAMPLE_BRANCH_CALL_STACK | PERF_SAMPLE_BRANCH_ABORT_TX |
			       PERF_SAMPLE_BRANCH_IN_TX;

	return (attr->branch_sample_type & (PERF_SAMPLE_BRANCH_USER | PERF_SAMPLE_BRANCH_KERNEL)) &&
	       !(attr->branch_sample_type & unservable) &&
	       /* The dump would show the stack at the tick, beside registers from later. */
	       !(attr->sample_type & PERF_SAMPLE_STACK_USER);
}

/* Passes a branch of the request's mode through the model's registers and the software filter. */
static bool read_class(const struct lbr_filter *filter, const struct perf_event_attr *attr,
		       enum engine_branch_class source, struct perf_branch_entry *blank)
{
	bool kernel = lbr_is_for_kernel(attr);
	const struct engine_branch branch = {
		.from = kernel ? -ENGINE_PAGE_SIZE : ENGINE_PAGE_SIZE,
		.to = kernel ? -ENGINE_PAGE_SIZE : ENGINE_PAGE_SIZE,
		.class = source,
		.taken = true,
	};
	struct lbr_candidate candidate;
	enum lbr_class class;

	if (!lbr_model_pass(filter->model, &branch, &candidate))
		return false;
	class = lbr_filter_apply(filter, &candidate);

	/* Neither predicted nor mispredicted, and no cycles: perf shows those as unknown. */
	if ((attr->branch_sample_type & PERF_SAMPLE_BRANCH_TYPE_SAVE) ||
	    filter->model->format == LBR_FORMAT_ARCH)
		blank->type = lbr_perf_type(class);
	if (attr->branch_sample_type & PERF_SAMPLE_BRANCH_PRIV_SAVE)
		PERF_NEWER(blank)->priv = kernel ? PERF_BR_PRIV_KERNEL : PERF_BR_PRIV_USER;
	return class != LBR_CLASS_NONE;
}

static int read_filter(struct lbr_request *request, const struct perf_event_attr *attr,
		       const struct lbr_model *model)
{
	enum lbr_select_bit ring = lbr_is_for_kernel(attr) ? LBR_SELECT_KERNEL : LBR_SELECT_USER;
	int err = lbr_filter_init(&request->filter, model, attr->branch_sample_type);
	u32 captured = 0;

	if (err)
		return err;
	if (!engine_can_serve(attr))
		return -EOPNOTSUPP;

	if (lbr_filter_selects(&request->filter, ring))
		captured = lbr_filter_captured(&request->filter);
	for (unsigned int class = BRANCH_JCC; class <= BRANCH_RET; class++) {
		if (captured & BIT(lbr_class_of(class)))
			request->logged |= BIT(class);
		if (read_class(&request->filter, attr, class, &request->blanks[class]))
			request->kept |= BIT(class);
	}
	request->every_kind = attr->branch_sample_type & PERF_SAMPLE_BRANCH_ANY;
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
	if (!model->depth)
		return -EOPNOTSUPP;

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

unsigned int lbr_read_ring(const struct lbr_request *request, const struct lbr_ring *ring,
			   unsigned int total, struct perf_branch_entry *entries)
{
	const struct engine_branch *end = ring->slots + request->depth;
	const struct engine_branch *branch = ring->slots + total % request->depth;
	struct perf_branch_entry *entry = entries;
	u32 kept = request->kept;

	for (unsigned int left = min_t(u32, total, request->depth); left; left--) {
		size_t class;

		branch = (branch == ring->slots ? end : branch) - 1;
		class = branch->class % ARRAY_SIZE(request->blanks);
		if (!(kept & BIT(class)))
			continue;
		*entry = request->blanks[class];
		entry->from = branch->from;
		entry->to = branch->to;
		entry++;
	}
	return entry - entries;
}

enum pmu_ext_stop lbr_capture(const struct lbr_request *request, struct engine *engine,
			      struct lbr_ring *ring, struct perf_branch_entry *entries,
			      unsigned int *nr)
{
	unsigned int total;
	enum pmu_ext_stop stop = fill_ring(request, engine, ring, &total);

	*nr = lbr_read_ring(request, ring, total, entries);
	return stop;
}

// SPDX-License-Identifier: GPL-2.0
#include <math.h>
#include <unistd.h>

#include "uapi/pmu_ext.h"
#include "uapi/pmu_ext_ibs.h"
#include "user/lib/selfcheck/cases.h"

#define DEFAULT_SAMPLES	32
#define STACK_DUMP_SIZE	64
/* A true draw strays further than this many standard deviations once in a million runs. */
#define TOLERANCE	5

#define REGS		PERF_SAMPLE_REGS_INTR
#define WHOLE_STATE	(REGS | PERF_SAMPLE_REGS_USER | PERF_SAMPLE_CALLCHAIN)
#define MEMORY		(PERF_SAMPLE_ADDR | PERF_SAMPLE_DATA_SRC)
#define PAGE_SIZES	(PERF_SAMPLE_DATA_PAGE_SIZE | PERF_SAMPLE_CODE_PAGE_SIZE)
/* General registers on every machine, with gaps between them. */
#define SOME_REGS	(BIT(2) | BIT(7) | BIT(17))

static bool has_full_stack(const struct trial *trial, const struct perf_sample *sample)
{
	return sample->nr_branches == (trial->spec->depth ?: PMU_EXT_LBR_DEFAULT_DEPTH);
}

/* A model's ring also holds branches that only software can remove. */
static bool has_entries(const struct trial *trial, const struct perf_sample *sample)
{
	return sample->nr_branches && sample->nr_branches <= trial->spec->depth;
}

static bool has_address(const struct trial *trial, const struct perf_sample *sample)
{
	return sample->addr;
}

static bool has_physical(const struct trial *trial, const struct perf_sample *sample)
{
	return sample->phys_addr;
}

static bool has_operation(const struct trial *trial, const struct perf_sample *sample)
{
	return sample->data_src & (PERF_MEM_S(OP, LOAD) | PERF_MEM_S(OP, STORE));
}

static bool has_width(const struct trial *trial, const struct perf_sample *sample)
{
	struct pmu_ext_ibs_raw raw;

	if (sample->raw_size < sizeof(raw))
		return false;
	memcpy(&raw, sample->raw, sizeof(raw));
	return (raw.regs.data3 & PMU_EXT_IBS_DATA3_WIDTH) &&
	       (raw.regs.data3 & PMU_EXT_IBS_DATA3_LIN_VALID);
}

/* Which larger sizes there are differs among machines. */
static bool is_page_size(u64 size)
{
	return size >= (u64)getpagesize() && !(size & (size - 1));
}

static bool has_page_sizes(const struct trial *trial, const struct perf_sample *sample)
{
	return is_page_size(sample->data_page_size) && is_page_size(sample->code_page_size);
}

/* The bounds are wide because ticks in the kernel are left out, and the clock's time is not. */
static int conclude_periods(const struct trial *trial, struct failure *why)
{
	if (trial->periods < trial->reference / 2 || trial->periods > trial->reference / 2 * 3)
		return fail(why, "the periods add up to %llu, but the kernel counted %llu",
			    trial->periods, trial->reference);
	return 0;
}

static int conclude_ratio(const struct trial *trial, struct failure *why)
{
	double first = (double)trial->in_array[0], both = first + (double)trial->in_array[1];

	if (!trial->in_array[1] || fabs(first - 0.75 * both) > TOLERANCE * sqrt(0.75 * 0.25 * both))
		return fail(why, "the arrays have %llu and %llu samples", trial->in_array[0],
			    trial->in_array[1]);
	return 0;
}

static int conclude_hitm(const struct trial *trial, struct failure *why)
{
	if (trial->other_hitms || !trial->shared_hitms)
		return fail(why, "%llu HITMs on the line that both write, and %llu elsewhere",
			    trial->shared_hitms, trial->other_hitms);
	return 0;
}

#define BRANCHES(terms, branch_filter, entries, complete) {				\
	.event = "ext_lbr/" terms "/u", .filter = branch_filter ",u", .fields = REGS,	\
	.depth = (entries), .is_complete = (complete) }
#define FILTER(branch_filter)	BRANCHES("", branch_filter, 0, has_full_stack)
#define MODEL(model, entries) {								\
	.event = "ext_lbr/model=" model "/u", .filter = "any_call,cond,u", .fields = REGS,	\
	.depth = (entries), .is_complete = has_entries, .x86_only = true }
#define ALONE(field, complete) {							\
	.name = "ext_ibs " #field " alone", .event = "ext_ibs/loads,stores/u",		\
	.fields = PERF_SAMPLE_##field, .is_complete = (complete) }

const struct known_case known_cases[] = {
	FILTER("any"),
	FILTER("any_call"),
	FILTER("any_ret"),
	FILTER("ind_call"),
	FILTER("ind_jmp"),
	FILTER("call"),
	FILTER("cond"),
	FILTER("any_call,any_ret"),
	FILTER("cond,ind_jmp,ind_call"),
	FILTER("any,save_type"),
	BRANCHES("depth=1,noskip", "any", 1, has_full_stack),
	BRANCHES("depth=127,skip=5", "any", PMU_EXT_LBR_MAX_DEPTH, has_full_stack),
	MODEL("nehalem", 16),
	MODEL("sandybridge", 16),
	MODEL("haswell", 16),
	MODEL("skylake", 32),
	MODEL("arch", 32),
	MODEL("amd", 16),
	{ .name = "ext_lbr branch stack alone", .event = "ext_lbr//u", .filter = "any,u",
	  .is_complete = has_full_stack },
	{ .name = "ext_lbr registers and call chain at the window's end", .event = "ext_lbr//u",
	  .filter = "any,u", .fields = WHOLE_STATE, .is_complete = has_full_stack },
	{ .name = "ext_lbr some of the registers", .event = "ext_lbr//u", .filter = "any,u",
	  .fields = REGS, .regs = SOME_REGS, .is_complete = has_full_stack },
	{ .name = "ext_lbr interrupted registers, without a branch stack", .event = "ext_lbr//u",
	  .fields = WHOLE_STATE },
	{ .name = "ext_lbr periods add up", .event = "ext_lbr//u", .fields = PERF_SAMPLE_PERIOD,
	  .samples = 400, .needs = NEEDS_REFERENCE, .conclude = conclude_periods },

	{ .name = "ext_ibs any instruction, with registers and call chain", .event = "ext_ibs//u",
	  .fields = MEMORY | WHOLE_STATE | PERF_SAMPLE_RAW | PERF_SAMPLE_WEIGHT_STRUCT,
	  .samples = 200 },
	{ .name = "ext_ibs loads", .event = "ext_ibs/loads/u", .samples = 100,
	  .fields = MEMORY | REGS | PERF_SAMPLE_RAW, .is_complete = has_address },
	{ .name = "ext_ibs stores", .event = "ext_ibs/stores/u", .samples = 100,
	  .fields = MEMORY | REGS | PERF_SAMPLE_RAW, .is_complete = has_address },
	ALONE(ADDR, has_address),
	ALONE(DATA_SRC, has_operation),
	ALONE(WEIGHT, NULL),
	{ .name = "ext_ibs RAW alone", .event = "ext_ibs/loads,stores/u",
	  .fields = PERF_SAMPLE_RAW, .is_complete = has_width, .x86_only = true },
	{ .name = "ext_ibs PHYS_ADDR alone", .event = "ext_ibs/loads,stores/u",
	  .fields = PERF_SAMPLE_PHYS_ADDR, .needs = NEEDS_PHYSICAL, .is_complete = has_physical },
	{ .name = "ext_ibs physical addresses match pagemap", .event = "ext_ibs/loads,stores/u",
	  .fields = MEMORY | REGS | PERF_SAMPLE_RAW | PERF_SAMPLE_PHYS_ADDR, .samples = 100,
	  .needs = NEEDS_PHYSICAL, .is_complete = has_physical },
	{ .name = "ext_ibs page sizes", .event = "ext_ibs/loads,stores/u",
	  .fields = MEMORY | PAGE_SIZES, .is_complete = has_page_sizes },
	{ .name = "ext_ibs stack dump", .event = "ext_ibs//u",
	  .fields = MEMORY | PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER },
	{ .name = "ext_ibs draws two arrays 3:1, as they are read", .event = "ext_ibs/loads/u",
	  .fields = PERF_SAMPLE_ADDR, .samples = 1000, .conclude = conclude_ratio },
	{ .name = "ext_ibs HITM on a line that another CPU writes, and on no other",
	  .event = "ext_ibs/loads/u", .fields = MEMORY, .samples = 300, .needs = NEEDS_NEIGHBOUR,
	  .conclude = conclude_hitm },

	{ .name = "ext_pt bursts are pieces of the path", .event = "ext_pt//u", .samples = 50000,
	  .needs = NEEDS_TRACE, .x86_only = true },
};

const size_t nr_known_cases = ARRAY_SIZE(known_cases);

static bool is_unwanted(const struct trial *trial, const struct perf_sample *sample)
{
	const struct perf_event_attr *attr = &trial->run.spec.attr;
	bool loads = PMU_EXT_TERM_GET(attr, PMU_EXT_IBS_LOADS);
	bool stores = PMU_EXT_TERM_GET(attr, PMU_EXT_IBS_STORES);

	return (loads && !stores && (sample->data_src & PERF_MEM_S(OP, STORE))) ||
	       (stores && !loads && (sample->data_src & PERF_MEM_S(OP, LOAD)));
}

static void observe(struct known_run *run, const struct perf_sample *sample)
{
	struct trial *trial = container_of(run, struct trial, run);
	const struct known_loop *loop = run->loop;

	trial->complete += !trial->spec->is_complete || trial->spec->is_complete(trial, sample);
	trial->unwanted += is_unwanted(trial, sample);
	trial->periods += sample->period;
	for (size_t i = 0; i < ARRAY_SIZE(loop->arrays); i++)
		trial->in_array[i] += sample->addr - loop->arrays[i] < KNOWN_ARRAY_SIZE;
	if (!(sample->data_src & PERF_MEM_S(SNOOP, HITM)))
		return;
	if (sample->addr - (uintptr_t)loop->shared < KNOWN_LINE_SIZE)
		trial->shared_hitms++;
	else
		trial->other_hitms++;
}

int trial_init(struct trial *trial, const struct known_case *spec, const struct known_loop *loop,
	       struct failure *why)
{
	struct perf_event_attr *attr = &trial->run.spec.attr;
	u64 regs = spec->regs ?: engine_perf_regs;

	*trial = (struct trial){ .run = { .loop = loop, .observe = observe }, .spec = spec };
	if (event_parse(spec->event, &trial->run.spec, why) ||
	    (spec->filter && branch_filter_parse(spec->filter, &attr->branch_sample_type, why)))
		return -1;
	attr->sample_type = PERF_SAMPLE_IP | PERF_SAMPLE_TID | spec->fields |
			    (spec->filter ? PERF_SAMPLE_BRANCH_STACK : 0);
	attr->exclude_callchain_kernel = 1;
	attr->sample_regs_intr = spec->fields & PERF_SAMPLE_REGS_INTR ? regs : 0;
	attr->sample_regs_user = spec->fields & PERF_SAMPLE_REGS_USER ? regs : 0;
	attr->sample_stack_user = spec->fields & PERF_SAMPLE_STACK_USER ? STACK_DUMP_SIZE : 0;
	return 0;
}

bool trial_has_enough(const struct trial *trial)
{
	/* On a busy machine, the two loops can be long in running at the same time. */
	if (trial->spec->needs == NEEDS_NEIGHBOUR && !trial->shared_hitms)
		return false;
	return trial->run.samples >= (trial->spec->samples ?: DEFAULT_SAMPLES);
}

int trial_conclude(const struct trial *trial, struct failure *why)
{
	if (trial->unwanted)
		return fail(why, "%llu samples are of the other kind of access", trial->unwanted);
	if (trial->spec->is_complete && trial->complete < trial->run.samples * 3 / 4)
		return fail(why, "only %llu samples have all that was asked for", trial->complete);
	return trial->spec->conclude ? trial->spec->conclude(trial, why) : 0;
}

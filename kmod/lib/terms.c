// SPDX-License-Identifier: GPL-2.0
#include "kmod/lib/perf_abi.h"
#include "kmod/lib/terms.h"
#include "uapi/pmu_ext_ibs.h"
#include "uapi/pmu_ext_pt.h"

enum { WORD_config, WORD_config1, WORD_config2 };

#define WORD_NUMBER(member)	WORD_##member
#define WORD_OF(member)		WORD_NUMBER(member)
/* A term's bits are stated in uapi/, for programs that open events themselves. */
#define BITS(term) \
	.word = WORD_OF(PMU_EXT_##term##_WORD), \
	.low = PMU_EXT_##term##_LOW, .high = PMU_EXT_##term##_HIGH
#define DEFAULT(name)		" (" __stringify(PMU_EXT_##name) ")"

static const char *const triggers[PMU_EXT_NR_TRIGGERS] = {
	[PMU_EXT_TRIGGER_TIMER]		= "timer",
	[PMU_EXT_TRIGGER_CYCLES]	= "cycles",
	[PMU_EXT_TRIGGER_INSTRUCTIONS]	= "instructions",
	[PMU_EXT_TRIGGER_BRANCHES]	= "branches",
};

static const char *const models[PMU_EXT_LBR_NR_MODELS] = {
	[PMU_EXT_LBR_MODEL_EXACT]	= "exact",
	[PMU_EXT_LBR_MODEL_NEHALEM]	= "nehalem",
	[PMU_EXT_LBR_MODEL_SANDYBRIDGE]	= "sandybridge",
	[PMU_EXT_LBR_MODEL_HASWELL]	= "haswell",
	[PMU_EXT_LBR_MODEL_SKYLAKE]	= "skylake",
	[PMU_EXT_LBR_MODEL_ARCH]	= "arch",
	[PMU_EXT_LBR_MODEL_AMD]		= "amd",
};

#define TRIGGER_TERM { \
	"trigger", "what paces the ticks", BITS(TRIGGER), \
	.values = triggers, .max = ARRAY_SIZE(triggers) - 1, \
	.event_prefix = "on_", .needs_module = true }

const struct term lbr_terms[] = {
	{ "balance", "end stacks after equal modelled time", BITS(LBR_BALANCE) },
	{ "budget", "most instructions in a window" DEFAULT(LBR_DEFAULT_BUDGET), BITS(LBR_BUDGET) },
	{ "depth", "entries in a stack", BITS(LBR_DEPTH), .max = PMU_EXT_LBR_MAX_DEPTH },
	{ "model", "the LBR to imitate", BITS(LBR_MODEL),
	  .values = models, .max = ARRAY_SIZE(models) - 1, .event_prefix = "" },
	{ "noskip", "pass no branch before the stack", BITS(LBR_NOSKIP) },
	{ "skip", "branches to pass before the stack" DEFAULT(LBR_DEFAULT_SKIP), BITS(LBR_SKIP),
	  .max = PMU_EXT_LBR_MAX_SKIP },
	TRIGGER_TERM,
	{}
};

const struct term ibs_terms[] = {
	{ "budget", "most instructions in a window" DEFAULT(IBS_DEFAULT_BUDGET), BITS(IBS_BUDGET) },
	{ "cnt_ctl", "no effect", BITS(IBS_CNT_CTL) },
	{ "l3missonly", "tag only loads that memory served", BITS(IBS_L3MISSONLY) },
	{ "ldlat", "tag only loads this many cycles slower than L1", BITS(IBS_LDLAT) },
	{ "loads", "tag loads", BITS(IBS_LOADS) },
	{ "stores", "tag stores", BITS(IBS_STORES) },
	{ "swfilt", "no effect", BITS(IBS_SWFILT) },
	TRIGGER_TERM,
	{}
};

/* The highest value that a bitmap in caps/ allows. */
#define LAST_OF(bitmap)		(31 - __builtin_clz(bitmap))

const struct term pt_terms[] = {
	{ "branch", "trace branches; goes with pt", BITS(PT_BRANCH) },
	{ "burst", "most instructions in a burst" DEFAULT(PT_DEFAULT_BURST), BITS(PT_BURST) },
	{ "cyc", "send CYC packets", BITS(PT_CYC) },
	{ "cyc_thresh", "a CYC packet waits for 2^(N-1) cycles", BITS(PT_CYC_THRESH),
	  .max = LAST_OF(PMU_EXT_PT_CYCLE_THRESHOLDS) },
	{ "interval", "nanoseconds between bursts" DEFAULT(PT_DEFAULT_INTERVAL),
	  BITS(PT_INTERVAL) },
	{ "noretcomp", "send every return as a TIP packet", BITS(PT_NORETCOMP) },
	{ "psb_period", "a PSB about every 2^(N+11) bytes", BITS(PT_PSB_PERIOD),
	  .max = LAST_OF(PMU_EXT_PT_PSB_PERIODS) },
	{ "pt", "obey the branch term", BITS(PT_PT) },
	{ "tsc", "send TSC packets", BITS(PT_TSC) },
	TRIGGER_TERM,
	/* perf looks these up to read a trace. */
	{ "event", BITS(PT_EVENT) },
	{ "fup_on_ptw", BITS(PT_FUP_ON_PTW) },
	{ "mtc", BITS(PT_MTC) },
	{ "mtc_period", BITS(PT_MTC_PERIOD) },
	{ "notnt", BITS(PT_NOTNT) },
	{ "ptw", BITS(PT_PTW) },
	{ "pwr_evt", BITS(PT_PWR_EVT) },
	{}
};

const struct term *term_find(const struct term *table, const char *name)
{
	for (const struct term *term = table; term->name; term++) {
		if (!strcmp(term->name, name))
			return term;
	}
	return NULL;
}

const char *term_value_name(const struct term *term, u64 value)
{
	return term && term->values && value <= term->max ? term->values[value] : NULL;
}

u64 term_value(const struct term *term, const struct perf_event_attr *attr)
{
	const u64 words[TERM_NR_WORDS] = { attr->config, attr->config1, attr->config2 };

	return (words[term->word] & term_mask(term)) >> term->low;
}

int terms_check(const struct term *table, const struct perf_event_attr *attr,
		const struct term **culprit)
{
	u64 stray[TERM_NR_WORDS] = { attr->config, attr->config1, attr->config2 };
	const struct term *refused = NULL;

	for (const struct term *term = table; term->name; term++) {
		u64 value = term_value(term, attr);

		stray[term->word] &= ~term_mask(term);
		if (term->help ? term->max && value > term->max : value)
			refused = term;
	}
	if (culprit)
		*culprit = refused;
	if (stray[0] || stray[1] || stray[2])
		return -EINVAL;
	if (refused)
		return refused->help ? -ERANGE : -EOPNOTSUPP;
	return 0;
}

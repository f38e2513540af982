// SPDX-License-Identifier: GPL-2.0
#include "user/lib/event/open.h"
#include "user/lib/event/sources.h"

/* A period that no PMU finds too short or too long. */
#define PROBE_PERIOD	1000003

static bool is_hardware(const char *pmu)
{
	return pmu_type(pmu) >= 0 && !pmu_is_module(pmu);
}

static bool cycles_can_sample(u64 branch_filter)
{
	const struct perf_event_attr attr = {
		.type = PERF_TYPE_HARDWARE,
		.size = sizeof(attr),
		.config = PERF_COUNT_HW_CPU_CYCLES,
		.sample_period = PROBE_PERIOD,
		.sample_type = branch_filter ? PERF_SAMPLE_BRANCH_STACK : 0,
		.branch_sample_type = branch_filter,
		.disabled = 1,
		.exclude_kernel = 1,
		.exclude_hv = 1,
	};

	return !event_probe(&attr);
}

/* The module claims cycles only with a branch stack or an address, and without a core PMU. */
const char *source_core_event(void)
{
	return cycles_can_sample(0) ? "cycles" : NULL;
}

const char *source_branch_event(void)
{
	return source_core_event() && cycles_can_sample(PERF_SAMPLE_BRANCH_ANY) ? "cycles" : NULL;
}

const char *source_memory_event(void)
{
	char terms[8];

	if (is_hardware("ibs_op"))
		return "ibs_op//";
	if (is_hardware("cpu") && pmu_read("cpu", "events/mem-loads", terms, sizeof(terms)))
		return "cpu/mem-loads,ldlat=30/P";
	return NULL;
}

const char *source_perf_memory_event(void)
{
	return source_memory_event() ?: is_hardware("arm_spe_0") ? "arm_spe_0//" : NULL;
}

const char *source_trace_event(void)
{
	return is_hardware("intel_pt") ? "intel_pt//" : NULL;
}

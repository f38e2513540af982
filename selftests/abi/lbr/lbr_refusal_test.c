// SPDX-License-Identifier: GPL-2.0
/* What ext_lbr refuses at open, and with which errno. */
// quick arm64: yes
#include <kselftest_harness.h>

#include "selftests/abi/events.h"
#include "uapi/pmu_ext.h"

#define MAX_BUDGET	"/sys/module/pmu_ext/parameters/max_budget"
#define BRANCH(name)	PERF_SAMPLE_BRANCH_##name
#define TERM(name, value) ((__u64)(value) << PMU_EXT_##name##_LOW)

static struct perf_event_attr lbr_attr(void)
{
	return pmu_attr("ext_lbr", NS_PER_MS, PERF_SAMPLE_BRANCH_STACK);
}

/* 0 if the event opens, or the errno. */
static int refusal(const struct perf_event_attr *attr)
{
	int fd = perf_open_self(attr);

	return fd < 0 ? -fd : close(fd);
}

static int with_terms(__u64 config, __u64 config1, __u64 config2)
{
	struct perf_event_attr attr = lbr_attr();

	attr.config = config;
	attr.config1 = config1;
	attr.config2 = config2;
	return refusal(&attr);
}

static int with_filter(unsigned int model, __u64 filter)
{
	struct perf_event_attr attr = lbr_attr();

	attr.config = TERM(LBR_MODEL, model);
	attr.branch_sample_type = filter;
	return refusal(&attr);
}

static int set_max_budget(const char *text)
{
	return -write_file(MAX_BUDGET, text);
}

TEST(terms_out_of_range)
{
	EXPECT_EQ(with_terms(TERM(LBR_DEPTH, 127) | TERM(LBR_SKIP, 4096), 16384, 0), 0);
	EXPECT_EQ(with_terms(TERM(LBR_DEPTH, 128), 0, 0), ERANGE);
	EXPECT_EQ(with_terms(TERM(LBR_SKIP, 4097), 0, 0), ERANGE);
	EXPECT_EQ(with_terms(0, 16385, 0), ERANGE);
	EXPECT_EQ(with_terms(TERM(LBR_MODEL, PMU_EXT_LBR_NR_MODELS), 0, 0), ERANGE);
	EXPECT_EQ(with_terms(0, 0, TERM(TRIGGER, PMU_EXT_NR_TRIGGERS)), ERANGE);
}

TEST(the_models_exist_on_x86_alone)
{
	for (unsigned int model = 1; model < PMU_EXT_LBR_NR_MODELS; model++)
		EXPECT_EQ(with_terms(TERM(LBR_MODEL, model), 0, 0), ON_X86 ? 0 : EOPNOTSUPP);
}

TEST(terms_without_meaning)
{
	EXPECT_EQ(with_terms(TERM(LBR_SKIP, 1) | TERM(LBR_NOSKIP, 1), 0, 0), EINVAL);
	EXPECT_EQ(with_terms(1ULL << 63, 0, 0), EINVAL);
	EXPECT_EQ(with_terms(0, 1ULL << 32, 0), EINVAL);
	EXPECT_EQ(with_terms(0, 0, 1), EINVAL);
}

TEST(filters_that_a_window_cannot_serve)
{
	const unsigned int skylake = PMU_EXT_LBR_MODEL_SKYLAKE;

	EXPECT_EQ(with_filter(0, BRANCH(ANY) | BRANCH(USER) | BRANCH(KERNEL)), 0);
	EXPECT_EQ(with_filter(0, BRANCH(ANY) | BRANCH(KERNEL)), EOPNOTSUPP);
	EXPECT_EQ(with_filter(0, BRANCH(CALL_STACK) | BRANCH(USER)), EOPNOTSUPP);
	EXPECT_EQ(with_filter(skylake, BRANCH(CALL_STACK) | BRANCH(USER)), EOPNOTSUPP);
	EXPECT_EQ(with_filter(0, BRANCH(ABORT_TX) | BRANCH(USER)), EOPNOTSUPP);
	EXPECT_EQ(with_filter(0, BRANCH(ANY) | BRANCH(IN_TX) | BRANCH(USER)), EOPNOTSUPP);
}

TEST(what_a_generation_refuses)
{
	const __u64 quiet = BRANCH(ANY) | BRANCH(USER) | BRANCH(NO_FLAGS);
	const __u64 haswell = TERM(LBR_MODEL, PMU_EXT_LBR_MODEL_HASWELL);

	if (!ON_X86)
		SKIP(return, "the models are of x86 CPUs");
	EXPECT_EQ(with_terms(haswell | TERM(LBR_DEPTH, 16), 0, 0), 0);
	EXPECT_EQ(with_terms(haswell | TERM(LBR_DEPTH, 17), 0, 0), ERANGE);
	EXPECT_EQ(with_filter(PMU_EXT_LBR_MODEL_SKYLAKE, quiet), 0);
	EXPECT_EQ(with_filter(PMU_EXT_LBR_MODEL_AMD, quiet), EOPNOTSUPP);
	EXPECT_EQ(with_filter(PMU_EXT_LBR_MODEL_SKYLAKE, quiet | BRANCH(CALL_STACK)), EINVAL);
}

TEST(a_stack_dump_with_a_branch_stack)
{
	struct perf_event_attr attr = lbr_attr();

	attr.sample_type |= PERF_SAMPLE_STACK_USER;
	attr.sample_stack_user = 64;
	EXPECT_EQ(refusal(&attr), EOPNOTSUPP);
}

#ifdef __x86_64__
TEST(xmm_registers)
{
	struct perf_event_attr attr = lbr_attr();

	attr.sample_type |= PERF_SAMPLE_REGS_INTR;
	attr.sample_regs_intr = 3ULL << PERF_REG_X86_XMM0;
	EXPECT_EQ(refusal(&attr), EOPNOTSUPP);
}
#endif

TEST(sigtrap)
{
	struct perf_event_attr attr = lbr_attr();

	attr.remove_on_exec = 1;
	if (!kernel_knows(&attr))
		SKIP(return, "this kernel has no sigtrap");
	EXPECT_EQ(refusal(&attr), 0);
	attr.sigtrap = 1;
	EXPECT_EQ(refusal(&attr), EOPNOTSUPP);
}

TEST(a_trigger_with_no_counter_never_falls_back)
{
	for (unsigned int trigger = 1; trigger < PMU_EXT_NR_TRIGGERS; trigger++)
		EXPECT_EQ(with_terms(0, 0, TERM(TRIGGER, trigger)), ENODEV);
}

TEST(only_root_raises_the_budget_ceiling)
{
	EXPECT_EQ(set_max_budget("1048577"), EINVAL);
	EXPECT_EQ(set_max_budget("0"), EINVAL);
	EXPECT_EQ(set_max_budget("20000\n"), 0);
	EXPECT_EQ(with_terms(0, 20000, 0), 0);
	/* The default follows a ceiling that is lowered. */
	EXPECT_EQ(set_max_budget("100"), 0);
	EXPECT_EQ(with_terms(0, 0, 0), 0);
	EXPECT_EQ(with_terms(0, 101, 0), ERANGE);
	EXPECT_EQ(set_max_budget("16384"), 0);

	become_nobody();
	EXPECT_EQ(set_max_budget("20000"), EACCES);
}

TEST_HARNESS_MAIN

// SPDX-License-Identifier: GPL-2.0
/* Both filter stages and the record formats, against values written out from the manuals. */
#include <linux/perf_event.h>

#include "arch/x86/lib/formats/lbr_record.h"
#include "kmod/lib/branch/filter.h"

#include <kselftest_harness.h>

#define NO		0xffffffff	/* Linux refuses the bit */
#define USER		PERF_SAMPLE_BRANCH_USER
#define KERNEL		PERF_SAMPLE_BRANCH_KERNEL
#define USER_IP		0x00007f0012345678ULL
#define KERNEL_IP	0xffffffff81000000ULL

/*
 * By bit of branch_sample_type: user, kernel, hv, any, any_call, any_ret, ind_call,
 * abort_tx, in_tx, no_tx, cond, call stack, ind_jmp, call, no_flags, no_cycles.
 */
static const u32 nehalem[LBR_NR_REQUEST_BITS] = {
	2, 1, 0, 0x1fc, 0x1d8, 0x1e0, 0x50, 0, 0, 0, 4, NO, 0x40, 0, 0, 0
};

static const u32 sandybridge[LBR_NR_REQUEST_BITS] = {
	2, 1, 0, 0x1fc, 0x118, 0x120, 0x10, 0, 0, 0, 4, NO, 0x40, 8, 0, 0
};

static const u32 haswell[LBR_NR_REQUEST_BITS] = {
	2, 1, 0, 0x1fc, 0x118, 0x120, 0x10, 0, 0, 0, 4, 0x238, 0x40, 8, 0, 0
};

static const u32 architectural[LBR_NR_REQUEST_BITS] = {
	4, 2, 0, 0x7f0000, 0x580000, 0x600000, 0x100000, 0, 0, 0, 0x10000, 0x380008,
	0x40000, 0x80000, 0, 0
};

static const u32 amd[LBR_NR_REQUEST_BITS] = {
	2, 1, 0, 0x1fc, 0x118, 0x120, 0x10, NO, NO, NO, 4, NO, 0x40, 8, NO, NO
};

/* The same for the software filter, as X86_BR_* bits. */
static const u32 software[LBR_NR_REQUEST_BITS] = {
	1, 2, 0, 0x29ffc, 0x8c54, 0xa8, 0x800, 0x1000, 0x2000, 0x4000, 0x100, 0x1080c,
	0x20000, 0x8004, 0, 0
};

static const struct generation {
	const u32 *rows;
	u32 invert;
	unsigned int depth;
} generations[PMU_EXT_LBR_NR_MODELS] = {
	[PMU_EXT_LBR_MODEL_EXACT]	= { sandybridge, 0x1ff, 127 },
	[PMU_EXT_LBR_MODEL_NEHALEM]	= { nehalem, 0x1ff, 16 },
	[PMU_EXT_LBR_MODEL_SANDYBRIDGE]	= { sandybridge, 0x1ff, 16 },
	[PMU_EXT_LBR_MODEL_HASWELL]	= { haswell, 0x1ff, 16 },
	[PMU_EXT_LBR_MODEL_SKYLAKE]	= { haswell, 0x1ff, 32 },
	[PMU_EXT_LBR_MODEL_ARCH]	= { architectural, 0, 32 },
	[PMU_EXT_LBR_MODEL_AMD]		= { amd, 0x1ff, 16 },
};

static u32 combine(const u32 *rows, u32 request)
{
	u32 value = 0;

	for (; request; request &= request - 1)
		value |= rows[__builtin_ctz(request)];
	return value;
}

static int expected_error(const struct generation *generation, u32 request)
{
	if (request < 8)
		return -EINVAL;
	if (generation->rows != amd && (request & 0x800) && (request & 0x7f8))
		return -EINVAL;
	return combine(generation->rows, request) == NO ? -EOPNOTSUPP : 0;
}

/* Returns the first request that @model gets wrong, or 0. */
static u32 first_wrong(const struct lbr_model *model, const struct generation *generation)
{
	for (u32 request = 1; request < BIT(LBR_NR_REQUEST_BITS); request++) {
		struct lbr_filter filter;
		int err = lbr_filter_init(&filter, model, request);

		if (err != expected_error(generation, request))
			return request;
		if (err)
			continue;
		if (filter.select != (combine(generation->rows, request) ^ generation->invert) ||
		    filter.classes != combine(software, request))
			return request;
	}
	return 0;
}

TEST(every_combination_for_every_model)
{
	for (unsigned int i = 0; i < PMU_EXT_LBR_NR_MODELS; i++) {
		EXPECT_EQ(first_wrong(&lbr_models[i], &generations[i]), 0)
			TH_LOG("model %d", (int)i);
		EXPECT_EQ(lbr_models[i].depth, generations[i].depth);
	}
}

TEST(a_planted_wrong_map_is_found)
{
	struct lbr_model model = lbr_models[PMU_EXT_LBR_MODEL_HASWELL];
	u16 map[LBR_NR_REQUEST_BITS];

	memcpy(map, model.map, sizeof(map));
	map[PERF_SAMPLE_BRANCH_COND_SHIFT] = BIT(LBR_SELECT_REL_JMP);
	model.map = map;
	EXPECT_EQ(first_wrong(&model, &generations[PMU_EXT_LBR_MODEL_HASWELL]),
		  PERF_SAMPLE_BRANCH_COND);
}

TEST(bits_from_later_kernels_are_refused)
{
	struct lbr_filter filter;

	EXPECT_EQ(lbr_filter_init(&filter, lbr_models, USER | PERF_SAMPLE_BRANCH_ANY | BIT(19)),
		  -EOPNOTSUPP);
}

static enum lbr_class apply(u64 request, struct lbr_candidate candidate)
{
	struct lbr_filter filter;

	if (lbr_filter_init(&filter, &lbr_models[PMU_EXT_LBR_MODEL_SKYLAKE], request))
		abort();
	return lbr_filter_apply(&filter, &candidate);
}

static struct lbr_candidate branch(u64 from, u64 to, enum engine_branch_class source)
{
	return (struct lbr_candidate){ .from = from, .to = to, .source = source };
}

TEST(privilege_is_the_targets_and_kernel_sources_need_it_too)
{
	const u64 any = PERF_SAMPLE_BRANCH_ANY;
	struct lbr_candidate syscall = branch(USER_IP, KERNEL_IP, BRANCH_SYSCALL);
	struct lbr_candidate sysret = branch(KERNEL_IP, USER_IP, BRANCH_SYSRET);

	EXPECT_EQ(apply(any | USER, syscall), LBR_CLASS_NONE);
	EXPECT_EQ(apply(any | KERNEL, syscall), LBR_CLASS_SYSCALL);
	EXPECT_EQ(apply(any | USER, sysret), LBR_CLASS_NONE);
	EXPECT_EQ(apply(any | KERNEL, sysret), LBR_CLASS_NONE);
	EXPECT_EQ(apply(any | USER | KERNEL, sysret), LBR_CLASS_SYSRET);
}

TEST(a_source_that_is_no_branch_is_an_interrupt_or_goes)
{
	const u64 all = PERF_SAMPLE_BRANCH_ANY | USER | KERNEL;

	EXPECT_EQ(apply(all, branch(USER_IP, KERNEL_IP, BRANCH_NONE)), LBR_CLASS_IRQ);
	EXPECT_EQ(apply(all, branch(USER_IP, KERNEL_IP, BRANCH_JCC)), LBR_CLASS_IRQ);
	EXPECT_EQ(apply(all, branch(USER_IP, USER_IP, BRANCH_NONE)), LBR_CLASS_NONE);
}

TEST(transaction_states_count_only_when_asked_for)
{
	const u64 cond = PERF_SAMPLE_BRANCH_COND | USER;
	struct lbr_candidate inside = branch(USER_IP, USER_IP, BRANCH_JCC);

	inside.in_tx = true;
	EXPECT_EQ(apply(cond, inside), LBR_CLASS_JCC);
	EXPECT_EQ(apply(cond | PERF_SAMPLE_BRANCH_IN_TX, inside), LBR_CLASS_JCC);
	EXPECT_EQ(apply(cond | PERF_SAMPLE_BRANCH_NO_TX, inside), LBR_CLASS_NONE);
	inside.abort = true;
	EXPECT_EQ(apply(cond, inside), LBR_CLASS_NONE);
	EXPECT_EQ(apply(USER | PERF_SAMPLE_BRANCH_ABORT_TX, inside), LBR_CLASS_ABORT);
}

TEST(records_as_hardware_lays_them_out)
{
	static const struct {
		enum lbr_format format;
		struct lbr_record record;
		bool in_tx, abort;
		enum engine_branch_class source;
	} cases[] = {
		{ LBR_FORMAT_BARE, { KERNEL_IP, USER_IP, 0 }, 0, 0, 0 },
		{ LBR_FORMAT_FLAGS, { 0x7fffffff81000000, USER_IP, 0 }, 0, 0, 0 },
		{ LBR_FORMAT_FLAGS_TX, { 0x5fffffff81000000, USER_IP, 0 }, 1, 0, 0 },
		{ LBR_FORMAT_FLAGS_TX, { 0xbfffffff81000000, USER_IP, 0 }, 0, 1, 0 },
		{ LBR_FORMAT_INFO, { KERNEL_IP, USER_IP, 0xc000000000000012 }, 1, 0, 0 },
		{ LBR_FORMAT_ARCH, { KERNEL_IP, USER_IP, 0x13ULL << 56 }, 0, 0,
		  BRANCH_IND_CALL },
		{ LBR_FORMAT_ARCH, { KERNEL_IP, USER_IP, 0x08ULL << 56 }, 0, 0, BRANCH_NONE },
		{ LBR_FORMAT_AMD, { 0x83ffffff81000000, 0x80007f0012345678, 0 }, 0, 0, 0 },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		struct lbr_candidate read = {};

		ASSERT_TRUE(lbr_record_read(&cases[i].record, cases[i].format, &read));
		EXPECT_EQ(read.from, KERNEL_IP);
		EXPECT_EQ(read.to, USER_IP);
		EXPECT_EQ(read.in_tx, cases[i].in_tx);
		EXPECT_EQ(read.abort, cases[i].abort);
		EXPECT_EQ(read.source, cases[i].source);
	}
}

TEST(empty_and_discarded_records_are_dropped)
{
	struct lbr_record empty = {}, invalid = { USER_IP, USER_IP, 0 };
	struct lbr_record discard = { USER_IP, USER_IP | 0xaULL << 60, 0 };
	struct lbr_candidate read;

	EXPECT_FALSE(lbr_record_read(&empty, LBR_FORMAT_INFO, &read));
	EXPECT_FALSE(lbr_record_read(&invalid, LBR_FORMAT_AMD, &read));
	EXPECT_FALSE(lbr_record_read(&discard, LBR_FORMAT_AMD, &read));
}

TEST(written_records_carry_the_documented_bits)
{
	struct engine_branch ret = { .from = USER_IP, .to = 0x1000, .class = BRANCH_RET };
	struct lbr_record record;

	lbr_record_write(&record, LBR_FORMAT_ARCH, &ret);
	EXPECT_EQ(record.info, 0x0500000000000000);
	lbr_record_write(&record, LBR_FORMAT_AMD, &ret);
	EXPECT_EQ(record.to, 0x8000000000001000);
	EXPECT_EQ(record.from, USER_IP);
}

TEST_HARNESS_MAIN

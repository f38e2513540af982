// SPDX-License-Identifier: GPL-2.0
/* The way from a window to a sample, on code and data of this process. */
#include <stdlib.h>

#include "arch/x86/lib/x86.h"
#include "kmod/lib/branch/first_stack.h"
#include "kmod/lib/sample.h"
#include "kmod/lib/terms.h"
#include "kselftest_harness.h"

#define CALLER		0x4321

#define SNIPPET(name, code) \
	static __attribute__((naked)) void name(void) { asm(code); }

SNIPPET(touch_nothing, "1: incq %rax; jmp 1b")
SNIPPET(load_first, "1: movq (%rdi,%rbx,8), %rax; incq %rbx; jmp 1b")
SNIPPET(store_second, "1: incq %rbx; movq %rax, (%rdi); jmp 1b")

static u64 data[512] __aligned(ENGINE_PAGE_SIZE);
static u64 frame[2] = { 0, CALLER };

static enum pmu_ext_stop map_own_page(struct engine_host *host, u64 addr,
				      enum engine_page_right right, struct engine_page *page)
{
	*page = (struct engine_page){ (const u8 *)(addr & -ENGINE_PAGE_SIZE), right };
	return addr < ENGINE_PAGE_SIZE ? PMU_EXT_STOP_PAGE_ABSENT : PMU_EXT_STOP_NONE;
}

static const struct sample *take(void (*code)(void), u64 fields, u64 config)
{
	const struct perf_event_attr attr = {
		.sample_type = fields | PERF_SAMPLE_CALLCHAIN,
		.branch_sample_type = PERF_SAMPLE_BRANCH_ANY,
		.config = config,
	};
	const struct engine_regs regs = {
		.ip = (u64)code,
		.gpr[X86_RDI] = (u64)data,
		.gpr[X86_RBP] = (u64)frame,
	};
	struct sampler *sampler = memset(aligned_alloc(64, sampler_size()), 0, sampler_size());
	struct engine_host host = { .map_page = map_own_page };
	struct sample_request request;
	static struct sample sample;

	if (sample_request_user(&request, &attr))
		abort();
	sampler_init(sampler, 1);
	sample_take(sampler, &host, &regs, &request, &sample);
	free(sampler);
	return &sample;
}

static unsigned int operation(const struct sample *sample)
{
	union perf_mem_data_src source = { .val = sample->data.data_src };

	return source.mem_op;
}

TEST(every_kind_of_sample_has_its_callers)
{
	static const u64 kinds[] = {
		0, PERF_SAMPLE_ADDR, PERF_SAMPLE_BRANCH_STACK,
		PERF_SAMPLE_ADDR | PERF_SAMPLE_BRANCH_STACK,
	};

	for (size_t i = 0; i < 2 * ARRAY_SIZE(kinds); i++) {
		const struct sample *sample = take(i % 2 ? load_first : touch_nothing,
						   kinds[i / 2], 0);

		ASSERT_EQ(3, sample->chain.nr);
		EXPECT_EQ(sample->regs.ip, sample->chain.ip[1]);
		EXPECT_EQ(CALLER, sample->chain.ip[2]);
	}
}

TEST(beside_branches_the_address_is_that_of_the_instruction_at_the_ip)
{
	const u64 fields = PERF_SAMPLE_ADDR | PERF_SAMPLE_BRANCH_STACK;
	const struct sample *sample = take(load_first, fields, 0);

	EXPECT_EQ(32, sample->branches.nr);
	EXPECT_EQ((u64)load_first, sample->regs.ip);
	EXPECT_EQ((u64)&data[32], sample->data.addr);
	EXPECT_EQ(PERF_MEM_OP_LOAD, operation(sample));

	sample = take(load_first, fields, PMU_EXT_TERM_MASK(PMU_EXT_LBR_BALANCE));
	EXPECT_EQ((u64)&data[sample->branches.nr], sample->data.addr);

	sample = take(store_second, fields, 0);
	EXPECT_EQ(0, sample->data.addr);
	EXPECT_EQ(PERF_MEM_OP_NA, operation(sample));
}

TEST(no_two_terms_of_a_table_share_a_bit_or_a_name)
{
	const struct term *const tables[] = { lbr_terms, ibs_terms, pt_terms };

	for (size_t i = 0; i < ARRAY_SIZE(tables); i++) {
		u64 taken[TERM_NR_WORDS] = {};

		for (const struct term *term = tables[i]; term->name; term++) {
			EXPECT_EQ(0, taken[term->word] & term_mask(term));
			EXPECT_TRUE(term == term_find(tables[i], term->name));
			EXPECT_LE(term->max, term_mask(term) >> term->low);
			taken[term->word] |= term_mask(term);
			for (u32 value = 0; term->values && value <= term->max; value++)
				EXPECT_TRUE(term_value_name(term, value));
		}
	}
}

TEST(each_process_begins_with_a_stack)
{
	struct first_stack state = {};

	for (u32 pid = 1; pid < 1000; pid++) {
		EXPECT_FALSE(first_stack_admits(&state, pid, false, 0));
		EXPECT_FALSE(first_stack_admits(&state, pid, true, 0));
		EXPECT_TRUE(first_stack_admits(&state, pid, true, 1));
		EXPECT_TRUE(first_stack_admits(&state, pid, false, 0));
		EXPECT_TRUE(first_stack_admits(&state, 0, false, 0));
	}
}

TEST(a_process_with_no_stacks_is_not_lost)
{
	struct first_stack state = {};
	int user = 0, kernel = 0, kernel_thread = 0;

	for (int i = 0; i < 10000; i++) {
		user += !first_stack_admits(&state, 1, true, 0);
		kernel += !first_stack_admits(&state, 2, false, 0);
		kernel_thread += !first_stack_admits(&state, 0, false, 0);
	}
	EXPECT_EQ(64, user);
	EXPECT_EQ(4096, kernel);
	EXPECT_EQ(4096, kernel_thread);
}

TEST_HARNESS_MAIN

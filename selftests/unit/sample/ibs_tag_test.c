// SPDX-License-Identifier: GPL-2.0
/* Tagging, on code and data of this process. Timings are scripted. */
#include <assert.h>
#include <linux/perf_event.h>
#include <stdlib.h>

#include "arch/x86/lib/formats/ibs_regs.h"
#include "arch/x86/lib/x86.h"
#include "kmod/lib/access/source.h"
#include "kmod/lib/access/tag.h"
#include "kselftest_harness.h"
#include "selftests/unit/sample/ibs_decode.h"

#define PHYSICAL_OFFSET		0x5000
#define RAM_CYCLES		300

/* Each snippet finds the data at %rdi. */
#define SNIPPET(name, code) \
	static __attribute__((naked)) void name(void) { asm(code "; syscall"); }

SNIPPET(load_byte, "movzbl 3(%rdi), %eax")
SNIPPET(store_word, "movw %ax, 10(%rdi)")
SNIPPET(locked_add, "lock addl $1, 20(%rdi)")
SNIPPET(load_across_pages, "movq 4092(%rdi), %rax")
SNIPPET(copy_quad, "movsq")
SNIPPET(fill_words, "movl $100, %ecx; rep stosw")
SNIPPET(copy_bytes, "movl $200, %ecx; rep movsb")
SNIPPET(no_access, "leaq 8(%rdi), %rax")
SNIPPET(call_next, "call 1f; nop; 1:")
SNIPPET(nothing, "")
SNIPPET(count_up, "1: incq %rbx; movq (%rdi,%rbx,8), %rax; jmp 1b")
SNIPPET(three_to_one, "1: addl (%rdi), %eax; addl 4(%rdi), %eax; addl 8(%rdi), %eax;"
		      "addl 64(%rdi), %eax; movl %eax, 128(%rdi); jmp 1b")
SNIPPET(walk_lines, "1: movq (%rdi), %rax; addq $64, %rdi; jmp 1b")
SNIPPET(two_lines_twice, "movb (%rdi), %al; movb 64(%rdi), %al; movb 65(%rdi), %al")

static u8 data[16 * ENGINE_PAGE_SIZE] __aligned(ENGINE_PAGE_SIZE);
static struct hitm_set hitm_sets[16];
static struct hitm_table hitm_table = { hitm_sets, ARRAY_SIZE(hitm_sets) };
static struct hot_lines hot_lines;
static int scripted_cycles;

static const struct latency_classes coarse_clock = {
	.usable = true,
	.levels[MEM_LEVEL_L3] = { true, 26, 150 },
	.levels[MEM_LEVEL_RAM] = { true, 151, 5000 },
	.near = 25,
};

static enum pmu_ext_stop map_own_page(struct engine_host *host, u64 addr,
				      enum engine_page_right right, struct engine_page *page)
{
	*page = (struct engine_page){ (const u8 *)(addr & -ENGINE_PAGE_SIZE), right };
	return PMU_EXT_STOP_NONE;
}

static u64 physical(const u8 *bytes)
{
	return bytes - data + PHYSICAL_OFFSET;
}

static int time_as_scripted(u64 addr)
{
	return scripted_cycles;
}

FIXTURE(tag) {
	struct engine *engine;
	struct ibs_tagger *tagger;
	struct ibs_request request;
	struct ibs_op op;
	struct pmu_ext_ibs_regs ibs;
	struct ibs_sample sample;
	union perf_mem_data_src source;
	enum pmu_ext_stop stop;
};

FIXTURE_SETUP(tag)
{
	self->engine = aligned_alloc(64, engine_size());
	memset(self->engine, 0, engine_size());
	engine_init(self->engine);
	self->tagger = malloc(IBS_TAGGER_MAX_SIZE);
	self->request = (struct ibs_request){ .budget = 256, .physical = physical };
}

FIXTURE_TEARDOWN(tag)
{
	free(self->tagger);
	free(self->engine);
}

/* Runs one window, and returns the sampled address as an offset into the data. */
static u64 sample(FIXTURE_DATA(tag) *self, void (*code)(void))
{
	struct engine_host host = { .map_page = map_own_page };
	struct engine_regs regs = {
		.ip = (u64)code,
		.gpr[X86_RDI] = (u64)data,
		.gpr[X86_RSI] = (u64)data + 512,
		.gpr[X86_RSP] = (u64)data + 1024,
	};
	struct data_access fields;

	self->request.seed++;
	self->stop = ibs_tag(self->tagger, self->engine, &host, &regs, &self->request, &self->op);
	ibs_regs_encode(&self->ibs, &self->op, &self->request);
	ibs_decode(&self->ibs, IBS_TRAITS_EMULATED, &self->sample);
	/* Whoever decodes the raw registers must get the sample's own fields. */
	data_access_describe(&fields, &self->op);
	assert(fields.addr == self->sample.addr && fields.phys_addr == self->sample.phys_addr &&
	       fields.data_src == self->sample.data_src && fields.weight == self->sample.weight &&
	       fields.weight == self->sample.weight_struct);
	self->source.val = self->sample.data_src;
	return self->sample.addr - (u64)data;
}

static void script_timing(FIXTURE_DATA(tag) *self, int cycles)
{
	self->request.time_load = time_as_scripted;
	self->request.classes = &coarse_clock;
	self->request.hot = &hot_lines;
	scripted_cycles = cycles;
}

TEST_F(tag, address_width_and_kind)
{
	static const struct {
		void (*code)(void);
		unsigned int offset, width, op, lock;
	} cases[] = {
		{ load_byte, 3, 1, PERF_MEM_OP_LOAD, PERF_MEM_LOCK_NA },
		{ store_word, 10, 2, PERF_MEM_OP_STORE, PERF_MEM_LOCK_NA },
		{ locked_add, 20, 4, PERF_MEM_OP_LOAD, PERF_MEM_LOCK_LOCKED },
		{ load_across_pages, 4092, 8, PERF_MEM_OP_LOAD, PERF_MEM_LOCK_NA },
		{ call_next, 1016, 8, PERF_MEM_OP_STORE, PERF_MEM_LOCK_NA },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		EXPECT_EQ(cases[i].offset, sample(self, cases[i].code));
		EXPECT_EQ((u64)cases[i].code, self->sample.ip);
		EXPECT_EQ(cases[i].width, self->sample.width);
		EXPECT_TRUE(self->source.mem_op == cases[i].op);
		EXPECT_TRUE(self->source.mem_lock == cases[i].lock);
		EXPECT_TRUE(self->source.mem_lvl == PERF_MEM_LVL_NA);
		EXPECT_EQ(cases[i].code == load_across_pages,
			  !!(self->ibs.data3 & PMU_EXT_IBS_DATA3_MISALIGNED));
		EXPECT_EQ(PMU_EXT_STOP_SYSCALL, self->stop);
	}
}

TEST_F(tag, no_access_has_no_address)
{
	self->request.report_physical = true;
	sample(self, no_access);
	EXPECT_EQ(1, self->op.selected);
	EXPECT_EQ(0, self->ibs.data3 | self->ibs.lin_addr | self->ibs.phys_addr);
}

TEST_F(tag, an_empty_window_gives_no_exact_ip)
{
	sample(self, load_byte);
	sample(self, nothing);
	EXPECT_EQ(0, self->op.selected);
	EXPECT_FALSE(self->sample.ip_valid);
	EXPECT_EQ(0, self->ibs.data3);
}

TEST_F(tag, a_physical_address_only_on_request)
{
	sample(self, load_byte);
	EXPECT_EQ(0, self->ibs.phys_addr);
	EXPECT_FALSE(self->sample.phys_addr_valid);
	self->request.report_physical = true;
	sample(self, load_byte);
	EXPECT_EQ(PHYSICAL_OFFSET + 3, self->sample.phys_addr);
}

TEST_F(tag, a_branch_has_its_target)
{
	sample(self, call_next);
	EXPECT_EQ(PMU_EXT_IBS_DATA_BRANCH | PMU_EXT_IBS_DATA_TAKEN, self->ibs.data);
	EXPECT_EQ((u64)call_next + 6, self->ibs.br_target);
}

TEST_F(tag, the_filter_chooses_between_an_instructions_accesses)
{
	self->request.filter = (struct ibs_filter){ .loads = true };
	EXPECT_EQ(512, sample(self, copy_quad));
	sample(self, store_word);
	EXPECT_EQ(0, self->op.selected);

	self->request.filter = (struct ibs_filter){ .stores = true };
	EXPECT_EQ(0, sample(self, copy_quad));
	EXPECT_EQ(20, sample(self, locked_add));
	EXPECT_TRUE(self->source.mem_op == PERF_MEM_OP_STORE);
	sample(self, load_byte);
	EXPECT_EQ(0, self->op.selected);
}

TEST_F(tag, a_string_operation_reports_its_first_element)
{
	self->request.filter = (struct ibs_filter){ .loads = true, .stores = true };
	for (int i = 0; i < 20; i++) {
		u64 offset = sample(self, copy_bytes);

		EXPECT_EQ(self->source.mem_op == PERF_MEM_OP_LOAD ? 512 : 0, offset);
		EXPECT_EQ(1, self->sample.width);
		EXPECT_EQ(0, sample(self, fill_words));
		EXPECT_EQ(2, self->sample.width);
	}
}

TEST_F(tag, the_draw_is_even_and_the_registers_precede_the_instruction)
{
	unsigned int hits[10] = {};

	self->request.filter.loads = true;
	self->request.budget = 3 * ARRAY_SIZE(hits);
	for (int i = 0; i < 10000; i++) {
		u64 index = sample(self, count_up) / 8;

		ASSERT_EQ(index, self->op.regs.gpr[X86_RBX]);
		ASSERT_EQ(self->sample.ip, self->op.regs.ip);
		hits[index - 1]++;
	}
	for (size_t i = 0; i < ARRAY_SIZE(hits); i++)
		EXPECT_LT(abs((int)hits[i] - 1000), 120);
}

/* Most of such a window is skipped, by a draw of its own. */
TEST_F(tag, the_draw_is_even_over_a_long_window)
{
	for (int loads = 0; loads < 2; loads++) {
		unsigned int hits[16] = {};

		self->request.filter.loads = loads;
		self->request.budget = 240;
		for (int i = 0; i < 4000; i++) {
			u64 step, laps;

			sample(self, count_up);
			ASSERT_TRUE(!loads || self->op.selected == 80);
			step = self->op.regs.ip != (u64)count_up;
			laps = self->op.regs.gpr[X86_RBX] - step;
			hits[laps / 5]++;
		}
		for (size_t i = 0; i < ARRAY_SIZE(hits); i++)
			EXPECT_LT(abs((int)hits[i] - 250), 62);
	}
}

TEST_F(tag, accesses_keep_their_ratio)
{
	unsigned int hits[3] = {};

	self->request.filter = (struct ibs_filter){ .loads = true, .stores = true };
	for (int i = 0; i < 5000; i++)
		hits[sample(self, three_to_one) / IBS_LINE_SIZE]++;
	EXPECT_LT(abs((int)hits[0] - 3000), 150);
	EXPECT_LT(abs((int)hits[1] - 1000), 100);
	EXPECT_LT(abs((int)hits[2] - 1000), 100);
}

TEST_F(tag, first_only_stays_at_the_interrupted_instruction)
{
	self->request.first_only = true;
	for (int i = 0; i < 20; i++)
		EXPECT_EQ(0, sample(self, three_to_one));
}

TEST_F(tag, only_the_first_touch_of_a_line_misses)
{
	script_timing(self, RAM_CYCLES);
	for (int i = 0; i < 30; i++) {
		bool again = sample(self, two_lines_twice) == 65;

		EXPECT_EQ(again ? 0 : RAM_CYCLES, self->sample.weight);
		EXPECT_TRUE(self->source.mem_lvl_num ==
			    (again ? PERF_MEM_LVLNUM_L1 : PERF_MEM_LVLNUM_RAM));
	}
}

TEST_F(tag, least_latency_and_l3_misses)
{
	script_timing(self, 100);
	self->request.filter = (struct ibs_filter){ .loads = true, .min_latency = 100 };
	sample(self, two_lines_twice);
	EXPECT_EQ(2, self->op.selected);
	EXPECT_TRUE(self->source.mem_lvl_num == PERF_MEM_LVLNUM_L3);
	self->request.filter.min_latency++;
	sample(self, two_lines_twice);
	EXPECT_EQ(0, self->op.selected);

	self->request.filter = (struct ibs_filter){ .loads = true, .l3_miss_only = true };
	sample(self, two_lines_twice);
	EXPECT_EQ(0, self->op.selected);
	scripted_cycles = RAM_CYCLES;
	sample(self, two_lines_twice);
	EXPECT_EQ(2, self->op.selected);
}

TEST_F(tag, without_timing_those_filters_are_ignored)
{
	static const struct latency_classes unusable;

	script_timing(self, RAM_CYCLES);
	self->request.classes = &unusable;
	self->request.filter = (struct ibs_filter){ true, false, true, 1000 };
	sample(self, two_lines_twice);
	EXPECT_EQ(3, self->op.selected);
	EXPECT_EQ(0, self->sample.weight);
	EXPECT_TRUE(self->source.mem_lvl == PERF_MEM_LVL_NA);
}

TEST_F(tag, a_near_timing_means_l1_once_the_line_is_hot)
{
	script_timing(self, 12);
	for (int i = 0; i < 6; i++) {
		sample(self, load_byte);
		EXPECT_TRUE(self->source.mem_lvl_num ==
			    (i < 3 ? PERF_MEM_LVLNUM_NA : PERF_MEM_LVLNUM_L1));
		EXPECT_EQ(0, self->sample.weight);
	}
	scripted_cycles = RAM_CYCLES;
	sample(self, load_byte);
	EXPECT_TRUE(self->source.mem_lvl_num == PERF_MEM_LVLNUM_RAM);
}

TEST_F(tag, the_lines_in_a_window_are_bounded)
{
	script_timing(self, RAM_CYCLES);
	self->request.filter.loads = true;
	self->request.budget = 3000;
	sample(self, walk_lines);
	EXPECT_EQ(PMU_EXT_STOP_ENOUGH, self->stop);
	EXPECT_GT(self->op.selected, 100);
	EXPECT_LE(self->op.selected, 128);
}

/* Whether a load is HITM on CPU 1 after @code has run twice on CPU 0. */
static bool hitm_after(FIXTURE_DATA(tag) *self, void (*code)(void))
{
	memset(hitm_sets, 0, sizeof(hitm_sets));
	self->request.hitm = &hitm_table;
	self->request.window = (struct hitm_window){ .thread = 1, .cpu = 0 };
	sample(self, code);
	sample(self, code);
	self->request.window = (struct hitm_window){ .thread = 2, .cpu = 1 };
	sample(self, load_byte);
	return self->source.mem_snoop == PERF_MEM_SNOOP_HITM;
}

TEST_F(tag, hitm_follows_another_cpus_store_and_is_at_l3)
{
	EXPECT_TRUE(hitm_after(self, store_word));
	EXPECT_TRUE(self->source.mem_lvl == (PERF_MEM_LVL_L3 | PERF_MEM_LVL_HIT));
	EXPECT_FALSE(hitm_after(self, load_byte));
	EXPECT_FALSE(hitm_after(self, call_next));
}

TEST_F(tag, a_line_timed_in_this_core_is_not_hitm)
{
	script_timing(self, 0);
	EXPECT_FALSE(hitm_after(self, store_word));
	script_timing(self, RAM_CYCLES);
	EXPECT_TRUE(hitm_after(self, store_word));
	EXPECT_EQ(RAM_CYCLES, self->sample.weight);
}

TEST_HARNESS_MAIN

// SPDX-License-Identifier: GPL-2.0
/* Windows over a known loop in this process, through the ring of every model. */
#include "arch/x86/lib/x86.h"
#include "kmod/lib/branch/balance.h"
#include "kmod/lib/engine.h"
#include "selftests/abi/circuit.h"

#include <kselftest_harness.h>

#define ANY		PERF_SAMPLE_BRANCH_ANY
#define CLASS_BITS	0x3478		/* any, any_call, any_ret, ind_call, cond, ind_jmp, call */
#define PROLOGUE_INSNS	6
#define RETURN_ADDRESS	0x4321

static u64 stack[512] __aligned(4096);

static enum pmu_ext_stop map_own_page(struct engine_host *host, u64 addr,
				      enum engine_page_right right, struct engine_page *page)
{
	if (addr < ENGINE_PAGE_SIZE)
		return PMU_EXT_STOP_PAGE_ABSENT;
	page->bytes = (const u8 *)(addr & -ENGINE_PAGE_SIZE);
	page->rights = right;
	return PMU_EXT_STOP_NONE;
}

struct window {
	enum pmu_ext_stop stop;
	struct engine_regs end;
	u32 insns;
	unsigned int nr;
	struct perf_branch_entry entries[PMU_EXT_LBR_MAX_DEPTH];
};

FIXTURE(capture)
{
	struct engine *engine;
	struct engine_host host;
	struct perf_event_attr attr;
	unsigned long laps;
};

FIXTURE_SETUP(capture)
{
	self->engine = memset(aligned_alloc(64, engine_size()), 0, engine_size());
	engine_init(self->engine);
	self->host.map_page = map_own_page;
	self->attr.sample_type = PERF_SAMPLE_BRANCH_STACK;
	self->attr.branch_sample_type = PERF_SAMPLE_BRANCH_USER | ANY;
	self->laps = ~0UL;
}

FIXTURE_TEARDOWN(capture)
{
	free(self->engine);
}

static int run(FIXTURE_DATA(capture) *self, struct window *window)
{
	struct engine_regs regs = { .ip = (u64)circuit_run, .flags = 0x202 };
	struct lbr_request request;
	struct lbr_ring ring;
	int err = lbr_request_init(&request, &self->attr);

	if (err)
		return err;
	stack[256] = RETURN_ADDRESS;
	regs.gpr[X86_RSP] = (u64)&stack[256];
	regs.gpr[X86_RDI] = self->laps;
	engine_start(self->engine, &self->host, &regs, request.budget);
	window->stop = lbr_capture(&request, self->engine, &ring, window->entries, &window->nr);
	window->insns = engine_insns(self->engine);
	engine_get_regs(self->engine, &window->end);
	return 0;
}

static void set_window(struct perf_event_attr *attr, unsigned int skip, unsigned int depth)
{
	attr->config = 0;
	PMU_EXT_TERM_SET(attr, PMU_EXT_LBR_DEPTH, depth);
	PMU_EXT_TERM_SET(attr, PMU_EXT_LBR_SKIP, skip);
	PMU_EXT_TERM_SET(attr, PMU_EXT_LBR_NOSKIP, !skip);
}

TEST_F(capture, the_window_ends_after_skip_plus_depth)
{
	struct window window;

	for (unsigned int depth = 1; depth <= PMU_EXT_LBR_MAX_DEPTH; depth++) {
		for (unsigned int skip = 0; skip < 300; skip += 13) {
			unsigned int last = skip + depth - 1;

			set_window(&self->attr, skip, depth);
			ASSERT_EQ(run(self, &window), 0);
			ASSERT_EQ(window.stop, PMU_EXT_STOP_ENOUGH);
			ASSERT_EQ(window.nr, depth);
			ASSERT_EQ(window.entries[0].from,
				  circuit_lap[last % CIRCUIT_BRANCHES].from);
			ASSERT_EQ(window.end.gpr[X86_R8], 1 + last / CIRCUIT_BRANCHES);
			ASSERT_EQ(window.end.ip, window.entries[0].to);
			ASSERT_TRUE(circuit_follows(window.entries, window.nr, ANY));
		}
	}
}

TEST_F(capture, a_window_cut_short_keeps_its_newest_branches)
{
	struct window window;

	for (self->laps = 1; self->laps < 20; self->laps++) {
		set_window(&self->attr, 1000, 30);
		ASSERT_EQ(run(self, &window), 0);
		ASSERT_EQ(window.stop, PMU_EXT_STOP_SYSCALL);
		ASSERT_EQ(window.end.ip, (u64)circuit_exit);
		ASSERT_EQ(window.nr, MIN(30, self->laps * CIRCUIT_BRANCHES - 1));
		ASSERT_EQ(circuit_find(window.entries[0].from), CIRCUIT_BRANCHES - 2);
		ASSERT_TRUE(circuit_follows(window.entries, window.nr, ANY));
	}
}

TEST_F(capture, every_filter_fills_the_stack)
{
	struct window window;

	for (u64 bits = CLASS_BITS; bits; bits = (bits - 1) & CLASS_BITS) {
		u64 filter = bits | PERF_SAMPLE_BRANCH_USER | PERF_SAMPLE_BRANCH_TYPE_SAVE;

		self->attr.branch_sample_type = filter;
		ASSERT_EQ(run(self, &window), 0);
		ASSERT_EQ(window.nr, PMU_EXT_LBR_DEFAULT_DEPTH);
		ASSERT_TRUE(circuit_follows(window.entries, window.nr, filter));
	}
}

TEST_F(capture, planted_faults_are_no_piece_of_the_path)
{
	const u64 typed = ANY | PERF_SAMPLE_BRANCH_TYPE_SAVE;
	struct window window;

	ASSERT_EQ(run(self, &window), 0);
	EXPECT_FALSE(circuit_follows(window.entries, window.nr, typed));
	EXPECT_FALSE(circuit_follows(window.entries, window.nr, PERF_SAMPLE_BRANCH_ANY_CALL));
	window.entries[5] = window.entries[6];
	EXPECT_FALSE(circuit_follows(window.entries, window.nr, ANY));
}

/* Nehalem selects nothing for "call", so the direct calls are not in its ring at all. */
static u64 as_captured(unsigned int model, u64 filter)
{
	return model == PMU_EXT_LBR_MODEL_NEHALEM ? filter & ~PERF_SAMPLE_BRANCH_CALL : filter;
}

TEST_F(capture, each_model_leaves_the_newest_part_of_the_exact_stack)
{
	struct window exact, modelled;
	unsigned int shortened = 0;

	for (unsigned int model = 1; model < PMU_EXT_LBR_NR_MODELS; model++) {
		for (u64 bits = CLASS_BITS; bits; bits = (bits - 1) & CLASS_BITS) {
			const u64 always = PERF_SAMPLE_BRANCH_USER | PERF_SAMPLE_BRANCH_TYPE_SAVE;

			set_window(&self->attr, 5, 0);
			PMU_EXT_TERM_SET(&self->attr, PMU_EXT_LBR_MODEL, model);
			self->attr.config1 = 0;
			self->attr.branch_sample_type = bits | always;
			ASSERT_EQ(run(self, &modelled), 0);
			ASSERT_LE(modelled.nr, lbr_models[model].depth);
			ASSERT_EQ(!modelled.nr, !as_captured(model, bits));
			shortened += modelled.nr && modelled.nr < lbr_models[model].depth;

			/* The same window: it ends at the same instruction. */
			set_window(&self->attr, PMU_EXT_LBR_MAX_SKIP, PMU_EXT_LBR_MAX_DEPTH);
			self->attr.config1 = modelled.insns;
			self->attr.branch_sample_type = as_captured(model, bits) | always;
			ASSERT_EQ(run(self, &exact), 0);
			ASSERT_EQ(exact.end.ip, modelled.end.ip);
			ASSERT_GE(exact.nr, modelled.nr);
			ASSERT_EQ(memcmp(exact.entries, modelled.entries,
					 modelled.nr * sizeof(*exact.entries)), 0);
		}
		/* Among near branches, only Nehalem's mask lets too much through. */
		EXPECT_EQ(shortened > 0, model == PMU_EXT_LBR_MODEL_NEHALEM);
		shortened = 0;
	}
}

static void touch_for_balance(struct engine_host *host, const struct engine_access *access)
{
	lbr_balance_touch(host->observer, access->addr);
}

TEST_F(capture, balance_ends_at_the_first_branch_with_no_time_left)
{
	struct engine_regs regs = { .ip = (u64)circuit_run, .gpr[X86_RDI] = ~0UL };
	static struct lbr_balance balance;
	struct lbr_request request;
	struct window window;
	struct lbr_ring ring;

	regs.gpr[X86_RSP] = (u64)&stack[256];
	self->host.observer = &balance;
	for (unsigned int round = 2; round <= 2 * PMU_EXT_LBR_MAX_DEPTH; round++) {
		unsigned int depth = round / 2, branches = 0, cold_time;
		struct engine_branch branch;

		set_window(&self->attr, 0, depth);
		ASSERT_EQ(lbr_request_init(&request, &self->attr), 0);
		self->host.observe = touch_for_balance;
		engine_start(self->engine, &self->host, &regs, request.budget);
		/* Each salt comes twice, so the stack's lines are cold and then warm. */
		ASSERT_EQ(lbr_balance_capture(&balance, (u64)depth << 48, &request, self->engine,
					      &ring, window.entries, &window.nr),
			  PMU_EXT_STOP_ENOUGH);
		window.insns = engine_insns(self->engine);

		/* The same, one instruction at a time, with the lines as cold as they were. */
		if (balance.cold_lines)
			memset(balance.recent, 0, sizeof(balance.recent));
		balance.cold_lines = 0;
		engine_start(self->engine, &self->host, &regs, request.budget);
		do {
			ASSERT_EQ(engine_step(self->engine, &branch), PMU_EXT_STOP_NONE);
			branches += branch.taken;
			cold_time = 150 * balance.cold_lines;
		} while (!branch.taken || (branches < depth &&
					   branch.insns + 4 * branches + cold_time < 10 * depth));
		ASSERT_EQ(window.nr, branches);
		ASSERT_EQ(window.insns, branch.insns);
		ASSERT_TRUE(circuit_follows(window.entries, window.nr, ANY));
	}
}

TEST_F(capture, the_call_chain_includes_frames_that_only_the_window_has_made)
{
	struct window window;
	u64 ips[8];

	/* Just before the inner callee pops its frame pointer. */
	self->attr.config1 = PROLOGUE_INSNS + 7;
	ASSERT_EQ(run(self, &window), 0);
	ASSERT_EQ(window.stop, PMU_EXT_STOP_BUDGET);
	ASSERT_EQ(engine_unwind(self->engine, &window.end, ips, ARRAY_SIZE(ips)), 4);
	EXPECT_EQ(ips[0], window.end.ip);
	EXPECT_EQ(ips[1], circuit_lap[2].to);
	EXPECT_EQ(ips[2], circuit_lap[3].to);
	EXPECT_EQ(ips[3], RETURN_ADDRESS);
	EXPECT_EQ(stack[255] | stack[254], 0);
	EXPECT_EQ(engine_unwind(self->engine, &window.end, ips, 2), 2);
}

TEST_HARNESS_MAIN

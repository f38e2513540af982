// SPDX-License-Identifier: GPL-2.0
/* The known loop is what it claims to be, and a sample that is off in any field is caught. */
#include <asm/perf_regs.h>

#include "user/lib/selfcheck/cases.h"
#include "user/lib/selfcheck/match.h"

#include <kselftest_harness.h>

#define DEPTH	16

FIXTURE(loop) {
	struct known_loop loop;
	struct perf_event_attr attr;
	struct perf_sample sample;
	struct perf_branch_entry entries[DEPTH];
	u64 regs[PERF_REG_X86_64_MAX];
	u64 chain[2 + KNOWN_MAX_FRAMES];
	u64 stack_top;
	struct failure why;
};

FIXTURE_SETUP(loop)
{
	ASSERT_EQ(0, known_loop_start(&self->loop, NULL, &self->why));
	self->attr.branch_sample_type = PERF_SAMPLE_BRANCH_ANY;
}

FIXTURE_TEARDOWN(loop)
{
	known_loop_stop(&self->loop);
}

static u64 ip_at(const struct known_lap *lap, unsigned int index)
{
	return lap->steps[index % lap->nr_steps].regs[PERF_REG_X86_IP];
}

/* Makes the true sample for a step, by walking forward over the lap before it. */
static void describe(FIXTURE_DATA(loop) *self, unsigned int index)
{
	const struct known_lap *lap = self->loop.lap;
	const struct known_step *step = &lap->steps[index];

	for (unsigned int i = index; i < index + lap->nr_steps; i++) {
		if (!lap->steps[i % lap->nr_steps].taken)
			continue;
		memmove(self->entries + 1, self->entries, (DEPTH - 1) * sizeof(*self->entries));
		self->entries[0] = (struct perf_branch_entry){
			.from = ip_at(lap, i), .to = ip_at(lap, i + 1),
		};
	}
	memcpy(self->regs, step->regs, sizeof(self->regs));
	self->chain[0] = PERF_CONTEXT_USER;
	self->chain[1] = ip_at(lap, index);
	memcpy(self->chain + 2, step->callers, sizeof(step->callers));
	self->stack_top = step->stack_top;
	self->sample = (struct perf_sample){
		.fields = PERF_SAMPLE_REGS_INTR | PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_STACK_USER,
		.ip = ip_at(lap, index),
		.addr = step->accesses.operands[0].addr,
		.branches = self->entries,
		.nr_branches = DEPTH,
		.intr_regs = { PERF_SAMPLE_REGS_ABI_64, BIT(PERF_REG_X86_64_MAX) - 1, self->regs },
		.callchain = self->chain,
		.nr_callchain = 2 + step->nr_callers,
		.stack = &self->stack_top,
		.stack_size = sizeof(self->stack_top),
	};
}

static bool matches(FIXTURE_DATA(loop) *self)
{
	return !known_match_sample(&self->loop, &self->attr, &self->sample, &self->why);
}

TEST_F(loop, has_every_class_and_width)
{
	const struct known_lap *lap = self->loop.lap;
	unsigned int taken = 0, widths = 0, untaken = 0, deepest = 0, reads[2] = {};

	for (unsigned int index = 0; index < lap->nr_steps; index++) {
		const struct known_step *step = &lap->steps[index];

		taken |= step->taken ? BIT(step->class) : 0;
		untaken += step->class == INSN_COND && !step->taken;
		deepest = MAX(deepest, step->nr_callers);
		for (unsigned int i = 0; i < step->accesses.count; i++) {
			const struct insn_access *access = &step->accesses.operands[i];

			EXPECT_TRUE(access->addr_known);
			widths |= access->width;
			reads[0] += access->addr - self->loop.arrays[0] < KNOWN_ARRAY_SIZE;
			reads[1] += access->addr - self->loop.arrays[1] < KNOWN_ARRAY_SIZE;
		}
	}
	EXPECT_EQ(BIT(INSN_RETURN + 1) - BIT(INSN_COND), taken);
	EXPECT_EQ(1U | 2 | 4 | 8, widths);
	EXPECT_EQ(2U, deepest);
	EXPECT_LT(0U, untaken);
	EXPECT_LT(0U, reads[1]);
	EXPECT_EQ(3 * reads[1], reads[0]);
}

#define EXPECT_CAUGHT(change, words) do {				\
	describe(self, index);						\
	change;								\
	ASSERT_FALSE(matches(self));					\
	ASSERT_NE(NULL, strstr(self->why.text, words))			\
		TH_LOG("%s", self->why.text);				\
} while (0)

TEST_F(loop, every_true_sample_matches_and_no_planted_one)
{
	for (unsigned int index = 0; index < self->loop.lap->nr_steps; index++) {
		const struct insn_access *access = self->loop.lap->steps[index].accesses.operands;

		describe(self, index);
		ASSERT_TRUE(matches(self))
			TH_LOG("%s", self->why.text);

		EXPECT_CAUGHT(self->sample.ip = 1, "no instruction of the loop");
		EXPECT_CAUGHT(self->regs[PERF_REG_X86_R11]++, " is ");
		EXPECT_CAUGHT(self->regs[PERF_REG_X86_FLAGS] ^= 1, " is ");
		EXPECT_CAUGHT(self->sample.intr_regs.abi = PERF_SAMPLE_REGS_ABI_NONE, "ABI");
		EXPECT_CAUGHT(self->entries[3].from++, "entry 3");
		EXPECT_CAUGHT(self->entries[DEPTH - 1].to--, "entry 15");
		EXPECT_CAUGHT(self->entries[5] = self->entries[6], "entry 5");
		EXPECT_CAUGHT(self->entries[0].predicted = 1, "cannot be known");
		EXPECT_CAUGHT(self->attr.branch_sample_type = PERF_SAMPLE_BRANCH_COND, "entry");
		self->attr.branch_sample_type = PERF_SAMPLE_BRANCH_ANY;
		EXPECT_CAUGHT(self->chain[self->sample.nr_callchain - 1]++, "call chain");
		EXPECT_CAUGHT(self->sample.nr_callchain++, "call chain");
		EXPECT_CAUGHT(self->stack_top++, "stack dump");
		EXPECT_CAUGHT(self->sample.addr++, "do not fit");
		EXPECT_CAUGHT(self->sample.phys_addr = 1, "do not fit");
		if (!access->store)
			EXPECT_CAUGHT(self->sample.data_src = PERF_MEM_S(OP, STORE), "do not fit");
		if (!access->load)
			EXPECT_CAUGHT(self->sample.weight = 9, "do not fit");
	}
}

/* PSB, MODE.Exec, PSBEND, then TIP.PGE at @from, and FUP at @to with TIP.PGD. */
static size_t write_burst(u8 *trace, u64 from, u64 to, u8 tnt)
{
	u8 *at = trace;

	for (int i = 0; i < 8; i++)
		at = mempcpy(at, "\x02\x82", 2);
	at = mempcpy(at, "\x99\x01\x02\x23\xd1", 5);
	at = mempcpy(at, &from, sizeof(from));
	*at++ = tnt;
	*at++ = 0xdd;
	at = mempcpy(at, &to, sizeof(to));
	*at++ = 0x01;
	return at - trace;
}

TEST_F(loop, trace_off_the_path_is_caught)
{
	const struct known_lap *lap = self->loop.lap;
	unsigned int jne = 0;
	u8 trace[64];
	size_t size;

	size = write_burst(trace, ip_at(lap, 0), ip_at(lap, 10), 0);
	EXPECT_EQ(10, known_match_trace(&self->loop, trace, size, &self->why));

	/* The branch after the even turns' jump is always taken. Say that it is not. */
	while (lap->steps[jne].class != INSN_JUMP || ip_at(lap, jne + 1) != ip_at(lap, jne) + 2)
		jne++;
	jne += 2;
	size = write_burst(trace, ip_at(lap, jne), ip_at(lap, jne + 2), 0x06);
	EXPECT_EQ(2, known_match_trace(&self->loop, trace, size, &self->why));
	size = write_burst(trace, ip_at(lap, jne), ip_at(lap, jne) + 10, 0x04);
	EXPECT_EQ(-1, known_match_trace(&self->loop, trace, size, &self->why));
	EXPECT_NE(NULL, strstr(self->why.text, "leaves the path"))
		TH_LOG("%s", self->why.text);
}

static bool passes(const char *name, struct trial trial)
{
	struct failure why;

	for (trial.spec = known_cases; !strstr(trial.spec->name ?: "", name); trial.spec++)
		;
	return !trial_conclude(&trial, &why);
}

#define PASSES(name, ...) passes(name, (struct trial){ __VA_ARGS__ })

TEST(wrong_totals_fail)
{
	EXPECT_TRUE(PASSES("stack alone", .run.samples = 32, .complete = 31));
	EXPECT_FALSE(PASSES("stack alone", .run.samples = 32, .complete = 16));
	EXPECT_FALSE(PASSES("ibs loads", .run.samples = 32, .complete = 32, .unwanted = 1));
	EXPECT_TRUE(PASSES("periods", .periods = 900, .reference = 1000));
	EXPECT_FALSE(PASSES("periods", .periods = 400, .reference = 1000));
	EXPECT_FALSE(PASSES("periods", .periods = 2000, .reference = 1000));
	EXPECT_TRUE(PASSES("3:1", .in_array = { 250, 90 }));
	EXPECT_FALSE(PASSES("3:1", .in_array = { 170, 170 }));
	EXPECT_FALSE(PASSES("3:1", .in_array = { 0, 0 }));
	EXPECT_TRUE(PASSES("HITM", .shared_hitms = 3));
	EXPECT_FALSE(PASSES("HITM", .shared_hitms = 3, .other_hitms = 1));
	EXPECT_FALSE(PASSES("HITM", .shared_hitms = 0));
}

TEST_HARNESS_MAIN

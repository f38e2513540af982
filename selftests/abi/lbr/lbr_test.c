// SPDX-License-Identifier: GPL-2.0
/* ext_lbr through the system call, on a loop whose path and registers are known. */
// quick arm64: yes
#include <setjmp.h>
#include <sys/ioctl.h>
#include <sys/mman.h>

#include <kselftest_harness.h>

#include "selftests/abi/circuit.h"
#include "selftests/abi/events.h"
#include "uapi/pmu_ext.h"

#define PERIOD		NS_PER_MS
#define SAMPLES		30
#define LONG_RUN	20000		/* laps; few windows then meet the end */
#define ANY_USER	(PERF_SAMPLE_BRANCH_ANY | PERF_SAMPLE_BRANCH_USER)
#define REG(number)	sample_reg(sample->intr_regs, GENERAL_REGS, number)

FIXTURE(lbr)
{
	struct perf_event_attr attr;
	unsigned long laps;
	struct sample sample;
	struct ring *ring;
	int fd;
};

FIXTURE_SETUP(lbr)
{
	self->attr = pmu_attr("ext_lbr", PERIOD, PERF_SAMPLE_IP | PERF_SAMPLE_BRANCH_STACK);
	self->laps = LONG_RUN;
	self->ring = calloc(1, sizeof(*self->ring));
	self->fd = -1;
}

FIXTURE_TEARDOWN(lbr)
{
}

/* Opens the event as it is now described, in place of any earlier one. */
static int start(FIXTURE_DATA(lbr) *self)
{
	if (self->fd >= 0) {
		ring_unmap(self->ring);
		close(self->fd);
	}
	self->fd = perf_open_self(&self->attr);
	if (self->fd < 0)
		return self->fd;
	return ring_map(self->ring, self->fd, 64) ?: ioctl(self->fd, PERF_EVENT_IOC_ENABLE, 0);
}

static bool within_circuit(const struct sample *sample)
{
	__u64 nr = sample->nr_branches;

	return (circuit_holds(sample->ip) || sample->ip == (__u64)circuit_exit) &&
	       (!nr || circuit_holds(sample->branches[nr - 1].from));
}

/* The next sample whose window lies in the loop. The runner ends a test that gets none. */
static const struct sample *next(FIXTURE_DATA(lbr) *self)
{
	for (;;) {
		while (ring_next_sample(self->ring, &self->attr, &self->sample)) {
			if (within_circuit(&self->sample))
				return &self->sample;
		}
		circuit_run(self->laps);
	}
}

/* The same, passing over windows that the end of the loop cut short. */
static const struct sample *next_whole(FIXTURE_DATA(lbr) *self)
{
	while (next(self)->ip == (__u64)circuit_exit)
		;
	return &self->sample;
}

TEST_F(lbr, stacks_have_the_depth_asked_for)
{
	static const unsigned int depths[] = { 0, 1, 2, 33, PMU_EXT_LBR_MAX_DEPTH };

	become_nobody();
	for (size_t i = 0; i < ARRAY_SIZE(depths); i++) {
		self->attr.config = depths[i];
		ASSERT_EQ(start(self), 0);
		for (int n = 0; n < SAMPLES; n++) {
			const struct sample *sample = next_whole(self);

			ASSERT_EQ(sample->nr_branches, depths[i] ?: 32);
			ASSERT_EQ(sample->ip, sample->branches[0].to);
			ASSERT_TRUE(circuit_follows(sample->branches, sample->nr_branches,
						    ANY_USER));
		}
	}
}

TEST_F(lbr, filtered_stacks_fill_up_and_carry_types)
{
	static const __u64 filters[] = {
		PERF_SAMPLE_BRANCH_ANY, PERF_SAMPLE_BRANCH_ANY_CALL, PERF_SAMPLE_BRANCH_ANY_RETURN,
		PERF_SAMPLE_BRANCH_IND_CALL, PERF_SAMPLE_BRANCH_IND_JUMP, PERF_SAMPLE_BRANCH_CALL,
		PERF_SAMPLE_BRANCH_COND, PERF_SAMPLE_BRANCH_COND | PERF_SAMPLE_BRANCH_IND_CALL,
		PERF_SAMPLE_BRANCH_COND | PERF_SAMPLE_BRANCH_NO_TX,
	};

	for (size_t i = 0; i < ARRAY_SIZE(filters); i++) {
		__u64 filter = filters[i] | PERF_SAMPLE_BRANCH_USER | PERF_SAMPLE_BRANCH_TYPE_SAVE;

		self->attr.branch_sample_type = filter;
		ASSERT_EQ(start(self), 0);
		for (int n = 0; n < SAMPLES; n++) {
			ASSERT_EQ(next_whole(self)->nr_branches, 32);
			ASSERT_TRUE(circuit_follows(self->sample.branches, 32, filter));
		}
	}
}

TEST_F(lbr, what_is_unknown_is_left_unknown)
{
	const struct perf_branch_entry *entry;

	self->attr.branch_sample_type |= PERF_SAMPLE_BRANCH_HW_INDEX;
	ASSERT_EQ(start(self), 0);
	entry = next_whole(self)->branches;
	EXPECT_EQ(self->sample.hw_index, -1ULL);
	EXPECT_EQ(entry->mispred + entry->predicted + entry->cycles, 0);
	EXPECT_EQ(entry->in_tx + entry->abort + entry->type, 0);
	EXPECT_EQ((int)entry->priv, PERF_BR_PRIV_UNKNOWN);
}

TEST_F(lbr, the_privilege_level_is_given)
{
	self->attr.branch_sample_type |= PERF_SAMPLE_BRANCH_PRIV_SAVE;
	if (!kernel_knows(&self->attr))
		SKIP(return, "this kernel's branches have no privilege level");
	ASSERT_EQ(start(self), 0);
	EXPECT_EQ((int)next_whole(self)->branches->priv, PERF_BR_PRIV_USER);
}

TEST_F(lbr, models_give_their_depth_and_their_over_capture)
{
	/* Under ind_call, Nehalem's ring is half indirect jumps, which software removes. */
	static const __u64 entries[PMU_EXT_LBR_NR_MODELS] = { 32, 8, 16, 16, 32, 32, 16 };
	const __u64 filter = PERF_SAMPLE_BRANCH_IND_CALL | PERF_SAMPLE_BRANCH_USER;

	if (!ON_X86)
		SKIP(return, "the models are of x86 CPUs");
	self->attr.branch_sample_type = filter;
	for (unsigned int model = 0; model < PMU_EXT_LBR_NR_MODELS; model++) {
		self->attr.config = 0;
		PMU_EXT_TERM_SET(&self->attr, PMU_EXT_LBR_MODEL, model);
		ASSERT_EQ(start(self), 0);
		EXPECT_EQ(next_whole(self)->nr_branches, entries[model]);
		EXPECT_TRUE(circuit_follows(self->sample.branches, entries[model], filter));
		EXPECT_EQ((int)self->sample.branches->type,
			  model == PMU_EXT_LBR_MODEL_ARCH ? PERF_BR_IND_CALL : PERF_BR_UNKNOWN);
	}
}

/* The earliest lap in which a sample ends, in a loop of 400. */
static __u64 earliest_lap(FIXTURE_DATA(lbr) *self)
{
	__u64 earliest = -1ULL;

	self->laps = 400;
	self->attr.sample_type |= PERF_SAMPLE_REGS_INTR;
	self->attr.sample_regs_intr = 1ULL << CIRCUIT_COUNT_REG;
	if (start(self))
		abort();
	for (int n = 0; n < 4 * SAMPLES; n++) {
		if (next(self)->intr_regs[0] < earliest)
			earliest = self->sample.intr_regs[0];
	}
	return earliest;
}

TEST_F(lbr, skip_moves_the_window_ahead)
{
	PMU_EXT_TERM_SET(&self->attr, PMU_EXT_LBR_SKIP, 100 * CIRCUIT_BRANCHES);
	/* A window that starts in the caller spends some of its skip there. */
	EXPECT_GE(earliest_lap(self), 80);
	self->attr.config = PMU_EXT_TERM_MASK(PMU_EXT_LBR_NOSKIP);
	EXPECT_LT(earliest_lap(self), 80);
}

TEST_F(lbr, the_budget_ends_a_window)
{
	PMU_EXT_TERM_SET(&self->attr, PMU_EXT_LBR_BUDGET, 2 * CIRCUIT_INSNS);
	ASSERT_EQ(start(self), 0);
	for (int n = 0; n < SAMPLES; n++) {
		const struct sample *sample = next_whole(self);

		ASSERT_LE(sample->nr_branches, 2 * CIRCUIT_BRANCHES);
		ASSERT_TRUE(circuit_follows(sample->branches, sample->nr_branches, ANY_USER));
		if (sample->nr_branches == 2 * CIRCUIT_BRANCHES)
			return;
	}
	ASSERT_TRUE(false) TH_LOG("no window ran its two laps");
}

TEST_F(lbr, registers_and_call_chain_describe_the_end_of_the_window)
{
	/* Each window then ends on entry to the inner callee, whose frame is not yet made. */
	self->attr.branch_sample_type = PERF_SAMPLE_BRANCH_IND_CALL | PERF_SAMPLE_BRANCH_USER;
	self->attr.sample_type |= PERF_SAMPLE_REGS_INTR | PERF_SAMPLE_REGS_USER |
				  PERF_SAMPLE_CALLCHAIN;
	self->attr.sample_regs_intr = GENERAL_REGS;
	self->attr.sample_regs_user = self->attr.sample_regs_intr;
	self->attr.sample_max_stack = 2;
	ASSERT_EQ(start(self), 0);

	for (int n = 0; n < SAMPLES; n++) {
		const struct sample *sample = next_whole(self);

		ASSERT_EQ(sample->intr_abi, PERF_SAMPLE_REGS_ABI_64);
		ASSERT_EQ(REG(CIRCUIT_LAPS_REG), LONG_RUN);
		ASSERT_EQ(REG(CIRCUIT_MARK_REG), CIRCUIT_MARK);
		ASSERT_EQ(REG(REG_OF_IP), circuit_lap[1].to);
#ifdef __x86_64__
		ASSERT_EQ(REG(PERF_REG_X86_BP) - REG(REG_OF_SP), sizeof(long));
		ASSERT_EQ(REG(PERF_REG_X86_CS), 0x33);
#else
		ASSERT_EQ(REG(PERF_REG_ARM64_X29), REG(REG_OF_SP));
		ASSERT_EQ(REG(PERF_REG_ARM64_LR), circuit_lap[2].to);
#endif
		ASSERT_EQ(memcmp(sample->intr_regs, sample->user_regs,
				 __builtin_popcountll(GENERAL_REGS) * sizeof(__u64)), 0);

		ASSERT_EQ(sample->nr_callchain, 3);
		ASSERT_EQ(sample->callchain[0], PERF_CONTEXT_USER);
		ASSERT_EQ(sample->callchain[1], sample->ip);
		ASSERT_EQ(sample->callchain[2], circuit_lap[3].to);
	}
}

TEST_F(lbr, without_a_branch_stack_the_state_is_the_interrupted_one)
{
	self->attr = pmu_attr("ext_lbr", PERIOD, PERF_SAMPLE_IP | PERF_SAMPLE_STACK_USER);
	self->attr.sample_stack_user = 64;
	PMU_EXT_TERM_SET(&self->attr, PMU_EXT_LBR_SKIP, 100 * CIRCUIT_BRANCHES);
	EXPECT_LT(earliest_lap(self), 80);
	EXPECT_EQ(self->sample.stack_size, 64);
}

TEST_F(lbr, a_tick_in_the_kernel_has_no_branches)
{
	int in_kernel = 0;

	self->attr.exclude_kernel = 0;
	self->attr.branch_sample_type |= PERF_SAMPLE_BRANCH_KERNEL | PERF_SAMPLE_BRANCH_HW_INDEX;
	ASSERT_EQ(start(self), 0);
	while (in_kernel < SAMPLES) {
		getppid();
		if (!ring_next_sample(self->ring, &self->attr, &self->sample) ||
		    (self->sample.misc & PERF_RECORD_MISC_CPUMODE_MASK) != PERF_RECORD_MISC_KERNEL)
			continue;
		in_kernel++;
		ASSERT_LT((__s64)self->sample.ip, 0);
		ASSERT_EQ(self->sample.nr_branches, 0);
	}
}

#ifdef __x86_64__
#define SPIN		"\xb9\x90\x01\x00\x00\xff\xc9\x75\xfc"	/* 400 rounds of dec and jnz */
#define FOR_EVER	"\xeb\xfe"
#define JUMP		"\xff\xe7"		/* jmp *%rdi */
#define STORE		"\x88\x07"		/* mov %al, (%rdi) */
#define LOAD		"\x8a\x07"		/* mov (%rdi), %al */
#else
#define SPIN		"\x01\x32\x80\x52\x21\x04\x00\x71\xe1\xff\xff\x54"	/* likewise */
#define FOR_EVER	"\x00\x00\x00\x14"
#define JUMP		"\x00\x00\x1f\xd6"	/* br x0 */
#define STORE		"\x01\x00\x00\x39"	/* strb w1, [x0] */
#define LOAD		"\x01\x00\x40\x39"	/* ldrb w1, [x0] */
#endif
#define INSN_BYTES	(sizeof(FOR_EVER) - 1)

static sigjmp_buf after_fault;

static void leave_fault(int signal)
{
	siglongjmp(after_fault, 1);
}

/*
 * The code spins, touches a page in a way that faults, and would then jump to
 * itself for ever. Returns how many windows got that far, of those that reached the fault.
 */
static int windows_past_fault(FIXTURE_DATA(lbr) *self, const char *access, int protection)
{
	char *code = mmap(NULL, 2 * PAGE_BYTES, PROT_READ | PROT_WRITE | PROT_EXEC,
			  MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	char *target = code + PAGE_BYTES, *faulting = mempcpy(code, SPIN, sizeof(SPIN) - 1);
	static int reached, passed;

	memcpy(mempcpy(faulting, access, INSN_BYTES), FOR_EVER, INSN_BYTES);
	memcpy(target, FOR_EVER, INSN_BYTES);
	__builtin___clear_cache(code, target + INSN_BYTES);
	mprotect(target, PAGE_BYTES, protection);
	signal(SIGSEGV, leave_fault);

	for (reached = 0, passed = 0; reached < 3;) {
		if (!sigsetjmp(after_fault, 1))
			((void (*)(char *))code)(target);
		while (ring_next_sample(self->ring, &self->attr, &self->sample)) {
			const struct sample *sample = &self->sample;

			if (sample->ip < (__u64)faulting || sample->ip > (__u64)target)
				continue;
			reached++;
			passed += sample->nr_branches &&
				  sample->branches->from == sample->branches->to;
		}
	}
	return passed;
}

TEST_F(lbr, a_window_respects_page_protections)
{
	PMU_EXT_TERM_SET(&self->attr, PMU_EXT_LBR_SKIP, 1000);
	ASSERT_EQ(start(self), 0);
	EXPECT_EQ(windows_past_fault(self, JUMP, PROT_READ | PROT_WRITE), 0);
	EXPECT_EQ(windows_past_fault(self, STORE, PROT_READ), 0);
	EXPECT_EQ(windows_past_fault(self, LOAD, PROT_NONE), 0);
}

TEST_HARNESS_MAIN

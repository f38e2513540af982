// SPDX-License-Identifier: GPL-2.0
/* True samples of a small function pass the judge, and a planted fault of each kind fails. */
#include <asm/perf_regs.h>

#include "uapi/pmu_ext_ibs.h"
#include "user/lib/judge/judge.h"

#include <kselftest_harness.h>

enum label {
	START, SKIPPED, COND, CALL, AFTER_CALL, JUMP, SYSCALL, IND_CALL, AFTER_IND_CALL, IND_JUMP,
	LEAF, RETURN, THUNK_CALL, THUNK, THUNK_RETURN, INVALID,
	LOAD, STORE, LOCKED, GLOBAL, VARIABLE, PUSH, TLS, NOP, COPY, NARROW,
};

/* Never run, only read. */
__asm__(".pushsection .text\n"
	".Lstart:	test %eax, %eax\n"
	".Lskipped:	js .Lstart\n"
	".Lcond:	jne .Lcall\n"
	"		ud2\n"
	".Lcall:	call .Lleaf\n"
	".Lafter_call:	nop\n"
	".Ljump:	jmp .Lsyscall\n"
	"		ud2\n"
	".Lsyscall:	syscall\n"
	".Lind_call:	call *%rax\n"
	".Lafter_ind:	nop\n"
	".Lind_jump:	jmp *%rbx\n"
	".Lleaf:	mov $1, %eax\n"
	".Lreturn:	ret\n"
	".Lthunk_call:	call .Lthunk\n"
	"		int3\n"
	".Lthunk:	mov %rax, (%rsp)\n"
	".Lthunk_ret:	ret\n"
	".Linvalid:	.byte 0x06\n"
	".Lload:	mov 8(%rbx,%r9,4), %eax\n"
	".Lstore:	mov %ax, (%rbx)\n"
	".Llocked:	lock incq (%rbx)\n"
	".Lglobal:	mov .Lvariable(%rip), %eax\n"
	".Lpush:	push %rax\n"
	".Ltls:		mov %fs:8, %rax\n"
	".Lnop:		nopl (%rbx)\n"
	".Lcopy:	movsb\n"
	".Lnarrow:	mov (%ebx), %eax\n"
	".section .data.rel.ro, \"aw\"\n"
	".Lvariable:	.quad 0\n"
	"judged_labels:	.quad .Lstart, .Lskipped, .Lcond, .Lcall, .Lafter_call, .Ljump\n"
	"	.quad .Lsyscall, .Lind_call, .Lafter_ind, .Lind_jump, .Lleaf, .Lreturn\n"
	"	.quad .Lthunk_call, .Lthunk, .Lthunk_ret, .Linvalid, .Lload, .Lstore, .Llocked\n"
	"	.quad .Lglobal, .Lvariable, .Lpush, .Ltls, .Lnop, .Lcopy, .Lnarrow\n"
	".popsection");

#define KERNEL		0xffffffff81000000ULL
#define BX		0x7f0012340000ULL
#define SP		0x7ffd00001000ULL
#define R9		5ULL
#define SAMPLED_REGS	(BIT(PERF_REG_X86_BX) | BIT(PERF_REG_X86_SP) | BIT(PERF_REG_X86_IP) | \
			 BIT(PERF_REG_X86_FLAGS) | BIT(PERF_REG_X86_CS) | BIT(PERF_REG_X86_R9))
#define LOADS		(PERF_MEM_S(OP, LOAD) | PERF_MEM_S(TLB, NA))
#define STORES		(PERF_MEM_S(OP, STORE) | PERF_MEM_S(TLB, NA))

enum { AT_BX, AT_SP, AT_IP, AT_FLAGS, AT_CS, AT_R9, NR_SAMPLED };

/* Each test is a process of its own, so these start afresh. */
static struct perf_event_attr attr;
static struct judge_event event = { .attr = &attr, .origin = ORIGIN_ENGINE };
static struct perf_record record;
static struct perf_sample *const sample = &record.sample;
static struct perf_branch_entry entries[8];
static u64 regs[NR_SAMPLED];
static struct pmu_ext_ibs_raw raw;
static struct judge_report report;
static struct image_cache *images;
static struct maps *maps;
static const char *arch;

static u64 at(enum label label)
{
	const u64 *labels;

	__asm__("lea judged_labels(%%rip), %0" : "=r" (labels));
	return labels[label];
}

static void begin(u64 fields, u64 ip)
{
	if (!maps) {
		images = image_cache_new(NULL);
		maps = maps_new(images);
		maps_read_proc(maps, getpid());
	}
	record = (struct perf_record){
		.misc = PERF_RECORD_MISC_USER,
		.sample = { .fields = PERF_SAMPLE_IP | fields, .ip = ip, .pid = getpid() },
	};
}

/* @path holds the source and the target of each branch, oldest first. */
static void set_branches(u64 filter, const enum label *path, size_t count)
{
	begin(PERF_SAMPLE_BRANCH_STACK, at(path[count - 1]));
	attr.branch_sample_type = PERF_SAMPLE_BRANCH_USER | filter;
	sample->branches = entries;
	sample->nr_branches = count / 2;
	for (size_t i = 0; i < count / 2; i++)
		entries[count / 2 - 1 - i] = (struct perf_branch_entry){
			.from = at(path[2 * i]), .to = at(path[2 * i + 1]),
		};
}

#define BRANCHES(filter, ...) do {						\
	const enum label path[] = { __VA_ARGS__ };				\
										\
	set_branches(PERF_SAMPLE_BRANCH_##filter, path, ARRAY_SIZE(path));	\
} while (0)

static void true_stack(void)
{
	BRANCHES(ANY, IND_JUMP, START, COND, CALL, CALL, LEAF, RETURN, AFTER_CALL, JUMP, SYSCALL);
}

static void set_access(enum label label, u64 addr, u64 data_src)
{
	const u64 values[] = { BX, SP, at(label), 0x202, 0x33, R9 };

	begin(PERF_SAMPLE_ADDR | PERF_SAMPLE_DATA_SRC | PERF_SAMPLE_REGS_INTR, at(label));
	record.misc |= PERF_RECORD_MISC_EXACT_IP;
	memcpy(regs, values, sizeof(regs));
	sample->intr_regs = (struct perf_regs){ PERF_SAMPLE_REGS_ABI_64, SAMPLED_REGS, regs };
	sample->addr = addr;
	sample->data_src = data_src;
}

static void true_load(void)
{
	set_access(LOAD, BX + 8 + 4 * R9, LOADS);
}

static void add_ibs(u64 data, u64 data3)
{
	raw = (struct pmu_ext_ibs_raw){
		.caps = PMU_EXT_IBS_CAPS,
		.regs = { PMU_EXT_IBS_CTL_VALID, sample->ip, data, 0, data3, sample->addr, 0, 0 },
	};
	sample->raw = &raw;
	sample->raw_size = sizeof(raw);
}

static void true_ibs_load(void)
{
	true_load();
	add_ibs(0, PMU_EXT_IBS_DATA3_LOAD | PMU_EXT_IBS_DATA3_LIN_VALID |
		   PMU_EXT_IBS_FIELD(3, PMU_EXT_IBS_DATA3_WIDTH));
}

static enum judge_verdict verdict(void)
{
	struct judge *judge = judge_new(maps, arch);

	judge_sample(judge, &event, &record);
	report = *judge_report(judge);
	judge_free(judge);
	return judge_verdict(&report);
}

static bool passes(void)
{
	return verdict() == VERDICT_RIGHT;
}

static bool fails(enum judge_check check)
{
	return verdict() == VERDICT_WRONG && report.counts[check].wrong && report.nr_faults;
}

static bool excused(unsigned int reason)
{
	return verdict() != VERDICT_WRONG && report.reasons[reason];
}

#define EXPECT_FAULT(setup, change, check) do {	\
	setup();				\
	change;					\
	EXPECT_TRUE(fails(check));		\
} while (0)

TEST(true_stack_is_counted)
{
	true_stack();
	ASSERT_TRUE(passes());
	EXPECT_EQ(5U, report.counts[CHECK_SOURCE].right);
	EXPECT_EQ(4U, report.counts[CHECK_TARGET].right);
	EXPECT_EQ(5U, report.counts[CHECK_CLASS].right);
	EXPECT_EQ(4U, report.counts[CHECK_RUN].right);
	EXPECT_EQ(1U, report.counts[CHECK_IP].right);
	EXPECT_EQ(1U, report.reasons[REASON_INDIRECT]);
	EXPECT_EQ(1U, judge_total(&report).unchecked);
}

TEST(planted_branch_faults)
{
	EXPECT_FAULT(true_stack, entries[2].from = at(LEAF), CHECK_SOURCE);
	EXPECT_FAULT(true_stack, entries[4].to = KERNEL, CHECK_SOURCE);
	EXPECT_FAULT(true_stack, entries[3].to = at(LEAF), CHECK_TARGET);
	EXPECT_FAULT(true_stack, entries[1].to = at(JUMP), CHECK_TARGET);
	EXPECT_FAULT(true_stack, entries[4].to = at(INVALID), CHECK_TARGET);
	EXPECT_FAULT(true_stack, attr.branch_sample_type = PERF_SAMPLE_BRANCH_COND, CHECK_CLASS);
	EXPECT_FAULT(true_stack, entries[3].type = PERF_BR_CALL, CHECK_TYPE);
	EXPECT_FAULT(true_stack, entries[3].priv = PERF_BR_PRIV_KERNEL, CHECK_TYPE);
	EXPECT_FAULT(true_stack, attr.branch_sample_type |= PERF_SAMPLE_BRANCH_TYPE_SAVE,
		     CHECK_TYPE);
	EXPECT_FAULT(true_stack, sample->ip = at(START), CHECK_IP);
	EXPECT_FAULT(true_stack, sample->ip++, CHECK_IP);
}

TEST(a_dropped_entry_breaks_the_run)
{
	BRANCHES(ANY, COND, CALL, RETURN, AFTER_CALL);
	ASSERT_TRUE(fails(CHECK_RUN));
	EXPECT_EQ(0, report.faults[0].entry);
	EXPECT_EQ(at(CALL), report.faults[0].places[1].addr);
	EXPECT_NE(NULL, strstr(report.faults[0].places[1].insn, "call"));
}

TEST(runs_are_followed_through_what_the_filter_leaves_out)
{
	BRANCHES(ANY_RETURN, THUNK_RETURN, START, RETURN, AFTER_CALL);
	EXPECT_TRUE(passes());
	EXPECT_EQ(1U, report.counts[CHECK_RUN].right);
	BRANCHES(ANY_RETURN, THUNK_RETURN, START, THUNK_RETURN, START);
	EXPECT_TRUE(fails(CHECK_RUN));
	BRANCHES(ANY_CALL, IND_CALL, START, IND_CALL, LEAF);
	EXPECT_TRUE(fails(CHECK_RUN));
	BRANCHES(COND, COND, CALL, COND, CALL);
	EXPECT_TRUE(excused(REASON_FILTERED));
}

TEST(a_retpoline_may_return_anywhere)
{
	BRANCHES(ANY, THUNK_CALL, THUNK, THUNK_RETURN, LEAF);
	EXPECT_TRUE(excused(REASON_INDIRECT));
}

static void through_a_system_call(void)
{
	BRANCHES(ANY, JUMP, SYSCALL, IND_CALL, LEAF);
}

TEST(the_engine_promises_more_than_hardware)
{
	EXPECT_FAULT(through_a_system_call, event.origin = ORIGIN_ENGINE, CHECK_RUN);
	EXPECT_FAULT(through_a_system_call, event.origin = ORIGIN_EITHER, CHECK_RUN);
	entries[0].predicted = 1;
	EXPECT_TRUE(passes());
	sample->ip = at(START);
	EXPECT_TRUE(excused(REASON_SKID));
}

TEST(oddities_of_hardware_are_named)
{
	event.origin = ORIGIN_HARDWARE;
	BRANCHES(ANY, CALL, LEAF, CALL, LEAF);
	EXPECT_TRUE(excused(REASON_REPEATED));
	BRANCHES(ANY, CALL, LEAF, CALL, LEAF, RETURN, AFTER_CALL);
	EXPECT_TRUE(fails(CHECK_RUN));
	BRANCHES(CALL_STACK, CALL, LEAF, CALL, LEAF, IND_CALL, LEAF);
	EXPECT_TRUE(excused(REASON_FILTERED));

	true_stack();
	entries[2] = (struct perf_branch_entry){};
	EXPECT_TRUE(excused(REASON_EMPTY));
	entries[2] = (struct perf_branch_entry){ 1, 2, .spec = PERF_BR_SPEC_WRONG_PATH };
	EXPECT_TRUE(excused(REASON_SPECULATIVE));
	entries[2] = (struct perf_branch_entry){ at(CALL), .to = KERNEL };
	EXPECT_TRUE(fails(CHECK_SOURCE));
	attr.branch_sample_type |= PERF_SAMPLE_BRANCH_KERNEL;
	EXPECT_TRUE(excused(REASON_INTERRUPT));
}

static bool unchecked_in(const char *name, const char *id, unsigned int reason)
{
	struct mapping mapping = *maps_find(maps, getpid(), at(START));

	mapping.image = image_get(images, name, (const u8 *)id, strlen(id));
	maps_add(maps, getpid(), &mapping);
	return verdict() == VERDICT_UNCHECKED && report.reasons[reason] == 20 &&
	       report.nr_files == 1;
}

TEST(absent_code_is_never_a_pass)
{
	u64 chain[] = { PERF_CONTEXT_USER, at(SYSCALL) };

	true_stack();
	/* A check that needs no code does not rescue the verdict. */
	sample->fields |= PERF_SAMPLE_CALLCHAIN;
	sample->callchain = chain;
	sample->nr_callchain = ARRAY_SIZE(chain);

	arch = "aarch64";
	EXPECT_EQ(VERDICT_UNCHECKED, verdict());
	arch = NULL;
	EXPECT_TRUE(unchecked_in("//anon", "", IMAGE_ANONYMOUS));
	EXPECT_TRUE(unchecked_in("/no/such/file", "", IMAGE_MISSING));
	EXPECT_TRUE(unchecked_in("/dev/null", "", IMAGE_UNREADABLE));
	EXPECT_TRUE(unchecked_in("/proc/self/exe", "another id", IMAGE_MISMATCH));
	EXPECT_EQ(1U, report.counts[CHECK_CALL_CHAIN].right);
	chain[1]++;
	EXPECT_TRUE(fails(CHECK_CALL_CHAIN));
}

static bool address_is_right(enum label label, u64 addr, u64 data_src)
{
	set_access(label, addr, data_src);
	if (!passes() || !report.counts[CHECK_ADDRESS].right)
		return false;
	sample->addr++;
	return fails(CHECK_ADDRESS);
}

TEST(addresses_follow_from_the_registers)
{
	EXPECT_TRUE(address_is_right(LOAD, BX + 8 + 4 * R9, LOADS));
	EXPECT_TRUE(address_is_right(STORE, BX, STORES));
	EXPECT_TRUE(address_is_right(LOCKED, BX, LOADS | PERF_MEM_S(LOCK, LOCKED)));
	EXPECT_TRUE(address_is_right(GLOBAL, at(VARIABLE), LOADS));
	EXPECT_TRUE(address_is_right(PUSH, SP - 8, STORES));
	EXPECT_TRUE(address_is_right(RETURN, SP, LOADS));
	EXPECT_TRUE(address_is_right(NARROW, (u32)BX, LOADS));
	set_access(TLS, BX, LOADS);
	EXPECT_TRUE(excused(REASON_OPAQUE_ADDRESS));
	set_access(COPY, BX, STORES);
	EXPECT_TRUE(excused(REASON_NO_REGISTERS));
	set_access(NOP, 0, PERF_MEM_S(OP, NA));
	EXPECT_TRUE(passes());
}

TEST(planted_memory_faults)
{
	EXPECT_FAULT(true_load, set_access(NOP, BX, LOADS), CHECK_ACCESS);
	EXPECT_FAULT(true_load, sample->data_src = STORES, CHECK_ACCESS);
	EXPECT_FAULT(true_load, set_access(STORE, BX, LOADS), CHECK_ACCESS);
	EXPECT_FAULT(true_load, set_access(LOCKED, BX, LOADS), CHECK_ACCESS);
	EXPECT_FAULT(true_load, sample->data_src |= PERF_MEM_S(LOCK, LOCKED), CHECK_ACCESS);
	EXPECT_FAULT(true_load, set_access(TLS, KERNEL, LOADS), CHECK_ADDRESS);
	EXPECT_FAULT(true_load, sample->addr = 0, CHECK_DATA_SOURCE);
	EXPECT_FAULT(true_load, sample->data_src = PERF_MEM_S(OP, NA), CHECK_DATA_SOURCE);
	EXPECT_FAULT(true_load, sample->data_src |= PERF_MEM_S(LVL, HIT) | PERF_MEM_S(LVL, MISS),
		     CHECK_DATA_SOURCE);
	EXPECT_FAULT(true_load, set_access(STORE, BX, STORES | PERF_MEM_S(SNOOP, HITM)),
		     CHECK_DATA_SOURCE);
	EXPECT_FAULT(true_load, sample->phys_addr = 0x1001, CHECK_PHYSICAL);
}

TEST(hardware_registers_are_from_after_the_access)
{
	event.origin = ORIGIN_HARDWARE;
	set_access(LOAD, 0x1234, LOADS);
	EXPECT_TRUE(excused(REASON_NO_REGISTERS));
	set_access(GLOBAL, 0x1234, LOADS);
	EXPECT_TRUE(fails(CHECK_ADDRESS));
	record.misc &= ~PERF_RECORD_MISC_EXACT_IP;
	EXPECT_TRUE(excused(REASON_SKID));
}

static void true_ibs_branch(void)
{
	set_access(JUMP, 0, PERF_MEM_S(OP, NA));
	add_ibs(PMU_EXT_IBS_DATA_BRANCH | PMU_EXT_IBS_DATA_TAKEN, 0);
	raw.regs.br_target = at(SYSCALL);
}

TEST(planted_ibs_faults)
{
	true_ibs_load();
	EXPECT_TRUE(passes() && report.counts[CHECK_IBS].right);
	true_ibs_branch();
	EXPECT_TRUE(passes() && report.counts[CHECK_IBS].right);
	EXPECT_FAULT(true_ibs_load, raw.regs.ctl = 0, CHECK_IBS);
	EXPECT_FAULT(true_ibs_load, raw.regs.rip++, CHECK_IBS);
	EXPECT_FAULT(true_ibs_load, raw.regs.lin_addr++, CHECK_IBS);
	EXPECT_FAULT(true_ibs_load, raw.regs.data3 &= ~PMU_EXT_IBS_DATA3_LIN_VALID, CHECK_IBS);
	EXPECT_FAULT(true_ibs_load, sample->weight = 7, CHECK_IBS);
	EXPECT_FAULT(true_ibs_load, raw.regs.data = PMU_EXT_IBS_DATA_BRANCH, CHECK_IBS);
	EXPECT_FAULT(true_ibs_load, raw.regs.data3 += BIT(22), CHECK_ACCESS);
	EXPECT_FAULT(true_ibs_branch, raw.regs.br_target++, CHECK_IBS);
	EXPECT_FAULT(true_ibs_branch, raw.regs.data |= PMU_EXT_IBS_DATA_RETURN, CHECK_IBS);
}

TEST(planted_register_faults)
{
	EXPECT_FAULT(true_load, regs[AT_IP]++, CHECK_REGISTERS);
	EXPECT_FAULT(true_load, regs[AT_FLAGS] = 0, CHECK_REGISTERS);
	EXPECT_FAULT(true_load, regs[AT_CS] = 0x10, CHECK_REGISTERS);
	EXPECT_FAULT(true_load, sample->intr_regs.abi = 3, CHECK_REGISTERS);
	EXPECT_FAULT(true_load, sample->intr_regs.mask |= BIT(PERF_REG_X86_XMM0), CHECK_REGISTERS);
	EXPECT_FAULT(true_load,
		     sample->intr_regs.mask ^= BIT(PERF_REG_X86_R9) | BIT(PERF_REG_X86_DS),
		     CHECK_REGISTERS);
	EXPECT_FAULT(true_load, regs[AT_R9]++, CHECK_ADDRESS);
}

TEST_HARNESS_MAIN

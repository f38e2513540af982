// SPDX-License-Identifier: GPL-2.0
/* The fields, names, privileges and refusals of ext_ibs. */
#include <stdlib.h>

#include <kselftest_harness.h>

#include "ibs_common.h"

#define SAMPLES		100
#define USER_END	(1ULL << 56)
/* A load at an unknown level, and an instruction that touches no memory. */
#define UNTIMED_LOAD	0x1e05080022ULL
#define NO_ACCESS	0x1e05080021ULL

static long word = 1;

static void load_word(void *arg)
{
	long count = 200000;

#ifdef __x86_64__
	asm volatile("1: movq %1, %%rax; decq %0; jnz 1b" : "+r" (count) : "m" (word) : "rax");
#else
	asm volatile("1: ldr x9,%1; sub %0,%0,1; cbnz %0,1b" : "+r" (count) : "m" (word) : "x9");
#endif
}

static void call_the_kernel(void *arg)
{
	for (int i = 0; i < 500; i++)
		getppid();
}

static struct perf_event_attr loads_attr(__u64 sample_type)
{
	struct perf_event_attr attr = ibs_attr(sample_type);

	PMU_EXT_TERM_SET(&attr, PMU_EXT_IBS_LOADS, 1);
	return attr;
}

/* Whether a member of struct sample has a value, but for a few samples outside the loop. */
static bool loop_gives(const struct perf_event_attr *attr, size_t member, __u64 value)
{
	struct sampler sampler = { .work = load_word };
	struct sample sample;
	int matches = 0;

	sampler_open(&sampler, attr);
	for (int i = 0; i < SAMPLES; i++) {
		sampler_next(&sampler, &sample);
		matches += *(__u64 *)((char *)&sample + member) == value;
	}
	sampler_close(&sampler);
	return matches > SAMPLES * 8 / 10;
}

#define MEMBER(name)	offsetof(struct sample, name)

static bool alone_gives(__u64 field, size_t member, __u64 value)
{
	struct perf_event_attr attr = loads_attr(field);

	return loop_gives(&attr, member, value);
}

TEST(each_field_is_right_alone)
{
	word++;
	EXPECT_TRUE(alone_gives(PERF_SAMPLE_ADDR, MEMBER(addr), (__u64)&word));
	EXPECT_TRUE(alone_gives(PERF_SAMPLE_PHYS_ADDR, MEMBER(phys_addr),
				physical_address((__u64)&word)));
	EXPECT_TRUE(alone_gives(PERF_SAMPLE_WEIGHT, MEMBER(weight), 0));
	EXPECT_FALSE(alone_gives(PERF_SAMPLE_ADDR, MEMBER(addr), (__u64)&word + 1));
}

TEST(each_newer_field_is_right_alone)
{
	if (!known_fields(PERF_SAMPLE_WEIGHT_STRUCT))
		SKIP(return, "this kernel has no page sizes and no structured weight");
	word++;
	EXPECT_TRUE(alone_gives(PERF_SAMPLE_DATA_PAGE_SIZE, MEMBER(data_page_size), PAGE_BYTES));
	EXPECT_TRUE(alone_gives(PERF_SAMPLE_CODE_PAGE_SIZE, MEMBER(code_page_size), PAGE_BYTES));
	EXPECT_TRUE(alone_gives(PERF_SAMPLE_WEIGHT_STRUCT, MEMBER(weight), 0));
}

TEST(under_emulation_levels_are_unknown_and_ldlat_is_ignored)
{
	struct perf_event_attr attr = ibs_attr(PERF_SAMPLE_DATA_SRC);

	if (getenv("PMU_EXT_KVM"))
		SKIP(return, "the caches are real");
	EXPECT_TRUE(alone_gives(PERF_SAMPLE_DATA_SRC, MEMBER(data_src), UNTIMED_LOAD));
	PMU_EXT_TERM_SET(&attr, PMU_EXT_IBS_LDLAT, 5000);
	EXPECT_TRUE(loop_gives(&attr, MEMBER(data_src), UNTIMED_LOAD));
}

static struct pmu_ext_ibs_raw raw_of_word(void)
{
	struct perf_event_attr attr = loads_attr(PERF_SAMPLE_RAW);
	struct sampler sampler = { .work = load_word };
	struct sample sample;

	sampler_open(&sampler, &attr);
	do {
		sampler_next(&sampler, &sample);
	} while (raw_of(&sample).regs.lin_addr != (__u64)&word);
	return raw_of(&sample);
}

TEST(raw_data_alone_has_the_physical_address_for_root)
{
	struct pmu_ext_ibs_raw raw;

	if (!ON_X86)
		SKIP(return, "the raw data is that of an x86 CPU");
	raw = raw_of_word();
	EXPECT_TRUE(raw.caps == 0x8a5);
	EXPECT_TRUE(raw.regs.phys_addr == physical_address((__u64)&word));
	EXPECT_TRUE(raw.regs.data3 & PMU_EXT_IBS_DATA3_PHYS_VALID);
}

TEST(a_user_sees_no_physical_or_kernel_address)
{
	struct perf_event_attr attr = ibs_attr(PERF_SAMPLE_PHYS_ADDR);
	struct sampler sampler = { .work = call_the_kernel };
	struct sample sample;

	become_nobody();
	EXPECT_EQ(perf_open_self(&attr), -EACCES);
	attr.sample_type = PERF_SAMPLE_IP | PERF_SAMPLE_ADDR | PERF_SAMPLE_RAW;
	attr.exclude_kernel = 0;
	EXPECT_EQ(perf_open_self(&attr), -EACCES);
	EXPECT_TRUE(!ON_X86 || raw_of_word().regs.phys_addr == 0);

	attr.exclude_kernel = 1;
	sampler_open(&sampler, &attr);
	for (int i = 0; i < SAMPLES; i++) {
		struct pmu_ext_ibs_regs regs;

		sampler_next(&sampler, &sample);
		regs = raw_of(&sample).regs;
		ASSERT_LT(sample.ip | sample.addr | regs.rip | regs.lin_addr | regs.br_target,
			  USER_END);
		ASSERT_EQ(regs.phys_addr | (regs.data3 & PMU_EXT_IBS_DATA3_PHYS_VALID), 0);
	}
}

TEST(a_tick_in_the_kernel_has_no_address_and_is_not_exact)
{
	struct perf_event_attr attr = ibs_attr(PERF_SAMPLE_IP | PERF_SAMPLE_ADDR | PERF_SAMPLE_RAW |
					       PERF_SAMPLE_PHYS_ADDR | PERF_SAMPLE_DATA_SRC);
	struct sampler sampler = { .work = call_the_kernel };
	struct sample sample;

	attr.exclude_kernel = 0;
	sampler_open(&sampler, &attr);
	for (int seen = 0; seen < SAMPLES; seen++) {
		do {
			sampler_next(&sampler, &sample);
		} while (sample.ip < USER_END);
		ASSERT_EQ(sample.misc, PERF_RECORD_MISC_KERNEL);
		ASSERT_EQ(sample.addr | sample.phys_addr, 0);
		ASSERT_EQ(sample.data_src, NO_ACCESS);
		ASSERT_TRUE(!ON_X86 || raw_of(&sample).regs.data == PMU_EXT_IBS_DATA_RIP_INVALID);
	}
}

TEST(a_filter_drops_ticks_in_the_kernel)
{
	struct perf_event_attr attr = loads_attr(PERF_SAMPLE_IP | PERF_SAMPLE_ADDR);
	struct sampler sampler = { .work = call_the_kernel };
	struct sample sample;

	attr.exclude_kernel = 0;
	sampler_open(&sampler, &attr);
	for (int i = 0; i < SAMPLES / 2; i++) {
		sampler_next(&sampler, &sample);
		ASSERT_LT(sample.ip, USER_END);
		ASSERT_NE(sample.addr, 0);
	}
}

/* Where the two calls below return to, and what they call. */
static struct {
	__u64 returns[2];
	__u64 leaf;
	long words[2];
} calls;

/* Calls one leaf from two places, which leave their index in CALLER_REG. */
#ifdef __x86_64__

#define CALLER_REG	PERF_REG_X86_CX
#define LEAF_PUSHES	8

static __attribute__((naked)) void call_from_two_places(void *arg)
{
	asm("leaq 2f(%rip), %rax; movq %rax, (%rdi)\n"
	    "leaq 3f(%rip), %rax; movq %rax, 8(%rdi)\n"
	    "leaq 4f(%rip), %rax; movq %rax, 16(%rdi)\n"
	    "movl $5000, %edx\n"
	    "1: movl $0, %ecx; call 4f\n"
	    "2: movl $1, %ecx; call 4f\n"
	    "3: decl %edx; jnz 1b; ret\n"
	    "4: pushq %rbp; movq %rsp, %rbp; movq 24(%rdi,%rcx,8), %rax; popq %rbp; ret");
}

#else

#define CALLER_REG	PERF_REG_ARM64_X1
#define LEAF_PUSHES	16

/* As on x86, the return address is on top of the stack at the call. The leaf signs its copy. */
#define call_from_two_places	((void (*)(void *))LABEL(two_places))
asm("	.pushsection .text\n"
"two_places:\n"
"	adr	x2, 2f\n"
"	adr	x3, 3f\n"
"	adr	x4, 5f\n"
"	stp	x2, x3, [x0]\n"
"	str	x4, [x0, 16]\n"
"	add	x4, x0, 24\n"
"	mov	x5, 5000\n"
"	mov	x6, x30\n"
"	sub	sp, sp, 16\n"
"1:	mov	x1, 0\n"
"	str	x2, [sp]\n"
"	bl	4f\n"
"2:	mov	x1, 1\n"
"	str	x3, [sp]\n"
"	bl	4f\n"
"3:	subs	x5, x5, 1\n"
"	b.ne	1b\n"
"	add	sp, sp, 16\n"
"	ret	x6\n"
"4:	paciasp\n"
"	b	5f\n"		/* QEMU takes interrupts only at the targets of branches */
"5:	stp	x29, x30, [sp, -16]!\n"
"	mov	x29, sp\n"
"	ldr	x7, [x4, x1, lsl 3]\n"
"	ldp	x29, x30, [sp], 16\n"
"	autiasp\n"
"	ret\n"
"	.popsection\n");

#endif

TEST(the_call_chain_is_that_of_the_tagged_instruction)
{
	struct perf_event_attr attr = loads_attr(PERF_SAMPLE_IP | PERF_SAMPLE_ADDR |
						 PERF_SAMPLE_CALLCHAIN);
	struct sampler sampler = { .work = call_from_two_places, .arg = &calls };
	struct sample sample;

	sampler_open(&sampler, &attr);
	for (int seen = 0; seen < SAMPLES; seen++) {
		do {
			sampler_next(&sampler, &sample);
		} while (sample.addr - (__u64)calls.words >= sizeof(calls.words));
		ASSERT_GE(sample.nr_callchain, 3);
		ASSERT_EQ(sample.callchain[0], PERF_CONTEXT_USER);
		ASSERT_EQ(sample.callchain[1], sample.ip);
		ASSERT_EQ(sample.callchain[2], calls.returns[(long *)sample.addr - calls.words]);
	}
}

TEST(a_stack_dump_agrees_with_the_tagged_instruction)
{
	struct perf_event_attr attr = ibs_attr(PERF_SAMPLE_IP | PERF_SAMPLE_ADDR |
					       PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER);
	struct sampler sampler = { .work = call_from_two_places, .arg = &calls };
	struct sample sample;

	attr.sample_regs_user = 1ULL << CALLER_REG | 1ULL << REG_OF_SP;
	attr.sample_stack_user = 64;
	sampler_open(&sampler, &attr);
	for (int seen = 0; seen < SAMPLES / 2; seen++) {
		do {
			sampler_next(&sampler, &sample);
		} while (sample.ip != calls.leaf);
		ASSERT_EQ(sample.addr, sample.user_regs[1] - LEAF_PUSHES);
		ASSERT_EQ(sample.stack_size, 64);
		ASSERT_EQ(*(const __u64 *)sample.stack, calls.returns[sample.user_regs[0]]);
	}
}

static void store_word(void *arg)
{
	for (int i = 0; i < 200000; i++)
		__atomic_store_n(&word, i, __ATOMIC_RELAXED);
}

TEST(an_event_for_stores_ticks_half_a_period_out_of_step)
{
	struct perf_event_attr attr = ibs_attr(PERF_SAMPLE_READ);
	struct sampler sampler = { .work = store_word };
	struct sample sample;

	attr.sample_period = 2000 * NS_PER_MS;
	PMU_EXT_TERM_SET(&attr, PMU_EXT_IBS_STORES, 1);
	sampler_open(&sampler, &attr);
	sampler_next(&sampler, &sample);
	EXPECT_GE(sample.read[0] % attr.sample_period, attr.sample_period / 2);
}

TEST(ibs_op_is_another_name)
{
	struct perf_event_attr attr = loads_attr(PERF_SAMPLE_ADDR);

	if (!ON_X86)
		SKIP(return, "that name is x86's");
	attr.type = pmu_type("ibs_op");
	EXPECT_TRUE(loop_gives(&attr, MEMBER(addr), (__u64)&word));
	EXPECT_EQ(pmu_type("cpu"), -1);
}

TEST(cycles_is_claimed_only_with_a_data_address)
{
	struct sampler sampler = { .work = load_word };
	struct perf_event_attr attr = ibs_attr(PERF_SAMPLE_IP);
	struct sample sample;

	attr.type = PERF_TYPE_HARDWARE;
	attr.config = PERF_COUNT_HW_CPU_CYCLES;
	attr.config1 = 0;
	attr.precise_ip = 3;
	EXPECT_EQ(perf_open_self(&attr), -ENOENT);
	attr.sample_type |= PERF_SAMPLE_ADDR;
	sampler_open(&sampler, &attr);
	do {
		sampler_next(&sampler, &sample);
	} while (sample.addr != (__u64)&word);
	attr.config = PERF_COUNT_HW_INSTRUCTIONS;
	EXPECT_EQ(perf_open_self(&attr), -ENOENT);
}

TEST(refusals)
{
	struct perf_event_attr attr = ibs_attr(PERF_SAMPLE_ADDR | PERF_SAMPLE_BRANCH_STACK);

	EXPECT_EQ(perf_open_self(&attr), -EOPNOTSUPP);
	attr = ibs_attr(PERF_SAMPLE_ADDR);
	attr.config = 1ULL << 40;
	EXPECT_EQ(perf_open_self(&attr), -EINVAL);
	attr.config = 0;
	PMU_EXT_TERM_SET(&attr, PMU_EXT_IBS_BUDGET, 1U << 31);
	EXPECT_EQ(perf_open_self(&attr), -ERANGE);
}

TEST_HARNESS_MAIN

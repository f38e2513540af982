// SPDX-License-Identifier: GPL-2.0
/* The engine in the kernel's code, which no test can run natively, and on copied lines. */
#include "kmod/lib/engine/callers.h"
#include "kselftest_harness.h"
#include "sandbox.h"

#define CODE		0xffffffff81000000ULL
#define DATA		0xffff888000000000ULL
#define USER_DATA	0x10000ULL
#define DATA_PAGES	8
#define FLAG_IF		0x200
#define FLAG_AC		0x40000

static u8 code[ENGINE_PAGE_SIZE], data[DATA_PAGES * ENGINE_PAGE_SIZE], user[ENGINE_PAGE_SIZE];
static struct engine_branch branches[64];
static struct engine_branch_log branch_log = { branches, ARRAY_SIZE(branches), 0, U32_MAX };
static struct engine_callers callers;
static struct engine_regs start, end;
static struct engine *engine;
static struct sandbox box;

static __attribute__((constructor)) void set_up(void)
{
	engine = sandbox_new_engine();
	sandbox_init(&box);
	sandbox_copy_lines(&box);
	box.host.kernel = true;
	sandbox_map(&box, CODE, code, 1, SANDBOX_RX);
	sandbox_map(&box, DATA, data, DATA_PAGES, SANDBOX_RW);
	sandbox_map(&box, USER_DATA, user, 1, SANDBOX_RW);
	start.ip = CODE;
	start.flags = FLAG_IF | 2;
	start.gpr[X86_RSP] = DATA + sizeof(data);
	start.gpr[X86_RDI] = DATA;
	start.gpr[X86_RSI] = USER_DATA;
}

static enum pmu_ext_stop run(struct snippet snippet)
{
	enum pmu_ext_stop stop;

	memcpy(code, snippet.start, snippet.end - snippet.start);
	branch_log.count = 0;
	engine_start(engine, &box.host, &start, 10000);
	stop = engine_run(engine, &branch_log);
	engine_get_regs(engine, &end);
	return stop;
}

#define EXPECT_STOP(text, reason)	EXPECT_EQ(run(ASM(text)), PMU_EXT_STOP_##reason)
#define RUN(text)			EXPECT_STOP(text, SYSCALL)

TEST(the_interrupt_flag_is_followed)
{
	RUN("xor %%eax, %%eax; pushf; pop %%rax; cli; pushf; pop %%rbx");
	EXPECT_EQ(end.gpr[X86_RAX] & FLAG_IF, FLAG_IF);
	EXPECT_EQ((end.gpr[X86_RBX] | end.flags) & FLAG_IF, 0);
	RUN("cli; sti");
	EXPECT_EQ(end.flags, start.flags);
	RUN("pushf; cli; popf");
	EXPECT_EQ(end.flags, start.flags);
}

TEST(user_memory_is_open_between_stac_and_clac)
{
	user[0] = 7;
	EXPECT_STOP("movzbl (%%rsi), %%eax", FAULT);
	RUN("stac; movzbl (%%rsi), %%eax; clac");
	EXPECT_EQ(end.gpr[X86_RAX], 7);
	EXPECT_STOP("stac; movzbl (%%rsi), %%eax; clac; movzbl (%%rsi), %%eax", FAULT);
	EXPECT_EQ(engine_insns(engine), 3);
	EXPECT_STOP("pushf; stac; movb $1, (%%rsi); popf; movb $2, (%%rsi)", FAULT);
	EXPECT_EQ(engine_insns(engine), 4);
	RUN("stac; movb $9, (%%rsi); clac; stac; movzbl (%%rsi), %%eax");
	EXPECT_EQ(end.gpr[X86_RAX], 9);

	start.flags |= FLAG_AC;
	RUN("movzbl (%%rsi), %%eax");
}

TEST(what_needs_privilege_is_named_so)
{
	EXPECT_STOP("hlt", PRIVILEGED);
	EXPECT_STOP("mwait", PRIVILEGED);
	EXPECT_STOP("in %%dx, %%al", PRIVILEGED);
	EXPECT_STOP("rep outsb", PRIVILEGED);
	EXPECT_STOP("wrmsr", PRIVILEGED);
	EXPECT_STOP("mov %%rax, %%cr3", PRIVILEGED);
	EXPECT_STOP("mov %%db7, %%rax", PRIVILEGED);
	EXPECT_STOP("swapgs", PRIVILEGED);
	EXPECT_STOP("iretq", PRIVILEGED);
	EXPECT_STOP("sysretq", PRIVILEGED);
	EXPECT_STOP("vmcall", PRIVILEGED);
	EXPECT_STOP("invlpg (%%rdi)", PRIVILEGED);
	EXPECT_STOP("invpcid (%%rdi), %%rax", PRIVILEGED);
	EXPECT_STOP("xsaves64 (%%rdi)", PRIVILEGED);
	EXPECT_STOP("fnclex; emms; fildl (%%rdi); xrstors64 (%%rdi)", PRIVILEGED);
	EXPECT_STOP("ud2", FAULT);
	EXPECT_STOP("int3", FAULT);
	EXPECT_STOP("rdtscp", UNKNOWABLE);
}

TEST(a_wait_ends_at_its_second_pause)
{
	EXPECT_STOP("1: pause; cmpb $0, (%%rdi); je 1b", SPINNING);
	EXPECT_EQ(branch_log.count, 1);
	RUN("pause");
}

TEST(user_code_gets_none_of_this)
{
	box.host.kernel = false;
	EXPECT_STOP("nop", FAULT);
	EXPECT_EQ(box.lookups, 0);

	sandbox_map(&box, 0x20000, code, 1, SANDBOX_RX);
	start.ip = 0x20000;
	EXPECT_STOP("cli", FAULT);
	EXPECT_STOP("stac", UNSUPPORTED);
	EXPECT_STOP("mov (%%rdi), %%eax", FAULT);
	EXPECT_STOP("jmp *%%rdi", FAULT);
	EXPECT_EQ(branch_log.count, 0);
	RUN("pause; pause");
}

TEST(a_line_is_copied_once_and_may_be_unknown)
{
	RUN("mov $50, %%ecx; 1: add (%%rdi), %%eax; add 8(%%rdi), %%eax; dec %%ecx; jnz 1b");
	EXPECT_EQ(box.copied_lines, 2);

	box.unknown = 0xff00;
	box.unknown_line = DATA;
	RUN("mov (%%rdi), %%rax; mov %%rax, 8(%%rdi); mov 8(%%rdi), %%rax");
	EXPECT_STOP("mov 4(%%rdi), %%rax", UNKNOWN_VALUE);
}

TEST(a_long_copy_leaves_its_whole_pages_unknown)
{
	data[0] = 5;
	start.gpr[X86_RSI] = DATA;
	start.gpr[X86_RDI] = DATA + 3 * ENGINE_PAGE_SIZE + 64;
	start.gpr[X86_RBX] = start.gpr[X86_RDI];
	RUN("mov $0x3000, %%ecx; rep movsb; movzbl (%%rbx), %%eax");
	EXPECT_EQ(end.gpr[X86_RAX], 5);
	EXPECT_STOP("mov $0x3000, %%ecx; rep movsb; mov 0x1000(%%rbx), %%eax", UNKNOWN_VALUE);
	RUN("mov $0x3000, %%ecx; mov $3, %%eax; rep stosb; movzbl 0x1000(%%rbx), %%edx");
	EXPECT_EQ(end.gpr[X86_RDX], 3);
}

TEST(the_clock_may_be_stored_but_not_followed)
{
	EXPECT_STOP("rdtsc", UNKNOWABLE);
	box.host.spares_regs = true;

	RUN("rdtsc; shl $32, %%rdx; or %%rdx, %%rax; ror $5, %%eax; xor %%eax, (%%rdi); push %%rax;"
	    "call 1f; 1: pop %%rcx; pop %%rbx; xor %%eax, %%eax; jz 2f; int3; 2: mov $1, %%edx;"
	    "mov %%rdx, %%rbx; cmp %%rdx, %%rbx; je 3f; int3; 3:");
	EXPECT_EQ(branch_log.count, 3);
	EXPECT_EQ(engine_insns(engine), 15);

	EXPECT_STOP("rdtscp; jrcxz 1f; 1:", UNKNOWN_VALUE);
	EXPECT_STOP("rdtsc; mov (%%rdi, %%rdx), %%ebx", UNKNOWN_VALUE);
	EXPECT_STOP("rdtsc; mov %%rax, %%rsp", UNKNOWN_VALUE);
	EXPECT_STOP("rdtsc; mov $1, %%al; jmp *%%rax", UNKNOWN_VALUE);
	EXPECT_STOP("rdtsc; mov $1, %%ecx; div %%ecx", UNKNOWN_VALUE);
	EXPECT_STOP("rdtsc; push %%rax; xor %%eax, %%eax; xor %%edx, %%edx; ret", UNKNOWN_VALUE);
	EXPECT_STOP("rdtsc; mov %%eax, (%%rdi); cmpl $0, (%%rdi); sete %%bl; test %%bl, %%bl; jz .",
		    UNKNOWN_VALUE);
	EXPECT_EQ(engine_insns(engine), 5);
	EXPECT_STOP("rdtsc; add -8(%%rdi), %%eax", PAGE_ABSENT);
	EXPECT_STOP("rdtsc; mov %%eax, 0(%%rip)", PAGE_READONLY);
	EXPECT_EQ(end.ip, CODE + 2);
	EXPECT_STOP("rdtsc; swapgs", PRIVILEGED);
}

TEST(patched_text_is_run_as_it_stands)
{
	RUN("mov $1, %%eax");
	RUN("mov $2, %%eax");
	EXPECT_EQ(end.gpr[X86_RAX], 2);

	box.regions[0].rights |= SANDBOX_RW;
	RUN("movb $4, 1f + 1(%%rip); 1: mov $3, %%eax");
	EXPECT_EQ(end.gpr[X86_RAX], 4);
}

TEST(the_call_chain_follows_calls_returns_and_thunks)
{
	box.host.callers = &callers;
	callers_add_older(&callers, 0x1234);

	RUN("call 1f; int3; 1: .byte 0x67; call 2f; int3; 2:");
	ASSERT_EQ(callers.nr, 3);
	EXPECT_EQ(*callers_at(&callers, 0), CODE + 12);
	EXPECT_EQ(*callers_at(&callers, 1), CODE + 5);
	EXPECT_EQ(*callers_at(&callers, 2), 0x1234);

	/* A retpoline, and then AMD's safe return. */
	start.gpr[X86_RSP] = end.gpr[X86_RSP];
	RUN("lea 3f(%%rip), %%rax; call 1f; jmp 5f;"
	    "1: call 2f; int3; 2: mov %%rax, (%%rsp); ret;"
	    "3: call 4f; int3; 4: lea 8(%%rsp), %%rsp; ret $0; 5:");
	EXPECT_EQ(callers.nr, 3);
	EXPECT_EQ(*callers_at(&callers, 0), CODE + 12);

	start.gpr[X86_RSP] = DATA;
	EXPECT_STOP("call 1f; 1:", PAGE_ABSENT);
	EXPECT_EQ(callers.nr, 3);
}

TEST(calls_that_fill_the_return_stack_leave_the_chain)
{
	box.host.callers = &callers;
	callers_add_older(&callers, 0x1234);

	RUN("call 1f; int3; 1: call 2f; int3; 2: call 3f; int3; 3: add $16, %%rsp;"
	    "call 4f; int3; 4:");
	ASSERT_EQ(callers.nr, 3);
	EXPECT_EQ(*callers_at(&callers, 1), CODE + 5);
}

TEST_HARNESS_MAIN

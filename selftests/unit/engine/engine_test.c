// SPDX-License-Identifier: GPL-2.0
/*
 * What the real CPU cannot judge: why windows end, the store buffer, the decode
 * cache, the branch log and what the host is told.
 */
#include "arch/x86/lib/run/code.h"
#include "kselftest_harness.h"
#include "sandbox.h"

#define CODE		0x10000ULL	/* two pages */
#define CODE_ALIAS	0x20000ULL	/* the same, writable */
#define READ_ONLY	0x30000ULL
#define ABSENT		0x40000ULL
#define DATA_ALIAS	0x50000ULL	/* the first page of DATA */
#define DATA		0x100000ULL
#define DATA_PAGES	256
#define BUDGET		100000

/* Each test runs in a process of its own, and so starts with all of this fresh. */
static u8 code[2 * ENGINE_PAGE_SIZE], data[DATA_PAGES * ENGINE_PAGE_SIZE];
static struct engine_branch branches[64];
static struct engine_branch_log branch_log;
static struct engine *engine;
static struct sandbox box;
static struct engine_regs start, end;
static u32 budget = BUDGET;

static __attribute__((constructor)) void set_up(void)
{
	engine = sandbox_new_engine();
	sandbox_init(&box);
	sandbox_map(&box, CODE, code, 2, SANDBOX_RX);
	sandbox_map(&box, CODE_ALIAS, code, 2, SANDBOX_RW);
	sandbox_map(&box, READ_ONLY, data, 1, ENGINE_PAGE_READ);
	sandbox_map(&box, DATA_ALIAS, data, 1, SANDBOX_RW);
	sandbox_map(&box, DATA, data, DATA_PAGES, SANDBOX_RW);
	start.ip = CODE;
	start.flags = 0x202;
	start.gpr[X86_RSP] = DATA + 0x8000;
	start.gpr[X86_RDI] = DATA;
	branch_log.entries = branches;
	branch_log.capacity = ARRAY_SIZE(branches);
}

static enum pmu_ext_stop run_on(void)
{
	enum pmu_ext_stop stop = engine_run(engine, &branch_log);

	engine_get_regs(engine, &end);
	return stop;
}

static enum pmu_ext_stop run_loaded(void)
{
	branch_log.count = 0;
	box.lookups = 0;
	box.nr_accesses = 0;
	engine_start(engine, &box.host, &start, budget);
	return run_on();
}

static enum pmu_ext_stop run(struct snippet snippet)
{
	size_t offset = start.ip - CODE;

	memcpy(code + offset, snippet.start,
	       min_t(size_t, snippet.end - snippet.start, sizeof(code) - offset));
	return run_loaded();
}

static bool completes(struct snippet snippet)
{
	return run(snippet) == PMU_EXT_STOP_SYSCALL;
}

/* The first instruction ends the window, and has changed nothing. */
static bool refuses(enum pmu_ext_stop stop, struct snippet snippet)
{
	return run(snippet) == stop && !engine_insns(engine) &&
	       !memcmp(&start, &end, sizeof(start));
}

static u64 seen_at(u64 addr)
{
	u64 value;

	return engine_read(engine, addr, &value, sizeof(value)) ? value : U64_MAX;
}

TEST(instructions_that_end_a_window)
{
	EXPECT_TRUE(refuses(PMU_EXT_STOP_SYSCALL, ASM("")));
	EXPECT_TRUE(refuses(PMU_EXT_STOP_SYSCALL, ASM("int $0x80")));
	EXPECT_TRUE(refuses(PMU_EXT_STOP_UNKNOWABLE, ASM("rdtsc")));
	EXPECT_TRUE(refuses(PMU_EXT_STOP_UNKNOWABLE, ASM("rdtscp")));
	EXPECT_TRUE(refuses(PMU_EXT_STOP_UNKNOWABLE, ASM("rdrand %%eax")));
	EXPECT_TRUE(refuses(PMU_EXT_STOP_UNKNOWABLE, ASM("cpuid")));
	EXPECT_TRUE(refuses(PMU_EXT_STOP_UNSUPPORTED, ASM("iretq")));
	EXPECT_TRUE(refuses(PMU_EXT_STOP_UNSUPPORTED, ASM("wrfsbase %%rax")));
	EXPECT_TRUE(refuses(PMU_EXT_STOP_UNSUPPORTED, ASM(".byte 0x66; ret")));
	EXPECT_TRUE(refuses(PMU_EXT_STOP_FAULT, ASM("ud2")));
	EXPECT_TRUE(refuses(PMU_EXT_STOP_FAULT, ASM("hlt")));
	EXPECT_TRUE(refuses(PMU_EXT_STOP_FAULT, ASM("div %%ecx")));
	EXPECT_TRUE(refuses(PMU_EXT_STOP_FAULT, ASM("cmpxchg16b 8(%%rdi)")));
}

TEST(memory_that_ends_a_window)
{
	start.gpr[X86_RAX] = 0xffffffff81000000;
	EXPECT_TRUE(refuses(PMU_EXT_STOP_PAGE_ABSENT, ASM("add 0x40000, %%ebx")));
	EXPECT_TRUE(refuses(PMU_EXT_STOP_PAGE_ABSENT, ASM("mov 0x30ffe, %%ebx")));
	EXPECT_TRUE(refuses(PMU_EXT_STOP_PAGE_READONLY, ASM("subl $1, 0x30000")));
	EXPECT_TRUE(refuses(PMU_EXT_STOP_PAGE_READONLY, ASM("xchg %%eax, 0x30000")));
	EXPECT_TRUE(refuses(PMU_EXT_STOP_PAGE_READONLY, ASM("pop 0x30000")));
	EXPECT_TRUE(refuses(PMU_EXT_STOP_FAULT, ASM("mov (%%rax), %%ebx")));
	EXPECT_TRUE(refuses(PMU_EXT_STOP_FAULT, ASM("jmp *%%rax")));
	EXPECT_TRUE(refuses(PMU_EXT_STOP_FAULT, ASM("call *%%rax")));
	EXPECT_EQ(0, seen_at(start.gpr[X86_RSP] - 8));

	EXPECT_TRUE(refuses(PMU_EXT_STOP_PAGE_ABSENT, ASM("mov %%rax, 0x50ffc")));
	EXPECT_EQ(0, seen_at(DATA_ALIAS + 0xff8));
}

TEST(data_is_not_run)
{
	EXPECT_EQ(PMU_EXT_STOP_FAULT, run(ASM("mov (%%rdi), %%eax; jmp *%%rdi")));
	EXPECT_EQ(DATA, end.ip);
}

TEST(trap_and_alignment_flags_refuse_the_window)
{
	start.flags = 0x202 | X86_TF;
	EXPECT_TRUE(refuses(PMU_EXT_STOP_FAULT, ASM("nop")));
	start.flags = 0x202 | X86_AC;
	EXPECT_TRUE(refuses(PMU_EXT_STOP_UNSUPPORTED, ASM("nop")));
}

TEST(a_missing_extension_faults)
{
	engine->cpu.isa = BIT_ULL(X86_ISA_BASE);
	EXPECT_TRUE(refuses(PMU_EXT_STOP_FAULT, ASM("andn %%eax, %%ebx, %%ecx")));
	EXPECT_TRUE(refuses(PMU_EXT_STOP_FAULT, ASM("shlx %%eax, %%ebx, %%ecx")));
	EXPECT_TRUE(refuses(PMU_EXT_STOP_FAULT, ASM("popcnt %%eax, %%ebx")));
	ASSERT_TRUE(completes(ASM("mov $8, %%eax; lzcnt %%eax, %%ebx")));
	EXPECT_EQ(3, end.gpr[X86_RBX]);
}

TEST(counts_do_not_follow_cpuid)
{
	u64 leading, trailing = 0;

	asm("lzcnt %1, %0" : "=r"(leading) : "r"(8ULL) : "cc");
	asm("tzcnt %1, %0" : "+r"(trailing) : "r"(0ULL) : "cc");
	engine->cpu.isa &= ~BIT_ULL(X86_ISA_BMI1);
	ASSERT_TRUE(completes(ASM("tzcnt %%rax, %%rcx; mov $8, %%eax; lzcnt %%rax, %%rbx")));
	EXPECT_EQ(leading, end.gpr[X86_RBX]);
	EXPECT_EQ(trailing, end.gpr[X86_RCX]);
}

TEST(rdssp_depends_on_the_shadow_stack)
{
	EXPECT_TRUE(completes(ASM("rdsspq %%rax")));
	box.host.shadow_stack = true;
	EXPECT_TRUE(refuses(PMU_EXT_STOP_UNKNOWABLE, ASM("rdsspq %%rax")));
}

TEST(an_undefined_flag_steers_nothing)
{
	EXPECT_EQ(PMU_EXT_STOP_UNKNOWN_VALUE, run(ASM("imul %%eax, %%eax; jz 1f; 1:")));
	EXPECT_EQ(X86_SF | X86_ZF | X86_AF | X86_PF, engine_get_regs(engine, &end));
	EXPECT_EQ(PMU_EXT_STOP_UNKNOWN_VALUE, run(ASM("shl $2, %%eax; seto %%al")));
	EXPECT_EQ(PMU_EXT_STOP_UNKNOWN_VALUE, run(ASM("bsf %%edi, %%eax; adc %%eax, %%eax")));
	EXPECT_EQ(PMU_EXT_STOP_UNKNOWN_VALUE, run(ASM("xor %%eax, %%eax; pushf; pop %%rax")));
	EXPECT_TRUE(completes(ASM("imul %%eax, %%eax; jo 1f; 1:")));
}

TEST(results_on_which_cpus_may_differ)
{
	engine->cpu.isa |= BIT_ULL(X86_ISA_SSE3);
	start.gpr[X86_RBX] = BIT_ULL(32);
	EXPECT_TRUE(refuses(PMU_EXT_STOP_UNKNOWABLE, ASM("bsf %%eax, %%ebx")));
	EXPECT_TRUE(refuses(PMU_EXT_STOP_UNKNOWABLE, ASM("bsr %%eax, %%ebx")));
	EXPECT_TRUE(completes(ASM("bsf %%eax, %%edi; bsr %%rax, %%rbx; bsf %%ax, %%bx")));

	bytes_put64(data, U64_MAX);
	EXPECT_TRUE(completes(ASM("haddpd (%%rdi), %%xmm0")));
	bytes_put64(data + 8, U64_MAX - 1);
	EXPECT_TRUE(refuses(PMU_EXT_STOP_UNKNOWABLE, ASM("haddpd (%%rdi), %%xmm0")));
}

/* What @snippet leaves in rax on a CPU with AVX-512, or the reason why it stopped. */
static u64 evex_result(struct snippet snippet)
{
	enum pmu_ext_stop stop;

	engine->cpu.isa = BIT_ULL(X86_NR_ISAS) - 1;
	stop = run(snippet);
	return stop == PMU_EXT_STOP_SYSCALL ? end.gpr[X86_RAX] : ~(u64)stop;
}

/* Bochs 2.7 gives other answers. These are worked out from Intel's manual. */
TEST(avx512_conversions_follow_the_manual)
{
	const u64 minus_half = 0xbfe0000000000000, two_to_the_63 = 0x43e0000000000000;
	const u64 round_up = 0x4000, invalid = 0x01, inexact = 0x20;

	bytes_put64(data, minus_half);
	EXPECT_EQ(0, evex_result(ASM("vcvttsd2usi (%%rdi), %%rax")));

	bytes_put64(data + 8, two_to_the_63);
	EXPECT_EQ(X86_MXCSR_INIT | invalid | inexact,
		  evex_result(ASM("vcvttpd2udqx (%%rdi), %%xmm0; stmxcsr (%%rdi);"
				  "mov (%%rdi), %%eax")));

	box.vectors.mxcsr |= round_up;
	start.gpr[X86_RBX] = BIT_ULL(63) + 1;
	EXPECT_EQ(two_to_the_63 + 1,
		  evex_result(ASM("vcvtusi2sd %%rbx, %%xmm0, %%xmm0; vmovq %%xmm0, %%rax")));
}

TEST(avx512_integers_follow_the_manual)
{
	bytes_put64(data, 64);
	EXPECT_EQ(0, evex_result(ASM("vmovq (%%rdi), %%xmm0; vpsravq %%xmm0, %%xmm0, %%xmm0;"
				     "vmovq %%xmm0, %%rax")));

	start.gpr[X86_RBX] = 5;
	EXPECT_EQ(0x400040,
		  evex_result(ASM("kmovq %%rbx, %%k1; vpbroadcastb (%%rdi), %%zmm0%{%%k1%};"
				  "vmovq %%xmm0, %%rax")));

	/* Each index is 64. The gather fills the lower half of zmm0, and clears the upper. */
	data[64] = 7;
	EXPECT_EQ(0x700000007,
		  evex_result(ASM("vpbroadcastq (%%rdi), %%zmm17; vmovdqa64 %%zmm17, %%zmm0;"
				  "kxnorw %%k1, %%k1, %%k1;"
				  "vpgatherqd (%%rdi, %%zmm17), %%ymm0%{%%k1%};"
				  "vmovdqu64 %%zmm0, (%%rdi); mov 24(%%rdi), %%rax")));
	EXPECT_EQ(0, seen_at(DATA + 32));
}

TEST(the_budget_is_exact)
{
	budget = 1001;
	EXPECT_EQ(PMU_EXT_STOP_BUDGET, run(ASM("1: inc %%eax; jmp 1b")));
	EXPECT_EQ(1001, engine_insns(engine));
	EXPECT_EQ(501, end.gpr[X86_RAX]);
	EXPECT_EQ(PMU_EXT_STOP_BUDGET, engine_step(engine, branches));
}

static unsigned int clock_readings_left;

static bool count_down(struct engine_host *host)
{
	return !--clock_readings_left;
}

static enum pmu_ext_stop run_for(unsigned int clock_readings, struct snippet snippet)
{
	box.host.out_of_time = count_down;
	clock_readings_left = clock_readings;
	return run(snippet);
}

TEST(the_clock_ends_a_window)
{
	EXPECT_EQ(PMU_EXT_STOP_TIME, run_for(3, ASM("1: inc %%eax; jmp 1b")));
	EXPECT_LT(engine_insns(engine), 3 * 256);	/* translating counts too */
	clock_readings_left = 3;
	EXPECT_EQ(PMU_EXT_STOP_TIME, run_loaded());
	EXPECT_EQ(3 * 256, engine_insns(engine));
	EXPECT_EQ(3 * 128, end.gpr[X86_RAX]);

	engine_start(engine, &box.host, &start, budget);
	clock_readings_left = 1;
	while (!engine_step(engine, branches))
		;
	EXPECT_EQ(256, engine_insns(engine));

	/* Slow instructions bring the next reading nearer. */
	EXPECT_EQ(PMU_EXT_STOP_TIME, run_for(1, ASM("1: mov $100, %%ecx; repe scasb; jmp 1b")));
	EXPECT_LT(engine_insns(engine), 10);
}

TEST(the_clock_ends_a_long_string_operation)
{
	start.gpr[X86_RCX] = 20000;
	EXPECT_EQ(PMU_EXT_STOP_TIME, run_for(1, ASM("repe scasb")));
	EXPECT_EQ(0, memcmp(&start, &end, sizeof(start)));

	data[0] = 7;
	start.gpr[X86_RSI] = DATA;
	start.gpr[X86_RDI] = DATA + 1;
	EXPECT_EQ(PMU_EXT_STOP_TIME, run_for(1, ASM("rep movsb")));
	EXPECT_EQ(CODE, end.ip);
	EXPECT_EQ(start.gpr[X86_RDI] + 20000, end.gpr[X86_RDI] + end.gpr[X86_RCX]);
	EXPECT_EQ(7, seen_at(end.gpr[X86_RDI] - 1));
}

static enum pmu_ext_stop map_only_code_in_time(struct engine_host *host, u64 addr,
					       enum engine_page_right right,
					       struct engine_page *page)
{
	return addr == CODE ? sandbox_map_page(host, addr, right, page) : PMU_EXT_STOP_TIME;
}

TEST(a_string_operation_whose_page_comes_too_late_changes_nothing)
{
	box.host.map_page = map_only_code_in_time;
	start.gpr[X86_RSI] = CODE;
	EXPECT_TRUE(refuses(PMU_EXT_STOP_TIME, ASM("movsq")));
	for (u64 count = 8; count < 100000; count *= 8) {
		start.gpr[X86_RCX] = count;
		EXPECT_TRUE(refuses(PMU_EXT_STOP_TIME, ASM("rep stosb")));
	}
}

TEST(loads_see_stores_and_memory_does_not)
{
	data[0x1003] = 0x77;
	ASSERT_TRUE(completes(ASM("movl $0x11223344, 0xffe(%%rdi); movb $0x55, 0xfff(%%rdi);"
				  "mov 0xffd(%%rdi), %%rax")));
	EXPECT_EQ(0x0077001122554400, end.gpr[X86_RAX]);
	EXPECT_EQ(0, bytes_get32(data + 0xffe));

	ASSERT_TRUE(completes(ASM("mov 0xffe(%%rdi), %%eax")));
	EXPECT_EQ(0, end.gpr[X86_RAX]);
}

TEST(aliases_share_their_stores)
{
	ASSERT_TRUE(completes(ASM("mov 0x30000, %%eax; movl $7, (%%rdi); addl $1, 0x50000;"
				  "mov 0x30000, %%ebx; mov (%%rdi), %%ecx")));
	EXPECT_EQ(8, end.gpr[X86_RBX]);
	EXPECT_EQ(8, end.gpr[X86_RCX]);
}

#define UNKNOWN_AT_4	"fld1; fsin; fstps 4(%%rdi);"

TEST(unknown_bytes_travel_but_do_not_steer)
{
	EXPECT_EQ(PMU_EXT_STOP_UNKNOWN_VALUE, run(ASM(UNKNOWN_AT_4 "mov 1(%%rdi), %%eax")));
	EXPECT_EQ(3, engine_insns(engine));
	EXPECT_TRUE(completes(ASM(UNKNOWN_AT_4 "mov (%%rdi), %%eax; mov 8(%%rdi), %%eax")));
	EXPECT_TRUE(completes(ASM(UNKNOWN_AT_4 "movl $1, 4(%%rdi); mov 4(%%rdi), %%eax")));

	ASSERT_TRUE(completes(ASM(UNKNOWN_AT_4 "lea 4(%%rdi), %%rsi; add $64, %%rdi; movsq")));
	EXPECT_EQ(U64_MAX, seen_at(DATA + 67));
	EXPECT_EQ(0, seen_at(DATA + 68));
}

TEST(x87_runs_only_while_it_cannot_trap)
{
	ASSERT_TRUE(completes(ASM("fnstcw (%%rdi); orb $0xc, 1(%%rdi); fldcw (%%rdi);"
				  "fnstcw 2(%%rdi); fwait")));
	EXPECT_EQ(0x0f7f0f7f, seen_at(DATA));
	EXPECT_EQ(1, box.vector_reads);
	EXPECT_TRUE(refuses(PMU_EXT_STOP_UNKNOWN_VALUE, ASM("fucomip")));
	EXPECT_EQ(PMU_EXT_STOP_UNKNOWN_VALUE, run(ASM("fld1; fsin; fnstsw %%ax")));
	EXPECT_TRUE(refuses(PMU_EXT_STOP_PAGE_ABSENT, ASM("fldt 0x30ff7")));
	EXPECT_TRUE(refuses(PMU_EXT_STOP_UNSUPPORTED, ASM("fldenv (%%rdi)")));
	box.vectors.fcw = 0x37b;
	EXPECT_TRUE(refuses(PMU_EXT_STOP_UNKNOWN_VALUE, ASM("fdivp")));
}

TEST(integer_code_leaves_the_vector_state_unread)
{
	ASSERT_TRUE(completes(ASM("push %%rax; imul %%ebx; rep stosb")));
	EXPECT_EQ(0, box.vector_reads);
}

TEST(changed_code_is_not_run)
{
	EXPECT_EQ(PMU_EXT_STOP_CODE_STORE, run(ASM("movb $1, 0x2000a; nop; mov $0, %%al")));
	EXPECT_EQ(CODE + 9, end.ip);
	EXPECT_TRUE(completes(ASM("movb $1, 0x20030; nop; mov $0, %%al")));

	start.ip = CODE + ENGINE_PAGE_SIZE - 9;
	EXPECT_EQ(PMU_EXT_STOP_CODE_STORE, run(ASM("movb $1, 0x21000; mov $0, %%al")));
}

TEST(code_that_has_run_can_change_too)
{
	EXPECT_EQ(PMU_EXT_STOP_CODE_STORE,
		  run(ASM("1: add $1, %%al; cmp $3, %%al; jne 1b; movb $2, 0x20001; jmp 1b")));
	EXPECT_EQ(CODE, end.ip);
	EXPECT_EQ(3, end.gpr[X86_RAX]);
}

TEST(limits_on_stores_and_pages)
{
	EXPECT_EQ(PMU_EXT_STOP_STORES_FULL, run(ASM("1: stosb; add $63, %%rdi; jmp 1b")));
	EXPECT_EQ(DATA + MEMORY_MAX_STORED_LINES * 64ULL, end.gpr[X86_RDI]);
	EXPECT_EQ(PMU_EXT_STOP_PAGES_FULL, run(ASM("1: stosb; add $4095, %%rdi; jmp 1b")));
	EXPECT_EQ(DATA + (ENGINE_MAX_PAGES - 1) * ENGINE_PAGE_SIZE, end.gpr[X86_RDI]);
	EXPECT_EQ(PMU_EXT_STOP_PAGES_FULL, run(ASM("1: scasb; add $4095, %%rdi; jmp 1b")));
	EXPECT_EQ(ENGINE_MAX_PAGES, box.lookups);
}

TEST(each_page_is_looked_up_once)
{
	u64 rival = ABSENT + ENGINE_PAGE_SIZE * 0x1000;

	while (memory_bucket(rival) != memory_bucket(DATA))
		rival += ENGINE_PAGE_SIZE;
	sandbox_map(&box, rival, code, 1, ENGINE_PAGE_READ);
	data[0] = 1;
	start.gpr[X86_RSI] = rival + 0x800;
	start.gpr[X86_RCX] = 50;
	ASSERT_TRUE(completes(ASM("1: add (%%rdi), %%eax; add (%%rsi), %%eax; loop 1b")));
	EXPECT_EQ(50, end.gpr[X86_RAX]);
	EXPECT_EQ(3, box.lookups);
}

TEST(a_string_operation_runs_whole_or_not_at_all)
{
	data[0] = 0x5a;
	start.gpr[X86_RCX] = 0x1001;
	start.gpr[X86_RSI] = READ_ONLY;
	start.gpr[X86_RDI] = DATA + 0x2000;
	EXPECT_TRUE(refuses(PMU_EXT_STOP_PAGE_ABSENT, ASM("rep movsb")));
	EXPECT_EQ(0, seen_at(DATA + 0x2000));

	start.gpr[X86_RCX] = BIT_ULL(61);
	EXPECT_TRUE(refuses(PMU_EXT_STOP_PAGES_FULL, ASM("rep stosq")));
	budget = 100;
	EXPECT_TRUE(refuses(PMU_EXT_STOP_BUDGET, ASM("repe scasb")));
	start.gpr[X86_RCX] = 0x4000;
	EXPECT_TRUE(refuses(PMU_EXT_STOP_BUDGET, ASM("rep stosb")));
}

TEST(a_long_fill_keeps_its_phase_across_lines)
{
	start.gpr[X86_RAX] = bytes_get64("abcdefgh");
	start.gpr[X86_RCX] = 40;
	start.gpr[X86_RDI] = DATA + 3;
	ASSERT_TRUE(completes(ASM("rep stosq")));
	for (unsigned int i = 0; i < 40; i++)
		EXPECT_EQ(start.gpr[X86_RAX], seen_at(DATA + 3 + i * 8ULL));
	EXPECT_EQ(0, seen_at(DATA + 323));
}

TEST(a_copy_that_overlaps_through_an_alias_repeats)
{
	memcpy(data, "abc", 3);
	start.gpr[X86_RCX] = 200;
	start.gpr[X86_RSI] = DATA_ALIAS;
	start.gpr[X86_RDI] = DATA + 3;
	ASSERT_TRUE(completes(ASM("rep movsb")));
	EXPECT_EQ(bytes_get64("abcabcab"), seen_at(DATA + 195));
}

/* Runs a string operation here too, element by element, and compares all of the data. */
static bool string_matches(struct snippet snippet, unsigned int size, bool copies)
{
	static u8 expected[sizeof(data)];
	u64 to = start.gpr[X86_RDI] - DATA, from = start.gpr[X86_RSI] - DATA;
	u8 line[64];

	memcpy(expected, data, sizeof(data));
	bytes_put64(expected + start.gpr[X86_RBX] - DATA, start.gpr[X86_RDX]);
	for (u64 at = 0; at < start.gpr[X86_RCX] * size; at += size)
		memmove(expected + to + at, copies ? expected + from + at : (u8 *)start.gpr, size);
	expected[start.gpr[X86_RBP] - DATA]++;

	if (!completes(snippet) || end.gpr[X86_RCX])
		return false;
	for (u64 at = 0; at < 76 * ENGINE_PAGE_SIZE; at += sizeof(line)) {
		if (!engine_read(engine, DATA + at, line, sizeof(line)) ||
		    memcmp(line, expected + at, sizeof(line)))
			return false;
	}
	return true;
}

#define BETWEEN_STORES(text)	ASM("mov %%rdx, (%%rbx);" text "; incb (%%rbp)")

TEST(long_strings_need_no_room_in_the_store_buffer)
{
	const u64 span = 32 * ENGINE_PAGE_SIZE;

	for (size_t i = 0; i < sizeof(data); i++)
		data[i] = rand();
	for (unsigned int round = 0; round < 24; round++) {
		u64 bytes = span - rand() % (span / 2), align = round % 3 ? U64_MAX : ~0xfffULL;

		start.gpr[X86_RAX] = (u64)rand() << 32 | rand();
		start.gpr[X86_RDX] = ~start.gpr[X86_RAX];
		start.gpr[X86_RSI] = DATA + (rand() % 0x4000 & align);
		start.gpr[X86_RDI] = DATA + span + 0x4000 + (rand() % 0x4000 & align);
		/* One store comes before, in the source or the destination, and one after. */
		start.gpr[X86_RBX] = start.gpr[round % 2 ? X86_RSI : X86_RDI] + rand() % bytes;
		start.gpr[X86_RBP] = start.gpr[round % 4 / 2 ? X86_RSI : X86_RDI] + rand() % bytes;
		start.gpr[X86_RCX] = bytes;
		EXPECT_TRUE(string_matches(BETWEEN_STORES("rep movsb"), 1, true));
		start.gpr[X86_RCX] = bytes / 8;
		EXPECT_TRUE(string_matches(BETWEEN_STORES("rep stosq"), 8, false));
	}

	/* Ranges that overlap go through the buffer, in either order. */
	start.gpr[X86_RCX] = 5 * ENGINE_PAGE_SIZE;
	for (int distance = -5000; distance <= 5000; distance += 1111) {
		start.gpr[X86_RSI] = start.gpr[X86_RDI] + distance;
		EXPECT_TRUE(string_matches(BETWEEN_STORES("rep movsb"), 1, true));
	}
}

TEST(a_rewritten_page_shows_through_aliases_and_in_code)
{
	start.gpr[X86_RAX] = 0xcc;
	start.gpr[X86_RCX] = 0x20000;
	ASSERT_TRUE(completes(ASM("rep stosb; mov 0x50010, %%bx")));
	EXPECT_EQ(0xcccc, end.gpr[X86_RBX]);

	start.gpr[X86_RCX] = 0x2000;
	start.gpr[X86_RDI] = CODE_ALIAS;
	EXPECT_EQ(PMU_EXT_STOP_CODE_STORE, run(ASM("rep stosb; nop")));

	start.gpr[X86_RCX] = 0x20000;
	start.gpr[X86_RDI] = DATA + (DATA_PAGES - 16) * ENGINE_PAGE_SIZE;
	EXPECT_TRUE(refuses(PMU_EXT_STOP_PAGE_ABSENT, ASM("rep stosb")));
	EXPECT_EQ(0, seen_at(start.gpr[X86_RDI]));
}

TEST(the_next_page_is_fetched_only_when_needed)
{
	start.ip = CODE + ENGINE_PAGE_SIZE - 2;
	ASSERT_TRUE(completes(ASM("mov $0x12345678, %%eax")));
	EXPECT_EQ(0x12345678, end.gpr[X86_RAX]);

	start.ip = CODE + 2 * ENGINE_PAGE_SIZE - 2;
	EXPECT_TRUE(refuses(PMU_EXT_STOP_SYSCALL, ASM("")));
	EXPECT_TRUE(refuses(PMU_EXT_STOP_PAGE_ABSENT, ASM("mov $0, %%eax")));
}

TEST(the_cache_notices_a_change_in_any_byte)
{
	ASSERT_TRUE(completes(ASM("nop; .byte 0x3e, 0x3e, 0x3e, 0x3e, 0x3e; movabs $0, %%rax")));
	for (unsigned int byte = 0; byte < 8; byte++) {
		code[8 + byte] = 1;
		ASSERT_EQ(PMU_EXT_STOP_SYSCALL, run_loaded());
		EXPECT_EQ(bytes_get64(code + 8), end.gpr[X86_RAX]);
	}
	ASSERT_TRUE(completes(ASM("nop; .byte 0x3e, 0x3e; movabs $0, %%rax")));
	for (unsigned int byte = 0; byte < 8; byte++) {
		code[5 + byte] = 2;
		ASSERT_EQ(PMU_EXT_STOP_SYSCALL, run_loaded());
		EXPECT_EQ(bytes_get64(code + 5), end.gpr[X86_RAX]);
	}
}

TEST(more_code_than_a_window_keeps)
{
	for (unsigned int round = 0; round < 3; round++) {
		ASSERT_TRUE(completes(ASM(".rept 1300; add $1, %%al; xchg %%eax, %%ebx;"
					  "stc; adc %%dh, %%cl; .endr")));
		EXPECT_EQ(650 % 256, end.gpr[X86_RAX]);
		EXPECT_EQ(1300 % 256, end.gpr[X86_RCX]);
	}
}

TEST(translations_outlive_the_window_but_not_the_owner)
{
	const u64 secret = 0x5ec2e75ec2e7;

	ASSERT_TRUE(completes(ASM(".fill 100, 1, 0x90; movabs $0x5ec2e75ec2e7, %%rax")));
	EXPECT_NE(0, x86_code(engine)->misses);
	run_loaded();
	EXPECT_EQ(1, x86_code(engine)->misses);		/* the system call */
	EXPECT_NE(NULL, memmem(x86_code(engine), sizeof(struct x86_code), &secret, 4));

	box.host.owner = 1000;
	ASSERT_TRUE(completes(ASM("")));
	EXPECT_EQ(NULL, memmem(x86_code(engine), sizeof(struct x86_code), &secret, 4));
}

TEST(equal_code_at_another_address_is_other_code)
{
	struct snippet lea = ASM("lea (%%rip), %%rax");

	for (u64 ip = CODE; ip < CODE + 2 * ENGINE_PAGE_SIZE - 16; ip += 16) {
		start.ip = ip;
		ASSERT_TRUE(completes(lea));
		EXPECT_EQ(ip + 7, end.gpr[X86_RAX]);
	}
	/* The farthest displacement does not fit a uop that counts from its block. */
	start.ip = CODE;
	ASSERT_TRUE(completes(ASM("nop; lea 0x7fffffff(%%rip), %%rax")));
	EXPECT_EQ(CODE + 8 + 0x7fffffff, end.gpr[X86_RAX]);
}

/* Short blocks, long ones, and ones of decoded instructions each fill another ring first. */
TEST(the_cache_evicts_what_it_overwrites)
{
	static const char *const fillers[] = { "\xeb\x00", "\x04\x01", "\xfe\xc0" };

	sandbox_map(&box, BIT_ULL(32), data, DATA_PAGES, SANDBOX_RX);
	for (unsigned int round = 0; round < 600; round++) {
		unsigned int page = rand() % 30, kind = page % 3, count = 1 + rand() % 2000;
		u8 *at = data + page * ENGINE_PAGE_SIZE;

		for (unsigned int i = 0; i < count; i++, at += 2)
			memcpy(at, fillers[kind], 2);
		memcpy(at, "\x0f\x05", 2);
		start.ip = BIT_ULL(32) + page * ENGINE_PAGE_SIZE;
		ASSERT_EQ(PMU_EXT_STOP_SYSCALL, run_loaded());
		ASSERT_EQ(count, engine_insns(engine));
		ASSERT_EQ(kind ? count % 256 : 0, end.gpr[X86_RAX]);
	}
	EXPECT_GT(x86_code(engine)->nr_evicted, 4 * X86_CODE_BLOCKS);
}

TEST(a_window_pauses_where_it_is_told_to)
{
	memcpy(code, "\xff\xc0\xff\xc0\xeb\xfa", 6);
	engine_start(engine, &box.host, &start, budget);
	for (u32 insns = 1; insns < 1000; insns += 7) {
		engine_pause_at(engine, insns);
		ASSERT_EQ(PMU_EXT_STOP_ENOUGH, run_on());
		EXPECT_EQ(CODE + insns % 3 * 2, end.ip);
		EXPECT_EQ(insns - insns / 3, end.gpr[X86_RAX]);
	}
}

TEST(zeros_are_an_instruction_too)
{
	start.gpr[X86_RAX] = DATA + 1;
	ASSERT_TRUE(completes(ASM(".fill 40, 1, 0")));
	EXPECT_EQ(20, seen_at(DATA + 1));
}

TEST(the_log_holds_what_was_asked_for)
{
	struct snippet calls = ASM("xor %%eax, %%eax; jnz 1f; call 1f; jmp 2f; 1: ret; 2:");

	branch_log.classes = U32_MAX;
	ASSERT_TRUE(completes(calls));
	ASSERT_EQ(3, branch_log.count);
	EXPECT_TRUE(branches[0].from == CODE + 4 && branches[0].to == CODE + 11 &&
		    branches[0].len == 5 && branches[0].insns == 3 && branches[0].taken);
	EXPECT_EQ(BRANCH_CALL, branches[0].class);
	EXPECT_EQ(BRANCH_RET, branches[1].class);
	EXPECT_EQ(BRANCH_JMP, branches[2].class);

	branch_log.classes = BIT(BRANCH_JCC) | BIT(BRANCH_RET);
	branch_log.not_taken = true;
	ASSERT_TRUE(completes(calls));
	ASSERT_EQ(2, branch_log.count);
	EXPECT_TRUE(branches[0].to == CODE + 4 && !branches[0].taken);
	EXPECT_EQ(CODE + 9, branches[1].to);
}

TEST(a_full_log_pauses_the_window)
{
	branch_log.classes = U32_MAX;
	branch_log.capacity = 4;
	ASSERT_EQ(PMU_EXT_STOP_ENOUGH, run(ASM("1: incl (%%rdi); jmp 1b")));
	EXPECT_EQ(CODE, end.ip);
	EXPECT_EQ(PMU_EXT_STOP_ENOUGH, run_on());
	EXPECT_EQ(4, seen_at(DATA));

	branch_log.count = 0;
	EXPECT_EQ(PMU_EXT_STOP_ENOUGH, run_on());
	EXPECT_EQ(8, seen_at(DATA));
	EXPECT_EQ(16, branches[3].insns);
}

TEST(the_observer_hears_of_each_access_once)
{
	const struct engine_access *seen = box.accesses;

	box.host.observe = sandbox_observe;
	ASSERT_TRUE(completes(ASM("addl $1, 62(%%rdi); lock incw (%%rdi); mov (%%rdi), %%al;"
				  "lea (%%rdi), %%rax; mov %%rax, 0xffd(%%rdi)")));
	seen_at(DATA);
	ASSERT_EQ(5, box.nr_accesses);
	EXPECT_TRUE(seen[0].load && seen[0].store && !seen[0].locked && seen[0].size == 4);
	EXPECT_EQ(data + 62, seen[0].bytes);
	EXPECT_TRUE(seen[1].load && seen[1].store && seen[1].locked && seen[1].width == 2);
	EXPECT_TRUE(seen[2].load && !seen[2].store && seen[2].addr == DATA);
	EXPECT_TRUE(!seen[3].load && seen[3].size == 3 && seen[3].width == 8 && !seen[3].continued);
	EXPECT_TRUE(seen[4].addr == DATA + ENGINE_PAGE_SIZE && seen[4].size == 5);
	EXPECT_TRUE(seen[4].continued);
}

TEST(the_observer_hears_of_a_strings_first_element_first)
{
	box.host.observe = sandbox_observe;
	start.gpr[X86_RCX] = 20;
	ASSERT_TRUE(completes(ASM("rep stosl")));
	EXPECT_TRUE(box.accesses[0].addr == DATA && box.accesses[0].width == 4);
}

TEST_HARNESS_MAIN

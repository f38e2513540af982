// SPDX-License-Identifier: GPL-2.0
/*
 * Every implementation of glibc's string functions, run whole in the engine and
 * compared with the one that runs here. That needs no CPU with AVX-512.
 */
#include <asm/prctl.h>
#include <dlfcn.h>
#include <sys/mman.h>
#include <sys/syscall.h>

#include "arch/x86/lib/core/machine.h"
#include "gen_random.h"
#include "kmod/lib/stop.h"
#include "kselftest_harness.h"

#define TRIALS		60
#define BUDGET		100000
#define MAX_LENGTH	600
#define RETURN_ADDRESS	0x1000

/* The pages of the arena. Those between are absent, for strings to end against. */
enum { FIRST = 1, SECOND = 3, STACK = 5, NR_PAGES = 7 };

/* As glibc's own tests get them from __libc_ifunc_impl_list(). */
struct implementation {
	const char *name;
	void *code;
	bool usable;
};

/* Arguments: a and b are strings, d is room for one, c a character, n a length. */
static const struct function {
	const char *name, *arguments;
	unsigned int char_size;
	bool compares;
} functions[] = {
	{ "strlen", "a", 1, false },
	{ "strnlen", "an", 1, false },
	{ "strchr", "ac", 1, false },
	{ "strchrnul", "ac", 1, false },
	{ "strrchr", "ac", 1, false },
	{ "memchr", "acn", 1, false },
	{ "memrchr", "acn", 1, false },
	{ "strspn", "ab", 1, false },
	{ "strcspn", "ab", 1, false },
	{ "strpbrk", "ab", 1, false },
	{ "strstr", "ab", 1, false },
	{ "strcmp", "ab", 1, true },
	{ "strncmp", "abn", 1, true },
	{ "strcasecmp", "ab", 1, true },
	{ "strncasecmp", "abn", 1, true },
	{ "memcmp", "abn", 1, true },
	{ "strcpy", "da", 1, false },
	{ "stpcpy", "da", 1, false },
	{ "strncpy", "dan", 1, false },
	{ "strcat", "da", 1, false },
	{ "memmove", "dan", 1, false },
	{ "mempcpy", "dan", 1, false },
	{ "memset", "dcn", 1, false },
	{ "wcslen", "a", 4, false },
	{ "wcschr", "ac", 4, false },
	{ "wcsrchr", "ac", 4, false },
	{ "wmemchr", "acn", 4, false },
	{ "wcscmp", "ab", 4, true },
	{ "wmemcmp", "abn", 4, true },
	{ "wmemset", "dcn", 4, false },
};

static struct engine *engine;
static u8 (*arena)[ENGINE_PAGE_SIZE];
static void *libc;

static enum pmu_ext_stop map_page(struct engine_host *host, u64 addr, enum engine_page_right right,
				  struct engine_page *page)
{
	u64 number = (addr - (u64)arena) / ENGINE_PAGE_SIZE;

	page->bytes = (const u8 *)(addr & -ENGINE_PAGE_SIZE);
	page->rights = right;
	return number < NR_PAGES && number % 2 == 0 ? PMU_EXT_STOP_PAGE_ABSENT : PMU_EXT_STOP_NONE;
}

static bool vector_state(struct engine_host *host, struct engine_vectors *state)
{
	*state = (struct engine_vectors){ .mxcsr = X86_MXCSR_INIT, .fcw = X86_FCW_INIT };
	return true;
}

/* Returns why the engine did not come back. */
static enum pmu_ext_stop call_in_engine(void *code, const u64 *arguments, u64 *result)
{
	static struct engine_host host = { .map_page = map_page, .vector_state = vector_state };
	u64 *stack = (u64 *)arena[STACK + 1] - 1;
	struct engine_regs regs = { .ip = (u64)code };
	struct engine_branch branch = {};
	enum pmu_ext_stop stop;

	*stack = RETURN_ADDRESS;
	regs.gpr[X86_RSP] = (u64)stack;
	regs.gpr[X86_RDI] = arguments[0];
	regs.gpr[X86_RSI] = arguments[1];
	regs.gpr[X86_RDX] = arguments[2];
	syscall(SYS_arch_prctl, ARCH_GET_FS, &regs.base[X86_FS]);
	engine_start(engine, &host, &regs, BUDGET);
	do {
		stop = engine_step(engine, &branch);
	} while (!stop && !(branch.class == BRANCH_RET && branch.to == RETURN_ADDRESS));
	engine_get_regs(engine, &regs);
	*result = regs.gpr[X86_RAX];
	return stop;
}

static u32 pick_character(void)
{
	return gen_one_in(50) ? 0xe0 + gen_below(3) : (u8)"abcAB"[gen_below(5)];
}

/* Room for @length characters and a terminator, often right up to the absent page. */
static u8 *place(unsigned int page, size_t length, size_t size)
{
	return arena[page + 1] - (length + 1 + (gen_one_in(2) ? 0 : gen_below(300))) * size;
}

static void make_arguments(const struct function *function, u64 *arguments)
{
	size_t i, size = function->char_size;
	size_t length = gen_below(1 + MAX_LENGTH / (1 + gen_below(9)));
	bool alike = function->compares || !strchr(function->arguments, 'b');
	size_t b_length = alike ? length : gen_below(6);
	u8 *a = place(FIRST, length, size), *b = place(SECOND, b_length, size);

	memset(arena[FIRST], 0, ENGINE_PAGE_SIZE);
	memset(arena[SECOND], 0, ENGINE_PAGE_SIZE);
	for (i = 0; i < length; i++)
		a[i * size] = pick_character();
	for (i = 0; i < b_length && strchr(function->arguments, 'b'); i++)
		b[i * size] = alike && !gen_one_in(length + 1) ? a[i * size] : pick_character();

	for (i = 0; function->arguments[i]; i++) {
		if (function->arguments[i] == 'c')
			arguments[i] = 0xe0 + gen_below(3);
		else if (function->arguments[i] == 'n')
			arguments[i] = gen_one_in(2) ? length : gen_below(length + 1);
		else
			arguments[i] = (u64)(function->arguments[i] == 'a' ? a : b);
	}
}

static int sign(int value)
{
	return (value > 0) - (value < 0);
}

/* Returns NULL, or what is wrong with @code as an implementation of @function. */
static const char *check(const struct function *function, void *code)
{
	u64 (*reference)(u64 a, u64 b, u64 c) = dlsym(libc, function->name);
	u8 foreseen[ENGINE_PAGE_SIZE];
	unsigned int trial, at;

	for (trial = 0; trial < TRIALS; trial++) {
		u64 arguments[3] = {}, ours, theirs;
		enum pmu_ext_stop stop;

		make_arguments(function, arguments);
		stop = call_in_engine(code, arguments, &ours);
		if (stop)
			return stop_name(stop);
		for (at = 0; at < sizeof(foreseen); at += 64)
			if (!engine_read(engine, (u64)arena[SECOND] + at, foreseen + at, 64))
				return "unknown bytes";

		theirs = reference(arguments[0], arguments[1], arguments[2]);
		if (function->compares ? sign(ours) != sign(theirs) : ours != theirs)
			return "another result";
		if (memcmp(foreseen, arena[SECOND], sizeof(foreseen)))
			return "other bytes";
	}
	return NULL;
}

FIXTURE(glibc) {
	size_t (*list)(const char *name, struct implementation *array, size_t max);
};

FIXTURE_SETUP(glibc)
{
	libc = dlopen("libc.so.6", RTLD_NOW);
	self->list = dlsym(libc, "__libc_ifunc_impl_list");
	if (!self->list)
		SKIP(return, "this C library does not list its implementations");
	arena = mmap(NULL, NR_PAGES * ENGINE_PAGE_SIZE + engine_size(), PROT_READ | PROT_WRITE,
		     MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	ASSERT_NE(arena, MAP_FAILED);
	engine = (void *)arena[NR_PAGES];
	engine_init(engine);
	engine->cpu.isa = BIT_ULL(X86_NR_ISAS) - 1;
}

FIXTURE_TEARDOWN(glibc)
{
}

TEST_F_TIMEOUT(glibc, every_implementation_runs_to_the_right_result, 200)
{
	unsigned int checked = 0, evex = 0;
	struct implementation found[32];
	size_t f, i;

	for (f = 0; f < ARRAY_SIZE(functions); f++) {
		size_t count = self->list(functions[f].name, found, ARRAY_SIZE(found));

		for (i = 0; i < count; i++) {
			const char *wrong;

			/* These ask whether a transaction is open, which no window can know. */
			if (strstr(found[i].name, "_rtm") && !strstr(found[i].name, "evex"))
				continue;
			wrong = check(&functions[f], found[i].code);
			EXPECT_FALSE(wrong)
				TH_LOG("%s: %s", found[i].name, wrong);
			checked++;
			evex += strstr(found[i].name, "evex") || strstr(found[i].name, "avx512");
		}
	}
	TH_LOG("%u implementations, %u of them for AVX-512", checked, evex);
	EXPECT_GE(evex, 20);
}

TEST_F(glibc, the_wrong_function_is_noticed)
{
	const struct function find_last = { "strrchr", "ac", 1, false };
	const struct function copy = { "strncpy", "dan", 1, false };

	EXPECT_TRUE(check(&find_last, dlsym(libc, "strchr")));
	EXPECT_TRUE(check(&copy, dlsym(libc, "memset")));
}

TEST_HARNESS_MAIN

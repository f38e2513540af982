// SPDX-License-Identifier: GPL-2.0
/*
 * Every PMU records while tasks come and go, and while their memory is pulled away. The
 * runner watches the kernel's log; these check results, page references and memory.
 *
 * Ticks take a quarter of each CPU, so more busy CPUs give more windows.
 * guest: --cpus 4
 * arm64 guest: --cpus 4
 * timeout: 900
 */
#include <elf.h>
#include <err.h>
#include <fcntl.h>
#include <limits.h>
#include <pthread.h>
#include <sched.h>
#include <stddef.h>
#include <sys/ioctl.h>
#include <sys/ptrace.h>
#include <sys/uio.h>
#include <sys/user.h>

#ifdef __x86_64__
#include <asm/processor-flags.h>
#else
#include <asm/ptrace.h>
#endif
#include <kselftest_harness.h>

#include "selftests/abi/stress.h"
#include "uapi/pmu_ext_ibs.h"

/* The long forms add up to more than a million. */
#define WINDOWS(long_form) stress_amount(150, long_form)
#define DATA_WORDS	2048
#define POOL_BYTES	65536
#define WORKERS		4
#define BREAKPOINTS	4
#define RWX		(PROT_READ | PROT_WRITE | PROT_EXEC)

/*
 * Position-independent routines, which the tests copy into an arena.
 *
 * sum(data, words) adds the words up, storing each back.
 * rewrite(count) adds 1 + 2 + ... + count by raising the immediate of its own add.
 */
asm("	.pushsection .rodata\n"
#ifdef __x86_64__
"sum_code:\n"
"	xor	%eax, %eax\n"
"1:	mov	-8(%rdi,%rsi,8), %rdx\n"
"	mov	%rdx, -8(%rdi,%rsi,8)\n"
"	add	%rdx, %rax\n"
"	dec	%rsi\n"
"	jnz	1b\n"
"	ret\n"
"rewrite_code:\n"
"	xor	%eax, %eax\n"
"	movl	$0, 3f - 4(%rip)\n"
"1:	incl	3f - 4(%rip)\n"
"	jmp	2f\n"
"2:	add	$0x7fffffff, %eax\n"
"3:	dec	%edi\n"
"	jnz	1b\n"
"	ret\n"
#else
/* QEMU needs no cache to be flushed, and a flush would end each window before the new code. */
"	.balign 4\n"
"sum_code:\n"
"	mov	x2, 0\n"
"1:	subs	x1, x1, 1\n"
"	ldr	x3, [x0, x1, lsl 3]\n"
"	str	x3, [x0, x1, lsl 3]\n"
"	add	x2, x2, x3\n"
"	b.ne	1b\n"
"	mov	x0, x2\n"
"	ret\n"
"rewrite_code:\n"
"	mov	w1, w0\n"
"	mov	w0, 0\n"
"	adr	x3, 2f\n"
"	ldr	w2, [x3]\n"
"	bic	w2, w2, 0xfff << 10\n"
"1:	add	w2, w2, 1 << 10\n"
"	str	w2, [x3]\n"
"	b	2f\n"
"2:	add	w0, w0, 0\n"
"	subs	w1, w1, 1\n"
"	b.ne	1b\n"
"	ret\n"
#endif
"code_end:\n"
"	.popsection\n");

/*
 * Ticks land in the run-up. Hardware breakpoints from leap on turn the thread back; a window
 * knows nothing of them, and goes on. There are four because QEMU 10 passes a breakpoint at
 * which an interrupt arrives.
 */
asm("	.pushsection .text\n"
"run_up:\n"
"	.rept 24\n"
"	" SLOW_INSN "\n"
"	.endr\n"
"leap:	nop\n"
"	nop\n"
"	nop\n"
#ifdef __x86_64__
"	jmp	*%r11\n"
#else
"	br	x11\n"
#endif
"	.popsection\n");

/* A load from the first argument, then a branch that no window reaches without making it. */
asm("	.pushsection .text\n"
"poll_word:\n"
#ifdef __x86_64__
"1:	mov	(%rdi), %eax\n"
"after_load:\n"
"	jmp	2f\n"
"2:	mov	$8, %ecx\n"
"3:	loop	3b\n"
"	dec	%esi\n"
"	jnz	1b\n"
#else
"1:	ldr	w2, [x0]\n"
"after_load:\n"
"	b	2f\n"
"2:	mov	w3, 8\n"
"3:	subs	w3, w3, 1\n"
"	b.ne	3b\n"
"	subs	w1, w1, 1\n"
"	b.ne	1b\n"
#endif
"	ret\n"
"	.popsection\n");

/* Code and data in a memfd, which can tell whether its pages are still held. */
struct arena {
	unsigned char code[MAX_PAGE_BYTES];
	__u64 data[DATA_WORDS];
	unsigned char pool[POOL_BYTES];
};

static struct arena contents, *arena;
static int arena_fd;
static bool stopping;

static void map_arena(int flags)
{
	arena = mmap(arena, sizeof(*arena), RWX, flags | (arena ? MAP_FIXED : 0), arena_fd, 0);
	if (arena == MAP_FAILED)
		err(1, "mmap");
}

static void fill_arena(void)
{
	if (pwrite(arena_fd, &contents, sizeof(contents), 0) != sizeof(contents))
		err(1, "pwrite");
}

static void make_arena(void)
{
	memcpy(contents.code, LABEL(sum_code), LABEL(code_end) - LABEL(sum_code));
	for (int i = 0; i < DATA_WORDS; i++)
		contents.data[i] = i + 1;
	arena_fd = memfd_create("arena", MFD_ALLOW_SEALING);
	fill_arena();
	map_arena(MAP_SHARED);
}

/* Sealing fails with EBUSY while anything but the file holds a reference to a page. */
static bool arena_released(void)
{
	munmap(arena, sizeof(*arena));
	return !fcntl(arena_fd, F_ADD_SEALS, F_SEAL_WRITE);
}

static bool sum_is_right(void)
{
	__u64 (*sum)(__u64 *data, size_t words) = (void *)arena->code;

	return sum(arena->data, DATA_WORDS) == DATA_WORDS * (DATA_WORDS + 1) / 2;
}

static void *keep_summing(void *wrong)
{
	while (!__atomic_load_n(&stopping, __ATOMIC_RELAXED))
		if (!sum_is_right())
			__atomic_fetch_add((int *)wrong, 1, __ATOMIC_RELAXED);
	return NULL;
}

static void try_again(int signal)
{
	usleep(100);
}

/* Return: how many sums came out wrong while @meddle was at work. */
static int sum_despite(void (*meddle)(void), struct session *session, __u64 windows)
{
	pthread_t workers[WORKERS];
	int wrong = 0;

	signal(SIGSEGV, try_again);
	signal(SIGBUS, try_again);
	for (int i = 0; i < WORKERS; i++)
		pthread_create(&workers[i], NULL, keep_summing, &wrong);
	while (session_windows(session) < windows) {
		for (int i = 0; i < 20; i++) {
			meddle();
			usleep(random_below(2000));
		}
	}
	__atomic_store_n(&stopping, true, __ATOMIC_RELAXED);
	for (int i = 0; i < WORKERS; i++)
		pthread_join(workers[i], NULL);
	return wrong;
}

FIXTURE(recording) {
	struct session session;
};

FIXTURE_SETUP(recording)
{
	session_start(&self->session);
	make_arena();
}

FIXTURE_TEARDOWN(recording)
{
	EXPECT_TRUE(session_stop(&self->session));
	EXPECT_TRUE(arena_released());
}

TEST(a_held_page_is_noticed)
{
	struct iovec page = { .iov_len = PAGE_BYTES };
	int ends[2];

	make_arena();
	page.iov_base = arena->data;
	ASSERT_EQ(pipe(ends), 0);
	ASSERT_EQ(vmsplice(ends[1], &page, 1, 0), (ssize_t)PAGE_BYTES);
	EXPECT_FALSE(arena_released());
}

static void live_briefly(int fate)
{
	pthread_t worker;
	int wrong = 0;

	/* The exit or exec of this thread tears the memory away from the other. */
	pthread_create(&worker, NULL, keep_summing, &wrong);
	for (int i = 0; i < 1000; i++)
		if (!sum_is_right())
			_exit(1);
	if (fate == 0)
		execl("/run/guest/busybox", "true", NULL);
	if (fate == 1)
		raise(SIGKILL);
	_exit(fate == 0 || wrong);
}

TEST_F(recording, fork_exec_and_exit)
{
	struct perf_event_attr attr = recording_attr(LBR, NS_PER_MS);
	pid_t children[3];
	int inherited;

	attr.inherit = 1;
	inherited = perf_open_self(&attr);
	ASSERT_GE(inherited, 0);
	while (session_windows(&self->session) < WINDOWS(10000)) {
		for (size_t i = 0; i < ARRAY_SIZE(children); i++) {
			children[i] = fork();
			if (!children[i])
				live_briefly(i % 3);
		}
		for (size_t i = 0; i < ARRAY_SIZE(children); i++)
			ASSERT_EQ(child_status(children[i]), i % 3 == 1 ? SIGKILL : 0);
	}
	close(inherited);
}

static void remap(void)
{
	void *page = (char *)arena + random_below(5) * PAGE_BYTES;

	switch (random_below(5)) {
	case 0:
		munmap(page, PAGE_BYTES);
		usleep(100);
		map_arena(MAP_SHARED);
		break;
	case 1:
		mprotect(page, PAGE_BYTES, random_below(RWX));
		usleep(100);
		mprotect(page, PAGE_BYTES, RWX);
		break;
	case 2:
		madvise(page, PAGE_BYTES, MADV_DONTNEED);
		break;
	case 3:
		map_arena(MAP_PRIVATE);
		break;
	default:
		/* Writes the running code over with itself. */
		memcpy(arena->code, contents.code, LABEL(code_end) - LABEL(sum_code));
	}
}

TEST_F(recording, munmap_and_mprotect)
{
	EXPECT_EQ(sum_despite(remap, &self->session, WINDOWS(250000)), 0);
}

static void truncate_file(void)
{
	if (ftruncate(arena_fd, random_below(5) * PAGE_BYTES))
		err(1, "ftruncate");
	usleep(100);
	fill_arena();
}

TEST_F(recording, truncated_file)
{
	EXPECT_EQ(sum_despite(truncate_file, &self->session, WINDOWS(50000)), 0);
}

/* All but one have a copy of the code, and that one's is in the file. */
static pid_t start_rewriter(bool in_file)
{
	void *entry = arena->code + (LABEL(rewrite_code) - LABEL(sum_code));
	int (*rewrite)(int count) = entry;
	pid_t child = fork();

	if (child)
		return child;
	map_arena(in_file ? MAP_SHARED : MAP_PRIVATE);
	while (rewrite(1000) == 1000 * 1001 / 2)
		;
	_exit(1);
}

static bool all_still_ran(const pid_t workers[WORKERS])
{
	bool all = true;

	for (int i = 0; i < WORKERS; i++) {
		kill(workers[i], SIGKILL);
		all &= child_status(workers[i]) == SIGKILL;
	}
	return all;
}

TEST_F(recording, code_that_rewrites_itself)
{
	pid_t rewriters[WORKERS];

	for (int i = 0; i < WORKERS; i++)
		rewriters[i] = start_rewriter(!i);
	while (session_windows(&self->session) < WINDOWS(300000) && !waitpid(-1, NULL, WNOHANG))
		usleep(500000);
	EXPECT_TRUE(all_still_ran(rewriters));
	EXPECT_GT(self->session.stops[PMU_EXT_STOP_CODE_STORE], 0);
}

static pid_t start_32_bits(void)
{
	char path[PATH_MAX];
	pid_t child;

	snprintf(path, sizeof(path), "%s/workloads/%s", getenv("BUILD"), ON_X86 ? "i386" : "arm32");
	child = fork();
	if (!child) {
		raise(SIGSTOP);
		execl(path, path, NULL);
		_exit(127);
	}
	waitpid(child, NULL, WUNTRACED);
	return child;
}

TEST_F(recording, tasks_of_32_bits)
{
	unsigned int samples = 0;
	struct sample sample;
	struct ring ring;

	for (int round = 0; round < 2 || samples < stress_amount(20, 5000); round++) {
		struct perf_event_attr attr = recording_attr(round % 2 ? IBS : LBR, NS_PER_MS);
		pid_t child = start_32_bits();

		attr.disabled = 1;
		attr.enable_on_exec = 1;
		ASSERT_EQ(ring_map(&ring, perf_open(&attr, child, -1, -1, 0), 64), 0);
		kill(child, SIGCONT);
		ASSERT_EQ(child_status(child), 0);
		for (; ring_next_sample(&ring, &attr, &sample); samples++) {
			ASSERT_EQ(sample.intr_abi, PERF_SAMPLE_REGS_ABI_32);
			ASSERT_EQ(sample.nr_branches, 0);
			ASSERT_EQ(sample.addr, 0);
		}
		ring_unmap(&ring);
		close(ring.fd);
	}
	while (!session_windows(&self->session))
		spin_ms(10);
}

/* Return: how many of some samples show that a window loaded from @word. */
static unsigned int loads_seen(int pmu, void *word)
{
	void *entry = LABEL(poll_word);
	void (*poll_word)(void *word, int count) = entry;
	struct perf_event_attr attr = recording_attr(pmu, NS_PER_MS);
	unsigned int seen = 0, samples = 0;
	struct sample sample;
	struct ring ring;

	if (pmu == LBR)
		PMU_EXT_TERM_SET(&attr, PMU_EXT_LBR_NOSKIP, 1);
	if (ring_map(&ring, perf_open_self(&attr), 64))
		errx(1, "cannot record with %s", pmu_names[pmu]);
	while (samples < stress_amount(40, 3000) || (word == arena->data && !seen)) {
		poll_word(word, 20000);
		for (; ring_next_sample(&ring, &attr, &sample); samples++) {
			/* The oldest branch may follow a load that the thread itself made. */
			for (__u64 i = 0; i + 1 < sample.nr_branches; i++)
				seen += sample.branches[i].from == (__u64)LABEL(after_load);
			seen += sample.addr == (__u64)word && sample.weight;
		}
	}
	ring_unmap(&ring);
	close(ring.fd);
	return seen;
}

TEST_F(recording, device_memory_is_never_read)
{
	static const off_t devices[] = DEVICE_ADDRESSES;
	int memory = open("/dev/mem", O_RDWR | O_SYNC);

	ASSERT_GT(loads_seen(LBR, arena->data), 0);
	for (size_t i = 0; i < ARRAY_SIZE(devices); i++) {
		void *device = mmap(NULL, PAGE_BYTES, PROT_READ | PROT_WRITE, MAP_SHARED, memory,
				    devices[i]);

		ASSERT_NE(device, MAP_FAILED);
		EXPECT_EQ(loads_seen(LBR, device), 0);
		EXPECT_EQ(loads_seen(IBS, device), 0);
	}
}

/* Plain noise ends a window within an instruction or two, so favour what goes on. */
static void fill_pool(void)
{
	static const unsigned char openings[] = {
#ifdef __x86_64__
		0x0f, 0x0f, 0x48, 0x48, 0x66, 0x66, 0xf2, 0xf3, 0xc4, 0xc5, 0xf0, 0x8b, 0x89, 0x01,
		0x8d, 0x83, 0x75, 0x38, 0x3a,
#else
		0x8b, 0x91, 0xaa, 0xf9, 0xb9, 0xa9, 0xa8, 0x4e, 0x6e, 0x1e, 0xd3, 0xf8, 0x3d, 0x9a,
		0xeb, 0x0c, 0x88, 0xa4, 0x25,
#endif
	};

	random_fill(arena->pool, POOL_BYTES);
	for (int i = 0; i < POOL_BYTES / 2; i++)
		arena->pool[random_below(POOL_BYTES) | (INSN_ALIGN - 1)] =
			openings[random_below(sizeof(openings))];
}

static __u64 random_register(void)
{
	switch (random_below(8)) {
	case 0:
		return random_u64();
	case 1:
		return random_below(64);
	default:
		return (__u64)arena->data + random_below(sizeof(arena->data) + POOL_BYTES);
	}
}

#ifdef __x86_64__

static void turn_back(int signal, siginfo_t *info, void *data)
{
	mcontext_t *context = &((ucontext_t *)data)->uc_mcontext;

	for (int i = REG_R8; i < REG_RSP; i++)
		context->gregs[i] = random_register();
	random_fill(&context->fpregs->_xmm[random_below(16)], sizeof(context->fpregs->_xmm[0]));
	context->fpregs->mxcsr = random_below(0x10000);
	context->gregs[REG_R11] = (greg_t)arena->pool + random_below(POOL_BYTES);
	/* QEMU keeps this flag across a pause, and would then pass the breakpoint. */
	context->gregs[REG_EFL] &= ~X86_EFLAGS_RF;
	context->gregs[REG_RIP] = (greg_t)LABEL(run_up);
}

static void set_debug_register(pid_t child, int number, unsigned long value)
{
	if (ptrace(PTRACE_POKEUSER, child, offsetof(struct user, u_debugreg[number]), value))
		err(1, "cannot set DR%d", number);
}

static void set_breakpoints(pid_t child)
{
	for (int i = 0; i < BREAKPOINTS; i++)
		set_debug_register(child, i, (unsigned long)LABEL(leap) + i);
	set_debug_register(child, 7, 0x55);
}

#else

static void turn_back(int signal, siginfo_t *info, void *data)
{
	mcontext_t *context = &((ucontext_t *)data)->uc_mcontext;
	struct fpsimd_context *neon = (void *)context->__reserved;

	for (size_t i = 0; i < ARRAY_SIZE(context->regs); i++)
		context->regs[i] = random_register();
	random_fill(&neon->vregs[random_below(32)], sizeof(neon->vregs[0]));
	neon->fpcr = random_below(8) << 22;
	context->regs[11] = (__u64)arena->pool + (random_below(POOL_BYTES) & -INSN_ALIGN);
	context->pc = (__u64)LABEL(run_up);
}

static void set_breakpoints(pid_t child)
{
	const unsigned int four_bytes_in_user_mode = 0xf << 5 | 2 << 1 | 1;
	struct user_hwdebug_state state = {};
	struct iovec set = { &state, offsetof(struct user_hwdebug_state, dbg_regs[BREAKPOINTS]) };

	for (int i = 0; i < BREAKPOINTS; i++) {
		state.dbg_regs[i].addr = (__u64)LABEL(leap) + i * INSN_ALIGN;
		state.dbg_regs[i].ctrl = four_bytes_in_user_mode;
	}
	if (ptrace(PTRACE_SETREGSET, child, NT_ARM_HW_BREAK, &set))
		err(1, "cannot set breakpoints");
}

#endif

/* The debug registers stay set when the tracer leaves. */
static pid_t start_leaper(void)
{
	struct sigaction action = { .sa_sigaction = turn_back, .sa_flags = SA_SIGINFO };
	pid_t child;

	/* So that each has a sequence of its own. */
	random_u64();
	child = fork();
	if (!child) {
		madvise(arena, sizeof(*arena), MADV_POPULATE_WRITE);
		sigaction(SIGTRAP, &action, NULL);
		ptrace(PTRACE_TRACEME, 0, NULL, NULL);
		raise(SIGSTOP);
		_exit(1);
	}
	waitpid(child, NULL, 0);
	set_breakpoints(child);
	if (ptrace(PTRACE_DETACH, child, NULL, SIGTRAP))
		err(1, "ptrace");
	return child;
}

static __u64 windows_ended_by_noise(struct session *session)
{
	session_windows(session);
	return session->stops[PMU_EXT_STOP_UNSUPPORTED] + session->stops[PMU_EXT_STOP_FAULT] +
	       session->stops[PMU_EXT_STOP_PAGE_ABSENT] + session->stops[PMU_EXT_STOP_CODE_STORE];
}

TEST_F(recording, random_instructions)
{
	pid_t leapers[WORKERS];
	int status;

	fill_pool();
	for (int i = 0; i < WORKERS; i++)
		leapers[i] = start_leaper();
	while (windows_ended_by_noise(&self->session) < WINDOWS(400000)) {
		memcpy(&contents, arena, sizeof(contents));
		usleep(500000);
		ASSERT_EQ(waitpid(-1, &status, WNOHANG), 0)
			TH_LOG("a thread ended with wait status %#x", status);
		ASSERT_EQ(memcmp(&contents, arena, sizeof(contents)), 0);
		fill_pool();
	}
	EXPECT_TRUE(all_still_ran(leapers));
}

TEST_HARNESS_MAIN

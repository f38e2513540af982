// SPDX-License-Identifier: GPL-2.0
/*
 * Usage: own_state [CASE]
 *
 * Uses something that a recorder inside the process shares with it, and exits 1 unless all
 * goes as it does unrecorded. Every case spends time in sampled().
 */
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdbool.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <threads.h>
#include <ucontext.h>
#include <unistd.h>

#include "selftests/workloads/spin.h"

#define PAGE		((long)getpagesize())
#define LARGEST_PAGE	(64 << 10)

SPINNER(sampled)
SPINNER(elsewhere)

static volatile sig_atomic_t handled;
static sigset_t all, none, urgent;
static sigjmp_buf escape;

static bool is_blocked(int number)
{
	sigset_t now;

	expect(!pthread_sigmask(SIG_BLOCK, NULL, &now));
	return sigismember(&now, number);
}

static bool is_pending(int number)
{
	sigset_t now;

	expect(!sigpending(&now));
	return sigismember(&now, number);
}

static void count_signal(int number)
{
	handled++;
}

static void in_thread(void *(*function)(void *unused), size_t stack_size)
{
	pthread_attr_t attr;
	pthread_t thread;

	pthread_attr_init(&attr);
	expect(!pthread_attr_setstacksize(&attr, stack_size));
	expect(!pthread_create(&thread, &attr, function, NULL) && !pthread_join(thread, NULL));
}

static void *work_blocked(void *unused)
{
	const struct timespec at_once = {};

	expect(is_blocked(SIGURG));
	expect(!pthread_sigmask(SIG_SETMASK, &all, NULL));
	sampled();
	expect(!is_pending(SIGURG) && sigtimedwait(&all, NULL, &at_once) == -1 && errno == EAGAIN);
	expect(!ppoll(NULL, 0, &at_once, &none));
	return NULL;
}

static void blocked_thread(void)
{
	expect(!is_blocked(SIGURG) && !sigprocmask(SIG_BLOCK, &all, NULL));
	in_thread(work_blocked, 1 << 20);
}

static int work_in_c11(void *unused)
{
	sampled();
	return 7;
}

static void c11_thread(void)
{
	thrd_t thread;
	int result;

	expect(thrd_create(&thread, work_in_c11, NULL) == thrd_success);
	expect(thrd_join(thread, &result) == thrd_success && result == 7);
}

static void reset_signals(void)
{
	for (int number = 1; number < SIGRTMIN - 2; number++)
		if (number != SIGKILL && number != SIGSTOP)
			expect(signal(number, SIG_DFL) != SIG_ERR);
	expect(signal(SIGURG, SIG_IGN) == SIG_DFL);
	sampled();
	expect(signal(SIGURG, SIG_DFL) == SIG_IGN);
}

static void check_sender(int number, siginfo_t *info, void *context)
{
	expect(info->si_code == SI_QUEUE && info->si_value.sival_int == 7 && is_blocked(SIGUSR2));
	handled++;
}

static void own_handler(void)
{
	struct sigaction action = { .sa_sigaction = check_sender, .sa_flags = SA_SIGINFO }, old;

	sigaddset(&action.sa_mask, SIGUSR2);
	expect(!sigaction(SIGURG, &action, &old) && old.sa_handler == SIG_DFL);
	sampled();
	expect(!handled && !sigqueue(getpid(), SIGURG, (union sigval) { 7 }) && handled == 1);
	action.sa_flags |= SA_RESETHAND;
	expect(!sigaction(SIGURG, &action, &old) && old.sa_sigaction == check_sender);
	expect(sigismember(&old.sa_mask, SIGUSR2) && !(old.sa_flags & (SA_ONSTACK | SA_RESTART)));
	expect(!sigqueue(getpid(), SIGURG, (union sigval) { 7 }) && !raise(SIGURG) && handled == 2);
}

static void own_pending(void)
{
	pid_t parent = getpid();
	int number;

	signal(SIGURG, count_signal);
	expect(!sigprocmask(SIG_BLOCK, &urgent, NULL) && !raise(SIGURG));
	elsewhere();
	expect(!handled && is_pending(SIGURG) && is_blocked(SIGURG));
	expect(!sigprocmask(SIG_UNBLOCK, &urgent, NULL) && handled == 1);

	expect(!sigprocmask(SIG_BLOCK, &urgent, NULL) && !kill(parent, SIGURG));
	expect(!sigwait(&urgent, &number) && number == SIGURG && handled == 1);
	expect(!sigprocmask(SIG_BLOCK, &urgent, NULL) && !is_pending(SIGURG));
	if (!fork()) {
		usleep(20000);
		_exit(kill(parent, SIGURG));
	}
	expect(sigsuspend(&none) == -1 && handled == 2 && is_blocked(SIGURG));
	expect(!sigprocmask(SIG_UNBLOCK, &urgent, NULL));
	sampled();
	expect(handled == 2);
}

static void work_and_escape(int number)
{
	sampled();
	expect(is_blocked(SIGURG));
	siglongjmp(escape, 1);
}

static void block_all(int number)
{
	expect(!sigprocmask(SIG_BLOCK, &all, NULL));
}

static void unseen_masks(void)
{
	struct sigaction action = { .sa_handler = work_and_escape, .sa_mask = all }, old;

	expect(!sigaction(SIGUSR1, &action, NULL) && !sigaction(SIGUSR1, NULL, &old));
	expect(sigismember(&old.sa_mask, SIGURG));
	if (!sigsetjmp(escape, true))
		raise(SIGUSR1);
	expect(!is_blocked(SIGURG));

	action = (struct sigaction){ .sa_handler = block_all, .sa_flags = SA_ONSTACK };
	expect(!sigaction(SIGUSR1, &action, NULL) && !sigaction(SIGUSR1, NULL, &old));
	expect(!sigismember(&old.sa_mask, SIGURG) && !raise(SIGUSR1) && !is_blocked(SIGURG));
}

static void *map_pages(size_t count, int prot)
{
	void *pages = mmap(NULL, count * PAGE, prot, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	expect(pages != MAP_FAILED);
	return pages;
}

/* Less than a signal's frame, above a page that may not be touched. */
static stack_t small_stack(size_t size)
{
	char *pages = map_pages(2, PROT_READ | PROT_WRITE);

	expect(!mprotect(pages, PAGE, PROT_NONE));
	return (stack_t){ .ss_sp = pages + PAGE, .ss_size = size };
}

static void *run_coroutine(void *unused)
{
	ucontext_t caller, coroutine;

	/* Binding a function takes much stack too. */
	thread_ms();
	expect(!getcontext(&coroutine));
	coroutine.uc_stack = small_stack(512);
	coroutine.uc_link = &caller;
	makecontext(&coroutine, sampled, 0);
	expect(!swapcontext(&caller, &coroutine));
	return NULL;
}

static void small_stacks(void)
{
	in_thread(run_coroutine, PTHREAD_STACK_MIN);
}

static char roomy[64 << 10];

static void work_on_roomy(int number)
{
	char *here = __builtin_frame_address(0);

	handled = here > roomy && here < roomy + sizeof(roomy);
}

static void alternate_stacks(void)
{
	struct sigaction action = { .sa_handler = work_on_roomy, .sa_flags = SA_ONSTACK };
	const stack_t large = { .ss_sp = roomy, .ss_size = sizeof(roomy) };
	stack_t small = small_stack(2048), old;

	expect(!sigaltstack(&large, &old) && old.ss_flags == SS_DISABLE);
	expect(!sigaction(SIGUSR1, &action, NULL) && !raise(SIGUSR1) && handled);
	elsewhere();
	/* Some kernels refuse it. */
	if (!sigaltstack(&small, NULL)) {
		elsewhere();
		expect(!sigaltstack(NULL, &old) && old.ss_sp == small.ss_sp && old.ss_size == 2048);
	}
	expect(!sigaltstack(&(stack_t){ .ss_flags = SS_DISABLE }, NULL));
	run_coroutine(NULL);
	expect(!sigaltstack(NULL, &old) && old.ss_flags == SS_DISABLE);
}

static void errno_and_files(void)
{
	int lowest = dup(0);

	close(lowest);
	expect(!setuid(getuid()) && chroot("/nonexistent"));
	errno = EDOM;
	sampled();
	expect(errno == EDOM && dup(0) == lowest);
	for (int fd = 1000; fd < 1024; fd++)
		expect(fcntl(fd, F_GETFD) == -1);
}

static void recover(int number)
{
	handled++;
	siglongjmp(escape, 1);
}

/* So short a way that nearly every window reaches the fault. */
static __attribute__((noipa)) void touch(volatile char *place, bool store)
{
	for (volatile int i = 0; i < 30; i++)
		;
	if (store)
		*place = 1;
	else
		(void)*place;
	/* No window may get here: a test looks for it. */
	exit(1);
}

static void *fault_in_turn(void *unused)
{
	int empty = memfd_create("empty", 0);
	char *const places[] = {
		map_pages(1, PROT_READ), NULL, map_pages(1, PROT_NONE), (char *)-PAGE,
		mmap(NULL, PAGE, PROT_READ, MAP_SHARED, empty, 0),
		mmap(NULL, PAGE, PROT_READ, MAP_PRIVATE, empty, 0),
	};

	for (long end = thread_ms() + 300; handled % 1024 || thread_ms() < end;) {
		int turn = handled;

		if (!sigsetjmp(escape, false))
			touch(places[turn % 6], turn % 6 == 0);
		expect(handled == turn + 1);
	}
	return NULL;
}

static void bad_addresses(void)
{
	const struct sigaction action = { .sa_handler = recover, .sa_flags = SA_NODEFER };

	expect(!sigaction(SIGSEGV, &action, NULL) && !sigaction(SIGBUS, &action, NULL));
	fault_in_turn(NULL);
	in_thread(fault_in_turn, 1 << 20);
	sampled();
}

static pthread_spinlock_t lock;
static volatile char *volatile block;
static volatile bool done;

/* Blocks so large that malloc() maps and unmaps each by itself, which no library can see. */
static void *replace_blocks(void *unused)
{
	while (!done) {
		char *fresh = malloc(64 << 20), *old = (char *)block;

		pthread_spin_lock(&lock);
		block = fresh;
		pthread_spin_unlock(&lock);
		free(old);
	}
	return NULL;
}

/* A window takes the lock only in its own mind, and reads on while the block is freed. */
static void racing_unmap(void)
{
	pthread_t thread;

	pthread_spin_init(&lock, false);
	expect(!pthread_create(&thread, NULL, replace_blocks, NULL));
	for (long end = thread_ms() + 300; thread_ms() < end;) {
		for (int i = 0; i < 20000; i++) {
			pthread_spin_lock(&lock);
			expect(!block || !block[LARGEST_PAGE + i % 64]);
			pthread_spin_unlock(&lock);
		}
	}
	done = true;
	pthread_join(thread, NULL);
	sampled();
}

static volatile char polled[LARGEST_PAGE] __attribute__((aligned(LARGEST_PAGE)));

static void reopen(int number)
{
	mprotect((void *)polled, PAGE, PROT_READ | PROT_WRITE);
}

static void *keep_closing(void *unused)
{
	while (!done) {
		mprotect((void *)polled, PAGE, PROT_NONE);
		usleep(50);
	}
	return NULL;
}

/* As a runtime calls its threads to a safepoint. */
static void racing_protect(void)
{
	pthread_t thread;

	signal(SIGSEGV, reopen);
	expect(!pthread_create(&thread, NULL, keep_closing, NULL));
	for (long end = thread_ms() + 500; thread_ms() < end;)
		for (int i = 0; i < 100000; i++)
			expect(!polled[0]);
	done = true;
	pthread_join(thread, NULL);
	sampled();
}

/* With one thread, what a program has unmapped stays free until it maps it again. */
static void free_hole(void)
{
	const size_t count = 16385;
	char *hole = map_pages(count, PROT_NONE);
	unsigned char resident;

	expect(!munmap(hole, count * PAGE));
	sampled();
	for (size_t i = 0; i < count; i++)
		expect(mincore(hole + i * PAGE, PAGE, &resident) && errno == ENOMEM);
}

static void *run_shell(void *unused)
{
	expect(!system("sleep 0.3"));
	return NULL;
}

static void set_during_system(void)
{
	const char *preload = getenv("LD_PRELOAD");
	pthread_t thread;

	expect(!setenv("FIRST", "1", true) && !pthread_create(&thread, NULL, run_shell, NULL));
	usleep(100000);
	expect(!setenv("SECOND", "2", true) && !pthread_join(thread, NULL));
	expect(getenv("FIRST") && getenv("SECOND") && getenv("LD_PRELOAD") == preload);
	sampled();
}

/* As WebAssembly runtimes leave a trap, and as those that mend the mask themselves. */
static void jumps_from_handlers(void)
{
	const stack_t large = { .ss_sp = roomy, .ss_size = sizeof(roomy) };
	struct sigaction action = { .sa_handler = recover, .sa_flags = SA_ONSTACK };
	const struct timespec at_once = {};
	sigset_t own = none;

	expect(!sigaltstack(&large, NULL) && !sigaction(SIGUSR1, &action, NULL));
	if (!sigsetjmp(escape, false))
		raise(SIGUSR1);
	elsewhere();
	expect(!ppoll(NULL, 0, &at_once, &none));
	sigaddset(&own, SIGUSR1);
	action.sa_flags |= SA_NODEFER;
	expect(!sigprocmask(SIG_UNBLOCK, &own, NULL) && !sigaction(SIGUSR1, &action, NULL));
	if (!sigsetjmp(escape, false))
		raise(SIGUSR1);
	sampled();
}

static const struct workload_case cases[] = {
	{ "blocked-thread", blocked_thread },
	{ "c11-thread", c11_thread },
	{ "reset-signals", reset_signals },
	{ "own-handler", own_handler },
	{ "own-pending", own_pending },
	{ "unseen-masks", unseen_masks },
	{ "small-stacks", small_stacks },
	{ "alternate-stacks", alternate_stacks },
	{ "errno-and-files", errno_and_files },
	{ "bad-addresses", bad_addresses },
	{ "racing-unmap", racing_unmap },
	{ "racing-protect", racing_protect },
	{ "free-hole", free_hole },
	{ "set-during-system", set_during_system },
	{ "jumps-from-handlers", jumps_from_handlers },
	{}
};

int main(int argc, char **argv)
{
	sigfillset(&all);
	sigaddset(&urgent, SIGURG);
	return run_case(cases, argv[1]);
}

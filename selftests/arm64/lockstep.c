// SPDX-License-Identifier: GPL-2.0
/*
 * A library to preload into a program of one thread. At each tick it counts how a window of
 * 32 branches ends, and then compares a chain of windows with what the CPU does: it puts a
 * breakpoint at a window's end, and there checks every register and every line stored to.
 * It needs no single-stepping, which an emulator of processes does not offer.
 *
 * It ends the program once it has compared LOCKSTEP_INSNS instructions and has seen
 * LOCKSTEP_WINDOWS windows, and prints to standard error. LOCKSTEP_PLANT spoils the engine.
 * LOCKSTEP_ADDRESS_BITS has it take signatures for as wide as a kernel with fewer bits has them.
 */
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

#include "kmod/lib/stop.h"
#include "selftests/arm64/thread.h"

#define BREAKPOINT	0xd4200000
#define WINDOW		1000
#define CHAIN		4
#define SEEN		4096

static u32 *breakpoint, replaced;
static unsigned int chain_left;
static unsigned long wanted, windows_left, compared, mismatches, stops[PMU_EXT_NR_STOPS];
static bool planted;

/* With no call into the C library, in which the breakpoint may lie. */
static void write_code(u32 *at, u32 word)
{
	*(volatile u32 *)at = word;
	asm volatile("dc cvau, %0; dsb ish; ic ivau, %0; dsb ish; isb" : : "r" (at) : "memory");
}

/* A breakpoint stops the thread on its first visit, so the window must end at one. */
static u32 last_first_visit(ucontext_t *context)
{
	static struct {
		u64 ip;
		unsigned long window;
	} seen[SEEN];
	static unsigned long window;
	struct engine_branch step = { .to = context->uc_mcontext.pc };
	u32 last = 0;

	window++;
	window_start(context, WINDOW, false);
	do {
		unsigned int slot = step.to / 4 % SEEN;

		while (seen[slot].window == window && seen[slot].ip != step.to)
			slot = (slot + 1) % SEEN;
		if (seen[slot].window != window)
			last = step.insns;
		seen[slot].window = window;
		seen[slot].ip = step.to;
	} while (!engine_step(engine, &step));
	return last;
}

/* Ticks are held off meanwhile, since one would make a store-exclusive fail. */
static void begin_comparison(ucontext_t *context)
{
	u32 length = chain_left && compared < wanted ? last_first_visit(context) : 0;
	struct engine_regs fast = {}, observed = {};
	struct engine_branch step;
	u64 page;

	sigdelset(&context->uc_sigmask, SIGURG);
	if (!length)
		return;
	window_start(context, length, false);
	engine_run(engine, &(struct engine_branch_log){ .capacity = 1 });
	engine_get_regs(engine, &fast);
	window_start(context, length, true);
	while (!engine_step(engine, &step))
		;
	engine_get_regs(engine, &observed);
	mismatches += memcmp(&fast, &observed, sizeof(fast)) != 0;
	window_end();
	page = engine->pc & -(u64)getpagesize();
	if (mprotect((void *)page, 1, PROT_READ | PROT_WRITE | PROT_EXEC))
		return;
	chain_left--;
	engine->x[0] ^= planted;
	sigaddset(&context->uc_sigmask, SIGURG);
	sigdelset(&context->uc_sigmask, SIGTRAP);
	breakpoint = (u32 *)engine->pc;
	replaced = *breakpoint;
	write_code(breakpoint, BREAKPOINT);
}

static void on_breakpoint(int signal, siginfo_t *info, void *context)
{
	write_code(breakpoint, replaced);
	breakpoint = NULL;
	compared += engine_insns(engine);
	mismatches += mismatches > 9 || !thread_agrees(context, 0, false);
	begin_comparison(context);
}

static void finish(void)
{
	dprintf(STDERR_FILENO, "compared %lu\nmismatches %lu\n", compared, mismatches);
	for (unsigned int stop = 0; stop < PMU_EXT_NR_STOPS; stop++) {
		if (stops[stop])
			dprintf(STDERR_FILENO, "%s %lu\n", stop_name(stop), stops[stop]);
	}
	_exit(0);
}

static void on_tick(int signal, siginfo_t *info, void *context)
{
	struct engine_branch entries[PMU_EXT_LBR_DEFAULT_DEPTH];
	struct engine_branch_log log = { entries, ARRAY_SIZE(entries), .classes = U32_MAX };
	enum pmu_ext_stop stop;

	if (!windows_left && compared >= wanted)
		finish();
	windows_left -= !!windows_left;
	window_start(context, PMU_EXT_LBR_DEFAULT_BUDGET, false);
	stop = engine_run(engine, &log);
	stops[stop]++;
	if (stop == PMU_EXT_STOP_UNSUPPORTED && stops[stop] < 10)
		dprintf(STDERR_FILENO, "# unsupported: %08x\n", *(u32 *)engine->pc);
	chain_left = CHAIN;
	begin_comparison(context);
}

static __attribute__((constructor)) void start(void)
{
	const struct itimerspec every = { { 0, 1000000 }, { 0, 1000000 } };
	struct sigevent tick = { .sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGURG };
	const char *bits = getenv("LOCKSTEP_ADDRESS_BITS");
	timer_t timer;

	wanted = atol(getenv("LOCKSTEP_INSNS"));
	windows_left = atol(getenv("LOCKSTEP_WINDOWS"));
	planted = getenv("LOCKSTEP_PLANT");
	thread_init();
	if (bits)
		engine->cpu.pac_mask = GENMASK_ULL(54, atoi(bits));
	thread_output = STDERR_FILENO;
	thread_handle(SIGTRAP, on_breakpoint);
	thread_handle(SIGURG, on_tick);
	timer_create(CLOCK_PROCESS_CPUTIME_ID, &tick, &timer);
	timer_settime(timer, 0, &every, NULL);
}

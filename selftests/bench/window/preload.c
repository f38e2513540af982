// SPDX-License-Identifier: GPL-2.0
/*
 * Times windows in place. Preloaded into a program, it interrupts each thread at 1 kHz
 * and runs the engine from the signal's context, as cold as the module would find it.
 *
 *   WINDOW_PROGRAM   act only in a program whose name contains this
 *   WINDOW_BRANCHES  taken branches in a window
 *   WINDOW_OUTPUT    receives a line for each window: nanoseconds, instructions, pages, stop
 */
#include <dlfcn.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <ucontext.h>

#include "arch/x86/lib/core/xsave.h"
#include "clock.h"
#include "kmod/lib/stop.h"

#define MAX_WINDOWS	100000
#define MAX_BRANCHES	1024
#define TICK_SIGNAL	(SIGRTMIN + 5)

struct timing {
	u32 ns;
	u32 insns;
	u16 pages;
	u16 stop;
};

struct thread_start {
	void *(*function)(void *arg);
	void *arg;
};

static struct bench {
	struct engine_host host;
	struct engine *engine;
	const ucontext_t *context;
	unsigned int branches;
	unsigned int pages;
	unsigned int count;
	bool busy;
	struct x86_xsave_layout layout;
	struct engine_branch entries[MAX_BRANCHES];
	struct timing timings[MAX_WINDOWS];
} bench;

/* The thread is about to touch whatever the engine touches, so no page needs a check. */
static enum pmu_ext_stop map_page(struct engine_host *host, u64 addr, enum engine_page_right right,
				  struct engine_page *page)
{
	bench.pages++;
	page->bytes = (const u8 *)(uintptr_t)addr;
	page->rights = ENGINE_PAGE_READ | ENGINE_PAGE_WRITE | ENGINE_PAGE_EXEC;
	return PMU_EXT_STOP_NONE;
}

static bool vector_state(struct engine_host *host, struct engine_vectors *state)
{
	return x86_xsave_parse(&bench.layout, bench.context->uc_mcontext.fpregs,
			       X86_XSAVE_VECTOR_SIZE, state);
}

static void read_regs(const ucontext_t *context, struct engine_regs *regs)
{
	static const u8 places[X86_NR_GPRS] = {
		REG_RAX, REG_RCX, REG_RDX, REG_RBX, REG_RSP, REG_RBP, REG_RSI, REG_RDI,
		REG_R8, REG_R9, REG_R10, REG_R11, REG_R12, REG_R13, REG_R14, REG_R15,
	};
	const greg_t *saved = context->uc_mcontext.gregs;

	for (unsigned int reg = 0; reg < X86_NR_GPRS; reg++)
		regs->gpr[reg] = saved[places[reg]];
	regs->ip = saved[REG_RIP];
	regs->flags = saved[REG_EFL];
	regs->base[X86_FS] = (uintptr_t)__builtin_thread_pointer();
	regs->base[X86_GS] = 0;
}

static struct timing time_window(const ucontext_t *context)
{
	struct engine_branch_log log = {
		.entries = bench.entries,
		.capacity = bench.branches,
		.classes = U32_MAX,
	};
	enum pmu_ext_stop stop;
	struct engine_regs regs;
	u64 start, end;

	bench.context = context;
	bench.pages = 0;
	read_regs(context, &regs);
	now_ns();	/* the clock's own cache misses are no part of the window */
	start = now_ns();
	engine_start(bench.engine, &bench.host, &regs, PMU_EXT_LBR_DEFAULT_BUDGET * 4);
	stop = engine_run(bench.engine, &log);
	end = now_ns();
	return (struct timing){ end - start, engine_insns(bench.engine), bench.pages, stop };
}

static void on_tick(int signal, siginfo_t *info, void *context)
{
	if (__atomic_exchange_n(&bench.busy, true, __ATOMIC_ACQUIRE))
		return;
	if (bench.count < MAX_WINDOWS)
		bench.timings[bench.count++] = time_window(context);
	__atomic_store_n(&bench.busy, false, __ATOMIC_RELEASE);
}

static void interrupt_this_thread(void)
{
	struct f_owner_ex owner = { F_OWNER_TID, gettid() };
	int fd = open_tick();
	sigset_t signals;

	sigemptyset(&signals);
	sigaddset(&signals, TICK_SIGNAL);
	pthread_sigmask(SIG_UNBLOCK, &signals, NULL);
	if (fcntl(fd, F_SETSIG, TICK_SIGNAL) || fcntl(fd, F_SETOWN_EX, &owner) ||
	    fcntl(fd, F_SETFL, O_ASYNC))
		err(2, "cannot ask for the tick's signal");
}

static void *start_thread(void *arg)
{
	struct thread_start start = *(struct thread_start *)arg;

	free(arg);
	interrupt_this_thread();
	return start.function(start.arg);
}

__attribute__((visibility("default")))
int pthread_create(pthread_t *thread, const pthread_attr_t *attr, void *(*function)(void *),
		   void *arg)
{
	typeof(pthread_create) *create = dlsym(RTLD_NEXT, "pthread_create");
	struct thread_start *start = bench.engine ? malloc(sizeof(*start)) : NULL;

	if (!start)
		return create(thread, attr, function, arg);
	*start = (struct thread_start){ function, arg };
	return create(thread, attr, start_thread, start);
}

static const char *setting(const char *name)
{
	const char *value = getenv(name);

	if (!value)
		errx(2, "%s is not set", name);
	return value;
}

__attribute__((constructor)) static void begin(void)
{
	struct sigaction action = { .sa_sigaction = on_tick, .sa_flags = SA_SIGINFO | SA_RESTART };

	if (!strstr(program_invocation_short_name, setting("WINDOW_PROGRAM")))
		return;
	bench.branches = atoi(setting("WINDOW_BRANCHES"));
	if (bench.branches < 1 || bench.branches > MAX_BRANCHES)
		errx(2, "WINDOW_BRANCHES must be from 1 to %d", MAX_BRANCHES);
	bench.engine = aligned_alloc(64, engine_size());
	if (!bench.engine)
		err(2, "no memory for the engine");
	/* Unlike calloc(), this takes the page faults now. */
	explicit_bzero(bench.engine, engine_size());
	engine_init(bench.engine);
	x86_xsave_probe(&bench.layout);
	bench.host = (struct engine_host){ .map_page = map_page, .vector_state = vector_state };
	sigaction(TICK_SIGNAL, &action, NULL);
	interrupt_this_thread();
}

__attribute__((destructor)) static void report(void)
{
	unsigned int count = bench.count;
	FILE *output;

	if (!bench.engine)
		return;
	output = fopen(setting("WINDOW_OUTPUT"), "a");
	if (!output)
		err(2, "%s", setting("WINDOW_OUTPUT"));
	for (const struct timing *t = bench.timings; t < bench.timings + count; t++)
		fprintf(output, "%u %u %u %s\n", t->ns, t->insns, t->pages, stop_name(t->stop));
	fclose(output);
}

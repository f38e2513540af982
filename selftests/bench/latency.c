// SPDX-License-Identifier: GPL-2.0
/*
 * How loads are classed on this machine's caches. A timer's signal stands in for
 * the module's tick: it interrupts a pointer chase and tags a load in its window.
 */
#include <err.h>
#include <linux/perf_event.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/time.h>
#include <time.h>
#include <unistd.h>

#include "arch/x86/lib/x86.h"
#include "kmod/lib/access/source.h"
#include "kmod/lib/access/tag.h"
#include "arch/x86/lib/formats/ibs_timing.h"
#include "kmod/lib/mix.h"
#include "uapi/pmu_ext_ibs.h"

#define SAMPLES		4000
#define PERIOD_US	250
#define MIB		(1024L * 1024)

struct node {
	struct node *next;
} __aligned(IBS_LINE_SIZE);

/* What the signal handler works with. */
static struct run {
	const struct node *nodes;
	size_t nr_nodes;
	sig_atomic_t samples;
	unsigned int at_level[MEM_NR_LEVELS + 1];
	u64 weights;
} run;

static struct latency_classes classes;
static struct hot_lines hot_lines;
static struct engine *engine;
static struct ibs_tagger *tagger;

static void *map_memory(size_t size)
{
	void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	if (memory == MAP_FAILED)
		err(1, "cannot map %zu bytes", size);
	return memory;
}

static enum pmu_ext_stop map_own_page(struct engine_host *host, u64 addr,
				      enum engine_page_right right, struct engine_page *page)
{
	*page = (struct engine_page) { (const u8 *)(addr & -ENGINE_PAGE_SIZE), right };
	return PMU_EXT_STOP_NONE;
}

static bool no_vector_state(struct engine_host *host, struct engine_vectors *state)
{
	return false;
}

static struct engine_regs regs_of(const ucontext_t *context)
{
	static const int order[X86_NR_GPRS] = {
		REG_RAX, REG_RCX, REG_RDX, REG_RBX, REG_RSP, REG_RBP, REG_RSI, REG_RDI,
		REG_R8, REG_R9, REG_R10, REG_R11, REG_R12, REG_R13, REG_R14, REG_R15,
	};
	const greg_t *saved = context->uc_mcontext.gregs;
	struct engine_regs regs = {
		.ip = saved[REG_RIP],
		.flags = saved[REG_EFL],
		.base[X86_FS] = (u64)__builtin_thread_pointer(),
	};

	for (int i = 0; i < X86_NR_GPRS; i++)
		regs.gpr[i] = saved[order[i]];
	return regs;
}

static enum mem_level level_of(const struct data_access *sample)
{
	union perf_mem_data_src source = { .val = sample->data_src };

	switch (source.mem_lvl_num) {
	case PERF_MEM_LVLNUM_L1:
		return MEM_LEVEL_L1;
	case PERF_MEM_LVLNUM_L2:
		return MEM_LEVEL_L2;
	case PERF_MEM_LVLNUM_L3:
		return MEM_LEVEL_L3;
	case PERF_MEM_LVLNUM_RAM:
		return MEM_LEVEL_RAM;
	default:
		return MEM_LEVEL_UNKNOWN;
	}
}

static void tick(int signal, siginfo_t *info, void *context)
{
	struct engine_host host = { .map_page = map_own_page, .vector_state = no_vector_state };
	struct engine_regs regs = regs_of(context);
	struct ibs_request request = {
		.filter.loads = true,
		.budget = PMU_EXT_IBS_DEFAULT_BUDGET,
		.seed = __builtin_ia32_rdtsc(),
		.time_load = ibs_time_load,
		.classes = &classes,
		.hot = &hot_lines,
	};
	struct data_access sample;
	struct ibs_op op;

	ibs_tag(tagger, engine, &host, &regs, &request, &op);
	data_access_describe(&sample, &op);
	if (sample.addr - (u64)run.nodes >= run.nr_nodes * sizeof(*run.nodes))
		return;
	run.at_level[level_of(&sample)]++;
	run.weights += sample.weight;
	WRITE_ONCE(run.samples, run.samples + 1);
}

/* One cycle through all the nodes in random order, by Sattolo's shuffle. */
static void link_nodes(struct node *nodes, size_t count)
{
	u64 random = 1;

	for (size_t i = 0; i < count; i++)
		nodes[i].next = &nodes[i];
	for (size_t i = count - 1; i; i--) {
		struct node *other = &nodes[draw_below(&random, i)];
		struct node *next = other->next;

		other->next = nodes[i].next;
		nodes[i].next = next;
	}
}

static const struct node *chase(const struct node *node, long steps)
{
	asm volatile("1: movq (%0), %0; decq %1; jnz 1b" : "+r" (node), "+r" (steps) : : "memory");
	return node;
}

static double thread_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
	return (double)now.tv_sec * 1e9 + (double)now.tv_nsec;
}

static void set_timer(long period_us)
{
	struct itimerval timer = { { 0, period_us }, { 0, period_us } };

	setitimer(ITIMER_REAL, &timer, NULL);
}

static void measure(const char *name, size_t bytes)
{
	const long steps = 1000000;
	struct node *nodes = map_memory(bytes);
	const struct node *node;
	double start;

	run = (struct run) { .nodes = nodes, .nr_nodes = bytes / sizeof(*nodes) };
	link_nodes(nodes, run.nr_nodes);
	node = chase(nodes, steps);
	start = thread_ns();
	node = chase(node, steps);
	printf("%-10s %8zu %8.1f", name, bytes / 1024, (thread_ns() - start) / (double)steps);

	set_timer(PERIOD_US);
	while (READ_ONCE(run.samples) < SAMPLES)
		node = chase(node, steps / 10);
	set_timer(0);

	for (int level = 0; level <= MEM_NR_LEVELS; level++)
		printf(" %6.1f", 100.0 * run.at_level[level] / run.samples);
	printf(" %7llu\n", run.weights / run.samples);
	munmap(nodes, bytes);
}

static void stay_on_this_cpu(void)
{
	cpu_set_t cpus;

	CPU_ZERO(&cpus);
	CPU_SET(sched_getcpu(), &cpus);
	sched_setaffinity(0, sizeof(cpus), &cpus);
}

int main(void)
{
	struct sigaction action = { .sa_sigaction = tick, .sa_flags = SA_SIGINFO };
	long l1 = sysconf(_SC_LEVEL1_DCACHE_SIZE), l2 = sysconf(_SC_LEVEL2_CACHE_SIZE);
	long l3 = sysconf(_SC_LEVEL3_CACHE_SIZE);

	stay_on_this_cpu();
	ibs_calibrate(map_memory(ibs_calibration_size()), &classes);
	if (!classes.usable || l1 <= 0 || l2 <= 0) {
		puts("skipped: timing cannot tell cache levels apart here");
		return 0;
	}
	engine = map_memory(engine_size());
	engine_init(engine);
	tagger = map_memory(IBS_TAGGER_MAX_SIZE);
	sigaction(SIGALRM, &action, NULL);

	printf("%-10s %8s %8s", "chase", "KiB", "ns/load");
	for (int level = 0; level <= MEM_NR_LEVELS; level++)
		printf(" %5s%%", mem_level_name(level));
	printf(" %7s\n", "weight");
	measure("L1/4", l1 / 4);
	measure("L1/2", l1 / 2);
	measure("L1*2", l1 * 2);
	measure("L2/4", l2 / 4);
	measure("L2*4", l2 * 4);
	measure("beyond-L3", MIN(MAX(16 * l3, 256 * MIB), 1024 * MIB));
	return 0;
}

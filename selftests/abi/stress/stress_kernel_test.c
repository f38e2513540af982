// SPDX-License-Identifier: GPL-2.0
/*
 * Windows run in the kernel while it loads modules, frees what they read, loses CPUs and
 * patches its own text. The runner watches the kernel's log.
 *
 * x86 only: no other architecture has windows in the kernel
 * guest: --cpus 4
 * timeout: 900
 */
#include <signal.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include <kselftest_harness.h>

#include "kmod/lib/stop.h"
#include "selftests/abi/known_run.h"

#define WINDOWS		stress_amount(1000, 1000000)
#define PERIOD		stress_amount(2000000, 200000)
#define DEEP_PERIOD	(200 * NS_PER_MS)
#define TRACER(name)	"echo " name " >/sys/kernel/tracing/current_tracer; sleep 1; "
#define KINDS		3

static const char *const disturbances[] = {
	"insmod \"$MODULES/failing_page.ko\"; rmmod failing_page",
	"for state in 0 1; do echo $state >/sys/devices/system/cpu/cpu3/online; sleep 1; done",
	"for state in 1 0; do echo $state >/proc/sys/kernel/sched_schedstats; sleep 0.2; done",
	TRACER("function") TRACER("function_graph") TRACER("nop"),
	"\"$BUILD/workloads/kernel_load\" 300 file network fork pipe",
};

/* Under lockdep, code that takes locks gets few ticks but late ones. Peeking takes none. */
static const enum known_scene scenes[] = {
	SCENE_CHURN, SCENE_PEEK, SCENE_PEEK, SCENE_PEEK, SCENE_PATH
};

#define WORKERS		(ARRAY_SIZE(disturbances) + ARRAY_SIZE(scenes))

struct board {
	bool stop;
	unsigned int rounds[WORKERS];
};

static void work_once(unsigned int worker)
{
	struct known_run run = { .turns = 2000 };

	if (worker < ARRAY_SIZE(disturbances)) {
		if (execl("/bin/sh", "sh", "-ec", disturbances[worker], NULL))
			err(1, "sh");
	}
	run.scene = scenes[worker - ARRAY_SIZE(disturbances)];
	if (run.scene == SCENE_CHURN)
		run.turns = 50;
	if (run.scene == SCENE_PEEK)
		run.turns = stress_amount(20000, 2000000);
	known_run(&run);
	_exit(run.wrong_turns > 0);
}

static pid_t start_worker(struct board *board, unsigned int worker)
{
	pid_t pid = fork();

	if (pid)
		return pid;
	prctl(PR_SET_PDEATHSIG, SIGKILL);
	while (!__atomic_load_n(&board->stop, __ATOMIC_RELAXED)) {
		pid = fork();
		if (!pid)
			work_once(worker);
		if (child_status(pid))
			_exit(1);
		board->rounds[worker]++;
	}
	_exit(0);
}

/* With registers and a call chain; without, which lets registers be unknown; and deep. */
static struct perf_event_attr attr_of(unsigned int kind)
{
	struct perf_event_attr attr = kernel_attr(kind == 2 ? DEEP_PERIOD : PERIOD);

	if (kind) {
		attr.sample_type = PERF_SAMPLE_IP | PERF_SAMPLE_BRANCH_STACK;
		attr.sample_regs_intr = 0;
	}
	PMU_EXT_TERM_SET(&attr, PMU_EXT_LBR_DEPTH, kind == 2 ? PMU_EXT_LBR_MAX_DEPTH : 4 << kind);
	return attr;
}

/* A CPU that goes offline loses its events, so they are opened again and again. */
static void record_for_a_while(void)
{
	struct recorder recorders[MAX_CPUS * KINDS];
	unsigned int count = 0;

	for (int cpu = 0; cpu < sysconf(_SC_NPROCESSORS_CONF); cpu++) {
		for (unsigned int kind = 0; kind < KINDS; kind++) {
			struct perf_event_attr attr = attr_of(kind);

			errno = -recorder_open(&recorders[count], &attr, -1, cpu);
			if (errno && errno != ENODEV)
				err(1, "cannot record on CPU %d", cpu);
			count += !errno;
		}
	}
	sleep(stress_amount(1, 20));
	while (count)
		recorder_close(&recorders[--count]);
}

static bool all_have_worked(const struct board *board)
{
	for (unsigned int worker = 0; worker < WORKERS; worker++) {
		if (!board->rounds[worker])
			return false;
	}
	return true;
}

FIXTURE(kernel) {};

FIXTURE_SETUP(kernel)
{
	known_path_load();
	set_kernel_windows("1");
	ASSERT_EQ(write_file("/sys/kernel/tracing/set_ftrace_filter",
			     "vfs_* pipe_* tcp_v4_* copy_p* *:mod:known_path\n"), 0);
}

FIXTURE_TEARDOWN(kernel)
{
	set_kernel_windows("0");
}

TEST_F_TIMEOUT(kernel, survives_its_windows, 80000)
{
	struct board *board = mmap(NULL, sizeof(*board), PROT_READ | PROT_WRITE,
				   MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	struct module_state before, after;
	pid_t workers[WORKERS];
	__u64 windows;

	ASSERT_NE(board, MAP_FAILED);
	module_read(&before);
	for (unsigned int worker = 0; worker < WORKERS; worker++)
		workers[worker] = start_worker(board, worker);
	do {
		record_for_a_while();
		module_read(&after);
		windows = after.pmus[LBR].windows - before.pmus[LBR].windows;
		ASSERT_EQ(waitpid(-1, NULL, WNOHANG), 0);
	} while (windows < WINDOWS || !all_have_worked(board));

	__atomic_store_n(&board->stop, true, __ATOMIC_RELAXED);
	printf("# %llu windows:", windows);
	for (int stop = 0; stop < PMU_EXT_NR_STOPS; stop++)
		printf(" %s %llu", stop_name(stop),
		       after.pmus[LBR].stops[stop] - before.pmus[LBR].stops[stop]);
	printf("\n# rounds of each worker:");
	for (unsigned int worker = 0; worker < WORKERS; worker++) {
		EXPECT_EQ(child_status(workers[worker]), 0);
		printf(" %u", board->rounds[worker]);
	}
	printf("\n");
	fflush(stdout);
	EXPECT_TRUE(module_idle());
}

TEST_HARNESS_MAIN

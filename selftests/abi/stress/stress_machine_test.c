// SPDX-License-Identifier: GPL-2.0
/*
 * CPUs, the module and memory come and go under events; and events ask for far too much.
 *
 * The HPET would take over the RTC's interrupt, which ends the suspend.
 * guest: --append hpet=disable
 */
#include <err.h>
#include <fcntl.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>

#include <kselftest_harness.h>

#include "selftests/abi/stress.h"
#include "uapi/pmu_ext_ibs.h"
#include "uapi/pmu_ext_pt.h"

#define CPU1_ONLINE	"/sys/devices/system/cpu/cpu1/online"
#define FAIL_NTH	"/proc/thread-self/fail-nth"
#define FAULTS		"/sys/kernel/debug"
/* Where modules lie in a kernel that does not randomise its layout, as the debug kernel. */
#define MODULES_START	"0xffffffffa0000000"
#define MANY_EVENTS	1000

static void record_self(struct recorder recorders[NR_PMUS])
{
	for (int pmu = 0; pmu < NR_PMUS; pmu++) {
		struct perf_event_attr attr = recording_attr(pmu, NS_PER_MS);

		errno = -recorder_open(&recorders[pmu], &attr, 0, -1);
		if (errno)
			err(1, "cannot record with %s", pmu_names[pmu]);
	}
}

/* Return: whether every PMU runs windows on this thread, given time. */
static bool all_pmus_tick(void)
{
	struct session session;

	module_read(&session.start);
	for (int tries = 0; tries < 1000; tries++) {
		spin_ms(10);
		if (session_windows(&session))
			return true;
	}
	return false;
}

static bool all_pmus_work(void)
{
	struct recorder recorders[NR_PMUS];
	bool ticked;

	record_self(recorders);
	ticked = all_pmus_tick();
	for (int pmu = 0; pmu < NR_PMUS; pmu++)
		recorder_close(&recorders[pmu]);
	return ticked;
}

/* Return: a child that runs @body until it is killed. */
static pid_t start(void (*body)(void))
{
	pid_t child = fork();

	if (child)
		return child;
	prctl(PR_SET_PDEATHSIG, SIGKILL);
	for (;;)
		body();
}

static bool was_still_running(pid_t child)
{
	kill(child, SIGKILL);
	return child_status(child) == SIGKILL;
}

static void spin_recorded(void)
{
	struct recorder recorders[NR_PMUS];

	record_self(recorders);
	spin_ms(50);
	for (int pmu = 0; pmu < NR_PMUS; pmu++)
		recorder_close(&recorders[pmu]);
}

TEST(cpu_hotplug)
{
	struct recorder recorders[NR_PMUS];
	pid_t spinner = start(spin_recorded);
	struct session session;

	record_self(recorders);
	for (unsigned int i = 0; i < stress_amount(2, 50); i++) {
		/* Perf core does not bring a CPU's own events back, so each round has new ones. */
		session_start(&session);
		pin_to_cpu(1);
		EXPECT_TRUE(all_pmus_tick());
		ASSERT_EQ(write_file(CPU1_ONLINE, "0"), 0);
		EXPECT_TRUE(all_pmus_tick());
		ASSERT_EQ(write_file(CPU1_ONLINE, "1"), 0);
		EXPECT_TRUE(was_still_running(session.pid));
	}
	EXPECT_TRUE(was_still_running(spinner));
	pin_to_cpu(1);
	EXPECT_TRUE(all_pmus_tick());
}

TEST(cpu_that_was_offline_at_the_first_open)
{
	struct recorder recorders[NR_PMUS];

	ASSERT_TRUE(module_idle());
	ASSERT_EQ(write_file(CPU1_ONLINE, "0"), 0);
	record_self(recorders);
	ASSERT_EQ(write_file(CPU1_ONLINE, "1"), 0);
	pin_to_cpu(1);
	EXPECT_TRUE(all_pmus_tick());
}

static void set_alarm(const char *when)
{
	errno = -write_file("/sys/class/rtc/rtc0/wakealarm", when);
	if (errno)
		err(1, "cannot set the alarm");
}

/*
 * An alarm that rang before the guest fell asleep would wake nobody. With a wakeup count
 * written first it aborts the suspend instead, and the next try gets longer.
 */
static int sleep_until_alarm(void)
{
	int error = -EBUSY;

	for (int seconds = 2; seconds <= 64 && error == -EBUSY; seconds *= 2) {
		char when[16];

		set_alarm("0");
		if (system("echo $(cat /sys/power/wakeup_count) >/sys/power/wakeup_count"))
			continue;
		snprintf(when, sizeof(when), "+%d", seconds);
		set_alarm(when);
		error = write_file("/sys/power/state", "freeze");
	}
	return error;
}

TEST(suspend_to_idle)
{
	struct session session;
	pid_t spinner;

	ASSERT_EQ(system("insmod $MODULES/light_sleep.ko && rmmod light_sleep"), 0);
	session_start(&session);
	spinner = start(spin_recorded);
	for (unsigned int i = 0; i < stress_amount(1, 10); i++) {
		EXPECT_EQ(sleep_until_alarm(), 0);
		EXPECT_TRUE(all_pmus_tick());
	}
	EXPECT_TRUE(was_still_running(spinner));
	EXPECT_TRUE(session_stop(&session));
}

static int load(void)
{
	int fd = open(getenv("MODULE"), O_RDONLY);
	int error = syscall(SYS_finit_module, fd, getenv("MODULE_PARAMS"), 0) ? -errno : 0;

	close(fd);
	return error;
}

/* Events are freed some time after they are closed. */
static int unload(void)
{
	for (int tries = 0; tries < 60000; tries++) {
		if (!syscall(SYS_delete_module, "pmu_ext", O_NONBLOCK))
			return 0;
		if (errno != EWOULDBLOCK)
			break;
		usleep(1000);
	}
	return -errno;
}

static struct perf_event_attr attrs[NR_PMUS];

static void describe_events(void)
{
	for (int pmu = 0; pmu < NR_PMUS; pmu++)
		attrs[pmu] = recording_attr(pmu, NS_PER_MS / 5);
}

/* Now by the PMU's own type, which a reload keeps, and now as a cycles event. */
static void open_and_close(void)
{
	struct perf_event_attr attr = attrs[random_below(NR_PMUS)];
	bool whole_cpu = !random_below(3);
	struct recorder recorder;

	if (!attr.config2 && !random_below(3))
		attr.type = PERF_TYPE_HARDWARE;
	if (!recorder_open(&recorder, &attr, whole_cpu ? -1 : 0, whole_cpu ? 0 : -1)) {
		spin_ms(1);
		recorder_close(&recorder);
		usleep(random_below(100000));
	}
	usleep(random_below(500));
}

TEST(load_and_unload_against_opens)
{
	pid_t opener;

	describe_events();
	opener = start(open_and_close);
	for (unsigned int i = 0; i < stress_amount(3, 200); i++) {
		ASSERT_EQ(unload(), 0);
		ASSERT_EQ(load(), 0);
		usleep(random_below(50000));
	}
	EXPECT_TRUE(was_still_running(opener));
	EXPECT_TRUE(all_pmus_work());
}

static void sleep_on(void)
{
	pause();
}

TEST(unload_before_a_profiled_task_exits)
{
	pid_t profiled[NR_PMUS], refused[NR_PMUS];
	struct recorder recorder;

	describe_events();
	for (int pmu = 0; pmu < NR_PMUS; pmu++) {
		profiled[pmu] = start(sleep_on);
		refused[pmu] = start(sleep_on);
		ASSERT_EQ(recorder_open(&recorder, &attrs[pmu], profiled[pmu], -1), 0);
		recorder_close(&recorder);
		/* Refused by perf core, after the module has accepted it. */
		attrs[pmu].pinned = 1;
		ASSERT_EQ(recorder_open(&recorder, &attrs[pmu], 0, -1), 0);
		EXPECT_LT(perf_open(&attrs[pmu], refused[pmu], -1, recorder.fd, 0), 0);
		recorder_close(&recorder);
	}
	ASSERT_EQ(unload(), 0);
	for (int pmu = 0; pmu < NR_PMUS; pmu++) {
		EXPECT_TRUE(was_still_running(profiled[pmu]));
		EXPECT_TRUE(was_still_running(refused[pmu]));
	}
	ASSERT_EQ(load(), 0);
}

static int use_every_pmu(void)
{
	struct recorder recorder;
	int error = 0;

	for (int pmu = 0; pmu < NR_PMUS && !error; pmu++) {
		error = recorder_open(&recorder, &attrs[pmu], 0, 0);
		if (error)
			break;
		recorder_close(&recorder);
	}
	return error;
}

/*
 * After a fork, the kernel's write to this thread's rseq area must copy the page, and it
 * kills the thread if that allocation is the one to fail.
 */
static int inherit_events(void)
{
	pid_t child = vfork();

	if (!child)
		_exit(0);
	return child < 0 ? -errno : child_status(child);
}

/*
 * Runs @action with its first allocation failing, then its second, and so on until there is
 * none left to fail; @undo, if any, follows every success.
 *
 * Return: how many times the action failed.
 */
static int fail_in_turn(int (*action)(void), int (*undo)(void))
{
	int control = open(FAIL_NTH, O_RDWR), failures = 0;

	for (int nth = 1;; nth++) {
		char left[16] = "";
		int error;

		dprintf(control, "%d", nth);
		error = action();
		if (pread(control, left, sizeof(left) - 1, 0) < 0 || write(control, "0", 1) < 0)
			err(1, FAIL_NTH);
		failures += !!error;
		if (!error && undo && undo())
			errx(1, "no clean unwind after allocation %d failed", nth);
		if (atoi(left)) {
			printf("# allocations failed in turn: %d, fatal: %d\n", nth - 1, failures);
			fflush(stdout);
			return error ? -1 : failures;
		}
	}
}

static int wait_until_idle(void)
{
	return !module_idle();
}

static void set_injection(const char *setting, const char *value)
{
	static const char *const allocators[] = { "failslab", "fail_page_alloc" };
	char path[128];

	for (size_t i = 0; i < ARRAY_SIZE(allocators); i++) {
		snprintf(path, sizeof(path), FAULTS "/%s/%s", allocators[i], setting);
		errno = -write_file(path, value);
		if (errno)
			err(1, "%s", path);
	}
}

TEST(every_allocation_fails_in_turn)
{
	if (access(FAIL_NTH, W_OK))
		SKIP(return, "this kernel has no fault injection; the debug kernel has");
	set_injection("ignore-gfp-wait", "N");
	set_injection("verbose", "0");
	ASSERT_EQ(write_file(FAULTS "/fail_page_alloc/ignore-gfp-highmem", "N"), 0);
	ASSERT_EQ(write_file(FAULTS "/fail_page_alloc/min-order", "0"), 0);

	/* When one of kmemleak's own fails, it prints under its lock and lockdep turns off. */
	ASSERT_EQ(system("cd /sys/kernel/slab && for cache in *; do case $cache in kmemleak*) ;;"
			 "*) echo 1 >$cache/failslab || exit; esac; done"), 0);
	ASSERT_EQ(write_file(FAULTS "/failslab/cache-filter", "Y"), 0);

	/* Only those made below the module's own code: the loader's are not under test. */
	ASSERT_EQ(unload(), 0);
	set_injection("require-start", MODULES_START);
	EXPECT_GT(fail_in_turn(load, unload), 0);
	set_injection("require-start", "0");
	ASSERT_EQ(load(), 0);
	describe_events();
	EXPECT_GT(fail_in_turn(use_every_pmu, wait_until_idle), 0);
	for (int pmu = 0; pmu < NR_PMUS; pmu++) {
		attrs[pmu].inherit = 1;
		ASSERT_GE(perf_open_self(&attrs[pmu]), 0);
	}
	EXPECT_GT(fail_in_turn(inherit_events, NULL), 0);
	EXPECT_TRUE(all_pmus_work());
}

static struct perf_event_attr greedy_attr(int pmu, __u32 budget)
{
	struct perf_event_attr attr = recording_attr(pmu, 1);

	if (pmu == LBR) {
		PMU_EXT_TERM_SET(&attr, PMU_EXT_LBR_BUDGET, budget);
		PMU_EXT_TERM_SET(&attr, PMU_EXT_LBR_DEPTH, PMU_EXT_LBR_MAX_DEPTH);
		PMU_EXT_TERM_SET(&attr, PMU_EXT_LBR_SKIP, PMU_EXT_LBR_MAX_SKIP);
	} else if (pmu == IBS) {
		PMU_EXT_TERM_SET(&attr, PMU_EXT_IBS_BUDGET, budget);
	} else {
		PMU_EXT_TERM_SET(&attr, PMU_EXT_PT_BURST, budget);
	}
	return attr;
}

/* The share of one CPU that windows take while this thread spins on it. */
static double share_of_windows(__u64 *throttled)
{
	struct module_state before, after;
	__u64 start = wall_ns(), busy = 0;

	module_read(&before);
	spin_ms(stress_amount(2000, 60000));
	module_read(&after);
	for (int pmu = 0; pmu < NR_PMUS; pmu++) {
		busy += after.pmus[pmu].engine_ns - before.pmus[pmu].engine_ns;
		*throttled += after.pmus[pmu].throttled - before.pmus[pmu].throttled;
	}
	return (double)busy / (wall_ns() - start);
}

TEST(a_thousand_greedy_events)
{
	struct rlimit files = { 2 * MANY_EVENTS, 2 * MANY_EVENTS };
	struct perf_event_attr attr;
	struct module_state state;
	struct recorder recorder;
	__u64 throttled = 0;
	double share;

	module_read(&state);
	ASSERT_EQ(setrlimit(RLIMIT_NOFILE, &files), 0);
	pin_to_cpu(0);
	for (int i = 0; i < MANY_EVENTS; i++) {
		attr = greedy_attr(i % NR_PMUS, state.max_budget);
		attr.disabled = 1;
		ASSERT_EQ(recorder_open(&recorder, &attr, 0, -1), 0);
	}
	ASSERT_EQ(prctl(PR_TASK_PERF_EVENTS_ENABLE), 0);
	share = share_of_windows(&throttled);
	ASSERT_EQ(prctl(PR_TASK_PERF_EVENTS_DISABLE), 0);
	TH_LOG("windows took %.1f%% of the CPU", 100 * share);
	/* The margin is for the last tick, whose pause falls after the measurement. */
	EXPECT_TRUE(share > 0 && share < 0.30);
	EXPECT_GT(throttled, 0);
}

TEST(throttling_shows_as_longer_periods)
{
	struct perf_event_attr attr;
	struct module_state state;
	__u64 sum = 0, count = 0;
	struct sample sample;
	struct ring ring;

	module_read(&state);
	attr = greedy_attr(LBR, state.max_budget);
	attr.sample_period = 10000;
	ASSERT_EQ(ring_map(&ring, perf_open_self(&attr), 256), 0);
	while (count < 20) {
		spin_ms(20);
		for (; ring_next_sample(&ring, &attr, &sample); count++)
			sum += sample.period;
	}
	EXPECT_GT(sum / count, 2 * attr.sample_period);
	EXPECT_EQ(system("pmu-user status | grep -Eiq 'throttled[^0-9]*[1-9]'"), 0);
}

TEST_HARNESS_MAIN

// SPDX-License-Identifier: GPL-2.0
/*
 * trigger=, against the stand-in core PMU, which stays loaded for the rest of the boot.
 *
 * guest: --param dropin=2 --vendor intel --env STAND_IN=1
 * arm64 guest: --env STAND_IN=1
 */
#include <sys/ioctl.h>
#include <sys/wait.h>

#include <kselftest_harness.h>

#include "circuit.h"
#include "stress.h"
#include "uapi/pmu_ext_pt.h"

#define STAND_IN	"/sys/module/stand_in_pmu/parameters/"
#define CPU1_ONLINE	"/sys/devices/system/cpu/cpu1/online"
#define NR_COUNTERS	4
#define SAMPLES		15
/* The stand-in counts a branch every 4 ns. Nothing in nanoseconds is a multiple of this. */
#define PERIOD		500009

struct watch {
	struct perf_event_attr attr;
	struct sample sample;
	struct ring ring;
	int fd;
};

static int stand_in(const char *path)
{
	FILE *file = fopen(path, "r");
	int value;

	if (!file || fscanf(file, "%d", &value) != 1)
		abort();
	fclose(file);
	return value;
}

/* They are released by a worker. The runner ends a test in which they never are. */
static void await_no_counters(void)
{
	while (stand_in(STAND_IN "open_events"))
		usleep(10000);
}

static struct watch *describe(const char *pmu, enum pmu_ext_trigger trigger, __u64 period)
{
	struct watch *watch = calloc(1, sizeof(*watch));

	watch->attr = pmu_attr(pmu, period, PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_CPU |
					    PERF_SAMPLE_PERIOD);
	if (!strcmp(pmu, "ext_lbr")) {
		watch->attr.sample_type |= PERF_SAMPLE_BRANCH_STACK;
		watch->attr.branch_sample_type = PERF_SAMPLE_BRANCH_ANY | PERF_SAMPLE_BRANCH_USER;
	}
	watch->attr.disabled = 0;
	PMU_EXT_TERM_SET(&watch->attr, PMU_EXT_TRIGGER, trigger);
	return watch;
}

static struct watch *on_branches(__u64 period)
{
	return describe("ext_lbr", PMU_EXT_TRIGGER_BRANCHES, period);
}

static int start(struct watch *watch, pid_t pid, int cpu)
{
	watch->fd = perf_open(&watch->attr, pid, cpu, -1, 0);
	return watch->fd < 0 ? watch->fd : ring_map(&watch->ring, watch->fd, 64);
}

static void stop(struct watch *watch)
{
	ring_unmap(&watch->ring);
	close(watch->fd);
}

static bool take(struct watch *watch)
{
	return ring_next_sample(&watch->ring, &watch->attr, &watch->sample);
}

static const struct sample *await(struct watch *watch)
{
	while (!take(watch))
		circuit_run(20000);
	return &watch->sample;
}

FIXTURE(trigger)
{
	int unused;
};

FIXTURE_SETUP(trigger)
{
	if (access(STAND_IN, F_OK))
		ASSERT_EQ(system("insmod \"$MODULES/stand_in_pmu.ko\""), 0);
	await_no_counters();
}

FIXTURE_TEARDOWN(trigger)
{
}

TEST_F(trigger, overflows_give_true_windows)
{
	int overflows = stand_in(STAND_IN "overflows");

	for (unsigned int trigger = 1; trigger < PMU_EXT_NR_TRIGGERS; trigger++) {
		struct watch *watch = describe("ext_lbr", trigger, 4 * PERIOD);

		ASSERT_EQ(start(watch, 0, -1), 0);
		for (int true_ones = 0; true_ones < SAMPLES;) {
			const struct sample *sample = await(watch);

			ASSERT_EQ(sample->period % (4 * PERIOD), 0);
			if (sample->nr_branches != 32 || !circuit_holds(sample->ip) ||
			    !circuit_holds(sample->branches[31].from))
				continue;
			ASSERT_TRUE(circuit_follows(sample->branches, 32, PERF_SAMPLE_BRANCH_ANY));
			true_ones++;
		}
		stop(watch);
	}
	EXPECT_GE(stand_in(STAND_IN "overflows"), overflows + 3 * SAMPLES);
	await_no_counters();
}

TEST_F(trigger, the_count_is_in_the_counters_events)
{
	struct watch *watch = on_branches(PERIOD);
	struct { __u64 count, running; } totals;

	watch->attr.read_format = PERF_FORMAT_TOTAL_TIME_RUNNING;
	ASSERT_EQ(start(watch, 0, -1), 0);
	for (int n = 0; n < 4 * SAMPLES; n++)
		await(watch);
	ASSERT_EQ(read(watch->fd, &totals, sizeof(totals)), (ssize_t)sizeof(totals));
	EXPECT_EQ(totals.count % PERIOD, 0);
	EXPECT_GE(totals.count, 4 * SAMPLES * PERIOD);
	EXPECT_LT(totals.count, totals.running / 2);
}

TEST_F(trigger, the_counter_leaves_out_windows_and_guests)
{
	struct watch *both = on_branches(PERIOD), *kernel = on_branches(PERIOD);

	both->attr.exclude_kernel = 0;
	ASSERT_EQ(start(both, 0, -1), 0);
	EXPECT_EQ(stand_in(STAND_IN "counts_kernel"), 0);
	EXPECT_EQ(stand_in(STAND_IN "counts_guests"), 0);

	/* This one runs no window. */
	kernel->attr.exclude_kernel = 0;
	kernel->attr.exclude_user = 1;
	ASSERT_EQ(start(kernel, 0, -1), 0);
	EXPECT_EQ(stand_in(STAND_IN "counts_kernel"), 1);
}

static bool throttling_was_logged(void)
{
	return !system("dmesg | grep -q 'pmu_ext: .*perf_event_max_sample_rate'");
}

TEST_F(trigger, perfs_throttling_is_counted_and_logged)
{
	struct watch *watch = on_branches(8 * PERIOD);
	struct module_state before, after;

	EXPECT_FALSE(throttling_was_logged());
	module_read(&before);
	ASSERT_EQ(write_file(STAND_IN "throttles", "1"), 0);
	EXPECT_EQ(start(watch, 0, -1), 0);
	for (int n = 0; n < SAMPLES; n++)
		await(watch);
	stop(watch);
	ASSERT_EQ(write_file(STAND_IN "throttles", "0"), 0);
	module_read(&after);
	EXPECT_GE(after.pmus[LBR].throttled - before.pmus[LBR].throttled, SAMPLES);
	EXPECT_TRUE(throttling_was_logged());
}

TEST_F(trigger, a_frequency_is_left_to_the_counter)
{
	struct watch *watch = on_branches(500);

	watch->attr.freq = 1;
	ASSERT_EQ(start(watch, 0, -1), 0);
	/* perf's feedback starts from a period of 1. */
	while (await(watch)->period < 10000)
		;
	EXPECT_GE(stand_in(STAND_IN "open_events"), 1);
}

TEST_F(trigger, ext_ibs)
{
	struct watch *ibs = describe("ext_ibs", PMU_EXT_TRIGGER_BRANCHES, PERIOD);

	ASSERT_EQ(start(ibs, 0, -1), 0);
	EXPECT_EQ(await(ibs)->period % PERIOD, 0);
}

TEST_F(trigger, ext_pt)
{
	unsigned char packet[2];
	struct watch *pt;

	if (!ON_X86)
		SKIP(return, "arm64 has no ext_pt");
	pt = describe("ext_pt", PMU_EXT_TRIGGER_BRANCHES, 1);
	PMU_EXT_TERM_SET(&pt->attr, PMU_EXT_PT_INTERVAL, PERIOD);
	pt->attr.disabled = 1;
	ASSERT_EQ(start(pt, 0, -1), 0);
	ASSERT_EQ(ring_map_aux(&pt->ring, 64, false), 0);
	ASSERT_EQ(ioctl(pt->fd, PERF_EVENT_IOC_ENABLE, 0), 0);
	EXPECT_GT(stand_in(STAND_IN "open_events"), 0);
	while (!ring_read_aux(&pt->ring, packet, sizeof(packet)))
		circuit_run(20000);
	EXPECT_EQ(memcmp(packet, "\x02\x82", 2), 0);
}

TEST_F(trigger, events_keep_their_own_periods_and_share_equal_ones)
{
	struct watch *fast = on_branches(PERIOD), *twin = on_branches(PERIOD);
	struct watch *slow = on_branches(3 * PERIOD + 1);
	int counters;

	ASSERT_EQ(start(fast, 0, -1), 0);
	counters = stand_in(STAND_IN "open_events");
	ASSERT_EQ(start(twin, 0, -1), 0);
	EXPECT_EQ(stand_in(STAND_IN "open_events"), counters);
	ASSERT_EQ(start(slow, 0, -1), 0);
	EXPECT_EQ(stand_in(STAND_IN "open_events"), 2 * counters);

	stop(fast);
	for (int n = 0; n < SAMPLES; n++) {
		ASSERT_EQ(await(twin)->period % PERIOD, 0);
		ASSERT_EQ(await(slow)->period % (3 * PERIOD + 1), 0);
	}
}

TEST_F(trigger, a_child_without_privilege_inherits)
{
	struct watch *watch = on_branches(PERIOD);
	pid_t child;

	pin_to_cpu(0);
	watch->attr.inherit = 1;
	ASSERT_EQ(start(watch, 0, 0), 0);
	become_nobody();
	child = fork();
	ASSERT_GE(child, 0);
	while (!child)
		circuit_run(20000);
	for (int n = 0; n < SAMPLES;)
		n += await(watch)->pid == (__u32)child;
	kill(child, SIGKILL);
	waitpid(child, NULL, 0);
}

TEST_F(trigger, whole_cpus)
{
	for (int cpu = 0; cpu < 2; cpu++) {
		struct watch *watch = on_branches(PERIOD);

		pin_to_cpu(cpu);
		ASSERT_EQ(start(watch, -1, cpu), 0);
		while (await(watch)->pid != (__u32)getpid())
			;
		EXPECT_EQ(watch->sample.cpu, (__u32)cpu);
	}
}

TEST_F(trigger, counters_follow_cpu_hotplug)
{
	struct watch *watch = on_branches(PERIOD);

	/* The first time, the CPU is one that had no counter and no workspace at open. */
	ASSERT_EQ(write_file(CPU1_ONLINE, "0"), 0);
	EXPECT_EQ(start(watch, 0, -1), 0);
	for (int round = 0; round < 2; round++) {
		EXPECT_EQ(write_file(CPU1_ONLINE, "0"), 0);
		EXPECT_EQ(stand_in(STAND_IN "open_events"), 1);
		ASSERT_EQ(write_file(CPU1_ONLINE, "1"), 0);
		ASSERT_EQ(stand_in(STAND_IN "open_events"), 2);
		pin_to_cpu(1);
		while (take(watch))
			;
		while (await(watch)->cpu != 1)
			;
	}
}

TEST_F(trigger, closing_while_overflows_arrive)
{
	int overflows = stand_in(STAND_IN "overflows");

	for (int round = 0; round < 40; round++) {
		struct watch *watch = on_branches(20000 + round % 3);

		ASSERT_EQ(start(watch, round & 1 ? -1 : 0, round & 1 ? round >> 1 & 1 : -1), 0);
		circuit_run(500 * round + 1);
		stop(watch);
	}
	await_no_counters();
	EXPECT_GT(stand_in(STAND_IN "overflows"), overflows);
}

TEST_F(trigger, refusals_name_their_cause)
{
	struct watch *watch = on_branches(PERIOD);
	__u64 period = 2 * PERIOD;

	EXPECT_EQ(start(on_branches(999), 0, -1), -ERANGE);
	EXPECT_EQ(start(on_branches(0), 0, -1), -EOPNOTSUPP);

	ASSERT_EQ(write_file(STAND_IN "has_branches", "0"), 0);
	EXPECT_EQ(start(watch, 0, -1), -ENODEV);
	ASSERT_EQ(write_file(STAND_IN "has_branches", "1"), 0);

	ASSERT_EQ(start(watch, 0, -1), 0);
	EXPECT_EQ(ioctl(watch->fd, PERF_EVENT_IOC_PERIOD, &period), -1);
	for (int i = 1; i < NR_COUNTERS; i++)
		ASSERT_EQ(start(on_branches(PERIOD + i), 0, -1), 0);
	EXPECT_EQ(start(on_branches(period), 0, -1), -EBUSY);
	stop(watch);
	EXPECT_EQ(start(on_branches(period), 0, -1), 0);

	become_nobody();
	EXPECT_EQ(start(on_branches(period), 0, -1), -EACCES);
}

TEST_F(trigger, drop_in_leaves_cycles_and_the_name_cpu_to_a_core_pmu)
{
	struct watch *cycles = describe("ext_lbr", PMU_EXT_TRIGGER_TIMER, NS_PER_MS);
	struct watch *named = describe("ext_lbr", PMU_EXT_TRIGGER_TIMER, NS_PER_MS);

	ASSERT_EQ(system("reload-module dropin=2"), 0);
	EXPECT_EQ(pmu_type("cpu"), -1);
	EXPECT_EQ(pmu_type("ibs_op") >= 0, ON_X86);

	cycles->attr.type = PERF_TYPE_HARDWARE;
	EXPECT_EQ(start(cycles, 0, -1), -EOPNOTSUPP);
	cycles->attr.sample_type = PERF_SAMPLE_ADDR;
	ASSERT_EQ(start(cycles, 0, -1), 0);
	EXPECT_EQ(stand_in(STAND_IN "open_events"), 1);

	named->attr.type = pmu_type("ext_lbr");
	ASSERT_EQ(start(named, 0, -1), 0);
	while (await(named)->nr_branches != 32)
		;
}

TEST_F(trigger, beside_trace_hardware_ext_pt_needs_privilege)
{
	struct perf_event_attr pt, lbr = pmu_attr("ext_lbr", 0, 0);

	if (!ON_X86)
		SKIP(return, "arm64 has no ext_pt");
	pt = pmu_attr("ext_pt", 1, 0);
	EXPECT_GE(perf_open_self(&pt), 0);
	become_nobody();
	EXPECT_EQ(perf_open_self(&pt), -EACCES);
	EXPECT_GE(perf_open_self(&lbr), 0);
}

TEST_HARNESS_MAIN

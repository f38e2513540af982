// SPDX-License-Identifier: GPL-2.0
/*
 * What ticks may take of a machine: turns under throttling, time in one interrupt, memory.
 * Time is counted in instructions here, so that the host's load changes nothing.
 *
 * guest: --icount
 * arm64 guest: --icount
 */
#include <math.h>
#include <sys/prctl.h>
#include <sys/random.h>

#include <kselftest_harness.h>

#include "circuit.h"
#include "stress.h"
#include "uapi/pmu_ext_pt.h"

#define MAX_IRQ_US	"/sys/module/pmu_ext/parameters/max_irq_us"
#define MAX_EVENTS	40
/* No machine can afford it. */
#define SHORT_PERIOD	10000

/* What the task does between two sleeps, in order. */
enum { AFTER_WAKING, IN_KERNEL, BEFORE_SLEEPING, NR_PHASES };

struct tally {
	struct perf_event_attr attr;
	struct ring ring;
	__u64 samples, in_phase[NR_PHASES];
};

static struct tally tallies[MAX_EVENTS];

/* The lengths vary, so that ticks cannot fall into step with them. */
static void three_phases(void)
{
	static char bytes[4096];

	circuit_run(1 + random_below(6000));
	if (getrandom(bytes, random_below(sizeof(bytes)), GRND_NONBLOCK) < 0)
		abort();
	for (int i = random_below(50000); i; i--)
		asm volatile("");
}

static void one_phase(void)
{
	circuit_run(3000);
}

static __u64 collect(struct tally *tally)
{
	struct sample sample;

	for (; ring_next_sample(&tally->ring, &tally->attr, &sample); tally->samples++) {
		if (sample.misc != PERF_RECORD_MISC_USER)
			tally->in_phase[IN_KERNEL]++;
		else if (circuit_holds(sample.ip))
			tally->in_phase[AFTER_WAKING]++;
		else
			tally->in_phase[BEFORE_SLEEPING]++;
	}
	return tally->samples;
}

/* Records with some events until they have @wanted samples together, and returns how many. */
static __u64 record(void (*work)(void), int count, __u64 period, __u64 wanted)
{
	__u64 samples = 0;

	memset(tallies, 0, sizeof(tallies));
	for (struct tally *tally = tallies; tally < tallies + count; tally++) {
		tally->attr = pmu_attr("ext_lbr", period,
				       PERF_SAMPLE_IP | PERF_SAMPLE_BRANCH_STACK);
		tally->attr.exclude_kernel = work == one_phase;
		tally->attr.disabled = 0;
		if (ring_map(&tally->ring, perf_open_self(&tally->attr), 64))
			abort();
		/* Or their ticks would fall together. */
		period += period / 37;
	}
	while (samples < wanted) {
		for (int i = 0; i < 50; i++) {
			work();
			usleep(1000);
		}
		samples = 0;
		for (int i = 0; i < count; i++)
			samples += collect(&tallies[i]);
	}
	for (int i = 0; i < count; i++) {
		ring_unmap(&tallies[i].ring);
		close(tallies[i].ring.fd);
	}
	return samples;
}

TEST(the_events_of_a_task_that_sleeps_take_turns)
{
	__u64 samples = record(one_phase, MAX_EVENTS, SHORT_PERIOD, 20 * MAX_EVENTS);

	for (int i = 0; i < MAX_EVENTS; i++)
		ASSERT_GT(tallies[i].samples, samples / MAX_EVENTS / 4);
}

static void measure_phases(__u64 period, double *shares)
{
	const int count = 10;
	__u64 samples = record(three_phases, count, period, 1000);

	for (int phase = 0; phase < NR_PHASES; phase++) {
		for (int i = 0; i < count; i++)
			shares[phase] += (double)tallies[i].in_phase[phase] / samples;
	}
}

TEST(throttled_ticks_fall_where_the_time_goes)
{
	double free[NR_PHASES] = {}, throttled[NR_PHASES] = {};

	measure_phases(4 * NS_PER_MS, free);
	measure_phases(SHORT_PERIOD, throttled);
	for (int phase = 0; phase < NR_PHASES; phase++) {
		TH_LOG("phase %d has %.0f%% of the ticks, and %.0f%% when throttled", phase,
		       100 * free[phase], 100 * throttled[phase]);
		EXPECT_TRUE(fabs(throttled[phase] - free[phase]) < 0.1);
	}
}

struct windows {
	__u64 mean_ns, out_of_time, count;
};

/* Runs some windows that ask for as much as they may. */
static struct windows longest_windows(int pmu, const char *limit)
{
	struct perf_event_attr attr = recording_attr(pmu, NS_PER_MS);
	struct module_state start, now;
	const struct counters *before = &start.pmus[pmu], *after = &now.pmus[pmu];
	struct recorder recorder;

	module_read(&start);
	if (pmu == LBR) {
		PMU_EXT_TERM_SET(&attr, PMU_EXT_LBR_BUDGET, start.max_budget);
		PMU_EXT_TERM_SET(&attr, PMU_EXT_LBR_SKIP, PMU_EXT_LBR_MAX_SKIP);
	} else if (pmu == PT) {
		PMU_EXT_TERM_SET(&attr, PMU_EXT_PT_BURST, start.max_budget);
	}
	if (write_file(MAX_IRQ_US, limit) || recorder_open(&recorder, &attr, 0, -1))
		abort();
	do {
		circuit_run(2000000);
		module_read(&now);
	} while (after->windows < before->windows + 10);
	recorder_close(&recorder);
	if (write_file(MAX_IRQ_US, "0"))
		abort();

	return (struct windows) {
		.mean_ns = (after->engine_ns - before->engine_ns) /
			   (after->windows - before->windows),
		.out_of_time = after->stops[PMU_EXT_STOP_TIME] - before->stops[PMU_EXT_STOP_TIME],
		.count = after->windows - before->windows,
	};
}

TEST(an_emulated_cpu_has_no_limit_of_time_by_default)
{
	EXPECT_EQ(system("grep -qx 0 " MAX_IRQ_US), 0);
	EXPECT_EQ(write_file(MAX_IRQ_US, "1000001"), -EINVAL);
}

TEST(the_clock_ends_long_windows)
{
	static const int pmus[] = { LBR, PT };

	for (size_t i = 0; i < ARRAY_SIZE(pmus) && pmus[i] < NR_PMUS; i++) {
		struct windows free = longest_windows(pmus[i], "0");
		struct windows bound = longest_windows(pmus[i], "250");

		TH_LOG("%s: %llu ns, and %llu within 250 us", pmu_names[pmus[i]], free.mean_ns,
		       bound.mean_ns);
		EXPECT_GT(free.mean_ns, 250000);
		EXPECT_EQ(free.out_of_time, 0);
		EXPECT_GT(bound.mean_ns, 150000);
		EXPECT_LT(bound.mean_ns, 250000);
		EXPECT_GT(bound.out_of_time, bound.count * 3 / 4);
	}
}

/* These windows are too short for the engine to ask the time, so only a page can end them. */
TEST(the_clock_is_read_before_each_page)
{
	struct windows bound = longest_windows(IBS, "1");

	EXPECT_GT(bound.out_of_time, bound.count * 3 / 4);
}

TEST(a_cpu_holds_at_most_512_kib)
{
	struct recorder recorders[NR_PMUS];
	struct module_state state;

	for (int pmu = 0; pmu < NR_PMUS; pmu++) {
		struct perf_event_attr attr = recording_attr(pmu, 10 * NS_PER_MS);

		ASSERT_EQ(recorder_open(&recorders[pmu], &attr, 0, -1), 0);
	}
	module_read(&state);
	TH_LOG("%llu KiB", state.bytes_per_cpu >> 10);
	EXPECT_GT(state.bytes_per_cpu, 0);
	EXPECT_LE(state.bytes_per_cpu, 512 << 10);
}

TEST_HARNESS_MAIN

// SPDX-License-Identifier: GPL-2.0
#include <stdlib.h>
#include <x86intrin.h>

#include "arch/x86/lib/formats/ibs_timing.h"
#include "kmod/lib/mix.h"
#include "kselftest_harness.h"

#define FENCE_CYCLES	212
#define COARSE_STEP	25

/* A cost as a clock shows it that advances by @step, less its reading of an L1 hit. */
static int timing(u64 *random, u32 cost, u32 step)
{
	int fences = (FENCE_CYCLES + draw_below(random, step)) / step;
	int total = (FENCE_CYCLES + cost + draw_below(random, step)) / step;

	return (total - fences) * (int)step;
}

/* One trial in 16 is interrupted. */
static struct latency_classes fit(u32 l2, u32 l3, u32 ram, u32 step)
{
	const u32 costs[MEM_NR_LEVELS] = { 0, l2, l3, ram };
	struct latency_classes classes;
	struct latency_trials trials;
	u64 random = 1;

	for (int level = 0; level < MEM_NR_LEVELS; level++) {
		for (int i = 0; i < LATENCY_TRIALS; i++) {
			int cycles = timing(&random, costs[level], step);

			trials.cycles[level][i] = i % 16 ? cycles : LATENCY_MAX;
		}
	}
	latency_classes_fit(&classes, &trials);
	return classes;
}

TEST(four_levels)
{
	struct latency_classes classes = fit(9, 60, 250, 2);

	EXPECT_TRUE(classes.usable);
	EXPECT_EQ(MEM_LEVEL_L1, latency_classify(&classes, 0));
	EXPECT_EQ(MEM_LEVEL_L1, latency_classify(&classes, 3));
	EXPECT_EQ(MEM_LEVEL_L2, latency_classify(&classes, 9));
	EXPECT_EQ(MEM_LEVEL_L3, latency_classify(&classes, 70));
	EXPECT_EQ(MEM_LEVEL_RAM, latency_classify(&classes, 600));
	EXPECT_EQ(MEM_LEVEL_UNKNOWN, latency_classify(&classes, 20000));
	EXPECT_EQ(MEM_LEVEL_UNKNOWN, latency_classify(&classes, LATENCY_MAX));
	EXPECT_EQ(MEM_LEVEL_UNKNOWN, latency_classify(&classes, -LATENCY_MAX));
}

TEST(a_coarse_clock_loses_only_the_near_levels)
{
	struct latency_classes classes = fit(9, 90, 300, COARSE_STEP);

	EXPECT_EQ(MEM_LEVEL_UNKNOWN, latency_classify(&classes, 0));
	EXPECT_EQ(MEM_LEVEL_UNKNOWN, latency_classify(&classes, 25));
	EXPECT_EQ(MEM_LEVEL_L3, latency_classify(&classes, 110));
	EXPECT_EQ(MEM_LEVEL_RAM, latency_classify(&classes, 300));
	EXPECT_EQ(classes.near, latency_level_max(&classes, MEM_LEVEL_L1));
	EXPECT_EQ(-1, latency_level_max(&classes, MEM_LEVEL_L2));
}

TEST(an_l3_within_the_clocks_noise_is_not_named)
{
	struct latency_classes classes = fit(9, 45, 300, COARSE_STEP);

	EXPECT_EQ(MEM_LEVEL_UNKNOWN, latency_classify(&classes, 2 * COARSE_STEP));
	EXPECT_EQ(MEM_LEVEL_RAM, latency_classify(&classes, 300));
}

TEST(without_an_l3_the_far_levels_are_unknown)
{
	struct latency_classes classes = fit(9, 250, 250, 2);

	EXPECT_EQ(MEM_LEVEL_L2, latency_classify(&classes, 9));
	EXPECT_EQ(MEM_LEVEL_UNKNOWN, latency_classify(&classes, 200));
	EXPECT_EQ(MEM_LEVEL_UNKNOWN, latency_classify(&classes, 400));
}

/* Sweeps evict from the real caches under an emulator, but its flush does nothing. */
TEST(an_emulator_gives_no_levels)
{
	struct latency_classes classes = fit(30, 200, 0, 10);

	EXPECT_FALSE(classes.usable);
	EXPECT_EQ(-1, latency_level_max(&classes, MEM_LEVEL_L1));
	for (u32 cycles = 0; cycles <= LATENCY_MAX; cycles++)
		ASSERT_EQ(MEM_LEVEL_UNKNOWN, latency_classify(&classes, cycles));
}

TEST(noise_as_large_as_a_miss_gives_no_levels)
{
	EXPECT_FALSE(fit(9, 60, 250, 400).usable);
}

#define ROUNDS		1001
/* Well above what the product asks of a memory, so that a close case is skipped. */
#define CLEAR_MISS	120

/* The test's own clock, which tells whether this machine has caches to find. */
static int own_timing(u64 addr)
{
	unsigned int cpu;
	u64 start = __rdtscp(&cpu);

	_mm_lfence();
	(void)*(volatile u8 *)addr;
	return __rdtscp(&cpu) - start;
}

static int compare_ints(const void *a, const void *b)
{
	return (*(int *)a > *(int *)b) - (*(int *)a < *(int *)b);
}

static int median_timing(int (*time_load)(u64 addr), bool flushed)
{
	static u8 page[4096] __attribute__((aligned(4096))) = { 1 };
	int cycles[ROUNDS];

	for (int i = 0; i < ROUNDS; i++) {
		time_load((u64)page);
		if (flushed)
			_mm_clflush(page);
		_mm_mfence();
		cycles[i] = time_load((u64)page);
	}
	qsort(cycles, ROUNDS, sizeof(*cycles), compare_ints);
	return cycles[ROUNDS / 2];
}

/* The sanitizers also check that calibration stays within its memory. */
TEST(calibration_tells_this_machines_cache_from_its_memory)
{
	size_t size = ibs_calibration_size();
	struct latency_classes classes;
	bool told = false;
	void *memory = NULL;

	ASSERT_LE(size, 9 << 20);
	ASSERT_EQ(0, posix_memalign(&memory, 4096, size));
	/* A neighbour can spoil one calibration. */
	for (int tries = 0; tries < 20 && !told; tries++) {
		ibs_calibrate(memory, &classes);
		told = classes.usable && median_timing(ibs_time_load, false) <= classes.near &&
		       median_timing(ibs_time_load, true) > classes.near;
	}
	free(memory);
	if (median_timing(own_timing, true) < median_timing(own_timing, false) + CLEAR_MISS)
		SKIP(return, "a flushed line is hardly slower here, as under an emulator");
	EXPECT_TRUE(told);
}

TEST_HARNESS_MAIN

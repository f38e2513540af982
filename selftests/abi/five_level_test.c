// SPDX-License-Identifier: GPL-2.0
/*
 * The Intel guest has five-level paging, and windows reach data that only that can map.
 *
 * guest: --vendor intel --param dropin=2
 */
#include <stdlib.h>
#include <sys/mman.h>

#include <kselftest_harness.h>

#include "selftests/abi/ibs/ibs_common.h"

#define HIGH_ADDRESS	(1ULL << 52)
#define SAMPLES		200

static void load_often(void *word)
{
	for (int i = 0; i < 100000; i++)
		(void)*(volatile long *)word;
}

TEST(data_beyond_four_levels)
{
	static struct sampler sampler = { .work = load_often };
	struct perf_event_attr attr = ibs_attr(PERF_SAMPLE_ADDR | PERF_SAMPLE_PHYS_ADDR);
	unsigned int seen = 0;
	struct sample sample;

	if (!system("grep -q 'CONFIG_X86_5LEVEL is not set' \"$KERNEL_DIR/build/.config\""))
		SKIP(return, "this kernel is built without five-level paging");

	sampler.arg = mmap((void *)HIGH_ADDRESS, 1, PROT_READ | PROT_WRITE,
			   MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0);
	ASSERT_EQ(HIGH_ADDRESS, (__u64)sampler.arg) TH_LOG("the guest has four levels");

	sampler_open(&sampler, &attr);
	for (int i = 0; i < SAMPLES; i++) {
		sampler_next(&sampler, &sample);
		if (sample.addr != HIGH_ADDRESS)
			continue;
		EXPECT_EQ(physical_address(HIGH_ADDRESS), sample.phys_addr);
		seen++;
	}
	sampler_close(&sampler);
	EXPECT_GT(seen, SAMPLES / 20);
}

TEST_HARNESS_MAIN

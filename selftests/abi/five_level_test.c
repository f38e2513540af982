// SPDX-License-Identifier: GPL-2.0
/*
 * These guests have the widest addresses, and windows reach data that only those can map.
 *
 * guest: --vendor intel --param dropin=2
 * arm64 guest: --cpu lpa2=on
 */
#include <stdlib.h>
#include <sys/mman.h>

#include <kselftest_harness.h>

#include "selftests/abi/ibs/ibs_common.h"

#define HIGH_ADDRESS	(1ULL << (ON_X86 ? 52 : 51))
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

	if (!system("grep -q -e 'X86_5LEVEL is not set' -e VA_BITS=48 $KERNEL_DIR/build/.config"))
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

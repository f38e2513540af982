// SPDX-License-Identifier: GPL-2.0
/* The helpers of the guest tests, against the kernel's own cpu-clock. */
#include <sys/ioctl.h>

#include <kselftest_harness.h>

#include "events.h"

TEST(pmus_are_found_by_name)
{
	EXPECT_EQ(pmu_type("software"), PERF_TYPE_SOFTWARE);
	EXPECT_EQ(pmu_type("no_such_pmu"), -1);
}

TEST(samples_survive_the_end_of_the_ring)
{
	__u64 fields = PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_READ | PERF_SAMPLE_RAW |
		       PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_PERIOD | PERF_SAMPLE_REGS_INTR;
	struct perf_event_attr attr = pmu_attr("cpu-clock", NS_PER_MS, fields);
	struct sample sample;
	struct ring ring;
	int fd;

	become_nobody();
	attr.sample_regs_intr = 1ULL << REG_OF_IP;
	fd = perf_open_self(&attr);
	ASSERT_GE(fd, 0);
	ASSERT_EQ(ring_map(&ring, fd, 1), 0);
	ioctl(fd, PERF_EVENT_IOC_ENABLE, 0);
	while (ring.page->data_tail < 3 * ring.page->data_size) {
		spin_ms(10);
		while (ring_next_sample(&ring, &attr, &sample)) {
			ASSERT_EQ(sample.tid, (__u32)gettid());
			ASSERT_EQ(sample.period, NS_PER_MS);
			ASSERT_EQ(sample.intr_regs[0], sample.ip);
		}
	}
	ring_unmap(&ring);
}

TEST(only_root_may_watch_a_cpu)
{
	struct perf_event_attr attr = pmu_attr("cpu-clock", 0, 0);

	EXPECT_GE(perf_open(&attr, -1, 0, -1, 0), 0);
	become_nobody();
	EXPECT_EQ(perf_open(&attr, -1, 0, -1, 0), -EACCES);
}

TEST_HARNESS_MAIN

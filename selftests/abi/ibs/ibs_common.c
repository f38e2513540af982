// SPDX-License-Identifier: GPL-2.0
#include <err.h>
#include <fcntl.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "ibs_common.h"

#define PERIOD_NS	250000
#define SHORT_BUDGET	40
#define PATIENCE_MS	120000
#define PAGEMAP_FRAME	((1ULL << 55) - 1)

struct perf_event_attr ibs_attr(__u64 sample_type)
{
	struct perf_event_attr attr = pmu_attr("ext_ibs", PERIOD_NS, sample_type);

	PMU_EXT_TERM_SET(&attr, PMU_EXT_IBS_BUDGET, SHORT_BUDGET);
	return attr;
}

void sampler_open(struct sampler *sampler, const struct perf_event_attr *attr)
{
	int fd = perf_open_self(attr);

	if (fd < 0)
		errx(1, "cannot open the event: %s", strerror(-fd));
	if (ring_map(&sampler->ring, fd, 32))
		errx(1, "cannot map the ring");
	sampler->attr = *attr;
	sampler->deadline = thread_time_ns() + PATIENCE_MS * NS_PER_MS;
}

void sampler_next(struct sampler *sampler, struct sample *sample)
{
	struct ring *ring = &sampler->ring;

	while (!ring_next_sample(ring, &sampler->attr, sample)) {
		if (thread_time_ns() > sampler->deadline)
			errx(1, "the samples that the test waits for do not come");
		ioctl(ring->fd, PERF_EVENT_IOC_ENABLE, 0);
		for (int i = 0; i < 20; i++)
			sampler->work(sampler->arg);
		ioctl(ring->fd, PERF_EVENT_IOC_DISABLE, 0);
	}
}

void sampler_close(struct sampler *sampler)
{
	int fd = sampler->ring.fd;

	ring_unmap(&sampler->ring);
	close(fd);
}

struct pmu_ext_ibs_raw raw_of(const struct sample *sample)
{
	struct pmu_ext_ibs_raw raw = {};

	/* perf core gives four bytes of zeros for a PMU that has no raw data. */
	if (!ON_X86 && sample->raw_size == 4)
		return raw;
	/* The capability word and eight registers, as from the kernel's own driver. */
	if (sample->raw_size != 4 + 8 * 8)
		errx(1, "%u bytes of raw data", sample->raw_size);
	memcpy(&raw, sample->raw, sizeof(raw));
	return raw;
}

__u64 physical_address(__u64 addr)
{
	int fd = open("/proc/self/pagemap", O_RDONLY);
	__u64 entry = 0;

	if (pread(fd, &entry, sizeof(entry), addr / PAGE_BYTES * sizeof(entry)) < 0 ||
	    !(entry & PAGEMAP_FRAME))
		errx(1, "pagemap has no frame for %#llx", addr);
	close(fd);
	return (entry & PAGEMAP_FRAME) * PAGE_BYTES + addr % PAGE_BYTES;
}

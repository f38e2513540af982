/* SPDX-License-Identifier: GPL-2.0 */
/* What the tests of ext_ibs share: sampling this thread while it runs known code. */
#ifndef SELFTESTS_ABI_IBS_COMMON_H
#define SELFTESTS_ABI_IBS_COMMON_H

#include "selftests/abi/events.h"
#include "uapi/pmu_ext.h"
#include "uapi/pmu_ext_ibs.h"

/* Set up with sampler_open(), except for these two. */
struct sampler {
	void (*work)(void *arg);	/* a millisecond or so of it */
	void *arg;

	struct perf_event_attr attr;
	struct ring ring;
	__u64 deadline;
};

/**
 * ibs_attr() - Describe an ext_ibs event with short windows, which QEMU runs often.
 * @sample_type: PERF_SAMPLE_* bits
 *
 * Return: the attributes, for the caller to adjust.
 */
struct perf_event_attr ibs_attr(__u64 sample_type);

/**
 * sampler_open() - Open an event on this thread, or die.
 * @sampler: its work is set
 * @attr: the event
 */
void sampler_open(struct sampler *sampler, const struct perf_event_attr *attr);

/**
 * sampler_next() - Work until there is a sample. Dies if the test takes far too long.
 * @sampler: the sampler
 * @sample: filled in; valid until the next call
 */
void sampler_next(struct sampler *sampler, struct sample *sample);

/**
 * sampler_close() - Undo sampler_open().
 * @sampler: the sampler
 */
void sampler_close(struct sampler *sampler);

/**
 * raw_of() - The registers in a sample; dies if they have the wrong size.
 * @sample: one with PERF_SAMPLE_RAW
 *
 * Return: a copy; zeros on arm64, which has none.
 */
struct pmu_ext_ibs_raw raw_of(const struct sample *sample);

/**
 * physical_address() - Translate through /proc/self/pagemap, or die.
 * @addr: in a resident page
 *
 * Return: the physical address.
 */
__u64 physical_address(__u64 addr);

#endif /* SELFTESTS_ABI_IBS_COMMON_H */

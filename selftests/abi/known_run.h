/* SPDX-License-Identifier: GPL-2.0 */
/* What the tests of windows in the kernel share. */
#ifndef SELFTESTS_ABI_KNOWN_RUN_H
#define SELFTESTS_ABI_KNOWN_RUN_H

#include <err.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>

#include "selftests/abi/stress.h"
#include "selftests/kmod/known_path.h"

static inline void set_kernel_windows(const char *value)
{
	errno = -write_file("/sys/module/pmu_ext/parameters/kernel_windows", value);
	if (errno)
		err(1, "kernel_windows");
}

static inline void known_path_load(void)
{
	if (system("test -e /sys/module/known_path || insmod \"$MODULES/known_path.ko\""))
		errx(1, "known_path.ko does not load");
}

static inline void known_run(struct known_run *run)
{
	char address[32];

	snprintf(address, sizeof(address), "%p", run);
	errno = -write_file("/sys/module/known_path/parameters/run", address);
	if (errno)
		err(1, "scene %u", run->scene);
}

/* An event for ticks in the kernel alone, with stacks of every branch there. */
static inline struct perf_event_attr kernel_attr(__u64 period)
{
	struct perf_event_attr attr = recording_attr(LBR, period);

	attr.exclude_user = 1;
	attr.exclude_kernel = 0;
	attr.exclude_callchain_kernel = 0;
	attr.branch_sample_type = PERF_SAMPLE_BRANCH_ANY | PERF_SAMPLE_BRANCH_KERNEL;
	return attr;
}

static inline bool in_kernel(__u64 addr)
{
	return (__s64)addr < 0;
}

#endif /* SELFTESTS_ABI_KNOWN_RUN_H */

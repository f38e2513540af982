/* SPDX-License-Identifier: GPL-2.0 */
#ifndef PMU_USER_NOW_H
#define PMU_USER_NOW_H

#include <time.h>

#include "kmod/lib/portable.h"

#define NS_PER_SECOND	1000000000ULL
#define NS_PER_MS	1000000ULL

static inline u64 now_ns(clockid_t clock)
{
	struct timespec now;

	clock_gettime(clock, &now);
	return now.tv_sec * NS_PER_SECOND + now.tv_nsec;
}

#endif /* PMU_USER_NOW_H */

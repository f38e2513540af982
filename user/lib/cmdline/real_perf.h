/* SPDX-License-Identifier: GPL-2.0 */
#ifndef PMU_USER_CMDLINE_REAL_PERF_H
#define PMU_USER_CMDLINE_REAL_PERF_H

#include "kmod/lib/portable.h"

/* Finds the first perf on PATH that works and is not a stand-in of ours. */
bool real_perf_find(char path[PATH_MAX]);

#endif /* PMU_USER_CMDLINE_REAL_PERF_H */

/* SPDX-License-Identifier: GPL-2.0 */
/* Whether the module gives branch stacks of the kernel, and why not. */
#ifndef PMU_USER_EVENT_KERNEL_WINDOWS_H
#define PMU_USER_EVENT_KERNEL_WINDOWS_H

#include "user/lib/util/failure.h"

/* An enum pmu_ext_kernel_windows as a stable name, for JSON, and in words. */
const char *kernel_windows_name(u32 state);
const char *kernel_windows_text(u32 state);

/* Returns 0 if this process may have them, or -1 with the cause and the remedy in @why. */
int kernel_windows_check(struct failure *why);

#endif /* PMU_USER_EVENT_KERNEL_WINDOWS_H */

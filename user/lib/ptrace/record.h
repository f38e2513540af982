/* SPDX-License-Identifier: GPL-2.0 */
/* The recorder that runs windows against a process which it traces. */
#ifndef PMU_USER_PTRACE_RECORD_H
#define PMU_USER_PTRACE_RECORD_H

#include "user/lib/record/job.h"

extern const struct recorder_ops ptrace_recorder;

#endif /* PMU_USER_PTRACE_RECORD_H */

/* SPDX-License-Identifier: GPL-2.0 */
#ifndef PMU_USER_RECORDERS_H
#define PMU_USER_RECORDERS_H

#include "user/lib/record/job.h"

/* The recorders that need no module, best first, up to a NULL. */
extern const struct recorder_ops *const recorders[];

#endif /* PMU_USER_RECORDERS_H */

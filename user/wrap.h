/* SPDX-License-Identifier: GPL-2.0 */
/* What pmu-user wrap tells the stand-in, through the environment. */
#ifndef PMU_USER_WRAP_H
#define PMU_USER_WRAP_H

#define WRAP_RECORDER	"PMU_USER_RECORDER"
#define WRAP_TERMS	"PMU_USER_TERMS"
/* The inode of wrap's own standard output. */
#define WRAP_OUTPUT	"PMU_USER_WRAP_OUTPUT"

#endif /* PMU_USER_WRAP_H */

/* SPDX-License-Identifier: GPL-2.0 */
/* Carries the recorder into the programs that this one starts. */
#ifndef PMU_USER_PRELOAD_EXEC_H
#define PMU_USER_PRELOAD_EXEC_H

/* In the child of a fork, since another thread of the parent may have been in system(). */
void exec_after_fork(void);

#endif /* PMU_USER_PRELOAD_EXEC_H */

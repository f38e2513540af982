/* SPDX-License-Identifier: GPL-2.0 */
#ifndef PMU_USER_PRELOAD_PROCESS_H
#define PMU_USER_PRELOAD_PROCESS_H

/* Joins the recording, once. Other libraries' constructors run first, and may need it to have. */
void process_start(void);

/* Leaves the recording for good, and gives the program its signal back. */
void process_withdraw(void);

#endif /* PMU_USER_PRELOAD_PROCESS_H */

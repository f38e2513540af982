/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Keeps samples in proportion to CPU time, when work is in step with the scheduler's tick.
 *
 * On a busy CPU a thread is often let on at one tick and has finished before the next, and
 * a periodic one may meet every tick. The kernel counts both a thread's true time and the
 * ticks that it met. Where the two have drifted apart, a tick gives several copies of its
 * sample, or none.
 */
#ifndef PMU_USER_PRELOAD_LEDGER_H
#define PMU_USER_PRELOAD_LEDGER_H

#include "kmod/lib/portable.h"

/* A thread's CPU clocks, as the kernel numbers them. The first two advance by whole ticks. */
enum cpu_clock { TICKED_TIME, TICKED_USER_TIME, TRUE_TIME, NR_CPU_CLOCKS };

/* All zeros at first; in ns. Several threads may use one at a time. */
struct ledger {
	s64 time[NR_CPU_CLOCKS];
	s64 paid;		/* by copies, less what dropped ticks took back */
};

/* How many samples a tick gives. */
unsigned int ledger_settle(struct ledger *ledger, u64 period);

/* How many samples are owed that ticks are not coming to pay; 0 if chance may explain it. */
u64 ledger_arrears(const struct ledger *ledger, u64 period);

#endif /* PMU_USER_PRELOAD_LEDGER_H */

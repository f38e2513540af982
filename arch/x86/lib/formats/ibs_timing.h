/* SPDX-License-Identifier: GPL-2.0 */
/* Times single loads with the TSC, and finds what each cache level costs here. */
#ifndef PMU_EXT_X86_IBS_TIMING_H
#define PMU_EXT_X86_IBS_TIMING_H

#include "kmod/lib/access/op.h"

/**
 * ibs_time_load() - Load a byte and time it.
 * @addr: The address at which the thread reads it. No other mapping of the byte
 *	will do, because AMD's L1 finds a line only under the address last used.
 *
 * Context: Any. In the kernel, for a user address, with page faults disabled.
 * Return: TSC cycles more than a hit in L1 takes, within LATENCY_MAX of 0.
 */
int ibs_time_load(u64 addr);

/**
 * ibs_calibration_size() - Bytes that ibs_calibrate() needs on this machine.
 *
 * Return: At most 9 MiB.
 */
size_t ibs_calibration_size(void);

/**
 * ibs_calibrate() - Put lines in each cache level, and time loads from them.
 * @memory: ibs_calibration_size() bytes, aligned to a page; overwritten.
 * @classes: Receives the thresholds.
 *
 * Context: Any that may compute for some milliseconds, on one CPU.
 */
void ibs_calibrate(void *memory, struct latency_classes *classes);

#endif /* PMU_EXT_X86_IBS_TIMING_H */

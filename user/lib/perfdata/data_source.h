/* SPDX-License-Identifier: GPL-2.0 */
#ifndef PMU_USER_PERFDATA_DATA_SOURCE_H
#define PMU_USER_PERFDATA_DATA_SOURCE_H

#include "kmod/lib/portable.h"

#define DATA_SOURCE_TEXT_SIZE	320

/**
 * data_source_text() - Put PERF_SAMPLE_DATA_SRC into words.
 * @value: The field.
 * @buf: Receives text such as "load, L3 hit, snoop hitm, TLB L1 or L2 hit, locked".
 *
 * Return: @buf. Parts that are not available are left out; with none, it is "unknown".
 */
const char *data_source_text(u64 value, char buf[DATA_SOURCE_TEXT_SIZE]);

#endif /* PMU_USER_PERFDATA_DATA_SOURCE_H */

/* SPDX-License-Identifier: GPL-2.0 */
#ifndef PMU_EXT_ORACLE_KEYS_H
#define PMU_EXT_ORACLE_KEYS_H

#include "kmod/lib/portable.h"

/* For tsearch() trees whose nodes begin with a u64. */
static inline int compare_keys(const void *left, const void *right)
{
	u64 a = *(const u64 *)left, b = *(const u64 *)right;

	return (a > b) - (a < b);
}

#endif /* PMU_EXT_ORACLE_KEYS_H */

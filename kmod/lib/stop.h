/* SPDX-License-Identifier: GPL-2.0 */
#ifndef PMU_EXT_STOP_H
#define PMU_EXT_STOP_H

#include "uapi/pmu_ext.h"

/**
 * stop_name() - The stable name of a reason, as printed and in JSON.
 * @stop: Any value, one from a newer module too.
 *
 * Return: A lower-case identifier; "other" for a value that has none.
 */
static inline const char *stop_name(unsigned int stop)
{
	static const char *const names[PMU_EXT_NR_STOPS] = {
		[PMU_EXT_STOP_NONE]		= "none",
		[PMU_EXT_STOP_ENOUGH]		= "enough",
		[PMU_EXT_STOP_BUDGET]		= "budget",
		[PMU_EXT_STOP_SYSCALL]		= "syscall",
		[PMU_EXT_STOP_UNSUPPORTED]	= "unsupported",
		[PMU_EXT_STOP_UNKNOWABLE]	= "unknowable",
		[PMU_EXT_STOP_PAGE_ABSENT]	= "page_absent",
		[PMU_EXT_STOP_PAGE_READONLY]	= "page_readonly",
		[PMU_EXT_STOP_FAULT]		= "fault",
		[PMU_EXT_STOP_STORES_FULL]	= "stores_full",
		[PMU_EXT_STOP_UNKNOWN_VALUE]	= "unknown_value",
		[PMU_EXT_STOP_CODE_STORE]	= "code_store",
		[PMU_EXT_STOP_PAGES_FULL]	= "pages_full",
		[PMU_EXT_STOP_TIME]		= "time",
		[PMU_EXT_STOP_PAGE_REFUSED]	= "page_refused",
		[PMU_EXT_STOP_PRIVILEGED]	= "privileged",
		[PMU_EXT_STOP_DEVICE]		= "device",
		[PMU_EXT_STOP_SPINNING]		= "spinning",
	};

	return stop < PMU_EXT_NR_STOPS ? names[stop] : "other";
}

#endif /* PMU_EXT_STOP_H */

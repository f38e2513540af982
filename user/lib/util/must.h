/* SPDX-License-Identifier: GPL-2.0 */
#ifndef PMU_USER_MUST_H
#define PMU_USER_MUST_H

#include <errno.h>
#include <error.h>
#include <stdlib.h>

/**
 * must() - End the program, with status 2, if an allocation failed.
 * @allocated: What the allocator returned.
 *
 * Return: @allocated, which is not NULL.
 */
static inline void *must(void *allocated)
{
	if (!allocated) {
		error(0, ENOMEM, "cannot go on");
		exit(2);
	}
	return allocated;
}

#endif /* PMU_USER_MUST_H */

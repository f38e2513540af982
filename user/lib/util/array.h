/* SPDX-License-Identifier: GPL-2.0 */
/* Arrays that grow one element at a time. */
#ifndef PMU_USER_ARRAY_H
#define PMU_USER_ARRAY_H

#include "user/lib/util/must.h"

/**
 * array_grow() - Make room for one more element.
 * @array: NULL, or an array that only this function has allocated.
 * @count: The elements in it. Its capacity is the next power of two.
 * @size: The size of one.
 *
 * Return: The array, which may have moved.
 */
static inline void *array_grow(void *array, size_t count, size_t size)
{
	if (count & (count - 1))
		return array;
	return must(reallocarray(array, count ? 2 * count : 1, size));
}

#endif /* PMU_USER_ARRAY_H */

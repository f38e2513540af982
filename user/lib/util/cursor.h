/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Taking fields off untrusted bytes. A take that runs past the end gives NULL
 * or 0 and is remembered, so a parser checks once, after a run of takes.
 */
#ifndef PMU_USER_CURSOR_H
#define PMU_USER_CURSOR_H

#include "kmod/lib/portable.h"

struct cursor {
	const u8 *at;
	size_t left;
	const char *field;	/* what is being taken, for the message */
	const char *bad;	/* the first field that did not fit */
};

static inline void cursor_reject(struct cursor *cursor)
{
	if (!cursor->bad)
		cursor->bad = cursor->field ?: "length";
	cursor->left = 0;
}

static inline const void *cursor_array(struct cursor *cursor, u64 count, size_t size)
{
	const void *start = cursor->at;

	if (cursor->bad || count > cursor->left / size) {
		cursor_reject(cursor);
		return NULL;
	}
	cursor->at += count * size;
	cursor->left -= count * size;
	return start;
}

static inline void cursor_copy(struct cursor *cursor, void *to, size_t size)
{
	const void *from = cursor_array(cursor, size, 1);

	if (from)
		memcpy(to, from, size);
}

static inline u32 cursor_u32(struct cursor *cursor)
{
	u32 value = 0;

	cursor_copy(cursor, &value, sizeof(value));
	return value;
}

static inline u64 cursor_u64(struct cursor *cursor)
{
	u64 value = 0;

	cursor_copy(cursor, &value, sizeof(value));
	return value;
}

/* Takes a field of @size bytes that holds a string and its NUL; "" if it does not. */
static inline const char *cursor_string(struct cursor *cursor, size_t size)
{
	const char *string = cursor_array(cursor, size, 1);

	if (string && memchr(string, 0, size))
		return string;
	cursor_reject(cursor);
	return "";
}

#endif /* PMU_USER_CURSOR_H */

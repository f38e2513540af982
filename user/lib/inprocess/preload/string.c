// SPDX-License-Identifier: GPL-2.0
/*
 * The library's own, and hidden. A program may replace the C library's, as ASan does
 * with ones that would object to a window's reading of its red zones.
 */
#include "kmod/lib/portable.h"

typedef u8 chunk __attribute__((vector_size(16), aligned(1)));

/* Also right for overlapping bytes, if they move down. */
static void *copy_forward(u8 *to, const u8 *from, size_t size)
{
	size_t at = 0;

	for (; at + sizeof(chunk) <= size; at += sizeof(chunk))
		*(chunk *)(to + at) = *(const chunk *)(from + at);
	for (; at + sizeof(u32) <= size; at += sizeof(u32))
		__builtin_memmove(to + at, from + at, sizeof(u32));
	for (; at < size; at++)
		to[at] = from[at];
	return to;
}

void *memcpy(void *to, const void *from, size_t size)
{
	return copy_forward(to, from, size);
}

void *memmove(void *to, const void *from, size_t size)
{
	if ((uintptr_t)to - (uintptr_t)from >= size)
		return copy_forward(to, from, size);
	for (; size >= sizeof(chunk); size -= sizeof(chunk))
		((chunk *)(to + size))[-1] = ((const chunk *)(from + size))[-1];
	while (size--)
		((u8 *)to)[size] = ((const u8 *)from)[size];
	return to;
}

void *memset(void *to, int byte, size_t size)
{
	size_t at = 0;

	for (; at + sizeof(chunk) <= size; at += sizeof(chunk))
		*(chunk *)(to + at) = (chunk){} + (u8)byte;
	for (; at < size; at++)
		((u8 *)to)[at] = byte;
	return to;
}

int memcmp(const void *left, const void *right, size_t size)
{
	for (const u8 *a = left, *b = right; size--; a++, b++)
		if (*a != *b)
			return *a - *b;
	return 0;
}

void *memchr(const void *bytes, int byte, size_t size)
{
	for (const u8 *at = bytes; size--; at++)
		if (*at == (u8)byte)
			return (void *)at;
	return NULL;
}

char *strchrnul(const char *text, int character)
{
	while (*text && *text != character)
		text++;
	return (char *)text;
}

size_t strlen(const char *text)
{
	return strchrnul(text, '\0') - text;
}

int strncmp(const char *a, const char *b, size_t size)
{
	for (; size-- && (*a || *b); a++, b++)
		if (*a != *b)
			return (u8)*a - (u8)*b;
	return 0;
}

char *stpcpy(char *to, const char *from)
{
	size_t length = strlen(from);

	return copy_forward((u8 *)to, (const u8 *)from, length + 1) + length;
}

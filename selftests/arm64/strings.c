// SPDX-License-Identifier: GPL-2.0
/* For ever: the C library's string functions, at any size and alignment, on tagged pointers. */
#include <stdint.h>
#include <string.h>
#include <wchar.h>

#define SIZE	1024

static _Alignas(64) char first[2 * SIZE], second[2 * SIZE];
static volatile uintptr_t sink;

static char *tagged(char *pointer, uintptr_t tag)
{
	return (char *)((uintptr_t)pointer | tag << 56);
}

int main(void)
{
	for (unsigned int round = 0;; round++) {
		size_t size = 1 + round * 37 % (round % 4 ? 140 : SIZE - 1);
		char *a = tagged(first + round % 61, round);
		char *b = tagged(second + round % 59, ~round);

		memset(b, 0, size);
		memset(a, 'a' + round % 26, size);
		a[size] = 0;
		memcpy(b, a, size + 1);
		memmove(b + 1, b, size / 2);
		b[size * 3 / 4] = '!';
		sink = strlen(a) + strnlen(b, size / 2) + strspn(b, a) + strcspn(b, "!?");
		sink = memcmp(a, b, size) + strcmp(a, b) + strncmp(b, a, size);
		sink = (uintptr_t)memchr(b, '!', size) + (uintptr_t)memrchr(b, '!', size);
		sink = (uintptr_t)strchr(b, '!') + (uintptr_t)strrchr(b, '!');
		sink = (uintptr_t)strchrnul(a, '!') + (uintptr_t)strstr(b, "!a");
		sink = (uintptr_t)stpcpy(b, a) + wcslen((wchar_t *)first);
	}
}

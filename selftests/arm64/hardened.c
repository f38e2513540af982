// SPDX-License-Identifier: GPL-2.0
/* For ever: return addresses that are signed and read, atomics, floating point and copies. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

static long calls;
static char from[300], to[300];

static __attribute__((noinline)) double descend(unsigned int depth, double x)
{
	size_t size = __atomic_fetch_add(&calls, 1, __ATOMIC_SEQ_CST) % sizeof(to);

	memset(from, depth, size);
	memcpy(to, from, size);
	if (!depth)
		return sin(x) + to[size / 2] + (long)__builtin_return_address(0) % 3;
	return descend(depth - 1, x / 3) + sqrt(fabs(descend(depth / 2, x + 1)));
}

int main(void)
{
	for (double x = 1;;)
		x = descend(9, x);
}

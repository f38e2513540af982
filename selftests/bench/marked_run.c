// SPDX-License-Identifier: GPL-2.0
/*
 * Usage: marked_run COMMAND...
 *
 * Runs a command between two marks for tick/plugin.c, and prints its CPU time in
 * nanoseconds. Its own output is dropped.
 */
#include <err.h>
#include <stdio.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tick/mark.h"

static void mark(void)
{
	/* The plugin looks only at the target of a branch. */
#ifdef __x86_64__
	asm volatile("jmp 1f; 1: .ascii \"" MARK "\"");
#else
	asm volatile("b 1f; 1: .ascii \"" ARM64_MARK "\"");
#endif
}

int main(int argc, char **argv)
{
	struct rusage used;
	int status;

	if (argc < 2)
		errx(2, "usage: marked_run COMMAND...");
	mark();
	if (!fork()) {
		if (freopen("/dev/null", "w", stdout))
			execvp(argv[1], argv + 1);
		err(2, "%s", argv[1]);
	}
	if (wait3(&status, 0, &used) < 0 || status)
		errx(1, "%s failed", argv[1]);
	mark();
	printf("%lld\n", (used.ru_utime.tv_sec + used.ru_stime.tv_sec) * 1000000000LL +
			 (used.ru_utime.tv_usec + used.ru_stime.tv_usec) * 1000LL);
	return 0;
}

// SPDX-License-Identifier: GPL-2.0
/* Usage: spin_for MILLISECONDS. Spends that much CPU time, nearly all of it in spin(). */
#include <stdlib.h>
#include <sys/prctl.h>
#include <time.h>

static volatile unsigned int cells[64];

static __attribute__((__noipa__)) void spin(void)
{
	for (unsigned int i = 0; i < 200000; i++) {
		if (i % 3)
			cells[i % 64] += i;
	}
}

static clock_t wall_clock(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * CLOCKS_PER_SEC + now.tv_nsec / (1000000000 / CLOCKS_PER_SEC);
}

int main(int argc, char **argv)
{
	clock_t end;

	if (argc != 2)
		return 2;
	/* Under Yama, only so may a recorder that is not our parent attach. */
	prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
	end = clock() + atol(argv[1]) * (CLOCKS_PER_SEC / 1000);
	/*
	 * Asking for CPU time lets the scheduler end a slice between two of its ticks. On a
	 * busy machine a process that asks often can so miss every tick of a CPU-time timer.
	 */
	for (clock_t left; (left = end - clock()) > 0;) {
		for (clock_t until = wall_clock() + left; wall_clock() < until;)
			spin();
	}
	return 0;
}

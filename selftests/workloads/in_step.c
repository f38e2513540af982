// SPDX-License-Identifier: GPL-2.0
/*
 * Usage: in_step between|across TOTAL_MS
 *
 * As uneven does, runs steady() beside cut_up() and prints the ms of CPU time of each. Here
 * cut_up() is in step with the scheduler's tick: it has a quarter of each period, between
 * two ticks or across one.
 */
#include <pthread.h>
#include <stdbool.h>
#include <stdlib.h>

#include "selftests/workloads/spin.h"

#define NS_PER_SECOND	1000000000L
#define WORKER(name)								\
	static __attribute__((noipa)) void name(long until)			\
	{									\
		while (now(CLOCK_MONOTONIC) < until)				\
			for (volatile int i = 0; i < 20000; i++)		\
				;						\
	}

static volatile bool done;

static long now(clockid_t clock)
{
	struct timespec time;

	clock_gettime(clock, &time);
	return time.tv_sec * NS_PER_SECOND + time.tv_nsec;
}

WORKER(steady)
WORKER(cut_up)

static void *run_steadily(void *unused)
{
	while (!done)
		steady(now(CLOCK_MONOTONIC) + 1000000);
	return (void *)thread_ms();
}

int main(int argc, char **argv)
{
	struct timespec tick;
	void *steady_ms;
	pthread_t thread;
	long phase;

	if (argc != 3)
		return 2;
	clock_getres(CLOCK_MONOTONIC_COARSE, &tick);
	phase = tick.tv_nsec * (strcmp(argv[1], "between") ? 7 : 2) / 8;
	pthread_create(&thread, NULL, run_steadily, NULL);
	while (thread_ms() < atoi(argv[2])) {
		/* Ticks fall on multiples of their period. */
		long number = (now(CLOCK_MONOTONIC) - phase) / tick.tv_nsec + 1;
		long start = number * tick.tv_nsec + phase;
		struct timespec wake = { start / NS_PER_SECOND, start % NS_PER_SECOND };

		clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &wake, NULL);
		cut_up(start + tick.tv_nsec / 4);
	}
	done = true;
	pthread_join(thread, &steady_ms);
	printf("%ld %ld\n", (long)steady_ms, thread_ms());
	return 0;
}

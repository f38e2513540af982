// SPDX-License-Identifier: GPL-2.0
/*
 * Usage: uneven beside|after pool|brief THREADS BURST_US IDLE_THREADS TOTAL_MS
 *
 * Does the same work in two ways: cut_up() in short bursts, until it has had TOTAL_MS of CPU
 * time, and steady() in one thread that never sleeps, beside or after that. A pool's threads
 * sleep between bursts; brief threads end after one. Prints the ms of steady() and cut_up().
 */
#include <limits.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#ifdef __x86_64__
#define MULTIPLY	"imul %k0, %k0"
#else
#define MULTIPLY	"mul %w0, %w0, %w0"
#endif

#define TRIAL_TURNS	200000L
#define SPINNER(name)						\
	static __attribute__((noipa)) void name(long turns)	\
	{							\
		for (long i = 0, value = 0; i < turns; i++)	\
			asm volatile(MULTIPLY : "+r" (value));	\
	}

SPINNER(trial)
SPINNER(steady)
SPINNER(cut_up)

static long threads, burst_us, burst_turns, total_turns;
static atomic_long steady_turns, cut_up_turns;

static long cpu_time(void)
{
	struct timespec time;

	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
	return time.tv_sec * 1000000000L + time.tv_nsec;
}

/* Bursts are not timed one by one: reading this clock invites the scheduler in. */
static long turns_per_ms(void)
{
	long best = LONG_MAX;

	for (int i = 0; i < 20; i++) {
		long start = cpu_time(), span;

		trial(TRIAL_TURNS);
		span = cpu_time() - start;
		best = span < best ? span : best;
	}
	return TRIAL_TURNS * 1000000 / best;
}

static void *idle(void *unused)
{
	pause();
	return NULL;
}

static void *run_steadily(void *unused)
{
	while (cut_up_turns < total_turns || steady_turns < total_turns) {
		steady(TRIAL_TURNS);
		steady_turns += TRIAL_TURNS;
	}
	return NULL;
}

static void *run_burst(void *unused)
{
	cut_up(burst_turns);
	cut_up_turns += burst_turns;
	return NULL;
}

/* Together the pool's threads ask for a third of a CPU. */
static void *serve(void *seed)
{
	unsigned int state = (long)seed;

	while (cut_up_turns < total_turns) {
		usleep(rand_r(&state) % (6 * threads * burst_us));
		run_burst(NULL);
	}
	return NULL;
}

static void *spawn(void *unused)
{
	pthread_t thread;

	while (cut_up_turns < total_turns && !pthread_create(&thread, NULL, run_burst, NULL))
		pthread_join(thread, NULL);
	return NULL;
}

int main(int argc, char **argv)
{
	pthread_t thread, steady_thread, *workers;
	long rate = turns_per_ms();
	bool beside, pool;

	if (argc != 7)
		return 2;
	beside = !strcmp(argv[1], "beside");
	pool = !strcmp(argv[2], "pool");
	threads = atol(argv[3]);
	burst_us = atol(argv[4]);
	burst_turns = burst_us * rate / 1000;
	total_turns = atol(argv[6]) * rate;
	workers = calloc(threads, sizeof(*workers));
	for (long i = atol(argv[5]); i; i--)
		pthread_create(&thread, NULL, idle, NULL);
	if (beside)
		pthread_create(&steady_thread, NULL, run_steadily, NULL);
	for (long i = 0; i < threads; i++)
		pthread_create(&workers[i], NULL, pool ? serve : spawn, (void *)i);
	for (long i = 0; i < threads; i++)
		pthread_join(workers[i], NULL);
	if (beside)
		pthread_join(steady_thread, NULL);
	else
		run_steadily(NULL);
	printf("%ld %ld\n", steady_turns / rate, cut_up_turns / rate);
	return 0;
}

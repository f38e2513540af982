// SPDX-License-Identifier: GPL-2.0
/*
 * Usage: two_threads [leave]
 *
 * Prints the ids of two threads, which spin in first() and second() until they are killed.
 * With an argument, the main thread has ended by then. SIGUSR1 ends the first.
 */
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

static volatile sig_atomic_t told_to_end;
static pthread_barrier_t started;
static long tids[2];

static __attribute__((__noipa__)) void *first(void *unused)
{
	tids[0] = syscall(SYS_gettid);
	pthread_barrier_wait(&started);
	while (!told_to_end)
		;
	return NULL;
}

static __attribute__((__noipa__)) void *second(void *main_thread)
{
	tids[1] = syscall(SYS_gettid);
	pthread_barrier_wait(&started);
	if (main_thread)
		pthread_join(*(pthread_t *)main_thread, NULL);
	printf("%ld %ld\n", tids[0], tids[1]);
	fflush(stdout);
	for (volatile unsigned int turns = 0;; turns++)
		;
	return NULL;
}

static void end_first(int number)
{
	told_to_end = 1;
}

int main(int argc, char **argv)
{
	static pthread_t self, thread;

	self = pthread_self();
	/* Under Yama, only so may a recorder that is not our parent attach. */
	prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
	signal(SIGUSR1, end_first);
	pthread_barrier_init(&started, NULL, 2);
	pthread_create(&thread, NULL, first, NULL);
	pthread_create(&thread, NULL, second, argc > 1 ? &self : NULL);
	if (argc > 1)
		pthread_exit(NULL);
	return pthread_join(thread, NULL);
}

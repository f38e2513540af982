// SPDX-License-Identifier: GPL-2.0
/*
 * Usage: lifecycle [LIBRARY...]
 *
 * Spins in a function of its own in each place that a profiler must follow it to:
 * a thread, a child, each library in turn (which is unloaded again, so that the
 * next takes its address), a thread that outlives the leader, and the image that
 * this thread then executes.
 */
#include <dlfcn.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define SPIN_NS	80000000L

typedef void *(*spinner_fn)(void *unused);

static long cpu_time(void)
{
	struct timespec time;

	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
	return time.tv_sec * 1000000000L + time.tv_nsec;
}

/* Inlined, so that the samples fall in the caller. Reading the clock often would dodge ticks. */
static inline __attribute__((always_inline)) void *spin(void)
{
	for (long end = cpu_time() + SPIN_NS; cpu_time() < end;)
		for (volatile int i = 0; i < 3000000; i++)
			;
	return NULL;
}

#define DISTINCT	__attribute__((noipa, used))

#ifdef LIBRARY

static DISTINCT void *LIBRARY(void *unused)
{
	return spin();
}

const spinner_fn entry = LIBRARY;

#else

static DISTINCT void *in_thread(void *unused)
{
	return spin();
}

static DISTINCT void *in_child(void *unused)
{
	return spin();
}

static DISTINCT void *in_orphan(void *unused)
{
	return spin();
}

static DISTINCT void *after_exec(void *unused)
{
	return spin();
}

static void *outlive_leader(void *program)
{
	prctl(PR_SET_NAME, "orphan");
	in_orphan(NULL);
	setenv("LIFECYCLE_AGAIN", "1", 1);
	execl(program, program, NULL);
	exit(1);
}

static void run_library(const char *path)
{
	void *library = dlopen(path, RTLD_NOW);
	spinner_fn *entry = library ? dlsym(library, "entry") : NULL;

	if (!entry)
		exit(1);
	(*entry)(NULL);
	dlclose(library);
}

int main(int argc, char **argv)
{
	pthread_t thread;

	if (getenv("LIFECYCLE_AGAIN")) {
		after_exec(NULL);
		return 7;
	}
	pthread_create(&thread, NULL, in_thread, NULL);
	if (!fork()) {
		in_child(NULL);
		_exit(0);
	}
	wait(NULL);
	pthread_join(thread, NULL);
	for (int i = 1; i < argc; i++)
		run_library(argv[i]);
	pthread_create(&thread, NULL, outlive_leader, argv[0]);
	pthread_exit(NULL);
}

#endif

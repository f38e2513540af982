// SPDX-License-Identifier: GPL-2.0
/*
 * Linked in with --wrap=main: lua-bench SCRIPT SCALE RUNS THREADS MAPPINGS
 *
 * Shares so many runs of the script among the threads, in a process with so many more mappings.
 */
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/mman.h>

#define PAGE	4096L

typeof(int (int argc, char **argv)) __real_main;

static atomic_int runs_left;

static void *run(void *argv)
{
	while (runs_left-- > 0)
		if (__real_main(3, argv))
			exit(1);
	return NULL;
}

int __wrap_main(int argc, char **argv)
{
	long nr_threads, nr_pages;
	pthread_t *threads;
	char *pages;

	if (argc != 6)
		return 2;
	runs_left = atoi(argv[3]);
	nr_threads = atol(argv[4]);
	nr_pages = atol(argv[5]);
	pages = mmap(NULL, (nr_pages + 1) * PAGE, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	for (long i = 0; i < nr_pages; i += 2)
		if (mprotect(pages + i * PAGE, PAGE, PROT_READ))
			return 1;
	threads = calloc(nr_threads, sizeof(*threads));
	for (long i = 1; i < nr_threads; i++)
		if (pthread_create(&threads[i], NULL, run, argv))
			exit(1);
	run(argv);
	for (long i = 1; i < nr_threads; i++)
		pthread_join(threads[i], NULL);
	free(threads);
	return 0;
}

/* SPDX-License-Identifier: GPL-2.0 */
/* For workloads that check what they see, between stretches of work that draw ticks. */
#ifndef PMU_SELFTESTS_SPIN_H
#define PMU_SELFTESTS_SPIN_H

#include <errno.h>
#include <error.h>
#include <stdio.h>
#include <string.h>
#include <time.h>

#define expect(condition) \
	((condition) ? (void)0 : error(1, errno, "line %d: not %s", __LINE__, #condition))

static inline long thread_ms(void)
{
	struct timespec time;

	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
	return time.tv_sec * 1000 + time.tv_nsec / 1000000;
}

/*
 * Defines a function that is worth about twenty ticks of the scheduler, or eight at 100 Hz.
 * It reads its clock seldom: on a busy CPU that gets it preempted before every tick.
 */
#define SPINNER(name)							\
	static __attribute__((noipa)) void name(void)			\
	{								\
		for (long end = thread_ms() + 80; thread_ms() < end;)	\
			for (volatile int i = 0; i < 3000000; i++)	\
				;					\
	}

struct workload_case {
	const char *name;
	void (*run)(void);
};

/* Runs the case that @name gives, or lists them all if it is NULL. Returns the exit status. */
static inline int run_case(const struct workload_case *cases, const char *name)
{
	for (; cases->name; cases++) {
		if (!name) {
			puts(cases->name);
		} else if (!strcmp(name, cases->name)) {
			cases->run();
			return 0;
		}
	}
	return name ? 2 : 0;
}

#endif /* PMU_SELFTESTS_SPIN_H */

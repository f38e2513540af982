/* SPDX-License-Identifier: GPL-2.0 */
/* Gives each thread a timer, and a stack for the frames of its ticks. */
#ifndef PMU_USER_PRELOAD_THREADS_H
#define PMU_USER_PRELOAD_THREADS_H

#include <pthread.h>
#include <threads.h>

#include "user/lib/inprocess/preload/pace.h"
#include "user/lib/inprocess/ring.h"

struct thread {
	u32 tid;
	struct pace pace;
	bool sampled;			/* pmu-user has heard of it */
	bool skip_tick;
	char name[RING_NAME_SIZE];	/* as of its last sample */
};

/* NULL if the caller is not recorded. */
struct thread *threads_caller(void);

/* For the first thread of a process. */
void threads_add_caller(void);

/* As pthread_create() and thrd_create(). */
int threads_create(pthread_t *thread, const pthread_attr_t *attr, void *(*function)(void *),
		   void *argument);
int threads_create_c11(thrd_t *thread, thrd_start_t function, void *argument);

/* In the child of a fork, which has inherited no timer. */
void threads_forget_others(void);

void threads_pause_caller(void);
void threads_resume_caller(void);

/* These two also visit what ended threads have left, whose pace is stopped. */
void threads_visit_all(void (*visit)(struct pace *pace));
/* A few at a call, in turn. */
void threads_visit_some(void (*visit)(struct pace *pace));

#endif /* PMU_USER_PRELOAD_THREADS_H */

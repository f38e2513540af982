/* SPDX-License-Identifier: GPL-2.0 */
/* The recorded process, and its messages to pmu-user. All of it suits a signal handler. */
#ifndef PMU_USER_PRELOAD_SELF_H
#define PMU_USER_PRELOAD_SELF_H

#include "user/lib/inprocess/arch.h"
#include "user/lib/inprocess/preload/libc.h"
#include "user/lib/inprocess/ring.h"
#include "user/lib/util/now.h"

/* It is ignored by default, so a tick that outlives the library harms nobody. */
#define TICK_SIGNAL	SIGURG

struct process {
	/* While it is not, the library makes no system call that the program did not ask for. */
	bool recorded;
	bool threaded;
	u32 pid, image;
	u64 pid_namespace;
	struct inprocess_ring *ring;
	u32 nr_slots;

	/* Private copies of the settings. */
	struct sample_request request;
	u64 period;
	clockid_t clock;
	bool paced_by_event, inherit, data_maps, wants_cpu;
};

extern struct process self;

/* A child that cannot withdraw, as @self may be its parent's, but whose filter calls for it. */
extern __thread u32 self_filtered_child INITIAL_EXEC;

/* False also after vfork(), or a fork that bypassed the C library: @self is then another's. */
static inline bool self_is_caller(void)
{
	return self.recorded && sys(SYS_getpid) == self.pid;
}

/* In ns; 0 if the clock cannot be read. */
static inline u64 clock_read(clockid_t clock)
{
	struct timespec time = {};

	sys(SYS_clock_gettime, clock, &time);
	return time.tv_sec * NS_PER_SECOND + time.tv_nsec;
}

static inline void ring_count(enum ring_count count, u64 amount)
{
	__atomic_fetch_add(&self.ring->counts[count], amount, __ATOMIC_RELAXED);
}

/* A slot to fill, which the sender's ids and name are in. NULL, and counted, if none is free. */
struct ring_message *message_begin(enum ring_kind kind, u32 tid);

void message_send(struct ring_message *message);
void message_abandon(struct ring_message *message);

/* Sends one that has no body. */
void message_post(enum ring_kind kind, u32 tid);

#endif /* PMU_USER_PRELOAD_SELF_H */

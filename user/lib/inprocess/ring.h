/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The memory that pmu-user shares with every recorded process.
 *
 * A writer claims any free slot, fills it and marks it ready. It never waits, and
 * holds nobody up if it is preempted or killed half way. The lowest free slot is
 * taken, so only as much memory is touched as the backlog needs.
 *
 * Any of the processes can write all of it, one that has dropped its privileges
 * too. So neither side takes an index, a length or a path from here on trust.
 */
#ifndef PMU_USER_INPROCESS_RING_H
#define PMU_USER_INPROCESS_RING_H

#include <limits.h>

#include "kmod/lib/sample.h"
#include "user/lib/inprocess/program.h"
#include "user/lib/perfdata/record.h"

#define RING_MAX_SLOTS		65536
#define RING_NAME_SIZE		16
#define RING_MAX_COPIES		16
/* Whoever fills the slot that is this share of the way along wakes pmu-user early. */
#define RING_ALARM_SHARE	4

/* A slot's state is one of these, or the image that is filling it. */
#define RING_SLOT_FREE		0
#define RING_SLOT_READY		U32_MAX

enum ring_kind {
	RING_SAMPLE,
	RING_MAP,
	RING_FORKED,		/* from the child */
	RING_STARTED,		/* the library has been loaded */
	RING_EXEC,		/* of the sender, or of a child that it has spawned */
	RING_EXEC_FAILED,
	RING_THREAD_ENDED,	/* one that has had a sample */
	RING_ENDING,		/* the process, which may still give samples */
	RING_WITHDRAWN,		/* its seccomp filter forbids what the library does */
	RING_NR_KINDS
};

/* Why a process that is ending has too few samples. */
enum ring_missed {
	RING_MISSED_BY_TICK	= 1,
	RING_MISSED_THREADS	= 2,
};

struct ring_message {
	u64 order;		/* among all messages */
	u64 time;
	u64 pid_namespace;	/* its inode */
	u32 image;		/* numbers each process, and anew after an exec */
	u32 kind;
	u32 pid, tid, cpu;
	char name[RING_NAME_SIZE];
	union {
		struct {
			bool first;	/* of this thread */
			bool renamed;
			bool native;
			u8 copies;
			struct sample taken;
		} sample;
		struct {
			struct perf_mmap fields;
			char name[PATH_MAX];
		} map;
		struct {
			u64 order;	/* before a spawned child could send anything */
			u32 pid;
			u32 obstacle;	/* enum program_obstacle */
			char name[NAME_MAX + 1];
		} exec;
		u32 parent;
		u32 missed;
	};
} __aligned(64);

enum ring_count {
	RING_LOST,		/* messages that found no slot, or no memory for a window */
	RING_UNMAPPED,		/* samples dropped since the mapping of their ip was unknown */
	RING_UNPACED,		/* threads that got no timer */
	RING_NR_COUNTS
};

struct inprocess_ring {
	struct perf_event_attr attr;	/* with the period in ns */
	bool paced_by_event;		/* and not by the scheduler's tick */
	bool closed;
	u32 images;
	u32 alarms;			/* a futex */
	u64 posted;
	u64 counts[RING_NR_COUNTS];
	u32 states[RING_MAX_SLOTS] __aligned(64);
	struct ring_message slots[];
};

/* The event that paces a thread at a rate that the user chose. */
static inline struct perf_event_attr ring_pacing_event(u64 period)
{
	return (struct perf_event_attr){
		.type = PERF_TYPE_SOFTWARE,
		.size = PERF_ATTR_SIZE_VER0,
		.config = PERF_COUNT_SW_CPU_CLOCK,
		.sample_period = period,
		.disabled = 1,
		/* A signal from a tick in the kernel would interrupt the system call. */
		.exclude_kernel = 1,
		.exclude_hv = 1,
	};
}

#endif /* PMU_USER_INPROCESS_RING_H */

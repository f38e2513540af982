/* SPDX-License-Identifier: GPL-2.0 */
/* What the stress tests share: every PMU recording, the module's counters, and test memory. */
#ifndef SELFTESTS_ABI_STRESS_H
#define SELFTESTS_ABI_STRESS_H

#include "events.h"
#include "uapi/pmu_ext.h"

#define MAX_CPUS	8

enum { LBR, IBS, PT, NR_PMUS = ON_X86 ? PT + 1 : PT };

extern const char *const pmu_names[];

/* One PMU's totals since the module was loaded. */
struct counters {
	__u64 ticks, throttled, withheld, late, windows, insns, engine_ns;
	__u64 stops[PMU_EXT_NR_STOPS];
};

struct module_state {
	struct counters pmus[NR_PMUS];
	__u64 bytes_per_cpu;
	__u32 max_budget;
	__u16 family;		/* of generic netlink */
};

/**
 * module_read() - Ask the module for its state over netlink, or die.
 * @state: filled in
 */
void module_read(struct module_state *state);

/**
 * module_idle() - Wait for the module to give back the memory that events need.
 *
 * Return: false if it still holds some after a minute.
 */
bool module_idle(void);

/**
 * stress_amount() - Choose between the two forms of a test, by PMU_EXT_STRESS.
 * @short_form: the amount of work for CI
 * @long_form: the amount for PMU_EXT_STRESS=long
 *
 * Return: one of them.
 */
unsigned int stress_amount(unsigned int short_form, unsigned int long_form);

/**
 * random_u64() - Draw from the sequence that PMU_EXT_SEED selects.
 *
 * Return: 64 random bits.
 */
__u64 random_u64(void);

static inline unsigned int random_below(unsigned int limit)
{
	return random_u64() % limit;
}

/**
 * random_fill() - Fill memory from the same sequence.
 * @buffer: the memory
 * @size: its bytes
 */
void random_fill(void *buffer, size_t size);

/**
 * wall_ns() - Read CLOCK_MONOTONIC.
 *
 * Return: nanoseconds.
 */
__u64 wall_ns(void);

/**
 * recording_attr() - Describe an event that makes a PMU do all that it can.
 * @pmu: LBR, IBS or PT
 * @period: nanoseconds between ticks
 *
 * Return: the attributes; the event is enabled, and any user may open it.
 */
struct perf_event_attr recording_attr(int pmu, __u64 period);

/* An event whose buffers overwrite themselves, so that nobody need read them. */
struct recorder {
	int fd;
	void *data, *aux;
};

/**
 * recorder_open() - Open an event and map its buffers.
 * @recorder: filled in
 * @attr: the event
 * @pid: the task, 0 for this thread, -1 for all
 * @cpu: the CPU, -1 for any
 *
 * Return: 0, or a negative errno with nothing left open.
 */
int recorder_open(struct recorder *recorder, const struct perf_event_attr *attr, pid_t pid,
		  int cpu);

/**
 * recorder_close() - Undo recorder_open().
 * @recorder: the recorder
 */
void recorder_close(struct recorder *recorder);

/* Every PMU recording every task on every CPU, in a process of its own. */
struct session {
	pid_t pid;
	struct module_state start;
	__u64 windows[NR_PMUS];			/* so far */
	__u64 stops[PMU_EXT_NR_STOPS];		/* so far, of all PMUs */
};

/**
 * session_start() - Begin to record, or die.
 * @session: filled in
 */
void session_start(struct session *session);

/**
 * session_windows() - Bring a session's counts up to date.
 * @session: the session
 *
 * Return: its windows so far, or 0 as long as some PMU has run none.
 */
__u64 session_windows(struct session *session);

/**
 * session_stop() - End the recording and print its counts.
 * @session: the session
 *
 * Return: true if every PMU ran windows and the module then gave its memory back.
 */
bool session_stop(struct session *session);

/**
 * child_status() - Wait for a child to end.
 * @pid: the child
 *
 * Return: its wait status, 0 if all went well.
 */
int child_status(pid_t pid);

#endif /* SELFTESTS_ABI_STRESS_H */

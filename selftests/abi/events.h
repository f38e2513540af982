/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What the guest tests share: opening events, reading rings and samples. It uses
 * system calls and sysfs only, and none of the product's code.
 */
#ifndef SELFTESTS_ABI_EVENTS_H
#define SELFTESTS_ABI_EVENTS_H

#include <linux/perf_event.h>
#include <stdbool.h>
#include <stddef.h>
#include <sys/types.h>

#include "machine.h"

#define NOBODY		65534
#define NS_PER_MS	1000000ULL

/**
 * pmu_type() - Look a PMU up in sysfs.
 * @pmu: its name
 *
 * Return: the value for perf_event_attr.type, or -1 if there is no such PMU.
 */
int pmu_type(const char *pmu);

/**
 * pmu_attr() - Describe a disabled event that samples user mode.
 * @pmu: a PMU's name, or "cpu-clock"; the test dies if it is absent
 * @period: perf_event_attr.sample_period, 0 to count
 * @sample_type: PERF_SAMPLE_* bits; a branch stack gets the filter "any,u"
 *
 * Return: the attributes, for the caller to adjust.
 */
struct perf_event_attr pmu_attr(const char *pmu, __u64 period, __u64 sample_type);

/**
 * perf_open() - Call perf_event_open().
 * @attr: the event
 * @pid: the task, 0 for this thread, -1 for all
 * @cpu: the CPU, -1 for any
 * @group: the leader, -1 for none
 * @flags: PERF_FLAG_* bits
 *
 * Return: a descriptor, or a negative errno.
 */
int perf_open(const struct perf_event_attr *attr, pid_t pid, int cpu, int group,
	      unsigned long flags);

/* An event on the calling thread. */
static inline int perf_open_self(const struct perf_event_attr *attr)
{
	return perf_open(attr, 0, -1, -1, 0);
}

/* Whether perf core is new enough for all that @attr sets, whatever its PMU would say. */
bool kernel_knows(const struct perf_event_attr *attr);

/* @fields, less the PERF_SAMPLE_* that perf core is too old for. */
__u64 known_fields(__u64 fields);

struct ring {
	int fd;
	struct perf_event_mmap_page *page;
	unsigned char *aux;	/* NULL without ring_map_aux() */
	__u64 record[0x10000 / sizeof(__u64)];
};

/**
 * ring_map() - Map an event's ring buffer.
 * @ring: filled in
 * @fd: the event, which stays the caller's to close
 * @pages: data pages, a power of two
 *
 * Return: 0, or a negative errno.
 */
int ring_map(struct ring *ring, int fd, size_t pages);

/**
 * ring_map_aux() - Add an AUX area to a mapped ring.
 * @ring: the ring
 * @pages: a power of two
 * @overwrite: map it read-only, which selects snapshot mode
 *
 * Return: 0, or a negative errno.
 */
int ring_map_aux(struct ring *ring, size_t pages, bool overwrite);

/**
 * ring_unmap() - Undo ring_map() and ring_map_aux().
 * @ring: the ring
 */
void ring_unmap(struct ring *ring);

/**
 * ring_next() - Take the oldest record out of a ring.
 * @ring: the ring
 *
 * Return: a copy that lasts until the next call, or NULL if the ring is empty.
 */
const struct perf_event_header *ring_next(struct ring *ring);

/**
 * ring_read_aux() - Take the oldest bytes out of the AUX area.
 * @ring: the ring
 * @buffer: where they go
 * @size: the most to take
 *
 * Return: the number taken.
 */
size_t ring_read_aux(struct ring *ring, void *buffer, size_t size);

/* A PERF_RECORD_SAMPLE. What was not asked for is 0; pointers lead into the record. */
struct sample {
	__u16 misc;
	__u32 pid, tid, cpu;
	__u64 ip, time, addr, id, stream_id, period;
	const __u64 *read;		/* laid out as read_format says */
	__u64 nr_callchain;
	const __u64 *callchain;
	__u32 raw_size;
	const unsigned char *raw;
	__u64 nr_branches, hw_index;
	const struct perf_branch_entry *branches;
	__u64 user_abi;
	const __u64 *user_regs;
	__u64 stack_size;		/* the bytes of @stack that are valid */
	const unsigned char *stack;
	__u64 weight, data_src, transaction;
	__u64 intr_abi;
	const __u64 *intr_regs;
	__u64 phys_addr, cgroup, data_page_size, code_page_size;
};

/**
 * sample_parse() - Split a sample into its fields.
 * @record: a PERF_RECORD_SAMPLE; the test dies if its fields and its size disagree
 * @attr: the event that wrote it
 * @sample: filled in
 */
void sample_parse(const struct perf_event_header *record, const struct perf_event_attr *attr,
		  struct sample *sample);

/* One of the registers that a sample has, given the event's mask. */
static inline __u64 sample_reg(const __u64 *regs, __u64 mask, unsigned int reg)
{
	return regs[__builtin_popcountll(mask & ((1ULL << reg) - 1))];
}

/**
 * ring_next_sample() - Take the oldest sample out of a ring, dropping other records.
 * @ring: the ring
 * @attr: its event
 * @sample: filled in; valid until the ring is next read
 *
 * Return: false if there is none.
 */
bool ring_next_sample(struct ring *ring, const struct perf_event_attr *attr,
		      struct sample *sample);

/**
 * thread_time_ns() - Read the calling thread's CPU time.
 *
 * Return: nanoseconds.
 */
__u64 thread_time_ns(void);

/**
 * spin_ms() - Run a loop with calls and branches, nearly all in user mode.
 * @ms: for how much of this thread's CPU time
 */
void spin_ms(unsigned int ms);

/**
 * pin_to_cpu() - Keep the calling thread on one CPU, or die.
 * @cpu: the CPU
 */
void pin_to_cpu(int cpu);

/**
 * become_nobody() - Give up root for good, or die.
 */
void become_nobody(void);

/**
 * write_file() - Write a value to a file of sysfs or procfs.
 * @path: the file
 * @text: the value
 *
 * Return: 0, or a negative errno.
 */
int write_file(const char *path, const char *text);

#endif /* SELFTESTS_ABI_EVENTS_H */

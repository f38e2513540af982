/* SPDX-License-Identifier: GPL-2.0 */
/* Inside the reader: copies of records, taken out by time and then by arrival. */
#ifndef PMU_USER_PERFDATA_QUEUE_H
#define PMU_USER_PERFDATA_QUEUE_H

#include "user/lib/perfdata/record.h"

struct queued_record {
	u64 time;
	u64 arrival;
	u64 offset;
	const char *part;
	const struct perf_file_event *event;
	u64 cookie;		/* of a deferred call chain; else 0 */
	u32 tid;
	u64 words[];
};

struct perf_queue {
	struct queued_record **heap;
	size_t count, capacity;
	size_t bytes;
	u64 arrivals;
	void *chains;		/* a tsearch() tree of those that have a cookie */
};

/**
 * perf_queue_push() - Keep a copy of a record.
 * @queue: The queue.
 * @record: The record, sorted by sample.time.
 */
void perf_queue_push(struct perf_queue *queue, const struct perf_record *record);

/**
 * perf_queue_pop() - Take the oldest record out.
 * @queue: The queue.
 * @until: The latest time that is wanted.
 *
 * Return: The record, to be freed by the caller, or NULL if none is that old.
 */
struct queued_record *perf_queue_pop(struct perf_queue *queue, u64 until);

/* The waiting record that has the user frames of @sample, or NULL. */
const struct queued_record *perf_queue_find_chain(const struct perf_queue *queue,
						  const struct perf_sample *sample);

/**
 * perf_queue_clear() - Free everything, and leave an empty queue.
 * @queue: The queue.
 */
void perf_queue_clear(struct perf_queue *queue);

#endif /* PMU_USER_PERFDATA_QUEUE_H */

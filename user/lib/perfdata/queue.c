// SPDX-License-Identifier: GPL-2.0
#include <search.h>

#include "user/lib/util/must.h"
#include "user/lib/perfdata/queue.h"

static bool comes_before(const struct queued_record *a, const struct queued_record *b)
{
	return a->time != b->time ? a->time < b->time : a->arrival < b->arrival;
}

static size_t footprint(const struct queued_record *entry)
{
	return sizeof(*entry) + ((const struct perf_event_header *)entry->words)->size;
}

static int compare_chains(const void *left, const void *right)
{
	const struct queued_record *a = left, *b = right;

	if (a->tid != b->tid)
		return a->tid < b->tid ? -1 : 1;
	return (a->cookie > b->cookie) - (a->cookie < b->cookie);
}

const struct queued_record *perf_queue_find_chain(const struct perf_queue *queue,
						  const struct perf_sample *sample)
{
	struct queued_record key = { .cookie = sample->cookie, .tid = sample->tid };
	struct queued_record **found = tfind(&key, &queue->chains, compare_chains);

	return found ? *found : NULL;
}

void perf_queue_push(struct perf_queue *queue, const struct perf_record *record)
{
	struct queued_record *entry = must(malloc(sizeof(*entry) + record->header->size));
	size_t at;

	entry->time = record->sample.time;
	entry->arrival = queue->arrivals++;
	entry->offset = record->offset;
	entry->part = record->part;
	entry->event = record->event;
	entry->cookie = record->type == PERF_RECORD_DEFERRED_CHAIN ? record->deferred.cookie : 0;
	entry->tid = record->sample.tid;
	if (entry->cookie)
		must(tsearch(entry, &queue->chains, compare_chains));
	memcpy(entry->words, record->header, record->header->size);
	queue->bytes += footprint(entry);

	if (queue->count == queue->capacity) {
		queue->capacity = 2 * queue->capacity + 64;
		queue->heap = must(reallocarray(queue->heap, queue->capacity, sizeof(void *)));
	}
	at = queue->count++;
	for (; at && comes_before(entry, queue->heap[(at - 1) / 2]); at = (at - 1) / 2)
		queue->heap[at] = queue->heap[(at - 1) / 2];
	queue->heap[at] = entry;
}

struct queued_record *perf_queue_pop(struct perf_queue *queue, u64 until)
{
	struct queued_record **heap = queue->heap;
	struct queued_record *oldest, *last;
	size_t at = 0;

	if (!queue->count || heap[0]->time > until)
		return NULL;
	oldest = heap[0];
	last = heap[--queue->count];
	for (size_t child = 1; child < queue->count; child = 2 * at + 1) {
		if (child + 1 < queue->count && comes_before(heap[child + 1], heap[child]))
			child++;
		if (!comes_before(heap[child], last))
			break;
		heap[at] = heap[child];
		at = child;
	}
	heap[at] = last;
	queue->bytes -= footprint(oldest);
	if (oldest->cookie)
		tdelete(oldest, &queue->chains, compare_chains);
	return oldest;
}

void perf_queue_clear(struct perf_queue *queue)
{
	while (queue->count)
		free(perf_queue_pop(queue, U64_MAX));
	free(queue->heap);
	*queue = (struct perf_queue){};
}

/* SPDX-License-Identifier: GPL-2.0 */
/* Draining an event's ring of records, and its AUX ring. */
#ifndef PMU_USER_EVENT_RING_H
#define PMU_USER_EVENT_RING_H

#include <sys/uio.h>

#include "kmod/lib/perf_abi.h"
#include "user/lib/util/failure.h"

struct ring {
	int fd;				/* not owned */
	struct perf_event_mmap_page *page;
	u8 *data;
	u64 size;
	u64 head, tail;			/* of the batch that is being read */
	bool in_batch;
	void *joined;			/* a record that wraps is copied here */
	u8 *aux;
	u64 aux_size;
	u64 aux_tail;
	bool overwrite;
};

/* Trace that is ready in an AUX ring. */
struct ring_trace {
	u64 offset;			/* of its first byte, in the ring's stream */
	u64 size;
	struct iovec pieces[2];		/* the second is empty unless it wraps */
};

/**
 * ring_map() - Map an event's ring.
 * @ring: The state to set up.
 * @fd: The event.
 * @pages: The size of the ring, a power of two.
 * @why: Receives the cause of a failure.
 *
 * Return: 0, or -1 with errno.
 */
int ring_map(struct ring *ring, int fd, size_t pages, struct failure *why);

/**
 * ring_map_aux() - Add an AUX ring.
 * @ring: A mapped ring.
 * @pages: The size of the AUX ring, a power of two.
 * @overwrite: Snapshot mode: the PMU overwrites old trace and never waits for us.
 * @why: Receives the cause of a failure.
 *
 * Return: 0, or -1 with errno.
 */
int ring_map_aux(struct ring *ring, size_t pages, bool overwrite, struct failure *why);

/**
 * ring_unmap() - Undo both mappings; the event stays open.
 * @ring: A ring that is mapped or all zeros.
 */
void ring_unmap(struct ring *ring);

/**
 * ring_next() - Take the next record, and give the last one's room back.
 * @ring: The ring.
 *
 * A batch is what the ring held at its first call, so a loop over this function
 * ends however fast the kernel writes.
 *
 * Return: A record for perf_record_parse(), valid until the next call, or NULL
 * at the end of a batch.
 */
const struct perf_event_header *ring_next(struct ring *ring);

/**
 * ring_aux_peek() - Find the trace that has not been consumed.
 * @ring: A ring with an AUX ring. In snapshot mode the event must be stopped,
 *        and the result is what has not been overwritten.
 * @trace: Receives it.
 *
 * Return: Whether there is any.
 */
bool ring_aux_peek(struct ring *ring, struct ring_trace *trace);

/**
 * ring_aux_consume() - Give the room of some trace back.
 * @ring: The ring.
 * @trace: From ring_aux_peek().
 */
void ring_aux_consume(struct ring *ring, const struct ring_trace *trace);

#endif /* PMU_USER_EVENT_RING_H */

// SPDX-License-Identifier: GPL-2.0
#include <sys/mman.h>
#include <unistd.h>

#include "user/lib/util/must.h"
#include "user/lib/perfdata/record.h"
#include "user/lib/event/ring.h"

static int cannot_map(const char *what, size_t size, struct failure *why)
{
	return fail(why, "cannot map %s of %zu KiB: %m%s", what, size >> 10,
		    errno != EPERM ? "" :
		    "; ask for less with -m, or raise kernel.perf_event_mlock_kb or 'ulimit -l'");
}

int ring_map(struct ring *ring, int fd, size_t pages, struct failure *why)
{
	size_t page_size = getpagesize();
	u8 *base = mmap(NULL, (pages + 1) * page_size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);

	*ring = (struct ring){ .fd = fd };
	if (base == MAP_FAILED)
		return cannot_map("a ring", pages * page_size, why);
	ring->page = (struct perf_event_mmap_page *)base;
	ring->data = base + page_size;
	ring->size = pages * page_size;
	return 0;
}

int ring_map_aux(struct ring *ring, size_t pages, bool overwrite, struct failure *why)
{
	size_t size = pages * getpagesize();
	size_t offset = ring->size + getpagesize();
	u8 *aux;

	ring->page->aux_offset = offset;
	ring->page->aux_size = size;
	aux = mmap(NULL, size, overwrite ? PROT_READ : PROT_READ | PROT_WRITE, MAP_SHARED,
		   ring->fd, (off_t)offset);
	if (aux == MAP_FAILED)
		return cannot_map("an AUX ring", size, why);
	ring->aux = aux;
	ring->aux_size = size;
	ring->overwrite = overwrite;
	return 0;
}

void ring_unmap(struct ring *ring)
{
	if (ring->aux)
		munmap(ring->aux, ring->aux_size);
	if (ring->page)
		munmap(ring->page, ring->size + getpagesize());
	free(ring->joined);
	*ring = (struct ring){};
}

const struct perf_event_header *ring_next(struct ring *ring)
{
	u64 at = ring->tail & (ring->size - 1);
	const struct perf_event_header *header = (const void *)(ring->data + at);
	u64 before_wrap = ring->size - at;

	__atomic_store_n(&ring->page->data_tail, ring->tail, __ATOMIC_RELEASE);
	if (!ring->in_batch)
		ring->head = __atomic_load_n(&ring->page->data_head, __ATOMIC_ACQUIRE);
	ring->in_batch = ring->tail != ring->head;
	if (!ring->in_batch)
		return NULL;
	ring->tail += header->size;
	if (header->size <= before_wrap)
		return header;
	if (!ring->joined)
		ring->joined = must(malloc(PERF_RECORD_MAX_SIZE));
	memcpy(mempcpy(ring->joined, header, before_wrap), ring->data, header->size - before_wrap);
	return ring->joined;
}

/*
 * In snapshot mode intel_pt gives its head modulo the size. The ring was zeroed
 * at first, so anything at its end shows that it has wrapped.
 */
static u64 aux_head(const struct ring *ring)
{
	static const u8 zeros[512];
	u64 head = __atomic_load_n(&ring->page->aux_head, __ATOMIC_ACQUIRE);
	u64 last = ring->aux_size - sizeof(zeros);
	bool wrapped;

	if (!ring->overwrite || head >= ring->aux_size)
		return head;
	wrapped = head < ring->aux_tail ||
		  (head <= last && memcmp(ring->aux + last, zeros, sizeof(zeros)) != 0);
	return wrapped ? head + roundup(ring->aux_tail, ring->aux_size) + ring->aux_size : head;
}

bool ring_aux_peek(struct ring *ring, struct ring_trace *trace)
{
	u64 head = aux_head(ring);
	u64 at, before_wrap;

	trace->size = MIN(head - ring->aux_tail, ring->aux_size);
	trace->offset = head - trace->size;
	at = trace->offset & (ring->aux_size - 1);
	before_wrap = MIN(trace->size, ring->aux_size - at);
	trace->pieces[0] = (struct iovec){ ring->aux + at, before_wrap };
	trace->pieces[1] = (struct iovec){ ring->aux, trace->size - before_wrap };
	return trace->size;
}

void ring_aux_consume(struct ring *ring, const struct ring_trace *trace)
{
	ring->aux_tail = trace->offset + trace->size;
	__atomic_store_n(&ring->page->aux_tail, ring->aux_tail, __ATOMIC_RELEASE);
}

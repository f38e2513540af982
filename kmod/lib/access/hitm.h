/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Infers loads that find their line modified in another CPU's cache (HITM), by
 * following the ownership of physical lines from one window to the next.
 *
 * All CPUs share the table and take no lock. A race can lose an update, but an
 * entry that is torn fails its check and counts as empty.
 */
#ifndef PMU_EXT_ACCESS_HITM_H
#define PMU_EXT_ACCESS_HITM_H

#include "kmod/lib/portable.h"

#define HITM_WAYS		2
/* A store is forgotten after this long. */
#define HITM_MAX_AGE_NS		100000000LL

struct hitm_entry {
	u64 check;	/* the line, mixed with the other three words */
	u64 time;	/* of the last store */
	u64 writer;	/* its thread and CPU */
	u64 state;
};

struct hitm_set {
	struct hitm_entry ways[HITM_WAYS];
} __aligned(64);

struct hitm_table {
	struct hitm_set *sets;	/* all zeros at first */
	u32 nr_sets;
};

/* Whose window it is, and when. */
struct hitm_window {
	u64 time;	/* ns, on a clock that all CPUs share */
	u32 thread;
	u32 cpu;
	u32 event;	/* two events may both run the same stretch of a thread */
};

/**
 * hitm_store() - Note that a window stores to a line.
 * @table: The table.
 * @window: The window, which may report a line only once.
 * @line: Physical address divided by the line size.
 */
void hitm_store(struct hitm_table *table, const struct hitm_window *window, u64 line);

/**
 * hitm_take() - Note that a window needs a line, and say if it was another's.
 * @table: The table.
 * @window: The window.
 * @line: Physical address divided by the line size.
 *
 * As in the caches, only the first to ask after a store finds the line modified.
 * A line that just one window stored to never counts: that is how data is set
 * up before it is shared for reading.
 *
 * Return: True if the last store was recent, by another thread and on another CPU.
 */
bool hitm_take(struct hitm_table *table, const struct hitm_window *window, u64 line);

#endif /* PMU_EXT_ACCESS_HITM_H */

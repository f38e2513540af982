/* SPDX-License-Identifier: GPL-2.0 */
/* The engine's host in the kernel: the interrupted thread's memory, for a limited time. */
#ifndef PMU_EXT_WINDOW_H
#define PMU_EXT_WINDOW_H

#include "kmod/arch.h"

struct ext_window {
	struct engine_host host;	/* its page pointers are in the direct map */
	void *vectors;			/* arch_vectors_size() bytes, aligned to 64 */
	u64 run_until, map_until;	/* by sched_clock() */
	int failed_loads;		/* failed_page_loads when it opened */
	unsigned int nr_pages;
	struct page *pages[ENGINE_MAX_PAGES];
};

/**
 * ext_page_get() - Find one of the current thread's pages, without faulting.
 * @addr: Any address that the thread chose; the page is the engine's, of 4 KiB.
 * @right: What the thread is about to do there.
 * @page: Receives its place in the direct map, and all that the thread may do there.
 * @held: Receives what to give to put_page() afterwards, or NULL if there is no need.
 *
 * Context: Interrupts off, in a task that has user memory.
 * Return: PMU_EXT_STOP_NONE, or why the page is out of reach.
 */
enum pmu_ext_stop ext_page_get(u64 addr, enum engine_page_right right, struct engine_page *page,
			       struct page **held);

/**
 * ext_window_open() - Show the engine the current thread.
 * @window: This CPU's.
 * @since: When the interrupt began, by sched_clock().
 * @limit_ns: How long it may take; 0 for no limit.
 *
 * Context: Hard interrupt; interrupts stay off until ext_window_close().
 */
void ext_window_open(struct ext_window *window, u64 since, u64 limit_ns);

/* Lets go of every page. False if one failed meanwhile, so that the results mean nothing. */
bool ext_window_close(struct ext_window *window);

#endif /* PMU_EXT_WINDOW_H */

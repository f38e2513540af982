/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The engine's host for the thread that is running the handler.
 *
 * A page is read in place only if no other thread can unmap it meanwhile, and, but for the
 * program's own code, only once the kernel has read it without a fault. The kernel copies
 * any other.
 */
#ifndef PMU_USER_PRELOAD_HOST_H
#define PMU_USER_PRELOAD_HOST_H

#include <ucontext.h>

#include "kmod/lib/engine.h"
#include "user/lib/inprocess/preload/maps.h"

/* Which memory a page is. Other addresses may map the same page of a file. */
struct own_page {
	u64 addr;
	u64 device, inode, offset;
	bool shared;
	const u8 *bytes;
};

/* All zeros at first. */
struct own_host {
	struct engine_host host;
	const ucontext_t *context;
	u32 tid;
	bool alone;
	unsigned int nr_pages, nr_copies;
	struct map_table maps;
	struct own_page pages[ENGINE_MAX_PAGES];
	u8 copies[ENGINE_MAX_PAGES][ENGINE_PAGE_SIZE] __aligned(ENGINE_PAGE_SIZE);
};

/* Notes the objects that were loaded with the program, and so are never unloaded. */
void host_note_objects(void);

/* Returns whether some of these bytes lie in those objects, which are then no longer trusted. */
bool host_distrust(u64 start, size_t size);

/* From now on a page that is not resident may wait for a thread of the program. */
void host_note_userfaultfd(void);

/* From now on any page may have a protection key. */
void host_note_keys(void);

/* Forgets the last window's pages. */
void host_begin(struct own_host *host, const ucontext_t *context, u32 tid);

#endif /* PMU_USER_PRELOAD_HOST_H */

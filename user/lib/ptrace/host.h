/* SPDX-License-Identifier: GPL-2.0 */
/* The engine's host for a thread that is held in a ptrace stop. */
#ifndef PMU_USER_PTRACE_HOST_H
#define PMU_USER_PTRACE_HOST_H

#include "user/lib/arch.h"
#include "user/lib/ptrace/cache.h"
#include "user/lib/ptrace/space.h"

/* Which memory a page is. Other addresses may map the same page of a file. */
struct traced_page {
	u64 device;
	u64 inode;	/* 0: the page is private, and @offset is its address */
	u64 offset;
	const u8 *bytes;
};

struct traced_host {
	struct engine_host host;
	struct engine *engine;
	/* Stop where the module would too: at the zero page and at copy-on-write. */
	bool module_rules;
	/* Optional, and the caller's: each window then needs traced_cache_confirm(). */
	struct traced_cache *cache;

	struct traced_space *space;
	pid_t tid;
	unsigned int nr_pages;
	struct traced_page pages[ENGINE_MAX_PAGES];
	u8 (*copies)[ENGINE_PAGE_SIZE];
	struct arch_vector_room *vectors;
};

/**
 * traced_host_new() - Make a host, with an engine of its own.
 *
 * Return: The host; exits if memory is short.
 */
struct traced_host *traced_host_new(void);

/**
 * traced_host_free() - Free a host and its engine.
 * @host: The host.
 */
void traced_host_free(struct traced_host *host);

/**
 * traced_host_attach() - Forget the last window's pages, and begin another.
 * @host: The host.
 * @space: The thread's address space.
 * @tid: The thread.
 *
 * Context: The tracer, with @tid stopped for as long as the window runs.
 */
void traced_host_attach(struct traced_host *host, struct traced_space *space, pid_t tid);

#endif /* PMU_USER_PTRACE_HOST_H */

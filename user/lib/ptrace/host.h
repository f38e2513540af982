/* SPDX-License-Identifier: GPL-2.0 */
/* The engine's host for a thread that is held in a ptrace stop. */
#ifndef PMU_USER_PTRACE_HOST_H
#define PMU_USER_PTRACE_HOST_H

#include <sys/user.h>

#include "arch/x86/lib/x86.h"
#include "arch/x86/lib/core/xsave.h"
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
	struct x86_xsave_layout layout;
	u8 xsave[X86_XSAVE_VECTOR_SIZE] __aligned(64);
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

/**
 * traced_regs() - Convert ptrace's registers to the engine's.
 * @user: From PTRACE_GETREGS.
 * @regs: Receives them.
 */
void traced_regs(const struct user_regs_struct *user, struct engine_regs *regs);

/**
 * traced_vector_state() - Read a stopped thread's vector registers.
 * @tid: The thread.
 * @layout: This machine's XSAVE layout.
 * @image: X86_XSAVE_VECTOR_SIZE bytes, into which @state will point.
 * @state: Receives the state.
 *
 * Return: False if the thread is gone.
 */
bool traced_vector_state(pid_t tid, const struct x86_xsave_layout *layout, u8 *image,
			 struct engine_vectors *state);

#endif /* PMU_USER_PTRACE_HOST_H */

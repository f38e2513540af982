/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The mappings and page tables of a traced process, as they stand during a stop.
 *
 * Nothing tells a tracer of mmap(), dlclose() or mprotect(), so no answer is
 * carried over from one window to the next.
 */
#ifndef PMU_USER_PTRACE_SPACE_H
#define PMU_USER_PTRACE_SPACE_H

#include "user/lib/writer/synth.h"

struct traced_space;

/* How the page tables hold one page. */
struct traced_pte {
	bool present;
	bool file;	/* of a file or of shared memory, and not a private copy */
	bool exclusive;	/* no other process maps it */
};

/* Hears of mappings that are new or changed, before a window uses them. */
struct traced_map_listener {
	void (*mapped)(void *context, const struct perf_mmap *map);
	void *context;
	bool data;	/* of all mappings, not only of code */
};

/**
 * traced_space_new() - Start with no mapping known.
 * @listener: Must outlive the result; NULL for none.
 *
 * Return: The address space; exits if memory is short.
 */
struct traced_space *traced_space_new(const struct traced_map_listener *listener);

/**
 * traced_space_free() - Forget an address space.
 * @space: The address space.
 */
void traced_space_free(struct traced_space *space);

/**
 * traced_space_begin() - Begin a window.
 * @space: The address space.
 * @tid: One of its threads.
 *
 * Context: The tracer, with @tid stopped until the window's last question.
 */
void traced_space_begin(struct traced_space *space, pid_t tid);

/**
 * traced_space_leave() - Stop relying on a thread's folder in /proc.
 * @space: The address space.
 * @tid: A thread that has ended.
 */
void traced_space_leave(struct traced_space *space, pid_t tid);

/**
 * traced_space_find() - Find the mapping at an address.
 * @space: The address space.
 * @addr: The address.
 * @map: Receives the mapping, without its name.
 *
 * Return: 0; -EFAULT if nothing is mapped; -EACCES if the process hides its memory.
 */
int traced_space_find(struct traced_space *space, u64 addr, struct perf_mmap *map);

/**
 * traced_space_pte() - Look a page up without faulting it in.
 * @space: The address space.
 * @addr: An address in the page.
 *
 * Return: The entry; not present if it cannot be read.
 */
struct traced_pte traced_space_pte(struct traced_space *space, u64 addr);

/**
 * traced_space_read() - Copy a page of an anonymous mapping.
 * @space: The address space.
 * @addr: The page. One that was never touched is zeros; userfaultfd is not waited for.
 * @bytes: Receives it.
 *
 * Return: Whether it could be read.
 */
bool traced_space_read(struct traced_space *space, u64 addr, u8 *bytes);

#endif /* PMU_USER_PTRACE_SPACE_H */

/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The mappings and page tables of a traced process, as they stand during a stop.
 *
 * Nothing tells a tracer of mmap(), dlclose() or mprotect(), so no answer is
 * carried over from one window to the next.
 */
#ifndef PMU_USER_PTRACE_SPACE_H
#define PMU_USER_PTRACE_SPACE_H

#include "user/lib/perfdata/proc.h"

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

/* Exits if memory is short. @listener may be NULL, and must outlive the result. */
struct traced_space *traced_space_new(const struct traced_map_listener *listener);
void traced_space_free(struct traced_space *space);

/**
 * traced_space_admit() - Ration windows where each has to read a long list of mappings.
 * @space: The address space.
 * @ran: The CPU time that a tick stands for.
 *
 * Return: The CPU time that a window would stand for now, or 0 to let the tick go.
 */
u64 traced_space_admit(struct traced_space *space, u64 ran);

/* A window's questions lie between these two, with @tid, one of the threads, stopped. */
void traced_space_begin(struct traced_space *space, pid_t tid);
void traced_space_end(struct traced_space *space);

/* Stops relying on the folder in /proc of a thread that has ended. */
void traced_space_leave(struct traced_space *space, pid_t tid);

/* Has the listener hear of every mapping anew, since a file may have changed behind one. */
void traced_space_forget(struct traced_space *space);

/**
 * traced_space_find() - Find the mapping at an address.
 * @space: The address space.
 * @addr: The address.
 * @map: Receives the mapping, without its name.
 *
 * Return: 0; -EFAULT if nothing is mapped; -EACCES if the process hides its memory.
 */
int traced_space_find(struct traced_space *space, u64 addr, struct perf_mmap *map);

/* Looks a page up without faulting it in. It is not present if its entry cannot be read. */
struct traced_pte traced_space_pte(struct traced_space *space, u64 addr);

/* Copies an anonymous page. One that was never touched is zeros; userfaultfd is not waited for. */
bool traced_space_read(struct traced_space *space, u64 addr, u8 *bytes);

#endif /* PMU_USER_PTRACE_SPACE_H */

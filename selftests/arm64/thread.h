/* SPDX-License-Identifier: GPL-2.0 */
/* The A64 engine against the thread that a signal has interrupted. */
#ifndef SELFTESTS_ARM64_THREAD_H
#define SELFTESTS_ARM64_THREAD_H

#include <signal.h>

#include "arch/arm64/lib/core/machine.h"

#define MAX_STORES	2048

/* The registers in a signal's frame. */
struct frame {
	mcontext_t *context;
	u8 *neon;
	u32 *fpcr;
	u8 *z, *p;		/* SVE's, if they are live */
	unsigned int sve_size;
};

struct frame frame_of(ucontext_t *context);

extern struct engine *engine;
/* The descriptor that is told of differences; standard output at first. */
extern int thread_output;
/* Optional: whether the engine may reach an address. */
extern bool (*may_reach)(u64 addr);

/* Makes the engine, and a stack for handlers. */
void thread_init(void);
void thread_handle(int signal, void (*handler)(int, siginfo_t *, void *));

/* Unless it is @observed, its stores are not compared, and it takes the engine's fast paths. */
void window_start(ucontext_t *context, u32 budget, bool observed);

/* Notes what the window has stored, while memory is still as it was. */
void window_end(void);

/**
 * thread_agrees() - Compare the thread with the window's end, and print how they differ.
 * @context: The thread.
 * @loose: Bits of general registers and pc to pass over.
 * @beyond_neon: Compare whole SVE registers. QEMU 7.2 fails to clear the rest of one after
 *	some NEON instructions, such as umull and ld1 to a lane.
 */
bool thread_agrees(ucontext_t *context, u64 loose, bool beyond_neon);

#endif /* SELFTESTS_ARM64_THREAD_H */

/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Shares one signal with the program. The recorder's handler stays installed and the
 * signal unblocked, while the program sees and gets the handler and the mask that it set.
 */
#ifndef PMU_USER_PRELOAD_SIGNALS_H
#define PMU_USER_PRELOAD_SIGNALS_H

#include <signal.h>
#include <ucontext.h>

#include "kmod/lib/portable.h"

/* Whether the program believes that a thread blocks the signal. A new thread inherits it. */
struct signal_view {
	bool blocked_alone, open_among_all;
};

struct tick_ops {
	bool (*is_tick)(const siginfo_t *info);
	/* Returns false for a signal that is not a tick. */
	bool (*handle)(const siginfo_t *info, const ucontext_t *context);
	/* The calling thread's ticks, for as long as it has to block the signal in earnest. */
	void (*pause)(void);
	void (*resume)(void);
};

void signals_take(const struct tick_ops *ops);
void signals_give_back(void);

struct signal_view signals_view(void);

/* Starts a thread with a view, and opens it to ticks. */
void signals_open_thread(struct signal_view view);

bool signals_tick_is_pending(void);

/* Has the kernel hold what the program set, for a new program to inherit. Safe after vfork(). */
unsigned int signals_expose(void);
void signals_hide(unsigned int exposed);

#endif /* PMU_USER_PRELOAD_SIGNALS_H */

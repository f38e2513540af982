/* SPDX-License-Identifier: GPL-2.0 */
/* From a tick to a sample in the ring. */
#ifndef PMU_USER_PRELOAD_TICK_H
#define PMU_USER_PRELOAD_TICK_H

#include <signal.h>
#include <ucontext.h>

#include "kmod/lib/portable.h"

void tick_init(void);
void tick_after_fork(void);

/* False if the signal is not a tick. Context: the handler, with every signal blocked. */
bool tick_handle(const siginfo_t *info, const ucontext_t *context);

/* Lets the ticks that other threads are handling come to their end. */
void tick_wait_for_all(void);

#endif /* PMU_USER_PRELOAD_TICK_H */

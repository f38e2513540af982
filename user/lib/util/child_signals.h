/* SPDX-License-Identifier: GPL-2.0 */
/* The signals that end a recording, and that of a child's end, for a recorder to wait for. */
#ifndef PMU_USER_CHILD_SIGNALS_H
#define PMU_USER_CHILD_SIGNALS_H

#include <signal.h>

#include "kmod/lib/portable.h"

struct child_signals {
	sigset_t taken, old_mask;
};

/* Blocks them. Call it once the command is forked, which would inherit the mask. */
void child_signals_take(struct child_signals *signals);
void child_signals_restore(const struct child_signals *signals);

/**
 * child_signals_wait() - Sleep until one of them comes, or for a time.
 * @signals: From child_signals_take().
 * @command: Is sent SIGINT, SIGTERM and SIGHUP in turn; 0 for none.
 * @timeout: In ns.
 *
 * Return: Whether one of those three came.
 */
bool child_signals_wait(const struct child_signals *signals, pid_t command, u64 timeout);

#endif /* PMU_USER_CHILD_SIGNALS_H */

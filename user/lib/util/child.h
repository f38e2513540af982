/* SPDX-License-Identifier: GPL-2.0 */
/* A command that is forked first, and runs only once it is being watched. */
#ifndef PMU_USER_CHILD_H
#define PMU_USER_CHILD_H

#include <sys/types.h>

#include "user/lib/util/failure.h"

struct child {
	pid_t pid;
	const char *name;
	int socket;	/* carries the word to start, and the errno of a failed exec */
};

/**
 * child_prepare() - Fork a command, and hold it before its exec.
 * @child: The state to set up.
 * @argv: The command, looked up in PATH. Must outlive @child.
 * @why: Receives the cause of a failure.
 *
 * The command inherits the signal mask and the limits of this moment.
 *
 * Context: The only thread of the process.
 * Return: 0 or -1.
 */
int child_prepare(struct child *child, char *const *argv, struct failure *why);

/**
 * child_release() - Let the command run.
 * @child: A held command.
 */
void child_release(struct child *child);

/**
 * child_finish() - Learn whether the command ran. One still held exits instead.
 * @child: The command, which the caller reaps.
 * @why: Receives the cause of a failed exec, after which it exits with 126 or 127.
 *
 * Context: Waits for the exec.
 * Return: -1 if the exec failed, otherwise 0.
 */
int child_finish(struct child *child, struct failure *why);

/* The status to exit with when an exec has failed with @err. */
int child_exec_status(int err);

#endif /* PMU_USER_CHILD_H */

/* SPDX-License-Identifier: GPL-2.0 */
/* Reads what /proc says about a traced thread. */
#ifndef PMU_USER_PTRACE_PROC_H
#define PMU_USER_PTRACE_PROC_H

#include <sys/types.h>

#include "kmod/lib/portable.h"
#include "user/lib/util/failure.h"

/* Tries on this process all that tracing asks of /proc and of the kernel. Returns 0 or -1. */
int traced_proc_check(struct failure *why);

/* Opens a file of a thread, such as "maps". Returns the descriptor, or -1 with errno. */
int traced_proc_open(pid_t tid, const char *name);

/* The number in a line of a file of "Name: value" lines, or 0 if it cannot be read. */
u64 traced_proc_field(pid_t tid, const char *name, const char *field, int base);

/* Whether the thread is alive and its memory is closed to us, as when it is not dumpable. */
bool traced_proc_is_hidden(pid_t tid);

/*
 * A file that is read again and again is a descriptor, or -1. It stays open only while
 * descriptors are plenty, so their limit makes tracing slower, and no less complete.
 */

/* Call it once the command has been forked, which is to keep the old limit. */
void traced_files_raise_limit(void);

/* Opens @fd unless it is open. False with errno. */
bool traced_file_take(int *fd, pid_t tid, const char *name);

/* Closes @fd if descriptors are short. */
void traced_file_spare(int *fd);

void traced_file_close(int *fd);

/* Takes @fd, reads a short file afresh as a string, and spares it. False if the thread has gone. */
bool traced_file_read(int *fd, pid_t tid, const char *name, char *text, size_t size);

#endif /* PMU_USER_PTRACE_PROC_H */

/* SPDX-License-Identifier: GPL-2.0 */
#ifndef PMU_USER_PTRACE_PROC_H
#define PMU_USER_PTRACE_PROC_H

#include <sys/types.h>

#include "kmod/lib/portable.h"

/**
 * traced_proc_open() - Open one of a thread's files in /proc.
 * @tid: The thread.
 * @name: Such as "maps".
 *
 * Return: The descriptor, or -1 with errno.
 */
int traced_proc_open(pid_t tid, const char *name);

/**
 * traced_proc_read() - Read a short file afresh.
 * @fd: From traced_proc_open().
 * @text: Receives the contents as a string, empty on failure.
 * @size: The size of @text.
 *
 * Return: False if the thread has gone.
 */
bool traced_proc_read(int fd, char *text, size_t size);

/**
 * traced_proc_field() - Read one number from a file of "Name: value" lines.
 * @tid: The thread.
 * @name: The file, such as "status".
 * @field: The line, such as "Tgid"; not the first.
 * @base: Of the number.
 *
 * Return: The number, or 0 if it cannot be read.
 */
u64 traced_proc_field(pid_t tid, const char *name, const char *field, int base);

#endif /* PMU_USER_PTRACE_PROC_H */

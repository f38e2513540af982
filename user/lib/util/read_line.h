/* SPDX-License-Identifier: GPL-2.0 */
#ifndef PMU_USER_READ_LINE_H
#define PMU_USER_READ_LINE_H

#include "kmod/lib/portable.h"

/**
 * read_line() - Read the first line of a file, such as one in /proc or /sys.
 * @buf: Receives it, without the newline; empty if it cannot be read.
 * @size: The size of @buf.
 * @format: The path, as for printf().
 *
 * Return: Whether there was a line.
 */
bool read_line(char *buf, size_t size, const char *format, ...) __printf(3, 4);

/**
 * read_field() - Read the first "KEY: VALUE" line with a given key.
 * @path: A file such as /proc/cpuinfo.
 * @key: The key.
 * @buf: Receives the value; empty if there is none.
 * @size: The size of @buf.
 *
 * Return: @buf.
 */
char *read_field(const char *path, const char *key, char *buf, size_t size);

#endif /* PMU_USER_READ_LINE_H */

/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Writes to a pipe without waiting for its reader: the bytes queue up, and a thread
 * passes them on. O_NONBLOCK would not do, as other processes may share the pipe's flags.
 */
#ifndef PMU_USER_WRITER_SPOOL_H
#define PMU_USER_WRITER_SPOOL_H

#include <stdbool.h>
#include <stddef.h>

struct spool;

/* The thread starts with the first write, so a command that is forked before is safe from it. */
struct spool *spool_new(int fd);

/* False, with errno, if an earlier write has failed. */
bool spool_write(struct spool *spool, const void *bytes, size_t size);

/* The bytes that the reader has yet to make room for. */
size_t spool_backlog(const struct spool *spool);

/* Waits until all is written, and frees @spool. False, with errno, if a write has failed. */
bool spool_finish(struct spool *spool);

#endif /* PMU_USER_WRITER_SPOOL_H */

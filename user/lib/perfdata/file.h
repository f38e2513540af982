/* SPDX-License-Identifier: GPL-2.0 */
/* The perf.data reader: file, pipe and directory, zstd, and any size of perf_event_attr. */
#ifndef PMU_USER_PERFDATA_FILE_H
#define PMU_USER_PERFDATA_FILE_H

#include <sys/types.h>

#include "user/lib/util/failure.h"
#include "user/lib/perfdata/info.h"

struct perf_file;

enum perf_file_flags {
	/*
	 * Give the kernel's records in order of time. Those without a time, and
	 * perf's own (AUXTRACE too), are given as they are met, so maybe early.
	 * Sorting looks one round ahead, and at most PERF_FILE_ORDER_BYTES.
	 * A sample is given its deferred user frames if they lie that near.
	 */
	PERF_FILE_ORDERED	= 1 << 0,
	/* Allow perf_file_read_at() and _rewind(): a pipe is copied to a temporary file. */
	PERF_FILE_SEEKABLE	= 1 << 1,
};

#define PERF_FILE_ORDER_BYTES	(32 << 20)

/**
 * perf_file_open() - Open a recording and read its events and features.
 * @path: The file or directory, or "-" for standard input.
 * @flags: A set of enum perf_file_flags.
 * @why: Receives the cause of a failure, without the path.
 *
 * Damage that leaves records readable is reported by perf_file_next(), after them.
 *
 * Return: The reader, or NULL.
 */
struct perf_file *perf_file_open(const char *path, unsigned int flags, struct failure *why);

/**
 * perf_file_close() - Release a reader and all that it handed out.
 * @file: The reader, or NULL.
 */
void perf_file_close(struct perf_file *file);

/**
 * perf_file_next() - Read and parse the next record.
 * @file: The reader.
 * @record: Receives it; its pointers are valid until the next call.
 * @why: Receives the cause of a failure, with the offset.
 *
 * A COMPRESSED record is given too, before the records that it holds.
 *
 * Return: 1 for a record, 0 at the end, or -1 once all that was readable is given.
 */
int perf_file_next(struct perf_file *file, struct perf_record *record, struct failure *why);

/**
 * perf_file_read_at() - Read trace from anywhere, without moving the reader.
 * @file: A reader opened with PERF_FILE_SEEKABLE.
 * @offset: In the file; see perf_record.payload_offset.
 * @buf: Receives the bytes.
 * @size: The most to read.
 *
 * Return: As pread(): fewer than @size only where the file ends.
 */
ssize_t perf_file_read_at(struct perf_file *file, u64 offset, void *buf, size_t size);

/**
 * perf_file_rewind() - Go back to the first record, for another pass.
 * @file: A reader opened with PERF_FILE_SEEKABLE. Its info stays as it is.
 * @flags: PERF_FILE_ORDERED or 0, for the new pass.
 */
void perf_file_rewind(struct perf_file *file, unsigned int flags);

/**
 * perf_file_info() - The events and features.
 * @file: The reader.
 *
 * Return: A description that lives as long as the reader.
 */
const struct perf_file_info *perf_file_info(const struct perf_file *file);

/**
 * perf_file_pmu_name() - The name that a PMU had on the recording machine.
 * @file: The reader.
 * @type: A perf_event_attr.type.
 *
 * Return: The name, or NULL if the file does not say.
 */
const char *perf_file_pmu_name(const struct perf_file *file, u32 type);

/**
 * perf_file_position() - How far the reader has come, for progress.
 * @file: The reader.
 *
 * Return: An offset in the file.
 */
u64 perf_file_position(const struct perf_file *file);

/**
 * perf_file_warning() - What was odd but harmless; ask after the last record.
 * @file: The reader.
 *
 * Return: A message to show, or NULL.
 */
const char *perf_file_warning(const struct perf_file *file);

#endif /* PMU_USER_PERFDATA_FILE_H */

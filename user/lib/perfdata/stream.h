/* SPDX-License-Identifier: GPL-2.0 */
/* Inside the reader: cutting the input into records, through zstd where it is compressed. */
#ifndef PMU_USER_PERFDATA_STREAM_H
#define PMU_USER_PERFDATA_STREAM_H

#include <sys/types.h>
#include <zstd.h>

#include "user/lib/util/failure.h"
#include "user/lib/perfdata/record.h"

/* Bytes that have been read or unpacked, and not yet cut into records. */
struct stream_buffer {
	size_t start, end;
	u8 bytes[4 * PERF_RECORD_MAX_SIZE] __aligned(8);
	u8 aligned[PERF_RECORD_MAX_SIZE] __aligned(8);
};

struct perf_stream {
	int fd;
	bool seekable;
	bool pipe_mode;
	int read_errno;
	u64 size;			/* of a seekable input */
	u64 offset;			/* of the first byte in raw */
	u64 limit;			/* where the records end; U64_MAX: with the input */
	u64 record_offset;		/* of the last record that was cut from raw */
	u64 payload_left;		/* bytes that follow that record and belong to it */
	u64 trailing_text;		/* bytes of text after the last record */
	ZSTD_DStream *zstd;
	ZSTD_inBuffer packed;
	bool unpacking;			/* zstd may have more for us */
	struct stream_buffer raw, unpacked;
};

/**
 * perf_stream_open() - Open the input.
 * @stream: Zeroed state; needs perf_stream_close() even after a failure.
 * @path: The file, or "-".
 * @why: Receives the cause of a failure.
 *
 * Return: 0 or -1.
 */
int perf_stream_open(struct perf_stream *stream, const char *path, struct failure *why);

/**
 * perf_stream_close() - Release the input.
 * @stream: The stream.
 */
void perf_stream_close(struct perf_stream *stream);

/**
 * perf_stream_peek() - Copy the next bytes without consuming them.
 * @stream: The stream.
 * @buf: Receives them.
 * @size: How many; at most PERF_RECORD_MAX_SIZE.
 *
 * Return: How many there were.
 */
size_t perf_stream_peek(struct perf_stream *stream, void *buf, size_t size);

/**
 * perf_stream_make_seekable() - Copy a pipe to a temporary file, and read that.
 * @stream: A stream of which nothing has been consumed.
 * @why: Receives the cause of a failure.
 *
 * Return: 0 or -1.
 */
int perf_stream_make_seekable(struct perf_stream *stream, struct failure *why);

/**
 * perf_stream_start() - Go to the first record.
 * @stream: The stream. Unless it is seekable, it has been peeked at up to @offset.
 * @offset: Where the records start.
 * @limit: Where they end, or U64_MAX.
 */
void perf_stream_start(struct perf_stream *stream, u64 offset, u64 limit);

/**
 * perf_stream_next() - Cut the next record.
 * @stream: The stream.
 * @header: Receives the record, aligned to 8 and valid until the next call.
 * @why: Receives the cause of a failure, after which the stream is of no more use.
 *
 * Return: 1, 0 at the end, or -1.
 */
int perf_stream_next(struct perf_stream *stream, const struct perf_event_header **header,
		     struct failure *why);

#endif /* PMU_USER_PERFDATA_STREAM_H */

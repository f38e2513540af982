/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The trace of one AUX ring, joined up again from the AUXTRACE records that it
 * was cut into. Only an index is kept; the bytes stay in the file.
 */
#ifndef PMU_USER_TRACE_STREAM_H
#define PMU_USER_TRACE_STREAM_H

#include "user/lib/perfdata/file.h"
#include "user/lib/trace/sink.h"

struct trace_piece {
	u64 offset, size;
	u64 file_offset;
};

/* Trace with nothing missing inside it. */
struct trace_run {
	u64 start, end;
	bool truncated;		/* what came next was lost */
};

struct trace_stream {
	s32 cpu, tid;		/* one of them is -1 */
	struct perf_file *file;
	bool snapshot;		/* offsets are our own, not those of AUX records */
	bool unformatted;	/* CoreSight without frames */
	u64 reference;		/* the highest of the AUXTRACE records' */
	u64 shift;		/* added to offsets, once they have run backwards */
	struct trace_piece *pieces;
	size_t nr_pieces;
	struct trace_run *runs;
	size_t nr_runs;

	/* While decoding: */
	s32 running_tid;
	u64 record_time;	/* of the last AUX record */
	u64 next_time;		/* of what the decoder will give next */
	void *decoder;
};

/**
 * trace_stream_add() - Append an AUXTRACE record's trace, less what a snapshot repeats.
 * @stream: The stream.
 * @record: The record.
 */
void trace_stream_add(struct trace_stream *stream, const struct perf_record *record);

/**
 * trace_stream_truncate() - Note that trace was lost.
 * @stream: The stream, with all its records added.
 * @offset: Where.
 */
void trace_stream_truncate(struct trace_stream *stream, u64 offset);

/**
 * trace_stream_read() - Read trace.
 * @stream: The stream.
 * @offset: In a run.
 * @buf: Receives the bytes.
 * @size: How many, all within that run.
 *
 * Return: The bytes read; fewer only if the file has shrunk or cannot be read.
 */
size_t trace_stream_read(const struct trace_stream *stream, u64 offset, u8 *buf, size_t size);

/**
 * trace_stream_position() - Describe an offset for the user.
 * @stream: The stream, which holds trace.
 * @offset: In it, or at the end of a run.
 *
 * Return: The position.
 */
struct trace_position trace_stream_position(const struct trace_stream *stream, u64 offset);

/**
 * trace_stream_free() - Release a stream.
 * @stream: From malloc().
 */
void trace_stream_free(struct trace_stream *stream);

#endif /* PMU_USER_TRACE_STREAM_H */

// SPDX-License-Identifier: GPL-2.0
#include "user/lib/trace/stream.h"

#include "user/lib/util/must.h"

/* An AUXTRACE record's size counts the zeros that round it up to 8. */
#define MAX_PADDING	7
/* Snapshots that share fewer bytes than this are taken to share none. */
#define OVERLAP_KEY	32
/* Repetitive trace offers the key in many wrong places; give up in the end. */
#define OVERLAP_TRIES	4096
/* No ring gets this far, and sums of offsets below it cannot wrap. */
#define MAX_OFFSET	BIT_ULL(60)

/* Makes room for one more element; the capacity is the next power of two. */
static void *grow(void *array, size_t count, size_t size)
{
	return count & (count - 1) ? array : must(reallocarray(array, count ? 2 * count : 1, size));
}

static u8 *load(const struct trace_stream *stream, u64 file_offset, u64 size)
{
	u8 *bytes = must(calloc(1, size));

	perf_file_read_at(stream->file, file_offset, bytes, size);
	return bytes;
}

/* The length of the longest end of @old, less any @padding, with which @new begins. */
static size_t find_overlap(const u8 *old, size_t old_size, const u8 *new, size_t new_size,
			   size_t *padding)
{
	const u8 *end = old + old_size, *match = end - MIN(old_size, new_size + MAX_PADDING);

	for (int i = 0; i < OVERLAP_TRIES; i++, match++) {
		size_t same = OVERLAP_KEY;

		match = memmem(match, end - match, new, OVERLAP_KEY);
		if (!match)
			break;
		while (match + same < end && same < new_size && match[same] == new[same])
			same++;
		*padding = end - match - same;
		if (*padding <= MAX_PADDING && !memcmp(match + same, &(u64){ 0 }, *padding))
			return same;
	}
	*padding = 0;
	return 0;
}

static void shorten_end(struct trace_stream *stream, u64 bytes)
{
	stream->pieces[stream->nr_pieces - 1].size -= bytes;
	stream->runs[stream->nr_runs - 1].end -= bytes;
}

/* A snapshot's offset says little, so its bytes tell whether it continues the last. */
static bool join_snapshot(struct trace_stream *stream, struct trace_piece *piece)
{
	const struct trace_run *run = &stream->runs[stream->nr_runs - 1];
	size_t old_size = MIN(run->end - run->start, piece->size + MAX_PADDING);
	size_t overlap = 0, padding = 0;

	if (piece->size >= OVERLAP_KEY) {
		u8 *new = load(stream, piece->file_offset, piece->size);
		u8 *old = must(calloc(1, old_size));

		trace_stream_read(stream, run->end - old_size, old, old_size);
		overlap = find_overlap(old, old_size, new, piece->size, &padding);
		free(old);
		free(new);
	}
	if (padding > stream->pieces[stream->nr_pieces - 1].size)
		overlap = 0;
	if (overlap)
		shorten_end(stream, padding);
	piece->offset = run->end;
	piece->file_offset += overlap;
	piece->size -= overlap;
	return overlap;
}

static bool join_by_offset(struct trace_stream *stream, struct trace_piece *piece)
{
	const struct trace_piece *last = &stream->pieces[stream->nr_pieces - 1];
	struct trace_run *run = &stream->runs[stream->nr_runs - 1];

	piece->offset += stream->shift;
	if (piece->offset > run->end) {
		run->truncated = true;
		return false;
	}
	if (run->end - piece->offset <= MAX_PADDING && piece->offset > last->offset) {
		shorten_end(stream, run->end - piece->offset);
		return true;
	}
	stream->shift += run->end - piece->offset;
	piece->offset = run->end;
	return false;
}

/* How much of its trace a file that was cut short still holds. */
static u64 present_size(const struct trace_stream *stream, u64 file_offset, u64 size)
{
	u64 low = 0, high = MIN(size, MAX_OFFSET);
	u8 byte;

	for (u64 probe = high; low < high; probe = high - (high - low) / 2) {
		if (perf_file_read_at(stream->file, file_offset + probe - 1, &byte, 1) == 1)
			low = probe;
		else
			high = probe - 1;
	}
	return low;
}

void trace_stream_add(struct trace_stream *stream, const struct perf_record *record)
{
	struct trace_piece piece = {
		.offset = stream->snapshot ? 0 : record->auxtrace.offset % MAX_OFFSET,
		.size = present_size(stream, record->payload_offset, record->auxtrace.size),
		.file_offset = record->payload_offset,
	};
	bool joined = false;

	if (!piece.size)
		return;
	stream->reference = MAX(stream->reference, record->auxtrace.reference);
	if (stream->nr_pieces)
		joined = (stream->snapshot ? join_snapshot : join_by_offset)(stream, &piece);
	if (!piece.size)
		return;
	if (!joined) {
		stream->runs = grow(stream->runs, stream->nr_runs, sizeof(*stream->runs));
		stream->runs[stream->nr_runs++] = (struct trace_run){ .start = piece.offset };
	}
	stream->runs[stream->nr_runs - 1].end = piece.offset + piece.size;
	stream->pieces = grow(stream->pieces, stream->nr_pieces, sizeof(piece));
	stream->pieces[stream->nr_pieces++] = piece;
}

void trace_stream_truncate(struct trace_stream *stream, u64 offset)
{
	size_t count = stream->nr_runs;
	struct trace_run *run;

	while (count && stream->runs[count - 1].start >= offset)
		count--;
	if (!count || offset > stream->runs[count - 1].end)
		return;
	if (stream->runs[count - 1].end - offset > MAX_PADDING) {
		stream->runs = grow(stream->runs, stream->nr_runs, sizeof(*run));
		run = &stream->runs[count - 1];
		memmove(run + 1, run, (++stream->nr_runs - count) * sizeof(*run));
		run[1].start = offset;
	}
	stream->runs[count - 1].end = offset;
	stream->runs[count - 1].truncated = true;
}

/* The last piece that starts at or before @offset, or else the first. */
static const struct trace_piece *find_piece(const struct trace_stream *stream, u64 offset)
{
	size_t low = 0, high = stream->nr_pieces;

	while (high - low > 1) {
		size_t middle = low + (high - low) / 2;

		if (stream->pieces[middle].offset <= offset)
			low = middle;
		else
			high = middle;
	}
	return &stream->pieces[low];
}

size_t trace_stream_read(const struct trace_stream *stream, u64 offset, u8 *buf, size_t size)
{
	size_t done = 0;

	while (done < size) {
		const struct trace_piece *piece = find_piece(stream, offset + done);
		u64 skip = offset + done - piece->offset;
		ssize_t got = perf_file_read_at(stream->file, piece->file_offset + skip, buf + done,
						MIN(size - done, piece->size - skip));

		if (got <= 0)
			break;
		done += got;
	}
	return done;
}

struct trace_position trace_stream_position(const struct trace_stream *stream, u64 offset)
{
	const struct trace_piece *piece = find_piece(stream, offset);

	return (struct trace_position){
		.cpu = stream->cpu,
		.tid = stream->tid,
		.offset = offset,
		.file_offset = piece->file_offset + offset - piece->offset,
	};
}

void trace_stream_free(struct trace_stream *stream)
{
	free(stream->pieces);
	free(stream->runs);
	free(stream);
}

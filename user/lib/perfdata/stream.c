// SPDX-License-Identifier: GPL-2.0
#include <ctype.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "user/lib/util/must.h"
#include "user/lib/util/cursor.h"
#include "user/lib/perfdata/stream.h"
#include "user/lib/util/write_all.h"

/* Types that a newer perf may use, and the range that Android's simpleperf uses. */
#define LAST_PERF_TYPE		127
#define FIRST_SIMPLEPERF_TYPE	32768
#define LAST_SIMPLEPERF_TYPE	(FIRST_SIMPLEPERF_TYPE + 127)

#define HEADER_SIZE		sizeof(struct perf_event_header)

static size_t buffered(const struct stream_buffer *buffer)
{
	return buffer->end - buffer->start;
}

static void compact(struct stream_buffer *buffer)
{
	memmove(buffer->bytes, buffer->bytes + buffer->start, buffered(buffer));
	buffer->end -= buffer->start;
	buffer->start = 0;
}

/* Whether @size bytes could be buffered. */
static bool fill(struct perf_stream *stream, size_t size)
{
	struct stream_buffer *raw = &stream->raw;

	while (buffered(raw) < size) {
		ssize_t got;

		compact(raw);
		got = TEMP_FAILURE_RETRY(read(stream->fd, raw->bytes + raw->end,
					      sizeof(raw->bytes) - raw->end));
		if (got < 0)
			stream->read_errno = errno;
		if (got <= 0)
			return false;
		raw->end += got;
	}
	return true;
}

static void consume(struct perf_stream *stream, size_t size)
{
	stream->raw.start += size;
	stream->offset += size;
}

int perf_stream_open(struct perf_stream *stream, const char *path, struct failure *why)
{
	struct stat st;

	stream->fd = strcmp(path, "-") ? open(path, O_RDONLY | O_CLOEXEC) :
					 fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0);
	if (stream->fd < 0 || fstat(stream->fd, &st))
		return fail(why, "cannot open: %m");
	/* perf record makes a directory for --kcore and --threads. */
	if (S_ISDIR(st.st_mode)) {
		int folder = stream->fd;

		stream->fd = openat(folder, "data", O_RDONLY | O_CLOEXEC);
		close(folder);
		if (stream->fd < 0 || fstat(stream->fd, &st))
			return fail(why, "is a directory, and cannot open 'data' in it: %m");
	}
	if (isatty(stream->fd))
		return fail(why, "is a terminal, not a recording");
	stream->seekable = S_ISREG(st.st_mode) && !lseek(stream->fd, 0, SEEK_CUR);
	stream->size = stream->seekable ? st.st_size : 0;
	return 0;
}

void perf_stream_close(struct perf_stream *stream)
{
	ZSTD_freeDStream(stream->zstd);
	if (stream->fd >= 0)
		close(stream->fd);
}

size_t perf_stream_peek(struct perf_stream *stream, void *buf, size_t size)
{
	if (!fill(stream, size))
		size = buffered(&stream->raw);
	memcpy(buf, stream->raw.bytes + stream->raw.start, size);
	return size;
}

static int copy_input(struct perf_stream *stream, int fd)
{
	struct stream_buffer *raw = &stream->raw;

	while (fill(stream, 1)) {
		if (write_all(fd, raw->bytes + raw->start, buffered(raw)) != buffered(raw))
			return -1;
		consume(stream, buffered(raw));
	}
	errno = stream->read_errno;
	return errno ? -1 : 0;
}

int perf_stream_make_seekable(struct perf_stream *stream, struct failure *why)
{
	const char *folder = getenv("TMPDIR");
	char path[PATH_MAX];
	int fd;

	if (stream->seekable)
		return 0;
	if (!folder || !*folder)
		folder = P_tmpdir;
	snprintf(path, sizeof(path), "%s/pmu-user.XXXXXX", folder);
	fd = mkostemp(path, O_CLOEXEC);
	if (fd < 0)
		return fail(why, "cannot make a temporary copy in %s (TMPDIR): %m", folder);
	unlink(path);
	if (copy_input(stream, fd)) {
		failure_set(why, "cannot make a temporary copy in %s (TMPDIR): %m", folder);
		close(fd);
		return -1;
	}
	close(stream->fd);
	stream->fd = fd;
	stream->seekable = true;
	stream->size = stream->offset;
	return 0;
}

void perf_stream_start(struct perf_stream *stream, u64 offset, u64 limit)
{
	if (stream->seekable) {
		lseek(stream->fd, (off_t)offset, SEEK_SET);
		stream->raw.start = 0;
		stream->raw.end = 0;
	} else {
		stream->raw.start = offset;
	}
	stream->offset = offset;
	stream->limit = limit;
	stream->payload_left = 0;
	stream->trailing_text = 0;
	stream->unpacking = false;
	stream->unpacked.start = 0;
	stream->unpacked.end = 0;
	ZSTD_freeDStream(stream->zstd);
	stream->zstd = NULL;
}

static int cut_short(const struct perf_stream *stream, u64 record_offset, struct failure *why)
{
	u64 end = stream->offset + buffered(&stream->raw);

	if (stream->read_errno)
		return fail(why, "cannot read at offset %#llx: %s", end,
			    strerror(stream->read_errno));
	return fail(why, "truncated at offset %#llx: the record at %#llx is not whole", end,
		    record_offset);
}

static bool skip_payload(struct perf_stream *stream)
{
	while (stream->payload_left) {
		u64 piece = MIN(stream->payload_left, buffered(&stream->raw));

		if (piece) {
			consume(stream, piece);
		} else if (stream->seekable && stream->offset < stream->size) {
			piece = MIN(stream->payload_left, stream->size - stream->offset);
			stream->offset += piece;
			lseek(stream->fd, (off_t)stream->offset, SEEK_SET);
		} else if (!fill(stream, 1)) {
			return false;
		}
		stream->payload_left -= piece;
	}
	return true;
}

static bool is_plausible(const struct perf_event_header *header)
{
	return header->size >= HEADER_SIZE && header->type &&
	       (header->type <= LAST_PERF_TYPE ||
		(header->type >= FIRST_SIMPLEPERF_TYPE && header->type <= LAST_SIMPLEPERF_TYPE));
}

static bool has_payload(u32 type)
{
	return type == PERF_RECORD_AUXTRACE || type == PERF_RECORD_HEADER_TRACING_DATA;
}

static bool is_compressed(u32 type)
{
	return type == PERF_RECORD_COMPRESSED || type == PERF_RECORD_COMPRESSED2;
}

static const struct perf_event_header *cut(struct stream_buffer *buffer,
					   const struct perf_event_header *header)
{
	const void *record = buffer->bytes + buffer->start;

	if (buffer->start % sizeof(u64))
		record = memcpy(buffer->aligned, record, header->size);
	buffer->start += header->size;
	return record;
}

static int unpack_more(struct perf_stream *stream, struct failure *why)
{
	struct stream_buffer *buffer = &stream->unpacked;
	ZSTD_outBuffer out = { buffer->bytes, sizeof(buffer->bytes), buffered(buffer) };
	size_t result;

	compact(buffer);
	result = ZSTD_decompressStream(stream->zstd, &out, &stream->packed);
	if (ZSTD_isError(result))
		return fail(why, "corrupt compressed data at offset %#llx: %s",
			    stream->record_offset, ZSTD_getErrorName(result));
	buffer->end = out.pos;
	stream->unpacking = stream->packed.pos < stream->packed.size || out.pos == out.size;
	return 0;
}

/* All COMPRESSED records form one zstd stream, and a record may span two of them. */
static int next_unpacked(struct perf_stream *stream, const struct perf_event_header **record,
			 struct failure *why)
{
	struct stream_buffer *buffer = &stream->unpacked;
	struct perf_event_header header;

	for (;;) {
		if (buffered(buffer) >= HEADER_SIZE) {
			memcpy(&header, buffer->bytes + buffer->start, HEADER_SIZE);
			if (!is_plausible(&header) || has_payload(header.type) ||
			    is_compressed(header.type))
				return fail(why,
					    "corrupt record in the compressed data at offset %#llx",
					    stream->record_offset);
			if (buffered(buffer) >= header.size) {
				*record = cut(buffer, &header);
				return 1;
			}
		}
		if (!stream->unpacking)
			return 0;
		if (unpack_more(stream, why))
			return -1;
	}
}

/* Consumes the input, and says whether it was all lines of text. */
static bool rest_is_text(struct perf_stream *stream)
{
	u64 start = stream->offset;
	u8 c = 0;

	while (fill(stream, 1)) {
		c = stream->raw.bytes[stream->raw.start];
		if (c < ' ' && !isspace(c) && c != '\033')
			return false;
		consume(stream, 1);
	}
	/* A lone newline is the first byte of an MMAP2 record too. */
	if (c != '\n' || stream->offset - start < 2)
		return false;
	stream->trailing_text = stream->offset - start;
	return true;
}

static int end_of_records(const struct perf_stream *stream, struct failure *why)
{
	if (buffered(&stream->unpacked))
		return fail(why, "truncated at offset %#llx: a compressed record is not whole",
			    stream->offset);
	return 0;
}

/* What stands at the offset is not a record's header. */
static int no_record(struct perf_stream *stream, struct failure *why)
{
	size_t left = buffered(&stream->raw);
	u64 offset = stream->offset;

	if (!left && stream->limit == U64_MAX && !stream->read_errno)
		return end_of_records(stream, why);
	if (left < HEADER_SIZE)
		cut_short(stream, offset, why);
	else
		failure_set(why, "corrupt record at offset %#llx: impossible type or size", offset);
	if (stream->pipe_mode && rest_is_text(stream))
		return end_of_records(stream, why);
	return -1;
}

/* Prepares for what belongs to a record without being one: a payload, or packed records. */
static int open_contents(struct perf_stream *stream, const struct perf_event_header *record,
			 struct failure *why)
{
	struct cursor in = { .at = (const u8 *)(record + 1), .left = record->size - HEADER_SIZE };

	if (record->type == PERF_RECORD_AUXTRACE) {
		stream->payload_left = cursor_u64(&in);
	} else if (record->type == PERF_RECORD_HEADER_TRACING_DATA) {
		stream->payload_left = roundup((u64)cursor_u32(&in), sizeof(u64));
	} else if (is_compressed(record->type)) {
		u64 size = record->type == PERF_RECORD_COMPRESSED2 ? cursor_u64(&in) : in.left;

		stream->packed = (ZSTD_inBuffer) { cursor_array(&in, size, 1), size, 0 };
		stream->unpacking = !in.bad;
		if (!stream->zstd)
			stream->zstd = must(ZSTD_createDStream());
	}
	if (in.bad || stream->payload_left > stream->limit - stream->offset)
		return fail(why, "corrupt %s record at offset %#llx: bad length",
			    perf_record_name(record->type), stream->record_offset);
	return 1;
}

int perf_stream_next(struct perf_stream *stream, const struct perf_event_header **record,
		     struct failure *why)
{
	struct perf_event_header header;
	int found = next_unpacked(stream, record, why);

	if (found)
		return found;
	if (!skip_payload(stream))
		return cut_short(stream, stream->record_offset, why);
	if (stream->offset == stream->limit)
		return end_of_records(stream, why);
	if (perf_stream_peek(stream, &header, HEADER_SIZE) < HEADER_SIZE || !is_plausible(&header))
		return no_record(stream, why);
	if (header.size > stream->limit - stream->offset)
		return fail(why, "corrupt record at offset %#llx: it runs past the data section",
			    stream->offset);
	if (!fill(stream, header.size))
		return cut_short(stream, stream->offset, why);
	*record = cut(&stream->raw, &header);
	stream->record_offset = stream->offset;
	stream->offset += header.size;
	return open_contents(stream, *record, why);
}

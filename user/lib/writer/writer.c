// SPDX-License-Identifier: GPL-2.0
#include <fcntl.h>
#include <sys/stat.h>

#include "user/lib/util/array.h"
#include "user/lib/perfdata/compose.h"
#include "user/lib/writer/compressor.h"
#include "user/lib/writer/features.h"
#include "user/lib/writer/spool.h"
#include "user/lib/writer/writer.h"
#include "user/lib/util/write_all.h"

/* How far a pipe's reader may lag before samples and trace are dropped, and before we give up. */
#define DROPPING_BACKLOG	((size_t)PERF_WRITER_BACKLOG_MIB << 20)
#define HOPELESS_BACKLOG	(4 * DROPPING_BACKLOG)

struct perf_writer {
	char *path;
	char *old_path;		/* where an earlier file goes */
	char *new_path;		/* where we write until it has gone there */
	int fd;
	bool pipe;
	struct spool *spool;	/* of a pipe, once it has begun */
	struct compressor *compressor;
	u64 dropped_told;	/* in LOST records */
	bool regular;
	bool created;
	bool begun;
	bool round_open;
	struct failure why;	/* the first */
	struct perf_header header;
	struct perf_features features;
	struct perf_writer_totals totals;
	u64 whole;		/* the offset up to which whole records have been written */
	size_t buffered;
	u8 buffer[4 * PERF_RECORD_MAX_SIZE];	/* whole records alone */
	union perf_record_buffer scratch;
};

static int result(const struct perf_writer *writer)
{
	return *writer->why.text ? -1 : 0;
}

static void note_errno(struct perf_writer *writer)
{
	if (!result(writer))
		failure_set(&writer->why, "cannot write %s: %m", writer->path);
}

/* As write_all(). */
static size_t put(struct perf_writer *writer, const void *bytes, size_t size)
{
	if (!writer->spool)
		return write_all(writer->fd, bytes, size);
	if (spool_backlog(writer->spool) > HOPELESS_BACKLOG && !result(writer))
		failure_set(&writer->why, "the reader of %s is %zu MiB behind", writer->path,
			    HOPELESS_BACKLOG >> 20);
	return spool_write(writer->spool, bytes, size) ? size : 0;
}

static bool reader_lags(const struct perf_writer *writer)
{
	return writer->spool && spool_backlog(writer->spool) > DROPPING_BACKLOG;
}

static bool write_out(struct perf_writer *writer, const void *bytes, size_t size)
{
	if (put(writer, bytes, size) == size)
		return true;
	note_errno(writer);
	return false;
}

static void write_at(struct perf_writer *writer, u64 offset, const void *bytes, size_t size)
{
	if (pwrite(writer->fd, bytes, size, (off_t)offset) != (ssize_t)size)
		note_errno(writer);
}

static void flush(struct perf_writer *writer)
{
	size_t done = put(writer, writer->buffer, writer->buffered);
	struct perf_event_header header;
	size_t kept = done;

	if (done < writer->buffered) {
		note_errno(writer);
		for (kept = 0;; kept += header.size) {
			memcpy(&header, writer->buffer + kept, sizeof(header));
			if (kept + header.size > done)
				break;
		}
	}
	writer->whole += kept;
	writer->buffered = 0;
}

static void append_as_is(void *context, const struct perf_event_header *header)
{
	struct perf_writer *writer = context;

	if (header->size > sizeof(writer->buffer) - writer->buffered)
		flush(writer);
	if (result(writer))
		return;
	memcpy(writer->buffer + writer->buffered, header, header->size);
	writer->buffered += header->size;
	writer->totals.bytes += header->size;
}

static void end_compressed(struct perf_writer *writer)
{
	if (!writer->compressor)
		return;
	compressor_flush(writer->compressor);
	writer->features.compression_ratio = compressor_ratio(writer->compressor);
}

/* As in perf, only the kernel's types of record are compressed. */
static void append(struct perf_writer *writer, const struct perf_event_header *header)
{
	if (writer->compressor && header->type < PERF_RECORD_HEADER_ATTR) {
		compressor_add(writer->compressor, header);
		return;
	}
	end_compressed(writer);
	append_as_is(writer, header);
}

/* Appends one of perf's own records, made of two parts, if it can hold them. */
static bool append_parts(struct perf_writer *writer, u32 type, const void *first,
			 size_t first_size, const void *second, size_t second_size)
{
	struct perf_event_header *header = &writer->scratch.header;
	size_t size = roundup(sizeof(*header) + first_size + second_size, sizeof(u64));

	if (size > sizeof(writer->scratch))
		return false;
	memset(header, 0, size);
	*header = (struct perf_event_header){ .type = type, .size = size };
	memcpy(mempcpy(&writer->scratch.words[1], first, first_size), second, second_size);
	append(writer, header);
	return true;
}

static void begin_pipe(struct perf_writer *writer)
{
	writer->spool = spool_new(writer->fd);
	writer->header.size = PERF_PIPE_HEADER_SIZE;
	write_out(writer, &writer->header, writer->header.size);
	writer->totals.bytes = writer->header.size;
	for (size_t i = 0; i < writer->features.nr_events; i++) {
		const struct written_event *event = &writer->features.events[i];

		if (!append_parts(writer, PERF_RECORD_HEADER_ATTR, &event->attr,
				  PERF_WRITTEN_ATTR_SIZE, event->ids, event->nr_ids * sizeof(u64)))
			failure_set(&writer->why,
				    "too many threads and CPUs for a pipe: write to a file");
	}
	for (u64 feature = 0; feature < PERF_NR_FEATURES; feature++) {
		size_t size;
		char *bytes = perf_features_make(&writer->features, feature, &size);

		/* A reader can do without a feature that is too large for a record. */
		if (bytes)
			append_parts(writer, PERF_RECORD_HEADER_FEATURE, &feature, sizeof(feature),
				     bytes, size);
		free(bytes);
	}
}

static void begin_file(struct perf_writer *writer)
{
	const struct perf_features *features = &writer->features;
	struct perf_header *header = &writer->header;
	struct perf_section ids;

	header->size = sizeof(*header);
	header->attr_size = PERF_WRITTEN_ATTR_SIZE + sizeof(ids);
	header->attrs.offset = header->size;
	header->attrs.size = features->nr_events * header->attr_size;
	write_out(writer, header, sizeof(*header));
	ids.offset = header->attrs.offset + header->attrs.size;
	for (size_t i = 0; i < features->nr_events; i++) {
		ids.size = features->events[i].nr_ids * sizeof(u64);
		write_out(writer, &features->events[i].attr, PERF_WRITTEN_ATTR_SIZE);
		write_out(writer, &ids, sizeof(ids));
		ids.offset += ids.size;
	}
	for (size_t i = 0; i < features->nr_events; i++)
		write_out(writer, features->events[i].ids,
			  features->events[i].nr_ids * sizeof(u64));
	header->data.offset = ids.offset;
	writer->totals.bytes = ids.offset;
	writer->whole = result(writer) ? 0 : ids.offset;
}

static int begin(struct perf_writer *writer)
{
	if (!writer->begun && writer->pipe)
		begin_pipe(writer);
	else if (!writer->begun)
		begin_file(writer);
	writer->begun = true;
	return result(writer);
}

static void write_header(struct perf_writer *writer)
{
	if (writer->pipe || !writer->whole)
		return;
	writer->header.data.size = writer->whole - writer->header.data.offset;
	write_at(writer, 0, &writer->header, sizeof(writer->header));
}

/* Until a recording has really begun, neither PATH nor PATH.old is touched. */
static int open_beside_old(struct perf_writer *writer)
{
	char *target = realpath(writer->path, NULL);

	/* It is the file that is kept, and a link goes on leading to the latest. */
	if (!target)
		return -1;
	free(writer->path);
	writer->path = target;
	if (asprintf(&writer->old_path, "%s.old", writer->path) < 0 ||
	    asprintf(&writer->new_path, "%s.XXXXXX", writer->path) < 0)
		return -1;
	return mkostemp(writer->new_path, O_CLOEXEC);
}

static void replace_old(struct perf_writer *writer)
{
	if (!writer->new_path)
		return;
	if (rename(writer->path, writer->old_path) || rename(writer->new_path, writer->path))
		failure_set(&writer->why, "cannot keep %s as %s: %m; the recording is in %s",
			    writer->path, writer->old_path, writer->new_path);
	free(writer->new_path);
	writer->new_path = NULL;
}

static int open_path(struct perf_writer *writer, struct failure *why)
{
	struct stat st;

	writer->created = stat(writer->path, &st);
	if (!writer->created && S_ISREG(st.st_mode) && st.st_size)
		writer->fd = open_beside_old(writer);
	else
		writer->fd = open(writer->path, O_WRONLY | O_CREAT | O_CLOEXEC | O_NOCTTY, 0600);
	if (writer->fd < 0 || fstat(writer->fd, &st))
		return fail(why, "cannot create %s: %m", writer->path);
	writer->regular = S_ISREG(st.st_mode);
	writer->pipe = lseek(writer->fd, 0, SEEK_CUR) < 0;
	return 0;
}

static int open_stdout(struct perf_writer *writer, struct failure *why)
{
	writer->pipe = true;
	writer->fd = fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
	return writer->fd < 0 ? fail(why, "cannot write %s: %m", writer->path) : 0;
}

static void release(struct perf_writer *writer)
{
	if (writer->spool)
		spool_finish(writer->spool);
	if (writer->fd >= 0)
		close(writer->fd);
	compressor_free(writer->compressor);
	perf_features_release(&writer->features);
	free(writer->old_path);
	free(writer->new_path);
	free(writer->path);
	free(writer);
}

struct perf_writer *perf_writer_open(const char *path, char *const *cmdline, struct failure *why)
{
	struct perf_writer *writer = must(calloc(1, sizeof(*writer)));
	bool to_stdout = !strcmp(path, "-");
	int err;

	writer->fd = -1;
	writer->path = must(strdup(to_stdout ? "standard output" : path));
	writer->header.magic = PERF_MAGIC;
	writer->features.cmdline = cmdline;
	err = to_stdout ? open_stdout(writer, why) : open_path(writer, why);
	if (!err && isatty(writer->fd))
		err = fail(why, "%s is a terminal; give -o a file, or use a pipe", writer->path);
	if (!err)
		return writer;
	release(writer);
	return NULL;
}

void perf_writer_configure(struct perf_writer *writer, const struct perf_writer_options *options)
{
	writer->features.compression = options->compression;
	writer->features.build_ids.unlisted = options->no_build_ids;
	writer->features.build_ids.in_every_map = options->build_ids_in_maps;
	if (options->recorder)
		snprintf(writer->features.version, sizeof(writer->features.version),
			 "%s (%s recorder)", PERF_WRITER_VERSION, options->recorder);
	if (options->compression)
		writer->compressor = compressor_new(options->compression, append_as_is, writer);
}

int perf_writer_add_event(struct perf_writer *writer, const struct perf_event_attr *attr,
			  const char *name, const u64 *ids, size_t nr_ids)
{
	struct perf_features *features = &writer->features;
	struct written_event *event;

	if (writer->begun)
		return fail(&writer->why, "an event was added after the first record");
	features->events = array_grow(features->events, features->nr_events, sizeof(*event));
	event = &features->events[features->nr_events++];
	*event = (struct written_event){
		.attr = *attr,
		.name = must(strdup(name)),
		.ids = must(calloc(nr_ids + 1, sizeof(*ids))),
		.nr_ids = nr_ids,
	};
	event->attr.size = PERF_WRITTEN_ATTR_SIZE;
	if (nr_ids)
		memcpy(event->ids, ids, nr_ids * sizeof(*ids));
	return result(writer);
}

void perf_writer_join_group(struct perf_writer *writer)
{
	writer->features.events[writer->features.nr_events - 1].is_member = true;
}

static void take_note(struct perf_writer *writer, const struct perf_event_header *header)
{
	struct perf_record record;

	switch (header->type) {
	case PERF_RECORD_SAMPLE:
		writer->totals.samples++;
		break;
	case PERF_RECORD_LOST:
	case PERF_RECORD_LOST_SAMPLES:
		if (!perf_record_parse(NULL, header, &record))
			writer->totals.lost += record.lost;
		break;
	case PERF_RECORD_AUX:
		if (!perf_record_parse(NULL, header, &record))
			writer->totals.aux_truncated += record.aux.flags & PERF_AUX_FLAG_TRUNCATED;
		break;
	default:
		break;
	}
}

/* Returns the record as it is to be written. */
static const struct perf_event_header *note_map(struct perf_writer *writer,
						const struct perf_event_header *header)
{
	struct perf_event_header *copy = memmove(&writer->scratch, header, header->size);
	const struct perf_event_header *entry;

	entry = build_ids_note_map(&writer->features.build_ids, copy);
	if (entry && writer->pipe)
		append(writer, entry);
	return copy;
}

int perf_writer_record(struct perf_writer *writer, const struct perf_event_header *header)
{
	if (begin(writer))
		return -1;
	writer->round_open = true;
	if (header->type == PERF_RECORD_SAMPLE && reader_lags(writer)) {
		writer->totals.dropped++;
		return 0;
	}
	if (header->type == PERF_RECORD_MMAP || header->type == PERF_RECORD_MMAP2)
		header = note_map(writer, header);
	take_note(writer, header);
	append(writer, header);
	return result(writer);
}

static const struct perf_event_header *compose(struct perf_writer *writer,
					       const struct perf_event_attr *attr,
					       const struct perf_record *record)
{
	const struct perf_event_header *header;

	if (begin(writer))
		return NULL;
	header = perf_record_compose(attr, record, &writer->scratch);
	if (!header)
		failure_set(&writer->why, "a %s record is larger than 64 KiB",
			    perf_record_name(record->type));
	return header;
}

int perf_writer_compose(struct perf_writer *writer, const struct perf_event_attr *attr,
			const struct perf_record *record)
{
	const struct perf_event_header *header = compose(writer, attr, record);

	return header ? perf_writer_record(writer, header) : -1;
}

void perf_writer_list_file(struct perf_writer *writer, const struct perf_mmap *map)
{
	const struct perf_record record = { .type = PERF_RECORD_MMAP2, .mmap = *map };
	const struct perf_event_header *header =
		compose(writer, &writer->features.events[0].attr, &record);

	if (header)
		note_map(writer, header);
}

int perf_writer_amend(struct perf_writer *writer, u64 end, const struct perf_record *record)
{
	const struct perf_event_header *header = compose(writer, NULL, record);

	flush(writer);
	if (header && !writer->pipe)
		write_at(writer, end - header->size, header, header->size);
	return result(writer);
}

int perf_writer_auxtrace(struct perf_writer *writer, const struct perf_auxtrace *auxtrace,
			 const struct iovec *pieces, size_t nr_pieces)
{
	struct perf_record record = { .type = PERF_RECORD_AUXTRACE, .auxtrace = *auxtrace };
	struct perf_features *features = &writer->features;
	const struct perf_event_header *header;
	u64 size = 0;

	for (size_t i = 0; i < nr_pieces; i++)
		size += pieces[i].iov_len;
	if (reader_lags(writer)) {
		writer->totals.aux_dropped += size;
		return result(writer);
	}
	record.auxtrace.size = roundup(size, sizeof(u64));
	header = compose(writer, NULL, &record);
	end_compressed(writer);
	flush(writer);
	if (!header || result(writer) || !write_out(writer, header, header->size))
		return -1;
	for (size_t i = 0; i < nr_pieces; i++) {
		if (!write_out(writer, pieces[i].iov_base, pieces[i].iov_len))
			return -1;
	}
	if (!write_out(writer, &(u64){ 0 }, record.auxtrace.size - size))
		return -1;
	if (!writer->pipe) {
		features->auxtraces = array_grow(features->auxtraces, features->nr_auxtraces,
						 sizeof(*features->auxtraces));
		features->auxtraces[features->nr_auxtraces++] =
			(struct perf_section){ writer->whole, header->size };
	}
	writer->whole += header->size + record.auxtrace.size;
	writer->totals.bytes += header->size + record.auxtrace.size;
	writer->totals.aux_bytes += size;
	writer->round_open = true;
	return 0;
}

static void tell_of_dropped(struct perf_writer *writer)
{
	const struct written_event *event = writer->features.events;
	struct perf_record record = {
		.type = PERF_RECORD_LOST,
		.lost = writer->totals.dropped - writer->dropped_told,
	};

	if (!record.lost)
		return;
	record.sample.id = event->ids[0];
	append(writer, perf_record_compose(&event->attr, &record, &writer->scratch));
	writer->dropped_told = writer->totals.dropped;
}

static void end_round(struct perf_writer *writer)
{
	const struct perf_event_header round = { PERF_RECORD_FINISHED_ROUND, 0, sizeof(round) };

	tell_of_dropped(writer);
	append(writer, &round);
	flush(writer);
	writer->round_open = false;
}

int perf_writer_round(struct perf_writer *writer)
{
	if (writer->round_open && !result(writer)) {
		end_round(writer);
		write_header(writer);
		replace_old(writer);
	}
	return result(writer);
}

const struct perf_writer_totals *perf_writer_totals(const struct perf_writer *writer)
{
	return &writer->totals;
}

/* Whether they all fitted, after the last whole record. */
static bool write_features(struct perf_writer *writer)
{
	struct perf_section table[PERF_NR_FEATURES];
	char *contents[PERF_NR_FEATURES];
	size_t count = 0, size;
	u64 offset;
	bool fits;

	for (unsigned int feature = 0; feature < PERF_NR_FEATURES; feature++) {
		contents[count] = perf_features_make(&writer->features, feature, &size);
		if (!contents[count])
			continue;
		writer->header.features[feature / 64] |= BIT_ULL(feature % 64);
		table[count++].size = size;
	}
	offset = writer->whole + count * sizeof(*table);
	for (size_t i = 0; i < count; offset += table[i++].size)
		table[i].offset = offset;
	lseek(writer->fd, (off_t)writer->whole, SEEK_SET);
	fits = write_out(writer, table, count * sizeof(*table));
	for (size_t i = 0; i < count; i++) {
		fits = fits && write_out(writer, contents[i], table[i].size);
		free(contents[i]);
	}
	return fits;
}

static void cut_to_whole(struct perf_writer *writer)
{
	if (writer->regular && ftruncate(writer->fd, (off_t)writer->whole))
		note_errno(writer);
}

static void finish_file(struct perf_writer *writer)
{
	cut_to_whole(writer);
	if (writer->whole && !write_features(writer)) {
		memset(writer->header.features, 0, sizeof(writer->header.features));
		cut_to_whole(writer);
	}
	write_header(writer);
	replace_old(writer);
}

int perf_writer_close(struct perf_writer *writer, struct failure *why)
{
	int err;

	begin(writer);
	/* To perf, a file without a single record is one that was never finished. */
	if (writer->totals.bytes == writer->header.data.offset)
		end_round(writer);
	tell_of_dropped(writer);
	end_compressed(writer);
	flush(writer);
	if (!writer->pipe)
		finish_file(writer);
	else if (!spool_finish(writer->spool))
		note_errno(writer);
	writer->spool = NULL;
	if (close(writer->fd))
		note_errno(writer);
	writer->fd = -1;
	err = result(writer);
	if (err)
		*why = writer->why;
	release(writer);
	return err;
}

void perf_writer_discard(struct perf_writer *writer)
{
	if (writer->new_path)
		unlink(writer->new_path);
	else if (writer->created)
		unlink(writer->path);
	release(writer);
}

// SPDX-License-Identifier: GPL-2.0
#include <byteswap.h>
#include <stdio.h>
#include <unistd.h>

#include "user/lib/util/must.h"
#include "user/lib/perfdata/file.h"
#include "user/lib/perfdata/format.h"
#include "user/lib/perfdata/meta.h"
#include "user/lib/perfdata/parts.h"
#include "user/lib/perfdata/queue.h"

/* The largest part of the header that is read into memory. */
#define MAX_SECTION_SIZE	(64 << 20)

/* One walk over the records. */
struct pass {
	bool ordered;
	bool in_parts;		/* the main file has ended */
	bool ended;
	u64 nr_read;
	u64 newest;		/* the latest time seen */
	u64 newest_last_round;
	u64 safe_until;		/* nothing older is still to come */
	struct failure fault;	/* the first */
	u64 nr_faults;
};

struct perf_file {
	struct perf_meta meta;
	u64 data_start, data_end;
	u64 end;			/* of the last section */
	struct failure header_fault;	/* reported after the records, if they are sound */
	u64 nr_absorbed;		/* records that any pass has shown to meta */
	struct pass pass;
	struct perf_queue queue;
	struct queued_record *current;
	u64 *joined_chain;		/* of the current sample */
	char warning[128];
	struct perf_parts parts;
	struct perf_stream stream;
};

static int check_section(struct perf_file *file, struct perf_section section, const char *what,
			 struct failure *why)
{
	u64 size = file->stream.size;

	if (section.offset > size || section.size > size - section.offset)
		return fail(why,
			    "truncated at offset %#llx, or corrupt: %s needs %llu bytes at %#llx",
			    size, what, section.size, section.offset);
	file->end = MAX(file->end, section.offset + section.size);
	return 0;
}

/* Returns the section's bytes, to be freed, or NULL. */
static u8 *load_section(struct perf_file *file, struct perf_section section, const char *what,
			struct failure *why)
{
	u8 *bytes;

	if (check_section(file, section, what, why))
		return NULL;
	if (section.size > MAX_SECTION_SIZE) {
		failure_set(why, "%s at offset %#llx is larger than the limit of %d MiB", what,
			    section.offset, MAX_SECTION_SIZE >> 20);
		return NULL;
	}
	bytes = must(malloc(section.size + 1));
	if (perf_file_read_at(file, section.offset, bytes, section.size) == (ssize_t)section.size)
		return bytes;
	failure_set(why, "cannot read %s at offset %#llx", what, section.offset);
	free(bytes);
	return NULL;
}

static int load_event(struct perf_file *file, const u8 *entry, size_t size, struct failure *why)
{
	struct cursor attr = { .at = entry, .left = size - sizeof(struct perf_section) };
	struct perf_section section;
	struct cursor ids = {};
	u8 *bytes;

	memcpy(&section, entry + attr.left, sizeof(section));
	bytes = load_section(file, section, "a list of event ids", why);
	if (!bytes)
		return -1;
	ids.at = bytes;
	ids.left = section.size;
	perf_meta_add_event(&file->meta, &attr, &ids);
	free(bytes);
	if (ids.bad)
		return fail(why, "more than %d events or %d ids, at offset %#llx",
			    PERF_META_MAX_EVENTS, PERF_META_MAX_IDS, section.offset);
	return 0;
}

static int load_events(struct perf_file *file, const struct perf_header *header,
		       struct failure *why)
{
	int err = 0;
	u8 *table;

	if (header->attr_size < PERF_ATTR_SIZE_VER0 + sizeof(struct perf_section) ||
	    header->attrs.size % header->attr_size)
		return fail(why, "corrupt header at offset %#zx: bad size of an event",
			    offsetof(struct perf_header, attr_size));
	table = load_section(file, header->attrs, "the list of events", why);
	if (!table)
		return -1;
	for (u64 at = 0; at < header->attrs.size && !err; at += header->attr_size)
		err = load_event(file, table + at, header->attr_size, why);
	free(table);
	return err;
}

static int load_feature(struct perf_file *file, unsigned int feature, u64 entry_offset,
			struct failure *why)
{
	struct perf_section section = { entry_offset, sizeof(section) };
	struct cursor in = {};
	u8 *bytes = load_section(file, section, "the list of features", why);

	if (!bytes)
		return -1;
	memcpy(&section, bytes, sizeof(section));
	free(bytes);
	if (!perf_meta_wants_feature(feature))
		return check_section(file, section, "a feature", why);
	bytes = load_section(file, section, "a feature", why);
	if (!bytes)
		return -1;
	in.at = bytes;
	in.left = section.size;
	perf_meta_add_feature(&file->meta, feature, &in);
	free(bytes);
	if (in.bad)
		return fail(why, "corrupt feature %u at offset %#llx", feature, section.offset);
	return 0;
}

static void load_features(struct perf_file *file, const struct perf_header *header)
{
	u64 entry_offset = file->data_end;
	struct failure why;

	for (unsigned int feature = 0; feature < PERF_NR_FEATURES; feature++) {
		if (!(header->features[feature / 64] & BIT_ULL(feature % 64)))
			continue;
		if (load_feature(file, feature, entry_offset, &why) && !*file->header_fault.text)
			file->header_fault = why;
		entry_offset += sizeof(struct perf_section);
	}
}

static int load_file_header(struct perf_file *file, const struct perf_header *header,
			    struct failure *why)
{
	if (load_events(file, header, why))
		return -1;
	if (header->data.offset < sizeof(*header) || header->data.size >= INT64_MAX)
		return fail(why, "corrupt header at offset %#zx: bad data section",
			    offsetof(struct perf_header, data));
	if (check_section(file, (struct perf_section){ header->data.offset, 0 }, "the data", why))
		return -1;
	file->data_start = header->data.offset;
	if (!header->data.size) {
		failure_set(&file->header_fault,
			    "truncated at offset %#llx: the recorder never finished the file",
			    file->stream.size);
		return 0;
	}
	file->data_end = header->data.offset + header->data.size;
	file->end = MAX(file->end, file->data_end);
	load_features(file, header);
	if (file->end < file->stream.size && !*file->header_fault.text)
		snprintf(file->warning, sizeof(file->warning),
			 "ignored %llu bytes after the end of the recording, at offset %#llx",
			 file->stream.size - file->end, file->end);
	return 0;
}

static int open_parts(struct perf_file *file, const char *path, struct failure *why)
{
	if (perf_parts_open(&file->parts, path, why))
		return -1;
	if (file->parts.incomplete)
		failure_set(&file->header_fault, "lacks one of its files data.0, data.1...");
	file->meta.info.size += file->parts.size;
	return 0;
}

static int peek_header(struct perf_file *file, struct perf_header *header, struct failure *why)
{
	const u64 magic = PERF_MAGIC;
	size_t got = perf_stream_peek(&file->stream, header, PERF_PIPE_HEADER_SIZE);

	if (got == PERF_PIPE_HEADER_SIZE && header->size == sizeof(*header))
		got = perf_stream_peek(&file->stream, header, sizeof(*header));
	if (file->stream.read_errno)
		return fail(why, "cannot read: %s", strerror(file->stream.read_errno));
	if (!got)
		return fail(why, "is empty");
	if (header->magic == bswap_64(magic))
		return fail(why, "was recorded on a big-endian machine, which is not supported");
	if (memcmp(header, &magic, MIN(got, sizeof(magic))) != 0)
		return fail(why, "is not a perf.data file: no PERFILE2 at offset 0");
	if (got < PERF_PIPE_HEADER_SIZE || (header->size == sizeof(*header) && got < header->size))
		return fail(why, "truncated at offset %#zx, inside the header", got);
	if (header->size != got)
		return fail(why, "corrupt header at offset 0x8: its size is %llu", header->size);
	return 0;
}

static void note_fault(struct pass *pass, const char *part, const struct failure *why)
{
	if (pass->nr_faults++)
		return;
	pass->fault = *why;
	if (part)
		failure_set(&pass->fault, "%s: %s", part, why->text);
}

static const char *parse(struct perf_record *record, const struct perf_event_header *header,
			 const struct perf_file_event *event, const char *part, u64 offset)
{
	const char *bad = perf_record_parse(event ? &event->layout : NULL, header, record);

	record->event = event;
	record->part = part;
	record->offset = offset;
	if (header->type != PERF_RECORD_AUXTRACE)
		return bad;
	record->payload_offset = offset + header->size;
	return part ? "place, since perf writes no trace there" : bad;
}

/* Returns 1, 0 at the stream's end, or -1 for a record that is corrupt inside. */
static int read_from(struct perf_file *file, struct perf_stream *stream, const char *part,
		     struct perf_record *record)
{
	const struct perf_event_header *header = NULL;
	struct pass *pass = &file->pass;
	const char *bad = NULL;
	struct failure why;
	int found = perf_stream_next(stream, &header, &why);

	if (found < 0)
		note_fault(pass, part, &why);
	if (found <= 0)
		return 0;
	if (!part && ++pass->nr_read > file->nr_absorbed) {
		file->nr_absorbed++;
		bad = perf_meta_add_record(&file->meta, header);
	}
	if (!bad)
		bad = parse(record, header, perf_meta_event_of(&file->meta, header), part,
			    stream->record_offset);
	if (!bad)
		return 1;
	failure_set(&why, "corrupt %s record at offset %#llx: bad %s",
		    perf_record_name(header->type) ?: "unknown", stream->record_offset, bad);
	note_fault(pass, part, &why);
	return -1;
}

/* Reads one record in file order. One that is corrupt inside is noted and passed over. */
static bool read_record(struct perf_file *file, struct perf_record *record)
{
	struct pass *pass = &file->pass;
	struct perf_part *part;
	int found;

	if (!pass->in_parts) {
		found = read_from(file, &file->stream, NULL, record);
		if (found)
			return found > 0;
		pass->in_parts = true;
	}
	part = perf_parts_pick(&file->parts, &pass->safe_until);
	pass->ended = !part;
	if (!part)
		return false;
	found = read_from(file, &part->stream, part->name, record);
	part->ended = !found;
	if (found > 0 && pass->ordered && record->sample.time != U64_MAX)
		part->newest = MAX(part->newest, record->sample.time);
	return found > 0;
}

/* Reads a pipe's leading records now, so that its events are known from the start. */
static void read_pipe_header(struct perf_file *file)
{
	struct perf_event_header next;
	struct perf_record record;

	while (!file->pass.ended && file->queue.bytes < PERF_FILE_ORDER_BYTES &&
	       perf_stream_peek(&file->stream, &next, sizeof(next)) == sizeof(next) &&
	       perf_meta_is_record(next.type)) {
		if (read_record(file, &record))
			perf_queue_push(&file->queue, &record);
	}
}

static int start(struct perf_file *file, const char *path, unsigned int flags, struct failure *why)
{
	struct perf_header header = {};
	bool pipe;

	if (perf_stream_open(&file->stream, path, why) || peek_header(file, &header, why))
		return -1;
	pipe = header.size == PERF_PIPE_HEADER_SIZE;
	/* In file mode the features come last, and callers need them first. */
	if ((!pipe || flags & PERF_FILE_SEEKABLE) && perf_stream_make_seekable(&file->stream, why))
		return -1;
	file->stream.pipe_mode = pipe;
	file->meta.info.pipe = pipe;
	file->meta.info.size = file->stream.size;
	file->data_start = header.size;
	file->data_end = U64_MAX;
	if (!pipe && load_file_header(file, &header, why))
		return -1;
	if ((header.features[0] & BIT_ULL(PERF_FEATURE_DIR_FORMAT)) && open_parts(file, path, why))
		return -1;
	perf_file_rewind(file, flags);
	if (pipe)
		read_pipe_header(file);
	return 0;
}

struct perf_file *perf_file_open(const char *path, unsigned int flags, struct failure *why)
{
	struct perf_file *file = must(calloc(1, sizeof(*file)));

	if (!start(file, path, flags, why))
		return file;
	perf_file_close(file);
	return NULL;
}

void perf_file_close(struct perf_file *file)
{
	if (!file)
		return;
	perf_stream_close(&file->stream);
	perf_parts_close(&file->parts);
	perf_queue_clear(&file->queue);
	perf_meta_release(&file->meta);
	free(file->current);
	free(file->joined_chain);
	free(file);
}

void perf_file_rewind(struct perf_file *file, unsigned int flags)
{
	perf_queue_clear(&file->queue);
	perf_stream_start(&file->stream, file->data_start, file->data_end);
	perf_parts_rewind(&file->parts);
	file->pass = (struct pass){ .ordered = flags & PERF_FILE_ORDERED };
}

static void parse_queued(struct perf_record *record, const struct queued_record *entry)
{
	parse(record, (const struct perf_event_header *)entry->words, entry->event, entry->part,
	      entry->offset);
}

/* The user frames come when the thread next leaves the kernel, so as a rule they wait here. */
static void join_deferred_chain(struct perf_file *file, struct perf_sample *sample)
{
	const struct queued_record *entry = perf_queue_find_chain(&file->queue, sample);
	size_t count = sample->nr_callchain;
	struct perf_record rest;
	u64 *chain;

	if (!entry)
		return;
	parse_queued(&rest, entry);
	chain = must(reallocarray(file->joined_chain, count + rest.deferred.nr_ips, sizeof(u64)));
	memcpy(chain, sample->callchain, count * sizeof(u64));
	chain[count - 1] = PERF_CONTEXT_USER;
	memcpy(chain + count, rest.deferred.ips, rest.deferred.nr_ips * sizeof(u64));
	file->joined_chain = chain;
	sample->callchain = chain;
	sample->nr_callchain += rest.deferred.nr_ips;
	sample->cookie = 0;
}

static bool take_queued(struct perf_file *file, struct perf_record *record)
{
	bool any = file->pass.ended || file->queue.bytes > PERF_FILE_ORDER_BYTES;
	struct queued_record *entry;

	entry = perf_queue_pop(&file->queue, any ? U64_MAX : file->pass.safe_until);
	if (!entry)
		return false;
	file->current = entry;
	parse_queued(record, entry);
	if (record->sample.cookie)
		join_deferred_chain(file, &record->sample);
	return true;
}

/*
 * A round is one visit to every ring. What a ring gets just after its visit is
 * written in the next round, so only times from before the last round are safe.
 */
static bool hold_back(struct perf_file *file, const struct perf_record *record)
{
	struct pass *pass = &file->pass;
	u64 time = record->sample.time;

	if (record->type == PERF_RECORD_FINISHED_ROUND && !file->parts.count) {
		pass->safe_until = pass->newest_last_round;
		pass->newest_last_round = pass->newest;
	}
	if (!pass->ordered || !time || time == U64_MAX)
		return false;
	pass->newest = MAX(pass->newest, time);
	perf_queue_push(&file->queue, record);
	return true;
}

static int finish(struct perf_file *file, struct failure *why)
{
	const struct pass *pass = &file->pass;

	if (file->stream.trailing_text)
		snprintf(file->warning, sizeof(file->warning),
			 "ignored %llu bytes of text after the last record, at offset %#llx",
			 file->stream.trailing_text,
			 file->stream.offset - file->stream.trailing_text);
	if (pass->nr_faults > 1)
		return fail(why, "%s (the first of %llu faults)", pass->fault.text,
			    pass->nr_faults);
	if (pass->nr_faults)
		return fail(why, "%s", pass->fault.text);
	if (*file->header_fault.text)
		return fail(why, "%s", file->header_fault.text);
	if (!file->meta.info.nr_events)
		return fail(why, "truncated at offset %#llx, or corrupt: it describes no event",
			    file->stream.offset);
	return 0;
}

int perf_file_next(struct perf_file *file, struct perf_record *record, struct failure *why)
{
	free(file->current);
	file->current = NULL;
	while (!take_queued(file, record)) {
		if (file->pass.ended)
			return finish(file, why);
		if (read_record(file, record) && !hold_back(file, record))
			break;
	}
	return 1;
}

ssize_t perf_file_read_at(struct perf_file *file, u64 offset, void *buf, size_t size)
{
	return TEMP_FAILURE_RETRY(pread(file->stream.fd, buf, size, (off_t)offset));
}

const struct perf_file_info *perf_file_info(const struct perf_file *file)
{
	return &file->meta.info;
}

const char *perf_file_pmu_name(const struct perf_file *file, u32 type)
{
	const struct perf_file_info *info = &file->meta.info;

	for (size_t i = 0; i < info->nr_pmus; i++) {
		if (info->pmus[i].type == type)
			return info->pmus[i].name;
	}
	return NULL;
}

u64 perf_file_position(const struct perf_file *file)
{
	return file->stream.offset + file->parts.position;
}

const char *perf_file_warning(const struct perf_file *file)
{
	return *file->warning ? file->warning : NULL;
}

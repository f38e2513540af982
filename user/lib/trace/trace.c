// SPDX-License-Identifier: GPL-2.0
/*
 * Indexes a recording's trace, then replays the kernel's records and lets each
 * decoder run up to each of them, so that it sees the threads and mappings of
 * its own moment.
 */
#include "user/lib/util/libraries.h"
#include "user/lib/util/must.h"
#include "user/lib/trace/format.h"
#include "user/lib/trace/trace.h"

/* By the type in AUXTRACE_INFO. */
static const struct {
	u32 type;
	const struct trace_format *format;
	const char *if_absent;
} formats[] = {
	{ 1, WITH_libipt ? &pt_format : NULL, "decoding Intel PT" NEEDS_LIBRARY("libipt") },
	{ 3, WITH_opencsd ? &etm_format : NULL, "decoding CoreSight" NEEDS_LIBRARY("OpenCSD") },
};

/* Where the stream of a ring is in the sorted array, or where it would go. */
static size_t stream_index(const struct trace *trace, s32 cpu, s32 tid)
{
	size_t low = 0, high = trace->nr_streams;

	while (low < high) {
		size_t middle = low + (high - low) / 2;
		const struct trace_stream *stream = trace->streams[middle];

		if (stream->cpu < cpu || (stream->cpu == cpu && stream->tid < tid))
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

static struct trace_stream *find_stream(const struct trace *trace, s32 cpu, s32 tid)
{
	size_t index = stream_index(trace, cpu, tid);
	struct trace_stream *stream = index < trace->nr_streams ? trace->streams[index] : NULL;

	return stream && stream->cpu == cpu && stream->tid == tid ? stream : NULL;
}

static struct trace_stream *get_stream(struct trace *trace, const struct perf_auxtrace *auxtrace)
{
	s32 cpu = (s32)auxtrace->cpu, tid = cpu == -1 ? (s32)auxtrace->tid : -1;
	struct trace_stream *stream = find_stream(trace, cpu, tid);
	size_t index = stream_index(trace, cpu, tid);

	if (stream)
		return stream;
	stream = must(calloc(1, sizeof(*stream)));
	stream->cpu = cpu;
	stream->tid = tid;
	stream->running_tid = (s32)auxtrace->tid ?: -1;
	stream->file = trace->file;
	stream->snapshot = trace->snapshot;
	trace->streams = must(reallocarray(trace->streams, trace->nr_streams + 1, sizeof(void *)));
	memmove(trace->streams + index + 1, trace->streams + index,
		(trace->nr_streams++ - index) * sizeof(void *));
	trace->streams[index] = stream;
	return stream;
}

static struct trace_stream *cpu_stream(const struct trace *trace, const struct perf_record *record)
{
	const struct perf_sample *sample = &record->sample;

	return sample->fields & PERF_SAMPLE_CPU ? find_stream(trace, (s32)sample->cpu, -1) : NULL;
}

/* The stream that an AUX record speaks of. */
static struct trace_stream *aux_stream(const struct trace *trace, const struct perf_record *record)
{
	return cpu_stream(trace, record) ?: find_stream(trace, -1, (s32)record->sample.tid);
}

static int configure(struct trace *trace, const struct perf_auxtrace_info *info,
		     struct failure *why)
{
	for (size_t i = 0; i < ARRAY_SIZE(formats); i++) {
		if (formats[i].type != info->type)
			continue;
		trace->format = formats[i].format;
		if (!trace->format)
			return fail(why, "%s", formats[i].if_absent);
		return trace->format->configure(trace, info, why);
	}
	return fail(why, "its AUX data is of type %u, not Intel PT (1) or CoreSight (3)",
		    info->type);
}

static int index_record(struct trace *trace, const struct perf_record *record, struct failure *why)
{
	if (record->type == PERF_RECORD_AUXTRACE_INFO && !trace->format)
		return configure(trace, &record->auxtrace_info, why);
	if (record->type == PERF_RECORD_TIME_CONV && !trace->time_conv.time_mult) {
		trace->time_conv = record->time_conv;
		/* Older records lack the flag, and were written only if it held. */
		trace->time_conv.cap_user_time_zero = record->time_conv.time_mult != 0;
	} else if (record->type == PERF_RECORD_AUXTRACE) {
		trace_stream_add(get_stream(trace, &record->auxtrace), record);
	} else if (record->type == PERF_RECORD_AUX) {
		trace->totals.announced_bytes += record->aux.size;
	} else if (record->type == PERF_RECORD_LOST) {
		trace->totals.lost_records += record->lost;
	} else if (record->type == PERF_RECORD_AUX_OUTPUT_HW_ID && trace->format &&
		   trace->format->name_source) {
		trace->format->name_source(trace, record->sample.cpu, record->aux_hw_id);
	}
	return 0;
}

/* A pass of its own, since an AUX record comes before the trace that it describes. */
static void index_aux_flags(struct trace *trace)
{
	struct perf_record record;
	struct failure ignored;

	perf_file_rewind(trace->file, 0);
	while (perf_file_next(trace->file, &record, &ignored) > 0) {
		struct trace_stream *stream;

		stream = record.type == PERF_RECORD_AUX ? aux_stream(trace, &record) : NULL;
		if (!stream)
			continue;
		if (record.aux.flags & PERF_AUX_FLAG_CORESIGHT_FORMAT_RAW)
			stream->unformatted = true;
		if ((record.aux.flags & PERF_AUX_FLAG_TRUNCATED) && !trace->snapshot)
			trace_stream_truncate(stream, record.aux.offset + record.aux.size);
	}
}

static int index_file(struct trace *trace, struct failure *why)
{
	struct perf_record record;
	u64 aux_flags = 0;

	while (perf_file_next(trace->file, &record, &trace->damage) > 0) {
		if (index_record(trace, &record, why))
			return -1;
		if (record.type == PERF_RECORD_AUX)
			aux_flags |= record.aux.flags;
	}
	if (!trace->format)
		return fail(why, "%s", trace_damage(trace) ?:
			    "it holds no trace; record one with -e ext_pt//u, intel_pt or cs_etm");
	if (aux_flags)
		index_aux_flags(trace);
	return 0;
}

static void count_bytes(struct trace *trace)
{
	trace->totals.format = trace->format->name;
	trace->totals.streams = trace->nr_streams;
	for (size_t i = 0; i < trace->nr_streams; i++) {
		const struct trace_stream *stream = trace->streams[i];

		for (size_t run = 0; run < stream->nr_runs; run++)
			trace->totals.bytes += stream->runs[run].end - stream->runs[run].start;
	}
}

struct trace *trace_open(struct perf_file *file, const char *symfs, struct failure *why)
{
	struct trace *trace = must(calloc(1, sizeof(*trace)));

	trace->file = file;
	if (index_file(trace, why)) {
		trace_close(trace);
		return NULL;
	}
	count_bytes(trace);
	trace->images = image_cache_new(symfs);
	image_cache_follow(trace->images, perf_file_info(file));
	return trace;
}

void trace_close(struct trace *trace)
{
	for (size_t i = 0; i < trace->nr_streams; i++)
		trace_stream_free(trace->streams[i]);
	free(trace->streams);
	free(trace->config);
	image_cache_free(trace->images);
	free(trace);
}

void trace_list_packets(struct trace *trace, struct trace_sink *sink)
{
	trace->sink = sink;
	for (size_t i = 0; i < trace->nr_streams; i++)
		trace->format->list(trace, trace->streams[i]);
}

/* Merges the streams up to @time, and returns when the next of them is due. */
static u64 decode_before(struct trace *trace, u64 time)
{
	while (!trace->sink->stop) {
		struct trace_stream *first = NULL;
		u64 second = U64_MAX;

		for (size_t i = 0; i < trace->nr_streams; i++) {
			struct trace_stream *stream = trace->streams[i];

			if (!first || stream->next_time < first->next_time) {
				second = first ? first->next_time : second;
				first = stream;
			} else {
				second = MIN(second, stream->next_time);
			}
		}
		if (!first || first->next_time >= time)
			return first ? first->next_time : U64_MAX;
		trace->format->decode(trace, first,
				      (struct trace_limit){ MIN(second, time - 1), U64_MAX });
	}
	return U64_MAX;
}

/* Without times, an AUX record still says whose its trace is, and that it came earlier. */
static void decode_announced(struct trace *trace, const struct perf_record *record)
{
	struct trace_stream *stream = aux_stream(trace, record);
	struct trace_limit limit = { U64_MAX, record->aux.offset + record->aux.size };

	if (!stream)
		return;
	if (stream->cpu != -1 && (record->sample.fields & PERF_SAMPLE_TID))
		stream->running_tid = (s32)record->sample.tid;
	stream->record_time = record->sample.time;
	trace->format->decode(trace, stream, limit);
}

static void follow_switch(struct trace *trace, const struct perf_record *record)
{
	struct trace_stream *stream = cpu_stream(trace, record);

	if (!stream)
		return;
	if (record->type == PERF_RECORD_ITRACE_START)
		stream->running_tid = (s32)record->itrace_start.tid;
	else if (!record->context_switch.out)
		stream->running_tid = (s32)record->sample.tid;
	else if (record->type == PERF_RECORD_SWITCH_CPU_WIDE)
		stream->running_tid = (s32)record->context_switch.other_tid;
}

static void follow_record(struct trace *trace, const struct perf_record *record)
{
	switch (record->type) {
	case PERF_RECORD_AUX:
		if (!trace->timed && !trace->snapshot)
			decode_announced(trace, record);
		break;
	case PERF_RECORD_ITRACE_START:
	case PERF_RECORD_SWITCH:
	case PERF_RECORD_SWITCH_CPU_WIDE:
		follow_switch(trace, record);
		break;
	case PERF_RECORD_EXIT:
		/* Otherwise some of the thread's trace may be left for the end. */
		if (trace->timed)
			maps_apply(trace->maps, record);
		break;
	default:
		maps_apply(trace->maps, record);
	}
}

void trace_decode(struct trace *trace, struct trace_sink *sink)
{
	struct perf_record record;
	struct failure ignored;
	u64 due = 0;

	trace->sink = sink;
	trace->maps = maps_new(trace->images);
	perf_file_rewind(trace->file, PERF_FILE_ORDERED);
	while (!sink->stop && perf_file_next(trace->file, &record, &ignored) > 0) {
		if (trace->timed && record.sample.time > due)
			due = decode_before(trace, record.sample.time);
		follow_record(trace, &record);
	}
	if (trace->timed)
		decode_before(trace, U64_MAX);
	for (size_t i = 0; i < trace->nr_streams; i++) {
		struct trace_stream *stream = trace->streams[i];

		stream->record_time = 0;
		trace->format->decode(trace, stream, (struct trace_limit){ U64_MAX, U64_MAX });
		trace->format->release(stream->decoder);
		stream->decoder = NULL;
		stream->next_time = 0;
	}
	maps_free(trace->maps);
}

const struct trace_totals *trace_totals(const struct trace *trace)
{
	return &trace->totals;
}

const char *trace_damage(const struct trace *trace)
{
	return *trace->damage.text ? trace->damage.text : NULL;
}

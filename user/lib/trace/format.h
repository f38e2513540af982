/* SPDX-License-Identifier: GPL-2.0 */
/* What lies between trace.c and the decoder of each format. */
#ifndef PMU_USER_TRACE_FORMAT_H
#define PMU_USER_TRACE_FORMAT_H

#include "user/lib/symbols/maps.h"
#include "user/lib/trace/stream.h"

struct trace;

/* A decoder stops at the first packet that lies beyond either. */
struct trace_limit {
	u64 time;
	u64 offset;
};

struct trace_format {
	const char *name;
	/* Makes trace->config, one allocation, from AUXTRACE_INFO. Returns 0 or -1. */
	int (*configure)(struct trace *trace, const struct perf_auxtrace_info *info,
			 struct failure *why);
	/* Optional: told of each AUX_OUTPUT_HW_ID record. */
	void (*name_source)(struct trace *trace, u32 cpu, u64 hw_id);
	void (*list)(struct trace *trace, struct trace_stream *stream);
	/* Goes on from the last call. Makes stream->decoder if NULL, and sets next_time. */
	void (*decode)(struct trace *trace, struct trace_stream *stream, struct trace_limit limit);
	void (*release)(void *decoder);
};

struct trace {
	struct perf_file *file;
	const struct trace_format *format;
	void *config;
	bool snapshot;
	bool timed;		/* packets and records have times on one clock */
	struct perf_time_conv time_conv;
	struct trace_stream **streams;	/* sorted by CPU, or else by thread */
	size_t nr_streams;
	struct image_cache *images;
	struct maps *maps;
	struct trace_sink *sink;
	struct trace_totals totals;
	struct failure damage;
};

extern const struct trace_format pt_format, etm_format;

/**
 * trace_time() - Convert the processor's counter to the recording's clock.
 * @trace: The trace.
 * @ticks: The TSC or the Arm virtual counter; 0 if unknown.
 *
 * Return: Nanoseconds; 0 if unknown.
 */
static inline u64 trace_time(const struct trace *trace, u64 ticks)
{
	const struct perf_time_conv *conv = &trace->time_conv;

	if (!ticks || !conv->cap_user_time_zero)
		return 0;
	if (conv->cap_user_time_short)
		ticks = conv->time_cycles + ((ticks - conv->time_cycles) & conv->time_mask);
	return conv->time_zero +
	       (u64)((__uint128_t)ticks * conv->time_mult >> conv->time_shift % 64);
}

/**
 * trace_report() - Tell the user of a problem.
 * @trace: The trace.
 * @stream: Where it is.
 * @offset: In the stream.
 * @problem: Its kind, cause and place.
 */
static inline void trace_report(struct trace *trace, const struct trace_stream *stream, u64 offset,
				struct trace_problem problem)
{
	problem.position = trace_stream_position(stream, offset);
	trace->sink->problem(trace->sink, &problem);
}

/**
 * trace_end_run() - Report any loss at the end of a run.
 * @trace: The trace.
 * @stream: A stream.
 * @run: One of its runs.
 *
 * Return: Whether a gap follows. The mere end of the recording is none.
 */
static inline bool trace_end_run(struct trace *trace, const struct trace_stream *stream,
				 const struct trace_run *run)
{
	if (run->truncated)
		trace_report(trace, stream, run->end, (struct trace_problem){
			.kind = TRACE_TRUNCATED,
			.cause = "trace was lost, as when the AUX buffer is full",
		});
	return run->truncated || run != &stream->runs[stream->nr_runs - 1];
}

#endif /* PMU_USER_TRACE_FORMAT_H */

/* SPDX-License-Identifier: GPL-2.0 */
/*
 * libipt wants its trace in memory, so it is given a window at a time. Inside a
 * run, each window ends with the PSB+ with which the next begins.
 */
#ifndef PMU_USER_TRACE_PT_WINDOW_H
#define PMU_USER_TRACE_PT_WINDOW_H

#include <intel-pt.h>

#include "user/lib/trace/format.h"

/* Zeros with trace and stream set, before the first window. */
struct pt_window {
	struct trace *trace;
	const struct trace_stream *stream;
	const struct trace_run *run;
	struct pt_config config;	/* begin and end hold the bytes */
	size_t capacity;
	u64 start;		/* offsets in the stream: of the first byte, */
	u64 next;		/* and of the next window's */
	bool opens_run;		/* and does so with a whole packet */
	bool seamless;		/* this window ends with the next one's PSB+ */
};

/**
 * pt_window_next() - Load the next window. Reports a run that opens with rubbish.
 * @window: The window.
 *
 * Return: False at the end of the stream.
 */
bool pt_window_next(struct pt_window *window);

/**
 * pt_window_find_psb() - Find a sync point that is not the next window's.
 * @window: The window.
 * @offset: In the stream; where to start looking.
 *
 * Return: Its offset in the stream, or @window's next if there is none.
 */
u64 pt_window_find_psb(const struct pt_window *window, u64 offset);

/**
 * pt_window_release() - Release the bytes.
 * @window: The window.
 */
void pt_window_release(struct pt_window *window);

/**
 * pt_list_packets() - The list operation of pt_format.
 * @trace: The trace.
 * @stream: One of its streams.
 */
void pt_list_packets(struct trace *trace, struct trace_stream *stream);

#endif /* PMU_USER_TRACE_PT_WINDOW_H */

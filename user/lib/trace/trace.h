/* SPDX-License-Identifier: GPL-2.0 */
/* Turns the Intel PT or CoreSight trace of a recording into packets or branches. */
#ifndef PMU_USER_TRACE_H
#define PMU_USER_TRACE_H

#include "user/lib/perfdata/file.h"
#include "user/lib/trace/sink.h"

struct trace;

/**
 * trace_open() - Find the trace in a recording.
 * @file: Opened with PERF_FILE_SEEKABLE. It must outlive the result.
 * @symfs: As for image_cache_new().
 * @why: Receives the cause of a failure.
 *
 * Return: The trace, which may be empty; NULL if no trace was being recorded.
 */
struct trace *trace_open(struct perf_file *file, const char *symfs, struct failure *why);

/**
 * trace_close() - Release a trace, and the images that it handed out.
 * @trace: The trace.
 */
void trace_close(struct trace *trace);

/**
 * trace_list_packets() - Give every packet, one AUX ring after another.
 * @trace: The trace.
 * @sink: Receives packets and problems.
 */
void trace_list_packets(struct trace *trace, struct trace_sink *sink);

/**
 * trace_decode() - Give every taken branch, in order of time where that is known.
 * @trace: The trace.
 * @sink: Receives branches and problems.
 */
void trace_decode(struct trace *trace, struct trace_sink *sink);

/**
 * trace_totals() - The size of a trace.
 * @trace: The trace.
 *
 * Return: Counts that live as long as the trace.
 */
const struct trace_totals *trace_totals(const struct trace *trace);

/**
 * trace_damage() - Why the file could not be read to its end.
 * @trace: The trace, which holds all that came before the damage.
 *
 * Return: A message, or NULL for a sound file.
 */
const char *trace_damage(const struct trace *trace);

#endif /* PMU_USER_TRACE_H */

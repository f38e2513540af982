/* SPDX-License-Identifier: GPL-2.0 */
/* Records for what existed before a recording began, made from /proc. */
#ifndef PMU_USER_WRITER_SYNTH_H
#define PMU_USER_WRITER_SYNTH_H

#include "user/lib/perfdata/proc.h"
#include "user/lib/writer/writer.h"

/**
 * perf_synth_comm() - Write a COMM record with a thread's present name.
 * @writer: The writer.
 * @attr: The event.
 * @id: The thread (pid and tid), and the rest of the sample_id. Time 0 sorts first.
 * @exec: The name comes from an exec, so earlier mappings are gone.
 *
 * Return: 0, also if the thread has gone, or -1 if the writer failed.
 */
int perf_synth_comm(struct perf_writer *writer, const struct perf_event_attr *attr,
		    const struct perf_sample *id, bool exec);

/**
 * perf_synth_process() - Write a COMM for each thread, and an MMAP2 for each mapping.
 * @writer: The writer.
 * @attr: The event. Mappings that are not code are written only with mmap_data.
 * @id: The process (pid), and the rest of the sample_id.
 *
 * Return: 0, also if the process has gone or is not ours, or -1 if the writer failed.
 */
int perf_synth_process(struct perf_writer *writer, const struct perf_event_attr *attr,
		       const struct perf_sample *id);

/**
 * perf_synth_kernel() - Write the mappings of the kernel's text and of its modules.
 * @writer: The writer.
 * @attr: The event.
 * @id: The sample_id.
 *
 * Return: 0, also if kernel addresses are hidden from us, or -1 if the writer failed.
 */
int perf_synth_kernel(struct perf_writer *writer, const struct perf_event_attr *attr,
		      const struct perf_sample *id);

#endif /* PMU_USER_WRITER_SYNTH_H */

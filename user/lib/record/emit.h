/* SPDX-License-Identifier: GPL-2.0 */
/* What the kernel would write of threads and mappings, for the recorders that do without it. */
#ifndef PMU_USER_RECORD_EMIT_H
#define PMU_USER_RECORD_EMIT_H

#include "user/lib/record/job.h"

/* The thread that a record is about. */
struct emit_origin {
	u32 pid, tid, cpu;
	u64 time;
};

void emit_comm(struct record_job *job, const struct emit_origin *origin, const char *name,
	       bool exec);
void emit_fork(struct record_job *job, const struct emit_origin *origin, u32 ppid, u32 ptid);
void emit_exit(struct record_job *job, const struct emit_origin *origin, u32 ppid, u32 ptid);
/* @map needs no pid or tid. */
void emit_map(struct record_job *job, const struct emit_origin *origin,
	      const struct perf_mmap *map);
/* Of user code. @sample needs none of the fields that @origin has. */
void emit_sample(struct record_job *job, const struct emit_origin *origin,
		 const struct perf_sample *sample);
void emit_lost(struct record_job *job, const struct emit_origin *origin, u64 count);

#endif /* PMU_USER_RECORD_EMIT_H */

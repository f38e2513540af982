// SPDX-License-Identifier: GPL-2.0
#include "user/lib/record/emit.h"

#include <sys/mman.h>

static void emit(struct record_job *job, const struct emit_origin *origin,
		 struct perf_record *record)
{
	record->sample.pid = origin->pid;
	record->sample.tid = origin->tid;
	record->sample.cpu = origin->cpu;
	record->sample.time = origin->time;
	record_job_emit(job, record);
}

void emit_comm(struct record_job *job, const struct emit_origin *origin, const char *name,
	       bool exec)
{
	struct perf_record record = {
		.type = PERF_RECORD_COMM,
		.comm = { .pid = origin->pid, .tid = origin->tid, .exec = exec, .name = name },
	};

	emit(job, origin, &record);
}

static void emit_task(struct record_job *job, const struct emit_origin *origin, u32 type, u32 ppid,
		      u32 ptid)
{
	struct perf_record record = {
		.type = type,
		.task = { origin->pid, ppid, origin->tid, ptid, origin->time },
	};

	emit(job, origin, &record);
}

void emit_fork(struct record_job *job, const struct emit_origin *origin, u32 ppid, u32 ptid)
{
	emit_task(job, origin, PERF_RECORD_FORK, ppid, ptid);
}

void emit_exit(struct record_job *job, const struct emit_origin *origin, u32 ppid, u32 ptid)
{
	emit_task(job, origin, PERF_RECORD_EXIT, ppid, ptid);
}

void emit_map(struct record_job *job, const struct emit_origin *origin, const struct perf_mmap *map)
{
	struct perf_record record = {
		.type = PERF_RECORD_MMAP2,
		.misc = PERF_RECORD_MISC_USER,
		.mmap = *map,
	};

	if (!(map->prot & PROT_EXEC))
		record.misc |= PERF_RECORD_MISC_MMAP_DATA;
	record.mmap.pid = origin->pid;
	record.mmap.tid = origin->tid;
	emit(job, origin, &record);
}

void emit_sample(struct record_job *job, const struct emit_origin *origin,
		 const struct perf_sample *sample)
{
	struct perf_record record = {
		.type = PERF_RECORD_SAMPLE,
		.misc = PERF_RECORD_MISC_USER,
		.sample = *sample,
	};

	emit(job, origin, &record);
}

void emit_lost(struct record_job *job, const struct emit_origin *origin, u64 count)
{
	struct perf_record record = { .type = PERF_RECORD_LOST, .lost = count };

	emit(job, origin, &record);
}

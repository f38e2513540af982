// SPDX-License-Identifier: GPL-2.0
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>

#include "user/lib/perfdata/format.h"
#include "user/lib/symbols/kernel_layout.h"
#include "user/lib/writer/synth.h"
#include "user/lib/util/read_line.h"

/* A visitor's result when the writer has failed, which a walk's own -1 cannot be taken for. */
#define WRITER_FAILED	1

struct synth {
	struct perf_writer *writer;
	const struct perf_event_attr *attr;
	struct perf_sample id;
};

int perf_synth_comm(struct perf_writer *writer, const struct perf_event_attr *attr,
		    const struct perf_sample *id, bool exec)
{
	char name[16];
	struct perf_record record = {
		.type = PERF_RECORD_COMM,
		.sample = *id,
		.comm = { .pid = id->pid, .tid = id->tid, .exec = exec, .name = name },
	};

	if (!read_line(name, sizeof(name), "/proc/%u/task/%u/comm", id->pid, id->tid))
		return 0;
	return perf_writer_compose(writer, attr, &record);
}

static int write_thread(pid_t tid, void *context)
{
	struct synth *synth = context;
	struct perf_sample id = synth->id;

	id.tid = tid;
	return perf_synth_comm(synth->writer, synth->attr, &id, false) ? WRITER_FAILED : 0;
}

static int write_map(const struct perf_mmap *map, void *context)
{
	struct synth *synth = context;
	struct perf_record record = {
		.type = PERF_RECORD_MMAP2,
		.misc = PERF_RECORD_MISC_USER,
		.sample = synth->id,
		.mmap = *map,
	};

	if (!(map->prot & PROT_EXEC)) {
		if (!synth->attr->mmap_data || !(map->prot & PROT_READ))
			return 0;
		record.misc |= PERF_RECORD_MISC_MMAP_DATA;
	}
	return perf_writer_compose(synth->writer, synth->attr, &record) ? WRITER_FAILED : 0;
}

int perf_synth_process(struct perf_writer *writer, const struct perf_event_attr *attr,
		       const struct perf_sample *id)
{
	struct synth synth = { writer, attr, *id };

	synth.id.tid = id->pid;
	if (proc_walk_tasks((pid_t)id->pid, write_thread, &synth) == WRITER_FAILED ||
	    proc_walk_maps((pid_t)id->pid, write_map, &synth) == WRITER_FAILED)
		return -1;
	return 0;
}

static int write_kernel_map(struct synth *synth, const char *name, u64 start, u64 end, u64 offset)
{
	struct perf_record record = {
		.type = PERF_RECORD_MMAP,
		.misc = PERF_RECORD_MISC_KERNEL,
		.sample = synth->id,
		.mmap = {
			.pid = -1,
			.start = start,
			.len = end - start,
			.pgoff = offset,
			.filename = name,
		},
	};

	return perf_writer_compose(synth->writer, synth->attr, &record);
}

int perf_synth_kernel(struct perf_writer *writer, const struct perf_event_attr *attr,
		      const struct perf_sample *id)
{
	u64 start = kernel_symbol("_text"), end = U64_MAX;
	struct synth synth = { writer, attr, *id };
	char name[KERNEL_MODULE_NAME_SIZE + 2];
	struct kernel_module *modules;
	size_t count;
	int err;

	if (!start)
		return 0;
	/* _text comes early in kallsyms, whereas reading as far as _etext takes long. */
	modules = kernel_modules("/proc/modules", &count);
	for (size_t i = count; i && modules[i - 1].start > start; i--)
		end = modules[i - 1].start;
	err = write_kernel_map(&synth, PERF_KERNEL_NAME "_text", start, end, start);
	for (size_t i = 0; i < count && !err; i++) {
		snprintf(name, sizeof(name), "[%s]", modules[i].name);
		err = write_kernel_map(&synth, name, modules[i].start, modules[i].end, 0);
	}
	free(modules);
	return err;
}

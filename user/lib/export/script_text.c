// SPDX-License-Identifier: GPL-2.0
#include <sys/mman.h>

#include "user/lib/export/script_text.h"
#include "user/lib/util/text.h"

static void print_mmap(FILE *out, u32 type, const struct perf_mmap *map)
{
	char text[4 * PATH_MAX];

	fprintf(out, " %d/%d: [0x%llx(0x%llx) @ %#llx", map->pid, map->tid, map->start, map->len,
		map->pgoff);
	if (type == PERF_RECORD_MMAP) {
		fprintf(out, "]: %c", map->prot & PROT_EXEC ? 'x' : 'r');
	} else {
		text_hex(text, map->build_id, map->build_id_size);
		if (map->build_id_size)
			fprintf(out, " <%s>", text);
		else
			fprintf(out, " %02x:%02x %llu %llu", map->major, map->minor, map->inode,
				map->inode_generation);
		fprintf(out, "]: %c%c%c%c", map->prot & PROT_READ ? 'r' : '-',
			map->prot & PROT_WRITE ? 'w' : '-', map->prot & PROT_EXEC ? 'x' : '-',
			map->flags & MAP_SHARED ? 's' : 'p');
	}
	fprintf(out, " %s\n", text_escape(map->filename, text, sizeof(text)));
}

void script_print_record(FILE *out, const struct perf_record *record)
{
	const struct perf_comm *comm = &record->comm;
	const struct perf_task *task = &record->task;

	fprintf(out, "PERF_RECORD_%s", perf_record_name(record->type));
	if (record->type == PERF_RECORD_COMM)
		fprintf(out, "%s: %s:%d/%d\n", comm->exec ? " exec" : "", TEXT(comm->name),
			comm->pid, comm->tid);
	else if (record->type == PERF_RECORD_FORK || record->type == PERF_RECORD_EXIT)
		fprintf(out, "(%d:%d):(%d:%d)\n", task->pid, task->tid, task->ppid, task->ptid);
	else
		print_mmap(out, record->type, &record->mmap);
}

/* These are addresses. perf 6.1 prints file offsets here, which llvm-profgen cannot place. */
void script_print_frames(FILE *out, const struct perf_sample *sample)
{
	bool any = false;

	for (u64 i = 0; i < sample->nr_callchain; i++) {
		if (sample->callchain[i] >= PERF_CONTEXT_MAX)
			continue;
		fprintf(out, "\t%16llx\n", sample->callchain[i]);
		any = true;
	}
	if (!any)
		fprintf(out, "\t%16llx\n", sample->ip);
}

void script_print_branch(FILE *out, const struct perf_branch_entry *entry)
{
	fprintf(out, " 0x%llx/0x%llx/%c/%c/%c/%u/-/- ", entry->from, entry->to,
		entry->predicted ? 'P' : entry->mispred ? 'M' : '-', entry->in_tx ? 'X' : '-',
		entry->abort ? 'A' : '-', entry->cycles);
}

// SPDX-License-Identifier: GPL-2.0
/* Follows mmap, fork, exec and exit through a recording. */
#include <search.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>

#include "user/lib/perfdata/format.h"
#include "user/lib/perfdata/proc.h"
#include "user/lib/symbols/maps.h"
#include "user/lib/util/must.h"

#define COMM_SIZE	16

/* Both trees are keyed by the u32 with which their nodes begin. */
struct process {
	u32 pid;
	unsigned int nr_threads;
	struct address_space *space;
};

struct thread {
	u32 tid;
	u32 pid;
	char comm[COMM_SIZE + 1];
};

struct maps {
	struct image_cache *images;
	void *processes;
	void *threads;
	struct process *recent;		/* look-ups come in long runs for one process */
	u64 generation;
};

static int compare_ids(const void *left, const void *right)
{
	u32 a = *(const u32 *)left, b = *(const u32 *)right;

	return (a > b) - (a < b);
}

static void *find_node(void *const *tree, u32 id)
{
	void **node = tfind(&id, tree, compare_ids);

	return node ? *node : NULL;
}

static void *add_node(void **tree, u32 id, size_t size)
{
	u32 *node = must(calloc(1, size));

	*node = id;
	must(tsearch(node, tree, compare_ids));
	return node;
}

static struct process *find_process(struct maps *maps, u32 pid)
{
	if (!maps->recent || maps->recent->pid != pid)
		maps->recent = find_node(&maps->processes, pid);
	return maps->recent;
}

static struct process *get_process(struct maps *maps, u32 pid)
{
	return find_process(maps, pid) ?: add_node(&maps->processes, pid, sizeof(struct process));
}

static void free_process(void *node)
{
	struct process *process = node;

	address_space_free(process->space);
	free(process);
}

static void remove_thread(struct maps *maps, u32 tid)
{
	struct thread *thread = find_node(&maps->threads, tid);
	struct process *process;

	if (!thread)
		return;
	process = get_process(maps, thread->pid);
	tdelete(thread, &maps->threads, compare_ids);
	free(thread);
	if (--process->nr_threads)
		return;
	tdelete(process, &maps->processes, compare_ids);
	free_process(process);
	maps->recent = NULL;
	maps->generation++;
}

static struct thread *get_thread(struct maps *maps, u32 pid, u32 tid)
{
	struct thread *thread = find_node(&maps->threads, tid);

	if (thread && thread->pid == pid)
		return thread;
	/* The id has been reused, and the EXIT record lost. */
	remove_thread(maps, tid);
	thread = add_node(&maps->threads, tid, sizeof(*thread));
	thread->pid = pid;
	get_process(maps, pid)->nr_threads++;
	return thread;
}

void maps_add(struct maps *maps, u32 pid, const struct mapping *mapping)
{
	if (mapping->start >= mapping->end)
		return;
	address_space_map(&get_process(maps, pid)->space, mapping);
	maps->generation++;
}

static void replace_space(struct maps *maps, u32 pid, struct address_space *space)
{
	struct process *process = get_process(maps, pid);

	address_space_free(process->space);
	process->space = space;
	maps->generation++;
}

void maps_add_mmap(struct maps *maps, const struct perf_mmap *map)
{
	const char *name = perf_plain_name(map->filename);
	struct mapping mapping = {
		.start = map->start,
		.end = map->start + MIN(map->len, U64_MAX - map->start),
		.offset = map->pgoff,
		.image = image_get(maps->images, name, map->build_id, map->build_id_size),
		.prot = map->prot,
		.kernel = map->pid == MAPS_KERNEL_PID,
	};

	/* Old kernels give the vdso's address as its offset. */
	if (!strcmp(map->filename, "[vdso]")) {
		mapping.offset = 0;
		/* Only a 32-bit task has it so low, and that vdso is another. */
		if (mapping.end <= BIT_ULL(32))
			mapping.image = image_get(maps->images, "[vdso32]", NULL, 0);
	}
	maps_add(maps, map->pid, &mapping);
}

static void apply_mmap(struct maps *maps, struct perf_mmap map, unsigned int mode)
{
	if (mode == PERF_RECORD_MISC_KERNEL)
		map.pid = MAPS_KERNEL_PID;
	if (mode != PERF_RECORD_MISC_GUEST_KERNEL && mode != PERF_RECORD_MISC_GUEST_USER)
		maps_add_mmap(maps, &map);
}

static void apply_comm(struct maps *maps, const struct perf_comm *comm)
{
	strncpy(get_thread(maps, comm->pid, comm->tid)->comm, comm->name, COMM_SIZE);
	if (comm->exec)
		replace_space(maps, comm->pid, NULL);
}

static void apply_fork(struct maps *maps, const struct perf_task *task, bool made_up)
{
	struct thread *thread = get_thread(maps, task->pid, task->tid);
	const struct thread *creator = find_node(&maps->threads, task->ptid);
	const struct process *parent = find_process(maps, task->ppid);

	if (creator && creator != thread)
		memcpy(thread->comm, creator->comm, sizeof(thread->comm));
	/* perf makes up a FORK for each task that it finds running, and lists its mappings. */
	if (task->pid != task->ppid && !made_up)
		replace_space(maps, task->pid, parent ? address_space_copy(parent->space) : NULL);
}

void maps_apply(struct maps *maps, const struct perf_record *record)
{
	switch (record->type) {
	case PERF_RECORD_MMAP:
	case PERF_RECORD_MMAP2:
		apply_mmap(maps, record->mmap, record->misc & PERF_RECORD_MISC_CPUMODE_MASK);
		break;
	case PERF_RECORD_COMM:
		apply_comm(maps, &record->comm);
		break;
	case PERF_RECORD_FORK:
		apply_fork(maps, &record->task, record->misc & PERF_RECORD_MISC_FORK_EXEC);
		break;
	case PERF_RECORD_EXIT:
		remove_thread(maps, record->task.tid);
		break;
	default:
		break;
	}
}

static int add_listed(const struct perf_mmap *map, void *maps)
{
	maps_add_mmap(maps, map);
	return 0;
}

int maps_read_proc(struct maps *maps, u32 pid)
{
	replace_space(maps, pid, NULL);
	return proc_walk_maps((pid_t)pid, add_listed, maps) ? -errno : 0;
}

u64 maps_generation(const struct maps *maps)
{
	return maps->generation;
}

static const struct mapping *find_mapping(const struct process *process, u64 addr)
{
	return process ? address_space_find(process->space, addr) : NULL;
}

const struct mapping *maps_find(struct maps *maps, u32 pid, u64 addr)
{
	return find_mapping(find_process(maps, pid), addr) ?:
	       find_mapping(find_node(&maps->processes, MAPS_KERNEL_PID), addr);
}

enum image_status maps_code(struct maps *maps, u32 pid, u64 addr, struct code *code)
{
	const struct mapping *mapping = maps_find(maps, pid, addr);

	memset(code, 0, sizeof(*code));
	if (!mapping)
		return addr & BIT_ULL(63) ? IMAGE_KERNEL : IMAGE_UNMAPPED;
	code->image = mapping->image;
	code->offset = addr - mapping->start + mapping->offset;
	if (mapping->kernel)
		return IMAGE_KERNEL;
	code->bytes = image_bytes(code->image, code->offset, &code->size);
	if (!code->bytes)
		return image_status(code->image) ?: IMAGE_PAST_END;
	code->size = MIN(code->size, mapping->end - addr);
	return IMAGE_OK;
}

const char *maps_comm(struct maps *maps, u32 tid)
{
	const struct thread *thread = find_node(&maps->threads, tid);

	return thread && *thread->comm ? thread->comm : NULL;
}

u32 maps_pid(struct maps *maps, u32 tid)
{
	const struct thread *thread = find_node(&maps->threads, tid);

	return thread ? thread->pid : tid;
}

struct maps *maps_new(struct image_cache *images)
{
	struct maps *maps = must(calloc(1, sizeof(*maps)));

	maps->images = images;
	return maps;
}

void maps_free(struct maps *maps)
{
	if (!maps)
		return;
	tdestroy(maps->processes, free_process);
	tdestroy(maps->threads, free);
	free(maps);
}

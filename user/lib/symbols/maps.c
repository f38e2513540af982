// SPDX-License-Identifier: GPL-2.0
/* Follows mmap, fork, exec and exit through a recording. */
#include <search.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>

#include "user/lib/symbols/maps.h"
#include "user/lib/util/must.h"

#define COMM_SIZE	16

/* Both trees are keyed by the u32 with which their nodes begin. */
struct process {
	u32 pid;
	unsigned int nr_threads;
	struct mapping *mappings;
	size_t count;
	size_t capacity;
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

/* Record bodies. A corrupt file can leave them at any alignment. */
struct mmap_body {
	u32 pid, tid;
	u64 start, len, offset;
} __packed;

struct mmap2_body {
	struct mmap_body base;
	u8 id_size, reserved[3], id[IMAGE_BUILD_ID_MAX];
	u32 prot, flags;
} __packed;

struct comm_body {
	u32 pid, tid;
} __packed;

struct task_body {
	u32 pid, parent_pid, tid, parent_tid;
} __packed;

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

	free(process->mappings);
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

/* The first mapping that ends above @addr. */
static size_t first_above(const struct process *process, u64 addr)
{
	size_t low = 0, high = process->count;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (process->mappings[middle].end <= addr)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

/* Puts @count mappings in place of those from @first to just before @last. */
static void replace_mappings(struct process *process, size_t first, size_t last,
			     const struct mapping *with, size_t count)
{
	size_t total = process->count - (last - first) + count;

	if (total >= process->capacity) {
		process->capacity = total + total / 2 + 1;
		process->mappings = must(reallocarray(process->mappings, process->capacity,
						      sizeof(*with)));
	}
	memmove(process->mappings + first + count, process->mappings + last,
		(process->count - last) * sizeof(*with));
	if (count)
		memcpy(process->mappings + first, with, count * sizeof(*with));
	process->count = total;
}

void maps_add(struct maps *maps, u32 pid, const struct mapping *mapping)
{
	struct process *process = get_process(maps, pid);
	size_t first = first_above(process, mapping->start), last = first, count = 0;
	struct mapping parts[3];

	if (mapping->start >= mapping->end)
		return;
	while (last < process->count && process->mappings[last].start < mapping->end)
		last++;
	if (last > first && process->mappings[first].start < mapping->start) {
		parts[count] = process->mappings[first];
		parts[count++].end = mapping->start;
	}
	parts[count++] = *mapping;
	if (last > first && process->mappings[last - 1].end > mapping->end) {
		parts[count] = process->mappings[last - 1];
		parts[count].offset += mapping->end - parts[count].start;
		parts[count++].start = mapping->end;
	}
	replace_mappings(process, first, last, parts, count);
	maps->generation++;
}

static void clear_mappings(struct maps *maps, u32 pid)
{
	get_process(maps, pid)->count = 0;
	maps->generation++;
}

/* The string that follows a body of @size bytes, or NULL if the record lacks one. */
static const char *name_after(const struct perf_event_header *record, size_t size)
{
	const char *name = (const char *)(record + 1) + size;

	size += sizeof(*record);
	return record->size > size && memchr(name, 0, record->size - size) ? name : NULL;
}

static bool apply_mmap(struct maps *maps, const struct perf_event_header *record)
{
	unsigned int mode = record->misc & PERF_RECORD_MISC_CPUMODE_MASK;
	const struct mmap2_body *body = (const void *)(record + 1);
	bool extended = record->type == PERF_RECORD_MMAP2;
	const char *name = name_after(record, extended ? sizeof(*body) : sizeof(body->base));
	struct mapping mapping = { .kernel = mode == PERF_RECORD_MISC_KERNEL };

	if (!name)
		return false;
	if (mode == PERF_RECORD_MISC_GUEST_KERNEL || mode == PERF_RECORD_MISC_GUEST_USER)
		return true;
	mapping.start = body->base.start;
	mapping.end = mapping.start + MIN(body->base.len, U64_MAX - mapping.start);
	mapping.offset = body->base.offset;
	if (extended)
		mapping.prot = body->prot;
	else
		mapping.prot = record->misc & PERF_RECORD_MISC_MMAP_DATA ? 0 : PROT_EXEC;
	if (extended && (record->misc & PERF_RECORD_MISC_MMAP_BUILD_ID))
		mapping.image = image_get(maps->images, name, body->id, body->id_size);
	else
		mapping.image = image_get(maps->images, name, NULL, 0);
	/* Old kernels give the vdso's address as its offset. */
	if (!strcmp(name, "[vdso]")) {
		mapping.offset = 0;
		/* Only a 32-bit task has it so low, and that vdso is another. */
		if (mapping.end <= BIT_ULL(32))
			mapping.image = image_get(maps->images, "[vdso32]", NULL, 0);
	}
	maps_add(maps, mapping.kernel ? MAPS_KERNEL_PID : body->base.pid, &mapping);
	return true;
}

static bool apply_comm(struct maps *maps, const struct perf_event_header *record)
{
	const struct comm_body *body = (const void *)(record + 1);
	const char *name = name_after(record, sizeof(*body));

	if (!name)
		return false;
	strncpy(get_thread(maps, body->pid, body->tid)->comm, name, COMM_SIZE);
	if (record->misc & PERF_RECORD_MISC_COMM_EXEC)
		clear_mappings(maps, body->pid);
	return true;
}

static void apply_fork(struct maps *maps, const struct task_body *body, bool made_up)
{
	struct thread *thread = get_thread(maps, body->pid, body->tid);
	const struct thread *creator = find_node(&maps->threads, body->parent_tid);
	const struct process *parent = find_process(maps, body->parent_pid);

	if (creator && creator != thread)
		memcpy(thread->comm, creator->comm, sizeof(thread->comm));
	/* perf makes up a FORK for each task that it finds running, and lists its mappings. */
	if (body->pid == body->parent_pid || made_up)
		return;
	clear_mappings(maps, body->pid);
	if (parent)
		replace_mappings(get_process(maps, body->pid), 0, 0, parent->mappings,
				 parent->count);
}

bool maps_apply(struct maps *maps, const struct perf_event_header *record)
{
	const struct task_body *task = (const void *)(record + 1);

	switch (record->type) {
	case PERF_RECORD_MMAP:
	case PERF_RECORD_MMAP2:
		return apply_mmap(maps, record);
	case PERF_RECORD_COMM:
		return apply_comm(maps, record);
	case PERF_RECORD_FORK:
	case PERF_RECORD_EXIT:
		if (record->size < sizeof(*record) + sizeof(*task))
			return false;
		if (record->type == PERF_RECORD_EXIT)
			remove_thread(maps, task->tid);
		else
			apply_fork(maps, task, record->misc & PERF_RECORD_MISC_FORK_EXEC);
		return true;
	default:
		return true;
	}
}

/* "START-END rwxp OFFSET DEVICE INODE   NAME" */
static void add_proc_line(struct maps *maps, u32 pid, char *line)
{
	struct mapping mapping = {};
	int name = 0;
	char prot[5];

	line[strcspn(line, "\n")] = '\0';
	/* NOLINTNEXTLINE(cert-err34-c): the kernel writes these numbers */
	if (sscanf(line, "%llx-%llx %4c %llx %*s %*s %n", &mapping.start, &mapping.end, prot,
		   &mapping.offset, &name) != 4 || !name)
		return;
	mapping.prot = (prot[0] == 'r' ? PROT_READ : 0) | (prot[1] == 'w' ? PROT_WRITE : 0) |
		       (prot[2] == 'x' ? PROT_EXEC : 0);
	mapping.image = image_get(maps->images, line[name] ? line + name : "//anon", NULL, 0);
	maps_add(maps, pid, &mapping);
}

int maps_read_proc(struct maps *maps, u32 pid)
{
	char path[32], *line = NULL;
	size_t size = 0;
	FILE *file;

	snprintf(path, sizeof(path), "/proc/%u/maps", pid);
	file = fopen(path, "re");
	if (!file)
		return -errno;
	clear_mappings(maps, pid);
	while (getline(&line, &size, file) > 0)
		add_proc_line(maps, pid, line);
	free(line);
	fclose(file);
	return 0;
}

const struct mapping *maps_list(struct maps *maps, u32 pid, size_t *count)
{
	const struct process *process = find_process(maps, pid);

	*count = process ? process->count : 0;
	return process ? process->mappings : NULL;
}

u64 maps_generation(const struct maps *maps)
{
	return maps->generation;
}

static const struct mapping *find_mapping(const struct process *process, u64 addr)
{
	size_t index;

	if (!process)
		return NULL;
	index = first_above(process, addr);
	if (index == process->count || process->mappings[index].start > addr)
		return NULL;
	return &process->mappings[index];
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

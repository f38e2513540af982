// SPDX-License-Identifier: GPL-2.0
#include "user/lib/ptrace/space.h"

#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/user.h>
#include <unistd.h>

#include "user/lib/util/array.h"
#include "user/lib/ptrace/proc.h"

#define PAGEMAP_EXCLUSIVE	BIT_ULL(56)
#define PAGEMAP_FILE		BIT_ULL(61)
#define PAGEMAP_PRESENT		BIT_ULL(63)

/* The PROCMAP_QUERY request of Linux 6.11, which older headers lack. */
struct map_query {
	u64 size, flags, addr;
	u64 start, end, rights, page_size, offset, inode;
	u32 major, minor;
	u32 name_size, build_id_size;
	u64 name, build_id;
};

#define MAP_QUERY		_IOWR('f', 17, struct map_query)
#define MAP_QUERY_SHARED	8

#define WINDOW_MAPS		16

struct map_list {
	struct perf_mmap *maps;		/* sorted, and without names */
	size_t count;
};

struct text {
	char *bytes;
	size_t length, capacity;
};

struct traced_space {
	const struct traced_map_listener *listener;
	pid_t tid;			/* whose files are open; 0 for none */
	int maps_fd, pagemap_fd, mem_fd;
	struct map_list known, loading;

	/* What this window has asked the kernel already. */
	struct perf_mmap answers[WINDOW_MAPS];
	unsigned int nr_answers;

	/* A kernel without the query has only the whole list to give. */
	bool no_query;
	bool known_is_current;
	struct text text, last_text;
};

struct traced_space *traced_space_new(const struct traced_map_listener *listener)
{
	struct traced_space *space = must(calloc(1, sizeof(*space)));

	space->listener = listener;
	return space;
}

void traced_space_leave(struct traced_space *space, pid_t tid)
{
	if (!tid || tid != space->tid)
		return;
	close(space->maps_fd);
	close(space->pagemap_fd);
	close(space->mem_fd);
	space->tid = 0;
}

void traced_space_free(struct traced_space *space)
{
	traced_space_leave(space, space->tid);
	free(space->known.maps);
	free(space->text.bytes);
	free(space->last_text.bytes);
	free(space);
}

void traced_space_begin(struct traced_space *space, pid_t tid)
{
	space->nr_answers = 0;
	space->known_is_current = false;
	if (space->tid)
		return;
	space->maps_fd = traced_proc_open(tid, "maps");
	space->pagemap_fd = traced_proc_open(tid, "pagemap");
	space->mem_fd = traced_proc_open(tid, "mem");
	space->tid = tid;
	if (space->maps_fd < 0 || space->pagemap_fd < 0 || space->mem_fd < 0)
		traced_space_leave(space, tid);
}

static int compare_address(const void *key, const void *member)
{
	const struct perf_mmap *map = member;
	u64 addr = *(const u64 *)key;

	return addr < map->start ? -1 : addr - map->start >= map->len;
}

static const struct perf_mmap *list_find(const struct map_list *list, u64 addr)
{
	if (!list->count)
		return NULL;
	return bsearch(&addr, list->maps, list->count, sizeof(*list->maps), compare_address);
}

/* Whether the listener wants to hear of this mapping, and has not. */
static bool is_news(const struct traced_space *space, const struct perf_mmap *map)
{
	const struct perf_mmap *old;

	if (!space->listener || !(space->listener->data || map->prot & PROT_EXEC))
		return false;
	old = list_find(&space->known, map->start);
	return !old || old->start != map->start || old->len != map->len ||
	       old->prot != map->prot || old->inode != map->inode ||
	       (map->inode && (old->pgoff != map->pgoff || old->major != map->major ||
			       old->minor != map->minor));
}

static int load_map(const struct perf_mmap *map, void *context)
{
	struct traced_space *space = context;
	struct map_list *list = &space->loading;

	if (is_news(space, map))
		space->listener->mapped(space->listener->context, map);
	list->maps = array_grow(list->maps, list->count, sizeof(*map));
	list->maps[list->count] = *map;
	list->maps[list->count++].filename = NULL;
	return 0;
}

static void load_maps(struct traced_space *space)
{
	space->loading = (struct map_list){ 0 };
	proc_walk_maps(space->tid, load_map, space);
	free(space->known.maps);
	space->known = space->loading;
}

static void read_text(int fd, struct text *text)
{
	ssize_t got;

	text->length = 0;
	do {
		if (text->capacity - text->length < PAGE_SIZE) {
			text->capacity = 2 * text->capacity + PAGE_SIZE;
			text->bytes = must(realloc(text->bytes, text->capacity));
		}
		got = pread(fd, text->bytes + text->length, text->capacity - text->length,
			    (off_t)text->length);
		text->length += MAX(got, 0);
	} while (got > 0);
}

/* Parsing costs several times what reading does, so parse only what changed. */
static void refresh_list(struct traced_space *space)
{
	struct text text = space->text, last = space->last_text;

	read_text(space->maps_fd, &text);
	if (!last.bytes || text.length != last.length ||
	    memcmp(text.bytes, last.bytes, text.length) != 0)
		load_maps(space);
	space->text = last;
	space->last_text = text;
	space->known_is_current = true;
}

static int find_in_list(struct traced_space *space, u64 addr, struct perf_mmap *map)
{
	const struct perf_mmap *found;

	if (!space->known_is_current)
		refresh_list(space);
	found = list_find(&space->known, addr);
	if (!found)
		return -EFAULT;
	*map = *found;
	return 0;
}

static int find_by_query(struct traced_space *space, u64 addr, struct perf_mmap *map)
{
	struct map_query query = { .size = sizeof(query), .addr = addr };

	if (ioctl(space->maps_fd, MAP_QUERY, &query)) {
		space->no_query = errno != ENOENT && errno != ESRCH;
		return space->no_query ? find_in_list(space, addr, map) : -EFAULT;
	}
	*map = (struct perf_mmap){
		.start = query.start,
		.len = query.end - query.start,
		.pgoff = query.offset,
		.major = query.major,
		.minor = query.minor,
		.inode = query.inode,
		.prot = query.rights & (PROT_READ | PROT_WRITE | PROT_EXEC),
		.flags = query.rights & MAP_QUERY_SHARED ? MAP_SHARED : MAP_PRIVATE,
	};
	if (is_news(space, map))
		load_maps(space);
	if (space->nr_answers < WINDOW_MAPS)
		space->answers[space->nr_answers++] = *map;
	return 0;
}

int traced_space_find(struct traced_space *space, u64 addr, struct perf_mmap *map)
{
	if (!space->tid)
		return -EACCES;
	if (space->no_query)
		return find_in_list(space, addr, map);
	for (unsigned int i = 0; i < space->nr_answers; i++) {
		if (!compare_address(&addr, &space->answers[i])) {
			*map = space->answers[i];
			return 0;
		}
	}
	return find_by_query(space, addr, map);
}

struct traced_pte traced_space_pte(struct traced_space *space, u64 addr)
{
	off_t offset = (off_t)(addr / PAGE_SIZE * sizeof(u64));
	u64 entry;

	if (!space->tid || pread(space->pagemap_fd, &entry, sizeof(entry), offset) != sizeof(entry))
		entry = 0;
	return (struct traced_pte){
		.present = entry & PAGEMAP_PRESENT,
		.file = entry & PAGEMAP_FILE,
		.exclusive = entry & PAGEMAP_EXCLUSIVE,
	};
}

bool traced_space_read(struct traced_space *space, u64 addr, u8 *bytes)
{
	return space->tid && pread(space->mem_fd, bytes, PAGE_SIZE, (off_t)addr) == PAGE_SIZE;
}

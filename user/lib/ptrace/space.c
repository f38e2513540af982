// SPDX-License-Identifier: GPL-2.0
#include "user/lib/ptrace/space.h"

#include <search.h>
#include <sys/mman.h>
#include <unistd.h>

#include "kmod/lib/engine.h"
#include "user/lib/ptrace/proc.h"
#include "user/lib/util/array.h"

#define PAGEMAP_EXCLUSIVE	BIT_ULL(56)
#define PAGEMAP_FILE		BIT_ULL(61)
#define PAGEMAP_PRESENT		BIT_ULL(63)

#define WINDOW_MAPS		16
#define TEXT_STEP		4096
/* Listing a mapping takes about 0.5 us. Beyond the free ones, each must be earned tenfold. */
#define FREE_MAPS		1000
#define EARNED_NS_PER_MAP	5000

struct text {
	char *bytes;
	size_t length, capacity;
	size_t parsed;
};

struct traced_space {
	const struct traced_map_listener *listener;
	void *announced;		/* a tsearch() tree of mappings that do not overlap */
	pid_t tid;			/* whose files are used; 0 for none */
	int maps_fd, pagemap_fd, mem_fd;

	/* What this window has asked the kernel already. */
	struct perf_mmap answers[WINDOW_MAPS];
	unsigned int nr_answers;

	/* A kernel without the query has only the whole list to give. */
	bool no_query;
	bool list_is_current;
	struct perf_mmap *list;		/* sorted, and without names */
	size_t nr_listed;
	struct text text, last_text;
	u64 earned;			/* CPU time since the last window */
};

struct traced_space *traced_space_new(const struct traced_map_listener *listener)
{
	struct traced_space *space = must(malloc(sizeof(*space)));

	*space = (struct traced_space){
		.listener = listener,
		.maps_fd = -1,
		.pagemap_fd = -1,
		.mem_fd = -1,
	};
	return space;
}

void traced_space_leave(struct traced_space *space, pid_t tid)
{
	if (tid != space->tid)
		return;
	traced_file_close(&space->maps_fd);
	traced_file_close(&space->pagemap_fd);
	traced_file_close(&space->mem_fd);
	space->tid = 0;
}

void traced_space_forget(struct traced_space *space)
{
	tdestroy(space->announced, free);
	space->announced = NULL;
	space->last_text.length = 0;
}

void traced_space_free(struct traced_space *space)
{
	traced_space_leave(space, space->tid);
	traced_space_forget(space);
	free(space->list);
	free(space->text.bytes);
	free(space->last_text.bytes);
	free(space);
}

u64 traced_space_admit(struct traced_space *space, u64 ran)
{
	ran += space->earned;
	space->earned = FREE_MAPS + ran / EARNED_NS_PER_MAP < space->nr_listed ? ran : 0;
	return ran - space->earned;
}

void traced_space_begin(struct traced_space *space, pid_t tid)
{
	space->nr_answers = 0;
	space->list_is_current = false;
	space->tid = space->tid ?: tid;
	if (!traced_file_take(&space->maps_fd, space->tid, "maps") ||
	    !traced_file_take(&space->pagemap_fd, space->tid, "pagemap") ||
	    !traced_file_take(&space->mem_fd, space->tid, "mem"))
		traced_space_leave(space, space->tid);
}

/* A main thread that ends is not reported, and its files cannot be opened again. */
void traced_space_end(struct traced_space *space)
{
	traced_file_spare(&space->maps_fd);
	traced_file_spare(&space->pagemap_fd);
	traced_file_spare(&space->mem_fd);
	if (space->maps_fd < 0 || space->pagemap_fd < 0 || space->mem_fd < 0)
		traced_space_leave(space, space->tid);
}

/* Mappings that overlap are equal. */
static int compare_ranges(const void *a, const void *b)
{
	const struct perf_mmap *left = a, *right = b;

	return left->start < right->start ? -(right->start - left->start >= left->len) :
					    left->start - right->start >= right->len;
}

static bool is_wanted(const struct traced_space *space, const struct perf_mmap *map)
{
	return space->listener && (space->listener->data || map->prot & PROT_EXEC);
}

static bool is_news(const struct traced_space *space, const struct perf_mmap *map)
{
	struct perf_mmap *const *found = tfind(map, &space->announced, compare_ranges);
	const struct perf_mmap *old = found ? *found : NULL;

	return !old || old->start != map->start || old->len != map->len ||
	       old->prot != map->prot || old->inode != map->inode ||
	       (map->inode && (old->pgoff != map->pgoff || old->major != map->major ||
			       old->minor != map->minor)) ||
	       memcmp(old->build_id, map->build_id, sizeof(map->build_id)) != 0;
}

static void announce(struct traced_space *space, const struct perf_mmap *map)
{
	struct perf_mmap *copy = must(malloc(sizeof(*copy))), **found;

	while ((found = tfind(map, &space->announced, compare_ranges))) {
		struct perf_mmap *old = *found;

		tdelete(old, &space->announced, compare_ranges);
		free(old);
	}
	*copy = *map;
	copy->filename = NULL;
	must(tsearch(copy, &space->announced, compare_ranges));
	space->listener->mapped(space->listener->context, map);
}

static int list_map(const struct perf_mmap *map, void *context)
{
	struct traced_space *space = context;

	if (is_wanted(space, map) && is_news(space, map))
		announce(space, map);
	space->list = array_grow(space->list, space->nr_listed, sizeof(*map));
	space->list[space->nr_listed] = *map;
	space->list[space->nr_listed++].filename = NULL;
	return 0;
}

static void read_text(int fd, struct text *text)
{
	ssize_t got;

	text->length = 0;
	text->parsed = 0;
	do {
		if (text->capacity - text->length < TEXT_STEP) {
			text->capacity = 2 * text->capacity + TEXT_STEP;
			text->bytes = must(realloc(text->bytes, text->capacity));
		}
		got = pread(fd, text->bytes + text->length, text->capacity - text->length,
			    (off_t)text->length);
		text->length += MAX(got, 0);
	} while (got > 0);
}

static long give_text(void *source, char *bytes, size_t size)
{
	struct text *text = source;

	size = MIN(size, text->length - text->parsed);
	memcpy(bytes, text->bytes + text->parsed, size);
	text->parsed += size;
	return (long)size;
}

/* Most windows find the text as it was, and need not parse it. */
static void refresh_list(struct traced_space *space)
{
	struct text text = space->text, last = space->last_text;
	char buffer[PROC_MAPS_BUFFER_SIZE];

	read_text(space->maps_fd, &text);
	if (!last.length || text.length != last.length ||
	    memcmp(text.bytes, last.bytes, text.length) != 0) {
		space->nr_listed = 0;
		proc_maps_scan(give_text, &text, buffer, sizeof(buffer), list_map, space);
	}
	space->text = last;
	space->last_text = text;
	space->list_is_current = true;
}

static int find_in_list(struct traced_space *space, const struct perf_mmap *byte,
			struct perf_mmap *map)
{
	const struct perf_mmap *found = NULL;

	if (!space->list_is_current)
		refresh_list(space);
	if (space->nr_listed)
		found = bsearch(byte, space->list, space->nr_listed, sizeof(*map), compare_ranges);
	if (!found)
		return -EFAULT;
	*map = *found;
	return 0;
}

/*
 * The build id tells a library from one that was written over it and loaded in its place.
 * It is only compared: with no size, it does not get into the record.
 */
static void announce_by_query(struct traced_space *space, const struct perf_mmap *map)
{
	struct proc_map_query query = { .size = sizeof(query), .addr = map->start };
	struct perf_mmap full = *map;
	char name[PATH_MAX];

	if (map->inode && map->prot & PROT_EXEC) {
		query.build_id = (uintptr_t)full.build_id;
		query.build_id_size = sizeof(full.build_id);
		ioctl(space->maps_fd, PROC_MAP_QUERY, &query);
	}
	if (!is_news(space, &full))
		return;
	query = (struct proc_map_query){
		.size = sizeof(query),
		.addr = map->start,
		.name = (uintptr_t)name,
		.name_size = sizeof(name),
	};
	/* As the kernel does in its own records. */
	full.filename = ioctl(space->maps_fd, PROC_MAP_QUERY, &query) ? "//toolong" :
			proc_map_from_query(&query).filename;
	announce(space, &full);
}

static int find_by_query(struct traced_space *space, const struct perf_mmap *byte,
			 struct perf_mmap *map)
{
	struct proc_map_query query = { .size = sizeof(query), .addr = byte->start };

	if (ioctl(space->maps_fd, PROC_MAP_QUERY, &query)) {
		space->no_query = errno != ENOENT && errno != ESRCH;
		return space->no_query ? find_in_list(space, byte, map) : -EFAULT;
	}
	*map = proc_map_from_query(&query);
	if (is_wanted(space, map))
		announce_by_query(space, map);
	if (space->nr_answers < WINDOW_MAPS)
		space->answers[space->nr_answers++] = *map;
	return 0;
}

int traced_space_find(struct traced_space *space, u64 addr, struct perf_mmap *map)
{
	const struct perf_mmap byte = { .start = addr, .len = 1 };

	if (!space->tid)
		return -EACCES;
	if (space->no_query)
		return find_in_list(space, &byte, map);
	for (unsigned int i = 0; i < space->nr_answers; i++) {
		if (!compare_ranges(&byte, &space->answers[i])) {
			*map = space->answers[i];
			return 0;
		}
	}
	return find_by_query(space, &byte, map);
}

struct traced_pte traced_space_pte(struct traced_space *space, u64 addr)
{
	off_t offset = (off_t)(addr / getpagesize() * sizeof(u64));
	u64 entry;

	if (pread(space->pagemap_fd, &entry, sizeof(entry), offset) != sizeof(entry))
		entry = 0;
	return (struct traced_pte){
		.present = entry & PAGEMAP_PRESENT,
		.file = entry & PAGEMAP_FILE,
		.exclusive = entry & PAGEMAP_EXCLUSIVE,
	};
}

bool traced_space_read(struct traced_space *space, u64 addr, u8 *bytes)
{
	return pread(space->mem_fd, bytes, ENGINE_PAGE_SIZE, (off_t)addr) == ENGINE_PAGE_SIZE;
}

// SPDX-License-Identifier: GPL-2.0
#include <fcntl.h>
#include <sys/auxv.h>
#include <sys/mman.h>

#include "user/lib/inprocess/preload/maps.h"
#include "user/lib/inprocess/preload/self.h"

#define LOG_SIZE		1024
#define GROWTH_STEP		(64 << 10)
#define EXPIRY_WINDOWS		256
/* Following the log moves entries; beyond this many it is no cheaper than starting afresh. */
#define MAX_MOVES		(1 << 20)

/*
 * Before Linux 6.11 only the whole list can be had, at a cost that grows with it. Reading
 * it may take this share of the time, and a sum that is saved up.
 */
#define LIST_SHARE		64
#define LIST_SAVINGS_NS		50000000

struct log_entry {
	u64 number;		/* counts from 1, and is 0 while the rest is written */
	u64 start, end;
	u32 change, prot;
};

static struct log_entry change_log[LOG_SIZE];
static u64 nr_changes, nr_windows, page_size;
static s64 list_debt;
static bool list_only;

static u64 page_mask(void)
{
	if (!page_size)
		page_size = getauxval(AT_PAGESZ);
	return page_size - 1;
}

void maps_log(enum map_change change, const void *start, size_t size, int prot)
{
	struct log_entry *entry;
	u64 number;

	/* Until the first window there is no table. */
	if (!READ_ONCE(nr_windows))
		return;
	number = __atomic_add_fetch(&nr_changes, 1, __ATOMIC_ACQ_REL);
	entry = &change_log[number % LOG_SIZE];
	WRITE_ONCE(entry->number, 0);
	__atomic_thread_fence(__ATOMIC_RELEASE);
	entry->start = (uintptr_t)start;
	entry->end = ((uintptr_t)start + size + page_mask()) & ~page_mask();
	entry->change = change;
	entry->prot = prot;
	__atomic_store_n(&entry->number, number, __ATOMIC_RELEASE);
}

void maps_log_all(void)
{
	__atomic_add_fetch(&nr_changes, LOG_SIZE + 1, __ATOMIC_RELEASE);
}

static bool reserve(void *pointer, size_t *size, size_t needed)
{
	size_t larger = roundup(2 * needed, GROWTH_STEP);
	void **bytes = pointer, *moved;

	if (needed <= *size)
		return true;
	moved = pages_new(larger);
	if (!moved)
		return false;
	if (*size) {
		memcpy(moved, *bytes, *size);
		sys(SYS_madvise, *bytes, *size, MADV_DONTNEED);
	}
	*bytes = moved;
	*size = larger;
	return true;
}

static void clear(struct map_table *table)
{
	table->count = 0;
	table->names_used = 1;
	table->complete = false;
	table->born = READ_ONCE(nr_windows);
}

/* The index of the first mapping that ends above @addr. */
static size_t first_above(const struct map_table *table, u64 addr)
{
	size_t low = 0, high = table->count;

	while (low < high) {
		size_t middle = (low + high) / 2;

		if (table->mappings[middle].end > addr)
			high = middle;
		else
			low = middle + 1;
	}
	return low;
}

static struct mapping *look_up(const struct map_table *table, u64 addr)
{
	size_t i = first_above(table, addr);

	return i < table->count && table->mappings[i].start <= addr ? &table->mappings[i] : NULL;
}

static struct mapping part_of(struct mapping mapping, u64 start, u64 end)
{
	mapping.offset += mapping.inode ? start - mapping.start : 0;
	mapping.start = start;
	mapping.end = end;
	return mapping;
}

/* As mmap() would, cuts back or removes what lay there. */
static void put(struct map_table *table, struct mapping mapping)
{
	size_t first = first_above(table, mapping.start), last = first_above(table, mapping.end);
	struct mapping pieces[3], *all;
	size_t count = 0;

	if (!reserve(&table->mappings, &table->mappings_size, (table->count + 2) * sizeof(*all))) {
		clear(table);
		return;
	}
	all = table->mappings;
	if (first < table->count && all[first].start < mapping.start)
		pieces[count++] = part_of(all[first], all[first].start, mapping.start);
	pieces[count++] = mapping;
	if (last < table->count && all[last].start < mapping.end) {
		pieces[count++] = part_of(all[last], mapping.end, all[last].end);
		last++;
	}
	if (first + count != last)
		memmove(all + first + count, all + last, (table->count - last) * sizeof(*all));
	memcpy(all + first, pieces, count * sizeof(*all));
	table->count += first + count - last;
}

static void follow_change(struct map_table *table, const struct log_entry *entry)
{
	struct mapping mapping = { .start = entry->start, .end = entry->end };
	const struct mapping *old = look_up(table, entry->start);

	if (entry->change == MAP_CHANGE_ANONYMOUS) {
		mapping.kind = MAPPING_PRIVATE;
		mapping.flags = MAP_PRIVATE;
	} else if (entry->change == MAP_CHANGE_RIGHTS && old && old->end >= entry->end) {
		mapping = part_of(*old, entry->start, entry->end);
		mapping.announced = false;
	}
	mapping.prot = entry->prot & (PROT_READ | PROT_WRITE | PROT_EXEC);
	if (mapping.start < mapping.end)
		put(table, mapping);
}

static bool follow_log(struct map_table *table, u64 last)
{
	u64 behind = last - table->changes_seen;

	/* Where one mapping can be asked for, that is cheaper than following many changes. */
	if (behind > (list_only ? LOG_SIZE : LOG_SIZE / 16) || behind * table->count > MAX_MOVES)
		return false;
	for (u64 number = table->changes_seen + 1; number <= last; number++) {
		const struct log_entry *place = &change_log[number % LOG_SIZE];
		struct log_entry entry;

		if (__atomic_load_n(&place->number, __ATOMIC_ACQUIRE) != number)
			return false;
		entry = *place;
		__atomic_thread_fence(__ATOMIC_ACQUIRE);
		if (READ_ONCE(place->number) != number)
			return false;
		follow_change(table, &entry);
	}
	return true;
}

static bool begins(const char *text, const char *prefix)
{
	return !strncmp(text, prefix, strlen(prefix));
}

static enum mapping_kind kind_of(const struct perf_mmap *map)
{
	const char *name = map->filename;

	if (begins(name, "[vvar") || begins(name, "[vsyscall"))
		return MAPPING_CLOCKS;
	if (map->flags & MAP_SHARED || begins(name, "/dev/") || begins(name, "/sys/") ||
	    begins(name, "anon_inode:"))
		return MAPPING_SHARED;
	return begins(name, "[stack]") ? MAPPING_STACK : MAPPING_PRIVATE;
}

static int add(const struct perf_mmap *map, void *context)
{
	size_t size = begins(map->filename, PROC_MAPS_NO_NAME) ? 0 : strlen(map->filename) + 1;
	struct map_table *table = context;

	if (!reserve(&table->names, &table->names_size, table->names_used + size))
		return -ENOMEM;
	memcpy(table->names + table->names_used, map->filename, size);
	table->names_used += size;
	put(table, (struct mapping){
		.start = map->start,
		.end = map->start + map->len,
		.offset = map->pgoff,
		.inode = map->inode,
		.major = map->major,
		.minor = map->minor,
		.name = size ? table->names_used - size : 0,
		.prot = map->prot,
		.flags = map->flags,
		.kind = kind_of(map),
	});
	return 0;
}

/* The process's own list is empty once its first thread has ended. */
static bool open_list(struct map_table *table)
{
	if (table->fd < 0)
		table->fd = sys(SYS_openat, AT_FDCWD, "/proc/thread-self/maps",
				O_RDONLY | O_CLOEXEC);
	return table->fd >= 0;
}

static long read_list(void *table, char *bytes, size_t size)
{
	return sys(SYS_read, ((struct map_table *)table)->fd, bytes, size);
}

static void reload(struct map_table *table)
{
	u64 began;

	if (table->reloaded || READ_ONCE(list_debt) > LIST_SAVINGS_NS || !open_list(table))
		return;
	began = clock_read(CLOCK_THREAD_CPUTIME_ID);
	clear(table);
	table->reloaded = true;
	table->complete = !proc_maps_scan(read_list, table, table->text, sizeof(table->text), add,
					  table);
	__atomic_add_fetch(&list_debt, clock_read(CLOCK_THREAD_CPUTIME_ID) - began,
			   __ATOMIC_RELAXED);
}

static void ask_kernel(struct map_table *table, u64 addr)
{
	struct proc_map_query query = {
		.size = sizeof(query),
		.addr = addr,
		.name = (uintptr_t)table->text,
		.name_size = sizeof(table->text),
	};

	if (!list_only && open_list(table)) {
		long err = sys(SYS_ioctl, table->fd, PROC_MAP_QUERY, &query);
		struct perf_mmap map = proc_map_from_query(&query);

		if (!err)
			add(&map, table);
		else if (err != -ENOENT && err != -ENAMETOOLONG)
			list_only = true;
	}
	if (list_only)
		reload(table);
}

void maps_begin_window(struct map_table *table, u32 tid)
{
	u64 window = __atomic_add_fetch(&nr_windows, 1, __ATOMIC_SEQ_CST);
	u64 last = __atomic_load_n(&nr_changes, __ATOMIC_ACQUIRE);
	bool in_debt = READ_ONCE(list_debt) > 0;

	table->tid = tid;
	table->fd = -1;
	table->reloaded = false;
	table->unannounced = false;
	if (in_debt)
		__atomic_sub_fetch(&list_debt, self.period / LIST_SHARE, __ATOMIC_RELAXED);
	/* An old table is better than none, in a process that has lost sight of /proc. */
	if (!table->count || !follow_log(table, last) ||
	    (window - table->born > EXPIRY_WINDOWS && !in_debt && open_list(table)))
		clear(table);
	table->changes_seen = last;
}

bool maps_end_window(struct map_table *table)
{
	if (table->fd >= 0)
		sys(SYS_close, table->fd);
	return !table->unannounced;
}

/* By the time that pmu-user looks, the path may lead to another build, or to none. */
static void ask_build_id(struct map_table *table, struct perf_mmap *map)
{
	struct proc_map_query query = {
		.size = sizeof(query),
		.addr = map->start,
		.build_id = (uintptr_t)map->build_id,
		.build_id_size = sizeof(map->build_id),
	};

	if (!list_only && open_list(table) && !sys(SYS_ioctl, table->fd, PROC_MAP_QUERY, &query) &&
	    query.inode == map->inode)
		map->build_id_size = query.build_id_size;
}

static void announce(struct map_table *table, struct mapping *mapping)
{
	const char *name = mapping->name ? table->names + mapping->name : PROC_MAPS_NO_NAME;
	size_t length = MIN(strlen(name), PATH_MAX - 1);
	struct ring_message *message = message_begin(RING_MAP, table->tid);

	if (!message) {
		table->unannounced = true;
		return;
	}
	message->map.fields = (struct perf_mmap){
		.start = mapping->start,
		.len = mapping->end - mapping->start,
		.pgoff = mapping->offset,
		.major = mapping->major,
		.minor = mapping->minor,
		.inode = mapping->inode,
		.prot = mapping->prot,
		.flags = mapping->flags,
	};
	if (mapping->inode && mapping->prot & PROT_EXEC)
		ask_build_id(table, &message->map.fields);
	memcpy(message->map.name, name, length);
	message->map.name[length] = '\0';
	message_send(message);
	mapping->announced = true;
}

int maps_residence(u64 addr)
{
	u8 state = 0;

	return (int)sys(SYS_mincore, addr & ~page_mask(), 1, &state) ?: state & 1;
}

static bool allows(const struct mapping *mapping, int prot)
{
	return mapping && mapping->kind != MAPPING_UNKNOWN && (mapping->prot & prot) == prot;
}

const struct mapping *maps_find(struct map_table *table, u64 addr, int prot)
{
	struct mapping *mapping = look_up(table, addr);

	if (!allows(mapping, prot)) {
		if (maps_residence(addr) == -ENOMEM)
			return NULL;
		ask_kernel(table, addr);
		mapping = look_up(table, addr);
	}
	/* Memory that is newer than the list, and that no call has made, is malloc()'s. */
	if (!mapping && table->complete && !(prot & PROT_EXEC)) {
		table->guess = (struct mapping){
			.prot = PROT_READ | PROT_WRITE,
			.kind = MAPPING_SHARED,
		};
		return &table->guess;
	}
	if (!allows(mapping, 0))
		return NULL;
	if (!mapping->announced && (self.data_maps || mapping->prot & PROT_EXEC))
		announce(table, mapping);
	return mapping;
}

// SPDX-License-Identifier: GPL-2.0
#include "user/lib/writer/build_ids.h"

#include <search.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>

#include "user/lib/perfdata/proc.h"
#include "user/lib/symbols/kernel_layout.h"
#include "user/lib/util/array.h"

#define PATH_SIZE	(PATH_MAX + 64)

/* An inode may be written anew, or be used again for another file. */
struct file_version {
	u64 device, inode, size;
	struct timespec changed;
};

struct known_file {
	struct file_version version;
	u8 id[PERF_BUILD_ID_MAX];
	size_t id_size;
};

/* The head of an MMAP2 record that has PERF_RECORD_MISC_MMAP_BUILD_ID. */
struct map_with_id {
	struct perf_event_header header;
	u32 pid, tid;
	u64 start, len, pgoff;
	u8 id_size, reserved[3], id[PERF_BUILD_ID_MAX];
};

struct file_search {
	const struct perf_mmap *map;
	char path[PATH_SIZE];
	struct stat file;
};

/* A module's mapping is called [NAME]. */
static size_t kernel_map_build_id(const char *name, u8 id[PERF_BUILD_ID_MAX])
{
	char module[KERNEL_MODULE_NAME_SIZE];

	if (!strcmp(name, PERF_KERNEL_NAME))
		return kernel_build_id(NULL, id);
	return sscanf(name, "[%63[^]]", module) == 1 ? kernel_build_id(module, id) : 0;
}

static bool is_mapped_file(struct file_search *search)
{
	return !stat(search->path, &search->file) && search->file.st_ino == search->map->inode;
}

/* A process in a container means its own file by that name. Only root may follow map_files. */
static int search_thread(pid_t tid, void *context)
{
	struct file_search *search = context;
	const struct perf_mmap *map = search->map;

	snprintf(search->path, PATH_SIZE, "/proc/%d/root%s", tid, map->filename);
	if (is_mapped_file(search))
		return true;
	snprintf(search->path, PATH_SIZE, "/proc/%d/exe", tid);
	if (is_mapped_file(search))
		return true;
	snprintf(search->path, PATH_SIZE, "/proc/%d/map_files/%llx-%llx", tid, map->start,
		 map->start + map->len);
	if (is_mapped_file(search))
		return true;
	/* Only a thread that has ended leaves something for the next to find. */
	snprintf(search->path, PATH_SIZE, "/proc/%d/root", tid);
	return stat(search->path, &search->file) && errno == ENOENT ? false : -1;
}

/*
 * Stacked file systems give a mapping the numbers of the layer below, and MMAP gives
 * none. There, the name is all that there is to go by.
 */
static bool may_be_mapped_file(struct file_search *search)
{
	const struct perf_mmap *map = search->map;

	return !stat(search->path, &search->file) &&
	       (search->file.st_ino == map->inode ||
		search->file.st_dev != makedev(map->major, map->minor));
}

static bool find_file(struct file_search *search)
{
	const struct perf_mmap *map = search->map;

	if (proc_is_ours()) {
		if (proc_walk_tasks((pid_t)map->pid, search_thread, search) > 0)
			return true;
		snprintf(search->path, PATH_SIZE, "%s", map->filename);
		if (is_mapped_file(search))
			return true;
		snprintf(search->path, PATH_SIZE, "/proc/%u/root%s", map->pid, map->filename);
		if (may_be_mapped_file(search))
			return true;
	}
	snprintf(search->path, PATH_SIZE, "%s", map->filename);
	return may_be_mapped_file(search);
}

static size_t read_build_id(const char *path, u8 id[PERF_BUILD_ID_MAX])
{
	struct image_cache *cache = image_cache_new(NULL);
	size_t size = image_build_id(image_get(cache, path, NULL, 0), id);

	image_cache_free(cache);
	return size;
}

static int compare_versions(const void *a, const void *b)
{
	return memcmp(a, b, sizeof(struct file_version));
}

/* Of the very file, even if it has been replaced. @files spares reading it for every process. */
static size_t map_build_id(void **files, const struct perf_mmap *map, u8 id[PERF_BUILD_ID_MAX])
{
	struct file_search search = { .map = map };
	const struct stat *file = &search.file;
	struct known_file key, *known, **found;

	if (map->build_id_size) {
		memcpy(id, map->build_id, map->build_id_size);
		return map->build_id_size;
	}
	if (*map->filename != '/' || !strcmp(map->filename, PROC_MAPS_NO_NAME) ||
	    !find_file(&search))
		return 0;
	key.version = (struct file_version){ file->st_dev, file->st_ino, file->st_size,
					     file->st_ctim };
	found = tfind(&key, files, compare_versions);
	if (!found) {
		known = must(malloc(sizeof(*known)));
		known->version = key.version;
		/* A path through a process lasts only as long as the process. */
		known->id_size = read_build_id(search.path, known->id);
		if (!known->id_size && find_file(&search))
			known->id_size = read_build_id(search.path, known->id);
		found = must(tsearch(known, files, compare_versions));
	}
	memcpy(id, (*found)->id, (*found)->id_size);
	return (*found)->id_size;
}

static int compare_names(const void *a, const void *b)
{
	return strcmp(a, b);
}

static const struct perf_event_header *add_entry(struct build_ids *ids, const char *name,
						 u16 cpumode, const u8 *id, size_t id_size)
{
	struct perf_build_id_entry *entry;
	size_t size = roundup(sizeof(*entry) + strlen(name) + 1, sizeof(u64));

	entry = must(calloc(1, size));
	entry->header = (struct perf_event_header){
		PERF_RECORD_HEADER_BUILD_ID, cpumode | PERF_BUILD_ID_HAS_SIZE, size
	};
	entry->pid = -1;
	entry->size = id_size;
	memcpy(entry->id, id, id_size);
	memcpy(entry + 1, name, strlen(name) + 1);
	ids->entries = array_grow(ids->entries, ids->count, sizeof(void *));
	ids->entries[ids->count++] = entry;
	must(tsearch(entry + 1, &ids->names, compare_names));
	return &entry->header;
}

static void put_in_record(struct perf_event_header *header, const u8 *id, size_t size)
{
	struct map_with_id *map = (struct map_with_id *)header;

	header->misc |= PERF_RECORD_MISC_MMAP_BUILD_ID;
	memset(&map->id_size, 0, sizeof(*map) - offsetof(struct map_with_id, id_size));
	map->id_size = size;
	memcpy(map->id, id, size);
}

/* The vdso gets none: perf would then look for it in its cache alone, where we put nothing. */
const struct perf_event_header *build_ids_note_map(struct build_ids *ids,
						   struct perf_event_header *header)
{
	const struct perf_build_id_entry *entry, **name_node;
	u8 id[PERF_BUILD_ID_MAX];
	struct perf_record record;
	const char *name;
	size_t size;
	bool kernel;

	if ((ids->unlisted && !ids->in_every_map) || perf_record_parse(NULL, header, &record) ||
	    !(record.mmap.prot & PROT_EXEC))
		return NULL;
	kernel = (header->misc & PERF_RECORD_MISC_CPUMODE_MASK) == PERF_RECORD_MISC_KERNEL;
	name = perf_plain_name(record.mmap.filename);
	size = kernel ? kernel_map_build_id(name, id) : map_build_id(&ids->files, &record.mmap, id);
	if (!size)
		return NULL;
	if (ids->in_every_map && header->type == PERF_RECORD_MMAP2)
		put_in_record(header, id, size);
	if (ids->unlisted)
		return NULL;
	name_node = tfind(name, &ids->names, compare_names);
	if (!name_node)
		return add_entry(ids, name,
				 kernel ? PERF_RECORD_MISC_KERNEL : PERF_RECORD_MISC_USER,
				 id, size);
	/* A name lies right behind its entry. */
	entry = *name_node - 1;
	if (header->type == PERF_RECORD_MMAP2 &&
	    (entry->size != size || memcmp(entry->id, id, size) != 0))
		put_in_record(header, id, size);
	return NULL;
}

static void keep(void *name)
{
}

void build_ids_release(struct build_ids *ids)
{
	tdestroy(ids->names, keep);
	tdestroy(ids->files, free);
	for (size_t i = 0; i < ids->count; i++)
		free(ids->entries[i]);
	free(ids->entries);
}

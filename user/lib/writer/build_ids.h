/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Which build of a file each mapping of code is. A recording's table has one id for a
 * name, so a mapping of any other build under that name has to carry its own.
 */
#ifndef PMU_USER_WRITER_BUILD_IDS_H
#define PMU_USER_WRITER_BUILD_IDS_H

#include "user/lib/perfdata/format.h"
#include "user/lib/perfdata/record.h"

struct build_ids {
	struct perf_build_id_entry **entries;
	size_t count;
	void *names;	/* a tsearch() tree of the entries' names */
	void *files;	/* another, of the files that have been read */
};

/**
 * perf_map_build_id() - The build id of the very file that a process has mapped.
 * @map: The mapping. Its file may since have been deleted or replaced.
 * @id: Receives the id.
 *
 * Return: Its size; 0 if the file has none, or is out of reach.
 */
size_t perf_map_build_id(const struct perf_mmap *map, u8 id[PERF_BUILD_ID_MAX]);

/**
 * build_ids_note_map() - Enter a mapping's build in the table, or else in the record.
 * @ids: What is known so far.
 * @header: An MMAP or MMAP2 record, whose size stays as it is.
 *
 * Return: The entry, which is also a BUILD_ID record, if it is new; else NULL.
 */
const struct perf_event_header *build_ids_note_map(struct build_ids *ids,
						   struct perf_event_header *header);

void build_ids_release(struct build_ids *ids);

#endif /* PMU_USER_WRITER_BUILD_IDS_H */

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
	bool unlisted;		/* keep no table */
	bool in_every_map;
	struct perf_build_id_entry **entries;
	size_t count;
	void *names;	/* a tsearch() tree of the entries' names */
	void *files;	/* another, of the files that have been read */
};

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

/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Turns what /proc/PID/maps says into mappings, as MMAP2 would give them but for pid
 * and tid. It does not allocate, print or touch errno, so a signal handler may call it.
 */
#ifndef PMU_USER_PERFDATA_PROC_MAPS_H
#define PMU_USER_PERFDATA_PROC_MAPS_H

#include <limits.h>
#include <sys/ioctl.h>

#include "user/lib/perfdata/record.h"

/* Holds a line with the longest path. */
#define PROC_MAPS_BUFFER_SIZE	(PATH_MAX + 128)
#define PROC_MAPS_NO_NAME	"//anon"

/* As read(): the count, 0 at the end, or a negative value. */
typedef long (*proc_read_fn)(void *source, char *bytes, size_t size);
/* Returns 0 to go on; any other value ends the walk and is its result. */
typedef int (*proc_map_fn)(const struct perf_mmap *map, void *context);

/**
 * proc_maps_scan() - Parse a list of mappings.
 * @read: Gives the text.
 * @source: Passed to @read.
 * @buffer: Holds a mapping's name during its visit.
 * @size: Of @buffer, at least 128. A name that does not fit is cut short.
 * @visit: Gets each mapping.
 * @context: Passed to @visit.
 *
 * Return: 0, the visitor's result, or the negative one of @read.
 */
int proc_maps_scan(proc_read_fn read, void *source, char *buffer, size_t size, proc_map_fn visit,
		   void *context);

/* The PROCMAP_QUERY request of Linux 6.11 to an open maps file, which older headers lack. */
struct proc_map_query {
	u64 size, flags, addr;
	u64 start, end, rights, page_size, offset, inode;
	u32 major, minor;
	u32 name_size, build_id_size;
	u64 name, build_id;
};

#define PROC_MAP_QUERY	_IOWR('f', 17, struct proc_map_query)

/* The answer to a query. Its name is PROC_MAPS_NO_NAME too if none was asked for. */
struct perf_mmap proc_map_from_query(const struct proc_map_query *query);

#endif /* PMU_USER_PERFDATA_PROC_MAPS_H */

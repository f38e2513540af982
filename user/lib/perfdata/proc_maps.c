// SPDX-License-Identifier: GPL-2.0
#include "user/lib/perfdata/proc_maps.h"

#include <sys/mman.h>

#define QUERY_SHARED	8

/* Passes the separator too. */
static u64 take_number(const char **text, unsigned int base)
{
	const char *at = *text;
	u64 value = 0;

	for (; (*at >= '0' && *at <= '9') || (*at >= 'a' && *at <= 'f'); at++)
		value = value * base + (*at <= '9' ? *at - '0' : *at - 'a' + 10);
	*text = at + !!*at;
	return value;
}

/* "START-END rwxp OFFSET MAJOR:MINOR INODE   NAME" */
static int visit_line(const char *line, proc_map_fn visit, void *context)
{
	struct perf_mmap map = { .flags = MAP_PRIVATE };

	map.start = take_number(&line, 16);
	map.len = take_number(&line, 16) - map.start;
	for (; *line && *line != ' '; line++) {
		map.prot |= (*line == 'r' ? PROT_READ : 0) | (*line == 'w' ? PROT_WRITE : 0) |
			    (*line == 'x' ? PROT_EXEC : 0);
		if (*line == 's')
			map.flags = MAP_SHARED;
	}
	line += !!*line;
	map.pgoff = take_number(&line, 16);
	map.major = take_number(&line, 16);
	map.minor = take_number(&line, 16);
	map.inode = take_number(&line, 10);
	while (*line == ' ')
		line++;
	map.filename = *line ? line : PROC_MAPS_NO_NAME;
	return visit(&map, context);
}

int proc_maps_scan(proc_read_fn read, void *source, char *buffer, size_t size, proc_map_fn visit,
		   void *context)
{
	bool in_cut_line = false;
	size_t held = 0;
	long got;

	while ((got = read(source, buffer + held, size - 1 - held)) > 0) {
		char *line = buffer, *end = buffer + held + got, *newline;
		int result = 0;

		while (!result && (newline = memchr(line, '\n', end - line))) {
			*newline = '\0';
			result = in_cut_line ? 0 : visit_line(line, visit, context);
			in_cut_line = false;
			line = newline + 1;
		}
		held = end - line;
		if (held == size - 1) {
			*end = '\0';
			result = in_cut_line ? 0 : visit_line(line, visit, context);
			in_cut_line = true;
			held = 0;
		}
		if (result)
			return result;
		memmove(buffer, line, held);
	}
	return (int)got;
}

struct perf_mmap proc_map_from_query(const struct proc_map_query *query)
{
	return (struct perf_mmap){
		.start = query->start,
		.len = query->end - query->start,
		.pgoff = query->offset,
		.major = query->major,
		.minor = query->minor,
		.inode = query->inode,
		.prot = query->rights & (PROT_READ | PROT_WRITE | PROT_EXEC),
		.flags = query->rights & QUERY_SHARED ? MAP_SHARED : MAP_PRIVATE,
		.filename = query->name_size ? (const char *)(uintptr_t)query->name :
					       PROC_MAPS_NO_NAME,
	};
}

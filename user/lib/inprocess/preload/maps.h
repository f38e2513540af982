/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The process's mappings, kept from window to window.
 *
 * The calls that change them are logged as the program makes them. What the C library
 * maps by itself is found when an address is missed, and anything else when the table
 * expires. A table therefore never vouches that a page can be read.
 */
#ifndef PMU_USER_PRELOAD_MAPS_H
#define PMU_USER_PRELOAD_MAPS_H

#include "user/lib/perfdata/proc_maps.h"

enum mapping_kind {
	MAPPING_UNKNOWN,	/* something has changed here */
	MAPPING_PRIVATE,
	MAPPING_STACK,		/* the first thread's */
	MAPPING_SHARED,		/* or a device's, for all that is known */
	MAPPING_CLOCKS,		/* the vDSO's data, which the kernel keeps changing */
};

struct mapping {
	u64 start, end, offset, inode;
	u32 major, minor;
	u32 name;		/* where it starts in the table's names; 0 for none */
	u8 prot, flags, kind;
	bool announced;
};

/* All zeros at first. It serves one window at a time. */
struct map_table {
	struct mapping *mappings;	/* sorted */
	char *names;
	size_t count, mappings_size, names_used, names_size;
	u64 changes_seen, born;
	bool complete;			/* all of /proc's list has been read into it */

	/* Of this window. */
	u32 tid;
	long fd;
	bool reloaded, unannounced;
	struct mapping guess;
	char text[PROC_MAPS_BUFFER_SIZE];
};

enum map_change {
	MAP_CHANGE_UNKNOWN,
	MAP_CHANGE_ANONYMOUS,	/* new private memory */
	MAP_CHANGE_RIGHTS,
};

/* After a call that has changed mappings. Any context. */
void maps_log(enum map_change change, const void *start, size_t size, int prot);

/* Makes every table start afresh. Any context. */
void maps_log_all(void);

void maps_begin_window(struct map_table *table, u32 tid);

/* Returns false if pmu-user could not be told of a mapping that the window used. */
bool maps_end_window(struct map_table *table);

/**
 * maps_find() - Look an address up, and tell pmu-user of its mapping if that is news.
 * @table: The table.
 * @addr: The address.
 * @prot: What the thread is about to need. A mapping that lacks it is looked up afresh.
 *
 * Return: The mapping, valid until the next call; or NULL if there is none, or no telling.
 */
const struct mapping *maps_find(struct map_table *table, u64 addr, int prot);

/* Negative if nothing is mapped at @addr; otherwise whether reading it would not wait. */
int maps_residence(u64 addr);

#endif /* PMU_USER_PRELOAD_MAPS_H */

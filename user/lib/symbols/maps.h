/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The address spaces and thread names of a recording, as they stand after the
 * records applied so far. Running out of memory ends the program with a message.
 */
#ifndef PMU_USER_SYMBOLS_MAPS_H
#define PMU_USER_SYMBOLS_MAPS_H

#include "user/lib/perfdata/record.h"
#include "user/lib/symbols/space.h"

/* The process that owns the kernel's mappings, as in perf's records. */
#define MAPS_KERNEL_PID		U32_MAX

/* What maps_code() finds at an address. */
struct code {
	const u8 *bytes;	/* valid as long as the image cache; NULL if absent */
	size_t size;		/* to the end of the mapping or of the file */
	struct image *image;	/* NULL if nothing is mapped */
	u64 offset;		/* in the file, for image_symbol() */
};

struct maps;

/**
 * maps_new() - Start with no process.
 * @images: Supplies the files, and must outlive the result.
 *
 * Return: The empty set.
 */
struct maps *maps_new(struct image_cache *images);

/**
 * maps_free() - Forget every process.
 * @maps: The set, or NULL.
 */
void maps_free(struct maps *maps);

/**
 * maps_apply() - Follow an MMAP, MMAP2, COMM, FORK or EXIT record; ignore others.
 * @maps: The set.
 * @record: A parsed record. Give them in order of time.
 *
 * A new mapping replaces what it overlaps, a fork copies the address space, and
 * an exec empties it. A process is forgotten when its last thread exits, so
 * withhold EXIT records to look addresses up afterwards.
 */
void maps_apply(struct maps *maps, const struct perf_record *record);

/* As maps_apply() does for an MMAP2 record of the host. */
void maps_add_mmap(struct maps *maps, const struct perf_mmap *map);

/**
 * maps_add() - Map a range, in place of whatever it overlaps.
 * @maps: The set.
 * @pid: The process.
 * @mapping: Is copied.
 */
void maps_add(struct maps *maps, u32 pid, const struct mapping *mapping);

/**
 * maps_read_proc() - Replace a process's mappings with those in /proc/PID/maps.
 * @maps: The set.
 * @pid: A live process.
 *
 * Return: 0, or a negative errno.
 */
int maps_read_proc(struct maps *maps, u32 pid);

/**
 * maps_generation() - A number that changes whenever any mapping does.
 * @maps: The set.
 *
 * Return: The number, for callers that cache what they looked up.
 */
u64 maps_generation(const struct maps *maps);

/**
 * maps_find() - The mapping at an address, in the process or else in the kernel.
 * @maps: The set.
 * @pid: The process.
 * @addr: The address.
 *
 * Return: The mapping, valid until the set changes; NULL if there is none.
 */
const struct mapping *maps_find(struct maps *maps, u32 pid, u64 addr);

/**
 * maps_code() - The bytes at an address.
 * @maps: The set.
 * @pid: The process.
 * @addr: The address.
 * @code: Receives as much as is known.
 *
 * Return: IMAGE_OK, or why there are no bytes.
 */
enum image_status maps_code(struct maps *maps, u32 pid, u64 addr, struct code *code);

/**
 * maps_comm() - A thread's name.
 * @maps: The set.
 * @tid: The thread.
 *
 * Return: Text from the recording, valid until the set changes; NULL if unknown.
 */
const char *maps_comm(struct maps *maps, u32 tid);

/**
 * maps_pid() - The process of a thread.
 * @maps: The set.
 * @tid: The thread.
 *
 * Return: Its id; @tid itself if no record names the thread.
 */
u32 maps_pid(struct maps *maps, u32 tid);

#endif /* PMU_USER_SYMBOLS_MAPS_H */

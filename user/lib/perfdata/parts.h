/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Inside the reader: the files data.0, data.1... that "perf record --threads" writes
 * beside "data". Each holds the bare records of one ring, and marks no rounds.
 */
#ifndef PMU_USER_PERFDATA_PARTS_H
#define PMU_USER_PERFDATA_PARTS_H

#include "user/lib/perfdata/stream.h"

struct perf_part {
	char *name;
	bool ended;		/* set by the caller, */
	u64 newest;		/* as is the latest time that it has read here */
	u64 newest_last_turn;
	u64 safe_until;
	struct perf_stream stream;
};

struct perf_parts {
	struct perf_part **list;
	size_t count;
	u64 size;		/* of all, in bytes */
	u64 position;		/* the bytes read, as of the last turn */
	bool incomplete;	/* there is none, or a number is missing */
	struct perf_part *current;
	unsigned int turn_left;
};

/* Returns 0 or -1; @parts, zeroed at first, needs closing either way. */
int perf_parts_open(struct perf_parts *parts, const char *folder, struct failure *why);
void perf_parts_close(struct perf_parts *parts);
void perf_parts_rewind(struct perf_parts *parts);

/**
 * perf_parts_pick() - Choose where the next record is read.
 * @parts: The parts. Unless the caller notes times, they come one after another.
 * @safe_until: Is raised to a time before which no part has anything left.
 *
 * Return: The part that is furthest behind, or NULL once all have ended.
 */
struct perf_part *perf_parts_pick(struct perf_parts *parts, u64 *safe_until);

#endif /* PMU_USER_PERFDATA_PARTS_H */

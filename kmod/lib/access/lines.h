/* SPDX-License-Identifier: GPL-2.0 */
/* The cache lines that one window touches, and what the first touch of each showed. */
#ifndef PMU_EXT_ACCESS_LINES_H
#define PMU_EXT_ACCESS_LINES_H

#include "kmod/lib/access/op.h"

/* Each may cost a trip to memory, so this bounds a window's time. */
#define IBS_MAX_LINES		128
#define IBS_LINE_SLOTS		256

struct ibs_line {
	const u8 *bytes;
	s16 cycles;		/* of the first touch */
	bool hitm;
	bool stored;
	bool touched;		/* by the thread, not just to load the TLB */
};

struct ibs_lines {
	const struct ibs_request *request;
	bool timed;
	unsigned int count;
	struct ibs_line lines[IBS_MAX_LINES];
	u8 slots[IBS_LINE_SLOTS];	/* a hash table of indices, counted from 1 */
	u64 tlb[16];			/* numbers of pages touched lately */
};

/**
 * ibs_lines_start() - Begin a window.
 * @lines: The set, which this empties.
 * @request: Says whether to time lines and to infer HITM.
 */
void ibs_lines_start(struct ibs_lines *lines, const struct ibs_request *request);

/**
 * ibs_lines_touch() - Note an access, before the engine makes it.
 * @lines: The set.
 * @access: The access.
 *
 * Return: What it costs.
 */
struct ibs_touch ibs_lines_touch(struct ibs_lines *lines, const struct engine_access *access);

/**
 * ibs_lines_full() - Whether another instruction's lines might not fit.
 * @lines: The set.
 *
 * Return: True if the window should end.
 */
static inline bool ibs_lines_full(const struct ibs_lines *lines)
{
	return lines->count > IBS_MAX_LINES - 4;
}

/**
 * ibs_lines_finish() - End a window, and let other CPUs know of its stores.
 * @lines: The set.
 */
void ibs_lines_finish(struct ibs_lines *lines);

#endif /* PMU_EXT_ACCESS_LINES_H */

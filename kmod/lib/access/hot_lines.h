/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Infers which lines a thread keeps in L1, which timing often cannot: with some
 * CPU mitigations the interrupt itself empties that cache. The lines that windows
 * touch pass through a model of the smallest common L1, 64 sets of 8 ways.
 */
#ifndef PMU_EXT_ACCESS_HOT_LINES_H
#define PMU_EXT_ACCESS_HOT_LINES_H

#include "kmod/lib/portable.h"

#define HOT_LINES_SETS		64
#define HOT_LINES_WAYS		8

/* One CPU's. All zeros is empty. */
struct hot_lines {
	struct hot_line {
		u32 tag : 30;
		u32 hits : 2;
	} sets[HOT_LINES_SETS][HOT_LINES_WAYS];		/* most recent first */
};

/**
 * hot_lines_touch() - Note a window's first touch of a line.
 * @hot: The model.
 * @owner: Differs between threads, and between events that may run the same stretch.
 * @line: Linear address divided by the line size.
 *
 * Return: True if the line has stayed in the model for several windows that touched it.
 */
bool hot_lines_touch(struct hot_lines *hot, u64 owner, u64 line);

#endif /* PMU_EXT_ACCESS_HOT_LINES_H */

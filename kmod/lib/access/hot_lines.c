// SPDX-License-Identifier: GPL-2.0
#include "kmod/lib/access/hot_lines.h"
#include "kmod/lib/mix.h"

/*
 * Windows see few of a thread's accesses, so a line of a working set n times the
 * size of L1 is still there by chance once in n. Several hits in a row are rare.
 */
#define MIN_HITS	3

bool hot_lines_touch(struct hot_lines *hot, u64 owner, u64 line)
{
	struct hot_line *set = hot->sets[line % HOT_LINES_SETS];
	struct hot_line touched = { .tag = mix64(line ^ mix64(owner)) >> 34 };
	struct hot_line moving = touched;
	unsigned int way;

	for (way = 0; way < HOT_LINES_WAYS; way++) {
		struct hot_line found = set[way];

		set[way] = moving;
		if (found.tag == touched.tag) {
			set[0].hits = min_t(u32, found.hits + 1, MIN_HITS);
			break;
		}
		moving = found;
	}
	return set[0].hits == MIN_HITS;
}

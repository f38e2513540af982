/* SPDX-License-Identifier: GPL-2.0 */
/* One line of progress on standard error, only on a terminal and only for long work. */
#ifndef PMU_USER_PROGRESS_H
#define PMU_USER_PROGRESS_H

#include "kmod/lib/portable.h"

struct progress {
	const char *label;
	u64 total;
	u64 next_ms;
	bool enabled;
	bool drawn;
};

/**
 * progress_start() - Begin a piece of work.
 * @progress: The state to set up.
 * @label: What is being done, such as "reading".
 * @total: Bytes to do, or 0 if that is not known.
 * @prints: The work prints to standard output as it goes. The line is then left
 *          out unless that goes to a file, since a terminal or a pager would mix the two.
 */
void progress_start(struct progress *progress, const char *label, u64 total, bool prints);

/**
 * progress_update() - Redraw the line if it is due; cheap enough for every record.
 * @progress: The state.
 * @done: Bytes done so far.
 */
void progress_update(struct progress *progress, u64 done);

/**
 * progress_clear() - Erase the line, at the end or before a message.
 * @progress: The state. A later update draws the line again.
 */
void progress_clear(struct progress *progress);

#endif /* PMU_USER_PROGRESS_H */

/* SPDX-License-Identifier: GPL-2.0 */
/* A recording's records in order of time, each with the address spaces of its moment. */
#ifndef PMU_USER_SYMBOLS_REPLAY_H
#define PMU_USER_SYMBOLS_REPLAY_H

#include "user/lib/perfdata/file.h"
#include "user/lib/symbols/maps.h"
#include "user/lib/util/progress.h"

struct replay {
	struct perf_file *file;
	struct image_cache *images;
	struct maps *maps;
	struct progress progress;
};

/**
 * replay_start() - Begin, with progress on a terminal.
 * @replay: The state to set up.
 * @file: A reader opened with PERF_FILE_ORDERED, which stays the caller's.
 * @symfs: As for image_cache_new().
 * @label: As for progress_start().
 * @prints: Likewise.
 */
void replay_start(struct replay *replay, struct perf_file *file, const char *symfs,
		  const char *label, bool prints);

/* As perf_file_next(). The record has been applied to the maps. */
int replay_next(struct replay *replay, struct perf_record *record, struct failure *why);

/* Releases the maps and images. */
void replay_release(struct replay *replay);

#endif /* PMU_USER_SYMBOLS_REPLAY_H */

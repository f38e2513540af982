// SPDX-License-Identifier: GPL-2.0
#include "user/lib/symbols/replay.h"

void replay_start(struct replay *replay, struct perf_file *file, const char *symfs,
		  const char *label, bool prints)
{
	replay->file = file;
	replay->images = image_cache_new(symfs);
	replay->maps = maps_new(replay->images);
	progress_start(&replay->progress, label, perf_file_info(file)->size, prints);
}

int replay_next(struct replay *replay, struct perf_record *record, struct failure *why)
{
	int found = perf_file_next(replay->file, record, why);

	if (found <= 0) {
		progress_clear(&replay->progress);
		return found;
	}
	image_cache_follow(replay->images, perf_file_info(replay->file));
	maps_apply(replay->maps, record);
	progress_update(&replay->progress, perf_file_position(replay->file));
	return found;
}

void replay_release(struct replay *replay)
{
	progress_clear(&replay->progress);
	maps_free(replay->maps);
	image_cache_free(replay->images);
}

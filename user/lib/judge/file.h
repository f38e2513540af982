/* SPDX-License-Identifier: GPL-2.0 */
/* Puts a whole recording before the judge. */
#ifndef PMU_USER_JUDGE_FILE_H
#define PMU_USER_JUDGE_FILE_H

#include "user/lib/judge/judge.h"
#include "user/lib/symbols/replay.h"

struct judged_file {
	struct replay replay;
	struct kernel_text *kernel;
	struct judge *judge;
};

/**
 * judge_file() - Judge every sample of a recording, with progress on a terminal.
 * @judged: Receives the judge, also after a failure.
 * @file: A reader opened with PERF_FILE_ORDERED.
 * @path: From which it was opened.
 * @symfs: As for image_cache_new().
 * @why: Receives the cause of a failure.
 *
 * Return: 0, or -1 if the file is damaged, once all that was readable is judged.
 *	It ends early if judge_lacks() a library.
 */
int judge_file(struct judged_file *judged, struct perf_file *file, const char *path,
	       const char *symfs, struct failure *why);

/**
 * judge_file_release() - Release the judge, its report and the executables.
 * @judged: From judge_file().
 */
void judge_file_release(struct judged_file *judged);

#endif /* PMU_USER_JUDGE_FILE_H */

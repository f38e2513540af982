/* SPDX-License-Identifier: GPL-2.0 */
/* As much of perf script as perf2bolt and llvm-profgen ask for. */
#ifndef PMU_USER_EXPORT_SCRIPT_H
#define PMU_USER_EXPORT_SCRIPT_H

#include "user/lib/perfdata/file.h"

/* The options as perf takes them; NULL for one that was not given. */
struct script_options {
	const char *fields;
	const char *pids;
	bool mmap_events;
	bool task_events;
	bool hide_frames;
};

/* Prints @file, opened with PERF_FILE_ORDERED, on standard output. Returns 0 or -1. */
int script_print(struct perf_file *file, const struct script_options *options,
		 struct failure *why);

#endif /* PMU_USER_EXPORT_SCRIPT_H */

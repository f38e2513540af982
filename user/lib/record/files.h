/* SPDX-License-Identifier: GPL-2.0 */
/* The files of a recording, one after another: their names, and when one has had its turn. */
#ifndef PMU_USER_RECORD_FILES_H
#define PMU_USER_RECORD_FILES_H

#include "user/lib/record/options.h"

struct record_files {
	const struct record_output *output;
	const char *recorder;	/* or NULL */
	char **names;		/* of the finished files that are kept, oldest first */
	size_t nr_names;
	u64 begun_at;		/* the present file */
};

/* Returns the next file's writer, or NULL. */
struct perf_writer *record_files_begin(struct record_files *files, struct failure *why);

/* Whether the present file is as large or as old as --switch-output allows. */
bool record_files_due(const struct record_files *files, const struct perf_writer *writer);

/* Closes the writer. Returns the file's name, valid until the next is finished, or NULL. */
const char *record_files_finish(struct record_files *files, struct perf_writer *writer,
				struct failure *why);

void record_files_release(struct record_files *files);

#endif /* PMU_USER_RECORD_FILES_H */

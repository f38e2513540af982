// SPDX-License-Identifier: GPL-2.0
#include <stdio.h>
#include <unistd.h>

#include "user/lib/record/files.h"
#include "user/lib/util/must.h"
#include "user/lib/util/now.h"

#define STAMP_NS	(10 * NS_PER_MS)

struct perf_writer *record_files_begin(struct record_files *files, struct failure *why)
{
	const struct record_output *output = files->output;
	struct perf_writer *writer = perf_writer_open(output->path, output->cmdline, why);
	struct perf_writer_options format = output->format;

	format.recorder = files->recorder;
	if (writer)
		perf_writer_configure(writer, &format);
	files->begun_at = now_ns(CLOCK_MONOTONIC);
	return writer;
}

bool record_files_due(const struct record_files *files, const struct perf_writer *writer)
{
	const struct perf_writer_totals *totals = perf_writer_totals(writer);
	const struct record_output *output = files->output;

	if (output->switch_seconds)
		return (now_ns(CLOCK_MONOTONIC) - files->begun_at) / NS_PER_SECOND >=
		       output->switch_seconds;
	/* What every file begins with must not make it due by itself. */
	return output->switch_size && totals->bytes >= output->switch_size &&
	       (totals->samples || totals->aux_bytes);
}

/* As perf has it: PATH.YYYYMMDDhhmmss and hundredths, in local time. No file is replaced. */
static char *stamped_name(const char *path)
{
	for (u64 now = now_ns(CLOCK_REALTIME);; now += STAMP_NS) {
		time_t seconds = (time_t)(now / NS_PER_SECOND);
		char stamp[32], *name;
		struct tm local;

		strftime(stamp, sizeof(stamp), "%Y%m%d%H%M%S", localtime_r(&seconds, &local));
		if (asprintf(&name, "%s.%s%02llu", path, stamp, now % NS_PER_SECOND / STAMP_NS) < 0)
			must(NULL);
		if (access(name, F_OK))
			return name;
		free(name);
	}
}

static void remember(struct record_files *files, char *name)
{
	u64 limit = files->output->max_files;

	if (files->nr_names && files->nr_names >= limit) {
		if (limit)
			unlink(files->names[0]);
		free(files->names[0]);
		memmove(files->names, files->names + 1, --files->nr_names * sizeof(name));
	}
	files->names = must(reallocarray(files->names, files->nr_names + 1, sizeof(name)));
	files->names[files->nr_names++] = name;
}

const char *record_files_finish(struct record_files *files, struct perf_writer *writer,
				struct failure *why)
{
	const char *path = files->output->path;
	char *name, *target;
	int err;

	if (perf_writer_close(writer, why))
		return NULL;
	if (!files->output->timestamped)
		return path;
	name = stamped_name(path);
	/* A link goes on leading to the file that is being written. */
	target = realpath(path, NULL);
	err = rename(target ?: path, name);
	if (err)
		failure_set(why, "cannot rename %s to %s: %m", path, name);
	free(target);
	if (err) {
		free(name);
		return NULL;
	}
	remember(files, name);
	return name;
}

void record_files_release(struct record_files *files)
{
	while (files->nr_names)
		free(files->names[--files->nr_names]);
	free(files->names);
}

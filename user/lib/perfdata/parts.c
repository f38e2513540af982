// SPDX-License-Identifier: GPL-2.0
#include <dirent.h>
#include <fnmatch.h>
#include <stdio.h>

#include "user/lib/perfdata/parts.h"
#include "user/lib/util/must.h"

/* A ring is almost in order, so a turn of so many records serves as perf's rounds do. */
#define RECORDS_PER_TURN	16

static int is_part(const struct dirent *entry)
{
	return !fnmatch("data.+([0-9])", entry->d_name, FNM_EXTMATCH);
}

static int open_part(struct perf_parts *parts, const char *folder, const char *name,
		     struct failure *why)
{
	struct perf_part *part = must(calloc(1, sizeof(*part)));
	char path[PATH_MAX + NAME_MAX + 1];

	parts->incomplete |= strtoul(name + strlen("data."), NULL, 10) != parts->count;
	parts->list[parts->count++] = part;
	part->name = must(strdup(name));
	snprintf(path, sizeof(path), "%s/%s", folder, name);
	if (perf_stream_open(&part->stream, path, why) ||
	    perf_stream_make_seekable(&part->stream, why))
		return fail(why, "%s: %s", name, why->text);
	parts->size += part->stream.size;
	return 0;
}

int perf_parts_open(struct perf_parts *parts, const char *folder, struct failure *why)
{
	struct dirent **names;
	int count = scandir(folder, &names, is_part, versionsort), err = 0;

	if (count < 0)
		return fail(why,
			    "is one part of a recording in several files: name their directory");
	parts->list = must(calloc(count + 1, sizeof(void *)));
	parts->incomplete = !count;
	for (int i = 0; i < count; i++) {
		err = err ?: open_part(parts, folder, names[i]->d_name, why);
		free(names[i]);
	}
	free(names);
	return err;
}

void perf_parts_close(struct perf_parts *parts)
{
	for (size_t i = 0; i < parts->count; i++) {
		perf_stream_close(&parts->list[i]->stream);
		free(parts->list[i]->name);
		free(parts->list[i]);
	}
	free(parts->list);
}

void perf_parts_rewind(struct perf_parts *parts)
{
	parts->current = NULL;
	parts->position = 0;
	for (size_t i = 0; i < parts->count; i++) {
		struct perf_part *part = parts->list[i];

		part->ended = false;
		part->newest = 0;
		part->newest_last_turn = 0;
		part->safe_until = 0;
		perf_stream_start(&part->stream, 0, U64_MAX);
	}
}

struct perf_part *perf_parts_pick(struct perf_parts *parts, u64 *safe_until)
{
	struct perf_part *part = parts->current;

	if (part && !part->ended && --parts->turn_left)
		return part;
	if (part) {
		part->safe_until = part->newest_last_turn;
		part->newest_last_turn = part->newest;
	}
	part = NULL;
	parts->position = 0;
	for (size_t i = 0; i < parts->count; i++) {
		struct perf_part *other = parts->list[i];

		parts->position += other->stream.offset;
		if (!other->ended && (!part || other->safe_until < part->safe_until))
			part = other;
	}
	if (part)
		*safe_until = part->safe_until;
	parts->current = part;
	parts->turn_left = RECORDS_PER_TURN;
	return part;
}

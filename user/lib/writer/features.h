/* SPDX-License-Identifier: GPL-2.0 */
/* Inside the writer: what a recording says about its events, its files and this machine. */
#ifndef PMU_USER_WRITER_FEATURES_H
#define PMU_USER_WRITER_FEATURES_H

#include <stdio.h>

#include "user/lib/perfdata/format.h"

struct written_event {
	struct perf_event_attr attr;
	char *name;
	u64 *ids;
	size_t nr_ids;
};

struct perf_features {
	char *const *cmdline;
	struct written_event *events;
	size_t nr_events;
	struct perf_build_id_entry **build_ids;
	size_t nr_build_ids;
	void *files;			/* a tsearch() tree of the names that were looked at */
	struct perf_section *auxtraces;	/* where the AUXTRACE records are */
	size_t nr_auxtraces;
};

/**
 * perf_features_note_map() - Find the build id of a file that is mapped as code.
 * @features: What is known so far.
 * @header: An MMAP or MMAP2 record.
 *
 * Return: The entry, which is also a BUILD_ID record, if it is new; else NULL.
 */
const struct perf_event_header *perf_features_note_map(struct perf_features *features,
						       const struct perf_event_header *header);

/**
 * perf_features_make() - Lay out one feature.
 * @features: What is known.
 * @feature: Any number below PERF_NR_FEATURES.
 * @size: Receives its size, which may be 0.
 *
 * Return: Its bytes, to be freed, or NULL if the recording has no such feature.
 */
char *perf_features_make(const struct perf_features *features, unsigned int feature, size_t *size);

/**
 * perf_features_release() - Free everything.
 * @features: What is known.
 */
void perf_features_release(struct perf_features *features);

#endif /* PMU_USER_WRITER_FEATURES_H */

/* SPDX-License-Identifier: GPL-2.0 */
/* Inside the writer: what a recording says about its events, its files and this machine. */
#ifndef PMU_USER_WRITER_FEATURES_H
#define PMU_USER_WRITER_FEATURES_H

#include <stdio.h>

#include "uapi/pmu_ext.h"
#include "user/lib/writer/build_ids.h"

#define PERF_WRITER_VERSION	"pmu-user " PMU_EXT_VERSION

struct written_event {
	struct perf_event_attr attr;
	char *name;
	u64 *ids;
	size_t nr_ids;
	bool is_member;		/* of the group of the event before it */
};

struct perf_features {
	char *const *cmdline;
	char version[64];
	struct written_event *events;
	size_t nr_events;
	struct build_ids build_ids;
	struct perf_section *auxtraces;	/* where the AUXTRACE records are */
	size_t nr_auxtraces;
	int compression;		/* the level, or 0 */
	u32 compression_ratio;
};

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

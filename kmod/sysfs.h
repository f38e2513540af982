/* SPDX-License-Identifier: GPL-2.0 */
/* The files by which perf learns a PMU's terms, named events and capabilities. */
#ifndef PMU_EXT_SYSFS_H
#define PMU_EXT_SYSFS_H

#include <linux/device.h>
#include <linux/perf_event.h>

#include "kmod/lib/terms.h"

#define EXT_MAX_TERM_FILES	24

/* A format/ or events/ folder, made from a table of terms. */
struct ext_term_folder {
	struct attribute_group group;
	struct attribute *attrs[EXT_MAX_TERM_FILES + 1];
	struct ext_term_file {
		struct perf_pmu_events_attr file;
		char name[24];
		char text[24];
	} files[EXT_MAX_TERM_FILES];
};

/* Fills in both folders, which must be zeros and static. Returns 0, or -E2BIG. */
int ext_sysfs_describe(const struct term *terms, struct ext_term_folder *format,
		       struct ext_term_folder *events);

/* An element of an attribute array: a file of constant text. */
#define EXT_TEXT(file, text)							\
	(&((struct perf_pmu_events_attr[]) {{					\
		.attr = { .attr = { .name = (file), .mode = 0444 },		\
			  .show = perf_event_sysfs_show },			\
		.event_str = (text),						\
	}})[0].attr.attr)

#endif /* PMU_EXT_SYSFS_H */

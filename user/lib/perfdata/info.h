/* SPDX-License-Identifier: GPL-2.0 */
/* A recording's events and features, as the reader gives them. */
#ifndef PMU_USER_PERFDATA_INFO_H
#define PMU_USER_PERFDATA_INFO_H

#include "user/lib/perfdata/record.h"

/* It stays at one address until the file is closed. */
struct perf_file_event {
	struct perf_event_attr attr;	/* cut or zero-filled to our size */
	/* The same, with what the rest of its group adds to its samples. */
	struct perf_event_attr layout;
	u32 attr_size;			/* the size in the file */
	u64 sig_data, config3;		/* lie beyond the attr of older headers */
	unsigned int index;
	char *name;			/* NULL if the file has none */
	size_t nr_ids;
};

struct perf_file_pmu {
	u32 type;
	char *name;
};

struct perf_file_build_id {
	char *filename;
	u8 id[PERF_BUILD_ID_MAX];
	u8 size;
	bool padded;		/* an old file: size is 20, and a shorter id ends in zeros */
	u16 cpumode;		/* PERF_RECORD_MISC_USER, _KERNEL... */
};

/*
 * What the file says about itself; a string that it lacks is NULL. In pipe mode
 * the leading records are read at open, and later ones may add to the arrays.
 */
struct perf_file_info {
	bool pipe;
	u64 size;		/* in bytes; 0 for a stream */
	char *arch;		/* as uname -m */
	char *cpuid;
	char *cpu_desc;
	char *hostname;
	char *os_release;
	char *version;
	struct perf_file_event **events;
	size_t nr_events;
	struct perf_file_pmu *pmus;
	size_t nr_pmus;
	struct perf_file_build_id *build_ids;
	size_t nr_build_ids;
};

#endif /* PMU_USER_PERFDATA_INFO_H */

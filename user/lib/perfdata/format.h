/* SPDX-License-Identifier: GPL-2.0 */
/* The layout of perf.data, shared by its reader and its writer. */
#ifndef PMU_USER_PERFDATA_FORMAT_H
#define PMU_USER_PERFDATA_FORMAT_H

#include "user/lib/perfdata/record.h"

#define PERF_MAGIC		0x32454c4946524550ULL	/* "PERFILE2" */
#define PERF_PIPE_HEADER_SIZE	16
#define PERF_NR_FEATURES	256
#define PERF_KERNEL_NAME	"[kernel.kallsyms]"

/* A mapping's name as the build ids have it. The kernel's ends in the symbol at its offset. */
static inline const char *perf_plain_name(const char *name)
{
	return strncmp(name, PERF_KERNEL_NAME, strlen(PERF_KERNEL_NAME)) ? name : PERF_KERNEL_NAME;
}

/* perf 6.1 refuses a file with a longer attr, whatever headers we were built with. */
#define PERF_WRITTEN_ATTR_SIZE	PERF_ATTR_SIZE_VER7

struct perf_section {
	u64 offset, size;
};

struct perf_header {
	u64 magic;
	u64 size;			/* a pipe's header ends here */
	u64 attr_size;			/* an attr and the section of its ids */
	struct perf_section attrs;
	struct perf_section data;	/* a section for each feature follows the data */
	struct perf_section event_types;
	u64 features[PERF_NR_FEATURES / 64];
};

enum perf_feature {
	PERF_FEATURE_BUILD_ID		= 2,
	PERF_FEATURE_HOSTNAME		= 3,
	PERF_FEATURE_OS_RELEASE		= 4,
	PERF_FEATURE_VERSION		= 5,
	PERF_FEATURE_ARCH		= 6,
	PERF_FEATURE_NR_CPUS		= 7,
	PERF_FEATURE_CPU_DESC		= 8,
	PERF_FEATURE_CPUID		= 9,
	PERF_FEATURE_CMDLINE		= 11,
	PERF_FEATURE_EVENT_DESC		= 12,
	PERF_FEATURE_NUMA_TOPOLOGY	= 14,
	PERF_FEATURE_BRANCH_STACK	= 15,
	PERF_FEATURE_PMU_MAPPINGS	= 16,
	PERF_FEATURE_GROUP_DESC		= 17,
	PERF_FEATURE_AUXTRACE		= 18,
	PERF_FEATURE_MEM_TOPOLOGY	= 22,
	PERF_FEATURE_CLOCKID		= 23,
	PERF_FEATURE_DIR_FORMAT		= 24,
	PERF_FEATURE_COMPRESSED		= 27,
	PERF_FEATURE_CLOCK_DATA		= 29,
};

/* A build id, in the feature or as a record; the file's name follows. */
struct perf_build_id_entry {
	struct perf_event_header header;
	s32 pid;
	u8 id[PERF_BUILD_ID_MAX];
	u8 size;			/* with PERF_BUILD_ID_HAS_SIZE in misc */
	u8 reserved[3];
};

#define PERF_BUILD_ID_HAS_SIZE	BIT(15)

#endif /* PMU_USER_PERFDATA_FORMAT_H */

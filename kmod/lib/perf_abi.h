/* SPDX-License-Identifier: GPL-2.0 */
/*
 * perf's ABI, whatever the age of the headers that we are built with: include this in
 * place of <linux/perf_event.h>. It adds what we use of the ABI since Linux 4.18. That a
 * name is here says nothing about the running kernel, which refuses what it does not know.
 */
#ifndef PMU_EXT_PERF_ABI_H
#define PMU_EXT_PERF_ABI_H

#ifdef __KERNEL__
#include <uapi/linux/perf_event.h>
#else
#include <linux/perf_event.h>
#endif

/* Enumerators, which the preprocessor cannot test for. Where they exist, these hide them. */
#define PERF_SAMPLE_AUX				(1U << 20)
#define PERF_SAMPLE_CGROUP			(1U << 21)
#define PERF_SAMPLE_DATA_PAGE_SIZE		(1U << 22)
#define PERF_SAMPLE_CODE_PAGE_SIZE		(1U << 23)
#define PERF_SAMPLE_WEIGHT_STRUCT		(1U << 24)

#define PERF_SAMPLE_BRANCH_HW_INDEX		(1U << 17)
#define PERF_SAMPLE_BRANCH_PRIV_SAVE		(1U << 18)

#define PERF_FORMAT_LOST			(1U << 4)

#define PERF_RECORD_AUX_OUTPUT_HW_ID		21

#define PERF_BR_ERET				11
#define PERF_BR_IRQ				12
#define PERF_BR_EXTEND_ABI			15
#define PERF_BR_SPEC_WRONG_PATH			1
#define PERF_BR_PRIV_USER			1
#define PERF_BR_PRIV_KERNEL			2

/* Macros. */
#ifndef PERF_RECORD_MISC_FORK_EXEC
#define PERF_RECORD_MISC_FORK_EXEC		(1 << 13)
#endif

#ifndef PERF_RECORD_MISC_MMAP_BUILD_ID
#define PERF_RECORD_MISC_MMAP_BUILD_ID		(1 << 14)
#endif

#ifndef PERF_PMU_TYPE_SHIFT
#define PERF_PMU_TYPE_SHIFT			32
#endif

#ifndef PERF_ATTR_SIZE_VER7
#define PERF_ATTR_SIZE_VER7			128
#endif

#ifndef PERF_AUX_FLAG_CORESIGHT_FORMAT_RAW
#define PERF_AUX_FLAG_CORESIGHT_FORMAT_RAW	0x100
#endif

#ifndef PERF_SAMPLE_WEIGHT_TYPE
#define PERF_SAMPLE_WEIGHT_TYPE			(PERF_SAMPLE_WEIGHT | PERF_SAMPLE_WEIGHT_STRUCT)
union perf_sample_weight {
	__u64 full;
	struct {
		__u32 var1_dw;
		__u16 var2_w, var3_w;
	};
};
#endif

/* Fields that older headers call reserved, laid over the structures that hold them. */
struct perf_attr_newer {
	__u64 before[5];
	__u64 older_flags : 34, build_id : 1, inherit_thread : 1, remove_on_exec : 1, sigtrap : 1;
};

struct perf_branch_newer {
	__u64 before[2];
	__u64 older_flags : 24, spec : 2, new_type : 4, priv : 3;
};

struct perf_data_src_newer {
	__u64 older_fields : 40, mem_blk : 3, mem_hops : 3;
};

/* As in PERF_NEWER(&entry)->priv or PERF_NEWER(attr)->sigtrap, to read or to write. */
#define PERF_NEWER(pointer) ({									\
	typeof(pointer) __whole = (pointer);							\
	_Generic(__whole,									\
		 struct perf_event_attr * :		(struct perf_attr_newer *)__whole,	\
		 const struct perf_event_attr * :	(const struct perf_attr_newer *)__whole, \
		 struct perf_branch_entry * :		(struct perf_branch_newer *)__whole,	\
		 const struct perf_branch_entry * :	(const struct perf_branch_newer *)__whole, \
		 union perf_mem_data_src * :		(struct perf_data_src_newer *)__whole);	\
})

#endif /* PMU_EXT_PERF_ABI_H */

/* SPDX-License-Identifier: GPL-2.0 */
/* Parsing one perf record, from a file or from a live ring. */
#ifndef PMU_USER_PERFDATA_RECORD_H
#define PMU_USER_PERFDATA_RECORD_H

#include "kmod/lib/perf_abi.h"
#include "kmod/lib/portable.h"

/* Record types that perf adds to the kernel's. */
enum perf_user_record_type {
	PERF_RECORD_HEADER_ATTR		= 64,
	PERF_RECORD_HEADER_EVENT_TYPE	= 65,
	PERF_RECORD_HEADER_TRACING_DATA	= 66,
	PERF_RECORD_HEADER_BUILD_ID	= 67,
	PERF_RECORD_FINISHED_ROUND	= 68,
	PERF_RECORD_ID_INDEX		= 69,
	PERF_RECORD_AUXTRACE_INFO	= 70,
	PERF_RECORD_AUXTRACE		= 71,
	PERF_RECORD_AUXTRACE_ERROR	= 72,
	PERF_RECORD_THREAD_MAP		= 73,
	PERF_RECORD_CPU_MAP		= 74,
	PERF_RECORD_STAT_CONFIG		= 75,
	PERF_RECORD_STAT		= 76,
	PERF_RECORD_STAT_ROUND		= 77,
	PERF_RECORD_EVENT_UPDATE	= 78,
	PERF_RECORD_TIME_CONV		= 79,
	PERF_RECORD_HEADER_FEATURE	= 80,
	PERF_RECORD_COMPRESSED		= 81,
	PERF_RECORD_FINISHED_INIT	= 82,
	PERF_RECORD_COMPRESSED2		= 83,
};

#define PERF_RECORD_MAX_SIZE	65536
#define PERF_BUILD_ID_MAX	20

/* The fields of a sample_id. Each takes 8 bytes. */
#define PERF_SAMPLE_ID_FIELDS							\
	(PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ID | PERF_SAMPLE_STREAM_ID |	\
	 PERF_SAMPLE_CPU | PERF_SAMPLE_IDENTIFIER)

/* In branch_sample_type from Linux 6.8: a word for each entry follows the stack. */
#define PERF_BRANCH_HAS_COUNTERS	BIT(19)

/* From Linux 6.19: a call chain ends with this and a cookie, and such a record has the rest. */
#define PERF_CONTEXT_DEFERRED		((u64)-640)
#define PERF_RECORD_DEFERRED_CHAIN	22

/* Sampled registers: one value for each set bit of the mask, lowest first. */
struct perf_regs {
	u64 abi;		/* PERF_SAMPLE_REGS_ABI_NONE: there are no values */
	u64 mask;
	const u64 *values;
};

/* A sample, or the sample_id that ends another record. Absent fields are 0. */
struct perf_sample {
	u64 fields;		/* the PERF_SAMPLE_* bits of those that are present */
	u64 id;			/* ID or IDENTIFIER */
	u64 ip;
	u32 pid, tid;
	u64 time;
	u64 addr;
	u64 stream_id;
	u32 cpu;
	u64 period;
	const u64 *read;	/* laid out as attr.read_format says */
	u64 nr_read;
	const u64 *callchain;	/* with its PERF_CONTEXT_* markers */
	u64 nr_callchain;
	u64 cookie;		/* if the chain ends with PERF_CONTEXT_DEFERRED */
	const void *raw;	/* only 4-byte aligned */
	u32 raw_size;
	const struct perf_branch_entry *branches;	/* newest first */
	u64 nr_branches;
	const u64 *branch_counters;	/* one word for each, or NULL */
	u64 branch_hw_index;
	struct perf_regs user_regs;
	const void *stack;
	u64 stack_size;		/* the bytes that were really copied */
	u64 weight;		/* WEIGHT, or the first member of WEIGHT_STRUCT */
	u16 weight2, weight3;	/* its other members */
	u64 data_src;
	u64 transaction;
	struct perf_regs intr_regs;
	u64 phys_addr;
	u64 cgroup;
	u64 data_page_size;
	u64 code_page_size;
	const void *aux;
	u64 aux_size;
};

/* MMAP and MMAP2. For MMAP, prot is derived from misc and the rest is 0. */
struct perf_mmap {
	u32 pid, tid;
	u64 start, len, pgoff;
	u32 major, minor;
	u64 inode, inode_generation;
	u32 prot, flags;
	u8 build_id[PERF_BUILD_ID_MAX];	/* in place of the device and inode */
	u8 build_id_size;		/* 0: the record has none */
	const char *filename;
};

struct perf_comm {
	u32 pid, tid;
	bool exec;
	const char *name;
};

/* FORK and EXIT. */
struct perf_task {
	u32 pid, ppid, tid, ptid;
	u64 time;
};

/* AUX: the kernel filled this part of an AUX ring. */
struct perf_aux {
	u64 offset, size, flags;
};

/* AUXTRACE, as it stands after the header: size bytes of trace follow the record. */
struct perf_auxtrace {
	u64 size;
	u64 offset;		/* of the first byte, in the stream of its ring */
	u64 reference;		/* the TSC, or another rising number, when it was copied */
	u32 idx, tid, cpu;	/* the ring; tid or cpu is -1 where it does not apply */
	u32 reserved;
};

struct perf_auxtrace_info {
	u32 type;		/* 1 Intel PT, 3 CoreSight */
	const u64 *priv;
	size_t nr_priv;
};

/* TIME_CONV, as it stands after the header. Older files end after time_zero. */
struct perf_time_conv {
	u64 time_shift, time_mult, time_zero;
	u64 time_cycles, time_mask;
	u8 cap_user_time_zero, cap_user_time_short;
	u8 reserved[6];
};

/* SWITCH and SWITCH_CPU_WIDE; the thread itself is in the sample_id. */
struct perf_switch {
	bool out;
	u32 other_pid, other_tid;	/* SWITCH_CPU_WIDE only */
};

/* CALLCHAIN_DEFERRED: the user frames of the thread's samples that have this cookie. */
struct perf_deferred_chain {
	u64 cookie;
	const u64 *ips;
	u64 nr_ips;
};

/* ITRACE_START. */
struct perf_thread_id {
	u32 pid, tid;
};

struct perf_file_event;

/* Every pointer leads into the bytes that were parsed. Strings end in a NUL. */
struct perf_record {
	const struct perf_event_header *header;
	u32 type;
	u16 misc;
	struct perf_sample sample;
	union {
		struct perf_mmap mmap;
		struct perf_comm comm;
		struct perf_task task;
		struct perf_aux aux;
		struct perf_auxtrace auxtrace;
		struct perf_auxtrace_info auxtrace_info;
		struct perf_time_conv time_conv;
		struct perf_switch context_switch;
		struct perf_thread_id itrace_start;
		struct perf_deferred_chain deferred;
		u64 aux_hw_id;		/* AUX_OUTPUT_HW_ID */
		u64 lost;		/* LOST and LOST_SAMPLES */
	};

	/* Set by the file reader alone. */
	const struct perf_file_event *event;	/* never NULL for a sample */
	u64 offset;		/* in the file; if compressed, that of the enclosing record */
	const char *part;	/* that file, if it is one of a directory's data.N; or NULL */
	u64 payload_offset;	/* AUXTRACE: where its trace starts in the file */
};

/**
 * perf_record_parse() - Parse a record, checking every length in it.
 * @attr: Its event. May be NULL except for a sample; no sample_id is then read.
 * @header: The record: header->size readable bytes, aligned to 8.
 * @record: Receives the fields. For a type not named above, only the sample_id.
 *
 * Return: NULL, or the name of the field that is corrupt.
 */
const char *perf_record_parse(const struct perf_event_attr *attr,
			      const struct perf_event_header *header, struct perf_record *record);

/**
 * perf_record_id() - Find the event id in a record, before its event is known.
 * @attr: Any event of the recording, since all keep the id in the same place.
 * @header: A record of one of the kernel's types.
 * @id: Receives the id.
 *
 * Return: Whether the record holds one.
 */
bool perf_record_id(const struct perf_event_attr *attr, const struct perf_event_header *header,
		    u64 *id);

/**
 * perf_record_name() - The name of a record type, without PERF_RECORD_.
 * @type: Any value.
 *
 * Return: The name, or NULL for an unknown type.
 */
const char *perf_record_name(u32 type);

/**
 * perf_regs_get() - Look up one sampled register.
 * @regs: The registers of a sample.
 * @reg: Its bit in the mask, such as PERF_X86_REG_IP.
 * @value: Receives the value.
 *
 * Return: Whether the sample holds that register.
 */
bool perf_regs_get(const struct perf_regs *regs, unsigned int reg, u64 *value);

#endif /* PMU_USER_PERFDATA_RECORD_H */

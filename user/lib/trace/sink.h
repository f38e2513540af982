/* SPDX-License-Identifier: GPL-2.0 */
/* What comes out of a trace: branches, packets and problems. */
#ifndef PMU_USER_TRACE_SINK_H
#define PMU_USER_TRACE_SINK_H

#include "user/lib/symbols/image.h"

#define TRACE_COMM_SIZE		17
#define TRACE_FLAGS_SIZE	24

/* What a branch is, with the values of perf's PERF_IP_FLAG_*. */
enum trace_flag {
	TRACE_BRANCH		= 1 << 0,
	TRACE_CALL		= 1 << 1,
	TRACE_RETURN		= 1 << 2,
	TRACE_CONDITIONAL	= 1 << 3,
	TRACE_SYSCALL		= 1 << 4,
	TRACE_ASYNC		= 1 << 5,
	TRACE_INTERRUPT		= 1 << 6,
	TRACE_TX_ABORT		= 1 << 7,
	TRACE_BEGIN		= 1 << 8,
	TRACE_END		= 1 << 9,
	TRACE_IN_TX		= 1 << 10,
	TRACE_VMENTRY		= 1 << 11,
};

/* Who ran, where and when. Unknown ids are -1, the name empty, and the time 0. */
struct trace_context {
	u64 time;
	s32 pid, tid, cpu;
	char comm[TRACE_COMM_SIZE];
};

/* An address, and the file that was mapped there at the time, if any. */
struct trace_place {
	u64 addr;
	struct image *image;
	u64 offset;
};

struct trace_branch {
	struct trace_context context;
	unsigned int flags;
	struct trace_place from, to;	/* 0 on the far side of a gap */
	/* Since the last branch that had them; cycles is 0 unless a CYC times this one. */
	u64 insns, cycles;
};

/* A byte of trace. */
struct trace_position {
	s32 cpu, tid;		/* whose AUX ring it came from; one of them is -1 */
	u64 offset;		/* in the trace of that ring */
	u64 file_offset;
};

struct trace_packet {
	struct trace_position position;
	const char *name;
	const char *detail;
	u64 cycles;		/* of a CYC packet */
	u8 source;		/* the CoreSight trace ID, or 0 */
};

enum trace_problem_kind {
	TRACE_NO_CODE,
	TRACE_CORRUPT,
	TRACE_OVERFLOW,		/* the processor dropped packets */
	TRACE_TRUNCATED,	/* the kernel or the recorder dropped trace */
	TRACE_NR_PROBLEM_KINDS
};

/* A stretch of trace that is absent or cannot be decoded. */
struct trace_problem {
	enum trace_problem_kind kind;
	struct trace_position position;
	const char *cause;
	struct trace_place place;	/* TRACE_NO_CODE: the code that is wanted */
};

/* Users embed this. What a call is given is valid until it returns. */
struct trace_sink {
	void (*branch)(struct trace_sink *sink, const struct trace_branch *branch);
	void (*packet)(struct trace_sink *sink, const struct trace_packet *packet);
	void (*problem)(struct trace_sink *sink, const struct trace_problem *problem);
	bool stop;		/* set by the user to end the work early */
};

struct trace_totals {
	const char *format;	/* "intel_pt" or "cs_etm" */
	size_t streams;
	u64 bytes;		/* of trace in the file */
	u64 announced_bytes;	/* by the kernel's AUX records */
	u64 lost_records;	/* of the kernel's, which may have named threads or mappings */
	u64 bytes_done;		/* by all passes so far */
	u64 insns;		/* decoded so far */
};

/**
 * trace_flags_name() - Flags as perf script prints them, such as "tr end  syscall".
 * @flags: Of a branch.
 * @text: Receives the name.
 *
 * Return: @text.
 */
const char *trace_flags_name(unsigned int flags, char text[TRACE_FLAGS_SIZE]);

/**
 * trace_kind_name() - The kind of a branch, whether or not a gap follows it.
 * @flags: Of a branch.
 *
 * Return: "call", "jcc", "tr strt" and so on.
 */
const char *trace_kind_name(unsigned int flags);

#endif /* PMU_USER_TRACE_SINK_H */

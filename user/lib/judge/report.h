/* SPDX-License-Identifier: GPL-2.0 */
/* What the judge is told of an event, and what it finds. */
#ifndef PMU_USER_JUDGE_REPORT_H
#define PMU_USER_JUDGE_REPORT_H

#include "user/lib/isa/disasm.h"
#include "user/lib/symbols/maps.h"

#define JUDGE_MAX_FAULTS	10
#define JUDGE_MAX_PLACES	3

enum judge_check {
	CHECK_SOURCE,
	CHECK_TARGET,
	CHECK_CLASS,
	CHECK_TYPE,
	CHECK_RUN,
	CHECK_IP,
	CHECK_ACCESS,
	CHECK_ADDRESS,
	/* The rest need no executable. */
	CHECK_DATA_SOURCE,
	CHECK_PHYSICAL,
	CHECK_IBS,
	CHECK_REGISTERS,
	CHECK_CALL_CHAIN,
	JUDGE_NR_CHECKS
};

/* Why something was not checked. The values of enum image_status come first. */
enum judge_reason {
	REASON_NONE = IMAGE_OK,
	REASON_FOREIGN = IMAGE_NR_STATUSES,
	REASON_GUEST,
	REASON_EMPTY,
	REASON_INDIRECT,
	REASON_FILTERED,
	REASON_INTERRUPT,
	REASON_SPECULATIVE,
	REASON_REPEATED,
	REASON_SKID,
	REASON_NOT_REPORTED,
	REASON_NO_REGISTERS,
	REASON_OPAQUE_ADDRESS,
	REASON_AFTER_FAULT,
	REASON_DEFERRED,
	REASON_UNKNOWN_INSN,
	REASON_PATCHED,
	JUDGE_NR_REASONS
};

/* The engine promises more than hardware does, such as an ip without skid. */
enum judge_origin {
	ORIGIN_HARDWARE,
	ORIGIN_ENGINE,
	ORIGIN_EITHER,		/* a drop-in name; each sample shows which */
};

struct judge_event {
	const struct perf_event_attr *attr;
	enum judge_origin origin;
	bool ibs;		/* its raw data are IBS op registers */
};

struct judge_count {
	u64 right;
	u64 wrong;
	u64 unchecked;
};

/* An address that a fault is about. */
struct judge_place {
	const char *role;	/* "from", "to"... */
	u64 addr;
	struct image *image;	/* NULL if nothing is mapped */
	u64 offset;		/* in the image */
	char insn[DISASM_TEXT_SIZE];	/* empty without the code */
};

struct judge_fault {
	enum judge_check check;
	u64 sample;		/* counted from 1 */
	u64 offset;		/* of its record, in the recording */
	const char *part;	/* as in struct perf_record */
	u32 pid, tid;
	long entry;		/* in the branch stack, newest first; -1 for none */
	char text[160];
	struct judge_place places[JUDGE_MAX_PLACES];
	unsigned int nr_places;
};

/* A file for want of which checks were not made. */
struct wanted_file {
	struct image *image;
	enum judge_reason reason;
	u64 unchecked;
};

struct judge_report {
	u64 samples;
	u64 entries;
	double min_checked;	/* the percentage of checks that must be made */
	struct judge_count counts[JUDGE_NR_CHECKS];
	u64 reasons[JUDGE_NR_REASONS];
	struct wanted_file **files;	/* the most wanted first */
	size_t nr_files;
	struct judge_fault faults[JUDGE_MAX_FAULTS];
	unsigned int nr_faults;
};

enum judge_verdict {
	VERDICT_RIGHT,
	VERDICT_WRONG,
	VERDICT_UNCHECKED,
	VERDICT_TOO_FEW,	/* of a report: nothing is wrong, but min_checked is missed */
};

static inline bool is_kernel_address(u64 addr)
{
	return addr & BIT_ULL(63);
}

#endif /* PMU_USER_JUDGE_REPORT_H */

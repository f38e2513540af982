/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Judges samples against the code that they describe. Each check of each sample
 * ends as right, as wrong, or as unchecked for a named reason.
 */
#ifndef PMU_USER_JUDGE_H
#define PMU_USER_JUDGE_H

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
	REASON_NOT_X86 = IMAGE_NR_STATUSES,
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
};

struct judge;

/**
 * judge_new() - Start with nothing counted.
 * @maps: The address spaces, which the caller keeps up to date.
 * @arch: The recording machine, as uname -m; NULL for x86-64.
 *
 * Return: The judge.
 */
struct judge *judge_new(struct maps *maps, const char *arch);

/**
 * judge_free() - Release a judge and its report.
 * @judge: The judge.
 */
void judge_free(struct judge *judge);

/**
 * judge_sample() - Make every check that a sample's fields allow.
 * @judge: The judge.
 * @event: The sample's event.
 * @record: The sample.
 */
void judge_sample(struct judge *judge, const struct judge_event *event,
		  const struct perf_record *record);

/**
 * judge_report() - What has been found so far.
 * @judge: The judge.
 *
 * Return: A report that is valid until the next sample.
 */
const struct judge_report *judge_report(struct judge *judge);

/**
 * judge_total() - Add up the counts of all checks.
 * @report: The report.
 *
 * Return: The sums.
 */
struct judge_count judge_total(const struct judge_report *report);

/**
 * judge_verdict() - What a report amounts to.
 * @report: The report.
 *
 * Branches or addresses of which none could be held against code are not made
 * right by the checks that need no code.
 *
 * Return: The verdict.
 */
enum judge_verdict judge_verdict(const struct judge_report *report);

#endif /* PMU_USER_JUDGE_H */

/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What recording Intel PT packets needs beyond an AUX ring, for ext_pt and for
 * a real intel_pt alike. A PMU is given by its folder in sysfs.
 */
#ifndef PMU_USER_RECORD_PT_H
#define PMU_USER_RECORD_PT_H

#include "kmod/lib/perf_abi.h"
#include "kmod/lib/portable.h"

#define PT_AUXTRACE_TYPE	1
#define PT_RECORD_ERROR_SIZE	256

/* The words of an AUXTRACE_INFO record of that type, as perf defines them. */
enum pt_info_word {
	PT_INFO_PMU_TYPE,
	PT_INFO_TIME_SHIFT,
	PT_INFO_TIME_MULT,
	PT_INFO_TIME_ZERO,
	PT_INFO_HAS_TIME_ZERO,
	PT_INFO_TSC_MASK,
	PT_INFO_NORETCOMP_MASK,
	PT_INFO_SWITCH_RECORDS,
	PT_INFO_SNAPSHOT,
	PT_INFO_PER_CPU,
	PT_INFO_MTC_MASK,
	PT_INFO_MTC_PERIOD_MASK,
	PT_INFO_TSC_CTC_N,
	PT_INFO_TSC_CTC_D,
	PT_INFO_CYC_MASK,
	PT_INFO_NONTURBO_RATIO,
	PT_INFO_FILTER_LEN,
	PT_INFO_EVENT_TRACE,
	PT_INFO_NR_WORDS
};

/* One instant on both clocks. */
struct pt_instant {
	u64 tsc;
	u64 ns;
};

struct pt_record {
	u64 info[PT_INFO_NR_WORDS];	/* the body of AUXTRACE_INFO */
	bool own_clock;			/* the kernel offers no TSC conversion */
	struct pt_instant start;
};

/**
 * pt_record_is_pt() - Whether a PMU writes Intel PT packets.
 * @name: The PMU's name.
 *
 * Return: True for ext_pt and intel_pt.
 */
bool pt_record_is_pt(const char *name);

/**
 * pt_record_default_config() - The config that the user's terms then overwrite.
 * @pmu_dir: The PMU.
 *
 * Return: tsc, pt and branch, with MTC packets and a PSB period where offered.
 */
u64 pt_record_default_config(const char *pmu_dir);

/**
 * pt_record_check() - Check an event's terms against its PMU's caps.
 * @pmu_dir: The PMU.
 * @attr: The event.
 * @message: Receives the refusal, a whole line without its newline.
 *
 * Return: True if the PMU offers all that is asked.
 */
bool pt_record_check(const char *pmu_dir, const struct perf_event_attr *attr,
		     char message[PT_RECORD_ERROR_SIZE]);

/**
 * pt_record_start() - Describe a recording, before its events are opened.
 * @pt: Receives the description.
 * @pmu_dir: The PMU.
 * @attr: The PT event.
 * @per_cpu: There is a ring for each CPU, not for each thread.
 * @snapshot: The AUX rings overwrite their oldest data.
 *
 * Context: Sleeps some milliseconds where it must measure the TSC's rate.
 */
void pt_record_start(struct pt_record *pt, const char *pmu_dir,
		     const struct perf_event_attr *attr, bool per_cpu, bool snapshot);

/**
 * pt_record_adjust_attr() - Give an event what the trace's decoder will need.
 * @pt: The recording.
 * @attr: Each event of the recording in turn, the PT event too.
 * @tracking: This event reports the mmap and comm records.
 *
 * Sets the clock, the sample_id fields, context switch records and, unless the
 * user chose one, the PT event's period. Call it last before opening the event.
 */
void pt_record_adjust_attr(const struct pt_record *pt, struct perf_event_attr *attr,
			   bool tracking);

/**
 * pt_record_finish() - Refine the TSC conversion over the whole recording.
 * @pt: The recording, whose info the caller then writes over the first one.
 */
void pt_record_finish(struct pt_record *pt);

/**
 * pt_record_reference() - The reference field for an AUXTRACE record.
 *
 * Context: Any, after the ring's head was read.
 * Return: The TSC, whose top byte the packets lack.
 */
u64 pt_record_reference(void);

#endif /* PMU_USER_RECORD_PT_H */

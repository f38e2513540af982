/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Judges samples against the code that they describe. Each check of each sample
 * ends as right, as wrong, or as unchecked for a named reason.
 */
#ifndef PMU_USER_JUDGE_H
#define PMU_USER_JUDGE_H

#include "user/lib/judge/report.h"
#include "user/lib/symbols/kernel_text.h"

struct judge;

/**
 * judge_new() - Start with nothing counted.
 * @maps: The address spaces, which the caller keeps up to date.
 * @arch: The recording machine, as uname -m. If NULL, the first executable tells.
 *
 * Return: The judge.
 */
struct judge *judge_new(struct maps *maps, const char *arch);

/**
 * judge_free() - Release a judge and its report.
 * @judge: The judge.
 */
void judge_free(struct judge *judge);

/* Lets it check windows that ran in the kernel. @kernel must outlive it. */
void judge_read_kernel(struct judge *judge, struct kernel_text *kernel);

/* A library that the samples need and this build is without, or NULL. */
const char *judge_lacks(const struct judge *judge);

/* Sets the report's min_checked, which is 0 at first. */
void judge_require(struct judge *judge, double percent);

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

/* The percentage of checks that ended as right or wrong; 0 if there are none. */
double judge_checked(const struct judge_report *report);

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

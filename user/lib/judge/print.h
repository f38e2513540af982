/* SPDX-License-Identifier: GPL-2.0 */
/* The judge's findings as text and as JSON. */
#ifndef PMU_USER_JUDGE_PRINT_H
#define PMU_USER_JUDGE_PRINT_H

#include "user/lib/judge/judge.h"

struct json_object;

/**
 * judge_print() - Print the counts, what was not checked, and the faults.
 * @report: The report.
 * @incomplete: The recording could not be read to its end.
 */
void judge_print(const struct judge_report *report, bool incomplete);

/**
 * judge_print_fault() - Print one fault with its instructions.
 * @fault: The fault.
 * @prefix: Starts every line.
 */
void judge_print_fault(const struct judge_fault *fault, const char *prefix);

/**
 * judge_json() - Describe a report for scripts.
 * @report: The report.
 * @damage: Why the recording could not be read to its end, or NULL.
 *
 * Return: A new json-c object.
 */
struct json_object *judge_json(const struct judge_report *report, const char *damage);

#endif /* PMU_USER_JUDGE_PRINT_H */

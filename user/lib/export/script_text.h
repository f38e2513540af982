/* SPDX-License-Identifier: GPL-2.0 */
/* The pieces of perf script's output that perf2bolt and llvm-profgen parse. */
#ifndef PMU_USER_EXPORT_SCRIPT_TEXT_H
#define PMU_USER_EXPORT_SCRIPT_TEXT_H

#include <stdio.h>

#include "user/lib/perfdata/record.h"

/* Prints the rest of the line for a mapping, or for a COMM, FORK or EXIT record. */
void script_print_record(FILE *out, const struct perf_record *record);

/* Prints a line for each frame; the ip stands in for an empty chain. */
void script_print_frames(FILE *out, const struct perf_sample *sample);

/* Prints one entry, without its type and speculation. */
void script_print_branch(FILE *out, const struct perf_branch_entry *entry);

#endif /* PMU_USER_EXPORT_SCRIPT_TEXT_H */

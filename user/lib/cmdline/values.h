/* SPDX-License-Identifier: GPL-2.0 */
/* The values of record's options, as perf writes them. Each gives 0, or -1 with the cause. */
#ifndef PMU_USER_CMDLINE_VALUES_H
#define PMU_USER_CMDLINE_VALUES_H

#include "user/lib/record/options.h"

/* A number from 1 to @limit; @what names it in the failure. */
int value_positive(const char *what, const char *text, u64 limit, u64 *value, struct failure *why);

/* Bytes, with B, K, M or G. */
int value_size(const char *what, const char *text, u64 *bytes, struct failure *why);

int value_ring_sizes(const char *text, struct record_options *options, struct failure *why);
int value_call_graph(const char *text, struct record_options *options, struct failure *why);
int value_clock(const char *text, struct record_options *options, struct failure *why);
int value_delay(const char *text, struct record_options *options, struct failure *why);
int value_switch(const char *text, struct record_output *output, struct failure *why);

/* Adds to the options' pids and, for @threads, to their tids too. The caller frees both. */
int value_tasks(const char *text, bool threads, struct record_options *options,
		struct failure *why);

#endif /* PMU_USER_CMDLINE_VALUES_H */

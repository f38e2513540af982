/* SPDX-License-Identifier: GPL-2.0 */
/* What lies between profile.c and the writer of each format. */
#ifndef PMU_USER_EXPORT_FORMAT_H
#define PMU_USER_EXPORT_FORMAT_H

#include <stdio.h>

#include "user/lib/export/binary.h"

/*
 * A sample comes with its ip, branches and call chain as the binary was linked. Any
 * other address in its half of memory is 0. At least one end of one branch is in the binary.
 */
struct export_format {
	const char *name;
	/* Returns the state for the other calls. */
	void *(*start)(const struct binary *binary, FILE *out);
	/* @gapless: the code between two entries ran straight. Returns 0 or -1. */
	int (*add)(void *state, const struct perf_sample *sample, bool gapless,
		   struct failure *why);
	/* Writes what is left, and releases @state. */
	void (*finish)(void *state);
};

extern const struct export_format bolt_format, profgen_format;

#endif /* PMU_USER_EXPORT_FORMAT_H */

/* SPDX-License-Identifier: GPL-2.0 */
/* How library code tells its caller, in words for the user, what went wrong. */
#ifndef PMU_USER_FAILURE_H
#define PMU_USER_FAILURE_H

#include "kmod/lib/portable.h"

/* The text has no final newline, and is safe to print on a terminal. */
struct failure {
	char text[512];
};

/**
 * failure_set() - Describe a failure.
 * @why: Receives the text, cut to fit, with control characters escaped.
 * @format: As for printf(), so %m names errno. An argument may be @why's text.
 *
 * Keeps errno.
 */
void failure_set(struct failure *why, const char *format, ...) __printf(2, 3);

/* For "return fail(why, ...);": describes a failure and evaluates to -1. */
#define fail(why, ...) (failure_set(why, __VA_ARGS__), -1)

#endif /* PMU_USER_FAILURE_H */

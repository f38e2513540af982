/* SPDX-License-Identifier: GPL-2.0 */
/* The line to use in place of one that is refused. */
#ifndef PMU_USER_CMDLINE_ADVICE_H
#define PMU_USER_CMDLINE_ADVICE_H

#include "user/lib/cmdline/request.h"

/**
 * record_advice() - Change as little as possible, so that a line can be served here.
 * @line: The line.
 * @recorders: As for record_request_new().
 *
 * Return: The new line as a shell takes it, to be freed; NULL if none was found.
 */
char *record_advice(const struct record_line *line, const struct recorder_ops *const *recorders);

#endif /* PMU_USER_CMDLINE_ADVICE_H */

/* SPDX-License-Identifier: GPL-2.0 */
/* What record and the stand-in for perf do with a line, and say about it. */
#ifndef PMU_USER_RECORDING_H
#define PMU_USER_RECORDING_H

#include "user/lib/cmdline/request.h"

/* Says what serves each event. */
void recording_announce(const struct record_request *request);

/* Says why the line is not served, and which would be. Returns the exit status. */
int recording_refuse(const struct record_line *line, const struct record_request *request);

/* Records, or refuses. @argv is noted in the file. Returns the exit status. */
int recording_run(const struct record_line *line, struct record_request *request, char **argv);

#endif /* PMU_USER_RECORDING_H */

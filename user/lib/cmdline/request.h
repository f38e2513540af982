/* SPDX-License-Identifier: GPL-2.0 */
/* What a line of perf record asks for, and the plan that would serve it. */
#ifndef PMU_USER_CMDLINE_REQUEST_H
#define PMU_USER_CMDLINE_REQUEST_H

#include "user/lib/cmdline/line.h"
#include "user/lib/record/plan.h"

enum request_verdict {
	REQUEST_SERVED,
	REQUEST_MALFORMED,	/* a value is bad, or options contradict each other */
	REQUEST_UNSERVED,	/* there is no plan */
	REQUEST_FOR_PERF,	/* there is a plan, but for an option that perf alone honours */
};

struct record_request {
	struct record_options options;
	struct record_plan plan;
	bool quiet, verbose, dry_run;
	enum request_verdict verdict;
	struct failure why;	/* unless it is served */
};

/**
 * record_request_new() - Read a line's options, and plan the recording.
 * @line: The line, which must outlive the request.
 * @recorders: Those that need no module, best first, up to a NULL.
 *
 * Return: The request, with its verdict.
 */
struct record_request *record_request_new(const struct record_line *line,
					  const struct recorder_ops *const *recorders);

void record_request_free(struct record_request *request);

#endif /* PMU_USER_CMDLINE_REQUEST_H */

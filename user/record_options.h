/* SPDX-License-Identifier: GPL-2.0 */
/* The command line of pmu-user record. */
#ifndef PMU_USER_RECORD_OPTIONS_H
#define PMU_USER_RECORD_OPTIONS_H

#include "user/lib/record/plan.h"

struct record_request {
	struct record_options options;
	const char *output;
	bool quiet;
};

/**
 * record_request_parse() - Parse the command line.
 * @request: Zeroed; receives it. The caller frees its arrays of events and pids.
 * @argc: As given to the command.
 * @argv: As given to the command.
 *
 * Context: Ends the program after --help, or with status 2 on bad usage.
 */
void record_request_parse(struct record_request *request, int argc, char **argv);

#endif /* PMU_USER_RECORD_OPTIONS_H */

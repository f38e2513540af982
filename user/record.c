// SPDX-License-Identifier: GPL-2.0
/* pmu-user record. */
#include "user/command.h"
#include "user/recorders.h"
#include "user/recording.h"

static int run_record(int argc, char **argv)
{
	struct record_request *request;
	struct record_line line = {};
	int status;

	record_line_parse(&line, LINE_RECORD, argv, false);
	request = record_request_new(&line, recorders);
	status = recording_run(&line, request, argv);
	record_request_free(request);
	record_line_release(&line);
	return status;
}

static const struct command record_command = {
	.name = "record",
	.summary = "Record branch stacks, data addresses or trace into a perf.data",
	.run = run_record,
};

REGISTER_COMMAND(record_command);

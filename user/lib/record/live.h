/* SPDX-License-Identifier: GPL-2.0 */
/* Recording through perf_event_open: moves what the kernel writes into a perf.data. */
#ifndef PMU_USER_RECORD_LIVE_H
#define PMU_USER_RECORD_LIVE_H

#include "user/lib/writer/writer.h"
#include "user/lib/record/plan.h"

struct live_record {
	struct record_plan *plan;
	const struct record_options *options;
	/* The command, or NULL. It is recorded unless there are pids or all_cpus. */
	char *const *argv;
	/* Has no event yet. Its first failure ends the recording. */
	struct perf_writer *writer;
	/* Called after each round, at least ten times a second. */
	void (*progress)(void *context);
	void *context;

	/* Set on return: the command if it is still to be waited for, else 0 and its status. */
	pid_t running;
	int wait_status;
};

/**
 * live_record_run() - Record until the command ends, or every process has, or a signal comes.
 * @record: What to record, and where to.
 * @why: Receives the cause of a failure.
 *
 * SIGINT, SIGTERM and SIGHUP end the recording, and are passed on to the
 * command. SIGUSR2 takes a snapshot. All four are left blocked, so that the
 * caller can finish the file before it waits for the command.
 *
 * Context: The only thread of the process.
 * Return: 0, also if the writer failed; or -1 if nothing was recorded.
 */
int live_record_run(struct live_record *record, struct failure *why);

#endif /* PMU_USER_RECORD_LIVE_H */

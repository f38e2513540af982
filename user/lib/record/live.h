/* SPDX-License-Identifier: GPL-2.0 */
/* Recording through perf_event_open: moves what the kernel writes into a perf.data. */
#ifndef PMU_USER_RECORD_LIVE_H
#define PMU_USER_RECORD_LIVE_H

#include "user/lib/record/job.h"

/**
 * live_record_run() - Record until the command ends, or every process has, or a signal comes.
 * @job: What to record. Its writer has no event yet.
 * @why: Receives the cause of a failure.
 *
 * SIGINT, SIGTERM and SIGHUP end the recording, and are passed on to the
 * command. SIGUSR2 takes a snapshot, or switches files. All four are left
 * blocked, so that the caller can finish the file before it waits for the command.
 *
 * Context: The only thread of the process.
 * Return: 0, also if the writer failed; or -1 if nothing was recorded.
 */
int live_record_run(struct record_job *job, struct failure *why);

#endif /* PMU_USER_RECORD_LIVE_H */

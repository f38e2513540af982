/* SPDX-License-Identifier: GPL-2.0 */
/* A recording as every recorder sees it: what to record, and where the records go. */
#ifndef PMU_USER_RECORD_JOB_H
#define PMU_USER_RECORD_JOB_H

#include "kmod/lib/access/hitm.h"
#include "user/lib/record/files.h"
#include "user/lib/record/outcome.h"
#include "user/lib/record/recorder.h"
#include "user/lib/util/id_set.h"
#include "user/lib/util/progress.h"

/* For a recorder with more to say in each file than its event and the processes. */
struct record_file_hooks {
	void (*begin)(void *context);	/* declares the events too */
	void (*end)(void *context);
	void *context;
};

struct record_job {
	/* Set by the caller. */
	struct record_plan *plan;
	const struct record_options *options;
	void (*file_written)(const struct record_job *job, const char *name,
			     const struct perf_writer_totals *totals);
	struct progress progress;

	/* Set by the recorder: the command while it is still to be waited for, then its status. */
	pid_t running;
	int wait_status;
	struct record_file_hooks hooks;

	struct outcome *outcome;
	/* Changes in a round that switches files. NULL if that has failed. */
	struct perf_writer *writer;

	/* The rest is the job's own. */
	struct record_files files;
	struct perf_writer_totals earlier;	/* of the finished files */
	struct failure switch_failure;
	u64 start;
	struct id_set tids;			/* of -t: those that still run */
	struct id_set listed;			/* processes whose files this round has listed */
	bool full, terminated;			/* by --max-size: the file, and the command */
	struct hitm_set stored_lines[512];	/* for access.h */
};

/* Opens the first file. After 0, the job needs record_job_close() or record_job_discard(). */
int record_job_open(struct record_job *job, struct failure *why);

/* Prints the closing warnings, and finishes the last file. */
int record_job_close(struct record_job *job, struct failure *why);

/* Gives up a recording that never began. */
void record_job_discard(struct record_job *job);

/* Runs the plan's recorder, if it has one that needs no module. */
int record_job_run_recorder(struct record_job *job, struct failure *why);

/* Starts the time that -D counts. */
void record_job_start_clock(struct record_job *job);

/* Whether -D lets samples be taken now. @change, if not NULL, gets the ns for which that holds. */
bool record_job_in_span(const struct record_job *job, u64 *change);

/* Whether a sample of this thread would be kept now. One that would not need not be taken. */
bool record_job_wants(const struct record_job *job, pid_t tid);

/* Writes a record of the timer. The event's id is filled in here. */
void record_job_emit(struct record_job *job, struct perf_record *record);

/* Writes a record that the kernel has made. */
void record_job_copy(struct record_job *job, const struct perf_event_header *header);

/* Writes what /proc says of the processes that are being recorded. */
void record_job_describe_processes(struct record_job *job);

/* What SIGUSR2 does, for a recorder that catches it itself. */
void record_job_signalled(void);

/* Ends a round, about ten times a second: see perf_writer_round(). False ends the recording. */
bool record_job_round(struct record_job *job);

#endif /* PMU_USER_RECORD_JOB_H */

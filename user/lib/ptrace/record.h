/* SPDX-License-Identifier: GPL-2.0 */
/* The source of samples that needs no module: the engine, run against a traced process. */
#ifndef PMU_USER_PTRACE_RECORD_H
#define PMU_USER_PTRACE_RECORD_H

#include <linux/perf_event.h>
#include <sys/types.h>

#include "user/lib/writer/writer.h"

struct traced_record {
	/* Either or both. Beside @pids the command is not traced, but its end is the end. */
	char *const *argv;
	const pid_t *pids;
	size_t nr_pids;
	/*
	 * A user-only cpu-clock event, so sample_period is in nanoseconds. Its config words
	 * hold ext_lbr's terms. Records are laid out as the kernel would lay them out
	 * for it, and carry @id.
	 */
	const struct perf_event_attr *attr;
	u64 id;
	/* Already has the event. Its first failure ends the recording. */
	struct perf_writer *writer;
	/* Optional. Called after each round, about ten times a second. */
	void (*progress)(void *context);
	void *context;

	/* Set on return: the command's status, as from waitpid(); 0 if there is none. */
	int wait_status;
};

/**
 * traced_record_run() - Sample a command or processes, with their threads and children.
 * @record: What to sample, and where the records go.
 * @why: Receives the cause of a failure.
 *
 * Writes COMM, FORK, EXIT, MMAP2 (with device and inode) and SAMPLE records. It
 * returns when the command has ended, or every process of @record->pids has, or
 * on SIGINT, SIGTERM or SIGHUP; those three are passed on to a command, which is
 * waited for. It handles signals and waits for children itself.
 *
 * Context: The only thread of the process.
 * Return: 0, also if the writer failed; or -1 if nothing was recorded, with
 * @record->wait_status saying 126 or 127 if the command could not be run.
 */
int traced_record_run(struct traced_record *record, struct failure *why);

#endif /* PMU_USER_PTRACE_RECORD_H */

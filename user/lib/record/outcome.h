/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The warnings that end a recording which is empty, thin or skewed. Most follow from the
 * records, whichever recorder made them; a recorder adds what only it knows.
 */
#ifndef PMU_USER_RECORD_OUTCOME_H
#define PMU_USER_RECORD_OUTCOME_H

#include "user/lib/perfdata/proc.h"
#include "user/lib/record/plan.h"
#include "user/lib/writer/writer.h"

struct outcome;

/* Call it as the recording begins. Both arguments must outlive the result. */
struct outcome *outcome_new(const struct record_plan *plan, const struct record_options *options);
void outcome_free(struct outcome *outcome);

/* Give each record of the recording to one of these two. */
void outcome_observe(struct outcome *outcome, const struct perf_record *record);
void outcome_observe_bytes(struct outcome *outcome, const struct perf_event_header *header);

/* Visits each process that a record has named, whether or not it still runs. */
void outcome_walk_processes(const struct outcome *outcome, proc_id_fn visit, void *context);

/**
 * outcome_note() - Say why the samples of a process are missing or lack something.
 * @outcome: The recording's.
 * @pid: The process.
 * @name: Its name, or NULL for the one that the records give.
 * @text: Follows the list of processes that it is said of, and a colon,
 *        as "not dumpable, so ..." does. A process is counted once for a text.
 */
void outcome_note(struct outcome *outcome, pid_t pid, const char *name, const char *text);

/* Adds a warning about the recording as a whole. */
__printf(2, 3) void outcome_warn(struct outcome *outcome, const char *format, ...);

/* Prints the warnings. @command_ended: there is a command, and it has been waited for. */
void outcome_report(struct outcome *outcome, const struct perf_writer_totals *totals,
		    bool command_ended);

#endif /* PMU_USER_RECORD_OUTCOME_H */

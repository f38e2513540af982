/* SPDX-License-Identifier: GPL-2.0 */
/* What a recording is asked to be. A number that was not given is 0. */
#ifndef PMU_USER_RECORD_OPTIONS_H
#define PMU_USER_RECORD_OPTIONS_H

#include <sys/types.h>

#include "user/lib/event/list.h"
#include "user/lib/writer/writer.h"

#define RECORD_FREQUENCY_MAX	U64_MAX
#define RECORD_MAX_SPANS	16
#define RECORD_MAX_RECORDERS	4

struct recorder_ops;

/* Milliseconds from the start, in which samples are taken. */
struct record_span {
	u64 from, to;
};

struct record_output {
	const char *path;
	char *const *cmdline;		/* as the file notes it */
	struct perf_writer_options format;
	u64 max_size;
	bool timestamped;		/* a finished file is renamed to PATH.TIME */
	/* When to finish one file and begin the next, and how many to keep. */
	bool switch_at_signal;
	u64 switch_size, switch_seconds;
	u64 max_files;
};

struct record_options {
	/* What to record. Beside pids or all_cpus, the command only says for how long. */
	char **command;			/* or NULL */
	pid_t *pids;
	size_t nr_pids;
	pid_t *tids;			/* if there are any, only these threads of the pids */
	size_t nr_tids;
	const char *cpus;		/* the argument of -C */
	bool all_cpus;
	bool per_thread;
	bool no_inherit;
	struct record_span spans[RECORD_MAX_SPANS];	/* in order; none means all along */
	size_t nr_spans;

	/* By what means. */
	struct event_list events;
	u64 frequency, period;
	bool strict_frequency;
	bool as_perf;			/* the line was written for perf itself */
	bool no_module;
	const char *terms;		/* for ext_lbr in another event's place, or NULL */
	/* Those that may serve without the module, best first, up to a NULL. */
	const struct recorder_ops *recorders[RECORD_MAX_RECORDERS + 1];

	/* What a sample holds. */
	u64 fields;			/* PERF_SAMPLE_* bits */
	u64 branch_filter;
	u64 intr_regs, user_regs;
	u32 stack_size;
	u16 max_frames;
	bool user_frames_only, kernel_frames_only;
	bool has_clock;
	clockid_t clock;

	/* What else is recorded, and how it is kept. */
	bool all_build_ids;
	bool switch_events;
	bool snapshot;
	size_t pages, aux_pages;
	struct record_output output;
};

#endif /* PMU_USER_RECORD_OPTIONS_H */

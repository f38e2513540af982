/* SPDX-License-Identifier: GPL-2.0 */
/* How pmu-user trace prints, as text or as one JSON object a line. */
#ifndef PMU_USER_TRACE_PRINT_H
#define PMU_USER_TRACE_PRINT_H

#include "user/lib/trace/trace.h"

#define TALLY_NAME_SIZE	32
#define TALLY_MAX_NAMES	128

/* How often each name came up. */
struct tally {
	u64 total;
	size_t nr_names;
	struct tally_entry {
		char name[TALLY_NAME_SIZE];
		u64 count;
	} entries[TALLY_MAX_NAMES];
};

struct trace_summary {
	const struct trace_totals *totals;
	struct tally packets;
	u64 cycles;
	bool decoded;		/* branches were counted, not packets alone */
	struct tally branches;
	u64 starts, ends;
	u64 problems[TRACE_NR_PROBLEM_KINDS];
};

/* Each prints on standard output, except that problems in text go to standard error. */
struct trace_printer {
	void (*branch)(const struct trace_branch *branch);
	void (*packet)(const struct trace_packet *packet);
	void (*problem)(const struct trace_problem *problem);
	void (*summary)(const struct trace_summary *summary);
};

extern const struct trace_printer trace_text_printer, trace_json_printer;

#endif /* PMU_USER_TRACE_PRINT_H */

/* SPDX-License-Identifier: GPL-2.0 */
/* What an event is for, told from its text alone: this machine need not have it. */
#ifndef PMU_USER_EVENT_MEANING_H
#define PMU_USER_EVENT_MEANING_H

#include "user/lib/event/list.h"

enum event_kind {
	EVENT_OTHER,		/* nothing can take its place */
	/* These only pace the samples. */
	EVENT_TIME,
	EVENT_CYCLES,
	EVENT_INSTRUCTIONS,
	EVENT_BRANCHES,
	EVENT_TAKEN_BRANCHES,
	/* These say what a sample is, too. */
	EVENT_EXT_LBR,
	EVENT_IBS_OP,
	EVENT_LOADS,
	EVENT_STORES,
	EVENT_INTEL_PT,
};

struct event_meaning {
	enum event_kind kind;
	const char *native;		/* this CPU's counter of that kind, or NULL */
	bool of_vendor;			/* it was given by a vendor's name or code */
	bool foreign;			/* which perf's tables for this CPU lack */
	char terms[EVENT_TEXT_SIZE];	/* but those that name it or give its rate */
	char modifiers[EVENT_TEXT_SIZE];
	u64 rate;			/* from period= or freq=, else 0 */
	bool freq;
};

void event_meaning(const char *text, struct event_meaning *meaning);

/* How many of them typical code causes in a nanosecond of this machine: an estimate. */
double event_kind_rate(enum event_kind kind);

#endif /* PMU_USER_EVENT_MEANING_H */

/* SPDX-License-Identifier: GPL-2.0 */
/* What the loaded module is asked for on the known loop, and what it must give. */
#ifndef PMU_USER_SELFCHECK_CASES_H
#define PMU_USER_SELFCHECK_CASES_H

#include "user/lib/selfcheck/run.h"

struct trial;

enum known_need {
	NEEDS_NOTHING,
	NEEDS_PHYSICAL,		/* the privilege to see physical addresses */
	NEEDS_REFERENCE,	/* a count of the trigger's events from elsewhere */
	NEEDS_NEIGHBOUR,	/* a second loop, sampled on another CPU */
	NEEDS_TRACE,		/* an AUX ring */
};

struct known_case {
	const char *name;	/* NULL if the event and the filter say it all */
	const char *event;
	const char *filter;	/* as for -j */
	u64 fields;		/* PERF_SAMPLE_*, besides the ip and the thread */
	u64 regs;		/* 0 for all */
	unsigned int depth;	/* of a full stack; 0 for the default */
	unsigned int samples;	/* 0 for a few dozen */
	enum known_need needs;
	bool x86_only;
	/* An empty sample is true too, so most must pass this, if it is set. */
	bool (*is_complete)(const struct trial *trial, const struct perf_sample *sample);
	/* Optional: checks the totals. */
	int (*conclude)(const struct trial *trial, struct failure *why);
};

/* A case that is being run. */
struct trial {
	struct known_run run;
	const struct known_case *spec;
	u64 complete;
	u64 unwanted;		/* loads where stores were asked for, and the reverse */
	u64 periods;
	u64 reference;		/* for NEEDS_REFERENCE, from the caller */
	u64 in_array[2];
	u64 shared_hitms;
	u64 other_hitms;
};

extern const struct known_case known_cases[];
extern const size_t nr_known_cases;

/**
 * trial_init() - Get a case ready for known_run_open(), except for its period.
 * @trial: The state to set up.
 * @spec: The case.
 * @loop: The loop to sample.
 * @why: Receives the cause of a failure.
 *
 * Return: 0 or -1.
 */
int trial_init(struct trial *trial, const struct known_case *spec, const struct known_loop *loop,
	       struct failure *why);

/**
 * trial_has_enough() - Whether sampling may end.
 * @trial: The trial.
 *
 * Return: True once there are enough samples to conclude from.
 */
bool trial_has_enough(const struct trial *trial);

/**
 * trial_conclude() - Check what the samples show together.
 * @trial: A trial whose samples all match the loop.
 * @why: Receives what is amiss.
 *
 * Return: 0 or -1.
 */
int trial_conclude(const struct trial *trial, struct failure *why);

#endif /* PMU_USER_SELFCHECK_CASES_H */

/* SPDX-License-Identifier: GPL-2.0 */
/* One event on the known loop, with every sample judged and matched. */
#ifndef PMU_USER_SELFCHECK_RUN_H
#define PMU_USER_SELFCHECK_RUN_H

#include "user/lib/event/parse.h"
#include "user/lib/judge/judge.h"
#include "user/lib/selfcheck/loop.h"
#include "user/lib/event/ring.h"

struct known_run {
	const struct known_loop *loop;
	struct event_spec spec;
	struct ring ring;
	struct image_cache *images;
	struct maps *maps;
	struct judge *judge;
	/* Optional: sees each sample that matches. */
	void (*observe)(struct known_run *run, const struct perf_sample *sample);

	u64 samples;		/* for a trace, instructions */
	u64 mismatches;
	struct failure first_mismatch;
};

/**
 * known_run_open() - Open an event on the loop; it runs from now on.
 * @run: Its loop, spec and observer are set, and the rest is zero.
 * @trace: The event writes Intel PT, not samples.
 * @why: Receives the cause of a failure.
 *
 * Return: 0, or a negative errno.
 */
int known_run_open(struct known_run *run, bool trace, struct failure *why);

/**
 * known_run_drain() - Check what the event has written since the last call.
 * @run: An open run.
 */
void known_run_drain(struct known_run *run);

/**
 * known_run_close() - Close the event, and release the judge's report.
 * @run: An open run.
 */
void known_run_close(struct known_run *run);

#endif /* PMU_USER_SELFCHECK_RUN_H */

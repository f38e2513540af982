/* SPDX-License-Identifier: GPL-2.0 */
/* Holds samples and trace of the known loop against what the CPU did in it. */
#ifndef PMU_USER_SELFCHECK_MATCH_H
#define PMU_USER_SELFCHECK_MATCH_H

#include "user/lib/selfcheck/loop.h"

/**
 * known_match_sample() - Find a state of the loop that every field of a sample describes.
 * @loop: The loop.
 * @attr: The sample's event.
 * @sample: The sample, which has an ip. It may leave an access out, but not invent one.
 * @why: Receives how the nearest state differs.
 *
 * Return: 0, or -1 if there is no such state.
 */
int known_match_sample(const struct known_loop *loop, const struct perf_event_attr *attr,
		       const struct perf_sample *sample, struct failure *why);

/**
 * known_match_trace() - Decode Intel PT with libipt, and find each burst in the loop's path.
 * @loop: The loop.
 * @trace: Whole bursts.
 * @size: In bytes.
 * @why: Receives the cause of a failure.
 *
 * Return: The number of instructions, or -1.
 */
long known_match_trace(const struct known_loop *loop, void *trace, size_t size,
		       struct failure *why);

#endif /* PMU_USER_SELFCHECK_MATCH_H */

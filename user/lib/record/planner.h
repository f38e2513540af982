/* SPDX-License-Identifier: GPL-2.0 */
/* From the options of a recording to its plan. */
#ifndef PMU_USER_RECORD_PLANNER_H
#define PMU_USER_RECORD_PLANNER_H

#include "user/lib/record/plan.h"

/**
 * record_plan_make() - Find a source for each event, and try it on the kernel.
 * @plan: Receives the events.
 * @options: The options. No event means cycles.
 * @why: Receives the cause of a failure.
 *
 * Nothing stays open, so plans can be made on trial.
 *
 * Return: 0 or -1.
 */
int record_plan_make(struct record_plan *plan, const struct record_options *options,
		     struct failure *why);

#endif /* PMU_USER_RECORD_PLANNER_H */

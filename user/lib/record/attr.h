/* SPDX-License-Identifier: GPL-2.0 */
/* Inside the planner: the options as an event's attributes. */
#ifndef PMU_USER_RECORD_ATTR_H
#define PMU_USER_RECORD_ATTR_H

#include "user/lib/record/plan.h"

/* Sets all but the rate, for samples that hold @fields. */
void record_attr_apply(struct event_spec *spec, const struct record_options *options, u64 fields);

/* Adds the u modifier. */
void record_attr_user_only(struct event_spec *spec);

/*
 * Whether the kernel takes the event: 0 or a negative errno, which is explained in @why. As perf
 * does, it settles the P modifier, and leaves the kernel out where that is not allowed.
 */
int record_attr_probe(struct record_event *event, const struct record_options *options,
		      struct failure *why);

#endif /* PMU_USER_RECORD_ATTR_H */

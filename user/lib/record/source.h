/* SPDX-License-Identifier: GPL-2.0 */
/* Inside the planner: what serves an event. Hardware, else the module, else a recorder. */
#ifndef PMU_USER_RECORD_SOURCE_H
#define PMU_USER_RECORD_SOURCE_H

#include "user/lib/record/plan.h"

/* Adds to @plan what serves @listed: one event, two, or none if an earlier one does. */
int record_source_add(struct record_plan *plan, const struct record_options *options,
		      const struct listed_event *listed, struct failure *why);

#endif /* PMU_USER_RECORD_SOURCE_H */

/* SPDX-License-Identifier: GPL-2.0 */
/* Turns the ring's messages into records, and into warnings of what was missed. */
#ifndef PMU_USER_INPROCESS_COLLECTOR_H
#define PMU_USER_INPROCESS_COLLECTOR_H

#include "user/lib/inprocess/share.h"
#include "user/lib/record/job.h"

struct collector;

/* Call it once @job->running is the command. Exits if memory is short. */
struct collector *collector_new(struct record_job *job, struct share *share);

void collector_drain(struct collector *collector);

/* Drains the rest, and frees the collector. */
void collector_finish(struct collector *collector);

/* Completes "not recorded: ". */
const char *collector_explain(enum program_obstacle obstacle);

#endif /* PMU_USER_INPROCESS_COLLECTOR_H */

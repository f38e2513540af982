/* SPDX-License-Identifier: GPL-2.0 */
/* How many records a recording lost, counting each once. */
#ifndef PMU_USER_PERFDATA_LOSSES_H
#define PMU_USER_PERFDATA_LOSSES_H

#include "user/lib/perfdata/info.h"

/* In the misc of a LOST_SAMPLES record: the user's own filter dropped them. */
#define PERF_LOST_BY_FILTER	BIT(15)

struct perf_losses {
	u64 by_rings;		/* told by the kernel, once the ring has room again */
	u64 by_events;		/* the same losses, as perf reads them off each event at the end */
	u64 by_hardware;
};

static inline void perf_losses_note(struct perf_losses *losses, const struct perf_record *record)
{
	if (record->type == PERF_RECORD_LOST)
		losses->by_rings += record->lost;
	if (record->type != PERF_RECORD_LOST_SAMPLES || (record->misc & PERF_LOST_BY_FILTER))
		return;
	/* What perf makes up has neither a time nor a thread. */
	if (record->event && (record->event->attr.read_format & PERF_FORMAT_LOST) &&
	    !record->sample.time && !record->sample.tid)
		losses->by_events += record->lost;
	else
		losses->by_hardware += record->lost;
}

static inline u64 perf_losses_total(const struct perf_losses *losses)
{
	return MAX(losses->by_rings, losses->by_events) + losses->by_hardware;
}

#endif /* PMU_USER_PERFDATA_LOSSES_H */

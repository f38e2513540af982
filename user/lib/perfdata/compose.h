/* SPDX-License-Identifier: GPL-2.0 */
/* Laying a record out as the kernel would: perf_record_parse() reversed. */
#ifndef PMU_USER_PERFDATA_COMPOSE_H
#define PMU_USER_PERFDATA_COMPOSE_H

#include "user/lib/perfdata/record.h"

union perf_record_buffer {
	struct perf_event_header header;
	u64 words[PERF_RECORD_MAX_SIZE / sizeof(u64) - 1];
};

/**
 * perf_record_compose() - Make a record from its fields.
 * @attr: The event, which says what a sample or a sample_id holds.
 * @record: Its type, misc, sample (without .fields) and the member for that type.
 *          The types are those that struct perf_record has a member for, and
 *          those with no body. comm.exec, context_switch.out and the presence
 *          of mmap.build_id are added to misc. Registers hold a value for each
 *          bit of @attr's mask.
 * @buffer: Receives the record.
 *
 * Return: The record, or NULL if it would be larger than a record can be.
 */
const struct perf_event_header *perf_record_compose(const struct perf_event_attr *attr,
						    const struct perf_record *record,
						    union perf_record_buffer *buffer);

#endif /* PMU_USER_PERFDATA_COMPOSE_H */

/* SPDX-License-Identifier: GPL-2.0 */
/* Inside the reader: events and features, from a file's sections or a pipe's records. */
#ifndef PMU_USER_PERFDATA_META_H
#define PMU_USER_PERFDATA_META_H

#include "user/lib/util/cursor.h"
#include "user/lib/perfdata/info.h"

#define PERF_META_MAX_EVENTS	65536
#define PERF_META_MAX_IDS	(1 << 21)

struct perf_meta {
	struct perf_file_info info;
	void *ids;		/* a tsearch() tree that leads from id to event */
	size_t nr_ids;
};

/**
 * perf_meta_add_event() - Take an event.
 * @meta: What is known so far.
 * @attr: Its attr, of any size, and nothing more.
 * @ids: Its ids. A fault in either is left here.
 */
void perf_meta_add_event(struct perf_meta *meta, struct cursor *attr, struct cursor *ids);

/**
 * perf_meta_wants_feature() - Whether a feature is worth reading.
 * @feature: Its number.
 *
 * Return: Whether perf_meta_add_feature() takes anything from it.
 */
bool perf_meta_wants_feature(unsigned int feature);

/**
 * perf_meta_add_feature() - Take a feature.
 * @meta: What is known so far.
 * @feature: Its number.
 * @in: Its bytes. A fault is left here.
 */
void perf_meta_add_feature(struct perf_meta *meta, u64 feature, struct cursor *in);

/**
 * perf_meta_is_record() - Whether a type of record describes the recording.
 * @type: The type.
 *
 * Return: Whether perf_meta_add_record() takes anything from it.
 */
bool perf_meta_is_record(u32 type);

/**
 * perf_meta_add_record() - Take what a record says about the recording.
 * @meta: What is known so far.
 * @header: Any record.
 *
 * Return: NULL, or the name of the field that is corrupt.
 */
const char *perf_meta_add_record(struct perf_meta *meta, const struct perf_event_header *header);

/**
 * perf_meta_event_of() - Find a record's event.
 * @meta: What is known so far.
 * @header: Any record.
 *
 * Return: The event; NULL for perf's own records, and for a sample of no known event.
 */
const struct perf_file_event *perf_meta_event_of(const struct perf_meta *meta,
						 const struct perf_event_header *header);

/**
 * perf_meta_release() - Free everything.
 * @meta: What is known.
 */
void perf_meta_release(struct perf_meta *meta);

#endif /* PMU_USER_PERFDATA_META_H */

/* SPDX-License-Identifier: GPL-2.0 */
/* A recording's contents as JSON objects, each with a "kind". The caller releases them. */
#ifndef PMU_USER_EXPORT_DESCRIBE_H
#define PMU_USER_EXPORT_DESCRIBE_H

#include "user/lib/util/json_fields.h"
#include "user/lib/perfdata/file.h"

/**
 * perf_describe_file() - Describe where a recording comes from.
 * @file: The reader.
 *
 * Return: An object of kind "file".
 */
struct json_object *perf_describe_file(const struct perf_file *file);

/**
 * perf_describe_build_id() - Describe an entry of the table of build ids.
 * @entry: The entry.
 *
 * Return: An object of kind "build_id".
 */
struct json_object *perf_describe_build_id(const struct perf_file_build_id *entry);

/**
 * perf_describe_event() - Describe an event's attributes.
 * @file: The reader.
 * @event: One of its events.
 *
 * Return: An object of kind "event".
 */
struct json_object *perf_describe_event(const struct perf_file *file,
					const struct perf_file_event *event);

/**
 * perf_describe_record() - Describe the fields that a record holds.
 * @file: The reader.
 * @record: Its last record.
 *
 * Return: An object whose kind is the record's type, such as "SAMPLE".
 */
struct json_object *perf_describe_record(const struct perf_file *file,
					 const struct perf_record *record);

#endif /* PMU_USER_EXPORT_DESCRIBE_H */

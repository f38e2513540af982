// SPDX-License-Identifier: GPL-2.0
#include <search.h>

#include "user/lib/util/array.h"
#include "user/lib/perfdata/format.h"
#include "user/lib/perfdata/meta.h"

#define SIG_DATA_OFFSET		120
#define EVENT_UPDATE_NAME	2

struct id_entry {
	u64 id;
	struct perf_file_event *event;
};

static int compare_ids(const void *a, const void *b)
{
	const struct id_entry *left = a, *right = b;

	return (left->id > right->id) - (left->id < right->id);
}

static struct perf_file_event *find_event(const struct perf_meta *meta, u64 id)
{
	struct id_entry key = { .id = id };
	struct id_entry **found = tfind(&key, &meta->ids, compare_ids);

	return found ? (*found)->event : NULL;
}

static void add_id(struct perf_meta *meta, struct perf_file_event *event, u64 id)
{
	struct id_entry *entry = must(malloc(sizeof(*entry)));
	struct id_entry **slot;

	*entry = (struct id_entry){ .id = id, .event = event };
	slot = must(tsearch(entry, &meta->ids, compare_ids));
	if (*slot != entry)
		free(entry);
	event->nr_ids++;
	meta->nr_ids++;
}

void perf_meta_add_event(struct perf_meta *meta, struct cursor *attr, struct cursor *ids)
{
	struct perf_file_info *info = &meta->info;
	struct perf_file_event *event;

	if (attr->left < PERF_ATTR_SIZE_VER0 || info->nr_events == PERF_META_MAX_EVENTS ||
	    ids->left / sizeof(u64) > PERF_META_MAX_IDS - meta->nr_ids) {
		cursor_reject(ids);
		return;
	}
	event = must(calloc(1, sizeof(*event)));
	memcpy(&event->attr, attr->at, MIN(attr->left, sizeof(event->attr)));
	event->layout = event->attr;
	event->attr_size = attr->left;
	cursor_array(attr, SIG_DATA_OFFSET, 1);
	event->sig_data = cursor_u64(attr);
	event->config3 = cursor_u64(attr);
	event->index = info->nr_events;
	info->events = array_grow(info->events, info->nr_events, sizeof(void *));
	info->events[info->nr_events++] = event;
	while (ids->left >= sizeof(u64))
		add_id(meta, event, cursor_u64(ids));
}

static void replace(char **slot, const char *string)
{
	free(*slot);
	*slot = *string ? must(strdup(string)) : NULL;
}

static const char *take_string(struct cursor *in)
{
	return cursor_string(in, cursor_u32(in));
}

static void take_build_id(struct perf_file_info *info, struct cursor *in)
{
	struct perf_build_id_entry entry = {};
	struct perf_file_build_id *build_id;
	const char *filename;

	cursor_copy(in, &entry, sizeof(entry));
	filename = cursor_string(in, entry.header.size - sizeof(entry));
	if (!(entry.header.misc & PERF_BUILD_ID_HAS_SIZE))
		entry.size = sizeof(entry.id);
	if (entry.size > sizeof(entry.id))
		cursor_reject(in);
	if (in->bad)
		return;
	info->build_ids = array_grow(info->build_ids, info->nr_build_ids, sizeof(*build_id));
	build_id = &info->build_ids[info->nr_build_ids++];
	*build_id = (struct perf_file_build_id){
		.filename = must(strdup(filename)),
		.size = entry.size,
		.padded = !(entry.header.misc & PERF_BUILD_ID_HAS_SIZE),
		.cpumode = entry.header.misc & PERF_RECORD_MISC_CPUMODE_MASK,
	};
	memcpy(build_id->id, entry.id, entry.size);
}

static void take_pmus(struct perf_file_info *info, struct cursor *in)
{
	for (u32 left = cursor_u32(in); left; left--) {
		u32 type = cursor_u32(in);
		const char *name = take_string(in);

		if (in->bad)
			return;
		info->pmus = array_grow(info->pmus, info->nr_pmus, sizeof(*info->pmus));
		info->pmus[info->nr_pmus++] = (struct perf_file_pmu){ type, must(strdup(name)) };
	}
}

static void take_event_names(struct perf_file_info *info, struct cursor *in)
{
	u32 count = cursor_u32(in);
	u32 attr_size = cursor_u32(in);

	for (u32 i = 0; i < count && !in->bad; i++) {
		const char *name;
		u32 nr_ids;

		cursor_array(in, attr_size, 1);
		nr_ids = cursor_u32(in);
		name = take_string(in);
		cursor_array(in, nr_ids, sizeof(u64));
		if (i < info->nr_events)
			replace(&info->events[i]->name, name);
	}
}

/* If one member asks for branch counters, the kernel gives them to the whole group. */
static void take_groups(struct perf_file_info *info, struct cursor *in)
{
	size_t end = 0;

	for (u32 left = cursor_u32(in); left && !in->bad; left--) {
		u64 counters = 0;
		size_t first;

		take_string(in);
		first = cursor_u32(in);
		if (first < end)
			cursor_reject(in);
		end = first + cursor_u32(in);
		for (size_t i = first; i < MIN(end, info->nr_events); i++)
			counters |= info->events[i]->attr.branch_sample_type;
		for (size_t i = first; i < MIN(end, info->nr_events); i++)
			info->events[i]->layout.branch_sample_type |=
				counters & PERF_BRANCH_HAS_COUNTERS;
	}
}

static char **string_of_feature(struct perf_file_info *info, u64 feature)
{
	switch (feature) {
	case PERF_FEATURE_HOSTNAME:
		return &info->hostname;
	case PERF_FEATURE_OS_RELEASE:
		return &info->os_release;
	case PERF_FEATURE_VERSION:
		return &info->version;
	case PERF_FEATURE_ARCH:
		return &info->arch;
	case PERF_FEATURE_CPU_DESC:
		return &info->cpu_desc;
	case PERF_FEATURE_CPUID:
		return &info->cpuid;
	default:
		return NULL;
	}
}

bool perf_meta_wants_feature(unsigned int feature)
{
	struct perf_file_info any;

	return feature == PERF_FEATURE_BUILD_ID || feature == PERF_FEATURE_EVENT_DESC ||
	       feature == PERF_FEATURE_PMU_MAPPINGS || feature == PERF_FEATURE_GROUP_DESC ||
	       string_of_feature(&any, feature);
}

void perf_meta_add_feature(struct perf_meta *meta, u64 feature, struct cursor *in)
{
	char **string = string_of_feature(&meta->info, feature);

	/* perf leaves a feature empty when it cannot find the facts. */
	if (!in->left)
		return;
	if (string)
		replace(string, take_string(in));
	else if (feature == PERF_FEATURE_EVENT_DESC)
		take_event_names(&meta->info, in);
	else if (feature == PERF_FEATURE_PMU_MAPPINGS)
		take_pmus(&meta->info, in);
	else if (feature == PERF_FEATURE_GROUP_DESC)
		take_groups(&meta->info, in);
	while (feature == PERF_FEATURE_BUILD_ID && in->left)
		take_build_id(&meta->info, in);
}

static void take_attr_record(struct perf_meta *meta, struct cursor *in)
{
	struct cursor attr = *in;
	u32 size;

	cursor_u32(&attr);
	size = cursor_u32(&attr) ?: PERF_ATTR_SIZE_VER0;
	attr = (struct cursor){ .at = cursor_array(in, size, 1), .left = size };
	if (attr.at)
		perf_meta_add_event(meta, &attr, in);
}

/* Old pipes name an event by its config, in a field that need not end in a NUL. */
static void take_event_type(struct perf_file_info *info, struct cursor *in)
{
	u64 config = cursor_u64(in);

	for (size_t i = 0; i < info->nr_events && in->left; i++) {
		struct perf_file_event *event = info->events[i];

		if (!event->name && event->attr.config == config) {
			event->name = must(strndup((const char *)in->at, in->left));
			return;
		}
	}
}

static void take_event_update(struct perf_meta *meta, struct cursor *in)
{
	u64 what = cursor_u64(in);
	struct perf_file_event *event = find_event(meta, cursor_u64(in));

	if (event && what == EVENT_UPDATE_NAME)
		replace(&event->name, cursor_string(in, in->left));
}

bool perf_meta_is_record(u32 type)
{
	return type == PERF_RECORD_HEADER_ATTR || type == PERF_RECORD_HEADER_EVENT_TYPE ||
	       type == PERF_RECORD_HEADER_BUILD_ID || type == PERF_RECORD_EVENT_UPDATE ||
	       type == PERF_RECORD_HEADER_FEATURE;
}

const char *perf_meta_add_record(struct perf_meta *meta, const struct perf_event_header *header)
{
	struct cursor in = { .at = (const u8 *)header, .left = header->size };

	if (header->type == PERF_RECORD_HEADER_BUILD_ID) {
		take_build_id(&meta->info, &in);
		return in.bad;
	}
	cursor_array(&in, 1, sizeof(*header));
	if (header->type == PERF_RECORD_HEADER_ATTR)
		take_attr_record(meta, &in);
	else if (header->type == PERF_RECORD_HEADER_EVENT_TYPE)
		take_event_type(&meta->info, &in);
	else if (header->type == PERF_RECORD_EVENT_UPDATE)
		take_event_update(meta, &in);
	else if (header->type == PERF_RECORD_HEADER_FEATURE)
		perf_meta_add_feature(meta, cursor_u64(&in), &in);
	return in.bad;
}

const struct perf_file_event *perf_meta_event_of(const struct perf_meta *meta,
						 const struct perf_event_header *header)
{
	const struct perf_file_event *first, *event = NULL;
	u64 id;

	if (header->type >= PERF_RECORD_HEADER_ATTR || !meta->info.nr_events)
		return NULL;
	first = meta->info.events[0];
	if (meta->info.nr_events == 1)
		return first;
	/* What perf makes up itself has id 0 and the first event's layout. */
	if (perf_record_id(&first->attr, header, &id))
		event = id ? find_event(meta, id) : first;
	return event || header->type == PERF_RECORD_SAMPLE ? event : first;
}

void perf_meta_release(struct perf_meta *meta)
{
	struct perf_file_info *info = &meta->info;

	tdestroy(meta->ids, free);
	for (size_t i = 0; i < info->nr_events; i++) {
		free(info->events[i]->name);
		free(info->events[i]);
	}
	for (size_t i = 0; i < info->nr_pmus; i++)
		free(info->pmus[i].name);
	for (size_t i = 0; i < info->nr_build_ids; i++)
		free(info->build_ids[i].filename);
	free(info->events);
	free(info->pmus);
	free(info->build_ids);
	free(info->arch);
	free(info->cpuid);
	free(info->cpu_desc);
	free(info->hostname);
	free(info->os_release);
	free(info->version);
}

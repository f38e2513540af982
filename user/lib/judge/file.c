// SPDX-License-Identifier: GPL-2.0
#include "user/lib/judge/file.h"
#include "user/lib/util/progress.h"

struct reading {
	struct judged_file *judged;
	struct perf_file *file;
	struct judge_event event;	/* of the last sample */
};

static bool has_pmu(const struct perf_file *file, const char *name)
{
	const struct perf_file_info *info = perf_file_info(file);

	for (size_t i = 0; i < info->nr_pmus; i++)
		if (!strcmp(info->pmus[i].name, name))
			return true;
	return false;
}

static bool may_be_dropin(const struct perf_file *file, const struct perf_event_attr *attr,
			  const char *pmu)
{
	bool cycles = attr->type == PERF_TYPE_HARDWARE && attr->config == PERF_COUNT_HW_CPU_CYCLES;

	if (!has_pmu(file, "ext_lbr"))
		return false;
	if (!(attr->sample_type & PERF_SAMPLE_BRANCH_STACK))
		return cycles || !strcmp(pmu, "ibs_op") || !strcmp(pmu, "cpu");
	/* Without its flags, a real LBR entry looks like one of ours. */
	return cycles && !((attr->branch_sample_type & PERF_SAMPLE_BRANCH_NO_FLAGS) &&
			   (has_pmu(file, "cpu") || has_pmu(file, "cpu_core")));
}

static struct judge_event describe_event(const struct perf_file *file,
					 const struct perf_event_attr *attr)
{
	bool clock = attr->type == PERF_TYPE_SOFTWARE && attr->config <= PERF_COUNT_SW_TASK_CLOCK;
	const char *pmu = perf_file_pmu_name(file, attr->type) ?: "";
	struct judge_event event = {
		.attr = attr,
		.ibs = !strcmp(pmu, "ext_ibs") || !strcmp(pmu, "ibs_op"),
	};

	/* The kernel's clocks give neither branches nor addresses; "record --no-module" does. */
	if (!strcmp(pmu, "ext_lbr") || !strcmp(pmu, "ext_ibs") ||
	    (clock && (attr->sample_type & PERF_SAMPLE_BRANCH_STACK)))
		event.origin = ORIGIN_ENGINE;
	else if (clock || may_be_dropin(file, attr, pmu))
		event.origin = ORIGIN_EITHER;
	return event;
}

static void take_record(struct reading *reading, const struct perf_record *record)
{
	if (record->type != PERF_RECORD_SAMPLE) {
		maps_apply(reading->judged->maps, record);
		return;
	}
	image_cache_follow(reading->judged->images, perf_file_info(reading->file));
	if (reading->event.attr != &record->event->attr)
		reading->event = describe_event(reading->file, &record->event->attr);
	judge_sample(reading->judged->judge, &reading->event, record);
}

int judge_file(struct judged_file *judged, struct perf_file *file, const char *symfs,
	       struct failure *why)
{
	const struct perf_file_info *info = perf_file_info(file);
	struct reading reading = { .judged = judged, .file = file };
	struct perf_record record;
	struct progress progress;
	int status;

	judged->images = image_cache_new(symfs);
	judged->maps = maps_new(judged->images);
	judged->judge = judge_new(judged->maps, info->arch);

	progress_start(&progress, "validating", info->size, false);
	while ((status = perf_file_next(file, &record, why)) > 0) {
		take_record(&reading, &record);
		progress_update(&progress, perf_file_position(file));
	}
	progress_clear(&progress);
	return status;
}

void judge_file_release(struct judged_file *judged)
{
	judge_free(judged->judge);
	maps_free(judged->maps);
	image_cache_free(judged->images);
}

// SPDX-License-Identifier: GPL-2.0
#include <unistd.h>

#include "user/lib/event/open.h"
#include "user/lib/judge/file.h"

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

/*
 * perf core patches its hooks into the scheduler for as long as a thread has an event, and so
 * during every recording. Returns such an event, or -1.
 */
static int patch_as_when_recording(void)
{
	const struct perf_event_attr attr = {
		.type = PERF_TYPE_SOFTWARE,
		.size = sizeof(attr),
		.config = PERF_COUNT_SW_DUMMY,
		.disabled = 1,
	};

	return event_open(&attr, 0, -1, -1);
}

static bool may_have_kernel_windows(const struct judge_event *event)
{
	return event->origin != ORIGIN_HARDWARE && !event->attr->exclude_kernel &&
	       event->attr->sample_type & PERF_SAMPLE_BRANCH_STACK;
}

int judge_file(struct judged_file *judged, struct perf_file *file, const char *path,
	       const char *symfs, struct failure *why)
{
	struct judge_event event = {};
	struct perf_record record;
	int status = 0, patcher = -1;

	replay_start(&judged->replay, file, symfs, "validating", false);
	judged->judge = judge_new(judged->replay.maps, perf_file_info(file)->arch);
	judged->kernel = kernel_text_new(path, perf_file_info(file), judged->replay.maps);
	judge_read_kernel(judged->judge, judged->kernel);
	while (!judge_lacks(judged->judge) &&
	       (status = replay_next(&judged->replay, &record, why)) > 0) {
		if (record.type != PERF_RECORD_SAMPLE)
			continue;
		if (event.attr != &record.event->attr) {
			event = describe_event(file, &record.event->attr);
			if (patcher < 0 && may_have_kernel_windows(&event))
				patcher = patch_as_when_recording();
		}
		judge_sample(judged->judge, &event, &record);
	}
	if (patcher >= 0)
		close(patcher);
	return status;
}

void judge_file_release(struct judged_file *judged)
{
	judge_free(judged->judge);
	kernel_text_free(judged->kernel);
	replay_release(&judged->replay);
}

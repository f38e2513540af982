// SPDX-License-Identifier: GPL-2.0
/* Any bytes as a recording, judged against the executables in ./code. */
#include <assert.h>
#include <json-c/json.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

#include "selftests/fuzz/input_file.h"
#include "user/lib/judge/file.h"
#include "user/lib/judge/print.h"

int LLVMFuzzerTestOneInput(const u8 *data, size_t size);

static void judge(struct perf_file *file)
{
	const struct judge_report *report;
	const struct judge_count *sources;
	struct judged_file judged;
	struct failure why;
	u64 reasons = 0;

	judge_file(&judged, file, "-", "code", &why);
	report = judge_report(judged.judge);
	json_object_put(judge_json(report, NULL));

	/* Every entry is accounted for, and all that is unchecked has a reason. */
	sources = &report->counts[CHECK_SOURCE];
	assert(sources->right + sources->wrong + sources->unchecked == report->entries);
	for (unsigned int reason = REASON_NONE + 1; reason < JUDGE_NR_REASONS; reason++)
		reasons += report->reasons[reason];
	assert(reasons == judge_total(report).unchecked);
	judge_file_release(&judged);
}

int LLVMFuzzerTestOneInput(const u8 *data, size_t size)
{
	struct input_file input = input_file_create(data, size);
	struct perf_file *file;
	struct failure why;

	file = perf_file_open(input.path, PERF_FILE_ORDERED, &why);
	if (file)
		judge(file);
	perf_file_close(file);
	close(input.fd);
	return 0;
}

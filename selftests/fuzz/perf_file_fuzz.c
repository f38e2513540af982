// SPDX-License-Identifier: GPL-2.0
/* Any bytes, through the reader and into dump's descriptions, which must be plain text. */
#include <assert.h>
#include <sys/mman.h>
#include <unistd.h>

#include "selftests/fuzz/input_file.h"
#include "user/lib/export/describe.h"

/* A few bytes of zstd can stand for millions. */
#define MAX_RECORDS	300

static void check_text(const char *text)
{
	for (; *text; text++)
		assert((u8)*text >= ' ' && *text != 0x7f);
}

static void check(struct json_object *description)
{
	check_text(json_object_to_json_string(description));
	json_object_put(description);
}

static void read_records(struct perf_file *file, bool describe)
{
	struct perf_record record;
	struct failure why;
	u8 trace[100];
	int found = 1;

	for (int i = 0; i < MAX_RECORDS && found > 0; i++) {
		found = perf_file_next(file, &record, &why);
		if (found > 0 && describe)
			check(perf_describe_record(file, &record));
		if (found > 0 && record.type == PERF_RECORD_AUXTRACE)
			perf_file_read_at(file, record.payload_offset, trace, sizeof(trace));
	}
	if (found >= 0)
		return;
	check_text(why.text);
	assert(strstr(why.text, "offset"));
}

static void read_file(struct perf_file *file)
{
	const struct perf_file_info *info = perf_file_info(file);

	read_records(file, true);
	check(perf_describe_file(file));
	for (size_t i = 0; i < MIN(info->nr_events, MAX_RECORDS); i++)
		check(perf_describe_event(file, info->events[i]));
	for (size_t i = 0; i < info->nr_build_ids; i++)
		check(perf_describe_build_id(&info->build_ids[i]));
	perf_file_rewind(file, PERF_FILE_ORDERED);
	read_records(file, false);
}

int LLVMFuzzerTestOneInput(const u8 *data, size_t size);

int LLVMFuzzerTestOneInput(const u8 *data, size_t size)
{
	struct input_file input = input_file_create(data, size);
	struct perf_file *file;
	struct failure why;

	file = perf_file_open(input.path, PERF_FILE_SEEKABLE, &why);
	if (file)
		read_file(file);
	else
		check_text(why.text);
	perf_file_close(file);
	close(input.fd);
	return 0;
}

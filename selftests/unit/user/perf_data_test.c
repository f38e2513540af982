// SPDX-License-Identifier: GPL-2.0
/* The writer and the reader against each other, with every length checked by ASan. */
#include <sys/stat.h>

#include "user/lib/perfdata/compose.h"
#include "user/lib/perfdata/file.h"
#include "user/lib/writer/writer.h"

#include "kselftest_harness.h"

#define NR_SAMPLES	20
#define TRACE		"a trace whose length is odd"

static const u64 values[] = { 11, 12, 13, 14 };
static const struct perf_branch_entry branches[] = { { .from = 1 }, { .to = 4 } };

static const struct perf_record full_sample = {
	.type = PERF_RECORD_SAMPLE,
	.sample = {
		.id = 7, .ip = 0x401000, .pid = 5, .tid = 6, .time = 99, .addr = 0x7000, .cpu = 3,
		.read = values, .nr_read = 1, .callchain = values, .nr_callchain = 3,
		.raw = "raw", .raw_size = 3, .branches = branches, .nr_branches = 2,
		.user_regs = { PERF_SAMPLE_REGS_ABI_64, 0, values },
		.intr_regs = { PERF_SAMPLE_REGS_ABI_64, 0, values + 1 },
		.stack = "stack", .stack_size = 5, .weight = 300, .data_src = 0x142,
		.phys_addr = 0x9000, .code_page_size = 4096, .aux = "aux", .aux_size = 3,
	},
};

static struct perf_event_attr attr_with(u64 fields)
{
	return (struct perf_event_attr){
		.sample_type = fields,
		.sample_id_all = 1,
		.sample_regs_user = 0x3,
		.sample_regs_intr = 0x111,
	};
}

/* Parses a copy of just that size, so that any read beyond it is caught. */
static bool parses_at_size(const struct perf_event_attr *attr, const void *record, u16 size)
{
	struct perf_event_header *copy = memcpy(malloc(size), record, size);
	struct perf_record parsed;
	bool sound;

	copy->size = size;
	sound = !perf_record_parse(attr, copy, &parsed);
	free(copy);
	return sound;
}

TEST(any_set_of_fields_comes_back_and_no_shorter_record_passes)
{
	static union perf_record_buffer first, second;

	for (int i = 0; i < 2000; i++) {
		struct perf_event_attr attr = attr_with(random() % PERF_SAMPLE_WEIGHT_STRUCT);
		struct perf_record parsed;

		ASSERT_TRUE(perf_record_compose(&attr, &full_sample, &first));
		ASSERT_FALSE(perf_record_parse(&attr, &first.header, &parsed));
		ASSERT_TRUE(perf_record_compose(&attr, &parsed, &second));
		ASSERT_EQ(0, memcmp(&first, &second, first.header.size));
		ASSERT_EQ(attr.sample_type & PERF_SAMPLE_PHYS_ADDR ? 0x9000U : 0,
			  parsed.sample.phys_addr);
		for (u16 size = sizeof(first.header); size < first.header.size; size += 4)
			ASSERT_FALSE(parses_at_size(&attr, &first, size));
	}
}

TEST(a_record_that_is_too_large_is_refused)
{
	static union perf_record_buffer buffer;
	static const u64 chain[9000];
	struct perf_event_attr attr = attr_with(PERF_SAMPLE_CALLCHAIN);
	struct perf_record record = full_sample;

	record.sample.callchain = chain;
	record.sample.nr_callchain = ARRAY_SIZE(chain);
	EXPECT_FALSE(perf_record_compose(&attr, &record, &buffer));
}

/* Two events of different layouts take turns, and a trace stands in the middle. */
static int write_recording(const char *path)
{
	const struct perf_event_attr attrs[] = {
		attr_with(PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_TIME),
		attr_with(PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_TIME | PERF_SAMPLE_BRANCH_STACK),
	};
	const struct iovec pieces[] = { { TRACE, 4 }, { &TRACE[4], sizeof(TRACE) - 5 } };
	struct failure why;
	struct perf_writer *writer = perf_writer_open(path, NULL, &why);
	struct perf_record record = full_sample;

	perf_writer_add_event(writer, &attrs[0], "first", &values[0], 1);
	perf_writer_add_event(writer, &attrs[1], "second", &values[1], 1);
	for (int i = 0; i < NR_SAMPLES; i++) {
		record.sample.id = values[i % 2];
		record.sample.time = 1 + i;
		perf_writer_compose(writer, &attrs[i % 2], &record);
		if (i == NR_SAMPLES / 2)
			perf_writer_auxtrace(writer, &(struct perf_auxtrace) {}, pieces, 2);
	}
	return perf_writer_close(writer, &why);
}

struct reading {
	int result;
	u64 samples, branches;
	char trace[64];
	struct failure why;
};

static struct reading read_recording(const char *path)
{
	struct reading reading = { .result = -1 };
	struct perf_file *file = perf_file_open(path, PERF_FILE_ORDERED | PERF_FILE_SEEKABLE,
						&reading.why);
	struct perf_record record;

	while (file && (reading.result = perf_file_next(file, &record, &reading.why)) > 0) {
		if (record.type == PERF_RECORD_AUXTRACE)
			perf_file_read_at(file, record.payload_offset, reading.trace,
					  MIN(record.auxtrace.size, sizeof(reading.trace) - 1));
		if (record.type == PERF_RECORD_SAMPLE && record.sample.time == reading.samples + 1)
			reading.samples++;
		reading.branches += record.sample.nr_branches;
	}
	perf_file_close(file);
	return reading;
}

TEST(what_is_written_is_read)
{
	struct reading reading;

	ASSERT_EQ(0, write_recording("whole.data"));
	reading = read_recording("whole.data");
	EXPECT_EQ(0, reading.result);
	EXPECT_EQ((u64)NR_SAMPLES, reading.samples);
	EXPECT_EQ((u64)NR_SAMPLES, reading.branches);
	EXPECT_STREQ(TRACE, reading.trace);
}

TEST(a_file_cut_anywhere_gives_its_whole_records_and_then_the_offset)
{
	u64 before = NR_SAMPLES;
	struct stat st;

	ASSERT_EQ(0, write_recording("cut.data"));
	ASSERT_EQ(0, stat("cut.data", &st));
	for (off_t size = st.st_size - 1; size; size--) {
		struct reading reading;
		char offset[32];

		ASSERT_EQ(0, truncate("cut.data", size));
		reading = read_recording("cut.data");
		snprintf(offset, sizeof(offset), "truncated at offset %#lx", size);
		ASSERT_EQ(-1, reading.result);
		ASSERT_TRUE(strstr(reading.why.text, offset))
			TH_LOG("%s", reading.why.text);
		ASSERT_LE(before - reading.samples, 1U);
		before = reading.samples;
	}
	EXPECT_EQ(0U, before);
}

TEST_HARNESS_MAIN

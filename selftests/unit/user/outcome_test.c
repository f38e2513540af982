// SPDX-License-Identifier: GPL-2.0
/* The closing warnings that no small program brings about, and a reader that lags far behind. */
#include <pthread.h>
#include <sys/mman.h>

#include "user/lib/record/outcome.h"
#include "kselftest_harness.h"

FIXTURE(outcome)
{
	struct record_plan plan;
	struct record_options options;
	struct perf_writer_totals totals;
	struct outcome *outcome;
	char said[1024];
};

FIXTURE_SETUP(outcome)
{
	struct perf_event_attr *attr = &self->plan.events[0].spec.attr;

	self->plan.nr_events = 1;
	attr->sample_type = PERF_SAMPLE_TID | PERF_SAMPLE_BRANCH_STACK;
	attr->branch_sample_type = PERF_SAMPLE_BRANCH_ANY;
	self->outcome = outcome_new(&self->plan, &self->options);
}

FIXTURE_TEARDOWN(outcome)
{
	outcome_free(self->outcome);
}

static void add(struct _test_data_outcome *self, int count, u32 pid, u16 mode, u64 branches)
{
	const struct perf_record record = {
		.type = PERF_RECORD_SAMPLE,
		.misc = mode,
		.sample = { .pid = pid, .nr_branches = branches },
	};

	for (self->totals.samples += count; count; count--)
		outcome_observe(self->outcome, &record);
}

static const char *report(struct _test_data_outcome *self)
{
	int file = memfd_create("warnings", 0), saved = dup(STDERR_FILENO);

	dup2(file, STDERR_FILENO);
	outcome_report(self->outcome, &self->totals, false);
	dup2(saved, STDERR_FILENO);
	return pread(file, self->said, sizeof(self->said) - 1, 0) < 0 ? "?" : self->said;
}

TEST_F(outcome, a_few_empty_stacks_are_no_news)
{
	add(self, 100, 1, PERF_RECORD_MISC_USER, 32);
	add(self, 50, 1, PERF_RECORD_MISC_USER, 0);
	add(self, 3, 2, PERF_RECORD_MISC_USER, 0);
	EXPECT_STREQ("", report(self));
}

TEST_F(outcome, a_process_with_empty_stacks_is_named_among_others)
{
	add(self, 1000, 1, PERF_RECORD_MISC_USER, 32);
	add(self, 30, 2, PERF_RECORD_MISC_USER, 0);
	EXPECT_TRUE(strstr(report(self), "warning: [2]: most branch stacks are empty"));
}

TEST_F(outcome, stacks_that_the_kernel_leaves_empty)
{
	add(self, 10, 1, PERF_RECORD_MISC_USER, 32);
	add(self, 30, 1, PERF_RECORD_MISC_KERNEL, 0);
	EXPECT_TRUE(strstr(report(self), "30 of 40 branch stacks are empty"));
}

TEST_F(outcome, a_note_takes_the_place_of_a_guess_and_counts_a_process_once)
{
	for (int i = 0; i < 10; i++) {
		add(self, 30, 1 + i / 2, PERF_RECORD_MISC_USER, 0);
		outcome_note(self->outcome, 1 + i / 2, "a\033", "the cause");
	}
	EXPECT_TRUE(strstr(report(self), "[3] and 2 more: the cause\n"));
	EXPECT_FALSE(strstr(self->said, "empty") || strchr(self->said, '\033'));
}

TEST_F(outcome, all_samples_lost)
{
	self->totals.lost = 5;
	EXPECT_TRUE(strstr(report(self), "no samples: all were lost"));
}

struct reader {
	FILE *pipe;
	u64 samples, lost;
};

static void *count_records(void *context)
{
	static u64 body[PERF_RECORD_MAX_SIZE / sizeof(u64)];
	struct reader *reader = context;
	struct perf_event_header header;

	if (fread(body, sizeof(u64), 2, reader->pipe) != 2)
		return NULL;
	while (fread(&header, sizeof(header), 1, reader->pipe)) {
		size_t size = header.size - sizeof(header);

		if (fread(body, 1, size, reader->pipe) != size)
			break;
		reader->samples += header.type == PERF_RECORD_SAMPLE;
		reader->lost += header.type == PERF_RECORD_LOST ? body[1] : 0;
	}
	return NULL;
}

TEST_F(outcome, samples_beyond_the_backlog_are_dropped_and_counted)
{
	static struct perf_branch_entry branches[2048];
	const struct perf_event_attr *attr = &self->plan.events[0].spec.attr;
	const struct perf_record sample = {
		.type = PERF_RECORD_SAMPLE,
		.sample = { .branches = branches, .nr_branches = ARRAY_SIZE(branches) },
	};
	const u64 fitting = (PERF_WRITER_BACKLOG_MIB << 20) / sizeof(branches);
	const u64 count = fitting + 100;
	struct reader reader = {};
	struct perf_writer *writer;
	struct failure why;
	pthread_t thread;
	char path[32];
	int ends[2];

	ASSERT_EQ(0, pipe(ends));
	snprintf(path, sizeof(path), "/dev/fd/%d", ends[1]);
	writer = perf_writer_open(path, NULL, &why);
	ASSERT_TRUE(writer);
	close(ends[1]);
	perf_writer_add_event(writer, attr, "event", &(u64){ 1 }, 1);
	for (u64 i = 0; i < count; i++)
		ASSERT_EQ(0, perf_writer_compose(writer, attr, &sample));
	self->totals = *perf_writer_totals(writer);

	reader.pipe = fdopen(ends[0], "r");
	pthread_create(&thread, NULL, count_records, &reader);
	EXPECT_EQ(0, perf_writer_close(writer, &why));
	pthread_join(thread, NULL);
	fclose(reader.pipe);
	EXPECT_GE(reader.samples, fitting - 1);
	EXPECT_GE(reader.lost, 80);
	EXPECT_EQ(count, reader.samples + reader.lost);
	EXPECT_TRUE(strstr(report(self), "samples were dropped while the reader"));
}

TEST_HARNESS_MAIN

// SPDX-License-Identifier: GPL-2.0
/* The rings, with the test in the kernel's part. */
#include "user/lib/event/ring.h"

#include "kselftest_harness.h"

#define SIZE	4096

static struct perf_event_mmap_page page;
static u8 data[SIZE] __aligned(8), aux[SIZE];
static struct ring ring = {
	.page = &page, .data = data, .size = SIZE, .aux = aux, .aux_size = SIZE,
};

struct numbered {
	struct perf_event_header header;
	u64 words[4];
};

static void produce(u64 number)
{
	const struct numbered record = { { 9, 0, sizeof(record) }, { number, 0, 0, ~number } };

	for (size_t i = 0; i < sizeof(record); i++)
		data[page.data_head++ % SIZE] = ((const u8 *)&record)[i];
}

TEST(records_that_wrap_come_whole_and_a_batch_ends)
{
	for (u64 number = 0; number < 1000; number++) {
		const struct numbered *record;

		if (!number)
			produce(number);
		record = (const void *)ring_next(&ring);
		ASSERT_TRUE(record);
		ASSERT_EQ(number, record->words[0]);
		ASSERT_EQ(~number, record->words[3]);
		ASSERT_EQ(number * sizeof(*record), page.data_tail);
		produce(number + 1);
		ASSERT_FALSE(ring_next(&ring));
	}
}

static struct ring_trace take(u64 head)
{
	struct ring_trace trace;

	page.aux_head = head;
	if (ring_aux_peek(&ring, &trace))
		ring_aux_consume(&ring, &trace);
	return trace;
}

TEST(trace_that_wraps_comes_in_two_pieces)
{
	struct ring_trace trace;

	EXPECT_EQ(4000U, take(4000).size);
	EXPECT_EQ(0U, take(4000).size);
	trace = take(4200);
	EXPECT_EQ(4000U, trace.offset);
	EXPECT_EQ(96U, trace.pieces[0].iov_len);
	EXPECT_EQ(104U, trace.pieces[1].iov_len);
	EXPECT_EQ(4200U, page.aux_tail);
}

TEST(a_snapshot_is_what_was_not_overwritten)
{
	ring.overwrite = true;
	EXPECT_EQ(100U, take(100).size);
	EXPECT_EQ(10000U - SIZE, take(10000).offset);
}

TEST(a_snapshot_whose_head_wraps_is_the_whole_ring)
{
	struct ring_trace trace;

	ring.overwrite = true;
	aux[SIZE - 9] = 1;
	trace = take(100);
	EXPECT_EQ((u64)SIZE, trace.size);
	EXPECT_TRUE(trace.pieces[0].iov_base == aux + 100);
	EXPECT_LE(trace.offset + trace.size, take(50).offset);
}

TEST_HARNESS_MAIN

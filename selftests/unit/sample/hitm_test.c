// SPDX-License-Identifier: GPL-2.0
#include <pthread.h>

#include "kmod/lib/access/hitm.h"
#include "kselftest_harness.h"

#define LINE	0x12345

/* Each test runs in a process of its own, and so starts with this empty. */
static struct hitm_set sets[768];
static struct hitm_table table = { sets, ARRAY_SIZE(sets) };

static const struct hitm_window writer = { .time = 1000, .thread = 10, .cpu = 0, .event = 1 };
static const struct hitm_window reader = { .time = 2000, .thread = 11, .cpu = 1, .event = 2 };

static void keep_storing(const struct hitm_window *window, u64 line)
{
	hitm_store(&table, window, line);
	hitm_store(&table, window, line);
}

TEST(a_store_on_another_cpu_is_found_once)
{
	keep_storing(&writer, LINE);
	EXPECT_FALSE(hitm_take(&table, &reader, LINE + 1));
	EXPECT_TRUE(hitm_take(&table, &reader, LINE));
	EXPECT_FALSE(hitm_take(&table, &reader, LINE));
	hitm_store(&table, &writer, LINE);
	EXPECT_TRUE(hitm_take(&table, &reader, LINE));
}

TEST(two_writers_take_the_line_in_turn)
{
	hitm_store(&table, &writer, LINE);
	hitm_store(&table, &reader, LINE);
	EXPECT_TRUE(hitm_take(&table, &writer, LINE));
	hitm_store(&table, &writer, LINE);
	EXPECT_TRUE(hitm_take(&table, &reader, LINE));
}

TEST(not_for_a_line_that_is_only_read)
{
	for (u64 line = 0; line < 100000; line++) {
		ASSERT_FALSE(hitm_take(&table, &writer, line));
		ASSERT_FALSE(hitm_take(&table, &reader, line));
	}
}

TEST(not_for_a_line_set_up_once_even_if_two_events_saw_that)
{
	struct hitm_window second_event = writer;

	second_event.event++;
	hitm_store(&table, &writer, LINE);
	hitm_store(&table, &second_event, LINE);
	EXPECT_FALSE(hitm_take(&table, &reader, LINE));
	hitm_store(&table, &writer, LINE);
	EXPECT_TRUE(hitm_take(&table, &reader, LINE));
}

TEST(not_for_a_thread_that_migrated)
{
	struct hitm_window moved = writer;

	moved.cpu++;
	keep_storing(&writer, LINE);
	EXPECT_FALSE(hitm_take(&table, &moved, LINE));
}

TEST(a_writer_still_counts_under_another_cpus_event)
{
	const struct hitm_window moved = { .thread = writer.thread, .cpu = 2, .event = 3 };

	hitm_store(&table, &writer, LINE);
	hitm_store(&table, &moved, LINE);
	EXPECT_TRUE(hitm_take(&table, &reader, LINE));
}

TEST(not_for_threads_that_share_a_cpu)
{
	struct hitm_window neighbour = reader;

	neighbour.cpu = writer.cpu;
	keep_storing(&writer, LINE);
	EXPECT_FALSE(hitm_take(&table, &neighbour, LINE));
}

TEST(only_for_a_recent_store)
{
	struct hitm_window other = reader;

	keep_storing(&writer, LINE);
	other.time = writer.time + HITM_MAX_AGE_NS + 1;
	EXPECT_FALSE(hitm_take(&table, &other, LINE));
	other.time = writer.time - 1;
	EXPECT_TRUE(hitm_take(&table, &other, LINE));
}

TEST(a_full_table_invents_nothing_and_takes_new_lines)
{
	struct hitm_window window = writer;

	for (u64 line = 0; line < 200000; line += 2) {
		window.time++;
		keep_storing(&window, line);
		ASSERT_TRUE(hitm_take(&table, &reader, line));
		hitm_store(&table, &window, line);
	}
	for (u64 line = 1; line < 200000; line += 2)
		ASSERT_FALSE(hitm_take(&table, &reader, line));
}

TEST(a_torn_entry_is_empty)
{
	keep_storing(&reader, LINE);
	/* Half of another thread's update. */
	for (size_t set = 0; set < ARRAY_SIZE(sets); set++) {
		for (size_t way = 0; way < HITM_WAYS; way++)
			sets[set].ways[way].writer = writer.thread;
	}
	EXPECT_FALSE(hitm_take(&table, &reader, LINE));
}

/* Returns non-NULL if it was ever told that one of its private lines is another's. */
static void *use_private_lines(void *arg)
{
	struct hitm_window window = *(const struct hitm_window *)arg;

	for (u64 i = 0; i < 300000; i++) {
		u64 line = i % 3000 * 2 + window.cpu;

		window.time++;
		keep_storing(&window, line);
		if (hitm_take(&table, &window, line))
			return arg;
	}
	return NULL;
}

TEST(races_for_a_slot_invent_nothing)
{
	pthread_t thread;
	void *result;

	ASSERT_EQ(0, pthread_create(&thread, NULL, use_private_lines, (void *)&writer));
	EXPECT_EQ(NULL, use_private_lines((void *)&reader));
	ASSERT_EQ(0, pthread_join(thread, &result));
	EXPECT_EQ(NULL, result);
}

TEST_HARNESS_MAIN

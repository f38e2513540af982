// SPDX-License-Identifier: GPL-2.0
#include "kmod/lib/access/hot_lines.h"
#include "kmod/lib/mix.h"
#include "kselftest_harness.h"

#define L1_LINES	512

/* The share of random touches among @count lines, @stride apart, that are hot, in percent. */
static unsigned int hot_share(u32 count, u64 stride)
{
	struct hot_lines hot = {};
	unsigned int hits = 0;
	u64 random = 0;

	for (int i = -20000; i < 10000; i++)
		hits += hot_lines_touch(&hot, 1, draw_below(&random, count) * stride) && i >= 0;
	return hits / 100;
}

TEST(what_fits_in_l1_is_hot)
{
	EXPECT_EQ(100, hot_share(1, 1));
	EXPECT_EQ(100, hot_share(L1_LINES, 1));
}

TEST(what_does_not_fit_seldom_is)
{
	EXPECT_LE(hot_share(2 * L1_LINES, 1), 15);
	EXPECT_LE(hot_share(4 * L1_LINES, 1), 2);
	EXPECT_LE(hot_share(32, HOT_LINES_SETS), 2);
}

TEST(each_owner_earns_its_own_hits)
{
	struct hot_lines hot = {};

	for (int i = 0; i < 3; i++) {
		EXPECT_FALSE(hot_lines_touch(&hot, 1, 100));
		EXPECT_FALSE(hot_lines_touch(&hot, 2, 100));
	}
	EXPECT_TRUE(hot_lines_touch(&hot, 1, 100));
	EXPECT_FALSE(hot_lines_touch(&hot, 3, 100));
}

TEST_HARNESS_MAIN

// SPDX-License-Identifier: GPL-2.0
#include "user/lib/inprocess/preload/ledger.h"
#include "user/lib/inprocess/ring.h"

/* A copy tells less than a sample, so a difference of this share of the time is let be. */
#define SLACK_SHARE	32
/* In samples, beside what chance explains. */
#define ARREARS_SLACK	8

/* The standard deviation of a count of ticks that fall at random. */
static s64 deviation(const struct ledger *ledger, u64 period)
{
	s64 count = READ_ONCE(ledger->time[TRUE_TIME]) / (s64)period, root = 0;

	for (s64 bit = 1 << 20; bit; bit >>= 1)
		if ((root + bit) * (root + bit) <= count)
			root += bit;
	return root * (s64)period;
}

static s64 debt(const struct ledger *ledger)
{
	return READ_ONCE(ledger->time[TRUE_TIME]) - READ_ONCE(ledger->time[TICKED_TIME]) -
	       READ_ONCE(ledger->paid);
}

/* The CPU time that one sample stands for, the kernel's share included. */
static s64 worth(const struct ledger *ledger, u64 period)
{
	s64 all = READ_ONCE(ledger->time[TICKED_TIME]) / (s64)period;
	s64 user = READ_ONCE(ledger->time[TICKED_USER_TIME]) / (s64)period;

	return user > 0 && all > user ? (s64)period * all / user : (s64)period;
}

unsigned int ledger_settle(struct ledger *ledger, u64 period)
{
	s64 slack = READ_ONCE(ledger->time[TRUE_TIME]) / SLACK_SHARE;
	s64 owed = debt(ledger), each = worth(ledger, period), extra = 0;

	/* The tick in hand is counted already, so on average the thread is one period ahead. */
	if (owed + 2 * each < -slack)
		extra = -1;
	else if (owed > slack)
		extra = MIN((owed - slack) / each + 1, RING_MAX_COPIES - 1);
	if (extra)
		__atomic_fetch_add(&ledger->paid, extra * each, __ATOMIC_RELAXED);
	return 1 + extra;
}

u64 ledger_arrears(const struct ledger *ledger, u64 period)
{
	s64 owed = debt(ledger), each = worth(ledger, period);

	return owed > ARREARS_SLACK * each + 2 * deviation(ledger, period) ? owed / each : 0;
}

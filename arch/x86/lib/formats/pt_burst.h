/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Writes one window of the engine, a burst, as Intel PT packets.
 *
 * A burst opens with PSB+ and TIP.PGE and closes with FUP and TIP.PGD, so it can
 * be decoded alone, and decoders see a gap between it and the next.
 */
#ifndef PMU_EXT_X86_PT_BURST_H
#define PMU_EXT_X86_PT_BURST_H

#include "arch/x86/lib/x86.h"
#include "uapi/pmu_ext_pt.h"

/* The smallest buffer that a burst may be given. */
#define PT_BURST_MIN_SIZE	256
/* Calls that a compressed return may lie below; libipt remembers no more. */
#define PT_BURST_RETURNS	64
/* Branches that the engine gives at a time. */
#define PT_BURST_BATCH		64

struct perf_event_attr;

/* What the bursts of one stream share, in TSC ticks. All zeros before the first. */
struct pt_burst_clock {
	u64 counted;		/* CYC packets have accounted for the time up to here */
	u64 end;		/* the modelled end of the last burst */
};

struct pt_burst_setup {
	u64 config;		/* of the event; it has passed pt_config_check() */
	u64 tsc;		/* now */
	struct pt_burst_clock clock;
	u8 bus_ratio;		/* the TSC's, so that a cycle decodes as one tick */
	u8 *buffer;
	size_t size;
};

struct pt_burst {
	/* For the stream's next burst, if this one is kept. */
	struct pt_burst_clock clock;
	u32 branches;		/* taken ones */

	u64 config;
	u8 bus_ratio;
	u8 *begin, *pos, *limit;
	u8 *last_psb;
	u64 last_psb_tsc;
	u64 start_tsc;
	u64 last_ip;

	u8 tnt;			/* results not yet sent, below a leading 1 */
	u32 tnt_insns;		/* when the oldest of them was known */

	unsigned int next_return, nr_returns;
	u64 returns[PT_BURST_RETURNS];

	struct engine_branch batch[PT_BURST_BATCH];
};

/**
 * pt_config_check() - Whether the encoder can serve an event's terms.
 * @attr: The event.
 *
 * Return: 0; -EINVAL for a bit or a combination without meaning; -EOPNOTSUPP for
 * a feature that is absent; -ERANGE for a value that caps/ does not list.
 */
int pt_config_check(const struct perf_event_attr *attr);

/**
 * pt_burst_begin() - Open a burst.
 * @burst: Any bytes.
 * @setup: Where and how to write. The burst starts at its TSC value, or just
 *	after the previous burst if that is later.
 * @ip: The first instruction.
 */
void pt_burst_begin(struct pt_burst *burst, const struct pt_burst_setup *setup, u64 ip);

/**
 * pt_burst_room() - How many more branches are sure to fit.
 * @burst: An open burst.
 *
 * Return: The count. At 0 there is still room to close the burst.
 */
unsigned int pt_burst_room(const struct pt_burst *burst);

/**
 * pt_burst_add() - Append the next branch, taken or not.
 * @burst: An open burst with room.
 * @branch: From the engine. Direct jumps may be left out.
 */
void pt_burst_add(struct pt_burst *burst, const struct engine_branch *branch);

/**
 * pt_burst_run() - Append branches until the window ends or the buffer is full.
 * @burst: An open burst.
 * @engine: Started at the burst's first instruction.
 *
 * Return: Why the window ended; PMU_EXT_STOP_ENOUGH for a full buffer.
 */
enum pmu_ext_stop pt_burst_run(struct pt_burst *burst, struct engine *engine);

/**
 * pt_burst_end() - Close a burst.
 * @burst: An open burst.
 * @ip: The first instruction that did not run.
 * @insns: How many did.
 *
 * Return: The burst's size in bytes.
 */
size_t pt_burst_end(struct pt_burst *burst, u64 ip, u32 insns);

#endif /* PMU_EXT_X86_PT_BURST_H */

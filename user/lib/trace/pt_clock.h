/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Follows libipt's block decoder through the packets, to tell the time and
 * the cycles at each branch. libipt keeps its cycle count to itself, and its own
 * time is that of the packets that it has read ahead.
 */
#ifndef PMU_USER_TRACE_PT_CLOCK_H
#define PMU_USER_TRACE_PT_CLOCK_H

#include "user/lib/trace/pt_window.h"

#define PT_PACKET(type)	BIT(ppt_##type)
#define PT_PACKET_TNT	(PT_PACKET(tnt_8) | PT_PACKET(tnt_64))

/* How the recording machine's clocks relate; 0 where that is not known. */
struct pt_rates {
	u64 tsc_per_crystal_n, tsc_per_crystal_d;
	u8 mtc_shift;
	u8 tsc_bus_ratio;
};

/* Zeros with rates and reference set, at first. */
struct pt_clock {
	struct pt_rates rates;
	u64 reference;		/* a TSC value from after the trace was written */
	struct pt_packet_decoder *packets;
	u64 start;		/* of the window, in the stream */

	u64 offset;		/* in the stream, of the next packet */
	u64 tsc;		/* 0 until a TSC packet */
	u64 cycles;		/* while tracing was on */
	bool tracing;
	bool saw_cyc;		/* since the user last cleared it */
	u64 tnt;		/* results read but not yet used; the newest is bit 0 */
	unsigned int nr_tnt;

	bool after_cyc;
	u8 bus_ratio;
	u64 anchor_tsc, anchor_cycles;
	u64 packet_tsc;
	u64 tma_tsc, crystal_ticks;
	u32 crystal, crystal_mask;
};

/**
 * pt_clock_set_window() - Go on in the next window.
 * @clock: The clock.
 * @window: The window, or NULL to release the clock.
 */
void pt_clock_set_window(struct pt_clock *clock, const struct pt_window *window);

/**
 * pt_clock_restart() - Jump to a sync point, after trace that is unreadable or absent.
 * @clock: The clock.
 * @offset: In the stream, within the window.
 */
void pt_clock_restart(struct pt_clock *clock, u64 offset);

/**
 * pt_clock_pass() - Read up to a packet that libipt has just acted on.
 * @clock: The clock.
 * @wanted: PT_PACKET() of each type that it may have.
 * @barriers: Types to stop short of.
 *
 * Return: Whether it was found.
 */
bool pt_clock_pass(struct pt_clock *clock, u32 wanted, u32 barriers);

#endif /* PMU_USER_TRACE_PT_CLOCK_H */

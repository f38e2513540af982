/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Makes branches of ranges of instructions and the gaps between them, by one
 * rule for every format. A range that a gap follows gains BRANCH and END; a gap
 * that a range follows gains BRANCH and BEGIN; no other gap shows.
 */
#ifndef PMU_USER_TRACE_FLOW_H
#define PMU_USER_TRACE_FLOW_H

#include "user/lib/trace/format.h"

/* One processor's instructions. It starts in a gap, as zeros with trace and now set. */
struct trace_flow {
	struct trace *trace;
	struct trace_context now;	/* the decoder keeps its time and CPU */
	bool in_range;
	bool taken;			/* the range ended in a branch that was taken */
	struct trace_branch last;	/* that end, which waits for its target */
};

/**
 * trace_flow_set_thread() - Say who runs from here on.
 * @flow: The flow.
 * @tid: The thread, or -1. Its name and process are looked up now.
 */
void trace_flow_set_thread(struct trace_flow *flow, s32 tid);

/**
 * trace_flow_place() - Look an address up in the running process.
 * @flow: The flow.
 * @addr: The address.
 *
 * Return: Its place.
 */
struct trace_place trace_flow_place(const struct trace_flow *flow, u64 addr);

/**
 * trace_flow_enter() - Begin a range, and give the branch that led to it.
 * @flow: The flow.
 * @first: The range's first instruction.
 */
void trace_flow_enter(struct trace_flow *flow, u64 first);

/**
 * trace_flow_leave() - End the range; a second call corrects the first.
 * @flow: The flow.
 * @last: Its last instruction.
 * @flags: What that instruction is.
 * @taken: Whether it branched.
 */
void trace_flow_leave(struct trace_flow *flow, u64 last, unsigned int flags, bool taken);

/**
 * trace_flow_gap() - Note a discontinuity.
 * @flow: The flow, whose range has been left.
 * @target: Where that range led, or 0 if the trace does not say.
 */
void trace_flow_gap(struct trace_flow *flow, u64 target);

/**
 * trace_flow_report_code() - Report that an instruction cannot be read.
 * @flow: The flow.
 * @stream: Its stream.
 * @offset: In the stream.
 * @addr: The instruction.
 */
void trace_flow_report_code(struct trace_flow *flow, const struct trace_stream *stream, u64 offset,
			    u64 addr);

#endif /* PMU_USER_TRACE_FLOW_H */

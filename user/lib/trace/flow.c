// SPDX-License-Identifier: GPL-2.0
#include "user/lib/trace/flow.h"

void trace_flow_set_thread(struct trace_flow *flow, s32 tid)
{
	flow->now.tid = tid;
	flow->now.pid = (s32)maps_pid(flow->trace->maps, tid);
	strncpy(flow->now.comm, maps_comm(flow->trace->maps, tid) ?: "", TRACE_COMM_SIZE - 1);
}

struct trace_place trace_flow_place(const struct trace_flow *flow, u64 addr)
{
	const struct mapping *mapping = maps_find(flow->trace->maps, flow->now.pid, addr);

	if (!mapping || !addr)
		return (struct trace_place){ .addr = addr };
	return (struct trace_place){
		.addr = addr,
		.image = mapping->image,
		.offset = addr - mapping->start + mapping->offset,
	};
}

static void give_last(struct trace_flow *flow, u64 target)
{
	flow->last.to = trace_flow_place(flow, target);
	flow->trace->sink->branch(flow->trace->sink, &flow->last);
}

void trace_flow_enter(struct trace_flow *flow, u64 first)
{
	if (!flow->in_range)
		flow->last = (struct trace_branch){
			.context = flow->now,
			.flags = TRACE_BRANCH | TRACE_BEGIN,
		};
	if (!flow->in_range || flow->taken)
		give_last(flow, first);
	flow->in_range = true;
	flow->taken = false;
}

void trace_flow_leave(struct trace_flow *flow, u64 last, unsigned int flags, bool taken)
{
	flow->taken = taken;
	flow->last.context = flow->now;
	flow->last.flags = flags;
	flow->last.from = trace_flow_place(flow, last);
	flow->last.insns = 0;
	flow->last.cycles = 0;
}

void trace_flow_gap(struct trace_flow *flow, u64 target)
{
	if (!flow->in_range)
		return;
	flow->in_range = false;
	flow->last.flags |= TRACE_BRANCH | TRACE_END;
	give_last(flow, target);
}

void trace_flow_report_code(struct trace_flow *flow, const struct trace_stream *stream, u64 offset,
			    u64 addr)
{
	struct code code;
	enum image_status status = maps_code(flow->trace->maps, flow->now.pid, addr, &code);

	trace_report(flow->trace, stream, offset, (struct trace_problem){
		.kind = TRACE_NO_CODE,
		.cause = image_status_text(status ?: IMAGE_PAST_END),
		.place = trace_flow_place(flow, addr),
	});
}

const char *trace_kind_name(unsigned int flags)
{
	switch (flags & ~(TRACE_BRANCH | TRACE_END | TRACE_IN_TX)) {
	case 0:
		return "jmp";
	case TRACE_CONDITIONAL:
		return "jcc";
	case TRACE_CALL:
		return "call";
	case TRACE_RETURN:
		return "return";
	case TRACE_CALL | TRACE_SYSCALL:
		return "syscall";
	case TRACE_RETURN | TRACE_SYSCALL:
		return "sysret";
	case TRACE_CALL | TRACE_INTERRUPT:
		return "int";
	case TRACE_RETURN | TRACE_INTERRUPT:
		return "iret";
	case TRACE_CALL | TRACE_ASYNC | TRACE_INTERRUPT:
		return "hw int";
	case TRACE_ASYNC:
		return "async";
	case TRACE_TX_ABORT:
		return "tx abrt";
	case TRACE_CALL | TRACE_VMENTRY:
		return "vmentry";
	case TRACE_BEGIN:
		return "tr strt";
	default:
		return "other";
	}
}

const char *trace_flags_name(unsigned int flags, char text[TRACE_FLAGS_SIZE])
{
	char *end = text;

	if ((flags & ~TRACE_IN_TX) == (TRACE_BRANCH | TRACE_END))
		end = stpcpy(end, "tr end");
	else
		end = stpcpy(stpcpy(end, flags & TRACE_END ? "tr end  " : ""),
			     trace_kind_name(flags));
	stpcpy(end, flags & TRACE_IN_TX ? " (x)" : "");
	return text;
}

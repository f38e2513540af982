// SPDX-License-Identifier: GPL-2.0
/* Intel PT: from libipt's blocks and events to ranges and gaps. */
#include <stdio.h>

#include "user/lib/util/must.h"
#include "user/lib/trace/pt_clock.h"
#include "user/lib/trace/pt_code.h"
#include "user/lib/record/pt.h"
#include "user/lib/trace/flow.h"

/* Packets that are no branch's own, and so end the search for one that is. */
#define EVENT_PACKETS	(PT_PACKET(tip_pge) | PT_PACKET(tip_pgd) | PT_PACKET(ovf))
#define FLOW_PACKETS	(EVENT_PACKETS | PT_PACKET(tip) | PT_PACKET_TNT)

struct pt_setup {
	struct pt_rates rates;
	struct pt_cpu cpu;
};

struct pt_decoder {
	struct trace *trace;
	struct trace_stream *stream;
	struct pt_window window;
	struct pt_clock clock;
	struct trace_flow flow;
	struct pt_code code;
	struct pt_block_decoder *blocks;	/* NULL between windows */
	int status;				/* of the last call to it */
	bool synced, finished;
	u64 sync_offset;
	bool psb_passed;	/* the clock read this window's first PSB+ in the last window */

	bool open;		/* instructions are being added to the range */
	u64 last_ip;		/* of the range so far, */
	unsigned int last_flags;	/* and what it is */
	bool aborted;		/* the next asynchronous branch ends a transaction */
	/* A gap waits for its turn among the other streams. */
	bool gap_due;
	u64 gap_target;

	u64 insns_timed, cycles_timed;	/* the counts at the last timed branch */
	u64 nr_insns;
	/* Brent's cycle search, over the branches since the last one that used a packet. */
	u64 loop_ip, loop_steps;
};

/* Moves the clock to the packet that libipt has just used. */
static bool pass_packet(struct pt_decoder *pt, u32 wanted, u32 barriers)
{
	pt->loop_steps = 0;
	pt->psb_passed = false;
	if (!pt_clock_pass(&pt->clock, wanted, barriers))
		return false;
	pt->flow.now.time = trace_time(pt->trace, pt->clock.tsc);
	return true;
}

static void enter_range(struct pt_decoder *pt, u64 ip)
{
	if (pt->open)
		return;
	if (!pt->flow.in_range) {
		pt->insns_timed = pt->nr_insns;
		pt->cycles_timed = pt->clock.cycles;
	}
	pt->open = true;
	pt->clock.tracing = true;
	trace_flow_enter(&pt->flow, ip);
}

/* @own_packet: the packet just passed is this branch's, and so is a CYC before it. */
static void leave_range(struct pt_decoder *pt, bool own_packet)
{
	pt->open = false;
	trace_flow_leave(&pt->flow, pt->last_ip, pt->last_flags, true);
	if (!own_packet || !pt->clock.saw_cyc || pt->clock.cycles == pt->cycles_timed)
		return;
	pt->flow.last.insns = pt->nr_insns - pt->insns_timed;
	pt->flow.last.cycles = pt->clock.cycles - pt->cycles_timed;
	pt->insns_timed = pt->nr_insns;
	pt->cycles_timed = pt->clock.cycles;
}

static void break_flow(struct pt_decoder *pt, u64 target)
{
	if (pt->open) {
		leave_range(pt, false);
		target = 0;
	}
	pt->clock.tracing = false;
	trace_flow_gap(&pt->flow, target);
}

static void report(struct pt_decoder *pt, u64 offset, enum trace_problem_kind kind,
		   const char *cause)
{
	trace_report(pt->trace, pt->stream, offset,
		     (struct trace_problem){ .kind = kind, .cause = cause });
}

/* Gives up until the next sync point. */
static void lose_sync(struct pt_decoder *pt, u64 offset, const char *cause)
{
	break_flow(pt, 0);
	report(pt, offset, TRACE_CORRUPT, cause);
	pt->synced = false;
}

/* For a fault where libipt is reading, which may be ahead of what it has decoded. */
static void report_corrupt(struct pt_decoder *pt, const char *cause)
{
	uint64_t offset = pt->sync_offset - pt->window.start;

	pt_blk_get_offset(pt->blocks, &offset);
	lose_sync(pt, pt->window.start + offset, cause);
}

/* Without this, trace that does not fit the code could lead round a loop for ever. */
static bool loops_for_ever(struct pt_decoder *pt, u64 ip)
{
	if (pt->loop_steps && ip == pt->loop_ip)
		return true;
	pt->loop_steps++;
	if (!(pt->loop_steps & (pt->loop_steps - 1)))
		pt->loop_ip = ip;
	return false;
}

static void follow_branch(struct pt_decoder *pt, enum pt_need need)
{
	struct pt_clock *clock = &pt->clock;
	bool own_packet = false, taken = true;

	clock->saw_cyc = false;
	if (need == PT_NEED_TARGET) {
		own_packet = pass_packet(pt, PT_PACKET(tip), EVENT_PACKETS);
	} else if (need != PT_NEED_NOTHING) {
		if (!clock->nr_tnt)
			own_packet = pass_packet(pt, PT_PACKET_TNT | PT_PACKET(tip), EVENT_PACKETS);
		if (clock->nr_tnt)
			taken = clock->tnt >> --clock->nr_tnt & 1;
		pt->loop_steps = 0;
	} else if (loops_for_ever(pt, pt->last_ip)) {
		lose_sync(pt, clock->offset,
			  "the code loops for ever here, so it is not what was traced");
		return;
	}
	if (taken)
		leave_range(pt, own_packet);
}

static void fail_in_block(struct pt_decoder *pt)
{
	if (pt->status != -pte_nomap) {
		report_corrupt(pt, pt_errstr(pt_errcode(pt->status)));
		return;
	}
	break_flow(pt, pt->code.lacked_addr);
	trace_flow_report_code(&pt->flow, pt->stream, pt->clock.offset, pt->code.lacked_addr);
	pt->synced = false;
}

/* A block ends at every branch, and may hold the instructions before an error. */
static void decode_block(struct pt_decoder *pt)
{
	struct pt_block block;

	pt->status = pt_blk_next(pt->blocks, &block, sizeof(block));
	if (block.ninsn) {
		struct pt_branch branch = pt_code_last_branch(&pt->code, &block);

		enter_range(pt, block.ip);
		pt->nr_insns += block.ninsn;
		pt->last_ip = block.end_ip;
		pt->last_flags = branch.flags | (block.speculative ? TRACE_IN_TX : 0);
		if (branch.flags && pt->status >= 0)
			follow_branch(pt, branch.need);
	}
	if (pt->status < 0 && pt->status != -pte_eos)
		fail_in_block(pt);
}

/* An interrupt ends the range before the instruction at @ip, even an empty range. */
static void interrupt_range(struct pt_decoder *pt, u64 ip, unsigned int flags)
{
	enter_range(pt, ip);
	pt->last_ip = ip;
	pt->last_flags = TRACE_BRANCH | (pt->aborted ? TRACE_TX_ABORT : flags);
	pt->aborted = false;
	pt->clock.saw_cyc = false;
}

static void stop_tracing(struct pt_decoder *pt, u64 target)
{
	leave_range(pt, pass_packet(pt, PT_PACKET(tip_pgd), 0));
	pt->clock.tracing = false;
	pt->gap_due = true;
	pt->gap_target = target;
}

static void follow_event(struct pt_decoder *pt, const struct pt_event *event)
{
	/* From 2.1, libipt tells whether tracing is on at each PSB+. No packet goes with that. */
	if (event->status_update && (event->type == ptev_enabled || event->type == ptev_disabled))
		return;
	switch (event->type) {
	case ptev_enabled:
		pass_packet(pt, PT_PACKET(tip_pge), 0);
		break;
	case ptev_disabled:
		stop_tracing(pt, event->ip_suppressed ? 0 : event->variant.disabled.ip);
		break;
	case ptev_async_disabled:
		interrupt_range(pt, event->variant.async_disabled.at, TRACE_ASYNC);
		stop_tracing(pt, event->ip_suppressed ? 0 : event->variant.async_disabled.ip);
		break;
	case ptev_async_branch:
		interrupt_range(pt, event->variant.async_branch.from,
				TRACE_CALL | TRACE_ASYNC | TRACE_INTERRUPT);
		leave_range(pt, pass_packet(pt, PT_PACKET(tip), 0));
		break;
	case ptev_overflow:
		break_flow(pt, 0);
		pass_packet(pt, PT_PACKET(ovf), 0);
		report(pt, pt->clock.offset - 2, TRACE_OVERFLOW, "the processor dropped packets");
		break;
	case ptev_tsx:
		pt->aborted = event->variant.tsx.aborted;
		break;
	case ptev_exec_mode:
		if (event->status_update && !pt->psb_passed)
			pass_packet(pt, PT_PACKET(psbend), FLOW_PACKETS);
		pt->psb_passed = false;
		break;
	default:
		break;
	}
}

static void decode_event(struct pt_decoder *pt)
{
	struct pt_event event = { .type = ptev_tick };

	/* libipt may give an event and, from reading ahead, an error as well. */
	pt->status = pt_blk_event(pt->blocks, &event, sizeof(event));
	follow_event(pt, &event);
	if (pt->status < 0 && pt->status != -pte_eos)
		report_corrupt(pt, pt_errstr(pt_errcode(pt->status)));
}

static void sync_at(struct pt_decoder *pt, u64 offset)
{
	pt->sync_offset = offset;
	pt->loop_steps = 0;
	pt->synced = true;
	pt->status = pt_blk_sync_set(pt->blocks, offset - pt->window.start);
	if (pt->status < 0 && pt->status != -pte_eos)
		report_corrupt(pt, pt_errstr(pt_errcode(pt->status)));
}

static void open_window(struct pt_decoder *pt)
{
	pt->finished = !pt_window_next(&pt->window);
	if (pt->finished) {
		pt_window_release(&pt->window);
		return;
	}
	pt->blocks = must(pt_blk_alloc_decoder(&pt->window.config));
	pt_blk_set_image(pt->blocks, pt->code.image);
	pt_clock_set_window(&pt->clock, &pt->window);
	pt->psb_passed = pt->synced;
	if (pt->synced)
		sync_at(pt, pt->window.start);
}

/* Where the last branch of a run led: libipt knows, but tells only with a block. */
static u64 last_target(struct pt_decoder *pt)
{
	struct pt_block block = {};

	if (pt->synced && pt->status >= 0 && pt->flow.in_range && !pt->open)
		pt_blk_next(pt->blocks, &block, sizeof(block));
	return block.ip;
}

static void close_run(struct pt_decoder *pt)
{
	const struct trace_run *run = pt->window.run;
	u64 target = last_target(pt);

	if (trace_end_run(pt->trace, pt->stream, run))
		break_flow(pt, target);
	else if (target)
		trace_flow_enter(&pt->flow, target);
	pt->synced = false;
}

static void close_window(struct pt_decoder *pt)
{
	if (pt->window.next == pt->window.run->end)
		close_run(pt);
	else if (pt->synced && !pt->window.seamless)
		report_corrupt(pt, "there is no sync point for megabytes");
	else if (pt->synced)
		pt_clock_pass(&pt->clock, 0, 0);
	pt_blk_free_decoder(pt->blocks);
	pt->blocks = NULL;
}

/* Looks on from what was decoded, not from what libipt has read, which may be a PSB further. */
static void find_sync(struct pt_decoder *pt)
{
	u64 from = MAX(pt->clock.offset, pt->sync_offset + 1);
	u64 offset = pt_window_find_psb(&pt->window, from);

	if (offset == pt->window.next) {
		close_window(pt);
		return;
	}
	pt_clock_restart(&pt->clock, offset);
	pt->psb_passed = false;
	sync_at(pt, offset);
}

static void step(struct pt_decoder *pt)
{
	if (pt->gap_due) {
		pt->gap_due = false;
		trace_flow_gap(&pt->flow, pt->gap_target);
	} else if (!pt->blocks) {
		open_window(pt);
	} else if (!pt->synced) {
		find_sync(pt);
	} else if (pt->status >= 0 && (pt->status & pts_event_pending)) {
		decode_event(pt);
	} else if (pt->status < 0 || (pt->status & pts_eos)) {
		close_window(pt);
	} else {
		decode_block(pt);
	}
}

static struct pt_decoder *new_decoder(struct trace *trace, struct trace_stream *stream)
{
	struct pt_decoder *pt = must(calloc(1, sizeof(*pt)));
	const struct pt_setup *setup = trace->config;

	pt->trace = trace;
	pt->stream = stream;
	pt->window = (struct pt_window){ .trace = trace, .stream = stream };
	pt->window.config.flags.variant.block.end_on_call = 1;
	pt->window.config.flags.variant.block.end_on_jump = 1;
	pt->window.config.cpu = setup->cpu;
	if (setup->cpu.vendor)
		pt_cpu_errata(&pt->window.config.errata, &setup->cpu);
	pt->clock = (struct pt_clock){ .rates = setup->rates, .reference = stream->reference };
	pt->flow = (struct trace_flow){ .trace = trace, .now.cpu = stream->cpu };
	pt->code.maps = trace->maps;
	pt->sync_offset = U64_MAX;
	return pt;
}

static void decode(struct trace *trace, struct trace_stream *stream, struct trace_limit limit)
{
	struct pt_decoder *pt = stream->decoder ?: new_decoder(trace, stream);
	u64 insns_before = pt->nr_insns;

	stream->decoder = pt;
	trace_flow_set_thread(&pt->flow, stream->running_tid);
	pt_code_select(&pt->code, pt->flow.now.pid);
	if (pt->blocks)
		pt_blk_set_image(pt->blocks, pt->code.image);
	while (!pt->finished && pt->flow.now.time <= limit.time && pt->clock.offset <= limit.offset)
		step(pt);
	stream->next_time = pt->finished ? U64_MAX : pt->flow.now.time;
	trace->totals.insns += pt->nr_insns - insns_before;
}

static void release(void *decoder)
{
	struct pt_decoder *pt = decoder;

	pt_blk_free_decoder(pt->blocks);
	pt_code_release(&pt->code);
	pt_clock_set_window(&pt->clock, NULL);
	pt_window_release(&pt->window);
	free(pt);
}

/* libipt works round the errata of the processor that it is told of. */
static struct pt_cpu parse_cpu(const char *cpuid)
{
	unsigned int family, model, stepping;

	/* NOLINTNEXTLINE(cert-err34-c): a wrong number names no processor with errata */
	if (!cpuid || sscanf(cpuid, "GenuineIntel,%u,%u,%u", &family, &model, &stepping) != 3)
		return (struct pt_cpu){};
	return (struct pt_cpu){ pcv_intel, family, model, stepping };
}

static int configure(struct trace *trace, const struct perf_auxtrace_info *record,
		     struct failure *why)
{
	const struct perf_file_info *file = perf_file_info(trace->file);
	struct pt_setup *setup = must(calloc(1, sizeof(*setup)));
	u64 info[PT_INFO_NR_WORDS] = {}, config = 0, period_mask;
	bool records_timed = true;

	trace->config = setup;
	if (record->nr_priv <= PT_INFO_PER_CPU)
		return fail(why, "its description of the Intel PT trace is too short");
	memcpy(info, record->priv, MIN(sizeof(info), record->nr_priv * sizeof(u64)));
	for (size_t i = 0; i < file->nr_events; i++) {
		const struct perf_event_attr *attr = &file->events[i]->attr;

		if (attr->type == info[PT_INFO_PMU_TYPE])
			config = attr->config;
		records_timed &= attr->sample_id_all && (attr->sample_type & PERF_SAMPLE_TIME);
	}
	period_mask = info[PT_INFO_MTC_PERIOD_MASK];
	if (period_mask)
		setup->rates.mtc_shift = config >> __builtin_ctzll(period_mask) & 0xf;
	setup->rates.tsc_per_crystal_n = info[PT_INFO_TSC_CTC_N];
	setup->rates.tsc_per_crystal_d = info[PT_INFO_TSC_CTC_D];
	setup->rates.tsc_bus_ratio = info[PT_INFO_NONTURBO_RATIO];
	setup->cpu = parse_cpu(file->cpuid);
	trace->time_conv = (struct perf_time_conv){
		.time_shift = info[PT_INFO_TIME_SHIFT],
		.time_mult = info[PT_INFO_TIME_MULT],
		.time_zero = info[PT_INFO_TIME_ZERO],
		.cap_user_time_zero = info[PT_INFO_HAS_TIME_ZERO] != 0,
	};
	trace->snapshot = info[PT_INFO_SNAPSHOT];
	trace->timed = records_timed && info[PT_INFO_HAS_TIME_ZERO] &&
		       (config & info[PT_INFO_TSC_MASK]);
	return 0;
}

const struct trace_format pt_format = {
	.name = "intel_pt",
	.configure = configure,
	.list = pt_list_packets,
	.decode = decode,
	.release = release,
};

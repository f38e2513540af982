// SPDX-License-Identifier: GPL-2.0
/* CoreSight: from OpenCSD's elements to ranges and gaps. */
#include "user/lib/trace/etm_source.h"
#include "user/lib/util/must.h"
#include "user/lib/trace/flow.h"

/* Exception numbers, as sets: those that no instruction causes, and a call to the kernel. */
#define V3_ASYNC_EXCEPTIONS	(BIT(1) | BIT(4) | BIT(8) | BIT(14) | BIT(15))
#define V3_SUPERVISOR_CALL	10
#define V4_ASYNC_EXCEPTIONS	(BIT(0) | BIT(1) | BIT(4) | BIT(6) | BIT(7) | BIT(14) | BIT(15))
#define V4_CALL			2

/* One source's part of a stream. */
struct channel {
	const struct etm_source *source;
	struct trace_flow flow;
	bool named_thread;	/* the trace itself has said who runs */
	bool own_time;
	bool lacks_code;	/* since the last range */
	u64 lacked_addr;
	u64 range_end;
	ocsd_isa isa;
};

struct etm_decoder {
	struct etm_feed feed;
	struct channel *channels[ETM_NR_TRACE_IDS];
};

/* Unformatted trace has one source, whatever ID it goes by. */
static struct channel *find_channel(const struct etm_decoder *etm, u8 trace_id)
{
	if (etm->feed.stream->unformatted)
		return etm->channels[0];
	return trace_id < ETM_NR_TRACE_IDS ? etm->channels[trace_id] : NULL;
}

static u32 copy_code(const struct channel *channel, u64 addr, void *buffer, u32 size)
{
	struct code code;

	if (maps_code(channel->flow.trace->maps, channel->flow.now.pid, addr, &code) != IMAGE_OK)
		return 0;
	size = MIN(size, code.size);
	memcpy(buffer, code.bytes, size);
	return size;
}

static u32 read_code(const void *data, ocsd_vaddr_t addr, ocsd_mem_space_acc_t space, u8 trace_id,
		     u32 size, u8 *buffer)
{
	const struct channel *channel = find_channel(data, trace_id);

	return channel ? copy_code(channel, addr, buffer, size) : 0;
}

static bool follows_svc(const struct channel *channel, ocsd_isa isa, u64 addr)
{
	u32 size = isa == ocsd_isa_thumb2 ? 2 : 4, insn = 0;

	copy_code(channel, addr - size, &insn, size);
	if (isa == ocsd_isa_thumb2)
		return insn >> 8 == 0xdf;
	if (isa == ocsd_isa_arm)
		return (insn >> 24 & 0xf) == 0xf && insn >> 28 != 0xf;
	return (insn & 0xffe0001f) == 0xd4000001;
}

static unsigned int range_flags(const ocsd_generic_trace_elem *range)
{
	if (range->last_i_type != OCSD_INSTR_BR && range->last_i_type != OCSD_INSTR_BR_INDIRECT)
		return 0;
	if (range->last_i_subtype == OCSD_S_INSTR_BR_LINK)
		return TRACE_BRANCH | TRACE_CALL;
	/* As in perf: older code returns by any jump through a register. */
	if (range->last_i_type == OCSD_INSTR_BR_INDIRECT)
		return TRACE_BRANCH | TRACE_RETURN;
	return TRACE_BRANCH | (range->last_instr_cond ? TRACE_CONDITIONAL : 0);
}

static void follow_range(struct channel *channel, const ocsd_generic_trace_elem *range)
{
	struct trace_flow *flow = &channel->flow;
	unsigned int flags = range_flags(range);
	/* The last branch led into the code that is lacking, not to where the trace resumes. */
	u64 target = channel->lacks_code && flow->in_range ? channel->lacked_addr : range->st_addr;

	if (flow->last.flags == (TRACE_BRANCH | TRACE_RETURN | TRACE_INTERRUPT) &&
	    follows_svc(channel, range->isa, target))
		flow->last.flags = TRACE_BRANCH | TRACE_RETURN | TRACE_SYSCALL;
	trace_flow_enter(flow, target);
	trace_flow_leave(flow, range->en_addr - range->last_instr_sz, flags,
			 flags && range->last_instr_exec);
	flow->trace->totals.insns += range->num_instr_range;
	channel->range_end = range->en_addr;
	channel->isa = range->isa;
	channel->lacks_code = false;
}

static bool before_v4(const struct channel *channel)
{
	return channel->source->protocol == OCSD_PROTOCOL_ETMV3 ||
	       channel->source->protocol == OCSD_PROTOCOL_PTM;
}

static unsigned int exception_flags(const struct channel *channel, u32 number)
{
	bool v3 = before_v4(channel);

	if (v3 ? number == V3_SUPERVISOR_CALL :
		 number == V4_CALL && follows_svc(channel, channel->isa, channel->range_end))
		return TRACE_CALL | TRACE_SYSCALL;
	if (number < 32 && (BIT(number) & (v3 ? V3_ASYNC_EXCEPTIONS : V4_ASYNC_EXCEPTIONS)))
		return TRACE_CALL | TRACE_ASYNC | TRACE_INTERRUPT;
	return TRACE_CALL | TRACE_INTERRUPT;
}

/* An exception, or a return from one, is the branch that ends the range before it. */
static void divert_range(struct channel *channel, unsigned int flags)
{
	/* Unless code that could not be followed ran in between. */
	if (!channel->flow.in_range || channel->lacks_code)
		return;
	channel->flow.last.flags = TRACE_BRANCH | flags;
	channel->flow.taken = true;
}

static void follow_context(struct channel *channel, const ocsd_pe_context *context)
{
	const struct etm_source *source = channel->source;
	s32 tid;

	if (source->tid_in_vmid && context->vmid_valid)
		tid = (s32)context->vmid;
	else if (source->tid_in_context_id && !source->tid_in_vmid && context->ctxt_id_valid)
		tid = (s32)context->context_id;
	else
		return;
	channel->named_thread = true;
	trace_flow_set_thread(&channel->flow, tid);
}

static void break_flow(struct channel *channel)
{
	trace_flow_gap(&channel->flow, 0);
	channel->lacks_code = false;
}

static void report(const struct etm_decoder *etm, u64 offset, enum trace_problem_kind kind,
		   const char *cause)
{
	trace_report(etm->feed.trace, etm->feed.stream, offset,
		     (struct trace_problem){ .kind = kind, .cause = cause });
}

static void follow_gap(const struct etm_decoder *etm, struct channel *channel, u64 offset,
		       const ocsd_generic_trace_elem *gap)
{
	bool unsynced = gap->elem_type == OCSD_GEN_TRC_ELEM_NO_SYNC;

	break_flow(channel);
	/* From ETMv4 on, OpenCSD tells of an overflow twice. */
	if (unsynced ? gap->unsync_eot_info == UNSYNC_OVERFLOW :
		       before_v4(channel) && gap->trace_on_reason == TRACE_ON_OVERFLOW)
		report(etm, offset, TRACE_OVERFLOW, "the processor dropped packets");
	else if (unsynced && gap->unsync_eot_info == UNSYNC_BAD_PACKET)
		report(etm, offset, TRACE_CORRUPT, "no such packet");
}

static void lack_code(const struct etm_decoder *etm, struct channel *channel, u64 offset, u64 addr)
{
	/* OpenCSD tries again at every address in the trace; one report covers them. */
	if (channel->lacks_code)
		return;
	channel->lacks_code = true;
	channel->lacked_addr = addr;
	trace_flow_report_code(&channel->flow, etm->feed.stream, offset, addr);
}

static ocsd_datapath_resp_t follow_element(const void *data, ocsd_trc_index_t index, u8 trace_id,
					   const ocsd_generic_trace_elem *element)
{
	const struct etm_decoder *etm = data;
	struct channel *channel = find_channel(etm, trace_id);

	if (!channel)
		return OCSD_RESP_CONT;
	switch (element->elem_type) {
	case OCSD_GEN_TRC_ELEM_INSTR_RANGE:
		follow_range(channel, element);
		break;
	case OCSD_GEN_TRC_ELEM_NO_SYNC:
	case OCSD_GEN_TRC_ELEM_TRACE_ON:
		follow_gap(etm, channel, etm_feed_offset(&etm->feed, index), element);
		break;
	case OCSD_GEN_TRC_ELEM_ADDR_NACC:
		lack_code(etm, channel, etm_feed_offset(&etm->feed, index), element->st_addr);
		break;
	case OCSD_GEN_TRC_ELEM_EXCEPTION:
		divert_range(channel, exception_flags(channel, element->exception_number));
		break;
	case OCSD_GEN_TRC_ELEM_EXCEPTION_RET:
		divert_range(channel, TRACE_RETURN | TRACE_INTERRUPT);
		break;
	case OCSD_GEN_TRC_ELEM_PE_CONTEXT:
		follow_context(channel, &element->context);
		break;
	case OCSD_GEN_TRC_ELEM_TIMESTAMP:
		channel->own_time = channel->source->virtual_time &&
				    trace_time(etm->feed.trace, element->timestamp);
		if (channel->own_time)
			channel->flow.now.time = trace_time(etm->feed.trace, element->timestamp);
		break;
	default:
		break;
	}
	return OCSD_RESP_CONT;
}

static void break_all_flows(struct etm_feed *feed)
{
	struct etm_decoder *etm = container_of(feed, struct etm_decoder, feed);

	for (int id = 0; id < ETM_NR_TRACE_IDS; id++) {
		if (etm->channels[id])
			break_flow(etm->channels[id]);
	}
}

static struct etm_decoder *new_decoder(struct trace *trace, struct trace_stream *stream)
{
	struct etm_decoder *etm = must(calloc(1, sizeof(*etm)));

	etm->feed.trace = trace;
	etm->feed.stream = stream;
	etm->feed.create_flags = OCSD_CREATE_FLG_FULL_DECODER;
	etm->feed.gap = break_all_flows;
	etm_feed_open(&etm->feed);
	ocsd_dt_set_gen_elem_outfn(etm->feed.tree, follow_element, etm);
	ocsd_dt_add_callback_trcid_mem_acc(etm->feed.tree, 0, U64_MAX, OCSD_MEM_SPACE_ANY,
					   read_code, etm);
	for (int id = 0; id < ETM_NR_TRACE_IDS; id++) {
		const struct etm_source *source = etm->feed.sources[id];

		if (!source)
			continue;
		etm->channels[id] = must(calloc(1, sizeof(struct channel)));
		etm->channels[id]->source = source;
		etm->channels[id]->flow.trace = trace;
		/* A thread's unformatted trace does not say where it was made. */
		etm->channels[id]->flow.now.cpu = stream->unformatted ? stream->cpu : source->cpu;
	}
	return etm;
}

/* What the trace does not tell is taken from the AUX record that announced it. */
static void refresh_context(struct channel *channel, const struct trace_stream *stream)
{
	bool own_ring = stream->cpu == -1 || stream->cpu == channel->source->cpu;

	if (channel->named_thread)
		trace_flow_set_thread(&channel->flow, channel->flow.now.tid);
	else
		trace_flow_set_thread(&channel->flow, own_ring ? stream->running_tid : -1);
	if (!channel->own_time)
		channel->flow.now.time = stream->record_time;
}

static void decode(struct trace *trace, struct trace_stream *stream, struct trace_limit limit)
{
	struct etm_decoder *etm = stream->decoder ?: new_decoder(trace, stream);

	stream->decoder = etm;
	for (int id = 0; id < ETM_NR_TRACE_IDS; id++) {
		if (etm->channels[id])
			refresh_context(etm->channels[id], stream);
	}
	etm_feed_until(&etm->feed, limit.offset);
}

static void release(void *decoder)
{
	struct etm_decoder *etm = decoder;

	ocsd_destroy_dcd_tree(etm->feed.tree);
	for (int id = 0; id < ETM_NR_TRACE_IDS; id++)
		free(etm->channels[id]);
	free(etm);
}

const struct trace_format etm_format = {
	.name = "cs_etm",
	.configure = etm_configure,
	.name_source = etm_name_source,
	.list = etm_list_packets,
	.decode = decode,
	.release = release,
};

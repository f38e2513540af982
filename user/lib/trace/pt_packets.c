// SPDX-License-Identifier: GPL-2.0
/* Lists Intel PT packets, under the names that perf gives them. */
#include <stdio.h>

#include "user/lib/util/must.h"
#include "user/lib/trace/pt_window.h"

#define DETAIL_SIZE	64

struct lister {
	struct pt_window window;
	u64 offset;		/* of the next packet */
	u64 last_ip;
	u64 pads;		/* just before offset, and not yet given */
	bool synced;
};

static const char *const names[] = {
	[ppt_pad] = "PAD",	[ppt_psb] = "PSB",		[ppt_psbend] = "PSBEND",
	[ppt_tip] = "TIP",	[ppt_tip_pge] = "TIP.PGE",	[ppt_tip_pgd] = "TIP.PGD",
	[ppt_fup] = "FUP",	[ppt_tnt_8] = "TNT",		[ppt_tnt_64] = "TNT",
	[ppt_pip] = "PIP",	[ppt_vmcs] = "VMCS",		[ppt_cbr] = "CBR",
	[ppt_tsc] = "TSC",	[ppt_tma] = "TMA",		[ppt_mtc] = "MTC",
	[ppt_cyc] = "CYC",	[ppt_stop] = "TraceSTOP",	[ppt_ovf] = "OVF",
	[ppt_mnt] = "MNT",	[ppt_exstop] = "EXSTOP",	[ppt_mwait] = "MWAIT",
	[ppt_pwre] = "PWRE",	[ppt_pwrx] = "PWRX",		[ppt_ptw] = "PTWRITE",
};

static const char *packet_name(const struct pt_packet *packet)
{
	if (packet->type == ppt_mode)
		return packet->payload.mode.leaf == pt_mol_exec ? "MODE.Exec" : "MODE.TSX";
	return packet->type < ARRAY_SIZE(names) && names[packet->type] ? names[packet->type] :
									  "UNKNOWN";
}

static u64 expand_ip(u64 last_ip, const struct pt_packet_ip *packet)
{
	switch (packet->ipc) {
	case pt_ipc_update_16:
		return (last_ip & GENMASK_ULL(63, 16)) | packet->ip;
	case pt_ipc_update_32:
		return (last_ip & GENMASK_ULL(63, 32)) | packet->ip;
	case pt_ipc_update_48:
		return (last_ip & GENMASK_ULL(63, 48)) | packet->ip;
	case pt_ipc_sext_48:
		return sign_extend64(packet->ip, 47);
	default:
		return packet->ip;
	}
}

static void describe_tnt(const struct pt_packet_tnt *tnt, char *detail)
{
	for (int bit = tnt->bit_size - 1; bit >= 0; bit--)
		*detail++ = tnt->payload >> bit & 1 ? 'T' : 'N';
	*detail = '\0';
}

static void describe_mode(const struct pt_packet_mode *mode, char *detail)
{
	if (mode->leaf == pt_mol_exec)
		stpcpy(detail, mode->bits.exec.csl ? "64" : mode->bits.exec.csd ? "32" : "16");
	else
		snprintf(detail, DETAIL_SIZE, "TXAbort:%d InTX:%d", mode->bits.tsx.abrt,
			 mode->bits.tsx.intx);
}

static void describe_power(const struct pt_packet *packet, char *detail)
{
	if (packet->type == ppt_mwait)
		snprintf(detail, DETAIL_SIZE, "hints 0x%x extensions 0x%x",
			 packet->payload.mwait.hints, packet->payload.mwait.ext);
	else if (packet->type == ppt_pwre)
		snprintf(detail, DETAIL_SIZE, "state %u sub-state %u", packet->payload.pwre.state,
			 packet->payload.pwre.sub_state);
	else if (packet->type == ppt_pwrx)
		snprintf(detail, DETAIL_SIZE, "last %u deepest %u", packet->payload.pwrx.last,
			 packet->payload.pwrx.deepest);
}

/* Whether the packet holds just one number. */
static bool packet_value(struct lister *lister, const struct pt_packet *packet, u64 *value)
{
	switch (packet->type) {
	case ppt_tip:
	case ppt_tip_pge:
	case ppt_tip_pgd:
	case ppt_fup:
		if (packet->payload.ip.ipc == pt_ipc_suppressed)
			return false;
		lister->last_ip = expand_ip(lister->last_ip, &packet->payload.ip);
		*value = lister->last_ip;
		return true;
	case ppt_pip:
		*value = packet->payload.pip.cr3;
		return true;
	case ppt_vmcs:
		*value = packet->payload.vmcs.base;
		return true;
	case ppt_cbr:
		*value = packet->payload.cbr.ratio;
		return true;
	case ppt_tsc:
		*value = packet->payload.tsc.tsc;
		return true;
	case ppt_mtc:
		*value = packet->payload.mtc.ctc;
		return true;
	case ppt_cyc:
		*value = packet->payload.cyc.value;
		return true;
	case ppt_mnt:
		*value = packet->payload.mnt.payload;
		return true;
	case ppt_ptw:
		*value = packet->payload.ptw.payload;
		return true;
	default:
		return false;
	}
}

static void describe(struct lister *lister, const struct pt_packet *packet, char *detail)
{
	u64 value;

	*detail = '\0';
	if (packet->type == ppt_psb)
		lister->last_ip = 0;
	else if (packet->type == ppt_tnt_8 || packet->type == ppt_tnt_64)
		describe_tnt(&packet->payload.tnt, detail);
	else if (packet->type == ppt_mode)
		describe_mode(&packet->payload.mode, detail);
	else if (packet->type == ppt_tma)
		snprintf(detail, DETAIL_SIZE, "CTC 0x%x FC 0x%x", packet->payload.tma.ctc,
			 packet->payload.tma.fc);
	else if (packet_value(lister, packet, &value))
		snprintf(detail, DETAIL_SIZE, "0x%llx", value);
	else
		describe_power(packet, detail);
}

static void give(struct lister *lister, u64 offset, struct trace_packet packet)
{
	struct trace_sink *sink = lister->window.trace->sink;

	packet.position = trace_stream_position(lister->window.stream, offset);
	sink->packet(sink, &packet);
}

/* A run of PAD bytes is listed as one packet. */
static void give_pads(struct lister *lister)
{
	char detail[DETAIL_SIZE];

	if (!lister->pads)
		return;
	snprintf(detail, sizeof(detail), "%llu", lister->pads);
	give(lister, lister->offset - lister->pads,
	     (struct trace_packet){ .name = "PAD", .detail = detail });
	lister->pads = 0;
}

static void report(struct lister *lister, enum trace_problem_kind kind, const char *cause)
{
	trace_report(lister->window.trace, lister->window.stream, lister->offset,
		     (struct trace_problem){ .kind = kind, .cause = cause });
}

static void list_packet(struct lister *lister, struct pt_packet_decoder *packets)
{
	struct pt_packet packet;
	int size = pt_pkt_next(packets, &packet, sizeof(packet));
	char detail[DETAIL_SIZE];

	if (size > 0 && packet.type == ppt_pad) {
		lister->pads++;
		lister->offset++;
		return;
	}
	give_pads(lister);
	if (size <= 0) {
		/* A trace may end anywhere, in the middle of a packet too. */
		if (size != -pte_eos)
			report(lister, TRACE_CORRUPT, pt_errstr(pt_errcode(size)));
		lister->synced = false;
		lister->offset++;
		return;
	}
	describe(lister, &packet, detail);
	give(lister, lister->offset, (struct trace_packet){
		.name = packet_name(&packet),
		.detail = detail,
		.cycles = packet.type == ppt_cyc ? packet.payload.cyc.value : 0,
	});
	if (packet.type == ppt_ovf)
		report(lister, TRACE_OVERFLOW, "the processor dropped packets");
	lister->offset += size;
}

static void list_window(struct lister *lister)
{
	const struct pt_window *window = &lister->window;
	struct pt_packet_decoder *packets = must(pt_pkt_alloc_decoder(&window->config));

	while (lister->offset < window->next) {
		if (!lister->synced) {
			lister->offset = pt_window_find_psb(window, lister->offset);
			lister->synced = lister->offset < window->next;
			continue;
		}
		pt_pkt_sync_set(packets, lister->offset - window->start);
		list_packet(lister, packets);
	}
	pt_pkt_free_decoder(packets);
}

void pt_list_packets(struct trace *trace, struct trace_stream *stream)
{
	struct lister lister = { .window = { .trace = trace, .stream = stream } };
	struct pt_window *window = &lister.window;

	while (pt_window_next(window)) {
		if (window->opens_run) {
			lister.offset = window->start;
			lister.synced = true;
		}
		list_window(&lister);
		if (window->seamless && lister.offset != window->next) {
			/* A packet ran into the sync point, so it was none. */
			lister.offset = window->next;
			lister.synced = false;
		}
		if (window->next == window->run->end) {
			give_pads(&lister);
			lister.synced = false;
			trace_end_run(trace, stream, window->run);
		}
	}
	pt_window_release(window);
}

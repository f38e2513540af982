// SPDX-License-Identifier: GPL-2.0
#include "user/lib/trace/pt_clock.h"

#include "user/lib/util/must.h"

#define TSC_PACKET_BITS		56
#define TMA_CRYSTAL_BITS	16
/* An estimate from MTC or CYC packets may overshoot the next TSC packet by this. */
#define TSC_SLIP		BIT(16)
/* Allows for CPUs whose TSCs disagree. */
#define REFERENCE_SLACK		BIT_ULL(32)

static void set_time(struct pt_clock *clock, u64 tsc)
{
	u64 latest = clock->reference + REFERENCE_SLACK;

	/* One corrupt packet must not carry the rest of the trace past the recording's end. */
	if (clock->tsc && clock->tsc <= latest && tsc > latest)
		return;
	clock->tsc = MAX(clock->tsc, tsc);
}

/* Cycles count from a known time only if a CYC packet marks that very moment. */
static void set_anchor(struct pt_clock *clock, u64 tsc)
{
	if (!clock->after_cyc && clock->anchor_tsc)
		return;
	clock->anchor_tsc = tsc;
	clock->anchor_cycles = 0;
}

static void apply_tsc(struct pt_clock *clock, u64 low_bits)
{
	s64 distance = sign_extend64(low_bits - clock->reference, TSC_PACKET_BITS - 1);
	u64 tsc = clock->reference ? clock->reference + distance : low_bits;

	if (tsc + TSC_SLIP < clock->tsc) {
		clock->tsc = 0;
		clock->anchor_tsc = 0;
	}
	clock->packet_tsc = tsc;
	clock->tma_tsc = 0;
	set_time(clock, tsc);
	set_anchor(clock, tsc);
}

static void apply_tma(struct pt_clock *clock, const struct pt_packet_tma *tma)
{
	if (!clock->packet_tsc || !clock->rates.tsc_per_crystal_d)
		return;
	clock->tma_tsc = clock->packet_tsc - tma->fc;
	clock->crystal = tma->ctc;
	clock->crystal_mask = BIT(TMA_CRYSTAL_BITS) - 1;
	clock->crystal_ticks = 0;
}

static void apply_mtc(struct pt_clock *clock, u8 payload)
{
	const struct pt_rates *rates = &clock->rates;
	u32 crystal = (u32)payload << rates->mtc_shift, mask = BIT(rates->mtc_shift + 8) - 1;
	u64 tsc;

	if (!clock->tma_tsc)
		return;
	clock->crystal_ticks += (crystal - clock->crystal) & mask & clock->crystal_mask;
	clock->crystal = crystal;
	clock->crystal_mask = mask;
	tsc = clock->tma_tsc +
	      clock->crystal_ticks * rates->tsc_per_crystal_n / rates->tsc_per_crystal_d;
	set_time(clock, tsc);
	set_anchor(clock, tsc);
}

static u64 cycle_time(const struct pt_clock *clock)
{
	if (!clock->anchor_tsc || !clock->bus_ratio)
		return clock->anchor_tsc;
	return clock->anchor_tsc +
	       clock->anchor_cycles * clock->rates.tsc_bus_ratio / clock->bus_ratio;
}

static void apply_cyc(struct pt_clock *clock, u64 cycles)
{
	clock->saw_cyc = true;
	clock->anchor_cycles += cycles;
	if (clock->tracing)
		clock->cycles += cycles;
	set_time(clock, cycle_time(clock));
}

static void apply_cbr(struct pt_clock *clock, u8 ratio)
{
	if (ratio == clock->bus_ratio)
		return;
	clock->anchor_tsc = cycle_time(clock);
	clock->anchor_cycles = 0;
	clock->bus_ratio = ratio;
}

static void forget_flow(struct pt_clock *clock)
{
	clock->nr_tnt = 0;
	clock->anchor_tsc = 0;
}

static void apply(struct pt_clock *clock, const struct pt_packet *packet)
{
	switch (packet->type) {
	case ppt_pad:
		return;
	case ppt_tnt_8:
	case ppt_tnt_64:
		clock->tnt = packet->payload.tnt.payload;
		clock->nr_tnt = packet->payload.tnt.bit_size;
		break;
	case ppt_tsc:
		apply_tsc(clock, packet->payload.tsc.tsc);
		break;
	case ppt_tma:
		apply_tma(clock, &packet->payload.tma);
		break;
	case ppt_mtc:
		apply_mtc(clock, packet->payload.mtc.ctc);
		break;
	case ppt_cyc:
		apply_cyc(clock, packet->payload.cyc.value);
		break;
	case ppt_cbr:
		apply_cbr(clock, packet->payload.cbr.ratio);
		break;
	case ppt_ovf:
		forget_flow(clock);
		break;
	case ppt_tip_pge:
		clock->nr_tnt = 0;
		break;
	default:
		break;
	}
	clock->after_cyc = packet->type == ppt_cyc;
}

bool pt_clock_pass(struct pt_clock *clock, u32 wanted, u32 barriers)
{
	struct pt_packet packet;
	int size;

	if (pt_pkt_sync_set(clock->packets, clock->offset - clock->start) < 0)
		return false;
	while ((size = pt_pkt_next(clock->packets, &packet, sizeof(packet))) > 0) {
		if (BIT(packet.type) & barriers & ~wanted)
			break;
		clock->offset += size;
		apply(clock, &packet);
		if (BIT(packet.type) & wanted)
			return true;
	}
	return false;
}

void pt_clock_restart(struct pt_clock *clock, u64 offset)
{
	forget_flow(clock);
	clock->offset = offset;
	clock->tracing = false;
}

void pt_clock_set_window(struct pt_clock *clock, const struct pt_window *window)
{
	pt_pkt_free_decoder(clock->packets);
	clock->packets = window ? must(pt_pkt_alloc_decoder(&window->config)) : NULL;
	clock->start = window ? window->start : 0;
}

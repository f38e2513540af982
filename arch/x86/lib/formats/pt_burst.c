// SPDX-License-Identifier: GPL-2.0
#include "arch/x86/lib/formats/pt_burst.h"
#include "kmod/lib/perf_abi.h"
#include "kmod/lib/terms.h"

#define TERM(name)	PMU_EXT_TERM_MASK(PMU_EXT_PT_##name)

/* Packet headers, as little-endian numbers. */
enum {
	OP_TIP_PGD	= 0x01,
	OP_CYC		= 0x03,
	OP_TIP		= 0x0d,
	OP_TIP_PGE	= 0x11,
	OP_TSC		= 0x19,
	OP_FUP		= 0x1d,
	OP_MODE_64BIT	= 0x0199,
	OP_CBR		= 0x0302,
	OP_PSBEND	= 0x2302,
};

#define HALF_A_PSB	0x8202820282028202ULL

/* How an IP is compressed, in the top bits of its packet's header. */
enum {
	IP_LOW_16	= 1 << 5,
	IP_LOW_32	= 2 << 5,
	IP_SIGNED_48	= 3 << 5,
	IP_WHOLE	= 6 << 5,
};

/* A short TNT packet holds six results in a byte, so the long one saves nothing. */
#define TNT_EMPTY	1
#define TNT_FULL	BIT(6)

/* Decoders take no more than nine bytes of a CYC packet. */
#define MAX_CYCLES	GENMASK_ULL(60, 0)

/* The longest packets. Inside a burst, a cycle count has at most 33 bits. */
#define CYC_BYTES	5
#define IP_BYTES	9
#define PSB_PLUS_BYTES	(16 + 8 + 2 + 4 + IP_BYTES + 2)
/* A timed TNT packet and a timed IP packet. */
#define BRANCH_BYTES	(CYC_BYTES + 1 + CYC_BYTES + IP_BYTES)
#define CLOSING_BYTES	(BRANCH_BYTES + 1)

static unsigned int cyc_thresh(u64 config)
{
	return (config & TERM(CYC_THRESH)) >> PMU_EXT_PT_CYC_THRESH_LOW;
}

static unsigned int psb_period(u64 config)
{
	return (config & TERM(PSB_PERIOD)) >> PMU_EXT_PT_PSB_PERIOD_LOW;
}

int pt_config_check(const struct perf_event_attr *attr)
{
	bool obeys = attr->config & TERM(PT), branches = attr->config & TERM(BRANCH);

	if (branches && !obeys)
		return -EINVAL;
	return terms_check(pt_terms, attr, NULL) ?: obeys && !branches ? -EOPNOTSUPP : 0;
}

/* The fewest cycles that a CYC packet may carry. */
static u64 min_cycles(u64 config)
{
	return cyc_thresh(config) ? BIT(cyc_thresh(config) - 1) : 1;
}

static void put(struct pt_burst *burst, u64 value, unsigned int bytes)
{
	for (; bytes; bytes--, value >>= 8)
		*burst->pos++ = value;
}

static void put_ip(struct pt_burst *burst, u8 header, u64 ip)
{
	u64 changed = ip ^ burst->last_ip;

	burst->last_ip = ip;
	if (changed <= U16_MAX) {
		put(burst, header | IP_LOW_16 | ip << 8, 3);
	} else if (changed <= U32_MAX) {
		put(burst, header | IP_LOW_32 | ip << 8, 5);
	} else if (ip == (u64)sign_extend64(ip, 47)) {
		put(burst, header | IP_SIGNED_48 | ip << 8, 7);
	} else {
		put(burst, header | IP_WHOLE, 1);
		put(burst, ip, 8);
	}
}

/* Times the packet that the caller writes next, if enough cycles have passed. */
static void put_cyc(struct pt_burst *burst, u64 tsc)
{
	u64 cycles = (tsc - burst->clock.counted) & MAX_CYCLES;

	if (!(burst->config & TERM(CYC)) || cycles < min_cycles(burst->config))
		return;
	burst->clock.counted = tsc;
	put(burst, OP_CYC | (cycles > 31) << 2 | cycles << 3, 1);
	for (cycles >>= 5; cycles; cycles >>= 7)
		put(burst, (cycles > 127) | cycles << 1, 1);
}

/* As in hardware, the CYC before a TNT packet times the first of its branches. */
static void flush_tnt(struct pt_burst *burst)
{
	if (burst->tnt == TNT_EMPTY)
		return;
	put_cyc(burst, burst->start_tsc + burst->tnt_insns);
	put(burst, burst->tnt << 1, 1);
	burst->tnt = TNT_EMPTY;
}

static void put_tnt(struct pt_burst *burst, const struct engine_branch *branch)
{
	if (burst->tnt == TNT_EMPTY)
		burst->tnt_insns = branch->insns;
	burst->tnt = burst->tnt << 1 | branch->taken;
	if (burst->tnt & TNT_FULL)
		flush_tnt(burst);
}

static void put_tip(struct pt_burst *burst, const struct engine_branch *branch)
{
	flush_tnt(burst);
	put_cyc(burst, burst->start_tsc + branch->insns);
	put_ip(burst, OP_TIP, branch->to);
}

/* A decoder may start here, so nothing that follows refers to what went before. */
static void put_psb(struct pt_burst *burst)
{
	burst->last_psb = burst->pos;
	burst->last_ip = 0;
	burst->nr_returns = 0;
	put(burst, HALF_A_PSB, 8);
	put(burst, HALF_A_PSB, 8);
}

static void put_status(struct pt_burst *burst, u64 tsc)
{
	burst->last_psb_tsc = tsc;
	if (burst->config & TERM(TSC))
		put(burst, OP_TSC | tsc << 8, 8);
	put(burst, OP_MODE_64BIT, 2);
	put(burst, OP_CBR | burst->bus_ratio << 16, 4);
}

/*
 * Called only at the target of a branch that sent something: anywhere else, a
 * loop could pass @ip more than once, and decoders would take the first time.
 */
static void put_psb_if_due(struct pt_burst *burst, u64 ip)
{
	u64 tsc;

	if (burst->pos - burst->last_psb < 2048L << psb_period(burst->config))
		return;
	flush_tnt(burst);
	/* perf finds where two snapshots overlap by the TSC, so each PSB needs its own. */
	tsc = burst->config & TERM(CYC) ? burst->clock.counted : burst->last_psb_tsc + 1;
	if (tsc == burst->last_psb_tsc)
		return;
	put_psb(burst);
	put_status(burst, tsc);
	put_ip(burst, OP_FUP, ip);
	put(burst, OP_PSBEND, 2);
}

static void push_return(struct pt_burst *burst, const struct engine_branch *call)
{
	burst->returns[burst->next_return++ % PT_BURST_RETURNS] = call->from + call->len;
	if (burst->nr_returns < PT_BURST_RETURNS)
		burst->nr_returns++;
}

static bool pop_return(struct pt_burst *burst, u64 target)
{
	if (burst->nr_returns && !(burst->config & TERM(NORETCOMP)) &&
	    burst->returns[--burst->next_return % PT_BURST_RETURNS] == target) {
		burst->nr_returns--;
		return true;
	}
	/* At a return that is not compressed perf pops and libipt does not: trust neither. */
	burst->nr_returns = 0;
	return false;
}

void pt_burst_begin(struct pt_burst *burst, const struct pt_burst_setup *setup, u64 ip)
{
	/* The last burst may have been on a CPU whose TSC is ahead of this one's. */
	u64 tsc = max_t(u64, setup->tsc, setup->clock.end + min_cycles(setup->config));

	burst->clock = setup->clock;
	burst->branches = 0;
	burst->config = setup->config;
	burst->bus_ratio = setup->bus_ratio;
	burst->begin = setup->buffer;
	burst->pos = setup->buffer;
	burst->limit = setup->buffer + setup->size;
	burst->start_tsc = tsc;
	burst->tnt = TNT_EMPTY;
	burst->next_return = 0;

	put_psb(burst);
	/* perf counts cycles from a TSC packet only if a CYC comes just before it. */
	if (burst->clock.counted)
		put_cyc(burst, tsc);
	burst->clock.counted = tsc;
	put_status(burst, tsc);
	put(burst, OP_PSBEND, 2);
	put_ip(burst, OP_TIP_PGE, ip);
}

unsigned int pt_burst_room(const struct pt_burst *burst)
{
	long room = burst->limit - burst->pos - CLOSING_BYTES;

	return max_t(long, room, 0) / (BRANCH_BYTES + PSB_PLUS_BYTES);
}

void pt_burst_add(struct pt_burst *burst, const struct engine_branch *branch)
{
	burst->branches += branch->taken;
	if (branch->class == BRANCH_CALL || branch->class == BRANCH_IND_CALL)
		push_return(burst, branch);

	if (branch->class == BRANCH_JCC ||
	    (branch->class == BRANCH_RET && pop_return(burst, branch->to)))
		put_tnt(burst, branch);
	else if (branch->class == BRANCH_RET || branch->class == BRANCH_IND_CALL ||
		 branch->class == BRANCH_IND_JMP)
		put_tip(burst, branch);
	else
		return;
	put_psb_if_due(burst, branch->to);
}

size_t pt_burst_end(struct pt_burst *burst, u64 ip, u32 insns)
{
	burst->clock.end = burst->start_tsc + insns;
	flush_tnt(burst);
	put_ip(burst, OP_FUP, ip);
	put_cyc(burst, burst->clock.end);
	put(burst, OP_TIP_PGD, 1);
	return burst->pos - burst->begin;
}

enum pmu_ext_stop pt_burst_run(struct pt_burst *burst, struct engine *engine)
{
	enum pmu_ext_stop stop = PMU_EXT_STOP_ENOUGH;
	struct engine_branch_log log = {
		.entries = burst->batch,
		.classes = U32_MAX & ~BIT(BRANCH_NONE),
		.not_taken = true,
	};

	while (stop == PMU_EXT_STOP_ENOUGH && pt_burst_room(burst)) {
		log.capacity = min_t(unsigned int, pt_burst_room(burst), PT_BURST_BATCH);
		log.count = 0;
		stop = engine_run(engine, &log);
		for (unsigned int i = 0; i < log.count; i++)
			pt_burst_add(burst, &log.entries[i]);
	}
	return stop;
}

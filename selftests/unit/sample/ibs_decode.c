// SPDX-License-Identifier: GPL-2.0
#include <linux/perf_event.h>

#include "selftests/unit/sample/ibs_decode.h"

#define HIT(level)	(PERF_MEM_S(LVL, level) | PERF_MEM_S(LVL, HIT))
#define NUMBER(level)	PERF_MEM_S(LVLNUM, level)
#define REMOTE(hops)	(PERF_MEM_S(REMOTE, REMOTE) | PERF_MEM_S(HOPS, hops))
#define NO_LEVEL	(PERF_MEM_S(LVL, NA) | NUMBER(NA))
/* PERF_MEM_LVLNUM_UNC, which Linux 6.1 does not name. */
#define NUMBER_UNCACHED	(8ULL << PERF_MEM_LVLNUM_SHIFT)

unsigned int ibs_hardware_traits(u32 caps, unsigned int family, unsigned int model)
{
	unsigned int traits = caps & PMU_EXT_IBS_CAP_ZEN4 ? IBS_TRAIT_ZEN4 : 0;

	if (family == 0x19 && model <= 0xf)
		traits |= IBS_TRAIT_NO_HIT_STATE | IBS_TRAIT_ERRATUM_1293;
	if (family == 0x19 && model >= 0x20 && model <= 0x5f)
		traits |= IBS_TRAIT_NO_HIT_STATE;
	return traits;
}

static bool source_is_lost(const struct pmu_ext_ibs_regs *regs, unsigned int traits)
{
	return (traits & IBS_TRAIT_ERRATUM_1293) &&
	       (regs->data3 & (PMU_EXT_IBS_DATA3_NO_MAB | PMU_EXT_IBS_DATA3_PREFETCH));
}

static unsigned int data_source(const struct pmu_ext_ibs_regs *regs, unsigned int traits)
{
	unsigned int source = PMU_EXT_IBS_GET(regs->data2, PMU_EXT_IBS_DATA2_SOURCE);

	if (source_is_lost(regs, traits))
		return PMU_EXT_IBS_SOURCE_UNKNOWN;
	if (traits & IBS_TRAIT_ZEN4)
		source |= PMU_EXT_IBS_GET(regs->data2, PMU_EXT_IBS_DATA2_SOURCE_HIGH) << 3;
	return source;
}

/* The level of a source that is a cache, or 0. */
static u64 cache_level(unsigned int source, bool zen4)
{
	if (source == (zen4 ? PMU_EXT_IBS_SOURCE_FAR_CACHE : PMU_EXT_IBS_SOURCE_REMOTE_CACHE))
		return HIT(REM_CCE2) | NUMBER(ANY_CACHE) | REMOTE(1);
	if (source == PMU_EXT_IBS_SOURCE_NEAR_CACHE && zen4)
		return HIT(REM_CCE1) | NUMBER(ANY_CACHE) | REMOTE(0);
	if (source == PMU_EXT_IBS_SOURCE_NEAR_CACHE)
		return HIT(L3) | PERF_MEM_S(LVL, REM_CCE1) | NUMBER(ANY_CACHE) |
		       PERF_MEM_S(HOPS, 0);
	if (source == PMU_EXT_IBS_SOURCE_L3 && zen4)
		return HIT(L3) | NUMBER(L3);
	return 0;
}

/* The level of any source, or 0 for one that is unknown or reserved. */
static u64 source_level(unsigned int source, bool zen4, bool remote_node)
{
	u64 distance = remote_node ? REMOTE(1) : 0;

	switch (source) {
	case PMU_EXT_IBS_SOURCE_DRAM:
		return (remote_node ? HIT(REM_RAM1) : HIT(LOC_RAM)) | NUMBER(RAM) | distance;
	case PMU_EXT_IBS_SOURCE_PMEM:
		return zen4 ? NUMBER(PMEM) | distance : 0;
	case PMU_EXT_IBS_SOURCE_CXL:
		return NUMBER(CXL) | distance;
	case PMU_EXT_IBS_SOURCE_IO:
		return HIT(IO) | NUMBER(IO);
	default:
		return cache_level(source, zen4);
	}
}

static u64 decode_level(const struct pmu_ext_ibs_regs *regs, unsigned int traits)
{
	unsigned int source = data_source(regs, traits);
	u64 level = 0;

	if ((regs->data3 & PMU_EXT_IBS_DATA3_UNCACHED) && source != PMU_EXT_IBS_SOURCE_IO)
		return HIT(UNC) | NUMBER_UNCACHED;
	if (!(regs->data3 & PMU_EXT_IBS_DATA3_DC_MISS))
		return HIT(L1) | NUMBER(L1);
	if (!(regs->data3 & PMU_EXT_IBS_DATA3_L2_MISS) && !source_is_lost(regs, traits))
		return HIT(L2) | NUMBER(L2);

	/* Only loads have a source. */
	if (regs->data3 & PMU_EXT_IBS_DATA3_LOAD)
		level = source_level(source, traits & IBS_TRAIT_ZEN4,
				     regs->data2 & PMU_EXT_IBS_DATA2_REMOTE_NODE);
	if (level)
		return level;
	return regs->data3 & PMU_EXT_IBS_DATA3_NO_MAB ? HIT(LFB) | NUMBER(LFB) : NO_LEVEL;
}

static bool hit_modified(const struct pmu_ext_ibs_regs *regs, unsigned int traits, u64 level)
{
	unsigned int source = data_source(regs, traits);

	if ((traits & IBS_TRAIT_NO_HIT_STATE) || (regs->data2 & PMU_EXT_IBS_DATA2_OWNED))
		return false;
	if (!(regs->data3 & PMU_EXT_IBS_DATA3_LOAD) ||
	    (level & (PERF_MEM_S(LVL, L1) | PERF_MEM_S(LVL, L2))))
		return false;
	if (traits & IBS_TRAIT_ZEN4)
		return cache_level(source, true);
	return source == PMU_EXT_IBS_SOURCE_NEAR_CACHE;
}

static u64 decode_tlb(u64 data3, unsigned int traits)
{
	if ((traits & IBS_TRAIT_NO_TLB) || !(data3 & PMU_EXT_IBS_DATA3_LIN_VALID))
		return PERF_MEM_S(TLB, NA);
	if (!(data3 & PMU_EXT_IBS_DATA3_L1_TLB_MISS))
		return PERF_MEM_S(TLB, L1) | PERF_MEM_S(TLB, HIT);
	if (!(data3 & PMU_EXT_IBS_DATA3_L2_TLB_MISS))
		return PERF_MEM_S(TLB, L2) | PERF_MEM_S(TLB, HIT);
	return PERF_MEM_S(TLB, L2) | PERF_MEM_S(TLB, MISS);
}

static u64 decode_data_src(const struct pmu_ext_ibs_regs *regs, unsigned int traits)
{
	u64 level = decode_level(regs, traits);
	bool load = regs->data3 & PMU_EXT_IBS_DATA3_LOAD;
	bool locked = regs->data3 & PMU_EXT_IBS_DATA3_LOCKED;
	bool hitm = hit_modified(regs, traits, level);

	return level | decode_tlb(regs->data3, traits) |
	       (load ? PERF_MEM_S(OP, LOAD) : PERF_MEM_S(OP, STORE)) |
	       (hitm ? PERF_MEM_S(SNOOP, HITM) : PERF_MEM_S(SNOOP, NA)) |
	       (locked ? PERF_MEM_S(LOCK, LOCKED) : PERF_MEM_S(LOCK, NA));
}

static void decode_weight(const struct pmu_ext_ibs_regs *regs, struct ibs_sample *sample)
{
	union perf_sample_weight parts = {
		.var1_dw = PMU_EXT_IBS_GET(regs->data3, PMU_EXT_IBS_DATA3_LATENCY),
		.var2_w = PMU_EXT_IBS_GET(regs->data, PMU_EXT_IBS_DATA_TAG_TO_RETIRE),
	};

	sample->weight = parts.var1_dw;
	sample->weight_struct = parts.full;
}

void ibs_decode(const struct pmu_ext_ibs_regs *regs, unsigned int traits,
		struct ibs_sample *sample)
{
	unsigned int width = PMU_EXT_IBS_GET(regs->data3, PMU_EXT_IBS_DATA3_WIDTH);

	memset(sample, 0, sizeof(*sample));
	sample->ip_valid = !(regs->data & PMU_EXT_IBS_DATA_RIP_INVALID);
	if (sample->ip_valid)
		sample->ip = regs->rip;

	if (!(regs->data3 & (PMU_EXT_IBS_DATA3_LOAD | PMU_EXT_IBS_DATA3_STORE))) {
		sample->data_src = PERF_MEM_S(OP, NA) | NO_LEVEL | PERF_MEM_S(SNOOP, NA) |
				   PERF_MEM_S(LOCK, NA) | PERF_MEM_S(TLB, NA);
		return;
	}

	sample->data_src = decode_data_src(regs, traits);
	sample->width = width ? 1U << (width - 1) : 0;
	sample->addr_valid = regs->data3 & PMU_EXT_IBS_DATA3_LIN_VALID;
	if (sample->addr_valid)
		sample->addr = regs->lin_addr;
	sample->phys_addr_valid = regs->data3 & PMU_EXT_IBS_DATA3_PHYS_VALID;
	if (sample->phys_addr_valid)
		sample->phys_addr = regs->phys_addr;
	if ((regs->data3 & PMU_EXT_IBS_DATA3_LOAD) && (regs->data3 & PMU_EXT_IBS_DATA3_DC_MISS))
		decode_weight(regs, sample);
}

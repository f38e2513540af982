/* SPDX-License-Identifier: GPL-2.0 */
/*
 * From IBS op registers to the fields of a perf sample. Checked against real hardware's,
 * it then judges ours: their registers and their fields must agree.
 */
#ifndef SELFTESTS_IBS_DECODE_H
#define SELFTESTS_IBS_DECODE_H

#include "kmod/lib/portable.h"
#include "uapi/pmu_ext_ibs.h"

/* What the registers' producer can and cannot tell. */
enum ibs_trait {
	IBS_TRAIT_ZEN4		= 1,	/* five-bit data sources */
	IBS_TRAIT_NO_HIT_STATE	= 2,	/* modified or owned is not reported */
	IBS_TRAIT_ERRATUM_1293	= 4,	/* prefetches and joined misses lose their source */
	IBS_TRAIT_NO_TLB	= 8,	/* the TLB bits mean nothing */
};

/* The traits of ibs_tag(). */
#define IBS_TRAITS_EMULATED	(IBS_TRAIT_ZEN4 | IBS_TRAIT_NO_TLB)

/* A field that the registers do not give is 0, or N/A in @data_src. */
struct ibs_sample {
	u64 ip;
	u64 addr;
	u64 phys_addr;
	u64 data_src;
	u64 weight;		/* PERF_SAMPLE_WEIGHT */
	u64 weight_struct;	/* PERF_SAMPLE_WEIGHT_STRUCT, as one word */
	unsigned int width;	/* bytes */
	bool ip_valid;
	bool addr_valid;
	bool phys_addr_valid;
};

/**
 * ibs_hardware_traits() - The traits of an AMD processor.
 * @caps: The first word of its raw samples.
 * @family: From CPUID.
 * @model: From CPUID.
 *
 * Return: A set of enum ibs_trait.
 */
unsigned int ibs_hardware_traits(u32 caps, unsigned int family, unsigned int model);

/**
 * ibs_decode() - Turn registers into a sample, by the rules of Linux 6.12.
 * @regs: The registers.
 * @traits: A set of enum ibs_trait.
 * @sample: Every member is written.
 */
void ibs_decode(const struct pmu_ext_ibs_regs *regs, unsigned int traits,
		struct ibs_sample *sample);

#endif /* SELFTESTS_IBS_DECODE_H */

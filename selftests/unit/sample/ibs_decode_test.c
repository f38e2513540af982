// SPDX-License-Identifier: GPL-2.0
/* The IBS decoder. Bits are written as numbers, so the uapi header is under test too. */
#include <linux/perf_event.h>
#include <stdlib.h>

#include "selftests/unit/sample/ibs_decode.h"
#include "kselftest_harness.h"

#define LOAD		BIT_ULL(0)
#define STORE		BIT_ULL(1)
#define DC_MISS		BIT_ULL(7)
#define UNCACHED	BIT_ULL(14)
#define LOCKED		BIT_ULL(15)
#define NO_MAB		BIT_ULL(16)
#define LIN_VALID	BIT_ULL(17)
#define PHYS_VALID	BIT_ULL(18)
#define PREFETCH	BIT_ULL(21)
#define MISS		(DC_MISS | BIT_ULL(20))
#define SOURCE(n)	(n)
#define SOURCE_HIGH(n)	((n) << 6)
#define REMOTE		BIT_ULL(4)
#define OWNED		BIT_ULL(5)

#define OLD		0
#define ZEN4		IBS_TRAIT_ZEN4
#define ZEN3		(IBS_TRAIT_NO_HIT_STATE | IBS_TRAIT_ERRATUM_1293)

#define HIT(level)	(PERF_MEM_LVL_HIT | PERF_MEM_LVL_##level)
#define NUM(level)	.number = PERF_MEM_LVLNUM_##level
#define FAR(hops)	.remote = true, .hop = PERF_MEM_HOPS_##hops

static const struct rule {
	unsigned int traits;
	u64 data3, data2;
	unsigned int level, number;
	bool remote, hitm;
	unsigned int hop;
} rules[] = {
	{ OLD,  LOAD | UNCACHED, 0, HIT(UNC), .number = 8 },
	{ ZEN4, STORE | UNCACHED | MISS, SOURCE(3), HIT(UNC), .number = 8 },
	{ ZEN4, LOAD | UNCACHED | MISS, SOURCE(7), HIT(IO), NUM(IO) },
	{ OLD,  LOAD, SOURCE(2), HIT(L1), NUM(L1) },
	{ ZEN4, STORE, 0, HIT(L1), NUM(L1) },
	{ ZEN4, LOAD | DC_MISS, SOURCE(1), HIT(L2), NUM(L2) },
	{ OLD,  STORE | DC_MISS, 0, HIT(L2), NUM(L2) },

	{ OLD,  LOAD | MISS, SOURCE(2), HIT(L3) | HIT(REM_CCE1), NUM(ANY_CACHE),
	  .hop = PERF_MEM_HOPS_0, .hitm = true },
	{ OLD,  LOAD | MISS, SOURCE(2) | OWNED, HIT(L3) | HIT(REM_CCE1), NUM(ANY_CACHE),
	  .hop = PERF_MEM_HOPS_0 },
	{ ZEN4, LOAD | MISS, SOURCE(1), HIT(L3), NUM(L3), .hitm = true },
	{ ZEN4, LOAD | MISS, SOURCE(1) | OWNED, HIT(L3), NUM(L3) },
	{ ZEN4, LOAD | MISS, SOURCE(2), HIT(REM_CCE1), NUM(ANY_CACHE), FAR(0), .hitm = true },
	{ OLD,  LOAD | MISS, SOURCE(4), HIT(REM_CCE2), NUM(ANY_CACHE), FAR(1) },
	{ ZEN4, LOAD | MISS, SOURCE(5), HIT(REM_CCE2), NUM(ANY_CACHE), FAR(1), .hitm = true },
	{ ZEN4, LOAD | MISS, SOURCE(5) | OWNED, HIT(REM_CCE2), NUM(ANY_CACHE), FAR(1) },

	{ OLD,  LOAD | MISS, SOURCE(3), HIT(LOC_RAM), NUM(RAM) },
	{ ZEN4, LOAD | MISS, SOURCE(3), HIT(LOC_RAM), NUM(RAM) },
	{ OLD,  LOAD | MISS, SOURCE(3) | REMOTE, HIT(REM_RAM1), NUM(RAM), FAR(1) },
	{ ZEN4, LOAD | MISS, SOURCE(3) | REMOTE, HIT(REM_RAM1), NUM(RAM), FAR(1) },
	{ ZEN4, LOAD | MISS, SOURCE(6), 0, NUM(PMEM) },
	{ ZEN4, LOAD | MISS, SOURCE(6) | REMOTE, 0, NUM(PMEM), FAR(1) },
	{ ZEN4, LOAD | MISS, SOURCE_HIGH(1), 0, NUM(CXL) },
	{ ZEN4, LOAD | MISS, SOURCE_HIGH(1) | REMOTE, 0, NUM(CXL), FAR(1) },
	{ OLD,  LOAD | MISS, SOURCE(7), HIT(IO), NUM(IO) },
	{ ZEN4, LOAD | MISS, SOURCE(7) | REMOTE, HIT(IO), NUM(IO) },

	/* A source wins over the miss buffer; a store has none. */
	{ ZEN4, LOAD | MISS | NO_MAB, SOURCE(3), HIT(LOC_RAM), NUM(RAM) },
	{ ZEN4, LOAD | MISS | NO_MAB, 0, HIT(LFB), NUM(LFB) },
	{ ZEN4, STORE | MISS | NO_MAB, SOURCE(3), HIT(LFB), NUM(LFB) },
	{ ZEN4, STORE | MISS, SOURCE(1), PERF_MEM_LVL_NA, NUM(NA) },
	{ ZEN4, LOAD | MISS, 0, PERF_MEM_LVL_NA, NUM(NA) },

	/* Reserved sources, and bits that only Zen 4 has. */
	{ OLD,  LOAD | MISS, SOURCE(1), PERF_MEM_LVL_NA, NUM(NA) },
	{ OLD,  LOAD | MISS, SOURCE(5), PERF_MEM_LVL_NA, NUM(NA) },
	{ OLD,  LOAD | MISS, SOURCE(6), PERF_MEM_LVL_NA, NUM(NA) },
	{ OLD,  LOAD | MISS, SOURCE_HIGH(1), PERF_MEM_LVL_NA, NUM(NA) },
	{ OLD,  LOAD | MISS, SOURCE_HIGH(1) | SOURCE(3), HIT(LOC_RAM), NUM(RAM) },
	{ ZEN4, LOAD | MISS, SOURCE(4), PERF_MEM_LVL_NA, NUM(NA) },
	{ ZEN4, LOAD | MISS, SOURCE_HIGH(1) | SOURCE(3), PERF_MEM_LVL_NA, NUM(NA) },

	{ ZEN3, LOAD | MISS, SOURCE(2), HIT(L3) | HIT(REM_CCE1), NUM(ANY_CACHE),
	  .hop = PERF_MEM_HOPS_0 },
	{ ZEN3, LOAD | DC_MISS, 0, HIT(L2), NUM(L2) },
	{ ZEN3, LOAD | DC_MISS | NO_MAB, SOURCE(3), HIT(LFB), NUM(LFB) },
	{ ZEN3, LOAD | DC_MISS | PREFETCH, SOURCE(3), PERF_MEM_LVL_NA, NUM(NA) },
	{ OLD,  LOAD | DC_MISS | PREFETCH, SOURCE(3), HIT(L2), NUM(L2) },
};

static struct ibs_sample decode(unsigned int traits, u64 data3, u64 data2)
{
	struct pmu_ext_ibs_regs regs = {
		.rip = 0x401000, .data = 77 << 16 | 5, .data2 = data2, .data3 = data3,
		.lin_addr = 0x7f0000001234, .phys_addr = 0x56234,
	};
	struct ibs_sample sample;

	ibs_decode(&regs, traits, &sample);
	return sample;
}

static union perf_mem_data_src source_of(unsigned int traits, u64 data3, u64 data2)
{
	return (union perf_mem_data_src){ .val = decode(traits, data3, data2).data_src };
}

TEST(every_rule_for_level_and_snoop)
{
	for (const struct rule *rule = rules; rule < rules + ARRAY_SIZE(rules); rule++) {
		union perf_mem_data_src want = {
			.mem_op = rule->data3 & LOAD ? PERF_MEM_OP_LOAD : PERF_MEM_OP_STORE,
			.mem_lvl = rule->level,
			.mem_lvl_num = rule->number,
			.mem_remote = rule->remote,
			.mem_hops = rule->hop,
			.mem_snoop = rule->hitm ? PERF_MEM_SNOOP_HITM : PERF_MEM_SNOOP_NA,
			.mem_lock = PERF_MEM_LOCK_NA,
			.mem_dtlb = PERF_MEM_TLB_NA,
		};

		EXPECT_EQ(want.val, source_of(rule->traits, rule->data3, rule->data2).val)
			TH_LOG("rule %td", rule - rules);
	}
}

TEST(operation_and_lock)
{
	EXPECT_TRUE(source_of(OLD, LOAD | STORE, 0).mem_op == PERF_MEM_OP_LOAD);
	EXPECT_TRUE(source_of(OLD, STORE | LOCKED, 0).mem_lock == PERF_MEM_LOCK_LOCKED);
}

TEST(tlb)
{
	const u64 load = LOAD | LIN_VALID;

	EXPECT_TRUE(source_of(OLD, load, 0).mem_dtlb == (PERF_MEM_TLB_L1 | PERF_MEM_TLB_HIT));
	EXPECT_TRUE(source_of(OLD, load | 4, 0).mem_dtlb == (PERF_MEM_TLB_L2 | PERF_MEM_TLB_HIT));
	EXPECT_TRUE(source_of(OLD, load | 12, 0).mem_dtlb == (PERF_MEM_TLB_L2 | PERF_MEM_TLB_MISS));
	EXPECT_TRUE(source_of(OLD, LOAD | 12, 0).mem_dtlb == PERF_MEM_TLB_NA);
	EXPECT_TRUE(source_of(IBS_TRAITS_EMULATED, load, 0).mem_dtlb == PERF_MEM_TLB_NA);
}

TEST(no_access_gives_nothing_but_the_ip)
{
	struct ibs_sample sample = decode(ZEN4, ~(LOAD | STORE), SOURCE(1));

	EXPECT_EQ(0x1e05080021, sample.data_src);
	EXPECT_EQ(0, sample.addr | sample.phys_addr | sample.weight | sample.weight_struct);
	EXPECT_FALSE(sample.addr_valid || sample.phys_addr_valid || sample.width);
	EXPECT_EQ(0x401000, sample.ip);
}

TEST(each_address_needs_its_own_valid_bit)
{
	EXPECT_EQ(0x7f0000001234, decode(OLD, LOAD | LIN_VALID, 0).addr);
	EXPECT_EQ(0, decode(OLD, LOAD | LIN_VALID, 0).phys_addr);
	EXPECT_EQ(0, decode(OLD, LOAD | PHYS_VALID, 0).addr);
	EXPECT_EQ(0x56234, decode(OLD, LOAD | PHYS_VALID, 0).phys_addr);
}

TEST(invalid_rip)
{
	struct pmu_ext_ibs_regs regs = { .rip = 0x401000, .data = BIT_ULL(38) };
	struct ibs_sample sample;

	ibs_decode(&regs, OLD, &sample);
	EXPECT_FALSE(sample.ip_valid);
	EXPECT_EQ(0, sample.ip);
}

TEST(only_a_load_that_missed_has_a_weight)
{
	const u64 latency = 300ULL << 32 | 9ULL << 48;

	EXPECT_EQ(300, decode(OLD, LOAD | DC_MISS | latency, 0).weight);
	EXPECT_EQ(77ULL << 32 | 300, decode(OLD, LOAD | DC_MISS | latency, 0).weight_struct);
	EXPECT_EQ(0, decode(OLD, LOAD | latency, 0).weight_struct);
	EXPECT_EQ(0, decode(OLD, STORE | DC_MISS | latency, 0).weight);
}

TEST(traits_of_processors)
{
	EXPECT_EQ(OLD, ibs_hardware_traits(0x3ff, 0x17, 0x01));
	EXPECT_EQ(ZEN3, ibs_hardware_traits(0x3ff, 0x19, 0x0f));
	EXPECT_EQ(ZEN4, ibs_hardware_traits(0xbff, 0x19, 0x11));
	EXPECT_EQ(IBS_TRAIT_NO_HIT_STATE, ibs_hardware_traits(0x3ff, 0x19, 0x20));
	EXPECT_EQ(IBS_TRAIT_NO_HIT_STATE, ibs_hardware_traits(0x3ff, 0x19, 0x5f));
	EXPECT_EQ(ZEN4, ibs_hardware_traits(0xbff, 0x19, 0x60));
}

#define MAX_COLUMNS	64

struct row {
	char *text;
	char *cells[MAX_COLUMNS];
};

static bool read_row(FILE *file, struct row *row)
{
	size_t size = 0;
	char *rest;

	free(row->text);
	row->text = NULL;
	if (getline(&row->text, &size, file) < 0)
		return false;
	rest = row->text;
	for (int i = 0; i < MAX_COLUMNS; i++)
		row->cells[i] = strsep(&rest, "\t\n");
	return true;
}

/* A value that the source does not give reads as 0. */
static u64 cell(const struct row *header, const struct row *row, const char *name)
{
	int i = 0;

	while (strcmp(header->cells[i], name))
		i++;
	return strtoull(row->cells[i], NULL, 0);
}

/* The level and snoop that each row's published description amounts to. */
static const struct {
	const char *name;
	unsigned int level, snoop;
} published[] = {
	{ "store-l1-hit", HIT(L1), PERF_MEM_SNOOP_NA },
	{ "load-near-ccx", HIT(REM_CCE1), PERF_MEM_SNOOP_HITM },
	{ "store-remote-dram", PERF_MEM_LVL_NA, PERF_MEM_SNOOP_NA },
	{ "load-local-dram", HIT(LOC_RAM), PERF_MEM_SNOOP_NA },
};

TEST(registers_from_real_processors)
{
	struct row header = {}, row = {};
	char path[512];
	FILE *file;

	snprintf(path, sizeof(path), "%s/ibs/register_vectors.tsv", getenv("CAPTURES") ?: "");
	file = fopen(path, "r");
	if (!file)
		SKIP(return, "no %s", path);
	ASSERT_TRUE(read_row(file, &header));

	for (size_t i = 0; i < ARRAY_SIZE(published); i++) {
		struct pmu_ext_ibs_regs regs;
		union perf_mem_data_src source;
		struct ibs_sample sample;

		ASSERT_TRUE(read_row(file, &row));
		ASSERT_STREQ(published[i].name, row.cells[0]);
		regs = (struct pmu_ext_ibs_regs){
			.rip = cell(&header, &row, "ibs_op_rip"),
			.data = cell(&header, &row, "ibs_op_data"),
			.data2 = cell(&header, &row, "ibs_op_data2"),
			.data3 = cell(&header, &row, "ibs_op_data3"),
			.lin_addr = cell(&header, &row, "ibs_dc_linaddr"),
			.phys_addr = cell(&header, &row, "ibs_dc_physaddr"),
		};
		ibs_decode(&regs, cell(&header, &row, "zen4_extensions") ? ZEN4 : OLD, &sample);
		source.val = sample.data_src;

		EXPECT_EQ(regs.rip, sample.ip);
		EXPECT_EQ(regs.lin_addr, sample.addr);
		EXPECT_EQ(regs.phys_addr, sample.phys_addr);
		EXPECT_EQ(cell(&header, &row, "OpMemWidthBytes"), sample.width);
		EXPECT_EQ(cell(&header, &row, "DcMissLat"), sample.weight);
		EXPECT_EQ(sample.weight ? cell(&header, &row, "TagToRetCtr") : 0,
			  sample.weight_struct >> 32);
		EXPECT_EQ(cell(&header, &row, "LdOp"), source.mem_op == PERF_MEM_OP_LOAD);
		EXPECT_EQ(cell(&header, &row, "StOp"), source.mem_op == PERF_MEM_OP_STORE);
		EXPECT_TRUE(source.mem_lvl == published[i].level);
		EXPECT_TRUE(source.mem_snoop == published[i].snoop);
		EXPECT_TRUE(source.mem_dtlb == (PERF_MEM_TLB_L1 | PERF_MEM_TLB_HIT));
		EXPECT_TRUE(source.mem_lock == PERF_MEM_LOCK_NA);
	}
	free(header.text);
	free(row.text);
	fclose(file);
}

TEST_HARNESS_MAIN

// SPDX-License-Identifier: GPL-2.0
/* Checks a sample's data address, data source and IBS registers. */
#include "uapi/pmu_ext_ibs.h"
#include "user/lib/judge/case.h"

#define PAGE_OFFSET_MASK	0xfffULL
#define IBS_DATA_MICROCODE	BIT_ULL(40)
#define IBS_MEMORY_OP		(PMU_EXT_IBS_DATA3_LOAD | PMU_EXT_IBS_DATA3_STORE)
#define MEMORY_FIELDS		(PERF_SAMPLE_ADDR | PERF_SAMPLE_DATA_SRC)

/* What a sample says of its instruction, by any of its fields. */
struct claim {
	u64 addr;		/* 0: none */
	unsigned int width;	/* 0: unknown */
	bool load;
	bool store;
	bool locked;
	bool lock_known;
	bool has_ibs;
	struct pmu_ext_ibs_regs ibs;
};

static bool read_ibs(const struct judge *judge, struct pmu_ext_ibs_regs *ibs)
{
	const struct perf_sample *sample = judge->sample;
	struct pmu_ext_ibs_raw raw = {};

	if (!judge->event->ibs && !(judge->from_engine && (sample->fields & MEMORY_FIELDS)))
		return false;
	if (sample->raw_size < offsetof(struct pmu_ext_ibs_raw, regs.br_target))
		return false;
	memcpy(&raw, sample->raw, MIN(sample->raw_size, sizeof(raw)));
	*ibs = raw.regs;
	if (!(raw.caps & PMU_EXT_IBS_CAP_BR_TARGET))
		ibs->br_target = 0;
	return true;
}

static struct claim read_claim(const struct judge *judge)
{
	union perf_mem_data_src source = { .val = judge->sample->data_src };
	struct claim claim = {
		.addr = judge->sample->addr,
		.load = source.mem_op & PERF_MEM_OP_LOAD,
		.store = source.mem_op & PERF_MEM_OP_STORE,
		.locked = source.mem_lock & PERF_MEM_LOCK_LOCKED,
		.lock_known = judge->from_engine && (judge->sample->fields & PERF_SAMPLE_DATA_SRC),
	};
	u64 data3, width;

	claim.has_ibs = read_ibs(judge, &claim.ibs);
	data3 = claim.ibs.data3;
	if (!(data3 & IBS_MEMORY_OP))
		return claim;
	if (!claim.addr && (data3 & PMU_EXT_IBS_DATA3_LIN_VALID))
		claim.addr = claim.ibs.lin_addr;
	claim.load |= !!(data3 & PMU_EXT_IBS_DATA3_LOAD);
	claim.store |= !!(data3 & PMU_EXT_IBS_DATA3_STORE);
	claim.locked |= !!(data3 & PMU_EXT_IBS_DATA3_LOCKED);
	width = PMU_EXT_IBS_GET(data3, PMU_EXT_IBS_DATA3_WIDTH);
	/* Hardware tags micro-operations, whose width need not be the operand's. */
	if (width && judge->from_engine)
		claim.width = 1U << (width - 1);
	return claim;
}

/* Counts a check by the fault that it found, or NULL. */
static void count(struct judge *judge, enum judge_check check, const char *text)
{
	const struct perf_sample *sample = judge->sample;

	if (text)
		judge_show(judge, judge_wrong(judge, check, "%s (addr %#llx, data_src %#llx)", text,
					      sample->addr, sample->data_src), "ip", sample->ip);
	else
		judge_right(judge, check);
}

static bool is_of_kind(const struct insn_access *operand, const struct claim *claim)
{
	return (operand->load || !claim->load) && (operand->store || !claim->store);
}

static const char *access_fault(const struct insn_accesses *accesses, const struct claim *claim)
{
	const char *fault = claim->store ? "the instruction does not store" :
					   "the instruction does not load";

	if (!accesses->count)
		return "the instruction touches no memory";
	if (claim->locked && !accesses->locked)
		return "the instruction is not locked";
	if (claim->lock_known && accesses->locked && !claim->locked)
		return "the instruction is locked";
	for (unsigned int i = 0; i < accesses->count; i++) {
		const struct insn_access *operand = &accesses->operands[i];

		if (!is_of_kind(operand, claim))
			continue;
		if (!claim->width || operand->partial || claim->width == operand->width)
			return NULL;
		fault = "the operand has another width";
	}
	return fault;
}

static void check_address(struct judge *judge, const struct insn_accesses *accesses,
			  const struct claim *claim)
{
	enum judge_reason reason = REASON_NONE;
	u64 expected = 0;

	for (unsigned int i = 0; i < accesses->count; i++) {
		const struct insn_access *operand = &accesses->operands[i];
		u64 span = operand->partial || !judge->from_engine ? operand->width : 1;

		if (!is_of_kind(operand, claim))
			continue;
		if (!operand->addr_known) {
			reason = operand->needs_regs ? REASON_NO_REGISTERS : REASON_OPAQUE_ADDRESS;
		} else if (claim->addr - operand->addr < span) {
			judge_right(judge, CHECK_ADDRESS);
			return;
		}
		expected = operand->addr;
	}
	if (judge->from_engine && is_kernel_address(claim->addr))
		count(judge, CHECK_ADDRESS, "user code reaches no kernel address");
	else if (reason)
		judge_unchecked(judge, CHECK_ADDRESS, reason);
	else
		judge_show(judge, judge_wrong(judge, CHECK_ADDRESS,
					      "the address is %#llx, but the operand is at %#llx",
					      claim->addr, expected), "ip", judge->sample->ip);
}

/* Only the engine's registers are those from just before the instruction. */
static struct insn_state state_before(const struct judge *judge)
{
	const struct perf_sample *sample = judge->sample;
	struct insn_state state = { .ip = sample->ip };

	if (judge->from_engine)
		state.regs = sample->intr_regs.abi ? sample->intr_regs : sample->user_regs;
	return state;
}

static struct obstacle find_obstacle(const struct judge *judge, const struct site *site,
				     const struct claim *claim)
{
	bool exact = (judge->record->misc & PERF_RECORD_MISC_EXACT_IP) || judge->from_engine;
	bool described = claim->load || claim->store || (claim->addr && judge->from_engine);

	if (!exact || !(judge->sample->fields & PERF_SAMPLE_IP))
		return (struct obstacle){ .reason = described ? REASON_SKID : REASON_NOT_REPORTED };
	/* Microcode touches memory that no operand names. */
	if (claim->ibs.data & IBS_DATA_MICROCODE)
		return (struct obstacle){ .reason = REASON_OPAQUE_ADDRESS };
	if (claim->addr && !described)
		return (struct obstacle){ .reason = REASON_NOT_REPORTED };
	return site->obstacle;
}

static void check_instruction(struct judge *judge, const struct site *site,
			      const struct claim *claim)
{
	struct obstacle obstacle = find_obstacle(judge, site, claim);
	struct insn_state state = state_before(judge);
	struct insn_accesses accesses;
	const char *fault;

	if (!obstacle.reason) {
		disasm_accesses(&site->code, &state, &accesses);
		obstacle.reason = accesses.unknown ? REASON_UNKNOWN_INSN : REASON_NONE;
	}
	if (obstacle.reason) {
		judge_blocked(judge, CHECK_ACCESS, obstacle);
		if (claim->addr)
			judge_blocked(judge, CHECK_ADDRESS, obstacle);
		return;
	}
	if (!claim->addr && !claim->load && !claim->store) {
		if (accesses.count)
			judge_unchecked(judge, CHECK_ACCESS, REASON_NOT_REPORTED);
		else
			judge_right(judge, CHECK_ACCESS);
		return;
	}
	fault = access_fault(&accesses, claim);
	count(judge, CHECK_ACCESS, fault);
	if (claim->addr && fault)
		judge_unchecked(judge, CHECK_ADDRESS, REASON_AFTER_FAULT);
	else if (claim->addr)
		check_address(judge, &accesses, claim);
}

static bool has_both(unsigned int field, unsigned int one, unsigned int other)
{
	return (field & one) && (field & other);
}

static const char *source_fault(const struct judge *judge)
{
	union perf_mem_data_src source = { .val = judge->sample->data_src };

	if (has_both(source.mem_lvl, PERF_MEM_LVL_HIT, PERF_MEM_LVL_MISS))
		return "both a hit and a miss";
	if (has_both(source.mem_dtlb, PERF_MEM_TLB_HIT, PERF_MEM_TLB_MISS))
		return "both a TLB hit and a TLB miss";
	if (!judge->from_engine)
		return NULL;
	if (source.mem_op != PERF_MEM_OP_LOAD && source.mem_op != PERF_MEM_OP_STORE)
		return "the operation is neither a load nor a store";
	if ((judge->sample->fields & PERF_SAMPLE_ADDR) && !judge->sample->addr)
		return "an access without an address";
	if (source.mem_op == PERF_MEM_OP_STORE &&
	    (judge->sample->weight || (source.mem_snoop & PERF_MEM_SNOOP_HITM)))
		return "a store with a load's latency or snoop";
	return NULL;
}

static void check_data_source(struct judge *judge)
{
	union perf_mem_data_src source = { .val = judge->sample->data_src };

	if ((source.mem_op & ~PERF_MEM_OP_NA) || (judge->from_engine && judge->sample->addr))
		count(judge, CHECK_DATA_SOURCE, source_fault(judge));
}

static const char *physical_fault(const struct perf_sample *sample)
{
	u64 size = sample->data_page_size;

	if (size & (size - 1))
		return "the page size is no power of two";
	/* The size is looked up later, so the page may have been split or merged. */
	if ((sample->phys_addr ^ sample->addr) & PAGE_OFFSET_MASK)
		return "the physical address has another offset in the page";
	return NULL;
}

static const char *ibs_field_fault(const struct judge *judge, const struct pmu_ext_ibs_regs *ibs)
{
	const struct perf_sample *sample = judge->sample;
	union perf_mem_data_src source = { .val = sample->data_src };
	bool memory = ibs->data3 & IBS_MEMORY_OP, load = ibs->data3 & PMU_EXT_IBS_DATA3_LOAD;
	u64 addr = memory && (ibs->data3 & PMU_EXT_IBS_DATA3_LIN_VALID) ? ibs->lin_addr : 0;
	unsigned int op = load ? PERF_MEM_OP_LOAD : memory ? PERF_MEM_OP_STORE : PERF_MEM_OP_NA;

	if (!(ibs->ctl & PMU_EXT_IBS_CTL_VALID))
		return "IBS_OP_CTL is not marked valid";
	if ((sample->fields & PERF_SAMPLE_IP) && !(ibs->data & PMU_EXT_IBS_DATA_RIP_INVALID) &&
	    ibs->rip != sample->ip)
		return "IBS_OP_RIP is not the sample's ip";
	/* Before 6.1, Linux left these fields empty. */
	if (sample->addr != addr && (sample->fields & PERF_SAMPLE_ADDR) &&
	    (sample->addr || judge->from_engine))
		return "IBS_DC_LINADDR and its valid bit give another address";
	if (source.mem_op != op && (sample->fields & PERF_SAMPLE_DATA_SRC) &&
	    (source.mem_op != PERF_MEM_OP_NA || judge->from_engine))
		return "IBS_OP_DATA3 gives another operation";
	if (sample->phys_addr && (ibs->data3 & PMU_EXT_IBS_DATA3_PHYS_VALID) &&
	    sample->phys_addr != ibs->phys_addr)
		return "IBS_DC_PHYSADDR gives another physical address";
	if (sample->weight &&
	    sample->weight != PMU_EXT_IBS_GET(ibs->data3, PMU_EXT_IBS_DATA3_LATENCY))
		return "IBS_OP_DATA3 gives another latency";
	return NULL;
}

/* Hardware gives a fused branch the address of the comparison, so this is for the engine. */
static const char *ibs_branch_fault(const struct site *site, const struct pmu_ext_ibs_regs *ibs)
{
	unsigned int class = site->insn.class;
	bool returns = ibs->data & PMU_EXT_IBS_DATA_RETURN;
	bool taken = ibs->data & PMU_EXT_IBS_DATA_TAKEN;

	if (!(ibs->data & PMU_EXT_IBS_DATA_BRANCH))
		return NULL;
	if (!(BIT(class) & INSN_BRANCHES))
		return "IBS_OP_DATA marks a branch, but the instruction is none";
	if ((class == INSN_RETURN ? !returns : returns) || (!taken && class != INSN_COND))
		return "IBS_OP_DATA marks another kind of branch";
	if (taken && (BIT(class) & INSN_DIRECT) &&
	    ibs->br_target != insn_target(&site->insn, site->addr))
		return "IBS_BR_TARGET is not where the branch goes";
	return NULL;
}

void judge_memory(struct judge *judge)
{
	const struct perf_sample *sample = judge->sample;
	struct claim claim = read_claim(judge);
	const char *fault;
	struct site site;

	if (!(sample->fields & MEMORY_FIELDS) && !claim.has_ibs)
		return;
	site = judge_site(judge, sample->ip);
	check_instruction(judge, &site, &claim);
	if (sample->fields & PERF_SAMPLE_DATA_SRC)
		check_data_source(judge);
	if (sample->phys_addr && sample->addr)
		count(judge, CHECK_PHYSICAL, physical_fault(sample));
	if (!claim.has_ibs)
		return;
	fault = ibs_field_fault(judge, &claim.ibs);
	if (!fault && judge->from_engine && !site.obstacle.reason)
		fault = ibs_branch_fault(&site, &claim.ibs);
	count(judge, CHECK_IBS, fault);
}

// SPDX-License-Identifier: GPL-2.0
#include "uapi/pmu_ext_ibs.h"
#include "user/lib/perfdata/regs.h"
#include "user/lib/selfcheck/match.h"

struct match {
	const struct known_loop *loop;
	const struct perf_event_attr *attr;
	const struct perf_sample *sample;
	const struct known_step *step;
	struct failure why;
};

static u64 ip_of(const struct known_step *step)
{
	return step->regs[arch_machine.ip];
}

static int match_register_set(struct match *match, const struct perf_regs *regs)
{
	char name[REG_NAME_SIZE];
	u64 value;

	if (regs->abi != PERF_SAMPLE_REGS_ABI_64)
		return fail(&match->why, "the registers have ABI %llu", regs->abi);
	for (unsigned int reg = 0; reg < ARCH_MAX_REGS; reg++) {
		u64 known = arch_loop_defined_bits(reg);

		if (perf_regs_get(regs, reg, &value) && ((value ^ match->step->regs[reg]) & known))
			return fail(&match->why, "%s is %#llx, not %#llx",
				    regs_name(arch_machine.name, reg, name), value,
				    match->step->regs[reg]);
	}
	return 0;
}

static int match_registers(struct match *match)
{
	const struct perf_sample *sample = match->sample;

	if ((sample->fields & PERF_SAMPLE_REGS_INTR) &&
	    match_register_set(match, &sample->intr_regs))
		return -1;
	return sample->fields & PERF_SAMPLE_REGS_USER ?
	       match_register_set(match, &sample->user_regs) : 0;
}

static int match_branches(struct match *match)
{
	unsigned int classes = insn_filter_classes(match->attr->branch_sample_type);
	const struct known_lap *lap = match->loop->lap;
	const struct known_step *step = match->step, *next;

	for (u64 i = 0; i < match->sample->nr_branches; i++) {
		const struct perf_branch_entry *entry = &match->sample->branches[i];

		/* The loop takes a branch of every class that a filter can name. */
		do {
			next = step;
			step = (step == lap->steps ? lap->steps + lap->nr_steps : step) - 1;
		} while (!step->taken || !(classes & BIT(step->class)));
		if (entry->from != ip_of(step) || entry->to != ip_of(next))
			return fail(&match->why, "entry %llu is %#llx -> %#llx, not %#llx -> %#llx",
				    i, entry->from, entry->to, ip_of(step), ip_of(next));
		if (entry->predicted || entry->mispred || entry->cycles || entry->in_tx ||
		    entry->abort)
			return fail(&match->why, "entry %llu claims what cannot be known", i);
	}
	return 0;
}

static int match_stack(struct match *match)
{
	const struct perf_sample *sample = match->sample;
	const struct known_step *step = match->step;

	/* The chain begins with a context marker and the ip. */
	if ((sample->fields & PERF_SAMPLE_CALLCHAIN) &&
	    (sample->nr_callchain != 2 + step->nr_callers || sample->callchain[1] != ip_of(step) ||
	     memcmp(sample->callchain + 2, step->callers, step->nr_callers * sizeof(u64)) != 0))
		return fail(&match->why, "the call chain is not the ip and its %u callers",
			    step->nr_callers);
	if ((sample->fields & PERF_SAMPLE_STACK_USER) &&
	    (sample->stack_size < sizeof(u64) ||
	     memcmp(sample->stack, &step->stack_top, sizeof(u64)) != 0))
		return fail(&match->why, "the stack dump does not begin with %#llx",
			    step->stack_top);
	return 0;
}

static bool fits_raw(const struct match *match, const struct insn_access *operand)
{
	struct pmu_ext_ibs_raw raw = {};
	u64 data3;

	if (match->sample->raw_size >= sizeof(raw))
		memcpy(&raw, match->sample->raw, sizeof(raw));
	data3 = raw.regs.data3;
	if ((data3 & PMU_EXT_IBS_DATA3_LIN_VALID) && raw.regs.lin_addr != operand->addr)
		return false;
	return !(data3 & PMU_EXT_IBS_DATA3_LOAD) || operand->load;
}

static bool fits_operand(const struct match *match, const struct insn_access *operand)
{
	const struct perf_sample *sample = match->sample;
	union perf_mem_data_src source = { .val = sample->data_src };

	if (sample->addr && sample->addr != operand->addr)
		return false;
	if (sample->phys_addr &&
	    sample->phys_addr != known_loop_physical(match->loop, operand->addr))
		return false;
	if (((source.mem_op & PERF_MEM_OP_LOAD) || sample->weight) && !operand->load)
		return false;
	if ((source.mem_op & PERF_MEM_OP_STORE) && !operand->store)
		return false;
	return fits_raw(match, operand);
}

static int match_access(struct match *match)
{
	const struct insn_accesses *accesses = &match->step->accesses;
	const struct perf_sample *sample = match->sample;
	static const struct insn_access none;

	for (unsigned int i = 0; i < accesses->count; i++)
		if (fits_operand(match, &accesses->operands[i]))
			return 0;
	if (!accesses->count && fits_operand(match, &none))
		return 0;
	return fail(&match->why,
		    "addr %#llx, phys_addr %#llx, data_src %#llx and weight %llu do not fit %s %#llx",
		    sample->addr, sample->phys_addr, sample->data_src, sample->weight,
		    accesses->count ? "an access to" : "the lack of an access at",
		    accesses->count ? accesses->operands[0].addr : sample->ip);
}

int known_match_sample(const struct known_loop *loop, const struct perf_event_attr *attr,
		       const struct perf_sample *sample, struct failure *why)
{
	static int (*const stages[])(struct match *) = {
		match_registers, match_branches, match_stack, match_access,
	};
	struct match match = { .loop = loop, .attr = attr, .sample = sample };
	const struct known_lap *lap = loop->lap;
	size_t furthest = 0, stage;

	failure_set(why, "the ip, %#llx, is no instruction of the loop", sample->ip);
	for (match.step = lap->steps; match.step < lap->steps + lap->nr_steps; match.step++) {
		if (ip_of(match.step) != sample->ip)
			continue;
		for (stage = 0; stage < ARRAY_SIZE(stages) && !stages[stage](&match); stage++)
			;
		if (stage == ARRAY_SIZE(stages))
			return 0;
		if (stage >= furthest) {
			furthest = stage;
			failure_set(why, "at ip %#llx, %s", sample->ip, match.why.text);
		}
	}
	return -1;
}

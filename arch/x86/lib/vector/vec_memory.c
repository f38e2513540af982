// SPDX-License-Identifier: GPL-2.0
/* Accesses whose extent a vector decides: vmaskmov, vpmaskmov and the gathers. */
#include "arch/x86/lib/vector/vec_run.h"

/* Set run->enabled from the signs of a, or from the opmask. False if they are unknown. */
static bool read_enabled(struct vec_run *run)
{
	unsigned int size = vec_out_size(run);
	const struct vec_value *mask;

	if (run->insn->encoding == X86_ENC_EVEX)
		return vec_read_opmask(run->engine, run->insn->mask, &run->enabled);
	mask = vec_read(run->engine, run->insn->vvvv, size);
	run->enabled = vec_signs(mask, run->plan.element, size);
	return !(mask->unknown & low_bits(size));
}

enum pmu_ext_stop vec_move_by_sign(struct vec_run *run)
{
	struct engine *engine = run->engine;
	u64 select, addr = x86_address(engine, run->insn);
	unsigned int size = vec_out_size(run);
	enum pmu_ext_stop stop;

	if (!read_enabled(run))
		return PMU_EXT_STOP_UNKNOWN_VALUE;
	select = vec_select_bytes(run->enabled, run->plan.element);

	if (run->plan.dest == VEC_IN_MEMORY) {
		const struct vec_value *value = vec_read(engine, run->insn->rm, size);

		return memory_store_bytes(&engine->memory, addr, value->word, size, select,
					  value->unknown & select);
	}
	stop = memory_load_bytes(&engine->memory, addr, run->out->word, size, select,
				 &run->out->unknown);
	if (!stop)
		vec_write(&engine->vec, run->insn->reg, run->out, size, run->insn->encoding);
	return stop;
}

static enum pmu_ext_stop gather_element(struct vec_run *run, unsigned int i)
{
	unsigned int log = run->plan.element, size = 1U << log;
	const struct x86_insn *insn = run->insn;
	struct engine *engine = run->engine;
	u64 offset = vec_get_signed(run->b, run->plan.from, i), value = 0, unknown = 0;
	enum pmu_ext_stop stop;

	offset = engine->gpr[insn->base] + (offset << insn->scale) + insn->disp;
	if (insn->flags & X86_INSN_ADDR32)
		offset = (u32)offset;
	stop = memory_load_bytes(&engine->memory, engine->gpr[insn->segment] + offset, &value, size,
				 U64_MAX, &unknown);

	vec_set(run->out, log, i, value);
	run->out->unknown &= ~(low_bits(size) << (i << log));
	run->out->unknown |= unknown << (i << log);
	return stop;
}

enum pmu_ext_stop vec_gather(struct vec_run *run)
{
	unsigned int i, size = vec_out_size(run), count = vec_count(run);
	static const struct vec_value zero;
	const struct x86_insn *insn = run->insn;
	struct engine *engine = run->engine;
	const struct vec_value *old = vec_read(engine, insn->reg, size);

	run->b = vec_read(engine, insn->rm, 1U << run->plan.in);
	if (!read_enabled(run) || run->b->unknown & low_bits(1U << run->plan.in))
		return PMU_EXT_STOP_UNKNOWN_VALUE;
	if (!budget_charge(&engine->budget, count))
		return PMU_EXT_STOP_BUDGET;

	vec_copy(run->out, old, size);
	run->out->unknown = old->unknown & low_bits(size);
	if (size < VEC_LANE)
		run->out->word[1] = 0;
	for (i = 0; i < count; i++) {
		enum pmu_ext_stop stop = run->enabled >> i & 1 ? gather_element(run, i) :
								 PMU_EXT_STOP_NONE;

		if (stop)
			return stop;
	}

	vec_write(&engine->vec, insn->reg, run->out, max_t(unsigned int, size, VEC_LANE),
		  insn->encoding);
	if (insn->encoding == X86_ENC_EVEX)
		vec_write_opmask(&engine->vec, insn->mask, 0, true);
	else
		vec_write(&engine->vec, insn->vvvv, &zero, VEC_LANE, insn->encoding);
	return PMU_EXT_STOP_NONE;
}

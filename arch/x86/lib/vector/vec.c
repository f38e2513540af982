// SPDX-License-Identifier: GPL-2.0
/* Brings a vector instruction its operands, and puts its result in place. */
#include "arch/x86/lib/vector/vec_run.h"

#define ELEMENTS_PER_INSN	4

u64 vec_select_bytes(u64 elements, unsigned int log)
{
	unsigned int i;
	u64 bytes = 0;

	if (!log)
		return elements;
	for (i = 0; i < 64U >> log; i++)
		bytes |= (elements >> i & 1) * low_bits(1U << log) << (i << log);
	return bytes;
}

static enum pmu_ext_stop load_broadcast(struct vec_run *run)
{
	struct vec_value *operand = &run->engine->vec.operand;
	unsigned int size = 1U << run->plan.from;
	enum pmu_ext_stop stop = vec_load(run->engine, run->insn, size, U64_MAX);
	bool unknown = operand->unknown & low_bits(size);

	vec_fill(operand, size == 8 ? operand->word[0] : (u32)operand->word[0] * 0x100000001ULL);
	operand->unknown = unknown ? U64_MAX : 0;
	return stop;
}

/*
 * A masked element of these is not read, and cannot fault. That holds for some
 * other operations too, where reading it at worst ends the window early.
 */
static bool skips_masked_elements(union vec_plan plan)
{
	return plan.op == VEC_MOVE || (plan.op >= VEC_AND && plan.op <= VEC_MAX_UNSIGNED);
}

static enum pmu_ext_stop load_source(struct vec_run *run)
{
	u64 select = U64_MAX;

	if (unlikely(run->insn->flags & X86_INSN_BROADCAST))
		return load_broadcast(run);
	if (unlikely(run->insn->mask) && skips_masked_elements(run->plan))
		select = vec_select_bytes(run->enabled, run->plan.from);
	return vec_load(run->engine, run->insn, 1U << run->plan.in, select);
}

enum pmu_ext_stop vec_read_b(struct vec_run *run)
{
	struct engine *engine = run->engine;
	struct vec_value *operand = &engine->vec.operand;

	if (run->plan.source == VEC_IN_VECTOR) {
		run->b = vec_read(engine, run->insn->rm, 1U << run->plan.in);
		return PMU_EXT_STOP_NONE;
	}

	run->b = operand;
	if (run->plan.source == VEC_IN_MEMORY)
		return load_source(run);
	if (run->plan.source == VEC_IN_GPR) {
		operand->word[0] = engine->gpr[run->insn->rm % X86_NR_GPRS];
		operand->unknown = 0;
	} else if (run->plan.source == VEC_IN_OPMASK) {
		operand->unknown = !vec_read_opmask(engine, run->insn->rm, operand->word);
	} else {
		vec_fill(operand, (s64)run->insn->imm);
	}
	return PMU_EXT_STOP_NONE;
}

static enum pmu_ext_stop read_sources(struct vec_run *run)
{
	const struct x86_insn *insn = run->insn;
	unsigned int size = vec_out_size(run);
	enum pmu_ext_stop stop;

	if (unlikely(insn->mask) && !vec_read_opmask(run->engine, insn->mask, &run->enabled)) {
		run->mask_unknown = true;
		run->enabled = U64_MAX;
	}
	stop = run->b ? PMU_EXT_STOP_NONE : vec_read_b(run);
	if (stop)
		return stop;
	run->a = run->plan.uses_a ? vec_read(run->engine, insn->vvvv, size) : run->b;
	run->c = run->plan.uses_c ? vec_read(run->engine, insn->reg, size) : run->b;
	return PMU_EXT_STOP_NONE;
}

static void start_result(struct vec_run *run)
{
	struct vec_value *out = run->out;

	if (run->plan.scalar && run->plan.uses_a) {
		/* FMA keeps the upper elements of its destination. */
		const struct vec_value *rest = run->plan.uses_c ? run->c : run->a;

		vec_copy(out, rest, VEC_LANE);
		out->unknown = rest->unknown & low_bits(VEC_LANE) &
			       ~low_bits(1U << run->plan.element);
	} else {
		out->word[0] = 0;
		out->word[1] = 0;
		out->unknown = 0;
	}
}

/* What goes an element at a time counts as several instructions, so that time stays bounded. */
static bool fits_budget(const struct vec_run *run)
{
	enum vec_op op = run->plan.op;

	if (vec_count(run) <= ELEMENTS_PER_INSN || op < VEC_UNPACK_LOW || op > VEC_PACK_UNSIGNED ||
	    (op >= VEC_AND && op <= VEC_MAX_UNSIGNED))
		return true;
	return budget_charge(&run->engine->budget, vec_count(run) / ELEMENTS_PER_INSN - 1);
}

static enum pmu_ext_stop compute(struct vec_run *run)
{
	enum vec_op op = run->plan.op;

	start_result(run);
	if (op >= VEC_FADD)
		return vec_float(run);
	if (!fits_budget(run))
		return PMU_EXT_STOP_BUDGET;
	if (op >= VEC_AND)
		vec_integer(run);
	else if (op >= VEC_UNPACK_LOW)
		vec_shuffle(run);
	else
		vec_copy_part(run);
	return PMU_EXT_STOP_NONE;
}

static noinline void apply_mask(struct vec_run *run)
{
	unsigned int log = run->plan.element, count = vec_count(run);
	u64 kept = ~run->enabled & low_bits(count);
	u64 kept_bytes = vec_select_bytes(kept, log);
	const struct vec_value *old = NULL;

	run->out->unknown &= ~kept_bytes;
	if (kept && !(run->insn->flags & X86_INSN_ZEROING)) {
		old = vec_read(run->engine, run->insn->reg, vec_out_size(run));
		run->out->unknown |= old->unknown & kept_bytes;
	}
	for (; kept; kept &= kept - 1) {
		unsigned int i = __builtin_ctzll(kept);

		vec_set(run->out, log, i, old ? vec_get(old, log, i) : 0);
	}
	if (run->mask_unknown)
		vec_give_up(run);
}

static enum pmu_ext_stop store_result(struct vec_run *run)
{
	u64 select = U64_MAX;

	if (unlikely(run->insn->mask)) {
		if (run->mask_unknown)
			return PMU_EXT_STOP_UNKNOWN_VALUE;
		/* Not every other store is spared the faults of masked elements. */
		if (run->plan.op != VEC_MOVE) {
			enum pmu_ext_stop stop;

			stop = memory_store_prepare(&run->engine->memory,
						    x86_address(run->engine, run->insn),
						    vec_out_size(run));
			if (stop)
				return stop;
		}
		select = vec_select_bytes(run->enabled, run->plan.element);
	}
	return vec_store(run->engine, run->insn, run->out, vec_out_size(run), select);
}

static enum pmu_ext_stop write_signs(struct vec_run *run)
{
	unsigned int log = run->plan.element, count = vec_count(run);
	bool known = !(run->out->unknown & low_bits(count << log)) && !run->mask_unknown;
	u64 signs = vec_signs(run->out, log, vec_out_size(run)) & run->enabled &
		    low_bits(count);

	if (run->plan.dest == VEC_IN_OPMASK)
		vec_write_opmask(&run->engine->vec, run->insn->reg, signs, known);
	else if (known)
		run->engine->gpr[run->insn->reg % X86_NR_GPRS] = signs;
	else
		return PMU_EXT_STOP_UNKNOWN_VALUE;
	return PMU_EXT_STOP_NONE;
}

/* The first element of the result is a general register, or the flags. */
static enum pmu_ext_stop write_integer(struct vec_run *run)
{
	u64 value = vec_get(run->out, run->plan.element, 0);

	if (run->out->unknown & low_bits(1U << run->plan.element))
		return PMU_EXT_STOP_UNKNOWN_VALUE;
	if (run->plan.dest == VEC_IN_GPR)
		run->engine->gpr[run->insn->reg % X86_NR_GPRS] = value;
	else
		x86_flags_set(&run->engine->flags, value, 0);
	return PMU_EXT_STOP_NONE;
}

static enum pmu_ext_stop write_result(struct vec_run *run)
{
	enum vec_place dest = run->plan.dest;

	if (dest == VEC_IN_MEMORY)
		return store_result(run);
	if (dest == VEC_IN_GPR || dest == VEC_IN_FLAGS)
		return write_integer(run);
	if (dest != VEC_IN_VECTOR)
		return write_signs(run);

	if (unlikely(run->insn->mask))
		apply_mask(run);
	vec_write(&run->engine->vec, run->insn->reg, run->out,
		  max_t(unsigned int, vec_out_size(run), VEC_LANE), run->insn->encoding);
	return PMU_EXT_STOP_NONE;
}

static void record_exceptions(const struct vec_run *run)
{
	struct x86_vec *vec = &run->engine->vec;

	if (run->maybe_raised)
		vec->mxcsr_unknown |= SF_EXCEPTIONS & ~vec->mxcsr;
	vec_raise(vec, run->raised);
}

static enum pmu_ext_stop run_special(struct vec_run *run)
{
	enum vec_op op = run->plan.op;

	if (op >= VEC_ZERO_UPPER)
		return vec_state(run);
	if (op <= VEC_KTEST)
		return vec_opmask(run);
	if (op == VEC_STRING)
		return vec_string(run);
	return op == VEC_GATHER ? vec_gather(run) : vec_move_by_sign(run);
}

enum pmu_ext_stop vec_run_general(struct engine *engine, const struct x86_insn *insn,
				  const struct vec_value *b)
{
	struct vec_run run = {
		.engine = engine,
		.insn = insn,
		.b = b,
		.out = &engine->vec.result,
		.enabled = U64_MAX,
		.plan.bits = insn->vec,
		.imm = insn->imm,
	};
	enum pmu_ext_stop stop;

	if (run.plan.op >= VEC_KMOVE)
		return run_special(&run);

	stop = read_sources(&run);
	if (!stop)
		stop = compute(&run);
	if (!stop)
		stop = write_result(&run);
	if (!stop)
		record_exceptions(&run);
	return stop;
}

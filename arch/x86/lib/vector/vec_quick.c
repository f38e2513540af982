// SPDX-License-Identifier: GPL-2.0
/*
 * Short cuts for what compilers emit in ordinary code: copying and clearing,
 * building a pair of words, and scalar arithmetic. Those are nearly all the
 * vector instructions that windows meet. Whatever is unusual goes on to vec.c.
 */
#include "arch/x86/lib/vector/vec.h"
#include "arch/x86/lib/vector/vec_run.h"

static enum pmu_ext_stop move_whole(struct engine *engine, const struct x86_insn *insn,
				    union vec_plan plan)
{
	const struct vec_value *value = &engine->vec.operand;
	unsigned int size = 1U << plan.out;

	if (plan.source == VEC_IN_VECTOR) {
		value = vec_read(engine, insn->rm, size);
		if (plan.dest == VEC_IN_MEMORY)
			return vec_store(engine, insn, value, size, U64_MAX);
	} else if (plan.source == VEC_IN_MEMORY) {
		enum pmu_ext_stop stop = vec_load(engine, insn, size, U64_MAX);

		if (stop)
			return stop;
	} else {
		vec_fill(&engine->vec.operand, (s64)insn->imm);
	}
	vec_write(&engine->vec, insn->reg, value, size, insn->encoding);
	return PMU_EXT_STOP_NONE;
}

static __always_inline enum pmu_ext_stop write_words(struct engine *engine,
						     const struct x86_insn *insn, u64 low, u64 high)
{
	struct vec_value *to = &engine->vec.reg[insn->reg % X86_NR_VECTORS];

	to->word[0] = low;
	to->word[1] = high;
	to->unknown &= ~low_bits(VEC_LANE);
	vec_note_write(&engine->vec, insn->reg, VEC_LANE, insn->encoding);
	return PMU_EXT_STOP_NONE;
}

static __always_inline enum pmu_ext_stop move_low(struct engine *engine,
						  const struct x86_insn *insn, union vec_plan plan,
						  const struct vec_value *b)
{
	unsigned int size = 1U << plan.element;
	u64 value = b->word[0] & size_mask(size);

	if (plan.dest == VEC_IN_VECTOR)
		return write_words(engine, insn, value, 0);
	if (plan.dest == VEC_IN_GPR)
		engine->gpr[insn->reg % X86_NR_GPRS] = value;
	else if (!memory_try_store(&engine->memory, x86_address(engine, insn), 64 - size * 8,
				   value))
		return vec_store(engine, insn, b, size, U64_MAX);
	return PMU_EXT_STOP_NONE;
}

static __always_inline enum pmu_ext_stop combine(struct engine *engine,
						 const struct x86_insn *insn, enum vec_op op,
						 const u64 *a, const u64 *b)
{
	switch (op) {
	case VEC_AND:
		return write_words(engine, insn, a[0] & b[0], a[1] & b[1]);
	case VEC_XOR:
		return write_words(engine, insn, a[0] ^ b[0], a[1] ^ b[1]);
	case VEC_ADD:
		return write_words(engine, insn, a[0] + b[0], a[1] + b[1]);
	default: /* VEC_INSERT, VEC_UNPACK_LOW */
		if (op == VEC_INSERT && !(insn->imm & 1))
			return write_words(engine, insn, b[0], a[1]);
		return write_words(engine, insn, a[0], b[0]);
	}
}

static __always_inline u64 calculate(struct sf_env *env, union vec_plan plan, u64 a, u64 b)
{
	switch (plan.op) {
	case VEC_FADD:
	case VEC_FSUB:
		return sf_add(env, a, b, plan.op == VEC_FSUB);
	case VEC_FMUL:
		return sf_mul(env, a, b);
	case VEC_FDIV:
		return sf_div(env, a, b);
	case VEC_FROM_INT:
		return sf_from_int(env, as_signed(b, 1U << plan.from), true);
	case VEC_CHOP_TO_INT:
		sf_set_rounding(env, SF_TO_ZERO);
		return sf_to_int(env, b, 1U << plan.element, true);
	default: /* VEC_FORDER, VEC_FORDER_QUIET */
		return vec_order_flags(sf_compare(env, a, b, plan.op == VEC_FORDER));
	}
}

static __always_inline enum pmu_ext_stop scalar_double(struct engine *engine,
						       const struct x86_insn *insn,
						       union vec_plan plan, const u64 *a, u64 b)
{
	struct sf_env env = { .size = sizeof(u64) };
	struct x86_vec *vec = &engine->vec;
	u64 value;

	if (!vec_hold_mxcsr(engine))
		return PMU_EXT_STOP_UNKNOWN_VALUE;
	env.mxcsr = vec->mxcsr;
	value = calculate(&env, plan, a[0], b);
	if (unlikely(env.raised & ~(vec->mxcsr >> SF_MASK_SHIFT)))
		return PMU_EXT_STOP_FAULT;

	vec_raise(vec, env.raised);
	if (plan.dest == VEC_IN_VECTOR)
		return write_words(engine, insn, value, a[1]);
	if (plan.dest == VEC_IN_GPR)
		engine->gpr[insn->reg % X86_NR_GPRS] = value;
	else
		x86_flags_set(&engine->flags, value, 0);
	return PMU_EXT_STOP_NONE;
}

static __always_inline enum pmu_ext_stop read_small(struct engine *engine,
						    const struct x86_insn *insn,
						    union vec_plan plan)
{
	struct vec_value *operand = &engine->vec.operand;
	unsigned int size = 1U << plan.in;

	operand->unknown = 0;
	if (plan.source == VEC_IN_GPR)
		operand->word[0] = engine->gpr[insn->rm % X86_NR_GPRS];
	else if (size > sizeof(u64) ||
		 !memory_try_load(&engine->memory, x86_address(engine, insn), 64 - size * 8,
				  operand->word))
		return vec_load(engine, insn, size, U64_MAX);
	return PMU_EXT_STOP_NONE;
}

static enum pmu_ext_stop run_small(struct engine *engine, const struct x86_insn *insn,
				   union vec_plan plan)
{
	const struct vec_value *a, *b = &engine->vec.operand;

	if (plan.source == VEC_IN_VECTOR) {
		b = vec_read(engine, insn->rm, VEC_LANE);
	} else {
		enum pmu_ext_stop stop = read_small(engine, insn, plan);

		if (stop)
			return stop;
	}
	if (unlikely(b->unknown & low_bits(1U << plan.in)))
		return vec_run_general(engine, insn, b);
	if (plan.op == VEC_EXTRACT)
		return move_low(engine, insn, plan, b);

	a = plan.uses_a ? vec_read(engine, insn->vvvv, VEC_LANE) : b;
	if (unlikely(a->unknown & low_bits(VEC_LANE)))
		return vec_run_general(engine, insn, b);
	if (plan.op < VEC_FADD)
		return combine(engine, insn, plan.op, a->word, b->word);
	return scalar_double(engine, insn, plan, a->word, b->word[0]);
}

enum vec_path vec_choose_path(const struct x86_insn *insn, union vec_plan plan)
{
	bool of_words = 1U << plan.element == sizeof(u64), small = false;

	if (insn->mask || insn->flags & X86_INSN_BROADCAST)
		return VEC_PATH_GENERAL;
	if (plan.op <= VEC_CONSTANT && plan.dest <= VEC_IN_MEMORY)
		return VEC_PATH_WHOLE;

	switch (plan.op) {
	case VEC_EXTRACT:
		small = !insn->imm;
		break;
	case VEC_AND:
	case VEC_XOR:
		small = true;
		break;
	case VEC_INSERT:
	case VEC_UNPACK_LOW:
	case VEC_ADD:
		small = of_words;
		break;
	case VEC_FADD ... VEC_FDIV:
	case VEC_FORDER ... VEC_FORDER_QUIET:
	case VEC_FROM_INT:
		small = plan.scalar && of_words;
		break;
	case VEC_CHOP_TO_INT:
		small = plan.scalar && 1U << plan.from == sizeof(u64);
		break;
	}
	return small && !insn->vl ? VEC_PATH_SMALL : VEC_PATH_GENERAL;
}

enum pmu_ext_stop x86_vec_execute(struct engine *engine, const struct x86_insn *insn)
{
	union vec_plan plan = { .bits = insn->vec };

	if (plan.path == VEC_PATH_WHOLE)
		return move_whole(engine, insn, plan);
	if (plan.path == VEC_PATH_SMALL)
		return run_small(engine, insn, plan);
	return vec_run_general(engine, insn, NULL);
}

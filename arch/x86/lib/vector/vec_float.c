// SPDX-License-Identifier: GPL-2.0
/* Scalar and packed floating point, and the exceptions that it raises. */
#include "arch/x86/lib/vector/vec_run.h"

/* Vectors of up to this many elements cost no more than the scalar code would. */
#define CHEAP_ELEMENTS		2

/* In the immediate of round and vcvtps2ph. */
#define IMM_ROUNDING		3U
#define IMM_KEEP_ROUNDING	4U
#define IMM_NO_INEXACT		8U

static u64 fused(const struct vec_run *run, struct sf_env *env, unsigned int i, u64 a, u64 b)
{
	unsigned int order = run->insn->opcode >> 4, kind = run->insn->opcode & 15;
	u64 c = vec_get(run->c, run->plan.element, i);
	/* Kinds 6 and 7 subtract in every other element. */
	unsigned int negate = kind < 8 ? (kind ^ ~i) & SF_NEGATE_ADDEND : kind >> 1 & 3;

	if (order == 0x9)
		return sf_fma(env, c, b, a, negate);
	if (order == 0xa)
		return sf_fma(env, a, c, b, negate);
	return sf_fma(env, a, b, c, negate);
}

static u64 compare(const struct vec_run *run, struct sf_env *env, u64 a, u64 b)
{
	/* A bit for each enum sf_relation: eq, lt, le, unord, and their opposites. */
	static const u8 holds[] = { 0x2, 0x1, 0x3, 0x8, 0xd, 0xe, 0xc, 0x7 };
	unsigned int predicate = run->imm & (run->insn->encoding == X86_ENC_LEGACY ? 7 : 31);
	/* Bit 3 flips the answer for NaNs, and bit 4 whether quiet ones are invalid. */
	bool signalling = ((predicate + 1) >> 1 ^ predicate >> 4) & 1;
	unsigned int relations = holds[predicate & 7] ^ (predicate & 8);

	return -(u64)(relations >> sf_compare(env, a, b, signalling) & 1);
}

static u64 combine_pair(const struct vec_run *run, struct sf_env *env, unsigned int i)
{
	const struct vec_value *source = vec_pair(run, &i);
	unsigned int log = run->plan.element;

	return sf_add(env, vec_get(source, log, i), vec_get(source, log, i + 1),
		      run->plan.op == VEC_FPAIR_SUB);
}

/* The first operand's NaN wins, and Intel's manual writes hadd's operands in both orders. */
static bool adds_two_nans(const struct vec_run *run, unsigned int i)
{
	const struct vec_value *source = vec_pair(run, &i);
	struct sf_env env = { .size = 1U << run->plan.element };
	u64 low = vec_get(source, run->plan.element, i);
	u64 high = vec_get(source, run->plan.element, i + 1);

	return low != high && sf_compare(&env, low, low, false) == SF_UNORDERED &&
	       sf_compare(&env, high, high, false) == SF_UNORDERED;
}

static u64 compute_binary(const struct vec_run *run, struct sf_env *env, unsigned int i, u64 b)
{
	u64 a = vec_get(run->a, run->plan.element, i);
	enum vec_op op = run->plan.op;

	switch (op) {
	case VEC_FADD:
	case VEC_FSUB:
		return sf_add(env, a, b, op == VEC_FSUB);
	case VEC_FMUL:
		return sf_mul(env, a, b);
	case VEC_FDIV:
		return sf_div(env, a, b);
	case VEC_FMIN:
	case VEC_FMAX:
		return sf_select(env, a, b, op == VEC_FMIN ? SF_LESS : SF_GREATER);
	case VEC_FMA:
		return fused(run, env, i, a, b);
	case VEC_FADD_SUB:
		return sf_add(env, a, b, !(i & 1));
	case VEC_FPAIR_ADD:
	case VEC_FPAIR_SUB:
		return combine_pair(run, env, i);
	case VEC_FCOMPARE:
		return compare(run, env, a, b);
	default: /* VEC_FORDER, VEC_FORDER_QUIET */
		return vec_order_flags(sf_compare(env, a, b, op == VEC_FORDER));
	}
}

static u64 compute_unary(const struct vec_run *run, struct sf_env *env, u64 b)
{
	unsigned int from = 1U << run->plan.from;
	enum vec_op op = run->plan.op;

	if ((op == VEC_FROUND || op == VEC_FTO_HALF) && !(run->imm & IMM_KEEP_ROUNDING))
		sf_set_rounding(env, run->imm & IMM_ROUNDING);
	if (op >= VEC_CHOP_TO_INT)
		sf_set_rounding(env, SF_TO_ZERO);

	switch (op) {
	case VEC_FSQRT:
		return sf_sqrt(env, b);
	case VEC_FROUND:
		b = sf_round(env, b);
		if (run->imm & IMM_NO_INEXACT)
			env->raised &= ~SF_INEXACT;
		return b;
	case VEC_FCONVERT:
	case VEC_FTO_HALF:
		return sf_convert(env, b, from);
	case VEC_FROM_INT:
		return sf_from_int(env, sign_extend64(b, from * 8 - 1), true);
	case VEC_FROM_UNSIGNED:
		return sf_from_int(env, b, false);
	default:
		env->size = from;
		return sf_to_int(env, b, 1U << run->plan.element,
				 op == VEC_TO_INT || op == VEC_CHOP_TO_INT);
	}
}

enum pmu_ext_stop vec_float(struct vec_run *run)
{
	struct sf_env env = { .size = 1U << run->plan.element };
	unsigned int i, count = vec_count(run), unmasked;

	if (!vec_hold_mxcsr(run->engine))
		return PMU_EXT_STOP_UNKNOWN_VALUE;
	env.mxcsr = run->engine->vec.mxcsr;
	unmasked = ~env.mxcsr >> SF_MASK_SHIFT & SF_EXCEPTIONS;

	if (unlikely(vec_doubt(run) || run->mask_unknown || run->plan.op == VEC_FOPAQUE ||
		     (count > CHEAP_ELEMENTS && !unmasked && !vec_afford(run, count)))) {
		vec_give_up(run);
		run->maybe_raised = true;
		/* Only the values could tell whether the thread traps here. */
		return unmasked ? PMU_EXT_STOP_UNKNOWN_VALUE : PMU_EXT_STOP_NONE;
	}
	if (unlikely(unmasked) && count > CHEAP_ELEMENTS && !budget_charge(&run->engine->budget,
									   count / 2))
		return PMU_EXT_STOP_BUDGET;

	for (i = 0; i < count; i++) {
		u64 value = vec_get(run->b, run->plan.from, i);

		if (!(run->enabled >> i & 1))
			continue;
		if (unlikely(run->plan.op == VEC_FPAIR_ADD) && adds_two_nans(run, i))
			return PMU_EXT_STOP_UNKNOWABLE;
		if (run->plan.op < VEC_FSQRT)
			value = compute_binary(run, &env, i, value);
		else
			value = compute_unary(run, &env, value);
		vec_set(run->out, run->plan.element, i, value);
	}
	run->raised = env.raised;
	return env.raised & unmasked ? PMU_EXT_STOP_FAULT : PMU_EXT_STOP_NONE;
}

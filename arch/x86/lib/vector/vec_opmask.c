// SPDX-License-Identifier: GPL-2.0
/* Instructions on AVX-512's opmask registers, each of which is known or unknown as a whole. */
#include "arch/x86/lib/vector/vec_run.h"

static u64 test_flags(bool zero, bool carry)
{
	return (zero ? X86_ZF : 0) | (carry ? X86_CF : 0);
}

static u64 compute(const struct vec_run *run, u64 a, u64 b, unsigned int bits)
{
	switch (run->plan.op) {
	case VEC_KMOVE:
		return b;
	case VEC_KAND:
		return a & b;
	case VEC_KAND_NOT:
		return ~a & b;
	case VEC_KOR:
		return a | b;
	case VEC_KXOR:
		return a ^ b;
	case VEC_KXNOR:
		return ~(a ^ b);
	case VEC_KNOT:
		return ~b;
	case VEC_KADD:
		return a + b;
	case VEC_KUNPACK:
		return a << bits / 2 | (b & low_bits(bits / 2));
	case VEC_KSHIFT_LEFT:
		return run->imm < bits ? b << run->imm : 0;
	case VEC_KSHIFT_RIGHT:
		return run->imm < bits ? b >> run->imm : 0;
	case VEC_KOR_TEST:
		return test_flags(!(a | b), (a | b) == low_bits(bits));
	default: /* VEC_KTEST */
		return test_flags(!(a & b), !(~a & b));
	}
}

static enum pmu_ext_stop write_result(struct vec_run *run, u64 value, bool known)
{
	unsigned int size = 1U << run->plan.element;
	struct engine *engine = run->engine;

	if (run->plan.dest == VEC_IN_MEMORY)
		return memory_store_bytes(&engine->memory, x86_address(engine, run->insn), &value,
					  size, U64_MAX, known ? 0 : low_bits(size));
	if (run->plan.dest == VEC_IN_OPMASK)
		vec_write_opmask(&engine->vec, run->insn->reg, value, known);
	else if (!known)
		return PMU_EXT_STOP_UNKNOWN_VALUE;
	else if (run->plan.dest == VEC_IN_GPR)
		engine->gpr[run->insn->reg % X86_NR_GPRS] = value;
	else
		x86_flags_set(&engine->flags, value, 0);
	return PMU_EXT_STOP_NONE;
}

enum pmu_ext_stop vec_opmask(struct vec_run *run)
{
	unsigned int bits = 8U << run->plan.element;
	u64 a = 0, all = low_bits(bits);
	enum pmu_ext_stop stop = vec_read_b(run);
	bool known;

	if (stop)
		return stop;
	known = !(run->b->unknown & low_bits(bits / 8));
	if (run->plan.uses_a && !vec_read_opmask(run->engine, run->insn->vvvv, &a))
		known = false;
	return write_result(run, compute(run, a & all, run->b->word[0] & all, bits) & all, known);
}

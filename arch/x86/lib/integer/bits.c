// SPDX-License-Identifier: GPL-2.0
/* Bit tests, bit counts, BMI and crc32. */
#include "arch/x86/lib/integer/execute.h"

#define CRC32C_REVERSED	0x82f63b78U

/* The compiler's builtin would call libgcc. */
static unsigned int count_ones(u64 value)
{
	value -= value >> 1 & 0x5555555555555555ULL;
	value = (value & 0x3333333333333333ULL) + (value >> 2 & 0x3333333333333333ULL);
	value = (value + (value >> 4)) & 0x0f0f0f0f0f0f0f0fULL;
	return value * 0x0101010101010101ULL >> 56;
}

static enum pmu_ext_stop test_bit_of(struct engine *engine, const struct x86_insn *insn,
				     u64 value)
{
	u64 bit = BIT_ULL(x86_reg_or_imm(engine, insn) & (insn->size * 8 - 1));

	x86_flags_update(&engine->flags, X86_ARITH_FLAGS & ~X86_ZF, value & bit ? X86_CF : 0,
			 X86_OF | X86_SF | X86_AF | X86_PF);
	switch (insn->op) {
	case X86_OP_BTS:
		return x86_write_rm(engine, insn, value | bit);
	case X86_OP_BTR:
		return x86_write_rm(engine, insn, value & ~bit);
	case X86_OP_BTC:
		return x86_write_rm(engine, insn, value ^ bit);
	default:
		return PMU_EXT_STOP_NONE;
	}
}

static enum pmu_ext_stop scan(struct engine *engine, const struct x86_insn *insn, u64 value)
{
	/* A source of 0 keeps the destination, but some Intel CPUs clear its upper half. */
	if (!value && insn->size == 4 && x86_gpr(engine, insn->reg, 8) >> 32)
		return PMU_EXT_STOP_UNKNOWABLE;
	x86_flags_set(&engine->flags, value ? 0 : X86_ZF, X86_ARITH_FLAGS & ~X86_ZF);
	if (!value)
		return PMU_EXT_STOP_NONE;
	return x86_write_reg(engine, insn, insn->op == X86_OP_BSF ? __builtin_ctzll(value) :
							       63 - __builtin_clzll(value));
}

static enum pmu_ext_stop count_zeros(struct engine *engine, const struct x86_insn *insn,
				     u64 value)
{
	unsigned int count = insn->size * 8;

	if (value && insn->op == X86_OP_TZCNT)
		count = __builtin_ctzll(value);
	else if (value)
		count -= 64 - __builtin_clzll(value);
	x86_flags_set(&engine->flags, !value * X86_CF | !count * X86_ZF,
		      X86_OF | X86_SF | X86_AF | X86_PF);
	return x86_write_reg(engine, insn, count);
}

static enum pmu_ext_stop bmi_result(struct engine *engine, const struct x86_insn *insn,
				    unsigned int reg, u64 result, bool carry)
{
	x86_flags_set(&engine->flags, x86_result_flags(result, insn->size) | carry * X86_CF,
		      X86_AF | X86_PF | (insn->op == X86_OP_BEXTR ? X86_SF : 0));
	x86_set_gpr(engine, reg, insn->size, result);
	return PMU_EXT_STOP_NONE;
}

static u64 bits_below(u64 value, u8 count)
{
	return count < 64 ? value & (BIT_ULL(count) - 1) : value;
}

static u64 bit_field(u64 value, u8 start, u8 count)
{
	return start < 64 ? bits_below(value >> start, count) : 0;
}

static u64 deposit(u64 value, u64 mask)
{
	u64 result = 0;

	for (; mask; mask &= mask - 1, value >>= 1)
		result |= mask & -mask & -(value & 1);
	return result;
}

static u64 extract(u64 value, u64 mask)
{
	u64 result = 0;

	for (unsigned int bit = 0; mask; mask &= mask - 1, bit++)
		result |= (u64)!!(value & mask & -mask) << bit;
	return result;
}

static u32 castagnoli(u32 crc, u64 data, unsigned int size)
{
	data ^= crc;
	for (unsigned int bit = 0; bit < size * 8; bit++)
		data = data >> 1 ^ (CRC32C_REVERSED & -(data & 1));
	return data;
}

enum pmu_ext_stop x86_run_bits(struct engine *engine, const struct x86_insn *insn, u64 rm)
{
	u64 third = x86_gpr(engine, insn->vvvv, insn->size);

	switch (insn->op) {
	case X86_OP_BSF:
	case X86_OP_BSR:
		return scan(engine, insn, rm);
	case X86_OP_TZCNT:
	case X86_OP_LZCNT:
		return count_zeros(engine, insn, rm);
	case X86_OP_POPCNT:
		x86_flags_set(&engine->flags, rm ? 0 : X86_ZF, 0);
		return x86_write_reg(engine, insn, count_ones(rm));
	case X86_OP_BSWAP:
		if (insn->size == 2)
			return PMU_EXT_STOP_UNKNOWABLE;
		return x86_write_rm(engine, insn, __builtin_bswap64(rm) >> (64 - insn->size * 8));
	case X86_OP_ANDN:
		return bmi_result(engine, insn, insn->reg, ~third & rm, false);
	case X86_OP_BEXTR:
		return bmi_result(engine, insn, insn->reg, bit_field(rm, third, third >> 8), false);
	case X86_OP_BLSI:
		return bmi_result(engine, insn, insn->vvvv, rm & -rm, rm);
	case X86_OP_BLSMSK:
		return bmi_result(engine, insn, insn->vvvv, rm ^ (rm - 1), !rm);
	case X86_OP_BLSR:
		return bmi_result(engine, insn, insn->vvvv, rm & (rm - 1), !rm);
	case X86_OP_BZHI:
		return bmi_result(engine, insn, insn->reg, bits_below(rm, third),
				  (u8)third >= insn->size * 8);
	case X86_OP_PDEP:
		return x86_write_reg(engine, insn, deposit(third, rm));
	case X86_OP_PEXT:
		return x86_write_reg(engine, insn, extract(third, rm));
	case X86_OP_CRC32:
		x86_set_gpr(engine, insn->reg, 4,
			    castagnoli(x86_gpr(engine, insn->reg, 4), rm, insn->rm_size));
		return PMU_EXT_STOP_NONE;
	default:
		return test_bit_of(engine, insn, rm);
	}
}

// SPDX-License-Identifier: GPL-2.0
/* Shifts and rotates. A count of 0 leaves the flags alone, but still writes the operand. */
#include "arch/x86/lib/integer/execute.h"

static unsigned int masked_count(const struct x86_insn *insn, u64 count)
{
	return count & (insn->size == 8 ? 63 : 31);
}

static unsigned int count_of(const struct engine *engine, const struct x86_insn *insn)
{
	if (insn->flags & X86_INSN_BY_CL)
		return masked_count(insn, engine->gpr[X86_RCX]);
	return insn->flags & X86_INSN_IMM ? masked_count(insn, insn->imm) : 1;
}

static u64 shifted(enum x86_alu alu, u64 value, unsigned int count, unsigned int size)
{
	if (alu == X86_ALU_SHL)
		return value << count;
	return alu == X86_ALU_SHR ? value >> count : (u64)(as_signed(value, size) >> count);
}

static u64 rotated_right(u64 value, unsigned int count, unsigned int size)
{
	unsigned int last = size * 8 - 1;

	return value >> (count & last) | value << (-count & last);
}

static void set_rotate_flags(struct engine *engine, unsigned int count, bool carry,
			     bool overflow)
{
	x86_flags_update(&engine->flags, X86_CF | X86_OF, carry * X86_CF | overflow * X86_OF,
			 count == 1 ? 0 : X86_OF);
}

static enum pmu_ext_stop shift(struct engine *engine, const struct x86_insn *insn, u64 value,
			       unsigned int count)
{
	enum x86_alu alu = X86_ALU_SHL + insn->op - X86_OP_SHL;
	u64 result = shifted(alu, value, count, insn->size);

	x86_flags_defer(&engine->flags, alu, insn->size, value, count, result);
	return x86_write_rm(engine, insn, result);
}

static enum pmu_ext_stop rotate(struct engine *engine, const struct x86_insn *insn, u64 value,
				unsigned int count)
{
	bool left = insn->op == X86_OP_ROL;
	u64 result = rotated_right(value, left ? -count : count, insn->size);

	set_rotate_flags(engine, count, left ? result & 1 : sign_of(result, insn->size),
			 sign_of(value ^ result, insn->size));
	return x86_write_rm(engine, insn, result);
}

static enum pmu_ext_stop rotate_through_carry(struct engine *engine,
					      const struct x86_insn *insn, u64 value,
					      unsigned int count)
{
	struct x86_flag_bits old = x86_flags_get(&engine->flags);
	unsigned int width = insn->size * 8, left = count % (width + 1);
	bool carry = old.set & X86_CF;
	u64 result = value;

	if (old.undefined & X86_CF)
		return PMU_EXT_STOP_UNKNOWN_VALUE;
	if (left) {
		if (insn->op == X86_OP_RCR)
			left = width + 1 - left;
		result = (value << 1 | carry) << (left - 1) | value >> 1 >> (width - left);
		carry = value >> (width - left) & 1;
	}
	set_rotate_flags(engine, count, carry, sign_of(value ^ result, insn->size));
	return x86_write_rm(engine, insn, result);
}

static enum pmu_ext_stop shift_double(struct engine *engine, const struct x86_insn *insn,
				      u64 value, unsigned int count)
{
	unsigned int size = insn->size, width = size * 8;
	u64 fill = x86_reg(engine, insn), result;
	bool carry;

	if (count > width)
		return PMU_EXT_STOP_UNKNOWABLE;
	if (insn->op == X86_OP_SHLD) {
		result = value << count | fill >> (width - count);
		carry = value >> (width - count) & 1;
	} else {
		result = value >> count | fill << (width - count);
		carry = value >> (count - 1) & 1;
	}
	x86_flags_set(&engine->flags, carry * X86_CF | sign_of(value ^ result, size) * X86_OF |
		      x86_result_flags(result, size), count == 1 ? X86_AF : X86_AF | X86_OF);
	return x86_write_rm(engine, insn, result);
}

/* The BMI2 forms, which have a destination of their own and leave the flags alone. */
static u64 shift_without_flags(const struct engine *engine, const struct x86_insn *insn,
			       u64 value)
{
	if (insn->op == X86_OP_RORX)
		return rotated_right(value, insn->imm, insn->size);
	return shifted(X86_ALU_SHL + insn->op - X86_OP_SHLX, value,
		       masked_count(insn, x86_gpr(engine, insn->vvvv, 1)), insn->size);
}

enum pmu_ext_stop x86_run_shift(struct engine *engine, const struct x86_insn *insn, u64 rm)
{
	unsigned int count = count_of(engine, insn);

	if (insn->op >= X86_OP_SHLX)
		return x86_write_reg(engine, insn, shift_without_flags(engine, insn, rm));
	if (!count)
		return x86_write_rm(engine, insn, rm);
	if (insn->op <= X86_OP_SAR)
		return shift(engine, insn, rm, count);
	if (insn->op <= X86_OP_ROR)
		return rotate(engine, insn, rm, count);
	if (insn->op <= X86_OP_RCR)
		return rotate_through_carry(engine, insn, rm, count);
	return shift_double(engine, insn, rm, count);
}

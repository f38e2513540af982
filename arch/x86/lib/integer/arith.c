// SPDX-License-Identifier: GPL-2.0
/* Addition, logic, compare-and-exchange, multiplication and division. */
#include "arch/x86/lib/integer/execute.h"

/* A value of twice the operand size. */
struct pair {
	u64 low;
	u64 high;
};

static u64 compute(struct engine *engine, enum x86_alu alu, unsigned int size, u64 x, u64 y)
{
	u64 result;

	if (alu <= X86_ALU_SUB)
		result = alu == X86_ALU_ADD ? x + y : x - y;
	else if (alu == X86_ALU_IMUL)
		result = x * y;
	else
		result = alu == X86_ALU_AND ? x & y : alu == X86_ALU_OR ? x | y : x ^ y;
	x86_flags_defer(&engine->flags, alu, size, x, y, result);
	return result;
}

/* The flags of x + y + carry or x - y - carry, given the result. */
static u32 chain_flags(bool subtract, unsigned int size, u64 x, u64 y, u64 result)
{
	u64 carries = subtract ? (~x & y) | (~(x ^ y) & result) : (x & y) | ((x | y) & ~result);

	return sign_of(carries, size) * X86_CF | sign_of(carries ^ carries << 1, size) * X86_OF |
	       (carries << 1 & X86_AF) | x86_result_flags(result, size);
}

static enum pmu_ext_stop write_destination(struct engine *engine, const struct x86_insn *insn,
					   u64 value)
{
	if (insn->flags & X86_INSN_TO_REG)
		return x86_write_reg(engine, insn, value);
	return x86_write_rm(engine, insn, value);
}

static enum pmu_ext_stop with_carry(struct engine *engine, const struct x86_insn *insn,
				    u64 x, u64 y)
{
	struct x86_flag_bits old = x86_flags_get(&engine->flags);
	u32 carry_flag = insn->op == X86_OP_ADOX ? X86_OF : X86_CF, bits;
	bool subtract = insn->op == X86_OP_SBB, carry = old.set & carry_flag;
	u64 result = subtract ? x - y - carry : x + y + carry;

	if (old.undefined & carry_flag)
		return PMU_EXT_STOP_UNKNOWN_VALUE;
	bits = chain_flags(subtract, insn->size, x, y, result);
	if (insn->op <= X86_OP_SBB)
		x86_flags_set(&engine->flags, bits, 0);
	else
		x86_flags_update(&engine->flags, carry_flag, bits & X86_CF ? carry_flag : 0, 0);
	return write_destination(engine, insn, result);
}

static enum pmu_ext_stop binary(struct engine *engine, const struct x86_insn *insn, u64 rm)
{
	bool to_reg = insn->flags & X86_INSN_TO_REG;
	u64 other = x86_reg_or_imm(engine, insn);
	u64 x = to_reg ? other : rm, y = to_reg ? rm : other, result;

	if (insn->op >= X86_OP_ADC)
		return with_carry(engine, insn, x, y);
	if (insn->op >= X86_OP_CMP) {
		enum x86_alu alu = insn->op == X86_OP_CMP ? X86_ALU_SUB : X86_ALU_AND;

		compute(engine, alu, insn->size, x, y);
		return PMU_EXT_STOP_NONE;
	}
	result = compute(engine, X86_ALU_ADD + insn->op - X86_OP_ADD, insn->size, x, y);
	return write_destination(engine, insn, result);
}

static enum pmu_ext_stop count_by_one(struct engine *engine, const struct x86_insn *insn,
				      u64 rm)
{
	bool down = insn->op == X86_OP_DEC;
	u64 result = down ? rm - 1 : rm + 1;

	x86_flags_update(&engine->flags, X86_ARITH_FLAGS & ~X86_CF,
			 chain_flags(down, insn->size, rm, 1, result), 0);
	return x86_write_rm(engine, insn, result);
}

static enum pmu_ext_stop exchange_add(struct engine *engine, const struct x86_insn *insn,
				      u64 rm)
{
	u64 sum = compute(engine, X86_ALU_ADD, insn->size, rm, x86_reg(engine, insn));

	return x86_write_reg(engine, insn, rm) ?: x86_write_rm(engine, insn, sum);
}

static enum pmu_ext_stop compare_exchange(struct engine *engine, const struct x86_insn *insn,
					  u64 rm)
{
	if (!compute(engine, X86_ALU_SUB, insn->size, x86_gpr(engine, X86_RAX, insn->size), rm))
		return x86_write_rm(engine, insn, x86_reg(engine, insn));
	x86_set_gpr(engine, X86_RAX, insn->size, rm);
	return PMU_EXT_STOP_NONE;
}

static enum pmu_ext_stop compare_exchange_pair(struct engine *engine,
					       const struct x86_insn *insn)
{
	unsigned int size = insn->flags & X86_INSN_W ? 8 : 4;
	u64 addr = x86_address(engine, insn), low, high;
	enum pmu_ext_stop stop;
	u8 old[16] = {};
	bool equal;

	if (size == 8 && addr % 16)
		return PMU_EXT_STOP_FAULT;
	stop = memory_load_known(&engine->memory, addr, old, 2 * size, x86_update_kind(insn));
	if (stop)
		return stop;
	low = bytes_get64(old) & size_mask(size);
	high = bytes_get64(old + size);
	equal = low == x86_gpr(engine, X86_RAX, size) && high == x86_gpr(engine, X86_RDX, size);
	x86_flags_update(&engine->flags, X86_ZF, equal * X86_ZF, 0);
	if (equal)
		return memory_store(&engine->memory, addr, size, MEMORY_QUIET,
				    engine->gpr[X86_RBX]) ?:
		       memory_store(&engine->memory, addr + size, size, MEMORY_QUIET,
				    engine->gpr[X86_RCX]);
	engine->gpr[X86_RAX] = low;
	engine->gpr[X86_RDX] = high;
	return PMU_EXT_STOP_NONE;
}

/* ah:al for bytes, otherwise rdx:rax. */
static struct pair accumulator(const struct engine *engine, unsigned int size)
{
	u64 high = size == 1 ? engine->gpr[X86_RAX] >> 8 : engine->gpr[X86_RDX];

	return (struct pair){ x86_gpr(engine, X86_RAX, size), high & size_mask(size) };
}

static void set_accumulator(struct engine *engine, unsigned int size, struct pair value)
{
	x86_set_gpr(engine, X86_RAX, size, value.low);
	if (size == 1)
		x86_set_high_byte(engine, X86_RAX, value.high);
	else
		x86_set_gpr(engine, X86_RDX, size, value.high);
}

static struct pair multiply(u64 x, u64 y, unsigned int size)
{
	unsigned __int128 product = (unsigned __int128)x * y;

	return (struct pair){ (u64)product & size_mask(size), product >> size * 8 };
}

static void multiply_wide(struct engine *engine, const struct x86_insn *insn, u64 y)
{
	unsigned int size = insn->size;
	u64 x = x86_gpr(engine, X86_RAX, size), extension = 0;
	struct pair product = multiply(x, y, size);

	if (insn->op == X86_OP_IMUL_WIDE) {
		product.high -= (sign_of(x, size) ? y : 0) + (sign_of(y, size) ? x : 0);
		extension = -(u64)sign_of(product.low, size);
	}
	set_accumulator(engine, size, product);
	x86_flags_set(&engine->flags,
		      (product.high ^ extension) & size_mask(size) ? X86_CF | X86_OF : 0,
		      X86_SF | X86_ZF | X86_AF | X86_PF);
}

static enum pmu_ext_stop mulx(struct engine *engine, const struct x86_insn *insn, u64 rm)
{
	struct pair product = multiply(x86_gpr(engine, X86_RDX, insn->size), rm, insn->size);

	x86_set_gpr(engine, insn->vvvv, insn->size, product.low);
	return x86_write_reg(engine, insn, product.high);
}

/* The quotient as low and the remainder as high. The dividend's high is below the divisor. */
static struct pair divide_unsigned(struct pair value, u64 divisor, unsigned int size)
{
	if (size < 8 || !value.high) {
		u64 dividend = value.high << (size * 8 % 64) | value.low;

		return (struct pair){ dividend / divisor, dividend % divisor };
	}
	/* The kernel has no 128-bit division. */
	for (unsigned int bit = 0; bit < 64; bit++) {
		bool fits = value.high >> 63;

		value.high = value.high << 1 | value.low >> 63;
		fits |= value.high >= divisor;
		value.high -= choose(fits, divisor, 0);
		value.low = value.low << 1 | fits;
	}
	return value;
}

static enum pmu_ext_stop divide(struct engine *engine, const struct x86_insn *insn,
				u64 divisor)
{
	unsigned int size = insn->size;
	struct pair value = accumulator(engine, size);
	bool is_signed = insn->op == X86_OP_IDIV;
	bool negative_dividend = is_signed && sign_of(value.high, size);
	bool negative_divisor = is_signed && sign_of(divisor, size);
	bool negative = negative_dividend != negative_divisor;
	u64 mask = size_mask(size);

	if (negative_dividend)
		value = (struct pair){ -value.low & mask, (~value.high + !value.low) & mask };
	if (negative_divisor)
		divisor = -divisor & mask;
	if (value.high >= divisor)
		return PMU_EXT_STOP_FAULT;
	value = divide_unsigned(value, divisor, size);
	if (is_signed && value.low > mask / 2 + negative)
		return PMU_EXT_STOP_FAULT;

	value.low = negative ? -value.low : value.low;
	value.high = negative_dividend ? -value.high : value.high;
	set_accumulator(engine, size, value);
	x86_flags_set(&engine->flags, 0, X86_ARITH_FLAGS);
	return PMU_EXT_STOP_NONE;
}

enum pmu_ext_stop x86_run_arith(struct engine *engine, const struct x86_insn *insn, u64 rm)
{
	switch (insn->op) {
	case X86_OP_INC:
	case X86_OP_DEC:
		return count_by_one(engine, insn, rm);
	case X86_OP_NOT:
		return x86_write_rm(engine, insn, ~rm);
	case X86_OP_NEG:
		return x86_write_rm(engine, insn, compute(engine, X86_ALU_SUB, insn->size, 0, rm));
	case X86_OP_XADD:
		return exchange_add(engine, insn, rm);
	case X86_OP_CMPXCHG:
		return compare_exchange(engine, insn, rm);
	case X86_OP_CMPXCHG_PAIR:
		return compare_exchange_pair(engine, insn);
	case X86_OP_IMUL:
		return x86_write_reg(engine, insn, compute(engine, X86_ALU_IMUL, insn->size, rm,
							   x86_reg_or_imm(engine, insn)));
	case X86_OP_MUL_WIDE:
	case X86_OP_IMUL_WIDE:
		multiply_wide(engine, insn, rm);
		return PMU_EXT_STOP_NONE;
	case X86_OP_MULX:
		return mulx(engine, insn, rm);
	case X86_OP_DIV:
	case X86_OP_IDIV:
		return divide(engine, insn, rm);
	default:
		return binary(engine, insn, rm);
	}
}

// SPDX-License-Identifier: GPL-2.0
/* Instructions on general registers alone. */
#include "arch/arm64/lib/core/handlers.h"

enum shift { LSL, LSR, ASR, ROR };
enum logic { AND, ORR, EOR, ANDS };

#define SUBTRACTS(word)		((word) >> 30 & 1)
#define SETS_FLAGS(word)	((word) >> 29 & 1)

static enum pmu_ext_stop write_result(struct engine *engine, u32 word, u64 value)
{
	a64_set(engine, RD(word), value & size_mask(a64_width(word)));
	return PMU_EXT_STOP_NONE;
}

/* Where an instruction that sets flags discards its result, one that does not writes SP. */
static enum pmu_ext_stop write_result_or_sp(struct engine *engine, u32 word, u64 value,
					    bool sets_flags)
{
	if (sets_flags)
		return write_result(engine, word, value);
	a64_set_or_sp(engine, RD(word), value & size_mask(a64_width(word)));
	return PMU_EXT_STOP_NONE;
}

static u8 sign_and_zero(u64 value, unsigned int size)
{
	return (sign_of(value, size) ? A64_N : 0) | (value & size_mask(size) ? 0 : A64_Z);
}

static u64 add_with_carry(struct engine *engine, u32 word, u64 x, u64 y, bool carry)
{
	unsigned int size = a64_width(word);
	u64 sum;

	if (SUBTRACTS(word))
		y = ~y;
	sum = x + y + carry;
	if (SETS_FLAGS(word))
		engine->nzcv = sign_and_zero(sum, size) |
			       (sign_of((x & y) | ((x | y) & ~sum), size) ? A64_C : 0) |
			       (sign_of((x ^ sum) & (y ^ sum), size) ? A64_V : 0);
	return sum;
}

static u64 add(struct engine *engine, u32 word, u64 x, u64 y)
{
	return add_with_carry(engine, word, x, y, SUBTRACTS(word));
}

static u64 rotate(u64 value, unsigned int count, unsigned int bits)
{
	return count ? (value >> count | value << (bits - count)) & low_bits(bits) : value;
}

static u64 shift(u64 value, enum shift kind, unsigned int count, unsigned int size)
{
	value &= size_mask(size);
	switch (kind) {
	case LSL:
		return value << count;
	case LSR:
		return value >> count;
	case ASR:
		return as_signed(value, size) >> count;
	default:
		return rotate(value, count, size * 8);
	}
}

/* False if the count is too large. */
static bool shifted_operand(const struct engine *engine, u32 word, u64 *value)
{
	unsigned int count = a64_field(word, 10, 6), size = a64_width(word);

	if (count >= size * 8)
		return false;
	*value = shift(a64_get(engine, RM(word)), a64_field(word, 22, 2), count, size);
	return true;
}

enum pmu_ext_stop a64_address(struct engine *engine, u32 word, unsigned int op)
{
	u64 offset = (u64)a64_signed_field(word, 5, 19) << 2 | a64_field(word, 29, 2);

	a64_set(engine, RD(word),
		word >> 31 ? (engine->pc & ~0xfffULL) + (offset << 12) : engine->pc + offset);
	return PMU_EXT_STOP_NONE;
}

enum pmu_ext_stop a64_add_immediate(struct engine *engine, u32 word, unsigned int op)
{
	u64 y = a64_field(word, 10, 12) << (a64_field(word, 22, 1) * 12);

	return write_result_or_sp(engine, word, add(engine, word, engine->x[RN(word)], y),
				  SETS_FLAGS(word));
}

enum pmu_ext_stop a64_add_shifted(struct engine *engine, u32 word, unsigned int op)
{
	u64 y;

	if (a64_field(word, 22, 2) == ROR || !shifted_operand(engine, word, &y))
		return PMU_EXT_STOP_UNSUPPORTED;
	return write_result(engine, word, add(engine, word, a64_get(engine, RN(word)), y));
}

enum pmu_ext_stop a64_add_extended(struct engine *engine, u32 word, unsigned int op)
{
	unsigned int count = a64_field(word, 10, 3);
	u64 y = a64_extend(a64_get(engine, RM(word)), a64_field(word, 13, 3)) << count;

	if (count > 4)
		return PMU_EXT_STOP_UNSUPPORTED;
	return write_result_or_sp(engine, word, add(engine, word, engine->x[RN(word)], y),
				  SETS_FLAGS(word));
}

enum pmu_ext_stop a64_add_carry(struct engine *engine, u32 word, unsigned int op)
{
	return write_result(engine, word,
			    add_with_carry(engine, word, a64_get(engine, RN(word)),
					   a64_get(engine, RM(word)), engine->nzcv & A64_C));
}

static u64 logic(struct engine *engine, u32 word, u64 y)
{
	enum logic kind = a64_field(word, 29, 2);
	u64 x = a64_get(engine, RN(word));

	if (kind == ANDS)
		engine->nzcv = sign_and_zero(x & y, a64_width(word));
	if (kind == ORR)
		return x | y;
	return kind == EOR ? x ^ y : x & y;
}

/* The immediate is a rotated run of ones, repeated in elements of 2 to 64 bits. */
enum pmu_ext_stop a64_logic_immediate(struct engine *engine, u32 word, unsigned int op)
{
	unsigned int ones = a64_field(word, 10, 6);
	unsigned int length = a64_field(word, 22, 1) << 6 | (~ones & 63);
	unsigned int bits = 1U << (31 - __builtin_clz(length | 1));
	u64 y;

	ones = ones % bits + 1;
	if (ones == bits || bits > a64_width(word) * 8)
		return PMU_EXT_STOP_UNSUPPORTED;
	y = rotate(low_bits(ones), a64_field(word, 16, 6) % bits, bits);
	for (; bits < 64; bits *= 2)
		y |= y << bits;
	return write_result_or_sp(engine, word, logic(engine, word, y),
				  a64_field(word, 29, 2) == ANDS);
}

enum pmu_ext_stop a64_logic_shifted(struct engine *engine, u32 word, unsigned int op)
{
	u64 y;

	if (!shifted_operand(engine, word, &y))
		return PMU_EXT_STOP_UNSUPPORTED;
	return write_result(engine, word, logic(engine, word, word & BIT(21) ? ~y : y));
}

/* The one instruction, besides loads and stores, that passes a signed pointer on. */
enum pmu_ext_stop a64_move(struct engine *engine, u32 word, unsigned int op)
{
	a64_set_copy(engine, RD(word), a64_get(engine, RM(word)), a64_is_signed(engine, RM(word)));
	return PMU_EXT_STOP_NONE;
}

enum pmu_ext_stop a64_move_wide(struct engine *engine, u32 word, unsigned int op)
{
	unsigned int low = a64_field(word, 21, 2) * 16;
	u64 value = (u64)a64_field(word, 5, 16) << low;

	if (low >= a64_width(word) * 8)
		return PMU_EXT_STOP_UNSUPPORTED;
	if (word & BIT(29))
		value |= a64_get(engine, RD(word)) & ~(0xffffULL << low);
	return write_result(engine, word, word & BIT(30) ? value : ~value);
}

enum pmu_ext_stop a64_bitfield(struct engine *engine, u32 word, unsigned int op)
{
	unsigned int right = a64_field(word, 16, 6), top = a64_field(word, 10, 6);
	unsigned int bits = a64_width(word) * 8, low, width;
	u64 value = a64_get(engine, RN(word)), kept = 0;

	if (a64_field(word, 22, 1) != word >> 31 || right >= bits || top >= bits)
		return PMU_EXT_STOP_UNSUPPORTED;
	/* The field either moves down to bit 0, or up from it. */
	low = top >= right ? 0 : bits - right;
	width = top >= right ? top - right + 1 : top + 1;
	value = (top >= right ? value >> right : value) & low_bits(width);
	if (word & BIT(29))
		kept = a64_get(engine, RD(word)) & ~(low_bits(width) << low);
	else if (!(word & BIT(30)))
		value = sign_extend64(value, width - 1);
	return write_result(engine, word, kept | value << low);
}

enum pmu_ext_stop a64_extract(struct engine *engine, u32 word, unsigned int op)
{
	unsigned int low = a64_field(word, 10, 6), bits = a64_width(word) * 8;

	if (a64_field(word, 22, 1) != word >> 31 || low >= bits)
		return PMU_EXT_STOP_UNSUPPORTED;
	return write_result(engine, word, (a64_get(engine, RM(word)) & low_bits(bits)) >> low |
					  a64_get(engine, RN(word)) << 1 << (bits - 1 - low));
}

enum pmu_ext_stop a64_compare_if(struct engine *engine, u32 word, unsigned int op)
{
	u64 y = word & BIT(11) ? RM(word) : a64_get(engine, RM(word));

	if (a64_condition(engine, a64_field(word, 12, 4)))
		add(engine, word, a64_get(engine, RN(word)), y);
	else
		engine->nzcv = a64_field(word, 0, 4);
	return PMU_EXT_STOP_NONE;
}

enum pmu_ext_stop a64_select(struct engine *engine, u32 word, unsigned int op)
{
	u64 other = a64_get(engine, RM(word));

	if (a64_condition(engine, a64_field(word, 12, 4)))
		return write_result(engine, word, a64_get(engine, RN(word)));
	return write_result(engine, word,
			    (word & BIT(30) ? ~other : other) + a64_field(word, 10, 1));
}

/* Neither zero nor overflow traps. */
enum pmu_ext_stop a64_divide(struct engine *engine, u32 word, unsigned int op)
{
	unsigned int size = a64_width(word);
	u64 x = a64_get(engine, RN(word)) & size_mask(size);
	u64 y = a64_get(engine, RM(word)) & size_mask(size);

	if (!y)
		return write_result(engine, word, 0);
	if (!(word & BIT(10)))
		return write_result(engine, word, x / y);
	if (y == size_mask(size))
		return write_result(engine, word, -x);
	return write_result(engine, word, as_signed(x, size) / as_signed(y, size));
}

enum pmu_ext_stop a64_shift(struct engine *engine, u32 word, unsigned int op)
{
	unsigned int size = a64_width(word);

	return write_result(engine, word, shift(a64_get(engine, RN(word)), a64_field(word, 10, 2),
						a64_get(engine, RM(word)) % (size * 8UL), size));
}

enum pmu_ext_stop a64_crc(struct engine *engine, u32 word, unsigned int op)
{
	u32 polynomial = word & BIT(12) ? 0x82f63b78 : 0xedb88320;
	unsigned int size = 1U << a64_field(word, 10, 2);
	u64 crc = (u32)a64_get(engine, RN(word)) ^ (a64_get(engine, RM(word)) & size_mask(size));

	if (size / 8 != word >> 31)
		return PMU_EXT_STOP_UNSUPPORTED;
	for (unsigned int bit = 0; bit < size * 8; bit++)
		crc = crc >> 1 ^ (crc & 1) * polynomial;
	return write_result(engine, word, crc);
}

enum pmu_ext_stop a64_reverse(struct engine *engine, u32 word, unsigned int op)
{
	unsigned int container = 1U << a64_field(word, 10, 2), size = a64_width(word);
	u64 value = a64_get(engine, RN(word)), reversed = 0;

	if (container > size)
		return PMU_EXT_STOP_UNSUPPORTED;
	if (container == 1)
		return write_result(engine, word, a64_reverse_bits(value) >> (64 - size * 8));
	for (unsigned int byte = 0; byte < size; byte++)
		reversed |= (value >> byte * 8 & 0xff) << (byte ^ (container - 1)) * 8;
	return write_result(engine, word, reversed);
}

enum pmu_ext_stop a64_count_leading(struct engine *engine, u32 word, unsigned int op)
{
	unsigned int size = a64_width(word), signs = a64_field(word, 10, 1);
	u64 value = a64_get(engine, RN(word));

	if (signs && sign_of(value, size))
		value = ~value;
	return write_result(engine, word, a64_leading_zeros(value & size_mask(size), size) - signs);
}

enum pmu_ext_stop a64_multiply(struct engine *engine, u32 word, unsigned int op)
{
	u64 x = a64_get(engine, RN(word)), y = a64_get(engine, RM(word));
	u64 product = x * y;

	if (word & BIT(21))
		product = word & BIT(23) ? (u64)(u32)x * (u32)y : (u64)((s64)(s32)x * (s32)y);
	return write_result(engine, word,
			    a64_get(engine, RA(word)) + (word & BIT(15) ? -product : product));
}

enum pmu_ext_stop a64_multiply_high(struct engine *engine, u32 word, unsigned int op)
{
	u64 x = a64_get(engine, RN(word)), y = a64_get(engine, RM(word));

	if (word & BIT(23))
		return write_result(engine, word, (__uint128_t)x * y >> 64);
	return write_result(engine, word, (__int128_t)(s64)x * (s64)y >> 64);
}

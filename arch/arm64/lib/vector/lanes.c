// SPDX-License-Identifier: GPL-2.0
/* NEON's integer arithmetic. */
#include "arch/arm64/lib/vector/neon.h"

/* A lane, extended to 64 bits as the instruction's signedness says. */
static u64 extend(u32 word, u64 value, unsigned int size)
{
	return IS_UNSIGNED(word) ? value : (u64)as_signed(value, size);
}

static u64 lane(const struct a64_vector *vector, u32 word, unsigned int size, unsigned int index)
{
	return extend(word, a64_lane(vector, size, index), size);
}

static u64 second_lane(const struct engine *engine, u32 word, unsigned int size, unsigned int index)
{
	return extend(word, neon_second(engine, word, size, index), size);
}

static bool is_greater(u32 word, u64 x, u64 y)
{
	return IS_UNSIGNED(word) ? x > y : (s64)x > (s64)y;
}

static u64 shift_right(u32 word, u64 x, unsigned int count)
{
	if (IS_UNSIGNED(word))
		return count < 64 ? x >> count : 0;
	return (s64)x >> min_t(u32, count, 63);
}

static u64 shift(u32 word, u64 x, int count)
{
	if (count < 0)
		return shift_right(word, x, -count);
	return count < 64 ? x << count : 0;
}

static u64 count_ones(u64 x)
{
	u64 ones = 0;

	for (; x; x &= x - 1)
		ones++;
	return ones;
}

static u64 operate_on_one(enum a64_lane_op op, u64 x, unsigned int size)
{
	s64 value = as_signed(x, size);

	switch (op) {
	case LANE_ABS:
		return value < 0 ? -x : x;
	case LANE_NEG:
		return -x;
	case LANE_NOT:
		return ~x;
	case LANE_COUNT:
		return count_ones(x & size_mask(size));
	case LANE_LEADING_ZEROS:
		return a64_leading_zeros(x, size);
	case LANE_POSITIVE:
		return -(u64)(value > 0);
	case LANE_NOT_NEGATIVE:
		return -(u64)(value >= 0);
	case LANE_ZERO:
		return -(u64)!value;
	case LANE_NOT_POSITIVE:
		return -(u64)(value <= 0);
	case LANE_NEGATIVE:
		return -(u64)(value < 0);
	default:
		return x;
	}
}

/* Bits of the result above the lane's size mean nothing. */
static u64 operate(enum a64_lane_op op, u32 word, u64 x, u64 y, u64 old)
{
	switch (op) {
	case LANE_ADD:
	case LANE_ADD_LONG:
		return x + y;
	case LANE_SUB:
		return x - y;
	case LANE_MUL:
		return x * y;
	case LANE_MUL_ADD:
		return old + x * y;
	case LANE_MUL_SUB:
		return old - x * y;
	case LANE_TEST:
		return -(u64)!!(x & y);
	case LANE_EQUAL:
		return -(u64)(x == y);
	case LANE_GREATER:
		return -(u64)is_greater(word, x, y);
	case LANE_NOT_LESS:
		return -(u64)!is_greater(word, y, x);
	case LANE_MAX:
		return is_greater(word, x, y) ? x : y;
	case LANE_MIN:
		return is_greater(word, x, y) ? y : x;
	case LANE_DISTANCE:
		return is_greater(word, x, y) ? x - y : y - x;
	case LANE_DISTANCE_ADD:
		return old + (is_greater(word, x, y) ? x - y : y - x);
	case LANE_MEAN:
	case LANE_MEAN_ROUNDED:
		return (x + y + (op == LANE_MEAN_ROUNDED)) >> 1;
	case LANE_HALF_SUB:
		return (x - y) >> 1;
	case LANE_SHIFT:
		return shift(word, x, (int)sign_extend64(y, 7));
	case LANE_ADD_SATURATED:
		return y > size_mask(neon_size(word)) - x ? U64_MAX : x + y;
	case LANE_SUB_SATURATED:
		return x > y ? x - y : 0;
	default:
		return operate_on_one(op, x, neon_size(word));
	}
}

static unsigned int lanes_for(enum a64_lane_op op, u32 word)
{
	if (IS_BY_ELEMENT(word) && neon_size(word) == 1)
		return 0;
	return op >= LANE_MAX && neon_size(word) == 8 ? 0 : neon_lanes(word, neon_size(word));
}

enum pmu_ext_stop a64_lanes(struct engine *engine, u32 word, unsigned int op)
{
	unsigned int size = neon_size(word), lanes = lanes_for(op, word);
	struct a64_vector result = {};

	for (unsigned int i = 0; i < lanes; i++)
		a64_set_lane(&result, size, i,
			     operate(op, word, lane(VN(engine, word), word, size, i),
				     second_lane(engine, word, size, i),
				     a64_lane(VD(engine, word), size, i)));
	return lanes ? neon_write(engine, word, &result) : PMU_EXT_STOP_UNSUPPORTED;
}

enum pmu_ext_stop a64_bitwise(struct engine *engine, u32 word, unsigned int op)
{
	struct a64_vector result = {};

	for (unsigned int i = 0; i <= IS_WHOLE(word); i++) {
		u64 x = a64_lane(VN(engine, word), 8, i), y = a64_lane(VM(engine, word), 8, i);
		u64 old = a64_lane(VD(engine, word), 8, i);
		const u64 results[] = {
			x & y, x & ~y, x | y, x | ~y,
			x ^ y, y ^ ((y ^ x) & old), old ^ ((old ^ x) & y), old ^ ((old ^ x) & ~y),
		};

		a64_set_lane(&result, 8, i,
			     results[IS_UNSIGNED(word) << 2 | a64_field(word, 22, 2)]);
	}
	return neon_write(engine, word, &result);
}

enum pmu_ext_stop a64_pairwise(struct engine *engine, u32 word, unsigned int op)
{
	unsigned int size = neon_size(word), lanes = lanes_for(op, word);
	struct a64_vector result = {};

	for (unsigned int i = 0; i < lanes; i++) {
		const struct a64_vector *from = i < lanes / 2 ? VN(engine, word) : VM(engine, word);

		a64_set_lane(&result, size, i,
			     operate(op, word, lane(from, word, size, 2 * i % lanes),
				     lane(from, word, size, 2 * i % lanes + 1), 0));
	}
	return lanes ? neon_write(engine, word, &result) : PMU_EXT_STOP_UNSUPPORTED;
}

enum pmu_ext_stop a64_add_pairs_long(struct engine *engine, u32 word, unsigned int op)
{
	unsigned int size = neon_size(word), lanes = lanes_for(LANE_ADD_LONG, word);
	const struct a64_vector *from = VN(engine, word);
	struct a64_vector result = {};

	for (unsigned int i = 0; i < lanes; i += 2) {
		u64 old = word & BIT(14) ? a64_lane(VD(engine, word), 2 * size, i / 2) : 0;

		a64_set_lane(&result, 2 * size, i / 2,
			     old + lane(from, word, size, i) + lane(from, word, size, i + 1));
	}
	return lanes ? neon_write(engine, word, &result) : PMU_EXT_STOP_UNSUPPORTED;
}

enum pmu_ext_stop a64_across(struct engine *engine, u32 word, unsigned int op)
{
	unsigned int size = neon_size(word), lanes = (8U << IS_WHOLE(word)) / size;
	u64 total = lane(VN(engine, word), word, size, 0);

	if (lanes < 4 && !IS_ONE_LANE(word))
		return PMU_EXT_STOP_UNSUPPORTED;
	for (unsigned int i = 1; i < lanes; i++)
		total = operate(op, word, total, lane(VN(engine, word), word, size, i), 0);
	a64_set_vector(engine, RD(word), total & size_mask(size << (op == LANE_ADD_LONG)), 0);
	return PMU_EXT_STOP_NONE;
}

enum pmu_ext_stop a64_widen(struct engine *engine, u32 word, unsigned int op)
{
	unsigned int size = neon_size(word), lanes = 8 / size, first = IS_WHOLE(word) * lanes;
	bool x_is_wide = op <= LANE_SUB && (word & BIT(12));
	struct a64_vector result = {};

	if (size == 8 || (IS_BY_ELEMENT(word) && size == 1))
		return PMU_EXT_STOP_UNSUPPORTED;
	for (unsigned int i = 0; i < lanes; i++) {
		u64 x = x_is_wide ? a64_lane(VN(engine, word), 2 * size, i) :
				    lane(VN(engine, word), word, size, first + i);

		a64_set_lane(&result, 2 * size, i,
			     operate(op, word, x, second_lane(engine, word, size, first + i),
				     a64_lane(VD(engine, word), 2 * size, i)));
	}
	return neon_write(engine, word, &result);
}

/* Into the lower half, or into the upper half beside what is there. */
static enum pmu_ext_stop narrow(struct engine *engine, u32 word, enum a64_lane_op op,
				unsigned int size, unsigned int count, bool rounds)
{
	struct a64_vector result = { { VD(engine, word)->word[0] } };
	unsigned int lanes = 8 / size;

	for (unsigned int i = 0; i < lanes; i++) {
		u64 x = a64_lane(VN(engine, word), 2 * size, i);
		u64 y = a64_lane(VM(engine, word), 2 * size, i);

		x = op == LANE_FIRST ? x : operate(op, word, x, y, 0);
		a64_set_lane(&result, size, IS_WHOLE(word) * lanes + i,
			     (x + (rounds ? BIT_ULL(count) / 2 : 0)) >> count);
	}
	return neon_write(engine, word, &result);
}

enum pmu_ext_stop a64_narrow(struct engine *engine, u32 word, unsigned int op)
{
	unsigned int size = neon_size(word);

	if (size == 8)
		return PMU_EXT_STOP_UNSUPPORTED;
	return narrow(engine, word, op, size, op == LANE_FIRST ? 0 : size * 8, word & BIT(29));
}

/* sqxtn, uqxtn and sqxtun. FPSR's flag of saturation is not followed. */
enum pmu_ext_stop a64_saturate(struct engine *engine, u32 word, unsigned int op)
{
	bool from_signed = !IS_UNSIGNED(word) || !(word & BIT(14));
	struct a64_vector result = { { VD(engine, word)->word[0] } };
	unsigned int size = neon_size(word), lanes = 8 / size;
	s64 most = size_mask(size) >> !IS_UNSIGNED(word), least = IS_UNSIGNED(word) ? 0 : ~most;

	if (size == 8)
		return PMU_EXT_STOP_UNSUPPORTED;
	for (unsigned int i = 0; i < lanes; i++) {
		u64 x = a64_lane(VN(engine, word), 2 * size, i);

		if (from_signed)
			x = max_t(s64, min_t(s64, as_signed(x, 2 * size), most), least);
		else
			x = min_t(u64, x, most);
		a64_set_lane(&result, size, IS_WHOLE(word) * lanes + i, x);
	}
	return neon_write(engine, word, &result);
}

/* A shift's immediate gives the size by its top bit, and the count by the rest. 0 if none. */
static unsigned int shift_size(u32 word)
{
	unsigned int high = a64_field(word, 19, 4);

	return high ? 1U << (31 - __builtin_clz(high)) : 0;
}

static unsigned int left_count(u32 word)
{
	return a64_field(word, 16, 7) - shift_size(word) * 8;
}

static unsigned int right_count(u32 word)
{
	return shift_size(word) * 8 - left_count(word);
}

enum pmu_ext_stop a64_shift_narrow(struct engine *engine, u32 word, unsigned int op)
{
	if (!shift_size(word))
		return PMU_EXT_STOP_UNSUPPORTED;
	return narrow(engine, word, LANE_FIRST, shift_size(word), right_count(word),
		      word & BIT(11));
}

static enum pmu_ext_stop shift_long(struct engine *engine, u32 word, unsigned int size,
				    unsigned int count)
{
	unsigned int lanes = size % 8 ? 8 / size : 0, first = IS_WHOLE(word) * lanes;
	struct a64_vector result = {};

	for (unsigned int i = 0; i < lanes; i++)
		a64_set_lane(&result, 2 * size, i,
			     lane(VN(engine, word), word, size, first + i) << count);
	return lanes ? neon_write(engine, word, &result) : PMU_EXT_STOP_UNSUPPORTED;
}

enum pmu_ext_stop a64_shift_long(struct engine *engine, u32 word, unsigned int op)
{
	return shift_long(engine, word, shift_size(word), left_count(word));
}

/* Each lane into the upper half of a wider one. */
enum pmu_ext_stop a64_shift_up(struct engine *engine, u32 word, unsigned int op)
{
	return shift_long(engine, word, neon_size(word), neon_size(word) * 8);
}

enum pmu_ext_stop a64_shift_right(struct engine *engine, u32 word, unsigned int op)
{
	unsigned int size = shift_size(word), lanes = size ? neon_lanes(word, size) : 0;
	bool accumulates = word & BIT(12), rounds = word & BIT(13), inserts = word & BIT(14);
	struct a64_vector result = {};

	for (unsigned int i = 0; i < lanes; i++) {
		u64 from = lane(VN(engine, word), word, size, i);
		u64 x = shift_right(word, from, right_count(word));
		u64 old = a64_lane(VD(engine, word), size, i);

		if (rounds)
			x += from >> (right_count(word) - 1) & 1;
		if (inserts)
			old &= ~shift_right(word, size_mask(size), right_count(word));
		a64_set_lane(&result, size, i, accumulates || inserts ? old + x : x);
	}
	return lanes ? neon_write(engine, word, &result) : PMU_EXT_STOP_UNSUPPORTED;
}

enum pmu_ext_stop a64_shift_left(struct engine *engine, u32 word, unsigned int op)
{
	unsigned int size = shift_size(word), lanes = size ? neon_lanes(word, size) : 0;
	bool inserts = word & BIT(29);
	struct a64_vector result = {};

	for (unsigned int i = 0; i < lanes; i++) {
		u64 old = inserts ? a64_lane(VD(engine, word), size, i) : 0;

		a64_set_lane(&result, size, i,
			     a64_lane(VN(engine, word), size, i) << left_count(word) |
			     (old & ~(U64_MAX << left_count(word))));
	}
	return lanes ? neon_write(engine, word, &result) : PMU_EXT_STOP_UNSUPPORTED;
}

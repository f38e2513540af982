// SPDX-License-Identifier: GPL-2.0
/*
 * Floating point, scalar and by lanes. The shared arithmetic rounds; NaNs and values out
 * of range are settled here, since Arm's differ. FPSR's exception flags are not followed.
 */
#include "arch/arm64/lib/vector/neon.h"
#include "kmod/lib/engine/softfloat.h"

/* The rounding modes as FPCR numbers them, and ties away from zero. */
enum rounding { NEAREST, UP, DOWN, TO_ZERO, AWAY };

#define FPCR_ROUNDING_SHIFT	22

static void set_rounding(struct sf_env *env, enum rounding mode)
{
	static const u8 modes[] = { SF_NEAREST, SF_UP, SF_DOWN, SF_TO_ZERO };

	sf_set_rounding(env, modes[mode % ARRAY_SIZE(modes)]);
}

/* False if the thread flushes to zero, traps, or has another unusual mode. */
static bool begin(const struct engine *engine, u32 word, struct sf_env *env)
{
	*env = (struct sf_env){ .size = word & BIT(22) ? 8 : 4 };
	set_rounding(env, engine->fpcr >> FPCR_ROUNDING_SHIFT & 3);
	return !(engine->fpcr & ~(3U << FPCR_ROUNDING_SHIFT));
}

static u64 sign_bit(const struct sf_env *env)
{
	return BIT_ULL(env->size * 8 - 1);
}

static u64 quiet_bit(const struct sf_env *env)
{
	return BIT_ULL(sf_fraction_bits(env->size) - 1);
}

static u64 power_of_two(const struct sf_env *env, int exponent)
{
	return (u64)(sf_exponent_bias(env->size) + exponent) << sf_fraction_bits(env->size);
}

static u64 infinity(const struct sf_env *env)
{
	return power_of_two(env, sf_exponent_bias(env->size) + 1);
}

static u64 magnitude(const struct sf_env *env, u64 x)
{
	return x & ~sign_bit(env);
}

static bool is_nan(const struct sf_env *env, u64 x)
{
	return magnitude(env, x) > infinity(env);
}

static bool is_quiet_nan(const struct sf_env *env, u64 x)
{
	return is_nan(env, x) && (x & quiet_bit(env));
}

/* The first signalling NaN wins, then the first quiet one. One made here is positive. */
static u64 settle_nan(const struct sf_env *env, u64 result, u64 x, u64 y, u64 z)
{
	const u64 operands[] = { x, y, z };
	u64 quiet = infinity(env) | quiet_bit(env);

	if (!is_nan(env, result))
		return result;
	for (size_t i = 0; i < ARRAY_SIZE(operands); i++) {
		if (is_nan(env, operands[i]) && !is_quiet_nan(env, operands[i]))
			return operands[i] | quiet;
	}
	for (size_t i = 0; i < ARRAY_SIZE(operands); i++) {
		if (is_nan(env, operands[i]))
			return operands[i];
	}
	return quiet;
}

static u64 fused(struct sf_env *env, u64 addend, u64 x, u64 y)
{
	u64 small = min_t(u64, magnitude(env, x), magnitude(env, y));
	u64 large = max_t(u64, magnitude(env, x), magnitude(env, y));
	bool invalid = !small && large == infinity(env);

	return settle_nan(env, sf_fma(env, x, y, addend, 0),
			  invalid && is_quiet_nan(env, addend) ? 0 : addend, x, y);
}

static u64 extreme(struct sf_env *env, enum a64_float_op op, u64 x, u64 y)
{
	bool greatest = op == FLOAT_MAX || op == FLOAT_MAXNM;
	enum sf_relation relation;

	if (op >= FLOAT_MAXNM && is_quiet_nan(env, x) && !is_nan(env, y))
		return y;
	if (op >= FLOAT_MAXNM && is_quiet_nan(env, y) && !is_nan(env, x))
		return x;
	relation = sf_compare(env, x, y, false);
	if (relation == SF_UNORDERED)
		return settle_nan(env, size_mask(env->size), x, y, 0);
	if (relation == SF_EQUAL)
		return greatest ? x & y : x | y;
	return (relation == SF_GREATER) == greatest ? x : y;
}

static u64 round_integral(struct sf_env *env, u64 x, enum rounding mode)
{
	u64 whole, rest;

	set_rounding(env, mode == AWAY ? TO_ZERO : mode);
	whole = sf_round(env, x);
	if (mode != AWAY || magnitude(env, x) >= infinity(env))
		return whole;
	rest = magnitude(env, sf_add(env, x, whole, true));
	if (rest < power_of_two(env, -1))
		return whole;
	return sf_add(env, whole, power_of_two(env, 0) | (x & sign_bit(env)), false);
}

/* The integer has @scale bits of fraction. */
static u64 from_integer(struct sf_env *env, u64 value, int scale, unsigned int size, bool is_signed)
{
	value = is_signed ? (u64)as_signed(value, size) : value & size_mask(size);
	return sf_mul(env, sf_from_int(env, value, is_signed), power_of_two(env, -scale));
}

/* Likewise. Saturates, and gives 0 for a NaN. */
static u64 to_integer(struct sf_env *env, u64 x, int scale, enum rounding mode, unsigned int size,
		      bool is_signed)
{
	u64 whole = round_integral(env, sf_mul(env, x, power_of_two(env, scale)), mode);
	u64 most = size_mask(size) >> is_signed, value;

	env->raised = 0;
	value = sf_to_int(env, whole, size, is_signed);
	if (!(env->raised & SF_INVALID))
		return value;
	if (is_nan(env, x))
		return 0;
	return x & sign_bit(env) ? ~most & size_mask(size) : most;
}

static u64 arithmetic(struct sf_env *env, enum a64_float_op op, u64 x, u64 y, u64 old)
{
	switch (op) {
	case FLOAT_MOVE:
		return x;
	case FLOAT_ABS:
		return magnitude(env, x);
	case FLOAT_NEG:
		return x ^ sign_bit(env);
	case FLOAT_SQRT:
		return settle_nan(env, sf_sqrt(env, x), x, 0, 0);
	case FLOAT_ADD:
	case FLOAT_SUB:
		return settle_nan(env, sf_add(env, x, y, op == FLOAT_SUB), x, y, 0);
	case FLOAT_ABD:
		return magnitude(env, settle_nan(env, sf_add(env, x, y, true), x, y, 0));
	case FLOAT_MUL:
		return settle_nan(env, sf_mul(env, x, y), x, y, 0);
	case FLOAT_NMUL:
		return settle_nan(env, sf_mul(env, x, y), x, y, 0) ^ sign_bit(env);
	case FLOAT_DIV:
		return settle_nan(env, sf_div(env, x, y), x, y, 0);
	case FLOAT_MLA:
		return fused(env, old, x, y);
	case FLOAT_MLS:
		return fused(env, old, x ^ sign_bit(env), y);
	default:
		return extreme(env, op, x, y);
	}
}

static u64 scalar(const struct engine *engine, const struct sf_env *env, unsigned int reg)
{
	return engine->z[reg].word[0] & size_mask(env->size);
}

static enum pmu_ext_stop write_scalar(struct engine *engine, u32 word, u64 value)
{
	a64_set_vector(engine, RD(word), value, 0);
	return PMU_EXT_STOP_NONE;
}

enum pmu_ext_stop a64_float_scalar(struct engine *engine, u32 word, unsigned int op)
{
	struct sf_env env;

	if (!begin(engine, word, &env))
		return PMU_EXT_STOP_UNSUPPORTED;
	return write_scalar(engine, word, arithmetic(&env, op, scalar(engine, &env, RN(word)),
						     scalar(engine, &env, RM(word)), 0));
}

enum pmu_ext_stop a64_float_fused(struct engine *engine, u32 word, unsigned int op)
{
	u64 negates_sum = a64_field(word, 21, 1), subtracts = a64_field(word, 15, 1);
	struct sf_env env;
	u64 addend, x;

	if (!begin(engine, word, &env))
		return PMU_EXT_STOP_UNSUPPORTED;
	addend = scalar(engine, &env, RA(word)) ^ negates_sum * sign_bit(&env);
	x = scalar(engine, &env, RN(word)) ^ (negates_sum ^ subtracts) * sign_bit(&env);
	return write_scalar(engine, word, fused(&env, addend, x, scalar(engine, &env, RM(word))));
}

enum pmu_ext_stop a64_float_convert(struct engine *engine, u32 word, unsigned int op)
{
	unsigned int from;
	struct sf_env env;
	u64 x;

	if (!begin(engine, word, &env) || a64_field(word, 15, 1) == a64_field(word, 22, 1))
		return PMU_EXT_STOP_UNSUPPORTED;
	x = scalar(engine, &env, RN(word));
	from = env.size;
	env.size = from == 8 ? 4 : 8;
	return write_scalar(engine, word, sf_convert(&env, x, from));
}

/* Beyond AWAY an instruction names nothing, and then FPCR's mode. False for the first. */
static bool settle_rounding(const struct engine *engine, unsigned int *mode)
{
	if (*mode > AWAY + 1)
		*mode = engine->fpcr >> FPCR_ROUNDING_SHIFT;
	return *mode <= AWAY;
}

enum pmu_ext_stop a64_float_round(struct engine *engine, u32 word, unsigned int op)
{
	unsigned int mode = a64_field(word, 15, 3);
	struct sf_env env;

	if (!begin(engine, word, &env) || !settle_rounding(engine, &mode))
		return PMU_EXT_STOP_UNSUPPORTED;
	return write_scalar(engine, word,
			    round_integral(&env, scalar(engine, &env, RN(word)), mode));
}

static enum pmu_ext_stop compare(struct engine *engine, u32 word, bool with_zero)
{
	static const u8 flags[] = {
		[SF_LESS] = A64_N, [SF_EQUAL] = A64_Z | A64_C,
		[SF_GREATER] = A64_C, [SF_UNORDERED] = A64_C | A64_V,
	};
	struct sf_env env;

	if (!begin(engine, word, &env))
		return PMU_EXT_STOP_UNSUPPORTED;
	engine->nzcv = flags[sf_compare(&env, scalar(engine, &env, RN(word)),
					with_zero ? 0 : scalar(engine, &env, RM(word)), false)];
	return PMU_EXT_STOP_NONE;
}

enum pmu_ext_stop a64_float_compare(struct engine *engine, u32 word, unsigned int op)
{
	return compare(engine, word, word & BIT(3));
}

enum pmu_ext_stop a64_float_compare_if(struct engine *engine, u32 word, unsigned int op)
{
	if (a64_condition(engine, a64_field(word, 12, 4)))
		return compare(engine, word, false);
	engine->nzcv = a64_field(word, 0, 4);
	return PMU_EXT_STOP_NONE;
}

enum pmu_ext_stop a64_float_select(struct engine *engine, u32 word, unsigned int op)
{
	unsigned int reg = a64_condition(engine, a64_field(word, 12, 4)) ? RN(word) : RM(word);

	return write_scalar(engine, word, a64_lane(&engine->z[reg], word & BIT(22) ? 8 : 4, 0));
}

enum pmu_ext_stop a64_float_immediate(struct engine *engine, u32 word, unsigned int op)
{
	return write_scalar(engine, word,
			    a64_expand_float(a64_field(word, 13, 8), word & BIT(22) ? 8 : 4));
}

/* Of a fixed-point integer; 0 for a plain one, and negative if unallocated. */
static int fraction_bits(u32 word)
{
	unsigned int bits = word & BIT(21) ? 0 : 64 - a64_field(word, 10, 6);

	return bits > a64_width(word) * 8 ? -1 : (int)bits;
}

enum pmu_ext_stop a64_float_to_general(struct engine *engine, u32 word, unsigned int op)
{
	enum rounding mode = word & BIT(18) ? AWAY : a64_field(word, 19, 2);
	int scale = fraction_bits(word);
	struct sf_env env;

	if (!begin(engine, word, &env) || scale < 0)
		return PMU_EXT_STOP_UNSUPPORTED;
	a64_set(engine, RD(word), to_integer(&env, scalar(engine, &env, RN(word)), scale, mode,
					     a64_width(word), !(word & BIT(16))));
	return PMU_EXT_STOP_NONE;
}

enum pmu_ext_stop a64_float_from_general(struct engine *engine, u32 word, unsigned int op)
{
	int scale = fraction_bits(word);
	struct sf_env env;

	if (!begin(engine, word, &env) || scale < 0)
		return PMU_EXT_STOP_UNSUPPORTED;
	return write_scalar(engine, word, from_integer(&env, a64_get(engine, RN(word)), scale,
						       a64_width(word), !(word & BIT(16))));
}

enum pmu_ext_stop a64_float_move_general(struct engine *engine, u32 word, unsigned int op)
{
	unsigned int type = a64_field(word, 22, 2), size = a64_width(word);
	bool upper = word & BIT(19);
	u64 value;

	if (upper ? type != 2 || size != 8 : type != word >> 31)
		return PMU_EXT_STOP_UNSUPPORTED;
	if (!(word & BIT(16))) {
		a64_set(engine, RD(word), a64_lane(&engine->z[RN(word)], size, upper));
		return PMU_EXT_STOP_NONE;
	}
	value = a64_get(engine, RN(word)) & size_mask(size);
	a64_set_vector(engine, RD(word), upper ? engine->z[RD(word)].word[0] : value,
		       upper ? value : 0);
	return PMU_EXT_STOP_NONE;
}

/* As begin(), for NEON. Returns the number of lanes, or 0 if the instruction cannot run. */
static unsigned int begin_lanes(const struct engine *engine, u32 word, struct sf_env *env)
{
	if (!begin(engine, word, env))
		return 0;
	return IS_ONE_LANE(word) ? IS_WHOLE(word) : neon_lanes(word, env->size);
}

enum pmu_ext_stop a64_float_lanes(struct engine *engine, u32 word, unsigned int op)
{
	struct a64_vector result = {};
	struct sf_env env;
	unsigned int lanes = begin_lanes(engine, word, &env);

	if (!lanes || (IS_BY_ELEMENT(word) && a64_field(word, 21, 2) == 3))
		return PMU_EXT_STOP_UNSUPPORTED;
	for (unsigned int i = 0; i < lanes; i++)
		a64_set_lane(&result, env.size, i,
			     arithmetic(&env, op, a64_lane(VN(engine, word), env.size, i),
					neon_second(engine, word, env.size, i),
					a64_lane(VD(engine, word), env.size, i)));
	return neon_write(engine, word, &result);
}

static u64 join_pair(struct sf_env *env, enum a64_float_op op, const struct a64_vector *from,
		     unsigned int first)
{
	return arithmetic(env, op, a64_lane(from, env->size, first),
			  a64_lane(from, env->size, first + 1), 0);
}

enum pmu_ext_stop a64_float_pairwise(struct engine *engine, u32 word, unsigned int op)
{
	struct a64_vector result = {};
	struct sf_env env;
	unsigned int lanes = begin_lanes(engine, word, &env);

	for (unsigned int i = 0; i < lanes; i++) {
		const struct a64_vector *from = 2 * i < lanes ? VN(engine, word) : VM(engine, word);

		a64_set_lane(&result, env.size, i, join_pair(&env, op, from, 2 * i % lanes));
	}
	return lanes ? neon_write(engine, word, &result) : PMU_EXT_STOP_UNSUPPORTED;
}

enum pmu_ext_stop a64_float_across(struct engine *engine, u32 word, unsigned int op)
{
	struct sf_env env;

	if (!begin(engine, word, &env))
		return PMU_EXT_STOP_UNSUPPORTED;
	return write_scalar(engine, word,
			    arithmetic(&env, op, join_pair(&env, op, VN(engine, word), 0),
				       join_pair(&env, op, VN(engine, word), 2), 0));
}

enum pmu_ext_stop a64_float_test_lanes(struct engine *engine, u32 word, unsigned int op)
{
	struct a64_vector result = {};
	struct sf_env env;
	unsigned int lanes = begin_lanes(engine, word, &env);
	u64 kept = op & TEST_MAGNITUDES ? ~sign_bit(&env) : U64_MAX;

	_Static_assert(TEST_LESS == BIT(SF_LESS) && TEST_GREATER == BIT(SF_GREATER), "by relation");
	for (unsigned int i = 0; i < lanes; i++) {
		u64 x = a64_lane(VN(engine, word), env.size, i);
		u64 y = op & TEST_ZERO ? 0 : a64_lane(VM(engine, word), env.size, i);

		a64_set_lane(&result, env.size, i,
			     -(u64)(op >> sf_compare(&env, x & kept, y & kept, false) & 1));
	}
	return lanes ? neon_write(engine, word, &result) : PMU_EXT_STOP_UNSUPPORTED;
}

static unsigned int lanes_rounding(u32 word)
{
	return a64_field(word, 12, 1) << 1 | a64_field(word, 23, 1);
}

enum pmu_ext_stop a64_float_round_lanes(struct engine *engine, u32 word, unsigned int op)
{
	unsigned int mode = a64_field(word, 29, 1) << 2 | lanes_rounding(word);
	struct a64_vector result = {};
	struct sf_env env;
	unsigned int lanes = begin_lanes(engine, word, &env);

	if (!lanes || !settle_rounding(engine, &mode))
		return PMU_EXT_STOP_UNSUPPORTED;
	for (unsigned int i = 0; i < lanes; i++)
		a64_set_lane(&result, env.size, i,
			     round_integral(&env, a64_lane(VN(engine, word), env.size, i), mode));
	return neon_write(engine, word, &result);
}

/* As fraction_bits(). That of half precision is negative too. */
static int lanes_fraction_bits(const struct sf_env *env, u32 word)
{
	unsigned int bits = word & BIT(24) ? env->size * 16 - a64_field(word, 16, 7) : 0;

	return bits > env->size * 8U ? -1 : (int)bits;
}

/* To integers, or with @op from them. */
enum pmu_ext_stop a64_float_integer_lanes(struct engine *engine, u32 word, unsigned int op)
{
	enum rounding mode = word & BIT(24) ? TO_ZERO :
			     word & BIT(14) ? AWAY : lanes_rounding(word);
	struct a64_vector result = {};
	struct sf_env env;
	unsigned int lanes = begin_lanes(engine, word, &env);
	int scale = lanes_fraction_bits(&env, word);

	if (!lanes || scale < 0)
		return PMU_EXT_STOP_UNSUPPORTED;
	for (unsigned int i = 0; i < lanes; i++) {
		u64 x = a64_lane(VN(engine, word), env.size, i);

		a64_set_lane(&result, env.size, i,
			     op ? from_integer(&env, x, scale, env.size, !IS_UNSIGNED(word)) :
				  to_integer(&env, x, scale, mode, env.size, !IS_UNSIGNED(word)));
	}
	return neon_write(engine, word, &result);
}

/* Two doubles from one half of a vector of singles, or into it. @op is the new size. */
enum pmu_ext_stop a64_float_convert_lanes(struct engine *engine, u32 word, unsigned int op)
{
	struct a64_vector result = { { VD(engine, word)->word[0] } };
	unsigned int from = op == 8 ? 4 : 8, half = IS_WHOLE(word) * 2;
	struct sf_env env;

	if (!begin(engine, word, &env))
		return PMU_EXT_STOP_UNSUPPORTED;
	env.size = op;
	for (unsigned int i = 0; i < 2; i++) {
		u64 x = a64_lane(VN(engine, word), from, from == 4 ? half + i : i);

		a64_set_lane(&result, op, op == 4 ? half + i : i, sf_convert(&env, x, from));
	}
	return neon_write(engine, word, &result);
}

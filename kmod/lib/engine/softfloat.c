// SPDX-License-Identifier: GPL-2.0
/*
 * Every format is widened to one unpacked form and shares one rounding step.
 * That is little code, which matters more than its speed once warm: a window
 * finds it cold.
 */
#include "kmod/lib/engine/softfloat.h"

/* Where an unpacked significand has its leading one. The bit above takes a carry. */
#define LEAD		62

/* One bit each, so that a single test asks about all the operands. */
#define IS_ZERO		0x01U
#define IS_DENORMAL	0x02U
#define IS_INFINITE	0x04U
#define IS_NAN		0x08U
#define IS_SIGNALLING	0x10U

/* A finite value is sig * 2^(exp - LEAD). A NaN keeps its payload below LEAD. */
struct number {
	u64 sig;
	int exp;
	u8 kind;
	bool negative;
};

static enum sf_rounding rounding(const struct sf_env *env)
{
	return env->mxcsr >> SF_ROUNDING_SHIFT & 3;
}

static u64 zero(const struct sf_env *env, bool negative)
{
	return (u64)negative << (env->size * 8 - 1);
}

static u64 infinity(const struct sf_env *env, bool negative)
{
	return zero(env, negative) |
	       (2ULL * sf_exponent_bias(env->size) + 1) << sf_fraction_bits(env->size);
}

static u64 quiet_nan(const struct sf_env *env, bool negative, u64 payload)
{
	return infinity(env, negative) |
	       (payload | BIT_ULL(LEAD - 1)) >> (LEAD - sf_fraction_bits(env->size));
}

static u64 invalid(struct sf_env *env)
{
	env->raised |= SF_INVALID;
	return quiet_nan(env, true, 0);
}

/* The first NaN wins, signalling or not. @kinds covers all the operands. */
static u64 propagate_nan(struct sf_env *env, struct number a, struct number b, unsigned int kinds)
{
	if (kinds & IS_SIGNALLING)
		env->raised |= SF_INVALID;
	if (!(a.kind & IS_NAN))
		a = b;
	return quiet_nan(env, a.negative, a.sig);
}

/* NaNs, invalid operations and division by zero all hide a denormal operand. */
static void note_denormal(struct sf_env *env, unsigned int kinds)
{
	if (unlikely(kinds & IS_DENORMAL))
		env->raised |= SF_DENORMAL;
}

static struct number unpack_special(const struct sf_env *env, struct number n, unsigned int size)
{
	if (n.exp > 0) {
		n.kind = n.sig ? IS_NAN : IS_INFINITE;
		if (n.sig && !(n.sig & BIT_ULL(LEAD - 1)))
			n.kind |= IS_SIGNALLING;
	} else if (!n.sig || (env->mxcsr & SF_DAZ && size != 2)) {
		n.kind = IS_ZERO;
		n.sig = 0;
		/* Below every denormal, so that a zero sorts first. */
		n.exp -= 64;
	} else {
		int shift = __builtin_clzll(n.sig) - 1;

		n.kind = IS_DENORMAL;
		n.sig <<= shift;
		n.exp += 1 - shift;
	}
	return n;
}

static inline struct number unpack_as(const struct sf_env *env, u64 bits, unsigned int size)
{
	unsigned int fraction = sf_fraction_bits(size);
	int bias = sf_exponent_bias(size);
	int field = bits >> fraction & (2 * bias + 1);
	struct number n = {
		.sig = bits << (64 - fraction) >> (64 - LEAD),
		.exp = field - bias,
		.negative = bits >> (size * 8 - 1),
	};

	if (unlikely(!field || field > 2 * bias))
		return unpack_special(env, n, size);
	n.sig |= BIT_ULL(LEAD);
	return n;
}

static struct number unpack(const struct sf_env *env, u64 bits)
{
	return unpack_as(env, bits, env->size);
}

/* As sf_shift_sticky(), but cheaper. */
static u64 shift_sticky(u64 value, unsigned int count)
{
	if (count > 63)
		return !!value;
	return value >> count | (value >> count << count != value);
}

static bool rounds_away(const struct sf_env *env, bool negative)
{
	return rounding(env) == (negative ? SF_DOWN : SF_UP);
}

/* Drop the low @count bits, 1 to 63 of them, from a magnitude below 2^63. */
static u64 round_off(const struct sf_env *env, bool negative, u64 sig, unsigned int count)
{
	if (rounding(env) == SF_NEAREST)
		sig += BIT_ULL(count - 1) - 1 + (sig >> count & 1);
	else if (rounds_away(env, negative))
		sig += BIT_ULL(count) - 1;
	return sig >> count;
}

static u64 pack_overflow(struct sf_env *env, bool negative)
{
	env->raised |= SF_OVERFLOW | SF_INEXACT;
	if (rounding(env) == SF_NEAREST || rounds_away(env, negative))
		return infinity(env, negative);
	return infinity(env, negative) - 1;
}

/* For a value whose exponent is @deficit short of the smallest normal one. */
static u64 pack_denormal(struct sf_env *env, bool negative, u64 sig, unsigned int deficit)
{
	unsigned int fraction = sf_fraction_bits(env->size), extra = LEAD - fraction;
	/* x86 judges tininess after rounding, as if the exponent had no bound. */
	bool tiny = deficit > 1 || !(round_off(env, negative, sig, extra) >> (fraction + 1));

	if (tiny && !(env->mxcsr & SF_UNDERFLOW << SF_MASK_SHIFT))
		env->raised |= SF_UNDERFLOW;
	if (tiny && env->mxcsr & SF_FTZ && env->size != 2) {
		env->raised |= SF_UNDERFLOW | SF_INEXACT;
		return zero(env, negative);
	}

	sig = shift_sticky(sig, deficit);
	if (sig & (BIT_ULL(extra) - 1))
		env->raised |= tiny ? SF_UNDERFLOW | SF_INEXACT : SF_INEXACT;
	return zero(env, negative) | round_off(env, negative, sig, extra);
}

/* Round sig * 2^(exp - LEAD), for any @sig but 0. */
static u64 pack(struct sf_env *env, bool negative, u64 sig, int exp)
{
	unsigned int fraction = sf_fraction_bits(env->size), extra = LEAD - fraction;
	int bias = sf_exponent_bias(env->size), zeros = __builtin_clzll(sig);
	u64 bits;

	sig = shift_sticky(sig << zeros, 1);
	exp += 1 - zeros + bias;
	if (unlikely(exp < 1))
		return pack_denormal(env, negative, sig, 1 - exp);

	/* The leading one, and a carry out of the rounding, add to the exponent. */
	bits = ((u64)(exp - 1) << fraction) + round_off(env, negative, sig, extra);
	if (unlikely(exp > 2 * bias || bits >= infinity(env, false)))
		return pack_overflow(env, negative);
	if (sig & (BIT_ULL(extra) - 1))
		env->raised |= SF_INEXACT;
	return zero(env, negative) | bits;
}

/* Round sig * 2^(exp - 2 * LEAD), for any @sig but 0. */
static u64 pack_wide(struct sf_env *env, bool negative, __uint128_t sig, int exp)
{
	u64 high = sig >> 64;
	int count = high ? 64 - __builtin_clzll(high) : 0;

	return pack(env, negative, sf_shift_sticky(sig, count), exp - LEAD + count);
}

/* The sign of a sum that is exactly zero. */
static u64 cancelled(const struct sf_env *env, bool a_negative, bool b_negative)
{
	return zero(env, a_negative == b_negative ? a_negative : rounding(env) == SF_DOWN);
}

static bool smaller_magnitude(struct number a, struct number b)
{
	return a.exp < b.exp || (a.exp == b.exp && a.sig < b.sig);
}

static u64 add_finite(struct sf_env *env, struct number large, struct number small)
{
	u64 sig = shift_sticky(small.sig, large.exp - small.exp);

	sig = large.negative == small.negative ? large.sig + sig : large.sig - sig;
	if (!sig)
		return cancelled(env, large.negative, small.negative);
	return pack(env, large.negative, sig, large.exp);
}

u64 sf_add(struct sf_env *env, u64 a_bits, u64 b_bits, bool subtract)
{
	struct number a = unpack(env, a_bits), b = unpack(env, b_bits);
	unsigned int kinds = a.kind | b.kind;

	if (unlikely(kinds & IS_NAN))
		return propagate_nan(env, a, b, kinds);
	b.negative ^= subtract;
	note_denormal(env, kinds);
	if (unlikely(kinds & IS_INFINITE)) {
		if (a.kind == b.kind && a.negative != b.negative)
			return invalid(env);
		return infinity(env, a.kind & IS_INFINITE ? a.negative : b.negative);
	}
	return smaller_magnitude(a, b) ? add_finite(env, b, a) : add_finite(env, a, b);
}

u64 sf_mul(struct sf_env *env, u64 a_bits, u64 b_bits)
{
	struct number a = unpack(env, a_bits), b = unpack(env, b_bits);
	unsigned int kinds = a.kind | b.kind;
	bool negative = a.negative != b.negative;

	if (unlikely(kinds & IS_NAN))
		return propagate_nan(env, a, b, kinds);
	note_denormal(env, kinds);
	if (unlikely(kinds & IS_INFINITE))
		return kinds & IS_ZERO ? invalid(env) : infinity(env, negative);
	if (kinds & IS_ZERO)
		return zero(env, negative);
	return pack_wide(env, negative, (__uint128_t)a.sig * b.sig, a.exp + b.exp);
}

u64 sf_div(struct sf_env *env, u64 a_bits, u64 b_bits)
{
	struct number a = unpack(env, a_bits), b = unpack(env, b_bits);
	unsigned int kinds = a.kind | b.kind;
	bool negative = a.negative != b.negative;
	u64 quotient, remainder;

	if (unlikely(kinds & IS_NAN))
		return propagate_nan(env, a, b, kinds);
	if (unlikely(a.kind & b.kind & (IS_ZERO | IS_INFINITE)))
		return invalid(env);
	if (unlikely(b.kind & IS_ZERO)) {
		if (!(a.kind & IS_INFINITE))
			env->raised |= SF_ZERO_DIVIDE;
		return infinity(env, negative);
	}
	note_denormal(env, kinds);
	if (unlikely(a.kind & IS_INFINITE))
		return infinity(env, negative);
	if (kinds & (IS_ZERO | IS_INFINITE))
		return zero(env, negative);

	quotient = sf_divide((__uint128_t)a.sig << 62, b.sig, &remainder);
	return pack(env, negative, quotient | (remainder ? 1 : 0), a.exp - b.exp);
}

/* The root of @high * 2^64, with a sticky bit, for @high from 2^60 to below 2^62. */
static u64 square_root(u64 high)
{
	__uint128_t square = (__uint128_t)high << 64;
	u64 root, remainder, next = BIT_ULL(62) + high;

	/* That guess lies on a tangent, so Newton's steps fall from it to the integer root. */
	do {
		root = next;
		next = ((__uint128_t)root + sf_divide(square, root, &remainder)) >> 1;
	} while (next < root);
	return root | ((__uint128_t)root * root != square);
}

u64 sf_sqrt(struct sf_env *env, u64 bits)
{
	struct number a = unpack(env, bits);

	if (a.kind & IS_NAN)
		return propagate_nan(env, a, a, a.kind);
	if (a.kind & IS_ZERO)
		return zero(env, a.negative);
	if (a.negative)
		return invalid(env);
	if (a.kind & IS_INFINITE)
		return bits;
	note_denormal(env, a.kind);
	return pack(env, false, square_root(a.sig >> (2 - (a.exp & 1))), a.exp >> 1);
}

/* Add @c to product * 2^(exp - 2 * LEAD), which is not zero. */
static u64 fma_finite(struct sf_env *env, bool negative, __uint128_t product, int exp,
		      struct number c)
{
	__uint128_t addend = (__uint128_t)c.sig << LEAD;

	if (exp >= c.exp) {
		addend = sf_shift_sticky(addend, exp - c.exp);
	} else if (addend) {
		product = sf_shift_sticky(product, c.exp - exp);
		exp = c.exp;
	}

	if (negative == c.negative)
		return pack_wide(env, negative, product + addend, exp);
	if (product == addend)
		return cancelled(env, negative, c.negative);
	if (product > addend)
		return pack_wide(env, negative, product - addend, exp);
	return pack_wide(env, c.negative, addend - product, exp);
}

u64 sf_fma(struct sf_env *env, u64 a_bits, u64 b_bits, u64 c_bits, unsigned int negate)
{
	struct number a = unpack(env, a_bits), b = unpack(env, b_bits), c = unpack(env, c_bits);
	bool negative = a.negative ^ b.negative ^ !!(negate & SF_NEGATE_PRODUCT);
	unsigned int factors = a.kind | b.kind, kinds = factors | c.kind;

	if (unlikely(kinds & IS_NAN))
		return propagate_nan(env, a, b.kind & IS_NAN ? b : c, kinds);
	c.negative ^= !!(negate & SF_NEGATE_ADDEND);
	if (unlikely(factors & IS_INFINITE) &&
	    (factors & IS_ZERO || (c.kind & IS_INFINITE && c.negative != negative)))
		return invalid(env);
	note_denormal(env, kinds);
	if (unlikely(kinds & IS_INFINITE))
		return infinity(env, factors & IS_INFINITE ? negative : c.negative);
	if (!(factors & IS_ZERO))
		return fma_finite(env, negative, (__uint128_t)a.sig * b.sig, a.exp + b.exp, c);
	if (c.kind & IS_ZERO)
		return cancelled(env, negative, c.negative);
	return pack(env, c.negative, c.sig, c.exp);
}

enum sf_relation sf_compare(struct sf_env *env, u64 a_bits, u64 b_bits, bool signalling)
{
	struct number a = unpack(env, a_bits), b = unpack(env, b_bits);
	unsigned int kinds = a.kind | b.kind;

	if (unlikely(kinds & IS_NAN)) {
		if (signalling || kinds & IS_SIGNALLING)
			env->raised |= SF_INVALID;
		return SF_UNORDERED;
	}
	note_denormal(env, kinds);
	if (a_bits == b_bits || a.kind & b.kind & IS_ZERO)
		return SF_EQUAL;
	if (a.negative != b.negative)
		return a.negative ? SF_LESS : SF_GREATER;
	return smaller_magnitude(a, b) != a.negative ? SF_LESS : SF_GREATER;
}

u64 sf_select(struct sf_env *env, u64 a, u64 b, enum sf_relation wanted)
{
	u64 bits = sf_compare(env, a, b, true) == wanted ? a : b;
	struct number chosen = unpack(env, bits);

	/* Under DAZ a denormal comes out as the zero that it was taken for. */
	return chosen.kind & IS_ZERO ? zero(env, chosen.negative) : bits;
}

/* The magnitude of a finite number below 2^64, rounded to an integer. */
static u64 integral_part(const struct sf_env *env, struct number a, bool *inexact)
{
	unsigned int count = LEAD - a.exp;

	*inexact = false;
	if (a.exp >= LEAD)
		return a.sig << (a.exp - LEAD);
	if (count > 63) {
		a.sig = shift_sticky(a.sig, count - 63);
		count = 63;
	}
	*inexact = a.sig & (BIT_ULL(count) - 1);
	return round_off(env, a.negative, a.sig, count);
}

u64 sf_round(struct sf_env *env, u64 bits)
{
	struct number a = unpack(env, bits);
	bool inexact;
	u64 value;

	if (a.kind & IS_NAN)
		return propagate_nan(env, a, a, a.kind);
	if (a.exp >= (int)sf_fraction_bits(env->size))
		return bits;

	value = integral_part(env, a, &inexact);
	if (inexact)
		env->raised |= SF_INEXACT;
	return value ? pack(env, a.negative, value, LEAD) : zero(env, a.negative);
}

u64 sf_convert(struct sf_env *env, u64 bits, unsigned int size)
{
	struct number a = unpack_as(env, bits, size);

	if (a.kind & IS_NAN)
		return propagate_nan(env, a, a, a.kind);
	if (a.kind & IS_INFINITE)
		return infinity(env, a.negative);
	if (a.kind & IS_ZERO)
		return zero(env, a.negative);
	if (size != 2)
		note_denormal(env, a.kind);
	return pack(env, a.negative, a.sig, a.exp);
}

u64 sf_from_int(struct sf_env *env, u64 value, bool is_signed)
{
	bool negative = is_signed && (s64)value < 0;

	return value ? pack(env, negative, negative ? -value : value, LEAD) : 0;
}

u64 sf_to_int(struct sf_env *env, u64 bits, unsigned int size, bool is_signed)
{
	u64 all = GENMASK_ULL(size * 8 - 1, 0), sign = BIT_ULL(size * 8 - 1);
	struct number a = unpack(env, bits);
	u64 limit = a.negative ? 0 : all;

	if (is_signed)
		limit = a.negative ? sign : sign - 1;

	/* Infinities and NaNs have larger exponents. */
	if (a.exp < 64) {
		bool inexact;
		u64 value = integral_part(env, a, &inexact);

		if (value <= limit) {
			if (inexact)
				env->raised |= SF_INEXACT;
			return (a.negative ? -value : value) & all;
		}
	}
	env->raised |= SF_INVALID;
	return is_signed ? sign : all;
}

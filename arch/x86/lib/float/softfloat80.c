// SPDX-License-Identifier: GPL-2.0
#include "arch/x86/lib/float/softfloat80.h"

#define BIAS		16383
#define PRECISION_SHIFT	8
#define HALF		BIT_ULL(63)

/* The value is sig * 2^exp. Unless it is zero, sig has its top bit set. */
struct number {
	u64 sig;
	int exp;
	bool negative;
};

static struct number unpack(struct sf80_env *env, struct sf80 x)
{
	int field = x.sign_exp & SF80_EXPONENT;
	struct number n = { x.sig, field - BIAS - 63, x.sign_exp & SF80_SIGN };

	if (!sf80_is_ordinary(x)) {
		env->gave_up = true;
		n.sig = 0;
	}
	return n;
}

static struct sf80 pack(struct sf80_env *env, struct number n)
{
	int field = n.sig ? n.exp + BIAS + 63 : 0;

	/* The lowest normal numbers may have been rounded up from denormal ones. */
	if (n.sig && (field <= 1 || field >= (int)SF80_EXPONENT))
		env->gave_up = true;
	return (struct sf80){ n.sig, (n.negative ? SF80_SIGN : 0) | (field & SF80_EXPONENT) };
}

static enum sf_rounding rounding(const struct sf80_env *env)
{
	return env->fcw >> SF80_ROUNDING_SHIFT & 3;
}

static unsigned int precision(struct sf80_env *env)
{
	static const u8 bits[] = { 24, 64, 53, 64 };
	unsigned int control = env->fcw >> PRECISION_SHIFT & 3;

	/* That setting is reserved. */
	env->gave_up |= control == 1;
	return bits[control];
}

/* Round a magnitude with 64 fraction bits to an integer, which may need 65 bits. */
static __uint128_t round_fixed(struct sf80_env *env, bool negative, __uint128_t fixed)
{
	__uint128_t whole = fixed >> 64;
	u64 fraction = fixed;

	if (!fraction)
		return whole;
	env->inexact = true;
	if (rounding(env) == SF_NEAREST)
		return whole + (fraction > HALF || (fraction == HALF && whole & 1));
	return whole + (rounding(env) == (negative ? SF_DOWN : SF_UP));
}

/* Round sig * 2^exp to @bits significant bits. */
static struct number round_to(struct sf80_env *env, bool negative, __uint128_t sig, int exp,
			      unsigned int bits)
{
	struct number n = { .negative = negative };
	unsigned int spare = (64 - bits) % 64;
	int zeros;

	if (!sig)
		return n;
	zeros = sig >> 64 ? __builtin_clzll(sig >> 64) : 64 + __builtin_clzll(sig);
	sig = round_fixed(env, negative, sf_shift_sticky(sig << zeros, spare)) << spare;
	n.sig = sig >> 64 ? HALF : sig;
	n.exp = exp - zeros + 64 + (sig >> 64);
	return n;
}

static struct sf80 pack_exact(struct sf80_env *env, bool negative, u64 sig, int exp)
{
	return pack(env, round_to(env, negative, sig, exp, 64));
}

/* A zero has the lowest exponent. */
static bool smaller_magnitude(struct number a, struct number b)
{
	return a.exp < b.exp || (a.exp == b.exp && a.sig < b.sig);
}

static struct sf80 add_sorted(struct sf80_env *env, struct number large, struct number small)
{
	__uint128_t sum = sf_shift_sticky((__uint128_t)small.sig << 63, large.exp - small.exp);
	bool negative = large.negative, same_sign = negative == small.negative;

	sum = ((__uint128_t)large.sig << 63) + (same_sign ? sum : -sum);
	if (!sum && !same_sign)
		negative = rounding(env) == SF_DOWN;
	return pack(env, round_to(env, negative, sum, large.exp - 63, precision(env)));
}

struct sf80 sf80_fadd(struct sf80_env *env, struct sf80 a, struct sf80 b)
{
	struct number x = unpack(env, a), y = unpack(env, b);

	return smaller_magnitude(x, y) ? add_sorted(env, y, x) : add_sorted(env, x, y);
}

struct sf80 sf80_fmul(struct sf80_env *env, struct sf80 a, struct sf80 b)
{
	struct number x = unpack(env, a), y = unpack(env, b);

	return pack(env, round_to(env, x.negative != y.negative, (__uint128_t)x.sig * y.sig,
				  x.exp + y.exp, precision(env)));
}

struct sf80 sf80_fdiv(struct sf80_env *env, struct sf80 a, struct sf80 b)
{
	struct number x = unpack(env, a), y = unpack(env, b);
	u64 high, low, rest;

	if (!y.sig) {
		env->gave_up = true;
		return a;
	}
	high = sf_divide((__uint128_t)x.sig << 63, y.sig, &rest);
	low = sf_divide((__uint128_t)rest << 64, y.sig, &rest);
	return pack(env, round_to(env, x.negative != y.negative,
				  (__uint128_t)high << 64 | low | (rest ? 1 : 0),
				  x.exp - y.exp - 127, precision(env)));
}

struct sf80 sf80_fprem(struct sf80_env *env, struct sf80 a, struct sf80 b, u64 *quotient)
{
	struct number x = unpack(env, a), y = unpack(env, b);
	u64 rest;

	*quotient = 0;
	/* CPUs differ in how far one step takes a partial remainder. */
	if (!y.sig || x.exp - y.exp >= 64)
		env->gave_up = true;
	if (env->gave_up || x.exp < y.exp)
		return a;
	*quotient = sf_divide((__uint128_t)x.sig << (x.exp - y.exp), y.sig, &rest);
	return pack_exact(env, x.negative, rest, y.exp);
}

/* For a number with fraction bits. */
static u64 integral_part(struct sf80_env *env, struct number x)
{
	return round_fixed(env, x.negative, sf_shift_sticky((__uint128_t)x.sig << 64, -x.exp));
}

struct sf80 sf80_frndint(struct sf80_env *env, struct sf80 a)
{
	struct number x = unpack(env, a);

	return x.exp >= 0 ? a : pack_exact(env, x.negative, integral_part(env, x), 0);
}

enum sf_relation sf80_fcom(struct sf80_env *env, struct sf80 a, struct sf80 b)
{
	struct number x = unpack(env, a), y = unpack(env, b);

	if ((!x.sig && !y.sig) || (a.sig == b.sig && a.sign_exp == b.sign_exp))
		return SF_EQUAL;
	if (x.negative != y.negative)
		return x.negative ? SF_LESS : SF_GREATER;
	return smaller_magnitude(x, y) != x.negative ? SF_LESS : SF_GREATER;
}

struct sf80 sf80_fild(struct sf80_env *env, s64 value)
{
	return pack_exact(env, value < 0, value < 0 ? -(u64)value : (u64)value, 0);
}

u64 sf80_fist(struct sf80_env *env, struct sf80 a, unsigned int size)
{
	struct number x = unpack(env, a);
	u64 magnitude = x.exp < 0 ? integral_part(env, x) : U64_MAX;

	env->gave_up |= magnitude >= BIT_ULL(size * 8 - 1);
	return x.negative ? -magnitude : magnitude;
}

struct sf80 sf80_fld(struct sf80_env *env, u64 bits, unsigned int size)
{
	int fraction = sf_fraction_bits(size), bias = sf_exponent_bias(size);
	int field = bits >> fraction & (2 * bias + 1);
	u64 sig = bits & (BIT_ULL(fraction) - 1);

	env->gave_up |= field ? field > 2 * bias : sig != 0;
	return pack_exact(env, bits >> (size * 8 - 1) & 1, field ? sig | BIT_ULL(fraction) : 0,
			  field - bias - fraction);
}

u64 sf80_fst(struct sf80_env *env, struct sf80 a, unsigned int size)
{
	int fraction = sf_fraction_bits(size), bias = sf_exponent_bias(size);
	struct number x = unpack(env, a);
	u64 sign = (u64)x.negative << (size * 8 - 1);

	if (!x.sig)
		return sign;
	env->gave_up |= x.exp + 63 + bias < 1;
	x = round_to(env, x.negative, x.sig, x.exp, fraction + 1);
	env->gave_up |= x.exp + 63 > bias;
	return sign | (u64)(x.exp + 63 + bias) << fraction | x.sig << 1 >> (64 - fraction);
}

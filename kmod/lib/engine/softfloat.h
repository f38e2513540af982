/* SPDX-License-Identifier: GPL-2.0 */
/*
 * IEEE floating point in integer arithmetic, so that no value and no mode can
 * trap in the kernel.
 *
 * Numbers are IEEE bit patterns in the low bytes of a u64, the rest zero. The
 * results and flags are those of x86's SSE; another engine settles NaNs itself.
 * Where a raised exception is not masked the CPU would trap, and the result
 * means nothing.
 */
#ifndef PMU_EXT_ENGINE_SOFTFLOAT_H
#define PMU_EXT_ENGINE_SOFTFLOAT_H

#include "kmod/lib/portable.h"

/* The fields of MXCSR. */
#define SF_INVALID		0x0001U
#define SF_DENORMAL		0x0002U
#define SF_ZERO_DIVIDE		0x0004U
#define SF_OVERFLOW		0x0008U
#define SF_UNDERFLOW		0x0010U
#define SF_INEXACT		0x0020U
#define SF_EXCEPTIONS		0x003fU
#define SF_DAZ			0x0040U
#define SF_MASK_SHIFT		7
#define SF_ROUNDING_SHIFT	13
#define SF_FTZ			0x8000U

enum sf_rounding { SF_NEAREST, SF_DOWN, SF_UP, SF_TO_ZERO };
enum sf_relation { SF_LESS, SF_EQUAL, SF_GREATER, SF_UNORDERED };

/* For sf_fma(). */
#define SF_NEGATE_ADDEND	1U
#define SF_NEGATE_PRODUCT	2U

struct sf_env {
	u32 mxcsr;		/* only its control bits are read */
	u32 raised;		/* operations add their exceptions here */
	unsigned int size;	/* of the numbers in bytes: 4 or 8; 2 in sf_convert() only */
};

/* The layout of the format of @size bytes. */
static inline unsigned int sf_fraction_bits(unsigned int size)
{
	if (size == 8)
		return 52;
	return size == 4 ? 23 : 10;
}

static inline int sf_exponent_bias(unsigned int size)
{
	if (size == 8)
		return 1023;
	return size == 4 ? 127 : 15;
}

/* Shift right. Bits that fall off stick to the lowest one, which is all that rounding needs. */
static inline __uint128_t sf_shift_sticky(__uint128_t value, unsigned int count)
{
	if (count > 127)
		return value != 0;
	return value >> count | (value >> count << count != value);
}

/* The quotient must fit in 64 bits, or this may trap. The kernel has no __udivti3(). */
static inline u64 sf_divide(__uint128_t dividend, u64 divisor, u64 *remainder)
{
	u64 low = dividend, high = dividend >> 64;

#ifdef __x86_64__
	asm volatile("divq %2" : "+a" (low), "+d" (high) : "r" (divisor) : "cc");
#else
	for (unsigned int bit = 0; bit < 64; bit++) {
		bool carry = high >> 63;

		high = high << 1 | low >> 63;
		low <<= 1;
		if (carry || high >= divisor) {
			high -= divisor;
			low++;
		}
	}
#endif
	*remainder = high;
	return low;
}

/**
 * sf_set_rounding() - Override MXCSR's rounding mode.
 * @env: The environment.
 * @mode: The new mode.
 */
static inline void sf_set_rounding(struct sf_env *env, enum sf_rounding mode)
{
	env->mxcsr = (env->mxcsr & ~(3U << SF_ROUNDING_SHIFT)) | mode << SF_ROUNDING_SHIFT;
}

/**
 * sf_add() - Add or subtract.
 * @env: Modes, flags and format.
 * @a: First operand.
 * @b: Second operand.
 * @subtract: Compute @a - @b.
 *
 * Return: The rounded result.
 */
u64 sf_add(struct sf_env *env, u64 a, u64 b, bool subtract);

/**
 * sf_mul() - Multiply.
 * @env: Modes, flags and format.
 * @a: First operand.
 * @b: Second operand.
 *
 * Return: The rounded product.
 */
u64 sf_mul(struct sf_env *env, u64 a, u64 b);

/**
 * sf_div() - Divide.
 * @env: Modes, flags and format.
 * @a: Dividend.
 * @b: Divisor.
 *
 * Return: The rounded quotient.
 */
u64 sf_div(struct sf_env *env, u64 a, u64 b);

/**
 * sf_sqrt() - Take a square root.
 * @env: Modes, flags and format.
 * @a: The operand.
 *
 * Return: The rounded root.
 */
u64 sf_sqrt(struct sf_env *env, u64 a);

/**
 * sf_fma() - Multiply and add, with one rounding.
 * @env: Modes, flags and format.
 * @a: First factor.
 * @b: Second factor.
 * @c: Addend.
 * @negate: SF_NEGATE_* bits.
 *
 * Return: The rounded result.
 */
u64 sf_fma(struct sf_env *env, u64 a, u64 b, u64 c, unsigned int negate);

/**
 * sf_select() - Minimum or maximum, as minsd and maxsd define them.
 * @env: Modes, flags and format.
 * @a: First operand.
 * @b: Second operand.
 * @wanted: SF_LESS for the minimum, SF_GREATER for the maximum.
 *
 * Return: @a if it stands in that relation to @b, otherwise @b.
 */
u64 sf_select(struct sf_env *env, u64 a, u64 b, enum sf_relation wanted);

/**
 * sf_compare() - Compare.
 * @env: Modes, flags and format.
 * @a: First operand.
 * @b: Second operand.
 * @signalling: A quiet NaN is invalid too.
 *
 * Return: How @a stands to @b.
 */
enum sf_relation sf_compare(struct sf_env *env, u64 a, u64 b, bool signalling);

/**
 * sf_round() - Round to an integral value in the same format.
 * @env: Modes, flags and format.
 * @a: The operand.
 *
 * Return: The integral value.
 */
u64 sf_round(struct sf_env *env, u64 a);

/**
 * sf_convert() - Convert to another floating-point format.
 * @env: Modes, flags and the format of the result.
 * @a: The operand.
 * @size: Its size in bytes.
 *
 * Return: The rounded result.
 */
u64 sf_convert(struct sf_env *env, u64 a, unsigned int size);

/**
 * sf_from_int() - Convert from an integer.
 * @env: Modes, flags and format.
 * @value: The integer, extended to 64 bits.
 * @is_signed: It is in two's complement.
 *
 * Return: The rounded result.
 */
u64 sf_from_int(struct sf_env *env, u64 value, bool is_signed);

/**
 * sf_to_int() - Convert to an integer.
 * @env: Modes, flags and the format of @a.
 * @a: The operand.
 * @size: Of the integer in bytes, 4 or 8.
 * @is_signed: The integer is in two's complement.
 *
 * Return: The rounded integer, or the CPU's stand-in for one out of range.
 */
u64 sf_to_int(struct sf_env *env, u64 a, unsigned int size, bool is_signed);

#endif /* PMU_EXT_ENGINE_SOFTFLOAT_H */

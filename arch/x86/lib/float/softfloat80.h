/* SPDX-License-Identifier: GPL-2.0 */
/*
 * x87 arithmetic on ordinary numbers: zeros and normal ones. An operation that
 * meets or makes any other kind gives up, so the only exception is "inexact".
 */
#ifndef PMU_EXT_X86_SOFTFLOAT80_H
#define PMU_EXT_X86_SOFTFLOAT80_H

#include "kmod/lib/engine/softfloat.h"

#define SF80_SIZE	10
#define SF80_SIGN	0x8000U
#define SF80_EXPONENT	0x7fffU

/* As in memory. */
struct sf80 {
	u64 sig;
	u16 sign_exp;
};

struct sf80_env {
	u16 fcw;		/* gives the rounding mode and the precision */
	bool inexact;
	bool gave_up;		/* results mean nothing from then on */
};

#define SF80_ROUNDING_SHIFT	10

/**
 * sf80_is_ordinary() - Whether a number is zero or normal.
 * @x: The number.
 *
 * Return: False for denormals, infinities, NaNs and invalid encodings.
 */
static inline bool sf80_is_ordinary(struct sf80 x)
{
	unsigned int field = x.sign_exp & SF80_EXPONENT;

	return field ? field != SF80_EXPONENT && x.sig >> 63 : !x.sig;
}

/* Each of these does what the instruction of its name does, in any context. */
struct sf80 sf80_fadd(struct sf80_env *env, struct sf80 a, struct sf80 b);
struct sf80 sf80_fmul(struct sf80_env *env, struct sf80 a, struct sf80 b);
struct sf80 sf80_fdiv(struct sf80_env *env, struct sf80 a, struct sf80 b);
struct sf80 sf80_fprem(struct sf80_env *env, struct sf80 a, struct sf80 b, u64 *quotient);
struct sf80 sf80_frndint(struct sf80_env *env, struct sf80 a);
enum sf_relation sf80_fcom(struct sf80_env *env, struct sf80 a, struct sf80 b);
struct sf80 sf80_fild(struct sf80_env *env, s64 value);
/* @size is that of the operand in memory, in bytes. */
struct sf80 sf80_fld(struct sf80_env *env, u64 bits, unsigned int size);
u64 sf80_fst(struct sf80_env *env, struct sf80 a, unsigned int size);
u64 sf80_fist(struct sf80_env *env, struct sf80 a, unsigned int size);

#endif /* PMU_EXT_X86_SOFTFLOAT80_H */

/* SPDX-License-Identifier: GPL-2.0 */
/* Seeded operands for generated instructions, rich in edge values. */
#ifndef SELFTESTS_UNIT_GEN_RANDOM_H
#define SELFTESTS_UNIT_GEN_RANDOM_H

#include "kmod/lib/portable.h"

/* What the elements of a vector are. */
struct gen_theme {
	unsigned int size;	/* in bytes */
	bool is_float;
};

void gen_seed(u64 seed);
u64 gen_bits(void);

static inline unsigned int gen_below(unsigned int limit)
{
	return gen_bits() % limit;
}

static inline bool gen_one_in(unsigned int n)
{
	return !gen_below(n);
}

/* A value for a general register. */
u64 gen_integer(void);

/* 64 bytes, which often resemble the last 64, so that operands tie and cancel. */
void gen_vector(struct gen_theme theme, u8 *bytes);

/* The ten bytes of an x87 register. */
void gen_long_double(u8 *bytes);

/* Any rounding and denormal mode; now and then with exceptions unmasked. */
u32 gen_mxcsr(void);

/* A number from the environment, or @otherwise. */
u64 gen_setting(const char *name, u64 otherwise);

#endif /* SELFTESTS_UNIT_GEN_RANDOM_H */

/* SPDX-License-Identifier: GPL-2.0 */
/* The shape of a NEON instruction's operands. */
#ifndef PMU_EXT_ARM64_NEON_H
#define PMU_EXT_ARM64_NEON_H

#include "arch/arm64/lib/core/handlers.h"

/* The Q bit: all 16 bytes, or for a narrow operand the upper 8. */
#define IS_WHOLE(word)		((word) >> 30 & 1)
#define IS_UNSIGNED(word)	((word) >> 29 & 1)
#define IS_ONE_LANE(word)	((word) >> 28 & 1)
/* One element of Vm stands in for each of its lanes. */
#define IS_BY_ELEMENT(word)	((word) >> 24 & 1)

#define VD(engine, word)	(&(engine)->z[RD(word)])
#define VN(engine, word)	(&(engine)->z[RN(word)])
#define VM(engine, word)	(&(engine)->z[RM(word)])

static inline unsigned int neon_size(u32 word)
{
	return 1U << a64_field(word, 22, 2);
}

/* 0 if there is no such shape: one lane must be of 64 bits, and a vector has two or more. */
static inline unsigned int neon_lanes(u32 word, unsigned int size)
{
	unsigned int lanes = (8U << IS_WHOLE(word)) / size;

	if (IS_ONE_LANE(word))
		return IS_WHOLE(word) && size == 8;
	return lanes > 1 ? lanes : 0;
}

/* Lane @index of the second source. */
static inline u64 neon_second(const struct engine *engine, u32 word, unsigned int size,
			      unsigned int index)
{
	unsigned int halfword = a64_field(word, 11, 1) << 2 | a64_field(word, 20, 2);

	if (!IS_BY_ELEMENT(word))
		return a64_lane(VM(engine, word), size, index);
	return a64_lane(&engine->z[size == 2 ? RM(word) % 16 : RM(word)], size,
			2 * halfword / size);
}

static inline enum pmu_ext_stop neon_write(struct engine *engine, u32 word,
					   const struct a64_vector *result)
{
	a64_set_vector(engine, RD(word), result->word[0], result->word[1]);
	return PMU_EXT_STOP_NONE;
}

#endif /* PMU_EXT_ARM64_NEON_H */

/* SPDX-License-Identifier: GPL-2.0 */
/* Vector values, and the registers that are fetched from the thread on demand. */
#ifndef PMU_EXT_X86_VEC_REGS_H
#define PMU_EXT_X86_VEC_REGS_H

#include "arch/x86/lib/core/machine.h"

#define VEC_LANE	16

/*
 * Element sizes are given as powers of two. Every index is masked, not checked,
 * so that it stays within the value under speculation too.
 */

static inline u64 vec_get(const struct vec_value *value, unsigned int log, unsigned int index)
{
	unsigned int bit = index << log << 3;

	return value->word[bit / 64 % VEC_WORDS] >> bit % 64 & low_bits(8 << log);
}

static inline s64 vec_get_signed(const struct vec_value *value, unsigned int log,
				 unsigned int index)
{
	return sign_extend64(vec_get(value, log, index), (8 << log) - 1);
}

static inline void vec_set(struct vec_value *value, unsigned int log, unsigned int index, u64 bits)
{
	unsigned int bit = index << log << 3;
	u64 *word = &value->word[bit / 64 % VEC_WORDS];

	*word ^= (*word ^ bits << bit % 64) & low_bits(8 << log) << bit % 64;
}

/* The top bit of each element in a word. */
static inline u64 vec_top_bits(unsigned int log)
{
	static const u64 tops[] = {
		0x8080808080808080ULL, 0x8000800080008000ULL, 0x8000000080000000ULL, BIT_ULL(63)
	};

	return tops[log & 3];
}

/* The top bit of each element of a word that is not zero. */
static inline u64 vec_nonzero(u64 word, u64 tops)
{
	return (((word & ~tops) + ~tops) | word) & tops;
}

/* The top bit of each element in a word, side by side. */
static inline u64 vec_word_signs(u64 word, unsigned int log)
{
	static const u64 gather[] = { 0x0002040810204081ULL, 0x0000200040008001ULL, 0x80000001, 1 };

	return (word & vec_top_bits(log)) * gather[log & 3] >> (64 - (8 >> log));
}

/* The same for the first @size bytes of a value. */
static inline u64 vec_signs(const struct vec_value *value, unsigned int log, unsigned int size)
{
	unsigned int i;
	u64 signs = 0;

	for (i = 0; i < size / 8; i++)
		signs |= vec_word_signs(value->word[i % VEC_WORDS], log) << (i * 8 >> log);
	return signs;
}

/* Copy 16, 32 or 64 bytes. Fixed sizes become a few moves, where a loop becomes a call. */
static __always_inline void vec_copy(struct vec_value *to, const struct vec_value *from,
				     unsigned int size)
{
	__builtin_memmove(to->word, from->word, VEC_LANE);
	if (size > VEC_LANE)
		__builtin_memmove(to->word + 2, from->word + 2, VEC_LANE);
	if (size > 2 * VEC_LANE) {
		__builtin_memmove(to->word + 4, from->word + 4, VEC_LANE);
		__builtin_memmove(to->word + 6, from->word + 6, VEC_LANE);
	}
}

/* The lanes that the first @size bytes lie in, as struct vec_held counts them. */
static inline unsigned int vec_lanes(unsigned int size)
{
	return (1U << (size + VEC_LANE - 1) / VEC_LANE) - 1;
}

/**
 * vec_fetch_register() - The slow half of vec_read().
 * @engine: The engine.
 * @reg: Below X86_NR_VECTORS.
 * @lanes: Those that must be held afterwards.
 */
void vec_fetch_register(struct engine *engine, unsigned int reg, unsigned int lanes);

/* A register, of which only the first @size bytes and their unknown bits mean anything. */
static __always_inline const struct vec_value *vec_read(struct engine *engine, unsigned int reg,
							unsigned int size)
{
	reg %= X86_NR_VECTORS;
	if (unlikely(vec_lanes(size) & ~engine->vec.held.lanes[reg]))
		vec_fetch_register(engine, reg, vec_lanes(size));
	return &engine->vec.reg[reg];
}

/* Legacy SSE keeps the rest of a register that it writes; VEX and EVEX clear it. */
static inline void vec_note_write(struct x86_vec *vec, unsigned int reg, unsigned int size,
				  enum x86_encoding encoding)
{
	reg %= X86_NR_VECTORS;
	if (encoding == X86_ENC_LEGACY) {
		vec->held.lanes[reg] |= 1;
	} else {
		vec->held.lanes[reg] = vec_lanes(size);
		vec->held.upper_zero |= 1U << reg;
	}
}

/* Write 16, 32 or 64 bytes. */
static __always_inline void vec_write(struct x86_vec *vec, unsigned int reg,
				      const struct vec_value *value, unsigned int size,
				      enum x86_encoding encoding)
{
	struct vec_value *to = &vec->reg[reg % X86_NR_VECTORS];

	vec_copy(to, value, size);
	to->unknown ^= (to->unknown ^ value->unknown) & low_bits(size);
	vec_note_write(vec, reg, size, encoding);
}

/**
 * vec_read_opmask() - Read an opmask register.
 * @engine: The engine.
 * @reg: Its number.
 * @value: Receives it.
 *
 * Return: False if it is unknown.
 */
bool vec_read_opmask(struct engine *engine, unsigned int reg, u64 *value);

static inline void vec_write_opmask(struct x86_vec *vec, unsigned int reg, u64 value, bool known)
{
	reg %= X86_NR_OPMASKS;
	vec->opmask[reg] = value;
	vec->opmask_unknown = (vec->opmask_unknown & ~BIT(reg)) | (known ? 0 : BIT(reg));
	vec->held.opmasks |= BIT(reg);
}

static inline void vec_write_mxcsr(struct x86_vec *vec, u32 value)
{
	vec->mxcsr = value;
	vec->mxcsr_unknown = 0;
	vec->held.mxcsr = true;
}

/* MXCSR's flags are sticky, so one that is set is known. */
static inline void vec_raise(struct x86_vec *vec, u32 exceptions)
{
	vec->mxcsr |= exceptions;
	vec->mxcsr_unknown &= ~exceptions;
}

/* Make x86_vec.mxcsr valid. False if the thread's state is unknown. */
static inline bool vec_hold_mxcsr(struct engine *engine)
{
	const struct engine_vectors *thread;

	if (likely(engine->vec.held.mxcsr))
		return true;
	thread = x86_thread_vectors(engine);
	if (thread)
		vec_write_mxcsr(&engine->vec, thread->mxcsr);
	return thread;
}

/* Returns the bits of @value that are known. */
static inline u32 x86_engine_mxcsr(struct engine *engine, u32 *value)
{
	*value = 0;
	if (!vec_hold_mxcsr(engine))
		return 0;
	*value = engine->vec.mxcsr;
	return ~engine->vec.mxcsr_unknown;
}

#endif /* PMU_EXT_X86_VEC_REGS_H */

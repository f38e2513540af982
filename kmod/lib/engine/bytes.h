/* SPDX-License-Identifier: GPL-2.0 */
/* Unaligned words, and masks for operands of a given size. */
#ifndef PMU_EXT_ENGINE_BYTES_H
#define PMU_EXT_ENGINE_BYTES_H

#include "kmod/lib/portable.h"

static __always_inline u64 bytes_get64(const void *from)
{
	u64 value;

	__builtin_memcpy(&value, from, sizeof(value));
	return value;
}

static __always_inline u32 bytes_get32(const void *from)
{
	u32 value;

	__builtin_memcpy(&value, from, sizeof(value));
	return value;
}

static __always_inline void bytes_put64(void *to, u64 value)
{
	__builtin_memcpy(to, &value, sizeof(value));
}

/* A value that lacks 0 to 32 bits of a full 32, sign-extended. */
static __always_inline s32 bytes_get_signed(const u8 *from, unsigned int unused)
{
	return (s32)((u64)bytes_get32(from) << unused) >> unused % 32;
}

/* The low @count bits, for a count of 1 to 64. */
static __always_inline u64 low_bits(unsigned int count)
{
	return U64_MAX >> (-count & 63);
}

/* The bits of an operand of 1 to 8 bytes. */
static __always_inline u64 size_mask(unsigned int size)
{
	return low_bits(size * 8);
}

static __always_inline s64 as_signed(u64 value, unsigned int size)
{
	return sign_extend64(value, size * 8 - 1);
}

static __always_inline bool sign_of(u64 value, unsigned int size)
{
	return as_signed(value, size) < 0;
}

/* As ?:, but never a branch: what the guest does is new to the branch predictor. */
static __always_inline u64 choose(u64 condition, u64 a, u64 b)
{
#ifdef __x86_64__
	asm("test %1, %1; cmovnz %2, %0" : "+r"(b) : "r"(condition), "r"(a) : "cc");
#else
	/* Hint 20 is csdb, without which the flags might be guessed. */
	asm("cmp %1, 0; csel %0, %2, %0, ne; hint 20" : "+r"(b) : "r"(condition), "r"(a) : "cc");
#endif
	return b;
}

/* The lesser of two, without a branch, so that it bounds an index under speculation too. */
static __always_inline u64 at_most(u64 value, u64 limit)
{
#ifdef __x86_64__
	asm("cmp %1, %0; cmova %1, %0" : "+r"(value) : "r"(limit) : "cc");
#else
	asm("cmp %0, %1; csel %0, %1, %0, hi; hint 20" : "+r"(value) : "r"(limit) : "cc");
#endif
	return value;
}

/* Or the compiler works out the address of each field anew, from the index. */
static __always_inline void *keep_pointer(void *pointer)
{
	asm("" : "+r"(pointer));
	return pointer;
}

/* For a few lines of constant size, where the kernel's memset() would be a slow string store. */
static __always_inline void bytes_clear(void *to, size_t size)
{
	u64 zero = 0;

	asm("" : "+r"(zero));
#pragma GCC unroll 32
	for (size_t i = 0; i < size; i += 8)
		bytes_put64((u8 *)to + i, zero);
}

#endif /* PMU_EXT_ENGINE_BYTES_H */

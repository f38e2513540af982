/* SPDX-License-Identifier: GPL-2.0 */
/* The arithmetic flags, which are worked out only when something reads them. */
#ifndef PMU_EXT_X86_FLAGS_H
#define PMU_EXT_X86_FLAGS_H

#include "kmod/lib/engine/bytes.h"

#define X86_CF		0x00001U
#define X86_PF		0x00004U
#define X86_AF		0x00010U
#define X86_ZF		0x00040U
#define X86_SF		0x00080U
#define X86_TF		0x00100U
#define X86_IF		0x00200U
#define X86_DF		0x00400U
#define X86_OF		0x00800U
#define X86_RF		0x10000U
#define X86_AC		0x40000U
#define X86_ARITH_FLAGS	(X86_CF | X86_PF | X86_AF | X86_ZF | X86_SF | X86_OF)

/* Operations on two values. Those that set flags can stand for them until they are read. */
enum x86_alu {
	X86_ALU_ADD,
	X86_ALU_SUB,
	X86_ALU_AND,
	X86_ALU_OR,
	X86_ALU_XOR,
	X86_ALU_Y,		/* this only moves a value */
	X86_NR_CHEAP_ALUS,
	X86_ALU_SHL = X86_NR_CHEAP_ALUS,	/* by y, which is masked and not 0 */
	X86_ALU_SHR,
	X86_ALU_SAR,
	X86_ALU_IMUL,
	X86_ALU_OTHER,		/* the flags have been worked out */
	/* The rest only move a value, too. */
	X86_ALU_IMM64,
	X86_ALU_SIGNED_TO_32,
	X86_ALU_SIGNED_TO_64,
	X86_ALU_CMOV = 16,	/* these two plus a condition code */
	X86_ALU_SETCC = 32,
};

/* Bits of x, y and result beyond the width of the operands mean nothing. */
struct x86_flags {
	u64 x;
	u64 y;
	u64 result;
	union {
		struct {
			u8 alu;		/* enum x86_alu */
			u8 unused_bits;	/* 64 less the width of the operands */
		};
		u16 action;
	};
	u16 bits;		/* with X86_ALU_OTHER: the flags */
	u16 undefined;		/* with X86_ALU_OTHER: those that mean nothing */
};

struct x86_flag_bits {
	u32 set;
	u32 undefined;
};

/* Condition codes as instructions encode them; bit 0 negates. */
#define X86_CC_E	0x4
#define X86_CC_NE	0x5
#define X86_CC_P	0xa

enum x86_truth {
	X86_FALSE,
	X86_TRUE,
	X86_UNDEFINED,
};

/**
 * x86_flags_set() - Replace all six arithmetic flags.
 * @flags: The flags.
 * @bits: Those that are set.
 * @undefined: Those that the architecture leaves undefined.
 */
static inline void x86_flags_set(struct x86_flags *flags, u32 bits, u32 undefined)
{
	flags->alu = X86_ALU_OTHER;
	flags->bits = bits;
	flags->undefined = undefined;
}

/**
 * x86_flags_defer() - Replace all six arithmetic flags by those of an operation.
 * @flags: The flags.
 * @alu: The operation.
 * @size: Of its operands, in bytes.
 * @x: Its first operand.
 * @y: Its second.
 * @result: Its result.
 */
static inline void x86_flags_defer(struct x86_flags *flags, enum x86_alu alu, unsigned int size,
				   u64 x, u64 y, u64 result)
{
	flags->x = x;
	flags->y = y;
	flags->result = result;
	flags->alu = alu;
	flags->unused_bits = 64 - size * 8;
}

/**
 * x86_flags_get() - Work out the six arithmetic flags.
 * @flags: The flags.
 *
 * Return: Those that are set and those that are undefined; none is both.
 */
struct x86_flag_bits x86_flags_get(const struct x86_flags *flags);

/**
 * x86_flags_update() - Replace some arithmetic flags, and keep the others.
 * @flags: The flags.
 * @which: Those to replace.
 * @bits: Those that are set.
 * @undefined: Those of @which that the architecture leaves undefined.
 */
void x86_flags_update(struct x86_flags *flags, u32 which, u32 bits, u32 undefined);

/**
 * x86_result_flags() - The flags that follow from a result alone.
 * @result: The result.
 * @size: In bytes.
 *
 * Return: ZF, SF and PF.
 */
u32 x86_result_flags(u64 result, unsigned int size);

/**
 * x86_flags_test() - Evaluate any condition after any operation.
 * @flags: The flags.
 * @cc: The condition code.
 *
 * Return: X86_UNDEFINED if it reads a flag that is.
 */
enum x86_truth x86_flags_test(const struct x86_flags *flags, unsigned int cc);

/* For each condition code, a bit for each value of CF, ZF, SF and OF as bits 0 to 3. */
extern const u16 x86_truth_tables[16];

/**
 * x86_condition() - Evaluate a condition, quickly in the usual cases.
 * @flags: The flags.
 * @cc: The condition code.
 *
 * Return: As x86_flags_test().
 */
static __always_inline enum x86_truth x86_condition(const struct x86_flags *flags,
						    unsigned int cc)
{
	unsigned int unused = flags->unused_bits, state;
	u64 result, x, y;

	if (unlikely(flags->alu > X86_ALU_XOR || (cc & ~1) == X86_CC_P))
		return x86_flags_test(flags, cc);

	result = flags->result << unused;
	if ((cc & ~1) == X86_CC_E)
		return !result ^ (cc & 1);
	/* x + y carries and overflows just when result - y does, and logic as x - 0. */
	x = choose(flags->alu - X86_ALU_SUB, result, flags->x << unused);
	y = choose(flags->alu & ~X86_ALU_SUB, 0, flags->y << unused);
	state = (x < y) + 2 * !result + 4 * (result >> 63) + 8 * (((x ^ y) & (x ^ (x - y))) >> 63);
	return x86_truth_tables[cc & 15] >> state & 1;
}

#endif /* PMU_EXT_X86_FLAGS_H */

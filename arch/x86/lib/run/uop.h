/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The form in which the main loop runs the instructions that make up most code.
 *
 * A window is too short to train the branch predictor, so there are few paths:
 *
 *	x = gpr[reg] + imm;
 *	y = gpr[base] + (gpr[index] << scale) + disp;
 *	if (LOAD)        y = the memory at y, and x and y change places if SWAP;
 *	if (BRANCH)      go to y if the condition holds, pushing the next ip if STORE;
 *	else if (ALU)    gpr[dst] = alu(x, y), and store that too if STORE;
 *	else if (LOAD)   gpr[dst] = y;
 *	else             store x at y;
 */
#ifndef PMU_EXT_X86_UOP_H
#define PMU_EXT_X86_UOP_H

#include "arch/x86/lib/decode/decode.h"

enum x86_uop_kind {
	X86_UOP_LOAD		= 0x01,
	X86_UOP_STORE		= 0x02,
	X86_UOP_ALU		= 0x04,
	X86_UOP_BRANCH		= 0x08,
	X86_UOP_SWAP		= 0x10,
	X86_UOP_KEEP_FLAGS	= 0x20,
	X86_UOP_MERGE		= 0x40,		/* dst keeps its bits above the result */
	X86_UOP_CONDITIONAL	= 0x80,
	X86_UOP_JUST_Y		= 0x10,		/* without LOAD: dst takes y, and that is all */
	/* These two are whole kinds, not flags. */
	X86_UOP_GENERAL		= 0x40,		/* imm is the place of its struct x86_insn */
	X86_UOP_END		= 0x00,		/* the block ends, and the next one starts here */
};

/* The unions let a shape fill in several fields at once. */
struct x86_uop {
	union {
		struct {
			u8 dst;
			u8 reg;
			u8 base;
			u8 kind;	/* enum x86_uop_kind */
		};
		u32 operands;
	};
	union {
		struct {
			union {
				/* enum x86_alu; for a branch, its condition or else its class */
				u8 alu;
				s8 stack;	/* added to rsp with a plain load or store */
			};
			u8 unused_bits;	/* 64 less the width of the operands */
		};
		u16 action;
	};
	union {
		struct {
			u8 index;
			u8 scale : 2;
			u8 start : 6;	/* the instruction's offset in its block */
		};
		u16 index_and_scale;
	};
	s32 disp;
	s32 imm;		/* but see X86_LINK_LEN_MASK */
};

/* Leaves room to count from the start of a block, and not from the instruction's end. */
#define X86_UOP_MAX_DISP	(0x7fffffff - 64)

/**
 * x86_uop_translate() - Express an instruction as a uop.
 * @insn: The instruction.
 * @uop: Receives it, with a start of 0.
 *
 * Return: False if it takes x86_execute().
 */
bool x86_uop_translate(const struct x86_insn *insn, struct x86_uop *uop);

#endif /* PMU_EXT_X86_UOP_H */

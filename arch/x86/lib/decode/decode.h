/* SPDX-License-Identifier: GPL-2.0 */
/* The instruction decoder for 64-bit mode. */
#ifndef PMU_EXT_X86_DECODE_H
#define PMU_EXT_X86_DECODE_H

#include "arch/x86/lib/decode/insn.h"

/* The decoder may read this many bytes, however short the instruction is. */
#define X86_DECODE_BYTES	32

enum x86_decode_status {
	X86_DECODE_OK,
	X86_DECODE_SHORT,	/* the instruction goes on beyond the bytes given */
	X86_DECODE_INVALID,	/* no instruction starts like this */
};

/**
 * x86_decode() - Find the length, fields and operation of an instruction.
 * @bytes: X86_DECODE_BYTES readable bytes that nobody changes meanwhile.
 * @size: How many of them are code.
 * @insn: Receives the instruction.
 *
 * Vector opcodes are only measured: x86_vec_decode() says which of them exist.
 * The rules that hold for all of them are applied here, though: no lock prefix,
 * no 66, F2, F3 or REX before VEX or EVEX, and the fixed bits of EVEX.
 *
 * Return: X86_DECODE_OK if @insn is filled in.
 */
enum x86_decode_status x86_decode(const u8 *bytes, unsigned int size, struct x86_insn *insn);

/**
 * x86_insn_class() - The branch class of a decoded instruction.
 * @insn: The instruction.
 *
 * Return: BRANCH_NONE if it is no branch.
 */
enum engine_branch_class x86_insn_class(const struct x86_insn *insn);

#endif /* PMU_EXT_X86_DECODE_H */

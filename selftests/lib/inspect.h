/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What only tests ask of the x86 engine.
 *
 * Vector state that the window has not touched comes from the host's vector_state(),
 * as it would for an instruction, so that image must still hold the window's start.
 */
#ifndef PMU_EXT_INSPECT_H
#define PMU_EXT_INSPECT_H

#include "arch/x86/lib/vector/vec_regs.h"

/* Reads a whole zmm register, and returns a bit for each byte that is known. */
static inline u64 x86_engine_vector(struct engine *engine, unsigned int reg, u8 *bytes)
{
	const struct vec_value *value = vec_read(engine, reg, X86_VECTOR_SIZE);

	memcpy(bytes, value->word, X86_VECTOR_SIZE);
	return ~value->unknown;
}

/* Returns the bits of @value that are known. */
static inline u64 x86_engine_opmask(struct engine *engine, unsigned int reg, u64 *value)
{
	return vec_read_opmask(engine, reg, value) ? U64_MAX : 0;
}

/* BRANCH_NONE for anything but a whole branch instruction. */
static inline enum engine_branch_class x86_branch_classify(const u8 *bytes, unsigned int size)
{
	u8 padded[X86_DECODE_BYTES] = {};
	struct x86_insn insn;

	size = min_t(unsigned int, size, X86_MAX_INSN_LEN);
	memcpy(padded, bytes, size);
	if (x86_decode(padded, size, &insn) != X86_DECODE_OK)
		return BRANCH_NONE;
	return x86_insn_class(&insn);
}

#endif /* PMU_EXT_INSPECT_H */

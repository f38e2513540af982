/* SPDX-License-Identifier: GPL-2.0 */
/*
 * From bytes to a uop without a branch, for instructions with no prefix but REX.
 *
 * In a large program much of a window's code is new to the cache, and the decoder's
 * branches cannot be predicted. So each opcode has a shape: its uop,
 * and the places in it for registers and the immediate. The shapes are learnt from
 * x86_decode() and x86_uop_translate(), which stay the only account of the instruction set.
 */
#ifndef PMU_EXT_X86_SHAPES_H
#define PMU_EXT_X86_SHAPES_H

#include "kmod/lib/engine/bytes.h"
#include "arch/x86/lib/run/uop.h"

#define X86_MAX_SHAPES		768
/* x86_shape_apply() reads this many bytes. */
#define X86_SHAPE_BYTES		16

/* All zeros where there is none. */
struct x86_shape {
	u32 operands;		/* with every register of the encoding 0 */
	u32 reg_places;		/* what register 1 in ModRM.reg adds to operands */
	u32 rm_places;		/* and in ModRM.rm, SIB.base or the opcode */
	s32 imm;
	s32 disp;
	u16 action;
	s16 imm_to_imm;		/* -1 if the immediate is added there, or else 0 */
	s16 imm_to_disp;
	u8 high_bytes;		/* the bits of ModRM that name ah to bh without REX */
};

/* A width is given as the bits that it lacks of 32, ready for bytes_get_signed(). */
struct x86_shape_opcode {
	u16 first[2];		/* of its shapes, by REX.W */
	u8 variants;		/* which bits of a ModRM's variant choose among them */
	u8 modrm_mask;		/* 0 without ModRM, or else all ones */
	u8 len;			/* of the opcode byte, ModRM and the immediate */
	u8 imm_unused;
};

struct x86_shape_modrm {
	u8 len;			/* of SIB and the displacement */
	u8 has_sib;
	u8 disp_unused;
	u8 variant;		/* twice reg, plus 1 if r/m is a register */
};

/* Every window reads most of this, so it is kept small. */
struct x86_shapes {
	unsigned int count;
	u16 indexes[2][32];	/* by REX.X and SIB's upper bits: index and scale, as in a uop */
	struct x86_shape_modrm modrms[256];
	struct x86_shape_opcode opcodes[512];	/* the second half after escape 0f */
	struct x86_shape shapes[X86_MAX_SHAPES] __aligned(32);
} __aligned(64);

/**
 * x86_shapes_learn() - Fill in the tables.
 * @shapes: All zeros.
 */
void x86_shapes_learn(struct x86_shapes *shapes);

/* All at once: one at a time, each look-up would wait for the miss of the one before. */
static __always_inline void x86_shapes_prefetch(const struct x86_shapes *shapes)
{
	for (const u8 *line = (const u8 *)shapes; line < (const u8 *)&shapes->shapes[shapes->count];
	     line += 64)
		__builtin_prefetch(line);
}

/* From ModRM and SIB, which are the low bytes of @bytes. Returns the r/m or base register. */
static __always_inline unsigned int x86_shape_address(const struct x86_shapes *shapes,
						      unsigned int bytes, unsigned int rex,
						      const u8 *after_modrm, struct x86_uop *uop)
{
	const struct x86_shape_modrm *modrm = &shapes->modrms[(u8)bytes];
	/* Without SIB, act as if there were one with that base and no index. */
	u8 sib = choose(modrm->has_sib, bytes >> 8, 0x20 | (bytes & 7));
	unsigned int has_base = ((bytes & 0xc0) | (sib & 7)) ^ 5;

	uop->index_and_scale = shapes->indexes[rex >> 1 & modrm->has_sib][sib >> 3];
	uop->disp = bytes_get_signed(after_modrm + modrm->has_sib,
				     choose(has_base, modrm->disp_unused, 0));
	return choose(has_base, (sib & 7) + (rex & 1) * 8, X86_REG_IP - modrm->has_sib);
}

/**
 * x86_shape_apply() - Translate an instruction, if it has a shape.
 * @shapes: The tables.
 * @code: X86_SHAPE_BYTES readable bytes.
 * @uop: Receives it.
 *
 * The length comes from the first look-ups, since the next instruction waits for it.
 *
 * Return: Its length, or 0 if it takes the decoder.
 */
static __always_inline unsigned int x86_shape_apply(const struct x86_shapes *shapes,
						    const u8 *code, struct x86_uop *uop)
{
	u64 raw = bytes_get64(code), not_rex = (raw & 0xf0) ^ 0x40;
	u64 bytes = choose(not_rex, raw, raw >> 8), not_escape = (u8)bytes ^ 0x0f;
	unsigned int rex = choose(not_rex, 0, raw), start = !not_rex + !not_escape;
	const struct x86_shape_opcode *opcode;
	const struct x86_shape_modrm *next;
	const struct x86_shape *shape;
	unsigned int len, modrm, rm;
	s32 imm;

	opcode = &shapes->opcodes[choose(not_escape, (u8)bytes, 256 + (u8)(bytes >> 8))];
	bytes = choose(not_escape, bytes, bytes >> 8);
	next = &shapes->modrms[(u8)(bytes >> 8)];
	/* With a ModRM.mod of 0, a SIB.base of 5 stands for a 32-bit displacement. */
	len = next->len + ((bytes & 0x07c700) == 0x050400) * 4;
	len = (len & opcode->modrm_mask) + opcode->len + start;

	/* Without ModRM, act as if there were one that names the opcode's low bits. */
	modrm = choose(opcode->modrm_mask, bytes >> 8, 0xc0 | (bytes & 7));
	shape = &shapes->shapes[opcode->first[rex >> 3 & 1] + (next->variant & opcode->variants)];
	if (unlikely(!shape->operands || choose(rex, 0, modrm & shape->high_bytes)))
		return 0;

	uop->action = shape->action;
	rm = x86_shape_address(shapes, modrm, rex, code + start + 2, uop);
	uop->operands = shape->operands + rm * shape->rm_places +
			((modrm >> 3 & 7) + (rex & 4) * 2) * shape->reg_places;
	imm = bytes_get_signed(code + len - 4 + opcode->imm_unused / 8, opcode->imm_unused);
	uop->disp += shape->disp + (imm & shape->imm_to_disp);
	uop->imm = shape->imm + (imm & shape->imm_to_imm);
	return len;
}

#endif /* PMU_EXT_X86_SHAPES_H */

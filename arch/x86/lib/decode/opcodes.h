/* SPDX-License-Identifier: GPL-2.0 */
/* The opcode tables, private to the decoder. */
#ifndef PMU_EXT_X86_OPCODES_H
#define PMU_EXT_X86_OPCODES_H

#include "arch/x86/lib/decode/insn.h"

#define X86_REX_B	0x01
#define X86_REX_X	0x02
#define X86_REX_R	0x04
#define X86_REX_W	0x08
#define X86_REX		0x40

enum x86_imm {
	X86_IMM_NONE,
	X86_IMM_8,
	X86_IMM_16,
	X86_IMM_ENTER,		/* 16 bits, then 8 */
	X86_IMM_32,
	X86_IMM_SIZED,		/* as the operand, but at most 32 bits */
	X86_IMM_FULL,		/* as the operand */
	X86_IMM_OFFSET,		/* as an address */
	X86_NR_IMMS
};

/* The bits above these are the enum x86_insn_flag that describe operands. */
enum x86_form {
	X86_FORM_MODRM		= 0x001,
	X86_FORM_BYTE		= 0x002,	/* the operands have 8 bits */
	X86_FORM_STACK		= 0x004,	/* 64 bits, or 16 with prefix 66 */
	X86_FORM_IN_OPCODE	= 0x008,	/* the opcode's low bits stand for r/m */
	X86_FORM_LOCKABLE	= 0x010,
	X86_FORM_MEM_ONLY	= 0x020,
	X86_FORM_BY_REG		= 0x040,	/* op is a row of x86_by_reg */
	X86_FORM_BY_PREFIX	= 0x080,	/* op is a row of x86_by_prefix */
	X86_FORM_IRREGULAR	= 0x100,	/* the decoder has a rule for this opcode */
	X86_FORM_PREFIX		= 0x200,	/* not an opcode at all */
	X86_FORM_INSN_FLAGS	= 0x7c00,
};

/* A row of a second table adds its form and its immediate to those of the first. */
struct x86_opcode {
	u8 op;			/* enum x86_op */
	u8 imm : 3;		/* enum x86_imm */
	u8 rm_size : 3;		/* if r/m is narrower than the operand size */
	u16 form;		/* enum x86_form */
};

/* Powers of two, so that a mask bounds the row. */
#define X86_BY_REG_ROWS		16
#define X86_BY_PREFIX_ROWS	16

extern const struct x86_opcode x86_primary_map[256];
extern const struct x86_opcode x86_0f_map[256];
extern const struct x86_opcode x86_by_reg[X86_BY_REG_ROWS][8];
extern const struct x86_opcode x86_by_prefix[X86_BY_PREFIX_ROWS][4];

/* Opcodes f0 to f7 of map 0f38, and opcode f0 of VEX map 0f3a: no others there are scalar. */
extern const struct x86_opcode x86_0f38_scalar[8];
extern const struct x86_opcode x86_vex_0f38_scalar[8];
extern const struct x86_opcode x86_vex_0f3a_scalar;

#endif /* PMU_EXT_X86_OPCODES_H */

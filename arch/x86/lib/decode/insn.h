/* SPDX-License-Identifier: GPL-2.0 */
/* A decoded instruction. */
#ifndef PMU_EXT_X86_INSN_H
#define PMU_EXT_X86_INSN_H

#include "arch/x86/lib/x86.h"
#include "arch/x86/lib/decode/ops.h"

/* Registers beyond enum x86_gpr, which make every address base + index + disp. */
enum x86_pseudo_reg {
	X86_REG_ZERO = X86_NR_GPRS,
	X86_REG_IP,
	X86_REG_FS,
	X86_REG_GS,
	X86_REG_BLOCK,		/* the address of the block of uops that is running */
	X86_REG_SINK,		/* takes results that nobody wants */
	X86_NR_REGS = 32
};

enum x86_encoding {
	X86_ENC_LEGACY,
	X86_ENC_VEX,
	X86_ENC_EVEX,
	X86_ENC_XOP,
};

/* As VEX numbers them. */
enum x86_map {
	X86_MAP_PRIMARY,
	X86_MAP_0F,
	X86_MAP_0F38,
	X86_MAP_0F3A,
};

/* The prefix that selects among opcodes, as VEX numbers them. */
enum x86_pp {
	X86_PP_NONE,
	X86_PP_66,
	X86_PP_F3,
	X86_PP_F2,
};

enum x86_insn_flag {
	X86_INSN_MEM		= 0x0001,	/* the r/m operand is in memory */
	X86_INSN_W		= 0x0002,	/* of REX, VEX or EVEX */
	X86_INSN_REX		= 0x0004,
	X86_INSN_OPSIZE		= 0x0008,	/* prefix 66 */
	X86_INSN_ADDR32		= 0x0010,	/* prefix 67 */
	X86_INSN_LOCK		= 0x0020,
	X86_INSN_DISP8		= 0x0040,	/* which EVEX scales */
	X86_INSN_SIB		= 0x0080,
	X86_INSN_ZEROING	= 0x0100,	/* EVEX.z */
	X86_INSN_BROADCAST	= 0x0200,	/* EVEX.b: broadcast, or rounding control */
	/* The rest say how a general-purpose instruction uses its operands. */
	X86_INSN_TO_REG		= 0x0400,	/* reg is the destination, not r/m */
	X86_INSN_IMM		= 0x0800,	/* the source is imm */
	X86_INSN_BY_CL		= 0x1000,	/* cl holds the shift count */
	X86_INSN_READS		= 0x2000,	/* r/m is read */
	X86_INSN_UPDATES	= 0x4000,	/* and then written */
};

/* Holds nothing that depends on where the instruction lies, so it can be cached. */
struct x86_insn {
	u8 len;
	u8 op;		/* enum x86_op */
	u8 size;	/* of a general-purpose operand, in bytes */
	u8 rm_size;	/* the same, unless the instruction widens r/m */
	u8 encoding;	/* enum x86_encoding */
	u8 map;		/* enum x86_map; up to 31 with VEX, EVEX or XOP */
	u8 opcode;
	u8 pp;		/* enum x86_pp: the last of F2 and F3, or else 66 */
	u8 modrm;	/* as encoded; 0 if there is none */
	u8 reg;		/* ModRM.reg with R, and with EVEX.R' as bit 4 */
	u8 rm;		/* without X86_INSN_MEM: ModRM.rm with B, and with EVEX.X as bit 4 */
	u8 vvvv;	/* no longer inverted, with EVEX.V' as bit 4; 0 for legacy */
	u8 vl;		/* VEX.L or EVEX.L'L; 0 for legacy */
	u8 mask;	/* EVEX.aaa */
	u8 base;	/* enum x86_gpr, X86_REG_IP or X86_REG_ZERO */
	u8 index;	/* enum x86_gpr, or X86_REG_ZERO (for VSIB: register 4) */
	u8 scale;	/* as a shift count */
	u8 segment;	/* X86_REG_FS, X86_REG_GS or X86_REG_ZERO */
	u16 flags;	/* enum x86_insn_flag */
	u32 vec;	/* belongs to x86_vec_decode() */
	s32 disp;	/* also the high half of a 64-bit immediate */
	s32 imm;	/* sign-extended, an imm8 too */
};

#endif /* PMU_EXT_X86_INSN_H */

// SPDX-License-Identifier: GPL-2.0
/* The opcode tables for 64-bit mode. An opcode that has no row is invalid. */
#include "arch/x86/lib/decode/opcodes.h"

#define MODRM		X86_FORM_MODRM
#define BYTE		X86_FORM_BYTE
#define STACK		X86_FORM_STACK
#define IN_OPCODE	X86_FORM_IN_OPCODE
#define MEM_ONLY	X86_FORM_MEM_ONLY
#define IRREGULAR	X86_FORM_IRREGULAR
#define TO_REG		X86_INSN_TO_REG
#define IMM		X86_INSN_IMM
#define BY_CL		X86_INSN_BY_CL
#define READS		X86_INSN_READS
#define UPDATES		(X86_INSN_READS | X86_INSN_UPDATES)
#define ATOMIC		(UPDATES | X86_FORM_LOCKABLE)
#define REG_RM		(MODRM | TO_REG | READS)

#define OP(name, how)		{ .op = X86_OP_##name, .form = (how) }
#define OP_IMM(name, how, kind)	{ .op = X86_OP_##name, .form = (how), .imm = X86_IMM_##kind }
#define WIDEN(name, from)	{ .op = X86_OP_##name, .form = REG_RM, .rm_size = (from) }
#define BY_PREFIX(row)		{ .op = (row), .form = MODRM | X86_FORM_BY_PREFIX }
#define BY_REG(row, how, kind) \
	{ .op = (row), .form = MODRM | X86_FORM_BY_REG | (how), .imm = X86_IMM_##kind }
#define PREFIX			{ .form = X86_FORM_PREFIX }

enum by_reg_row {
	ROW_ALU,
	ROW_POP,
	ROW_SHIFT,
	ROW_MOV,
	ROW_UNARY,
	ROW_INC_DEC,
	ROW_FF,
	ROW_BIT_TEST,
	ROW_BLS,
};

enum by_prefix_row {
	ROW_POPCNT,
	ROW_BSF,
	ROW_BSR,
	ROW_MOVNTI,
	ROW_0F78,
	ROW_0F38F0,
	ROW_0F38F1,
	ROW_ADX,
	ROW_VEX_F2,
	ROW_VEX_F3,
	ROW_VEX_F5,
	ROW_VEX_F6,
	ROW_VEX_F7,
	ROW_RORX,
};

const struct x86_opcode x86_primary_map[256] = {
	/* Without ModRM, r/m is the accumulator. */
	[0x00]		= OP(ADD, MODRM | ATOMIC | BYTE),
	[0x01]		= OP(ADD, MODRM | ATOMIC),
	[0x02]		= OP(ADD, REG_RM | BYTE),
	[0x03]		= OP(ADD, REG_RM),
	[0x04]		= OP_IMM(ADD, ATOMIC | IMM | BYTE, 8),
	[0x05]		= OP_IMM(ADD, ATOMIC | IMM, SIZED),
	[0x08]		= OP(OR, MODRM | ATOMIC | BYTE),
	[0x09]		= OP(OR, MODRM | ATOMIC),
	[0x0a]		= OP(OR, REG_RM | BYTE),
	[0x0b]		= OP(OR, REG_RM),
	[0x0c]		= OP_IMM(OR, ATOMIC | IMM | BYTE, 8),
	[0x0d]		= OP_IMM(OR, ATOMIC | IMM, SIZED),
	[0x10]		= OP(ADC, MODRM | ATOMIC | BYTE),
	[0x11]		= OP(ADC, MODRM | ATOMIC),
	[0x12]		= OP(ADC, REG_RM | BYTE),
	[0x13]		= OP(ADC, REG_RM),
	[0x14]		= OP_IMM(ADC, ATOMIC | IMM | BYTE, 8),
	[0x15]		= OP_IMM(ADC, ATOMIC | IMM, SIZED),
	[0x18]		= OP(SBB, MODRM | ATOMIC | BYTE),
	[0x19]		= OP(SBB, MODRM | ATOMIC),
	[0x1a]		= OP(SBB, REG_RM | BYTE),
	[0x1b]		= OP(SBB, REG_RM),
	[0x1c]		= OP_IMM(SBB, ATOMIC | IMM | BYTE, 8),
	[0x1d]		= OP_IMM(SBB, ATOMIC | IMM, SIZED),
	[0x20]		= OP(AND, MODRM | ATOMIC | BYTE),
	[0x21]		= OP(AND, MODRM | ATOMIC),
	[0x22]		= OP(AND, REG_RM | BYTE),
	[0x23]		= OP(AND, REG_RM),
	[0x24]		= OP_IMM(AND, ATOMIC | IMM | BYTE, 8),
	[0x25]		= OP_IMM(AND, ATOMIC | IMM, SIZED),
	[0x26]		= PREFIX,
	[0x28]		= OP(SUB, MODRM | ATOMIC | BYTE),
	[0x29]		= OP(SUB, MODRM | ATOMIC),
	[0x2a]		= OP(SUB, REG_RM | BYTE),
	[0x2b]		= OP(SUB, REG_RM),
	[0x2c]		= OP_IMM(SUB, ATOMIC | IMM | BYTE, 8),
	[0x2d]		= OP_IMM(SUB, ATOMIC | IMM, SIZED),
	[0x2e]		= PREFIX,
	[0x30]		= OP(XOR, MODRM | ATOMIC | BYTE),
	[0x31]		= OP(XOR, MODRM | ATOMIC),
	[0x32]		= OP(XOR, REG_RM | BYTE),
	[0x33]		= OP(XOR, REG_RM),
	[0x34]		= OP_IMM(XOR, ATOMIC | IMM | BYTE, 8),
	[0x35]		= OP_IMM(XOR, ATOMIC | IMM, SIZED),
	[0x36]		= PREFIX,
	[0x38]		= OP(CMP, MODRM | READS | BYTE),
	[0x39]		= OP(CMP, MODRM | READS),
	[0x3a]		= OP(CMP, REG_RM | BYTE),
	[0x3b]		= OP(CMP, REG_RM),
	[0x3c]		= OP_IMM(CMP, READS | IMM | BYTE, 8),
	[0x3d]		= OP_IMM(CMP, READS | IMM, SIZED),
	[0x3e]		= PREFIX,
	[0x40 ... 0x4f]	= PREFIX,
	[0x50 ... 0x57]	= OP(PUSH, IN_OPCODE | STACK | READS),
	[0x58 ... 0x5f]	= OP(POP, IN_OPCODE | STACK),
	[0x63]		= WIDEN(MOVSX, 4),
	[0x64 ... 0x67]	= PREFIX,
	[0x68]		= OP_IMM(PUSH, STACK | IMM, SIZED),
	[0x69]		= OP_IMM(IMUL, REG_RM | IMM, SIZED),
	[0x6a]		= OP_IMM(PUSH, STACK | IMM, 8),
	[0x6b]		= OP_IMM(IMUL, REG_RM | IMM, 8),
	[0x6c ... 0x6f]	= OP(FAULT, 0),				/* ins, outs */
	[0x70 ... 0x7f]	= OP_IMM(JCC, STACK, 8),
	[0x80]		= BY_REG(ROW_ALU, IMM | BYTE, 8),
	[0x81]		= BY_REG(ROW_ALU, IMM, SIZED),
	[0x83]		= BY_REG(ROW_ALU, IMM, 8),
	[0x84]		= OP(TEST, MODRM | READS | BYTE),
	[0x85]		= OP(TEST, MODRM | READS),
	[0x86]		= OP(XCHG, MODRM | ATOMIC | BYTE),
	[0x87]		= OP(XCHG, MODRM | ATOMIC),
	[0x88]		= OP(MOV, MODRM | BYTE),
	[0x89]		= OP(MOV, MODRM),
	[0x8a]		= OP(MOV, REG_RM | BYTE),
	[0x8b]		= OP(MOV, REG_RM),
	[0x8c]		= OP(UNSUPPORTED, MODRM),		/* from a segment register */
	[0x8d]		= OP(LEA, MODRM | TO_REG | MEM_ONLY),
	[0x8e]		= OP(UNSUPPORTED, MODRM),
	[0x8f]		= BY_REG(ROW_POP, 0, NONE),
	[0x90]		= OP(XCHG, IN_OPCODE | UPDATES | IRREGULAR),
	[0x91 ... 0x97]	= OP(XCHG, IN_OPCODE | UPDATES),
	[0x98]		= OP(CBW, 0),
	[0x99]		= OP(CWD, 0),
	[0x9b]		= OP(X87, 0),				/* fwait */
	[0x9c]		= OP(PUSHF, STACK),
	[0x9d]		= OP(POPF, STACK),
	[0x9e]		= OP(SAHF, 0),
	[0x9f]		= OP(LAHF, 0),
	[0xa0]		= OP_IMM(MOV_OFFSET, TO_REG | BYTE, OFFSET),
	[0xa1]		= OP_IMM(MOV_OFFSET, TO_REG, OFFSET),
	[0xa2]		= OP_IMM(MOV_OFFSET, BYTE, OFFSET),
	[0xa3]		= OP_IMM(MOV_OFFSET, 0, OFFSET),
	[0xa4]		= OP(MOVS, BYTE),
	[0xa5]		= OP(MOVS, 0),
	[0xa6]		= OP(CMPS, BYTE),
	[0xa7]		= OP(CMPS, 0),
	[0xa8]		= OP_IMM(TEST, READS | IMM | BYTE, 8),
	[0xa9]		= OP_IMM(TEST, READS | IMM, SIZED),
	[0xaa]		= OP(STOS, BYTE),
	[0xab]		= OP(STOS, 0),
	[0xac]		= OP(LODS, BYTE),
	[0xad]		= OP(LODS, 0),
	[0xae]		= OP(SCAS, BYTE),
	[0xaf]		= OP(SCAS, 0),
	[0xb0 ... 0xb7]	= OP_IMM(MOV, IN_OPCODE | IMM | BYTE, 8),
	[0xb8 ... 0xbf]	= OP_IMM(MOV, IN_OPCODE | IMM, FULL),
	[0xc0]		= BY_REG(ROW_SHIFT, IMM | BYTE, 8),
	[0xc1]		= BY_REG(ROW_SHIFT, IMM, 8),
	[0xc2]		= OP_IMM(RET, STACK, 16),
	[0xc3]		= OP(RET, STACK),
	[0xc6]		= BY_REG(ROW_MOV, IMM | BYTE, 8),
	[0xc7]		= BY_REG(ROW_MOV, IMM, SIZED),
	[0xc8]		= OP_IMM(ENTER, STACK, ENTER),
	[0xc9]		= OP(LEAVE, STACK),
	[0xca]		= OP_IMM(FAR_RET, 0, 16),
	[0xcb]		= OP(FAR_RET, 0),
	[0xcc]		= OP(INT, 0),
	[0xcd]		= OP_IMM(INT, 0, 8),
	[0xcf]		= OP(IRET, 0),
	[0xd0]		= BY_REG(ROW_SHIFT, BYTE, NONE),
	[0xd1]		= BY_REG(ROW_SHIFT, 0, NONE),
	[0xd2]		= BY_REG(ROW_SHIFT, BY_CL | BYTE, NONE),
	[0xd3]		= BY_REG(ROW_SHIFT, BY_CL, NONE),
	[0xd7]		= OP(XLAT, BYTE),
	[0xd8 ... 0xdf]	= OP(X87, MODRM),
	[0xe0 ... 0xe3]	= OP_IMM(LOOP, STACK, 8),
	[0xe4 ... 0xe7]	= OP_IMM(FAULT, 0, 8),			/* in, out */
	[0xe8]		= OP_IMM(CALL, STACK, 32),
	[0xe9]		= OP_IMM(JMP, STACK, 32),
	[0xeb]		= OP_IMM(JMP, STACK, 8),
	[0xec ... 0xef]	= OP(FAULT, 0),				/* in, out */
	[0xf0]		= PREFIX,
	[0xf1]		= OP(FAULT, 0),				/* int1 */
	[0xf2 ... 0xf3]	= PREFIX,
	[0xf4]		= OP(FAULT, 0),				/* hlt */
	[0xf5]		= OP(CMC, 0),
	[0xf6]		= BY_REG(ROW_UNARY, BYTE, NONE),
	[0xf7]		= BY_REG(ROW_UNARY, 0, NONE),
	[0xf8]		= OP(CLC, 0),
	[0xf9]		= OP(STC, 0),
	[0xfa ... 0xfb]	= OP(FAULT, 0),				/* cli, sti */
	[0xfc]		= OP(CLD, 0),
	[0xfd]		= OP(STD, 0),
	[0xfe]		= BY_REG(ROW_INC_DEC, BYTE, NONE),
	[0xff]		= BY_REG(ROW_FF, 0, NONE),
};

const struct x86_opcode x86_0f_map[256] = {
	[0x00]		= OP(UNSUPPORTED, MODRM),
	[0x01]		= OP(UNSUPPORTED, MODRM | IRREGULAR),
	[0x02 ... 0x03]	= OP(UNKNOWABLE, MODRM),		/* lar, lsl */
	[0x05]		= OP(SYSCALL, 0),
	[0x06]		= OP(FAULT, 0),				/* clts */
	[0x07]		= OP(SYSRET, 0),
	[0x08 ... 0x09]	= OP(FAULT, 0),				/* invd, wbinvd */
	[0x0b]		= OP(FAULT, 0),				/* ud2 */
	[0x0d]		= OP(NOP, MODRM | IRREGULAR),		/* prefetchw */
	[0x0e]		= OP(UNSUPPORTED, 0),			/* femms */
	[0x0f]		= OP_IMM(UNSUPPORTED, MODRM, 8),	/* 3DNow! */
	[0x10 ... 0x17]	= OP(VECTOR, MODRM),
	[0x18 ... 0x19]	= OP(NOP, MODRM),
	[0x1a ... 0x1b]	= OP(UNSUPPORTED, MODRM),		/* MPX */
	[0x1c ... 0x1d]	= OP(NOP, MODRM),
	[0x1e]		= OP(NOP, MODRM | IRREGULAR),		/* endbr64, rdssp */
	[0x1f]		= OP(NOP, MODRM),
	/* Moves of control and debug registers ignore ModRM.mod, so the byte acts as an imm8. */
	[0x20 ... 0x23]	= OP_IMM(FAULT, 0, 8),
	[0x28 ... 0x2f]	= OP(VECTOR, MODRM),
	[0x30]		= OP(FAULT, 0),				/* wrmsr */
	[0x31]		= OP(UNKNOWABLE, 0),			/* rdtsc */
	[0x32]		= OP(FAULT, 0),				/* rdmsr */
	[0x33]		= OP(UNKNOWABLE, 0),			/* rdpmc */
	[0x34]		= OP(SYSCALL, 0),			/* sysenter */
	[0x35]		= OP(SYSRET, 0),			/* sysexit */
	[0x37]		= OP(FAULT, 0),				/* getsec */
	[0x40 ... 0x4f]	= OP(CMOV, REG_RM),
	[0x50 ... 0x6f]	= OP(VECTOR, MODRM),
	[0x70 ... 0x73]	= OP_IMM(VECTOR, MODRM, 8),
	[0x74 ... 0x76]	= OP(VECTOR, MODRM),
	[0x77]		= OP(VECTOR, 0),			/* emms, vzeroupper */
	[0x78]		= BY_PREFIX(ROW_0F78),
	[0x79]		= OP(VECTOR, MODRM),
	[0x7c ... 0x7f]	= OP(VECTOR, MODRM),
	[0x80 ... 0x8f]	= OP_IMM(JCC, STACK, 32),
	[0x90 ... 0x9f]	= OP(SETCC, MODRM | BYTE),
	[0xa0 ... 0xa1]	= OP(UNSUPPORTED, 0),			/* push fs, pop fs */
	[0xa2]		= OP(UNKNOWABLE, 0),			/* cpuid */
	[0xa3]		= OP(BT, MODRM | READS),
	[0xa4]		= OP_IMM(SHLD, MODRM | UPDATES | IMM, 8),
	[0xa5]		= OP(SHLD, MODRM | UPDATES | BY_CL),
	[0xa6 ... 0xa7]	= OP(UNSUPPORTED, MODRM),		/* PadLock */
	[0xa8 ... 0xa9]	= OP(UNSUPPORTED, 0),			/* push gs, pop gs */
	[0xaa]		= OP(FAULT, 0),				/* rsm */
	[0xab]		= OP(BTS, MODRM | ATOMIC),
	[0xac]		= OP_IMM(SHRD, MODRM | UPDATES | IMM, 8),
	[0xad]		= OP(SHRD, MODRM | UPDATES | BY_CL),
	[0xae]		= OP(UNSUPPORTED, MODRM | IRREGULAR),
	[0xaf]		= OP(IMUL, REG_RM),
	[0xb0]		= OP(CMPXCHG, MODRM | ATOMIC | BYTE),
	[0xb1]		= OP(CMPXCHG, MODRM | ATOMIC),
	[0xb2]		= OP(UNSUPPORTED, MODRM | MEM_ONLY),	/* lss */
	[0xb3]		= OP(BTR, MODRM | ATOMIC),
	[0xb4 ... 0xb5]	= OP(UNSUPPORTED, MODRM | MEM_ONLY),	/* lfs, lgs */
	[0xb6]		= WIDEN(MOVZX, 1),
	[0xb7]		= WIDEN(MOVZX, 2),
	[0xb8]		= BY_PREFIX(ROW_POPCNT),
	[0xb9]		= OP(FAULT, MODRM),			/* ud1 */
	[0xba]		= BY_REG(ROW_BIT_TEST, IMM, 8),
	[0xbb]		= OP(BTC, MODRM | ATOMIC),
	[0xbc]		= BY_PREFIX(ROW_BSF),
	[0xbd]		= BY_PREFIX(ROW_BSR),
	[0xbe]		= WIDEN(MOVSX, 1),
	[0xbf]		= WIDEN(MOVSX, 2),
	[0xc0]		= OP(XADD, MODRM | ATOMIC | BYTE),
	[0xc1]		= OP(XADD, MODRM | ATOMIC),
	[0xc2]		= OP_IMM(VECTOR, MODRM, 8),
	[0xc3]		= BY_PREFIX(ROW_MOVNTI),
	[0xc4 ... 0xc6]	= OP_IMM(VECTOR, MODRM, 8),
	[0xc7]		= OP(UNSUPPORTED, MODRM | IRREGULAR),
	[0xc8 ... 0xcf]	= OP(BSWAP, IN_OPCODE | UPDATES),
	[0xd0 ... 0xfe]	= OP(VECTOR, MODRM),
	[0xff]		= OP(FAULT, MODRM),			/* ud0 */
};

const struct x86_opcode x86_0f38_scalar[8] = {
	[0]		= BY_PREFIX(ROW_0F38F0),
	[1]		= BY_PREFIX(ROW_0F38F1),
	[5]		= OP(FAULT, MODRM),			/* wruss */
	[6]		= BY_PREFIX(ROW_ADX),
};

const struct x86_opcode x86_vex_0f38_scalar[8] = {
	[2]		= BY_PREFIX(ROW_VEX_F2),
	[3]		= BY_PREFIX(ROW_VEX_F3),
	[5]		= BY_PREFIX(ROW_VEX_F5),
	[6]		= BY_PREFIX(ROW_VEX_F6),
	[7]		= BY_PREFIX(ROW_VEX_F7),
};

const struct x86_opcode x86_vex_0f3a_scalar = BY_PREFIX(ROW_RORX);

const struct x86_opcode x86_by_reg[X86_BY_REG_ROWS][8] = {
	[ROW_ALU] = {
		OP(ADD, ATOMIC), OP(OR, ATOMIC), OP(ADC, ATOMIC), OP(SBB, ATOMIC),
		OP(AND, ATOMIC), OP(SUB, ATOMIC), OP(XOR, ATOMIC), OP(CMP, READS),
	},
	[ROW_POP] = { OP(POP, STACK) },
	[ROW_SHIFT] = {
		OP(ROL, UPDATES), OP(ROR, UPDATES), OP(RCL, UPDATES), OP(RCR, UPDATES),
		OP(SHL, UPDATES), OP(SHR, UPDATES), OP(SHL, UPDATES), OP(SAR, UPDATES),
	},
	[ROW_MOV] = {
		[0] = OP(MOV, 0),
		[7] = OP(UNKNOWABLE, IRREGULAR),		/* xabort, xbegin */
	},
	[ROW_UNARY] = {
		OP_IMM(TEST, READS | IMM, SIZED), OP_IMM(TEST, READS | IMM, SIZED),
		OP(NOT, ATOMIC), OP(NEG, ATOMIC),
		OP(MUL_WIDE, READS), OP(IMUL_WIDE, READS), OP(DIV, READS), OP(IDIV, READS),
	},
	[ROW_INC_DEC] = { OP(INC, ATOMIC), OP(DEC, ATOMIC) },
	[ROW_FF] = {
		OP(INC, ATOMIC), OP(DEC, ATOMIC),
		OP(IND_CALL, STACK | READS), OP(FAR_CALL, MEM_ONLY),
		OP(IND_JMP, STACK | READS), OP(FAR_JMP, MEM_ONLY),
		OP(PUSH, STACK | READS),
	},
	[ROW_BIT_TEST] = {
		[4] = OP(BT, READS), OP(BTS, ATOMIC), OP(BTR, ATOMIC), OP(BTC, ATOMIC),
	},
	[ROW_BLS] = { [1] = OP(BLSR, READS), OP(BLSMSK, READS), OP(BLSI, READS) },
};

/* The columns are no prefix, 66, f3 and f2. */
const struct x86_opcode x86_by_prefix[X86_BY_PREFIX_ROWS][4] = {
	[ROW_POPCNT] = { [X86_PP_F3] = OP(POPCNT, REG_RM) },
	[ROW_BSF] = { OP(BSF, REG_RM), OP(BSF, REG_RM), OP(TZCNT, REG_RM), OP(UNSUPPORTED, 0) },
	[ROW_BSR] = { OP(BSR, REG_RM), OP(BSR, REG_RM), OP(LZCNT, REG_RM), OP(UNSUPPORTED, 0) },
	[ROW_MOVNTI] = { OP(MOV, MEM_ONLY) },
	[ROW_0F78] = {
		[X86_PP_NONE] = OP(FAULT, 0),			/* vmread */
		[X86_PP_66] = OP_IMM(VECTOR, 0, 16),		/* extrq */
		[X86_PP_F2] = OP_IMM(VECTOR, 0, 16),		/* insertq */
	},
	[ROW_0F38F0] = {
		[X86_PP_NONE ... X86_PP_66] = OP(MOVBE, REG_RM | MEM_ONLY),
		[X86_PP_F2] = WIDEN(CRC32, 1),
	},
	[ROW_0F38F1] = {
		[X86_PP_NONE ... X86_PP_66] = OP(MOVBE, MEM_ONLY),
		[X86_PP_F2] = OP(CRC32, REG_RM),
	},
	[ROW_ADX] = {
		[X86_PP_NONE] = OP(UNSUPPORTED, MEM_ONLY),	/* wrss */
		[X86_PP_66] = OP(ADCX, REG_RM | IRREGULAR),
		[X86_PP_F3] = OP(ADOX, REG_RM | IRREGULAR),
	},
	[ROW_VEX_F2] = { OP(ANDN, REG_RM) },
	[ROW_VEX_F3] = { BY_REG(ROW_BLS, 0, NONE) },
	[ROW_VEX_F5] = {
		[X86_PP_NONE] = OP(BZHI, REG_RM),
		[X86_PP_F3] = OP(PEXT, REG_RM),
		[X86_PP_F2] = OP(PDEP, REG_RM),
	},
	[ROW_VEX_F6] = { [X86_PP_F2] = OP(MULX, REG_RM) },
	[ROW_VEX_F7] = { OP(BEXTR, REG_RM), OP(SHLX, REG_RM), OP(SARX, REG_RM), OP(SHRX, REG_RM) },
	[ROW_RORX] = { [X86_PP_F2] = OP_IMM(RORX, REG_RM | IMM | IRREGULAR, 8) },
};

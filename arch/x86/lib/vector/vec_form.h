/* SPDX-License-Identifier: GPL-2.0 */
/* How the tables of vector instructions are written. */
#ifndef PMU_EXT_X86_VEC_FORM_H
#define PMU_EXT_X86_VEC_FORM_H

#include "arch/x86/lib/core/cpu.h"
#include "arch/x86/lib/decode/decode.h"
#include "arch/x86/lib/vector/vec_plan.h"

/* In an extension column: the encoding does not exist, or is not supported. */
#define X86_ISA_NO	X86_NR_ISAS
/* AVX-512 F, BW, DQ and VL together, as every CPU but the Xeon Phi has them. */
#define X86_ISA_AVX512	X86_ISA_AVX512F
#define X86_PP_NP	X86_PP_NONE

/* An element's size: with W clear, with W set, and whether only EVEX.W counts. */
#define VEC_TYPE(w0, w1)	((w0) | (w1) << 2)
#define VEC_TYPE_EVEX_ONLY	0x10

enum vec_type {
	E8	= VEC_TYPE(0, 0),
	E16	= VEC_TYPE(1, 1),
	E32	= VEC_TYPE(2, 2),
	E64	= VEC_TYPE(3, 3),
	E8_16	= VEC_TYPE(0, 1),
	E8_32	= VEC_TYPE(0, 2),
	E16_64	= VEC_TYPE(1, 3),
	E32_64	= VEC_TYPE(2, 3),
	E32_EVEX64 = E32_64 | VEC_TYPE_EVEX_ONLY,
};

/*
 * With no rule, a form is "reg = vvvv op r/m" on whole vectors of any length.
 * Its legacy encoding needs a 16-byte operand aligned, and VEX.W is ignored.
 * EVEX.W is set just for 64-bit source elements, if they have at least 32 bits,
 * and those may be broadcast. EVEX may mask the result.
 */
enum vec_rule {
	TO_RM		= 1,
	TO_RM_GPR	= 2,		/* a general register, or memory */
	TO_VVVV		= 3,		/* without VEX: back to r/m */
	TO_GPR		= 4,
	TO_GPR_SIGNS	= 5,
	TO_OPMASK	= 6,
	TO_FLAGS	= 7,
	TO_FIELD	= 7,

	/* The size of the r/m operand. */
	RM_ELEMENT	= 1 << 3,
	RM_16		= 2 << 3,
	RM_32		= 3 << 3,
	RM_DUP		= 4 << 3,	/* movddup: half of an xmm, or all */
	RM_FIELD	= 7 << 3,

	FROM_GPR	= 1 << 6,
	FROM_OPMASK	= 1 << 7,
	UNARY		= 1 << 8,	/* there is no first source */
	TERNARY		= 1 << 9,	/* the destination is a source too */
	SCALAR		= 1 << 10,	/* one element; the length is ignored */
	MEM_ONLY	= 1 << 11,
	REG_ONLY	= 1 << 12,
	L128		= 1 << 13,	/* nothing longer, and no mask */
	L256_UP		= 1 << 14,
	L512		= 1 << 15,
	ALIGNED		= 1 << 16,	/* in every encoding */
	UNALIGNED	= 1 << 17,
	VEX_W0		= 1 << 18,
	VEX_W1		= 1 << 19,
	EVEX_W0		= 1 << 20,
	EVEX_W1		= 1 << 21,
	EVEX_ANY_W	= 1 << 22,
	NO_MASK		= 1 << 23,
	NO_BROADCAST	= 1 << 24,

	W0		= VEX_W0 | EVEX_W0,
	W1		= VEX_W1 | EVEX_W1,
	STORE		= TO_RM | UNARY,
	ONE		= RM_ELEMENT | L128,
};

struct vec_form {
	u8 opcode;
	u8 pp;		/* enum x86_pp */
	/*
	 * The extension for each encoding, which also needs those before it. Where
	 * there is a legacy form, AVX is enough for its 128-bit VEX form.
	 */
	u8 legacy;
	u8 vex;
	u8 evex;
	u8 op;		/* enum vec_op */
	u8 element;	/* enum vec_type, of the result */
	u8 from;	/* enum vec_type, of the source */
	u32 rules;	/* enum vec_rule */
	u8 digit;	/* DIGIT() of ModRM.reg, where that extends the opcode */
	u8 imm;		/* stands in for an immediate that the form lacks */
};

#define DIGIT(n)	(8 | (n))

#define CONVERT(code, prefix, sse, avx, avx512, name, source, result, flags, ...) {	\
	.opcode = (code), .pp = X86_PP_##prefix, .legacy = X86_ISA_##sse,		\
	.vex = X86_ISA_##avx, .evex = X86_ISA_##avx512, .op = VEC_##name,		\
	.from = (source), .element = (result), .rules = (flags), __VA_ARGS__		\
}

#define FORM(code, prefix, sse, avx, avx512, name, type, ...) \
	CONVERT(code, prefix, sse, avx, avx512, name, type, type, __VA_ARGS__)

/* The forms of one opcode map, sorted by opcode. The first that fits is taken. */
struct vec_form_table {
	const struct vec_form *forms;
	unsigned int count;
};

extern const struct vec_form_table vec_forms_0f;
extern const struct vec_form_table vec_forms_0f38;
extern const struct vec_form_table vec_forms_0f3a;

#endif /* PMU_EXT_X86_VEC_FORM_H */

/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What x86_vec_decode() tells x86_vec_execute(), so that running a cached
 * instruction reads no table.
 *
 * Whatever the encoding, the destination register is in insn->reg, the first
 * source (a) in insn->vvvv, and the second (b) in insn->rm or in memory. An
 * operation with one source takes b. A third source (c) is the old destination.
 */
#ifndef PMU_EXT_X86_VEC_PLAN_H
#define PMU_EXT_X86_VEC_PLAN_H

#include "arch/x86/lib/decode/decode.h"

/* In groups, each of which one function runs. Their order matters. */
enum vec_op {
	/* Bytes are copied, and stay known or unknown one by one. */
	VEC_MOVE,
	VEC_CONSTANT,		/* every byte is the immediate */
	VEC_EXTRACT,
	VEC_INSERT,
	VEC_BROADCAST,

	/* Elements are picked from the sources. */
	VEC_UNPACK_LOW,
	VEC_UNPACK_HIGH,
	VEC_SHUFFLE,
	VEC_SHUFFLE_LOW,
	VEC_SHUFFLE_HIGH,
	VEC_SHUFFLE_LANES,
	VEC_HIGH_TO_LOW,
	VEC_INSERT_SINGLE,
	VEC_ALIGN_BYTES,
	VEC_ALIGN,
	VEC_BYTES_LEFT,
	VEC_BYTES_RIGHT,
	VEC_PERMUTE_QUADS,
	VEC_PERMUTE_HALVES,
	VEC_BLEND,
	/* The same, as a vector says. */
	VEC_SHUFFLE_BYTES,
	VEC_PERMUTE,
	VEC_PERMUTE_IN_LANE,
	VEC_PERMUTE_INDEX2,
	VEC_PERMUTE_TABLE2,
	VEC_BLEND_BY_SIGN,
	/* The same, as an opmask says. */
	VEC_BLEND_BY_MASK,
	VEC_COMPRESS,
	VEC_EXPAND,

	/* Integers, 64 bits at a time. */
	VEC_AND,
	VEC_AND_NOT,
	VEC_OR,
	VEC_XOR,
	VEC_TERNARY_LOGIC,
	VEC_ADD,
	VEC_SUB,
	VEC_EQUAL,
	VEC_GREATER,
	VEC_COMPARE,
	VEC_COMPARE_UNSIGNED,
	VEC_ANY_COMMON,
	VEC_NONE_COMMON,
	VEC_MIN,
	VEC_MAX,
	VEC_MIN_UNSIGNED,
	VEC_MAX_UNSIGNED,

	/* Integers, an element at a time. */
	VEC_SHIFT_LEFT,
	VEC_SHIFT_RIGHT,
	VEC_SHIFT_SIGNED,
	VEC_ROTATE_LEFT,
	VEC_ROTATE_RIGHT,
	VEC_ZERO_EXTEND,	/* or truncate */
	VEC_SIGN_EXTEND,
	VEC_NARROW,
	VEC_NARROW_UNSIGNED,
	VEC_ADD_CLAMP,
	VEC_SUB_CLAMP,
	VEC_ADD_CLAMP_UNSIGNED,
	VEC_SUB_CLAMP_UNSIGNED,
	VEC_AVERAGE,
	VEC_ABS,
	VEC_APPLY_SIGN,
	VEC_MUL_LOW,
	VEC_MUL_HIGH,
	VEC_MUL_HIGH_UNSIGNED,
	VEC_MUL_HIGH_ROUND,
	VEC_MUL_WIDE,
	VEC_MUL_WIDE_UNSIGNED,
	VEC_MUL_ADD_WORDS,
	VEC_MUL_ADD_BYTES,
	VEC_SUM_DIFFERENCES,
	VEC_FROM_MASK,
	VEC_PAIR_ADD,
	VEC_PAIR_SUB,
	VEC_PAIR_ADD_CLAMP,
	VEC_PAIR_SUB_CLAMP,
	VEC_PACK,
	VEC_PACK_UNSIGNED,

	/* Integers, the register as a whole. */
	VEC_TEST,
	VEC_TEST_SIGNS,
	VEC_MIN_POSITION,
	VEC_CARRYLESS_MUL,
	VEC_AES_ROUND,
	VEC_OPAQUE,		/* the result is unknown */

	/* Floating point. */
	VEC_FADD,
	VEC_FSUB,
	VEC_FMUL,
	VEC_FDIV,
	VEC_FMIN,
	VEC_FMAX,
	VEC_FMA,
	VEC_FADD_SUB,
	VEC_FPAIR_ADD,
	VEC_FPAIR_SUB,
	VEC_FCOMPARE,
	VEC_FORDER,
	VEC_FORDER_QUIET,
	/* The same, from b alone. */
	VEC_FSQRT,
	VEC_FROUND,
	VEC_FCONVERT,
	VEC_FTO_HALF,
	VEC_FROM_INT,
	VEC_FROM_UNSIGNED,
	VEC_TO_INT,
	VEC_TO_UNSIGNED,
	VEC_CHOP_TO_INT,
	VEC_CHOP_TO_UNSIGNED,
	VEC_FOPAQUE,		/* the result and the exceptions are unknown */

	/* Opmask registers. From here on, operations find their own operands. */
	VEC_KMOVE,
	VEC_KAND,
	VEC_KAND_NOT,
	VEC_KOR,
	VEC_KXOR,
	VEC_KXNOR,
	VEC_KNOT,
	VEC_KADD,
	VEC_KUNPACK,
	VEC_KSHIFT_LEFT,
	VEC_KSHIFT_RIGHT,
	VEC_KOR_TEST,
	VEC_KTEST,

	VEC_STRING,
	VEC_MOVE_BY_SIGN,
	VEC_GATHER,

	/* The state as a whole. */
	VEC_ZERO_UPPER,
	VEC_ZERO_ALL,
	VEC_LOAD_MXCSR,
	VEC_STORE_MXCSR,
	VEC_FXSAVE,
	VEC_FXRSTOR,
	VEC_XSAVE,
	VEC_XSAVEC,
	VEC_XRSTOR,
};

/* Where b comes from, or where the result goes. */
enum vec_place {
	VEC_IN_VECTOR,
	VEC_IN_MEMORY,
	VEC_IN_GPR,
	VEC_IN_OPMASK,		/* a vector result gives the sign of each element */
	VEC_IN_GPR_SIGNS,	/* the same, for a general register */
	VEC_IN_FLAGS,
	VEC_NOWHERE,
};

enum vec_path {
	VEC_PATH_GENERAL,
	VEC_PATH_WHOLE,		/* an unmasked move or constant */
	VEC_PATH_SMALL,		/* a common operation on one or two words */
};

/* Sizes are in bytes, as powers of two. */
union vec_plan {
	struct {
		u32 op : 8;		/* enum vec_op */
		u32 source : 3;		/* enum vec_place */
		u32 dest : 3;		/* enum vec_place */
		u32 element : 2;	/* of the result */
		u32 from : 2;		/* an element of b */
		u32 in : 3;		/* all of b */
		u32 out : 3;		/* all of the result */
		u32 uses_a : 1;
		u32 uses_c : 1;
		u32 scalar : 1;		/* only the lowest element is computed */
		u32 aligned : 1;	/* a misaligned memory operand faults */
		u32 one_count : 1;	/* b is one shift count for all elements */
		u32 path : 2;		/* enum vec_path */
	};
	u32 bits;
};

/**
 * vec_choose_path() - Find the quickest way to run an instruction.
 * @insn: The instruction.
 * @plan: Its plan, complete but for the path.
 *
 * Return: The path.
 */
enum vec_path vec_choose_path(const struct x86_insn *insn, union vec_plan plan);

#endif /* PMU_EXT_X86_VEC_PLAN_H */

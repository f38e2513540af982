/* SPDX-License-Identifier: GPL-2.0 */
/* The handlers of the table of encodings, and the operations that it gives them. */
#ifndef PMU_EXT_ARM64_HANDLERS_H
#define PMU_EXT_ARM64_HANDLERS_H

#include "arch/arm64/lib/core/machine.h"

enum a64_float_op {
	/* Of one operand */
	FLOAT_MOVE, FLOAT_ABS, FLOAT_NEG, FLOAT_SQRT,
	/* Of two */
	FLOAT_ADD, FLOAT_SUB, FLOAT_MUL, FLOAT_DIV, FLOAT_NMUL, FLOAT_ABD,
	FLOAT_MAX, FLOAT_MIN, FLOAT_MAXNM, FLOAT_MINNM,
	/* Of two and the destination */
	FLOAT_MLA, FLOAT_MLS,
};

/* The outcomes for which a comparison by lanes gives ones, and what it compares. */
enum a64_float_test {
	TEST_LESS = 1, TEST_EQUAL = 2, TEST_GREATER = 4, TEST_ZERO = 16, TEST_MAGNITUDES = 32,
};

enum a64_lane_op {
	LANE_FIRST, LANE_ADD, LANE_SUB, LANE_TEST, LANE_EQUAL, LANE_GREATER, LANE_NOT_LESS,
	LANE_SHIFT, LANE_ADD_SATURATED, LANE_SUB_SATURATED, LANE_ABS, LANE_NEG, LANE_COUNT,
	LANE_NOT, LANE_POSITIVE, LANE_NOT_NEGATIVE, LANE_ZERO, LANE_NOT_POSITIVE, LANE_NEGATIVE,
	/* These have no lanes of 64 bits. */
	LANE_MAX, LANE_MIN, LANE_DISTANCE, LANE_MUL, LANE_MUL_ADD, LANE_MUL_SUB, LANE_ADD_LONG,
	LANE_LEADING_ZEROS, LANE_DISTANCE_ADD, LANE_MEAN, LANE_MEAN_ROUNDED, LANE_HALF_SUB,
};

/* integer/arith.c */
a64_handler a64_address, a64_add_immediate, a64_add_shifted, a64_add_extended,
	a64_add_carry, a64_logic_immediate, a64_logic_shifted, a64_move_wide, a64_bitfield,
	a64_extract, a64_compare_if, a64_select, a64_divide, a64_shift, a64_crc, a64_reverse,
	a64_count_leading, a64_multiply, a64_multiply_high, a64_move;
/* integer/control.c */
a64_handler a64_jump, a64_jump_if, a64_jump_if_zero, a64_jump_if_bit, a64_jump_register,
	a64_return_signed, a64_strip, a64_sign_lr, a64_stop, a64_nothing, a64_read_system,
	a64_write_system, a64_zero_block;
/* integer/transfer.c */
a64_handler a64_single_scaled, a64_single_indexed, a64_single_register,
	a64_load_literal, a64_pair, a64_ordered, a64_ordered_unscaled;
/* integer/atomic.c */
a64_handler a64_load_exclusive, a64_store_exclusive, a64_clear_exclusive,
	a64_compare_swap, a64_atomic;
/* vector/structures.c */
a64_handler a64_structures, a64_one_structure;
/* vector/float.c */
a64_handler a64_float_scalar, a64_float_lanes, a64_float_fused, a64_float_convert,
	a64_float_round, a64_float_compare, a64_float_compare_if, a64_float_select,
	a64_float_immediate, a64_float_to_general, a64_float_from_general,
	a64_float_move_general, a64_float_pairwise, a64_float_across, a64_float_test_lanes,
	a64_float_round_lanes, a64_float_integer_lanes, a64_float_convert_lanes;
/* vector/lanes.c */
a64_handler a64_lanes, a64_bitwise, a64_pairwise, a64_add_pairs_long, a64_across,
	a64_widen, a64_narrow, a64_shift_narrow, a64_shift_long, a64_shift_right,
	a64_shift_left, a64_saturate, a64_shift_up;
/* vector/moves.c */
a64_handler a64_vector_immediate, a64_duplicate, a64_insert, a64_lane_to_general,
	a64_reverse_lanes, a64_permute, a64_extract_bytes, a64_look_up;
/* vector/sve.c */
a64_handler a64_sve_count, a64_sve_length, a64_sve_true, a64_sve_while,
	a64_sve_duplicate, a64_sve_bytes;

#endif /* PMU_EXT_ARM64_HANDLERS_H */

// SPDX-License-Identifier: GPL-2.0
/* Packed integer arithmetic, logic and compares. */
#include "arch/x86/lib/vector/vec_run.h"

/* The common operations treat all the elements in a 64-bit word at once. */
struct packing {
	u64 tops;		/* the top bit of each element */
	unsigned int top;	/* its number in the lowest one */
};

static u64 add_packed(struct packing p, u64 x, u64 y)
{
	return ((x & ~p.tops) + (y & ~p.tops)) ^ ((x ^ y) & p.tops);
}

static u64 sub_packed(struct packing p, u64 x, u64 y)
{
	return ((x | p.tops) - (y & ~p.tops)) ^ (~(x ^ y) & p.tops);
}

/* Fill each element with its top bit, given that the others are clear. */
static u64 spread(struct packing p, u64 tops)
{
	return tops | (tops - (tops >> p.top));
}

static u64 nonzero(struct packing p, u64 x)
{
	return spread(p, vec_nonzero(x, p.tops));
}

static u64 below(struct packing p, u64 x, u64 y)
{
	return spread(p, ((~x & y) | (~(x ^ y) & sub_packed(p, x, y))) & p.tops);
}

static u64 less(struct packing p, u64 x, u64 y)
{
	return below(p, x ^ p.tops, y ^ p.tops);
}

/* Predicates 0 to 3 are ==, <, <= and false; 4 to 7 are their opposites. */
static u64 compare(struct packing p, u64 x, u64 y, unsigned int predicate)
{
	u64 holds = 0;

	if (!(predicate & 1))
		holds = ~nonzero(p, x ^ y);
	if ((predicate + 1) & 2)
		holds |= below(p, x, y);
	return predicate & 4 ? ~holds : holds;
}

static u64 by_mask(u64 condition, u64 yes, u64 no)
{
	return (yes & condition) | (no & ~condition);
}

static u64 ternary_logic(u64 x, u64 y, u64 z, unsigned int table)
{
	unsigned int row;
	u64 result = 0;

	for (row = 0; row < 8; row++)
		result |= -(u64)(table >> row & 1) & (row & 4 ? x : ~x) & (row & 2 ? y : ~y) &
			  (row & 1 ? z : ~z);
	return result;
}

static u64 compute_word(const struct vec_run *run, struct packing p, unsigned int i)
{
	u64 x = run->a->word[i], y = run->b->word[i];

	switch (run->plan.op) {
	case VEC_AND:
		return x & y;
	case VEC_AND_NOT:
		return ~x & y;
	case VEC_OR:
		return x | y;
	case VEC_XOR:
		return x ^ y;
	case VEC_TERNARY_LOGIC:
		return ternary_logic(run->c->word[i], x, y, run->imm);
	case VEC_ADD:
		return add_packed(p, x, y);
	case VEC_SUB:
		return sub_packed(p, x, y);
	case VEC_EQUAL:
		return ~nonzero(p, x ^ y);
	case VEC_GREATER:
		return less(p, y, x);
	case VEC_COMPARE:
		return compare(p, x ^ p.tops, y ^ p.tops, run->imm);
	case VEC_COMPARE_UNSIGNED:
		return compare(p, x, y, run->imm);
	case VEC_ANY_COMMON:
		return nonzero(p, x & y);
	case VEC_NONE_COMMON:
		return ~nonzero(p, x & y);
	case VEC_MIN:
		return by_mask(less(p, x, y), x, y);
	case VEC_MAX:
		return by_mask(less(p, x, y), y, x);
	case VEC_MIN_UNSIGNED:
		return by_mask(below(p, x, y), x, y);
	default: /* VEC_MAX_UNSIGNED */
		return by_mask(below(p, x, y), y, x);
	}
}

static void compute_words(struct vec_run *run)
{
	struct packing p = { vec_top_bits(run->plan.element), (8 << run->plan.element) - 1 };
	unsigned int i, words = vec_out_size(run) / 8;

	for (i = 0; i < words; i++)
		run->out->word[i % VEC_WORDS] = compute_word(run, p, i % VEC_WORDS);
}

static s64 clamp_to(s64 value, s64 least, s64 most)
{
	if (value < least)
		return least;
	return value > most ? most : value;
}

/* For elements of up to 32 bits. */
static u64 clamp_signed(s64 value, unsigned int log)
{
	s64 most = low_bits((8 << log) - 1);

	return clamp_to(value, -most - 1, most);
}

static u64 clamp_unsigned(s64 value, unsigned int log)
{
	return clamp_to(value, 0, low_bits(8 << log));
}

static u64 shift_element(const struct vec_run *run, unsigned int i)
{
	unsigned int log = run->plan.element, bits = 8 << log;
	u64 x = vec_get(run->a, log, i), count = run->imm;

	if (run->plan.uses_a)
		count = run->plan.one_count ? run->b->word[0] : vec_get(run->b, log, i);

	switch (run->plan.op) {
	case VEC_SHIFT_LEFT:
		return count < bits ? x << count : 0;
	case VEC_SHIFT_RIGHT:
		return count < bits ? x >> count : 0;
	case VEC_SHIFT_SIGNED:
		return sign_extend64(x, bits - 1) >> min_t(u64, count, bits - 1);
	case VEC_ROTATE_LEFT:
		return x << (count & (bits - 1)) | x >> (-count & (bits - 1));
	default: /* VEC_ROTATE_RIGHT */
		return x >> (count & (bits - 1)) | x << (-count & (bits - 1));
	}
}

static u64 resize_element(const struct vec_run *run, unsigned int i)
{
	unsigned int log = run->plan.element, from = run->plan.from;

	switch (run->plan.op) {
	case VEC_ZERO_EXTEND:
		return vec_get(run->b, from, i);
	case VEC_SIGN_EXTEND:
		return vec_get_signed(run->b, from, i);
	case VEC_NARROW:
		return clamp_signed(vec_get_signed(run->b, from, i), log);
	default: /* VEC_NARROW_UNSIGNED */
		return min_t(u64, vec_get(run->b, from, i), low_bits(8 << log));
	}
}

static u64 sum_differences(u64 x, u64 y)
{
	struct packing p = { vec_top_bits(0), 7 };
	u64 smaller = below(p, x, y), pairs = 0x00ff00ff00ff00ffULL;
	u64 each = by_mask(smaller, y, x) - by_mask(smaller, x, y);

	return ((each & pairs) + (each >> 8 & pairs)) * 0x0001000100010001ULL >> 48;
}

static u64 compute_element(const struct vec_run *run, unsigned int i)
{
	unsigned int log = run->plan.element;
	u64 x = vec_get(run->a, log, i), y = vec_get(run->b, log, i);
	/* Unsigned too, so that they may overflow where the result is cut anyway. */
	u64 sx = vec_get_signed(run->a, log, i), sy = vec_get_signed(run->b, log, i);

	switch (run->plan.op) {
	case VEC_ADD_CLAMP:
		return clamp_signed(sx + sy, log);
	case VEC_SUB_CLAMP:
		return clamp_signed(sx - sy, log);
	case VEC_ADD_CLAMP_UNSIGNED:
		return clamp_unsigned(x + y, log);
	case VEC_SUB_CLAMP_UNSIGNED:
		return clamp_unsigned(x - y, log);
	case VEC_AVERAGE:
		return (x + y + 1) / 2;
	case VEC_ABS:
		return (s64)sy < 0 ? -y : y;
	case VEC_APPLY_SIGN:
		return x * (((s64)sy > 0) - ((s64)sy < 0));
	case VEC_MUL_LOW:
		return x * y;
	case VEC_MUL_HIGH:
		return sx * sy >> 16;
	case VEC_MUL_HIGH_UNSIGNED:
		return x * y >> 16;
	case VEC_MUL_HIGH_ROUND:
		return (sx * sy + BIT(14)) >> 15;
	case VEC_MUL_WIDE:
		return (s64)(s32)x * (s32)y;
	case VEC_MUL_WIDE_UNSIGNED:
		return (u64)(u32)x * (u32)y;
	case VEC_MUL_ADD_WORDS:
		return (s64)(s16)x * (s16)y + (s64)(s16)(x >> 16) * (s16)(y >> 16);
	case VEC_MUL_ADD_BYTES:
		return clamp_signed((s64)(u8)x * (s8)y + (s64)(u8)(x >> 8) * (s8)(y >> 8), log);
	case VEC_SUM_DIFFERENCES:
		return sum_differences(x, y);
	default: /* VEC_FROM_MASK */
		return -(run->b->word[0] >> i % 64 & 1);
	}
}

static u64 combine_pair(const struct vec_run *run, unsigned int i)
{
	const struct vec_value *source = vec_pair(run, &i);
	unsigned int log = run->plan.element;
	u64 x = vec_get_signed(source, log, i), y = vec_get_signed(source, log, i + 1);

	switch (run->plan.op) {
	case VEC_PAIR_ADD:
		return x + y;
	case VEC_PAIR_SUB:
		return x - y;
	case VEC_PAIR_ADD_CLAMP:
		return clamp_signed(x + y, log);
	case VEC_PAIR_SUB_CLAMP:
		return clamp_signed(x - y, log);
	case VEC_PACK:
		return clamp_signed(vec_get_signed(source, run->plan.from, i / 2), log);
	default: /* VEC_PACK_UNSIGNED */
		return clamp_unsigned(vec_get_signed(source, run->plan.from, i / 2), log);
	}
}

static void compute_elements(struct vec_run *run)
{
	unsigned int i, count = vec_count(run);
	enum vec_op op = run->plan.op;

	for (i = 0; i < count; i++) {
		u64 value;

		if (op <= VEC_ROTATE_RIGHT)
			value = shift_element(run, i);
		else if (op <= VEC_NARROW_UNSIGNED)
			value = resize_element(run, i);
		else if (op <= VEC_FROM_MASK)
			value = compute_element(run, i);
		else
			value = combine_pair(run, i);
		vec_set(run->out, run->plan.element, i, value);
	}
}

static void test(struct vec_run *run, u64 tested)
{
	u64 common = 0, only_b = 0;
	unsigned int i;

	for (i = 0; i < vec_out_size(run) / 8; i++) {
		common |= run->a->word[i % VEC_WORDS] & run->b->word[i % VEC_WORDS];
		only_b |= ~run->a->word[i % VEC_WORDS] & run->b->word[i % VEC_WORDS];
	}
	run->out->word[0] = (common & tested ? 0 : X86_ZF) | (only_b & tested ? 0 : X86_CF);
}

static void min_position(struct vec_run *run)
{
	unsigned int i, best = 0;

	for (i = 1; i < 8; i++)
		if (vec_get(run->b, 1, i) < vec_get(run->b, 1, best))
			best = i;
	run->out->word[0] = best << 16 | vec_get(run->b, 1, best);
}

void vec_integer(struct vec_run *run)
{
	enum vec_op op = run->plan.op;
	u64 doubt = vec_doubt(run);

	if (op <= VEC_TERNARY_LOGIC) {
		run->out->unknown = doubt;
	} else if (unlikely(doubt) || op == VEC_OPAQUE) {
		vec_give_up(run);
		return;
	}

	if (op <= VEC_MAX_UNSIGNED)
		compute_words(run);
	else if (op <= VEC_PACK_UNSIGNED)
		compute_elements(run);
	else if (op <= VEC_TEST_SIGNS)
		test(run, op == VEC_TEST ? U64_MAX : vec_top_bits(run->plan.element));
	else if (op == VEC_MIN_POSITION)
		min_position(run);
	else if (op == VEC_CARRYLESS_MUL)
		vec_carryless_mul(run);
	else
		vec_aes_round(run);
}

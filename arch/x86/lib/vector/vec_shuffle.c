// SPDX-License-Identifier: GPL-2.0
/* Operations that only move data. Each byte stays as known as it was. */
#include "arch/x86/lib/vector/vec_run.h"

#define LOG_WORD	3

/* Copy a piece of 1 to 32 bytes. Places are counted in pieces. */
static void copy_piece(struct vec_value *out, unsigned int to, const struct vec_value *source,
		       unsigned int from, unsigned int log)
{
	u64 bytes = low_bits(1U << log);
	unsigned int i;

	if (log <= LOG_WORD)
		vec_set(out, log, to, vec_get(source, log, from));
	for (i = 0; log > LOG_WORD && i < 1U << (log - LOG_WORD); i++)
		vec_set(out, LOG_WORD, (to << (log - LOG_WORD)) + i,
			vec_get(source, LOG_WORD, (from << (log - LOG_WORD)) + i));

	out->unknown &= ~(bytes << (to << log));
	out->unknown |= (source->unknown >> (from << log) & bytes) << (to << log);
}

static void broadcast(struct vec_run *run)
{
	unsigned int log = run->plan.in, size = vec_out_size(run), i;
	u64 word;

	if (log > LOG_WORD) {
		for (i = 0; i < size >> log; i++)
			copy_piece(run->out, i, run->b, 0, log);
		return;
	}

	word = vec_get(run->b, log, 0) * (vec_top_bits(log) >> ((8 << log) - 1));
	for (i = 0; i < size / 8; i++)
		run->out->word[i % VEC_WORDS] = word;
	if (vec_doubt(run))
		vec_give_up(run);
}

void vec_copy_part(struct vec_run *run)
{
	unsigned int in = run->plan.in, out = run->plan.out, size = vec_out_size(run);

	if (run->plan.op == VEC_EXTRACT) {
		unsigned int log = min_t(unsigned int, in, out);

		copy_piece(run->out, 0, run->b, run->imm & (BIT(in - log) - 1), log);
	} else if (run->plan.op == VEC_INSERT) {
		vec_copy(run->out, run->a, size);
		run->out->unknown = run->a->unknown;
		copy_piece(run->out, run->imm & (BIT(out - in) - 1), run->b, 0, in);
	} else if (run->plan.op == VEC_BROADCAST) {
		broadcast(run);
	} else {
		vec_copy(run->out, run->b, size);
		run->out->unknown = run->b->unknown;
	}
}

/* A pick says where an element of the result comes from: its index in a, unless one of these. */
#define FROM_B		0x40U
#define ZERO		0x80U

struct shape {
	unsigned int log;	/* of an element */
	unsigned int count;
	unsigned int per_lane;
	unsigned int imm;
};

/* Element @index of b and a laid end to end, in groups of @span that start at @base. */
static unsigned int pick_joined(unsigned int base, unsigned int index, unsigned int span)
{
	if (index < span)
		return FROM_B | (base + index);
	return index < 2 * span ? base + index - span : ZERO;
}

static unsigned int pick_single(const struct vec_run *run, unsigned int i)
{
	if (run->imm >> i & 1)
		return ZERO;
	if (i != (run->imm >> 4 & 3U))
		return i;
	return FROM_B | (run->plan.source == VEC_IN_MEMORY ? 0 : run->imm >> 6);
}

static unsigned int pick_lanes(const struct shape *s, unsigned int i)
{
	unsigned int lane = i << s->log >> 4;
	bool two_lanes = s->count == 2 * s->per_lane;
	unsigned int from = two_lanes ? s->imm >> lane & 1 : s->imm >> 2 * lane & 3;

	return (i < s->count / 2 ? 0 : FROM_B) | (from * s->per_lane + (i & (s->per_lane - 1)));
}

static unsigned int pick_halves(const struct shape *s, unsigned int i)
{
	unsigned int control = s->imm >> (i & 2) * 2;

	return control & 8 ? ZERO : (control & 2 ? FROM_B : 0) | (control & 1) * 2 | (i & 1);
}

/* Where the instruction alone decides. */
static unsigned int pick_fixed(const struct vec_run *run, const struct shape *s, unsigned int i)
{
	unsigned int place = i & (s->per_lane - 1), base = i - place;

	switch (run->plan.op) {
	case VEC_UNPACK_LOW:
		return (i & 1) * FROM_B | (base + place / 2);
	case VEC_UNPACK_HIGH:
		return (i & 1) * FROM_B | (base + (s->per_lane + place) / 2);
	case VEC_SHUFFLE:
		if (s->log == LOG_WORD)
			return (i & 1) * FROM_B | (base + (s->imm >> i % 8 & 1));
		return (i & 2 ? FROM_B : 0) | (base + (s->imm >> 2 * place & 3));
	case VEC_SHUFFLE_LOW:
		return place < 4 ? base + (s->imm >> 2 * place & 3) : i;
	case VEC_SHUFFLE_HIGH:
		return place < 4 ? i : base + 4 + (s->imm >> 2 * (place - 4) & 3);
	case VEC_SHUFFLE_LANES:
		return pick_lanes(s, i);
	case VEC_HIGH_TO_LOW:
		return i ? 1 : FROM_B | 1;
	case VEC_INSERT_SINGLE:
		return pick_single(run, i);
	case VEC_ALIGN_BYTES:
		return pick_joined(base, place + s->imm, VEC_LANE);
	case VEC_ALIGN:
		return pick_joined(0, i + (s->imm & (s->count - 1)), s->count);
	case VEC_BYTES_LEFT:
		return place < s->imm ? ZERO : i - s->imm;
	case VEC_BYTES_RIGHT:
		return place + s->imm < VEC_LANE ? i + s->imm : ZERO;
	case VEC_PERMUTE_QUADS:
		return (i & ~3U) + (s->imm >> 2 * (i & 3) & 3);
	case VEC_PERMUTE_HALVES:
		return pick_halves(s, i);
	default: /* VEC_BLEND */
		return (s->imm >> i % 8 & 1) * FROM_B | i;
	}
}

/* Where @control, an element of another register, decides. */
static unsigned int pick_steered(enum vec_op op, const struct shape *s, unsigned int i, u64 control)
{
	unsigned int base = i & ~(s->per_lane - 1);

	switch (op) {
	case VEC_SHUFFLE_BYTES:
		return (control & ZERO) | (base + control % VEC_LANE);
	case VEC_PERMUTE:
		return FROM_B | (control & (s->count - 1));
	case VEC_PERMUTE_IN_LANE:
		return base + (s->log == LOG_WORD ? control >> 1 & 1 : control & 3);
	case VEC_BLEND_BY_SIGN:
		return (control >> ((8 << s->log) - 1)) * FROM_B | i;
	default: /* VEC_PERMUTE_INDEX2, VEC_PERMUTE_TABLE2 */
		return (control & s->count ? FROM_B : 0) | (control & (s->count - 1));
	}
}

static const struct vec_value *find_control(struct vec_run *run)
{
	const struct vec_value *a = run->a;

	switch (run->plan.op) {
	case VEC_SHUFFLE_BYTES:
	case VEC_PERMUTE_IN_LANE:
		return run->b;
	case VEC_PERMUTE:
		return a;
	case VEC_PERMUTE_INDEX2:
		return run->c;
	case VEC_PERMUTE_TABLE2:
		run->a = run->c;
		return a;
	default: /* VEC_BLEND_BY_SIGN; without VEX there is no immediate, and xmm0 is meant */
		return vec_read(run->engine, run->imm >> 4, vec_out_size(run));
	}
}

static __always_inline void take(struct vec_run *run, unsigned int log, unsigned int i,
				 unsigned int pick)
{
	const struct vec_value *source = pick & FROM_B ? run->b : run->a;
	u64 wanted = pick & ZERO ? 0 : U64_MAX;
	unsigned int from = pick % FROM_B;

	vec_set(run->out, log, i, vec_get(source, log, from) & wanted);
	if (unlikely(source->unknown >> (from << log) % 64 & low_bits(1U << log) & wanted))
		run->out->unknown |= low_bits(1U << log) << (i << log);
}

/* Here the opmask steers the elements, and what it masks in the result is changed to suit. */
static void shuffle_by_mask(struct vec_run *run, const struct shape *s)
{
	u64 mask = run->enabled & low_bits(s->count);
	unsigned int i, taken = 0;

	for (i = 0; i < s->count; i++) {
		bool enabled = mask >> i & 1;

		if (run->plan.op == VEC_BLEND_BY_MASK)
			take(run, s->log, i, enabled * FROM_B | i);
		else if (enabled && run->plan.op == VEC_EXPAND)
			take(run, s->log, i, FROM_B | taken++);
		else if (enabled)
			take(run, s->log, taken++, FROM_B | i);
	}

	if (run->plan.op == VEC_COMPRESS)
		run->enabled = taken ? low_bits(taken) : 0;
	if (run->plan.op == VEC_BLEND_BY_MASK && !(run->insn->flags & X86_INSN_ZEROING))
		run->enabled = U64_MAX;
}

/* pshufb is the workhorse of text and hash kernels, and has the most elements. */
static void look_up_bytes(u8 *out, const u8 *table, const u8 *picks, unsigned int count)
{
	unsigned int i;

	for (i = 0; i < count; i++) {
		unsigned int at = i % X86_VECTOR_SIZE, pick = picks[at];

		out[at] = table[at - at % VEC_LANE + pick % VEC_LANE] & (pick / ZERO - 1);
	}
}

void vec_shuffle(struct vec_run *run)
{
	unsigned int log = run->plan.element, i;
	struct shape s = { log, vec_count(run), VEC_LANE >> log, run->imm };
	enum vec_op op = run->plan.op;

	if (op == VEC_SHUFFLE_BYTES && !vec_doubt(run)) {
		look_up_bytes((u8 *)run->out->word, (const u8 *)run->a->word,
			      (const u8 *)run->b->word, s.count);
	} else if (op < VEC_SHUFFLE_BYTES) {
		for (i = 0; i < s.count; i++)
			take(run, log, i, pick_fixed(run, &s, i));
	} else if (op < VEC_BLEND_BY_MASK) {
		const struct vec_value *control = find_control(run);

		for (i = 0; i < s.count; i++)
			take(run, log, i, pick_steered(op, &s, i, vec_get(control, log, i)));
		if (control->unknown & low_bits(vec_out_size(run)))
			vec_give_up(run);
	} else {
		shuffle_by_mask(run, &s);
	}
}

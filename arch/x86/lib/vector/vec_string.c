// SPDX-License-Identifier: GPL-2.0
/* SSE4.2's string compares: pcmpestri, pcmpestrm, pcmpistri and pcmpistrm. */
#include "arch/x86/lib/vector/vec_run.h"

#define OPCODE_INDEX		0x01
#define OPCODE_IMPLICIT		0x02

#define IMM_WORDS		0x01
#define IMM_SIGNED		0x02
#define IMM_MODE		0x0c
#define IMM_NEGATE		0x10
#define IMM_VALID_ONLY		0x20
#define IMM_LAST_OR_WIDE	0x40

enum mode { EQUAL_ANY = 0x0, RANGES = 0x4, EQUAL_EACH = 0x8, EQUAL_ORDERED = 0xc };

/* Masks have a bit for each element of b, the text; a is the pattern. */
struct strings {
	const struct vec_value *a;
	const struct vec_value *b;
	unsigned int log;
	unsigned int count;
	unsigned int a_length;
	u32 all;
	u32 a_valid;
	u32 b_valid;
};

static u32 zeros(const struct strings *s, u64 low, u64 high)
{
	u64 tops = vec_top_bits(s->log);

	return ~(vec_word_signs(vec_nonzero(low, tops), s->log) |
		 vec_word_signs(vec_nonzero(high, tops), s->log) << s->count / 2) & s->all;
}

static unsigned int length(const struct vec_run *run, const struct strings *s,
			   const struct vec_value *value, enum x86_gpr reg)
{
	s64 given = run->engine->gpr[reg];

	if (run->insn->opcode & OPCODE_IMPLICIT)
		return __builtin_ctz(zeros(s, value->word[0], value->word[1]) | BIT(s->count));
	if (!(run->insn->flags & X86_INSN_W))
		given = (s32)given;
	return min_t(u64, given < 0 ? -(u64)given : (u64)given, s->count);
}

/* Where the text holds element @i of the pattern. */
static u32 occurrences(const struct strings *s, unsigned int i)
{
	u64 word = vec_get(s->a, s->log, i) * (vec_top_bits(s->log) >> ((8 << s->log) - 1));

	return zeros(s, s->b->word[0] ^ word, s->b->word[1] ^ word) & s->b_valid;
}

static u32 in_ranges(const struct strings *s, bool is_signed)
{
	u64 bias = is_signed ? BIT((8 << s->log) - 1) : 0;
	unsigned int i, j;
	u32 found = 0;

	for (i = 0; i + 1 < s->a_length; i += 2) {
		u64 low = vec_get(s->a, s->log, i) ^ bias;
		u64 high = vec_get(s->a, s->log, i + 1) ^ bias;

		for (j = 0; j < s->count; j++) {
			u64 element = vec_get(s->b, s->log, j) ^ bias;

			found |= (element >= low && element <= high) << j;
		}
	}
	return found & s->b_valid;
}

static u32 match(const struct strings *s, unsigned int imm)
{
	enum mode mode = imm & IMM_MODE;
	u32 found = mode == EQUAL_ORDERED ? s->all : 0;
	unsigned int i;

	if (mode == RANGES)
		return in_ranges(s, imm & IMM_SIGNED);
	if (mode == EQUAL_EACH) {
		found = zeros(s, s->a->word[0] ^ s->b->word[0], s->a->word[1] ^ s->b->word[1]);
		return (found & s->a_valid & s->b_valid) | (s->all & ~s->a_valid & ~s->b_valid);
	}

	for (i = 0; i < s->a_length; i++) {
		if (mode == EQUAL_ANY)
			found |= occurrences(s, i);
		else	/* A match may run off the end of the register. */
			found &= (occurrences(s, i) | ~s->all) >> i;
	}
	return found;
}

static void write_result(struct vec_run *run, const struct strings *s, u32 found)
{
	bool last_or_wide = run->imm & IMM_LAST_OR_WIDE;
	unsigned int i;

	if (run->insn->opcode & OPCODE_INDEX) {
		i = __builtin_ctz(found | BIT(s->count));
		run->engine->gpr[X86_RCX] = last_or_wide && found ? 31U - __builtin_clz(found) : i;
		return;
	}

	run->out->unknown = 0;
	run->out->word[0] = found;
	run->out->word[1] = 0;
	for (i = 0; last_or_wide && i < s->count; i++)
		vec_set(run->out, s->log, i, -(u64)(found >> i & 1));
	vec_write(&run->engine->vec, 0, run->out, VEC_LANE, run->insn->encoding);
}

enum pmu_ext_stop vec_string(struct vec_run *run)
{
	struct strings s = { .log = run->imm & IMM_WORDS };
	enum pmu_ext_stop stop = vec_read_b(run);
	u32 found;

	if (stop)
		return stop;
	s.a = vec_read(run->engine, run->insn->vvvv, VEC_LANE);
	s.b = run->b;
	if ((s.a->unknown | s.b->unknown) & low_bits(VEC_LANE))
		return PMU_EXT_STOP_UNKNOWN_VALUE;

	s.count = VEC_LANE >> s.log;
	s.all = low_bits(s.count);
	s.a_length = length(run, &s, s.a, X86_RAX);
	s.a_valid = BIT(s.a_length) - 1;
	s.b_valid = BIT(length(run, &s, s.b, X86_RDX)) - 1;
	if ((run->imm & IMM_MODE) != EQUAL_EACH && !budget_charge(&run->engine->budget,
								  s.a_length / 2))
		return PMU_EXT_STOP_BUDGET;

	found = match(&s, run->imm);
	if (run->imm & IMM_NEGATE)
		found ^= run->imm & IMM_VALID_ONLY ? s.b_valid : s.all;

	write_result(run, &s, found);
	x86_flags_set(&run->engine->flags,
		      (found ? X86_CF : 0) | (found & 1 ? X86_OF : 0) |
		      (s.b_valid != s.all ? X86_ZF : 0) | (s.a_valid != s.all ? X86_SF : 0), 0);
	return PMU_EXT_STOP_NONE;
}

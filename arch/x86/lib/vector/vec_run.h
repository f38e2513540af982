/* SPDX-License-Identifier: GPL-2.0 */
/* One vector instruction on its way from operands to result. */
#ifndef PMU_EXT_X86_VEC_RUN_H
#define PMU_EXT_X86_VEC_RUN_H

#include "kmod/lib/engine/softfloat.h"
#include "arch/x86/lib/vector/vec_plan.h"
#include "arch/x86/lib/vector/vec_regs.h"

struct vec_run {
	struct engine *engine;
	const struct x86_insn *insn;
	/* The sources that the plan does not use point to b. */
	const struct vec_value *a;
	const struct vec_value *b;
	const struct vec_value *c;
	/* Its first lane starts as zeros, or as the part that a scalar leaves alone. */
	struct vec_value *out;
	u64 enabled;		/* the elements that the opmask lets through */
	union vec_plan plan;
	u8 imm;
	u8 raised;		/* floating-point exceptions */
	bool maybe_raised;	/* any of them may have been */
	bool mask_unknown;
};

static inline unsigned int vec_out_size(const struct vec_run *run)
{
	return 1U << run->plan.out;
}

/* How many elements are computed. */
static inline unsigned int vec_count(const struct vec_run *run)
{
	return run->plan.scalar ? 1 : 1U << (run->plan.out - run->plan.element);
}

/* The positions at which a byte of some source is unknown. */
static inline u64 vec_doubt(const struct vec_run *run)
{
	u64 computed = low_bits(vec_count(run) << run->plan.element);
	u64 doubt = run->b->unknown & low_bits(1U << run->plan.in);

	/* A scalar with one source takes only its upper elements from a. */
	if (run->plan.uses_a && !(run->plan.scalar && run->plan.op >= VEC_FSQRT))
		doubt |= run->a->unknown & computed;
	if (run->plan.uses_c)
		doubt |= run->c->unknown & computed;
	return doubt;
}

/* Leave the computed elements unknown. */
static inline void vec_give_up(struct vec_run *run)
{
	run->out->unknown |= low_bits(vec_count(run) << run->plan.element);
}

/*
 * Slow results seldom steer a thread that computes many of them. So a window
 * works out only so many, about one unit for each 10 ns, and leaves the rest
 * unknown. That keeps windows in numerical and cipher loops full and cheap.
 */
#define VEC_FREE_EFFORT	256

static inline bool vec_afford(struct vec_run *run, unsigned int effort)
{
	struct vec_held *held = &run->engine->vec.held;

	if (held->effort + effort > VEC_FREE_EFFORT + engine_insns(run->engine))
		return false;
	held->effort += effort;
	return true;
}

/* Element @index of the concatenated pairs of a and b, lane by lane, as phadd sees them. */
static inline const struct vec_value *vec_pair(const struct vec_run *run, unsigned int *index)
{
	unsigned int per_lane = VEC_LANE >> run->plan.element, place = *index & (per_lane - 1);

	*index += (place * 2 & (per_lane - 1)) - place;
	return place * 2 < per_lane ? run->a : run->b;
}

static inline bool vec_misaligned(const struct x86_insn *insn, u64 addr, unsigned int size)
{
	union vec_plan plan = { .bits = insn->vec };

	return plan.aligned && addr & (size - 1);
}

/* Into x86_vec.operand. */
static inline enum pmu_ext_stop vec_load(struct engine *engine, const struct x86_insn *insn,
					 unsigned int size, u64 select)
{
	struct vec_value *operand = &engine->vec.operand;
	u64 addr = x86_address(engine, insn);

	if (unlikely(vec_misaligned(insn, addr, size)))
		return PMU_EXT_STOP_FAULT;
	return memory_load_bytes(&engine->memory, addr, operand->word, size, select,
				 &operand->unknown);
}

static inline enum pmu_ext_stop vec_store(struct engine *engine, const struct x86_insn *insn,
					  const struct vec_value *value, unsigned int size,
					  u64 select)
{
	u64 addr = x86_address(engine, insn);

	if (unlikely(vec_misaligned(insn, addr, size)))
		return PMU_EXT_STOP_FAULT;
	return memory_store_bytes(&engine->memory, addr, value->word, size, select,
				  value->unknown & low_bits(size));
}

static inline void vec_fill(struct vec_value *value, u64 word)
{
	unsigned int i;

	value->unknown = 0;
	for (i = 0; i < VEC_WORDS; i++)
		value->word[i % VEC_WORDS] = word;
}

/* The flags that comisd gives. */
static inline u32 vec_order_flags(enum sf_relation relation)
{
	static const u8 flags[] = {
		[SF_LESS] = X86_CF,
		[SF_EQUAL] = X86_ZF,
		[SF_GREATER] = 0,
		[SF_UNORDERED] = X86_ZF | X86_PF | X86_CF,
	};

	return flags[relation & 3];
}

/**
 * vec_run_general() - Run any instruction, without short cuts.
 * @engine: The engine.
 * @insn: The instruction.
 * @b: Its second source if that has been read already, or NULL.
 *
 * Return: PMU_EXT_STOP_NONE, or why the window ends.
 */
enum pmu_ext_stop vec_run_general(struct engine *engine, const struct x86_insn *insn,
				  const struct vec_value *b);

/**
 * vec_select_bytes() - Turn a bit for each element into a bit for each byte.
 * @elements: The bits.
 * @log: The size of an element.
 *
 * Return: The bits for the first 64 bytes.
 */
u64 vec_select_bytes(u64 elements, unsigned int log);

/**
 * vec_read_b() - Set run->b, from whichever place the plan names.
 * @run: The instruction.
 *
 * Return: PMU_EXT_STOP_NONE, or why the window ends.
 */
enum pmu_ext_stop vec_read_b(struct vec_run *run);

/* These compute run->out from the sources, each for a group of enum vec_op. */
void vec_copy_part(struct vec_run *run);
void vec_shuffle(struct vec_run *run);
void vec_integer(struct vec_run *run);
void vec_carryless_mul(struct vec_run *run);
void vec_aes_round(struct vec_run *run);
enum pmu_ext_stop vec_float(struct vec_run *run);

/* These run a whole instruction. */
enum pmu_ext_stop vec_opmask(struct vec_run *run);
enum pmu_ext_stop vec_string(struct vec_run *run);
enum pmu_ext_stop vec_move_by_sign(struct vec_run *run);
enum pmu_ext_stop vec_gather(struct vec_run *run);
enum pmu_ext_stop vec_state(struct vec_run *run);

#endif /* PMU_EXT_X86_VEC_RUN_H */

// SPDX-License-Identifier: GPL-2.0
#include "arch/x86/lib/vector/vec_regs.h"

#define NR_LANES	(X86_VECTOR_SIZE / VEC_LANE)
#define NR_SSE_REGS	16

/* XSAVE keeps a register in up to three pieces. NULL stands for zeros. */
static const u8 *find_lane(const struct engine_vectors *thread, size_t reg, size_t lane)
{
	const u8 *area = lane ? thread->ymm_high : thread->xmm;
	size_t index = reg % NR_SSE_REGS;

	if (reg >= NR_SSE_REGS) {
		area = thread->zmm_16_31;
		index = index * NR_LANES + lane % NR_LANES;
	} else if (lane >= 2) {
		area = thread->zmm_high;
		index = index * 2 + lane % 2;
	}
	return area ? area + index * VEC_LANE : NULL;
}

static void fetch_lane(struct engine *engine, unsigned int reg, unsigned int lane)
{
	struct vec_value *value = &engine->vec.reg[reg];
	u64 bits = low_bits(VEC_LANE) << lane * VEC_LANE;
	u64 *words = &value->word[lane * 2 % VEC_WORDS];
	const u8 *bytes = NULL;

	value->unknown &= ~bits;
	if (!lane || !(engine->vec.held.upper_zero >> reg & 1)) {
		const struct engine_vectors *thread = x86_thread_vectors(engine);

		if (thread)
			bytes = find_lane(thread, reg, lane);
		else
			value->unknown |= bits;
	}
	if (bytes)
		__builtin_memcpy(words, bytes, VEC_LANE);
	else
		__builtin_memset(words, 0, VEC_LANE);
}

void vec_fetch_register(struct engine *engine, unsigned int reg, unsigned int lanes)
{
	unsigned int missing;

	reg %= X86_NR_VECTORS;
	missing = lanes & ~engine->vec.held.lanes[reg] & (BIT(NR_LANES) - 1);
	engine->vec.held.lanes[reg] |= missing;
	for (; missing; missing &= missing - 1)
		fetch_lane(engine, reg, __builtin_ctz(missing) % NR_LANES);
}

bool vec_read_opmask(struct engine *engine, unsigned int reg, u64 *value)
{
	struct x86_vec *vec = &engine->vec;

	reg %= X86_NR_OPMASKS;
	if (!(vec->held.opmasks & BIT(reg))) {
		const struct engine_vectors *thread = x86_thread_vectors(engine);
		u64 bits = 0;

		if (thread && thread->opmask)
			memcpy(&bits, thread->opmask + reg * sizeof(bits), sizeof(bits));
		vec_write_opmask(vec, reg, bits, thread);
	}
	*value = vec->opmask[reg];
	return !(vec->opmask_unknown & BIT(reg));
}

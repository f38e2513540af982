// SPDX-License-Identifier: GPL-2.0
/* NEON's ld1 to ld4 and st1 to st4. */
#include "arch/arm64/lib/vector/neon.h"

#define LOADS(word)	((word) >> 22 & 1)

/* In memory, @lanes elements of each of @interleaved registers; all that @repeats times. */
struct layout {
	unsigned int size;
	unsigned int first_lane, lanes;
	unsigned int interleaved, repeats;
	bool replicates;
};

static void move_elements(struct engine *engine, u32 word, const struct layout *layout,
			  struct a64_vector *memory)
{
	unsigned int run = layout->lanes * layout->interleaved, size = layout->size;

	for (unsigned int i = 0; i < run * layout->repeats; i++) {
		unsigned int reg = RD(word) + i / run + i % layout->interleaved;
		unsigned int lane = layout->first_lane + i % run / layout->interleaved;
		unsigned int copies = layout->replicates ? (8U << IS_WHOLE(word)) / size : 1;
		struct a64_vector *vector = &engine->z[reg % ARM64_NR_VECTORS];

		if (!LOADS(word))
			a64_set_lane(memory, size, i, a64_lane(vector, size, lane));
		for (unsigned int copy = 0; LOADS(word) && copy < copies; copy++)
			a64_set_lane(vector, size, lane + copy, a64_lane(memory, size, i));
	}
}

static enum pmu_ext_stop transfer(struct engine *engine, u32 word, const struct layout *layout,
				  bool keeps_upper_half)
{
	unsigned int regs = layout->interleaved * layout->repeats;
	unsigned int bytes = regs * layout->lanes * layout->size;
	u64 base = engine->x[RN(word)], addr = a64_untagged(base);
	struct a64_vector memory = {};
	enum pmu_ext_stop stop;

	if (a64_base_faults(engine, word))
		return PMU_EXT_STOP_FAULT;
	if (!LOADS(word))
		move_elements(engine, word, layout, &memory);
	stop = LOADS(word) ? memory_load_known(&engine->memory, addr, &memory, bytes, MEMORY_LOAD) :
			     memory_store_bytes(&engine->memory, addr, &memory, bytes, U64_MAX, 0);
	if (stop)
		return stop;

	if (LOADS(word))
		move_elements(engine, word, layout, &memory);
	for (unsigned int i = 0; LOADS(word) && i < regs; i++) {
		unsigned int reg = (RD(word) + i) % ARM64_NR_VECTORS;

		a64_set_vector(engine, reg, engine->z[reg].word[0],
			       keeps_upper_half ? engine->z[reg].word[1] : 0);
	}
	if (word & BIT(23))
		a64_set_or_sp(engine, RN(word),
			      base + (RM(word) == ARM64_SP ? bytes : engine->x[RM(word)]));
	return PMU_EXT_STOP_NONE;
}

enum pmu_ext_stop a64_structures(struct engine *engine, u32 word, unsigned int op)
{
	static const struct {
		u8 interleaved, repeats;
	} by_opcode[16] = {
		[0] = { 4, 1 }, [2] = { 1, 4 }, [4] = { 3, 1 }, [6] = { 1, 3 },
		[7] = { 1, 1 }, [8] = { 2, 1 }, [10] = { 1, 2 },
	};
	unsigned int size = 1U << a64_field(word, 10, 2), opcode = a64_field(word, 12, 4);
	const struct layout layout = {
		.size = size,
		.lanes = (8U << IS_WHOLE(word)) / size,
		.interleaved = by_opcode[opcode].interleaved,
		.repeats = by_opcode[opcode].repeats,
	};

	if (!layout.repeats || (layout.lanes == 1 && layout.interleaved > 1))
		return PMU_EXT_STOP_UNSUPPORTED;
	return transfer(engine, word, &layout, IS_WHOLE(word));
}

enum pmu_ext_stop a64_one_structure(struct engine *engine, u32 word, unsigned int op)
{
	unsigned int scale = a64_field(word, 14, 2);
	unsigned int offset = IS_WHOLE(word) << 3 | a64_field(word, 10, 3);
	struct layout layout = {
		.size = 1U << scale,
		.lanes = 1,
		.interleaved = (a64_field(word, 13, 1) << 1 | a64_field(word, 21, 1)) + 1,
		.repeats = 1,
		.replicates = scale == 3,
	};

	if (layout.replicates) {
		if (!LOADS(word) || word & BIT(12))
			return PMU_EXT_STOP_UNSUPPORTED;
		layout.size = 1U << offset % 4;
		return transfer(engine, word, &layout, IS_WHOLE(word));
	}
	/* A doubleword is a word at an odd offset. */
	if (scale == 2 && offset % 8 == 1) {
		layout.size = 8;
		offset--;
	}
	if (offset % layout.size)
		return PMU_EXT_STOP_UNSUPPORTED;
	layout.first_lane = offset / layout.size;
	return transfer(engine, word, &layout, true);
}

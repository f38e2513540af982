// SPDX-License-Identifier: GPL-2.0
/* The little of SVE that the C library copies and fills with. */
#include "arch/arm64/lib/vector/neon.h"

enum pattern { POWER_OF_TWO, VL8 = 8, VL256 = 13, MULTIPLE_OF_4 = 29, MULTIPLE_OF_3, ALL };

static unsigned int lanes_of(const struct engine *engine, u32 word)
{
	return engine->sve_size / neon_size(word);
}

static unsigned int pattern_lanes(const struct engine *engine, u32 word)
{
	unsigned int pattern = RN(word), lanes = lanes_of(engine, word);
	unsigned int wanted = pattern <= VL8 ? pattern : 1U << (pattern - 5);

	switch (pattern) {
	case POWER_OF_TWO:
		return 1U << (31 - __builtin_clz(lanes));
	case MULTIPLE_OF_4:
		return lanes - lanes % 4;
	case MULTIPLE_OF_3:
		return lanes - lanes % 3;
	case ALL:
		return lanes;
	default:
		return pattern <= VL256 && wanted <= lanes ? wanted : 0;
	}
}

/* A predicate has a bit for each byte, of which a lane's lowest counts. */
static void set_leading_lanes(struct engine *engine, u32 word, unsigned int lanes)
{
	u64 *predicate = &engine->p[a64_field(word, 0, 4)];

	*predicate = 0;
	while (lanes--)
		*predicate |= BIT_ULL(lanes * neon_size(word));
}

enum pmu_ext_stop a64_sve_count(struct engine *engine, u32 word, unsigned int op)
{
	u64 count = (u64)pattern_lanes(engine, word) * (a64_field(word, 16, 4) + 1);
	u64 old = word & BIT(20) ? a64_get(engine, RD(word)) : 0;

	a64_set(engine, RD(word), word & BIT(10) ? old - count : old + count);
	return PMU_EXT_STOP_NONE;
}

enum pmu_ext_stop a64_sve_length(struct engine *engine, u32 word, unsigned int op)
{
	u64 bytes = a64_signed_field(word, 5, 6) * engine->sve_size;

	if (word & BIT(23))
		a64_set(engine, RD(word), bytes);
	else
		a64_set_or_sp(engine, RD(word), engine->x[RM(word)] + bytes);
	return PMU_EXT_STOP_NONE;
}

enum pmu_ext_stop a64_sve_true(struct engine *engine, u32 word, unsigned int op)
{
	set_leading_lanes(engine, word, pattern_lanes(engine, word));
	return PMU_EXT_STOP_NONE;
}

enum pmu_ext_stop a64_sve_while(struct engine *engine, u32 word, unsigned int op)
{
	unsigned int size = word & BIT(12) ? 8 : 4, all = lanes_of(engine, word), lanes;
	/* Flipping the sign bits lets an unsigned comparison serve for a signed one. */
	u64 flip = word & BIT(11) ? 0 : BIT_ULL(size * 8 - 1);
	u64 x = a64_get(engine, RN(word)) ^ flip;
	u64 y = (a64_get(engine, RM(word)) ^ flip) & size_mask(size);
	bool or_equal = word & BIT(4);

	for (lanes = 0; lanes < all; lanes++, x++) {
		if (or_equal ? (x & size_mask(size)) > y : (x & size_mask(size)) >= y)
			break;
	}
	set_leading_lanes(engine, word, lanes);
	engine->nzcv = (lanes ? A64_N : A64_Z) | (lanes < all ? A64_C : 0);
	return PMU_EXT_STOP_NONE;
}

enum pmu_ext_stop a64_sve_duplicate(struct engine *engine, u32 word, unsigned int op)
{
	for (unsigned int i = 0; i < lanes_of(engine, word); i++)
		a64_set_lane(VD(engine, word), neon_size(word), i, engine->x[RN(word)]);
	return PMU_EXT_STOP_NONE;
}

enum pmu_ext_stop a64_sve_bytes(struct engine *engine, u32 word, unsigned int op)
{
	bool immediate = word & BIT(15), stores = word & BIT(30);
	u64 offset = immediate ? a64_signed_field(word, 16, 4) * (u64)engine->sve_size :
				 engine->x[RM(word)];
	u64 addr = a64_untagged(engine->x[RN(word)] + offset), unknown;
	u64 select = engine->p[a64_field(word, 10, 3)];
	struct a64_vector loaded = {};
	enum pmu_ext_stop stop;

	if (!immediate && RM(word) == ARM64_SP)
		return PMU_EXT_STOP_UNSUPPORTED;
	if (a64_base_faults(engine, word))
		return PMU_EXT_STOP_FAULT;
	if (stores)
		return memory_store_bytes(&engine->memory, addr, VD(engine, word), engine->sve_size,
					  select, 0);
	stop = memory_load_bytes(&engine->memory, addr, &loaded, engine->sve_size, select,
				 &unknown);
	if (stop || unknown)
		return stop ?: PMU_EXT_STOP_UNKNOWN_VALUE;
	*VD(engine, word) = loaded;
	return PMU_EXT_STOP_NONE;
}

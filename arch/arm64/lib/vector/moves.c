// SPDX-License-Identifier: GPL-2.0
/* NEON's immediates, and moves between lanes and registers. */
#include "arch/arm64/lib/vector/neon.h"

static u64 repeat(u64 value, unsigned int size)
{
	return U64_MAX / size_mask(size) * (value & size_mask(size));
}

static u64 expand_immediate(u64 imm, unsigned int mode, bool alternative)
{
	u64 bytes = 0;

	if (mode < 8)
		return repeat(imm << mode / 2 * 8, 4);
	if (mode < 12)
		return repeat(imm << (mode & 2) * 4, 2);
	if (mode < 14)
		return repeat(~(~imm << (mode & 1 ? 16 : 8)), 4);
	if (mode == 15)
		return alternative ? a64_expand_float(imm, 8) : repeat(a64_expand_float(imm, 4), 4);
	for (unsigned int i = 0; i < 8; i++)
		bytes |= (imm >> i & 1) * 0xff << i * 8;
	return alternative ? bytes : repeat(imm, 1);
}

enum pmu_ext_stop a64_vector_immediate(struct engine *engine, u32 word, unsigned int op)
{
	unsigned int mode = a64_field(word, 12, 4);
	bool alternative = word & BIT(29), combines = mode < 12 && mode & 1;
	u64 imm = expand_immediate(a64_field(word, 16, 3) << 5 | RN(word), mode, alternative);
	struct a64_vector result = {};

	if (mode == 15 && alternative && !IS_WHOLE(word))
		return PMU_EXT_STOP_UNSUPPORTED;
	for (unsigned int i = 0; i <= IS_WHOLE(word); i++) {
		u64 old = a64_lane(VD(engine, word), 8, i);

		if (alternative && mode < 14)
			a64_set_lane(&result, 8, i, combines ? old & ~imm : ~imm);
		else
			a64_set_lane(&result, 8, i, combines ? old | imm : imm);
	}
	return neon_write(engine, word, &result);
}

/* The lowest bit that is set in imm5 is the size, and those above are the lane. 0 if none. */
static unsigned int element_size(u32 word)
{
	return RM(word) & -RM(word) & 15;
}

static unsigned int element_index(u32 word)
{
	return RM(word) / 2 / element_size(word);
}

enum pmu_ext_stop a64_duplicate(struct engine *engine, u32 word, unsigned int op)
{
	unsigned int size = element_size(word);
	u64 value;

	if (!size || (!IS_WHOLE(word) && (IS_ONE_LANE(word) || size == 8)))
		return PMU_EXT_STOP_UNSUPPORTED;
	value = word & BIT(11) ? a64_get(engine, RN(word)) :
				 a64_lane(VN(engine, word), size, element_index(word));
	if (IS_ONE_LANE(word))
		a64_set_vector(engine, RD(word), value, 0);
	else
		a64_set_vector(engine, RD(word), repeat(value, size),
			       IS_WHOLE(word) ? repeat(value, size) : 0);
	return PMU_EXT_STOP_NONE;
}

enum pmu_ext_stop a64_insert(struct engine *engine, u32 word, unsigned int op)
{
	struct a64_vector result = *VD(engine, word);
	unsigned int size = element_size(word);

	if (!size)
		return PMU_EXT_STOP_UNSUPPORTED;
	a64_set_lane(&result, size, element_index(word),
		     word & BIT(29) ?
		     a64_lane(VN(engine, word), size, a64_field(word, 11, 4) / size) :
		     a64_get(engine, RN(word)));
	return neon_write(engine, word, &result);
}

enum pmu_ext_stop a64_lane_to_general(struct engine *engine, u32 word, unsigned int op)
{
	unsigned int size = element_size(word), width = 4U << IS_WHOLE(word);
	bool is_signed = !(word & BIT(12));
	u64 value;

	if (!size || (is_signed ? size >= width : size / 8 != IS_WHOLE(word)))
		return PMU_EXT_STOP_UNSUPPORTED;
	value = a64_lane(VN(engine, word), size, element_index(word));
	a64_set(engine, RD(word), is_signed ? as_signed(value, size) & size_mask(width) : value);
	return PMU_EXT_STOP_NONE;
}

enum pmu_ext_stop a64_reverse_lanes(struct engine *engine, u32 word, unsigned int op)
{
	unsigned int container = 8 >> (a64_field(word, 12, 1) << 1 | IS_UNSIGNED(word));
	unsigned int size = neon_size(word);
	struct a64_vector result = {};

	if (size >= container)
		return PMU_EXT_STOP_UNSUPPORTED;
	for (unsigned int i = 0; i < neon_lanes(word, size); i++)
		a64_set_lane(&result, size, i,
			     a64_lane(VN(engine, word), size, i ^ (container / size - 1)));
	return neon_write(engine, word, &result);
}

/* Lane @index of the two sources, the first followed by the second. */
static u64 joined_lane(const struct engine *engine, u32 word, unsigned int size,
		       unsigned int index)
{
	unsigned int lanes = (8U << IS_WHOLE(word)) / size;

	return a64_lane(index < lanes ? VN(engine, word) : VM(engine, word), size, index % lanes);
}

enum pmu_ext_stop a64_permute(struct engine *engine, u32 word, unsigned int op)
{
	unsigned int size = neon_size(word), lanes = neon_lanes(word, size);
	unsigned int kind = a64_field(word, 12, 2), second = a64_field(word, 14, 1);
	struct a64_vector result = {};

	if (!kind || !lanes)
		return PMU_EXT_STOP_UNSUPPORTED;
	for (unsigned int i = 0; i < lanes; i++) {
		const unsigned int unzip_transpose_zip[] = {
			[1] = 2 * i + second,
			i % 2 * lanes + i / 2 * 2 + second,
			i % 2 * lanes + i / 2 + second * lanes / 2,
		};

		a64_set_lane(&result, size, i,
			     joined_lane(engine, word, size, unzip_transpose_zip[kind]));
	}
	return neon_write(engine, word, &result);
}

enum pmu_ext_stop a64_extract_bytes(struct engine *engine, u32 word, unsigned int op)
{
	unsigned int first = a64_field(word, 11, 4), bytes = 8U << IS_WHOLE(word);
	struct a64_vector result = {};

	if (first >= bytes)
		return PMU_EXT_STOP_UNSUPPORTED;
	for (unsigned int i = 0; i < bytes; i++)
		a64_set_lane(&result, 1, i, joined_lane(engine, word, 1, first + i));
	return neon_write(engine, word, &result);
}

enum pmu_ext_stop a64_look_up(struct engine *engine, u32 word, unsigned int op)
{
	unsigned int last = a64_field(word, 13, 2);
	struct a64_vector result = {};

	for (unsigned int i = 0; i < 8U << IS_WHOLE(word); i++) {
		unsigned int index = a64_lane(VM(engine, word), 1, i);
		unsigned int reg = index / ARM64_NEON_SIZE;

		if (reg <= last)
			a64_set_lane(&result, 1, i,
				     a64_lane(&engine->z[(RN(word) + reg) % ARM64_NR_VECTORS], 1,
					      index % ARM64_NEON_SIZE));
		else if (word & BIT(12))
			a64_set_lane(&result, 1, i, a64_lane(VD(engine, word), 1, i));
	}
	return neon_write(engine, word, &result);
}

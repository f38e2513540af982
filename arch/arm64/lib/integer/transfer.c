// SPDX-License-Identifier: GPL-2.0
/* Loads and stores of one register or a pair, general or vector. */
#include "arch/arm64/lib/core/handlers.h"

#define IS_VECTOR(word)		((word) >> 26 & 1)

enum indexing { OFFSET, POST_INDEX, PRE_INDEX = 3 };

struct transfer {
	unsigned int size;		/* of each register's part, in bytes */
	unsigned int count;		/* 1 or 2; 0 for a prefetch */
	unsigned int signed_to;		/* a load extends the sign to this many bytes, if any */
	bool load;
	bool vector;
	u8 regs[2];
};

/* Room for a pair of the largest size that the bits can name, though it is unallocated. */
#define MAX_BYTES	(4 * ARM64_NEON_SIZE)

/* Returns which of its bytes are unknown. */
static u64 put_register(const struct engine *engine, const struct transfer *how, bool second,
			u8 *to)
{
	unsigned int reg = how->regs[second];

	if (how->vector) {
		memcpy(to, &engine->z[reg], ARM64_NEON_SIZE);
		return 0;
	}
	bytes_put64(to, a64_get(engine, reg));
	return a64_is_signed(engine, reg) ? a64_signed_bytes(engine) & low_bits(how->size) : 0;
}

static enum pmu_ext_stop store(struct engine *engine, const struct transfer *how, u64 addr)
{
	u8 bytes[MAX_BYTES];
	u64 unknown = put_register(engine, how, false, bytes);

	if (how->count == 2)
		unknown |= put_register(engine, how, true, bytes + how->size) << how->size;
	return memory_store_bytes(&engine->memory, addr, bytes, how->size * how->count, U64_MAX,
				  unknown);
}

/* Bits of @loaded beyond the transfer's size mean nothing. */
static u64 extended(const struct transfer *how, u64 loaded)
{
	if (how->signed_to)
		return as_signed(loaded, how->size) & size_mask(how->signed_to);
	return loaded & size_mask(min_t(u32, how->size, 8));
}

static void take_register(struct engine *engine, const struct transfer *how, bool second,
			  const u8 *from, bool is_signed)
{
	u64 value = extended(how, bytes_get64(from));
	unsigned int reg = how->regs[second];

	if (how->vector)
		a64_set_vector(engine, reg, value, how->size > 8 ? bytes_get64(from + 8) : 0);
	else
		a64_set_copy(engine, reg, value, is_signed);
}

/* Whether each register would get either no unknown byte, or a whole signed pointer. */
static bool are_signatures(const struct engine *engine, const struct transfer *how, u64 unknown)
{
	u64 one = a64_signed_bytes(engine);

	return !how->vector && how->size == 8 &&
	       (unknown == one || unknown == one << 8 || unknown == (one | one << 8));
}

static enum pmu_ext_stop load(struct engine *engine, const struct transfer *how, u64 addr)
{
	u8 bytes[MAX_BYTES] = {};
	enum pmu_ext_stop stop;
	u64 unknown;

	stop = memory_load_bytes(&engine->memory, addr, bytes, how->size * how->count, U64_MAX,
				 &unknown);
	if (stop)
		return stop;
	if (unknown && !are_signatures(engine, how, unknown))
		return PMU_EXT_STOP_UNKNOWN_VALUE;
	take_register(engine, how, false, bytes, unknown & 0xff);
	if (how->count == 2)
		take_register(engine, how, true, bytes + how->size, unknown >> 8);
	return PMU_EXT_STOP_NONE;
}

/* By value, so that its callers keep theirs in registers. */
static noinline enum pmu_ext_stop in_general(struct engine *engine, struct transfer how, u64 addr)
{
	return how.load ? load(engine, &how, addr) : store(engine, &how, addr);
}

/* These two serve general registers, if that needs nothing unusual. */
static __always_inline bool try_load(struct engine *engine, const struct transfer *how, u64 addr)
{
	unsigned int unused = 64 - how->size * 8;
	bool pair = how->count == 2;
	u64 first, second = 0;

	if (!memory_try_load(&engine->memory, addr, unused, &first) ||
	    (pair && !memory_try_load(&engine->memory, addr + how->size, unused, &second)))
		return false;
	a64_set(engine, how->regs[0], extended(how, first));
	if (pair)
		a64_set(engine, how->regs[1], extended(how, second));
	return true;
}

static __always_inline bool try_store(struct engine *engine, const struct transfer *how, u64 addr)
{
	unsigned int unused = 64 - how->size * 8;

	/* Within a line, a pair's second half cannot fail. */
	if (engine->signed_regs ||
	    addr % MEMORY_LINE_SIZE + how->size * how->count > MEMORY_LINE_SIZE)
		return false;
	return memory_try_store(&engine->memory, addr, unused, a64_get(engine, how->regs[0])) &&
	       (how->count == 1 || memory_try_store(&engine->memory, addr + how->size, unused,
						    a64_get(engine, how->regs[1])));
}

static __always_inline enum pmu_ext_stop transfer_at(struct engine *engine,
						     const struct transfer *how, u64 addr)
{
	addr = a64_untagged(addr);
	if (!how->count)
		return PMU_EXT_STOP_NONE;
	if (!how->vector &&
	    (how->load ? try_load(engine, how, addr) : try_store(engine, how, addr)))
		return PMU_EXT_STOP_NONE;
	return in_general(engine, *how, addr);
}

static __always_inline enum pmu_ext_stop transfer(struct engine *engine, u32 word,
						  const struct transfer *how, u64 offset,
						  enum indexing indexing)
{
	unsigned int rn = RN(word);
	u64 base = engine->x[rn];
	enum pmu_ext_stop stop;

	/* Writing back to a register that is also transferred is unpredictable. */
	if (indexing != OFFSET && !how->vector && rn != ARM64_SP &&
	    (rn == how->regs[0] || (how->count == 2 && rn == how->regs[1])))
		return PMU_EXT_STOP_UNSUPPORTED;
	if (how->count && a64_base_faults(engine, word))
		return PMU_EXT_STOP_FAULT;
	stop = transfer_at(engine, how, indexing == POST_INDEX ? base : base + offset);
	if (!stop && indexing != OFFSET)
		a64_set_or_sp(engine, rn, base + offset);
	return stop;
}

/* Reads the size and opc fields. False if they are unallocated. */
static __always_inline bool decode_single(u32 word, struct transfer *how)
{
	unsigned int size = 1U << (word >> 30), opc = a64_field(word, 22, 2);

	*how = (struct transfer){ size, 1, 0, opc, IS_VECTOR(word), { RD(word) } };
	if (opc < 2)
		return true;
	if (how->vector) {
		how->size = ARM64_NEON_SIZE;
		how->load = opc & 1;
		return size == 1;
	}
	how->signed_to = opc == 2 ? 8 : 4;
	how->count = size < 8;
	return opc == 2 || size < 4;
}

enum pmu_ext_stop a64_single_scaled(struct engine *engine, u32 word, unsigned int op)
{
	struct transfer how;

	if (!decode_single(word, &how))
		return PMU_EXT_STOP_UNSUPPORTED;
	return transfer(engine, word, &how, (u64)a64_field(word, 10, 12) * how.size, OFFSET);
}

enum pmu_ext_stop a64_single_indexed(struct engine *engine, u32 word, unsigned int op)
{
	unsigned int mode = a64_field(word, 10, 2);
	bool unprivileged = mode == 2;
	struct transfer how;

	if (!decode_single(word, &how) || (mode && !how.count) || (unprivileged && how.vector))
		return PMU_EXT_STOP_UNSUPPORTED;
	return transfer(engine, word, &how, a64_signed_field(word, 12, 9),
			unprivileged ? OFFSET : mode);
}

enum pmu_ext_stop a64_single_register(struct engine *engine, u32 word, unsigned int op)
{
	u64 index = a64_extend(a64_get(engine, RM(word)), a64_field(word, 13, 3));
	struct transfer how;

	if (!decode_single(word, &how))
		return PMU_EXT_STOP_UNSUPPORTED;
	return transfer(engine, word, &how, word & BIT(12) ? index * how.size : index, OFFSET);
}

enum pmu_ext_stop a64_load_literal(struct engine *engine, u32 word, unsigned int op)
{
	unsigned int opc = word >> 30;
	struct transfer how = { 4U << opc, opc < 3, 0, true, IS_VECTOR(word), { RD(word) } };

	if (how.vector && opc == 3)
		return PMU_EXT_STOP_UNSUPPORTED;
	if (!how.vector && opc == 2) {
		how.size = 4;
		how.signed_to = 8;
	}
	return transfer_at(engine, &how, engine->pc + a64_signed_field(word, 5, 19) * 4);
}

enum pmu_ext_stop a64_pair(struct engine *engine, u32 word, unsigned int op)
{
	unsigned int opc = word >> 30, mode = a64_field(word, 23, 2);
	struct transfer how = {
		.size = IS_VECTOR(word) ? 4U << opc : 4U << opc / 2,
		.count = 2,
		.signed_to = !IS_VECTOR(word) && opc == 1 ? 8 : 0,
		.load = word & BIT(22),
		.vector = IS_VECTOR(word),
		.regs = { RD(word), RA(word) },
	};

	if (opc == 3 || (how.signed_to && (!how.load || !mode)) ||
	    (how.load && RD(word) == RA(word)))
		return PMU_EXT_STOP_UNSUPPORTED;
	return transfer(engine, word, &how, a64_signed_field(word, 15, 7) * how.size,
			mode & 1 ? mode : OFFSET);
}

/* Whether a misaligned one faults is up to the CPU. */
static enum pmu_ext_stop transfer_aligned(struct engine *engine, u32 word,
					  const struct transfer *how, u64 offset)
{
	if ((engine->x[RN(word)] + offset) % how->size)
		return PMU_EXT_STOP_UNSUPPORTED;
	return transfer(engine, word, how, offset, OFFSET);
}

enum pmu_ext_stop a64_ordered(struct engine *engine, u32 word, unsigned int op)
{
	bool loads = word & (BIT(22) | BIT(29));
	const struct transfer how = { 1U << (word >> 30), 1, 0, loads, false, { RD(word) } };

	return transfer_aligned(engine, word, &how, 0);
}

enum pmu_ext_stop a64_ordered_unscaled(struct engine *engine, u32 word, unsigned int op)
{
	struct transfer how;

	if (!decode_single(word, &how) || !how.count)
		return PMU_EXT_STOP_UNSUPPORTED;
	return transfer_aligned(engine, word, &how, a64_signed_field(word, 12, 9));
}

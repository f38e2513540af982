// SPDX-License-Identifier: GPL-2.0
/* Exclusives and atomics. With memory as it stood, no other thread interferes. */
#include "arch/arm64/lib/core/handlers.h"

enum atomic_op { ADD, CLEAR, EOR, SET, SMAX, SMIN, UMAX, UMIN, SWAP };

/* One register's worth of memory, or a pair's. */
struct operand {
	u64 addr;
	unsigned int size;	/* of each */
	unsigned int count;
	u64 values[2];
};

static enum pmu_ext_stop locate(const struct engine *engine, u32 word, bool pair,
				struct operand *operand)
{
	*operand = (struct operand){
		.addr = a64_untagged(engine->x[RN(word)]),
		.size = pair ? 4U << a64_field(word, 30, 1) : 1U << (word >> 30),
		.count = 1 + pair,
	};
	if (a64_base_faults(engine, word))
		return PMU_EXT_STOP_FAULT;
	/* Whether a misaligned one faults is up to the CPU. */
	return operand->addr % (operand->size << pair) ? PMU_EXT_STOP_UNSUPPORTED :
							 PMU_EXT_STOP_NONE;
}

static enum pmu_ext_stop load(struct engine *engine, struct operand *operand, unsigned int kind)
{
	enum pmu_ext_stop stop;
	u8 bytes[16] = {};

	stop = memory_load_known(&engine->memory, operand->addr, bytes,
				 operand->size * operand->count, kind | MEMORY_LOCKED);
	operand->values[0] = bytes_get64(bytes) & size_mask(operand->size);
	operand->values[1] = bytes_get64(bytes + operand->size) & size_mask(operand->size);
	return stop;
}

/* An aligned pair lies in one line, so its second half cannot fail. */
static enum pmu_ext_stop store(struct engine *engine, const struct operand *operand,
			       unsigned int kind, u64 first, u64 second)
{
	enum pmu_ext_stop stop;

	stop = memory_store(&engine->memory, operand->addr, operand->size, kind, first);
	if (stop || operand->count == 1)
		return stop;
	return memory_store(&engine->memory, operand->addr + operand->size, operand->size,
			    MEMORY_QUIET, second);
}

enum pmu_ext_stop a64_load_exclusive(struct engine *engine, u32 word, unsigned int op)
{
	bool pair = word & BIT(21);
	struct operand operand;
	enum pmu_ext_stop stop;

	if (pair && RD(word) == RA(word))
		return PMU_EXT_STOP_UNSUPPORTED;
	stop = locate(engine, word, pair, &operand) ?: load(engine, &operand, MEMORY_LOAD);
	if (stop)
		return stop;
	engine->exclusive_addr = operand.addr;
	engine->exclusive_size = operand.size * operand.count;
	a64_set(engine, RD(word), operand.values[0]);
	if (pair)
		a64_set(engine, RA(word), operand.values[1]);
	return PMU_EXT_STOP_NONE;
}

enum pmu_ext_stop a64_store_exclusive(struct engine *engine, u32 word, unsigned int op)
{
	unsigned int status = RM(word);
	bool pair = word & BIT(21);
	struct operand operand;
	enum pmu_ext_stop stop = locate(engine, word, pair, &operand);

	if (status == RD(word) || (pair && status == RA(word)) ||
	    (status == RN(word) && status != ARM64_SP))
		return PMU_EXT_STOP_UNSUPPORTED;
	if (stop)
		return stop;
	/* If the tick came after the load it makes this fail, and that retry is not reported. */
	if (engine->exclusive_size != operand.size * operand.count ||
	    engine->exclusive_addr != operand.addr)
		return PMU_EXT_STOP_UNKNOWABLE;
	stop = store(engine, &operand, MEMORY_STORE | MEMORY_LOCKED, a64_get(engine, RD(word)),
		     a64_get(engine, RA(word)));
	if (stop)
		return stop;
	engine->exclusive_size = 0;
	a64_set(engine, status, 0);
	return PMU_EXT_STOP_NONE;
}

enum pmu_ext_stop a64_clear_exclusive(struct engine *engine, u32 word, unsigned int op)
{
	engine->exclusive_size = 0;
	return PMU_EXT_STOP_NONE;
}

enum pmu_ext_stop a64_compare_swap(struct engine *engine, u32 word, unsigned int op)
{
	unsigned int expected = RM(word), new = RD(word);
	bool pair = !(word & BIT(23));
	struct operand operand;
	enum pmu_ext_stop stop;
	u64 mask;

	if (pair && (expected | new) % 2)
		return PMU_EXT_STOP_UNSUPPORTED;
	if (pair && (a64_is_signed(engine, expected | 1) || a64_is_signed(engine, new | 1)))
		return PMU_EXT_STOP_UNKNOWN_VALUE;
	stop = locate(engine, word, pair, &operand) ?: load(engine, &operand, MEMORY_UPDATE);
	if (stop)
		return stop;
	mask = size_mask(operand.size);
	if (operand.values[0] == (a64_get(engine, expected) & mask) &&
	    (!pair || operand.values[1] == (a64_get(engine, expected | 1) & mask)))
		store(engine, &operand, MEMORY_QUIET, a64_get(engine, new),
		      a64_get(engine, new | 1));
	a64_set(engine, expected, operand.values[0]);
	if (pair)
		a64_set(engine, expected | 1, operand.values[1]);
	return PMU_EXT_STOP_NONE;
}

static u64 combine(enum atomic_op op, u64 old, u64 value, unsigned int size)
{
	switch (op) {
	case ADD:
		return old + value;
	case CLEAR:
		return old & ~value;
	case EOR:
		return old ^ value;
	case SET:
		return old | value;
	case SMAX:
	case SMIN:
		return (as_signed(old, size) > as_signed(value, size)) == (op == SMAX) ?
		       old : value;
	case UMAX:
	case UMIN:
		return (old > (value & size_mask(size))) == (op == UMAX) ? old : value;
	default:
		return value;
	}
}

enum pmu_ext_stop a64_atomic(struct engine *engine, u32 word, unsigned int op)
{
	struct operand operand;
	enum pmu_ext_stop stop;
	u64 new;

	stop = locate(engine, word, false, &operand) ?: load(engine, &operand, MEMORY_UPDATE);
	if (stop)
		return stop;
	new = combine(a64_field(word, 12, 4), operand.values[0], a64_get(engine, RM(word)),
		      operand.size);
	store(engine, &operand, MEMORY_QUIET, new, 0);
	a64_set(engine, RD(word), operand.values[0]);
	return PMU_EXT_STOP_NONE;
}

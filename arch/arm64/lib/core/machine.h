/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The state of the A64 engine, and what an instruction may do to it.
 *
 * An instruction that stops the window must have changed nothing. So it reads and
 * checks first, then stores to memory, and writes registers and flags last.
 */
#ifndef PMU_EXT_ARM64_MACHINE_H
#define PMU_EXT_ARM64_MACHINE_H

#include "arch/arm64/lib/arm64.h"
#include "arch/arm64/lib/core/cpu.h"
#include "arch/arm64/lib/decode/decode.h"
#include "kmod/lib/engine/budget.h"
#include "kmod/lib/engine/memory.h"

#define A64_N		8
#define A64_Z		4
#define A64_C		2
#define A64_V		1
#define A64_NZCV_SHIFT	28
/* SVE with longer vectors stops the window. No CPU has them. */
#define A64_MAX_VECTOR	64

struct a64_vector {
	u64 word[A64_MAX_VECTOR / 8];
};

struct engine {
	u64 x[32];		/* the last is SP */
	u64 pc;
	struct memory_page *code;	/* of the last instruction */
	u64 tpidr;
	u64 other_flags;
	/* A bit for each that the window signed. It holds the bare address: no code is computed. */
	u32 signed_regs;
	u8 nzcv;
	bool vectors_asked, vectors_known;
	u8 refusal;		/* enum pmu_ext_stop: why no instruction can run */

	/* Set by a branch. */
	u8 class;
	bool taken;
	u64 target;

	/* What the last load-exclusive marked; size 0 for nothing. */
	u64 exclusive_addr;
	unsigned int exclusive_size;

	struct engine_budget budget;
	struct a64_cpu cpu;
	struct engine_memory memory;

	u32 fpcr;
	u32 sve_size;		/* 0 if SVE is not live */
	u64 p[ARM64_NR_PREDICATES];
	struct a64_vector z[ARM64_NR_VECTORS];
	struct a64_decoder decoder;
};

static inline unsigned int a64_field(u32 word, unsigned int low, unsigned int width)
{
	return word >> low & ((1U << width) - 1);
}

static inline s64 a64_signed_field(u32 word, unsigned int low, unsigned int width)
{
	return sign_extend64(word >> low, width - 1);
}

/* The register fields, under the architecture's names. Rt is Rd, and Rt2 is Ra. */
#define RD(word)	a64_field(word, 0, 5)
#define RN(word)	a64_field(word, 5, 5)
#define RA(word)	a64_field(word, 10, 5)
#define RM(word)	a64_field(word, 16, 5)

/* Register 31 is zero here; engine->x[] gives SP for it. */
static inline u64 a64_get(const struct engine *engine, unsigned int reg)
{
	return reg == ARM64_SP ? 0 : engine->x[reg];
}

static inline void a64_set_or_sp(struct engine *engine, unsigned int reg, u64 value)
{
	engine->x[reg] = value;
	engine->signed_regs &= ~BIT(reg);
}

static inline void a64_set(struct engine *engine, unsigned int reg, u64 value)
{
	if (reg != ARM64_SP)
		a64_set_or_sp(engine, reg, value);
}

static inline bool a64_is_signed(const struct engine *engine, unsigned int reg)
{
	return engine->signed_regs >> reg & 1;
}

/* As a64_set(), for a value that may lack its signature. */
static inline void a64_set_copy(struct engine *engine, unsigned int reg, u64 value, bool is_signed)
{
	a64_set(engine, reg, value);
	engine->signed_regs |= (u32)(is_signed && reg != ARM64_SP) << reg;
}

static inline bool a64_condition(const struct engine *engine, unsigned int condition)
{
	/* For eq, cs, mi, vs, hi, ge, gt and al, a bit for each value of NZCV. */
	static const u16 holds[8] = {
		0xf0f0, 0xcccc, 0xff00, 0xaaaa, 0x0c0c, 0xaa55, 0x0a05, 0xffff
	};

	return condition == 15 || ((holds[condition / 2 % 8] >> engine->nzcv) ^ condition) & 1;
}

/* The CPU ignores the top byte of a user's address. */
static inline u64 a64_untagged(u64 addr)
{
	return sign_extend64(addr, 55);
}

/* The bytes that a signature reaches into. In memory they are unknown, but keep the address. */
static inline u64 a64_signed_bytes(const struct engine *engine)
{
	return GENMASK_ULL(6, __builtin_ctzll(engine->cpu.pac_mask | BIT_ULL(54)) / 8);
}

/* The bytes in an operand, by the instruction's sf bit. */
static inline unsigned int a64_width(u32 word)
{
	return word >> 31 ? 8 : 4;
}

/* An operand's low 8, 16, 32 or 64 bits, extended as an "option" field says. */
static inline u64 a64_extend(u64 value, unsigned int option)
{
	unsigned int size = 1U << option % 4;

	return option & 4 ? (u64)as_signed(value, size) : value & size_mask(size);
}

static inline u64 a64_reverse_bits(u64 value)
{
	value = (value & 0x5555555555555555) << 1 | (value >> 1 & 0x5555555555555555);
	value = (value & 0x3333333333333333) << 2 | (value >> 2 & 0x3333333333333333);
	value = (value & 0x0f0f0f0f0f0f0f0f) << 4 | (value >> 4 & 0x0f0f0f0f0f0f0f0f);
	return __builtin_bswap64(value);
}

static inline unsigned int a64_leading_zeros(u64 value, unsigned int size)
{
	return value ? __builtin_clzll(value) - (64 - size * 8) : size * 8;
}

/* The number that an immediate of eight bits stands for: a sign, an exponent, a fraction. */
static inline u64 a64_expand_float(u64 imm, unsigned int size)
{
	if (size == 4)
		return imm >> 7 << 31 | (imm & 0x40 ? 0x3e000000 : 0x40000000) | (imm & 0x3f) << 19;
	return imm >> 7 << 63 | (imm & 0x40 ? 0x3fc0ULL : 0x4000ULL) << 48 | (imm & 0x3f) << 48;
}

/* Linux has the CPU check that SP is aligned whenever it is a base. */
static inline bool a64_base_faults(const struct engine *engine, u32 word)
{
	return RN(word) == ARM64_SP && engine->x[ARM64_SP] % 16;
}

/* Fetches the thread's vector registers at first use. False if the host does not know them. */
bool a64_need_vectors(struct engine *engine);

/* @index modulo a power of two. The compiler would trust a branch before it, and drop that. */
static __always_inline unsigned int a64_within(unsigned int index, unsigned int size)
{
	asm("" : "+r"(index));
	return index % size;
}

/* Lane @index of @size bytes, a power of two up to 8. */
static inline u64 a64_lane(const struct a64_vector *vector, unsigned int size, unsigned int index)
{
	unsigned int offset = a64_within(index * size, A64_MAX_VECTOR);

	return vector->word[offset / 8] >> (offset % 8 * 8) & size_mask(size);
}

static inline void a64_set_lane(struct a64_vector *vector, unsigned int size, unsigned int index,
				u64 value)
{
	unsigned int offset = a64_within(index * size, A64_MAX_VECTOR), shift = offset % 8 * 8;
	u64 *word = &vector->word[offset / 8];

	*word ^= (*word ^ value << shift) & size_mask(size) << shift;
}

/* Every write but SVE's clears the rest of the register. */
static inline void a64_set_vector(struct engine *engine, unsigned int reg, u64 low, u64 high)
{
	engine->z[reg] = (struct a64_vector){ { low, high } };
}

#endif /* PMU_EXT_ARM64_MACHINE_H */

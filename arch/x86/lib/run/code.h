/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Instruction fetch, and the cache of translated code, which outlives windows.
 *
 * A block is the instructions in up to X86_BLOCK_BYTES of code, to the first branch that is
 * always taken. It is used only where the address and all of those bytes equal its own,
 * so changed code needs no invalidation. Blocks, uops and decoded instructions each lie in
 * a ring of their own, so that not even speculation can take one for another; the oldest
 * block makes room in all three.
 */
#ifndef PMU_EXT_X86_CODE_H
#define PMU_EXT_X86_CODE_H

#include "arch/x86/lib/core/machine.h"
#include "arch/x86/lib/run/shapes.h"

#define X86_BLOCK_BYTES		32
#define X86_BLOCK_UOPS		(X86_BLOCK_BYTES + 1)
#define X86_CODE_BLOCKS		2048
#define X86_CODE_UOPS		12288
#define X86_CODE_INSNS		512
#define X86_CODE_SLOTS		16384

/*
 * Little of the cache is near the CPU when a window begins, so blocks are found through
 * links, by which both a block and its uops can be fetched early and at once. A link is
 * only a guess. The uop that leaves a block has one in its imm, above a branch's length.
 */
#define X86_LINK_BLOCK_SHIFT	4
#define X86_LINK_UOP_SHIFT	16
#define X86_LINK_LEN_MASK	15

struct x86_block {
	u64 not_ip;		/* inverted, so that zeros match no address */
	u16 first_uop;
	u16 first_insn;		/* as x86_code.nr_insns counts */
	u32 successor;		/* a link to what ran after it last time */
	u64 bytes[X86_BLOCK_BYTES / 8];		/* from x86_block_offset() */
};

struct x86_code {
	struct x86_uop *next;			/* to run; its block is at X86_REG_BLOCK */
	struct memory_page *page;		/* of that block */
	struct x86_block *last;			/* that was entered */
	u64 owner;				/* of all that the cache holds */
	/* These three count on, and are taken modulo the size of their ring. */
	u32 nr_blocks;
	u32 nr_evicted;
	u16 nr_insns;
	u16 free_uop;
	u16 misses;				/* in this window */
	struct x86_uop outside;			/* an X86_UOP_END, for while no block runs */
	struct x86_uop single[2];		/* an instruction that is fetched each time */
	struct x86_insn single_insn;
	struct memory_page unchanging;		/* the page, for a block from copied lines */
	u16 slots[X86_CODE_SLOTS] __aligned(64);	/* by address: maybe its block */
	struct x86_block blocks[X86_CODE_BLOCKS];
	struct x86_insn insns[X86_CODE_INSNS];
	struct x86_uop uops[X86_CODE_UOPS + X86_BLOCK_UOPS];
	struct x86_shapes shapes;
};

/* All of an engine's memory. An instruction sees only the first part. */
struct x86_runner {
	struct engine engine;
	struct x86_code code;
};

static __always_inline struct x86_code *x86_code(struct engine *engine)
{
	return &container_of(engine, struct x86_runner, engine)->code;
}

/* Decides whether the engine runs @insn on this CPU, and adjusts it to what that makes of it. */
enum pmu_ext_stop x86_admit(const struct x86_cpu *cpu, struct x86_insn *insn);

/* Begins a window. If its owner is not the last one's, the cache is erased. */
void x86_code_reset(struct x86_code *code, u64 owner);

/* Translates the code at @ip, in x86_code.page, and leaves its first uop in x86_code.next. */
enum pmu_ext_stop x86_code_translate(struct engine *engine, u64 ip);

/* Decodes the next instruction, between runs. */
enum pmu_ext_stop x86_code_peek(struct engine *engine, struct x86_insn *insn);

/* engine_run(), while every general register is known; and whether or not. */
enum pmu_ext_stop x86_run(struct engine *engine, struct engine_branch_log *log);
enum pmu_ext_stop x86_run_past_unknowns(struct engine *engine, struct engine_branch_log *log);

/* Between runs. */
static inline void x86_code_resume_at(struct engine *engine, u64 ip)
{
	engine->gpr[X86_REG_IP] = ip;
	engine->gpr[X86_REG_BLOCK] = ip;
	x86_code(engine)->next = &x86_code(engine)->outside;
}

static __always_inline u16 *x86_code_slot(struct x86_code *code, u64 ip)
{
	return &code->slots[(ip + ip / X86_CODE_SLOTS * 1237) % X86_CODE_SLOTS];
}

/* Where in its page the bytes of a block begin: at @ip, or earlier so as to end with the page. */
static __always_inline size_t x86_block_offset(u64 ip)
{
	return at_most(ip % ENGINE_PAGE_SIZE, ENGINE_PAGE_SIZE - X86_BLOCK_BYTES);
}

static __always_inline const struct x86_insn *x86_uop_insn(const struct x86_code *code,
							   const struct x86_uop *uop)
{
	return uop == code->single ? &code->single_insn :
				     &code->insns[(u32)uop->imm % X86_CODE_INSNS];
}

static __always_inline struct x86_block *x86_link_block(struct x86_code *code, u32 link)
{
	return keep_pointer(&code->blocks[(link >> X86_LINK_BLOCK_SHIFT) % X86_CODE_BLOCKS]);
}

static __always_inline void x86_link_prefetch(struct x86_code *code, u32 link)
{
	const struct x86_uop *uop = code->uops + (link >> X86_LINK_UOP_SHIFT);
	const struct x86_block *block = x86_link_block(code, link);

	__builtin_prefetch(block);
	__builtin_prefetch(&block->bytes[ARRAY_SIZE(block->bytes) - 1]);
	__builtin_prefetch(uop);
	__builtin_prefetch(uop + 4);
}

/* The block that may be the one at @ip. Mends @link if that leads elsewhere. */
static __always_inline struct x86_block *x86_code_follow(struct x86_code *code, s32 *link, u64 ip)
{
	struct x86_block *block = x86_link_block(code, *link);

	__builtin_prefetch(&code->uops[(u32)*link >> X86_LINK_UOP_SHIFT]);
	if (unlikely(block->not_ip != ~ip)) {
		size_t number = *x86_code_slot(code, ip);

		block = &code->blocks[number];
		*link = (*link & X86_LINK_LEN_MASK) | number << X86_LINK_BLOCK_SHIFT |
			block->first_uop << X86_LINK_UOP_SHIFT;
	}
	code->last->successor = *link;
	x86_link_prefetch(code, block->successor);
	return block;
}

/* Whether a block stands for the code at @ip, whose @bytes begin at x86_block_offset(). */
static __always_inline bool x86_block_holds(const struct x86_block *block, const u8 *bytes, u64 ip)
{
	u64 difference = block->not_ip ^ ~ip;

#pragma GCC unroll 8
	for (size_t i = 0; i < ARRAY_SIZE(block->bytes); i++)
		difference |= block->bytes[i] ^ page_load64(bytes + i * 8);
	return !difference;
}

#endif /* PMU_EXT_X86_CODE_H */

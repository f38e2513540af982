/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Instruction fetch and translation.
 *
 * A window translates its code into uops, up to one branch at a time, and keeps
 * them for its own loops. Instructions with no shape take the decoder, whose results
 * are cached across windows and processes. An entry depends on its bytes alone and is
 * used only where the code equals them, so changed code needs no invalidation.
 */
#ifndef PMU_EXT_X86_CODE_H
#define PMU_EXT_X86_CODE_H

#include "arch/x86/lib/core/machine.h"
#include "arch/x86/lib/run/shapes.h"

#define X86_WINDOW_UOPS		256
#define X86_WINDOW_INSNS	64
#define X86_CODE_BUCKETS	256
#define X86_CACHE_BITS		10
#define X86_FETCH_SIZE		16

struct x86_decoded {
	u8 key[X86_FETCH_SIZE];
	u8 len;				/* of the instruction in key; 0 if empty */
	bool general;
	union {
		struct x86_uop uop;
		struct x86_insn insn;	/* if general */
	};
} __aligned(64);

struct x86_code {
	const struct x86_uop *next;		/* to run */
	unsigned int nr_uops;
	unsigned int nr_insns;
	u8 buckets[X86_CODE_BUCKETS];		/* by address: a uop that may be its own */
	/* Each run of uops ends in an X86_UOP_END. The first uop is always one. */
	struct x86_uop uops[X86_WINDOW_UOPS] __aligned(64);
	struct x86_insn insns[X86_WINDOW_INSNS];
	struct x86_shapes shapes;
	struct x86_decoded cache[1 << X86_CACHE_BITS];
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

static __always_inline u8 *x86_code_bucket(struct x86_code *code, u64 ip)
{
	return &code->buckets[(ip ^ ip >> 8) % X86_CODE_BUCKETS];
}

/* The uop for @ip if there is one, and otherwise an X86_UOP_END for it. */
static __always_inline const struct x86_uop *x86_code_find(struct x86_code *code, u64 ip)
{
	unsigned int index = *x86_code_bucket(code, ip);

	code->uops[0].ip = ip;
	return &code->uops[choose(code->uops[index].ip ^ ip, 0, index)];
}

/**
 * x86_admit() - Decide, once, whether the engine runs an instruction on this CPU.
 * @cpu: The CPU.
 * @insn: The instruction, which may be adjusted to what that CPU makes of it.
 *
 * Return: PMU_EXT_STOP_NONE, or why it always ends the window.
 */
enum pmu_ext_stop x86_admit(const struct x86_cpu *cpu, struct x86_insn *insn);

/**
 * x86_code_reset() - Forget all uops.
 * @code: The code.
 */
void x86_code_reset(struct x86_code *code);

/**
 * x86_code_invalidate() - Make all code be fetched again, as the window stores near some.
 * @memory: Of the engine. Only the kind of the uop that is running changes.
 */
void x86_code_invalidate(struct engine_memory *memory);

/**
 * x86_code_translate() - Translate on from where the uops end.
 * @engine: The engine.
 * @uop: An X86_UOP_END. Receives the uop for that address. Older ones may be recycled.
 *
 * Return: PMU_EXT_STOP_NONE, or why the window ends.
 */
enum pmu_ext_stop x86_code_translate(struct engine *engine, const struct x86_uop **uop);

#endif /* PMU_EXT_X86_CODE_H */

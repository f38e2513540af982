/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The state of the engine, and what an instruction may do to it. Private to the
 * engine's own files.
 *
 * An instruction that stops the window must have changed nothing. So it reads
 * and checks first, then stores to memory, and writes registers and flags last.
 */
#ifndef PMU_EXT_X86_MACHINE_H
#define PMU_EXT_X86_MACHINE_H

#include "arch/x86/lib/core/cpu.h"
#include "arch/x86/lib/core/flags.h"
#include "arch/x86/lib/core/vectors.h"
#include "arch/x86/lib/decode/decode.h"
#include "kmod/lib/engine/budget.h"
#include "kmod/lib/engine/memory.h"

/* The lowest address that is not a user's with four-level page tables. */
#define X86_USER_LIMIT	BIT_ULL(47)

/* What every window touches comes first, and close together. */
struct engine {
	/* During an instruction, X86_REG_IP holds the address of the next one. */
	u64 gpr[X86_NR_REGS];
	union {
		struct x86_flags flags;
		/* An instruction that leaves the flags alone writes the second. */
		struct x86_flags flag_slots[2];
	};
	u64 other_flags;	/* all but the arithmetic ones */
	u64 operand;		/* the address of r/m, between its load and its store */
	u64 loaded;		/* takes a value from the slow path, off the stack */
	struct engine_budget budget;
	u16 unknown_regs;	/* a bit for each; see run/unknown.c */
	u8 refusal;		/* enum pmu_ext_stop: why no instruction can run */
	bool taken;		/* set by a branch in x86_execute() */
	bool paused;		/* kernel code has run a pause */
	bool vectors_asked;
	bool vectors_known;
	struct x86_cpu cpu;
	struct engine_vectors vectors;
	struct x86_vec vec;
	struct engine_memory memory;
};

/**
 * x86_address() - The linear address of an instruction's memory operand.
 * @engine: The engine.
 * @insn: The instruction that is running.
 *
 * Return: The address, segment base included.
 */
static inline u64 x86_address(const struct engine *engine, const struct x86_insn *insn)
{
	u64 offset = engine->gpr[insn->base] + (engine->gpr[insn->index] << insn->scale) +
		     insn->disp;

	return engine->gpr[insn->segment] + (insn->flags & X86_INSN_ADDR32 ? (u32)offset : offset);
}

/**
 * x86_thread_vectors() - The thread's vector state, fetched on first use.
 * @engine: The engine.
 *
 * An instruction that loads the x87 state must update fcw and fsw here; an fcw
 * of 0 makes every later x87 instruction stop the window.
 *
 * Return: NULL if the host does not know it.
 */
static inline struct engine_vectors *x86_thread_vectors(struct engine *engine)
{
	struct engine_host *host = engine->memory.host;

	if (!engine->vectors_asked) {
		engine->vectors_asked = true;
		engine->vectors_known = host->vector_state(host, &engine->vectors);
	}
	return engine->vectors_known ? &engine->vectors : NULL;
}

#endif /* PMU_EXT_X86_MACHINE_H */

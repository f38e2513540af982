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

#include "arch/x86/lib/run/code.h"
#include "arch/x86/lib/core/cpu.h"
#include "arch/x86/lib/decode/decode.h"
#include "arch/x86/lib/core/flags.h"
#include "kmod/lib/engine/memory.h"
#include "arch/x86/lib/core/vectors.h"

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
	const struct x86_uop *uop;	/* the next one */
	u32 insns;
	u32 budget;		/* the most that insns may reach */
	u32 clock_due;		/* where the host is next asked for the time */
	u32 limit;		/* where the main loop pauses; at most those two */
	u8 refusal;		/* enum pmu_ext_stop: why no instruction can run */
	bool taken;		/* set by a branch in x86_execute() */
	bool vectors_asked;
	bool vectors_known;
	struct engine_host *host;
	struct x86_cpu cpu;
	struct engine_vectors vectors;
	struct x86_memory memory;
	struct x86_code code;
	struct x86_vec vec;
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
 * x86_load_bytes() - Load an operand, as the window's stores have left it.
 * @engine: The engine.
 * @addr: Linear address; the caller checks any alignment.
 * @buf: Receives @size bytes, with zeros for those that are not selected.
 * @size: 1 to 64.
 * @select: Bit n selects byte n; U64_MAX for all. A page with none is not touched.
 * @unknown: Receives a bit for each selected byte that is unknown.
 *
 * Return: PMU_EXT_STOP_NONE, or why the window ends.
 */
enum pmu_ext_stop x86_load_bytes(struct engine *engine, u64 addr, void *buf,
				 unsigned int size, u64 select, u64 *unknown);

/**
 * x86_store_bytes() - Store all selected bytes of an operand, or none.
 * @engine: The engine.
 * @addr: Linear address; the caller checks any alignment.
 * @buf: @size bytes.
 * @size: 1 to 64.
 * @select: Bit n selects byte n; U64_MAX for all. A page with none is not touched.
 * @unknown: A bit for each byte whose value is unknown.
 *
 * Return: PMU_EXT_STOP_NONE, or why the window ends.
 */
enum pmu_ext_stop x86_store_bytes(struct engine *engine, u64 addr, const void *buf,
				  unsigned int size, u64 select, u64 unknown);

/**
 * x86_store_prepare() - Make sure that no store within a range can stop the window.
 * @engine: The engine.
 * @addr: Linear address.
 * @size: In bytes.
 *
 * For an instruction that needs more than one x86_store_bytes().
 *
 * Return: PMU_EXT_STOP_NONE, or why the window ends.
 */
enum pmu_ext_stop x86_store_prepare(struct engine *engine, u64 addr, u64 size);

/**
 * x86_charge() - Count a slow instruction as several against the budget.
 * @engine: The engine.
 * @extra: How many more than one.
 *
 * Return: False if that does not fit: stop with PMU_EXT_STOP_BUDGET.
 */
bool x86_charge(struct engine *engine, u64 extra);

/* An instruction that takes more steps than this asks for the time itself. */
#define X86_CLOCK_STEPS	256

static inline bool x86_out_of_time(struct engine *engine)
{
	return engine->host->out_of_time && engine->host->out_of_time(engine->host);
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
struct engine_vectors *x86_thread_vectors(struct engine *engine);

#endif /* PMU_EXT_X86_MACHINE_H */

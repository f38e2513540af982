/* SPDX-License-Identifier: GPL-2.0 */
/* Runs SSE, AVX, AVX-512, the XSAVE family and x87. */
#ifndef PMU_EXT_X86_VEC_H
#define PMU_EXT_X86_VEC_H

#include "arch/x86/lib/core/machine.h"

/**
 * x86_vec_decode() - Check a vector instruction, and plan how to run it.
 * @cpu: The CPU, whose extensions decide what exists.
 * @insn: From x86_decode(). Its vec field receives the plan, and its registers,
 *        immediate and displacement are rewritten to suit, so call this once.
 *
 * Return: PMU_EXT_STOP_NONE, or why the instruction ends a window.
 */
enum pmu_ext_stop x86_vec_decode(const struct x86_cpu *cpu, struct x86_insn *insn);

/**
 * x86_vec_execute() - Run an instruction that x86_vec_decode() accepted.
 * @engine: The engine.
 * @insn: The instruction.
 *
 * Return: PMU_EXT_STOP_NONE, or why the window ends.
 */
enum pmu_ext_stop x86_vec_execute(struct engine *engine, const struct x86_insn *insn);

/**
 * x86_x87_exists() - Whether an x87 encoding is one that the engine knows.
 * @insn: The instruction.
 *
 * Return: False for reserved encodings, and for those that save or load the whole state.
 */
bool x86_x87_exists(const struct x86_insn *insn);

/* Runs an x87 instruction that exists. */
enum pmu_ext_stop x86_run_x87(struct engine *engine, const struct x86_insn *insn);

/**
 * vec_x87_execute() - Run an x87 instruction on known values, if that is possible.
 * @engine: The engine.
 * @insn: An instruction that exists.
 * @thread: The thread's state, with every x87 exception masked and none pending.
 * @stop: Receives PMU_EXT_STOP_NONE, or why the window ends.
 *
 * Return: False if the caller must run it, on a stack that is unknown.
 */
bool vec_x87_execute(struct engine *engine, const struct x86_insn *insn,
		     const struct engine_vectors *thread, enum pmu_ext_stop *stop);

#endif /* PMU_EXT_X86_VEC_H */

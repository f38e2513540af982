/* SPDX-License-Identifier: GPL-2.0 */
/*
 * An engine's vector state, for comparing it with a real CPU's.
 *
 * What the window has not touched comes from the host's vector_state(), as it
 * would for an instruction, so that image must still hold the window's start.
 */
#ifndef PMU_EXT_X86_VEC_INSPECT_H
#define PMU_EXT_X86_VEC_INSPECT_H

#include "arch/x86/lib/x86.h"

#define X86_NR_VECTORS		32
#define X86_NR_OPMASKS		8
#define X86_VECTOR_SIZE		64

/**
 * x86_engine_vector() - Read a whole zmm register.
 * @engine: The engine, running or stopped.
 * @reg: Below X86_NR_VECTORS. Parts that the CPU lacks read as zero.
 * @bytes: Receives X86_VECTOR_SIZE bytes.
 *
 * Return: A bit for each byte that is known.
 */
u64 x86_engine_vector(struct engine *engine, unsigned int reg, u8 *bytes);

/**
 * x86_engine_opmask() - Read an opmask register.
 * @engine: The engine, running or stopped.
 * @reg: Below X86_NR_OPMASKS.
 * @value: Receives it.
 *
 * Return: The bits of @value that are known.
 */
u64 x86_engine_opmask(struct engine *engine, unsigned int reg, u64 *value);

/**
 * x86_engine_mxcsr() - Read MXCSR.
 * @engine: The engine, running or stopped.
 * @value: Receives it.
 *
 * Return: The bits of @value that are known.
 */
u32 x86_engine_mxcsr(struct engine *engine, u32 *value);

#endif /* PMU_EXT_X86_VEC_INSPECT_H */

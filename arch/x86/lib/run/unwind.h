/* SPDX-License-Identifier: GPL-2.0 */
#ifndef PMU_EXT_X86_UNWIND_H
#define PMU_EXT_X86_UNWIND_H

#include "arch/x86/lib/engine.h"

/**
 * x86_unwind() - Follow frame pointers through memory as a window has left it.
 * @engine: The engine, whose buffered stores may hold the newest frames.
 * @regs: Where the chain starts.
 * @ips: Receives the ip, then the return addresses.
 * @max: Room in @ips.
 *
 * Return: How many were stored.
 */
unsigned int x86_unwind(struct x86_engine *engine, const struct x86_regs *regs, u64 *ips,
			unsigned int max);

#endif /* PMU_EXT_X86_UNWIND_H */

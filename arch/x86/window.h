/* SPDX-License-Identifier: GPL-2.0 */
/* The engine's host in the kernel: the interrupted thread's registers and memory. */
#ifndef PMU_EXT_X86_WINDOW_H
#define PMU_EXT_X86_WINDOW_H

#include <linux/ptrace.h>
#include <asm/tsc.h>

#include "arch/x86/lib/x86.h"
#include "kmod/lib/branch/balance.h"
#include "arch/x86/lib/core/xsave.h"

struct x86_window {
	/* Page pointers are in the direct map, so __pa() gives physical addresses. */
	struct engine_host host;
	struct engine *engine;
	struct engine_regs regs;	/* where the thread stands */
	struct lbr_balance balance;	/* outlives each window; shared by all events */

	unsigned int nr_pages;
	struct page *pages[ENGINE_MAX_PAGES];
	u8 xsave[X86_XSAVE_VECTOR_SIZE] __aligned(64);
	u8 engine_memory[] __aligned(64);
};

/**
 * x86_window_probe() - Learn what every window needs to know of this CPU.
 */
void x86_window_probe(void);

/**
 * x86_window_size() - Bytes that a window needs, its engine included.
 *
 * Return: A constant.
 */
size_t x86_window_size(void);

/**
 * x86_window_init() - Prepare one CPU's window.
 * @window: x86_window_size() bytes of zeros, aligned to 64.
 */
void x86_window_init(struct x86_window *window);

/**
 * x86_window_possible() - Whether an interrupt came from code that the engine can run.
 * @regs: The interrupted registers.
 *
 * Context: That interrupt.
 * Return: True for 64-bit user mode in a task that has its memory.
 */
bool x86_window_possible(struct pt_regs *regs);

/**
 * x86_window_open() - Point a window at the current thread.
 * @window: This CPU's window.
 * @regs: Registers for which x86_window_possible() holds.
 *
 * Context: Hard interrupt; interrupts stay off until x86_window_close().
 */
void x86_window_open(struct x86_window *window, const struct pt_regs *regs);

/**
 * x86_window_close() - Drop the references to every page that the window reached.
 * @window: An open window.
 *
 * Context: The interrupt that opened it.
 */
void x86_window_close(struct x86_window *window);

/**
 * x86_regs_export() - Copy the engine's registers into the kernel's layout.
 * @to: Its segment registers are left alone.
 * @from: The engine's.
 */
void x86_regs_export(struct pt_regs *to, const struct engine_regs *from);

#endif /* PMU_EXT_X86_WINDOW_H */

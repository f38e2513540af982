/* SPDX-License-Identifier: GPL-2.0 */
/* All that the module needs of an architecture, beside kmod/lib/engine.h. arch/NAME/ has it. */
#ifndef PMU_EXT_ARCH_H
#define PMU_EXT_ARCH_H

#include <linux/ptrace.h>

#include "kmod/lib/access/op.h"

struct ext_driver;

/* The neutral drivers and the architecture's own. Ends with NULL. */
extern struct ext_driver *const ext_drivers[];

/* Learn what every window needs to know of this CPU, once. */
void arch_probe(void);

/* The rate of the clock that stands in for cycles; 0 if there is none. */
unsigned int arch_cycles_khz(void);

/* One CPU's view of the interrupted thread. */
struct arch_window;

size_t arch_window_size(void);

/* True for an interrupt of user code that the engine can run, in a task that has its memory. */
bool arch_window_possible(struct pt_regs *regs);

/**
 * arch_window_open() - Show the engine the current thread.
 * @window: This CPU's: arch_window_size() bytes, aligned to 64, and zeros at first.
 * @regs: Registers for which arch_window_possible() holds.
 * @start: Receives them in the engine's layout.
 *
 * Context: Hard interrupt; interrupts stay off until arch_window_close().
 * Return: The host. Its page pointers are in the direct map.
 */
struct engine_host *arch_window_open(struct arch_window *window, const struct pt_regs *regs,
				     struct engine_regs *start);

/* Let go of every page that the window reached. */
void arch_window_close(struct arch_window *window);

/* Copy the engine's registers into the kernel's layout. Those that it lacks are left alone. */
void arch_regs_export(struct pt_regs *to, const struct engine_regs *from);

/* Have perf report the ip as exact. */
void arch_regs_mark_exact(struct pt_regs *regs);

/**
 * arch_calibrate_loads() - Find what a load from each cache level costs.
 * @classes: Receives the thresholds, which may be unusable.
 *
 * Context: May sleep.
 * Return: 0 or an errno.
 */
int arch_calibrate_loads(struct latency_classes *classes);

/* The time_load of a struct ibs_request, for a user address. Page faults must be disabled. */
int arch_time_load(u64 addr);

#define ARCH_RAW_OP_SIZE	72

/* Writes an op as this architecture's hardware would, for PERF_SAMPLE_RAW. Returns the size. */
size_t arch_raw_op(void *raw, const struct ibs_op *op, const struct ibs_request *request);

#endif /* PMU_EXT_ARCH_H */

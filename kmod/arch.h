/* SPDX-License-Identifier: GPL-2.0 */
/* All that the module needs of an architecture, beside kmod/lib/engine.h. arch/NAME/ has it. */
#ifndef PMU_EXT_ARCH_H
#define PMU_EXT_ARCH_H

#include <linux/ptrace.h>

#include "kmod/lib/access/op.h"

struct ext_driver;
struct page;

/* The neutral drivers and the architecture's own. Ends with NULL. */
extern struct ext_driver *const ext_drivers[];

/* Learn what every window needs to know of this CPU, once. */
void arch_probe(void);

/* The rate of the clock that stands in for cycles; 0 if there is none. */
unsigned int arch_cycles_khz(void);

/* True for an emulator that says so. Its clock tells nothing of the work that was done. */
bool arch_is_emulated(void);

/* True for an interrupt of user code that the engine can run, in a task that has its memory. */
bool arch_window_possible(struct pt_regs *regs);

/**
 * arch_page_get() - Find one of the current thread's pages, without faulting.
 * @addr: Any address that the thread chose.
 * @right: What the thread is about to do there.
 * @page: Receives its place in the direct map, and all that the thread may do there.
 * @held: Receives what to give to put_page() afterwards, or NULL if there is no need.
 *
 * Context: Interrupts off, in a task that has user memory.
 * Return: PMU_EXT_STOP_NONE, or why the page is out of reach.
 */
enum pmu_ext_stop arch_page_get(u64 addr, enum engine_page_right right, struct engine_page *page,
				struct page **held);

size_t arch_vectors_size(void);

/* The vector_state of a struct engine_host, by way of arch_vectors_size() bytes at @image. */
bool arch_vectors_save(void *image, struct engine_vectors *state);

/* Where the current thread stands, given registers for which arch_window_possible() holds. */
void arch_regs_import(struct engine_regs *to, const struct pt_regs *from);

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

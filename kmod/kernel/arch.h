/* SPDX-License-Identifier: GPL-2.0 */
/* What windows in the kernel need of an architecture. arch/NAME/kernel/ has it. */
#ifndef PMU_EXT_KERNEL_ARCH_H
#define PMU_EXT_KERNEL_ARCH_H

#include "kmod/kernel.h"
#include "kmod/kernel/changes.h"

/* What this CPU's page tables say of an address. */
struct kernel_mapping {
	unsigned long pfn;
	unsigned int rights;	/* enum engine_page_right, for whoever may reach it at all */
	bool user;		/* the page is one of user space */
	bool writable;		/* but perhaps for a protection key */
	bool write_back;
};

/**
 * arch_kernel_translate() - Walk this CPU's page tables, while others may change or free them.
 * @addr: Any address, of either half.
 * @mapping: Receives the answer, which may be out of date at once.
 *
 * Context: Interrupts off. It reads only frames of ram_has().
 * Return: PMU_EXT_STOP_NONE, or why there is no page.
 */
enum pmu_ext_stop arch_kernel_translate(u64 addr, struct kernel_mapping *mapping);

/* Whether kernel code must open user memory before it can touch it. */
bool arch_kernel_guards_user(void);

/* Whether interrupts were on at @regs, and whether only just. */
enum ext_kernel_tick arch_kernel_tick_kind(struct pt_regs *regs);

/* Adds what entering the interrupt has changed. */
void arch_kernel_changes(struct tick_changes *changes, const struct pt_regs *regs);

/* Adds the return addresses above @regs, by the kernel's own unwinder. */
void arch_kernel_callers(struct engine_callers *callers, struct pt_regs *regs);

#endif /* PMU_EXT_KERNEL_ARCH_H */

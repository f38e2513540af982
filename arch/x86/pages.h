/* SPDX-License-Identifier: GPL-2.0 */
#ifndef PMU_EXT_X86_PAGES_H
#define PMU_EXT_X86_PAGES_H

#include "arch/x86/lib/x86.h"

struct page;

/**
 * x86_page_get() - Take a reference to one of the current thread's pages, without faulting.
 * @addr: Any address that the thread chose.
 * @right: What the thread is about to do there.
 * @page: Receives the page, to be dropped with put_page().
 * @rights: Receives all that the thread may do there without a fault.
 *
 * Context: Interrupts off, in a task that has user memory.
 * Return: PMU_EXT_STOP_NONE, or why the page is out of reach.
 */
enum pmu_ext_stop x86_page_get(u64 addr, enum engine_page_right right, struct page **page,
			       unsigned int *rights);

#endif /* PMU_EXT_X86_PAGES_H */

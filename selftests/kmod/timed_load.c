// SPDX-License-Identifier: GPL-2.0
/*
 * Times loads at user addresses, as ext_ibs does only where calibration finds
 * caches, which it never does under QEMU. Loading it is the test.
 */
#include <linux/module.h>
#include <linux/sched.h>
#include <linux/uaccess.h>

#include "arch/x86/lib/formats/ibs_timing.c"
#include "kmod/lib/access/latency.c"

/* Without its fixup, or without leave from SMAP, the load is an oops. */
static bool leaves_smap_on(u64 addr)
{
	unsigned long flags;

	local_irq_disable();
	pagefault_disable();
	ibs_time_load(addr);
	local_save_flags(flags);
	pagefault_enable();
	local_irq_enable();
	return !(flags & X86_EFLAGS_AC);
}

static int __init timed_load_init(void)
{
	const u64 resident = current->mm->arg_start, unmapped = PAGE_SIZE;

	return leaves_smap_on(resident) && leaves_smap_on(unmapped) ? 0 : -EINVAL;
}
module_init(timed_load_init);

static void __exit timed_load_exit(void)
{
}
module_exit(timed_load_exit);

MODULE_DESCRIPTION("Test of the timed loads of pmu_ext");
MODULE_LICENSE("GPL");

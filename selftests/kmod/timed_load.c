// SPDX-License-Identifier: GPL-2.0
/*
 * Times loads at user addresses, as ext_ibs does only where calibration finds
 * caches, which it never does under QEMU. Loading it is the test.
 */
#include <linux/hw_breakpoint.h>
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

static void count_hit(struct perf_event *event, struct perf_sample_data *data, struct pt_regs *regs)
{
	atomic_inc(event->overflow_handler_context);
}

/* The plain load shows that the watchpoint works, and is armed again. */
static bool passes_watchpoints(u64 addr)
{
	atomic_t hits = ATOMIC_INIT(0);
	struct perf_event_attr attr;
	struct perf_event *watch;
	bool passed;
	u8 byte;

	hw_breakpoint_init(&attr);
	attr.bp_addr = addr;
	attr.bp_len = HW_BREAKPOINT_LEN_1;
	attr.bp_type = HW_BREAKPOINT_RW;
	watch = register_user_hw_breakpoint(&attr, count_hit, &hits, current);
	if (IS_ERR(watch))
		return false;

	passed = leaves_smap_on(addr) && !atomic_read(&hits) &&
		 !copy_from_user(&byte, u64_to_user_ptr(addr), 1) && atomic_read(&hits);
	unregister_hw_breakpoint(watch);
	return passed;
}

static int __init timed_load_init(void)
{
	const u64 resident = current->mm->arg_start, unmapped = PAGE_SIZE;

	if (!leaves_smap_on(resident) || !leaves_smap_on(unmapped))
		return -EINVAL;
	return passes_watchpoints(resident) ? 0 : -EDOM;
}
module_init(timed_load_init);

static void __exit timed_load_exit(void)
{
}
module_exit(timed_load_exit);

MODULE_DESCRIPTION("Test of the timed loads of pmu_ext");
MODULE_LICENSE("GPL");

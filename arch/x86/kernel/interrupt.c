// SPDX-License-Identifier: GPL-2.0
/* What the tick's interrupt has done to the kernel code that it interrupted. */
#include "kmod/compat.h"

#include <linux/sched/task_stack.h>
#include <linux/uaccess.h>
#include <asm/irq_regs.h>
#include <asm/unwind.h>
#include <xen/xen.h>

#include "kmod/kernel/arch.h"
#include "kmod/lib/engine/callers.h"

#define NEAR_WORDS	8

/* In words from the preempt count. */
static int irq_count_place;

/*
 * Before Linux 5.12, a softirq asks irq_count whether it is on the interrupt stack already.
 * That is not exported, but is defined beside the preempt count, and is -1 outside interrupts.
 */
static bool find_irq_count(void)
{
	unsigned int found = 0;
	int place = 0;
	u32 word;

	preempt_disable();
	for (int i = -NEAR_WORDS; i <= NEAR_WORDS; i++) {
		if (!get_kernel_nofault(word, compat_preempt_count_ptr() + i) && word == U32_MAX) {
			place = i;
			found++;
		}
	}
	preempt_enable();
	if (found == 1)
		WRITE_ONCE(irq_count_place, place);
	return found == 1;
}

enum pmu_ext_kernel_windows arch_kernel_support(void)
{
	/* A read of a shared or unaccepted page would raise an exception that has no fixup. */
	if (compat_is_confidential_guest())
		return PMU_EXT_KERNEL_WINDOWS_CONFIDENTIAL;
	/* Its page tables hold the machine's frame numbers, and its flags are not the CPU's. */
	if (xen_pv_domain())
		return PMU_EXT_KERNEL_WINDOWS_XEN_PV;
	/* Its task switch asks whether the interrupt stack is in use, which cannot be corrected. */
	if (IS_ENABLED(CONFIG_DEBUG_ENTRY))
		return PMU_EXT_KERNEL_WINDOWS_UNSUPPORTED;
	if (COMPAT_HAS_IRQ_COUNT && !find_irq_count())
		return PMU_EXT_KERNEL_WINDOWS_UNSUPPORTED;
	return PMU_EXT_KERNEL_WINDOWS_ON;
}

static void hide_dead_stacks(struct tick_changes *changes, const void *sp)
{
	const void *bottom = end_of_stack(current) + 1, *ours = __builtin_frame_address(0);
	const void *our_top = sp;

	/* There is no red zone. Otherwise this is a softirq, whose stack the tick shares. */
	if (object_is_on_stack((void *)sp)) {
		changes_hide(changes, bottom, sp - bottom);
		our_top = PTR_ALIGN(ours, PAGE_SIZE);
	}
	if (our_top > ours && our_top - ours < IRQ_STACK_SIZE && !object_is_on_stack((void *)ours))
		changes_hide(changes, ours - PAGE_SIZE, our_top - ours + PAGE_SIZE);
}

/* hardirq_stack_inuse is read only on entry to an interrupt, which no window runs. */
void arch_kernel_changes(struct tick_changes *changes, const struct pt_regs *regs)
{
	const u32 *count = compat_preempt_count_ptr();
	const u64 *call_depth = compat_call_depth_ptr();

	changes_correct(changes, count, READ_ONCE(*count) - HARDIRQ_OFFSET);
	/* That bit is inverted, and lies in the count's last word. */
	if (will_be_preempted())
		changes_correct(changes, count + (PREEMPT_NEED_RESCHED > U32_MAX), BIT(31));
	changes_hide(changes, this_cpu_ptr(&__irq_regs), sizeof(struct pt_regs *));
	hide_dead_stacks(changes, (const void *)regs->sp);
	if (call_depth)
		changes_hide(changes, call_depth, sizeof(*call_depth));
	if (COMPAT_HAS_IRQ_COUNT)
		changes_hide(changes, count + READ_ONCE(irq_count_place), sizeof(u32));
}

void arch_kernel_callers(struct engine_callers *callers, struct pt_regs *regs)
{
	struct unwind_state state;

	for (unwind_start(&state, current, regs, NULL); !unwind_done(&state);
	     unwind_next_frame(&state)) {
		unsigned long ip = unwind_get_return_address(&state);

		if (!ip || !callers_add_older(callers, ip))
			break;
	}
}

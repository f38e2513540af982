// SPDX-License-Identifier: GPL-2.0
/* Shows the engine the interrupted thread, and changes nothing in it. */
#include "kmod/compat.h"

#include <linux/mm.h>
#include <linux/nospec.h>
#include <linux/sched.h>
#include <asm/cpufeature.h>
#include <asm/fsgsbase.h>

#include "arch/x86/lib/core/xsave.h"
#include "arch/x86/pages.h"
#include "kmod/arch.h"

struct arch_window {
	struct engine_host host;
	unsigned int nr_pages;
	struct page *pages[ENGINE_MAX_PAGES];
	u8 xsave[X86_XSAVE_VECTOR_SIZE] __aligned(64);
};

static struct x86_xsave_layout xsave_layout __ro_after_init;

/* Where struct pt_regs keeps each of the engine's registers. */
static const u8 gpr_offsets[X86_NR_GPRS] = {
	[X86_RAX] = offsetof(struct pt_regs, ax),
	[X86_RCX] = offsetof(struct pt_regs, cx),
	[X86_RDX] = offsetof(struct pt_regs, dx),
	[X86_RBX] = offsetof(struct pt_regs, bx),
	[X86_RSP] = offsetof(struct pt_regs, sp),
	[X86_RBP] = offsetof(struct pt_regs, bp),
	[X86_RSI] = offsetof(struct pt_regs, si),
	[X86_RDI] = offsetof(struct pt_regs, di),
	[X86_R8]  = offsetof(struct pt_regs, r8),
	[X86_R9]  = offsetof(struct pt_regs, r9),
	[X86_R10] = offsetof(struct pt_regs, r10),
	[X86_R11] = offsetof(struct pt_regs, r11),
	[X86_R12] = offsetof(struct pt_regs, r12),
	[X86_R13] = offsetof(struct pt_regs, r13),
	[X86_R14] = offsetof(struct pt_regs, r14),
	[X86_R15] = offsetof(struct pt_regs, r15),
};

static enum pmu_ext_stop map_page(struct engine_host *host, u64 addr, enum engine_page_right right,
				  struct engine_page *mapped)
{
	struct arch_window *window = container_of(host, struct arch_window, host);
	enum pmu_ext_stop stop;
	struct page *page;

	if (window->nr_pages >= ENGINE_MAX_PAGES)
		return PMU_EXT_STOP_PAGES_FULL;

	stop = x86_page_get(addr, right, &page, &mapped->rights);
	if (stop)
		return stop;

	window->pages[array_index_nospec(window->nr_pages, ENGINE_MAX_PAGES)] = page;
	window->nr_pages++;
	mapped->bytes = page_address(page);
	return PMU_EXT_STOP_NONE;
}

/*
 * Saving only reads the registers and raises no floating-point exception, so it needs
 * no kernel_fpu_begin(), which would make the thread reload them all.
 */
static bool vector_state(struct engine_host *host, struct engine_vectors *state)
{
	struct arch_window *window = container_of(host, struct arch_window, host);
	size_t size = sizeof(window->xsave);

	/* Some other handler in this same interrupt has used the registers. */
	if (test_thread_flag(TIF_NEED_FPU_LOAD))
		return false;

	if (cpu_feature_enabled(X86_FEATURE_XSAVEC)) {
		asm volatile("xsavec64 %0" : "+m" (window->xsave)
			     : "a" (X86_XSAVE_VECTOR_MASK), "d" (0));
	} else if (cpu_feature_enabled(X86_FEATURE_XSAVE)) {
		asm volatile("xsave64 %0" : "+m" (window->xsave)
			     : "a" (X86_XSAVE_VECTOR_MASK), "d" (0));
	} else {
		asm volatile("fxsave64 %0" : "+m" (window->xsave));
		size = X86_FXSAVE_SIZE;
	}
	return x86_xsave_parse(&xsave_layout, window->xsave, size, state);
}

void arch_probe(void)
{
	x86_xsave_probe(&xsave_layout);
}

size_t arch_window_size(void)
{
	return sizeof(struct arch_window);
}

bool arch_window_possible(struct pt_regs *regs)
{
	return user_mode(regs) && user_64bit_mode(regs) && current->mm &&
	       !(current->flags & (PF_EXITING | PF_KTHREAD));
}

struct engine_host *arch_window_open(struct arch_window *window, const struct pt_regs *regs,
				     struct engine_regs *start)
{
	for (unsigned int reg = 0; reg < X86_NR_GPRS; reg++)
		start->gpr[reg] = *(const unsigned long *)((const u8 *)regs + gpr_offsets[reg]);
	start->ip = regs->ip;
	start->flags = regs->flags;

	/* A thread can change both bases unseen, so the copies in its task may be stale. */
	start->base[X86_FS] = x86_fsbase_read_cpu();
	start->base[X86_GS] = compat_read_msr(MSR_KERNEL_GS_BASE);

	window->host.map_page = map_page;
	window->host.vector_state = vector_state;
	window->host.observe = NULL;
	window->host.shadow_stack = compat_has_shadow_stack(current);
	return &window->host;
}

void arch_window_close(struct arch_window *window)
{
	while (window->nr_pages)
		put_page(window->pages[--window->nr_pages]);
}

void arch_regs_export(struct pt_regs *to, const struct engine_regs *from)
{
	for (unsigned int reg = 0; reg < X86_NR_GPRS; reg++)
		*(unsigned long *)((u8 *)to + gpr_offsets[reg]) = from->gpr[reg];
	to->ip = from->ip;
	to->flags = from->flags;
}

void arch_regs_mark_exact(struct pt_regs *regs)
{
	regs->flags |= PERF_EFLAGS_EXACT;
}

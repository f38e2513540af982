// SPDX-License-Identifier: GPL-2.0
/* Shows the engine the interrupted thread's registers, and changes none. */
#include "kmod/compat.h"

#include <linux/sched.h>
#include <asm/cpufeature.h>
#include <asm/fsgsbase.h>

#include "arch/x86/lib/core/xsave.h"
#include "kmod/arch.h"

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

/*
 * Saving only reads the registers and raises no floating-point exception, so it needs
 * no kernel_fpu_begin(), which would make the thread reload them all.
 */
bool arch_vectors_save(void *image, struct engine_vectors *state)
{
	u8 (*xsave)[X86_XSAVE_VECTOR_SIZE] = image;
	size_t size = sizeof(*xsave);

	/* Some other handler in this same interrupt has used the registers. */
	if (test_thread_flag(TIF_NEED_FPU_LOAD))
		return false;

	if (cpu_feature_enabled(X86_FEATURE_XSAVEC)) {
		asm volatile("xsavec64 %0" : "+m" (*xsave)
			     : "a" (X86_XSAVE_VECTOR_MASK), "d" (0));
	} else if (cpu_feature_enabled(X86_FEATURE_XSAVE)) {
		asm volatile("xsave64 %0" : "+m" (*xsave)
			     : "a" (X86_XSAVE_VECTOR_MASK), "d" (0));
	} else {
		asm volatile("fxsave64 %0" : "+m" (*xsave));
		size = X86_FXSAVE_SIZE;
	}
	return x86_xsave_parse(&xsave_layout, image, size, state);
}

void arch_probe(void)
{
	x86_xsave_probe(&xsave_layout);
}

size_t arch_vectors_size(void)
{
	return X86_XSAVE_VECTOR_SIZE;
}

bool arch_window_possible(struct pt_regs *regs)
{
	return user_mode(regs) && user_64bit_mode(regs) && current->mm &&
	       !(current->flags & (PF_EXITING | PF_KTHREAD));
}

void arch_regs_import(struct engine_regs *to, const struct pt_regs *from)
{
	for (unsigned int reg = 0; reg < X86_NR_GPRS; reg++)
		to->gpr[reg] = *(const unsigned long *)((const u8 *)from + gpr_offsets[reg]);
	to->ip = from->ip;
	to->flags = from->flags;

	/* A thread can change both bases unseen, so the copies in its task may be stale. */
	to->base[X86_FS] = x86_fsbase_read_cpu();
	to->base[X86_GS] = user_mode((struct pt_regs *)from) ? compat_read_msr(MSR_KERNEL_GS_BASE) :
							       this_cpu_read(this_cpu_off);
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

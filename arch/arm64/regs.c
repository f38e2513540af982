// SPDX-License-Identifier: GPL-2.0
/* Shows the engine the interrupted thread's registers, and changes none. */
#include <linux/sched.h>
#include <asm/cpufeature.h>
#include <asm/fpsimd.h>

#include "arch/arm64/lib/core/machine.h"
#include "kmod/arch.h"

/* Its name takes an assembler option that the kernel is built without. */
#define FPCR_REGISTER	sys_reg(3, 3, 4, 4, 0)

#define EACH_PREDICATE	".irp n, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15\n"
#define EACH_VECTOR	".irp n, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, " \
			"16, 17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30, 31\n"

/* Registers follow each other with no gap, whatever their length. */
struct vector_image {
	u8 z[ARM64_NR_VECTORS * A64_MAX_VECTOR];
	u8 p[ARM64_NR_PREDICATES * A64_MAX_VECTOR / 8];
};

static void save_neon(struct vector_image *image)
{
	asm volatile(".arch_extension fp\n"
		     EACH_VECTOR "str q\\n, [%0, #\\n * 16]\n.endr"
		     : : "r" (image->z) : "memory");
}

static void save_sve(struct vector_image *image)
{
	asm volatile(".arch_extension sve\n"
		     EACH_VECTOR "str z\\n, [%0, #\\n, mul vl]\n.endr\n"
		     EACH_PREDICATE "str p\\n, [%1, #\\n, mul vl]\n.endr"
		     : : "r" (image->z), "r" (image->p) : "memory");
}

/* 0 without TIF_SVE: the CPU then holds only NEON's part, and perhaps another thread's rest. */
static unsigned long live_sve_size(void)
{
	unsigned long size = 0;

	if (system_supports_sve() && test_thread_flag(TIF_SVE))
		asm volatile(".arch_extension sve\nrdvl %0, #1" : "=r" (size));
	return size;
}

/* There NEON's instructions may trap, and SVE's have another length. */
static bool is_streaming(void)
{
	return system_supports_sme() && (read_sysreg_s(SYS_SVCR) & SVCR_SM_MASK);
}

/* Saving only reads the registers, so it needs no kernel_neon_begin(), which no interrupt has. */
bool arch_vectors_save(void *image, struct engine_vectors *state)
{
	struct vector_image *saved = image;
	unsigned long size;

	if (!system_supports_fpsimd() || test_thread_flag(TIF_FOREIGN_FPSTATE) || is_streaming())
		return false;

	size = live_sve_size();
	if (size && size <= A64_MAX_VECTOR) {
		save_sve(saved);
		*state = (struct engine_vectors){ .z = saved->z, .p = saved->p, .size = size };
	} else {
		save_neon(saved);
		*state = (struct engine_vectors){ .z = saved->z, .size = ARM64_NEON_SIZE };
		if (system_supports_sve())
			state->idle_size = thread_get_sve_vl(&current->thread);
	}
	state->fpcr = read_sysreg_s(FPCR_REGISTER);
	return true;
}

/* Each engine asks the CPU for itself. */
void arch_probe(void)
{
}

size_t arch_vectors_size(void)
{
	return sizeof(struct vector_image);
}

bool arch_window_possible(struct pt_regs *regs)
{
	return user_mode(regs) && !(regs->pstate & PSR_MODE32_BIT) && current->mm &&
	       !(current->flags & (PF_EXITING | PF_KTHREAD));
}

void arch_regs_import(struct engine_regs *to, const struct pt_regs *from)
{
	memcpy(to->gpr, from->regs, sizeof(from->regs));
	to->gpr[ARM64_SP] = from->sp;
	to->ip = from->pc;
	to->flags = from->pstate;
	/* A thread can change it unseen, so the copy in its task may be stale. */
	to->base[0] = read_sysreg(tpidr_el0);
}

void arch_regs_export(struct pt_regs *to, const struct engine_regs *from)
{
	memcpy(to->regs, from->gpr, sizeof(to->regs));
	to->sp = from->gpr[ARM64_SP];
	to->pc = from->ip;
	to->pstate = from->flags;
}

/* arm64's perf_misc_flags() never says so. */
void arch_regs_mark_exact(struct pt_regs *regs)
{
}

// SPDX-License-Identifier: GPL-2.0
#include <elf.h>
#include <linux/audit.h>

#include "user/arch/arm64/sve.h"
#include "user/lib/inprocess/arch.h"

#define RESTORER_FLAG	0x04000000
#define HWCAP2_TAGGING	BIT(18)
#define SVC_MASK	0xffe0001f
#define SVC		0xd4000001
#define SVE_STREAMING	1

/* Older headers have no name for the flags. */
struct sve_record {
	struct _aarch64_ctx head;
	u16 length, flags;
};

const struct arch_abi arch_abi = { EM_AARCH64, AUDIT_ARCH_AARCH64, .smallest_stack = 5120 };

static bool has_tagging;

long arch_syscall(long nr, long a, long b, long c, long d, long e, long f)
{
	register long x0 asm("x0") = a, x1 asm("x1") = b, x2 asm("x2") = c, x3 asm("x3") = d;
	register long x4 asm("x4") = e, x5 asm("x5") = f, x8 asm("x8") = nr;

	asm volatile("svc #0"
		     : "+r" (x0)
		     : "r" (x1), "r" (x2), "r" (x3), "r" (x4), "r" (x5), "r" (x8)
		     : "memory");
	return x0;
}

asm(".pushsection .text\n"
"	.balign 4\n"
"	.globl arch_call_on_stack\n"
"	.hidden arch_call_on_stack\n"
"	.type arch_call_on_stack, %function\n"
"arch_call_on_stack:\n"
"	.cfi_startproc\n"
"	stp x29, x30, [sp, #-16]!\n"
"	.cfi_def_cfa_offset 16\n"
"	.cfi_offset x29, -16\n"
"	.cfi_offset x30, -8\n"
"	mov x29, sp\n"
"	.cfi_def_cfa_register x29\n"
"	mov sp, x2\n"
"	blr x1\n"
"	mov sp, x29\n"
"	ldp x29, x30, [sp], #16\n"
"	.cfi_def_cfa sp, 0\n"
"	.cfi_restore x29\n"
"	.cfi_restore x30\n"
"	ret\n"
"	.cfi_endproc\n"
"	.size arch_call_on_stack, . - arch_call_on_stack\n"
".popsection");

/* The vDSO has the restorer. */
long arch_sigaction(int number, const struct arch_sigaction *action, struct arch_sigaction *old)
{
	struct arch_sigaction plain;

	if (action) {
		plain = *action;
		plain.flags &= ~RESTORER_FLAG;
	}
	return sys(SYS_rt_sigaction, number, action ? &plain : NULL, old, sizeof(plain.mask));
}

void arch_context_init(unsigned long hwcap2)
{
	has_tagging = hwcap2 & HWCAP2_TAGGING;
}

bool arch_context_regs(const ucontext_t *context, struct engine_regs *regs)
{
	const mcontext_t *saved = &context->uc_mcontext;

	*regs = (struct engine_regs){
		.ip = saved->pc,
		.flags = saved->pstate,
		.base = { (uintptr_t)__builtin_thread_pointer() },
		.gpr[ARM64_SP] = saved->sp,
	};
	memcpy(regs->gpr, saved->regs, sizeof(saved->regs));
	return true;
}

/* A window reads with bare addresses, which tagged memory would refuse. */
void arch_context_open_memory(void)
{
	/* MSR TCO, #1 */
	if (has_tagging)
		asm volatile(".inst 0xd503419f" : : : "memory");
}

static const void *find_record(const ucontext_t *context, u32 magic)
{
	const struct _aarch64_ctx *record = (const void *)context->uc_mcontext.__reserved;

	while (record->magic && record->magic != magic) {
		if (record->magic == EXTRA_MAGIC)
			record = (const void *)((const struct extra_context *)record)->datap;
		else
			record = (const void *)record + record->size;
	}
	return record->magic ? record : NULL;
}

bool arch_context_vectors(const ucontext_t *context, struct engine_vectors *state)
{
	const struct fpsimd_context *neon = find_record(context, FPSIMD_MAGIC);
	const struct sve_record *sve = find_record(context, SVE_MAGIC);

	if (!neon || (sve && sve->flags & SVE_STREAMING))
		return false;
	*state = (struct engine_vectors){
		.z = (const u8 *)neon->vregs,
		.size = ARM64_NEON_SIZE,
		.fpcr = neon->fpcr,
	};
	if (sve)
		sve_add(state, sve, sve->length, sve->head.size > SVE_HEADER_SIZE);
	return true;
}

/* No register tells. The thread stands behind the instruction, or before it to restart. */
bool arch_context_after_call(const ucontext_t *context)
{
	const u32 *code = (const u32 *)context->uc_mcontext.pc - 1;

	return sys_can_read((uintptr_t)code) &&
	       ((code[0] & SVC_MASK) == SVC || (code[1] & SVC_MASK) == SVC);
}

u64 arch_context_sp(const ucontext_t *context)
{
	return context->uc_mcontext.sp;
}

bool arch_context_has_shadow_stack(void)
{
	register u64 absent asm("x16") = 1;

	/* CHKFEAT clears the bit if a guarded control stack is on, and is otherwise a no-op. */
	asm volatile("hint #40" : "+r" (absent));
	return !absent;
}

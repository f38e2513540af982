// SPDX-License-Identifier: GPL-2.0
/* The loop whose every state is known. It steps itself with the trap flag. */
#include <asm/perf_regs.h>
#include <ucontext.h>

#include "user/lib/arch.h"

#define TRAP_FLAG	0x100
/* CF, PF, ZF, SF, TF, IF, DF and OF. */
#define DEFINED_FLAGS	0xfc5ULL

struct loop_layout {
	struct arch_loop code;
	void (*run)(u8 *heap, u8 *shared, u64 tls_offset);
};

static const struct loop_layout *loop_layout(void)
{
	const struct loop_layout *layout;

	__asm__("lea known_loop_layout(%%rip), %0" : "=r" (layout));
	return layout;
}

/*
 * %r15 counts turns. Every register is a different function of it, and no
 * instruction leaves a flag undefined, except AF.
 */
__asm__(".pushsection .text\n"
	"known_loop:\n"
	"	mov	%rdi, %rbx\n"
	"	mov	%rsi, %r12\n"
	"	mov	%rdx, %r13\n"
	"	xor	%ebp, %ebp\n"
	"	xor	%r15d, %r15d\n"
	"	movabs	$0x8877665544332211, %r14\n"
	"	pushf\n"
	"	orq	$0x100, (%rsp)\n"
	"	popf\n"
	".Lturn:\n"
	"	inc	%r15d\n"
	"	and	$7, %r15d\n"
	"	lea	0x800(%r14,%r15), %r8\n"
	"	lea	0x900(%r14,%r15,2), %r9\n"
	"	lea	0xa00(%r14,%r15,4), %r10\n"
	"	lea	0xb00(%r14,%r15,8), %r11\n"
	"	lea	(%r15,%r15,8), %rsi\n"
	"	lea	(%rbx,%rsi,8), %rdi\n"
	"	movzbl	1(%rdi), %eax\n"		/* the first array */
	"	movzwl	2(%rdi), %ecx\n"
	"	mov	4(%rdi), %edx\n"
	"	add	1024(%rdi), %rax\n"		/* the second */
	"	add	%r8, %rax\n"
	"	sub	%r15, %rcx\n"
	"	mov	%r9w, 2048(%rbx,%r15,2)\n"
	"	lock addl $0, 3072(%rbx,%r15,4)\n"
	"	mov	%r10, %fs:(%r13,%r15,8)\n"
	"	mov	%r11b, .Lstatic(%rip)\n"
	"	add	(%r12), %edx\n"
	"	mov	%r15d, 8(%r12)\n"
	"	add	64(%r12), %edx\n"
	"	cmp	$3, %r15d\n"
	"	jb	1f\n"
	"	call	2f\n"				/* to the next instruction */
	"2:	pop	%rdx\n"
	"1:	call	.Lowner\n"
	"	lea	.Ltable(%rip), %rdx\n"
	"	mov	%r15d, %esi\n"
	"	and	$1, %esi\n"
	"	jmp	*(%rdx,%rsi,8)\n"
	".Leven:\n"
	"	jmp	3f\n"				/* so is this */
	"3:	cmp	%r15, %r14\n"
	"	jne	.Lturn\n"
	".Lodd:\n"
	"	cmp	$5, %r15d\n"
	"	jle	.Lturn\n"
	"	jmp	.Lturn\n"
	".Lowner:\n"
	"	push	%rbp\n"
	"	mov	%rsp, %rbp\n"
	"	lea	.Lleaf(%rip), %rsi\n"
	"	call	*%rsi\n"
	"	pop	%rbp\n"
	"	ret\n"
	".Lleaf:\n"
	"	push	%rbp\n"
	"	mov	%rsp, %rbp\n"
	"	cmp	$6, %r15d\n"
	"	jne	4f\n"
	"	not	%rax\n"
	"4:	leave\n"
	"	ret\n"
	".Lend:\n"
	".type known_loop, @function\n"
	".size known_loop, . - known_loop\n"
	".section .data.rel.ro, \"aw\"\n"
	".balign 8\n"
	".Ltable:		.quad .Leven, .Lodd\n"
	"known_loop_layout:	.quad known_loop, .Lend, .Lturn, known_loop\n"
	".lcomm .Lstatic, 1\n"
	".popsection");

const struct arch_loop *arch_loop(void)
{
	return &loop_layout()->code;
}

u64 arch_loop_return_address(u64 saved)
{
	return saved;
}

u64 arch_loop_defined_bits(unsigned int reg)
{
	return reg == PERF_REG_X86_FLAGS ? DEFINED_FLAGS : U64_MAX;
}

void arch_loop_trapped(void *context, bool (*step)(const u64 regs[ARCH_MAX_REGS]))
{
	static const u8 context_index[PERF_REG_X86_64_MAX] = {
		REG_RAX, REG_RBX, REG_RCX, REG_RDX, REG_RSI, REG_RDI, REG_RBP, REG_RSP, REG_RIP,
		REG_EFL, [PERF_REG_X86_R8] = REG_R8,
		REG_R9, REG_R10, REG_R11, REG_R12, REG_R13, REG_R14, REG_R15,
	};
	greg_t *gregs = ((ucontext_t *)context)->uc_mcontext.gregs;
	u64 regs[ARCH_MAX_REGS] = {};

	for (int reg = 0; reg < PERF_REG_X86_64_MAX; reg++)
		regs[reg] = gregs[context_index[reg]];
	regs[PERF_REG_X86_FLAGS] &= ~TRAP_FLAG;
	regs[PERF_REG_X86_CS] = (u16)gregs[REG_CSGSFS];
	regs[PERF_REG_X86_SS] = (u64)gregs[REG_CSGSFS] >> 48;
	if (!step(regs))
		gregs[REG_EFL] &= ~TRAP_FLAG;
}

void arch_loop_run(const struct arch_loop_memory *memory)
{
	loop_layout()->run(memory->heap, memory->shared,
			   (uintptr_t)memory->thread_local - (uintptr_t)__builtin_thread_pointer());
}

// SPDX-License-Identifier: GPL-2.0
#include <asm/prctl.h>
#include <elf.h>
#include <linux/audit.h>

#include "arch/x86/lib/core/xsave.h"
#include "user/lib/inprocess/arch.h"

#define USER_CS			0x33
#define RESTORER_FLAG		0x04000000
#define HWCAP2_BASE_INSNS	BIT(1)
#define SYSCALL_INSN_LEN	2

/* The kernel describes a frame's XSAVE image in bytes that FXSAVE leaves to software. */
#define FRAME_NOTE_OFFSET	464

const struct arch_abi arch_abi = { EM_X86_64, AUDIT_ARCH_X86_64, .smallest_stack = 2048 };

static struct x86_xsave_layout layout;
static bool can_read_bases;

long arch_syscall(long nr, long a, long b, long c, long d, long e, long f)
{
	asm volatile("mov %4, %%r10; mov %5, %%r8; mov %6, %%r9; syscall"
		     : "+a" (nr)
		     : "D" (a), "S" (b), "d" (c), "g" (d), "g" (e), "g" (f)
		     : "rcx", "r8", "r9", "r10", "r11", "memory");
	return nr;
}

/* Unwinders know a signal's frame by these very instructions, and gdb by this name too. */
typeof(void (void)) __restore_rt __attribute__((visibility("hidden")));
asm(".pushsection .text\n"
"	nop\n"
"	.type __restore_rt, @function\n"
"__restore_rt:\n"
"	movq $15, %rax\n"
"	syscall\n"
"	.size __restore_rt, . - __restore_rt\n"

"	.globl arch_call_on_stack\n"
"	.hidden arch_call_on_stack\n"
"	.type arch_call_on_stack, @function\n"
"arch_call_on_stack:\n"
"	.cfi_startproc\n"
"	push %rbp\n"
"	.cfi_def_cfa_offset 16\n"
"	.cfi_offset %rbp, -16\n"
"	mov %rsp, %rbp\n"
"	.cfi_def_cfa_register %rbp\n"
"	mov %rdx, %rsp\n"
"	call *%rsi\n"
"	leave\n"
"	.cfi_def_cfa %rsp, 8\n"
"	ret\n"
"	.cfi_endproc\n"
"	.size arch_call_on_stack, . - arch_call_on_stack\n"
".popsection");

long arch_sigaction(int number, const struct arch_sigaction *action, struct arch_sigaction *old)
{
	struct arch_sigaction whole;

	if (action) {
		whole = *action;
		whole.flags |= RESTORER_FLAG;
		whole.restorer = __restore_rt;
	}
	return sys(SYS_rt_sigaction, number, action ? &whole : NULL, old, sizeof(whole.mask));
}

void arch_context_init(unsigned long hwcap2)
{
	struct x86_xsave_layout probed;

	/* Another thread may be reading what a third has found already. */
	x86_xsave_probe(&probed);
	layout = probed;
	can_read_bases = hwcap2 & HWCAP2_BASE_INSNS;
}

/* The frame lacks them, but a handler runs with the thread's. */
static void read_bases(u64 *base)
{
	if (can_read_bases) {
		asm volatile("rdfsbase %0; rdgsbase %1" : "=r"(base[X86_FS]), "=r"(base[X86_GS]));
	} else {
		sys(SYS_arch_prctl, ARCH_GET_FS, &base[X86_FS]);
		sys(SYS_arch_prctl, ARCH_GET_GS, &base[X86_GS]);
	}
}

bool arch_context_regs(const ucontext_t *context, struct engine_regs *regs)
{
	static const u8 places[X86_NR_GPRS] = {
		REG_RAX, REG_RCX, REG_RDX, REG_RBX, REG_RSP, REG_RBP, REG_RSI, REG_RDI,
		REG_R8, REG_R9, REG_R10, REG_R11, REG_R12, REG_R13, REG_R14, REG_R15,
	};
	const greg_t *saved = context->uc_mcontext.gregs;
	u64 segments = saved[REG_CSGSFS];

	*regs = (struct engine_regs){
		.ip = saved[REG_RIP],
		.flags = saved[REG_EFL],
		.mode = X86_MODE(segments, segments >> 48),
	};
	for (unsigned int reg = 0; reg < X86_NR_GPRS; reg++)
		regs->gpr[reg] = saved[places[reg]];
	read_bases(regs->base);
	return (u16)segments == USER_CS;
}

void arch_context_open_memory(void)
{
}

bool arch_context_vectors(const ucontext_t *context, struct engine_vectors *state)
{
	const u8 *image = (const u8 *)context->uc_mcontext.fpregs;
	const struct _fpx_sw_bytes *note;

	if (!image)
		return false;
	note = (const struct _fpx_sw_bytes *)(image + FRAME_NOTE_OFFSET);
	return x86_xsave_parse(&layout, image, note->magic1 == FP_XSTATE_MAGIC1 ?
			       note->xstate_size : X86_FXSAVE_SIZE, state);
}

/* SYSCALL leaves the next ip in rcx and the flags in r11. A call to be restarted steps back. */
bool arch_context_after_call(const ucontext_t *context)
{
	const greg_t *saved = context->uc_mcontext.gregs;

	return saved[REG_R11] == saved[REG_EFL] &&
	       (saved[REG_RCX] == saved[REG_RIP] ||
		saved[REG_RCX] == saved[REG_RIP] + SYSCALL_INSN_LEN);
}

u64 arch_context_sp(const ucontext_t *context)
{
	return context->uc_mcontext.gregs[REG_RSP];
}

bool arch_context_has_shadow_stack(void)
{
	u64 pointer = 0;

	/* RDSSP rax, which does nothing without one. */
	asm volatile(".byte 0xf3, 0x48, 0x0f, 0x1e, 0xc8" : "+a"(pointer));
	return pointer;
}

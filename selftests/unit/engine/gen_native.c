// SPDX-License-Identifier: GPL-2.0
#include <cpuid.h>
#include <signal.h>
#include <ucontext.h>

#include "arch/x86/lib/core/flags.h"
#include "gen_native.h"

/* Shared with the assembly below. */
u64 gen_saved_rsp, gen_target;

asm(".pushsection .text\n"
"gen_enter:\n"
"	.irp r, rbx, rbp, r12, r13, r14, r15\n"
"	push %\\r\n"
"	.endr\n"
"	mov %rsp, gen_saved_rsp(%rip)\n"
"	mov %rdx, %rcx\n"
"	mov $0xe7, %eax\n"
"	xor %edx, %edx\n"
"	xrstor64 (%rcx)\n"
"	push %rsi\n"
"	popfq\n"
"	.set slot, 0\n"
"	.irp r, rax, rcx, rdx, rbx, rsp, rbp, rsi, rax, r8, r9, r10, r11, r12, r13, r14, r15\n"
"	mov slot(%rdi), %\\r\n"
"	.set slot, slot + 8\n"
"	.endr\n"
"	mov (%rdi), %rax\n"
"	mov 56(%rdi), %rdi\n"
"	jmp *gen_target(%rip)\n"
"gen_leave:\n"
"	fninit\n"
"	push $0x1f80\n"
"	ldmxcsr (%rsp)\n"
"	.irp r, rcx, r15, r14, r13, r12, rbp, rbx\n"
"	pop %\\r\n"
"	.endr\n"
"	ret\n"
".popsection");

/* Where each piece of the registers lies in a standard XSAVE image. */
static struct piece {
	unsigned int component, first, count, start, size, offset;
} pieces[] = {
	{ X86_XSAVE_SSE, 0, 16, 0, 16, X86_FXSAVE_XMM },
	{ X86_XSAVE_YMM_HIGH, 0, 16, 16, 16, 0 },
	{ X86_XSAVE_ZMM_HIGH, 0, 16, 32, 32, 0 },
	{ X86_XSAVE_ZMM_16_31, 16, 16, 0, 64, 0 },
	/* struct gen_state has the opmasks right after the vectors. */
	{ X86_XSAVE_OPMASK, X86_NR_VECTORS, 1, 0, 64, 0 },
};

static u64 enabled;
static struct gen_state *captured;

static u8 *piece_in(struct gen_state *state, const struct piece *piece, size_t i)
{
	return (u8 *)state + offsetof(struct gen_state, vector) +
	       (piece->first + i) * X86_VECTOR_SIZE + piece->start;
}

void gen_native_pack(struct gen_state *state, u64 initial, struct gen_image *image)
{
	u64 in_use = enabled & ~initial;
	const struct piece *piece;
	size_t i;

	for (piece = pieces; piece < pieces + ARRAY_SIZE(pieces); piece++) {
		for (i = 0; i < piece->count; i++) {
			if (enabled & BIT(piece->component))
				memcpy(image->bytes + piece->offset + i * piece->size,
				       piece_in(state, piece, i), piece->size);
			if (!(in_use & BIT(piece->component)))
				memset(piece_in(state, piece, i), 0, piece->size);
		}
	}
	memcpy(image->bytes + X86_FXSAVE_FCW, &state->fcw, sizeof(state->fcw));
	memcpy(image->bytes + X86_FXSAVE_FSW, &state->fsw, sizeof(state->fsw));
	image->bytes[X86_FXSAVE_TAGS] = state->x87_in_use;
	memcpy(image->bytes + X86_FXSAVE_X87, state->x87, sizeof(state->x87));
	memcpy(image->bytes + X86_FXSAVE_MXCSR, &state->mxcsr, sizeof(state->mxcsr));
	memcpy(image->bytes + X86_FXSAVE_SIZE, &in_use, sizeof(in_use));
}

static void unpack(const u8 *image, struct gen_state *state)
{
	const struct piece *piece;
	u64 in_use;
	size_t i;

	memset(state, 0, sizeof(*state));
	memcpy(&state->mxcsr, image + X86_FXSAVE_MXCSR, sizeof(state->mxcsr));
	memcpy(&in_use, image + X86_FXSAVE_SIZE, sizeof(in_use));
	if (in_use & BIT(X86_XSAVE_X87)) {
		memcpy(&state->fsw, image + X86_FXSAVE_FSW, sizeof(state->fsw));
		memcpy(state->x87, image + X86_FXSAVE_X87, sizeof(state->x87));
		state->x87_in_use = image[X86_FXSAVE_TAGS];
	}
	for (piece = pieces; piece < pieces + ARRAY_SIZE(pieces); piece++)
		for (i = 0; in_use & BIT(piece->component) && i < piece->count; i++)
			memcpy(piece_in(state, piece, i), image + piece->offset + i * piece->size,
			       piece->size);
}

static int caught;

static void on_exception(int number, siginfo_t *info, void *opaque)
{
	static const int slots[X86_NR_GPRS] = {
		REG_RAX, REG_RCX, REG_RDX, REG_RBX, REG_RSP, REG_RBP, REG_RSI, REG_RDI,
		REG_R8, REG_R9, REG_R10, REG_R11, REG_R12, REG_R13, REG_R14, REG_R15,
	};
	mcontext_t *context = &((ucontext_t *)opaque)->uc_mcontext;
	int i;

	/* The kernel leaves alignment checking on in a handler. */
	__builtin_ia32_writeeflags_u64(0);
	if (!captured) {
		signal(number, SIG_DFL);
		return;
	}

	unpack((const u8 *)context->fpregs, captured);
	for (i = 0; i < X86_NR_GPRS; i++)
		captured->regs.gpr[i] = context->gregs[slots[i]];
	captured->regs.ip = context->gregs[REG_RIP] - (number == SIGTRAP);
	captured->regs.flags = context->gregs[REG_EFL];
	captured = NULL;
	caught = number;

	context->gregs[REG_RIP] = (greg_t)gen_leave;
	context->gregs[REG_RSP] = gen_saved_rsp;
	context->gregs[REG_EFL] = 0;
}

bool gen_native_init(void)
{
	static const int signals[] = { SIGTRAP, SIGSEGV, SIGBUS, SIGILL, SIGFPE };
	struct sigaction action = { .sa_sigaction = on_exception };
	static u8 stack[1 << 17];
	unsigned int a, b, c, d, i;

	__cpuid(1, a, b, c, d);
	if (!(c & bit_OSXSAVE))
		return false;
	asm("xgetbv" : "=a" (a), "=d" (d) : "c" (0));
	enabled = a & X86_XSAVE_VECTOR_MASK;
	for (i = 1; i < ARRAY_SIZE(pieces); i++)
		__cpuid_count(0xd, pieces[i].component, a, pieces[i].offset, c, d);

	sigaltstack(&(stack_t) { .ss_sp = stack, .ss_size = sizeof(stack) }, NULL);
	action.sa_flags = SA_SIGINFO | SA_ONSTACK;
	for (i = 0; i < ARRAY_SIZE(signals); i++)
		sigaction(signals[i], &action, NULL);
	return true;
}

int gen_native_run(const struct engine_regs *regs, const struct gen_image *image,
		   struct gen_state *after)
{
	captured = after;
	gen_target = regs->ip;
	gen_enter(regs->gpr, regs->flags, image);
	return caught;
}

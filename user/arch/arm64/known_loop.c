// SPDX-License-Identifier: GPL-2.0
/*
 * The loop whose every state is known. A thread cannot ask for single steps here, so for a
 * while every instruction but the one to run is a breakpoint.
 */
#include <asm/perf_regs.h>
#include <sys/mman.h>
#include <ucontext.h>
#include <unistd.h>

#include "user/lib/arch.h"
#include "user/lib/util/must.h"

#define BREAKPOINT	0xd4200000

struct loop_layout {
	struct arch_loop code;
	void (*run)(u8 *heap, u8 *shared, u64 *thread_local);
};

static u32 *true_code;

static const struct loop_layout *loop_layout(void)
{
	const struct loop_layout *layout;

	__asm__("adrp %0, known_loop_layout; add %0, %0, :lo12:known_loop_layout" : "=r" (layout));
	return layout;
}

/*
 * x28 counts turns, and the registers that the loop writes are different functions of it.
 * It keeps to Armv8.0 and hints: 25 signs LR, 29 authenticates it, 34 and 36 are landing pads.
 */
__asm__(".pushsection .text\n"
	".balign 4\n"
	"known_loop:\n"
	"	hint	#34\n"
	"	mov	x19, x0\n"
	"	mov	x20, x1\n"
	"	mov	x21, x2\n"
	"	mov	x29, #0\n"
	"	mov	x28, #0\n"
	"	mov	x22, #0x8877000000000000\n"
	"	movk	x22, #0x2211\n"
	".Lturn:\n"
	"	add	x28, x28, #1\n"
	"	and	x28, x28, #7\n"
	"	add	x8, x22, x28\n"
	"	add	x9, x22, x28, lsl #9\n"
	"	eor	x10, x22, x28, lsl #33\n"
	"	madd	x17, x28, x22, x9\n"
	"	add	x7, x19, x28, lsl #6\n"
	"	ldrb	w0, [x7, #1]\n"			/* the first array */
	"	ldrh	w1, [x7, #2]\n"
	"	ldp	w2, w3, [x7, #4]\n"
	"	ldr	x4, [x7, #1024]\n"		/* the second */
	"	add	x0, x0, x8\n"
	"	sub	x1, x1, x28\n"
	"	add	x5, x19, #2048\n"
	"	strh	w9, [x5, x28, lsl #1]\n"
	"	add	x5, x5, #1024\n"
	"	stlr	w28, [x5]\n"
	"	str	x10, [x21, x28, lsl #3]\n"
	"	adrp	x6, .Lstatic\n"
	"	strb	w17, [x6, :lo12:.Lstatic]\n"
	"	ldr	w11, [x20]\n"
	"	str	w28, [x20, #8]\n"
	"	ldr	w12, [x20, #64]\n"
	"	cmp	x28, #3\n"
	"	b.lo	1f\n"
	"	bl	1f\n"				/* to the next instruction */
	"1:	bl	.Lowner\n"
	"	adrp	x2, .Ltable\n"
	"	add	x2, x2, :lo12:.Ltable\n"
	"	and	x3, x28, #1\n"
	"	ldr	x3, [x2, x3, lsl #3]\n"
	"	br	x3\n"
	".Leven:\n"
	"	hint	#36\n"
	"	b	2f\n"				/* so is this */
	"2:	cbnz	x22, .Lturn\n"
	".Lodd:\n"
	"	hint	#36\n"
	"	tbz	x28, #2, .Lturn\n"
	"	b	.Lturn\n"
	".Lowner:\n"
	"	hint	#25\n"
	"	stp	x29, x30, [sp, #-16]!\n"
	"	mov	x29, sp\n"
	"	adr	x13, .Lleaf\n"
	"	blr	x13\n"
	"	ldp	x29, x30, [sp], #16\n"
	"	hint	#29\n"
	"	ret\n"
	".Lleaf:\n"
	"	hint	#34\n"
	"	stp	x29, x30, [sp, #-16]!\n"
	"	mov	x29, sp\n"
	"	cmp	x28, #6\n"
	"	b.ne	3f\n"
	"	mvn	x0, x0\n"
	"3:	ldp	x29, x30, [sp], #16\n"
	"	ret\n"
	".Lend:\n"
	".type known_loop, %function\n"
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
	/* XPACLRI, a no-op where nothing is signed. */
	asm("mov x30, %0; hint #7; mov %0, x30" : "+r" (saved) : : "x30");
	return saved;
}

/* A window does not compute signatures. */
u64 arch_loop_defined_bits(unsigned int reg)
{
	return reg == PERF_REG_ARM64_LR ? arch_loop_return_address(~BIT_ULL(55)) | BIT_ULL(55) :
					  U64_MAX;
}

static void protect_loop(int prot)
{
	uintptr_t start = (uintptr_t)arch_loop()->start & -(uintptr_t)getpagesize();

	if (mprotect((void *)start, (uintptr_t)arch_loop()->end - start, prot))
		_exit(1);
}

/* Leaves only the instruction at @pc in place, or all of them for 0. */
static void set_breakpoints(u64 pc)
{
	u32 *code = (u32 *)arch_loop()->start, *end = (u32 *)arch_loop()->end;

	for (u32 *word = code; word < end; word++)
		*word = !pc || (uintptr_t)word == pc ? true_code[word - code] : BREAKPOINT;
	__builtin___clear_cache((char *)code, (char *)end);
}

void arch_loop_trapped(void *context, bool (*step)(const u64 regs[ARCH_MAX_REGS]))
{
	const mcontext_t *saved = &((ucontext_t *)context)->uc_mcontext;
	u64 regs[ARCH_MAX_REGS] = {
		[PERF_REG_ARM64_SP] = saved->sp,
		[PERF_REG_ARM64_PC] = saved->pc,
	};

	memcpy(regs, saved->regs, sizeof(saved->regs));
	set_breakpoints(0);
	if (step(regs))
		set_breakpoints(saved->pc);
	else
		protect_loop(PROT_READ | PROT_EXEC);
}

void arch_loop_run(const struct arch_loop_memory *memory)
{
	size_t size = arch_loop()->end - arch_loop()->start;

	true_code = memcpy(must(malloc(size)), arch_loop()->start, size);
	protect_loop(PROT_READ | PROT_WRITE | PROT_EXEC);
	set_breakpoints((uintptr_t)arch_loop()->start);
	loop_layout()->run(memory->heap, memory->shared, memory->thread_local);
}

// SPDX-License-Identifier: GPL-2.0
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <ucontext.h>
#include <unistd.h>

#include "user/lib/selfcheck/loop.h"
#include "user/lib/util/must.h"

#define TURNS		8	/* in a lap; the assembly masks by 7 */
#define PAGE		4096UL
#define HEAP_SIZE	(4UL * KNOWN_ARRAY_SIZE)
#define TRAP_FLAG	0x100
#define ALL_REGS	(BIT(PERF_REG_X86_64_MAX) - 1)
#define PAGEMAP_FRAME	GENMASK_ULL(54, 0)

struct loop_layout {
	const u8 *start, *turn, *end;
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
	"known_loop_layout:	.quad known_loop, .Lturn, .Lend, known_loop\n"
	".lcomm .Lstatic, 1\n"
	".popsection");

static __thread u64 thread_local_words[TURNS];

/* The child's. */
static struct known_lap *child_lap;
static int child_done;

struct insn_bytes known_loop_code(void)
{
	const struct loop_layout *layout = loop_layout();

	return (struct insn_bytes){ .bytes = layout->start, .size = layout->end - layout->start };
}

static void save_step(struct known_step *step, const greg_t *gregs)
{
	static const u8 context_index[PERF_REG_X86_64_MAX] = {
		REG_RAX, REG_RBX, REG_RCX, REG_RDX, REG_RSI, REG_RDI, REG_RBP, REG_RSP, REG_RIP,
		REG_EFL, [PERF_REG_X86_R8] = REG_R8,
		REG_R9, REG_R10, REG_R11, REG_R12, REG_R13, REG_R14, REG_R15,
	};
	const u64 *frame = (const u64 *)gregs[REG_RBP];

	for (int reg = 0; reg < PERF_REG_X86_64_MAX; reg++)
		step->regs[reg] = gregs[context_index[reg]];
	step->regs[PERF_REG_X86_FLAGS] &= ~TRAP_FLAG;
	step->regs[PERF_REG_X86_CS] = (u16)gregs[REG_CSGSFS];
	step->regs[PERF_REG_X86_SS] = (u64)gregs[REG_CSGSFS] >> 48;
	step->stack_top = *(const u64 *)gregs[REG_RSP];
	for (; frame && step->nr_callers < KNOWN_MAX_FRAMES; frame = (const u64 *)frame[0])
		step->callers[step->nr_callers++] = frame[1];
}

/* The first lap faults the pages in and flushes what came before out of the registers. */
static void on_step(int signal, siginfo_t *info, void *context)
{
	greg_t *gregs = ((ucontext_t *)context)->uc_mcontext.gregs;
	static unsigned int turns;

	turns += gregs[REG_RIP] == (greg_t)loop_layout()->turn;
	if (turns > 2 * TURNS) {
		gregs[REG_EFL] &= ~TRAP_FLAG;
		if (write(child_done, "", 1) != 1)
			_exit(1);
	} else if (turns > TURNS) {
		if (child_lap->nr_steps == KNOWN_MAX_STEPS)
			_exit(1);
		save_step(&child_lap->steps[child_lap->nr_steps++], gregs);
	}
}

static void run_child(const struct known_loop *loop, pid_t parent, int done)
{
	struct sigaction action = { .sa_sigaction = on_step, .sa_flags = SA_SIGINFO };
	sigset_t none;

	if (prctl(PR_SET_PDEATHSIG, SIGKILL) || getppid() != parent)
		_exit(1);
	child_lap = loop->lap;
	child_done = done;
	sigemptyset(&none);
	sigprocmask(SIG_SETMASK, &none, NULL);
	sigaction(SIGTRAP, &action, NULL);
	memset(loop->heap, 0x5a, HEAP_SIZE);
	loop_layout()->run(loop->heap, loop->shared,
			   (uintptr_t)thread_local_words - (uintptr_t)__builtin_thread_pointer());
}

/* A forked child has its parent's code and thread pointer. */
static void describe_steps(struct known_lap *lap)
{
	for (unsigned int i = 0; i < lap->nr_steps; i++) {
		struct known_step *step = &lap->steps[i];
		u64 next = lap->steps[(i + 1) % lap->nr_steps].regs[PERF_REG_X86_IP];
		struct insn_state state = {
			.ip = step->regs[PERF_REG_X86_IP],
			.regs = { PERF_SAMPLE_REGS_ABI_64, ALL_REGS, step->regs },
			.fs_base = (uintptr_t)__builtin_thread_pointer(),
		};
		struct insn_bytes code = {
			.bytes = (const u8 *)state.ip,
			.size = (uintptr_t)loop_layout()->end - state.ip,
		};
		struct insn insn = disasm_insn(&code);

		step->class = insn.class;
		step->taken = insn.class == INSN_COND ? next != state.ip + insn.len :
							insn.class != INSN_PLAIN;
		disasm_accesses(&code, &state, &step->accesses);
	}
}

static void *map_shared(size_t size)
{
	void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);

	return must(memory == MAP_FAILED ? NULL : memory);
}

static int start_child(struct known_loop *loop, struct failure *why)
{
	pid_t parent = getpid();
	ssize_t count;
	int done[2];
	char byte;

	if (pipe2(done, O_CLOEXEC))
		return fail(why, "cannot make a pipe: %m");
	loop->pid = fork();
	if (!loop->pid)
		run_child(loop, parent, done[1]);
	if (loop->pid < 0)
		failure_set(why, "cannot start the workload: %m");
	else
		failure_set(why, "the workload could not single-step itself");
	close(done[1]);
	count = TEMP_FAILURE_RETRY(read(done[0], &byte, 1));
	close(done[0]);
	return count == 1 ? 0 : -1;
}

int known_loop_start(struct known_loop *loop, const struct known_loop *neighbour,
		     struct failure *why)
{
	char path[32];

	*loop = (struct known_loop){
		.lap = map_shared(sizeof(*loop->lap)),
		.heap = must(aligned_alloc(PAGE, HEAP_SIZE)),
		.shared = neighbour ? neighbour->shared : map_shared(PAGE),
		.owns_shared = !neighbour,
		.pagemap = -1,
	};
	loop->arrays[0] = (uintptr_t)loop->heap;
	loop->arrays[1] = loop->arrays[0] + KNOWN_ARRAY_SIZE;
	if (start_child(loop, why)) {
		known_loop_stop(loop);
		return -1;
	}
	describe_steps(loop->lap);
	snprintf(path, sizeof(path), "/proc/%d/pagemap", loop->pid);
	loop->pagemap = open(path, O_RDONLY | O_CLOEXEC);
	return 0;
}

void known_loop_stop(struct known_loop *loop)
{
	if (loop->pid > 0) {
		kill(loop->pid, SIGKILL);
		waitpid(loop->pid, NULL, 0);
	}
	if (loop->pagemap >= 0)
		close(loop->pagemap);
	if (loop->owns_shared)
		munmap(loop->shared, PAGE);
	munmap(loop->lap, sizeof(*loop->lap));
	free(loop->heap);
}

u64 known_loop_physical(const struct known_loop *loop, u64 addr)
{
	off_t offset = (off_t)(addr / PAGE * sizeof(u64));
	u64 entry;

	if (pread(loop->pagemap, &entry, sizeof(entry), offset) != sizeof(entry) ||
	    !(entry & BIT_ULL(63)) || !(entry & PAGEMAP_FRAME))
		return 0;
	return (entry & PAGEMAP_FRAME) * PAGE + addr % PAGE;
}

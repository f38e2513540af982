// SPDX-License-Identifier: GPL-2.0
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "user/lib/selfcheck/loop.h"
#include "user/lib/util/must.h"

#define PAGE		((u64)getpagesize())
#define HEAP_SIZE	(4UL * KNOWN_ARRAY_SIZE)
#define PAGEMAP_FRAME	GENMASK_ULL(54, 0)

static __thread u64 thread_local_words[ARCH_LOOP_TURNS];

/* The child's. */
static struct known_lap *child_lap;
static int child_done;

struct insn_bytes known_loop_code(void)
{
	const struct arch_loop *code = arch_loop();

	return (struct insn_bytes){
		.bytes = code->start,
		.size = code->end - code->start,
		.arch = perf_arch_named(NULL),
	};
}

static void save_step(struct known_step *step, const u64 *regs)
{
	const u64 *frame = (const u64 *)regs[arch_machine.fp];

	memcpy(step->regs, regs, sizeof(step->regs));
	step->stack_top = *(const u64 *)regs[arch_machine.sp];
	for (; frame && step->nr_callers < KNOWN_MAX_FRAMES; frame = (const u64 *)frame[0])
		step->callers[step->nr_callers++] = arch_loop_return_address(frame[1]);
}

/* The first lap faults the pages in and flushes what came before out of the registers. */
static bool on_step(const u64 regs[ARCH_MAX_REGS])
{
	static unsigned int turns;

	turns += regs[arch_machine.ip] == (uintptr_t)arch_loop()->turn;
	if (turns > 2 * ARCH_LOOP_TURNS) {
		if (write(child_done, "", 1) != 1)
			_exit(1);
		return false;
	}
	if (turns > ARCH_LOOP_TURNS) {
		if (child_lap->nr_steps == KNOWN_MAX_STEPS)
			_exit(1);
		save_step(&child_lap->steps[child_lap->nr_steps++], regs);
	}
	return true;
}

static void on_trap(int signal, siginfo_t *info, void *context)
{
	arch_loop_trapped(context, on_step);
}

static void run_child(const struct known_loop *loop, pid_t parent, int done)
{
	const struct arch_loop_memory memory = { loop->heap, loop->shared, thread_local_words };
	const struct sigaction action = { .sa_sigaction = on_trap, .sa_flags = SA_SIGINFO };
	sigset_t none;

	if (prctl(PR_SET_PDEATHSIG, SIGKILL) || getppid() != parent)
		_exit(1);
	child_lap = loop->lap;
	child_done = done;
	memset(loop->heap, 0x5a, HEAP_SIZE);
	sigemptyset(&none);
	sigprocmask(SIG_SETMASK, &none, NULL);
	sigaction(SIGTRAP, &action, NULL);
	arch_loop_run(&memory);
}

/* A forked child has its parent's code and thread pointer. */
static void describe_steps(struct known_lap *lap)
{
	for (unsigned int i = 0; i < lap->nr_steps; i++) {
		struct known_step *step = &lap->steps[i];
		u64 next = lap->steps[(i + 1) % lap->nr_steps].regs[arch_machine.ip];
		struct insn_state state = {
			.ip = step->regs[arch_machine.ip],
			.regs = { PERF_SAMPLE_REGS_ABI_64, U64_MAX, step->regs },
			.fs_base = (uintptr_t)__builtin_thread_pointer(),
		};
		struct insn_bytes code = {
			.bytes = (const u8 *)state.ip,
			.size = (uintptr_t)arch_loop()->end - state.ip,
			.arch = perf_arch_named(NULL),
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
		.heap = must(aligned_alloc(HEAP_SIZE, HEAP_SIZE)),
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

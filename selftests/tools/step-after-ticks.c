// SPDX-License-Identifier: GPL-2.0
/*
 * Usage: step-after-ticks OUTPUT TICKS COMMAND...
 *
 * Runs under the in-process recorder. Each time that the command's first thread returns from
 * a tick, single-steps it and lists the registers that the CPU really passes through:
 *
 *   tick PID FROM_NS TO_NS     when the handler ran
 *   IP AX BX CX DX SI DI BP SP R8 ... R15
 */
#include <err.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/user.h>
#include <sys/wait.h>
#include <unistd.h>

#include "uapi/pmu_ext.h"
#include "user/lib/util/now.h"

#define LONGEST_INSN	15
/* A repeated string instruction takes a step for each element. */
#define MAX_STEPS	(2 * PMU_EXT_LBR_DEFAULT_BUDGET)

static pid_t child;

/* Returns the signal that stopped it. */
static int resume(int how, int signal, struct user_regs_struct *regs)
{
	int status;

	if (ptrace(how, child, NULL, signal) || waitpid(child, &status, 0) != child)
		err(2, "ptrace");
	if (!WIFSTOPPED(status))
		exit(status != 0);
	ptrace(PTRACE_GETREGS, child, NULL, regs);
	return WSTOPSIG(status);
}

static void print_regs(FILE *output, const struct user_regs_struct *r)
{
	const u64 values[] = {
		r->rip, r->rax, r->rbx, r->rcx, r->rdx, r->rsi, r->rdi, r->rbp, r->rsp,
		r->r8, r->r9, r->r10, r->r11, r->r12, r->r13, r->r14, r->r15,
	};

	for (size_t i = 0; i < ARRAY_SIZE(values); i++)
		fprintf(output, "%llx%c", values[i], i + 1 < ARRAY_SIZE(values) ? ' ' : '\n');
}

/* Returns a signal of the program's own that is still to be delivered. */
static int follow_tick(FILE *output)
{
	u64 from = now_ns(CLOCK_MONOTONIC);
	struct user_regs_struct regs;
	int jumps = 0;

	resume(PTRACE_SYSCALL, SIGURG, &regs);
	while (regs.orig_rax != SYS_rt_sigreturn)
		resume(PTRACE_SYSCALL, 0, &regs);
	resume(PTRACE_SYSCALL, 0, &regs);
	fprintf(output, "tick %d %llu %llu\n", child, from, now_ns(CLOCK_MONOTONIC));
	print_regs(output, &regs);
	for (int steps = 0; steps < MAX_STEPS && jumps <= PMU_EXT_LBR_MAX_DEPTH; steps++) {
		u64 before = regs.rip;
		int signal = resume(PTRACE_SINGLESTEP, 0, &regs);

		if (signal == SIGURG)
			continue;
		if (signal != SIGTRAP)
			return signal;
		print_regs(output, &regs);
		jumps += regs.rip - before > LONGEST_INSN;
	}
	return 0;
}

int main(int argc, char **argv)
{
	FILE *output = argc > 3 ? fopen(argv[1], "we") : NULL;
	struct user_regs_struct regs;
	int signal = 0;

	if (!output)
		errx(2, "usage: step-after-ticks OUTPUT TICKS COMMAND...");
	child = fork();
	if (!child) {
		ptrace(PTRACE_TRACEME, 0, NULL, NULL);
		execvp(argv[3], argv + 3);
		err(2, "%s", argv[3]);
	}
	waitpid(child, NULL, 0);
	for (int ticks = atoi(argv[2]); ticks;) {
		signal = resume(PTRACE_CONT, signal == SIGTRAP ? 0 : signal, &regs);
		if (signal == SIGURG) {
			signal = follow_tick(output);
			ticks--;
		}
	}
	kill(child, SIGKILL);
	waitpid(child, NULL, 0);
	return fclose(output) != 0;
}

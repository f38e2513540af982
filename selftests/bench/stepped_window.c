// SPDX-License-Identifier: GPL-2.0
/*
 * Usage: stepped_window COUNT COMMAND [ARGUMENT...]
 *
 * Prints the nanoseconds that it takes to single-step the command through each of COUNT
 * windows of 32 taken branches. The command must outlast them, and is then killed.
 */
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/ptrace.h>
#include <sys/user.h>
#include <sys/wait.h>

#include "arch/x86/lib/decode/decode.h"
#include "window/clock.h"

#define BRANCHES	32
#define PAUSE_US	5000

static void await_stop(pid_t pid)
{
	int status;

	if (waitpid(pid, &status, 0) != pid || !WIFSTOPPED(status))
		errx(2, "the command ended too early");
}

static u64 ip_of(pid_t pid)
{
	return ptrace(PTRACE_PEEKUSER, pid, offsetof(struct user, regs.rip), 0);
}

/* Each step leaves an address. Which of them were branches is worked out off the clock. */
static bool is_taken_branch(pid_t pid, u64 from, u64 to)
{
	long words[X86_DECODE_BYTES / sizeof(long)] = {};
	struct x86_insn insn;

	for (size_t i = 0; i < 2; i++)
		words[i] = ptrace(PTRACE_PEEKTEXT, pid, from + i * sizeof(long), 0);
	return x86_decode((const u8 *)words, X86_MAX_INSN_LEN, &insn) == X86_DECODE_OK &&
	       x86_insn_class(&insn) != BRANCH_NONE && to != from + insn.len;
}

static u64 time_window(pid_t pid)
{
	u64 ip = ip_of(pid), total = 0;

	for (unsigned int taken = 0; taken < BRANCHES;) {
		u64 from = ip, start = now_ns();

		ptrace(PTRACE_SINGLESTEP, pid, 0, 0);
		await_stop(pid);
		ip = ip_of(pid);
		total += now_ns() - start;
		taken += is_taken_branch(pid, from, ip);
	}
	return total;
}

static pid_t start_traced(char **argv)
{
	pid_t pid = fork();

	if (pid < 0)
		err(2, "fork");
	if (!pid) {
		dup2(open("/dev/null", O_WRONLY), STDOUT_FILENO);
		if (!ptrace(PTRACE_TRACEME, 0, 0, 0))
			execvp(argv[0], argv);
		err(2, "cannot trace %s", argv[0]);
	}
	await_stop(pid);
	ptrace(PTRACE_SETOPTIONS, pid, 0, PTRACE_O_EXITKILL);
	return pid;
}

int main(int argc, char **argv)
{
	int count = argc > 2 ? atoi(argv[1]) : 0;
	pid_t pid;

	if (count < 1)
		errx(2, "usage: stepped_window COUNT COMMAND [ARGUMENT...]");
	pid = start_traced(argv + 2);
	while (count--) {
		ptrace(PTRACE_CONT, pid, 0, 0);
		usleep(PAUSE_US);
		kill(pid, SIGSTOP);
		await_stop(pid);
		printf("%llu\n", time_window(pid));
	}
	return 0;
}

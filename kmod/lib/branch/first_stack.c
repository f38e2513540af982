// SPDX-License-Identifier: GPL-2.0
#include "kmod/lib/branch/first_stack.h"

bool first_stack_admits(struct first_stack *state, u32 pid, bool in_user, unsigned int nr)
{
	struct first_stack_process *process =
		pid ? &state->processes[pid % FIRST_STACK_PROCESSES] : &state->kernel_threads;

	if (process->pid != pid)
		*process = (struct first_stack_process){ .pid = pid };
	if (nr) {
		process->waited = FIRST_STACK_KERNEL_TICKS;
		state->kernel_threads.waited = FIRST_STACK_KERNEL_TICKS;
	}
	if (process->waited >= FIRST_STACK_KERNEL_TICKS)
		return true;
	process->waited += in_user ? FIRST_STACK_KERNEL_TICKS / FIRST_STACK_USER_TICKS : 1;
	return false;
}

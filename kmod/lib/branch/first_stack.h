/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Makes the first sample of each process one that has branches.
 *
 * llvm-profgen picks the samples of some processes, and judges them all by the line
 * before the first stack. It takes a sample without branches there for a call chain,
 * and then reads nothing. exec() and a program's first page faults give many such.
 */
#ifndef PMU_EXT_BRANCH_FIRST_STACK_H
#define PMU_EXT_BRANCH_FIRST_STACK_H

#include "kmod/lib/portable.h"

/* A process that never has a stack loses this many ticks in user code, or in the kernel. */
#define FIRST_STACK_USER_TICKS		64
#define FIRST_STACK_KERNEL_TICKS	4096
#define FIRST_STACK_PROCESSES		64

/* All zeros at first. A process whose place another has taken begins again. */
struct first_stack {
	struct first_stack_process {
		u32 pid;
		u32 waited;	/* in kernel ticks */
	} processes[FIRST_STACK_PROCESSES], kernel_threads;
};

/**
 * first_stack_admits() - Whether a sample of an event with every kind of branch is written.
 * @state: The event's.
 * @pid: The sample's process; 0 for a kernel thread, which waits for any process's stack.
 * @in_user: Whether the tick interrupted user code.
 * @nr: The sample's branches.
 *
 * Return: False for an empty stack before the process's first, within the limits above.
 */
bool first_stack_admits(struct first_stack *state, u32 pid, bool in_user, unsigned int nr);

#endif /* PMU_EXT_BRANCH_FIRST_STACK_H */

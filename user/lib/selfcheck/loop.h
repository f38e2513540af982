/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A child process that runs a loop whose every state is known.
 *
 * The loop has each kind of user-mode branch, and accesses of several widths to
 * the stack, the heap, static and thread-local storage and a shared page. Its
 * registers repeat after a lap of a few turns. The child single-steps one lap, so
 * what is known of it comes from the CPU, and then runs on at full speed.
 */
#ifndef PMU_USER_SELFCHECK_LOOP_H
#define PMU_USER_SELFCHECK_LOOP_H

#include "user/lib/arch.h"
#include "user/lib/isa/disasm.h"
#include "user/lib/util/failure.h"

#define KNOWN_MAX_STEPS		1024
#define KNOWN_MAX_FRAMES	4
#define KNOWN_LINE_SIZE		64
#define KNOWN_ARRAY_SIZE	1024

/* The state before one instruction. */
struct known_step {
	u64 regs[ARCH_MAX_REGS];
	u64 callers[KNOWN_MAX_FRAMES];	/* by the frame pointer, innermost first */
	unsigned int nr_callers;
	u64 stack_top;
	enum insn_class class;
	bool taken;			/* it is a branch, and is taken */
	struct insn_accesses accesses;
};

struct known_lap {
	struct known_step steps[KNOWN_MAX_STEPS];
	unsigned int nr_steps;
};

struct known_loop {
	pid_t pid;
	struct known_lap *lap;
	u8 *heap;
	/* The first array is read three times for each read of the second. */
	u64 arrays[2];
	/* Its first line is read and written; the next is only read. */
	u8 *shared;
	bool owns_shared;
	int pagemap;			/* the child's, or -1 */
};

/**
 * known_loop_code() - The loop's code, which is at the same address in the child.
 *
 * Return: All of it.
 */
struct insn_bytes known_loop_code(void);

/**
 * known_loop_start() - Start a child, and wait until its lap is known.
 * @loop: The state to set up.
 * @neighbour: A running loop whose shared page this one is to use too, or NULL.
 * @why: Receives the cause of a failure.
 *
 * Return: 0 or -1.
 */
int known_loop_start(struct known_loop *loop, const struct known_loop *neighbour,
		     struct failure *why);

/**
 * known_loop_stop() - End the child and release everything.
 * @loop: A loop that was started.
 */
void known_loop_stop(struct known_loop *loop);

/**
 * known_loop_physical() - Translate one of the child's addresses.
 * @loop: The loop.
 * @addr: The address.
 *
 * Return: The physical address; 0 without CAP_SYS_ADMIN, or if the page is absent.
 */
u64 known_loop_physical(const struct known_loop *loop, u64 addr);

#endif /* PMU_USER_SELFCHECK_LOOP_H */

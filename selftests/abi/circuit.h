/* SPDX-License-Identifier: GPL-2.0 */
/* A loop with one branch of every near class, whose path is known by construction. */
#ifndef SELFTESTS_ABI_CIRCUIT_H
#define SELFTESTS_ABI_CIRCUIT_H

#include <asm/perf_regs.h>
#include <linux/perf_event.h>
#include <stdbool.h>

#define CIRCUIT_BRANCHES	8
#define CIRCUIT_MARK		0x1122334455667788ULL

/* The registers hold the laps that were asked for, those begun so far, and the mark. */
#ifdef __x86_64__
#define CIRCUIT_INSNS		18
#define CIRCUIT_LAPS_REG	PERF_REG_X86_DI
#define CIRCUIT_COUNT_REG	PERF_REG_X86_R8
#define CIRCUIT_MARK_REG	PERF_REG_X86_R11
#else
#define CIRCUIT_INSNS		20
#define CIRCUIT_LAPS_REG	PERF_REG_ARM64_X0
#define CIRCUIT_COUNT_REG	PERF_REG_ARM64_X9
#define CIRCUIT_MARK_REG	PERF_REG_ARM64_X11
#endif

struct circuit_branch {
	__u64 from, to;
	__u64 filters;		/* PERF_SAMPLE_BRANCH_* that select it, besides ANY */
	__u64 type;		/* PERF_BR_* */
};

/* One lap, in order. */
extern const struct circuit_branch circuit_lap[CIRCUIT_BRANCHES];
/* The system call that follows the last lap. */
extern const char circuit_exit[];

/**
 * circuit_run() - Run laps, and then make a system call.
 * @laps: how many, at least 1
 */
void circuit_run(unsigned long laps);

/**
 * circuit_find() - Look a branch up by its source.
 * @from: an address
 *
 * Return: its index in a lap, or -1.
 */
int circuit_find(__u64 from);

/**
 * circuit_holds() - Whether an address is within a lap.
 * @ip: the address
 *
 * Return: true if it is.
 */
bool circuit_holds(__u64 ip);

/**
 * circuit_follows() - Whether entries are a gapless piece of the path, under a filter.
 * @entries: newest first
 * @nr: how many
 * @filter: PERF_SAMPLE_BRANCH_* bits; with TYPE_SAVE, types are compared too
 *
 * Return: true if they are.
 */
bool circuit_follows(const struct perf_branch_entry *entries, __u64 nr, __u64 filter);

#endif /* SELFTESTS_ABI_CIRCUIT_H */

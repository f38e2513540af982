/* SPDX-License-Identifier: GPL-2.0 */
/* An instruction of any architecture, as far as a judge of samples cares. */
#ifndef PMU_USER_ISA_INSN_H
#define PMU_USER_ISA_INSN_H

#include "user/lib/isa/machine.h"

#define DISASM_MAX_LEN		15
#define DISASM_MAX_ACCESSES	4
#define DISASM_TEXT_SIZE	96

enum insn_class {
	INSN_PLAIN,
	INSN_INVALID,		/* the bytes are no instruction */
	INSN_UNKNOWN,		/* they may be a branch that is newer than the disassembler */
	INSN_TRAP,		/* never completes, as ud2 */
	INSN_COND,
	INSN_JUMP,
	INSN_IND_JUMP,
	INSN_CALL,
	INSN_ZERO_CALL,		/* a call to the next instruction */
	INSN_IND_CALL,
	INSN_RETURN,
	INSN_SYSCALL,
	INSN_SYSRET,
	INSN_INT,
	INSN_IRET,
	INSN_NR_CLASSES
};

/* Sets of classes. */
#define INSN_BRANCHES	(BIT(INSN_NR_CLASSES) - BIT(INSN_COND))
#define INSN_DIRECT	(BIT(INSN_COND) | BIT(INSN_JUMP) | BIT(INSN_CALL) | BIT(INSN_ZERO_CALL))

struct insn_bytes {
	const u8 *bytes;
	size_t size;		/* how many may be read */
	enum perf_arch arch;
};

struct insn {
	s32 displacement;	/* of a direct branch's target, from the next instruction */
	u8 len;
	u8 class;		/* enum insn_class */
	bool pushes;
	bool redirects_return;	/* after it, a return need not go where its call left off */
};

/* One memory operand, written or implied. */
struct insn_access {
	u64 addr;
	unsigned int width;	/* bytes */
	bool load;
	bool store;
	bool addr_known;
	bool needs_regs;	/* the address would be known with more registers */
	bool partial;		/* masked or piecemeal, so that any part may be reported */
};

struct insn_accesses {
	struct insn_access operands[DISASM_MAX_ACCESSES];
	unsigned int count;
	bool locked;
	bool unknown;		/* the disassembler cannot tell what it touches */
};

/* The state before an instruction, as far as it is known. */
struct insn_state {
	u64 ip;
	struct perf_regs regs;
	u64 fs_base;		/* 0: unknown */
};

/**
 * insn_target() - Where a direct branch goes.
 * @insn: The branch.
 * @addr: Where it is.
 *
 * Return: The address.
 */
static inline u64 insn_target(const struct insn *insn, u64 addr)
{
	return addr + insn->len + insn->displacement;
}

#endif /* PMU_USER_ISA_INSN_H */

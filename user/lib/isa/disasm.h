/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What Zydis says of an x86 instruction. Samples are judged by this, and never
 * by the engine's decoder, so that a fault in that cannot hide itself.
 */
#ifndef PMU_USER_ISA_DISASM_H
#define PMU_USER_ISA_DISASM_H

#include "user/lib/perfdata/record.h"

#define DISASM_MAX_LEN		15
#define DISASM_MAX_ACCESSES	4
#define DISASM_TEXT_SIZE	96

enum insn_class {
	INSN_PLAIN,
	INSN_INVALID,		/* the bytes are no instruction */
	INSN_TRAP,		/* never completes: ud2, hlt */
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
	bool legacy;		/* 32-bit code */
};

struct insn {
	s32 displacement;	/* of a direct branch's target, from the next instruction */
	u8 len;
	u8 class;		/* enum insn_class */
	bool pushes;
	bool sets_stack_top;	/* loads the stack pointer, or overwrites the word there */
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
};

/* The state before an instruction, as far as it is known. */
struct insn_state {
	u64 ip;
	struct perf_regs regs;
	u64 fs_base;		/* 0: unknown */
};

/**
 * disasm_insn() - Decode an instruction's length and control flow.
 * @code: The instruction.
 *
 * Return: The description; of class INSN_INVALID and length 0 if there is none.
 */
struct insn disasm_insn(const struct insn_bytes *code);

/**
 * disasm_accesses() - List the memory that an instruction touches.
 * @code: The instruction.
 * @state: Gives the addresses.
 * @accesses: Receives the list, which is empty for bytes that are no instruction.
 */
void disasm_accesses(const struct insn_bytes *code, const struct insn_state *state,
		     struct insn_accesses *accesses);

/**
 * disasm_text() - Disassemble an instruction in AT&T syntax, as perf does.
 * @code: The instruction.
 * @addr: Where it is.
 * @text: Receives the text, or "(bad)".
 */
void disasm_text(const struct insn_bytes *code, u64 addr, char text[DISASM_TEXT_SIZE]);

/**
 * insn_class_text() - A class in words.
 * @class: The class.
 *
 * Return: A phrase such as "an indirect call".
 */
const char *insn_class_text(enum insn_class class);

/**
 * insn_class_type() - The type that perf gives to branches of a class.
 * @class: The class.
 *
 * Return: A PERF_BR_* value.
 */
unsigned int insn_class_type(enum insn_class class);

/**
 * insn_filter_classes() - The classes that a branch filter asks for.
 * @filter: PERF_SAMPLE_BRANCH_* bits. With none that names a class, all are meant.
 *
 * Return: BIT(class) for each.
 */
unsigned int insn_filter_classes(u64 filter);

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

#endif /* PMU_USER_ISA_DISASM_H */

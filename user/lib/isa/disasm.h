/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What Zydis says of an x86 instruction, or Capstone of an A64 one. Samples are judged by
 * this, and never by an engine's decoder, so that a fault in that cannot hide itself.
 */
#ifndef PMU_USER_ISA_DISASM_H
#define PMU_USER_ISA_DISASM_H

#include "user/lib/isa/insn.h"

/* The library that @arch's code needs, if this build is without it; else NULL. */
const char *disasm_lacks(enum perf_arch arch);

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
 * disasm_text() - Disassemble an instruction; for x86 in AT&T syntax, as perf does.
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

#endif /* PMU_USER_ISA_DISASM_H */

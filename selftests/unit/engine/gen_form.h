/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Every instruction form that Zydis knows, found by trying the whole opcode
 * space, and random encodings of each. Nothing here comes from the engine's
 * tables, so a form that the engine gains is tested without further work.
 */
#ifndef SELFTESTS_UNIT_GEN_FORM_H
#define SELFTESTS_UNIT_GEN_FORM_H

#include <Zydis/Zydis.h>

#include "arch/x86/lib/decode/decode.h"

struct gen_form {
	u8 encoding;		/* enum x86_encoding */
	u8 map;
	u8 opcode;
	u8 pp;			/* legacy: 4 and 5 are 66 with F3 and with F2 */
	u8 vl;
	bool w;
	bool memory;
	u64 modrms;		/* the low six bits of ModRM that give this mnemonic */
	ZydisMnemonic mnemonic;
	ZydisISASet isa_set;
};

struct gen_insn {
	u8 bytes[X86_DECODE_BYTES];
	ZydisDecodedInstruction info;
	ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
};

/* Returns how many forms there are. */
size_t gen_find_forms(const struct gen_form **forms);

/* Fills in the rest of @insn from its bytes. False if Zydis rejects them. */
bool gen_decode(struct gen_insn *insn);

/* Random registers, addressing, prefixes and immediate, whether valid or not. */
void gen_encode_any(const struct gen_form *form, struct gen_insn *insn);

/*
 * The same, but valid. With @chained, few registers are used and the address is
 * a bare displacement, so that a sequence of these depend on one another.
 */
bool gen_encode(const struct gen_form *form, bool chained, struct gen_insn *insn);

/* The bytes and their assembly text, valid until the next call. */
const char *gen_describe(const struct gen_insn *insn);

#endif /* SELFTESTS_UNIT_GEN_FORM_H */

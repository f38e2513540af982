/* SPDX-License-Identifier: GPL-2.0 */
/* What disasm.c needs of an instruction set. Each is left out of a build with its library. */
#ifndef PMU_USER_ISA_DECODER_H
#define PMU_USER_ISA_DECODER_H

#include "user/lib/isa/insn.h"

struct decoder {
	struct insn (*describe)(const struct insn_bytes *code);
	/* @accesses is zeros at first. */
	void (*list_accesses)(const struct insn_bytes *code, const struct insn_state *state,
			      struct insn_accesses *accesses);
	bool (*format)(const struct insn_bytes *code, u64 addr, char text[DISASM_TEXT_SIZE]);
};

extern const struct decoder x86_decoder, arm64_decoder;

#endif /* PMU_USER_ISA_DECODER_H */

// SPDX-License-Identifier: GPL-2.0
#include <stdio.h>

#include "user/lib/isa/decoder.h"
#include "user/lib/isa/disasm.h"
#include "user/lib/util/libraries.h"

#define ANY_CALL	PERF_SAMPLE_BRANCH_ANY_CALL
#define ANY_RETURN	PERF_SAMPLE_BRANCH_ANY_RETURN
#define CALL_STACK	PERF_SAMPLE_BRANCH_CALL_STACK

static const struct {
	const char *text;
	unsigned int type;
	u64 filters;		/* those besides "any" that select it */
} classes[INSN_NR_CLASSES] = {
	[INSN_PLAIN]	 = { "no branch", PERF_BR_UNKNOWN, 0 },
	[INSN_INVALID]	 = { "no instruction", PERF_BR_UNKNOWN, 0 },
	[INSN_UNKNOWN]	 = { "an unknown instruction", PERF_BR_UNKNOWN, 0 },
	[INSN_TRAP]	 = { "an instruction that traps", PERF_BR_UNKNOWN, 0 },
	[INSN_COND]	 = { "a conditional branch", PERF_BR_COND, PERF_SAMPLE_BRANCH_COND },
	[INSN_JUMP]	 = { "a jump", PERF_BR_UNCOND, 0 },
	[INSN_IND_JUMP]	 = { "an indirect jump", PERF_BR_IND, PERF_SAMPLE_BRANCH_IND_JUMP },
	[INSN_CALL]	 = { "a call", PERF_BR_CALL,
			     ANY_CALL | PERF_SAMPLE_BRANCH_CALL | CALL_STACK },
	[INSN_ZERO_CALL] = { "a call", PERF_BR_CALL, ANY_CALL | PERF_SAMPLE_BRANCH_CALL },
	[INSN_IND_CALL]	 = { "an indirect call", PERF_BR_IND_CALL,
			     ANY_CALL | PERF_SAMPLE_BRANCH_IND_CALL | CALL_STACK },
	[INSN_RETURN]	 = { "a return", PERF_BR_RET, ANY_RETURN | CALL_STACK },
	[INSN_SYSCALL]	 = { "a system call", PERF_BR_SYSCALL, ANY_CALL },
	[INSN_SYSRET]	 = { "a return from a system call", PERF_BR_SYSRET, ANY_RETURN },
	[INSN_INT]	 = { "a software interrupt", PERF_BR_UNKNOWN, ANY_CALL },
	[INSN_IRET]	 = { "a return from an interrupt", PERF_BR_ERET, ANY_RETURN },
};

const char *insn_class_text(enum insn_class class)
{
	return classes[class].text;
}

unsigned int insn_class_type(enum insn_class class)
{
	return classes[class].type;
}

unsigned int insn_filter_classes(u64 filter)
{
	unsigned int set = 0;

	for (unsigned int class = 0; class < INSN_NR_CLASSES; class++)
		if (filter & classes[class].filters)
			set |= BIT(class);
	return set && !(filter & PERF_SAMPLE_BRANCH_ANY) ? set : INSN_BRANCHES;
}

static const struct decoder *decoder_for(enum perf_arch arch)
{
	if (WITH_zydis && (arch == PERF_ARCH_X86_64 || arch == PERF_ARCH_I386))
		return &x86_decoder;
	if (WITH_capstone && arch == PERF_ARCH_ARM64)
		return &arm64_decoder;
	return NULL;
}

const char *disasm_lacks(enum perf_arch arch)
{
	if (!machine_of(arch) || decoder_for(arch))
		return NULL;
	return arch == PERF_ARCH_ARM64 ? "Capstone" : "Zydis";
}

struct insn disasm_insn(const struct insn_bytes *code)
{
	const struct decoder *decoder = decoder_for(code->arch);

	return decoder ? decoder->describe(code) : (struct insn){ .class = INSN_UNKNOWN };
}

void disasm_accesses(const struct insn_bytes *code, const struct insn_state *state,
		     struct insn_accesses *accesses)
{
	const struct decoder *decoder = decoder_for(code->arch);

	*accesses = (struct insn_accesses){ .unknown = !decoder };
	if (decoder)
		decoder->list_accesses(code, state, accesses);
}

void disasm_text(const struct insn_bytes *code, u64 addr, char text[DISASM_TEXT_SIZE])
{
	const struct decoder *decoder = decoder_for(code->arch);

	if (!decoder || !decoder->format(code, addr, text))
		snprintf(text, DISASM_TEXT_SIZE, "(bad)");
}

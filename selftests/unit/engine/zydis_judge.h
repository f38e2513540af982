/* SPDX-License-Identifier: GPL-2.0 */
/* Holds the engine's decoder to what Zydis makes of the same bytes. */
#ifndef PMU_EXT_ZYDIS_JUDGE_H
#define PMU_EXT_ZYDIS_JUDGE_H

#include <Zydis/Zydis.h>

#include "arch/x86/lib/run/code.h"

/* 0 if Zydis rejects the bytes. */
static inline unsigned int zydis_length(const u8 *bytes, size_t size)
{
	static ZydisDecoder decoder;
	ZydisDecodedInstruction insn;

	if (!decoder.stack_width) {
		ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
		ZydisDecoderEnableMode(&decoder, ZYDIS_DECODER_MODE_MINIMAL, ZYAN_TRUE);
	}
	if (ZYAN_FAILED(ZydisDecoderDecodeInstruction(&decoder, NULL, bytes, size, &insn)))
		return 0;
	/* Zydis also knows the Knights Corner coprocessor, where Linux no longer runs. */
	if (insn.encoding == ZYDIS_INSTRUCTION_ENCODING_MVEX ||
	    (insn.meta.isa_ext >= ZYDIS_ISA_EXT_KNC && insn.meta.isa_ext <= ZYDIS_ISA_EXT_KNCV))
		return 0;
	return insn.length;
}

/* 0 if the engine's decoder rejects the bytes. Sets @runs if some CPU's engine admits them. */
static inline unsigned int engine_length(const u8 *bytes, size_t size, bool *runs)
{
	static const struct x86_cpu every_extension = { U64_MAX, 0xe7 };
	u8 padded[X86_DECODE_BYTES] = {};
	struct x86_insn insn;

	size = min_t(size_t, size, X86_MAX_INSN_LEN);
	memcpy(padded, bytes, size);
	*runs = false;
	if (x86_decode(padded, size, &insn) != X86_DECODE_OK)
		return 0;
	*runs = !x86_admit(&every_extension, &insn);
	return insn.len;
}

/* The decoder may measure what is no instruction, as long as the engine never runs it. */
static inline bool lengths_agree(unsigned int zydis, unsigned int engine, bool runs)
{
	return zydis ? engine == zydis : !runs;
}

#endif /* PMU_EXT_ZYDIS_JUDGE_H */

/* SPDX-License-Identifier: GPL-2.0 */
/* From an instruction word to its row in the table of encodings. */
#ifndef PMU_EXT_ARM64_DECODE_H
#define PMU_EXT_ARM64_DECODE_H

#include "kmod/lib/engine.h"

/* What a row needs of the CPU. From A64_SIMD on, it needs the vector registers too. */
enum a64_feature {
	A64_BASE, A64_CRC32, A64_LSE, A64_RCPC, A64_RCPC2, A64_PAUTH, A64_SIMD, A64_SVE
};

typedef enum pmu_ext_stop a64_handler(struct engine *engine, u32 word, unsigned int op);

struct a64_encoding {
	/* From bit 31 down. A dot is any bit; a run of a letter is a general register to read. */
	const char *bits;
	enum a64_feature feature;
	a64_handler *handler;
	const char *names;	/* with one of which a disassembler's mnemonic begins */
	unsigned int op;	/* for the handler */
};

/* The first row that matches wins. */
extern const struct a64_encoding a64_encodings[];
extern const unsigned int a64_nr_encodings;

#define A64_MAX_ROWS	256
/* Rows are found by bits 21 to 29 of the word. */
#define A64_GROUP_SHIFT	21
#define A64_GROUPS	512
#define A64_MAX_LISTED	2048

struct a64_row {
	u32 mask, value;
	u32 sources;	/* the lowest bit of each field that names a general register to read */
	/* Copies, which a byte may index whatever its value. */
	u16 feature, op;
	a64_handler *handler;
};

struct a64_decoder {
	struct a64_row rows[A64_MAX_ROWS];
	/* The rows that may match a group stand in @listed from its @first to the next's. */
	u16 first[A64_GROUPS + 1];
	u8 listed[A64_MAX_LISTED];
};

/* @decoder must be zeros. */
void a64_decoder_init(struct a64_decoder *decoder);

/* The number of the word's row, or -1. The row's handler may still refuse it. */
static __always_inline int a64_decode(const struct a64_decoder *decoder, u32 word)
{
	size_t group = word >> A64_GROUP_SHIFT & (A64_GROUPS - 1);

	for (size_t at = decoder->first[group]; at < decoder->first[group + 1]; at++) {
		u8 i = decoder->listed[at % A64_MAX_LISTED];

		if ((word & decoder->rows[i].mask) == decoder->rows[i].value)
			return i;
	}
	return -1;
}

#endif /* PMU_EXT_ARM64_DECODE_H */

// SPDX-License-Identifier: GPL-2.0
#include "arch/arm64/lib/decode/decode.h"

#define GROUP_MASK	((A64_GROUPS - 1) << A64_GROUP_SHIFT)

static void read_pattern(struct a64_row *row, const char *bits)
{
	for (; *bits; bits++) {
		bool is_source = *bits >= 'a';

		if (*bits == ' ')
			continue;
		row->mask = row->mask << 1 | (*bits == '0' || *bits == '1');
		row->value = row->value << 1 | (*bits == '1');
		row->sources = row->sources << 1 | (is_source && bits[1] != *bits);
	}
}

void a64_decoder_init(struct a64_decoder *decoder)
{
	unsigned int count = 0;

	for (unsigned int i = 0; i < a64_nr_encodings; i++) {
		const struct a64_encoding *from = &a64_encodings[i];

		decoder->rows[i] = (struct a64_row){
			.feature = from->feature, .op = from->op, .handler = from->handler,
		};
		read_pattern(&decoder->rows[i], from->bits);
	}
	for (u32 group = 0; group < A64_GROUPS; group++) {
		for (unsigned int i = 0; i < a64_nr_encodings && count < A64_MAX_LISTED; i++) {
			const struct a64_row *row = &decoder->rows[i];

			if (!((group << A64_GROUP_SHIFT ^ row->value) & row->mask & GROUP_MASK))
				decoder->listed[count++] = i;
		}
		decoder->first[group + 1] = count;
	}
}

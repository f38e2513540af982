// SPDX-License-Identifier: GPL-2.0
/* Works out the arithmetic flags from the operation that set them. */
#include "arch/x86/lib/core/flags.h"

#define WHEN_CF		0xaaaa
#define WHEN_ZF		0xcccc
#define WHEN_SF		0xf0f0
#define WHEN_OF		0xff00
#define WHEN_LESS	(WHEN_SF ^ WHEN_OF)
#define NEVER_IF(when)	(0xffff ^ (when))

const u16 x86_truth_tables[16] = {
	WHEN_OF,		NEVER_IF(WHEN_OF),
	WHEN_CF,		NEVER_IF(WHEN_CF),
	WHEN_ZF,		NEVER_IF(WHEN_ZF),
	WHEN_CF | WHEN_ZF,	NEVER_IF(WHEN_CF | WHEN_ZF),
	WHEN_SF,		NEVER_IF(WHEN_SF),
	0,			0,	/* parity has no place in the table */
	WHEN_LESS,		NEVER_IF(WHEN_LESS),
	WHEN_LESS | WHEN_ZF,	NEVER_IF(WHEN_LESS | WHEN_ZF),
};

u32 x86_result_flags(u64 result, unsigned int size)
{
	bool even = 0x9669 >> ((result ^ result >> 4) & 15) & 1;

	return even * X86_PF | !(result & size_mask(size)) * X86_ZF |
	       sign_of(result, size) * X86_SF;
}

static u32 carry_flags(const struct x86_flags *flags, unsigned int size)
{
	u64 mask = size_mask(size);
	/* x + y carries and overflows just when result - y does. */
	u64 x = (flags->alu == X86_ALU_SUB ? flags->x : flags->result) & mask;
	u64 y = flags->y & mask;

	return (x < y) * X86_CF | sign_of((x ^ y) & (x ^ (x - y)), size) * X86_OF |
	       ((flags->x ^ y ^ flags->result) & X86_AF);
}

static struct x86_flag_bits shift_flags(const struct x86_flags *flags, unsigned int size)
{
	unsigned int count = flags->y, undefined = X86_AF;
	bool carry, overflow;

	if (flags->alu == X86_ALU_SHL) {
		carry = sign_of(flags->x << (count - 1), size);
		overflow = carry ^ sign_of(flags->result, size);
	} else {
		carry = as_signed(flags->x, size) >> (count - 1) & 1;
		overflow = flags->alu == X86_ALU_SHR && sign_of(flags->x, size);
	}
	if (count != 1)
		undefined |= X86_OF;
	if (count >= size * 8 && flags->alu != X86_ALU_SAR)
		undefined |= X86_CF;
	return (struct x86_flag_bits){ carry * X86_CF | overflow * X86_OF, undefined };
}

static struct x86_flag_bits product_flags(const struct x86_flags *flags, unsigned int size)
{
	__int128 product = (__int128)as_signed(flags->x, size) * as_signed(flags->y, size);

	return (struct x86_flag_bits){
		.set = product != as_signed(flags->result, size) ? X86_CF | X86_OF : 0,
		.undefined = X86_SF | X86_ZF | X86_AF | X86_PF,
	};
}

struct x86_flag_bits x86_flags_get(const struct x86_flags *flags)
{
	unsigned int size = 8 - flags->unused_bits / 8;
	struct x86_flag_bits bits;

	if (flags->alu == X86_ALU_OTHER)
		return (struct x86_flag_bits){ flags->bits & ~flags->undefined, flags->undefined };

	if (flags->alu <= X86_ALU_SUB)
		bits = (struct x86_flag_bits){ carry_flags(flags, size), 0 };
	else if (flags->alu <= X86_ALU_XOR)
		bits = (struct x86_flag_bits){ 0, X86_AF };
	else if (flags->alu == X86_ALU_IMUL)
		bits = product_flags(flags, size);
	else
		bits = shift_flags(flags, size);
	bits.set = (bits.set | x86_result_flags(flags->result, size)) & ~bits.undefined;
	return bits;
}

void x86_flags_update(struct x86_flags *flags, u32 which, u32 bits, u32 undefined)
{
	struct x86_flag_bits old = x86_flags_get(flags);

	x86_flags_set(flags, (old.set & ~which) | (bits & which),
		      (old.undefined & ~which) | undefined);
}

enum x86_truth x86_flags_test(const struct x86_flags *flags, unsigned int cc)
{
	static const u16 reads[8] = {
		X86_OF, X86_CF, X86_ZF, X86_CF | X86_ZF,
		X86_SF, X86_PF, X86_SF | X86_OF, X86_SF | X86_OF | X86_ZF,
	};
	struct x86_flag_bits bits = x86_flags_get(flags);
	unsigned int state;

	if (bits.undefined & reads[cc >> 1 & 7])
		return X86_UNDEFINED;
	if ((cc & ~1) == X86_CC_P)
		return !!(bits.set & X86_PF) ^ (cc & 1);
	state = !!(bits.set & X86_CF) + 2 * !!(bits.set & X86_ZF) + 4 * !!(bits.set & X86_SF) +
		8 * !!(bits.set & X86_OF);
	return x86_truth_tables[cc & 15] >> state & 1;
}

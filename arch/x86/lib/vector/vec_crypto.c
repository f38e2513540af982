// SPDX-License-Identifier: GPL-2.0
/*
 * The two cipher instructions that also steer ordinary code: pclmulqdq in
 * checksums and parsers, and aesenc in hash tables.
 *
 * Their operands may be keys, so no branch and no address here depends on them.
 */
#include "arch/x86/lib/vector/vec_run.h"

/* For each lane; see vec_afford(). */
#define CARRYLESS_EFFORT	8
#define AES_EFFORT		32

#define EACH_BYTE		0x0101010101010101ULL
#define EACH_COLUMN		0x0000000100000001ULL

static bool afford_lanes(struct vec_run *run, unsigned int effort)
{
	if (vec_afford(run, vec_out_size(run) / VEC_LANE * effort))
		return true;
	vec_give_up(run);
	return false;
}

void vec_carryless_mul(struct vec_run *run)
{
	unsigned int i, bit;

	if (!afford_lanes(run, CARRYLESS_EFFORT))
		return;

	for (i = 0; i < vec_out_size(run) / 8; i += 2) {
		u64 x = vec_get(run->a, 3, i + (run->imm & 1));
		u64 y = vec_get(run->b, 3, i + (run->imm >> 4 & 1));
		u64 low = 0, high = 0;

		for (bit = 0; bit < 64; bit++) {
			u64 term = x & -(y >> bit & 1);

			low ^= term << bit;
			high ^= term >> 1 >> (63 - bit);
		}
		vec_set(run->out, 3, i, low);
		vec_set(run->out, 3, i + 1, high);
	}
}

/* These work on eight elements of AES's field at once. */
static u64 field_double(u64 x)
{
	return (x & 0x7f * EACH_BYTE) << 1 ^ (x >> 7 & EACH_BYTE) * 0x1b;
}

static u64 field_mul(u64 x, u64 y)
{
	unsigned int bit;
	u64 product = 0;

	for (bit = 0; bit < 8; bit++, x = field_double(x))
		product ^= x & (y >> bit & EACH_BYTE) * 0xff;
	return product;
}

/* x^254, by the shortest chain of products. */
static u64 field_inverse(u64 x)
{
	u64 x2 = field_mul(x, x), x3 = field_mul(x2, x), x6 = field_mul(x3, x3);
	u64 x12 = field_mul(x6, x6), power = field_mul(x12, x3);
	unsigned int i;

	for (i = 0; i < 4; i++)
		power = field_mul(power, power);
	return field_mul(field_mul(power, x12), x2);
}

static u64 substitute(u64 bytes)
{
	u64 term = field_inverse(bytes), sum = term ^ 0x63 * EACH_BYTE;
	unsigned int i;

	for (i = 0; i < 4; i++) {
		term = (term & 0x7f * EACH_BYTE) << 1 | (term >> 7 & EACH_BYTE);
		sum ^= term;
	}
	return sum;
}

static u64 next_row(u64 columns)
{
	return (columns >> 8 & 0xffffff * EACH_COLUMN) | (columns & 0xff * EACH_COLUMN) << 24;
}

static u64 mix_columns(u64 columns)
{
	u64 pairs = columns ^ next_row(columns);

	return field_double(pairs) ^ next_row(columns) ^ next_row(next_row(pairs));
}

void vec_aes_round(struct vec_run *run)
{
	unsigned int i, size = vec_out_size(run);

	if (!afford_lanes(run, AES_EFFORT))
		return;

	/* Shifting the rows takes every fifth byte of a lane. */
	for (i = 0; i < size; i++)
		vec_set(run->out, 0, i, vec_get(run->a, 0, i - i % VEC_LANE + i * 5 % VEC_LANE));
	for (i = 0; i < size / 8; i++)
		vec_set(run->out, 3, i,
			mix_columns(substitute(vec_get(run->out, 3, i))) ^ vec_get(run->b, 3, i));
}

// SPDX-License-Identifier: GPL-2.0
#include <stdlib.h>

#include "gen_random.h"

static u64 state;
static u8 last_vector[64];

void gen_seed(u64 seed)
{
	state = seed;
	memset(last_vector, 0, sizeof(last_vector));
}

/* SplitMix64. */
u64 gen_bits(void)
{
	u64 z = state += 0x9e3779b97f4a7c15ULL;

	z = (z ^ z >> 30) * 0xbf58476d1ce4e5b9ULL;
	z = (z ^ z >> 27) * 0x94d049bb133111ebULL;
	return z ^ z >> 31;
}

static u64 near_zero(void)
{
	return (u64)gen_below(5) - 2;
}

static u64 integer_of(unsigned int bits)
{
	switch (gen_below(8)) {
	case 0:
		return near_zero();
	case 1:
		return BIT_ULL(bits - 1) + near_zero();
	case 2:
		return gen_below(bits + 3);
	case 3:
		return BIT_ULL(gen_below(bits)) + near_zero();
	case 4:
		return -BIT_ULL(gen_below(bits)) + near_zero();
	case 5:
		return gen_bits() >> gen_below(64);
	default:
		return gen_bits();
	}
}

u64 gen_integer(void)
{
	unsigned int bits = 8 << gen_below(4);
	u64 value = integer_of(bits);

	return bits < 64 && gen_one_in(3) ? value ^ gen_bits() << bits : value;
}

static u64 fraction_of(unsigned int bits)
{
	switch (gen_below(6)) {
	case 0:
		return 0;
	case 1:
		return near_zero();
	case 2:
		return gen_bits() << gen_below(bits);
	case 3:
		return integer_of(bits);
	default:
		return gen_bits();
	}
}

static u64 exponent_of(unsigned int bias)
{
	/* Where integers and narrower formats end, and where products overflow and underflow. */
	const int edges[] = {
		23, 31, 52, 63, 15, -14, -24, 127, -126, -149, bias / 2, -(bias / 2)
	};

	switch (gen_below(10)) {
	case 0:
		return 0;
	case 1:
		return 2 * bias + 1;
	case 2:
		return near_zero();
	case 3:
		return gen_bits();
	case 4:
	case 5:
		return bias + edges[gen_below(ARRAY_SIZE(edges))] + near_zero();
	case 6:
		return bias + gen_below(128) - 64;
	default:
		return bias + near_zero();
	}
}

static u64 float_of(unsigned int size)
{
	unsigned int fraction = size == 8 ? 52 : size == 4 ? 23 : 10;
	unsigned int exponent = size * 8 - 1 - fraction;
	u64 bits = gen_below(2);

	bits = bits << exponent | (exponent_of(BIT(exponent - 1) - 1) & (BIT(exponent) - 1));
	return bits << fraction | (fraction_of(fraction) & (BIT_ULL(fraction) - 1));
}

void gen_vector(struct gen_theme theme, u8 *bytes)
{
	bool similar = gen_one_in(3), text = !theme.is_float && gen_one_in(4);
	unsigned int at;

	for (at = 0; at < sizeof(last_vector); at += theme.size) {
		u64 value = 0;

		if (similar && !gen_one_in(8)) {
			memcpy(&value, last_vector + at, theme.size);
			if (gen_one_in(4))
				value += near_zero();
			if (theme.is_float && gen_one_in(2))
				value ^= BIT_ULL(theme.size * 8 - 1);
		} else if (text) {
			value = gen_one_in(20) ? 0 : 'a' + gen_below(3);
		} else {
			value = theme.is_float ? float_of(theme.size) : integer_of(theme.size * 8);
		}
		memcpy(last_vector + at, &value, theme.size);
	}
	memcpy(bytes, last_vector, sizeof(last_vector));
}

void gen_long_double(u8 *bytes)
{
	static const u16 bias = 16383;
	u64 sig = gen_one_in(32) ? integer_of(64) : fraction_of(64) | BIT_ULL(63);
	u16 exponent = gen_one_in(2) ? bias + gen_below(70) - 3 : exponent_of(bias);

	if (gen_one_in(8)) {
		sig = 0;
		exponent = 0;
	} else if (gen_one_in(4)) {
		memcpy(&sig, last_vector, sizeof(sig));
		memcpy(&exponent, last_vector + sizeof(sig), sizeof(exponent));
		sig += near_zero();
	}
	exponent ^= gen_below(2) << 15;
	memcpy(last_vector, &sig, sizeof(sig));
	memcpy(last_vector + sizeof(sig), &exponent, sizeof(exponent));
	memcpy(bytes, last_vector, sizeof(sig) + sizeof(exponent));
}

u32 gen_mxcsr(void)
{
	const u32 flags = 0x3f, masks = 0x1f80, modes = 0xe040;
	u32 mxcsr = masks;

	if (gen_one_in(2))
		mxcsr |= gen_bits() & modes;
	if (gen_one_in(8))
		mxcsr |= gen_bits() & flags;
	if (gen_one_in(4))
		mxcsr &= ~(gen_bits() & masks);
	return mxcsr;
}

u64 gen_setting(const char *name, u64 otherwise)
{
	const char *text = getenv(name);

	return text ? strtoull(text, NULL, 0) : otherwise;
}

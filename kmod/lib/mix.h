/* SPDX-License-Identifier: GPL-2.0 */
/* Cheap hashing and drawing for portable code. Neither resists an adversary. */
#ifndef PMU_EXT_MIX_H
#define PMU_EXT_MIX_H

#include "kmod/lib/portable.h"

/**
 * mix64() - Spread every bit of a word over all of them (SplitMix64's finaliser).
 * @value: The word.
 *
 * Return: A word that no other input gives.
 */
static inline u64 mix64(u64 value)
{
	value = (value ^ value >> 30) * 0xbf58476d1ce4e5b9ULL;
	value = (value ^ value >> 27) * 0x94d049bb133111ebULL;
	return value ^ value >> 31;
}

/**
 * draw_below() - Draw a number evenly.
 * @state: Any value at first; the call advances it.
 * @limit: At least 1.
 *
 * Return: A number from 0 to @limit - 1.
 */
static inline u32 draw_below(u64 *state, u32 limit)
{
	*state += 0x9e3779b97f4a7c15ULL;
	return (mix64(*state) >> 32) * limit >> 32;
}

#endif /* PMU_EXT_MIX_H */

/* SPDX-License-Identifier: GPL-2.0 */
#ifndef PMU_USER_ARM64_SVE_H
#define PMU_USER_ARM64_SVE_H

#include "arch/arm64/lib/arm64.h"

/* In a signal's frame and for ptrace alike, Z0 follows a header of this size, and P0 Z31. */
#define SVE_HEADER_SIZE	16

/* Adds SVE, with vectors of @length bytes, to a @state that has NEON's registers. */
static inline void sve_add(struct engine_vectors *state, const void *header, u32 length, bool live)
{
	if (live) {
		state->z = (const u8 *)header + SVE_HEADER_SIZE;
		state->p = state->z + (size_t)ARM64_NR_VECTORS * length;
		state->size = length;
	} else {
		state->idle_size = length;
	}
}

#endif /* PMU_USER_ARM64_SVE_H */

/* SPDX-License-Identifier: GPL-2.0 */
/* What the words of a guest's RAM held at earlier moments, and who changed them last. */
#ifndef PMU_EXT_ORACLE_HISTORY_H
#define PMU_EXT_ORACLE_HISTORY_H

#include "kmod/lib/portable.h"

/* What a CPU is running. A task has a context, and each interrupt or exception a new one. */
struct actor {
	u64 insn;
	u32 cpu, task, context;
	bool softirq;
};

/* A word is named by its physical address, divided by 8. */
void history_start(const u64 *ram, size_t words);
u64 history_now(size_t word);

/* Call this after a store to the bytes of @mask. Without a @writer, the last one stays. */
void history_store(size_t word, u64 mask, const struct actor *writer);

/* Names the present, for history_then(). */
u32 history_moment(void);
u64 history_then(size_t word, u32 moment);
struct actor history_writer(size_t word);

/* Whether a CPU other than this one changed it between two moments. */
bool history_changed_elsewhere(size_t word, u32 from, u32 to, unsigned int cpu);

/* If the history has grown long, forgets it. Returns whether it did: all moments are then 0. */
bool history_trim(void);

#endif /* PMU_EXT_ORACLE_HISTORY_H */

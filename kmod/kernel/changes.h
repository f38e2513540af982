/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What the tick's own interrupt has changed in memory, and the interrupted code will not find
 * so. A window sees each such place corrected, or as unknown.
 */
#ifndef PMU_EXT_KERNEL_CHANGES_H
#define PMU_EXT_KERNEL_CHANGES_H

#include "kmod/compat.h"

#include <linux/bug.h>
#include <linux/preempt.h>

#include "kmod/lib/engine/memory.h"

struct tick_changes {
	unsigned int nr;
	struct tick_change {
		unsigned long start, end;
		bool known;
		u32 value;
	} list[16];
};

/* If so, the code resumes with no request to reschedule left, whoever made one. */
static inline bool will_be_preempted(void)
{
	return preempt_count() == HARDIRQ_OFFSET && compat_kernel_preempts();
}

static inline void changes_add(struct tick_changes *changes, struct tick_change change)
{
	if (!WARN_ON_ONCE(changes->nr == ARRAY_SIZE(changes->list)))
		changes->list[changes->nr++] = change;
}

static inline void changes_hide(struct tick_changes *changes, const void *start, size_t size)
{
	changes_add(changes, (struct tick_change){ (uintptr_t)start, (uintptr_t)start + size });
}

/* For an aligned word of 32 bits. */
static inline void changes_correct(struct tick_changes *changes, const void *word, u32 value)
{
	changes_add(changes, (struct tick_change){
		(uintptr_t)word, (uintptr_t)word + sizeof(value), true, value
	});
}

/* Mends the copy of the line at @addr, and returns a bit for each byte that is unknown. */
static inline u64 changes_apply(const struct tick_changes *changes, unsigned long addr, u8 *line)
{
	u64 unknown = 0;

	for (unsigned int i = 0; i < changes->nr; i++) {
		const struct tick_change *change = &changes->list[i];
		unsigned long first = max(change->start, addr);
		unsigned long last = min(change->end - 1, addr + MEMORY_LINE_SIZE - 1);

		if (first > last)
			continue;
		if (change->known)
			memcpy(line + (first & (MEMORY_LINE_SIZE - sizeof(u32))), &change->value,
			       sizeof(u32));
		else
			unknown |= GENMASK_ULL(last - addr, first - addr);
	}
	return unknown;
}

#endif /* PMU_EXT_KERNEL_CHANGES_H */

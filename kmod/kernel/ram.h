/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The list of frames that are System RAM. No bit of a page table tells a device, and the
 * kernel's own list needs a lock, so this is a copy. RAM that is added later is not on it.
 */
#ifndef PMU_EXT_KERNEL_RAM_H
#define PMU_EXT_KERNEL_RAM_H

#include <linux/types.h>

/* May sleep. Returns 0 or an errno. */
int ram_list(void);
void ram_forget(void);

bool ram_has(unsigned long pfn);

#endif /* PMU_EXT_KERNEL_RAM_H */

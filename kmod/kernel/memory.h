/* SPDX-License-Identifier: GPL-2.0 */
/* The only way from a window in the kernel to memory. */
#ifndef PMU_EXT_KERNEL_MEMORY_H
#define PMU_EXT_KERNEL_MEMORY_H

#include "kmod/lib/engine.h"

/* The map_page() of @host. The page's bytes only name it. Interrupts must be off. */
enum pmu_ext_stop kernel_page_find(const struct engine_host *host, u64 addr,
				   enum engine_page_right right, struct engine_page *page);

/* Copies the line at @addr, if that is still in the page of this @name. */
enum pmu_ext_stop kernel_line_copy(u64 addr, const u8 *name, u8 *line);

#endif /* PMU_EXT_KERNEL_MEMORY_H */

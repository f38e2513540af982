/* SPDX-License-Identifier: GPL-2.0 */
/* Watches the program's changes to its mappings. */
#ifndef PMU_USER_PRELOAD_MAP_CALLS_H
#define PMU_USER_PRELOAD_MAP_CALLS_H

#include <stddef.h>

/* Before a call that may make these bytes unreadable: no window is then reading them in place. */
void map_calls_prepare(const void *start, size_t size);

#endif /* PMU_USER_PRELOAD_MAP_CALLS_H */

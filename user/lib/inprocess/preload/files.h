/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Keeps the ring and the library within reach of the next exec.
 *
 * They are descriptors of pmu-user, opened through its folder in /proc, so the program
 * holds none. But that folder closes to a process that changes its user or namespaces.
 * Such a one first takes two descriptors of its own, and hands them down from then on.
 */
#ifndef PMU_USER_PRELOAD_FILES_H
#define PMU_USER_PRELOAD_FILES_H

#include <sys/syscall.h>

#include "user/lib/inprocess/environment.h"
#include "user/lib/inprocess/ring.h"

#ifndef SYS_close_range
#define SYS_close_range	436
#endif

/* NULL on failure. */
struct inprocess_ring *files_map_ring(const struct inprocess_paths *paths, u32 *nr_slots);

/* Before a call that may close pmu-user's folder. This and the next are safe after vfork(). */
void files_keep(void);

/* The paths by which a new program will find both files, or NULL. */
const struct inprocess_paths *files_for_exec(void);

/* As close_range(), but spares the two descriptors. Returns as sys(). */
long files_close_range(unsigned int first, unsigned int last, int flags);

#endif /* PMU_USER_PRELOAD_FILES_H */

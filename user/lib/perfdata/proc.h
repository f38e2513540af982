/* SPDX-License-Identifier: GPL-2.0 */
/* Walks what /proc lists. A walk gives 0, its visitor's result, or -1 with errno. */
#ifndef PMU_USER_PERFDATA_PROC_H
#define PMU_USER_PERFDATA_PROC_H

#include <sys/types.h>

#include "user/lib/perfdata/proc_maps.h"

typedef int (*proc_id_fn)(pid_t id, void *context);

/* False if /proc is absent, or is that of another pid namespace: walks then fail. */
bool proc_is_ours(void);

/* The mappings of a process, even if its main thread has ended. */
int proc_walk_maps(pid_t pid, proc_map_fn visit, void *context);

/* The threads of a process; for @pid -1, all processes. */
int proc_walk_tasks(pid_t pid, proc_id_fn visit, void *context);

#endif /* PMU_USER_PERFDATA_PROC_H */

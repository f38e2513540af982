/* SPDX-License-Identifier: GPL-2.0 */
/* A few process or thread ids, in no order. Zeroed, it is empty. The owner frees the ids. */
#ifndef PMU_USER_ID_SET_H
#define PMU_USER_ID_SET_H

#include <stdbool.h>
#include <sys/types.h>

#include "user/lib/util/must.h"

struct id_set {
	pid_t *ids;
	size_t count;
};

/* Its place in the set, or NULL. */
static inline pid_t *id_set_find(const struct id_set *set, pid_t id)
{
	for (size_t i = 0; i < set->count; i++) {
		if (set->ids[i] == id)
			return &set->ids[i];
	}
	return NULL;
}

/* Whether it is new. */
static inline bool id_set_add(struct id_set *set, pid_t id)
{
	if (id_set_find(set, id))
		return false;
	set->ids = must(reallocarray(set->ids, set->count + 1, sizeof(id)));
	set->ids[set->count++] = id;
	return true;
}

#endif /* PMU_USER_ID_SET_H */

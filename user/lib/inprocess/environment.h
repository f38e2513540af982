/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The variables that carry the recorder through an exec. They are added just before
 * it and removed just after, so a program sees only its own. Safe after vfork().
 */
#ifndef PMU_USER_INPROCESS_ENVIRONMENT_H
#define PMU_USER_INPROCESS_ENVIRONMENT_H

#include "kmod/lib/portable.h"

#define INPROCESS_PATH_SIZE	32

/* Two files that have no name but their descriptors' in /proc. */
struct inprocess_paths {
	char ring[INPROCESS_PATH_SIZE];
	char library[INPROCESS_PATH_SIZE];
};

/* As getenv(). Here and below, @env may be NULL. */
char *environment_get(char *const *env, const char *name);

/* False if @env carries no recorder. */
bool environment_read(char *const *env, struct inprocess_paths *paths);

/* How many pointers' worth of room environment_add() needs. */
size_t environment_room(char *const *env);

/* Makes @room a copy of @env that carries the recorder. The strings that it adds lie there too. */
void environment_add(char **room, char *const *env, const struct inprocess_paths *paths);

/* Undoes environment_add() in place, strings included. */
void environment_remove(char **env, const struct inprocess_paths *paths);

#endif /* PMU_USER_INPROCESS_ENVIRONMENT_H */

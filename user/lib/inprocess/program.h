/* SPDX-License-Identifier: GPL-2.0 */
/* Tells beforehand whether a program will load the library. Safe after vfork(). */
#ifndef PMU_USER_INPROCESS_PROGRAM_H
#define PMU_USER_INPROCESS_PROGRAM_H

#include <limits.h>

#include "kmod/lib/portable.h"

enum program_obstacle {
	PROGRAM_FIT,		/* as far as can be told */
	PROGRAM_ABSENT,		/* the exec will fail */
	PROGRAM_STATIC,
	PROGRAM_GO,
	PROGRAM_PRIVILEGED,
	PROGRAM_FOREIGN,	/* 32-bit, or for another machine */
	PROGRAM_OTHER_LIBC,
	/* These two are of the process that runs it. */
	PROGRAM_CUT_OFF,
	PROGRAM_RECORDED,
	PROGRAM_NR_OBSTACLES
};

/* As execvp() searches. @folders is $PATH or NULL. Returns @name, @room, or "" for none. */
const char *program_find(const char *name, const char *folders, char room[PATH_MAX]);

/* @folder and @path are as for execveat() with AT_EMPTY_PATH. A script's interpreter counts. */
enum program_obstacle program_inspect(int folder, const char *path);

#endif /* PMU_USER_INPROCESS_PROGRAM_H */

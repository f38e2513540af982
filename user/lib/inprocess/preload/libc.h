/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Stands in front of the C library's functions.
 *
 * The library names no other library and no symbol version, so whichever glibc built
 * it, it loads beside any other. It cannot use dlsym(), which old programs lack.
 */
#ifndef PMU_USER_PRELOAD_LIBC_H
#define PMU_USER_PRELOAD_LIBC_H

#include "kmod/lib/portable.h"

#define INTERPOSE	__attribute__((visibility("default")))
/* Any other model may allocate at a thread's first access. */
#define PER_THREAD	__thread __attribute__((tls_model("initial-exec")))

/* The first definition in the objects loaded after this one, or NULL. Takes no lock. */
void *libc_find(const char *name);

/* The function that the program would have called. */
#define NEXT(function) ({						\
	static void *found;						\
									\
	if (!READ_ONCE(found))						\
		WRITE_ONCE(found, libc_find(#function));		\
	(typeof(&(function)))READ_ONCE(found);				\
})

/* From the result of sys() to that of a function which sets errno. */
long libc_result(long result);

/* Zeroed pages of the library's own, or NULL. */
void *pages_new(size_t size);

#endif /* PMU_USER_PRELOAD_LIBC_H */

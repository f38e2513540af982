/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Stands in front of the C library's functions.
 *
 * The library names no other library and no symbol version, so whichever glibc built
 * it, it loads beside any other. It cannot use dlsym(), which old programs lack.
 */
#ifndef PMU_USER_PRELOAD_LIBC_H
#define PMU_USER_PRELOAD_LIBC_H

#include <unistd.h>

#include "kmod/lib/portable.h"

#define INTERPOSE	__attribute__((visibility("default")))
/* Any other model may allocate at a thread's first access. */
#define INITIAL_EXEC	__attribute__((tls_model("initial-exec")))

/* Absent from some or all of the C library's headers. */
int capset(void *header, const void *data);
int pivot_root(const char *new_root, const char *old_root);
int close_range(unsigned int first, unsigned int last, int flags);
void closefrom(int first);
int execveat(int folder, const char *path, char *const argv[], char *const env[], int flags);
/* What pthread_atfork() calls; that one is linked statically into each program. */
int __register_atfork(void (*prepare)(void), void (*parent)(void), void (*child)(void),
		      void *object);
/* Since glibc 2.32. It knows of the threads that the C library makes for itself too. */
extern char __libc_single_threaded;
#pragma weak __libc_single_threaded

/* The first definition in the objects loaded after this one, or NULL. Takes no lock. */
void *libc_find(const char *name);

/* The function that the program would have called. */
#define NEXT(function) ({						\
	static void *found;						\
									\
	if (!READ_ONCE(found))						\
		WRITE_ONCE(found, libc_find(#function));		\
	(typeof(function) *)READ_ONCE(found);				\
})

/* From the result of sys() to that of a function which sets errno. */
long libc_result(long result);

/*
 * Sets addresses aside for pages_new(). A program with one thread may count on a gap that it
 * has made, so a tick must not map anything just anywhere.
 */
void pages_reserve(void);

/* Zeroed pages, for good: from the reserve while it lasts, or from anywhere. NULL on failure. */
void *pages_new(size_t size);
void *pages_anywhere(size_t size);

#endif /* PMU_USER_PRELOAD_LIBC_H */

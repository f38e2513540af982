// SPDX-License-Identifier: GPL-2.0
#include <dlfcn.h>
#include <stdarg.h>
#include <sys/mman.h>
#include <sys/shm.h>

#include "user/lib/inprocess/preload/host.h"
#include "user/lib/inprocess/preload/map_calls.h"
#include "user/lib/inprocess/preload/self.h"
#include "user/lib/inprocess/preload/tick.h"

void map_calls_prepare(const void *start, size_t size)
{
	if (self.recorded && host_distrust((uintptr_t)start, size))
		tick_wait_for_all();
}

INTERPOSE void *mmap(void *wanted, size_t size, int prot, int flags, int fd, off_t offset)
{
	bool plain = (flags & (MAP_TYPE | MAP_ANONYMOUS | MAP_HUGETLB)) ==
		     (MAP_PRIVATE | MAP_ANONYMOUS);
	void *start;

	if (flags & MAP_FIXED)
		map_calls_prepare(wanted, size);
	start = NEXT(mmap)(wanted, size, prot, flags, fd, offset);
	if (start != MAP_FAILED)
		maps_log(plain ? MAP_CHANGE_ANONYMOUS : MAP_CHANGE_UNKNOWN, start, size, prot);
	return start;
}

INTERPOSE void *mmap64(void *wanted, size_t size, int prot, int flags, int fd, off64_t offset)
{
	return mmap(wanted, size, prot, flags, fd, offset);
}

INTERPOSE int munmap(void *start, size_t size)
{
	int err;

	map_calls_prepare(start, size);
	err = NEXT(munmap)(start, size);
	if (!err)
		maps_log(MAP_CHANGE_UNKNOWN, start, size, 0);
	return err;
}

/* One that fails may have changed a part. */
static int log_rights(int err, void *start, size_t size, int prot)
{
	if (err || prot & ~(PROT_READ | PROT_WRITE | PROT_EXEC))
		maps_log_all();
	else
		maps_log(MAP_CHANGE_RIGHTS, start, size, prot);
	return err;
}

INTERPOSE int mprotect(void *start, size_t size, int prot)
{
	if (!(prot & PROT_READ))
		map_calls_prepare(start, size);
	return log_rights(NEXT(mprotect)(start, size, prot), start, size, prot);
}

INTERPOSE int pkey_mprotect(void *start, size_t size, int prot, int key)
{
	host_note_keys();
	map_calls_prepare(start, size);
	return log_rights(NEXT(pkey_mprotect)(start, size, prot, key), start, size, prot);
}

INTERPOSE void *mremap(void *old, size_t old_size, size_t size, int flags, ...)
{
	va_list arguments;
	void *start;

	map_calls_prepare(old, old_size);
	va_start(arguments, flags);
	start = NEXT(mremap)(old, old_size, size, flags, va_arg(arguments, void *));
	va_end(arguments);
	if (start != MAP_FAILED) {
		maps_log(MAP_CHANGE_UNKNOWN, old, old_size, 0);
		maps_log(MAP_CHANGE_UNKNOWN, start, size, 0);
	}
	return start;
}

INTERPOSE void *shmat(int id, const void *wanted, int flags)
{
	void *start = NEXT(shmat)(id, wanted, flags);

	maps_log_all();
	return start;
}

INTERPOSE int shmdt(const void *start)
{
	int err = NEXT(shmdt)(start);

	maps_log_all();
	return err;
}

/* dlopen() needs no such care, and must see its true caller. */
INTERPOSE int dlclose(void *handle)
{
	int err = NEXT(dlclose)(handle);

	maps_log_all();
	return err;
}

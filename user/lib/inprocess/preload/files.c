// SPDX-License-Identifier: GPL-2.0
#include <fcntl.h>
#include <sched.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "user/lib/inprocess/preload/files.h"
#include "user/lib/inprocess/preload/self.h"

/* Fixed, so that a child of vfork() has nothing to note in its parent's memory. */
#define KEPT_RING	1000
#define KEPT_LIBRARY	1001

static const struct inprocess_paths kept = { "/proc/self/fd/1000", "/proc/self/fd/1001" };
static struct inprocess_paths inherited;
static struct stat ring_status, library_status;

static bool is_file(long fd, const struct stat *file)
{
	struct stat status;

	return !sys(SYS_fstat, fd, &status) && status.st_ino == file->st_ino &&
	       status.st_dev == file->st_dev;
}

/* Once pmu-user has gone, its pid and so the path may be another's. */
static long open_file(const char *path, int mode, const struct stat *file)
{
	long fd = sys(SYS_openat, AT_FDCWD, path, mode | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);

	if (fd < 0 || !file || is_file(fd, file))
		return fd;
	sys(SYS_close, fd);
	return -ESTALE;
}

struct inprocess_ring *files_map_ring(const struct inprocess_paths *paths, u32 *nr_slots)
{
	const long header = sizeof(struct inprocess_ring);
	long fd = open_file(paths->ring, O_RDWR, NULL), ring = -1;

	if (fd < 0)
		return NULL;
	inherited = *paths;
	if (!sys(SYS_fstat, fd, &ring_status) && ring_status.st_size > header &&
	    !sys(SYS_newfstatat, AT_FDCWD, paths->library, &library_status, 0))
		ring = sys(SYS_mmap, NULL, ring_status.st_size, PROT_READ | PROT_WRITE, MAP_SHARED,
			   fd, 0);
	sys(SYS_close, fd);
	if (ring < 0)
		return NULL;
	/* It holds other processes' samples, and would be written out whole. */
	sys(SYS_madvise, ring, ring_status.st_size, MADV_DONTDUMP);
	*nr_slots = MIN((ring_status.st_size - header) / sizeof(struct ring_message),
			RING_MAX_SLOTS);
	return (struct inprocess_ring *)ring;
}

static bool is_kept(long fd)
{
	return self.recorded && (fd == KEPT_RING || fd == KEPT_LIBRARY) &&
	       is_file(fd, fd == KEPT_RING ? &ring_status : &library_status);
}

static void keep(long place, const char *path, int mode, const struct stat *file)
{
	long fd = is_kept(place) ? -1 : open_file(path, mode, file), copy;

	if (fd < 0)
		return;
	copy = sys(SYS_fcntl, fd, F_DUPFD_CLOEXEC, place);
	if (copy >= 0 && copy != place)
		sys(SYS_close, copy);
	sys(SYS_close, fd);
}

void files_keep(void)
{
	if (!self.recorded)
		return;
	keep(KEPT_RING, inherited.ring, O_RDWR, &ring_status);
	keep(KEPT_LIBRARY, inherited.library, O_RDONLY, &library_status);
}

/* The loader would complain on the program's standard error. */
static bool can_load(const struct inprocess_paths *paths)
{
	long fd = open_file(paths->library, O_RDONLY, &library_status);

	return fd >= 0 && !sys(SYS_close, fd);
}

const struct inprocess_paths *files_for_exec(void)
{
	if (!is_kept(KEPT_RING) || !is_kept(KEPT_LIBRARY) || !can_load(&kept))
		return can_load(&inherited) ? &inherited : NULL;
	sys(SYS_fcntl, KEPT_RING, F_SETFD, 0);
	sys(SYS_fcntl, KEPT_LIBRARY, F_SETFD, 0);
	return &kept;
}

long files_close_range(unsigned int first, unsigned int last, int flags)
{
	long err = 0;

	if (first > KEPT_RING || last < KEPT_LIBRARY || !is_kept(KEPT_RING) ||
	    !is_kept(KEPT_LIBRARY))
		return sys(SYS_close_range, first, last, flags);
	if (first < KEPT_RING)
		err = sys(SYS_close_range, first, KEPT_RING - 1, flags);
	if (!err && last > KEPT_LIBRARY)
		err = sys(SYS_close_range, KEPT_LIBRARY + 1, last, flags);
	return err;
}

INTERPOSE int close(int fd)
{
	return is_kept(fd) ? (int)libc_result(-EBADF) : NEXT(close)(fd);
}

INTERPOSE int close_range(unsigned int first, unsigned int last, int flags)
{
	return (int)libc_result(files_close_range(first, last, flags));
}

INTERPOSE void closefrom(int first)
{
	if (NEXT(closefrom) && !is_kept(KEPT_RING))
		NEXT(closefrom)(first);
	else if (files_close_range(MAX(first, 0), UINT_MAX, 0) && NEXT(closefrom))
		NEXT(closefrom)(first);
}

struct identity {
	uid_t users[3];
	gid_t groups[3];
};

static struct identity identity(void)
{
	struct identity ids = {};

	sys(SYS_getresuid, &ids.users[0], &ids.users[1], &ids.users[2]);
	sys(SYS_getresgid, &ids.groups[0], &ids.groups[1], &ids.groups[2]);
	return ids;
}

struct change {
	bool took_files, of_ids;
	struct identity before;
};

static struct change begin_change(bool of_ids)
{
	struct change change = { self.recorded && !is_kept(KEPT_RING), of_ids };

	if (change.took_files) {
		change.before = identity();
		files_keep();
	}
	return change;
}

/* Many programs set the ids that they have already, and need not bear two descriptors for it. */
static int end_change(const struct change *change, int result)
{
	struct identity now;

	if (!change->took_files)
		return result;
	now = identity();
	if (result < 0 || (change->of_ids && !memcmp(&now, &change->before, sizeof(now))))
		for (int fd = KEPT_RING; fd <= KEPT_LIBRARY; fd++)
			if (is_kept(fd))
				sys(SYS_close, fd);
	return result;
}

#define CHANGE(of_ids, call) ({				\
	struct change change = begin_change(of_ids);	\
							\
	end_change(&change, call);			\
})

INTERPOSE int setuid(uid_t id)
{
	return CHANGE(true, NEXT(setuid)(id));
}

INTERPOSE int setgid(gid_t id)
{
	return CHANGE(true, NEXT(setgid)(id));
}

INTERPOSE int setreuid(uid_t real, uid_t effective)
{
	return CHANGE(true, NEXT(setreuid)(real, effective));
}

INTERPOSE int setregid(gid_t real, gid_t effective)
{
	return CHANGE(true, NEXT(setregid)(real, effective));
}

INTERPOSE int setresuid(uid_t real, uid_t effective, uid_t saved)
{
	return CHANGE(true, NEXT(setresuid)(real, effective, saved));
}

INTERPOSE int setresgid(gid_t real, gid_t effective, gid_t saved)
{
	return CHANGE(true, NEXT(setresgid)(real, effective, saved));
}

INTERPOSE int capset(void *header, const void *data)
{
	return CHANGE(false, NEXT(capset)(header, data));
}

INTERPOSE int unshare(int flags)
{
	return CHANGE(false, NEXT(unshare)(flags));
}

INTERPOSE int setns(int fd, int kind)
{
	return CHANGE(false, NEXT(setns)(fd, kind));
}

INTERPOSE int chroot(const char *path)
{
	return CHANGE(false, NEXT(chroot)(path));
}

INTERPOSE int pivot_root(const char *new_root, const char *old_root)
{
	return CHANGE(false, NEXT(pivot_root)(new_root, old_root));
}

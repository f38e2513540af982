// SPDX-License-Identifier: GPL-2.0
#include <fcntl.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <unistd.h>

#include "user/lib/inprocess/share.h"

#define FIXED_SIZE	(F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL)

static int make_library(struct share *share, struct failure *why)
{
	size_t size = inprocess_image_end - inprocess_image;
	void *code;

	/* Sealed, since a process that has dropped its privileges holds it too. */
	share->library_fd = memfd_create("pmu-user-recorder", MFD_CLOEXEC | MFD_ALLOW_SEALING);
	if (share->library_fd < 0 ||
	    write(share->library_fd, inprocess_image, size) != (ssize_t)size ||
	    fcntl(share->library_fd, F_ADD_SEALS, FIXED_SIZE | F_SEAL_WRITE))
		return fail(why, "cannot make the library in memory: %m");
	code = mmap(NULL, size, PROT_READ | PROT_EXEC, MAP_PRIVATE, share->library_fd, 0);
	if (code == MAP_FAILED)
		return fail(why, "a library in memory may not be run here: %m");
	munmap(code, size);
	return 0;
}

static int make_ring(struct share *share, struct failure *why)
{
	share->ring_fd = memfd_create("pmu-user-ring", MFD_CLOEXEC | MFD_ALLOW_SEALING);
	if (share->ring_fd < 0 || ftruncate(share->ring_fd, (off_t)share->size) ||
	    fcntl(share->ring_fd, F_ADD_SEALS, FIXED_SIZE))
		return fail(why, "cannot make the ring: %m");
	share->ring = mmap(NULL, share->size, PROT_READ | PROT_WRITE, MAP_SHARED, share->ring_fd,
			   0);
	return share->ring == MAP_FAILED ? fail(why, "cannot map the ring: %m") : 0;
}

static int name_files(struct share *share, struct failure *why)
{
	char pid[12] = "";

	/* getpid() is another number where /proc is that of an outer namespace. */
	if (readlink("/proc/self", pid, sizeof(pid) - 1) < 0)
		return fail(why, "it needs /proc: %m");
	if (prctl(PR_GET_DUMPABLE) != 1 && geteuid())
		return fail(why, "pmu-user is not dumpable, so its library cannot be opened");
	snprintf(share->paths.ring, INPROCESS_PATH_SIZE, "/proc/%s/fd/%d", pid, share->ring_fd);
	snprintf(share->paths.library, INPROCESS_PATH_SIZE, "/proc/%s/fd/%d", pid,
		 share->library_fd);
	return 0;
}

int share_open(struct share *share, u32 nr_slots, struct failure *why)
{
	struct rlimit limit;

	*share = (struct share){
		.ring = MAP_FAILED,
		.size = sizeof(*share->ring) + nr_slots * sizeof(*share->ring->slots),
		.nr_slots = nr_slots,
		.ring_fd = -1,
	};
	if (!getrlimit(RLIMIT_FSIZE, &limit) && limit.rlim_cur < share->size)
		return fail(why, "the ring is larger than ulimit -f lets a file be");
	if (!make_library(share, why) && !make_ring(share, why) && !name_files(share, why))
		return 0;
	share_close(share);
	return -1;
}

void share_close(struct share *share)
{
	if (share->ring != MAP_FAILED)
		munmap(share->ring, share->size);
	close(share->ring_fd);
	close(share->library_fd);
}

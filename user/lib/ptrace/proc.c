// SPDX-License-Identifier: GPL-2.0
#include "user/lib/ptrace/proc.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/uio.h>
#include <unistd.h>

#include "user/lib/perfdata/proc.h"
#include "user/lib/util/read_line.h"

#define PATH_SIZE	96
/* For the files of one window, and for those that the writer opens meanwhile. */
#define SPARE_FILES	12

/* The kernel gives out the lowest number that is free, so those from here on stay free. */
static int first_spare_fd = INT_MAX;

/* /proc/TID/stat would add up the whole process. */
static const char *path_of(char path[PATH_SIZE], pid_t tid, const char *name)
{
	snprintf(path, PATH_SIZE, "/proc/%d/task/%d/%s", tid, tid, name);
	return path;
}

int traced_proc_open(pid_t tid, const char *name)
{
	char path[PATH_SIZE];

	return open(path_of(path, tid, name), O_RDONLY | O_CLOEXEC);
}

u64 traced_proc_field(pid_t tid, const char *name, const char *field, int base)
{
	char path[PATH_SIZE], value[32];

	read_field(path_of(path, tid, name), field, value, sizeof(value));
	return strtoull(value, NULL, base);
}

static bool can_read_memory(pid_t tid, void *addr)
{
	struct iovec local = { &(char){ 0 }, 1 }, remote = { addr, 1 };

	return process_vm_readv(tid, &local, 1, &remote, 1, 0) == 1;
}

bool traced_proc_is_hidden(pid_t tid)
{
	return !can_read_memory(tid, NULL) && errno == EPERM;
}

int traced_proc_check(struct failure *why)
{
	static const char *const needed[] = { "schedstat", "pagemap", "mem" };
	char text[PATH_SIZE];

	if (!proc_is_ours())
		return fail(why,
			    "/proc is absent, or shows another pid namespace: mount this one's, as unshare --mount-proc does");
	for (size_t i = 0; i < ARRAY_SIZE(needed); i++)
		if (access(path_of(text, getpid(), needed[i]), R_OK))
			return fail(why, "tracing needs /proc/PID/%s: %m", needed[i]);
	if (read_line(text, sizeof(text), "/proc/self/schedstat") && !strcmp(text, "0 0 0"))
		return fail(why, "tracing needs /proc/PID/schedstat, which stays at 0 here");
	if (!can_read_memory(getpid(), text))
		return fail(why, "tracing needs process_vm_readv(): %m");
	return 0;
}

void traced_files_raise_limit(void)
{
	struct rlimit files;

	getrlimit(RLIMIT_NOFILE, &files);
	files.rlim_cur = files.rlim_max;
	setrlimit(RLIMIT_NOFILE, &files);
	first_spare_fd = (int)MIN(sysconf(_SC_OPEN_MAX), INT_MAX) - SPARE_FILES;
}

bool traced_file_take(int *fd, pid_t tid, const char *name)
{
	if (*fd < 0)
		*fd = traced_proc_open(tid, name);
	return *fd >= 0;
}

void traced_file_close(int *fd)
{
	if (*fd >= 0)
		close(*fd);
	*fd = -1;
}

void traced_file_spare(int *fd)
{
	if (*fd >= first_spare_fd)
		traced_file_close(fd);
}

bool traced_file_read(int *fd, pid_t tid, const char *name, char *text, size_t size)
{
	ssize_t length = traced_file_take(fd, tid, name) ? pread(*fd, text, size - 1, 0) : 0;

	traced_file_spare(fd);
	text[MAX(length, 0)] = '\0';
	return length > 0;
}

// SPDX-License-Identifier: GPL-2.0
#include "user/lib/perfdata/proc.h"

#include <ctype.h>
#include <dirent.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "user/lib/util/read_line.h"

struct maps_walk {
	pid_t pid;
	proc_map_fn visit;
	void *context;
	bool found;
	int result;
};

/* NSpid has our id in the namespace of /proc, then in each one down to our own. */
bool proc_is_ours(void)
{
	static int ours = -1;
	char ids[32], *rest;

	if (ours < 0) {
		if (!*read_field("/proc/self/status", "NSpid", ids, sizeof(ids)))
			read_field("/proc/self/status", "Pid", ids, sizeof(ids));
		ours = strtol(ids, &rest, 10) == getpid() && !*rest;
	}
	if (!ours)
		errno = ESRCH;
	return ours;
}

static long read_file(void *fd, char *bytes, size_t size)
{
	return read(*(int *)fd, bytes, size);
}

static int visit_map(const struct perf_mmap *map, void *context)
{
	struct maps_walk *walk = context;
	struct perf_mmap owned = *map;

	walk->found = true;
	owned.pid = walk->pid;
	owned.tid = walk->pid;
	return walk->visit(&owned, walk->context);
}

/* A thread that has ended lists nothing, so this goes on until one does. */
static int walk_thread_maps(pid_t tid, void *context)
{
	char path[48], buffer[PROC_MAPS_BUFFER_SIZE];
	struct maps_walk *walk = context;
	int fd;

	snprintf(path, sizeof(path), "/proc/%d/task/%d/maps", walk->pid, tid);
	fd = open(path, O_RDONLY | O_CLOEXEC);
	walk->result = -1;
	if (fd < 0)
		return 0;
	walk->result = proc_maps_scan(read_file, &fd, buffer, sizeof(buffer), visit_map, walk);
	close(fd);
	return walk->found;
}

int proc_walk_maps(pid_t pid, proc_map_fn visit, void *context)
{
	struct maps_walk walk = { .pid = pid, .visit = visit, .context = context };

	if (!proc_is_ours())
		return -1;
	if (!walk_thread_maps(pid, &walk) && !walk.result)
		proc_walk_tasks(pid, walk_thread_maps, &walk);
	return walk.result;
}

int proc_walk_tasks(pid_t pid, proc_id_fn visit, void *context)
{
	const struct dirent *entry;
	char path[32] = "/proc";
	int result = 0;
	DIR *dir;

	if (pid != -1)
		snprintf(path, sizeof(path), "/proc/%d/task", pid);
	dir = proc_is_ours() ? opendir(path) : NULL;
	if (!dir)
		return -1;
	while (!result && (entry = readdir(dir))) {
		if (isdigit(*entry->d_name))
			result = visit((pid_t)strtol(entry->d_name, NULL, 10), context);
	}
	closedir(dir);
	return result;
}

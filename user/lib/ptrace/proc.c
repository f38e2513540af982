// SPDX-License-Identifier: GPL-2.0
/* Reads what /proc says about a traced thread. */
#include "user/lib/ptrace/proc.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

int traced_proc_open(pid_t tid, const char *name)
{
	char path[96];

	/* /proc/TID/stat would add up the whole process. */
	snprintf(path, sizeof(path), "/proc/%d/task/%d/%s", tid, tid, name);
	return open(path, O_RDONLY | O_CLOEXEC);
}

bool traced_proc_read(int fd, char *text, size_t size)
{
	ssize_t length = pread(fd, text, size - 1, 0);

	text[MAX(length, 0)] = '\0';
	return length > 0;
}

u64 traced_proc_field(pid_t tid, const char *name, const char *field, int base)
{
	int fd = traced_proc_open(tid, name);
	char text[8192], label[32];
	const char *line;

	if (fd < 0)
		return 0;
	traced_proc_read(fd, text, sizeof(text));
	close(fd);
	snprintf(label, sizeof(label), "\n%s:", field);
	line = strstr(text, label);
	return line ? strtoull(line + strlen(label), NULL, base) : 0;
}

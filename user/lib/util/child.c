// SPDX-License-Identifier: GPL-2.0
#include "user/lib/util/child.h"

#include <sys/socket.h>
#include <unistd.h>

/* As a shell has them. */
#define STATUS_NOT_RUNNABLE	126
#define STATUS_NOT_FOUND	127

int child_exec_status(int err)
{
	return err == ENOENT ? STATUS_NOT_FOUND : STATUS_NOT_RUNNABLE;
}

static _Noreturn void run_when_released(int socket, char *const *argv)
{
	char start;
	int err;

	if (TEMP_FAILURE_RETRY(read(socket, &start, 1)) != 1)
		_exit(0);
	execvp(argv[0], argv);
	err = errno;
	send(socket, &err, sizeof(err), MSG_NOSIGNAL);
	_exit(child_exec_status(err));
}

int child_prepare(struct child *child, char *const *argv, struct failure *why)
{
	int pair[2];

	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, pair))
		return fail(why, "cannot start %s: %m", argv[0]);
	child->name = argv[0];
	child->socket = pair[0];
	child->pid = fork();
	if (!child->pid) {
		close(pair[0]);
		run_when_released(pair[1], argv);
	}
	close(pair[1]);
	if (child->pid > 0)
		return 0;
	close(pair[0]);
	return fail(why, "cannot start %s: %m", argv[0]);
}

void child_release(struct child *child)
{
	send(child->socket, "", 1, MSG_NOSIGNAL);
}

int child_finish(struct child *child, struct failure *why)
{
	ssize_t got;
	int err;

	shutdown(child->socket, SHUT_WR);
	got = TEMP_FAILURE_RETRY(read(child->socket, &err, sizeof(err)));
	close(child->socket);
	return got == sizeof(err) ? fail(why, "cannot run %s: %s", child->name, strerror(err)) : 0;
}

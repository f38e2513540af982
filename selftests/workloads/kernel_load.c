// SPDX-License-Identifier: GPL-2.0
/*
 * Usage: kernel_load MILLISECONDS LOAD...
 *
 * Keeps the kernel busy with each load in turn, for that much wall time each:
 *   file     creates, writes, reads, renames and removes a file in the current directory
 *   network  exchanges messages with a child, by TCP over the loopback device
 *   fork     starts children that end at once
 *   pipe     exchanges messages with a child, through two pipes
 */
#include <arpa/inet.h>
#include <err.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define MESSAGE_SIZE	64
#define MUST(call)	checked(call, #call)

static char message[MESSAGE_SIZE];
static long deadline;

static int checked(long result, const char *call)
{
	if (result < 0)
		err(1, "%s", call);
	return (int)result;
}

static long now_ms(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

static void file_load(void)
{
	char first[32], second[32];
	struct stat info;

	snprintf(first, sizeof(first), "load.%d.new", getpid());
	snprintf(second, sizeof(second), "load.%d", getpid());
	while (now_ms() < deadline) {
		int fd = MUST(open(first, O_RDWR | O_CREAT, 0600));

		for (int i = 0; i < 8; i++) {
			MUST(write(fd, message, sizeof(message)));
			MUST(pread(fd, message, sizeof(message), 0));
		}
		close(fd);
		MUST(rename(first, second));
		MUST(stat(second, &info));
		MUST(unlink(second));
	}
}

/* Each pair is what to read and what to write. The child echoes until its input ends. */
static void exchange(const int ours[2], const int theirs[2])
{
	if (!MUST(fork())) {
		close(ours[0]);
		close(ours[1]);
		for (int size; (size = MUST(read(theirs[0], message, sizeof(message))));)
			MUST(write(theirs[1], message, size));
		_exit(0);
	}
	while (now_ms() < deadline) {
		MUST(write(ours[1], message, sizeof(message)));
		MUST(read(ours[0], message, sizeof(message)));
	}
	for (int i = 0; i < 2; i++) {
		close(ours[i]);
		close(theirs[i]);
	}
	MUST(wait(NULL));
}

static void network_load(void)
{
	struct sockaddr_in address = { AF_INET, 0, { htonl(INADDR_LOOPBACK) } };
	int listener = MUST(socket(AF_INET, SOCK_STREAM, 0));
	int client = MUST(socket(AF_INET, SOCK_STREAM, 0)), server;
	socklen_t size = sizeof(address);

	MUST(bind(listener, (void *)&address, size));
	MUST(listen(listener, 1));
	MUST(getsockname(listener, (void *)&address, &size));
	MUST(connect(client, (void *)&address, size));
	server = MUST(accept(listener, NULL, NULL));
	close(listener);
	exchange((int[]){ client, MUST(dup(client)) }, (int[]){ server, MUST(dup(server)) });
}

static void fork_load(void)
{
	while (now_ms() < deadline) {
		if (!MUST(fork()))
			_exit(0);
		MUST(wait(NULL));
	}
}

static void pipe_load(void)
{
	int there[2], back[2];

	MUST(pipe(there));
	MUST(pipe(back));
	exchange((int[]){ back[0], there[1] }, (int[]){ there[0], back[1] });
}

int main(int argc, char **argv)
{
	if (argc < 3)
		errx(2, "usage: kernel_load MILLISECONDS file|network|fork|pipe...");
	for (char **load = argv + 2; *load; load++) {
		deadline = now_ms() + strtol(argv[1], NULL, 10);
		if (!strcmp(*load, "file"))
			file_load();
		else if (!strcmp(*load, "network"))
			network_load();
		else if (!strcmp(*load, "fork"))
			fork_load();
		else if (!strcmp(*load, "pipe"))
			pipe_load();
		else
			errx(2, "there is no load '%s'", *load);
	}
	return 0;
}

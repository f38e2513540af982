// SPDX-License-Identifier: GPL-2.0
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "user/lib/cmdline/real_perf.h"
#include "user/lib/util/must.h"

#define OUR_NAME	"pmu-user"

/* Ubuntu's perf is a script, which fails where no perf matches the kernel. */
static bool script_works(char *path)
{
	/* With the signal ignored, there would be no status to wait for. */
	sighandler_t inherited = signal(SIGCHLD, SIG_DFL);
	char *const argv[] = { path, "version", NULL };
	posix_spawn_file_actions_t actions;
	int status = -1;
	pid_t pid;

	posix_spawn_file_actions_init(&actions);
	for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
		posix_spawn_file_actions_addopen(&actions, fd, "/dev/null", O_RDWR, 0);
	if (!posix_spawn(&pid, path, &actions, NULL, argv, environ))
		TEMP_FAILURE_RETRY(waitpid(pid, &status, 0));
	posix_spawn_file_actions_destroy(&actions);
	signal(SIGCHLD, inherited);
	return !status;
}

static bool is_real_script(char *path)
{
	FILE *file = fopen(path, "re");
	char text[4096] = "";

	if (!file)
		return true;
	text[fread(text, 1, sizeof(text) - 1, file)] = '\0';
	fclose(file);
	return strncmp(text, "#!", 2) != 0 || (!strstr(text, OUR_NAME) && script_works(path));
}

static bool is_real(char *path)
{
	char target[PATH_MAX];
	struct stat st, own;

	if (stat(path, &st) || !S_ISREG(st.st_mode) || access(path, X_OK) ||
	    !realpath(path, target))
		return false;
	if (!stat("/proc/self/exe", &own) && st.st_dev == own.st_dev && st.st_ino == own.st_ino)
		return false;
	/* Another installation's stand-in would hand the line back to us. */
	return strncmp(basename(target), OUR_NAME, strlen(OUR_NAME)) != 0 && is_real_script(path);
}

bool real_perf_find(char path[PATH_MAX])
{
	char *folders = must(strdup(getenv("PATH") ?: "/bin:/usr/bin")), *rest = folders;
	const char *folder;
	bool found = false;

	while (!found && (folder = strsep(&rest, ":"))) {
		snprintf(path, PATH_MAX, "%s/perf", *folder ? folder : ".");
		found = is_real(path);
	}
	free(folders);
	return found;
}

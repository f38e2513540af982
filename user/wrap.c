// SPDX-License-Identifier: GPL-2.0
/* pmu-user wrap: runs a command with the stand-in first on its PATH, under the name perf. */
#include <argp.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "user/command.h"
#include "user/lib/util/child.h"
#include "user/lib/util/must.h"
#include "user/lib/util/text.h"
#include "user/wrap.h"

#define FOLDER_MODE	0755

enum { OPTION_RECORDER = 256, OPTION_TERMS };

static const struct argp_option option_table[] = {
	{ "recorder", OPTION_RECORDER, "NAME", 0,
	  "Record without the module, by inprocess or ptrace; or auto (default)", 0 },
	{ "terms", OPTION_TERMS, "TERMS", 0,
	  "ext_lbr's terms where it takes another event's place, such as depth=16", 0 },
	{}
};

static error_t parse_option(int key, char *arg, struct argp_state *state)
{
	char ***command = state->input;

	if (key == OPTION_RECORDER || key == OPTION_TERMS)
		setenv(key == OPTION_TERMS ? WRAP_TERMS : WRAP_RECORDER, arg, true);
	else if (key == ARGP_KEY_ARGS)
		*command = state->argv + state->next;
	else if (key == ARGP_KEY_NO_ARGS)
		argp_error(state, "give the command to run");
	else
		return ARGP_ERR_UNKNOWN;
	return 0;
}

/* FNV-1a. */
static u32 hash(const char *text)
{
	u32 value = 0x811c9dc5;

	while (*text)
		value = (value ^ (u8)*text++) * 0x01000193;
	return value;
}

/* Whoever could write to the folder could choose what the command runs. */
static int make_link(const char *folder, const char *program, struct failure *why)
{
	char target[PATH_MAX] = "";
	struct stat st;
	int fd, err = 0;

	if (mkdir(folder, FOLDER_MODE) && errno != EEXIST)
		return fail(why, "cannot create %s: %m", folder);
	fd = open(folder, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
	if (fd < 0 || fstat(fd, &st) || st.st_uid != geteuid() || st.st_mode & 0022)
		err = fail(why, "%s is not a folder of ours alone", folder);
	/* Whatever the umask is, a command that changes its user must get in. */
	else if (fchmod(fd, FOLDER_MODE) || (symlinkat(program, fd, "perf") && errno != EEXIST))
		err = fail(why, "cannot create %s/perf: %m", folder);
	else if (readlinkat(fd, "perf", target, sizeof(target) - 1) < 0 || strcmp(target, program))
		err = fail(why, "%s/perf is not a link to %s", folder, program);
	if (fd >= 0)
		close(fd);
	return err;
}

/*
 * The folder stays, and has the same name each time: build systems remember where they found
 * perf, and a command's children may outlive it.
 */
static int put_on_path(struct failure *why)
{
	char program[PATH_MAX], parent[PATH_MAX], folder[PATH_MAX + 64], standard[PATH_MAX], *path;
	const char *temporary = getenv("TMPDIR");

	if (!realpath("/proc/self/exe", program))
		return fail(why, "cannot find pmu-user's own file through /proc: %m");
	if (!temporary || !*temporary)
		temporary = "/tmp";
	if (!realpath(temporary, parent))
		return fail(why, "cannot use %s: %m; set TMPDIR to a folder that you may write to",
			    temporary);
	if (strchr(parent, ':'))
		return fail(why, "PATH cannot hold %s; set TMPDIR to a folder without ':'", parent);
	snprintf(folder, sizeof(folder), "%s/pmu-user-%u-%08x", parent, geteuid(), hash(program));
	if (make_link(folder, program, why))
		return fail(why, "%s; set TMPDIR to another folder", why->text);
	confstr(_CS_PATH, standard, sizeof(standard));
	if (asprintf(&path, "%s:%s", folder, getenv("PATH") ?: standard) < 0)
		must(NULL);
	setenv("PATH", path, true);
	free(path);
	return 0;
}

static void note_output(void)
{
	struct stat st = {};
	char inode[32];

	fstat(STDOUT_FILENO, &st);
	snprintf(inode, sizeof(inode), "%llu", (u64)st.st_ino);
	setenv(WRAP_OUTPUT, inode, true);
}

static const char help[] =
	"Run COMMAND with a stand-in for perf first on its PATH, so that its\n"
	"'perf record' lines work on this machine, with or without root.\n"
	"See 'pmu-user perf --help'.\vExamples:\n"
	"  pmu-user wrap -- ./build-with-bolt.sh\n"
	"  pmu-user wrap -- perf record -e cycles:u -j any,u -- ./prog\n\n"
	"Exit status: the command's; 126 or 127 if it cannot be run; 2 for bad usage.";

static int run_wrap(int argc, char **argv)
{
	const struct argp argp = { option_table, parse_option, "[--] COMMAND [ARG...]", help };
	struct failure why;
	char **command;
	int err;

	argp_parse(&argp, argc, argv, ARGP_IN_ORDER, NULL, &command);
	if (put_on_path(&why)) {
		error(0, 0, "%s", why.text);
		return EXIT_BAD_INPUT;
	}
	note_output();
	execvp(command[0], command);
	err = errno;
	error(0, err, "cannot run %s", TEXT(command[0]));
	return child_exec_status(err);
}

static const struct command wrap_command = {
	.name = "wrap",
	.summary = "Run a script or a build so that its perf record lines work here",
	.run = run_wrap,
};

REGISTER_COMMAND(wrap_command);

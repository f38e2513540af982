// SPDX-License-Identifier: GPL-2.0
#include <alloca.h>
#include <fcntl.h>
#include <spawn.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "user/lib/inprocess/preload/exec.h"
#include "user/lib/inprocess/preload/files.h"
#include "user/lib/inprocess/preload/self.h"
#include "user/lib/inprocess/preload/signals.h"

/* One call that starts a program. It lives on the stack, as a child of vfork() needs. */
struct launch {
	int (*run)(const struct launch *launch, char *const *env);
	const char *name;
	char *const *argv;
	bool searches;		/* in $PATH */
	int folder, flags;

	/* Of a spawn. */
	pid_t *child;
	const posix_spawn_file_actions_t *actions;
	const posix_spawnattr_t *attr;
};

static bool is_followed(bool in_child)
{
	return self.recorded && !READ_ONCE(self.ring->closed) &&
	       (self.inherit || (!in_child && self_is_caller()));
}

static enum program_obstacle inspect(const struct launch *launch)
{
	char room[launch->searches ? PATH_MAX : 1];
	const char *path = launch->name;

	if (launch->searches)
		path = program_find(path, environment_get(environ, "PATH"), room);
	return program_inspect(launch->folder, path);
}

/* Returns the paths to add to @env, or NULL. */
static const struct inprocess_paths *plan(char *const *env, enum program_obstacle *obstacle)
{
	const struct inprocess_paths *paths;
	struct inprocess_paths present;

	/* A static program passes the variables on to its children. */
	if (*obstacle != PROGRAM_FIT && *obstacle != PROGRAM_STATIC && *obstacle != PROGRAM_ABSENT)
		return NULL;
	paths = files_for_exec();
	if (environment_read(env, &present)) {
		if (!paths || strncmp(present.ring, paths->ring, sizeof(present.ring)) != 0)
			*obstacle = PROGRAM_RECORDED;
		return NULL;
	}
	if (!paths && *obstacle == PROGRAM_FIT)
		*obstacle = PROGRAM_CUT_OFF;
	return paths;
}

static void report(const struct launch *launch, enum ring_kind kind, long pid, u64 order,
		   enum program_obstacle obstacle)
{
	const char *name = *launch->name || !launch->argv ? launch->name : launch->argv[0] ?: "";
	struct ring_message *message = message_begin(kind, self.pid);
	size_t length;

	if (!message)
		return;
	for (const char *at = name; *at; at++)
		name = *at == '/' ? at + 1 : name;
	length = MIN(strlen(name), sizeof(message->exec.name) - 1);
	memcpy(message->exec.name, name, length);
	message->exec.name[length] = '\0';
	message->exec.pid = pid;
	message->exec.order = order;
	message->exec.obstacle = obstacle;
	message_send(message);
}

static int start(const struct launch *launch, char *const *env)
{
	const struct inprocess_paths *paths = NULL;
	enum program_obstacle obstacle = PROGRAM_ABSENT;
	unsigned int exposed;
	u64 order = 0;
	int result;

	if (!self.recorded || (self_filtered_child && sys(SYS_getpid) == self_filtered_child))
		return launch->run(launch, env);
	if (is_followed(launch->child)) {
		obstacle = inspect(launch);
		paths = plan(env, &obstacle);
		order = READ_ONCE(self.ring->posted);
	}
	if (paths) {
		char **room = alloca(environment_room(env) * sizeof(*room));

		environment_add(room, env, paths);
		env = room;
	}
	if (obstacle != PROGRAM_ABSENT && !launch->child)
		report(launch, RING_EXEC, sys(SYS_getpid), order, obstacle);
	exposed = signals_expose();
	result = launch->run(launch, env);
	signals_hide(exposed);
	if (obstacle != PROGRAM_ABSENT && !launch->child)
		report(launch, RING_EXEC_FAILED, sys(SYS_getpid), order, obstacle);
	else if (obstacle != PROGRAM_ABSENT && !result)
		report(launch, RING_EXEC, *launch->child, order, obstacle);
	return result;
}

static int run_exec(const struct launch *launch, char *const *env)
{
	return (launch->searches ? NEXT(execvpe) : NEXT(execve))(launch->name, launch->argv, env);
}

static int exec(const char *name, bool searches, char *const *argv, char *const *env)
{
	const struct launch launch = {
		.run = run_exec, .name = name, .argv = argv, .searches = searches,
		.folder = AT_FDCWD,
	};

	return start(&launch, env);
}

INTERPOSE int execve(const char *path, char *const argv[], char *const env[])
{
	return exec(path, false, argv, env);
}

INTERPOSE int execv(const char *path, char *const argv[])
{
	return exec(path, false, argv, environ);
}

INTERPOSE int execvpe(const char *name, char *const argv[], char *const env[])
{
	return exec(name, true, argv, env);
}

INTERPOSE int execvp(const char *name, char *const argv[])
{
	return exec(name, true, argv, environ);
}

static int exec_list(const char *name, bool searches, bool has_env, const char *first, va_list rest)
{
	size_t count = 1;
	va_list counted;
	char **argv;

	va_copy(counted, rest);
	for (const char *word = first; word; word = va_arg(counted, const char *))
		count++;
	va_end(counted);
	argv = alloca(count * sizeof(*argv));
	argv[0] = (char *)first;
	for (size_t i = 1; i < count; i++)
		argv[i] = va_arg(rest, char *);
	return exec(name, searches, argv, has_env ? va_arg(rest, char *const *) : environ);
}

INTERPOSE int execl(const char *name, const char *first, ...)
{
	va_list rest;
	int result;

	va_start(rest, first);
	result = exec_list(name, false, false, first, rest);
	va_end(rest);
	return result;
}

INTERPOSE int execlp(const char *name, const char *first, ...)
{
	va_list rest;
	int result;

	va_start(rest, first);
	result = exec_list(name, true, false, first, rest);
	va_end(rest);
	return result;
}

INTERPOSE int execle(const char *name, const char *first, ...)
{
	va_list rest;
	int result;

	va_start(rest, first);
	result = exec_list(name, false, true, first, rest);
	va_end(rest);
	return result;
}

static int run_execveat(const struct launch *launch, char *const *env)
{
	return (int)libc_result(sys(SYS_execveat, launch->folder, launch->name, launch->argv, env,
				    launch->flags));
}

INTERPOSE int execveat(int folder, const char *path, char *const argv[], char *const env[],
		       int flags)
{
	const struct launch launch = {
		.run = run_execveat, .name = path, .argv = argv, .folder = folder, .flags = flags,
	};

	return start(&launch, env);
}

static int run_fexecve(const struct launch *launch, char *const *env)
{
	return NEXT(fexecve)(launch->folder, launch->argv, env);
}

INTERPOSE int fexecve(int fd, char *const argv[], char *const env[])
{
	const struct launch launch = { .run = run_fexecve, .name = "", .argv = argv, .folder = fd };

	return start(&launch, env);
}

static int run_spawn(const struct launch *launch, char *const *env)
{
	typeof(posix_spawn) *next = launch->searches ? NEXT(posix_spawnp) : NEXT(posix_spawn);

	return next(launch->child, launch->name, launch->actions, launch->attr, launch->argv, env);
}

static int spawn(struct launch launch, char *const *env)
{
	pid_t unwanted;

	launch.run = run_spawn;
	launch.folder = AT_FDCWD;
	launch.child = launch.child ?: &unwanted;
	return start(&launch, env);
}

INTERPOSE int posix_spawn(pid_t *child, const char *path, const posix_spawn_file_actions_t *actions,
			  const posix_spawnattr_t *attr, char *const argv[], char *const env[])
{
	return spawn((struct launch){
		.name = path, .argv = argv, .child = child, .actions = actions, .attr = attr,
	}, env);
}

INTERPOSE int posix_spawnp(pid_t *child, const char *name,
			   const posix_spawn_file_actions_t *actions, const posix_spawnattr_t *attr,
			   char *const argv[], char *const env[])
{
	return spawn((struct launch){
		.name = name, .argv = argv, .child = child, .actions = actions, .attr = attr,
		.searches = true,
	}, env);
}

/*
 * system() and popen() start their shell out of sight, with environ. So that points to
 * a copy while any thread is in one of them. Another may be reading it, so it stays mapped.
 */
static struct {
	bool locked;
	unsigned int users;
	char **own, **copy;
	char **entries;		/* those of @own, which setenv() may free; behind the copy */
	size_t room;
} loan;

static void lock_loan(void)
{
	while (__atomic_exchange_n(&loan.locked, true, __ATOMIC_ACQUIRE))
		sys(SYS_nanosleep, &(struct timespec){ .tv_nsec = 1000 }, NULL);
}

static void unlock_loan(void)
{
	__atomic_store_n(&loan.locked, false, __ATOMIC_RELEASE);
}

static void lend_copy(void)
{
	enum program_obstacle obstacle = program_inspect(AT_FDCWD, "/bin/sh");
	const struct inprocess_paths *paths = plan(environ, &obstacle);
	size_t room = environment_room(environ);

	if (paths && room > loan.room) {
		loan.copy = pages_new(4 * room * sizeof(char *));
		loan.room = loan.copy ? 2 * room : 0;
	}
	if (!paths || !loan.copy || !environ)
		return;
	environment_add(loan.copy, environ, paths);
	loan.entries = loan.copy + loan.room;
	for (size_t i = 0; !i || environ[i - 1]; i++)
		loan.entries[i] = environ[i];
	loan.own = environ;
	environ = loan.copy;
}

/* The program's entry for which the copy has @added, or NULL. */
static char *own_entry(const char *added)
{
	char **entry = loan.entries;

	while (*entry && strncmp(*entry, added, strchrnul(added, '=') + 1 - added) != 0)
		entry++;
	return *entry;
}

/* Keeps what another thread has set meanwhile, in the copy or in a larger array. */
static void take_copy_back(void)
{
	char **to = environ == loan.copy ? loan.own : environ, **kept = to;

	for (char **from = environ; from && *from; from++) {
		bool added = (uintptr_t)*from - (uintptr_t)loan.copy < loan.room * sizeof(char *);
		char *entry = added ? own_entry(*from) : *from;

		/* The program's array may be read-only. */
		if (entry && *kept != entry)
			*kept = entry;
		kept += !!entry;
	}
	if (kept && *kept)
		*kept = NULL;
	environ = to;
	loan.own = NULL;
}

void exec_after_fork(void)
{
	if (loan.own)
		take_copy_back();
	loan.users = 0;
	loan.locked = false;
}

struct shell {
	bool lent;
	unsigned int exposed;
};

static struct shell begin_shell(void)
{
	struct shell shell = { is_followed(true), self.recorded ? signals_expose() : 0 };

	if (shell.lent) {
		lock_loan();
		if (!loan.users++)
			lend_copy();
		unlock_loan();
	}
	return shell;
}

static void end_shell(struct shell shell)
{
	if (shell.lent) {
		lock_loan();
		if (!--loan.users && loan.own)
			take_copy_back();
		unlock_loan();
	}
	signals_hide(shell.exposed);
}

INTERPOSE int system(const char *command)
{
	struct shell shell = begin_shell();
	int status = NEXT(system)(command);

	end_shell(shell);
	return status;
}

INTERPOSE FILE *popen(const char *command, const char *mode)
{
	struct shell shell = begin_shell();
	FILE *stream = NEXT(popen)(command, mode);

	end_shell(shell);
	return stream;
}

// SPDX-License-Identifier: GPL-2.0
/*
 * Usage: leaving [CASE]
 *
 * Goes where a recorder inside the process may not be able to follow: into children, to
 * a sudden end, or behind a seccomp filter. What is to be recorded spends time in sampled().
 */
#include <dlfcn.h>
#include <fcntl.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <signal.h>
#include <spawn.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "selftests/workloads/spin.h"

#define NOBODY		65534
#define CLOSE_RANGE	436

SPINNER(sampled)
SPINNER(unsampled)

static char *child_argv[] = { NULL, "child", NULL };

/* Prints all that it has inherited and that the recorder touches. */
static void child(void)
{
	struct sigaction action;
	sigset_t mask;

	sampled();
	expect(!sigaction(SIGURG, NULL, &action) && !sigprocmask(SIG_BLOCK, NULL, &mask));
	printf("ignored %d blocked %d", action.sa_handler == SIG_IGN, sigismember(&mask, SIGURG));
	for (char **entry = environ; *entry; entry++)
		if (strncmp(*entry, "_=", 2) != 0)
			printf(" %s", *entry);
	puts("");
}

static void reap(pid_t pid)
{
	int status;

	expect(waitpid(pid, &status, 0) == pid && !status);
}

static void exec_in_way(int way, char **env)
{
	const char *self = child_argv[0];

	if (way == 0)
		execv(self, child_argv);
	else if (way == 1)
		execlp(basename(self), self, "child", NULL);
	else if (way == 2)
		execle(self, self, "child", NULL, env);
	else if (way == 3)
		fexecve(open(self, O_RDONLY | O_CLOEXEC), child_argv, env);
	else
		syscall(SYS_execve, self, child_argv, NULL);
	_exit(1);
}

/* Eleven children in all. */
static void children(void)
{
	char **env = (char *[]){ "LD_PRELOAD=libm.so.6", "ASAN_OPTIONS=", "A=b", NULL };
	char line[4096];
	sigset_t urgent;
	FILE *stream;
	pid_t pid;

	for (int way = 0; way < 5; way++) {
		pid = fork();
		if (!pid) {
			syscall(CLOSE_RANGE, 3, ~0U, 0);
			exec_in_way(way, env);
		}
		reap(pid);
	}
	sigemptyset(&urgent);
	sigaddset(&urgent, SIGURG);
	expect(!sigprocmask(SIG_BLOCK, &urgent, NULL) && signal(SIGURG, SIG_IGN) != SIG_ERR);
	/* The child's changes must not reach its parent, whose memory it shares. */
	pid = vfork();	/* NOLINT */
	if (!pid) {
		signal(SIGURG, SIG_DFL);	/* NOLINT */
		execve(child_argv[0], child_argv, env);
		_exit(1);
	}
	reap(pid);
	expect(execl("/nonexistent", "", NULL) == -1 && errno == ENOENT);
	expect(!posix_spawn(&pid, child_argv[0], NULL, NULL, child_argv, env));
	reap(pid);
	expect(!posix_spawnp(&pid, basename(child_argv[0]), NULL, NULL, child_argv, environ));
	reap(pid);
	expect(!system("exec leaving child"));
	stream = popen("exec leaving child", "r");
	expect(fgets(line, sizeof(line), stream) && !pclose(stream));
	fputs(line, stdout);
	fflush(stdout);
	pid = fork();
	if (!pid) {
		child();
		exit(0);
	}
	reap(pid);
}

static void change_user(void)
{
	expect(!setgid(NOBODY) && !setuid(NOBODY));
	syscall(CLOSE_RANGE, 3, ~0U, 0);
	for (int fd = 3; fd < 1024; fd++)
		close(fd);
	execv(child_argv[0], child_argv);
	exit(1);
}

static void end_at_once(void)
{
	sampled();
	_exit(0);
}

static void crash(void)
{
	sampled();
	raise(SIGSEGV);
}

static void get_killed(void)
{
	sampled();
	raise(SIGKILL);
}

static typeof(prctl) *install = prctl;

static void filter(long forbidden, unsigned int verdict, bool by_prctl)
{
	struct sock_filter insns[] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, forbidden, 0, 3),
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, args[5])),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, 12345, 1, 0),
		BPF_STMT(BPF_RET, verdict),
		BPF_STMT(BPF_RET, SECCOMP_RET_ALLOW),
	};
	struct sock_fprog program = { sizeof(insns) / sizeof(*insns), insns };

	expect(!prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0));
	expect(by_prctl ? !install(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program) :
			  !syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, 0, &program));
}

static void mild_filter(void)
{
	filter(SYS_sendto, SECCOMP_RET_KILL_PROCESS, true);
	filter(SYS_rt_sigpending, SECCOMP_RET_ERRNO | EPERM, false);
	sampled();
}

static void harsh_filter(void)
{
	sampled();
	filter(SYS_rt_sigpending, SECCOMP_RET_KILL_PROCESS, false);
	unsampled();
	expect(!system("exec leaving child >/dev/null"));
}

/* As a sandbox starts one. */
static void filtered_child(void)
{
	pid_t pid = syscall(SYS_clone, SIGCHLD, 0, 0, 0, 0);

	if (!pid) {
		filter(SYS_timer_create, SECCOMP_RET_KILL_PROCESS, true);
		execv(child_argv[0], child_argv);
		_exit(1);
	}
	reap(pid);
	sampled();
}

/* The C library's own function, which no other library stands in front of. */
static void unseen_filter(void)
{
	install = dlsym(dlopen("libc.so.6", RTLD_NOW), "prctl");
	filter(SYS_rt_sigpending, SECCOMP_RET_KILL_PROCESS, true);
	unsampled();
}

static void strict_filter(void)
{
	sampled();
	expect(!prctl(PR_SET_SECCOMP, SECCOMP_MODE_STRICT));
	for (volatile long i = 0; i < 50000000; i++)
		;
	syscall(SYS_exit, 0);
}

/* As Docker's default profile does, or Yama at 3. The rest of the line is a command. */
static void confine(char **command)
{
	filter(SYS_perf_event_open, SECCOMP_RET_ERRNO | EPERM, true);
	if (!getenv("MAY_TRACE"))
		filter(SYS_ptrace, SECCOMP_RET_ERRNO | EPERM, true);
	/* As before Linux 6.11, which cannot be asked for one mapping. */
	if (getenv("NO_MAP_QUERY"))
		filter(SYS_ioctl, SECCOMP_RET_ERRNO | ENOTTY, true);
	execvp(command[0], command);
	exit(1);
}

static void note_end(union sigval done)
{
	for (int i = 0; i < 3; i++)
		unsampled();
	*(volatile bool *)done.sival_ptr = true;
}

/* The C library starts this thread for itself. */
static void hidden_thread(void)
{
	static volatile bool done;
	struct sigevent event = {
		.sigev_notify = SIGEV_THREAD,
		.sigev_notify_function = note_end,
		.sigev_value.sival_ptr = (void *)&done,
	};
	timer_t timer;

	expect(!timer_create(CLOCK_MONOTONIC, &event, &timer));
	expect(!timer_settime(timer, 0, &(struct itimerspec){ .it_value.tv_nsec = 1 }, NULL));
	sampled();
	while (!done)
		usleep(10000);
}

static const struct workload_case cases[] = {
	{ "child", child },
	{ "children", children },
	{ "change-user", change_user },
	{ "end-at-once", end_at_once },
	{ "crash", crash },
	{ "get-killed", get_killed },
	{ "mild-filter", mild_filter },
	{ "harsh-filter", harsh_filter },
	{ "filtered-child", filtered_child },
	{ "unseen-filter", unseen_filter },
	{ "strict-filter", strict_filter },
	{ "hidden-thread", hidden_thread },
	{}
};

int main(int argc, char **argv)
{
	if (argc > 2 && !strcmp(argv[1], "confine"))
		confine(argv + 2);
	child_argv[0] = realpath("/proc/self/exe", NULL);
	return run_case(cases, argv[1]);
}

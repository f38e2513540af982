// SPDX-License-Identifier: GPL-2.0
/*
 * Usage: undisturbed CASE
 *
 * Does one thing that a careless tracer breaks, between bursts of work that draw
 * its interrupts. Exits 1, saying what it saw, unless all went as it does untraced.
 */
#include <errno.h>
#include <error.h>
#include <fcntl.h>
#include <linux/filter.h>
#include <linux/futex.h>
#include <linux/seccomp.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/prctl.h>
#include <sys/random.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define MS		1000000L
#define CPU_TIME	(200 * MS)
#define BLOCK		(1 << 20)
#define NR_SIGNALS	2000

static unsigned char block[BLOCK];
static volatile sig_atomic_t handled;

#define expect(condition) \
	((condition) ? (void)0 : error(1, errno, "line %d: not %s", __LINE__, #condition))

static long now(clockid_t clock)
{
	struct timespec time;

	clock_gettime(clock, &time);
	return time.tv_sec * 1000 * MS + time.tv_nsec;
}

static void work(void)
{
	for (volatile int i = 0; i < 20000; i++)
		;
}

static bool goes_on(void)
{
	work();
	return now(CLOCK_THREAD_CPUTIME_ID) < CPU_TIME;
}

static int wait_for(pid_t child, int flags)
{
	int status;

	expect(waitpid(child, &status, flags) == child);
	return status;
}

/* Waits so short that the thread is often found on its way in or out. */
static void short_waits(void)
{
	const struct timespec brief = { .tv_nsec = 20000 };
	int poller = epoll_create1(0);
	struct epoll_event event;
	sigset_t set;

	sigemptyset(&set);
	sigaddset(&set, SIGUSR1);
	while (goes_on()) {
		expect(epoll_wait(poller, &event, 1, rand() % 32 == 0) == 0);
		expect(sigtimedwait(&set, NULL, &brief) == -1 && errno == EAGAIN);
		expect(nanosleep(&brief, NULL) == 0);
	}
}

static pid_t keep_signalling(int number, long gap)
{
	pid_t parent = getpid(), child = fork();

	while (!child) {
		if (getppid() != parent || kill(parent, number))
			_exit(0);
		usleep(gap / 1000);
	}
	return child;
}

/* The signals never cease, so a timeout that starts anew at each would never expire. */
static void ignored_signals(void)
{
	const struct timespec span = { .tv_nsec = 100 * MS };
	struct epoll_event event;
	long start;
	sigset_t set;

	keep_signalling(SIGWINCH, 2 * MS);
	sigemptyset(&set);
	start = now(CLOCK_MONOTONIC);
	expect(epoll_wait(epoll_create1(0), &event, 1, 100) == 0);
	expect(now(CLOCK_MONOTONIC) - start >= 100 * MS);
	expect(sigtimedwait(&set, NULL, &span) == -1 && errno == EAGAIN);
	expect(now(CLOCK_MONOTONIC) - start >= 200 * MS);
}

static void count_signal(int number)
{
	handled++;
}

static void check_order(int number, siginfo_t *info, void *context)
{
	if (info->si_code != SI_QUEUE || info->si_value.sival_int != handled++)
		abort();
}

static void handled_signals(void)
{
	struct sigaction action = { .sa_sigaction = check_order, .sa_flags = SA_SIGINFO };
	pid_t parent = getpid();
	struct epoll_event event;

	sigaction(SIGRTMIN, &action, NULL);
	if (!fork()) {
		for (int i = 0; i < NR_SIGNALS; i++, work())
			while (sigqueue(parent, SIGRTMIN, (union sigval) { .sival_int = i }))
				work();
		_exit(0);
	}
	while (handled < NR_SIGNALS)
		work();

	signal(SIGTRAP, count_signal);
#ifdef __x86_64__
	asm volatile("int3");
#else
	/* Elsewhere a thread returns to its breakpoint. */
	kill(parent, SIGTRAP);
#endif
	raise(SIGTRAP);
	expect(handled == NR_SIGNALS + 2);

	/* A handler's EINTR is the program's own, and stays. */
	signal(SIGUSR1, count_signal);
	keep_signalling(SIGWINCH, MS);
	keep_signalling(SIGUSR1, 20 * MS);
	expect(epoll_wait(epoll_create1(0), &event, 1, 100000) == -1 && errno == EINTR);
}

static void receive_blocks(int fd, bool is_socket)
{
	static unsigned char got[BLOCK];
	size_t have = 0;
	ssize_t size;

	while ((size = is_socket ? recv(fd, got, BLOCK, MSG_WAITALL) :
				   read(fd, got + have, BLOCK - have))) {
		expect(is_socket ? size == BLOCK : size > 0);
		have = (have + size) % BLOCK;
		expect(have || !memcmp(got, block, BLOCK));
	}
	expect(!have);
	_exit(0);
}

static void send_blocks(int ends[2], bool is_socket)
{
	struct iovec pieces[] = {
		{ block, 1000 }, { NULL, 0 }, { block + 1000, BLOCK / 2 },
		{ block + 1000 + BLOCK / 2, BLOCK / 2 - 1000 },
	};
	struct msghdr message = { .msg_iov = pieces, .msg_iovlen = 4 };
	pid_t reader;

	for (size_t i = 0; i < BLOCK; i++)
		block[i] = rand();
	reader = fork();
	close(ends[!reader]);
	if (!reader)
		receive_blocks(ends[0], is_socket);
	while (goes_on()) {
		expect(write(ends[1], block, BLOCK) == BLOCK);
		expect(writev(ends[1], pieces, 4) == BLOCK);
		expect(!is_socket || send(ends[1], block, BLOCK, MSG_NOSIGNAL) == BLOCK);
		expect(!is_socket || sendmsg(ends[1], &message, 0) == BLOCK);
	}
	close(ends[1]);
	expect(wait_for(reader, 0) == 0);
}

static void pipe_writes(void)
{
	int ends[2];

	expect(!pipe(ends));
	send_blocks(ends, false);
}

static void socket_writes(void)
{
	int ends[2];

	expect(!socketpair(AF_UNIX, SOCK_STREAM, 0, ends));
	send_blocks(ends, true);
}

/* The calls that could stand in for the program's own are fatal. */
static void forbid_substitutes(void)
{
	struct sock_filter filter[] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 0),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_sendto, 3, 0),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_write, 2, 0),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_restart_syscall, 1, 0),
		BPF_STMT(BPF_RET, SECCOMP_RET_ALLOW),
		BPF_STMT(BPF_RET, SECCOMP_RET_KILL_PROCESS),
	};
	struct sock_fprog program = { sizeof(filter) / sizeof(*filter), filter };

	expect(!prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0));
	expect(!prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program));
}

static void filtered_writes(void)
{
	struct iovec halves[] = { { block, BLOCK / 2 }, { block + BLOCK / 2, BLOCK / 2 } };
	struct msghdr message = { .msg_iov = halves, .msg_iovlen = 2 };
	pid_t reader;
	int ends[2];

	expect(!socketpair(AF_UNIX, SOCK_STREAM, 0, ends));
	for (size_t i = 0; i < BLOCK; i++)
		block[i] = rand();
	reader = fork();
	close(ends[!reader]);
	if (!reader)
		receive_blocks(ends[0], true);
	keep_signalling(SIGWINCH, MS);
	forbid_substitutes();
	while (goes_on()) {
		expect(sendmsg(ends[1], &message, 0) == BLOCK);
		expect(writev(ends[1], halves, 2) == BLOCK);
	}
	shutdown(ends[1], SHUT_WR);
	expect(wait_for(reader, 0) == 0);
}

/* The kernel would resume each of these with restart_syscall(). */
static void filtered_sleeps(void)
{
	struct timespec span = { .tv_nsec = 30 * MS }, rest = span;
	long start = now(CLOCK_MONOTONIC);
	int word = 0;

	keep_signalling(SIGWINCH, 2 * MS);
	forbid_substitutes();
	expect(!nanosleep(&span, NULL));
	expect(!nanosleep(&rest, &rest));
	expect(!poll(NULL, 0, 30));
	expect(syscall(SYS_futex, &word, FUTEX_WAIT, 0, &span) == -1 && errno == ETIMEDOUT);
	expect(now(CLOCK_MONOTONIC) - start >= 120 * MS);
}

static void device_reads(void)
{
	int zeros = open("/dev/zero", O_RDONLY), noise = open("/dev/urandom", O_RDONLY);

	while (goes_on()) {
		expect(read(noise, block, BLOCK) == BLOCK);
		expect(getrandom(block, BLOCK, 0) == BLOCK);
		expect(read(zeros, block, BLOCK) == BLOCK);
		expect(!block[0] && !memcmp(block, block + 1, BLOCK - 1));
	}
}

/* These return short by nature, and would block or merge messages if continued. */
static void short_by_nature(void)
{
	int stream[2], packets[2];

	expect(!pipe(stream) && !socketpair(AF_UNIX, SOCK_DGRAM, 0, packets));
	expect(!fcntl(stream[1], F_SETFL, O_NONBLOCK));
	while (goes_on()) {
		ssize_t size = write(stream[1], block, BLOCK);

		expect(size > 0 && size < BLOCK && read(stream[0], block, BLOCK) == size);
		expect(send(packets[1], block, 60000, 0) == 60000);
		expect(recv(packets[0], block, BLOCK, MSG_WAITALL) == 60000);
	}
}

static void job_control(void)
{
	pid_t child = fork();
	clockid_t clock;
	long before;

	while (!child)
		work();
	expect(!clock_getcpuclockid(child, &clock));
	for (int i = 0; i < 5; i++) {
		usleep(5000);
		kill(child, SIGSTOP);
		expect(WSTOPSIG(wait_for(child, WUNTRACED)) == SIGSTOP);
		before = now(clock);
		usleep(20000);
		expect(now(clock) - before < 5 * MS);
		kill(child, SIGCONT);
		expect(WIFCONTINUED(wait_for(child, WCONTINUED)));
	}
	kill(child, SIGTERM);
	expect(WTERMSIG(wait_for(child, 0)) == SIGTERM);
}

static void *wait_for_ever(void *unused)
{
	struct epoll_event event;

	expect(epoll_wait(epoll_create1(0), &event, 1, -1) == 1);
	return NULL;
}

/* SIGCHLD is ignored by default, and may wake any thread. */
static void exiting_children(void)
{
	pthread_t thread;

	for (int i = 0; i < 3; i++)
		pthread_create(&thread, NULL, wait_for_ever, NULL);
	for (int i = 0; i < 100; i++) {
		pid_t child = fork();

		work();
		if (!child)
			_exit(0);
		expect(wait_for(child, 0) == 0);
	}
}

static const struct {
	const char *name;
	void (*run)(void);
} cases[] = {
	{ "short-waits", short_waits },
	{ "ignored-signals", ignored_signals },
	{ "handled-signals", handled_signals },
	{ "pipe-writes", pipe_writes },
	{ "socket-writes", socket_writes },
	{ "filtered-writes", filtered_writes },
	{ "filtered-sleeps", filtered_sleeps },
	{ "device-reads", device_reads },
	{ "short-by-nature", short_by_nature },
	{ "job-control", job_control },
	{ "exiting-children", exiting_children },
};

int main(int argc, char **argv)
{
	for (size_t i = 0; i < sizeof(cases) / sizeof(*cases); i++) {
		if (argc == 1) {
			puts(cases[i].name);
		} else if (!strcmp(argv[1], cases[i].name)) {
			cases[i].run();
			return 0;
		}
	}
	return argc == 1 ? 0 : 2;
}

// SPDX-License-Identifier: GPL-2.0
/*
 * Usage: hard_to_follow CASE ARGUMENT...
 *
 * Lives in a way that a recorder may lose track of. The table at the end has the cases.
 */
#include <dlfcn.h>
#include <error.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <limits.h>
#include <pthread.h>
#include <signal.h>
#include <stddef.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#define MS		1000000L
#define PAGE		((long)getpagesize())
#define BLOCK		(1 << 20)

typedef void *(*spinner_fn)(void *unused);

static long cpu_time(void)
{
	struct timespec time;

	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
	return time.tv_sec * 1000 * MS + time.tv_nsec;
}

static __attribute__((noipa)) void spin(long span)
{
	for (long end = cpu_time() + span; cpu_time() < end;)
		for (volatile int i = 0; i < 50000; i++)
			;
}

static void run_library(const char *path)
{
	void *library = dlopen(path, RTLD_NOW);
	spinner_fn *entry = library ? dlsym(library, "entry") : NULL;

	if (!entry)
		error(1, 0, "%s", dlerror());
	(*entry)(NULL);
	dlclose(library);
}

static void *load_late(void *path)
{
	usleep(50000);
	run_library(path);
	exit(0);
}

static void leader_exits(char **words)
{
	pthread_t thread;

	spin(20 * MS);
	pthread_create(&thread, NULL, load_late, words[0]);
	pthread_exit(NULL);
}

static void reload(char **words)
{
	run_library(words[0]);
	if (system(words[1]))
		exit(1);
	run_library(words[0]);
}

static pthread_barrier_t all_born;

static void *wait_idly(void *unused)
{
	pthread_barrier_wait(&all_born);
	pause();
	return NULL;
}

static __attribute__((noipa)) void *in_crowd(void *unused)
{
	for (long i = 0; i < 300 * MS; i++)
		asm volatile("");
	return NULL;
}

static void crowd(char **words)
{
	pthread_attr_t small;
	pthread_t thread;

	pthread_attr_init(&small);
	pthread_attr_setstacksize(&small, PTHREAD_STACK_MIN + 12 * PAGE);
	pthread_barrier_init(&all_born, NULL, atoi(words[0]) + 1);
	for (int i = atoi(words[0]); i; i--)
		if (pthread_create(&thread, &small, wait_idly, NULL))
			exit(1);
	pthread_barrier_wait(&all_born);
	pthread_create(&thread, NULL, in_crowd, NULL);
	pthread_join(thread, NULL);
}

/* Among many mappings, a compiler that never has a page writable and executable at once. */
static void mappings(char **words)
{
#ifdef __x86_64__
	static const char count_down[] = "\xb9\x00\x00\x20\x00\xff\xc9\x75\xfc\xc3";
#else
	static const unsigned int count_down[] = { 0x52a00400, 0x71000400, 0x54ffffe1, 0xd65f03c0 };
#endif
	const int flags = MAP_PRIVATE | MAP_ANONYMOUS;
	long count = atol(words[0]), pages = atol(words[1]);
	char *data = mmap(NULL, count * PAGE, PROT_READ | PROT_WRITE, flags, -1, 0);
	char *code = mmap(NULL, pages * PAGE, PROT_READ | PROT_WRITE, flags, -1, 0);

	for (long i = 0; i < count; i += 2)
		mprotect(data + i * PAGE, PAGE, PROT_READ);
	for (long i = 0; i < pages; i++, code += PAGE) {
		memcpy(code, count_down, sizeof(count_down));
		__builtin___clear_cache(code, code + sizeof(count_down));
		mprotect(code, PAGE, PROT_READ | PROT_EXEC);
		((void (*)(void))code)();
	}
}

static void hide(char **words)
{
	spin(atoi(words[0]) * MS);
	prctl(PR_SET_DUMPABLE, 0);
	spin(150 * MS);
}

/* Its filter lets it write only whole blocks, and a signal that it ignores cuts one short. */
static void whole_blocks(char **unused)
{
	struct sock_filter filter[] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_write, 0, 2),
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, args[2])),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, BLOCK, 0, 1),
		BPF_STMT(BPF_RET, SECCOMP_RET_ALLOW),
		BPF_STMT(BPF_RET, SECCOMP_RET_KILL_PROCESS),
	};
	struct sock_fprog program = { sizeof(filter) / sizeof(*filter), filter };
	static char block[BLOCK];
	int ends[2];

	if (pipe(ends))
		exit(1);
	if (!fork()) {
		close(ends[1]);
		while (read(ends[0], block, BLOCK) > 0)
			kill(getppid(), SIGWINCH);
		_exit(0);
	}
	prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
	prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program);
	for (int i = 0; i < 20; i++)
		if (write(ends[1], block, BLOCK) != BLOCK)
			exit(1);
}

/* A library is one of lifecycle.c. */
static const struct {
	const char *name;
	int nr_words;
	void (*run)(char **words);
} cases[] = {
	{ "leader-exits", 1, leader_exits },	/* LIBRARY */
	{ "reload", 2, reload },		/* LIBRARY, and a COMMAND that replaces it */
	{ "crowd", 1, crowd },			/* how many THREADS idle beside one that works */
	{ "mappings", 2, mappings },		/* MAPPINGS of data, and PAGES of code */
	{ "hide", 1, hide },			/* after how many MS it is no longer dumpable */
	{ "whole-blocks", 0, whole_blocks },
};

int main(int argc, char **argv)
{
	for (size_t i = 0; i < sizeof(cases) / sizeof(*cases); i++) {
		if (argc == 2 + cases[i].nr_words && !strcmp(argv[1], cases[i].name)) {
			cases[i].run(argv + 2);
			return 0;
		}
	}
	return 2;
}

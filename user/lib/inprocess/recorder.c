// SPDX-License-Identifier: GPL-2.0
#include <fcntl.h>
#include <linux/futex.h>
#include <pthread.h>
#include <sched.h>
#include <sys/wait.h>
#include <unistd.h>

#include "user/lib/inprocess/arch.h"
#include "user/lib/inprocess/collector.h"
#include "user/lib/inprocess/recorder.h"
#include "user/lib/record/sample.h"
#include "user/lib/util/child.h"
#include "user/lib/util/child_signals.h"
#include "user/lib/util/must.h"

#define DEFAULT_HZ	250
#define MAX_HZ		10000

/* Each round costs about as much as a sample does. */
#define ROUND_NS	(250 * NS_PER_MS)
/* The ring holds what all CPUs can send in this time. */
#define RING_SPAN_NS	(250 * NS_PER_MS)
#define MIN_SLOTS	2048
#define FEWEST_SLOTS	64
#define MOST_SLOTS	16384

/* A timer of CPU time fires at the scheduler's tick, and so no more often. */
static u64 tick_hz(void)
{
	struct timespec tick = {};

	clock_getres(CLOCK_MONOTONIC_COARSE, &tick);
	return MIN(NS_PER_SECOND / MAX(tick.tv_nsec, 1), DEFAULT_HZ);
}

static bool needs_event(const struct perf_event_attr *attr)
{
	return attr->sample_period != NS_PER_SECOND / tick_hz();
}

static u32 count_slots(const struct perf_event_attr *attr, const struct record_options *options)
{
	u64 bytes = options->pages * getpagesize();
	cpu_set_t cpus;

	if (options->pages)
		return MIN(MAX(bytes / sizeof(struct ring_message), FEWEST_SLOTS), RING_MAX_SLOTS);
	if (sched_getaffinity(0, sizeof(cpus), &cpus))
		return MOST_SLOTS;
	return MIN(MAX(CPU_COUNT(&cpus) * RING_SPAN_NS / attr->sample_period, MIN_SLOTS),
		   MOST_SLOTS);
}

/* Deep stacks make up for the low rate, unless the event's terms bound them. */
static void deepen(struct perf_event_attr *attr)
{
	struct perf_event_attr deep = *attr;
	struct sample_request request;

	if (PMU_EXT_TERM_GET(attr, PMU_EXT_LBR_DEPTH))
		return;
	PMU_EXT_TERM_SET(&deep, PMU_EXT_LBR_DEPTH, PMU_EXT_LBR_MAX_DEPTH);
	if (!sample_request_user(&request, &deep))
		*attr = deep;
}

static int check_program(const struct record_options *options, struct failure *why)
{
	enum program_obstacle obstacle;
	char room[PATH_MAX];
	const char *path;

	if (options->nr_pids || !options->command)
		return fail(why, "no library can be loaded into a process that is running");
	path = program_find(options->command[0], getenv("PATH"), room);
	obstacle = program_inspect(AT_FDCWD, path);
	if (obstacle != PROGRAM_FIT && obstacle != PROGRAM_ABSENT)
		return fail(why, "%s: %s", options->command[0], collector_explain(obstacle));
	return 0;
}

static int check_event(u64 period, struct failure *why)
{
	struct perf_event_attr attr = ring_pacing_event(period);
	long fd;

	fd = syscall(SYS_perf_event_open, &attr, 0, -1, -1, PERF_FLAG_FD_CLOEXEC);
	if (fd < 0)
		return fail(why, "a rate other than %llu Hz needs a perf event: %m", tick_hz());
	close((int)fd);
	return 0;
}

static int prepare(struct perf_event_attr *attr, const struct record_options *options,
		   struct failure *why)
{
	struct sample_request request;
	struct share share;

	if (record_sample_request(&request, attr, why) || check_program(options, why))
		return -1;
	if (!attr->sample_period)
		deepen(attr);
	record_settle_period(attr, tick_hz(), MAX_HZ);
	if ((needs_event(attr) && check_event(attr->sample_period, why)) ||
	    share_open(&share, count_slots(attr, options), why))
		return -1;
	share_close(&share);
	return 0;
}

static int fork_command(struct child *child, char *const *argv, const struct share *share,
			struct failure *why)
{
	char **own = environ, **carrying = must(calloc(environment_room(own), sizeof(*own)));
	int err;

	environment_add(carrying, own, &share->paths);
	environ = carrying;
	err = child_prepare(child, argv, why);
	environ = own;
	free(carrying);
	return err;
}

/* No wait takes both a futex and signals, so this thread turns the one into the other. */
static void *relay_alarms(void *argument)
{
	struct inprocess_ring *ring = argument;

	for (u32 seen = 0; !READ_ONCE(ring->closed);) {
		syscall(SYS_futex, &ring->alarms, FUTEX_WAIT, seen, NULL);
		seen = __atomic_load_n(&ring->alarms, __ATOMIC_ACQUIRE);
		kill(getpid(), SIGCHLD);
	}
	return NULL;
}

static bool start_relay(pthread_t *thread, struct inprocess_ring *ring)
{
	sigset_t all, old;
	int err;

	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &old);
	err = pthread_create(thread, NULL, relay_alarms, ring);
	pthread_sigmask(SIG_SETMASK, &old, NULL);
	return !err;
}

static void follow(struct record_job *job, struct collector *collector,
		   const struct child_signals *signals, struct inprocess_ring *ring)
{
	pthread_t relay;
	bool relaying = start_relay(&relay, ring);

	do {
		child_signals_wait(signals, job->running, ROUND_NS);
		if (waitpid(job->running, &job->wait_status, WNOHANG))
			job->running = 0;
		else
			collector_drain(collector);
	} while (job->running && record_job_round(job));

	/* The files stay open, for a program that has their paths and is yet to start. */
	WRITE_ONCE(ring->closed, true);
	__atomic_add_fetch(&ring->alarms, 1, __ATOMIC_RELEASE);
	syscall(SYS_futex, &ring->alarms, FUTEX_WAKE, INT_MAX);
	if (relaying)
		pthread_join(relay, NULL);
}

static int run(struct record_job *job, struct failure *why)
{
	const struct perf_event_attr *attr = &job->plan->events[0].spec.attr;
	struct child_signals signals;
	struct collector *collector;
	struct share share;
	struct child child;
	int err;

	if (share_open(&share, count_slots(attr, job->options), why))
		return -1;
	share.ring->attr = *attr;
	share.ring->paced_by_event = needs_event(attr);
	if (fork_command(&child, job->options->command, &share, why)) {
		share_close(&share);
		return -1;
	}
	job->running = child.pid;
	child_signals_take(&signals);
	collector = collector_new(job, &share);
	child_release(&child);
	err = child_finish(&child, why);
	if (!err)
		follow(job, collector, &signals, share.ring);
	collector_finish(collector);
	if (!job->running && WIFSIGNALED(job->wait_status) && WTERMSIG(job->wait_status) == SIGSYS)
		outcome_warn(job->outcome,
			     "the command died of SIGSYS: if its seccomp filter met a system call of the recorder, use --recorder=ptrace");
	child_signals_restore(&signals);
	return err;
}

const struct recorder_ops inprocess_recorder = {
	.name = "inprocess",
	.how = "a library in the process, with no module",
	.prepare = prepare,
	.run = run,
};

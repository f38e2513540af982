// SPDX-License-Identifier: GPL-2.0
/*
 * The perf ABI that self-monitoring programs rely on. Every test runs unchanged
 * against the kernel's cpu-clock and against the module's sampling PMUs.
 */
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <sys/ioctl.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include <kselftest_harness.h>

#include "events.h"

#define PERIOD		(2 * NS_PER_MS)
#define CGROUPS		"/tmp/parity-cgroups"

static struct {
	int in, hup, other_thread;
	pid_t owner;
} signals;

FIXTURE(parity)
{
	struct perf_event_attr attr;
	struct sample sample;
	struct ring *ring;
	int fd;
};

FIXTURE_VARIANT(parity)
{
	const char *pmu;
	__u64 fields;
};

FIXTURE_VARIANT_ADD(parity, cpu_clock) { "cpu-clock", 0 };
FIXTURE_VARIANT_ADD(parity, ext_lbr) { "ext_lbr", PERF_SAMPLE_BRANCH_STACK };
FIXTURE_VARIANT_ADD(parity, ext_ibs) { "ext_ibs", PERF_SAMPLE_ADDR };

FIXTURE_SETUP(parity)
{
	self->attr = pmu_attr(variant->pmu, PERIOD,
			      PERF_SAMPLE_TID | PERF_SAMPLE_PERIOD | variant->fields);
	/* Then no tick is dropped, wherever it lands. */
	self->attr.exclude_kernel = 0;
	self->ring = calloc(1, sizeof(*self->ring));
	pin_to_cpu(0);
}

FIXTURE_TEARDOWN(parity)
{
}

static int open_on(FIXTURE_DATA(parity) *self, pid_t pid, int cpu, unsigned long flags)
{
	self->fd = perf_open(&self->attr, pid, cpu, -1, flags);
	return self->fd < 0 ? self->fd : ring_map(self->ring, self->fd, 128);
}

static int open_self(FIXTURE_DATA(parity) *self)
{
	return open_on(self, 0, -1, 0);
}

static int control(FIXTURE_DATA(parity) *self, unsigned long request)
{
	return ioctl(self->fd, request, 0);
}

static __u64 count(FIXTURE_DATA(parity) *self)
{
	__u64 value;

	if (read(self->fd, &value, sizeof(value)) != sizeof(value))
		abort();
	return value;
}

static bool take(FIXTURE_DATA(parity) *self)
{
	return ring_next_sample(self->ring, &self->attr, &self->sample);
}

static int drain(FIXTURE_DATA(parity) *self)
{
	int samples = 0;

	while (take(self))
		samples++;
	return samples;
}

/* The runner ends a test that never gets one. */
static const struct sample *await(FIXTURE_DATA(parity) *self)
{
	while (!take(self))
		spin_ms(1);
	return &self->sample;
}

/* On a busy host a tick can be late, and then stands for more periods, or none. */
static __u64 shortest_period(FIXTURE_DATA(parity) *self)
{
	__u64 shortest = -1ULL;

	for (int i = 0; i < 25; i++) {
		if (await(self)->period < shortest)
			shortest = self->sample.period;
	}
	return shortest;
}

static void count_signal(int signal, siginfo_t *info, void *context)
{
	__atomic_add_fetch(info->si_code == POLL_HUP ? &signals.hup : &signals.in, 1,
			   __ATOMIC_RELAXED);
	if (gettid() != signals.owner)
		signals.other_thread++;
}

/* A second SIGIO is lost while one is pending, so a test that counts them names another. */
static int ask_for_signals(int fd, int signal)
{
	struct sigaction action = { .sa_sigaction = count_signal, .sa_flags = SA_SIGINFO };
	struct f_owner_ex owner = { F_OWNER_TID, gettid() };

	signals.owner = owner.pid;
	return sigaction(signal, &action, NULL) || fcntl(fd, F_SETOWN_EX, &owner) ||
	       fcntl(fd, F_SETSIG, signal) || fcntl(fd, F_SETFL, O_ASYNC);
}

static void spin_until(const int *counter, int value)
{
	while (__atomic_load_n(counter, __ATOMIC_RELAXED) < value)
		spin_ms(1);
}

static void *watch_own_thread(void *fixture)
{
	FIXTURE_DATA(parity) *self = fixture;

	if (open_self(self) || ask_for_signals(self->fd, SIGIO) ||
	    control(self, PERF_EVENT_IOC_ENABLE))
		abort();
	spin_until(&signals.in, 20);
	control(self, PERF_EVENT_IOC_DISABLE);
	return NULL;
}

TEST_F(parity, sigio_reaches_the_owning_thread)
{
	pthread_t thread;

	ASSERT_EQ(pthread_create(&thread, NULL, watch_own_thread, self), 0);
	pthread_join(thread, NULL);
	EXPECT_GE(drain(self), signals.in);
	EXPECT_EQ(signals.other_thread, 0);
	EXPECT_EQ(signals.hup, 0);
}

TEST_F(parity, refresh_gives_that_many_samples_and_then_hangs_up)
{
	ASSERT_EQ(open_self(self), 0);
	ASSERT_EQ(ask_for_signals(self->fd, SIGRTMIN), 0);
	for (int round = 1; round <= 4; round++) {
		__u64 stopped_at;

		ASSERT_EQ(ioctl(self->fd, PERF_EVENT_IOC_REFRESH, round), 0);
		spin_until(&signals.hup, round);
		spin_ms(2);
		stopped_at = count(self);
		spin_ms(10);
		EXPECT_EQ(count(self), stopped_at);
		EXPECT_EQ(drain(self), round);
		EXPECT_EQ(signals.hup, round);
	}
}

TEST_F(parity, poll_wakes_after_wakeup_events)
{
	struct pollfd readable = { .events = POLLIN };

	self->attr.wakeup_events = 5;
	ASSERT_EQ(open_self(self), 0);
	readable.fd = self->fd;
	control(self, PERF_EVENT_IOC_ENABLE);
	while (!poll(&readable, 1, 0))
		spin_ms(1);
	EXPECT_EQ(readable.revents, POLLIN);
	EXPECT_GE(drain(self), 5);
}

TEST_F(parity, a_new_period_applies_at_once)
{
	__u64 period = PERIOD;

	self->attr.sample_period = 3600000 * NS_PER_MS;
	ASSERT_EQ(open_self(self), 0);
	control(self, PERF_EVENT_IOC_ENABLE);
	spin_ms(10);
	EXPECT_EQ(drain(self), 0);

	ASSERT_EQ(ioctl(self->fd, PERF_EVENT_IOC_PERIOD, &period), 0);
	while (drain(self) < 3)
		spin_ms(30);

	/* cpu-clock goes on reporting the period with which it was opened. */
	if (variant->fields)
		EXPECT_EQ(shortest_period(self), PERIOD);
}

TEST_F(parity, a_frequency_becomes_a_period)
{
	self->attr.freq = 1;
	self->attr.sample_freq = 250;
	ASSERT_EQ(open_self(self), 0);
	control(self, PERF_EVENT_IOC_ENABLE);
	EXPECT_EQ(shortest_period(self), 4 * NS_PER_MS);
}

TEST_F(parity, the_count_is_the_time_that_ran_and_can_be_reset)
{
	struct { __u64 count, running; } totals;

	self->attr.sample_period = 0;
	self->attr.read_format = PERF_FORMAT_TOTAL_TIME_RUNNING;
	ASSERT_EQ(open_self(self), 0);
	control(self, PERF_EVENT_IOC_ENABLE);
	spin_ms(100);
	usleep(100000);
	control(self, PERF_EVENT_IOC_DISABLE);
	ASSERT_EQ(read(self->fd, &totals, sizeof(totals)), (ssize_t)sizeof(totals));
	EXPECT_GT(totals.count, totals.running / 2);
	EXPECT_LT(totals.count, totals.running + 50 * NS_PER_MS);
	EXPECT_EQ(drain(self), 0);

	control(self, PERF_EVENT_IOC_RESET);
	ASSERT_EQ(read(self->fd, &totals, sizeof(totals)), (ssize_t)sizeof(totals));
	EXPECT_EQ(totals.count, 0);
}

TEST_F(parity, periods_add_up_to_the_count)
{
	__u64 sum = 0, total;

	self->attr.sample_type |= PERF_SAMPLE_READ;
	self->attr.sample_period = 5 * NS_PER_MS;
	ASSERT_EQ(open_self(self), 0);
	control(self, PERF_EVENT_IOC_ENABLE);
	/* Runs shorter than a period must add up too. */
	for (int samples = 0; samples < 20; samples += !!take(self)) {
		sum += self->sample.period;
		self->sample.period = 0;
		spin_ms(1);
		usleep(100);
	}
	sum += self->sample.period;
	total = self->sample.read[0];

	EXPECT_LE(sum, total + total / 4);
	/* cpu-clock forgets the periods that a late tick passed over; the module does not. */
	if (variant->fields) {
		EXPECT_LE(sum, total);
		EXPECT_GE(sum, total - total / 4);
	}
}

/* A child that waits for a byte, spins, and then becomes a shell that spins. */
static pid_t start_child(int *go)
{
	int ends[2];
	char byte;
	pid_t pid;

	if (pipe(ends))
		abort();
	pid = fork();
	if (!pid) {
		if (read(ends[0], &byte, 1) != 1)
			_exit(1);
		spin_ms(20);
		execl("/bin/sh", "sh", "-c", "i=0; while [ $((i += 1)) -lt 2000 ]; do :; done",
		      NULL);
		_exit(1);
	}
	*go = ends[1];
	return pid;
}

static int finish_child(pid_t pid, int go)
{
	int status;

	return write(go, "", 1) == 1 && waitpid(pid, &status, 0) == pid ? status : -1;
}

TEST_F(parity, enable_on_exec_waits_for_the_exec)
{
	const struct perf_event_header *record;
	struct pollfd gone = { .events = POLLIN };
	pid_t child;
	int go;

	child = start_child(&go);
	self->attr.enable_on_exec = 1;
	self->attr.comm = 1;
	ASSERT_EQ(open_on(self, child, -1, 0), 0);
	ASSERT_EQ(finish_child(child, go), 0);

	/* The event is enabled in the kernel, just before the new name is recorded. */
	while ((record = ring_next(self->ring))->type != PERF_RECORD_COMM)
		ASSERT_NE(record->misc & PERF_RECORD_MISC_CPUMODE_MASK, PERF_RECORD_MISC_USER);
	EXPECT_GT(drain(self), 0);

	gone.fd = self->fd;
	EXPECT_EQ(poll(&gone, 1, 0), 1);
	EXPECT_TRUE(gone.revents & POLLHUP);
}

TEST_F(parity, children_inherit_across_fork_and_exec)
{
	int from_child = 0, go;
	pid_t child;

	self->attr.inherit = 1;
	ASSERT_EQ(open_on(self, 0, 0, 0), 0);
	control(self, PERF_EVENT_IOC_ENABLE);
	/* What was allowed at open must not fail a later fork. */
	become_nobody();
	child = start_child(&go);
	ASSERT_GT(child, 0);
	ASSERT_EQ(finish_child(child, go), 0);
	while (take(self))
		from_child += self->sample.pid == (__u32)child;
	EXPECT_GT(from_child, 0);
	EXPECT_GT(count(self), 20 * NS_PER_MS);
}

TEST_F(parity, a_group_is_read_in_each_sample)
{
	struct perf_event_attr member = pmu_attr(variant->pmu, 0, 0);
	struct perf_event_attr clock = pmu_attr("cpu-clock", 0, 0);
	__u64 last[4] = {};

	self->attr.sample_type |= PERF_SAMPLE_READ;
	self->attr.read_format = PERF_FORMAT_GROUP;
	member.disabled = 0;
	clock.disabled = 0;
	ASSERT_EQ(open_self(self), 0);
	ASSERT_GE(perf_open(&member, 0, -1, self->fd, 0), 0);
	ASSERT_GE(perf_open(&clock, 0, -1, self->fd, 0), 0);
	control(self, PERF_EVENT_IOC_ENABLE);

	for (int i = 0; i < 10; i++) {
		const __u64 *values = await(self)->read;

		ASSERT_EQ(values[0], 3);
		for (int event = 1; event <= 3; event++) {
			ASSERT_GT(values[event], last[event]);
			last[event] = values[event];
		}
	}
}

static __u64 lost_in(const struct perf_event_header *record)
{
	return record->type == PERF_RECORD_LOST ? ((const __u64 *)record)[2] : 0;
}

TEST_F(parity, lost_samples_are_counted)
{
	__u64 reported = 0;
	const struct perf_event_header *record;
	struct { __u64 count, lost; } totals = {};

	self->attr.read_format = PERF_FORMAT_LOST;
	if (!kernel_knows(&self->attr))
		SKIP(return, "this kernel has no PERF_FORMAT_LOST");
	self->attr.sample_type |= PERF_SAMPLE_REGS_INTR;
	self->attr.sample_regs_intr = GENERAL_REGS;
	self->fd = perf_open_self(&self->attr);
	ASSERT_EQ(ring_map(self->ring, self->fd, 1), 0);
	control(self, PERF_EVENT_IOC_ENABLE);
	while (totals.lost < 10) {
		spin_ms(10);
		ASSERT_EQ(read(self->fd, &totals, sizeof(totals)), (ssize_t)sizeof(totals));
	}
	control(self, PERF_EVENT_IOC_DISABLE);
	ASSERT_EQ(read(self->fd, &totals, sizeof(totals)), (ssize_t)sizeof(totals));

	/* The next sample that fits brings the count with it. */
	while ((record = ring_next(self->ring)))
		reported += lost_in(record);
	control(self, PERF_EVENT_IOC_ENABLE);
	while (!(record = ring_next(self->ring)))
		spin_ms(1);
	EXPECT_EQ(reported + lost_in(record), totals.lost);
}

TEST_F(parity, a_cgroup_event_sees_its_members_only)
{
	mkdir(CGROUPS, 0755);
	ASSERT_EQ(unshare(CLONE_NEWNS), 0);
	ASSERT_EQ(mount("none", CGROUPS, "cgroup2", 0, NULL), 0);
	/* perf's controller is implicit, but is turned on only along with some other. */
	ASSERT_EQ(write_file(CGROUPS "/cgroup.subtree_control", "+pids"), 0);
	mkdir(CGROUPS "/watched", 0755);
	ASSERT_EQ(open_on(self, open(CGROUPS "/watched", O_RDONLY), 0, PERF_FLAG_PID_CGROUP), 0);
	control(self, PERF_EVENT_IOC_ENABLE);
	spin_ms(20);
	EXPECT_EQ(drain(self), 0);

	ASSERT_EQ(write_file(CGROUPS "/watched/cgroup.procs", "0"), 0);
	for (int i = 0; i < 5; i++)
		EXPECT_EQ(await(self)->pid, (__u32)getpid());

	ASSERT_EQ(write_file(CGROUPS "/cgroup.procs", "0"), 0);
	drain(self);
	spin_ms(20);
	EXPECT_EQ(drain(self), 0);
}

TEST_HARNESS_MAIN

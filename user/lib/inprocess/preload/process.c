// SPDX-License-Identifier: GPL-2.0
/* Joins the recording when the library is loaded, and again in the child of a fork. */
#include <fcntl.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "user/lib/inprocess/preload/exec.h"
#include "user/lib/inprocess/preload/files.h"
#include "user/lib/inprocess/preload/host.h"
#include "user/lib/inprocess/preload/process.h"
#include "user/lib/inprocess/preload/self.h"
#include "user/lib/inprocess/preload/signals.h"
#include "user/lib/inprocess/preload/threads.h"
#include "user/lib/inprocess/preload/tick.h"

static const struct tick_ops tick_ops = {
	.is_tick = pace_is_tick,
	.handle = tick_handle,
	.pause = threads_pause_caller,
	.resume = threads_resume_caller,
};

static bool read_settings(const struct inprocess_ring *ring)
{
	struct perf_event_attr attr = ring->attr;

	self.period = attr.sample_period;
	self.clock = attr.use_clockid ? attr.clockid : CLOCK_MONOTONIC;
	self.paced_by_event = ring->paced_by_event;
	self.inherit = attr.inherit;
	self.wants_cpu = attr.sample_type & PERF_SAMPLE_CPU;
	self.data_maps = attr.mmap_data;
	return self.period && !ring->closed && !sample_request_user(&self.request, &attr);
}

static void introduce(enum ring_kind kind)
{
	u32 parent = sys(SYS_getppid);
	struct ring_message *message;
	struct stat status;

	/* A child is in another namespace than its parent only if it cannot see the parent. */
	if ((kind == RING_STARTED || !parent) &&
	    !sys(SYS_newfstatat, AT_FDCWD, "/proc/self/ns/pid", &status, 0))
		self.pid_namespace = status.st_ino;
	self.pid = sys(SYS_getpid);
	self.image = __atomic_add_fetch(&self.ring->images, 1, __ATOMIC_RELAXED);
	self.threaded = false;
	message = message_begin(kind, self.pid);
	if (message) {
		message->parent = parent;
		message_send(message);
	}
}

static void after_fork(void)
{
	exec_after_fork();
	if (self_filtered_child && sys(SYS_getppid) == self_filtered_child)
		self.recorded = false;
	if (!self.recorded)
		return;
	threads_forget_others();
	if (!self.inherit || READ_ONCE(self.ring->closed)) {
		process_withdraw();
		return;
	}
	introduce(RING_FORKED);
	tick_after_fork();
	threads_add_caller();
}

void process_start(void)
{
	struct inprocess_paths paths;
	static bool started;
	int saved = errno;

	if (started || !environ)
		return;
	started = true;
	if (!environment_read(environ, &paths))
		return;
	environment_remove(environ, &paths);
	self.ring = files_map_ring(&paths, &self.nr_slots);
	if (self.ring && read_settings(self.ring) && NEXT(__register_atfork) &&
	    !NEXT(__register_atfork)(NULL, NULL, after_fork, NULL)) {
		self.recorded = true;
		introduce(RING_STARTED);
		pages_reserve();
		host_note_objects();
		tick_init();
		signals_take(&tick_ops);
		threads_add_caller();
	}
	errno = saved;
}

void process_withdraw(void)
{
	self.recorded = false;
	threads_visit_all(pace_stop);
	signals_give_back();
	tick_wait_for_all();
}

static __attribute__((constructor)) void start(void)
{
	process_start();
}

static __attribute__((destructor)) void end(void)
{
	struct ring_message *message;

	if (!self_is_caller())
		return;
	message = message_begin(RING_ENDING, self.pid);
	if (message) {
		threads_visit_all(pace_close_books);
		message->missed = pace_verdict();
		message_send(message);
	}
}

INTERPOSE int pthread_create(pthread_t *thread, const pthread_attr_t *attr,
			     void *(*function)(void *), void *argument)
{
	process_start();
	return threads_create(thread, attr, function, argument);
}

INTERPOSE int thrd_create(thrd_t *thread, thrd_start_t function, void *argument)
{
	process_start();
	return threads_create_c11(thread, function, argument);
}

INTERPOSE void _exit(int status)
{
	end();
	NEXT(_exit)(status);
	__builtin_unreachable();
}

INTERPOSE void _Exit(int status)
{
	_exit(status);
}

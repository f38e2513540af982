// SPDX-License-Identifier: GPL-2.0
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

#include "user/lib/util/child.h"
#include "user/lib/record/event_set.h"
#include "user/lib/record/live.h"
#include "user/lib/util/must.h"
#include "user/lib/writer/synth.h"
#include "user/lib/record/pt.h"

#define ROUND_MS	100

struct session {
	struct record_job *job;
	struct event_set set;
	struct pt_record pt;
	u64 time_conv_end, pt_info_end;	/* where those records end in the file */
	struct pollfd *polled;		/* the open events, then the signals */
	size_t nr_alive;		/* events whose thread or its children still run */
	int signals;
	bool records_command;
	bool done;
};

static struct perf_event_attr *attr_of(const struct session *session, size_t event)
{
	return &session->job->plan->events[event].spec.attr;
}

static void prepare_events(struct session *session)
{
	const struct record_options *options = session->job->options;
	const struct record_plan *plan = session->job->plan;
	char folder[PATH_MAX];

	snprintf(folder, sizeof(folder), "%s/%s", pmu_sysfs_root, plan->events[0].spec.pmu);
	if (plan->has_pt)
		pt_record_start(&session->pt, folder, attr_of(session, 0), !options->per_thread,
				options->snapshot);
	for (size_t i = 0; i < plan->nr_events; i++) {
		struct perf_event_attr *attr = attr_of(session, i);

		attr->enable_on_exec = session->records_command;
		if (plan->has_pt)
			pt_record_adjust_attr(&session->pt, attr, attr->mmap);
	}
}

static void declare_events(struct session *session)
{
	const struct record_plan *plan = session->job->plan;
	const struct event_set *set = &session->set;
	u64 *ids = must(calloc(set->nr_opened, sizeof(*ids)));

	for (size_t event = 0; event < plan->nr_events; event++) {
		size_t count = 0;

		for (size_t i = 0; i < set->nr_opened; i++) {
			if (set->opened[i].event == event)
				ids[count++] = set->opened[i].id;
		}
		perf_writer_add_event(session->job->writer, attr_of(session, event),
				      plan->events[event].spec.name, ids, count);
	}
	free(ids);
}

/* Writes a record, or writes over it if that was done before. */
static void put_once(struct perf_writer *writer, const struct perf_record *record, u64 *end)
{
	if (*end) {
		perf_writer_amend(writer, *end, record);
		return;
	}
	perf_writer_compose(writer, NULL, record);
	*end = perf_writer_totals(writer)->bytes;
}

static void describe_trace(struct session *session)
{
	const u64 *words = session->pt.info;
	const struct perf_record time_conv = {
		.type = PERF_RECORD_TIME_CONV,
		.time_conv = {
			.time_shift = words[PT_INFO_TIME_SHIFT],
			.time_mult = words[PT_INFO_TIME_MULT],
			.time_zero = words[PT_INFO_TIME_ZERO],
			.cap_user_time_zero = words[PT_INFO_HAS_TIME_ZERO],
		},
	};
	const struct perf_record info = {
		.type = PERF_RECORD_AUXTRACE_INFO,
		.auxtrace_info = { PT_AUXTRACE_TYPE, words, PT_INFO_NR_WORDS },
	};

	put_once(session->job->writer, &time_conv, &session->time_conv_end);
	put_once(session->job->writer, &info, &session->pt_info_end);
}

static int describe_process(pid_t pid, void *context)
{
	const struct session *session = context;
	struct perf_event_attr attr = *attr_of(session, 0);

	attr.mmap_data = !!(session->job->options->fields & PERF_SAMPLE_ADDR);
	return perf_synth_process(session->job->writer, &attr,
				  &(struct perf_sample) { .pid = pid });
}

static void describe_kernel(const struct session *session)
{
	for (size_t i = 0; i < session->job->plan->nr_events; i++) {
		if (!attr_of(session, i)->exclude_kernel) {
			perf_synth_kernel(session->job->writer, attr_of(session, 0),
					  &(struct perf_sample) {});
			return;
		}
	}
}

static void control_all(const struct session *session, unsigned long request)
{
	for (size_t i = 0; i < session->set.nr_opened; i++)
		ioctl(session->set.opened[i].fd, request, 0);
}

/* One that has not traced yet may be waiting for its exec, and is left alone. */
static void control_trace(const struct session *session, unsigned long request)
{
	for (size_t i = 0; i < session->set.nr_opened && !session->set.opened[i].event; i++) {
		if (session->set.opened[i].ring->has_traced || session->job->options->snapshot)
			ioctl(session->set.opened[i].fd, request, 0);
	}
}

static void copy_trace(struct session *session)
{
	for (size_t i = 0; i < session->set.nr_rings; i++) {
		struct event_ring *ring = &session->set.rings[i];
		struct perf_auxtrace auxtrace = { .idx = i, .tid = ring->tid, .cpu = ring->cpu };
		struct ring_trace trace;

		if (!ring->ring.aux || !ring_aux_peek(&ring->ring, &trace))
			continue;
		auxtrace.offset = trace.offset;
		auxtrace.reference = pt_record_reference();
		perf_writer_auxtrace(session->job->writer, &auxtrace, trace.pieces,
				     ARRAY_SIZE(trace.pieces));
		ring_aux_consume(&ring->ring, &trace);
		ring->has_traced = true;
	}
}

static void copy_round(struct session *session, bool with_trace)
{
	const struct perf_event_header *header;

	for (size_t i = 0; i < session->set.nr_rings; i++) {
		struct ring *ring = &session->set.rings[i].ring;

		while (ring->page && (header = ring_next(ring))) {
			outcome_observe_bytes(session->job->outcome, header);
			perf_writer_record(session->job->writer, header);
		}
	}
	if (with_trace)
		copy_trace(session);
	if (!record_job_round(session->job))
		session->done = true;
}

static void take_snapshot(struct session *session)
{
	control_trace(session, PERF_EVENT_IOC_DISABLE);
	copy_round(session, true);
	control_trace(session, PERF_EVENT_IOC_ENABLE);
}

static bool is_ignored(int signal)
{
	struct sigaction action;

	return !sigaction(signal, NULL, &action) && action.sa_handler == SIG_IGN;
}

static int catch_signals(struct session *session, struct failure *why)
{
	sigset_t caught;

	sigemptyset(&caught);
	sigaddset(&caught, SIGCHLD);
	sigaddset(&caught, SIGINT);
	sigaddset(&caught, SIGTERM);
	sigaddset(&caught, SIGUSR2);
	if (!is_ignored(SIGHUP))
		sigaddset(&caught, SIGHUP);
	sigprocmask(SIG_BLOCK, &caught, NULL);
	session->signals = signalfd(-1, &caught, SFD_NONBLOCK | SFD_CLOEXEC);
	return session->signals < 0 ? fail(why, "cannot catch signals: %m") : 0;
}

/*
 * The terminal has sent its signals to the command as well. A shell starts a
 * background job with SIGINT ignored, and the command has inherited that.
 */
static void pass_on(pid_t command, const struct signalfd_siginfo *info)
{
	int signal = (int)info->ssi_signo;

	if (is_ignored(signal))
		kill(command, SIGTERM);
	else if (signal != SIGINT || info->ssi_code != SI_KERNEL)
		kill(command, signal);
}

static void handle_signals(struct session *session)
{
	struct record_job *job = session->job;
	struct signalfd_siginfo info;

	while (read(session->signals, &info, sizeof(info)) == sizeof(info)) {
		if (info.ssi_signo == SIGUSR2) {
			if (session->job->options->snapshot)
				take_snapshot(session);
		} else if (info.ssi_signo != SIGCHLD) {
			if (job->running)
				pass_on(job->running, &info);
			session->done = true;
		}
	}
	if (job->running && waitpid(job->running, &job->wait_status, WNOHANG)) {
		job->running = 0;
		session->done = true;
	}
}

static void wait_for_work(struct session *session)
{
	size_t count = session->set.nr_opened;

	poll(session->polled, count + 1, ROUND_MS);
	for (size_t i = 0; i < count; i++) {
		if (session->polled[i].revents & (POLLHUP | POLLERR)) {
			session->polled[i] = (struct pollfd){ .fd = -1 };
			session->nr_alive--;
		}
	}
	if (!session->nr_alive && !session->job->options->command)
		session->done = true;
	handle_signals(session);
}

static void record_rounds(struct session *session)
{
	bool streams_trace = session->job->plan->has_pt && !session->job->options->snapshot;
	size_t count = session->set.nr_opened;

	session->polled = must(calloc(count + 1, sizeof(*session->polled)));
	for (size_t i = 0; i < count; i++)
		session->polled[i] = (struct pollfd){ session->set.opened[i].fd, POLLIN, 0 };
	session->polled[count] = (struct pollfd){ session->signals, POLLIN, 0 };
	session->nr_alive = count;
	for (wait_for_work(session); !session->done; wait_for_work(session)) {
		copy_round(session, streams_trace);
		/* A full AUX ring disables its event, and no record need say so. */
		if (streams_trace)
			control_trace(session, PERF_EVENT_IOC_ENABLE);
	}
	free(session->polled);
}

/* Events come on before /proc is read, so that no mapping falls between the two. */
static int start(struct session *session, struct failure *why)
{
	const struct record_options *options = session->job->options;

	prepare_events(session);
	if (catch_signals(session, why) ||
	    event_set_open(&session->set, session->job->plan, options, session->job->running,
			   why))
		return -1;
	declare_events(session);
	if (session->job->plan->has_pt)
		describe_trace(session);
	describe_kernel(session);
	if (!session->records_command)
		control_all(session, PERF_EVENT_IOC_ENABLE);
	if (options->all_cpus)
		proc_walk_tasks(-1, describe_process, session);
	for (size_t i = 0; i < options->nr_pids; i++)
		describe_process(options->pids[i], session);
	return 0;
}

static int start_with_command(struct session *session, struct failure *why)
{
	struct child child;
	int err;

	if (child_prepare(&child, session->job->options->command, why))
		return -1;
	session->job->running = child.pid;
	/* If we were started with it ignored, there would be no status to wait for. */
	signal(SIGCHLD, SIG_DFL);
	err = start(session, why);
	if (!err)
		child_release(&child);
	return child_finish(&child, why) ?: err;
}

static void finish(struct session *session)
{
	control_all(session, PERF_EVENT_IOC_DISABLE);
	copy_round(session, true);
	if (session->job->plan->has_pt) {
		pt_record_finish(&session->pt);
		describe_trace(session);
	}
}

int live_record_run(struct record_job *job, struct failure *why)
{
	struct session session = {
		.job = job,
		.signals = -1,
		.records_command = !job->options->nr_pids && !job->options->all_cpus,
	};
	int err = (job->options->command ? start_with_command : start)(&session, why);

	if (!err) {
		record_rounds(&session);
		finish(&session);
	}
	event_set_close(&session.set);
	if (session.signals >= 0)
		close(session.signals);
	return err;
}

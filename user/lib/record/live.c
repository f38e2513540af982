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
	bool sampling;			/* or waiting for the exec to begin it */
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

		attr->enable_on_exec = session->records_command && attr->disabled &&
				       (session->sampling || plan->events[i].tracks_only);
		if (plan->has_pt)
			pt_record_adjust_attr(&session->pt, attr, attr->mmap);
	}
}

/* perf shows each count in a leader's sample as a sample of that member, with the same fields. */
static void describe_like_leader(struct perf_event_attr *member,
				 const struct perf_event_attr *leader)
{
	member->sample_type = leader->sample_type;
	member->branch_sample_type = leader->branch_sample_type;
	member->sample_regs_user = leader->sample_regs_user;
	member->sample_regs_intr = leader->sample_regs_intr;
	member->sample_stack_user = leader->sample_stack_user;
}

static void declare_events(struct session *session)
{
	const struct record_plan *plan = session->job->plan;
	const struct event_set *set = &session->set;
	u64 *ids = must(calloc(set->nr_opened, sizeof(*ids)));

	for (size_t event = 0; event < plan->nr_events; event++) {
		struct perf_event_attr attr = *attr_of(session, event);
		size_t leader = record_plan_leader(plan, event), count = 0;

		for (size_t i = 0; i < set->nr_opened; i++) {
			if (set->opened[i].event == event)
				ids[count++] = set->opened[i].id;
		}
		if (plan->events[event].counts_only)
			describe_like_leader(&attr, attr_of(session, leader));
		perf_writer_add_event(session->job->writer, &attr, plan->events[event].spec.name,
				      ids, count);
		if (leader != event)
			perf_writer_join_group(session->job->writer);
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

static void begin_file(void *context)
{
	struct session *session = context;

	declare_events(session);
	session->time_conv_end = 0;
	session->pt_info_end = 0;
	if (session->job->plan->has_pt)
		describe_trace(session);
	describe_kernel(session);
}

static void end_file(void *context)
{
	struct session *session = context;

	if (session->job->plan->has_pt) {
		pt_record_finish(&session->pt);
		describe_trace(session);
	}
}

/* Switches the dummy that tracks, or else the other events. Members follow their leaders. */
static void control_events(const struct session *session, bool tracking, bool on)
{
	const struct record_plan *plan = session->job->plan;

	for (size_t i = 0; i < session->set.nr_opened; i++) {
		const struct open_event *opened = &session->set.opened[i];

		if (plan->events[opened->event].tracks_only == tracking &&
		    record_plan_leader(plan, opened->event) == opened->event)
			ioctl(opened->fd, on ? PERF_EVENT_IOC_ENABLE : PERF_EVENT_IOC_DISABLE, 0);
	}
}

/* Returns the milliseconds for which the events may stay as they now are. */
static int follow_delay(struct session *session)
{
	u64 change;
	bool wanted = record_job_in_span(session->job, &change);

	if (wanted != session->sampling)
		control_events(session, false, wanted);
	session->sampling = wanted;
	return (int)MIN(change / NS_PER_MS + 1, ROUND_MS);
}

/* One that has not traced yet may be waiting for its exec, and is left alone. */
static void control_trace(const struct session *session, unsigned long request)
{
	for (size_t i = 0; i < session->set.nr_opened && session->sampling; i++) {
		const struct open_event *opened = &session->set.opened[i];

		if (!opened->event && (opened->ring->has_traced || session->job->options->snapshot))
			ioctl(opened->fd, request, 0);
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

static void copy_rings(struct session *session, bool with_trace)
{
	const struct perf_event_header *header;

	for (size_t i = 0; i < session->set.nr_rings; i++) {
		struct ring *ring = &session->set.rings[i].ring;

		while (ring->page && (header = ring_next(ring)))
			record_job_copy(session->job, header);
	}
	if (with_trace && session->job->writer)
		copy_trace(session);
}

static void take_snapshot(struct session *session)
{
	control_trace(session, PERF_EVENT_IOC_DISABLE);
	copy_rings(session, true);
	control_trace(session, PERF_EVENT_IOC_ENABLE);
}

static void watch_cpus(struct session *session)
{
	int cpu;

	while ((cpu = event_set_missed_cpu(&session->set, session->job->options)) >= 0)
		outcome_warn(session->job->outcome,
			     "CPU %d came online during the recording, and what it ran since is missing",
			     cpu);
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
			record_job_signalled();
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

	poll(session->polled, count + 1, follow_delay(session));
	for (size_t i = 0; i < count; i++) {
		if (session->polled[i].revents & (POLLHUP | POLLERR)) {
			session->polled[i] = (struct pollfd){ .fd = -1 };
			session->nr_alive--;
		}
	}
	if (!session->nr_alive && !session->job->options->command)
		session->done = true;
	handle_signals(session);
	watch_cpus(session);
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
		copy_rings(session, streams_trace);
		if (!record_job_round(session->job))
			break;
		/* A full AUX ring disables its event, and no record need say so. */
		if (streams_trace)
			control_trace(session, PERF_EVENT_IOC_ENABLE);
	}
	free(session->polled);
}

/* Events come on before /proc is read, so that no mapping falls between the two. */
static int start(struct session *session, struct failure *why)
{
	struct record_job *job = session->job;

	session->sampling = !job->options->nr_spans || !job->options->spans[0].from;
	prepare_events(session);
	if (catch_signals(session, why) ||
	    event_set_open(&session->set, job->plan, job->options, job->running, why))
		return -1;
	begin_file(session);
	record_job_start_clock(job);
	if (!session->records_command) {
		control_events(session, true, true);
		control_events(session, false, session->sampling);
	}
	record_job_describe_processes(job);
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
	control_events(session, false, false);
	control_events(session, true, false);
	copy_rings(session, true);
	if (session->job->writer)
		end_file(session);
}

int live_record_run(struct record_job *job, struct failure *why)
{
	struct session session = {
		.job = job,
		.signals = -1,
		.records_command = !job->options->nr_pids && !job->options->all_cpus,
	};
	int err;

	job->hooks = (struct record_file_hooks){ begin_file, end_file, &session };
	err = (job->options->command ? start_with_command : start)(&session, why);
	if (!err) {
		record_rounds(&session);
		finish(&session);
	}
	event_set_close(&session.set);
	if (session.signals >= 0)
		close(session.signals);
	return err;
}

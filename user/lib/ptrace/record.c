// SPDX-License-Identifier: GPL-2.0
#include "user/lib/ptrace/record.h"

#include <stdio.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

#include "kmod/lib/branch/first_stack.h"
#include "user/lib/ptrace/host.h"
#include "user/lib/ptrace/proc.h"
#include "user/lib/ptrace/tracer.h"
#include "user/lib/record/access.h"
#include "user/lib/record/sample.h"
#include "user/lib/util/must.h"

#define DEFAULT_HZ	1000
/* A stop takes tens of microseconds, so a shorter period would be mostly stops. */
#define MAX_HZ		10000
/* A thread that has had no more ticks than this is apt to end as soon as it is let go. */
#define YOUNG_TICKS	2
/* Beyond both, the stops at system calls take more time than the code between them. */
#define MANY_CALLS	1000
#define CALL_GAP_NS	100000

struct recorder {
	struct tracer tracer;
	struct traced_map_listener listener;
	struct record_job *job;
	const struct perf_event_attr *attr;
	struct traced_host *host;
	struct sampler *sampler;
	struct sample_request request;
	struct first_stack first_stack;

	/* The sample that is being made. */
	bool pending;
	struct sample taken;
	struct record_sample_regs regs;
	struct perf_sample sample;
	struct emit_origin origin;
};

static struct recorder *recorder_of(struct tracer *tracer)
{
	return container_of(tracer, struct recorder, tracer);
}

static struct emit_origin here_and_now(const struct recorder *recorder)
{
	const struct traced_thread *thread = recorder->tracer.current;
	const struct perf_event_attr *attr = recorder->attr;

	return (struct emit_origin){
		.pid = thread->pid,
		.tid = thread->tid,
		.cpu = thread->clock.cpu,
		.time = now_ns(attr->use_clockid ? attr->clockid : CLOCK_MONOTONIC),
	};
}

static void note(struct recorder *recorder, const struct traced_thread *thread, const char *text)
{
	outcome_note(recorder->job->outcome, thread->pid, NULL, text);
}

static void on_mapped(void *context, const struct perf_mmap *map)
{
	struct recorder *recorder = context;
	struct emit_origin origin = here_and_now(recorder);

	emit_map(recorder->job, &origin, map);
}

/* The kernel grants nothing to a program whose tracer could not have traced it then. */
static bool is_denied_privilege(pid_t pid)
{
	struct stat file;
	char path[32];

	snprintf(path, sizeof(path), "/proc/%d/exe", pid);
	return geteuid() && !stat(path, &file) &&
	       ((file.st_mode & S_ISUID && file.st_uid != geteuid()) ||
		(file.st_mode & S_ISGID && file.st_gid != getegid()) ||
		getxattr(path, "security.capability", NULL, 0) > 0);
}

static void on_event(struct tracer *tracer, struct traced_thread *thread, enum traced_event event)
{
	struct recorder *recorder = recorder_of(tracer);
	struct emit_origin origin = here_and_now(recorder);

	switch (event) {
	case TRACED_FORK:
		emit_fork(recorder->job, &origin, thread->parent_pid, thread->parent_tid);
		break;
	case TRACED_EXIT:
		emit_exit(recorder->job, &origin, thread->parent_pid, thread->parent_tid);
		break;
	case TRACED_ATTACH:
	case TRACED_EXEC:
	case TRACED_RENAME:
		emit_comm(recorder->job, &origin, thread->clock.name, event == TRACED_EXEC);
		if (event == TRACED_EXEC && is_denied_privilege(thread->pid))
			note(recorder, thread,
			     "ran without its set-ID or file capabilities, which only root's tracing allows");
		break;
	case TRACED_UNSEEN:
		note(recorder, thread, "has threads without samples, which /proc hides from us");
		break;
	case TRACED_FILTERED:
		note(recorder, thread,
		     "killed by SIGSYS; its seccomp filter may have refused the rest of a call that tracing had cut short");
		break;
	}
}

static void on_round(struct tracer *tracer)
{
	struct record_job *job = recorder_of(tracer)->job;

	job->running = tracer->running;
	tracer->quit |= !record_job_round(job);
}

static bool wants(struct tracer *tracer, const struct traced_thread *thread)
{
	return record_job_wants(recorder_of(tracer)->job, thread->tid);
}

/* The window has announced the mappings that it used, which need not hold these. */
static void announce_mappings(const struct perf_sample *sample, struct traced_space *space)
{
	struct perf_mmap map;

	traced_space_find(space, sample->ip, &map);
	if (sample->addr)
		traced_space_find(space, sample->addr, &map);
	for (u64 i = 2; i < sample->nr_callchain; i++)
		traced_space_find(space, sample->callchain[i], &map);
}

static void take_sample(struct recorder *recorder, const struct traced_thread *thread,
			const struct arch_stop *stop)
{
	traced_host_attach(recorder->host, thread->space, thread->tid);
	if (stop->native) {
		sample_take(recorder->sampler, &recorder->host->host, &stop->regs,
			    &recorder->request, &recorder->taken);
	} else {
		sample_clear(&recorder->taken);
		recorder->taken.regs = stop->regs;
		if (recorder->request.subject != SAMPLE_OF_TICK)
			note(recorder, thread,
			     "32-bit code, whose samples have no branches or addresses");
	}
	recorder->origin = here_and_now(recorder);
	recorder->pending = record_access_admit(recorder->job, &recorder->origin, &recorder->taken);
	recorder->sample = (struct perf_sample){ 0 };
	record_sample_fill(&recorder->sample, &recorder->regs, recorder->attr, &recorder->taken,
			   stop->native ? PERF_SAMPLE_REGS_ABI_64 : PERF_SAMPLE_REGS_ABI_32);
	announce_mappings(&recorder->sample, thread->space);
	/* Not before the records of its mappings. */
	recorder->origin = here_and_now(recorder);
}

static void finish_sample(struct tracer *tracer, struct traced_thread *thread)
{
	struct recorder *recorder = recorder_of(tracer);
	bool confirmed;

	if (!recorder->pending)
		return;
	recorder->pending = false;
	confirmed = traced_cache_confirm(recorder->host->cache, thread->tid);
	if ((!confirmed || !recorder->taken.insns) && traced_proc_is_hidden(thread->tid))
		note(recorder, thread,
		     "not dumpable, so its samples have no branches, addresses or symbols; record as root");
	if (!confirmed)
		traced_space_forget(thread->space);
	else if (!recorder->request.branches.every_kind ||
		 first_stack_admits(&recorder->first_stack, thread->pid, true,
				    recorder->taken.branches.nr))
		emit_sample(recorder->job, &recorder->origin, &recorder->sample);
}

static enum tick_result on_tick(struct tracer *tracer, struct traced_thread *thread,
				const struct arch_stop *stop, u64 ran)
{
	struct recorder *recorder = recorder_of(tracer);

	ran = traced_space_admit(thread->space, ran);
	if (!ran) {
		note(recorder, thread,
		     "sampled less often, as it has thousands of mappings, and before Linux 6.11 each sample reads them all");
		return TICK_RESUME;
	}
	take_sample(recorder, thread, stop);
	recorder->sample.period = ran;
	if (thread->clock.ticks <= YOUNG_TICKS)
		finish_sample(tracer, thread);
	return TICK_RESUME;
}

static void tell_of_skew(const struct recorder *recorder)
{
	u64 calls = recorder->tracer.call_stops / 2;
	struct traced_skew skew;

	if (arch_machine.forgets_calls && calls > MANY_CALLS &&
	    calls * CALL_GAP_NS > recorder->tracer.pace.time)
		outcome_warn(recorder->job->outcome,
			     "ptrace stopped at %llu system calls, which slowed the program; code between frequent calls may have too few samples",
			     calls);
	if (traced_pace_is_skewed(&recorder->tracer.pace, &skew))
		outcome_warn(recorder->job->outcome,
			     "threads with %.0f%% of the CPU time got only %.0f%% of their samples: ptrace misses threads that run in very short bursts, or more than it has the CPU time for",
			     100 * skew.of_time, 100 * skew.of_ticks);
}

static int prepare(struct perf_event_attr *attr, const struct record_options *options,
		   struct failure *why)
{
	struct sample_request request;

	record_settle_period(attr, DEFAULT_HZ, MAX_HZ);
	if (record_sample_request(&request, attr, why))
		return -1;
	return traced_proc_check(why);
}

static int run(struct record_job *job, struct failure *why)
{
	const struct perf_event_attr *attr = &job->plan->events[0].spec.attr;
	struct recorder recorder = {
		.tracer = {
			.argv = job->options->command,
			.pids = job->options->pids,
			.nr_pids = job->options->nr_pids,
			.pace = { .period = attr->sample_period, .seed = traced_now() },
			.no_inherit = !attr->inherit,
			.listener = &recorder.listener,
			.tick = on_tick,
			.after_tick = finish_sample,
			.wants = wants,
			.event = on_event,
			.round = on_round,
		},
		.listener = { on_mapped, &recorder, attr->mmap_data },
		.job = job,
		.attr = attr,
	};
	int result;

	if (record_sample_request(&recorder.request, attr, why))
		return -1;
	recorder.host = traced_host_new();
	recorder.host->cache = traced_cache_new();
	recorder.sampler = memset(must(aligned_alloc(64, sampler_size())), 0, sampler_size());
	sampler_init(recorder.sampler, traced_now());
	result = tracer_run(&recorder.tracer, why);
	job->running = recorder.tracer.running;
	job->wait_status = recorder.tracer.wait_status;
	tell_of_skew(&recorder);
	free(recorder.sampler);
	free(recorder.host->cache);
	traced_host_free(recorder.host);
	return result;
}

const struct recorder_ops ptrace_recorder = {
	.name = "ptrace",
	.how = "tracing the process, with no module",
	.prepare = prepare,
	.run = run,
};

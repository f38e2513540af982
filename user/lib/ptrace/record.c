// SPDX-License-Identifier: GPL-2.0
#include "user/lib/ptrace/record.h"

#include <sys/mman.h>

#include "kmod/lib/branch/first_stack.h"
#include "user/lib/record/sample.h"
#include "user/lib/util/must.h"
#include "user/lib/ptrace/host.h"
#include "user/lib/ptrace/tracer.h"

/* A stop takes tens of microseconds, so a shorter period would be mostly stops. */
#define MIN_PERIOD_NS	100000

struct recorder {
	struct tracer tracer;
	struct traced_map_listener listener;
	struct traced_record *record;
	const struct perf_event_attr *attr;
	struct traced_host *host;
	struct sampler *sampler;
	struct sample_request request;
	struct first_stack first_stack;

	/* The sample that is being made. */
	struct sample taken;
	struct record_sample_regs regs;
	struct perf_record sample;
};

static struct recorder *recorder_of(struct tracer *tracer)
{
	return container_of(tracer, struct recorder, tracer);
}

static struct perf_sample sample_id(const struct recorder *recorder)
{
	const struct traced_thread *thread = recorder->tracer.current;

	return (struct perf_sample){
		.id = recorder->record->id,
		.stream_id = recorder->record->id,
		.pid = thread->pid,
		.tid = thread->tid,
		.time = traced_now(),
		.cpu = thread->clock.cpu,
	};
}

static void emit(struct recorder *recorder, const struct perf_record *record)
{
	if (perf_writer_compose(recorder->record->writer, recorder->attr, record))
		recorder->tracer.quit = true;
}

static void on_mapped(void *context, const struct perf_mmap *map)
{
	struct recorder *recorder = context;
	struct perf_record record = {
		.type = PERF_RECORD_MMAP2,
		.misc = PERF_RECORD_MISC_USER,
		.sample = sample_id(recorder),
		.mmap = *map,
	};

	if (!(map->prot & PROT_EXEC))
		record.misc |= PERF_RECORD_MISC_MMAP_DATA;
	record.mmap.pid = record.sample.pid;
	record.mmap.tid = record.sample.tid;
	emit(recorder, &record);
}

static void on_event(struct tracer *tracer, struct traced_thread *thread, enum traced_event event)
{
	struct recorder *recorder = recorder_of(tracer);
	struct perf_record record = { .sample = sample_id(recorder) };

	if (event == TRACED_FORK || event == TRACED_EXIT) {
		record.type = event == TRACED_FORK ? PERF_RECORD_FORK : PERF_RECORD_EXIT;
		record.task = (struct perf_task){
			.pid = thread->pid,
			.tid = thread->tid,
			.ppid = thread->parent_pid,
			.ptid = thread->parent_tid,
			.time = record.sample.time,
		};
	} else {
		record.type = PERF_RECORD_COMM;
		record.comm = (struct perf_comm){
			.pid = thread->pid,
			.tid = thread->tid,
			.exec = event == TRACED_EXEC,
			.name = thread->clock.name,
		};
	}
	emit(recorder, &record);
}

static void on_round(struct tracer *tracer)
{
	const struct traced_record *record = recorder_of(tracer)->record;

	if (perf_writer_round(record->writer))
		tracer->quit = true;
	if (record->progress)
		record->progress(record->context);
}

/* The window has announced the mappings that it used, which need not hold these. */
static void announce_mappings(const struct recorder *recorder, struct traced_space *space)
{
	const struct perf_sample *sample = &recorder->sample.sample;
	struct perf_mmap map;

	traced_space_find(space, sample->ip, &map);
	if (sample->addr)
		traced_space_find(space, sample->addr, &map);
	for (u64 i = 2; i < sample->nr_callchain; i++)
		traced_space_find(space, sample->callchain[i], &map);
}

static enum tick_result on_tick(struct tracer *tracer, struct traced_thread *thread,
				const struct user_regs_struct *user, u64 ran)
{
	struct recorder *recorder = recorder_of(tracer);
	struct perf_sample *sample = &recorder->sample.sample;
	bool native = user->cs == TRACED_USER_CS;
	struct engine_regs regs;

	traced_regs(user, &regs);
	regs.mode = X86_MODE(user->cs, user->ss);
	if (native) {
		traced_host_attach(recorder->host, thread->space, thread->tid);
		sample_take(recorder->sampler, &recorder->host->host, &regs, &recorder->request,
			    &recorder->taken);
	} else {
		traced_space_begin(thread->space, thread->tid);
		sample_clear(&recorder->taken);
		recorder->taken.regs = regs;
	}
	recorder->sample.type = PERF_RECORD_SAMPLE;
	recorder->sample.misc = PERF_RECORD_MISC_USER;
	*sample = sample_id(recorder);
	record_sample_fill(sample, &recorder->regs, recorder->attr, &recorder->taken,
			   native ? PERF_SAMPLE_REGS_ABI_64 : PERF_SAMPLE_REGS_ABI_32);
	announce_mappings(recorder, thread->space);
	sample->time = traced_now();
	sample->period = ran;
	return TICK_RESUME;
}

static void after_tick(struct tracer *tracer, struct traced_thread *thread)
{
	struct recorder *recorder = recorder_of(tracer);

	if (!traced_cache_confirm(recorder->host->cache, thread->tid))
		return;
	if (!recorder->request.branches.every_kind ||
	    first_stack_admits(&recorder->first_stack, thread->pid, true,
			       recorder->taken.branches.nr))
		emit(recorder, &recorder->sample);
}

static int check_period(u64 period, struct failure *why)
{
	if (period < MIN_PERIOD_NS)
		return fail(why, "without the module the rate is at most %d Hz: a period of %d ns",
			    1000000000 / MIN_PERIOD_NS, MIN_PERIOD_NS);
	return 0;
}

int traced_record_run(struct traced_record *record, struct failure *why)
{
	const struct perf_event_attr *attr = record->attr;
	struct recorder recorder = {
		.tracer = {
			.argv = record->argv,
			.pids = record->pids,
			.nr_pids = record->nr_pids,
			.period = attr->freq ? 1000000000 / MAX(attr->sample_freq, 1) :
					       attr->sample_period,
			.no_inherit = !attr->inherit,
			.listener = &recorder.listener,
			.tick = on_tick,
			.after_tick = after_tick,
			.event = on_event,
			.round = on_round,
		},
		.listener = { on_mapped, &recorder, attr->mmap_data },
		.record = record,
		.attr = attr,
	};
	int result;

	record->wait_status = 0;
	if (record_sample_request(&recorder.request, attr, why) ||
	    check_period(recorder.tracer.period, why))
		return -1;
	recorder.host = traced_host_new();
	recorder.host->cache = traced_cache_new();
	recorder.sampler = memset(must(aligned_alloc(64, sampler_size())), 0, sampler_size());
	sampler_init(recorder.sampler, traced_now());
	result = tracer_run(&recorder.tracer, why);
	record->wait_status = recorder.tracer.wait_status;
	free(recorder.sampler);
	free(recorder.host->cache);
	traced_host_free(recorder.host);
	return result;
}

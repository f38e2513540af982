// SPDX-License-Identifier: GPL-2.0
#include <signal.h>

#include "user/lib/record/job.h"
#include "user/lib/writer/synth.h"

#define TIMER_ID	1

static volatile sig_atomic_t signalled;

void record_job_signalled(void)
{
	signalled = true;
}

static void on_signal(int number)
{
	record_job_signalled();
}

static u64 job_now(const struct record_job *job)
{
	return now_ns(job->options->has_clock ? job->options->clock : CLOCK_MONOTONIC);
}

void record_job_start_clock(struct record_job *job)
{
	job->start = job_now(job);
}

int record_job_open(struct record_job *job, struct failure *why)
{
	job->files.output = &job->options->output;
	job->files.recorder = job->plan->recorder ? job->plan->recorder->name : NULL;
	job->writer = record_files_begin(&job->files, why);
	if (!job->writer)
		return -1;
	job->outcome = outcome_new(job->plan, job->options);
	if (job->options->output.switch_at_signal)
		signal(SIGUSR2, on_signal);
	return 0;
}

static void declare_timer(void *context)
{
	struct record_job *job = context;
	const struct event_spec *spec = &job->plan->events[0].spec;
	struct perf_event_attr attr = spec->attr;

	attr.type = PERF_TYPE_SOFTWARE;
	attr.config = PERF_COUNT_SW_CPU_CLOCK;
	attr.config1 = 0;
	attr.config2 = 0;
	perf_writer_add_event(job->writer, &attr, spec->name, &(u64){ TIMER_ID }, 1);
}

int record_job_run_recorder(struct record_job *job, struct failure *why)
{
	for (size_t i = 0; i < job->options->nr_tids; i++)
		id_set_add(&job->tids, job->options->tids[i]);
	job->hooks = (struct record_file_hooks){ .begin = declare_timer, .context = job };
	declare_timer(job);
	record_job_start_clock(job);
	return job->plan->recorder->run(job, why);
}

static bool in_span(const struct record_job *job, u64 time, u64 *change)
{
	const struct record_options *options = job->options;
	u64 elapsed = time > job->start ? time - job->start : 0, ms = elapsed / NS_PER_MS;

	*change = U64_MAX;
	for (size_t i = 0; i < options->nr_spans; i++) {
		const struct record_span *span = &options->spans[i];
		u64 next = ms < span->from ? span->from : span->to;

		if (ms >= span->to)
			continue;
		if (next != U64_MAX)
			*change = next * NS_PER_MS - elapsed;
		return ms >= span->from;
	}
	return !options->nr_spans;
}

bool record_job_in_span(const struct record_job *job, u64 *change)
{
	return in_span(job, job_now(job), change ?: &(u64){ 0 });
}

static bool wants_thread(const struct record_job *job, pid_t tid)
{
	return !job->options->nr_tids || id_set_find(&job->tids, tid);
}

bool record_job_wants(const struct record_job *job, pid_t tid)
{
	return wants_thread(job, tid) && (!job->options->nr_spans || record_job_in_span(job, NULL));
}

static u64 bytes_so_far(const struct record_job *job)
{
	return job->earlier.bytes + perf_writer_totals(job->writer)->bytes;
}

static bool has_room(struct record_job *job)
{
	u64 limit = job->options->output.max_size;

	if (!job->writer)
		return false;
	job->full |= limit && bytes_so_far(job) >= limit;
	return !job->full;
}

static void follow_threads(struct record_job *job, const struct perf_record *record)
{
	bool born = record->type == PERF_RECORD_FORK;
	u32 tid = born ? record->task.ptid : record->task.tid;
	pid_t *known = id_set_find(&job->tids, (pid_t)tid);

	if (known && !born)
		*known = job->tids.ids[--job->tids.count];
	else if (known && !job->options->no_inherit)
		id_set_add(&job->tids, (pid_t)record->task.tid);
}

static int list_file(const struct perf_mmap *map, void *writer)
{
	perf_writer_list_file(writer, map);
	return 0;
}

/* A recorder announces only the mappings that its samples reach. */
static void list_all_files(struct record_job *job, pid_t pid)
{
	if (job->options->all_build_ids && id_set_add(&job->listed, pid))
		proc_walk_maps(pid, list_file, job->writer);
}

void record_job_emit(struct record_job *job, struct perf_record *record)
{
	const struct perf_event_attr *attr = &job->plan->events[0].spec.attr;
	struct perf_sample *sample = &record->sample;

	if (record->type == PERF_RECORD_FORK || record->type == PERF_RECORD_EXIT)
		follow_threads(job, record);
	if (!has_room(job) || (record->type == PERF_RECORD_SAMPLE &&
			       !(wants_thread(job, (pid_t)sample->tid) &&
				 in_span(job, sample->time, &(u64){ 0 }))))
		return;
	/* The chain begins with PERF_CONTEXT_USER, which is no frame. */
	if (attr->exclude_callchain_user)
		sample->nr_callchain = 0;
	else if (attr->sample_max_stack)
		sample->nr_callchain = MIN(sample->nr_callchain, attr->sample_max_stack + 1U);
	if (record->type == PERF_RECORD_SAMPLE)
		list_all_files(job, (pid_t)sample->pid);
	sample->id = TIMER_ID;
	sample->stream_id = TIMER_ID;
	outcome_observe(job->outcome, record);
	perf_writer_compose(job->writer, attr, record);
}

void record_job_copy(struct record_job *job, const struct perf_event_header *header)
{
	if (!has_room(job))
		return;
	outcome_observe_bytes(job->outcome, header);
	perf_writer_record(job->writer, header);
}

static int describe_process(pid_t pid, void *context)
{
	const struct record_job *job = context;
	struct perf_event_attr attr = job->plan->events[0].spec.attr;

	attr.mmap_data = !!(job->options->fields & PERF_SAMPLE_ADDR);
	return perf_synth_process(job->writer, &attr, &(struct perf_sample){ .pid = pid });
}

static int describe_descendant(pid_t pid, void *context)
{
	const struct record_options *options = ((const struct record_job *)context)->options;

	for (size_t i = 0; i < options->nr_pids; i++) {
		if (options->pids[i] == pid)
			return 0;
	}
	return describe_process(pid, context);
}

void record_job_describe_processes(struct record_job *job)
{
	if (job->options->all_cpus) {
		proc_walk_tasks(-1, describe_process, job);
		return;
	}
	for (size_t i = 0; i < job->options->nr_pids; i++)
		describe_process(job->options->pids[i], job);
	outcome_walk_processes(job->outcome, describe_descendant, job);
}

static void add_totals(struct perf_writer_totals *sum, const struct perf_writer_totals *part)
{
	sum->bytes += part->bytes;
	sum->samples += part->samples;
	sum->lost += part->lost;
	sum->aux_bytes += part->aux_bytes;
	sum->aux_truncated += part->aux_truncated;
	sum->dropped += part->dropped;
	sum->aux_dropped += part->aux_dropped;
}

static void warn_at_end(struct record_job *job)
{
	const struct perf_writer_totals *totals = &job->earlier;

	if (job->full)
		outcome_warn(job->outcome, "the recording was ended at --max-size");
	if (totals->lost)
		outcome_warn(job->outcome, "%llu records were lost; raise -m, or lower the rate",
			     totals->lost);
	if (totals->aux_truncated)
		outcome_warn(job->outcome,
			     "the trace has %llu gaps where its ring was full; raise -m ,AUX",
			     totals->aux_truncated);
	outcome_report(job->outcome, totals, job->options->command && !job->running);
}

static int finish_file(struct record_job *job, bool last, struct failure *why)
{
	struct perf_writer_totals totals;
	const char *name;

	perf_writer_round(job->writer);
	totals = *perf_writer_totals(job->writer);
	name = record_files_finish(&job->files, job->writer, why);
	job->writer = NULL;
	if (!name)
		return -1;
	add_totals(&job->earlier, &totals);
	progress_clear(&job->progress);
	if (last)
		warn_at_end(job);
	job->file_written(job, name, &totals);
	return 0;
}

/* Each file stands alone, so it begins with the names and mappings of the moment. */
static bool switch_file(struct record_job *job)
{
	if (job->hooks.end)
		job->hooks.end(job->hooks.context);
	if (!finish_file(job, false, &job->switch_failure))
		job->writer = record_files_begin(&job->files, &job->switch_failure);
	if (!job->writer)
		return false;
	job->hooks.begin(job->hooks.context);
	record_job_describe_processes(job);
	return true;
}

bool record_job_round(struct record_job *job)
{
	bool asked = signalled && job->options->output.switch_at_signal;

	job->listed.count = 0;
	if (!job->writer || perf_writer_round(job->writer))
		return false;
	progress_update(&job->progress, bytes_so_far(job));
	if (!has_room(job)) {
		/* As perf does. */
		if (job->running && !job->terminated)
			kill(job->running, SIGTERM);
		job->terminated = true;
		return false;
	}
	if (asked)
		signalled = false;
	if ((asked || record_files_due(&job->files, job->writer)) && !switch_file(job))
		return false;
	return !(job->plan->recorder && job->options->nr_tids && !job->tids.count &&
		 !job->options->command);
}

static void release(struct record_job *job)
{
	outcome_free(job->outcome);
	record_files_release(&job->files);
	free(job->tids.ids);
	free(job->listed.ids);
}

int record_job_close(struct record_job *job, struct failure *why)
{
	int err = job->writer ? finish_file(job, true, why) :
				fail(why, "%s", job->switch_failure.text);

	release(job);
	return err;
}

void record_job_discard(struct record_job *job)
{
	if (job->writer)
		perf_writer_discard(job->writer);
	release(job);
}

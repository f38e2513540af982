// SPDX-License-Identifier: GPL-2.0
#include "user/lib/record/job.h"

#define NS_PER_SECOND	1000000000ULL
#define TIMER_ID	1

void record_settle_period(struct perf_event_attr *attr, u64 default_hz, u64 max_hz)
{
	if (!attr->sample_period)
		attr->sample_period = NS_PER_SECOND / default_hz;
	else if (attr->freq && attr->sample_freq == RECORD_FREQUENCY_MAX)
		attr->sample_period = NS_PER_SECOND / max_hz;
	else if (attr->freq)
		attr->sample_period = MAX(NS_PER_SECOND / attr->sample_freq, 1);
	attr->freq = 0;
}

void record_job_declare_timer(struct record_job *job)
{
	const struct event_spec *spec = &job->plan->events[0].spec;
	struct perf_event_attr attr = spec->attr;

	attr.type = PERF_TYPE_SOFTWARE;
	attr.config = PERF_COUNT_SW_CPU_CLOCK;
	attr.config1 = 0;
	attr.config2 = 0;
	perf_writer_add_event(job->writer, &attr, spec->name, &(u64){ TIMER_ID }, 1);
}

bool record_job_wants(const struct record_job *job, pid_t tid)
{
	return true;
}

void record_job_emit(struct record_job *job, struct perf_record *record)
{
	record->sample.id = TIMER_ID;
	record->sample.stream_id = TIMER_ID;
	outcome_observe(job->outcome, record);
	perf_writer_compose(job->writer, &job->plan->events[0].spec.attr, record);
}

bool record_job_round(struct record_job *job)
{
	progress_update(&job->progress, perf_writer_totals(job->writer)->bytes);
	return !perf_writer_round(job->writer);
}

// SPDX-License-Identifier: GPL-2.0
#include <errno.h>

#include "user/lib/event/open.h"
#include "user/lib/record/attr.h"

static void apply_call_chain(struct perf_event_attr *attr, const struct record_options *options)
{
	attr->exclude_callchain_kernel = attr->exclude_kernel || options->user_frames_only;
	attr->exclude_callchain_user = options->kernel_frames_only;
	attr->sample_max_stack = options->max_frames;
}

void record_attr_apply(struct event_spec *spec, const struct record_options *options, u64 fields)
{
	struct perf_event_attr *attr = &spec->attr;

	attr->sample_type = fields | PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME |
			    PERF_SAMPLE_PERIOD;
	attr->sample_id_all = 1;
	attr->disabled = 1;
	attr->inherit = !options->no_inherit && !options->per_thread && !options->all_cpus;
	attr->use_clockid = options->has_clock;
	attr->clockid = options->clock;
	if (fields & PERF_SAMPLE_CALLCHAIN)
		apply_call_chain(attr, options);
	if (fields & PERF_SAMPLE_BRANCH_STACK)
		attr->branch_sample_type = options->branch_filter;
	if (fields & PERF_SAMPLE_REGS_INTR)
		attr->sample_regs_intr = options->intr_regs;
	if (fields & PERF_SAMPLE_REGS_USER)
		attr->sample_regs_user = options->user_regs;
	if (fields & PERF_SAMPLE_STACK_USER) {
		attr->sample_stack_user = options->stack_size;
		attr->exclude_callchain_user = 1;
	}
	if (spec->reads_counts) {
		attr->sample_type |= PERF_SAMPLE_READ;
		/* Readers take an id's counts for one series, which a child's would break. */
		attr->inherit = 0;
	}
}

void record_attr_user_only(struct event_spec *spec)
{
	spec->attr.exclude_kernel = 1;
	spec->attr.exclude_hv = 1;
	/* Some kernels take a call chain without this for a wish to see the kernel. */
	spec->attr.exclude_callchain_kernel = !!(spec->attr.sample_type & PERF_SAMPLE_CALLCHAIN);
	event_add_modifiers(spec->name, "u");
}

static int probe_precision(struct event_spec *spec, bool whole_cpus)
{
	typeof(event_probe) *probe = whole_cpus ? event_probe_cpu : event_probe;
	int err;

	if (!spec->precise_max)
		return probe(&spec->attr);
	spec->attr.precise_ip = 3;
	while ((err = probe(&spec->attr)) && spec->attr.precise_ip)
		spec->attr.precise_ip--;
	return err;
}

int record_attr_probe(struct record_event *event, const struct record_options *options,
		      struct failure *why)
{
	struct event_spec *spec = &event->spec;
	int err = probe_precision(spec, options->all_cpus);

	event->kernel_denied = (err == EACCES || err == EPERM) && !spec->levels_given;
	if (event->kernel_denied) {
		record_attr_user_only(spec);
		err = probe_precision(spec, options->all_cpus);
	}
	if (err)
		event_explain(spec, options->all_cpus ? -1 : 0, err, why);
	return -err;
}

// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <stdio.h>

#include "user/lib/event/open.h"
#include "user/lib/event/sources.h"
#include "user/lib/record/attr.h"
#include "user/lib/record/planner.h"
#include "user/lib/record/pt.h"
#include "user/lib/record/source.h"

static void move_event(struct record_plan *plan, size_t from, size_t to)
{
	struct record_event moved = plan->events[from];

	memmove(&plan->events[to + 1], &plan->events[to], (from - to) * sizeof(moved));
	plan->events[to] = moved;
}

/* The PT event goes first, since the AUX ring is mapped through the event that owns a ring. */
static int place_trace(struct record_plan *plan, const struct record_options *options,
		       struct failure *why)
{
	for (size_t i = 0; i < plan->nr_events; i++) {
		if (!pt_record_is_pt(plan->events[i].spec.pmu))
			continue;
		if (plan->has_pt)
			return fail(why, "only one trace event can be recorded at a time");
		if (record_plan_leader(plan, i) != i)
			return fail(why, "a trace event must come first in its group");
		for (size_t at = i, end = record_plan_group_end(plan, i); at < end; at++)
			move_event(plan, at, at - i);
		plan->has_pt = true;
	}
	if (!plan->has_pt && (options->snapshot || options->aux_pages))
		return fail(why, "-S and the AUX size in -m need a trace event, such as ext_pt//u");
	if (plan->has_pt && options->has_clock)
		return fail(why, "a trace has a clock of its own, so -k cannot go with it");
	return 0;
}

static void put_on_core(struct record_event *event, const char *pmu)
{
	if (event->spec.attr.type != PERF_TYPE_HARDWARE)
		return;
	snprintf(event->spec.pmu, sizeof(event->spec.pmu), "%s", pmu);
	event->spec.attr.config |= (u64)pmu_type(pmu) << PERF_PMU_TYPE_SHIFT;
}

/* A generic event counts on one kind of core alone, so a hybrid CPU needs its group twice. */
static void cover_hybrid(struct record_plan *plan)
{
	size_t count = plan->nr_events, end;

	if (pmu_type("cpu_core") < 0 || pmu_type("cpu_atom") < 0)
		return;
	for (size_t leader = 0; leader < count; leader = end) {
		bool generic = false;

		end = record_plan_group_end(plan, leader);
		for (size_t i = leader; i < end; i++)
			generic |= plan->events[i].spec.attr.type == PERF_TYPE_HARDWARE;
		for (size_t i = leader; i < end && generic; i++) {
			struct record_event *twin = &plan->events[plan->nr_events++];

			*twin = (struct record_event){
				.spec = plan->events[i].spec,
				.group = plan->events[i].group ? plan->events[i].group + count : 0,
				.counts_only = plan->events[i].counts_only,
			};
			put_on_core(&plan->events[i], "cpu_core");
			put_on_core(twin, "cpu_atom");
		}
	}
}

/* A member runs whenever its leader does, and is read with it. */
static void join_groups(struct record_plan *plan)
{
	u64 format = 0;

	for (size_t i = 0; i < plan->nr_events; i++) {
		struct perf_event_attr *attr = &plan->events[i].spec.attr;
		size_t leader = record_plan_leader(plan, i);

		if (plan->events[i].spec.reads_counts)
			format |= PERF_FORMAT_ID | (leader != i ? PERF_FORMAT_GROUP : 0);
		if (leader == i)
			continue;
		attr->disabled = 0;
		attr->pinned = 0;
		attr->inherit = plan->events[leader].spec.attr.inherit;
	}
	/* perf refuses a file whose events differ in this. */
	for (size_t i = 0; i < plan->nr_events; i++)
		plan->events[i].spec.attr.read_format = format;
}

/* PT is switched off when its ring is full, -D starts late, and a hybrid's events miss CPUs. */
static bool needs_dummy(const struct record_plan *plan, const struct record_options *options)
{
	char cpus[8];

	return !plan->recorder && (plan->has_pt || options->nr_spans ||
				   pmu_read(plan->events[0].spec.pmu, "cpus", cpus, sizeof(cpus)));
}

/*
 * By the time that we see a mapping, its file may be another. Linux 5.12 gives the build id
 * in the place of the inode, which perf c2c needs to tell shared data.
 */
static void ask_for_build_ids(const struct record_plan *plan, const struct record_options *options,
			      struct perf_event_attr *attr)
{
	const struct perf_writer_options *format = &options->output.format;

	PERF_NEWER(attr)->build_id = format->build_ids_in_maps ||
				     (!plan->recorder && !attr->mmap_data && !format->no_build_ids);
	if (!plan->recorder && event_probe(attr) == EINVAL)
		PERF_NEWER(attr)->build_id = 0;
}

static void add_tracking(struct record_plan *plan, const struct record_options *options)
{
	struct event_spec *spec = &plan->events[0].spec;
	u64 shared = options->fields & PERF_SAMPLE_CPU;

	if (needs_dummy(plan, options)) {
		plan->events[plan->nr_events].tracks_only = true;
		spec = &plan->events[plan->nr_events++].spec;
		event_parse("dummy:u", spec, &(struct failure){});
		record_attr_apply(spec, options, 0);
		spec->attr.sample_period = 1;
	}
	spec->attr.mmap = 1;
	spec->attr.mmap2 = 1;
	spec->attr.mmap_data = !!(options->fields & PERF_SAMPLE_ADDR);
	spec->attr.comm = 1;
	spec->attr.comm_exec = 1;
	spec->attr.task = 1;
	spec->attr.context_switch = options->switch_events;
	ask_for_build_ids(plan, options, &spec->attr);
	if (plan->nr_events > 1)
		shared |= PERF_SAMPLE_IDENTIFIER;
	for (size_t i = 0; i < plan->nr_events; i++)
		plan->events[i].spec.attr.sample_type |= shared;
}

int record_plan_make(struct record_plan *plan, const struct record_options *options,
		     struct failure *why)
{
	static const struct listed_event cycles = { "cycles" };
	const struct event_list *list = &options->events;
	const struct listed_event *events = list->count ? list->events : &cycles;

	memset(plan, 0, sizeof(*plan));
	for (size_t i = 0; i < (list->count ?: 1); i++) {
		if (!record_source_add(plan, options, &events[i], why))
			continue;
		/* With real LBR, perf can do more than we know of; without, no more. */
		if (options->fields & PERF_SAMPLE_BRANCH_STACK && !options->no_module)
			plan->beyond_perf = !source_branch_event();
		return -1;
	}
	if (plan->frequency_limit && options->strict_frequency)
		return fail(why, "the rate is at most %llu Hz here", plan->frequency_limit);
	if (place_trace(plan, options, why))
		return -1;
	cover_hybrid(plan);
	add_tracking(plan, options);
	join_groups(plan);
	return 0;
}

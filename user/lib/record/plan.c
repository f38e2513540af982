// SPDX-License-Identifier: GPL-2.0
#include <stdio.h>
#include <time.h>
#include <unistd.h>

#include "user/lib/event/open.h"
#include "user/lib/util/must.h"
#include "user/lib/record/pt.h"
#include "user/lib/record/job.h"
#include "user/lib/event/sources.h"

#define DEFAULT_FREQUENCY	4000

#define DATA_FIELDS	(PERF_SAMPLE_ADDR | PERF_SAMPLE_DATA_SRC | PERF_SAMPLE_PHYS_ADDR | \
			 PERF_SAMPLE_DATA_PAGE_SIZE | PERF_SAMPLE_WEIGHT)

struct planner {
	struct record_plan *plan;
	const struct record_options *options;
	struct failure *why;
	struct event_spec named;	/* the first event, whose modifiers a stand-in takes */
};

static int add_event(struct record_plan *plan, const struct event_spec *spec, struct failure *why)
{
	/* One place is kept for the dummy. */
	if (plan->nr_events == RECORD_MAX_EVENTS - 1)
		return fail(why, "at most %d events can be recorded", RECORD_MAX_EVENTS - 1);
	plan->events[plan->nr_events++].spec = *spec;
	return 0;
}

/* The PT event goes first, since the AUX ring is mapped through the event that owns a ring. */
static int add_pt_event(struct record_plan *plan, const struct event_spec *spec,
			struct failure *why)
{
	char folder[PATH_MAX];

	if (plan->has_pt)
		return fail(why, "only one trace event can be recorded at a time");
	snprintf(folder, sizeof(folder), "%s/%s", pmu_sysfs_root, spec->pmu);
	if (add_event(plan, &plan->events[0].spec, why))
		return -1;
	plan->events[0].spec = *spec;
	plan->events[0].spec.attr.config |= pt_record_default_config(folder) & ~spec->given[0];
	plan->has_pt = true;
	return 0;
}

static int parse_list(struct record_plan *plan, char *list, bool no_module, struct failure *why)
{
	struct event_spec spec;
	const char *text;

	while ((text = event_list_next(&list))) {
		if ((no_module ? event_parse_traced : event_parse)(text, &spec, why) ||
		    (pt_record_is_pt(spec.pmu) ? add_pt_event : add_event)(plan, &spec, why))
			return -1;
	}
	return 0;
}

int record_plan_parse(struct record_plan *plan, const struct record_options *options,
		      struct failure *why)
{
	int err = 0;

	for (size_t i = 0; i < options->nr_event_lists && !err; i++) {
		char *list = must(strdup(options->event_lists[i]));

		err = parse_list(plan, list, options->no_module, why);
		free(list);
	}
	if (!err && !plan->has_pt && (options->snapshot || options->aux_pages))
		return fail(why, "-S and the AUX size in -m need a trace event, such as ext_pt//u");
	return err;
}

static void apply_rate(struct planner *planner, struct perf_event_attr *attr)
{
	const struct record_options *options = planner->options;
	long limit = DEFAULT_FREQUENCY;

	if (!attr->sample_period) {
		attr->freq = !options->period;
		attr->sample_period = options->period ?: options->frequency ?: DEFAULT_FREQUENCY;
	}
	event_sysctl("perf_event_max_sample_rate", &limit);
	if (attr->freq && attr->sample_freq > (u64)limit) {
		if (attr->sample_freq != RECORD_FREQUENCY_MAX)
			planner->plan->frequency_limit = limit;
		attr->sample_freq = limit;
	}
}

static void apply_fields(const struct record_options *options, u64 fields,
			 struct perf_event_attr *attr)
{
	attr->sample_type = fields | PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME |
			    PERF_SAMPLE_PERIOD;
	attr->sample_id_all = 1;
	attr->disabled = 1;
	attr->inherit = !options->no_inherit && !options->per_thread && !options->all_cpus;
	attr->exclude_callchain_kernel = attr->exclude_kernel && fields & PERF_SAMPLE_CALLCHAIN;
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
}

static void make_user_only(struct event_spec *spec)
{
	size_t length = strlen(spec->name);

	spec->attr.exclude_kernel = 1;
	spec->attr.exclude_hv = 1;
	/* Some kernels take a call chain without this for a wish to see the kernel. */
	spec->attr.exclude_callchain_kernel = !!(spec->attr.sample_type & PERF_SAMPLE_CALLCHAIN);
	snprintf(spec->name + length, sizeof(spec->name) - length, "%s",
		 strpbrk(spec->name, "/:") ? "u" : ":u");
}

static int probe_precision(struct event_spec *spec)
{
	int err;

	if (!spec->precise_max)
		return event_probe(&spec->attr);
	spec->attr.precise_ip = 3;
	while ((err = event_probe(&spec->attr)) && spec->attr.precise_ip)
		spec->attr.precise_ip--;
	return err;
}

/* As perf does, leaves the kernel out where that is not allowed and was not asked for. */
static int probe(const struct planner *planner, struct record_event *event, struct failure *why)
{
	struct event_spec *spec = &event->spec;
	int err = probe_precision(spec);

	if ((err == EACCES || err == EPERM) && !spec->levels_given) {
		make_user_only(spec);
		event->kernel_denied = true;
		err = probe_precision(spec);
	}
	/* Some PMUs, such as IBS on Linux 6.1, serve whole CPUs alone. */
	if (err && planner->options->all_cpus && !event_probe_cpu(&spec->attr))
		return 0;
	if (err)
		event_explain(spec, 0, err, why);
	return -err;
}

/* Returns 0 or a negative errno, which is explained in @why. */
static int try_source(struct planner *planner, struct record_event *event, const char *text,
		      u64 fields, struct failure *why)
{
	const char *modifiers = planner->named.modifiers;
	char name[sizeof(event->spec.name)];

	snprintf(name, sizeof(name), "%s%s%s", text, *modifiers && !strchr(text, '/') ? ":" : "",
		 modifiers);
	event->kernel_denied = false;
	if (event_parse(name, &event->spec, why))
		return -ENOENT;
	apply_fields(planner->options, fields, &event->spec.attr);
	apply_rate(planner, &event->spec.attr);
	return probe(planner, event, why);
}

static bool is_generic(const struct event_spec *spec, u32 type, u64 config)
{
	return spec->attr.type == type && spec->attr.config == config;
}

static int choose_recorder(struct planner *planner, struct perf_event_attr *attr)
{
	struct record_plan *plan = planner->plan;

	for (const struct recorder_ops *const *ops = planner->options->recorders; *ops; ops++) {
		struct perf_event_attr copy = *attr;

		if (!(*ops)->prepare(&copy, planner->options, planner->why)) {
			*attr = copy;
			plan->recorder = *ops;
			return 0;
		}
		plan->declined = *planner->why;
	}
	return -1;
}

/* @event is one of the user's, or all zeros. */
static int use_recorder(struct planner *planner, struct record_event *event, u64 fields)
{
	const struct record_options *options = planner->options;
	struct perf_event_attr *attr = &event->spec.attr;

	if (options->all_cpus || options->per_thread)
		return fail(planner->why, "%s%stracing cannot serve -a, -C or --per-thread",
			    event->passed_over.text, *event->passed_over.text ? "; " : "");
	if (planner->named.attr.exclude_user || strchr(planner->named.modifiers, 'k'))
		return fail(planner->why,
			    "tracing samples user code alone: leave out the k modifier");
	if (strcmp(event->spec.pmu, "ext_lbr") != 0)
		*attr = (struct perf_event_attr){
			.size = sizeof(*attr),
			.freq = attr->freq,
			.sample_period = attr->sample_period,
		};
	if (!attr->sample_period) {
		attr->freq = !options->period;
		attr->sample_period = options->period ?: options->frequency;
	}
	attr->use_clockid = 1;
	attr->clockid = CLOCK_MONOTONIC;
	apply_fields(options, fields, attr);
	strcpy(event->spec.name, "cpu-clock");
	make_user_only(&event->spec);
	event->source = SOURCE_RECORDER;
	event->kernel_denied = false;
	return choose_recorder(planner, attr);
}

/* A source that is absent or closed to us gives way to the next; one that objects does not. */
static bool gives_way(int err)
{
	return err == -ENOENT || err == -EACCES || err == -EPERM || !event_syscall_exists();
}

static int choose_source(struct planner *planner, u64 fields)
{
	struct record_event *event = &planner->plan->events[planner->plan->nr_events++];
	bool branches = fields & PERF_SAMPLE_BRANCH_STACK, data = fields & PERF_SAMPLE_ADDR;
	const char *hardware = branches ? source_branch_event() :
			       data ? source_memory_event() : source_core_event();
	const char *emulated = branches ? "ext_lbr//" :
			       data ? "ext_ibs/loads,stores/" : "cpu-clock";
	/* perf mem and perf c2c want these beside an address. */
	u64 all_fields = fields | (data ? PERF_SAMPLE_WEIGHT : 0);
	int err;

	event->source = SOURCE_HARDWARE;
	if (hardware && !try_source(planner, event, hardware, all_fields, &event->passed_over)) {
		*event->passed_over.text = '\0';
		return 0;
	}
	event->source = branches || data ? SOURCE_MODULE : SOURCE_TIMER;
	err = try_source(planner, event, emulated, all_fields, planner->why);
	if (!err || !gives_way(err))
		return err ? -1 : 0;
	event->passed_over = *planner->why;
	if (err == -ENOENT)
		failure_set(&event->passed_over, "the module is not loaded");
	event->spec = (struct event_spec){};
	return use_recorder(planner, event, fields);
}

/* Addresses are drawn evenly only apart from branches, so each gets an event of its own. */
static int choose_sources(struct planner *planner)
{
	const u64 both = PERF_SAMPLE_BRANCH_STACK | PERF_SAMPLE_ADDR;
	struct record_plan *plan = planner->plan;
	u64 fields = planner->options->fields;

	plan->nr_events = 0;
	if ((fields & both) != both)
		return choose_source(planner, fields);
	if (choose_source(planner, fields & ~DATA_FIELDS) ||
	    choose_source(planner, fields & ~PERF_SAMPLE_BRANCH_STACK))
		return -1;
	if (plan->events[0].source != SOURCE_RECORDER && plan->events[1].source != SOURCE_RECORDER)
		return 0;
	/* A recorder has one event, and gives the address at the end of each stack. */
	plan->nr_events = 1;
	plan->events[0].spec = (struct event_spec){};
	return use_recorder(planner, plan->events, fields);
}

static int use_named_events(struct planner *planner)
{
	const struct record_options *options = planner->options;
	struct record_plan *plan = planner->plan;

	for (size_t i = 0; i < plan->nr_events; i++) {
		struct perf_event_attr *attr = &plan->events[i].spec.attr;
		bool is_pt = plan->has_pt && !i;

		apply_fields(options, is_pt ? 0 : options->fields, attr);
		if (!is_pt)
			apply_rate(planner, attr);
		else if (!attr->sample_period)
			attr->sample_period = 1;
		if (probe(planner, &plan->events[i], planner->why))
			return -1;
	}
	return 0;
}

/* A generic event counts on one kind of core alone, so a hybrid CPU needs it twice. */
static int cover_hybrid(struct record_plan *plan, struct failure *why)
{
	int big = pmu_type("cpu_core"), little = pmu_type("cpu_atom");

	for (size_t i = plan->nr_events; i-- && big >= 0 && little >= 0;) {
		struct event_spec *spec = &plan->events[i].spec, twin = *spec;

		if (spec->attr.type != PERF_TYPE_HARDWARE)
			continue;
		strcpy(spec->pmu, "cpu_core");
		spec->attr.config |= (u64)big << PERF_PMU_TYPE_SHIFT;
		strcpy(twin.pmu, "cpu_atom");
		twin.attr.config |= (u64)little << PERF_PMU_TYPE_SHIFT;
		if (add_event(plan, &twin, why))
			return -1;
	}
	return 0;
}

/* PT is switched off when its ring is full, and a hybrid's events miss some CPUs. */
static void add_dummy(struct planner *planner)
{
	struct event_spec *spec = &planner->plan->events[planner->plan->nr_events++].spec;

	event_parse("dummy:u", spec, planner->why);
	apply_fields(planner->options, 0, &spec->attr);
	spec->attr.sample_period = 1;
}

static void add_tracking(struct planner *planner)
{
	const struct record_options *options = planner->options;
	struct record_plan *plan = planner->plan;
	struct perf_event_attr *attr = &plan->events[0].spec.attr;
	u64 shared = options->fields & PERF_SAMPLE_CPU;
	char cpus[8];

	if (plan->has_pt || pmu_read(plan->events[0].spec.pmu, "cpus", cpus, sizeof(cpus))) {
		add_dummy(planner);
		attr = &plan->events[plan->nr_events - 1].spec.attr;
	}
	attr->mmap = 1;
	attr->mmap2 = 1;
	attr->mmap_data = !!(options->fields & PERF_SAMPLE_ADDR);
	attr->comm = 1;
	attr->comm_exec = 1;
	attr->task = 1;
	if (plan->nr_events > 1)
		shared |= PERF_SAMPLE_IDENTIFIER;
	for (size_t i = 0; i < plan->nr_events; i++)
		plan->events[i].spec.attr.sample_type |= shared;
}

static int plan_events(struct planner *planner)
{
	struct record_plan *plan = planner->plan;
	const struct event_spec *first = &plan->events[0].spec;
	/* All zeros, as with no event, is cycles too. */
	bool open_choice = plan->nr_events <= 1 && !first->attr.sample_period &&
			   is_generic(first, PERF_TYPE_HARDWARE, PERF_COUNT_HW_CPU_CYCLES);

	if (!planner->options->no_module)
		return open_choice ? choose_sources(planner) : use_named_events(planner);
	if (!open_choice && (plan->nr_events > 1 ||
			     (strcmp(first->pmu, "ext_lbr") != 0 &&
			      !is_generic(first, PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CPU_CLOCK))))
		return fail(planner->why,
			    "--no-module takes one event: cycles, cpu-clock or ext_lbr/TERMS/");
	plan->nr_events = 1;
	return use_recorder(planner, plan->events, planner->options->fields);
}

int record_plan_complete(struct record_plan *plan, const struct record_options *options,
			 struct failure *why)
{
	struct planner planner = { plan, options, why, plan->events[0].spec };

	if (plan_events(&planner))
		return -1;
	if (plan->events[0].source == SOURCE_RECORDER)
		plan->frequency_limit = 0;
	else if (cover_hybrid(plan, why))
		return -1;
	add_tracking(&planner);
	return 0;
}

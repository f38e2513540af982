// SPDX-License-Identifier: GPL-2.0
#include <stdio.h>
#include <time.h>

#include "user/lib/event/kernel_windows.h"
#include "user/lib/event/meaning.h"
#include "user/lib/event/open.h"
#include "user/lib/event/sources.h"
#include "user/lib/record/attr.h"
#include "user/lib/record/pt.h"
#include "user/lib/record/recorder.h"
#include "user/lib/record/source.h"

/* ext_lbr's terms where it takes another event's place, for all branches and paced by time. */
#define STAND_IN_TERMS		"balance"

#define DEFAULT_FREQUENCY	4000
#define NANOSECONDS		"ns"

#define DATA_FIELDS	(PERF_SAMPLE_ADDR | PERF_SAMPLE_DATA_SRC | PERF_SAMPLE_PHYS_ADDR | \
			 PERF_SAMPLE_DATA_PAGE_SIZE | PERF_SAMPLE_WEIGHT)

struct chooser {
	struct record_plan *plan;
	const struct record_options *options;
	const struct listed_event *listed;
	struct failure *why;
	struct event_meaning asked;	/* with the rate of -c or -F, if it has none of its own */
	bool lone_cycles;		/* which leaves the kind of sample to -b and -d */
	/* Otherwise it is our own shorthand for the best source, and -c counts what that counts. */
	bool imitates;
	struct record_event event;	/* the one on trial */
};

static bool is_pace(enum event_kind kind)
{
	return kind >= EVENT_TIME && kind <= EVENT_TAKEN_BRANCHES;
}

/* @counted is what the event on trial counts, or EVENT_OTHER for what was asked. */
static void apply_rate(struct chooser *chooser, enum event_kind counted)
{
	struct perf_event_attr *attr = &chooser->event.spec.attr;
	const struct event_meaning *asked = &chooser->asked;
	double period = (double)asked->rate;

	if (attr->sample_period)
		return;
	attr->freq = asked->freq;
	attr->sample_period = asked->rate;
	if (asked->freq || !counted || counted == asked->kind || !chooser->imitates)
		return;
	period *= event_kind_rate(counted) / event_kind_rate(asked->kind);
	attr->sample_period = (u64)MIN(MAX(period, 1), (double)(INT64_MAX / 2));
}

static void limit_frequency(struct record_plan *plan, struct perf_event_attr *attr)
{
	long limit = DEFAULT_FREQUENCY;

	if (!attr->freq)
		return;
	attr->sample_freq = attr->sample_freq ?: DEFAULT_FREQUENCY;
	event_sysctl("perf_event_max_sample_rate", &limit);
	if (attr->sample_freq <= (u64)limit)
		return;
	if (attr->sample_freq != RECORD_FREQUENCY_MAX)
		plan->frequency_limit = limit;
	attr->sample_freq = limit;
}

static int prepare_trace(struct chooser *chooser, struct failure *why)
{
	struct event_spec *spec = &chooser->event.spec;
	char folder[PATH_MAX], refusal[PT_RECORD_ERROR_SIZE];

	snprintf(folder, sizeof(folder), "%s/%s", pmu_sysfs_root, spec->pmu);
	spec->attr.config |= pt_record_default_config(folder) & ~spec->given[0];
	spec->attr.sample_period = spec->attr.sample_period ?: 1;
	record_attr_apply(spec, chooser->options, 0);
	chooser->plan->in_perfs_words = !pt_record_check(folder, &spec->attr, refusal);
	return chooser->plan->in_perfs_words ? fail(why, "%s", refusal) : 0;
}

/* Returns 0 or a negative errno, which is explained in @why. */
static int try_event(struct chooser *chooser, const char *text, u64 fields,
		     enum event_kind counted, struct failure *why)
{
	struct record_event *event = &chooser->event;
	struct perf_event_attr *attr = &event->spec.attr;

	if (event_parse(text, &event->spec, why))
		return -ENOENT;
	chooser->plan->beyond_perf |= pmu_is_module(event->spec.pmu);
	if (pt_record_is_pt(event->spec.pmu)) {
		if (prepare_trace(chooser, why))
			return -EINVAL;
	} else if (event->counts_only) {
		attr->freq = 0;
		attr->sample_period = 0;
		record_attr_apply(&event->spec, chooser->options, 0);
	} else {
		apply_rate(chooser, counted);
		limit_frequency(chooser->plan, attr);
		record_attr_apply(&event->spec, chooser->options, fields);
	}
	return record_attr_probe(event, chooser->options, why);
}

static int keep(struct chooser *chooser, enum record_source source)
{
	chooser->event.source = source;
	chooser->plan->events[chooser->plan->nr_events++] = chooser->event;
	return 0;
}

static void note_replaced(struct record_event *event, const char *text)
{
	size_t used = strlen(event->in_place_of);

	snprintf(event->in_place_of + used, sizeof(event->in_place_of) - used, "%s%.*s",
		 used ? " and " : "", (int)sizeof(event->in_place_of) / 2, text);
}

/* A second timer would only repeat the first, so that one stands in for both. */
static int keep_stand_in(struct chooser *chooser, enum record_source source, const char *unit)
{
	struct record_event *event = &chooser->event;

	if (!chooser->imitates)
		return keep(chooser, source);
	for (size_t i = 0; i < chooser->plan->nr_events; i++) {
		struct record_event *earlier = &chooser->plan->events[i];

		if (earlier->unit && !strcmp(earlier->spec.name, event->spec.name)) {
			note_replaced(earlier, chooser->listed->text);
			return 0;
		}
	}
	event->unit = unit;
	*event->in_place_of = '\0';
	note_replaced(event, chooser->listed->text);
	return keep(chooser, source);
}

/* "PMU/TERMS,MORE/", or a plain name if @terms is NULL. Precision means nothing to a window. */
static const char *compose(const struct chooser *chooser, char text[EVENT_TEXT_SIZE],
			   const char *pmu, const char *terms, const char *more)
{
	if (terms)
		snprintf(text, EVENT_TEXT_SIZE, "%s/%.100s%s%.100s/", pmu, terms,
			 *terms && *more ? "," : "", more);
	else
		snprintf(text, EVENT_TEXT_SIZE, "%s", pmu);
	for (const char *letter = chooser->asked.modifiers; *letter; letter++) {
		if (*letter != 'p' && *letter != 'P')
			event_add_modifiers(text, (char[]){ *letter, '\0' });
	}
	return text;
}

static const char *lbr_terms_for(const struct chooser *chooser, enum event_kind pace)
{
	const struct record_options *options = chooser->options;

	if (options->terms)
		return options->terms;
	if (chooser->imitates && pace <= EVENT_CYCLES &&
	    options->branch_filter & PERF_SAMPLE_BRANCH_ANY)
		return STAND_IN_TERMS;
	return "";
}

static int choose_recorder(struct chooser *chooser, struct perf_event_attr *attr)
{
	struct record_plan *plan = chooser->plan;
	u64 least = attr->freq ? NS_PER_SECOND / (attr->sample_freq ?: 1) : attr->sample_period;
	bool any_rate = attr->freq &&
			(!attr->sample_freq || attr->sample_freq == RECORD_FREQUENCY_MAX);

	for (const struct recorder_ops *const *ops = chooser->options->recorders; *ops; ops++) {
		struct perf_event_attr copy = *attr;

		if (!(*ops)->prepare(&copy, chooser->options, chooser->why)) {
			*attr = copy;
			plan->recorder = *ops;
			plan->frequency_limit = !any_rate && attr->sample_period > least ?
						NS_PER_SECOND / attr->sample_period : 0;
			return 0;
		}
		plan->declined = *chooser->why;
	}
	return -1;
}

static int check_recorder_scope(const struct chooser *chooser)
{
	const struct record_options *options = chooser->options;
	const struct event_spec *spec = &chooser->event.spec;
	const char *cause = chooser->event.passed_over.text;
	const char *limit = NULL;

	if (options->all_cpus || options->per_thread)
		limit = "tracing cannot serve -a, -C or --per-thread";
	else if (spec->attr.exclude_user || (!chooser->imitates && strchr(spec->modifiers, 'k')))
		limit = "tracing samples user code alone: leave out the k modifier";
	else if (spec->reads_counts || options->switch_events)
		limit = "only the kernel gives counts (the S modifier) and --switch-events";
	else if (chooser->plan->nr_events)
		limit = "a recording without it takes one event";
	return limit ? fail(chooser->why, "%s%s%s", cause, *cause ? "; " : "", limit) : 0;
}

static int use_recorder(struct chooser *chooser)
{
	const struct record_options *options = chooser->options;
	struct event_spec *spec = &chooser->event.spec;
	char text[EVENT_TEXT_SIZE];

	chooser->plan->beyond_perf = true;
	compose(chooser, text, "ext_lbr", chooser->asked.kind == EVENT_EXT_LBR ?
		chooser->asked.terms : lbr_terms_for(chooser, EVENT_TIME), "");
	if (event_parse_traced(text, spec, chooser->why) || check_recorder_scope(chooser))
		return -1;
	apply_rate(chooser, EVENT_TIME);
	/* perf c2c asks for physical addresses, and can do without. */
	record_attr_apply(spec, options, options->fields &
			  ~(chooser->plan->accesses ? (u64)PERF_SAMPLE_PHYS_ADDR : 0));
	spec->attr.use_clockid = 1;
	spec->attr.clockid = options->has_clock ? options->clock : CLOCK_MONOTONIC;
	strcpy(spec->name, "cpu-clock");
	record_attr_user_only(spec);
	chooser->event.kernel_denied = false;
	return choose_recorder(chooser, &spec->attr) ?:
	       keep_stand_in(chooser, SOURCE_RECORDER, NANOSECONDS);
}

/* A source that is absent or closed to us gives way to a recorder; one that objects does not. */
static int give_way(struct chooser *chooser, int err)
{
	if (err != -ENOENT && err != -EACCES && err != -EPERM && event_syscall_exists())
		return -1;
	chooser->event.passed_over = *chooser->why;
	if (err == -ENOENT && pmu_type("ext_lbr") < 0)
		failure_set(&chooser->event.passed_over, "the module is not loaded");
	return use_recorder(chooser);
}

/* As typed, else by the name that this CPU has for it, else without the precision that it lacks. */
static int try_counter(struct chooser *chooser, u64 fields, struct failure *why)
{
	const struct event_meaning *asked = &chooser->asked;
	const char *typed = chooser->listed->text;
	int err = try_event(chooser, typed, fields, EVENT_OTHER, why);
	char text[EVENT_TEXT_SIZE];
	bool beyond_perf;

	if (!err || !asked->native)
		return err;
	/* perf knows the vendor's names that we do not parse. */
	beyond_perf = asked->foreign || err != -ENOENT;
	snprintf(text, sizeof(text), "%s", asked->native);
	event_add_modifiers(text, asked->modifiers);
	err = try_event(chooser, text, fields, EVENT_OTHER, why);
	if (err) {
		beyond_perf = true;
		err = try_event(chooser, compose(chooser, text, asked->native, NULL, NULL), fields,
				EVENT_OTHER, why);
	}
	if (err)
		return err;
	chooser->plan->beyond_perf |= beyond_perf;
	note_replaced(&chooser->event, typed);
	return 0;
}

static bool use_hardware(struct chooser *chooser, u64 fields)
{
	bool branches = fields & PERF_SAMPLE_BRANCH_STACK;
	struct failure *why = &chooser->event.passed_over;
	const char *memory = source_memory_event();
	char text[EVENT_TEXT_SIZE];
	int err = -ENOENT;

	if (chooser->lone_cycles && fields & PERF_SAMPLE_ADDR) {
		if (memory)
			err = try_event(chooser, compose(chooser, text, memory, NULL, NULL), fields,
					EVENT_OTHER, why);
	} else if (chooser->asked.kind == EVENT_TIME ? !branches : !!source_core_event()) {
		err = try_counter(chooser, fields, why);
		if (err && branches && !source_branch_event())
			failure_set(why, "the counters have no branch stacks");
	}
	if (err)
		return false;
	*why->text = '\0';
	keep(chooser, chooser->lone_cycles || *chooser->event.in_place_of ? SOURCE_HARDWARE :
									    SOURCE_NAMED);
	return true;
}

static int try_module(struct chooser *chooser, u64 fields, enum event_kind pace,
		      const char *trigger)
{
	char text[EVENT_TEXT_SIZE], term[32] = "";

	if (trigger)
		snprintf(term, sizeof(term), "on_%s", trigger);
	if (fields & PERF_SAMPLE_BRANCH_STACK)
		compose(chooser, text, "ext_lbr", lbr_terms_for(chooser, pace), term);
	else
		compose(chooser, text, "ext_ibs", "loads,stores", term);
	return try_event(chooser, text, fields, pace, chooser->why) ?:
	       keep_stand_in(chooser, SOURCE_MODULE, trigger ?: NANOSECONDS);
}

/* A real counter paces the windows where there is one that we may use, else the timer. */
static int use_module(struct chooser *chooser, u64 fields)
{
	static const char *const triggers[] = {
		[EVENT_CYCLES] = "cycles",
		[EVENT_INSTRUCTIONS] = "instructions",
		[EVENT_BRANCHES] = "branches",
	};
	enum event_kind pace = MIN(chooser->asked.kind, EVENT_BRANCHES);

	chooser->plan->beyond_perf = true;
	if (triggers[pace] && (chooser->imitates || chooser->asked.freq) && source_core_event() &&
	    !try_module(chooser, fields, pace, triggers[pace]))
		return 0;
	return try_module(chooser, fields, EVENT_TIME, NULL);
}

static int use_timer(struct chooser *chooser, u64 fields)
{
	char text[EVENT_TEXT_SIZE];

	/* For cycles, perf itself falls back on the timer. */
	if (chooser->asked.kind != EVENT_CYCLES || chooser->asked.of_vendor)
		chooser->plan->beyond_perf = true;
	return try_event(chooser, compose(chooser, text, "cpu-clock", NULL, NULL), fields,
			 EVENT_TIME, chooser->why) ?:
	       keep_stand_in(chooser, SOURCE_TIMER, NANOSECONDS);
}

/* Returns 0 or a negative errno. */
static int use_kernel(struct chooser *chooser, u64 fields)
{
	/* perf mem and perf c2c want this beside an address. */
	if (chooser->lone_cycles && fields & PERF_SAMPLE_ADDR)
		fields |= PERF_SAMPLE_WEIGHT;
	if (use_hardware(chooser, fields))
		return 0;
	if (chooser->event.counts_only) {
		chooser->plan->beyond_perf = true;
		failure_set(chooser->why,
			    "this machine has no counter of %s for the S modifier to read",
			    chooser->listed->text);
		return -EOPNOTSUPP;
	}
	if (fields & (PERF_SAMPLE_BRANCH_STACK | PERF_SAMPLE_ADDR))
		return use_module(chooser, fields);
	return use_timer(chooser, fields);
}

static int serve_pace(struct chooser *chooser)
{
	const u64 both = PERF_SAMPLE_BRANCH_STACK | PERF_SAMPLE_ADDR;
	size_t first = chooser->plan->nr_events;
	u64 fields = chooser->options->fields;
	int err;

	if (chooser->options->no_module)
		return use_recorder(chooser);
	/* Addresses are drawn evenly only apart from branches, so each gets an event of its own. */
	if (chooser->lone_cycles && (fields & both) == both)
		err = use_kernel(chooser, fields & ~DATA_FIELDS) ?:
		      use_kernel(chooser, fields & ~PERF_SAMPLE_BRANCH_STACK);
	else
		err = use_kernel(chooser, fields);
	if (!err)
		return 0;
	chooser->plan->nr_events = first;
	return give_way(chooser, err);
}

static int try_as_named(struct chooser *chooser)
{
	return try_event(chooser, chooser->listed->text, chooser->options->fields, EVENT_OTHER,
			 chooser->why) ?: keep(chooser, SOURCE_NAMED);
}

static int serve_ext_lbr(struct chooser *chooser)
{
	struct failure refusal;
	int err;

	if (chooser->options->no_module)
		return use_recorder(chooser);
	err = try_as_named(chooser);
	refusal = *chooser->why;
	if (!err || !give_way(chooser, err))
		return 0;
	/* The module is there, so what it objects to comes first. */
	if (pmu_type("ext_lbr") >= 0)
		*chooser->why = refusal;
	return -1;
}

static int refuse_without_module(struct chooser *chooser)
{
	chooser->plan->needs_module = true;
	return fail(chooser->why,
		    "%s needs hardware that this machine lacks, or the pmu_ext module, which is not loaded; see 'pmu-user status'%s",
		    chooser->listed->text, chooser->asked.kind == EVENT_INTEL_PT ? "" :
		    ". 'pmu-user record -d' gives addresses without it, but no latencies");
}

/* PERF_MEM_S(OP, *) if a recorder can serve it: the addresses of loads, or of stores. */
static u64 plain_accesses(const struct chooser *chooser)
{
	u64 fields = chooser->options->fields & (PERF_SAMPLE_ADDR | PERF_SAMPLE_BRANCH_STACK);
	enum event_kind kind = chooser->asked.kind;

	if (fields != PERF_SAMPLE_ADDR || *chooser->asked.terms)
		return 0;
	return kind == EVENT_LOADS ? PERF_MEM_S(OP, LOAD) :
	       kind == EVENT_STORES ? PERF_MEM_S(OP, STORE) : 0;
}

static int give_accesses_away(struct chooser *chooser, int err)
{
	chooser->plan->accesses = plain_accesses(chooser);
	if (chooser->plan->accesses)
		return give_way(chooser, err);
	return err == -ENOENT ? refuse_without_module(chooser) : -1;
}

/* An event of IBS, PEBS or Intel PT. */
static int serve_sampler(struct chooser *chooser)
{
	enum event_kind kind = chooser->asked.kind;
	const char *own = kind == EVENT_INTEL_PT ? "ext_pt" : "ext_ibs";
	const char *term = kind == EVENT_LOADS ? "loads" : kind == EVENT_STORES ? "stores" : "";
	struct event_spec *spec = &chooser->event.spec;
	char text[EVENT_TEXT_SIZE];
	int err;

	/* Under one of the module's drop-in names, perf's line would not say what really ran. */
	if (!event_parse(chooser->listed->text, spec, chooser->why) &&
	    !(chooser->options->as_perf && pmu_is_module(spec->pmu)))
		return try_as_named(chooser) ? -1 : 0;
	if (*spec->pmu && !pmu_is_module(spec->pmu) && !*term)
		return -1;
	chooser->plan->beyond_perf = true;
	if (pmu_check_machine(own, chooser->why))
		return -1;
	if (pmu_type(own) < 0)
		return give_accesses_away(chooser, -ENOENT);
	err = try_event(chooser, compose(chooser, text, own, term, chooser->asked.terms),
			chooser->options->fields, EVENT_TIME, chooser->why);
	if (err)
		return err == -EACCES ? give_accesses_away(chooser, err) : -1;
	return keep_stand_in(chooser, SOURCE_MODULE, kind == EVENT_INTEL_PT ? NULL : NANOSECONDS);
}

/* Windows that cannot be had in the kernel are refused if nothing else is asked for. */
static int settle_kernel_branches(struct chooser *chooser)
{
	const struct record_options *options = chooser->options;
	const struct event_spec *spec = &chooser->event.spec;
	u64 levels = options->branch_filter & PERF_SAMPLE_BRANCH_PLM_ALL;
	bool kernel = levels ? levels & PERF_SAMPLE_BRANCH_KERNEL : !spec->attr.exclude_kernel;
	bool user = levels ? levels & PERF_SAMPLE_BRANCH_USER : !spec->attr.exclude_user;
	struct record_plan *plan = chooser->plan;

	if (!kernel ||
	    (chooser->asked.kind != EVENT_EXT_LBR && !options->no_module && source_branch_event()))
		return 0;
	if (options->no_module) {
		failure_set(&plan->no_kernel,
			    "tracing samples user code alone; the kernel's branches need the module, with kernel_windows=1");
	} else if (spec->attr.exclude_kernel) {
		failure_set(&plan->no_kernel,
			    "the kernel's branches come from samples in the kernel, which the u modifier leaves out");
	} else if (!kernel_windows_check(&plan->no_kernel)) {
		chooser->event.kernel_branches = true;
		return 0;
	}
	plan->kernel_named |= levels || spec->levels_given;
	if (user && !spec->attr.exclude_user)
		return 0;
	plan->needs_module = true;
	*chooser->why = plan->no_kernel;
	return -1;
}

static int serve(struct chooser *chooser)
{
	enum event_kind kind = chooser->asked.kind;
	struct record_plan *plan = chooser->plan;
	u64 accesses = plain_accesses(chooser);

	if (plan->recorder && (plan->accesses ? accesses : is_pace(kind))) {
		plan->accesses |= accesses;
		note_replaced(plan->events, chooser->listed->text);
		return 0;
	}
	if (!plan->recorder && chooser->options->no_module && accesses) {
		plan->accesses = accesses;
		return use_recorder(chooser);
	}
	if (plan->recorder || (chooser->options->no_module && !is_pace(kind) &&
			       kind != EVENT_EXT_LBR))
		return fail(chooser->why,
			    "a recording without the module takes one event, such as cycles, cpu-clock or ext_lbr/TERMS/; not '%s'",
			    chooser->listed->text);
	if ((is_pace(kind) || kind == EVENT_EXT_LBR) && chooser->options->branch_filter &&
	    settle_kernel_branches(chooser))
		return -1;
	if (is_pace(kind))
		return serve_pace(chooser);
	if (kind == EVENT_EXT_LBR)
		return serve_ext_lbr(chooser);
	if (kind != EVENT_OTHER)
		return serve_sampler(chooser);
	return try_as_named(chooser) ? -1 : 0;
}

static bool leader_reads_counts(const struct record_plan *plan, unsigned int group)
{
	for (size_t i = 0; i < plan->nr_events && group; i++) {
		if (plan->events[i].group == group)
			return plan->events[i].spec.reads_counts;
	}
	return false;
}

int record_source_add(struct record_plan *plan, const struct record_options *options,
		      const struct listed_event *listed, struct failure *why)
{
	struct chooser chooser = { plan, options, listed, why };
	struct event_meaning *asked = &chooser.asked;
	bool alone = options->events.count <= 1, shorthand;

	event_meaning(listed->text, asked);
	if (asked->kind && event_parse_modifiers(asked->modifiers, &chooser.event.spec, why))
		return fail(why, "event '%.100s': %s", listed->text, why->text);
	chooser.lone_cycles = alone && asked->kind == EVENT_CYCLES && !asked->of_vendor;
	shorthand = (chooser.lone_cycles && !asked->rate) ||
		    (alone && options->no_module &&
		     (asked->kind == EVENT_TIME || asked->kind == EVENT_EXT_LBR));
	chooser.imitates = options->as_perf || !shorthand;
	if (!asked->rate) {
		asked->freq = !options->period;
		asked->rate = options->period ?: options->frequency;
	}
	chooser.event.group = listed->group;
	chooser.event.counts_only = leader_reads_counts(plan, listed->group);
	return serve(&chooser);
}

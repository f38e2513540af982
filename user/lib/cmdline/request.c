// SPDX-License-Identifier: GPL-2.0
#include <stdio.h>
#include <sys/stat.h>

#include "user/lib/arch.h"
#include "user/lib/cmdline/request.h"
#include "user/lib/cmdline/values.h"
#include "user/lib/event/sources.h"
#include "user/lib/perfdata/proc.h"
#include "user/lib/record/planner.h"
#include "user/lib/record/recorder.h"
#include "user/lib/util/must.h"

#define MAX_FREQUENCY		1000000000
#define MAX_COMPRESSION		22

struct reader {
	struct record_request *request;
	const struct recorder_ops *const *recorders;
	const char *recorder;
	bool all_user, all_kernel, inherit;
	bool wants_past_calls;
	struct failure for_perf;	/* about the first option that we cannot honour */
};

static u64 fields_of_option(int key)
{
	const u64 data = PERF_SAMPLE_ADDR | PERF_SAMPLE_DATA_SRC | PERF_SAMPLE_CPU;

	switch (key) {
	case 'd':
		return data;
	case OPTION_PHYS_DATA:
		return data | PERF_SAMPLE_PHYS_ADDR;
	case OPTION_DATA_PAGE_SIZE:
		return data | PERF_SAMPLE_DATA_PAGE_SIZE;
	case OPTION_CODE_PAGE_SIZE:
		return PERF_SAMPLE_CODE_PAGE_SIZE;
	case 'W':
		return PERF_SAMPLE_WEIGHT;
	case 'g':
		return PERF_SAMPLE_CALLCHAIN;
	case 'R':
		return PERF_SAMPLE_RAW | PERF_SAMPLE_CPU;
	case OPTION_SAMPLE_CPU:
		return PERF_SAMPLE_CPU;
	case OPTION_SAMPLE_IDENTIFIER:
		return PERF_SAMPLE_IDENTIFIER;
	default:
		return 0;
	}
}

static bool *flag_of_option(struct reader *reader, int key)
{
	struct record_request *request = reader->request;
	struct record_options *options = &request->options;
	const struct {
		int key;
		bool *flag;
	} flags[] = {
		{ OPTION_NO_MODULE,		&options->no_module },
		{ OPTION_STRICT_FREQ,		&options->strict_frequency },
		{ OPTION_ALL_USER,		&reader->all_user },
		{ OPTION_ALL_KERNEL,		&reader->all_kernel },
		{ OPTION_USER_CALLCHAINS,	&options->user_frames_only },
		{ OPTION_KERNEL_CALLCHAINS,	&options->kernel_frames_only },
		{ 'a',				&options->all_cpus },
		{ 'i',				&options->no_inherit },
		{ OPTION_INHERIT,		&reader->inherit },
		{ OPTION_PER_THREAD,		&options->per_thread },
		{ 'S',				&options->snapshot },
		{ OPTION_SWITCH_EVENTS,		&options->switch_events },
		{ OPTION_TIMESTAMP_FILENAME,	&options->output.timestamped },
		{ 'B',				&options->output.format.no_build_ids },
		{ OPTION_BUILDID_ALL,		&options->all_build_ids },
		{ OPTION_BUILDID_MMAP,		&options->output.format.build_ids_in_maps },
		{ 'q',				&request->quiet },
		{ 'v',				&request->verbose },
		{ OPTION_DRY_RUN,		&request->dry_run },
	};

	for (size_t i = 0; i < ARRAY_SIZE(flags); i++) {
		if (flags[i].key == key)
			return flags[i].flag;
	}
	return NULL;
}

static int read_regs(const char *text, u64 *mask, struct failure *why)
{
	*mask = engine_perf_regs;
	return text ? regs_parse(text + (*text == '='), mask, why) : 0;
}

static int read_output_option(int key, const char *value, struct record_output *output,
			      struct failure *why)
{
	u64 level;

	switch (key) {
	case 'o':
		output->path = value;
		return 0;
	case 'z':
		/* Level 0 is none. */
		if (!number_parse(value ?: "1", &level) || level > MAX_COMPRESSION)
			return fail(why, "-z takes a level up to %d, not '%s'", MAX_COMPRESSION,
				    value);
		output->format.compression = (int)level;
		return 0;
	case OPTION_MAX_SIZE:
		return value_size("--max-size", value, &output->max_size, why);
	case OPTION_SWITCH_OUTPUT:
		return value_switch(value ?: "signal", output, why);
	case OPTION_SWITCH_MAX_FILES:
		return value_positive("--switch-max-files", value, INT_MAX, &output->max_files,
				      why);
	default:
		return 0;
	}
}

static int read_value(int key, const char *value, struct record_options *options,
		      struct failure *why)
{
	switch (key) {
	case 'e':
	case OPTION_PFM_EVENTS:
		return event_list_add(&options->events, value, why);
	case 'F':
		options->frequency = RECORD_FREQUENCY_MAX;
		return strcasecmp(value, "max") ?
		       value_positive("-F", value, MAX_FREQUENCY, &options->frequency, why) : 0;
	case 'c':
		return value_positive("-c", value, INT64_MAX, &options->period, why);
	case 'b':
	case 'j':
		if (options->branch_filter)
			return fail(why, "only one -b or -j can be given");
		options->fields |= PERF_SAMPLE_BRANCH_STACK;
		return branch_filter_parse(value ?: "any", &options->branch_filter, why);
	case 'I':
		options->fields |= PERF_SAMPLE_REGS_INTR;
		return read_regs(value, &options->intr_regs, why);
	case OPTION_USER_REGS:
		options->fields |= PERF_SAMPLE_REGS_USER;
		return read_regs(value, &options->user_regs, why);
	case OPTION_CALL_GRAPH:
		return value_call_graph(value, options, why);
	case 'k':
		return value_clock(value, options, why);
	case 'p':
	case 't':
		return value_tasks(value, key == 't', options, why);
	case 'C':
		options->cpus = value;
		options->all_cpus = true;
		return 0;
	case 'D':
		return value_delay(value, options, why);
	case 'm':
		return value_ring_sizes(value, options, why);
	default:
		return read_output_option(key, value, &options->output, why);
	}
}

/* Whether it is perf's alone. */
static bool set_aside(struct reader *reader, int key, const char *value)
{
	struct failure why;

	if (key == OPTION_CALL_GRAPH && !strcmp(value, "lbr")) {
		reader->wants_past_calls = true;
		failure_set(&why,
			    "--call-graph lbr needs perf and real LBR: a window sees no earlier calls");
	} else if (key == 'D' && !strcmp(value, "-1")) {
		failure_set(&why, "-D -1 waits for --control, which only perf itself has");
	} else if (line_option_is_perfs(key)) {
		failure_set(&why, "only perf itself can honour --%s", line_option_name(key));
	} else {
		return false;
	}
	if (!*reader->for_perf.text || reader->wants_past_calls)
		reader->for_perf = why;
	return true;
}

static int read_option(struct reader *reader, const struct line_option *option)
{
	struct record_request *request = reader->request;
	bool *flag = flag_of_option(reader, option->key);

	request->options.fields |= fields_of_option(option->key);
	if (flag)
		*flag = true;
	else if (option->key == OPTION_RECORDER)
		reader->recorder = option->value;
	else if (!set_aside(reader, option->key, option->value))
		return read_value(option->key, option->value, &request->options, &request->why);
	return 0;
}

static int select_recorders(const struct reader *reader, struct failure *why)
{
	struct record_options *options = &reader->request->options;
	bool any = !reader->recorder || !strcmp(reader->recorder, "auto");
	char names[128] = "auto";
	size_t count = 0;

	for (size_t i = 0; reader->recorders[i] && i < RECORD_MAX_RECORDERS; i++) {
		const char *name = reader->recorders[i]->name;

		snprintf(names + strlen(names), sizeof(names) - strlen(names), ", %s", name);
		if (any || !strcmp(reader->recorder, name))
			options->recorders[count++] = reader->recorders[i];
	}
	options->no_module |= !any;
	return count ? 0 : fail(why, "the recorders are %s; not '%s'", names, reader->recorder);
}

/* As in perf, the option overrides the levels that an event names. */
static void set_level(struct event_list *events, const char *level)
{
	if (!events->count)
		event_list_add(events, "cycles", &(struct failure){});
	for (size_t i = 0; i < events->count; i++)
		event_set_level(events->events[i].text, level);
}

static int check_output(const struct record_output *output, struct failure *why)
{
	struct stat st;

	if (output->timestamped && (!strcmp(output->path, "-") ||
				    (!stat(output->path, &st) && !S_ISREG(st.st_mode))))
		return fail(why, "--switch-output and --timestamp-filename need -o to name a file");
	return 0;
}

static int read_whole(const struct reader *reader, struct failure *why)
{
	struct record_options *options = &reader->request->options;
	bool no_target = !options->command && !options->nr_pids && !options->all_cpus;

	if (options->frequency && options->period)
		return fail(why, "-F and -c cannot both be given");
	if (reader->all_user && reader->all_kernel)
		return fail(why, "--all-user and --all-kernel cannot both be given");
	if (options->all_cpus && (options->nr_pids || options->per_thread))
		return fail(why, "-a and -C cannot go with -p, -t or --per-thread");
	if (no_target && !options->as_perf && !reader->request->dry_run && !*reader->for_perf.text)
		return fail(why, "nothing to record: give a command, -p PID or -a");
	if ((options->nr_pids || options->all_cpus) && !proc_is_ours())
		return fail(why,
			    "-p, -t and -a need the /proc of this pid namespace, and it is not mounted");
	/* So perf does. */
	options->all_cpus |= no_target && options->as_perf && !reader->request->dry_run;
	if (options->all_cpus)
		options->fields |= PERF_SAMPLE_CPU;
	/* As perf does, so that its reports can find the caller of a leaf, which has no frame. */
	if (options->fields & PERF_SAMPLE_CALLCHAIN && arch_machine.link_regs) {
		options->fields |= PERF_SAMPLE_REGS_USER;
		options->user_regs |= arch_machine.link_regs;
	}
	if (options->nr_tids && !reader->inherit)
		options->no_inherit = true;
	if (reader->all_user || reader->all_kernel)
		set_level(&options->events, reader->all_user ? "u" : "k");
	return check_output(&options->output, why) ?: select_recorders(reader, why);
}

static enum request_verdict judge(struct reader *reader, const struct record_line *line)
{
	struct record_request *request = reader->request;
	bool planned;

	for (size_t i = 0; i < line->count; i++) {
		if (read_option(reader, &line->options[i]))
			return REQUEST_MALFORMED;
	}
	if (read_whole(reader, &request->why))
		return REQUEST_MALFORMED;
	planned = !record_plan_make(&request->plan, &request->options, &request->why);
	if (planned && !*reader->for_perf.text)
		return REQUEST_SERVED;
	if (planned)
		request->why = reader->for_perf;
	if (reader->wants_past_calls && !source_branch_event()) {
		request->plan.beyond_perf = true;
		return REQUEST_UNSERVED;
	}
	return planned ? REQUEST_FOR_PERF : REQUEST_UNSERVED;
}

struct record_request *record_request_new(const struct record_line *line,
					  const struct recorder_ops *const *recorders)
{
	struct record_request *request = must(calloc(1, sizeof(*request)));
	struct reader reader = { .request = request, .recorders = recorders };

	request->options.command = line->command;
	request->options.as_perf = line->as_perf;
	request->options.terms = line->terms;
	request->options.output.path = "perf.data";
	request->verdict = judge(&reader, line);
	return request;
}

void record_request_free(struct record_request *request)
{
	free(request->options.pids);
	free(request->options.tids);
	free(request);
}

// SPDX-License-Identifier: GPL-2.0
#include "user/lib/record/outcome.h"

#include <error.h>
#include <search.h>
#include <signal.h>
#include <stdarg.h>
#include <sys/resource.h>
#include <time.h>

#include "user/lib/util/array.h"
#include "user/lib/util/now.h"
#include "user/lib/util/text.h"

#define NAME_SIZE	16
#define NAMES_SHOWN	3
/* A few empty stacks are common, as when a window begins at a system call. */
#define TELLING_SAMPLES	20
/* With CPU time for fewer samples than this, having none needs no other cause. */
#define BRIEF_PERIODS	10
/* A recording is thin if it covers under a fifth of a user time of at least this many. */
#define THIN_PERIODS	50

struct process {
	pid_t pid;
	int threads;		/* forks less exits, which two CPUs may report in any order */
	u64 notes;		/* a bit for each of the first notes that is said of it */
	u64 stacks, empty_stacks;
	char name[NAME_SIZE];
};

struct note {
	char *text;
	size_t nr_processes;	/* 0: it is about the whole recording */
	struct {
		pid_t pid;
		char name[NAME_SIZE];
	} shown[NAMES_SHOWN];
};

struct outcome {
	const struct record_plan *plan;
	const struct record_options *options;
	const struct perf_event_attr *attr;	/* that parses every sample, or NULL */
	struct process **processes;
	size_t nr_processes;
	void *by_pid;				/* a tsearch() tree of those */
	struct note *notes;
	size_t nr_notes;
	u64 addresses;
	u64 kernel_stacks, empty_kernel_stacks;
	u64 cpu_time_before;			/* of the processes of -p */
};

/* Of the processes of -p; U64_MAX if one has gone. */
static u64 attached_cpu_time(const struct record_options *options)
{
	u64 sum = 0;

	for (size_t i = 0; i < options->nr_pids; i++) {
		struct timespec time;
		clockid_t clock;

		if (clock_getcpuclockid(options->pids[i], &clock) || clock_gettime(clock, &time))
			return U64_MAX;
		sum += time.tv_sec * NS_PER_SECOND + time.tv_nsec;
	}
	return sum;
}

struct outcome *outcome_new(const struct record_plan *plan, const struct record_options *options)
{
	struct outcome *outcome = must(calloc(1, sizeof(*outcome)));

	outcome->plan = plan;
	outcome->options = options;
	outcome->attr = &plan->events[0].spec.attr;
	for (size_t i = 1; i < plan->nr_events; i++) {
		const struct record_event *event = &plan->events[i];

		if (record_event_samples(event) &&
		    event->spec.attr.sample_type != plan->events[0].spec.attr.sample_type)
			outcome->attr = NULL;
	}
	outcome->cpu_time_before = attached_cpu_time(options);
	return outcome;
}

void outcome_free(struct outcome *outcome)
{
	for (size_t i = 0; i < outcome->nr_notes; i++)
		free(outcome->notes[i].text);
	tdestroy(outcome->by_pid, free);
	free(outcome->processes);
	free(outcome->notes);
	free(outcome);
}

static int compare_pids(const void *a, const void *b)
{
	pid_t left = *(const pid_t *)a, right = *(const pid_t *)b;

	return (left > right) - (left < right);
}

static struct process *process_of(struct outcome *outcome, pid_t pid)
{
	struct process *process, **found = tfind(&pid, &outcome->by_pid, compare_pids);

	if (found)
		return *found;
	process = must(calloc(1, sizeof(*process)));
	process->pid = pid;
	must(tsearch(process, &outcome->by_pid, compare_pids));
	outcome->processes = array_grow(outcome->processes, outcome->nr_processes, sizeof(void *));
	outcome->processes[outcome->nr_processes++] = process;
	return process;
}

static void observe_sample(struct outcome *outcome, const struct perf_record *record)
{
	const struct perf_sample *sample = &record->sample;
	struct process *process;

	outcome->addresses += !!sample->addr;
	if (!(outcome->attr->sample_type & PERF_SAMPLE_BRANCH_STACK))
		return;
	if ((record->misc & PERF_RECORD_MISC_CPUMODE_MASK) == PERF_RECORD_MISC_KERNEL) {
		outcome->kernel_stacks++;
		outcome->empty_kernel_stacks += !sample->nr_branches;
		return;
	}
	process = process_of(outcome, (pid_t)sample->pid);
	process->stacks++;
	process->empty_stacks += !sample->nr_branches;
}

static void observe_task(struct outcome *outcome, const struct perf_task *task, bool born)
{
	struct process *process = process_of(outcome, (pid_t)task->pid);

	process->threads += born ? 1 : -1;
	if (born && !*process->name && task->pid != task->ppid)
		memcpy(process->name, process_of(outcome, (pid_t)task->ppid)->name, NAME_SIZE);
}

void outcome_observe(struct outcome *outcome, const struct perf_record *record)
{
	switch (record->type) {
	case PERF_RECORD_SAMPLE:
		observe_sample(outcome, record);
		break;
	case PERF_RECORD_FORK:
	case PERF_RECORD_EXIT:
		observe_task(outcome, &record->task, record->type == PERF_RECORD_FORK);
		break;
	case PERF_RECORD_COMM:
		if (record->comm.pid == record->comm.tid)
			snprintf(process_of(outcome, (pid_t)record->comm.pid)->name, NAME_SIZE,
				 "%s", record->comm.name);
		break;
	default:
		break;
	}
}

void outcome_observe_bytes(struct outcome *outcome, const struct perf_event_header *header)
{
	bool sample = header->type == PERF_RECORD_SAMPLE;
	struct perf_record record;

	if ((!sample || outcome->attr) &&
	    !perf_record_parse(sample ? outcome->attr : NULL, header, &record))
		outcome_observe(outcome, &record);
}

void outcome_walk_processes(const struct outcome *outcome, proc_id_fn visit, void *context)
{
	for (size_t i = 0; i < outcome->nr_processes; i++)
		visit(outcome->processes[i]->pid, context);
}

static struct note *note_of(struct outcome *outcome, const char *text)
{
	for (size_t i = 0; i < outcome->nr_notes; i++)
		if (!strcmp(outcome->notes[i].text, text))
			return &outcome->notes[i];
	outcome->notes = array_grow(outcome->notes, outcome->nr_notes, sizeof(*outcome->notes));
	outcome->notes[outcome->nr_notes] = (struct note){ .text = must(strdup(text)) };
	return &outcome->notes[outcome->nr_notes++];
}

void outcome_note(struct outcome *outcome, pid_t pid, const char *name, const char *text)
{
	struct process *process = process_of(outcome, pid);
	struct note *note = note_of(outcome, text);
	u64 bit = BIT_ULL(MIN(note - outcome->notes, 63));

	if (process->notes & bit && note->nr_processes)
		return;
	process->notes |= bit;
	if (note->nr_processes < NAMES_SHOWN) {
		note->shown[note->nr_processes].pid = pid;
		snprintf(note->shown[note->nr_processes].name, NAME_SIZE, "%s",
			 name ?: process->name);
	}
	note->nr_processes++;
}

void outcome_warn(struct outcome *outcome, const char *format, ...)
{
	char text[512];
	va_list args;

	va_start(args, format);
	vsnprintf(text, sizeof(text), format, args);
	va_end(args);
	note_of(outcome, text);
}

/* Lost records may have been exits, so the process is asked too. */
static void find_survivors(struct outcome *outcome)
{
	for (size_t i = 0; i < outcome->nr_processes; i++) {
		const struct process *process = outcome->processes[i];

		if (process->threads > 0 && (!kill(process->pid, 0) || errno == EPERM))
			outcome_note(outcome, process->pid, NULL,
				     "outlived the command, and was let go; record a daemon in the foreground, or with -p");
	}
}

static const char *why_stacks_are_empty(const struct perf_event_attr *attr)
{
	if ((attr->branch_sample_type & (PERF_SAMPLE_BRANCH_USER | PERF_SAMPLE_BRANCH_KERNEL)) ==
	    PERF_SAMPLE_BRANCH_KERNEL)
		return "a k filter gives user code empty stacks: add the k modifier to the event";
	if (!(attr->branch_sample_type & PERF_SAMPLE_BRANCH_ANY))
		return "most branch stacks are empty: few branches pass the filter";
	return "most branch stacks are empty: the code is 32-bit, or cannot be read or run ahead";
}

static const char *why_kernel_stacks_are_empty(const struct record_plan *plan)
{
	if (plan->events[0].kernel_branches)
		return "the CPUs were idle, or few branches pass the filter";
	return *plan->no_kernel.text ? plan->no_kernel.text : "the filter leaves its branches out";
}

static void find_empty_stacks(struct outcome *outcome)
{
	u64 stacks = outcome->kernel_stacks, empty = 0;

	for (size_t i = 0; i < outcome->nr_processes; i++) {
		stacks += outcome->processes[i]->stacks;
		empty += outcome->processes[i]->empty_stacks;
	}
	for (size_t i = 0; i < outcome->nr_processes; i++) {
		const struct process *process = outcome->processes[i];

		/* A recorder's note knows the cause better. */
		if (!process->notes && 2 * process->empty_stacks > process->stacks &&
		    (process->stacks >= TELLING_SAMPLES || 2 * empty > stacks))
			outcome_note(outcome, process->pid, NULL,
				     why_stacks_are_empty(outcome->attr));
	}
	if (2 * (empty + outcome->empty_kernel_stacks) > stacks &&
	    outcome->empty_kernel_stacks >= empty)
		outcome_warn(outcome,
			     "%llu of %llu branch stacks are empty, because their samples fell in the kernel: %s",
			     outcome->empty_kernel_stacks, stacks,
			     why_kernel_stacks_are_empty(outcome->plan));
}

static u64 nanoseconds(struct timeval time)
{
	return time.tv_sec * NS_PER_SECOND + time.tv_usec * 1000ULL;
}

/* In ns, if the event counts time or has a rate. */
static u64 period_of(const struct record_event *event)
{
	const struct perf_event_attr *attr = &event->spec.attr;

	if (attr->freq)
		return NS_PER_SECOND / MAX(attr->sample_freq, 1);
	return attr->sample_period;
}

static void explain_by_time(struct outcome *outcome, const char *nothing, u64 user, u64 system)
{
	const struct record_event *event = outcome->plan->events;
	const char *who = outcome->options->nr_pids ? "the process" : "the command";
	double total = (double)(user + system) / NS_PER_MS;
	u64 brief = BRIEF_PERIODS * period_of(event);

	if (user + system < brief)
		outcome_warn(outcome,
			     "%s: %s ran for only %.1f ms of CPU time; give it more work, or raise the rate",
			     nothing, who, total);
	else if (user < brief && event->spec.attr.exclude_kernel)
		outcome_warn(outcome, "%s: %s spent its %.1f ms of CPU time in the kernel", nothing,
			     who, total);
	else
		outcome_warn(outcome,
			     "%s in %.1f ms of CPU time: %s never fired in the threads that were followed%s",
			     nothing, total, TEXT(event->spec.name), outcome->plan->recorder ? "" :
			     ", or the kernel took it from a set-user-ID or unreadable program");
}

static void explain_nothing(struct outcome *outcome, const struct perf_writer_totals *totals,
			    bool command_ended)
{
	const char *nothing = outcome->plan->has_pt ? "no trace" : "no samples";
	const struct record_options *options = outcome->options;
	u64 attached = attached_cpu_time(options);
	struct rusage usage;

	if (totals->lost)
		outcome_warn(outcome, "%s: all were lost", nothing);
	else if (outcome->nr_notes)
		outcome_warn(outcome, "%s: see the warning above", nothing);
	else if (options->nr_spans)
		outcome_warn(outcome, "%s: too little ran in the time that -D leaves", nothing);
	else if (options->all_cpus)
		outcome_warn(outcome, "%s: the event never fired on those CPUs", nothing);
	else if (options->nr_pids && attached != U64_MAX)
		explain_by_time(outcome, nothing, attached - outcome->cpu_time_before, 0);
	else if (options->nr_pids)
		outcome_warn(outcome, "%s: the process ended before it had run for long enough",
			     nothing);
	else if (command_ended && !getrusage(RUSAGE_CHILDREN, &usage))
		explain_by_time(outcome, nothing, nanoseconds(usage.ru_utime),
				nanoseconds(usage.ru_stime));
	else
		outcome_warn(outcome, "%s: the recording ended before the command had run enough",
			     nothing);
}

/* Where the recorder itself has noticed nothing, as when no process lives to its first tick. */
static void find_thin(struct outcome *outcome, const struct perf_writer_totals *totals)
{
	u64 period = period_of(outcome->plan->events), periods;
	struct rusage usage;

	if (!outcome->plan->recorder || outcome->nr_notes || !totals->samples || totals->lost ||
	    totals->dropped || outcome->options->nr_spans || getrusage(RUSAGE_CHILDREN, &usage))
		return;
	periods = nanoseconds(usage.ru_utime) / MAX(period, 1);
	if (periods >= THIN_PERIODS && totals->samples * 5 < periods)
		outcome_warn(outcome,
			     "only %llu samples for %llu periods of user time: very short processes, and the loader's work, are mostly missed",
			     totals->samples, periods);
}

static void print_note(const struct note *note)
{
	size_t shown = MIN(note->nr_processes, NAMES_SHOWN), size;
	char *who;
	FILE *list = must(open_memstream(&who, &size));

	for (size_t i = 0; i < shown; i++)
		fprintf(list, "%s%s[%d]", i ? ", " : "", TEXT(note->shown[i].name),
			note->shown[i].pid);
	if (note->nr_processes > shown)
		fprintf(list, " and %zu more", note->nr_processes - shown);
	fclose(list);
	error(0, 0, "warning: %s%s%s", who, shown ? ": " : "", note->text);
	free(who);
}

void outcome_report(struct outcome *outcome, const struct perf_writer_totals *totals,
		    bool command_ended)
{
	const struct record_options *options = outcome->options;
	const struct perf_event_attr *attr = outcome->attr;

	if (command_ended && !options->nr_pids && !options->all_cpus &&
	    outcome->plan->events[0].spec.attr.inherit) {
		find_survivors(outcome);
		find_thin(outcome, totals);
	}
	if (!totals->samples && !totals->aux_bytes)
		explain_nothing(outcome, totals, command_ended);
	else if (attr && attr->sample_type & PERF_SAMPLE_BRANCH_STACK)
		find_empty_stacks(outcome);
	else if (attr && attr->sample_type & PERF_SAMPLE_ADDR && totals->samples &&
		 !outcome->addresses && !outcome->nr_notes)
		outcome_warn(outcome,
			     "no sample has a data address: the code touches no memory, or the event gives none");
	if (totals->dropped || totals->aux_dropped)
		outcome_warn(outcome,
			     "%llu %s were dropped while the reader was over %d MiB behind",
			     totals->dropped ?: totals->aux_dropped,
			     totals->dropped ? "samples" : "bytes of trace",
			     PERF_WRITER_BACKLOG_MIB);
	for (size_t i = 0; i < outcome->nr_notes; i++)
		print_note(&outcome->notes[i]);
}

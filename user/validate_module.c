// SPDX-License-Identifier: GPL-2.0
/* pmu-user validate with no file: runs each case on the known loop, and prints TAP. */
#include <error.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <time.h>
#include <unistd.h>

#include "user/command.h"
#include "user/lib/event/open.h"
#include "user/lib/judge/print.h"
#include "user/lib/selfcheck/cases.h"
#include "user/lib/util/libraries.h"
#include "user/validate_module.h"

#define PERIOD		500009	/* nanoseconds, or events of the trigger */
#define POLL_US		5000
/* Of the workload's CPU time without a sample, so that a slow machine fails nothing. */
#define PATIENCE_S	10
/* In case the workload is stopped or killed, or its samples never suffice. */
#define MAX_POLLS	(120 * 1000000 / POLL_US)

struct suite {
	enum pmu_ext_trigger trigger;
	struct known_loop loop;
	unsigned int number;
	unsigned int passed;
	unsigned int failed;
};

/* Asks a clock of the kernel's own, so that a refusal by the module stays a failure. */
static bool kernel_lacks(u64 fields)
{
	struct perf_event_attr attr = {
		.size = sizeof(attr),
		.type = PERF_TYPE_SOFTWARE,
		.sample_type = fields,
		.disabled = 1,
		.exclude_kernel = 1,
	};

	return fields && event_probe(&attr) == EINVAL;
}

static int prepare(const struct suite *suite, const struct known_case *spec, struct trial *trial,
		   struct failure *why)
{
	struct perf_event_attr *attr = &trial->run.spec.attr;

	if (trial_init(trial, spec, &suite->loop, why))
		return -1;
	if (kernel_lacks(attr->sample_type & PERF_SAMPLE_WEIGHT_STRUCT))
		attr->sample_type ^= PERF_SAMPLE_WEIGHT_TYPE;
	if (!attr->sample_period)
		attr->sample_period = PERIOD;
	PMU_EXT_TERM_SET(attr, PMU_EXT_TRIGGER, suite->trigger);
	return 0;
}

static double cpu_seconds(const struct known_loop *loop)
{
	struct timespec now = {};
	clockid_t clock;

	if (!clock_getcpuclockid(loop->pid, &clock))
		clock_gettime(clock, &now);
	return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

/* Returns whether the trial got enough, or went wrong, in time. */
static bool collect(struct trial *trial, struct known_run *neighbour)
{
	double limit = cpu_seconds(trial->run.loop) + PATIENCE_S;

	for (int polls = 0; polls < MAX_POLLS && cpu_seconds(trial->run.loop) < limit; polls++) {
		u64 before = trial->run.samples;

		usleep(POLL_US);
		known_run_drain(&trial->run);
		if (trial->run.samples > before)
			limit = cpu_seconds(trial->run.loop) + PATIENCE_S;
		if (neighbour)
			known_run_drain(neighbour);
		if (trial->run.mismatches || trial_has_enough(trial))
			return true;
	}
	return false;
}

static void print_title(struct suite *suite, const struct known_case *spec, bool passed)
{
	printf("%s %u %s", passed ? "ok" : "not ok", ++suite->number, spec->name ?: spec->event);
	if (!spec->name)
		printf(" -j %s", spec->filter);
}

static void print_result(struct suite *suite, const struct known_case *spec, bool passed)
{
	suite->passed += passed;
	suite->failed += !passed;
	print_title(suite, spec, passed);
	putchar('\n');
}

static void print_skip(struct suite *suite, const struct known_case *spec, const char *reason)
{
	print_title(suite, spec, true);
	printf(" # SKIP %s\n", reason);
}

static void print_failure(struct suite *suite, const struct known_case *spec,
			  const struct failure *why)
{
	printf("# %s\n", why->text);
	print_result(suite, spec, false);
}

static void conclude(struct suite *suite, struct trial *trial, bool in_time)
{
	const struct judge_report *report = judge_report(trial->run.judge);
	const struct known_run *run = &trial->run;
	struct failure why;

	printf("# %s: %llu %s", run->spec.name, run->samples,
	       run->ring.aux ? "instructions" : "samples");
	if (report->entries)
		printf(", %llu entries", report->entries);
	putchar('\n');
	for (unsigned int i = 0; i < report->nr_faults; i++)
		judge_print_fault(&report->faults[i], "# ");

	if (run->mismatches)
		failure_set(&why, "%llu differ from what the CPU did; the first: %s",
			    run->mismatches, run->first_mismatch.text);
	else if (!in_time)
		failure_set(&why, "gave up waiting for %s",
			    trial->spec->needs == NEEDS_NEIGHBOUR ? "a HITM" : "more");
	if (run->mismatches || !in_time || trial_conclude(trial, &why))
		print_failure(suite, trial->spec, &why);
	else
		print_result(suite, trial->spec, !report->nr_faults);
}

/* A second event, of the kernel's own, counts what the periods claim to. */
static int open_reference(const struct suite *suite)
{
	static const u64 counters[PMU_EXT_NR_TRIGGERS] = {
		[PMU_EXT_TRIGGER_TIMER]		= PERF_COUNT_SW_TASK_CLOCK,
		[PMU_EXT_TRIGGER_CYCLES]	= PERF_COUNT_HW_CPU_CYCLES,
		[PMU_EXT_TRIGGER_INSTRUCTIONS]	= PERF_COUNT_HW_INSTRUCTIONS,
		[PMU_EXT_TRIGGER_BRANCHES]	= PERF_COUNT_HW_BRANCH_INSTRUCTIONS,
	};
	struct perf_event_attr attr = {
		.size = sizeof(attr),
		.type = suite->trigger ? PERF_TYPE_HARDWARE : PERF_TYPE_SOFTWARE,
		.config = counters[suite->trigger],
		.pinned = 1,
		.exclude_kernel = 1,
		.exclude_hv = 1,
	};

	return event_open(&attr, suite->loop.pid, -1, -1);
}

static void run_with_reference(struct suite *suite, struct trial *trial)
{
	int fd = open_reference(suite);
	bool in_time;

	/* Leave out the samples from before the reference began. */
	known_run_drain(&trial->run);
	trial->periods = 0;
	trial->run.samples = 0;
	in_time = collect(trial, NULL);
	if (read(fd, &trial->reference, sizeof(trial->reference)) == sizeof(trial->reference)) {
		known_run_drain(&trial->run);
		conclude(suite, trial, in_time);
	} else {
		print_skip(suite, trial->spec, "no second counter is free to compare with");
	}
	if (fd >= 0)
		close(fd);
}

/* Pins two processes to two of our CPUs. */
static bool keep_apart(pid_t first, pid_t second)
{
	pid_t pids[] = { first, second };
	cpu_set_t allowed, one;
	size_t pinned = 0;

	if (sched_getaffinity(0, sizeof(allowed), &allowed))
		return false;
	for (int cpu = 0; cpu < CPU_SETSIZE && pinned < ARRAY_SIZE(pids); cpu++) {
		CPU_ZERO(&one);
		CPU_SET(cpu, &one);
		if (CPU_ISSET(cpu, &allowed) && !sched_setaffinity(pids[pinned], sizeof(one), &one))
			pinned++;
	}
	return pinned == ARRAY_SIZE(pids);
}

static void run_alone(struct suite *suite, struct trial *trial, struct known_run *neighbour)
{
	const struct known_case *spec = trial->spec;
	struct failure why;
	int err = known_run_open(&trial->run, spec->needs == NEEDS_TRACE, &why);

	if (err == -EACCES && spec->needs == NEEDS_PHYSICAL) {
		print_skip(suite, spec, why.text);
	} else if (err) {
		print_failure(suite, spec, &why);
	} else {
		if (spec->needs == NEEDS_REFERENCE)
			run_with_reference(suite, trial);
		else
			conclude(suite, trial, collect(trial, neighbour));
		known_run_close(&trial->run);
	}
}

/* Both loops are new, so that neither has left stores on another CPU. */
static void run_in_pair(struct suite *suite, struct trial *trial, const struct known_loop *first)
{
	struct known_loop second;
	struct known_run neighbour = { .loop = &second, .spec = trial->run.spec };
	struct failure why;

	if (known_loop_start(&second, first, &why)) {
		print_failure(suite, trial->spec, &why);
		return;
	}
	if (!keep_apart(first->pid, second.pid)) {
		print_skip(suite, trial->spec, "it takes two CPUs");
	} else if (known_run_open(&neighbour, false, &why)) {
		print_failure(suite, trial->spec, &why);
	} else {
		run_alone(suite, trial, &neighbour);
		known_run_close(&neighbour);
	}
	known_loop_stop(&second);
}

static void run_with_neighbour(struct suite *suite, struct trial *trial)
{
	struct known_loop first;
	struct failure why;

	if (known_loop_start(&first, NULL, &why)) {
		print_failure(suite, trial->spec, &why);
		return;
	}
	kill(suite->loop.pid, SIGSTOP);
	trial->run.loop = &first;
	run_in_pair(suite, trial, &first);
	trial->run.loop = &suite->loop;
	kill(suite->loop.pid, SIGCONT);
	known_loop_stop(&first);
}

static void run_case(struct suite *suite, const struct known_case *spec)
{
	struct failure why;
	struct trial trial;

	if (spec->x86_only && !arch_machine.has_x86_formats)
		print_skip(suite, spec, "only x86 has this");
	else if (prepare(suite, spec, &trial, &why))
		print_failure(suite, spec, &why);
	else if (spec->needs == NEEDS_PHYSICAL &&
		 !known_loop_physical(&suite->loop, suite->loop.arrays[0]))
		print_skip(suite, spec, "physical addresses in pagemap need CAP_SYS_ADMIN");
	else if (kernel_lacks(spec->fields & PERF_SAMPLE_CODE_PAGE_SIZE))
		print_skip(suite, spec, "page sizes need Linux 5.11");
	else if (spec->needs == NEEDS_TRACE && !WITH_libipt)
		print_skip(suite, spec, "checking a trace" NEEDS_LIBRARY("libipt"));
	else if (spec->needs == NEEDS_NEIGHBOUR)
		run_with_neighbour(suite, &trial);
	else
		run_alone(suite, &trial, NULL);
	fflush(stdout);
}

/* Returns -1 if no case could run, for lack of permission or of the trigger's counter. */
static int probe(const struct suite *suite, struct failure *why)
{
	struct trial trial;
	int err;

	if (prepare(suite, known_cases, &trial, why))
		return -1;
	err = known_run_open(&trial.run, false, why);
	if (!err)
		known_run_close(&trial.run);
	return err == -EACCES || err == -EPERM || err == -ENODEV || err == -EBUSY ? -1 : 0;
}

static int skip_all(const char *reason)
{
	printf("1..0 # SKIP %s\n", reason);
	error(0, 0, "nothing was checked: %s", reason);
	return EXIT_NOTHING_CHECKED;
}

static int run_suite(struct suite *suite)
{
	struct failure why;

	if (probe(suite, &why))
		return skip_all(why.text);
	printf("1..%zu\n", nr_known_cases);
	if (suite->trigger)
		printf("# every event has trigger=%s\n",
		       event_term_value_name("trigger", suite->trigger));
	for (size_t i = 0; i < nr_known_cases; i++)
		run_case(suite, &known_cases[i]);
	printf("# %u passed, %u failed, %u skipped\n", suite->passed, suite->failed,
	       suite->number - suite->passed - suite->failed);
	return suite->failed ? EXIT_CHECK_FAILED : EXIT_FINE;
}

int validate_module(enum pmu_ext_trigger trigger)
{
	struct suite suite = { .trigger = trigger };
	struct failure why;
	int status;

	puts("TAP version 13");
	if (pmu_type("ext_lbr") < 0) {
		status = skip_all("the pmu_ext module is not loaded");
		fputs("Load it with 'sudo insmod pmu_ext.ko' where it was built, or with\n"
		      "'sudo modprobe pmu_ext' once it is installed. 'make demo' tries it in QEMU.\n"
		      "To check a recording instead, name it: pmu-user validate perf.data\n",
		      stderr);
		return status;
	}
	if (known_loop_start(&suite.loop, NULL, &why))
		return skip_all(why.text);
	status = run_suite(&suite);
	known_loop_stop(&suite.loop);
	return status;
}

// SPDX-License-Identifier: GPL-2.0
/* Times pmu-user dump on a recording, and on one ten times its size. */
#include <error.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

#include "user/lib/writer/writer.h"

#define DEPTH		32
#define RINGS		4
#define ROUND_SAMPLES	2000
#define TRIES		3

struct cost {
	double megabytes, seconds, peak_mib;
};

/* As in a real recording, a round holds one CPU's samples after another's. */
static double write_recording(const char *path, u64 rounds)
{
	static const struct perf_event_attr attr = {
		.sample_type = PERF_SAMPLE_IP | PERF_SAMPLE_TIME | PERF_SAMPLE_BRANCH_STACK,
	};
	struct perf_branch_entry branches[DEPTH] = {};
	struct perf_record record = {
		.type = PERF_RECORD_SAMPLE,
		.sample = { .branches = branches, .nr_branches = DEPTH },
	};
	struct perf_writer *writer;
	struct failure why;
	u64 bytes;

	unlink(path);
	writer = perf_writer_open(path, NULL, &why);
	if (!writer)
		error(1, 0, "%s", why.text);
	perf_writer_add_event(writer, &attr, "cycles", NULL, 0);
	for (u64 round = 0; round < rounds; round++) {
		for (u64 i = 0; i < ROUND_SAMPLES; i++) {
			record.sample.time = (round + 1) * ROUND_SAMPLES +
					     i * RINGS % ROUND_SAMPLES;
			branches[i % DEPTH] = (struct perf_branch_entry){ .from = i, .to = round };
			perf_writer_compose(writer, &attr, &record);
		}
		perf_writer_round(writer);
	}
	bytes = perf_writer_totals(writer)->bytes;
	if (perf_writer_close(writer, &why))
		error(1, 0, "%s", why.text);
	return (double)bytes / 1e6;
}

static struct rusage run_dump(char *program, char *path, const char *options)
{
	struct rusage usage;
	char *command;
	int status;

	if (asprintf(&command, "exec \"$0\" dump %s \"$1\" >/dev/null", options) < 0)
		error(1, errno, "asprintf");
	if (!fork()) {
		execl("/bin/sh", "sh", "-c", command, program, path, NULL);
		_exit(1);
	}
	if (wait3(&status, 0, &usage) < 0 || status)
		error(1, 0, "pmu-user dump failed");
	free(command);
	return usage;
}

static struct cost measure(char **argv, const char *options, u64 rounds)
{
	struct cost cost = { .megabytes = write_recording(argv[2], rounds), .seconds = 1e9 };

	for (int i = 0; i < TRIES; i++) {
		struct rusage usage = run_dump(argv[1], argv[2], options);
		struct timeval time;

		timeradd(&usage.ru_utime, &usage.ru_stime, &time);
		cost.seconds = MIN(cost.seconds, time.tv_sec + time.tv_usec / 1e6);
		cost.peak_mib = MAX(cost.peak_mib, usage.ru_maxrss / 1024.0);
	}
	return cost;
}

static void compare(char **argv, const char *options, u64 rounds)
{
	struct cost small = measure(argv, options, rounds);
	struct cost large = measure(argv, options, 10 * rounds);

	printf("%-17s %4.0f %4.0f   %6.3f %6.3f %5.1f   %5.1f %5.1f %5.2f\n", options,
	       small.megabytes, large.megabytes, small.seconds, large.seconds,
	       large.seconds / small.seconds, small.peak_mib, large.peak_mib,
	       large.peak_mib / small.peak_mib);
}

int main(int argc, char **argv)
{
	if (argc != 3)
		error(2, 0, "usage: reader PMU_USER FILE");
	printf("%-17s %9s   %19s   %17s\n", "pmu-user dump", "MB", "CPU seconds, ratio",
	       "peak MiB, ratio");
	compare(argv, "--summary", 50);
	compare(argv, "--summary --sort", 50);
	compare(argv, "--json", 3);
	return 0;
}

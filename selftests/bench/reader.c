// SPDX-License-Identifier: GPL-2.0
/* Times the commands that read on a recording, and on one ten times its size. */
#include <error.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

#include "user/lib/writer/writer.h"

#define DEPTH		32
#define RINGS		4
#define ROUND_SAMPLES	2000
#define TRIES		3
#define PAGE		4096
#define BASE		0x400000
#define CODE		(BASE + 16 * PAGE)	/* within pmu-user, when that is mapped at BASE */

struct cost {
	double megabytes, seconds, peak_mib;
};

typedef void (*fill_fn)(struct perf_writer *writer, u64 size);

static const struct perf_event_attr attr = {
	.sample_type = PERF_SAMPLE_IP | PERF_SAMPLE_TIME | PERF_SAMPLE_BRANCH_STACK,
	.branch_sample_type = PERF_SAMPLE_BRANCH_ANY,
};

static char *pmu_user, *path;

static void map(struct perf_writer *writer, u32 pid, u64 start, u64 len, const char *name)
{
	perf_writer_compose(writer, &attr, &(struct perf_record){
		.type = PERF_RECORD_MMAP2,
		.mmap = { pid, pid, start, len, .prot = PROT_EXEC, .filename = name },
	});
}

/* As in a real recording, a round holds one CPU's samples after another's. */
static void fill_samples(struct perf_writer *writer, u64 rounds)
{
	struct perf_branch_entry branches[DEPTH] = {};
	struct perf_record record = {
		.type = PERF_RECORD_SAMPLE,
		.sample = { .branches = branches, .nr_branches = DEPTH },
	};

	map(writer, 0, BASE, BASE, pmu_user);
	for (u64 round = 0; round < rounds; round++) {
		for (u64 i = 0; i < ROUND_SAMPLES; i++) {
			record.sample.time = (round + 1) * ROUND_SAMPLES +
					     i * RINGS % ROUND_SAMPLES;
			branches[i % DEPTH].from = CODE + i;
			branches[i % DEPTH].to = CODE + 2 * i;
			perf_writer_compose(writer, &attr, &record);
		}
		perf_writer_round(writer);
	}
}

/* Top down, as Linux hands them out. */
static void fill_mappings(struct perf_writer *writer, u64 count)
{
	while (count--)
		map(writer, 0, count * PAGE, PAGE, "//anon");
}

/* Each child lives on, and changes what it inherited. */
static void fill_forks(struct perf_writer *writer, u64 count)
{
	fill_mappings(writer, 10 * count);
	for (u32 pid = 1; pid <= count; pid++) {
		perf_writer_compose(writer, &attr, &(struct perf_record){
			.type = PERF_RECORD_FORK,
			.task = { .pid = pid, .tid = pid },
		});
		map(writer, pid, 10ULL * pid * PAGE, PAGE, "//anon");
	}
}

static double write_recording(fill_fn fill, u64 size)
{
	struct perf_writer *writer;
	struct failure why;
	u64 bytes;

	unlink(path);
	writer = perf_writer_open(path, NULL, &why);
	if (!writer)
		error(1, 0, "%s", why.text);
	perf_writer_add_event(writer, &attr, "cycles", NULL, 0);
	fill(writer, size);
	bytes = perf_writer_totals(writer)->bytes;
	if (perf_writer_close(writer, &why))
		error(1, 0, "%s", why.text);
	return (double)bytes / 1e6;
}

static struct rusage run(const char *arguments)
{
	struct rusage usage;
	char *command;
	int status;

	if (asprintf(&command, "exec \"$0\" %s \"$1\" >/dev/null", arguments) < 0)
		error(1, errno, "asprintf");
	if (!fork()) {
		execl("/bin/sh", "sh", "-c", command, pmu_user, path, NULL);
		_exit(1);
	}
	/* validate finds no sample among mappings alone. */
	if (wait3(&status, 0, &usage) < 0 || (status && status != W_EXITCODE(4, 0)))
		error(1, 0, "pmu-user %s failed", arguments);
	free(command);
	return usage;
}

static struct cost measure(const char *arguments, fill_fn fill, u64 size)
{
	struct cost cost = { .megabytes = write_recording(fill, size), .seconds = 1e9 };

	for (int i = 0; i < TRIES; i++) {
		struct rusage usage = run(arguments);
		struct timeval time;

		timeradd(&usage.ru_utime, &usage.ru_stime, &time);
		cost.seconds = MIN(cost.seconds, time.tv_sec + time.tv_usec / 1e6);
		cost.peak_mib = MAX(cost.peak_mib, usage.ru_maxrss / 1024.0);
	}
	return cost;
}

static void compare(const char *label, const char *arguments, fill_fn fill, u64 size)
{
	struct cost small = measure(arguments, fill, size);
	struct cost large = measure(arguments, fill, 10 * size);

	printf("%-18s %4.0f %4.0f   %6.3f %6.3f %5.1f   %5.1f %5.1f %5.2f\n", label,
	       small.megabytes, large.megabytes, small.seconds, large.seconds,
	       large.seconds / small.seconds, small.peak_mib, large.peak_mib,
	       large.peak_mib / small.peak_mib);
}

int main(int argc, char **argv)
{
	if (argc != 3)
		error(2, 0, "usage: reader PMU_USER FILE");
	pmu_user = argv[1];
	path = argv[2];
	printf("%-18s %9s   %19s   %17s\n", "pmu-user", "MB", "CPU seconds, ratio",
	       "peak MiB, ratio");
	compare("dump --summary", "dump --summary", fill_samples, 50);
	compare("the same, --sort", "dump --summary --sort", fill_samples, 50);
	compare("dump --json", "dump --json", fill_samples, 3);
	compare("export, bolt", "export -q --format bolt --binary \"$0\" -o -", fill_samples, 10);
	compare("export, profgen", "export -q --format profgen --binary \"$0\" -o -", fill_samples,
		3);
	compare("validate, mappings", "validate", fill_mappings, 50000);
	compare("validate, forks", "validate", fill_forks, 2000);
	return 0;
}

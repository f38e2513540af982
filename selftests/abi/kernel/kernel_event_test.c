// SPDX-License-Identifier: GPL-2.0
/*
 * Who gets windows in the kernel, and that nobody else gets anything of them.
 *
 * x86 only: no other architecture has windows in the kernel
 */
#include <sys/ioctl.h>

#include <kselftest_harness.h>

#include "selftests/abi/known_run.h"

#define PARANOID	"/proc/sys/kernel/perf_event_paranoid"
#define USER		PERF_SAMPLE_BRANCH_USER
#define KERNEL		PERF_SAMPLE_BRANCH_KERNEL
#define SAMPLES		40

struct seen {
	unsigned int ticks[2], stacks[2];	/* of user mode, and of the kernel */
	unsigned int kernel_words;		/* in samples of user mode */
	unsigned int crossings, addresses;
};

static struct perf_event_attr both_modes(__u64 levels)
{
	struct perf_event_attr attr = kernel_attr(NS_PER_MS);

	attr.exclude_user = 0;
	attr.sample_type |= PERF_SAMPLE_ADDR;
	attr.branch_sample_type = PERF_SAMPLE_BRANCH_ANY | levels;
	return attr;
}

static void note(struct seen *seen, const struct sample *sample)
{
	bool kernel = (sample->misc & PERF_RECORD_MISC_CPUMODE_MASK) == PERF_RECORD_MISC_KERNEL;

	seen->ticks[kernel]++;
	seen->stacks[kernel] += sample->nr_branches > 0;
	seen->addresses += kernel && sample->addr;
	for (__u64 i = 0; i < sample->nr_branches; i++)
		seen->crossings += in_kernel(sample->branches[i].from) != kernel ||
				   in_kernel(sample->branches[i].to) != kernel;
	for (__u64 i = 0; !kernel && i < sample->nr_callchain; i++)
		seen->kernel_words += in_kernel(sample->callchain[i]) &&
				      sample->callchain[i] < PERF_CONTEXT_MAX;
	seen->kernel_words += !kernel && (in_kernel(sample->ip) || in_kernel(sample->addr));
}

static struct seen record(const struct perf_event_attr *attr)
{
	static struct ring ring;
	struct seen seen = {};
	struct sample sample;

	errno = -ring_map(&ring, perf_open_self(attr), 64);
	if (errno)
		err(1, "cannot open the event");
	while (seen.ticks[0] < SAMPLES || (!attr->exclude_kernel && seen.ticks[1] < SAMPLES)) {
		spin_ms(5);
		for (int i = 0; i < 500; i++)
			access("/proc/self/fd/0", F_OK);
		while (ring_next_sample(&ring, attr, &sample))
			note(&seen, &sample);
	}
	ring_unmap(&ring);
	close(ring.fd);
	return seen;
}

static int refusal(struct perf_event_attr attr)
{
	int fd = perf_open_self(&attr);

	return fd < 0 ? -fd : close(fd);
}

static char paranoid[8];

static __attribute__((constructor)) void remember(void)
{
	FILE *file = fopen(PARANOID, "r");

	if (!file || !fgets(paranoid, sizeof(paranoid), file))
		err(1, PARANOID);
	fclose(file);
}

static __attribute__((destructor)) void leave_as_found(void)
{
	if (getuid())
		return;
	set_kernel_windows("0");
	write_file(PARANOID, paranoid);
}

TEST(without_the_parameter_nothing_changes)
{
	struct perf_event_attr attr = both_modes(USER | KERNEL);
	struct seen seen = record(&attr);

	EXPECT_GT(seen.stacks[0], 0);
	EXPECT_EQ(seen.stacks[1], 0);
	EXPECT_EQ(refusal(both_modes(KERNEL)), EOPNOTSUPP);
	EXPECT_EQ(write_file("/sys/module/pmu_ext/parameters/kernel_windows", "2"), -EINVAL);
}

TEST(each_level_of_the_filter_gives_the_stacks_of_its_mode)
{
	static const __u64 levels[] = { USER, KERNEL, USER | KERNEL, 0 };

	set_kernel_windows("1");
	for (unsigned int i = 0; i < ARRAY_SIZE(levels); i++) {
		struct perf_event_attr attr = both_modes(levels[i]);
		struct seen seen = record(&attr);

		EXPECT_EQ(seen.stacks[0] > 0, levels[i] != KERNEL);
		EXPECT_EQ(seen.stacks[1] > 0, levels[i] != USER);
		EXPECT_EQ(seen.crossings + seen.kernel_words + seen.addresses, 0);
	}
}

TEST(an_event_that_excludes_the_kernel_gets_nothing_of_it)
{
	struct perf_event_attr attr = both_modes(USER | KERNEL), beside = both_modes(KERNEL);
	struct recorder neighbour;
	struct seen seen;

	set_kernel_windows("1");
	ASSERT_EQ(recorder_open(&neighbour, &beside, 0, -1), 0);
	attr.exclude_kernel = 1;
	seen = record(&attr);
	recorder_close(&neighbour);
	EXPECT_GT(seen.stacks[0], 0);
	EXPECT_EQ(seen.ticks[1] + seen.crossings + seen.kernel_words, 0);

	attr.branch_sample_type &= ~USER;
	EXPECT_EQ(refusal(attr), EOPNOTSUPP);
}

/* Such a user may sample the kernel, and its perf record -b has always worked. */
TEST(a_lenient_paranoia_is_not_enough)
{
	struct perf_event_attr attr = both_modes(0);
	struct seen seen;

	set_kernel_windows("1");
	ASSERT_EQ(write_file(PARANOID, "-1"), 0);
	become_nobody();
	EXPECT_EQ(refusal(both_modes(KERNEL)), EACCES);
	seen = record(&attr);
	EXPECT_GT(seen.stacks[0], 0);
	EXPECT_EQ(seen.stacks[1], 0);
}

TEST(their_memory_is_held_only_while_an_event_needs_it)
{
	struct perf_event_attr user = both_modes(USER), kernel = both_modes(KERNEL);
	struct module_state without, with;
	struct recorder first, second;

	set_kernel_windows("1");
	ASSERT_TRUE(module_idle());
	ASSERT_EQ(recorder_open(&first, &user, 0, -1), 0);
	module_read(&without);
	ASSERT_EQ(recorder_open(&second, &kernel, 0, -1), 0);
	module_read(&with);
	EXPECT_GT(with.bytes_per_cpu, without.bytes_per_cpu);
	EXPECT_LT(with.bytes_per_cpu, 1 << 20);
	printf("# KiB for each CPU: %llu, and %llu with windows in the kernel\n",
	       without.bytes_per_cpu >> 10, with.bytes_per_cpu >> 10);
	fflush(stdout);
	recorder_close(&first);
	recorder_close(&second);
	EXPECT_TRUE(module_idle());
}

TEST_HARNESS_MAIN

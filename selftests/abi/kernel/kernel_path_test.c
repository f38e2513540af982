// SPDX-License-Identifier: GPL-2.0
/*
 * Windows in a test module: each follows its path, and ends at its obstacles for their reason.
 *
 * x86 only: no other architecture has windows in the kernel
 * guest: default
 * guest: --vendor intel --param dropin=2
 */
#include <asm/perf_regs.h>
#include <sys/ioctl.h>

#include <kselftest_harness.h>

#include "kmod/lib/perf_abi.h"
#include "selftests/abi/known_run.h"

#define WINDOWS		60
/* Of the turn's number, among the registers of recording_attr(). */
#define TURN_REG	PERF_REG_X86_DI

struct trial {
	struct perf_event_attr attr;
	struct known_run run;
	void (*note)(struct trial *trial, const struct sample *sample);

	unsigned int windows;		/* with a mark */
	unsigned int wrong;
	unsigned int at_mark, whole_chains;
	unsigned int marks[NR_MARKS];
	__u64 types, privs;		/* a bit for each that was seen */
	__u64 stops[PMU_EXT_NR_STOPS], late;
};

static struct known_run facts = { .scene = SCENE_PATH, .turns = 2 };

static void prepare(void)
{
	known_path_load();
	set_kernel_windows("1");
	known_run(&facts);
}

static __attribute__((destructor)) void leave_as_found(void)
{
	set_kernel_windows("0");
}

static int mark_at(__u64 addr)
{
	for (int mark = 0; mark < NR_MARKS; mark++) {
		if (addr == facts.marks[mark])
			return mark;
	}
	return -1;
}

/* Whether the marks of a stack, newest first, are a stretch of the path. */
static bool follows_path(const int *marks, unsigned int count)
{
	static const int cycle[] = {
		MARK_TURN, MARK_IRQS_OFF, MARK_EVEN, MARK_USER,
		MARK_TURN, MARK_IRQS_OFF, MARK_ODD, MARK_USER,
	};

	for (unsigned int start = 0; start < ARRAY_SIZE(cycle); start++) {
		unsigned int i = 0;

		while (i < count && marks[count - 1 - i] == cycle[(start + i) % ARRAY_SIZE(cycle)])
			i++;
		if (i == count)
			return true;
	}
	return false;
}

/* The mark's callers, then the system call. The kernel cannot unwind from within some thunks. */
static void note_chain(struct trial *trial, const struct sample *sample, int mark)
{
	const __u64 *chain = sample->callchain, *callers = facts.callers[mark];
	__u64 at = 2;

	trial->wrong += sample->nr_callchain < 2 || chain[0] != PERF_CONTEXT_KERNEL ||
			chain[1] != sample->ip;
	for (; at < sample->nr_callchain && chain[at] != PERF_CONTEXT_USER; at++, callers++) {
		if (chain[at] == *callers)
			continue;
		fprintf(stderr, "# frame %llu is %llx, not %llx\n", at, chain[at], *callers);
		trial->wrong++;
		return;
	}
	trial->wrong += at + 1 >= sample->nr_callchain || in_kernel(chain[at + 1]);
	trial->whole_chains += !*callers;
}

static unsigned int note_marks(struct trial *trial, const struct sample *sample, int *marks)
{
	unsigned int count = 0;

	for (__u64 i = 0; i < sample->nr_branches; i++) {
		const struct perf_branch_entry *entry = &sample->branches[i];
		int mark = mark_at(entry->to);

		trial->wrong += !in_kernel(entry->from) || !in_kernel(entry->to);
		trial->types |= 1ULL << entry->type;
		trial->privs |= 1ULL << PERF_NEWER(entry)->priv;
		if (mark >= 0) {
			marks[count++] = mark;
			trial->marks[mark]++;
		}
	}
	trial->windows += count > 0;
	return count;
}

static void note_path(struct trial *trial, const struct sample *sample)
{
	int marks[PMU_EXT_LBR_MAX_DEPTH], mark = mark_at(sample->ip);
	unsigned int count = note_marks(trial, sample, marks);

	trial->wrong += !follows_path(marks, count);
	if (mark < 0 || !count)
		return;
	trial->at_mark++;
	note_chain(trial, sample, mark);
	if (mark == MARK_EVEN || mark == MARK_ODD)
		trial->wrong += sample->intr_regs[TURN_REG] % 2 != (mark == MARK_ODD);
}

static void note_any(struct trial *trial, const struct sample *sample)
{
	int marks[PMU_EXT_LBR_MAX_DEPTH];

	note_marks(trial, sample, marks);
}

/* A window may begin just after the obstacle, but must not pass it. */
static void note_obstacle(struct trial *trial, const struct sample *sample)
{
	int marks[PMU_EXT_LBR_MAX_DEPTH];
	unsigned int count = note_marks(trial, sample, marks);

	for (unsigned int i = 0; i + 1 < count; i++)
		trial->wrong += marks[i] == MARK_PAST;
}

static void record(struct trial *trial, unsigned int windows)
{
	unsigned int wanted = trial->windows + windows;
	struct module_state before, after;
	static struct ring ring;
	struct sample sample;

	trial->attr.disabled = 1;
	errno = -ring_map(&ring, perf_open_self(&trial->attr), 128);
	if (errno)
		err(1, "cannot open the event");
	module_read(&before);
	while (trial->windows < wanted) {
		ioctl(ring.fd, PERF_EVENT_IOC_ENABLE, 0);
		known_run(&trial->run);
		ioctl(ring.fd, PERF_EVENT_IOC_DISABLE, 0);
		while (ring_next_sample(&ring, &trial->attr, &sample))
			trial->note(trial, &sample);
	}
	module_read(&after);
	for (int stop = 0; stop < PMU_EXT_NR_STOPS; stop++)
		trial->stops[stop] += after.pmus[LBR].stops[stop] - before.pmus[LBR].stops[stop];
	trial->late += after.pmus[LBR].late - before.pmus[LBR].late;
	ring_unmap(&ring);
	close(ring.fd);
}

static struct trial trial_of(enum known_scene scene, unsigned int turns,
			     void (*note)(struct trial *trial, const struct sample *sample))
{
	return (struct trial){ kernel_attr(NS_PER_MS), { scene, turns }, note };
}

TEST(the_checks_fail_on_a_wrong_path)
{
	const int odd_twice[] = { MARK_ODD, MARK_IRQS_OFF, MARK_TURN, MARK_USER, MARK_ODD };

	EXPECT_TRUE(follows_path((int []){ MARK_TURN, MARK_USER, MARK_ODD }, 3));
	EXPECT_FALSE(follows_path((int []){ MARK_TURN, MARK_ODD }, 2));
	EXPECT_FALSE(follows_path((int []){ MARK_WRONG }, 1));
	EXPECT_FALSE(follows_path(odd_twice, ARRAY_SIZE(odd_twice)));
}

FIXTURE(path) {};
FIXTURE_SETUP(path) { prepare(); }
FIXTURE_TEARDOWN(path) {}

TEST_F_TIMEOUT(path, every_window_follows_the_path, 200)
{
	struct trial trial = trial_of(SCENE_PATH, 20000, note_path);

	PMU_EXT_TERM_SET(&trial.attr, PMU_EXT_LBR_DEPTH, PMU_EXT_LBR_MAX_DEPTH);
	record(&trial, 3 * WINDOWS);
	EXPECT_EQ(trial.wrong, 0);
	EXPECT_EQ(trial.run.wrong_turns, 0);
	/* They run through the whole of a turn, not just as far as its first lock. */
	EXPECT_GT(trial.marks[MARK_USER], trial.windows / 2);
	EXPECT_GT(trial.stops[PMU_EXT_STOP_ENOUGH], trial.windows * 9 / 10);
	EXPECT_GT(trial.late, 0);
}

TEST_F_TIMEOUT(path, registers_and_call_chains_are_those_of_the_end, 200)
{
	struct trial trial = trial_of(SCENE_PATH, 20000, note_path);

	/* Ticks favour a few places, so that one depth might never end at a mark. */
	for (int depth = 20; trial.at_mark < WINDOWS; depth = 20 + (depth + 1) % 13) {
		trial.attr.config = 0;
		PMU_EXT_TERM_SET(&trial.attr, PMU_EXT_LBR_DEPTH, depth);
		record(&trial, 10);
	}
	EXPECT_EQ(trial.wrong, 0);
	EXPECT_GT(trial.whole_chains, trial.at_mark * 3 / 4);
}

TEST_F_TIMEOUT(path, every_model_and_balance_follow_it_too, 200)
{
	for (int model = 0; model < PMU_EXT_LBR_NR_MODELS; model++) {
		struct trial trial = trial_of(SCENE_PATH, 5000, note_path);

		PMU_EXT_TERM_SET(&trial.attr, PMU_EXT_LBR_MODEL, model);
		PMU_EXT_TERM_SET(&trial.attr, PMU_EXT_LBR_BALANCE, !model);
		record(&trial, 10);
		EXPECT_EQ(trial.wrong, 0);
	}
}

TEST_F_TIMEOUT(path, filters_keep_their_types_at_the_kernels_level, 200)
{
	static const struct {
		__u64 filter, types;
	} cases[] = {
		{ PERF_SAMPLE_BRANCH_CALL, 1 << PERF_BR_CALL },
		{ PERF_SAMPLE_BRANCH_ANY_CALL, 1 << PERF_BR_CALL | 1 << PERF_BR_IND_CALL },
		{ PERF_SAMPLE_BRANCH_CALL | PERF_SAMPLE_BRANCH_ANY_RETURN,
		  1 << PERF_BR_CALL | 1 << PERF_BR_RET },
		{ PERF_SAMPLE_BRANCH_CALL | PERF_SAMPLE_BRANCH_COND,
		  1 << PERF_BR_CALL | 1 << PERF_BR_COND },
	};

	for (unsigned int i = 0; i < ARRAY_SIZE(cases); i++) {
		struct trial trial = trial_of(SCENE_PATH, 5000, note_any);
		struct perf_event_attr with_priv;

		trial.attr.branch_sample_type = cases[i].filter | PERF_SAMPLE_BRANCH_KERNEL |
						PERF_SAMPLE_BRANCH_TYPE_SAVE;
		with_priv = trial.attr;
		with_priv.branch_sample_type |= PERF_SAMPLE_BRANCH_PRIV_SAVE;
		if (kernel_knows(&with_priv))
			trial.attr = with_priv;
		record(&trial, 10);
		EXPECT_EQ(trial.wrong + trial.marks[MARK_WRONG], 0);
		/* With retpolines there are no indirect calls. */
		EXPECT_EQ(trial.types | (cases[i].types & 1 << PERF_BR_IND_CALL), cases[i].types);
		EXPECT_EQ(trial.privs, kernel_knows(&with_priv) ? 1 << PERF_BR_PRIV_KERNEL : 1);
	}
}

FIXTURE(obstacle) {};
FIXTURE_SETUP(obstacle) { prepare(); }
FIXTURE_TEARDOWN(obstacle) {}

FIXTURE_VARIANT(obstacle)
{
	enum known_scene scene;
	enum pmu_ext_stop stop;
	unsigned int turns;
};

FIXTURE_VARIANT_ADD(obstacle, registers) { SCENE_REGISTERS, PMU_EXT_STOP_DEVICE, 2000 };
FIXTURE_VARIANT_ADD(obstacle, cached_device) { SCENE_CACHED_DEVICE, PMU_EXT_STOP_DEVICE, 2000 };
FIXTURE_VARIANT_ADD(obstacle, uncached_ram) { SCENE_UNCACHED_RAM, PMU_EXT_STOP_DEVICE, 2000 };
FIXTURE_VARIANT_ADD(obstacle, msr) { SCENE_MSR, PMU_EXT_STOP_PRIVILEGED, 100000 };
FIXTURE_VARIANT_ADD(obstacle, spin) { SCENE_SPIN, PMU_EXT_STOP_SPINNING, 20000 };
FIXTURE_VARIANT_ADD(obstacle, dead_stack) { SCENE_DEAD_STACK, PMU_EXT_STOP_UNKNOWN_VALUE, 100000 };
FIXTURE_VARIANT_ADD(obstacle, guard_page) { SCENE_GUARD_PAGE, PMU_EXT_STOP_PAGE_ABSENT, 2000 };

TEST_F_TIMEOUT(obstacle, ends_the_window_unread, 200)
{
	struct trial trial = trial_of(variant->scene, variant->turns, note_obstacle);

	PMU_EXT_TERM_SET(&trial.attr, PMU_EXT_LBR_DEPTH, PMU_EXT_LBR_MAX_DEPTH);
	record(&trial, WINDOWS);
	EXPECT_EQ(trial.wrong, 0);
	EXPECT_GT(trial.stops[variant->stop], trial.windows / 2);
	if (variant->stop != PMU_EXT_STOP_DEVICE)
		return;

	EXPECT_GE(trial.run.own_reads, variant->turns);
	EXPECT_EQ(trial.run.other_reads, 0);
	trial.run.plant_read = 1;
	known_run(&trial.run);
	EXPECT_EQ(trial.run.other_reads, 1);
}

TEST_HARNESS_MAIN

// SPDX-License-Identifier: GPL-2.0
/* ext_lbr: samples with branch stacks. */
#include <linux/random.h>

#include "kmod/lib/branch/first_stack.h"
#include "kmod/lib/mix.h"
#include "kmod/pmu.h"

/*
 * Ticks pile up where interrupts come back on, and would make the code there look hot. With
 * no window at all it would look cold, which costs an optimiser more.
 */
#define LATE_TICKS_PER_WINDOW	8

struct lbr_event {
	struct ext_event ext;
	struct sample_request user, kernel;	/* for the windows of each mode */
	struct first_stack first_stack;
};

static_assert(offsetof(struct sample_branches, entries) == sizeof(struct perf_branch_stack));

static struct lbr_event *lbr_event_of(struct ext_event *ext)
{
	return container_of(ext, struct lbr_event, ext);
}

static bool lbr_claims_cycles(const struct perf_event_attr *attr)
{
	return attr->sample_type & PERF_SAMPLE_BRANCH_STACK;
}

static int read_request(struct sample_request *request, const struct perf_event_attr *attr)
{
	int err = sample_request_lbr(request, attr);
	int budget;

	if (err)
		return err;

	budget = ext_budget(PMU_EXT_TERM_GET(attr, PMU_EXT_LBR_BUDGET), request->branches.budget);
	if (budget < 0)
		return budget;
	request->branches.budget = budget;
	request->salt = get_random_u64();
	return 0;
}

static int read_kernel_request(struct sample_request *request, const struct perf_event_attr *event)
{
	struct perf_event_attr attr = *event;

	if (!(attr.sample_type & PERF_SAMPLE_BRANCH_STACK) || attr.exclude_kernel ||
	    !(attr.branch_sample_type & PERF_SAMPLE_BRANCH_KERNEL))
		return -EOPNOTSUPP;
	attr.branch_sample_type &= ~PERF_SAMPLE_BRANCH_USER;
	return ext_may_run_kernel() ?: read_request(request, &attr);
}

static int lbr_init(struct ext_event *ext)
{
	const struct perf_event_attr *attr = &ext->event->attr;
	struct lbr_event *lbr = lbr_event_of(ext);
	int err = read_request(&lbr->user, attr);

	if (err)
		return err;

	/* A plain -b asks for the kernel too, and must go on working for those who get none. */
	err = read_kernel_request(&lbr->kernel, attr);
	ext->kernel_windows = !err;
	return lbr_is_for_kernel(attr) ? err : 0;
}

/* False for a tick that is dropped. One that is kept stands for the time of those. */
static bool admit_kernel_tick(struct lbr_event *lbr, struct ext_tick *tick)
{
	enum ext_kernel_tick kind = ext_kernel_tick_kind(&tick->regs);

	tick->has_window = kind != EXT_KERNEL_TICK_NO_WINDOW;
	if (kind != EXT_KERNEL_TICK_LATE)
		return true;
	tick->data.period *= LATE_TICKS_PER_WINDOW;
	/* Not in turn, which would favour the first of a short task, or a loop's own rhythm. */
	return !(mix64(lbr->kernel.salt + tick->interrupt_start) % LATE_TICKS_PER_WINDOW);
}

static void lbr_tick(struct ext_event *ext, struct ext_tick *tick)
{
	struct sample_branches *branches = &tick->sample.branches;
	struct lbr_event *lbr = lbr_event_of(ext);
	u32 pid = current->flags & PF_KTHREAD ? 0 : current->tgid;
	bool in_user = user_mode(&tick->regs);
	/* 32-bit code has no first stack to wait for. */
	bool waits = lbr->user.branches.every_kind && (tick->has_window || !in_user);

	if (!has_branch_stack(ext->event)) {
		ext_sample_emit(tick);
		return;
	}
	if (in_user) {
		tick->has_window &= !lbr_is_for_kernel(&ext->event->attr);
	} else if (ext->kernel_windows && !admit_kernel_tick(lbr, tick)) {
		this_cpu_inc(ext_lbr_driver.counters->late);
		return;
	}

	ext_sample_take(tick, in_user ? &lbr->user : &lbr->kernel);
	if (waits && !first_stack_admits(&lbr->first_stack, pid, in_user, branches->nr)) {
		this_cpu_inc(ext_lbr_driver.counters->stackless);
		return;
	}
	/* Even an empty stack is ours to supply: perf's own lacks the index word. */
	compat_sample_branches(&tick->data, ext->event, (void *)branches);
	ext_sample_emit(tick);
}

static struct attribute *lbr_caps[] = {
	EXT_TEXT("branches", __stringify(PMU_EXT_LBR_MAX_DEPTH)),
	NULL
};

static const struct attribute_group *lbr_groups[] = {
	&ext_lbr_driver.format.group,
	&ext_lbr_driver.events.group,
	&(const struct attribute_group){ .name = "caps", .attrs = lbr_caps },
	NULL
};

static struct ext_pmu lbr_pmu = {
	.name = "ext_lbr",
	.pmu.attr_groups = lbr_groups,
};

struct ext_driver ext_lbr_driver = {
	.pmus = &lbr_pmu,
	.nr_pmus = 1,
	.terms = lbr_terms,
	.event_size = sizeof(struct lbr_event),
	.claims_cycles = lbr_claims_cycles,
	.init = lbr_init,
	.tick = lbr_tick,
};

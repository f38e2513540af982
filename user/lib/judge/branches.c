// SPDX-License-Identifier: GPL-2.0
/* Checks a branch stack, from its oldest entry to the sample's ip. */
#include "kmod/lib/perf_abi.h"
#include "user/lib/judge/case.h"

#define MAX_OPEN_CALLS	64
/* With these, hardware leaves out branches that cannot be told from the code. */
#define GAPPY_FILTERS	(PERF_SAMPLE_BRANCH_CALL_STACK | PERF_SAMPLE_BRANCH_ABORT_TX | \
			 PERF_SAMPLE_BRANCH_IN_TX | PERF_SAMPLE_BRANCH_NO_TX)

struct walk {
	struct judge *judge;
	u64 filter;
	unsigned int classes;		/* that the filter asks for */
	const struct perf_branch_entry *entry;
	struct site source;
	/* Return addresses of the calls since which every run has been checked. */
	u64 open_calls[MAX_OPEN_CALLS];
	unsigned int nr_open_calls;
};

static void show_entry(struct walk *walk, struct judge_fault *fault)
{
	judge_show(walk->judge, fault, "from", walk->entry->from);
	judge_show(walk->judge, fault, "to", walk->entry->to);
}

/* Why an entry of real hardware describes no instruction that ran, if so. */
static enum judge_reason excuse(const struct judge *judge, const struct perf_branch_entry *entry)
{
	if (judge->from_engine)
		return REASON_NONE;
	if (!entry->from || !entry->to)
		return REASON_EMPTY;
	if (PERF_NEWER(entry)->spec == PERF_BR_SPEC_WRONG_PATH)
		return REASON_SPECULATIVE;
	return entry->abort ? REASON_INTERRUPT : REASON_NONE;
}

static bool is_interrupt(const struct walk *walk)
{
	unsigned int class = walk->source.insn.class;

	return !walk->judge->from_engine && is_kernel_address(walk->entry->to) &&
	       class != INSN_SYSCALL && class != INSN_INT;
}

static bool wants_level(const struct walk *walk, bool kernel)
{
	const struct perf_event_attr *attr = walk->judge->event->attr;
	u64 level = kernel ? PERF_SAMPLE_BRANCH_KERNEL : PERF_SAMPLE_BRANCH_USER;

	if (walk->filter & PERF_SAMPLE_BRANCH_PLM_ALL)
		return walk->filter & level;
	return kernel ? !attr->exclude_kernel : !attr->exclude_user;
}

/* What is wrong whatever the code is, or NULL. */
static const char *level_fault(const struct walk *walk)
{
	const struct perf_branch_entry *entry = walk->entry;
	const struct judge *judge = walk->judge;
	bool kernel = is_kernel_address(entry->to);

	if (judge_is_kernel_window(judge)) {
		if (!kernel || !is_kernel_address(entry->from))
			return "a user address, but the window ran in the kernel";
	} else if (judge->from_engine && (kernel || is_kernel_address(entry->from))) {
		return "a kernel address, but the window ran in user mode";
	}
	if (!judge->machine || judge->machine->narrow || wants_level(walk, kernel))
		return NULL;
	return kernel ? "a branch into the kernel, which the filter leaves out" :
			"a branch in user mode, which the filter leaves out";
}

static void check_class(struct walk *walk)
{
	enum insn_class class = walk->source.insn.class;

	if (walk->classes & BIT(class))
		judge_right(walk->judge, CHECK_CLASS);
	else
		show_entry(walk, judge_wrong(walk->judge, CHECK_CLASS,
					     "%s, which the filter leaves out",
					     insn_class_text(class)));
}

static bool has_type(const struct walk *walk)
{
	return walk->entry->type || PERF_NEWER(walk->entry)->priv ||
	       (walk->filter & PERF_SAMPLE_BRANCH_TYPE_SAVE);
}

static void check_type(struct walk *walk)
{
	const struct perf_branch_entry *entry = walk->entry;
	unsigned int level = is_kernel_address(entry->to) ? PERF_BR_PRIV_KERNEL : PERF_BR_PRIV_USER;
	unsigned int type = insn_class_type(walk->source.insn.class);
	struct judge *judge = walk->judge;
	bool promised = judge->from_engine && (walk->filter & PERF_SAMPLE_BRANCH_TYPE_SAVE);

	if (PERF_NEWER(entry)->priv && PERF_NEWER(entry)->priv != level)
		show_entry(walk, judge_wrong(judge, CHECK_TYPE, "privilege level %u, not %u",
					     (unsigned int)PERF_NEWER(entry)->priv, level));
	else if (entry->type == type)
		judge_right(judge, CHECK_TYPE);
	else if (!entry->type && !promised)
		judge_unchecked(judge, CHECK_TYPE, REASON_NOT_REPORTED);
	else
		show_entry(walk, judge_wrong(judge, CHECK_TYPE, "type %u, but %s has type %u",
					     (unsigned int)entry->type,
					     insn_class_text(walk->source.insn.class), type));
}

static void check_indirect_target(struct walk *walk)
{
	struct site target = judge_site(walk->judge, walk->entry->to);

	if (!target.obstacle.reason && target.insn.class == INSN_INVALID)
		show_entry(walk, judge_wrong(walk->judge, CHECK_TARGET,
					     "the target is no instruction"));
	else
		judge_unchecked(walk->judge, CHECK_TARGET, REASON_INDIRECT);
}

/* Signal handlers and coroutines return to where no call was, so it takes the call to convict. */
static void check_return(struct walk *walk)
{
	u64 expected = walk->nr_open_calls ? walk->open_calls[--walk->nr_open_calls] : 0;
	struct judge *judge = walk->judge;
	u64 to = walk->entry->to;

	if (expected && to == expected) {
		judge_right(judge, CHECK_TARGET);
		return;
	}
	walk->nr_open_calls = 0;
	if (judge_follows_call(judge, to))
		judge_right(judge, CHECK_TARGET);
	else if (expected && !walk->source.insn.redirects_return &&
		 !judge_site(judge, to).obstacle.reason)
		show_entry(walk, judge_wrong(judge, CHECK_TARGET,
					     "its call leaves a return to %#llx", expected));
	else
		check_indirect_target(walk);
}

static void check_target(struct walk *walk)
{
	const struct insn *insn = &walk->source.insn;
	u64 from = walk->entry->from;

	if (insn->class == INSN_RETURN)
		check_return(walk);
	else if (!(BIT(insn->class) & INSN_DIRECT))
		check_indirect_target(walk);
	else if (walk->entry->to == insn_target(insn, from))
		judge_right(walk->judge, CHECK_TARGET);
	else
		show_entry(walk, judge_wrong(walk->judge, CHECK_TARGET, "the branch goes to %#llx",
					     insn_target(insn, from)));

	if (insn->class != INSN_CALL && insn->class != INSN_IND_CALL)
		return;
	walk->nr_open_calls %= MAX_OPEN_CALLS;
	walk->open_calls[walk->nr_open_calls++] = from + insn->len;
}

/* Counts the checks of an entry that come after its source's as not made. */
static void pass_over(struct walk *walk, struct obstacle obstacle)
{
	judge_blocked(walk->judge, CHECK_TARGET, obstacle);
	judge_blocked(walk->judge, CHECK_CLASS, obstacle);
	if (has_type(walk))
		judge_blocked(walk->judge, CHECK_TYPE, obstacle);
	walk->nr_open_calls = 0;
}

/* What Linux puts in the place of a static key's jump, or of a tracer's call, that is off. */
static bool is_patched_out(const struct site *site)
{
	static const u8 short_nop[] = { 0x66, 0x90 }, long_nop[] = { 0x0f, 0x1f, 0x44, 0, 0 };
	size_t len = site->insn.len;

	return is_kernel_address(site->addr) &&
	       ((len == sizeof(short_nop) && !memcmp(site->code.bytes, short_nop, len)) ||
		(len == sizeof(long_nop) && !memcmp(site->code.bytes, long_nop, len)));
}

static void check_entry(struct walk *walk)
{
	struct judge *judge = walk->judge;
	struct obstacle obstacle = { .reason = excuse(judge, walk->entry) };
	const char *fault = obstacle.reason ? NULL : level_fault(walk);

	walk->source = judge_site(judge, walk->entry->from);
	if (!obstacle.reason)
		obstacle = walk->source.obstacle;
	if (!obstacle.reason && is_interrupt(walk))
		obstacle.reason = REASON_INTERRUPT;
	if (!obstacle.reason && is_patched_out(&walk->source))
		obstacle.reason = REASON_PATCHED;

	if (fault) {
		show_entry(walk, judge_wrong(judge, CHECK_SOURCE, "%s", fault));
		pass_over(walk, (struct obstacle){ .reason = REASON_AFTER_FAULT });
	} else if (obstacle.reason) {
		judge_blocked(judge, CHECK_SOURCE, obstacle);
		pass_over(walk, obstacle);
	} else if (!(BIT(walk->source.insn.class) & INSN_BRANCHES)) {
		show_entry(walk, judge_wrong(judge, CHECK_SOURCE, "the source is not a branch"));
		pass_over(walk, (struct obstacle){ .reason = REASON_AFTER_FAULT });
	} else {
		judge_right(judge, CHECK_SOURCE);
		check_target(walk);
		check_class(walk);
		if (has_type(walk))
			check_type(walk);
	}
}

static struct path unchecked_path(enum judge_reason reason)
{
	return (struct path){ .verdict = VERDICT_UNCHECKED, .obstacle.reason = reason };
}

static struct path path_after(struct walk *walk, const struct perf_branch_entry *entry, u64 goal)
{
	struct judge *judge = walk->judge;
	enum judge_reason reason = excuse(judge, entry);
	struct path_query query = {
		.start = entry->to,
		.goal = goal,
		.recorded = walk->classes,
		.passes_kernel = !judge->from_engine,
	};

	if (!reason && !judge->from_engine && (walk->filter & GAPPY_FILTERS))
		reason = REASON_FILTERED;
	/* The entry into the kernel need not be recorded, though the way out is. */
	if (!reason && !judge->from_engine && is_kernel_address(goal))
		reason = (enum judge_reason)IMAGE_KERNEL;
	return reason ? unchecked_path(reason) : judge_path(judge, &query);
}

static void count_path(struct judge *judge, enum judge_check check, const struct path *path,
		       u64 start, u64 goal)
{
	struct judge_fault *fault;

	if (path->verdict == VERDICT_RIGHT) {
		judge_right(judge, check);
		return;
	}
	if (path->verdict == VERDICT_UNCHECKED) {
		judge_blocked(judge, check, path->obstacle);
		return;
	}
	fault = judge_wrong(judge, check, "the code does not lead from %s",
			    check == CHECK_IP ? "the newest target to the ip" :
						"the previous target to this source");
	judge_show(judge, fault, "start", start);
	judge_show(judge, fault, "ends", path->blocker);
	judge_show(judge, fault, check == CHECK_IP ? "ip" : "from", goal);
}

/* Skylake and its successors often give the newest branch twice. */
static bool is_repeat(const struct walk *walk, const struct perf_branch_entry *older)
{
	return !walk->judge->from_engine && !walk->judge->entry &&
	       walk->entry->from == older->from && walk->entry->to == older->to;
}

static void check_run(struct walk *walk, const struct perf_branch_entry *older)
{
	enum judge_reason reason = excuse(walk->judge, walk->entry);
	u64 goal = walk->entry->from;
	struct path path = reason ? unchecked_path(reason) : path_after(walk, older, goal);

	if (path.verdict == VERDICT_WRONG && is_repeat(walk, older))
		path = unchecked_path(REASON_REPEATED);
	count_path(walk->judge, CHECK_RUN, &path, older->to, goal);
	if (path.verdict != VERDICT_RIGHT || path.redirects_return ||
	    walk->classes != INSN_BRANCHES)
		walk->nr_open_calls = 0;
}

static void check_ip(struct walk *walk)
{
	struct judge *judge = walk->judge;
	const struct perf_sample *sample = judge->sample;
	struct path path;

	if (!sample->nr_branches) {
		judge_unchecked(judge, CHECK_IP, REASON_EMPTY);
		return;
	}
	path = path_after(walk, sample->branches, sample->ip);
	if (path.verdict == VERDICT_WRONG && !judge->from_engine)
		path = unchecked_path(REASON_SKID);
	count_path(judge, CHECK_IP, &path, sample->branches->to, sample->ip);
}

void judge_branches(struct judge *judge)
{
	const struct perf_sample *sample = judge->sample;
	struct walk walk = { .judge = judge, .filter = judge->event->attr->branch_sample_type };

	if (!(sample->fields & PERF_SAMPLE_BRANCH_STACK))
		return;
	walk.classes = insn_filter_classes(walk.filter);
	for (u64 i = sample->nr_branches; i--;) {
		judge->entry = (long)i;
		walk.entry = &sample->branches[i];
		if (i + 1 < sample->nr_branches)
			check_run(&walk, walk.entry + 1);
		check_entry(&walk);
	}
	judge->entry = -1;
	if (sample->fields & PERF_SAMPLE_IP)
		check_ip(&walk);
}

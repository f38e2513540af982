// SPDX-License-Identifier: GPL-2.0
#include "user/lib/ptrace/clock.h"

#include <stdlib.h>

#include "kmod/lib/mix.h"
#include "user/lib/ptrace/proc.h"

/* Fields of /proc/TID/stat, numbered as in proc(5). */
#define STAT_STATE	3
#define STAT_UTIME	14
#define STAT_STIME	15
#define STAT_PROCESSOR	39

/* Ticks that a thread may be owed. Any paid later would tell of other work. */
#define MAX_BACKLOG	16
/* A thread is brief if it lives for fewer periods than this. */
#define BRIEF_PERIODS	2
/* One that lives for less than this has done little but be born. */
#define BIRTH_NS	60000
/* A look takes about 2 us. On average there is one in this time, at threads of each kind. */
#define HUNTED_LOOK_NS	10000
#define IDLE_LOOK_NS	128000
/* How much dearer a look is that has to open its file. */
#define OPENING_COST	4
#define SOONEST_LOOK_NS	32768
/* For each tick that a sleeper is owed, it gets this many looks while its sleep doubles. */
#define LOOKS_PER_SLEEP	64
#define AMBUSH_LOOKS	32
#define SLEEPY_TICKS	3
#define PAUSE_NS	4000000
/* Fewer missing ticks than this, or than a fiftieth of all, are chance. */
#define TELLING_TICKS	10

/* The CPU time of a thread that is on a CPU lags by up to a jiffy. */
static bool read_run_time(struct traced_clock *clock, u64 *runs)
{
	char text[80], *next;

	if (!traced_file_read(&clock->schedstat_fd, clock->tid, "schedstat", text, sizeof(text)))
		return false;
	clock->cpu_time = strtoull(text, &next, 10);
	next += strspn(next, " ");
	*runs = strtoull(next + strcspn(next, " "), NULL, 10);
	return true;
}

bool traced_clock_is_awake(struct traced_clock *clock)
{
	char text[1024], *name, *field, state;

	traced_file_read(&clock->stat_fd, clock->tid, "stat", text, sizeof(text));
	name = strchr(text, '(');
	field = strrchr(text, ')');
	if (!name || !field || !field[1])
		return false;
	*field = '\0';
	if (strncmp(clock->name, name + 1, TRACED_NAME_SIZE - 1) != 0) {
		strncpy(clock->name, name + 1, TRACED_NAME_SIZE - 1);
		clock->renamed = true;
	}
	field += 2;
	state = *field;
	for (int i = STAT_STATE + 1; i <= STAT_PROCESSOR && (field = strchr(field + 1, ' ')); i++) {
		if (i == STAT_UTIME)
			clock->user_jiffies = strtoull(field, NULL, 10);
		else if (i == STAT_STIME)
			clock->system_jiffies = strtoull(field, NULL, 10);
		else if (i == STAT_PROCESSOR)
			clock->cpu = strtoul(field, NULL, 10);
	}
	return state == 'R';
}

static u64 draw_time(struct traced_pace *pace, u64 most)
{
	return 1 + mix64(++pace->seed) % MAX(most, 1);
}

/* The first tick falls anywhere in a period, so that a thread of any life has its chance. */
static void begin_count(struct traced_clock *clock, u64 now)
{
	struct traced_pace *pace = clock->pace;
	u64 first = draw_time(pace, pace->period);

	clock->advanced = pace->brief.owed >= (s64)pace->period;
	if (clock->advanced) {
		u64 sooner = draw_time(pace, pace->last_brief_life);

		first = MIN(first, sooner);
		pace->brief.owed -= (s64)pace->period;
	} else if (pace->brief.owed <= -(s64)pace->period) {
		first = pace->period;
	}
	clock->counting = true;
	clock->start = clock->cpu_time;
	clock->due = clock->start + first;
	clock->ticks = 0;
	clock->ticked_at = now;
	clock->active_at = now;
	clock->look_at = now + first;
}

static void set_hunted(struct traced_clock *clock, bool hunted)
{
	clock->pace->nr_hunted += hunted - clock->hunted;
	clock->hunted = hunted;
}

/* Ticks in the kernel would have given no samples. */
static void enter(struct traced_account *account, const struct traced_clock *clock, u64 life,
		  s64 owed)
{
	double user = (1.0 + (double)clock->user_jiffies) /
		      (1.0 + (double)(clock->user_jiffies + clock->system_jiffies));

	account->time += (s64)((double)life * user);
	account->owed += (s64)((double)owed * user);
}

static void end_count(struct traced_clock *clock)
{
	struct traced_pace *pace = clock->pace;
	u64 life = clock->cpu_time - clock->start;
	s64 owed = (s64)(life - clock->ticks * pace->period);

	if (!clock->counting)
		return;
	clock->counting = false;
	set_hunted(clock, false);
	pace->time += life;
	if (clock->advanced)
		pace->brief.owed += (s64)pace->period;
	if (life < BIRTH_NS && !clock->ticks)
		return;
	if (life < BRIEF_PERIODS * pace->period) {
		pace->brief.owed += owed;
		pace->brief.time += (s64)life;
		pace->last_brief_life = life;
	} else if (owed > (s64)MAX(life / 5, pace->period)) {
		enter(&pace->starved, clock, life, owed);
	} else if (life < 5 * pace->period) {
		enter(&pace->short_lived, clock, life, owed);
	}
}

bool traced_clock_open(struct traced_clock *clock, struct traced_pace *pace, pid_t tid)
{
	u64 now = traced_now();

	*clock = (struct traced_clock){
		.pace = pace,
		.tid = tid,
		.stat_fd = -1,
		.schedstat_fd = -1,
		.look_at = U64_MAX,
	};
	pace->nr_clocks++;
	if (!read_run_time(clock, &clock->first_runs))
		return false;
	clock->first_time = clock->cpu_time;
	traced_clock_is_awake(clock);
	/* Many threads never run again, and need only the one file. */
	traced_file_close(&clock->stat_fd);
	clock->renamed = false;
	begin_count(clock, now);
	return true;
}

void traced_clock_update(struct traced_clock *clock)
{
	read_run_time(clock, &(u64){ 0 });
}

void traced_clock_disown(struct traced_clock *clock)
{
	clock->cpu_time = clock->start;
	clock->ticks = 0;
	end_count(clock);
}

void traced_clock_close(struct traced_clock *clock)
{
	end_count(clock);
	clock->pace->nr_clocks--;
	traced_file_close(&clock->stat_fd);
	traced_file_close(&clock->schedstat_fd);
}

void traced_clock_release(struct traced_clock *clock)
{
	if (!clock->counting || !read_run_time(clock, &clock->runs))
		return;
	clock->ambush_looks = AMBUSH_LOOKS;
	clock->look_at = traced_now() + (clock->due - clock->start);
	/* Its way to that stop was no time of its own. */
	clock->due += clock->cpu_time - clock->start;
	clock->start = clock->cpu_time;
}

/* On a common grid, one wake-up serves many threads. Work does not keep step with powers of 2. */
static void look_in_about(struct traced_clock *clock, u64 now, u64 wait)
{
	u64 grid = BIT_ULL(63 - __builtin_clzll(wait | 1));

	clock->look_at = (now / grid + 1) * grid;
}

void traced_clock_pause(struct traced_clock *clock, u64 now)
{
	/* What it has run since it was last seen may have been after the pause began. */
	end_count(clock);
	look_in_about(clock, now, MAX(PAUSE_NS, clock->pace->nr_clocks * IDLE_LOOK_NS));
}

/* Stopping again for the last quarter would cost more than it is worth. */
static s64 time_to_tick(const struct traced_clock *clock)
{
	u64 early = clock->pace->period / 4 + (clock->sleepy_ticks ? clock->pace->hunt_lead : 0);

	return (s64)(clock->due - early - clock->cpu_time);
}

/*
 * Looks that come at times of their own catch every part of a thread's work alike. They
 * are spent on the threads that are owed most and ran last.
 */
static void plan_look_at_sleeper(struct traced_clock *clock, u64 now)
{
	const struct traced_pace *pace = clock->pace;
	u64 soonest = MAX(pace->period / 2, pace->nr_hunted * HUNTED_LOOK_NS);
	u64 cost = clock->schedstat_fd < 0 ? OPENING_COST : 1;
	u64 latest = MAX(pace->period, pace->nr_clocks * IDLE_LOOK_NS * cost);
	u64 life = clock->cpu_time - clock->start, wait;
	s64 left = time_to_tick(clock);

	if (left > 0) {
		u64 gained = MIN(life, pace->period) + 1;

		/* At its pace so far, it needs several times as long. */
		wait = (u64)((double)(now - clock->ticked_at) * (double)left / (double)gained / 4);
		wait = MAX(MIN(wait, 2 * (now - clock->active_at)), (u64)left);
	} else {
		u64 worth = MIN(life, pace->period + (u64)-left);

		wait = (now - clock->active_at) / (1 + LOOKS_PER_SLEEP * worth / pace->period);
	}
	set_hunted(clock, left <= 0 && wait < MAX(soonest, pace->period));
	look_in_about(clock, now, MIN(MAX(wait, soonest), latest));
}

/* Any time within twice the thread's mean stay on a CPU. */
static u64 draw_ambush(const struct traced_clock *clock)
{
	u64 stay = (clock->cpu_time - clock->first_time) / MAX(clock->runs - clock->first_runs, 1);

	return draw_time(clock->pace, MAX(MIN(2 * stay, clock->pace->period), SOONEST_LOOK_NS));
}

bool traced_clock_poll(struct traced_clock *clock, u64 now)
{
	u64 runs = clock->runs;

	if (read_run_time(clock, &runs) && !clock->counting) {
		begin_count(clock, now);
		return false;
	}
	if (runs == clock->runs && clock->ambush_looks) {
		clock->ambush_looks--;
		clock->look_at = now + SOONEST_LOOK_NS + draw_ambush(clock);
		return false;
	}
	if (runs != clock->runs) {
		clock->active_at = now;
		if (traced_clock_is_awake(clock)) {
			clock->asleep_since = 0;
			clock->interrupted_at = now;
			clock->runs_when_interrupted = runs;
			return true;
		}
		clock->runs = runs;
		clock->asleep_since = traced_now();
		clock->sleepy_ticks = SLEEPY_TICKS;
		clock->ambush_looks = 0;
	}
	plan_look_at_sleeper(clock, now);
	return false;
}

/*
 * A thread that had to be given a CPU in order to stop may just have woken, in a system call,
 * and waiting is no CPU time. Such a stop only begins an ambush: the thread is looked at again
 * within its next stay on a CPU, and wherever it is then is fair. If it works much in the
 * kernel, a stop in user code must count as little, or that code would get two chances.
 */
static bool is_fair_stop(const struct traced_clock *clock, bool in_kernel, u64 runs_before)
{
	if (clock->runs == clock->runs_when_interrupted ||
	    (clock->ambush_looks && clock->runs_when_interrupted == runs_before + 1))
		return true;
	return !in_kernel && 4 * clock->system_jiffies <= clock->user_jiffies + 4;
}

static void learn_hunt_lead(const struct traced_clock *clock)
{
	struct traced_pace *pace = clock->pace;
	s64 lead = (s64)pace->hunt_lead + (s64)(clock->cpu_time - clock->due) / 8;

	pace->hunt_lead = MIN((u64)MAX(lead, 0), pace->period);
}

u64 traced_clock_tick(struct traced_clock *clock, bool in_kernel, u64 *wait)
{
	u64 period = clock->pace->period, now = traced_now(), runs_before = clock->runs;
	u64 time_before = clock->cpu_time, backlog, given_up, spent = 0;

	*wait = period;
	if (!read_run_time(clock, &clock->runs) || !clock->counting)
		return 0;
	set_hunted(clock, false);
	if (time_to_tick(clock) > 0) {
		*wait = clock->due - clock->cpu_time;
		clock->ambush_looks = 0;
		return 0;
	}
	if (!is_fair_stop(clock, in_kernel, runs_before)) {
		/* One that has slipped from an ambush is not stopped again at once. */
		bool slipped = clock->ambush_looks > 1;

		*wait = slipped ? period / 2 : draw_ambush(clock);
		clock->ambush_looks = slipped ? 0 : AMBUSH_LOOKS;
		return 0;
	}
	clock->ambush_looks = 1;
	if (clock->sleepy_ticks) {
		learn_hunt_lead(clock);
		clock->sleepy_ticks--;
	}
	backlog = (MAX(clock->cpu_time, clock->due) - clock->due) / period;
	/* The ticks that fell due during a long call are not for the user code behind it. */
	if (in_kernel)
		spent = MIN(backlog, MIN(now - clock->interrupted_at,
					 clock->cpu_time - time_before) / period);
	given_up = MAX(backlog - spent, MAX_BACKLOG) - MAX_BACKLOG;
	clock->ticks += 1 + spent;
	clock->due += (1 + spent + given_up) * period;
	clock->ticked_at = now;
	*wait = MAX(clock->due, clock->cpu_time + period / (backlog > 1 ? 4 : 2)) - clock->cpu_time;
	return (1 + given_up) * period;
}

u64 traced_clock_sleep_began(struct traced_clock *clock, u64 now)
{
	u64 since = clock->asleep_since, runs;

	clock->asleep_since = 0;
	/* It is the sleep that was last seen if the thread has woken only to stop. */
	return since && read_run_time(clock, &runs) && runs == clock->runs + 1 ? since : now;
}

/* A thread with few ticks tells little by itself, so those are judged together. */
static void add_if_starved(struct traced_account *sum, const struct traced_account *part)
{
	if (5 * (sum->owed + part->owed) > sum->time + part->time && 10 * part->owed > part->time) {
		sum->time += part->time;
		sum->owed += part->owed;
	}
}

bool traced_pace_is_skewed(const struct traced_pace *pace, struct traced_skew *skew)
{
	struct traced_account sum = pace->starved;

	add_if_starved(&sum, &pace->short_lived);
	add_if_starved(&sum, &pace->brief);
	if ((u64)sum.owed < MAX(TELLING_TICKS * pace->period, pace->time / 50))
		return false;
	skew->of_time = (double)sum.time / (double)pace->time;
	skew->of_ticks = 1 - (double)sum.owed / (double)sum.time;
	return true;
}

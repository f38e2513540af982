// SPDX-License-Identifier: GPL-2.0
#include "user/lib/ptrace/clock.h"

#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#include "user/lib/ptrace/proc.h"

/* Fields of /proc/TID/stat, numbered as in proc(5). */
#define STAT_STATE	3
#define STAT_PROCESSOR	39
/* Ticks that a thread which runs in short bursts may be owed. */
#define MAX_BACKLOG	16

struct run_time {
	u64 cpu_time;
	u64 runs;
};

u64 traced_now(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * 1000000000ULL + now.tv_nsec;
}

static bool read_run_time(const struct traced_clock *clock, struct run_time *time)
{
	char text[80], *next;
	bool ok = traced_proc_read(clock->schedstat_fd, text, sizeof(text));

	time->cpu_time = strtoull(text, &next, 10);
	next += strspn(next, " ");
	time->runs = strtoull(next + strcspn(next, " "), NULL, 10);
	return ok;
}

bool traced_clock_is_awake(struct traced_clock *clock)
{
	char text[1024], *name, *field, state;

	traced_proc_read(clock->stat_fd, text, sizeof(text));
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
	for (int i = STAT_STATE; field && i < STAT_PROCESSOR; i++)
		field = strchr(field + 1, ' ');
	if (field)
		clock->cpu = strtoul(field, NULL, 10);
	return state == 'R';
}

bool traced_clock_open(struct traced_clock *clock, pid_t tid, u64 period)
{
	struct run_time time;

	*clock = (struct traced_clock){ .look_at = U64_MAX };
	clock->stat_fd = traced_proc_open(tid, "stat");
	clock->schedstat_fd = traced_proc_open(tid, "schedstat");
	if (clock->stat_fd < 0 || clock->schedstat_fd < 0 || !read_run_time(clock, &time))
		return false;
	traced_clock_is_awake(clock);
	clock->renamed = false;
	clock->last_tick = time.cpu_time;
	clock->due = time.cpu_time + period;
	clock->look_at = traced_now() + period;
	return true;
}

void traced_clock_close(struct traced_clock *clock)
{
	if (clock->stat_fd >= 0)
		close(clock->stat_fd);
	if (clock->schedstat_fd >= 0)
		close(clock->schedstat_fd);
}

bool traced_clock_poll(struct traced_clock *clock, u64 now, u64 interval)
{
	struct run_time time;

	/* On a common grid, one wake-up serves all the threads that sleep. */
	clock->look_at = (now / interval + 1) * interval;
	if (!read_run_time(clock, &time) || time.runs == clock->runs)
		return false;
	if (traced_clock_is_awake(clock)) {
		clock->asleep_since = 0;
		return true;
	}
	clock->runs = time.runs;
	clock->asleep_since = traced_now();
	return false;
}

u64 traced_clock_tick(struct traced_clock *clock, u64 period, u64 *wait)
{
	struct run_time time;
	u64 ran = 0;

	*wait = period;
	if (!read_run_time(clock, &time))
		return 0;
	clock->runs = time.runs;
	/* Stopping again for the last quarter would cost more than it is worth. */
	if (time.cpu_time + period / 4 >= clock->due) {
		ran = time.cpu_time - clock->last_tick;
		clock->last_tick = time.cpu_time;
		clock->due += period;
		if (clock->due + MAX_BACKLOG * period < time.cpu_time)
			clock->due = time.cpu_time - MAX_BACKLOG * period;
	}
	*wait = MAX(clock->due, time.cpu_time + period / 2) - time.cpu_time;
	return ran;
}

u64 traced_clock_sleep_began(struct traced_clock *clock, u64 now)
{
	u64 since = clock->asleep_since;
	struct run_time time;

	clock->asleep_since = 0;
	/* It is the sleep that was last seen if the thread has woken only to stop. */
	return since && read_run_time(clock, &time) && time.runs == clock->runs + 1 ? since : now;
}

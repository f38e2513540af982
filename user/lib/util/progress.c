// SPDX-License-Identifier: GPL-2.0
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "user/lib/util/now.h"
#include "user/lib/util/progress.h"

#define FIRST_DRAW_MS	500
#define REDRAW_MS	200

static u64 now_ms(void)
{
	return now_ns(CLOCK_MONOTONIC_COARSE) / NS_PER_MS;
}

static bool output_is_seen(void)
{
	struct stat st;

	return isatty(STDOUT_FILENO) || fstat(STDOUT_FILENO, &st) || S_ISFIFO(st.st_mode);
}

void progress_start(struct progress *progress, const char *label, u64 total, bool prints)
{
	*progress = (struct progress){
		.label = label,
		.total = total,
		.next_ms = now_ms() + FIRST_DRAW_MS,
		.enabled = isatty(STDERR_FILENO) && !(prints && output_is_seen()),
	};
}

void progress_update(struct progress *progress, u64 done)
{
	if (!progress->enabled || now_ms() < progress->next_ms)
		return;
	progress->next_ms = now_ms() + REDRAW_MS;
	progress->drawn = true;
	if (progress->total)
		fprintf(stderr, "\r%s: %.0f%% of %.1f MB\033[K", progress->label,
			100.0 * (double)done / (double)progress->total,
			(double)progress->total / 1e6);
	else
		fprintf(stderr, "\r%s: %.1f MB\033[K", progress->label, (double)done / 1e6);
}

void progress_clear(struct progress *progress)
{
	if (progress->drawn)
		fputs("\r\033[K", stderr);
	progress->drawn = false;
}

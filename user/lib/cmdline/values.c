// SPDX-License-Identifier: GPL-2.0
#include <ctype.h>
#include <stdio.h>
#include <time.h>
#include <unistd.h>

#include "user/lib/arch.h"
#include "user/lib/cmdline/values.h"
#include "user/lib/event/parse.h"
#include "user/lib/util/id_set.h"
#include "user/lib/util/read_line.h"

#define DEFAULT_STACK_SIZE	8192
#define MAX_STACK_SIZE		65528
#define MAX_RING_BYTES		(4ULL << 30)

struct unit {
	char letter;
	u64 size;
};

static const struct unit byte_units[] = {
	{ 'B', 1 }, { 'K', 1 << 10 }, { 'M', 1 << 20 }, { 'G', 1 << 30 }, {}
};

static const struct unit time_units[] = {
	{ 's', 1 }, { 'm', 60 }, { 'h', 60 * 60 }, { 'd', 24 * 60 * 60 }, {}
};

/* A count and the letter of its unit; 0 if @text is not that. */
static u64 parse_scaled(const char *text, const struct unit *units, bool any_case)
{
	char *end;
	u64 count = strtoull(text, &end, 10);

	for (; units->letter && isdigit(*text) && *end && !end[1]; units++) {
		if ((any_case ? toupper(*end) : *end) == units->letter)
			return count <= INT64_MAX / units->size ? count * units->size : 0;
	}
	return 0;
}

int value_positive(const char *what, const char *text, u64 limit, u64 *value, struct failure *why)
{
	if (!number_parse(text, value) || !*value || *value > limit)
		return fail(why, "%s must be a number from 1 to %llu, not '%s'", what, limit, text);
	return 0;
}

int value_size(const char *what, const char *text, u64 *bytes, struct failure *why)
{
	*bytes = parse_scaled(text, byte_units, true);
	return *bytes ? 0 : fail(why, "%s takes a size with B, K, M or G, not '%s'", what, text);
}

/* As perf does, rounds up to a power of two. An empty size is the default. */
static int parse_ring_size(const char *text, size_t *pages, struct failure *why)
{
	u64 page = getpagesize(), bytes;

	*pages = 0;
	if (!text || !*text)
		return 0;
	if (number_parse(text, &bytes))
		bytes = MIN(bytes, MAX_RING_BYTES) * page;
	else
		bytes = parse_scaled(text, byte_units, true);
	if (!bytes || bytes > MAX_RING_BYTES)
		return fail(why, "-m takes pages, or a size such as 512K, up to 4G; not '%s'",
			    text);
	for (*pages = 1; *pages * page < bytes;)
		*pages *= 2;
	return 0;
}

int value_ring_sizes(const char *text, struct record_options *options, struct failure *why)
{
	char *copy = must(strdup(text)), *aux = copy;
	const char *data = strsep(&aux, ",");
	int err = parse_ring_size(data, &options->pages, why) ?:
		  parse_ring_size(aux, &options->aux_pages, why);

	free(copy);
	return err;
}

/* Whether @text is @mode; what follows its comma is then in @number, or else NULL. */
static bool is_mode(const char *text, const char *mode, const char **number)
{
	size_t length = strcspn(text, ",");

	*number = text[length] ? text + length + 1 : NULL;
	return length == strlen(mode) && !strncmp(text, mode, length);
}

int value_call_graph(const char *text, struct record_options *options, struct failure *why)
{
	u64 size = DEFAULT_STACK_SIZE, frames = 0;
	const char *number;

	options->fields |= PERF_SAMPLE_CALLCHAIN;
	if (is_mode(text, "fp", &number)) {
		if (number &&
		    value_positive("the number of frames", number, UINT16_MAX, &frames, why))
			return -1;
		options->max_frames = frames;
		return 0;
	}
	if (!is_mode(text, "dwarf", &number))
		return fail(why, "--call-graph takes fp[,FRAMES] or dwarf[,BYTES], not '%s'", text);
	if (number &&
	    value_positive("the size of a stack dump", number, MAX_STACK_SIZE, &size, why))
		return -1;
	options->stack_size = roundup(size, sizeof(u64));
	options->user_regs |= engine_perf_regs;
	options->fields |= PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER;
	return 0;
}

int value_clock(const char *text, struct record_options *options, struct failure *why)
{
	static const struct {
		const char *name, *short_name;
		clockid_t id;
	} clocks[] = {
		{ "monotonic", "mono", CLOCK_MONOTONIC },
		{ "monotonic_raw", "raw", CLOCK_MONOTONIC_RAW },
		{ "realtime", "real", CLOCK_REALTIME },
		{ "boottime", "boot", CLOCK_BOOTTIME },
		{ "tai", "tai", CLOCK_TAI },
	};
	const char *name = text + (strncasecmp(text, "clock_", 6) ? 0 : 6);
	u64 number;

	for (size_t i = 0; i < ARRAY_SIZE(clocks); i++) {
		if (!strcasecmp(name, clocks[i].name) || !strcasecmp(name, clocks[i].short_name) ||
		    (number_parse(text, &number) && number == (u64)clocks[i].id)) {
			options->has_clock = true;
			options->clock = clocks[i].id;
			return 0;
		}
	}
	return fail(why, "-k takes monotonic, monotonic_raw, realtime, boottime or tai, not '%s'",
		    text);
}

static bool take_ms(const char **text, u64 *ms)
{
	bool digit = isdigit(**text);
	char *end;

	*ms = strtoull(*text, &end, 10);
	*text = end;
	return digit && *ms <= UINT32_MAX;
}

int value_delay(const char *text, struct record_options *options, struct failure *why)
{
	struct record_span span = { .to = U64_MAX };
	const char *at = text;
	u64 last = 0;

	options->nr_spans = 0;
	if (take_ms(&at, &span.from) && !*at) {
		options->spans[0] = span;
		options->nr_spans = span.from > 0;
		return 0;
	}
	for (at = text; options->nr_spans < RECORD_MAX_SPANS; last = span.to) {
		if (!take_ms(&at, &span.from) || *at != '-')
			break;
		at++;
		if (!take_ms(&at, &span.to) || span.from < last || span.from >= span.to)
			break;
		options->spans[options->nr_spans++] = span;
		if (!*at)
			return 0;
		if (*at++ != ',')
			break;
	}
	return fail(why,
		    "-D takes milliseconds, or up to %d ranges in order, as in 10-20,50-90; not '%s'",
		    RECORD_MAX_SPANS, text);
}

int value_switch(const char *text, struct record_output *output, struct failure *why)
{
	output->timestamped = true;
	output->switch_at_signal = !strcmp(text, "signal");
	output->switch_size = parse_scaled(text, byte_units, false);
	output->switch_seconds = parse_scaled(text, time_units, false);
	if (output->switch_at_signal || output->switch_size || output->switch_seconds)
		return 0;
	return fail(why,
		    "--switch-output takes 'signal', a size with B, K, M or G, or a time with s, m, h or d; not '%s'",
		    text);
}

static void add_once(pid_t **ids, size_t *count, pid_t id)
{
	struct id_set set = { *ids, *count };

	id_set_add(&set, id);
	*ids = set.ids;
	*count = set.count;
}

/* For -p, a thread's id stands for its process. */
static int add_task(const char *text, bool thread, struct record_options *options,
		    struct failure *why)
{
	char path[32], group[16];
	pid_t pid;
	u64 id;

	if (value_positive(thread ? "a thread id" : "a process id", text, INT_MAX, &id, why))
		return -1;
	snprintf(path, sizeof(path), "/proc/%llu/status", id);
	pid = (pid_t)strtol(read_field(path, "Tgid", group, sizeof(group)), NULL, 10);
	if (thread && !pid)
		return fail(why, "there is no thread %llu", id);
	add_once(&options->pids, &options->nr_pids, pid ?: (pid_t)id);
	if (thread)
		add_once(&options->tids, &options->nr_tids, (pid_t)id);
	return 0;
}

/* Spaces and newlines separate too, as pidof and pgrep print them. */
int value_tasks(const char *text, bool threads, struct record_options *options,
		struct failure *why)
{
	char *copy, *rest;
	const char *word;
	int err = 0;

	if (options->nr_pids && threads == !options->nr_tids)
		return fail(why, "-p and -t cannot both be given");
	copy = must(strdup(text));
	for (rest = copy; !err && (word = strtok_r(rest, "\n, ", &rest));)
		err = add_task(word, threads, options, why);
	free(copy);
	if (!err && !options->nr_pids)
		return fail(why, threads ? "-t needs a thread id" : "-p needs a process id");
	return err;
}

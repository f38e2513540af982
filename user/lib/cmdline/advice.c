// SPDX-License-Identifier: GPL-2.0
#include <stdio.h>

#include "user/lib/cmdline/advice.h"
#include "user/lib/util/must.h"

#define PLAIN_IN_SHELL	"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789%+,-./:=@_"

struct adviser {
	const struct record_line *line;
	const struct recorder_ops *const *recorders;
	bool *mended;			/* for each option */
	const char *event;		/* what takes the place of the first -e, or NULL */
};

static bool is_event(int key)
{
	return key == 'e' || key == OPTION_PFM_EVENTS;
}

/* Without a command worth recording, the nearest thing to all CPUs is one process. */
static bool only_waits(char *const *command)
{
	return !command || !strcmp(basename(command[0]), "sleep");
}

/* Adds what asks the least in an option's place, which is often nothing. */
static void add_mended(struct record_line *to, const struct line_option *option, const char *pid)
{
	switch (option->key) {
	case OPTION_CALL_GRAPH:
		record_line_add(to, option->key, "fp");
		break;
	case 'j':
		record_line_add(to, option->key, "any,u");
		break;
	case 'a':
	case 'C':
	case 'u':
	case 'G':
		if (only_waits(to->command))
			record_line_add(to, 'p', pid);
		break;
	case 'b':
	case 'o':
	case 'p':
	case 't':
		record_line_add(to, option->key, option->value);
		break;
	default:
		break;
	}
}

static struct record_line mend(const struct adviser *adviser, const char *pid)
{
	const struct record_line *from = adviser->line;
	const char *event = adviser->event;
	struct record_line to = *from;

	to.options = NULL;
	to.count = 0;
	for (size_t i = 0; i < from->count; i++) {
		const struct line_option *option = &from->options[i];

		if (!adviser->mended[i])
			record_line_add(&to, option->key, option->value);
		else if (is_event(option->key) && event)
			record_line_add(&to, 'e', event);
		else
			add_mended(&to, option, pid);
		if (is_event(option->key))
			event = NULL;
	}
	return to;
}

static bool works(const struct adviser *adviser)
{
	struct record_line line = mend(adviser, "1");
	struct record_request *request = record_request_new(&line, adviser->recorders);
	bool served = request->verdict == REQUEST_SERVED;

	record_request_free(request);
	record_line_release(&line);
	return served;
}

/* Mends every option, then gives back each that does no harm. */
static bool search(const struct adviser *adviser)
{
	memset(adviser->mended, true, adviser->line->count);
	if (!works(adviser))
		return false;
	for (size_t i = 0; i < adviser->line->count; i++) {
		adviser->mended[i] = false;
		adviser->mended[i] = !works(adviser);
	}
	return true;
}

static void put_word(FILE *out, const char *word)
{
	if (*word && !word[strspn(word, PLAIN_IN_SHELL)]) {
		fputs(word, out);
		return;
	}
	fputc('\'', out);
	for (; *word; word++) {
		if (*word == '\'')
			fputs("'\\'", out);
		fputc(*word, out);
	}
	fputc('\'', out);
}

static char *print(const struct adviser *adviser)
{
	struct record_line line = mend(adviser, "PID");
	const char *const prefix[] = { line.as_perf ? "perf" : "pmu-user", "record", NULL };
	char **words = record_line_words(&line, prefix), *text = NULL;
	size_t size;
	FILE *out = must(open_memstream(&text, &size));

	for (char **word = words; *word; word++) {
		put_word(out, *word);
		fputs(word[1] ? " " : "", out);
	}
	fclose(out);
	words_free(words);
	record_line_release(&line);
	return must(text);
}

char *record_advice(const struct record_line *line, const struct recorder_ops *const *recorders)
{
	struct record_request *request = record_request_new(line, recorders);
	const struct event_list *events = &request->options.events;
	struct adviser adviser = {
		.line = line,
		.recorders = recorders,
		.mended = must(calloc(line->count + 1, sizeof(bool))),
		.event = events->count ? events->events[0].text : NULL,
	};
	bool found = search(&adviser);
	char *text;

	if (!found && adviser.event) {
		adviser.event = NULL;
		found = search(&adviser);
	}
	text = found ? print(&adviser) : NULL;
	free(adviser.mended);
	record_request_free(request);
	return text;
}

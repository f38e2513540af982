// SPDX-License-Identifier: GPL-2.0
#include <stdio.h>

#include "user/lib/event/list.h"

/* Copies up to one of @stops, and returns where that is. */
static const char *take(const char *text, const char *stops, char part[EVENT_TEXT_SIZE])
{
	int length = (int)strcspn(text, stops);

	snprintf(part, EVENT_TEXT_SIZE, "%.*s", length, text);
	return text + length;
}

bool event_split(const char *text, struct event_parts *parts)
{
	*parts = (struct event_parts){};
	text = take(text, "/:", parts->name);
	if (*text == '/') {
		text = take(text + 1, "/", parts->terms);
		if (*text++ != '/')
			return false;
	}
	take(text + (*text == ':'), "", parts->modifiers);
	return true;
}

void event_add_modifiers(char text[EVENT_TEXT_SIZE], const char *modifiers)
{
	struct event_parts own;

	event_split(text, &own);
	for (; *modifiers; modifiers++) {
		size_t length = strlen(text);

		if (!strchr(own.modifiers, *modifiers))
			snprintf(text + length, EVENT_TEXT_SIZE - length, "%s%c",
				 strpbrk(text, "/:") ? "" : ":", *modifiers);
	}
}

void event_set_level(char text[EVENT_TEXT_SIZE], const char *level)
{
	char *mark = strrchr(text, ':') ?: strrchr(text, '/');

	/* What follows a colon may be libpfm's unit mask, which has no modifiers to replace. */
	if (mark && strchr(mark, '_')) {
		snprintf(text + strlen(text), EVENT_TEXT_SIZE - strlen(text), ":%s", level);
		return;
	}
	while (mark && (mark = strpbrk(mark, "ukh")))
		memmove(mark, mark + 1, strlen(mark));
	event_add_modifiers(text, level);
}

/* Returns where the event ends. A comma between a PMU's slashes does not end it. */
static const char *add_event(struct event_list *list, const char *text, unsigned int group,
			     struct failure *why)
{
	struct listed_event *event = &list->events[list->count];
	bool in_terms = false;
	int length;

	text += strspn(text, " ");
	for (length = 0; text[length] && (in_terms || !strchr(",{} ", text[length])); length++)
		in_terms ^= text[length] == '/';
	if (list->count == EVENT_LIST_MAX || length >= EVENT_TEXT_SIZE) {
		failure_set(why, "at most %d events can be recorded, of %d characters each",
			    EVENT_LIST_MAX, EVENT_TEXT_SIZE - 1);
		return NULL;
	}
	snprintf(event->text, sizeof(event->text), "%.*s", length, text);
	event->group = group;
	list->count++;
	return text + length + strspn(text + length, " ");
}

/* @text is at the opening brace, and stays there if that is never closed. */
static const char *add_group(struct event_list *list, const char *text, struct failure *why)
{
	char modifiers[EVENT_TEXT_SIZE];
	size_t first = list->count;
	const char *at = text;

	list->nr_groups++;
	do {
		at = add_event(list, at + 1, list->nr_groups, why);
	} while (at && *at == ',');
	if (!at || *at != '}')
		return at ? text : NULL;
	if (*++at != ':')
		return at;
	at = take(at + 1, ",", modifiers);
	for (size_t i = first; i < list->count; i++)
		event_add_modifiers(list->events[i].text, modifiers);
	return at;
}

int event_list_add(struct event_list *list, const char *text, struct failure *why)
{
	for (const char *at = text;; at++) {
		at += strspn(at, " ");
		at = *at == '{' ? add_group(list, at, why) : add_event(list, at, 0, why);
		if (!at)
			return -1;
		if (!*at)
			return 0;
		if (*at != ',')
			return fail(why, "'%.100s' is not a list such as A,B or {A,B}:u", text);
	}
}

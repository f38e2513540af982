/* SPDX-License-Identifier: GPL-2.0 */
/* Lists of events as -e takes them, such as "{cycles,instructions}:u,cpu/event=1,edge/". */
#ifndef PMU_USER_EVENT_LIST_H
#define PMU_USER_EVENT_LIST_H

#include "user/lib/util/failure.h"

#define EVENT_TEXT_SIZE		256
#define EVENT_LIST_MAX		31

struct listed_event {
	char text[EVENT_TEXT_SIZE];	/* with its group's modifiers after its own */
	unsigned int group;		/* 0 for none; members follow their leader */
};

struct event_list {
	struct listed_event events[EVENT_LIST_MAX];
	size_t count;
	unsigned int nr_groups;
};

/* An event's text, cut into NAME/TERMS/MODIFIERS or NAME:MODIFIERS. */
struct event_parts {
	char name[EVENT_TEXT_SIZE];
	char terms[EVENT_TEXT_SIZE];
	char modifiers[EVENT_TEXT_SIZE];
};

/* Appends the events of one -e. Their names and terms are not looked at. */
int event_list_add(struct event_list *list, const char *text, struct failure *why);

/* Appends those of @modifiers that it lacks to an event's text, as far as they fit. */
void event_add_modifiers(char text[EVENT_TEXT_SIZE], const char *modifiers);

/* Puts @level in the place of an event's u, k and h modifiers. */
void event_set_level(char text[EVENT_TEXT_SIZE], const char *level);

/* False if the terms lack their closing slash. */
bool event_split(const char *text, struct event_parts *parts);

#endif /* PMU_USER_EVENT_LIST_H */

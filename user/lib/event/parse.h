/* SPDX-License-Identifier: GPL-2.0 */
/* Events, branch filters and register lists, as they are typed for perf. */
#ifndef PMU_USER_EVENT_PARSE_H
#define PMU_USER_EVENT_PARSE_H

#include "user/lib/event/list.h"
#include "user/lib/event/pmu.h"

struct event_spec {
	/* size, type, config words, exclude_*, precise_ip, and any period= or freq= */
	struct perf_event_attr attr;
	char pmu[PMU_NAME_SIZE];	/* empty for a name such as "cycles" */
	char name[EVENT_TEXT_SIZE];	/* as typed, or from name= */
	u64 given[3];			/* the bits of each config word that terms set, even to 0 */
	char modifiers[16];		/* as typed */
	bool levels_given;		/* a u, k or h modifier */
	bool traced;			/* from event_parse_traced() */
	bool precise_max;		/* the P modifier */
	bool reads_counts;		/* the S modifier */
};

/**
 * event_parse() - Parse one event.
 * @text: "cycles:u", "r01c4", "ext_lbr/depth=16,model=nehalem/u", "ext_lbr/nehalem/"...
 * @spec: Receives the event. No default of the PMU's is filled in.
 * @why: Receives the cause of a failure.
 *
 * Return: 0 or -1.
 */
int event_parse(const char *text, struct event_spec *spec, struct failure *why);

/**
 * event_parse_traced() - Parse an event for a recording that does without the module.
 * @text: As for event_parse(). ext_lbr is known even if sysfs lacks it, but has no trigger.
 * @spec: Receives the event.
 * @why: Receives the cause of a failure.
 *
 * Return: 0 or -1.
 */
int event_parse_traced(const char *text, struct event_spec *spec, struct failure *why);

/* Applies modifiers such as "upp" to @spec. */
int event_parse_modifiers(const char *letters, struct event_spec *spec, struct failure *why);

/**
 * event_term_value_name() - The word that stands for a value of one of the module's terms.
 * @term: "model" or "trigger".
 * @value: The value.
 *
 * Return: The word, or NULL.
 */
const char *event_term_value_name(const char *term, u64 value);

/**
 * number_parse() - Parse a whole string as a number: decimal, or hexadecimal after 0x.
 * @text: The string.
 * @value: Receives the number.
 *
 * Return: Whether it is one, without a sign, and fits.
 */
bool number_parse(const char *text, u64 *value);

/**
 * branch_filter_parse() - Parse the argument of -j.
 * @text: Names such as "cond,u", in any case.
 * @filter: Receives the PERF_SAMPLE_BRANCH_* bits. As in perf, levels alone mean "any".
 * @why: Receives the cause of a failure.
 *
 * Return: 0 or -1.
 */
int branch_filter_parse(const char *text, u64 *filter, struct failure *why);

/**
 * branch_filter_name() - The name that -j has for a bit.
 * @bit: A PERF_SAMPLE_BRANCH_*_SHIFT.
 *
 * Return: The name, or NULL.
 */
const char *branch_filter_name(unsigned int bit);

/**
 * regs_parse() - Parse the argument of -I or --user-regs.
 * @text: This machine's names, such as "ax,ip,r8" or "x0,pc", in any case; "rax" is "ax".
 * @mask: Receives the mask.
 * @why: Receives the cause of a failure.
 *
 * Return: 0 or -1.
 */
int regs_parse(const char *text, u64 *mask, struct failure *why);

#endif /* PMU_USER_EVENT_PARSE_H */

// SPDX-License-Identifier: GPL-2.0
#include <stdio.h>
#include <stdlib.h>

#include "user/lib/event/meaning.h"
#include "user/lib/event/parse.h"
#include "user/lib/util/read_line.h"

#define INTEL		"GenuineIntel"
#define AMD		"AuthenticAMD"
/* /proc/cpuinfo names no vendor there. */
#define ARM		""
/* perf knows the name from the kernel alone, which lists it on few CPUs. */
#define SYSFS		"sysfs"
/* Where /proc/cpuinfo gives no clock rate. */
#define ASSUMED_MHZ	3000

struct known_event {
	const char *name;
	enum event_kind kind;
	const char *vendor;	/* NULL if it is the same on any CPU */
};

/* A raw code is written here without leading zeros. Of two rows, this CPU's wins. */
static const struct known_event known_events[] = {
	{ "cpu-clock",				EVENT_TIME },
	{ "task-clock",				EVENT_TIME },
	{ "cycles",				EVENT_CYCLES },
	{ "cpu-cycles",				EVENT_CYCLES },
	{ "ref-cycles",				EVENT_CYCLES },
	{ "cpu_clk_unhalted.thread",		EVENT_CYCLES,		INTEL },
	{ "cpu_clk_unhalted.thread_p",		EVENT_CYCLES,		INTEL },
	{ "r3c",				EVENT_CYCLES,		INTEL },
	{ "ls_not_halted_cyc",			EVENT_CYCLES,		AMD },
	{ "r76",				EVENT_CYCLES,		AMD },
	{ "cpu_cycles",				EVENT_CYCLES,		ARM },
	{ "instructions",			EVENT_INSTRUCTIONS },
	{ "rc0",				EVENT_INSTRUCTIONS },
	{ "inst_retired.any",			EVENT_INSTRUCTIONS,	INTEL },
	{ "inst_retired.any_p",			EVENT_INSTRUCTIONS,	INTEL },
	{ "inst_retired.prec_dist",		EVENT_INSTRUCTIONS,	INTEL },
	{ "ex_ret_instr",			EVENT_INSTRUCTIONS,	AMD },
	{ "rc1",				EVENT_INSTRUCTIONS,	AMD },
	{ "inst_retired",			EVENT_INSTRUCTIONS,	ARM },
	{ "branches",				EVENT_BRANCHES },
	{ "branch-instructions",		EVENT_BRANCHES },
	{ "br_inst_retired.all_branches",	EVENT_BRANCHES,		INTEL },
	{ "rc4",				EVENT_BRANCHES,		INTEL },
	{ "ex_ret_brn",				EVENT_BRANCHES,		AMD },
	{ "rc2",				EVENT_BRANCHES,		AMD },
	{ "br_retired",				EVENT_BRANCHES,		ARM },
	{ "br_inst_retired.near_taken",		EVENT_TAKEN_BRANCHES,	INTEL },
	{ "r20c4",				EVENT_TAKEN_BRANCHES,	INTEL },
	{ "ex_ret_brn_tkn",			EVENT_TAKEN_BRANCHES,	AMD },
	{ "retired_taken_branch_instructions",	EVENT_TAKEN_BRANCHES,	AMD },
	{ "branch-brs",				EVENT_TAKEN_BRANCHES,	SYSFS },
	{ "rc4",				EVENT_TAKEN_BRANCHES,	AMD },
	{ "ext_lbr",				EVENT_EXT_LBR },
	{ "ibs_op",				EVENT_IBS_OP },
	{ "mem-loads",				EVENT_LOADS },
	{ "mem-stores",				EVENT_STORES },
	{ "intel_pt",				EVENT_INTEL_PT },
};

static bool is_this_cpu(const char *vendor)
{
	static char own[32];

	if (!*own)
		read_field("/proc/cpuinfo", "vendor_id", own, sizeof(own));
	return !vendor || !strcmp(own, vendor);
}

static const struct known_event *look_up(const char *name)
{
	const struct known_event *found = NULL;
	char raw[32], *end;

	if (*name == 'r') {
		snprintf(raw, sizeof(raw), "r%llx", strtoull(name + 1, &end, 16));
		name = *end ? name : raw;
	}
	for (size_t i = 0; i < ARRAY_SIZE(known_events); i++) {
		if (!strcasecmp(name, known_events[i].name) &&
		    (!found || is_this_cpu(known_events[i].vendor)))
			found = &known_events[i];
	}
	return found;
}

/* libpfm writes NAME:UMASK:MODIFIERS for perf's NAME.UMASK:MODIFIERS. */
static void join_unit_mask(struct event_parts *parts)
{
	size_t length = strcspn(parts->modifiers, ":");
	char name[2 * EVENT_TEXT_SIZE], *rest = parts->modifiers + length;
	const struct known_event *known;

	snprintf(name, sizeof(name), "%s.%.*s", parts->name, (int)length, parts->modifiers);
	known = look_up(name);
	if (!known)
		return;
	snprintf(parts->name, sizeof(parts->name), "%s", known->name);
	memmove(parts->modifiers, rest + !!*rest, strlen(rest + !!*rest) + 1);
}

static void append_term(char terms[EVENT_TEXT_SIZE], const char *term)
{
	size_t used = strlen(terms);

	snprintf(terms + used, EVENT_TEXT_SIZE - used, "%s%s", used ? "," : "", term);
}

static bool has_value(const char *term, const char *prefix, u64 *value)
{
	return !strncmp(term, prefix, strlen(prefix)) && number_parse(term + strlen(prefix), value);
}

/* Under a core PMU, it is the terms that name the event. */
static const struct known_event *read_terms(struct event_parts *parts,
					    struct event_meaning *meaning)
{
	bool core = !strcmp(parts->name, "cpu") || !strcmp(parts->name, "cpu_core") ||
		    !strcmp(parts->name, "cpu_atom");
	/* Its codes are not those of the table. */
	bool arm_core = !strncmp(parts->name, "armv", strlen("armv"));
	const struct known_event *known = look_up(parts->name);
	char *rest = parts->terms, raw[32];
	u64 code = 0, value;
	const char *term;

	while ((term = strtok_r(rest, ", ", &rest))) {
		if ((has_value(term, "period=", &value) || has_value(term, "freq=", &value)) &&
		    value) {
			meaning->rate = value;
			meaning->freq = *term == 'f';
		} else if (core && has_value(term, "event=", &value)) {
			code |= value > 0xff ? U64_MAX : value;
		} else if (core && has_value(term, "umask=", &value)) {
			code |= value << 8;
		} else if ((core || arm_core) && !known && look_up(term)) {
			known = look_up(term);
		} else if (strncmp(term, "name=", strlen("name=")) != 0) {
			append_term(meaning->terms, term);
		}
	}
	snprintf(raw, sizeof(raw), "r%llx", code);
	return code ? look_up(raw) : known;
}

static const char *native_name(enum event_kind kind)
{
	switch (kind) {
	case EVENT_CYCLES:
		return "cycles";
	case EVENT_INSTRUCTIONS:
		return "instructions";
	case EVENT_BRANCHES:
		return "branches";
	case EVENT_TAKEN_BRANCHES:
		return is_this_cpu(INTEL) ? "r20c4" : is_this_cpu(AMD) ? "r00c4" : NULL;
	default:
		return NULL;
	}
}

void event_meaning(const char *text, struct event_meaning *meaning)
{
	const struct known_event *known;
	struct event_parts parts;

	*meaning = (struct event_meaning){};
	if (!event_split(text, &parts))
		return;
	join_unit_mask(&parts);
	memcpy(meaning->modifiers, parts.modifiers, sizeof(parts.modifiers));
	known = read_terms(&parts, meaning);
	/* A term such as cmask= makes another event of it. */
	if (!known || (known->kind < EVENT_EXT_LBR && *meaning->terms))
		return;
	meaning->kind = known->kind;
	meaning->foreign = !is_this_cpu(known->vendor);
	meaning->of_vendor = known->vendor;
	meaning->native = native_name(known->kind);
}

double event_kind_rate(enum event_kind kind)
{
	/* 1.5 instructions a cycle, a fifth of them branches, and three in five of those taken. */
	static const double per_cycle[] = {
		[EVENT_CYCLES] = 1,
		[EVENT_INSTRUCTIONS] = 1.5,
		[EVENT_BRANCHES] = 0.3,
		[EVENT_TAKEN_BRANCHES] = 0.18,
		[EVENT_IBS_OP] = 1,
		[EVENT_LOADS] = 0.4,
		[EVENT_STORES] = 0.15,
		[EVENT_INTEL_PT] = 0,
	};
	char text[32];
	double mhz;

	if (per_cycle[kind] == 0)
		return 1;
	mhz = strtod(read_field("/proc/cpuinfo", "cpu MHz", text, sizeof(text)), NULL);
	return per_cycle[kind] * (mhz > 0 ? mhz : ASSUMED_MHZ) / 1000;
}

// SPDX-License-Identifier: GPL-2.0
#include <ctype.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>

#include "kmod/lib/terms.h"
#include "user/lib/event/parse.h"

#define MAX_PRECISE_IP	3

static const struct {
	const char *name;
	u32 type;
	u32 config;
} generic_events[] = {
	{ "cycles",			PERF_TYPE_HARDWARE, PERF_COUNT_HW_CPU_CYCLES },
	{ "cpu-cycles",			PERF_TYPE_HARDWARE, PERF_COUNT_HW_CPU_CYCLES },
	{ "instructions",		PERF_TYPE_HARDWARE, PERF_COUNT_HW_INSTRUCTIONS },
	{ "cache-references",		PERF_TYPE_HARDWARE, PERF_COUNT_HW_CACHE_REFERENCES },
	{ "cache-misses",		PERF_TYPE_HARDWARE, PERF_COUNT_HW_CACHE_MISSES },
	{ "branches",			PERF_TYPE_HARDWARE, PERF_COUNT_HW_BRANCH_INSTRUCTIONS },
	{ "branch-instructions",	PERF_TYPE_HARDWARE, PERF_COUNT_HW_BRANCH_INSTRUCTIONS },
	{ "branch-misses",		PERF_TYPE_HARDWARE, PERF_COUNT_HW_BRANCH_MISSES },
	{ "bus-cycles",			PERF_TYPE_HARDWARE, PERF_COUNT_HW_BUS_CYCLES },
	{ "stalled-cycles-frontend",	PERF_TYPE_HARDWARE, PERF_COUNT_HW_STALLED_CYCLES_FRONTEND },
	{ "stalled-cycles-backend",	PERF_TYPE_HARDWARE, PERF_COUNT_HW_STALLED_CYCLES_BACKEND },
	{ "ref-cycles",			PERF_TYPE_HARDWARE, PERF_COUNT_HW_REF_CPU_CYCLES },
	{ "cpu-clock",			PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CPU_CLOCK },
	{ "task-clock",			PERF_TYPE_SOFTWARE, PERF_COUNT_SW_TASK_CLOCK },
	{ "page-faults",		PERF_TYPE_SOFTWARE, PERF_COUNT_SW_PAGE_FAULTS },
	{ "faults",			PERF_TYPE_SOFTWARE, PERF_COUNT_SW_PAGE_FAULTS },
	{ "minor-faults",		PERF_TYPE_SOFTWARE, PERF_COUNT_SW_PAGE_FAULTS_MIN },
	{ "major-faults",		PERF_TYPE_SOFTWARE, PERF_COUNT_SW_PAGE_FAULTS_MAJ },
	{ "context-switches",		PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CONTEXT_SWITCHES },
	{ "cs",				PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CONTEXT_SWITCHES },
	{ "cpu-migrations",		PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CPU_MIGRATIONS },
	{ "migrations",			PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CPU_MIGRATIONS },
	{ "dummy",			PERF_TYPE_SOFTWARE, PERF_COUNT_SW_DUMMY },
};

/* Names joined for a message; those that do not fit are left out. */
struct name_list {
	char text[320];
};

static void add_name(const char *name, void *context)
{
	struct name_list *list = context;
	size_t used = strlen(list->text);

	if (used + strlen(", ") + strlen(name) < sizeof(list->text))
		snprintf(list->text + used, sizeof(list->text) - used, "%s%s", used ? ", " : "",
			 name);
}

const char *event_term_value_name(const char *term, u64 value)
{
	const char *word = NULL;

	for (const struct pmu_terms *row = pmu_terms; row->pmu && !word; row++)
		word = term_value_name(term_find(row->terms, term), value);
	return word;
}

bool number_parse(const char *text, u64 *value)
{
	char *end;

	errno = 0;
	*value = strtoull(text, &end, strncasecmp(text, "0x", 2) ? 10 : 16);
	return isdigit(*text) && !*end && !errno;
}

static int parse_value(const char *term, const char *text, u64 *value, struct failure *why)
{
	struct name_list words = {};
	const char *word;

	if (number_parse(text, value))
		return 0;
	for (*value = 0; (word = event_term_value_name(term, *value)); ++*value) {
		if (!strcasecmp(text, word))
			return 0;
		add_name(word, &words);
	}
	return fail(why, "%s=%s: expected %s%s", term, text, *words.text ? "one of " : "a number",
		    words.text);
}

static bool find_format(const struct event_spec *spec, const char *term, struct pmu_format *format)
{
	static const char *const words[] = { "config", "config1", "config2" };

	if (spec->traced) {
		const struct term *row = term_find(lbr_terms, term);

		if (!row || row->needs_module)
			return false;
		*format = (struct pmu_format){ row->word, term_mask(row) };
		return true;
	}
	for (unsigned int i = 0; i < ARRAY_SIZE(words); i++) {
		*format = (struct pmu_format){ i, U64_MAX };
		if (!strcmp(term, words[i]))
			return true;
	}
	return pmu_format(spec->pmu, term, format);
}

static int no_such_term(const struct event_spec *spec, const char *term, struct failure *why)
{
	struct name_list terms = {};

	for (const struct term *row = lbr_terms; row->name; row++) {
		if (spec->traced && !row->needs_module)
			add_name(row->name, &terms);
	}
	if (!spec->traced)
		pmu_list(spec->pmu, "format", add_name, &terms);
	add_name("period, freq, name", &terms);
	return fail(why, "no term '%s'%s; there are %s", term,
		    spec->traced ? " without the module" : "", terms.text);
}

static int apply_term(struct event_spec *spec, const char *term, const char *text,
		      struct failure *why)
{
	bool rate = !strcmp(term, "period") || !strcmp(term, "freq");
	struct pmu_format format;
	u64 value = 1;

	if (text && !strcmp(term, "name")) {
		snprintf(spec->name, sizeof(spec->name), "%s", text);
		return 0;
	}
	if (!rate && !find_format(spec, term, &format))
		return no_such_term(spec, term, why);
	if (text && parse_value(term, text, &value, why))
		return -1;
	if (rate) {
		spec->attr.freq = !strcmp(term, "freq");
		spec->attr.sample_period = value;
		return text && value ? 0 : fail(why, "%s needs a value above 0", term);
	}
	if (!pmu_format_set(&format, &spec->attr, value))
		return fail(why, "%s=%s is too large: the term has %d bits", term, text,
			    __builtin_popcountll(format.mask));
	spec->given[format.word] |= format.mask;
	return 0;
}

static bool read_alias(const char *pmu, const char *name, char *terms, size_t size)
{
	char file[NAME_MAX];

	snprintf(file, sizeof(file), "events/%s", name);
	return *pmu && pmu_read(pmu, file, terms, size);
}

static int apply_alias(struct event_spec *spec, char *terms, struct failure *why)
{
	char *value;

	while ((value = strtok_r(terms, ",", &terms))) {
		const char *term = strsep(&value, "=");

		if (apply_term(spec, term, value, why))
			return -1;
	}
	return 0;
}

static int apply_terms(struct event_spec *spec, char *terms, struct failure *why)
{
	struct pmu_format format;
	char alias[256], *value;

	while ((value = strtok_r(terms, ", ", &terms))) {
		const char *term = strsep(&value, "=");
		bool is_alias = !value && !find_format(spec, term, &format) &&
				read_alias(spec->pmu, term, alias, sizeof(alias));

		if (is_alias ? apply_alias(spec, alias, why) : apply_term(spec, term, value, why))
			return -1;
	}
	return 0;
}

int event_parse_modifiers(const char *letters, struct event_spec *spec, struct failure *why)
{
	struct perf_event_attr *attr = &spec->attr;
	unsigned int precise = 0;

	if (letters[strspn(letters, "ukhpPGHSDI")])
		return fail(why, "the modifiers are u, k, h, p, P, G, H, S, D and I, not '%s'",
			    letters);
	for (const char *at = letters; *at; at++)
		precise += *at == 'p';
	if (precise > MAX_PRECISE_IP)
		return fail(why, "at most %d p modifiers", MAX_PRECISE_IP);
	snprintf(spec->modifiers, sizeof(spec->modifiers), "%s", letters);
	attr->precise_ip = precise;
	spec->precise_max = strchr(letters, 'P');
	spec->reads_counts = strchr(letters, 'S');
	attr->pinned = !!strchr(letters, 'D');
	attr->exclude_idle = !!strchr(letters, 'I');
	spec->levels_given = strpbrk(letters, "ukh");
	attr->exclude_user = spec->levels_given && !strchr(letters, 'u');
	attr->exclude_kernel = spec->levels_given && !strchr(letters, 'k');
	attr->exclude_hv = spec->levels_given && !strchr(letters, 'h');
	attr->exclude_guest = strchr(letters, 'H') && !strchr(letters, 'G');
	attr->exclude_host = strchr(letters, 'G') && !strchr(letters, 'H');
	return 0;
}

static bool select_generic(struct event_spec *spec, const char *name)
{
	size_t digits = *name == 'r' ? strspn(name + 1, "0123456789abcdefABCDEF") : 0;

	for (size_t i = 0; i < ARRAY_SIZE(generic_events); i++) {
		if (!strcasecmp(name, generic_events[i].name)) {
			spec->attr.type = generic_events[i].type;
			spec->attr.config = generic_events[i].config;
			return true;
		}
	}
	if (!digits || digits > 16 || name[1 + digits])
		return false;
	spec->attr.type = PERF_TYPE_RAW;
	spec->attr.config = strtoull(name + 1, NULL, 16);
	return true;
}

struct alias_search {
	const char *name;
	char pmu[PMU_NAME_SIZE];
	char terms[256];
};

static void search_pmu(const char *pmu, void *context)
{
	struct alias_search *search = context;

	if (!*search->pmu && read_alias(pmu, search->name, search->terms, sizeof(search->terms)))
		snprintf(search->pmu, sizeof(search->pmu), "%s", pmu);
}

static bool select_pmu(struct event_spec *spec, const char *pmu)
{
	int type = pmu_type(pmu);

	if (spec->traced && !strcmp(pmu, "ext_lbr"))
		type = PERF_TYPE_SOFTWARE;
	if (type < 0)
		return false;
	snprintf(spec->pmu, sizeof(spec->pmu), "%s", pmu);
	spec->attr.type = type;
	return true;
}

static int select_event(struct event_spec *spec, const char *name, struct failure *why)
{
	struct alias_search search = { .name = name };

	if (select_generic(spec, name) || select_pmu(spec, name))
		return 0;
	pmu_list(NULL, NULL, search_pmu, &search);
	if (*search.pmu && select_pmu(spec, search.pmu))
		return apply_alias(spec, search.terms, why);
	if (pmu_check_machine(name, why))
		return -1;
	if (!strncmp(name, "ext_", strlen("ext_")))
		return fail(why,
			    "there is no PMU %s: is the pmu_ext module loaded? See 'pmu-user status'",
			    name);
	return fail(why,
		    "no event or PMU '%s'; use a name such as cycles or cpu-clock, rHEX, or PMU/TERMS/ (tracepoints and most vendors' names need perf itself)",
		    name);
}

static int parse_parts(const char *text, struct event_spec *spec, struct failure *why)
{
	struct event_parts parts;

	if (!event_split(text, &parts))
		return fail(why, "the terms need a closing '/'");
	return select_event(spec, parts.name, why) ?: apply_terms(spec, parts.terms, why) ?:
	       event_parse_modifiers(parts.modifiers, spec, why);
}

static int parse(const char *text, bool traced, struct event_spec *spec, struct failure *why)
{
	*spec = (struct event_spec){ .attr.size = sizeof(spec->attr), .traced = traced };
	snprintf(spec->name, sizeof(spec->name), "%s", text);
	return parse_parts(text, spec, why) ? fail(why, "event '%.100s': %s", text, why->text) : 0;
}

int event_parse(const char *text, struct event_spec *spec, struct failure *why)
{
	return parse(text, false, spec, why);
}

int event_parse_traced(const char *text, struct event_spec *spec, struct failure *why)
{
	return parse(text, true, spec, why);
}

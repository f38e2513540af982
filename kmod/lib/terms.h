/* SPDX-License-Identifier: GPL-2.0 */
/* The event terms of each PMU. sysfs, parsing, range checks and help all read these tables. */
#ifndef PMU_EXT_TERMS_H
#define PMU_EXT_TERMS_H

#include "kmod/lib/portable.h"
#include "uapi/pmu_ext.h"

#define TERM_NR_WORDS	3

struct perf_event_attr;

struct term {
	const char *name;
	const char *help;		/* NULL if the term is listed only to be refused */
	u8 word;			/* 0 to 2: config, config1, config2 */
	u8 low, high;
	bool needs_module;
	u32 max;			/* 0: whatever fits */
	const char *const *values;	/* optional: a word for each value up to @max */
	/* If set, each value but 0 is also a named event: this, then its word. */
	const char *event_prefix;
};

/* Each ends with a row that has no name. */
extern const struct term lbr_terms[], ibs_terms[], pt_terms[];

static inline u64 term_mask(const struct term *term)
{
	return GENMASK_ULL(term->high, term->low);
}

/* NULL if the table has no such term. */
const struct term *term_find(const struct term *table, const char *name);

/* NULL if the value has no word. */
const char *term_value_name(const struct term *term, u64 value);

u64 term_value(const struct term *term, const struct perf_event_attr *attr);

/**
 * terms_check() - Check each term of an event by itself.
 * @table: The PMU's terms.
 * @attr: The event.
 * @culprit: Optional; receives the term that is refused, or NULL.
 *
 * Return: 0; -EINVAL for a bit that is no term's; -EOPNOTSUPP for a term that is
 * refused; -ERANGE for a value that is too large.
 */
int terms_check(const struct term *table, const struct perf_event_attr *attr,
		const struct term **culprit);

#endif /* PMU_EXT_TERMS_H */

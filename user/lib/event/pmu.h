/* SPDX-License-Identifier: GPL-2.0 */
/* PMUs as sysfs describes them. */
#ifndef PMU_USER_EVENT_PMU_H
#define PMU_USER_EVENT_PMU_H

#include <linux/perf_event.h>

#include "kmod/lib/terms.h"
#include "user/lib/util/failure.h"
#include "user/lib/util/failure.h"

#define PMU_NAME_SIZE	64

/* The folder that holds the PMUs. Tests point it at a tree of their own. */
extern const char *pmu_sysfs_root;

/* Where a term lies in the attr. */
struct pmu_format {
	unsigned int word;	/* 0 config, 1 config1, 2 config2 */
	u64 mask;
};

/**
 * pmu_read() - Read one of a PMU's files.
 * @pmu: Its name.
 * @file: A path below its folder, such as "caps/psb_cyc".
 * @buf: Receives the first line, without the newline.
 * @size: The size of @buf.
 *
 * Return: Whether the file could be read.
 */
bool pmu_read(const char *pmu, const char *file, char *buf, size_t size);

/**
 * pmu_read_number() - Read a file that holds one number.
 * @pmu: Its name.
 * @file: A path below its folder.
 * @base: 10, or 16 as for the caps of a trace PMU.
 * @value: Receives the number, or 0.
 *
 * Return: Whether the file holds one.
 */
bool pmu_read_number(const char *pmu, const char *file, int base, u64 *value);

/**
 * pmu_type() - Look a PMU up.
 * @pmu: Its name.
 *
 * Return: Its perf_event_attr.type, or -1 if this machine has no such PMU.
 */
int pmu_type(const char *pmu);

/**
 * pmu_list() - List the PMUs, or the files in one of a PMU's folders.
 * @pmu: Its name, or NULL for the list of PMUs.
 * @folder: "format" or "events"; ignored without @pmu.
 * @visit: Gets each name, in alphabetical order.
 * @context: Passed to @visit.
 */
void pmu_list(const char *pmu, const char *folder, void (*visit)(const char *name, void *context),
	      void *context);

/**
 * pmu_format() - Look a term up.
 * @pmu: The PMU's name.
 * @term: The term's name.
 * @format: Receives its place; the mask is 0 if there is no such term.
 *
 * Return: Whether the PMU has the term.
 */
bool pmu_format(const char *pmu, const char *term, struct pmu_format *format);

struct pmu_terms {
	const char *pmu;
	const char *drop_in_names[2];
	const struct term *terms;
};

/* The module's PMUs, up to a row without a name. */
extern const struct pmu_terms pmu_terms[];

/* The terms of a PMU of the module's, under any of its names; NULL for another PMU. */
const struct term *pmu_module_terms(const char *pmu);

/* Whether a PMU exists and is the module's, maybe under a drop-in name. */
bool pmu_is_module(const char *pmu);

/**
 * pmu_format_set() - Replace the value of a term.
 * @format: Its place.
 * @attr: The event.
 * @value: The new value.
 *
 * Return: Whether the value fits; if not, @attr is unchanged.
 */
bool pmu_format_set(const struct pmu_format *format, struct perf_event_attr *attr, u64 value);

/* Fails for a PMU that this architecture cannot have. */
int pmu_check_machine(const char *pmu, struct failure *why);

#endif /* PMU_USER_EVENT_PMU_H */

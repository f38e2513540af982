/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Which level of the memory hierarchy served a load, judged by how long it took.
 * Timings are in cycles over an L1 hit, so noise can make one negative.
 */
#ifndef PMU_EXT_ACCESS_LATENCY_H
#define PMU_EXT_ACCESS_LATENCY_H

#include "kmod/lib/portable.h"

enum mem_level {
	MEM_LEVEL_L1,
	MEM_LEVEL_L2,
	MEM_LEVEL_L3,
	MEM_LEVEL_RAM,
	MEM_NR_LEVELS,
	MEM_LEVEL_UNKNOWN = MEM_NR_LEVELS
};

#define LATENCY_TRIALS		1024
#define LATENCY_MAX		32767

/* Timings of loads from lines that were put in each level. */
struct latency_trials {
	s16 cycles[MEM_NR_LEVELS][LATENCY_TRIALS];
};

/* All zeros is a valid value: timing tells nothing. */
struct latency_classes {
	/* Memory is clearly slower than L1, so that a timing means something. */
	bool usable;
	/* The timings that a level gives and its neighbours seldom do, if there are any. */
	struct latency_range {
		bool distinct;
		s16 min, max;
	} levels[MEM_NR_LEVELS];
	/* A timing this close to 0 is near: it may come from the core's own caches. */
	s16 near;
};

/**
 * latency_classes_fit() - Find the thresholds between levels.
 * @classes: Receives them.
 * @trials: The timings, which this sorts.
 */
void latency_classes_fit(struct latency_classes *classes, struct latency_trials *trials);

/**
 * latency_classify() - The level that a timing points to.
 * @classes: The thresholds.
 * @cycles: The timing.
 *
 * Return: MEM_LEVEL_UNKNOWN if it could be more than one.
 */
enum mem_level latency_classify(const struct latency_classes *classes, int cycles);

/**
 * latency_level_max() - The slowest timing that can be classed as a level.
 * @classes: The thresholds.
 * @level: The level.
 *
 * Return: The timing; negative if the level is never reported.
 */
int latency_level_max(const struct latency_classes *classes, enum mem_level level);

/**
 * mem_level_name() - A level's name, as perf prints it.
 * @level: The level.
 *
 * Return: A constant string.
 */
const char *mem_level_name(enum mem_level level);

#endif /* PMU_EXT_ACCESS_LATENCY_H */

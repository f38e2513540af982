/* SPDX-License-Identifier: GPL-2.0 */
/* What this machine's hardware offers, told apart from what the module imitates. */
#ifndef PMU_USER_EVENT_SOURCES_H
#define PMU_USER_EVENT_SOURCES_H

#include "kmod/lib/portable.h"

/**
 * source_core_event() - The event of a core PMU that samples cycles.
 *
 * Return: "cycles", or NULL if there is no such PMU or we may not use it.
 */
const char *source_core_event(void);

/**
 * source_branch_event() - The hardware's event for branch stacks.
 *
 * Return: Its name, or NULL if there is none or we may not use it.
 */
const char *source_branch_event(void);

/**
 * source_memory_event() - The hardware's event for data addresses: IBS or PEBS.
 *
 * Return: Its name, or NULL if sysfs shows none.
 */
const char *source_memory_event(void);

/* Likewise, or SPE, which only perf itself can record. */
const char *source_perf_memory_event(void);

/**
 * source_trace_event() - The hardware's event for processor trace.
 *
 * Return: Its name, or NULL if sysfs shows none.
 */
const char *source_trace_event(void);

#endif /* PMU_USER_EVENT_SOURCES_H */

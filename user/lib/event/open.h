/* SPDX-License-Identifier: GPL-2.0 */
/* Opening an event, and saying why the kernel would not. */
#ifndef PMU_USER_EVENT_OPEN_H
#define PMU_USER_EVENT_OPEN_H

#include <sys/types.h>

#include "user/lib/event/parse.h"

/**
 * event_open() - perf_event_open(), close-on-exec.
 * @attr: The event.
 * @pid: The thread, 0 for this one, or -1 for all.
 * @cpu: The CPU, or -1 for any.
 * @leader: The descriptor of its group's leader, or -1.
 *
 * Return: The descriptor, or -1 with errno.
 */
int event_open(const struct perf_event_attr *attr, pid_t pid, int cpu, int leader);

/**
 * event_probe() - Find out whether an event can be opened on this thread.
 * @attr: The event, disabled.
 *
 * Return: 0, or the errno.
 */
int event_probe(const struct perf_event_attr *attr);

/**
 * event_probe_cpu() - Find out whether an event can be opened on the whole of this CPU.
 * @attr: The event, disabled.
 *
 * Return: 0, or the errno.
 */
int event_probe_cpu(const struct perf_event_attr *attr);

/**
 * event_syscall_exists() - Whether the kernel, and any sandbox, has perf_event_open().
 *
 * Return: True even if we may not use it.
 */
bool event_syscall_exists(void);

/**
 * event_explain() - Say why an event was refused, and what to do.
 * @spec: The event, with the attr that was tried.
 * @pid: As given to event_open().
 * @err: The errno.
 * @why: Receives the explanation.
 */
void event_explain(const struct event_spec *spec, pid_t pid, int err, struct failure *why);

/**
 * event_sysctl() - Read a number from /proc/sys/kernel.
 * @name: Such as "perf_event_paranoid".
 * @value: Receives it.
 *
 * Return: Whether it could be read.
 */
bool event_sysctl(const char *name, long *value);

/* Fails for a model of ext_lbr that belongs to another architecture. */
int event_check_model(u64 model, struct failure *why);

#endif /* PMU_USER_EVENT_OPEN_H */

/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Follows processes with ptrace, and stops each thread once in every period of
 * its CPU time. It needs neither root nor perf_event_open(), which containers
 * often forbid.
 */
#ifndef PMU_USER_PTRACE_TRACER_H
#define PMU_USER_PTRACE_TRACER_H

#include "user/lib/ptrace/hooks.h"
#include "user/lib/util/failure.h"

/**
 * tracer_run() - Trace until the command, or every process of @tracer->pids, has ended.
 * @tracer: What to trace, and the hooks.
 * @why: Receives the cause of a failure.
 *
 * SIGINT, SIGTERM and SIGHUP are passed on to a command; without one they
 * end the tracing. Threads that live on are let go without being woken.
 * After @tracer->quit, a command may be left in @tracer->running.
 *
 * Context: The only thread of the process. The hooks run in another.
 * Return: 0, or -1 if nothing was traced, with @tracer->wait_status saying 126
 * or 127 if the command could not be run.
 */
int tracer_run(struct tracer *tracer, struct failure *why);

#endif /* PMU_USER_PTRACE_TRACER_H */

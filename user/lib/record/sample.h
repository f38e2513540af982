/* SPDX-License-Identifier: GPL-2.0 */
/* What the recorders that need no module put before and after the shared sampler. */
#ifndef PMU_USER_RECORD_SAMPLE_H
#define PMU_USER_RECORD_SAMPLE_H

#include "kmod/lib/sample.h"
#include "user/lib/perfdata/record.h"
#include "user/lib/util/failure.h"

/**
 * record_sample_request() - Check that windows can serve an event, and read it.
 * @request: Receives it. It holds a pointer, so another process needs a request of its own.
 * @attr: A user-only event, with ext_lbr's terms in its config words.
 * @why: Receives the cause of a failure.
 *
 * Return: 0 or -1.
 */
int record_sample_request(struct sample_request *request, const struct perf_event_attr *attr,
			  struct failure *why);

struct record_sample_regs {
	u64 user[64], intr[64];
};

/**
 * record_sample_fill() - Set the fields of a record that come from a window.
 * @to: Receives the ip, registers, branches, access and call chain, which point into
 *	@from and @room. The task, time, CPU and period are the caller's.
 * @room: For the registers.
 * @attr: The event.
 * @from: From sample_take(), or sample_clear() and the thread's registers.
 * @abi: The thread's PERF_SAMPLE_REGS_ABI_*.
 */
void record_sample_fill(struct perf_sample *to, struct record_sample_regs *room,
			const struct perf_event_attr *attr, struct sample *from, u64 abi);

#endif /* PMU_USER_RECORD_SAMPLE_H */

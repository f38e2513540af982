/* SPDX-License-Identifier: GPL-2.0 */
/* Runs a window, tags one instruction in it, and finds what its access costs. */
#ifndef PMU_EXT_ACCESS_TAG_H
#define PMU_EXT_ACCESS_TAG_H

#include "kmod/lib/access/op.h"

/* Scratch space for one window at a time, which needs no initial value. */
struct ibs_tagger;

#define IBS_TAGGER_MAX_SIZE	8192

/**
 * ibs_tag() - Run a window and draw evenly among the instructions selected.
 * @tagger: Scratch space.
 * @engine: An initialised engine, which this starts.
 * @host: Supplies the thread's memory. Its observer is overwritten.
 * @regs: Where the thread stands.
 * @request: What to tag and what to find out.
 * @op: Receives the instruction.
 *
 * Return: Why the window ended.
 */
enum pmu_ext_stop ibs_tag(struct ibs_tagger *tagger, struct engine *engine,
			  struct engine_host *host, const struct engine_regs *regs,
			  const struct ibs_request *request, struct ibs_op *op);

#endif /* PMU_EXT_ACCESS_TAG_H */

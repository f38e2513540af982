// SPDX-License-Identifier: GPL-2.0
#include "kmod/lib/terms.h"
#include "user/lib/event/open.h"
#include "user/lib/record/sample.h"

#define SERVED_FIELDS	(PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ID | \
			 PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_CPU | \
			 PERF_SAMPLE_PERIOD | PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_BRANCH_STACK | \
			 PERF_SAMPLE_REGS_USER | PERF_SAMPLE_REGS_INTR | PERF_SAMPLE_WEIGHT_TYPE | \
			 PERF_SAMPLE_ADDR | PERF_SAMPLE_DATA_SRC)

static int explain(const struct perf_event_attr *attr, int err, struct failure *why)
{
	const struct term *term;

	if (terms_check(lbr_terms, attr, &term) == -ERANGE)
		return fail(why, "%s is at most %u", term->name, term->max);
	if (event_check_model(PMU_EXT_TERM_GET(attr, PMU_EXT_LBR_MODEL), why))
		return -1;
	if (err == -ERANGE)
		return fail(why, "depth is at most what the model holds");
	if (err == -EINVAL)
		return fail(why, "the event's terms or branch filters contradict each other");
	return fail(why, "no kernel branches, call stacks or transactions can be sampled");
}

int record_sample_request(struct sample_request *request, const struct perf_event_attr *attr,
			  struct failure *why)
{
	int err;

	if (attr->sample_type & ~SERVED_FIELDS)
		return fail(why,
			    "only the module gives a physical address, page size, raw data or stack");
	if ((attr->sample_regs_user | attr->sample_regs_intr) & ~engine_perf_regs)
		return fail(why, "only the general registers, ip, flags, cs and ss can be sampled");
	err = sample_request_user(request, attr);
	return err ? explain(attr, err, why) : 0;
}

static struct perf_regs pick_regs(const struct engine_regs *regs, u64 abi, u64 mask, u64 *values)
{
	unsigned int nr = 0;

	for (u64 left = mask; left; left &= left - 1)
		values[nr++] = engine_perf_reg(regs, __builtin_ctzll(left));
	return (struct perf_regs){ .abi = abi, .mask = mask, .values = values };
}

void record_sample_fill(struct perf_sample *to, struct record_sample_regs *room,
			const struct perf_event_attr *attr, struct sample *from, u64 abi)
{
	/* A thread that can have no window still has the first frame. */
	if (!from->chain.nr) {
		from->chain.ip[from->chain.nr++] = PERF_CONTEXT_USER;
		from->chain.ip[from->chain.nr++] = from->regs.ip;
	}
	to->ip = from->regs.ip;
	to->addr = from->data.addr;
	to->data_src = from->data.data_src;
	to->branches = from->branches.entries;
	to->nr_branches = from->branches.nr;
	to->callchain = from->chain.ip;
	to->nr_callchain = from->chain.nr;
	to->user_regs = pick_regs(&from->regs, abi, attr->sample_regs_user, room->user);
	to->intr_regs = pick_regs(&from->regs, abi, attr->sample_regs_intr, room->intr);
}

// SPDX-License-Identifier: GPL-2.0
#include "kmod/lib/mix.h"
#include "user/lib/record/access.h"

/* Physical addresses are not to be had, so a line is known by its process and address. */
static void follow_line(struct record_job *job, const struct emit_origin *origin,
			struct sample *sample)
{
	const struct hitm_window window = { origin->time, origin->tid, origin->cpu };
	struct hitm_table table = { job->stored_lines, ARRAY_SIZE(job->stored_lines) };
	struct ibs_operand *operand = &sample->op.operand;
	u64 line = sample->data.addr / IBS_LINE_SIZE ^ mix64(origin->pid);

	operand->touch.hitm = hitm_take(&table, &window, line);
	if (operand->access.store)
		hitm_store(&table, &window, line);
	data_access_describe(&sample->data, &sample->op);
}

bool record_access_admit(struct record_job *job, const struct emit_origin *origin,
			 struct sample *sample)
{
	u64 wanted = job->plan->accesses;

	/* An instruction that does both is otherwise a load. */
	if (wanted == PERF_MEM_S(OP, STORE) && sample->op.operand.access.store)
		sample->op.operand.access.load = false;
	if (sample->data.addr)
		follow_line(job, origin, sample);
	return !wanted || sample->data.data_src & wanted;
}

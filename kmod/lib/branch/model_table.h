/* SPDX-License-Identifier: GPL-2.0 */
/* What every architecture's lbr_models[] is written with. */
#ifndef PMU_EXT_BRANCH_MODEL_TABLE_H
#define PMU_EXT_BRANCH_MODEL_TABLE_H

#include <linux/perf_event.h>

#include "kmod/lib/branch/model.h"

#define ON(bit)		BIT(LBR_SELECT_##bit)
#define WHEN(request)	PERF_SAMPLE_BRANCH_##request##_SHIFT

#define JUMPS		(ON(REL_JMP) | ON(IND_JMP))
#define CALLS		(ON(REL_CALL) | ON(IND_CALL))
#define BRANCHES	(ON(JCC) | JUMPS | CALLS | ON(RETURN) | ON(FAR))

/* As on Intel's CPUs since Sandy Bridge. */
extern const u16 lbr_usual_map[LBR_NR_REQUEST_BITS];
extern const struct lbr_select_register lbr_usual_select;

/* No real CPU: a deep ring behind a mask that passes only what is asked for. */
#define LBR_MODEL_EXACT {				\
	.select = &lbr_usual_select,			\
	.map = lbr_usual_map,				\
	.refused = PERF_SAMPLE_BRANCH_CALL_STACK,	\
	.depth = PMU_EXT_LBR_MAX_DEPTH,			\
	.format = LBR_FORMAT_BARE,			\
}

#endif /* PMU_EXT_BRANCH_MODEL_TABLE_H */

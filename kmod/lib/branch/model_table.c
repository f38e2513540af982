// SPDX-License-Identifier: GPL-2.0
#include "kmod/lib/branch/model_table.h"

/* Those that have no call-stack mode refuse it before they come here. */
const u16 lbr_usual_map[LBR_NR_REQUEST_BITS] = {
	[WHEN(USER)]		= ON(USER),
	[WHEN(KERNEL)]		= ON(KERNEL),
	[WHEN(ANY)]		= BRANCHES,
	[WHEN(ANY_CALL)]	= CALLS | ON(FAR),
	[WHEN(ANY_RETURN)]	= ON(RETURN) | ON(FAR),
	[WHEN(IND_CALL)]	= ON(IND_CALL),
	[WHEN(COND)]		= ON(JCC),
	[WHEN(CALL_STACK)]	= CALLS | ON(RETURN) | ON(CALL_STACK),
	[WHEN(IND_JUMP)]	= ON(IND_JMP),
	[WHEN(CALL)]		= ON(REL_CALL),
};

const struct lbr_select_register lbr_usual_select = {
	.name = "MSR_LBR_SELECT",
	.position = { 0, 1, 2, 3, 4, 5, 6, 7, 8, 9 },
	.suppressing = 0x1ff,
};

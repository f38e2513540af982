// SPDX-License-Identifier: GPL-2.0
#include "kmod/lib/branch/model_table.h"

/* An erratum loses calls and returns unless jumps are selected with them. */
static const u16 nehalem_map[LBR_NR_REQUEST_BITS] = {
	[WHEN(USER)]		= ON(USER),
	[WHEN(KERNEL)]		= ON(KERNEL),
	[WHEN(ANY)]		= BRANCHES,
	[WHEN(ANY_CALL)]	= CALLS | ON(FAR) | JUMPS,
	[WHEN(ANY_RETURN)]	= ON(RETURN) | ON(FAR) | JUMPS,
	[WHEN(IND_CALL)]	= ON(IND_CALL) | ON(IND_JMP),
	[WHEN(COND)]		= ON(JCC),
	[WHEN(IND_JUMP)]	= ON(IND_JMP),
	/* Linux accepts CALL here, and selects nothing for it. */
};

static const struct lbr_select_register amd_select = {
	.name = "MSR_AMD64_LBR_SELECT",
	.position = { 0, 1, 2, 3, 4, 5, 6, 7, 8, 9 },
	.suppressing = 0x1ff,
};

static const struct lbr_select_register arch_control = {
	.name = "MSR_ARCH_LBR_CTL",
	.position = {
		[LBR_SELECT_KERNEL]	= 1,
		[LBR_SELECT_USER]	= 2,
		[LBR_SELECT_CALL_STACK]	= 3,
		[LBR_SELECT_JCC]	= 16,
		[LBR_SELECT_REL_JMP]	= 17,
		[LBR_SELECT_IND_JMP]	= 18,
		[LBR_SELECT_REL_CALL]	= 19,
		[LBR_SELECT_IND_CALL]	= 20,
		[LBR_SELECT_RETURN]	= 21,
		[LBR_SELECT_FAR]	= 22,
	},
};

const struct lbr_model lbr_models[PMU_EXT_LBR_NR_MODELS] = {
	[PMU_EXT_LBR_MODEL_EXACT] = LBR_MODEL_EXACT,
	/* Westmere too. */
	[PMU_EXT_LBR_MODEL_NEHALEM] = {
		.select = &lbr_usual_select,
		.map = nehalem_map,
		.refused = PERF_SAMPLE_BRANCH_CALL_STACK,
		.depth = 16,
		.format = LBR_FORMAT_FLAGS,
	},
	[PMU_EXT_LBR_MODEL_SANDYBRIDGE] = {
		.select = &lbr_usual_select,
		.map = lbr_usual_map,
		.refused = PERF_SAMPLE_BRANCH_CALL_STACK,
		.depth = 16,
		.format = LBR_FORMAT_FLAGS,
	},
	[PMU_EXT_LBR_MODEL_HASWELL] = {
		.select = &lbr_usual_select,
		.map = lbr_usual_map,
		.depth = 16,
		.format = LBR_FORMAT_FLAGS_TX,
	},
	[PMU_EXT_LBR_MODEL_SKYLAKE] = {
		.select = &lbr_usual_select,
		.map = lbr_usual_map,
		.depth = 32,
		.format = LBR_FORMAT_INFO,
	},
	[PMU_EXT_LBR_MODEL_ARCH] = {
		.select = &arch_control,
		.map = lbr_usual_map,
		.depth = 32,
		.format = LBR_FORMAT_ARCH,
	},
	[PMU_EXT_LBR_MODEL_AMD] = {
		.select = &amd_select,
		.map = lbr_usual_map,
		.refused = PERF_SAMPLE_BRANCH_ABORT_TX | PERF_SAMPLE_BRANCH_IN_TX |
			   PERF_SAMPLE_BRANCH_NO_TX | PERF_SAMPLE_BRANCH_CALL_STACK |
			   PERF_SAMPLE_BRANCH_NO_FLAGS | PERF_SAMPLE_BRANCH_NO_CYCLES,
		.depth = 16,
		.format = LBR_FORMAT_AMD,
	},
};

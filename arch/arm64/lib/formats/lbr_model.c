// SPDX-License-Identifier: GPL-2.0
#include "kmod/lib/branch/model_table.h"

/* Every other model is of an x86 CPU. */
const struct lbr_model lbr_models[PMU_EXT_LBR_NR_MODELS] = {
	[PMU_EXT_LBR_MODEL_EXACT] = LBR_MODEL_EXACT,
};

bool lbr_model_pass(const struct lbr_model *model, const struct engine_branch *branch,
		    struct lbr_candidate *candidate)
{
	*candidate = (struct lbr_candidate){
		.from = branch->from,
		.to = branch->to,
		.source = branch->class,
	};
	return true;
}

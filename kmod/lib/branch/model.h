/* SPDX-License-Identifier: GPL-2.0 */
/* What each generation of last-branch hardware selects, and how it stores a branch. */
#ifndef PMU_EXT_BRANCH_MODEL_H
#define PMU_EXT_BRANCH_MODEL_H

#include "kmod/lib/engine.h"

/* The PERF_SAMPLE_BRANCH_* bits up to PRIV_SAVE, which every supported kernel has. */
#define LBR_NR_REQUEST_BITS	19

/* What one bit of a select register stands for. */
enum lbr_select_bit {
	LBR_SELECT_KERNEL,
	LBR_SELECT_USER,
	LBR_SELECT_JCC,
	LBR_SELECT_REL_CALL,
	LBR_SELECT_IND_CALL,
	LBR_SELECT_RETURN,
	LBR_SELECT_IND_JMP,
	LBR_SELECT_REL_JMP,
	LBR_SELECT_FAR,
	LBR_SELECT_CALL_STACK,
	LBR_NR_SELECT_BITS
};

struct lbr_select_register {
	const char *name;
	u8 position[LBR_NR_SELECT_BITS];
	u32 suppressing;	/* the bits that record when clear */
};

enum lbr_format {
	LBR_FORMAT_BARE,	/* two addresses */
	LBR_FORMAT_FLAGS,	/* FROM 63: mispredicted */
	LBR_FORMAT_FLAGS_TX,	/* FROM 62 and 61 too: in a transaction, abort */
	LBR_FORMAT_INFO,	/* flags and cycles in a third register */
	LBR_FORMAT_ARCH,	/* which also holds the branch's type */
	LBR_FORMAT_AMD,		/* 58-bit addresses; TO 63: valid */
	LBR_NR_FORMATS
};

struct lbr_model {
	const struct lbr_select_register *select;
	/* For each PERF_SAMPLE_BRANCH_* bit, BIT(enum lbr_select_bit) of what it turns on. */
	const u16 *map;
	u32 refused;		/* PERF_SAMPLE_BRANCH_* that Linux refuses here */
	u8 depth;
	enum lbr_format format;
};

/* A record on its way out of the ring, ours or real hardware's. */
struct lbr_candidate {
	u64 from;
	u64 to;
	enum engine_branch_class source;	/* of the instruction at @from */
	bool in_tx;
	bool abort;
};

/* The architecture supplies the rest. */

/* Indexed by enum pmu_ext_lbr_model. The models of another architecture have a depth of 0. */
extern const struct lbr_model lbr_models[PMU_EXT_LBR_NR_MODELS];

/* Puts a branch through the model's registers. False if they would not give it back. */
bool lbr_model_pass(const struct lbr_model *model, const struct engine_branch *branch,
		    struct lbr_candidate *candidate);

#endif /* PMU_EXT_BRANCH_MODEL_H */

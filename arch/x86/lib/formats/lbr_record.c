// SPDX-License-Identifier: GPL-2.0
#include "arch/x86/lib/formats/lbr_record.h"

#define FLAG_IN_TX		BIT_ULL(62)
#define FLAG_ABORT		BIT_ULL(61)
#define ARCH_TYPE_SHIFT		56
#define ARCH_TYPE_MASK		0xf
#define AMD_VALID		BIT_ULL(63)
#define AMD_SPECULATIVE		BIT_ULL(62)
#define AMD_DISCARD		BIT_ULL(61)

/* The highest address bit of each register; flags lie above it. */
static const struct {
	u8 from, to;
} top_bit[LBR_NR_FORMATS] = {
	[LBR_FORMAT_BARE]	= { 63, 63 },
	[LBR_FORMAT_FLAGS]	= { 62, 63 },
	[LBR_FORMAT_FLAGS_TX]	= { 60, 63 },
	[LBR_FORMAT_INFO]	= { 63, 63 },
	[LBR_FORMAT_ARCH]	= { 63, 63 },
	[LBR_FORMAT_AMD]	= { 57, 57 },
};

/* By the type field of architectural LBR. Higher values are left to the decoder. */
static const u8 arch_classes[] = {
	BRANCH_JCC, BRANCH_IND_JMP, BRANCH_JMP,
	BRANCH_IND_CALL, BRANCH_CALL, BRANCH_RET,
};

static u64 arch_type(enum engine_branch_class class)
{
	u64 type = 0;

	if (class == BRANCH_ZERO_CALL)
		class = BRANCH_CALL;
	while (type < ARRAY_SIZE(arch_classes) && arch_classes[type] != class)
		type++;
	return type;
}

void lbr_record_write(struct lbr_record *record, enum lbr_format format,
		      const struct engine_branch *branch)
{
	*record = (struct lbr_record){
		.from = branch->from & GENMASK_ULL(top_bit[format].from, 0),
		.to = branch->to & GENMASK_ULL(top_bit[format].to, 0),
	};
	if (format == LBR_FORMAT_ARCH)
		record->info = arch_type(branch->class) << ARCH_TYPE_SHIFT;
	if (format == LBR_FORMAT_AMD)
		record->to |= AMD_VALID;
}

bool lbr_record_read(const struct lbr_record *record, enum lbr_format format,
		     struct lbr_candidate *candidate)
{
	u64 flags = format == LBR_FORMAT_FLAGS_TX ? record->from : record->info;
	u64 type = (record->info >> ARCH_TYPE_SHIFT) & ARCH_TYPE_MASK;

	candidate->from = sign_extend64(record->from, top_bit[format].from);
	candidate->to = sign_extend64(record->to, top_bit[format].to);
	candidate->in_tx = flags & FLAG_IN_TX;
	candidate->abort = flags & FLAG_ABORT;
	if (format == LBR_FORMAT_ARCH && type < ARRAY_SIZE(arch_classes))
		candidate->source = arch_classes[type];
	if (format == LBR_FORMAT_AMD)
		return (record->to & (AMD_VALID | AMD_SPECULATIVE)) && !(record->to & AMD_DISCARD);
	return candidate->from;
}

bool lbr_model_pass(const struct lbr_model *model, const struct engine_branch *branch,
		    struct lbr_candidate *candidate)
{
	struct lbr_record record;

	/* Linux decodes the source at this point; the engine has done so already. */
	candidate->source = branch->class;
	lbr_record_write(&record, model->format, branch);
	return lbr_record_read(&record, model->format, candidate);
}

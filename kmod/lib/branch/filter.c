// SPDX-License-Identifier: GPL-2.0
#include "kmod/lib/branch/filter.h"
#include "kmod/lib/perf_abi.h"

#define IS(class)	BIT(LBR_CLASS_##class)
#define WHEN(request)	PERF_SAMPLE_BRANCH_##request##_SHIFT

#define ENTERING	(IS(CALL) | IS(IND_CALL) | IS(ZERO_CALL) | IS(SYSCALL) | IS(IRQ) | IS(INT))
#define LEAVING		(IS(RET) | IS(IRET) | IS(SYSRET))
#define TX_STATES	(IS(IN_TX) | IS(NO_TX))

static const u32 requested_classes[LBR_NR_REQUEST_BITS] = {
	[WHEN(USER)]		= IS(USER),
	[WHEN(KERNEL)]		= IS(KERNEL),
	[WHEN(ANY)]		= ENTERING | LEAVING | IS(JCC) | IS(JMP) | IS(IND_JMP) | IS(ABORT),
	[WHEN(ANY_CALL)]	= ENTERING,
	[WHEN(ANY_RETURN)]	= LEAVING,
	[WHEN(IND_CALL)]	= IS(IND_CALL),
	[WHEN(ABORT_TX)]	= IS(ABORT),
	[WHEN(IN_TX)]		= IS(IN_TX),
	[WHEN(NO_TX)]		= IS(NO_TX),
	[WHEN(COND)]		= IS(JCC),
	[WHEN(CALL_STACK)]	= IS(CALL) | IS(IND_CALL) | IS(RET) | IS(CALL_STACK),
	[WHEN(IND_JUMP)]	= IS(IND_JMP),
	[WHEN(CALL)]		= IS(CALL) | IS(ZERO_CALL),
};

static const u32 selected_classes[LBR_NR_SELECT_BITS] = {
	[LBR_SELECT_JCC]	= IS(JCC),
	[LBR_SELECT_REL_CALL]	= IS(CALL) | IS(ZERO_CALL),
	[LBR_SELECT_IND_CALL]	= IS(IND_CALL),
	[LBR_SELECT_RETURN]	= IS(RET),
	[LBR_SELECT_IND_JMP]	= IS(IND_JMP),
	[LBR_SELECT_REL_JMP]	= IS(JMP),
	[LBR_SELECT_FAR]	= IS(SYSCALL) | IS(SYSRET) | IS(INT) | IS(IRET) | IS(IRQ) |
				  IS(ABORT),
};

static int check_request(const struct lbr_model *model, u64 request)
{
	const u64 not_with_call_stack =
		PERF_SAMPLE_BRANCH_ANY | PERF_SAMPLE_BRANCH_ANY_CALL |
		PERF_SAMPLE_BRANCH_ANY_RETURN | PERF_SAMPLE_BRANCH_IND_CALL |
		PERF_SAMPLE_BRANCH_COND | PERF_SAMPLE_BRANCH_ABORT_TX |
		PERF_SAMPLE_BRANCH_IN_TX | PERF_SAMPLE_BRANCH_NO_TX;

	if (!(request & ~(u64)PERF_SAMPLE_BRANCH_PLM_ALL))
		return -EINVAL;
	/* The bits that later kernels added ask for counters, which no model has. */
	if (request >> LBR_NR_REQUEST_BITS)
		return -EOPNOTSUPP;
	/* Intel's driver finds the contradiction before it looks at the generation. */
	if (model->format != LBR_FORMAT_AMD &&
	    (request & PERF_SAMPLE_BRANCH_CALL_STACK) && (request & not_with_call_stack))
		return -EINVAL;
	return request & model->refused ? -EOPNOTSUPP : 0;
}

int lbr_filter_init(struct lbr_filter *filter, const struct lbr_model *model, u64 request)
{
	int err = check_request(model, request);
	u32 wanted = 0;

	if (err)
		return err;

	*filter = (struct lbr_filter){ .model = model, .select = model->select->suppressing };
	for (unsigned int bit = 0; bit < LBR_NR_REQUEST_BITS; bit++) {
		if (request & BIT_ULL(bit)) {
			wanted |= model->map[bit];
			filter->classes |= requested_classes[bit];
		}
	}
	for (unsigned int bit = 0; bit < LBR_NR_SELECT_BITS; bit++) {
		if (wanted & BIT(bit))
			filter->select ^= BIT(model->select->position[bit]);
	}
	return 0;
}

bool lbr_filter_selects(const struct lbr_filter *filter, enum lbr_select_bit bit)
{
	const struct lbr_select_register *reg = filter->model->select;

	return (filter->select ^ reg->suppressing) & BIT(reg->position[bit]);
}

u32 lbr_filter_captured(const struct lbr_filter *filter)
{
	u32 classes = 0;

	for (unsigned int bit = 0; bit < LBR_NR_SELECT_BITS; bit++) {
		if (lbr_filter_selects(filter, bit))
			classes |= selected_classes[bit];
	}
	/* Such a call never returns, so it would unbalance the stack. */
	if (lbr_filter_selects(filter, LBR_SELECT_CALL_STACK))
		classes &= ~IS(ZERO_CALL);
	return classes;
}

enum lbr_class lbr_class_of(enum engine_branch_class source)
{
	static const u8 classes[NR_BRANCH_CLASSES] = {
		[BRANCH_NONE]	= LBR_CLASS_NONE,
		[BRANCH_JCC]	= LBR_CLASS_JCC,
		[BRANCH_JMP]	= LBR_CLASS_JMP,
		[BRANCH_IND_JMP]	= LBR_CLASS_IND_JMP,
		[BRANCH_CALL]	= LBR_CLASS_CALL,
		[BRANCH_ZERO_CALL]	= LBR_CLASS_ZERO_CALL,
		[BRANCH_IND_CALL]	= LBR_CLASS_IND_CALL,
		[BRANCH_RET]	= LBR_CLASS_RET,
		[BRANCH_SYSCALL]	= LBR_CLASS_SYSCALL,
		[BRANCH_SYSRET]	= LBR_CLASS_SYSRET,
		[BRANCH_INT]	= LBR_CLASS_INT,
		[BRANCH_IRET]	= LBR_CLASS_IRET,
	};

	return classes[source];
}

static bool in_kernel_half(u64 addr)
{
	return (s64)addr < 0;
}

static enum lbr_class classify(const struct lbr_candidate *candidate)
{
	enum lbr_class class = lbr_class_of(candidate->source);

	if (candidate->abort)
		return LBR_CLASS_ABORT;
	/* Any instruction, a branch or not, can be interrupted or fault. */
	if (!in_kernel_half(candidate->from) && in_kernel_half(candidate->to) &&
	    class != LBR_CLASS_SYSCALL && class != LBR_CLASS_INT)
		return LBR_CLASS_IRQ;
	return class;
}

enum lbr_class lbr_filter_apply(const struct lbr_filter *filter,
				const struct lbr_candidate *candidate)
{
	enum lbr_class class = classify(candidate);
	u32 needed = BIT(class) | (in_kernel_half(candidate->to) ? IS(KERNEL) : IS(USER));

	/* The source address alone would give the kernel's layout away. */
	if (in_kernel_half(candidate->from))
		needed |= IS(KERNEL);
	if (filter->classes & TX_STATES)
		needed |= candidate->in_tx ? IS(IN_TX) : IS(NO_TX);
	return needed & ~filter->classes ? LBR_CLASS_NONE : class;
}

unsigned int lbr_perf_type(enum lbr_class class)
{
	static const u8 types[LBR_CLASS_NONE + 1] = {
		[LBR_CLASS_CALL]	= PERF_BR_CALL,
		[LBR_CLASS_ZERO_CALL]	= PERF_BR_CALL,
		[LBR_CLASS_IND_CALL]	= PERF_BR_IND_CALL,
		[LBR_CLASS_RET]		= PERF_BR_RET,
		[LBR_CLASS_JCC]		= PERF_BR_COND,
		[LBR_CLASS_JMP]		= PERF_BR_UNCOND,
		[LBR_CLASS_IND_JMP]	= PERF_BR_IND,
		[LBR_CLASS_SYSCALL]	= PERF_BR_SYSCALL,
		[LBR_CLASS_SYSRET]	= PERF_BR_SYSRET,
		[LBR_CLASS_IRET]	= PERF_BR_ERET,
		[LBR_CLASS_IRQ]		= PERF_BR_IRQ,
	};

	return types[class];
}

/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The two stages of a branch filter: a select mask, which decides what enters
 * the ring, and a software filter by instruction class, for what leaves it.
 */
#ifndef PMU_EXT_BRANCH_FILTER_H
#define PMU_EXT_BRANCH_FILTER_H

#include "kmod/lib/branch/model.h"

/* The software filter's classes, numbered as Linux numbers X86_BR_*. */
enum lbr_class {
	LBR_CLASS_USER,
	LBR_CLASS_KERNEL,
	LBR_CLASS_CALL,
	LBR_CLASS_RET,
	LBR_CLASS_SYSCALL,
	LBR_CLASS_SYSRET,
	LBR_CLASS_INT,
	LBR_CLASS_IRET,
	LBR_CLASS_JCC,
	LBR_CLASS_JMP,
	LBR_CLASS_IRQ,
	LBR_CLASS_IND_CALL,
	LBR_CLASS_ABORT,
	LBR_CLASS_IN_TX,
	LBR_CLASS_NO_TX,
	LBR_CLASS_ZERO_CALL,
	LBR_CLASS_CALL_STACK,
	LBR_CLASS_IND_JMP,
	LBR_NR_CLASSES,
	LBR_CLASS_NONE = LBR_NR_CLASSES
};

struct lbr_filter {
	const struct lbr_model *model;
	u32 select;		/* the register's value, without any enable bit */
	u32 classes;		/* BIT(enum lbr_class) that software keeps */
};

/**
 * lbr_filter_init() - Work out both stages, as Linux does for that generation.
 * @filter: Receives them.
 * @model: The generation.
 * @request: PERF_SAMPLE_BRANCH_* bits, the privilege levels included.
 *
 * Return: 0; -EINVAL for a request without meaning; -EOPNOTSUPP for one that the
 * generation cannot serve.
 */
int lbr_filter_init(struct lbr_filter *filter, const struct lbr_model *model, u64 request);

/**
 * lbr_filter_selects() - Whether the select value turns something on.
 * @filter: The filter.
 * @bit: What.
 *
 * Return: True if it does, whatever the register's polarity.
 */
bool lbr_filter_selects(const struct lbr_filter *filter, enum lbr_select_bit bit);

/**
 * lbr_filter_captured() - The first stage: which kinds of branch enter the ring.
 * @filter: The filter.
 *
 * Return: BIT(enum lbr_class) for each; never a privilege, a transaction state or a mode.
 */
u32 lbr_filter_captured(const struct lbr_filter *filter);

/**
 * lbr_class_of() - The software filter's name for an instruction's class.
 * @source: From the engine or x86_branch_classify().
 *
 * Return: LBR_CLASS_NONE for anything but a branch.
 */
enum lbr_class lbr_class_of(enum engine_branch_class source);

/**
 * lbr_filter_apply() - The second stage: class a record, and keep or drop it.
 * @filter: The filter.
 * @candidate: The record.
 *
 * Return: The class of a record that stays, or LBR_CLASS_NONE.
 */
enum lbr_class lbr_filter_apply(const struct lbr_filter *filter,
				const struct lbr_candidate *candidate);

/**
 * lbr_perf_type() - The type that a class has in a sample.
 * @class: Any class.
 *
 * Return: A PERF_BR_* value.
 */
unsigned int lbr_perf_type(enum lbr_class class);

#endif /* PMU_EXT_BRANCH_FILTER_H */

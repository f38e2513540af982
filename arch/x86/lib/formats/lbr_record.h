/* SPDX-License-Identifier: GPL-2.0 */
/* One entry of the ring, in each generation's register format. */
#ifndef PMU_EXT_X86_LBR_RECORD_H
#define PMU_EXT_X86_LBR_RECORD_H

#include "kmod/lib/branch/model.h"

struct lbr_record {
	u64 from;
	u64 to;
	u64 info;
};

/**
 * lbr_record_write() - Store a branch as hardware would.
 * @record: Receives the registers. Prediction and cycles are unknown, and stay 0.
 * @format: The generation's.
 * @branch: A near branch from the engine.
 */
void lbr_record_write(struct lbr_record *record, enum lbr_format format,
		      const struct engine_branch *branch);

/**
 * lbr_record_read() - Separate the addresses in a record from its flags.
 * @record: The registers.
 * @format: The generation's.
 * @candidate: Receives what they hold. Its source is set only by a format that has it.
 *
 * Return: False if the record is empty or is to be discarded.
 */
bool lbr_record_read(const struct lbr_record *record, enum lbr_format format,
		     struct lbr_candidate *candidate);

#endif /* PMU_EXT_X86_LBR_RECORD_H */

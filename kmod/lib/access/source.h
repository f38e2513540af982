/* SPDX-License-Identifier: GPL-2.0 */
/* From a tagged instruction to the fields of a perf sample. */
#ifndef PMU_EXT_ACCESS_SOURCE_H
#define PMU_EXT_ACCESS_SOURCE_H

#include "kmod/lib/access/op.h"

/* What is unknown is 0, or N/A in @data_src. */
struct data_access {
	u64 addr;
	u64 phys_addr;
	u64 data_src;
	u64 weight;	/* for either kind of weight field */
};

/* From the architecture: the snoop of a HITM, in the terms that perf c2c counts there. */
extern const u64 data_hitm_snoop;

/* Words the source as Linux's IBS driver would, so that perf's reports treat both alike. */
void data_access_describe(struct data_access *data, const struct ibs_op *op);

#endif /* PMU_EXT_ACCESS_SOURCE_H */

/* SPDX-License-Identifier: GPL-2.0 */
/* A tagged instruction as AMD's IBS op registers would hold it, for PERF_SAMPLE_RAW. */
#ifndef PMU_EXT_X86_IBS_REGS_H
#define PMU_EXT_X86_IBS_REGS_H

#include "kmod/lib/access/op.h"
#include "uapi/pmu_ext_ibs.h"

void ibs_regs_encode(struct pmu_ext_ibs_regs *ibs, const struct ibs_op *op,
		     const struct ibs_request *request);

#endif /* PMU_EXT_X86_IBS_REGS_H */

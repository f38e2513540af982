/* SPDX-License-Identifier: GPL-2.0 */
#ifndef PMU_EXT_X86_PT_PMU_H
#define PMU_EXT_X86_PT_PMU_H

#include "kmod/pmu.h"

extern struct ext_driver ext_pt_driver;

#endif /* PMU_EXT_X86_PT_PMU_H */

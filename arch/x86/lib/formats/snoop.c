// SPDX-License-Identifier: GPL-2.0
#include "kmod/lib/access/source.h"
#include "kmod/lib/perf_abi.h"

const u64 data_hitm_snoop = PERF_MEM_S(SNOOP, HITM);

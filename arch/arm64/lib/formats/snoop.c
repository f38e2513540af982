// SPDX-License-Identifier: GPL-2.0
#include "kmod/lib/access/source.h"
#include "kmod/lib/perf_abi.h"

/* For a recording from arm64, perf c2c lists the lines that peers have served. */
const u64 data_hitm_snoop = PERF_MEM_S(SNOOP, HITM) | PERF_MEM_S(SNOOPX, PEER);

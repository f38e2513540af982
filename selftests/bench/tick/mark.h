/* SPDX-License-Identifier: GPL-2.0 */
#ifndef PMU_EXT_BENCH_MARK_H
#define PMU_EXT_BENCH_MARK_H

/* A no-op that no compiler emits, by which a guest speaks to the plugin. */
#define MARK	"\x0f\x1f\x80tick"

#endif /* PMU_EXT_BENCH_MARK_H */

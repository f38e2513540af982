/* SPDX-License-Identifier: GPL-2.0 */
#ifndef PMU_EXT_BENCH_MARK_H
#define PMU_EXT_BENCH_MARK_H

/* No-ops that no compiler emits, by which a guest speaks to the plugin. */
#define MARK		"\x0f\x1f\x80tick"
#define ARM64_MARK	"\x9f\x2e\x8d\xd2"	/* mov xzr, #0x6974 */

#endif /* PMU_EXT_BENCH_MARK_H */

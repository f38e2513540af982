// SPDX-License-Identifier: GPL-2.0
/*
 * Questions to the kernel's headers, which probe.sh asks and kmod/compat.h acts on.
 * This file is not linked into the module.
 *
 * PROBE(NAME, EXPRESSION), on one line, defines COMPAT_HAS_NAME as 1 if the expression
 * compiles and as 0 if not. The comments give the release that made the change in
 * mainline; a distribution's kernel may have it under any number.
 */
#include <linux/hrtimer.h>
#include <linux/mm.h>
#include <linux/perf_event.h>
#include <linux/uaccess.h>

#if defined(CONFIG_ARM64) && !defined(_ASM_EXTABLE_KACCESS_ERR)
#error "on arm64, pmu_ext needs what Linux 6.1 has"
#endif

struct perf_event *event;
struct perf_sample_data *data;

#define PROBE(name, ...)	__PASTE(PROBE_, __is_defined(LACKS_##name))(name, __VA_ARGS__)
#define PROBE_0(name, ...)	static inline void probe_##name(void) { (void)(__VA_ARGS__); }
#define PROBE_1(...)

/* A compiler that takes nothing, or everything, must not decide what is built. */
PROBE(TRUTH, event->attr.sample_type)
PROBE(NONSENSE, event->no_such_field)

/* Tells the kernels that are too old from 5.10, which is the oldest that is supported. */
PROBE(FAST_ONLY_GUP, get_user_pages_fast_only(0, 1, 0, NULL))

PROBE(WEIGHT_UNION, data->weight.full)				/* 5.12 */
PROBE(PREEMPT_MODEL, preempt_model_preemptible())		/* 5.18 */
PROBE(CALLCHAIN_EARLY, __PERF_SAMPLE_CALLCHAIN_EARLY)		/* gone in 6.1 */
PROBE(SAMPLE_FLAGS, data->sample_flags)				/* 6.1 */
PROBE(PENDING_IRQ, &event->pending_irq)				/* 6.1 */
PROBE(CONTEXT_PMU, event->ctx->pmu)				/* gone in 6.2 */
PROBE(DYN_SIZE, data->dyn_size)					/* 6.3 */
PROBE(BRANCH_COUNTERS, data->br_stack_cntr)			/* 6.8 */
PROBE(BPF_HANDLER, event->orig_overflow_handler)		/* gone in 6.10 */
PROBE(PENDING_DISABLE_IRQ, &event->pending_disable_irq)		/* 6.11 */
PROBE(AUX_ACTION, event->attr.aux_action)			/* 6.13 */
PROBE(HRTIMER_SETUP, hrtimer_setup(NULL, NULL, 0, 0))		/* 6.13 */
PROBE(HRTIMER_BASES, sizeof(struct hrtimer_cpu_base))		/* moved out by 7.3 */

/* Only x86 has any of these. */
PROBE(IRQ_COUNT, this_cpu_ptr(&irq_count))			/* gone in 5.12 */
PROBE(PCPU_HOT, this_cpu_ptr(&pcpu_hot))			/* 6.2, gone in 6.15 */
PROBE(HOT_CALL_DEPTH, this_cpu_ptr(&pcpu_hot)->call_depth)	/* the same, if configured */
PROBE(CALL_DEPTH, this_cpu_ptr(&__x86_call_depth))		/* 6.15, if configured */

/* SPDX-License-Identifier: GPL-2.0 */
/* Every difference between the supported kernels, as compat/probes.c finds them. */
#ifndef PMU_EXT_COMPAT_H
#define PMU_EXT_COMPAT_H

#include <linux/hrtimer.h>
#include <linux/irq_work.h>
#include <linux/perf_event.h>

#include "kmod/compat/probed.h"
#include "kmod/lib/perf_abi.h"

#if !COMPAT_HAS_HRTIMER_BASES
#include <linux/hrtimer_bases.h>
#endif

#ifndef IRQ_WORK_INIT_HARD
#define IRQ_WORK_INIT_HARD(function) \
	((struct irq_work) { .flags = ATOMIC_INIT(IRQ_WORK_HARD_IRQ), .func = (function) })
#endif

#if !COMPAT_HAS_HRTIMER_SETUP
static inline void compat_hrtimer_setup(struct hrtimer *timer,
					enum hrtimer_restart (*function)(struct hrtimer *),
					clockid_t clock, enum hrtimer_mode mode)
{
	hrtimer_init(timer, clock, mode);
	timer->function = function;
}
#else
#define compat_hrtimer_setup hrtimer_setup
#endif

#ifdef CONFIG_X86
#include <asm/msr.h>

static inline u64 compat_read_msr(u32 msr)
{
	u64 value;

#ifdef rdmsrq
	rdmsrq(msr, value);
#else
	rdmsrl(msr, value);
#endif
	return value;
}
#endif

/* The context in which a task's software events live, where it remembers a PMU. */
#if COMPAT_HAS_CONTEXT_PMU
#define COMPAT_CONTEXT_KEEPS_PMU true
static inline struct pmu *compat_context_pmu(struct task_struct *task)
{
	struct perf_event_context *ctx;
	struct pmu *pmu;

	rcu_read_lock();
	ctx = rcu_dereference(*(struct perf_event_context __rcu __force **)
			      &task->perf_event_ctxp[perf_sw_context]);
	pmu = ctx ? ctx->pmu : NULL;
	rcu_read_unlock();
	return pmu;
}

static inline struct pmu *compat_event_context_pmu(const struct perf_event *event)
{
	return event->ctx ? event->ctx->pmu : NULL;
}
#else
#define COMPAT_CONTEXT_KEEPS_PMU false
static inline struct pmu *compat_context_pmu(struct task_struct *task)
{
	return NULL;
}

static inline struct pmu *compat_event_context_pmu(const struct perf_event *event)
{
	return NULL;
}
#endif

/* Has perf core wake the event's readers and signal its owner. */
static inline void compat_wake_soon(struct perf_event *event)
{
	event->pending_wakeup = 1;
#if COMPAT_HAS_PENDING_IRQ
	irq_work_queue(&event->pending_irq);
#else
	irq_work_queue(&event->pending);
#endif
}

/*
 * What perf_event_disable_inatomic() does; it is not exported. The field was the number
 * of a CPU, or -1, before it became a flag. No probe sees a meaning, but the same change
 * made it unsigned and brought pending_irq; a kernel with only one of these is not guessed at.
 */
static inline void compat_disable_soon(struct perf_event *event)
{
	BUILD_BUG_ON(__same_type(event->pending_disable, int) == COMPAT_HAS_PENDING_IRQ);
	WRITE_ONCE(event->pending_disable, COMPAT_HAS_PENDING_IRQ ? 1 : smp_processor_id());
#if COMPAT_HAS_PENDING_DISABLE_IRQ
	irq_work_queue(&event->pending_disable_irq);
#elif COMPAT_HAS_PENDING_IRQ
	irq_work_queue(&event->pending_irq);
#else
	irq_work_queue(&event->pending);
#endif
}

/* Pausing and resuming another event's trace. */
static inline bool compat_has_aux_action(const struct perf_event_attr *attr)
{
#if COMPAT_HAS_AUX_ACTION
	return attr->aux_action;
#else
	return false;
#endif
}

/* Whether attaching a BPF program wraps the event's overflow handler in one that runs it. */
#define COMPAT_HANDLER_RUNS_BPF COMPAT_HAS_BPF_HANDLER

static inline bool compat_has_bpf(const struct perf_event *event)
{
#ifdef CONFIG_BPF_SYSCALL
	return READ_ONCE(event->prog);
#else
	return false;
#endif
}

static inline void compat_sample_init(struct perf_sample_data *data, u64 period)
{
	perf_sample_data_init(data, 0, period);
#if COMPAT_HAS_CALLCHAIN_EARLY
	data->callchain = NULL;
#endif
}

/*
 * Without sample_flags, perf core replaces a ready call chain with its own unless a bit of
 * the event says not to. Only some of our samples have one, and a child inherits the bit as
 * it stands, so it is set or cleared for each sample.
 */
static inline void compat_sample_ready(const struct perf_sample_data *data,
				       struct perf_event *event)
{
#if COMPAT_HAS_CALLCHAIN_EARLY
	u64 fields = event->attr.sample_type & ~__PERF_SAMPLE_CALLCHAIN_EARLY;

	WRITE_ONCE(event->attr.sample_type,
		   data->callchain ? fields | __PERF_SAMPLE_CALLCHAIN_EARLY : fields);
#endif
}

/* Marks fields as filled in. Whoever adds one of variable size also adds up that size. */
static inline void compat_sample_add(struct perf_sample_data *data, u64 field, size_t size)
{
#if COMPAT_HAS_SAMPLE_FLAGS
	data->sample_flags |= field;
#endif
#if COMPAT_HAS_DYN_SIZE
	data->dyn_size += size;
#endif
}

static inline void compat_sample_callchain(struct perf_sample_data *data,
					   struct perf_callchain_entry *chain)
{
	data->callchain = chain;
	compat_sample_add(data, PERF_SAMPLE_CALLCHAIN, (1 + chain->nr) * sizeof(u64));
}

static inline void compat_sample_weight(struct perf_sample_data *data, u64 weight)
{
#if COMPAT_HAS_WEIGHT_UNION
	data->weight.full = weight;
#else
	data->weight = weight;
#endif
	compat_sample_add(data, PERF_SAMPLE_WEIGHT_TYPE, 0);
}

static inline void compat_sample_branches(struct perf_sample_data *data, struct perf_event *event,
					  struct perf_branch_stack *stack)
{
	size_t words = event->attr.branch_sample_type & PERF_SAMPLE_BRANCH_HW_INDEX ? 2 : 1;

	data->br_stack = stack;
#if COMPAT_HAS_BRANCH_COUNTERS
	data->br_stack_cntr = NULL;
#endif
	compat_sample_add(data, PERF_SAMPLE_BRANCH_STACK,
			  words * sizeof(u64) + stack->nr * sizeof(*stack->entries));
}

/* For a record of one fragment, and only if the event has PERF_SAMPLE_RAW. */
static inline void compat_sample_raw(struct perf_sample_data *data, struct perf_raw_record *raw)
{
	u32 size = round_up(raw->frag.size + sizeof(u32), sizeof(u64));

	raw->size = size - sizeof(u32);
	raw->frag.pad = raw->size - raw->frag.size;
	data->raw = raw;
	compat_sample_add(data, PERF_SAMPLE_RAW, size);
}

static inline bool compat_has_shadow_stack(const struct task_struct *task)
{
#ifdef CONFIG_X86_USER_SHADOW_STACK
	return task->thread.features;
#elif defined(CONFIG_ARM64_GCS)
	return task->thread.gcs_el0_mode;
#else
	return false;
#endif
}

/* Whether an interrupt's exit may preempt kernel code. */
static inline bool compat_kernel_preempts(void)
{
#if COMPAT_HAS_PREEMPT_MODEL
	return preempt_model_preemptible();
#else
	return IS_ENABLED(CONFIG_PREEMPTION);
#endif
}

#ifdef CONFIG_X86
#ifdef CONFIG_ARCH_HAS_CC_PLATFORM
#include <linux/cc_platform.h>
#define compat_is_confidential_guest()	cc_platform_has(CC_ATTR_GUEST_MEM_ENCRYPT)
#elif defined(CONFIG_AMD_MEM_ENCRYPT)
#include <linux/mem_encrypt.h>
#define compat_is_confidential_guest()	sev_active()
#else
#define compat_is_confidential_guest()	false
#endif

/* This CPU's; the low half, where it has 64 bits. */
static inline const u32 *compat_preempt_count_ptr(void)
{
#if COMPAT_HAS_PCPU_HOT
	return (const u32 *)&this_cpu_ptr(&pcpu_hot)->preempt_count;
#else
	return (const u32 *)this_cpu_ptr(&__preempt_count);
#endif
}

/* What retbleed=stuff counts calls in; NULL if the kernel has no such thing. */
static inline const u64 *compat_call_depth_ptr(void)
{
#if COMPAT_HAS_HOT_CALL_DEPTH
	return &this_cpu_ptr(&pcpu_hot)->call_depth;
#elif COMPAT_HAS_CALL_DEPTH
	return this_cpu_ptr(&__x86_call_depth);
#else
	return NULL;
#endif
}
#endif /* CONFIG_X86 */

#endif /* PMU_EXT_COMPAT_H */

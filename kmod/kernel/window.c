// SPDX-License-Identifier: GPL-2.0
/* The engine's host for a tick in the kernel, and the call chain of its sample. */
#include <linux/interrupt.h>
#include <linux/random.h>
#include <linux/sched/clock.h>
#include <linux/sched/task_stack.h>

#include "kmod/core.h"
#include "kmod/kernel/arch.h"
#include "kmod/kernel/memory.h"
#include "kmod/kernel/ram.h"
#include "kmod/lib/engine/callers.h"

struct ext_kernel_space {
	struct tick_changes changes;
	struct engine_callers callers;
	u8 sampler[] __aligned(64);
};

int ext_kernel_allocate(void)
{
	return ram_list();
}

void ext_kernel_free(void)
{
	ram_forget();
}

size_t ext_kernel_space_size(void)
{
	return sizeof(struct ext_kernel_space) + sampler_size();
}

void ext_kernel_space_init(struct ext_kernel_space *space)
{
	sampler_init((struct sampler *)space->sampler, get_random_u64());
}

enum ext_kernel_tick ext_kernel_tick_kind(struct pt_regs *regs)
{
	/* The time was a guest's, and perf would take the sample for one of its code. */
	if (current->flags & PF_VCPU)
		return EXT_KERNEL_TICK_NO_WINDOW;
	/* An idle CPU's task has work to show only while it lends its stack to a softirq. */
	if (is_idle_task(current) && !in_serving_softirq())
		return EXT_KERNEL_TICK_NO_WINDOW;
	return arch_kernel_tick_kind(regs);
}

static struct ext_tick *tick_of(struct engine_host *host)
{
	return container_of(host, struct ext_tick, window.host);
}

static enum pmu_ext_stop map_page(struct engine_host *host, u64 addr, enum engine_page_right right,
				  struct engine_page *page)
{
	if (sched_clock() > tick_of(host)->window.map_until)
		return PMU_EXT_STOP_TIME;
	return kernel_page_find(host, addr, right, page);
}

static enum pmu_ext_stop copy_line(struct engine_host *host, u64 addr, const u8 *page, u8 *line,
				   u64 *unknown)
{
	enum pmu_ext_stop stop = kernel_line_copy(addr, page, line);

	*unknown = changes_apply(&tick_of(host)->kernel->changes, addr, line);
	return stop;
}

/* The registers are a user's, or those of whichever kernel code borrowed them last. */
static bool vector_state(struct engine_host *host, struct engine_vectors *state)
{
	return false;
}

static void list_changes(struct tick_changes *changes, struct pt_regs *regs)
{
	const struct hrtimer_cpu_base *timers;
	const void *pace;
	size_t pace_size;

	changes->nr = 0;
	timers = ext_pace_in_flux(&pace, &pace_size);
	changes_hide(changes, timers, sizeof(*timers));
	changes_hide(changes, pace, pace_size);
#ifdef CONFIG_PROVE_LOCKING
	changes_correct(changes, this_cpu_ptr(&hardirqs_enabled), 1);
	changes_correct(changes, this_cpu_ptr(&hardirq_context), 0);
#endif
	/* The way out of this interrupt serves these, or hands them to a thread. */
	if (local_softirq_pending() && !softirq_count())
		changes_hide(changes, this_cpu_ptr(&local_softirq_pending_ref),
			     sizeof(local_softirq_pending_ref));
	if (will_be_preempted())
		changes_correct(changes, &current_thread_info()->flags,
				READ_ONCE(current_thread_info()->flags) & ~_TIF_NEED_RESCHED);
	/* Beyond its softirq lies the way back to idle, where RCU counts our interrupt too. */
	if (is_idle_task(current) && !object_is_on_stack((void *)kernel_stack_pointer(regs)))
		changes_hide(changes, task_stack_page(current), THREAD_SIZE);
	arch_kernel_changes(changes, regs);
}

/* Returns how many frames it added. */
static unsigned int add_kernel_frames(struct sample *sample, struct engine_callers *callers,
				      unsigned int room)
{
	struct sample_chain *chain = &sample->chain;
	unsigned int frames;
	struct pt_regs end;

	arch_regs_export(&end, &sample->regs);
	callers_drop_below(callers, kernel_stack_pointer(&end));
	frames = min(1 + callers->nr, room);
	chain->ip[chain->nr++] = PERF_CONTEXT_KERNEL;
	chain->ip[chain->nr++] = sample->regs.ip;
	for (unsigned int age = 0; age + 1 < frames; age++)
		chain->ip[chain->nr++] = *callers_at(callers, age);
	return frames;
}

/* With the user's own rights, since it chose where its frame pointers lead. */
static void add_user_frames(struct ext_tick *tick, struct engine *engine, unsigned int room)
{
	struct sample_chain *chain = &tick->sample.chain;
	struct pt_regs *user = task_pt_regs(current);
	struct engine_regs regs = {};

	/* The workers of io_uring have a user's memory, but have never run its code. */
	if (!current->mm || (current->flags & PF_KTHREAD) || !instruction_pointer(user))
		return;
	tick->window.host.kernel = false;
	arch_regs_import(&regs, user);
	engine_start(engine, &tick->window.host, &regs, 0);
	chain->ip[chain->nr++] = PERF_CONTEXT_USER;
	chain->nr += engine_unwind(engine, &regs, &chain->ip[chain->nr],
				   arch_window_possible(user) ? room : 1);
}

void ext_kernel_sample_take(struct ext_tick *tick, const struct engine_regs *start,
			    const struct sample_request *request)
{
	const struct perf_event_attr *attr = &tick->ext->event->attr;
	struct sampler *sampler = (struct sampler *)tick->kernel->sampler;
	struct engine_host *host = &tick->window.host;
	unsigned int room = sample_max_frames(attr);

	*host = (struct engine_host){
		.map_page = map_page,
		.copy_line = copy_line,
		.vector_state = vector_state,
		.out_of_time = host->out_of_time,
		.kernel = true,
		/* A sample has no way to say that a register is unknown. */
		.spares_regs = !(attr->sample_type & PERF_SAMPLE_REGS_INTR),
	};
	list_changes(&tick->kernel->changes, &tick->regs);
	if (room && !attr->exclude_callchain_kernel) {
		host->callers = &tick->kernel->callers;
		host->callers->nr = 0;
		arch_kernel_callers(host->callers, &tick->regs);
	}

	sample_take(sampler, host, start, request, &tick->sample);
	if (host->callers)
		room -= add_kernel_frames(&tick->sample, host->callers, room);
	if (room && !attr->exclude_callchain_user)
		add_user_frames(tick, sampler_engine(sampler), room);
}

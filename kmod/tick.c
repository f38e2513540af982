// SPDX-License-Identifier: GPL-2.0
/* One tick of one event: from the interrupted registers to a record in perf's buffer. */
#include <linux/sched.h>
#include <linux/sched/clock.h>

#include "kmod/lib/engine.h"
#include "kmod/core.h"

static bool is_excluded(const struct perf_event_attr *attr, struct pt_regs *regs)
{
	if (user_mode(regs))
		return attr->exclude_user;
	return attr->exclude_kernel || (attr->exclude_idle && is_idle_task(current));
}

void ext_tick_run(struct ext_event *ext, struct pt_regs *regs, u64 period, bool throttled)
{
	struct ext_workspace *workspace = this_cpu_read(ext_workspace);
	struct ext_driver *driver = ext->pmu->driver;
	struct ext_tick *tick = &workspace->tick;

	if (is_excluded(&ext->event->attr, regs))
		return;

	perf_sample_data_init(&tick->data, 0, period);
	tick->regs = *regs;
	tick->window = x86_window_possible(regs) ? &workspace->window : NULL;
	tick->ext = ext;
	tick->has_callchain = false;

	this_cpu_inc(driver->counters->ticks);
	if (throttled)
		this_cpu_inc(driver->counters->throttled);
	driver->tick(ext, tick);
}

struct x86_window *ext_window_begin(struct ext_tick *tick)
{
	tick->window_start = local_clock();
	x86_window_open(tick->window, &tick->regs);
	return tick->window;
}

void ext_window_end(struct ext_tick *tick, enum pmu_ext_stop stop, unsigned int entries)
{
	struct ext_counters *counters = this_cpu_ptr(tick->ext->pmu->driver->counters);

	x86_window_close(tick->window);

	counters->windows++;
	counters->insns += engine_insns(tick->window->engine);
	counters->entries += entries;
	counters->stops[stop]++;
	counters->engine_ns += local_clock() - tick->window_start;
}

/* perf's own walk would miss the frames that exist only in the window's buffered stores. */
static void walk_frames(struct ext_tick *tick, const struct engine_regs *regs)
{
	const struct perf_event_attr *attr = &tick->ext->event->attr;
	struct perf_callchain_entry *chain = (void *)tick->callchain;

	tick->has_callchain = true;
	chain->nr = 0;
	if (attr->exclude_callchain_user)
		return;

	chain->ip[0] = PERF_CONTEXT_USER;
	chain->nr = 1 + engine_unwind(tick->window->engine, regs, &chain->ip[1],
				      min_t(u32, attr->sample_max_stack, EXT_MAX_FRAMES));
}

void ext_sample_move(struct ext_tick *tick, const struct engine_regs *regs)
{
	x86_regs_export(&tick->regs, regs);
	if (tick->ext->event->attr.sample_type & PERF_SAMPLE_CALLCHAIN)
		walk_frames(tick, regs);
}

/* The part of perf_event_overflow(), which is not exported, that programs rely on. */
void ext_sample_emit(struct ext_tick *tick)
{
	struct perf_event *event = tick->ext->event;
	perf_overflow_handler_t write_sample = READ_ONCE(event->overflow_handler);
	struct perf_event *original = event->parent ?: event;

	if (tick->has_callchain)
		compat_sample_callchain(&tick->data, (void *)tick->callchain);

	event->pending_kill = POLL_IN;
	if (atomic_read(&event->event_limit) && atomic_dec_and_test(&event->event_limit)) {
		event->pending_kill = POLL_HUP;
		event->pmu->stop(event, PERF_EF_UPDATE);
		compat_disable_soon(event);
	}

	write_sample(event, &tick->data, &tick->regs);
	this_cpu_inc(tick->ext->pmu->driver->counters->records);

	if (original->fasync && event->pending_kill) {
		event->pending_wakeup = 1;
		irq_work_queue(&event->pending_irq);
	}
}

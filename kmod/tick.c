// SPDX-License-Identifier: GPL-2.0
/* One tick of one event: from the interrupted registers to a record in perf's buffer. */
#include <linux/sched.h>
#include <linux/sched/clock.h>

#include "kmod/core.h"

static bool is_excluded(const struct perf_event_attr *attr, struct pt_regs *regs)
{
	if (user_mode(regs))
		return attr->exclude_user;
	return attr->exclude_kernel || (attr->exclude_idle && is_idle_task(current));
}

/*
 * perf's -u and --filter are BPF programs, and a record that has not met its program may be
 * somebody else's. To run one safely takes bpf_prog_active and perf_prepare_sample(), and
 * neither is exported. Older kernels run it from the overflow handler, which a trace never calls.
 */
static bool is_withheld(const struct perf_event *event)
{
	if (!compat_has_bpf(event) || (COMPAT_HANDLER_RUNS_BPF && !event->pmu->setup_aux))
		return false;
	pr_warn_once("an event has a BPF program (perf's -u or --filter), which a module cannot run: it gives no records\n");
	return true;
}

void ext_tick_run(struct ext_event *ext, struct pt_regs *regs, u64 period, bool throttled,
		  u64 since)
{
	struct ext_tick *tick = this_cpu_read(ext_workspace);
	struct ext_driver *driver = ext->pmu->driver;

	if (is_excluded(&ext->event->attr, regs))
		return;

	compat_sample_init(&tick->data, period);
	tick->regs = *regs;
	tick->has_window = arch_window_possible(regs);
	tick->ext = ext;
	tick->interrupt_start = since;

	this_cpu_inc(driver->counters->ticks);
	if (throttled)
		this_cpu_inc(driver->counters->throttled);
	if (is_withheld(ext->event))
		this_cpu_inc(driver->counters->withheld);
	else
		driver->tick(ext, tick);
}

struct engine_host *ext_window_begin(struct ext_tick *tick, struct engine_regs *start)
{
	tick->window_start = sched_clock();
	arch_regs_import(start, &tick->regs);
	ext_window_open(&tick->window, tick->interrupt_start,
			READ_ONCE(ext_max_irq_us) * NSEC_PER_USEC);
	return &tick->window.host;
}

bool ext_window_end(struct ext_tick *tick, enum pmu_ext_stop stop, u32 insns, unsigned int entries)
{
	struct ext_counters *counters = this_cpu_ptr(tick->ext->pmu->driver->counters);
	bool sound = ext_window_close(&tick->window);

	counters->windows++;
	counters->insns += insns;
	counters->entries += sound ? entries : 0;
	counters->stops[sound ? stop : PMU_EXT_STOP_PAGE_REFUSED]++;
	counters->engine_ns += sched_clock() - tick->window_start;
	return sound;
}

/* Every field is set, asked for or not: perf core derives some from others. */
static void report_access(struct perf_sample_data *data, const struct data_access *access)
{
	data->addr = access->addr;
	data->data_src.val = access->data_src;
	compat_sample_weight(data, access->weight);
	compat_sample_add(data, PERF_SAMPLE_ADDR | PERF_SAMPLE_DATA_SRC, 0);
}

static bool run_window(struct ext_tick *tick, const struct sample_request *request)
{
	struct sample *sample = &tick->sample;
	struct engine_regs start = {};
	struct engine_host *host = ext_window_begin(tick, &start);

	if (user_mode(&tick->regs))
		sample_take(tick->sampler, host, &start, request, sample);
	else
		ext_kernel_sample_take(tick, &start, request);
	return ext_window_end(tick, sample->stop, sample->insns,
			      request->subject == SAMPLE_OF_OP ? !!sample->op.selected :
								 sample->branches.nr);
}

void ext_sample_take(struct ext_tick *tick, const struct sample_request *request)
{
	struct sample *sample = &tick->sample;

	BUILD_BUG_ON(offsetof(struct sample_chain, ip) != sizeof(struct perf_callchain_entry));

	if (!tick->has_window || !run_window(tick, request)) {
		sample_clear(sample);
		report_access(&tick->data, &sample->data);
		return;
	}

	arch_regs_export(&tick->regs, &sample->regs);
	report_access(&tick->data, &sample->data);
	/* perf's own walk would miss the frames that exist only in the window's stores. */
	if (tick->ext->event->attr.sample_type & PERF_SAMPLE_CALLCHAIN)
		compat_sample_callchain(&tick->data, (void *)&sample->chain);
}

/* The part of perf_event_overflow(), which is not exported, that programs rely on. */
void ext_sample_emit(struct ext_tick *tick)
{
	struct perf_event *event = tick->ext->event;
	perf_overflow_handler_t write_sample = READ_ONCE(event->overflow_handler);
	struct perf_event *original = event->parent ?: event;

	event->pending_kill = POLL_IN;
	if (atomic_read(&event->event_limit) && atomic_dec_and_test(&event->event_limit)) {
		event->pending_kill = POLL_HUP;
		event->pmu->stop(event, PERF_EF_UPDATE);
		compat_disable_soon(event);
	}

	compat_sample_ready(&tick->data, event);
	write_sample(event, &tick->data, &tick->regs);
	this_cpu_inc(tick->ext->pmu->driver->counters->records);

	if (original->fasync && event->pending_kill)
		compat_wake_soon(event);
}

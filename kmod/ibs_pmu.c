// SPDX-License-Identifier: GPL-2.0
/* ext_ibs: tags one instruction in each window, and reports it as AMD's IBS would. */
#include <linux/ktime.h>
#include <linux/sizes.h>
#include <linux/uaccess.h>
#include <linux/vmalloc.h>

#include "kmod/pmu.h"
#include "uapi/pmu_ext_ibs.h"

/* At 4 kHz, room for the stores of the last ten milliseconds or so. */
#define HITM_BYTES_PER_CPU	SZ_16K

enum { NAME_OWN, NAME_AMD, NAME_INTEL };

struct ibs_event {
	struct ext_event ext;
	struct sample_request request;
};

static struct latency_classes classes;
static struct hot_lines __percpu *hot_lines;
static struct hitm_table hitm_table;

static int ibs_load(void)
{
	if (!arch_ibs.raw_op)
		ext_ibs_driver.nr_pmus = NAME_OWN + 1;
	return arch_ibs.calibrate ? arch_ibs.calibrate(&classes) : 0;
}

static void ibs_free(void)
{
	free_percpu(hot_lines);
	vfree(hitm_table.sets);
}

static int ibs_allocate(void)
{
	hitm_table.nr_sets = num_possible_cpus() * (HITM_BYTES_PER_CPU / sizeof(struct hitm_set));
	hitm_table.sets = vcalloc(hitm_table.nr_sets, sizeof(struct hitm_set));
	hot_lines = alloc_percpu(struct hot_lines);
	if (!hitm_table.sets || !hot_lines) {
		ibs_free();
		return -ENOMEM;
	}
	return 0;
}

static bool ibs_claims_cycles(const struct perf_event_attr *attr)
{
	const u64 need_address = PERF_SAMPLE_ADDR | PERF_SAMPLE_PHYS_ADDR |
				 PERF_SAMPLE_DATA_PAGE_SIZE;

	return (attr->sample_type & need_address) &&
	       !(attr->sample_type & PERF_SAMPLE_BRANCH_STACK);
}

static u64 physical_address(const u8 *bytes)
{
	return __pa(bytes);
}

static int ibs_init(struct ext_event *ext)
{
	struct ibs_event *ibs = container_of(ext, struct ibs_event, ext);
	const struct perf_event_attr *attr = &ext->event->attr;
	int err = sample_request_ibs(&ibs->request, attr);
	struct ibs_request *op = &ibs->request.op;
	int budget = ext_budget(PMU_EXT_TERM_GET(attr, PMU_EXT_IBS_BUDGET), op->budget);

	/* Under the name of a core PMU, anything else would pass for a real counter. */
	if (ext->pmu == &ext_ibs_driver.pmus[NAME_INTEL] && ibs_filter_selects_all(&op->filter))
		return -ENOENT;
	if (err)
		return err;
	if (budget < 0)
		return budget;
	op->budget = budget;
	op->time_load = arch_ibs.time_load;
	op->classes = &classes;
	op->physical = physical_address;
	op->hitm = &hitm_table;
	/* perf mem pairs such an event with one for loads, whose misses its window would fetch. */
	ext->staggered = op->filter.stores && !op->filter.loads;

	/* perf core guards PERF_SAMPLE_PHYS_ADDR, but knows nothing of raw data. */
	if (attr->sample_type & (PERF_SAMPLE_PHYS_ADDR | PERF_SAMPLE_RAW))
		op->report_physical = ext_may_see_physical(attr);
	return 0;
}

static void emit_with_raw(struct ext_tick *tick, const struct ibs_request *request)
{
	u8 raw[ARCH_RAW_OP_SIZE] __aligned(8);
	struct perf_raw_record record = {
		.frag.data = raw,
		.frag.size = arch_ibs.raw_op(raw, &tick->sample.op, request),
	};

	compat_sample_raw(&tick->data, &record);
	ext_sample_emit(tick);
}

static void ibs_tick(struct ext_event *ext, struct ext_tick *tick)
{
	struct ibs_event *ibs = container_of(ext, struct ibs_event, ext);
	struct ibs_request *op = &ibs->request.op;

	op->hot = this_cpu_ptr(hot_lines);
	op->window = (struct hitm_window) {
		.time = ktime_get_mono_fast_ns(),
		.thread = current->pid,
		.cpu = smp_processor_id(),
		.event = ext->event->id,
	};
	pagefault_disable();
	ext_sample_take(tick, &ibs->request);
	pagefault_enable();

	if (tick->sample.op.selected)
		arch_regs_mark_exact(&tick->regs);
	else if (!ibs_filter_selects_all(&op->filter))
		return;

	tick->data.phys_addr = tick->sample.data.phys_addr;
	compat_sample_add(&tick->data, PERF_SAMPLE_PHYS_ADDR, 0);
	if (arch_ibs.raw_op && (ext->event->attr.sample_type & PERF_SAMPLE_RAW))
		emit_with_raw(tick, op);
	else
		ext_sample_emit(tick);
}

static struct attribute *memory_attrs[] = {
	EXT_TEXT("mem-loads", "loads=1"),
	EXT_TEXT("mem-stores", "stores=1"),
	NULL
};

static struct attribute *caps_attrs[] = {
	/* Without it, perf mem drops --ldlat on an AMD CPU. */
	EXT_TEXT("ldlat", "1"),
	/* Tells perf report -D how to word the data source. */
	EXT_TEXT("zen4_ibs_extensions", "1"),
	NULL
};

static umode_t caps_mode(struct kobject *kobj, struct attribute *attr, int index)
{
	return arch_ibs.raw_op ? attr->mode : 0;
}

static const struct attribute_group memory_group = { .name = "events", .attrs = memory_attrs };
static const struct attribute_group caps_group = {
	.name = "caps", .attrs = caps_attrs, .is_visible = caps_mode
};

static const struct attribute_group *own_groups[] = {
	&ext_ibs_driver.format.group, &ext_ibs_driver.events.group, &caps_group, NULL
};

static const struct attribute_group *amd_groups[] = {
	&ext_ibs_driver.format.group, &caps_group, NULL
};

static const struct attribute_group *intel_groups[] = {
	&ext_ibs_driver.format.group, &memory_group, NULL
};

static struct ext_pmu ibs_pmus[] = {
	[NAME_OWN] = {
		.name = "ext_ibs",
		.pmu.attr_groups = own_groups,
	},
	[NAME_AMD] = {
		.name = "ibs_op",
		.pmu.attr_groups = amd_groups,
		.min_dropin = 1,
		.counts_cycles = true,
	},
	[NAME_INTEL] = {
		.name = "cpu",
		.pmu.attr_groups = intel_groups,
		.min_dropin = 2,
		.needs_no_core_pmu = true,
		.counts_cycles = true,
	},
};

struct ext_driver ext_ibs_driver = {
	.pmus = ibs_pmus,
	.nr_pmus = ARRAY_SIZE(ibs_pmus),
	.terms = ibs_terms,
	.event_size = sizeof(struct ibs_event),
	.latency = &classes,
	.load = ibs_load,
	.allocate = ibs_allocate,
	.free = ibs_free,
	.bytes_per_cpu = HITM_BYTES_PER_CPU + sizeof(struct hot_lines),
	.claims_cycles = ibs_claims_cycles,
	.init = ibs_init,
	.tick = ibs_tick,
};

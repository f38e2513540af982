// SPDX-License-Identifier: GPL-2.0
/* ext_ibs: tags one instruction in each window, and reports it as AMD's IBS would. */
#include <linux/ktime.h>
#include <linux/sizes.h>
#include <linux/uaccess.h>
#include <linux/vmalloc.h>

#include "arch/x86/lib/formats/ibs_decode.h"
#include "kmod/lib/access/tag.h"
#include "arch/x86/lib/formats/ibs_timing.h"
#include "kmod/compat.h"
#include "kmod/pmu.h"

/* At 4 kHz, room for the stores of the last ten milliseconds or so. */
#define HITM_BYTES_PER_CPU	SZ_16K

#define TERM(attr, name)	PMU_EXT_TERM_GET(attr, PMU_EXT_IBS_##name)
#define MASK(name)		PMU_EXT_TERM_MASK(PMU_EXT_IBS_##name)

enum { NAME_OWN, NAME_AMD, NAME_INTEL };

struct ibs_event {
	struct ext_event ext;
	struct ibs_filter filter;
	u32 budget;
	bool report_physical;
};

struct ibs_scratch {
	struct ibs_request request;
	struct ibs_op op;
	struct pmu_ext_ibs_raw raw;
	struct perf_raw_record record;
	u8 tagger[IBS_TAGGER_MAX_SIZE] __aligned(8);
};

static_assert(sizeof(struct ibs_scratch) <= EXT_SCRATCH_SIZE);

static struct latency_classes classes;
static struct hot_lines __percpu *hot_lines;
static struct hitm_table hitm_table;

static int calibrate(void)
{
	void *memory = vmalloc(ibs_calibration_size());

	if (!memory)
		return -ENOMEM;
	migrate_disable();
	ibs_calibrate(memory, &classes);
	migrate_enable();
	vfree(memory);
	return 0;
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

static bool has_stray_bits(const struct perf_event_attr *attr)
{
	return attr->config & ~(MASK(L3MISSONLY) | MASK(CNT_CTL) | MASK(LOADS) | MASK(STORES)) ||
	       attr->config1 & ~(MASK(LDLAT) | MASK(BUDGET)) ||
	       attr->config2 & ~(MASK(SWFILT) | PMU_EXT_TERM_MASK(PMU_EXT_TRIGGER));
}

static struct ibs_filter filter_of(const struct perf_event_attr *attr)
{
	struct ibs_filter filter = {
		.loads = TERM(attr, LOADS),
		.stores = TERM(attr, STORES),
		.l3_miss_only = TERM(attr, L3MISSONLY),
		.min_latency = TERM(attr, LDLAT),
	};

	if (ibs_filter_selects_all(&filter))
		filter.loads = filter.l3_miss_only || filter.min_latency;
	return filter;
}

static int ibs_init(struct ext_event *ext)
{
	struct ibs_event *ibs = container_of(ext, struct ibs_event, ext);
	const struct perf_event_attr *attr = &ext->event->attr;
	int budget = ext_budget(TERM(attr, BUDGET), PMU_EXT_IBS_DEFAULT_BUDGET);

	ibs->filter = filter_of(attr);
	/* Under the name of a core PMU, anything else would pass for a real counter. */
	if (ext->pmu == &ext_ibs_driver.pmus[NAME_INTEL] && ibs_filter_selects_all(&ibs->filter))
		return -ENOENT;
	if (has_stray_bits(attr))
		return -EINVAL;
	if (has_branch_stack(ext->event))
		return -EOPNOTSUPP;
	if (budget < 0)
		return budget;
	ibs->budget = budget;
	/* perf mem pairs such an event with one for loads, whose misses its window would fetch. */
	ext->staggered = ibs->filter.stores && !ibs->filter.loads;

	/* perf core guards PERF_SAMPLE_PHYS_ADDR, but knows nothing of raw data. */
	if (attr->sample_type & (PERF_SAMPLE_PHYS_ADDR | PERF_SAMPLE_RAW))
		ibs->report_physical = ext_may_see_physical(attr);
	return 0;
}

static u64 physical_address(const u8 *bytes)
{
	return __pa(bytes);
}

static void move_sample(void *tick, const struct engine_regs *regs)
{
	ext_sample_move(tick, regs);
}

static void build_request(const struct ibs_event *ibs, struct ext_tick *tick,
			  struct ibs_request *request)
{
	const struct perf_event *event = ibs->ext.event;
	/* perf core dumps the stack as it is, so the sample cannot move ahead of it. */
	bool dumps_stack = event->attr.sample_type & PERF_SAMPLE_STACK_USER;

	*request = (struct ibs_request) {
		.filter = ibs->filter,
		.budget = ibs->budget,
		.first_only = dumps_stack,
		.seed = get_cycles(),
		.physical = physical_address,
		.report_physical = ibs->report_physical,
		.time_load = ibs_time_load,
		.classes = &classes,
		.hot = this_cpu_ptr(hot_lines),
		.hitm = &hitm_table,
		.window = {
			.time = ktime_get_mono_fast_ns(),
			.thread = current->pid,
			.cpu = smp_processor_id(),
			.event = event->id,
		},
		.tagged = dumps_stack ? NULL : move_sample,
		.context = tick,
	};
}

static void run_window(const struct ibs_event *ibs, struct ext_tick *tick,
		       struct ibs_scratch *scratch)
{
	struct x86_window *window = ext_window_begin(tick);
	enum pmu_ext_stop stop;

	build_request(ibs, tick, &scratch->request);
	pagefault_disable();
	stop = ibs_tag((struct ibs_tagger *)scratch->tagger, window->engine, &window->host,
		       &window->regs, &scratch->request, &scratch->op);
	pagefault_enable();
	ext_window_end(tick, stop, scratch->op.selected ? 1 : 0);
}

/* Every field is set, asked for or not: perf core derives some from others. */
static void fill_sample(struct ext_tick *tick, u64 sample_type, const struct pmu_ext_ibs_regs *regs)
{
	struct perf_sample_data *data = &tick->data;
	struct ibs_sample sample;

	ibs_decode(regs, IBS_TRAITS_EMULATED, &sample);
	data->addr = sample.addr;
	data->phys_addr = sample.phys_addr;
	data->data_src.val = sample.data_src;
	data->weight.full = sample_type & PERF_SAMPLE_WEIGHT ? sample.weight : sample.weight_struct;
	data->sample_flags |= PERF_SAMPLE_ADDR | PERF_SAMPLE_PHYS_ADDR | PERF_SAMPLE_DATA_SRC |
			      PERF_SAMPLE_WEIGHT_TYPE;
	if (sample.ip_valid)
		tick->regs.flags |= PERF_EFLAGS_EXACT;
}

static void add_raw(struct ext_tick *tick, struct ibs_scratch *scratch)
{
	scratch->raw.caps = PMU_EXT_IBS_CAPS;
	scratch->raw.regs = scratch->op.ibs;
	scratch->record = (struct perf_raw_record) {
		.frag = { .data = &scratch->raw, .size = sizeof(scratch->raw) },
	};
	compat_sample_raw(&tick->data, &scratch->record);
}

static void ibs_tick(struct ext_event *ext, struct ext_tick *tick)
{
	const struct ibs_event *ibs = container_of(ext, struct ibs_event, ext);
	struct ibs_scratch *scratch = (struct ibs_scratch *)tick->scratch;
	u64 sample_type = ext->event->attr.sample_type;
	struct ibs_op *op = &scratch->op;

	op->selected = 0;
	if (tick->window)
		run_window(ibs, tick, scratch);
	if (!op->selected) {
		if (!ibs_filter_selects_all(&ibs->filter))
			return;
		/* Hardware's way of saying that the sample is at the interrupt, and not exact. */
		ibs_regs_init(&op->ibs, 0);
		op->ibs.data = PMU_EXT_IBS_DATA_RIP_INVALID;
	}

	fill_sample(tick, sample_type, &op->ibs);
	if (sample_type & PERF_SAMPLE_RAW)
		add_raw(tick, scratch);
	ext_sample_emit(tick);
}

static struct attribute *format_attrs[] = {
	EXT_FORMAT(loads, PMU_EXT_IBS_LOADS),
	EXT_FORMAT(stores, PMU_EXT_IBS_STORES),
	EXT_FORMAT(ldlat, PMU_EXT_IBS_LDLAT),
	EXT_FORMAT(l3missonly, PMU_EXT_IBS_L3MISSONLY),
	EXT_FORMAT(budget, PMU_EXT_IBS_BUDGET),
	EXT_FORMAT(trigger, PMU_EXT_TRIGGER),
	EXT_FORMAT(cnt_ctl, PMU_EXT_IBS_CNT_CTL),
	EXT_FORMAT(swfilt, PMU_EXT_IBS_SWFILT),
	NULL
};

static struct attribute *trigger_attrs[] = {
	EXT_ON_CYCLES,
	EXT_ON_INSTRUCTIONS,
	EXT_ON_BRANCHES,
	NULL
};

static struct attribute *memory_attrs[] = {
	EXT_TEXT("mem-loads", "loads=1"),
	EXT_TEXT("mem-stores", "stores=1"),
	NULL
};

/* Tells perf report -D how to word the data source. */
static struct attribute *caps_attrs[] = {
	EXT_TEXT("zen4_ibs_extensions", "1"),
	NULL
};

static const struct attribute_group format_group = { .name = "format", .attrs = format_attrs };
static const struct attribute_group trigger_group = { .name = "events", .attrs = trigger_attrs };
static const struct attribute_group memory_group = { .name = "events", .attrs = memory_attrs };
static const struct attribute_group caps_group = { .name = "caps", .attrs = caps_attrs };

static const struct attribute_group *own_groups[] = {
	&format_group, &trigger_group, &caps_group, NULL
};

static const struct attribute_group *amd_groups[] = { &format_group, &caps_group, NULL };
static const struct attribute_group *intel_groups[] = { &format_group, &memory_group, NULL };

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
	.event_size = sizeof(struct ibs_event),
	.latency = &classes,
	.load = calibrate,
	.allocate = ibs_allocate,
	.free = ibs_free,
	.bytes_per_cpu = HITM_BYTES_PER_CPU + sizeof(struct hot_lines),
	.claims_cycles = ibs_claims_cycles,
	.init = ibs_init,
	.tick = ibs_tick,
};

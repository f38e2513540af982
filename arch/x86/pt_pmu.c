// SPDX-License-Identifier: GPL-2.0
/* ext_pt: each tick writes one window to the AUX ring, as Intel PT packets. */
#include <linux/module.h>
#include <linux/slab.h>
#include <linux/timex.h>

#include "arch/x86/lib/formats/pt_burst.h"
#include "arch/x86/pt_pmu.h"

/* The bus clock against which Intel PT states frequencies. */
#define BUS_KHZ		100000

struct pt_event {
	struct ext_event ext;
	u32 burst;
};

/* An AUX ring. Its writers are on one CPU or in one thread, so they take turns. */
struct pt_ring {
	/* A chain of redirections can lead an event to another driver's ring. */
	const struct ext_driver *owner;
	void **pages;		/* perf's array, which outlives this */
	unsigned long size;
	bool overwrite;
	size_t refused;		/* the size of the burst that found it full, until there is room */
	struct pt_burst_clock clock;
};

struct pt_scratch {
	struct pt_burst burst;
	u8 bytes[EXT_SCRATCH_SIZE - sizeof(struct pt_burst)];
};

static u8 bus_ratio(void)
{
	return clamp(DIV_ROUND_CLOSEST(tsc_khz, BUS_KHZ), 1U, 255U);
}

static int pt_init(struct ext_event *ext)
{
	struct pt_event *pt = container_of(ext, struct pt_event, ext);
	const struct perf_event_attr *attr = &ext->event->attr;
	int budget = ext_budget(PMU_EXT_TERM_GET(attr, PMU_EXT_PT_BURST), PMU_EXT_PT_DEFAULT_BURST);
	int err = pt_config_check(attr);

	if (err)
		return err;
	if (attr->exclude_user || has_branch_stack(ext->event))
		return -EOPNOTSUPP;
	if (budget < 0)
		return budget;
	/*
	 * By way of a third event, perf lets another driver's event be redirected to our
	 * ring, whose private data that driver would take for its own.
	 */
	if (ext_other_tracer_exists(ext->pmu) && !perfmon_capable())
		return -EACCES;
	pt->burst = budget;
	ext->interval = PMU_EXT_TERM_GET(attr, PMU_EXT_PT_INTERVAL) ?: PMU_EXT_PT_DEFAULT_INTERVAL;
	return 0;
}

/* Until this is set, perf writes an ITRACE_START record whenever the event is scheduled. */
static void pt_start(struct ext_event *ext)
{
	if (!(ext->event->attach_state & PERF_ATTACH_ITRACE))
		ext->event->attach_state |= PERF_ATTACH_ITRACE;
}

static void *pt_setup_aux(struct perf_event *event, void **pages, int nr_pages, bool overwrite)
{
	struct pt_ring *ring = kzalloc(sizeof(*ring), GFP_KERNEL);

	if (!ring)
		return NULL;
	ring->owner = &ext_pt_driver;
	ring->pages = pages;
	ring->size = (unsigned long)nr_pages << PAGE_SHIFT;
	ring->overwrite = overwrite;
	/* Another PMU's event can keep the ring mapped after the last of ours has closed. */
	__module_get(THIS_MODULE);
	return ring;
}

static void pt_free_aux(void *ring)
{
	kfree(ring);
	module_put(THIS_MODULE);
}

/* Returns the size of the burst in @scratch; 0 if not one instruction could run. */
static size_t encode_burst(const struct pt_event *pt, struct ext_tick *tick,
			   const struct pt_ring *ring, struct pt_scratch *scratch)
{
	struct pt_burst_setup setup = {
		.config = pt->ext.event->attr.config,
		.tsc = get_cycles(),
		.clock = ring->clock,
		.bus_ratio = bus_ratio(),
		.buffer = scratch->bytes,
		/* The reader is woken at half, and must have time to act. */
		.size = min_t(size_t, sizeof(scratch->bytes), ring->size / 4),
	};
	struct engine *engine = sampler_engine(tick->sampler);
	struct engine_regs regs;
	struct engine_host *host = ext_window_begin(tick, &regs);
	enum pmu_ext_stop stop;
	u32 insns;

	engine_start(engine, host, &regs, pt->burst);
	pt_burst_begin(&scratch->burst, &setup, regs.ip);
	stop = pt_burst_run(&scratch->burst, engine);
	engine_get_regs(engine, &regs);
	insns = engine_insns(engine);
	if (!ext_window_end(tick, stop, insns, scratch->burst.branches) || !insns)
		return 0;
	return pt_burst_end(&scratch->burst, regs.ip, insns);
}

static void copy_to_ring(const struct pt_ring *ring, unsigned long head, const u8 *bytes,
			 size_t size)
{
	while (size) {
		unsigned long offset = head & (ring->size - 1);
		size_t part = min_t(size_t, size, PAGE_SIZE - offset_in_page(offset));

		memcpy(ring->pages[offset >> PAGE_SHIFT] + offset_in_page(offset), bytes, part);
		head += part;
		bytes += part;
		size -= part;
	}
}

/*
 * One byte always stays free: perf stops an event whose ring has no room at all,
 * and leaves no record of it.
 */
static bool has_room(const struct pt_ring *ring, const struct perf_output_handle *handle,
		     size_t size)
{
	return ring->overwrite || size < handle->size;
}

/* Returns the size for the AUX record. */
static size_t write_burst(const struct pt_event *pt, struct ext_tick *tick, struct pt_ring *ring,
			  struct perf_output_handle *handle)
{
	struct pt_scratch *scratch = (struct pt_scratch *)tick->scratch;
	size_t size;

	/* The loss is on record already, and another window would only be thrown away. */
	if (ring->refused && !has_room(ring, handle, ring->refused))
		return 0;
	ring->refused = 0;
	size = encode_burst(pt, tick, ring, scratch);
	if (!size)
		return 0;
	if (!has_room(ring, handle, size)) {
		ring->refused = size;
		perf_aux_output_flag(handle, PERF_AUX_FLAG_TRUNCATED);
		return 0;
	}
	copy_to_ring(ring, handle->head, scratch->bytes, size);
	ring->clock = scratch->burst.clock;
	this_cpu_inc(ext_pt_driver.counters->records);
	/* The reader must see the bytes before it sees the head move. */
	smp_wmb();
	if (!ring->overwrite)
		return size;
	/* Snapshots need the head alone; a record for each burst would fill their file. */
	handle->head += size;
	return 0;
}

static void pt_tick(struct ext_event *ext, struct ext_tick *tick)
{
	const struct pt_event *pt = container_of(ext, struct pt_event, ext);
	unsigned int disabling = ext->event->pending_disable;
	struct perf_output_handle handle;
	struct pt_ring *ring;
	size_t size = 0;

	/* Children on any CPU would write to their parent's ring all at once. */
	if (!tick->has_window || (ext->event->attr.inherit && ext->event->cpu == -1))
		return;
	ring = perf_aux_output_begin(&handle, ext->event);
	if (!ring)
		return;
	if (ring->owner == &ext_pt_driver)
		size = write_burst(pt, tick, ring, &handle);
	perf_aux_output_end(&handle, size);
	/*
	 * After a truncation perf means to disable the event, but does not on CPU 0,
	 * and some kernels do it only after the reader has enabled it again. Bursts
	 * stand alone, so the event stays on and goes on when there is room.
	 */
	ext->event->pending_disable = disabling;
}

/* As in the real driver, these are hexadecimal without the 0x. */
#define PT_CAP_MASK(file, mask)	EXT_TEXT(file, &__stringify(mask)[2])

static struct attribute *pt_caps[] = {
	EXT_TEXT("psb_cyc", "1"),
	PT_CAP_MASK("cycle_thresholds", PMU_EXT_PT_CYCLE_THRESHOLDS),
	PT_CAP_MASK("psb_periods", PMU_EXT_PT_PSB_PERIODS),
	EXT_TEXT("payloads_lip", "1"),
	EXT_TEXT("mtc", "0"),
	EXT_TEXT("mtc_periods", "0"),
	EXT_TEXT("ptwrite", "0"),
	EXT_TEXT("power_event_trace", "0"),
	EXT_TEXT("event_trace", "0"),
	EXT_TEXT("tnt_disable", "0"),
	EXT_TEXT("cr3_filtering", "0"),
	EXT_TEXT("ip_filtering", "0"),
	EXT_TEXT("num_address_ranges", "0"),
	EXT_TEXT("topa_output", "0"),
	EXT_TEXT("topa_multiple_entries", "0"),
	EXT_TEXT("single_range_output", "0"),
	EXT_TEXT("output_subsys", "0"),
	EXT_TEXT("max_subleaf", "0"),
	NULL
};

static ssize_t max_nonturbo_ratio_show(struct device *dev, struct device_attribute *attr,
				       char *page)
{
	return sysfs_emit(page, "%u\n", bus_ratio());
}
static DEVICE_ATTR_RO(max_nonturbo_ratio);

static struct attribute *pt_timing[] = {
	&dev_attr_max_nonturbo_ratio.attr,
	EXT_TEXT("tsc_art_ratio", "0:0"),
	NULL
};

static const struct attribute_group pt_caps_group = { .name = "caps", .attrs = pt_caps };
static const struct attribute_group pt_timing_group = { .attrs = pt_timing };

static const struct attribute_group *pt_groups[] = {
	&ext_pt_driver.format.group,
	&ext_pt_driver.events.group,
	&pt_caps_group,
	&pt_timing_group,
	NULL
};

#define PT_PMU {					\
	.attr_groups	= pt_groups,			\
	.capabilities	= PERF_PMU_CAP_ITRACE,		\
	.setup_aux	= pt_setup_aux,			\
	.free_aux	= pt_free_aux,			\
}

static struct ext_pmu pt_pmus[] = {
	{ .pmu = PT_PMU, .name = "ext_pt" },
	{ .pmu = PT_PMU, .name = "intel_pt", .min_dropin = 1 },
};

struct ext_driver ext_pt_driver = {
	.pmus		= pt_pmus,
	.nr_pmus	= ARRAY_SIZE(pt_pmus),
	.terms		= pt_terms,
	.event_size	= sizeof(struct pt_event),
	.init		= pt_init,
	.start		= pt_start,
	.tick		= pt_tick,
};

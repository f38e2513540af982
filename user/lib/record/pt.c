// SPDX-License-Identifier: GPL-2.0
#include "user/lib/record/pt.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "uapi/pmu_ext_pt.h"
#include "user/lib/arch.h"
#include "user/lib/util/read_line.h"

/* Unlike CLOCK_MONOTONIC it is never slewed, so it is a straight line in the TSC. */
#define OWN_CLOCK		CLOCK_MONOTONIC_RAW
#define FIRST_ESTIMATE_US	10000
#define INSTANT_TRIES		64

/* The period that perf prefers for both MTC and PSB packets. */
#define PREFERRED_PERIOD	3
/* In PT_INFO_SWITCH_RECORDS: PERF_RECORD_SWITCH, of the traced tasks alone. */
#define SWITCH_RECORDS_PER_TASK	2

struct capped_term {
	const char *name;
	u64 mask;
	const char *feature;	/* the file that says whether the term may be set */
	const char *values;	/* the bitmap of its values; NULL for a flag */
	u64 used_by;		/* bits that make even the value 0 count */
};

#define TERM(name) PMU_EXT_TERM_MASK(PMU_EXT_PT_##name)

static const struct capped_term capped_terms[] = {
	{ "cyc_thresh",	TERM(CYC_THRESH),	"caps/psb_cyc", "caps/cycle_thresholds", 0 },
	{ "psb_period",	TERM(PSB_PERIOD),	"caps/psb_cyc", "caps/psb_periods", 0 },
	{ "mtc",	TERM(MTC),		"caps/mtc", NULL, 0 },
	{ "mtc_period",	TERM(MTC_PERIOD),	"caps/mtc", "caps/mtc_periods", TERM(MTC) },
	{ "cyc",	TERM(CYC),		"caps/psb_cyc", NULL, 0 },
	{ "pwr_evt",	TERM(PWR_EVT),		"caps/power_event_trace", NULL, 0 },
	{ "ptw",	TERM(PTW),		"caps/ptwrite", NULL, 0 },
	{ "fup_on_ptw",	TERM(FUP_ON_PTW),	"caps/ptwrite", NULL, 0 },
	{ "event",	TERM(EVENT),		"caps/event_trace", NULL, 0 },
	{ "notnt",	TERM(NOTNT),		"caps/tnt_disable", NULL, 0 },
};

/* An absent file reads as 0: older drivers lack the newer caps. */
static u64 read_number(const char *pmu_dir, const char *name, int base)
{
	char line[32];

	read_line(line, sizeof(line), "%s/%s", pmu_dir, name);
	return strtoull(line, NULL, base);
}

static u64 read_cap(const char *pmu_dir, const char *name)
{
	return read_number(pmu_dir, name, 16);
}

bool pt_record_is_pt(const char *name)
{
	return !strcmp(name, "ext_pt") || !strcmp(name, "intel_pt");
}

/* The preferred period, else the nearest below it, else the nearest above. */
static unsigned int pick_period(u64 valid)
{
	u64 at_most = valid & GENMASK_ULL(PREFERRED_PERIOD, 0);

	return at_most ? 63 - __builtin_clzll(at_most) : __builtin_ctzll(valid);
}

u64 pt_record_default_config(const char *pmu_dir)
{
	u64 mtc_periods = read_cap(pmu_dir, "caps/mtc_periods");
	u64 psb_periods = read_cap(pmu_dir, "caps/psb_periods");
	u64 config = TERM(TSC) | TERM(PT) | TERM(BRANCH);

	/* Without MTC packets, it takes frequent PSBs to tell the time. */
	if (!read_cap(pmu_dir, "caps/mtc") || !mtc_periods)
		return config;
	config |= TERM(MTC) | (u64)pick_period(mtc_periods) << PMU_EXT_PT_MTC_PERIOD_LOW;
	if (read_cap(pmu_dir, "caps/psb_cyc") && psb_periods)
		config |= (u64)pick_period(psb_periods) << PMU_EXT_PT_PSB_PERIOD_LOW;
	return config;
}

/* Lists the set bits as perf does: "0-12", "0,3,6,9", "0,1". */
static void format_values(char *text, size_t size, u16 valid)
{
	unsigned int left = valid;
	size_t len = 0;

	*text = '\0';
	while (left) {
		int first = __builtin_ctz(left);
		int count = __builtin_ctz(~(left >> first));

		len += snprintf(text + len, size - len, "%s%d", len ? "," : "", first);
		if (count > 1)
			len += snprintf(text + len, size - len, "%c%d", count > 2 ? '-' : ',',
					first + count - 1);
		left &= ~0U << (first + count);
	}
}

static u16 valid_values(const char *pmu_dir, const struct capped_term *term, u64 config)
{
	u16 valid = 0;

	if (read_cap(pmu_dir, term->feature))
		valid = term->values ? read_cap(pmu_dir, term->values) : BIT(1);
	return valid && (config & term->used_by) ? valid : valid | BIT(0);
}

static bool refuse(char *message, const char *pmu_dir, const char *term, u16 valid)
{
	char values[64];

	format_values(values, sizeof(values), valid);
	snprintf(message, PT_RECORD_ERROR_SIZE, "Invalid %s for %s. Valid values are: %s",
		 term, basename(pmu_dir), values);
	return false;
}

bool pt_record_check(const char *pmu_dir, const struct perf_event_attr *attr,
		     char message[PT_RECORD_ERROR_SIZE])
{
	for (size_t i = 0; i < ARRAY_SIZE(capped_terms); i++) {
		const struct capped_term *term = &capped_terms[i];
		u64 value = (attr->config & term->mask) >> __builtin_ctzll(term->mask);
		u16 valid = valid_values(pmu_dir, term, attr->config);

		if (!(valid & BIT(value)))
			return refuse(message, pmu_dir, term->name, valid);
	}
	if ((attr->config & TERM(BRANCH)) && !(attr->config & TERM(PT)))
		return refuse(message, pmu_dir, "pt", BIT(1));
	return true;
}

/* The kernel publishes its conversion in the first page of any event's ring. */
static bool read_kernel_conversion(u64 *info)
{
	struct perf_event_attr attr = {
		.type = PERF_TYPE_SOFTWARE,
		.size = sizeof(attr),
		.config = PERF_COUNT_SW_DUMMY,
		.exclude_kernel = 1,
		.exclude_hv = 1,
	};
	int fd = (int)syscall(SYS_perf_event_open, &attr, 0, -1, -1, PERF_FLAG_FD_CLOEXEC);
	struct perf_event_mmap_page *page;
	bool offered;

	if (fd < 0)
		return false;
	page = mmap(NULL, sizeof(*page), PROT_READ, MAP_SHARED, fd, 0);
	close(fd);
	if (page == MAP_FAILED)
		return false;
	/* Only this thread's own scheduling rewrites the page, with the same conversion. */
	offered = page->cap_user_time_zero && page->time_mult;
	info[PT_INFO_TIME_SHIFT] = page->time_shift;
	info[PT_INFO_TIME_MULT] = page->time_mult;
	info[PT_INFO_TIME_ZERO] = page->time_zero;
	munmap(page, sizeof(*page));
	return offered;
}

u64 pt_record_reference(void)
{
	return arch_trace_clock();
}

/* Of many readings, the one that two TSC values bracket most tightly. */
static struct pt_instant read_instant(void)
{
	struct pt_instant best = {};
	u64 best_span = U64_MAX;

	for (int i = 0; i < INSTANT_TRIES; i++) {
		u64 before = pt_record_reference();
		struct timespec now;
		u64 span;

		clock_gettime(OWN_CLOCK, &now);
		span = pt_record_reference() - before;
		if (span < best_span) {
			best_span = span;
			best.tsc = before + span / 2;
			best.ns = now.tv_sec * 1000000000ULL + now.tv_nsec;
		}
	}
	return best;
}

/* Lays the line ns = zero + (tsc * mult >> shift) through the start and now. */
static void fit_conversion(struct pt_record *pt)
{
	struct pt_instant now = read_instant();
	double rate = (double)(now.ns - pt->start.ns) / (double)(now.tsc - pt->start.tsc);
	int shift = 31;
	u64 mult;

	/* A suspend may have reset the TSC; the earlier estimate is then the better. */
	if (now.tsc <= pt->start.tsc)
		return;
	/* perf keeps mult in 32 bits. */
	while (shift && ldexp(rate, shift) >= U32_MAX)
		shift--;
	mult = llround(ldexp(rate, shift));
	pt->info[PT_INFO_TIME_SHIFT] = shift;
	pt->info[PT_INFO_TIME_MULT] = mult;
	pt->info[PT_INFO_TIME_ZERO] =
		pt->start.ns - (u64)((__uint128_t)pt->start.tsc * mult >> shift);
	pt->info[PT_INFO_HAS_TIME_ZERO] = true;
}

static void read_crystal_ratio(const char *pmu_dir, u64 *info)
{
	char line[32], *colon;

	read_line(line, sizeof(line), "%s/tsc_art_ratio", pmu_dir);
	info[PT_INFO_TSC_CTC_N] = strtoull(line, &colon, 10);
	info[PT_INFO_TSC_CTC_D] = *colon == ':' ? strtoull(colon + 1, NULL, 10) : 0;
}

void pt_record_start(struct pt_record *pt, const char *pmu_dir,
		     const struct perf_event_attr *attr, bool per_cpu, bool snapshot)
{
	*pt = (struct pt_record){ .info = {
		[PT_INFO_PMU_TYPE]	  = attr->type,
		[PT_INFO_TSC_MASK]	  = TERM(TSC),
		[PT_INFO_NORETCOMP_MASK]  = TERM(NORETCOMP),
		[PT_INFO_SWITCH_RECORDS]  = per_cpu ? SWITCH_RECORDS_PER_TASK : 0,
		[PT_INFO_SNAPSHOT]	  = snapshot,
		[PT_INFO_PER_CPU]	  = per_cpu,
		[PT_INFO_MTC_MASK]	  = TERM(MTC),
		[PT_INFO_MTC_PERIOD_MASK] = TERM(MTC_PERIOD),
		[PT_INFO_CYC_MASK]	  = TERM(CYC),
		[PT_INFO_NONTURBO_RATIO]  = read_number(pmu_dir, "max_nonturbo_ratio", 10),
		[PT_INFO_EVENT_TRACE]	  = read_cap(pmu_dir, "caps/event_trace"),
	} };
	read_crystal_ratio(pmu_dir, pt->info);

	pt->own_clock = !read_kernel_conversion(pt->info);
	pt->info[PT_INFO_HAS_TIME_ZERO] = !pt->own_clock;
	if (pt->own_clock) {
		pt->start = read_instant();
		usleep(FIRST_ESTIMATE_US);
		fit_conversion(pt);
	}
}

void pt_record_adjust_attr(const struct pt_record *pt, struct perf_event_attr *attr,
			   bool tracking)
{
	attr->sample_id_all = 1;
	attr->sample_type |= PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_CPU |
			     PERF_SAMPLE_IDENTIFIER;
	if (tracking && pt->info[PT_INFO_SWITCH_RECORDS])
		attr->context_switch = 1;
	if (pt->own_clock) {
		attr->use_clockid = 1;
		attr->clockid = OWN_CLOCK;
	}
	if (attr->type == pt->info[PT_INFO_PMU_TYPE] && !attr->sample_period) {
		attr->freq = 0;
		attr->sample_period = 1;
	}
}

void pt_record_finish(struct pt_record *pt)
{
	if (pt->own_clock)
		fit_conversion(pt);
}

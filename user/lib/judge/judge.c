// SPDX-License-Identifier: GPL-2.0
/* The judge's bookkeeping. */
#include <search.h>
#include <stdarg.h>
#include <stdio.h>

#include "user/lib/judge/case.h"
#include "user/lib/judge/judge.h"
#include "user/lib/util/array.h"

struct judge_fault *judge_wrong(struct judge *judge, enum judge_check check,
				const char *format, ...)
{
	struct judge_report *report = &judge->report;
	struct judge_fault *fault;
	va_list args;

	report->counts[check].wrong++;
	if (report->nr_faults == JUDGE_MAX_FAULTS)
		return &judge->unshown;
	fault = &report->faults[report->nr_faults++];
	*fault = (struct judge_fault){
		.check = check,
		.sample = report->samples,
		.offset = judge->record->offset,
		.part = judge->record->part,
		.pid = judge->sample->pid,
		.tid = judge->sample->tid,
		.entry = judge->entry,
	};
	va_start(args, format);
	vsnprintf(fault->text, sizeof(fault->text), format, args);
	va_end(args);
	return fault;
}

void judge_show(struct judge *judge, struct judge_fault *fault, const char *role, u64 addr)
{
	struct judge_place *place;
	struct site site;
	struct code code;

	if (fault == &judge->unshown || fault->nr_places == JUDGE_MAX_PLACES)
		return;
	maps_code(judge->maps, judge->sample->pid, addr, &code);
	place = &fault->places[fault->nr_places++];
	*place = (struct judge_place){
		.role = role, .addr = addr, .image = code.image, .offset = code.offset,
	};
	site = judge_site(judge, addr);
	if (!site.obstacle.reason)
		disasm_text(&site.code, addr, place->insn);
}

static int compare_files(const void *left, const void *right)
{
	const struct wanted_file *a = left, *b = right;

	if (a->image != b->image)
		return (uintptr_t)a->image < (uintptr_t)b->image ? -1 : 1;
	return (int)a->reason - (int)b->reason;
}

static struct wanted_file *get_file(struct judge *judge, struct obstacle obstacle)
{
	struct wanted_file key = { .image = obstacle.image, .reason = obstacle.reason }, *file;
	struct wanted_file **node = tfind(&key, &judge->files, compare_files);
	struct judge_report *report = &judge->report;

	if (node)
		return *node;
	file = must(malloc(sizeof(*file)));
	*file = key;
	must(tsearch(file, &judge->files, compare_files));
	report->files = array_grow(report->files, report->nr_files, sizeof(void *));
	report->files[report->nr_files++] = file;
	return file;
}

void judge_unchecked(struct judge *judge, enum judge_check check, enum judge_reason reason)
{
	judge->report.counts[check].unchecked++;
	judge->report.reasons[reason]++;
}

void judge_blocked(struct judge *judge, enum judge_check check, struct obstacle obstacle)
{
	judge_unchecked(judge, check, obstacle.reason);
	if (obstacle.image)
		get_file(judge, obstacle)->unchecked++;
}

/* Hardware reports how a branch was predicted and what the TLB did. The engine cannot. */
static bool looks_emulated(const struct perf_sample *sample)
{
	union perf_mem_data_src source = { .val = sample->data_src };

	for (u64 i = 0; i < sample->nr_branches; i++)
		if (sample->branches[i].predicted || sample->branches[i].mispred)
			return false;
	return sample->nr_branches || (sample->addr && source.mem_dtlb == PERF_MEM_TLB_NA);
}

void judge_sample(struct judge *judge, const struct judge_event *event,
		  const struct perf_record *record)
{
	judge->event = event;
	judge->record = record;
	judge->sample = &record->sample;
	judge->entry = -1;
	judge->from_engine = event->origin == ORIGIN_ENGINE ||
			     (event->origin == ORIGIN_EITHER && looks_emulated(judge->sample));
	judge->report.samples++;
	judge->report.entries += record->sample.nr_branches;

	judge_branches(judge);
	judge_memory(judge);
	judge_registers(judge);
}

static int most_wanted_first(const void *left, const void *right)
{
	const struct wanted_file *a = *(void *const *)left, *b = *(void *const *)right;

	if (a->unchecked != b->unchecked)
		return a->unchecked > b->unchecked ? -1 : 1;
	return strcmp(image_name(a->image), image_name(b->image));
}

const struct judge_report *judge_report(struct judge *judge)
{
	struct judge_report *report = &judge->report;

	if (report->nr_files)
		qsort(report->files, report->nr_files, sizeof(void *), most_wanted_first);
	return report;
}

static struct judge_count add_up(const struct judge_report *report, unsigned int nr_checks)
{
	struct judge_count sum = {};

	for (unsigned int check = 0; check < nr_checks; check++) {
		sum.right += report->counts[check].right;
		sum.wrong += report->counts[check].wrong;
		sum.unchecked += report->counts[check].unchecked;
	}
	return sum;
}

struct judge_count judge_total(const struct judge_report *report)
{
	return add_up(report, JUDGE_NR_CHECKS);
}

double judge_checked(const struct judge_report *report)
{
	struct judge_count all = judge_total(report);
	u64 made = all.right + all.wrong;

	return made ? 100.0 * (double)made / (double)(made + all.unchecked) : 0;
}

enum judge_verdict judge_verdict(const struct judge_report *report)
{
	struct judge_count all = judge_total(report), code = add_up(report, CHECK_DATA_SOURCE);

	if (all.wrong)
		return VERDICT_WRONG;
	if (!all.right || (code.unchecked && !code.right))
		return VERDICT_UNCHECKED;
	return judge_checked(report) < report->min_checked ? VERDICT_TOO_FEW : VERDICT_RIGHT;
}

void judge_require(struct judge *judge, double percent)
{
	judge->report.min_checked = percent;
}

void judge_read_kernel(struct judge *judge, struct kernel_text *kernel)
{
	judge->kernel = kernel;
}

const char *judge_lacks(const struct judge *judge)
{
	return judge->lacked;
}

struct judge *judge_new(struct maps *maps, const char *arch)
{
	struct judge *judge = must(calloc(1, sizeof(*judge)));

	judge->maps = maps;
	judge->machine = machine_of(perf_arch_named(arch));
	judge->machine_assumed = !arch;
	judge->lacked = arch ? disasm_lacks(perf_arch_named(arch)) : NULL;
	return judge;
}

void judge_free(struct judge *judge)
{
	tdestroy(judge->files, free);
	free(judge->report.files);
	free(judge);
}

// SPDX-License-Identifier: GPL-2.0
#include <math.h>

#include "user/lib/util/json_fields.h"
#include "user/lib/judge/print.h"

#define FILES_SHOWN	5	/* for each reason */
#define FEW_CHECKED	50	/* percent */

struct label {
	const char *name;	/* stable, for scripts */
	const char *text;
};

static const struct label checks[JUDGE_NR_CHECKS] = {
	[CHECK_SOURCE]		= { "source", "an entry starts at a branch" },
	[CHECK_TARGET]		= { "target", "and ends where that branch goes" },
	[CHECK_CLASS]		= { "class", "the filter asks for that branch" },
	[CHECK_TYPE]		= { "type", "the saved type is the branch's" },
	[CHECK_RUN]		= { "run", "no entry is missing between two" },
	[CHECK_IP]		= { "ip", "the newest entry leads to the ip" },
	[CHECK_ACCESS]		= { "access", "load, store, lock and width fit" },
	[CHECK_ADDRESS]		= { "address", "the address is the operand's" },
	[CHECK_DATA_SOURCE]	= { "data_source", "the data source is consistent" },
	[CHECK_PHYSICAL]	= { "physical", "both addresses share a page offset" },
	[CHECK_IBS]		= { "ibs", "raw IBS registers fit the sample" },
	[CHECK_REGISTERS]	= { "registers", "mask, ip, mode and flags fit" },
	[CHECK_CALL_CHAIN]	= { "call_chain", "the call chain starts at the ip" },
};

static const struct label reasons[JUDGE_NR_REASONS] = {
	[REASON_FOREIGN]	= { "not_x86", "code or registers of another architecture" },
	[REASON_GUEST]		= { "guest", "code of a virtual machine" },
	[REASON_EMPTY]		= { "empty", "an empty branch stack or entry" },
	[REASON_INDIRECT]	= { "indirect", "a target that the code does not give" },
	[REASON_FILTERED]	= { "filtered", "the filter hides the way between two entries" },
	[REASON_INTERRUPT]	= { "interrupt", "an interrupt or an aborted transaction" },
	[REASON_SPECULATIVE]	= { "speculative", "a branch on a mispredicted path" },
	[REASON_REPEATED]	= { "repeated", "the hardware gave its newest entry twice" },
	[REASON_SKID]		= { "skid", "the hardware took the ip at another moment" },
	[REASON_NOT_REPORTED]	= { "not_reported", "the sample leaves the field empty" },
	[REASON_NO_REGISTERS]	= { "no_registers",
				    "the address needs registers; with ext_ibs, record with -I" },
	[REASON_OPAQUE_ADDRESS]	= { "opaque_address",
				    "the address depends on state that no sample holds" },
	[REASON_AFTER_FAULT]	= { "after_fault", "it builds on something that is wrong" },
	[REASON_DEFERRED]	= { "deferred", "the deferred user frames came late, or never" },
	[REASON_UNKNOWN_INSN]	= { "unknown_instruction",
				    "an instruction that this build's Capstone does not know" },
	[REASON_PATCHED]	= { "patched", "a static key or tracer that is now off" },
};

static struct label reason_label(unsigned int reason)
{
	if (reason >= IMAGE_NR_STATUSES)
		return reasons[reason];
	return (struct label){ image_status_name(reason), image_status_text(reason) };
}

static void print_place(const struct judge_place *place, const char *prefix)
{
	struct image_symbol symbol;

	printf("%s    %-5s %16llx  %-32s", prefix, place->role, place->addr, place->insn);
	if (place->image && image_symbol(place->image, place->offset, &symbol))
		printf(" %s+%#llx", TEXT(symbol.name), symbol.offset);
	printf(" (%s)\n", place->image ? TEXT(image_name(place->image)) : "unmapped");
}

void judge_print_fault(const struct judge_fault *fault, const char *prefix)
{
	printf("%s%s: sample %llu", prefix, checks[fault->check].name, fault->sample);
	if (fault->offset || fault->part)
		printf(" at offset %#llx", fault->offset);
	if (fault->part)
		printf(" of %s", fault->part);
	printf(", thread %u", fault->tid);
	if (fault->entry >= 0)
		printf(", entry %ld", fault->entry);
	printf(": %s\n", fault->text);
	for (unsigned int i = 0; i < fault->nr_places; i++)
		print_place(&fault->places[i], prefix);
}

static void print_counts(const struct judge_report *report)
{
	printf("\n%-12s %11s %9s %11s\n", "Check", "Right", "Wrong", "Unchecked");
	for (unsigned int check = 0; check < JUDGE_NR_CHECKS; check++) {
		const struct judge_count *count = &report->counts[check];

		if (count->right || count->wrong || count->unchecked)
			printf("%-12s %11llu %9llu %11llu  %s\n", checks[check].name, count->right,
			       count->wrong, count->unchecked, checks[check].text);
	}
}

static void print_files(const struct judge_report *report, unsigned int reason)
{
	size_t count = 0;

	for (size_t i = 0; i < report->nr_files; i++) {
		const struct wanted_file *file = report->files[i];

		if (file->reason == reason && count++ < FILES_SHOWN)
			printf("%13s %s (%llu)\n", "", TEXT(image_name(file->image)),
			       file->unchecked);
	}
	if (count > FILES_SHOWN)
		printf("%13s and %zu more; --json lists all\n", "", count - FILES_SHOWN);
}

static void print_unchecked(const struct judge_report *report)
{
	puts("\nNot checked:");
	for (unsigned int reason = 0; reason < JUDGE_NR_REASONS; reason++) {
		if (!report->reasons[reason])
			continue;
		printf("%10llu  %s\n", report->reasons[reason], reason_label(reason).text);
		print_files(report, reason);
	}
	if (report->reasons[IMAGE_MISSING] || report->reasons[IMAGE_MISMATCH])
		puts("Put the recorded files in a directory, and name it with --symfs.");
}

/* A file that a fault is in, and that may not be the one that ran. */
static struct image *find_unverified(const struct judge_report *report)
{
	for (unsigned int i = 0; i < report->nr_faults; i++) {
		const struct judge_place *place = report->faults[i].places;

		if (*place->insn && !is_kernel_address(place->addr) &&
		    !image_verified(place->image))
			return place->image;
	}
	return NULL;
}

static bool has_fault_in_kernel(const struct judge_report *report)
{
	for (unsigned int i = 0; i < report->nr_faults; i++) {
		const struct judge_place *place = report->faults[i].places;

		if (*place->insn && is_kernel_address(place->addr))
			return true;
	}
	return false;
}

static void print_faults(const struct judge_report *report, u64 total)
{
	struct image *unverified = find_unverified(report);

	printf("\nWrong (%u of %llu):\n", report->nr_faults, total);
	for (unsigned int i = 0; i < report->nr_faults; i++)
		judge_print_fault(&report->faults[i], "  ");
	if (unverified)
		printf("The recording has no build id for %s: is this the file that ran?\n",
		       TEXT(image_name(unverified)));
	if (has_fault_in_kernel(report))
		puts("Has a static key, tracer or probe changed the kernel's code since?");
}

/* Rounded down, so that a share below a limit never prints as that limit. */
static void print_share(const struct judge_report *report, struct judge_count total)
{
	u64 made = total.right + total.wrong;

	printf("Only %llu of %llu checks (%.2f%%) could be made", made, made + total.unchecked,
	       floor(judge_checked(report) * 100) / 100);
	if (judge_checked(report) < report->min_checked)
		printf(", and --min-checked asks for %g%%", report->min_checked);
	puts(": this result says nothing about the rest.");
}

void judge_print(const struct judge_report *report, bool incomplete)
{
	static const char *const verdicts[] = {
		[VERDICT_RIGHT] = "OK",
		[VERDICT_WRONG] = "FAILED",
		[VERDICT_TOO_FEW] = "TOO FEW CHECKED",
	};
	struct judge_count total = judge_total(report);
	enum judge_verdict verdict = judge_verdict(report);

	printf("Samples: %llu\nBranch entries: %llu\n", report->samples, report->entries);
	if (total.right || total.wrong || total.unchecked)
		print_counts(report);
	if (total.unchecked)
		print_unchecked(report);
	if (total.wrong)
		print_faults(report, total.wrong);
	if (incomplete || verdict != VERDICT_UNCHECKED)
		printf("\n%s: %llu right, %llu wrong, %llu unchecked\n",
		       incomplete ? "INCOMPLETE" : verdicts[verdict], total.right, total.wrong,
		       total.unchecked);
	else if (total.unchecked)
		printf("\nNOTHING CHECKED%s: %llu unchecked\n", total.right ? " against code" : "",
		       total.unchecked);
	else
		puts("\nNOTHING CHECKED: no sample has branches, an address or registers");
	if (verdict != VERDICT_UNCHECKED &&
	    judge_checked(report) < MAX(report->min_checked, FEW_CHECKED))
		print_share(report, total);
}

static void add_count(struct json_object *object, const char *key, struct judge_count count)
{
	object = field_object(object, key);
	field_number(object, "right", count.right);
	field_number(object, "wrong", count.wrong);
	field_number(object, "unchecked", count.unchecked);
}

static void describe_place(struct json_object *object, const struct judge_place *place)
{
	struct image_symbol symbol;
	bool named = place->image && image_symbol(place->image, place->offset, &symbol);

	field_text(object, "role", place->role);
	field_hex(object, "address", place->addr);
	field_text(object, "instruction", *place->insn ? place->insn : NULL);
	field_text(object, "symbol", named ? symbol.name : NULL);
	field_text(object, "file", place->image ? image_name(place->image) : NULL);
	field_bool(object, "build_id_verified", place->image && image_verified(place->image));
}

static void describe_fault(struct json_object *object, const struct judge_fault *fault)
{
	struct json_object *places;

	field_text(object, "check", checks[fault->check].name);
	field_text(object, "message", fault->text);
	field_number(object, "sample", fault->sample);
	field_number(object, "offset", fault->offset);
	if (fault->part)
		field_text(object, "part", fault->part);
	field_number(object, "pid", fault->pid);
	field_number(object, "tid", fault->tid);
	field_add(object, "entry", fault->entry < 0 ? NULL : json_object_new_int64(fault->entry));
	places = field_array(object, "places");
	for (unsigned int i = 0; i < fault->nr_places; i++)
		describe_place(element_object(places), &fault->places[i]);
}

static void describe_file(struct json_object *object, const struct wanted_file *file)
{
	field_text(object, "file", image_name(file->image));
	field_text(object, "reason", reason_label(file->reason).name);
	field_number(object, "unchecked", file->unchecked);
}

struct json_object *judge_json(const struct judge_report *report, const char *damage)
{
	static const char *const verdicts[] = {
		[VERDICT_RIGHT] = "ok",
		[VERDICT_WRONG] = "failed",
		[VERDICT_UNCHECKED] = "nothing_checked",
		[VERDICT_TOO_FEW] = "too_few_checked",
	};
	struct json_object *root = json_object_new_object(), *part;

	field_text(root, "result", damage ? "damaged" : verdicts[judge_verdict(report)]);
	field_text(root, "error", damage);
	field_number(root, "samples", report->samples);
	field_number(root, "entries", report->entries);
	add_count(root, "total", judge_total(report));
	field_add(root, "checked_percent", json_object_new_double(judge_checked(report)));
	part = field_object(root, "checks");
	for (unsigned int check = 0; check < JUDGE_NR_CHECKS; check++)
		add_count(part, checks[check].name, report->counts[check]);
	part = field_object(root, "unchecked");
	for (unsigned int reason = 0; reason < JUDGE_NR_REASONS; reason++)
		if (report->reasons[reason])
			field_number(part, reason_label(reason).name, report->reasons[reason]);
	part = field_array(root, "files");
	for (size_t i = 0; i < report->nr_files; i++)
		describe_file(element_object(part), report->files[i]);
	part = field_array(root, "faults");
	for (unsigned int i = 0; i < report->nr_faults; i++)
		describe_fault(element_object(part), &report->faults[i]);
	return root;
}

// SPDX-License-Identifier: GPL-2.0
/*
 * Usage: filter-check FILE [SYMFS]
 *
 * Runs every user-mode entry of a recording through the module's software filter,
 * for each combination of the class filters, and compares what it keeps, and the
 * type that it gives, with Zydis. Exits 0 if they agree, 1 if not, 4 with no entry.
 */
#include <error.h>
#include <stdio.h>

#include "selftests/lib/inspect.h"
#include "kmod/lib/branch/filter.h"
#include "user/lib/isa/disasm.h"
#include "user/lib/symbols/maps.h"
#include "user/lib/perfdata/file.h"

static const u64 class_filters[] = {
	PERF_SAMPLE_BRANCH_ANY, PERF_SAMPLE_BRANCH_ANY_CALL, PERF_SAMPLE_BRANCH_ANY_RETURN,
	PERF_SAMPLE_BRANCH_IND_CALL, PERF_SAMPLE_BRANCH_COND, PERF_SAMPLE_BRANCH_IND_JUMP,
	PERF_SAMPLE_BRANCH_CALL,
};

#define NR_REQUESTS	(BIT(ARRAY_SIZE(class_filters)) - 1)

static struct {
	struct lbr_filter filter;
	unsigned int classes;
} requests[NR_REQUESTS];

static u64 by_class[INSN_NR_CLASSES], compared, without_code, differences;

static void prepare_requests(void)
{
	const struct lbr_model *model = &lbr_models[PMU_EXT_LBR_MODEL_EXACT];

	for (size_t i = 0; i < NR_REQUESTS; i++) {
		u64 bits = PERF_SAMPLE_BRANCH_USER;

		for (size_t bit = 0; bit < ARRAY_SIZE(class_filters); bit++)
			bits |= (i + 1) & BIT(bit) ? class_filters[bit] : 0;
		if (lbr_filter_init(&requests[i].filter, model, bits))
			error(1, 0, "filter %#llx is refused", bits);
		requests[i].classes = insn_filter_classes(bits);
	}
}

static bool agree(const struct lbr_candidate *candidate, enum insn_class expected)
{
	for (size_t i = 0; i < NR_REQUESTS; i++) {
		enum lbr_class class = lbr_filter_apply(&requests[i].filter, candidate);

		if (requests[i].classes & BIT(expected) ?
		    class == LBR_CLASS_NONE || lbr_perf_type(class) != insn_class_type(expected) :
		    class != LBR_CLASS_NONE)
			return false;
	}
	return true;
}

static void compare(struct maps *maps, u32 pid, const struct perf_branch_entry *entry)
{
	struct lbr_candidate candidate = { .from = entry->from, .to = entry->to };
	struct insn_bytes bytes;
	struct code code;
	struct insn insn;

	if ((s64)entry->to < 0 || maps_code(maps, pid, entry->from, &code)) {
		without_code++;
		return;
	}
	bytes = (struct insn_bytes){ .bytes = code.bytes, .size = MIN(code.size, DISASM_MAX_LEN) };
	insn = disasm_insn(&bytes);
	candidate.source = x86_branch_classify(bytes.bytes, bytes.size);
	by_class[insn.class]++;
	compared++;
	if (!agree(&candidate, insn.class) && !differences++)
		printf("first difference at %#llx\n", entry->from);
}

int main(int argc, char **argv)
{
	struct perf_record record;
	struct perf_file *file;
	struct failure why;
	struct maps *maps;
	int status;

	if (argc < 2 || argc > 3)
		error(2, 0, "usage: filter-check FILE [SYMFS]");
	file = perf_file_open(argv[1], PERF_FILE_ORDERED, &why);
	if (!file)
		error(2, 0, "%s", why.text);
	maps = maps_new(image_cache_new(argv[2]));
	prepare_requests();
	while ((status = perf_file_next(file, &record, &why)) > 0) {
		maps_apply(maps, &record);
		for (u64 i = 0; i < record.sample.nr_branches; i++)
			compare(maps, record.sample.pid, &record.sample.branches[i]);
	}
	if (status)
		error(2, 0, "%s", why.text);
	for (unsigned int class = 0; class < INSN_NR_CLASSES; class++)
		if (by_class[class])
			printf("%10llu  %s\n", by_class[class], insn_class_text(class));
	printf("%llu entries under %lu filters, %llu differ; %llu in the kernel or without code\n",
	       compared, NR_REQUESTS, differences, without_code);
	return differences ? 1 : compared ? 0 : 4;
}

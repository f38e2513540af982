// SPDX-License-Identifier: GPL-2.0
/*
 * The text that llvm-profgen --perfscript reads, as if every process had loaded the binary
 * where it was linked: llvm-profgen keeps one load address for them all.
 */
#include <sys/mman.h>

#include "user/lib/export/format.h"
#include "user/lib/export/script_text.h"
#include "user/lib/perfdata/format.h"
#include "user/lib/util/must.h"

/* llvm-profgen expects mappings to start on such a page, whatever the machine. */
#define PAGE_BYTES	4096

struct profgen {
	FILE *out;
	bool begun;
	bool with_frames;
};

static void *start(const struct binary *binary, FILE *out)
{
	struct profgen *profgen = must(calloc(1, sizeof(*profgen)));

	profgen->out = out;
	for (size_t i = 0; i < binary->nr_segments; i++) {
		const struct image_segment *segment = &binary->segments[i];
		u64 slack = segment->offset % PAGE_BYTES;

		script_print_record(out, &(struct perf_record){
			.type = PERF_RECORD_MMAP2,
			.mmap = {
				.start = segment->addr - slack,
				.len = segment->size + slack,
				.pgoff = segment->offset - slack,
				.prot = PROT_READ | PROT_EXEC,
				.filename = binary->is_kernel ? PERF_KERNEL_NAME : binary->name,
			},
		});
	}
	return profgen;
}

static int add(void *state, const struct perf_sample *sample, bool gapless, struct failure *why)
{
	bool with_frames = sample->fields & PERF_SAMPLE_CALLCHAIN;
	struct profgen *profgen = state;

	/* It takes the first sample's kind for that of all, and would drop the others. */
	if (profgen->begun && profgen->with_frames != with_frames)
		return fail(why,
			    "has %s call chains, unlike the samples before it; llvm-profgen takes one kind, so export them apart",
			    with_frames ? "samples with" : "samples without");
	profgen->begun = true;
	profgen->with_frames = with_frames;
	if (with_frames)
		script_print_frames(profgen->out, sample);
	else
		fprintf(profgen->out, " %llx", sample->ip);
	for (u64 i = 0; i < sample->nr_branches; i++)
		if (sample->branches[i].from || sample->branches[i].to)
			script_print_branch(profgen->out, &sample->branches[i]);
	fputc('\n', profgen->out);
	return 0;
}

const struct export_format profgen_format = { "profgen", start, add, free };

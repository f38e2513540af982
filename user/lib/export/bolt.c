// SPDX-License-Identifier: GPL-2.0
/*
 * BOLT's pre-aggregated profile: a line "B FROM TO COUNT MISPREDICTED" for each branch, and
 * "F START END COUNT" for each straight run. A run that was entered from another function
 * has "f", so that BOLT counts the way from a call to the block after it.
 */
#include "user/lib/export/format.h"
#include "user/lib/util/must.h"
#include "user/lib/util/text.h"

#define FIRST_TABLE_BITS	10

struct line {
	char kind;		/* 0: a free slot */
	u64 from, to;
	u64 origin;		/* of a run: the source of the branch that began it */
	u64 count, mispredicted;
};

struct bolt {
	const struct binary *binary;
	FILE *out;
	struct line *table;	/* hashed, and at most half full */
	unsigned int bits;
	size_t used;
};

static int compare_lines(const void *left, const void *right)
{
	const struct line *a = left, *b = right;

	if (a->kind != b->kind)
		return a->kind - b->kind;
	if (a->from != b->from)
		return a->from < b->from ? -1 : 1;
	return (a->to > b->to) - (a->to < b->to);
}

static struct line *find_slot(const struct bolt *bolt, const struct line *line)
{
	const u64 odd = 0x9e3779b97f4a7c15ULL;
	u64 hash = ((line->origin * odd + line->from) * odd + line->to) * odd;
	size_t at = hash >> (64 - bolt->bits);

	while (bolt->table[at].kind &&
	       (compare_lines(&bolt->table[at], line) || bolt->table[at].origin != line->origin))
		at = (at + 1) % BIT(bolt->bits);
	return &bolt->table[at];
}

static void resize(struct bolt *bolt, unsigned int bits)
{
	struct line *old = bolt->table;
	size_t size = old ? BIT(bolt->bits) : 0;

	bolt->bits = bits;
	bolt->table = must(calloc(BIT(bits), sizeof(*old)));
	for (size_t i = 0; i < size; i++)
		if (old[i].kind)
			*find_slot(bolt, &old[i]) = old[i];
	free(old);
}

static void count(struct bolt *bolt, struct line line, bool mispredicted)
{
	struct line *slot;

	if (bolt->used == BIT(bolt->bits) / 2)
		resize(bolt, bolt->bits + 1);
	slot = find_slot(bolt, &line);
	if (!slot->kind) {
		*slot = line;
		bolt->used++;
	}
	slot->count++;
	slot->mispredicted += mispredicted;
}

static void *start(const struct binary *binary, FILE *out)
{
	struct bolt *bolt = must(calloc(1, sizeof(*bolt)));

	bolt->binary = binary;
	bolt->out = out;
	resize(bolt, FIRST_TABLE_BITS);
	return bolt;
}

static int add(void *state, const struct perf_sample *sample, bool gapless, struct failure *why)
{
	u64 next_source = 0;

	for (u64 i = 0; i < sample->nr_branches; i++) {
		const struct perf_branch_entry *entry = &sample->branches[i];
		u64 from = entry->from, to = entry->to;

		/* The thread goes on where an interrupt or a system call left off. */
		if (from >= FIRST_KERNEL_ADDRESS || to >= FIRST_KERNEL_ADDRESS)
			continue;
		if (from || to)
			count(state, (struct line){ .kind = 'B', .from = from, .to = to },
			      entry->mispred);
		if (gapless && to && next_source)
			count(state, (struct line){
				.kind = 'F', .from = to, .to = next_source, .origin = from,
			}, false);
		next_source = from;
	}
	return 0;
}

/* Moves the lines to the table's start, in order, and returns their number. */
static size_t sort_lines(struct bolt *bolt)
{
	struct image *image = bolt->binary->image;
	size_t count = 0;

	for (size_t i = 0; i < BIT(bolt->bits); i++) {
		struct line line = bolt->table[i];

		/* A stub has no blocks, and BOLT would count a run there as a mismatch. */
		if (line.kind == 'F' && image_in_plt(image, line.from))
			continue;
		if (line.kind == 'F' &&
		    (!line.origin ||
		     image_function_at(image, line.origin) != image_function_at(image, line.from)))
			line.kind = 'f';
		if (line.kind)
			bolt->table[count++] = line;
	}
	qsort(bolt->table, count, sizeof(*bolt->table), compare_lines);
	return count;
}

static void print_line(FILE *out, const struct line *line, const char *file)
{
	fprintf(out, "%c %s%llx %s%llx %llu", line->kind, line->from ? file : "", line->from,
		line->to ? file : "", line->to, line->count);
	if (line->kind == 'B')
		fprintf(out, " %llu", line->mispredicted);
	fputc('\n', out);
}

static void finish(void *state)
{
	struct bolt *bolt = state;
	const struct binary *binary = bolt->binary;
	char file[2 * IMAGE_BUILD_ID_MAX + 2] = "";
	size_t count = sort_lines(bolt);

	/* Newer versions of BOLT take a bare address for the main program's. */
	if (binary->id_size && image_is_library(binary->image))
		stpcpy(text_hex(file, binary->id, binary->id_size), ":");
	for (struct line *line = bolt->table; line < bolt->table + count; line++) {
		if (line + 1 < bolt->table + count && !compare_lines(line, line + 1))
			line[1].count += line->count;
		else
			print_line(bolt->out, line, file);
	}
	free(bolt->table);
	free(bolt);
}

const struct export_format bolt_format = { "bolt", start, add, finish };

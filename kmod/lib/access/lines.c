// SPDX-License-Identifier: GPL-2.0
#include "kmod/lib/access/lines.h"

static const struct ibs_touch unknown_touch = { .level = MEM_LEVEL_UNKNOWN };

void ibs_lines_start(struct ibs_lines *lines, const struct ibs_request *request)
{
	lines->request = request;
	lines->timed = ibs_request_is_timed(request);
	lines->count = 0;
	memset(lines->slots, 0, sizeof(lines->slots));
	if (lines->timed)
		memset(lines->tlb, 0, sizeof(lines->tlb));
}

/* The line that holds @bytes, added if it is new. NULL if there is no room. */
static __always_inline struct ibs_line *get_line(struct ibs_lines *lines, const u8 *bytes,
						 bool *added)
{
	const u8 *start = bytes - (unsigned long)bytes % IBS_LINE_SIZE;
	unsigned int slot = ((unsigned long)start * 0x9e3779b97f4a7c15ULL >> 56) % IBS_LINE_SLOTS;
	struct ibs_line *line;

	*added = false;
	for (; lines->slots[slot]; slot = (slot + 1) % IBS_LINE_SLOTS) {
		line = &lines->lines[(lines->slots[slot] - 1U) % IBS_MAX_LINES];
		if (line->bytes == start)
			return line;
	}
	if (lines->count == IBS_MAX_LINES)
		return NULL;

	line = &lines->lines[array_index_nospec(lines->count, IBS_MAX_LINES)];
	*line = (struct ibs_line){ .bytes = start };
	lines->slots[slot] = ++lines->count;
	*added = true;
	return line;
}

static u64 physical_line(const struct ibs_lines *lines, const struct ibs_line *line)
{
	return lines->request->physical(line->bytes) / IBS_LINE_SIZE;
}

/*
 * A TLB miss would pass for a slower level, so another line of the page takes
 * it. That line is timed too, in case the thread goes on to touch it.
 */
static void load_tlb(struct ibs_lines *lines, const struct engine_access *access)
{
	u64 page = access->addr / ENGINE_PAGE_SIZE;
	u64 *entry = &lines->tlb[page % ARRAY_SIZE(lines->tlb)];
	struct ibs_line *far;
	bool added;
	int cycles;

	if (*entry == page)
		return;
	*entry = page;
	cycles = lines->request->time_load(access->addr ^ IBS_FAR_LINE);
	far = get_line(lines, (const u8 *)((unsigned long)access->bytes ^ IBS_FAR_LINE), &added);
	if (added)
		far->cycles = cycles;
}

/* LATENCY_MAX if the timing tells nothing. */
static int time_line(struct ibs_lines *lines, const struct engine_access *access,
		     const struct ibs_line *line, bool added)
{
	/* Loading the TLB fetched this line. If that was slow, either may be why. */
	if (!added)
		return line->cycles <= lines->request->classes->near ? line->cycles : LATENCY_MAX;

	load_tlb(lines, access);
	return lines->request->time_load(access->addr);
}

static struct ibs_touch classify(const struct ibs_lines *lines, const struct engine_access *access,
				 const struct ibs_line *line, int cycles)
{
	const struct ibs_request *request = lines->request;
	const struct latency_classes *classes = request->classes;
	u64 owner = (u64)request->window.event << 32 | request->window.thread;
	bool hot = hot_lines_touch(request->hot, owner, access->addr / IBS_LINE_SIZE);
	struct ibs_touch touch = {
		.level = latency_classify(classes, cycles),
		.near = cycles >= -classes->near && cycles <= classes->near,
	};

	if (touch.near && hot)
		touch.level = MEM_LEVEL_L1;
	/* The CPU had begun on the window's first access, so a hit there proves nothing. */
	else if (touch.near && line == lines->lines)
		touch.level = MEM_LEVEL_UNKNOWN;

	/* A near timing that names no level is mostly noise. */
	if (touch.level == MEM_LEVEL_L2 ||
	    (cycles > classes->near && cycles <= classes->levels[MEM_LEVEL_RAM].max))
		touch.latency = max_t(int, cycles, 0);
	return touch;
}

static noinline struct ibs_touch first_touch(struct ibs_lines *lines,
					     const struct engine_access *access,
					     struct ibs_line *line, bool added)
{
	const struct ibs_request *request = lines->request;
	struct ibs_touch touch = unknown_touch;

	if (lines->timed)
		touch = classify(lines, access, line, time_line(lines, access, line, added));
	/* A line that this core was measured to hold is not another's. */
	if (request->hitm && !touch.near)
		touch.hitm = hitm_take(request->hitm, &request->window, physical_line(lines, line));

	line->touched = true;
	line->cycles = touch.latency;
	line->hitm = touch.hitm;
	return touch;
}

static struct ibs_touch later_touch(const struct ibs_lines *lines, const struct ibs_line *line)
{
	/* A contested line will be taken away again, any other stays. */
	if (line->hitm)
		return (struct ibs_touch){
			.level = MEM_LEVEL_UNKNOWN, .latency = line->cycles, .hitm = true
		};
	return lines->timed ? (struct ibs_touch){ .level = MEM_LEVEL_L1 } : unknown_touch;
}

struct ibs_touch ibs_lines_touch(struct ibs_lines *lines, const struct engine_access *access)
{
	struct ibs_line *line;
	bool added;

	if (!lines->timed && !lines->request->hitm)
		return unknown_touch;
	line = get_line(lines, access->bytes, &added);
	if (!line)
		return unknown_touch;

	line->stored |= access->store;
	return line->touched ? later_touch(lines, line) : first_touch(lines, access, line, added);
}

void ibs_lines_finish(struct ibs_lines *lines)
{
	const struct ibs_request *request = lines->request;
	const struct ibs_line *line;

	if (!request->hitm)
		return;
	for (line = lines->lines; line < lines->lines + lines->count; line++) {
		if (line->stored)
			hitm_store(request->hitm, &request->window, physical_line(lines, line));
	}
}

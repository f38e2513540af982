// SPDX-License-Identifier: GPL-2.0
#include <stdio.h>

#include "kmod/lib/perf_abi.h"
#include "user/lib/perfdata/data_source.h"

struct phrase {
	char *text;
	const char *separator;	/* goes before the next word */
};

static void add(struct phrase *phrase, const char *word)
{
	size_t used = strlen(phrase->text);

	snprintf(phrase->text + used, DATA_SOURCE_TEXT_SIZE - used, "%s%s",
		 used ? phrase->separator : "", word);
	phrase->separator = " ";
}

/* Adds the names of the set bits, lowest first, as alternatives. */
static void add_any_of(struct phrase *phrase, u64 bits, const char *const *names)
{
	for (bool first = true; *names; names++, bits >>= 1) {
		if (!(bits & 1))
			continue;
		if (!first)
			add(phrase, "or");
		add(phrase, *names);
		first = false;
	}
}

#define NAMES(...) ((const char *const[]){ __VA_ARGS__, NULL })

/* In every set of bits that has one, the lowest means "not available". */
static void add_part(struct phrase *phrase, const char *title, u64 bits, const char *const *names)
{
	phrase->separator = ", ";
	if (title && bits >> 1)
		add(phrase, title);
	add_any_of(phrase, bits >> 1, names);
}

static void add_level(struct phrase *phrase, union perf_mem_data_src source)
{
	static const char *const numbered[16] = {
		NULL, "L1", "L2", "L3", "L4", "L2 miss buffer", "memory-side cache", "L0",
		"uncached", "CXL", "I/O", "any cache", "LFB", "RAM", "PMEM",
	};
	static const char *const hops[8] = {
		NULL, "(same node)", "(same socket)", "(same board)", "(another board)",
	};

	phrase->separator = ", ";
	if (numbered[source.mem_lvl_num]) {
		if (source.mem_remote)
			add(phrase, "remote");
		add(phrase, numbered[source.mem_lvl_num]);
		if (hops[PERF_NEWER(&source)->mem_hops])
			add(phrase, hops[PERF_NEWER(&source)->mem_hops]);
	} else {
		add_any_of(phrase, source.mem_lvl / PERF_MEM_LVL_L1,
			   NAMES("L1", "LFB", "L2", "L3", "RAM", "remote RAM (1 hop)",
				 "remote RAM (2 hops)", "remote cache (1 hop)",
				 "remote cache (2 hops)", "I/O", "uncached"));
	}
	add_any_of(phrase, source.mem_lvl / PERF_MEM_LVL_HIT, NAMES("hit", "miss"));
}

static void add_tlb(struct phrase *phrase, u64 bits)
{
	phrase->separator = ", ";
	if (bits & ~PERF_MEM_TLB_NA)
		add(phrase, "TLB");
	add_any_of(phrase, bits / PERF_MEM_TLB_L1, NAMES("L1", "L2", "walker", "fault handler"));
	add_any_of(phrase, bits / PERF_MEM_TLB_HIT, NAMES("hit", "miss"));
}

const char *data_source_text(u64 value, char buf[DATA_SOURCE_TEXT_SIZE])
{
	union perf_mem_data_src source = { .val = value };
	struct phrase phrase = { .text = buf };

	*buf = '\0';
	add_part(&phrase, NULL, source.mem_op, NAMES("load", "store", "prefetch", "fetch"));
	add_level(&phrase, source);
	add_part(&phrase, "snoop", source.mem_snoop | source.mem_snoopx << 5,
		 NAMES("none", "hit", "miss", "hitm", "forward", "peer"));
	add_tlb(&phrase, source.mem_dtlb);
	add_part(&phrase, NULL, source.mem_lock, NAMES("locked"));
	add_part(&phrase, "blocked by", PERF_NEWER(&source)->mem_blk, NAMES("data", "address"));
	if (!*buf)
		add(&phrase, "unknown");
	return buf;
}

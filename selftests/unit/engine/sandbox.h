/* SPDX-License-Identifier: GPL-2.0 */
/* A made-up thread for the engine to run: a few pages, at addresses of the test's choice. */
#ifndef PMU_EXT_SANDBOX_H
#define PMU_EXT_SANDBOX_H

#include <stdlib.h>

/* The A64 engine is plain C, and so is built for any machine. */
#ifdef SANDBOX_A64
#include "arch/arm64/lib/arm64.h"
#else
#include "arch/x86/lib/x86.h"
#endif

#define SANDBOX_REGIONS		8
#define SANDBOX_ACCESSES	8
#define SANDBOX_RW		(ENGINE_PAGE_READ | ENGINE_PAGE_WRITE)
#define SANDBOX_RX		(ENGINE_PAGE_READ | ENGINE_PAGE_EXEC)

struct snippet {
	const u8 *start;
	const u8 *end;
};

/* Assembles code that ends in a system call. */
#define ASM(text) ({								\
	struct snippet snippet;							\
	asm(".pushsection .rodata.snippets, \"a\"\n"				\
	    "8: " text "; syscall; 9:\n"					\
	    ".popsection; lea 8b(%%rip), %0; lea 9b(%%rip), %1"			\
	    : "=r"(snippet.start), "=r"(snippet.end));				\
	snippet;								\
})

struct sandbox_region {
	u64 addr;
	u64 size;
	const u8 *bytes;
	unsigned int rights;
};

struct sandbox {
	struct engine_host host;
	struct sandbox_region regions[SANDBOX_REGIONS];
	struct engine_vectors vectors;
	struct engine_access accesses[SANDBOX_ACCESSES];
	unsigned int nr_regions;
	unsigned int nr_accesses;
	unsigned int lookups;
	unsigned int vector_reads;
	unsigned int copied_lines;
	u64 unknown_line, unknown;	/* which bytes of which copied line are */
};

/* So that an engine which follows a page's name crashes. */
#define SANDBOX_NAME(bytes)	((const u8 *)((uintptr_t)(bytes) ^ 0xdeadULL << 48))

/* Vouches only for the right that was asked for, unless it copies lines. */
static inline enum pmu_ext_stop sandbox_map_page(struct engine_host *host, u64 addr,
						 enum engine_page_right right,
						 struct engine_page *page)
{
	struct sandbox *box = container_of(host, struct sandbox, host);

	box->lookups++;
	for (unsigned int i = 0; i < box->nr_regions; i++) {
		const struct sandbox_region *region = &box->regions[i];

		if (addr - region->addr >= region->size)
			continue;
		if (right == ENGINE_PAGE_WRITE && !(region->rights & right))
			return PMU_EXT_STOP_PAGE_READONLY;
		if (!(region->rights & right) ||
		    (host->kernel && (s64)addr >= 0 && !host->user_access))
			return PMU_EXT_STOP_FAULT;
		page->bytes = region->bytes + (addr - region->addr);
		page->rights = right;
		if (host->copy_line)
			*page = (struct engine_page){ SANDBOX_NAME(page->bytes), region->rights };
		return PMU_EXT_STOP_NONE;
	}
	return PMU_EXT_STOP_PAGE_ABSENT;
}

static inline enum pmu_ext_stop sandbox_copy_line(struct engine_host *host, u64 addr,
						  const u8 *page, u8 *line, u64 *unknown)
{
	struct sandbox *box = container_of(host, struct sandbox, host);

	box->copied_lines++;
	memcpy(line, SANDBOX_NAME(page) + addr % ENGINE_PAGE_SIZE, 64);
	*unknown = addr == box->unknown_line ? box->unknown : 0;
	return PMU_EXT_STOP_NONE;
}

static inline void sandbox_copy_lines(struct sandbox *box)
{
	box->host.copy_line = sandbox_copy_line;
}

static inline bool sandbox_vector_state(struct engine_host *host, struct engine_vectors *state)
{
	struct sandbox *box = container_of(host, struct sandbox, host);

	box->vector_reads++;
	*state = box->vectors;
	return true;
}

static inline void sandbox_observe(struct engine_host *host, const struct engine_access *access)
{
	struct sandbox *box = container_of(host, struct sandbox, host);

	box->accesses[box->nr_accesses++ % SANDBOX_ACCESSES] = *access;
}

static inline void sandbox_init(struct sandbox *box)
{
	memset(box, 0, sizeof(*box));
	box->host.map_page = sandbox_map_page;
	box->host.vector_state = sandbox_vector_state;
#ifndef SANDBOX_A64
	box->vectors.mxcsr = 0x1f80;
	box->vectors.fcw = 0x37f;
#endif
}

static inline void sandbox_map(struct sandbox *box, u64 addr, const u8 *bytes, u64 pages,
			       unsigned int rights)
{
	struct sandbox_region region = { addr, pages * ENGINE_PAGE_SIZE, bytes, rights };

	box->regions[box->nr_regions++] = region;
}

static inline struct engine *sandbox_new_engine(void)
{
	struct engine *engine = aligned_alloc(64, engine_size());

	if (!engine)
		abort();
	memset(engine, 0, engine_size());
	engine_init(engine);
	return engine;
}

#endif /* PMU_EXT_SANDBOX_H */

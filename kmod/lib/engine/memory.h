/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A window's view of memory: the pages that it has looked up, and its stores.
 *
 * The first store to a cache line makes a private copy of it, which later
 * accesses use. Pages that the host maps at one place share their copies.
 * If the host has a copy_line(), so does the first load or fetch.
 * Whatever returns a stop gives PMU_EXT_STOP_NONE, or why the window ends.
 */
#ifndef PMU_EXT_ENGINE_MEMORY_H
#define PMU_EXT_ENGINE_MEMORY_H

#include "kmod/lib/engine.h"
#include "kmod/lib/engine/bytes.h"
#include "kmod/lib/page_load.h"

#define MEMORY_LINE_SIZE	64
#define MEMORY_PAGE_LINES	(ENGINE_PAGE_SIZE / MEMORY_LINE_SIZE)
#define MEMORY_PAGE_MASK	(~(ENGINE_PAGE_SIZE - 1))
#define MEMORY_PAGE_BUCKETS	256
#define MEMORY_ALIAS_BUCKETS	64
#define MEMORY_MAX_STORED_LINES	512

struct memory_page {
	/* The page's address, plus each engine_page_right that needs the slow path. */
	u64 tag;
	const u8 *bytes;
	u16 *copies;		/* for each line, the number of its copy or 0 */
	u8 rights;
	u8 next;		/* in the same bucket by address */
	u8 next_alias;		/* and by bytes */
};

/* What a page holds, in its lines without a copy, once it is rewritten whole. */
struct memory_origin {
	const u8 *from[2];	/* two pages in a row, or NULL for the pattern */
	u64 pattern;
	u16 offset;		/* in the first of them */
	bool valid;
	bool unknown;
};

/* Element 0 of each array stands for none, so that a look-up needs no branch. */
struct engine_memory {
	struct engine_host *host;
	u16 nr_lookups;
	u16 nr_pages;
	u16 nr_stored_pages;
	u16 nr_lines;
	u8 slow_rights;		/* that need the slow path in every page */
	bool unusual;		/* there may be unknown bytes or origins */
	u8 buckets[MEMORY_PAGE_BUCKETS] __aligned(8);
	u8 alias_buckets[MEMORY_ALIAS_BUCKETS];
	struct memory_page pages[1 + ENGINE_MAX_PAGES] __aligned(32);
	u16 copies[1 + ENGINE_MAX_PAGES][MEMORY_PAGE_LINES] __aligned(64);
	u8 lines[1 + MEMORY_MAX_STORED_LINES][MEMORY_LINE_SIZE] __aligned(64);
	/* These mean nothing unless the window is unusual. */
	u64 unknown[1 + MEMORY_MAX_STORED_LINES];		/* a bit for each byte of lines */
	struct memory_origin origins[1 + ENGINE_MAX_PAGES];	/* as copies */
};

/* What the host's observer is told, and which right the page needs. */
enum memory_access_kind {
	MEMORY_LOAD	= 1,
	MEMORY_STORE	= 2,
	MEMORY_UPDATE	= MEMORY_LOAD | MEMORY_STORE,	/* after its load, the store cannot fail */
	MEMORY_LOCKED	= 4,
	MEMORY_QUIET	= 8,	/* the observer knows already, or should not */
};

/* Forgets all pages and stores. */
void memory_reset(struct engine_memory *memory, struct engine_host *host);

/* For an observer that the host has set since then. */
void memory_notice_observer(struct engine_memory *memory);

/* Tells the host, and on closing has it asked again about every page of user space. */
void memory_set_user_access(struct engine_memory *memory, bool open);

/* Finds the page that holds @addr, and asks the host only if the right is new. */
enum pmu_ext_stop memory_map(struct engine_memory *memory, u64 addr, enum engine_page_right right,
			     struct memory_page **page);

/* Loads an integer of 1 to 8 bytes, zero-extended. @kind is an enum memory_access_kind. */
enum pmu_ext_stop memory_load(struct engine_memory *memory, u64 addr, unsigned int size,
			      unsigned int kind, u64 *value);

/* Stores an integer. @kind is MEMORY_STORE, or MEMORY_QUIET to finish an update. */
enum pmu_ext_stop memory_store(struct engine_memory *memory, u64 addr, unsigned int size,
			       unsigned int kind, u64 value);

/* Loads 1 to 64 bytes, all of which must be known. */
enum pmu_ext_stop memory_load_known(struct engine_memory *memory, u64 addr, void *buf,
				    unsigned int size, unsigned int kind);

/*
 * These two take an operand of 1 to 64 bytes. Bit n of @select selects byte n, and a page
 * with none is not touched; bit n of @unknown says that its value is unknown. A load gives
 * zeros for bytes that are not selected. A store stores all that are, or none.
 */
enum pmu_ext_stop memory_load_bytes(struct engine_memory *memory, u64 addr, void *buf,
				    unsigned int size, u64 select, u64 *unknown);
enum pmu_ext_stop memory_store_bytes(struct engine_memory *memory, u64 addr, const void *buf,
				     unsigned int size, u64 select, u64 unknown);

/* Makes sure that no store within a range can stop the window. */
enum pmu_ext_stop memory_store_prepare(struct engine_memory *memory, u64 addr, u64 size);

/* Reads 1 to 64 bytes of code, all in @page. Stores show only if the host copies lines. */
enum pmu_ext_stop memory_fetch(struct engine_memory *memory, struct memory_page *page, u64 addr,
			       u8 *buf, unsigned int size);

/* Whether what memory_fetch() gives for @size bytes is out of date. */
bool memory_is_overwritten(const struct engine_memory *memory, const struct memory_page *page,
			   unsigned int offset, unsigned int size);

/*
 * A long fill or copy rewrites whole pages, which needs no room in the store buffer.
 * It first claims all of its destination, and maps all of its source. A page's worth of
 * source that is then pristine cannot overlap the destination, even through an alias.
 * If the host copies lines, the source is not read, and the page becomes unknown.
 */
enum pmu_ext_stop memory_claim(struct engine_memory *memory, u64 addr, u64 size);
bool memory_is_pristine(struct engine_memory *memory, u64 source);
void memory_copy_page(struct engine_memory *memory, u64 page, u64 source);
void memory_fill_page(struct engine_memory *memory, u64 page, u64 pattern);

static __always_inline void page_load_line(u8 *to, const u8 *from)
{
#pragma GCC unroll 8
	for (size_t i = 0; i < MEMORY_LINE_SIZE; i += 8)
		bytes_put64(to + i, page_load64(from + i));
}

static __always_inline unsigned int memory_bucket(u64 addr)
{
	return addr / ENGINE_PAGE_SIZE % MEMORY_PAGE_BUCKETS;
}

/* The page that was last used in the bucket of @addr, which may be another. */
static __always_inline struct memory_page *memory_guess_page(struct engine_memory *memory, u64 addr)
{
	return keep_pointer(&memory->pages[memory->buckets[memory_bucket(addr)]]);
}

/* Code is fast only in a page that has not been stored to. */
static __always_inline bool memory_page_is_fast(const struct memory_page *page, u64 addr,
						enum engine_page_right right)
{
	return (page->tag & (MEMORY_PAGE_MASK | right)) == (addr & MEMORY_PAGE_MASK);
}

static __always_inline size_t memory_line_copy(const struct memory_page *page, u64 addr)
{
	return page->copies[addr / MEMORY_LINE_SIZE % MEMORY_PAGE_LINES];
}

static __always_inline const u8 *memory_line(const struct engine_memory *memory,
					     const struct memory_page *page, u64 addr)
{
	size_t copy = memory_line_copy(page, addr);
	const u8 *original = page->bytes + (addr & (ENGINE_PAGE_SIZE - MEMORY_LINE_SIZE));

	return (const u8 *)(uintptr_t)choose(copy, (uintptr_t)memory->lines[copy],
					     (uintptr_t)original);
}

/* An integer is reached through a whole word, which never leaves its line. */
struct memory_word {
	size_t offset;
	unsigned int shift;
};

static __always_inline struct memory_word memory_word_of(u64 addr)
{
	size_t offset = at_most(addr % MEMORY_LINE_SIZE, MEMORY_LINE_SIZE - sizeof(u64));

	return (struct memory_word){ offset, (addr % MEMORY_LINE_SIZE - offset) * 8 };
}

static __always_inline void memory_put_word(u8 *line, struct memory_word word, unsigned int unused,
					    u64 value)
{
	u64 old = bytes_get64(line + word.offset);

	bytes_put64(line + word.offset, old ^ ((old >> word.shift ^ value) & U64_MAX >> unused)
		    << word.shift);
}

/*
 * These two serve an integer that lacks @unused bits of 64, if that needs nothing unusual,
 * and otherwise return false. Above the integer, @value has bits that mean nothing.
 */
static __always_inline bool memory_try_load(struct engine_memory *memory, u64 addr,
					    unsigned int unused, u64 *value)
{
	const struct memory_page *page = memory_guess_page(memory, addr);
	struct memory_word word = memory_word_of(addr);

	if (unlikely(!memory_page_is_fast(page, addr, ENGINE_PAGE_READ) || word.shift > unused))
		return false;
	*value = page_load64(memory_line(memory, page, addr) + word.offset) >> word.shift;
	return true;
}

static __always_inline bool memory_try_store(struct engine_memory *memory, u64 addr,
					     unsigned int unused, u64 value)
{
	const struct memory_page *page = memory_guess_page(memory, addr);
	struct memory_word word = memory_word_of(addr);
	size_t copy;

	if (unlikely(!memory_page_is_fast(page, addr, ENGINE_PAGE_WRITE)))
		return false;
	copy = memory_line_copy(page, addr);
	if (unlikely(!copy || word.shift > unused))
		return false;
	memory_put_word(memory->lines[copy], word, unused, value);
	return true;
}

#endif /* PMU_EXT_ENGINE_MEMORY_H */

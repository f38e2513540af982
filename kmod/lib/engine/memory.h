/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A window's view of memory: the pages that it has looked up, and its stores.
 *
 * The first store to a cache line makes a private copy of it, which later
 * accesses use. Pages that the host maps at one place share their copies.
 */
#ifndef PMU_EXT_ENGINE_MEMORY_H
#define PMU_EXT_ENGINE_MEMORY_H

#include "kmod/lib/engine.h"
#include "kmod/lib/engine/bytes.h"

#define MEMORY_LINE_SIZE		64
#define MEMORY_PAGE_LINES		(ENGINE_PAGE_SIZE / MEMORY_LINE_SIZE)
#define MEMORY_PAGE_MASK		(~(ENGINE_PAGE_SIZE - 1))
#define MEMORY_PAGE_BUCKETS	256
#define MEMORY_MAX_STORED_PAGES	48
#define MEMORY_MAX_STORED_LINES	512

struct memory_page {
	/* The page's address, plus each engine_page_right that needs the slow path. */
	u64 tag;
	const u8 *bytes;
	u16 *copies;		/* for each line, the number of its copy or 0 */
	u8 rights;
	bool executed;		/* the engine holds code from here */
	u8 next;		/* in the same bucket */
};

/* Element 0 of each array stands for none, so that a look-up needs no branch. */
struct engine_memory {
	struct engine_host *host;
	/* Set once by the engine. Called at the first store to a page that is executed. */
	void (*code_stored)(struct engine_memory *memory);
	u64 stored_filter;	/* a bit for the hash of each page that has copies */
	u16 nr_lookups;
	u16 nr_mappings;
	u16 nr_stored_pages;
	u16 nr_lines;
	bool has_unknown;	/* so every access takes the slow path */
	u8 buckets[MEMORY_PAGE_BUCKETS];
	struct memory_page mappings[1 + ENGINE_MAX_PAGES] __aligned(32);
	u16 copies[1 + MEMORY_MAX_STORED_PAGES][MEMORY_PAGE_LINES] __aligned(64);
	u64 unknown[1 + MEMORY_MAX_STORED_LINES];
	/* One more, since an integer is reached through a whole word. */
	u8 lines[2 + MEMORY_MAX_STORED_LINES][MEMORY_LINE_SIZE] __aligned(64);
};

/* What the host's observer is told, and which right the page needs. */
enum memory_access_kind {
	MEMORY_LOAD		= 1,
	MEMORY_STORE	= 2,
	MEMORY_UPDATE	= MEMORY_LOAD | MEMORY_STORE,
	MEMORY_LOCKED	= 4,
	MEMORY_QUIET	= 8,	/* the observer knows already, or should not */
};

/**
 * memory_reset() - Forget all pages and stores.
 * @memory: The memory.
 * @host: Supplies the pages from now on.
 */
void memory_reset(struct engine_memory *memory, struct engine_host *host);

/**
 * memory_map() - Find a page, and ask the host only if the right is new.
 * @memory: The memory.
 * @addr: Any address in the page.
 * @right: What the page must allow.
 * @mapping: Receives the page.
 *
 * Return: PMU_EXT_STOP_NONE, or why the window ends.
 */
enum pmu_ext_stop memory_map(struct engine_memory *memory, u64 addr, enum engine_page_right right,
			     struct memory_page **mapping);

/**
 * memory_load_known() - Load an operand all of whose bytes must be known.
 * @memory: The memory.
 * @addr: Linear address.
 * @buf: Receives the bytes.
 * @size: 1 to 64.
 * @kind: enum memory_access_kind. After an update's load, its store cannot fail.
 *
 * Return: PMU_EXT_STOP_NONE, or why the window ends.
 */
enum pmu_ext_stop memory_load_known(struct engine_memory *memory, u64 addr, void *buf,
				    unsigned int size, unsigned int kind);

/**
 * memory_load() - Load an integer.
 * @memory: The memory.
 * @addr: Linear address.
 * @size: 1 to 8.
 * @kind: As for memory_load_known().
 * @value: Receives it, zero-extended.
 *
 * Return: PMU_EXT_STOP_NONE, or why the window ends.
 */
enum pmu_ext_stop memory_load(struct engine_memory *memory, u64 addr, unsigned int size,
			      unsigned int kind, u64 *value);

/**
 * memory_store() - Store an integer.
 * @memory: The memory.
 * @addr: Linear address.
 * @size: 1 to 8.
 * @kind: MEMORY_STORE, or MEMORY_QUIET to finish an update.
 * @value: The integer.
 *
 * Return: PMU_EXT_STOP_NONE, or why the window ends.
 */
enum pmu_ext_stop memory_store(struct engine_memory *memory, u64 addr, unsigned int size,
			       unsigned int kind, u64 value);

/**
 * memory_load_bytes() - Load an operand, as the window's stores have left it.
 * @memory: The memory.
 * @addr: Linear address; the caller checks any alignment.
 * @buf: Receives @size bytes, with zeros for those that are not selected.
 * @size: 1 to 64.
 * @select: Bit n selects byte n; U64_MAX for all. A page with none is not touched.
 * @unknown: Receives a bit for each selected byte that is unknown.
 *
 * Return: PMU_EXT_STOP_NONE, or why the window ends.
 */
enum pmu_ext_stop memory_load_bytes(struct engine_memory *memory, u64 addr, void *buf,
				    unsigned int size, u64 select, u64 *unknown);

/**
 * memory_store_bytes() - Store all selected bytes of an operand, or none.
 * @memory: The memory.
 * @addr: Linear address; the caller checks any alignment.
 * @buf: @size bytes.
 * @size: 1 to 64.
 * @select: Bit n selects byte n; U64_MAX for all. A page with none is not touched.
 * @unknown: A bit for each byte whose value is unknown.
 *
 * Return: PMU_EXT_STOP_NONE, or why the window ends.
 */
enum pmu_ext_stop memory_store_bytes(struct engine_memory *memory, u64 addr, const void *buf,
				     unsigned int size, u64 select, u64 unknown);

/**
 * memory_store_prepare() - Make sure that no store within a range can stop the window.
 * @memory: The memory.
 * @addr: Linear address.
 * @size: In bytes.
 *
 * For an instruction that needs more than one memory_store_bytes().
 *
 * Return: PMU_EXT_STOP_NONE, or why the window ends.
 */
enum pmu_ext_stop memory_store_prepare(struct engine_memory *memory, u64 addr, u64 size);

/**
 * memory_is_overwritten() - Whether the window's stores have changed some bytes.
 * @memory: The memory.
 * @mapping: Their page.
 * @offset: Where they start in it.
 * @size: How many, all in that page.
 *
 * Return: True if one is unknown, or differs from the thread's memory.
 */
bool memory_is_overwritten(const struct engine_memory *memory, const struct memory_page *mapping,
			   unsigned int offset, unsigned int size);

static __always_inline unsigned int memory_bucket(u64 addr)
{
	return addr / ENGINE_PAGE_SIZE % MEMORY_PAGE_BUCKETS;
}

/* The page that was last used in the bucket of @addr, which may be another. */
static __always_inline struct memory_page *memory_guess_page(struct engine_memory *memory, u64 addr)
{
	return &memory->mappings[memory->buckets[memory_bucket(addr)]];
}

static __always_inline bool memory_page_is_fast(const struct memory_page *mapping, u64 addr,
						enum engine_page_right right)
{
	return (mapping->tag & (MEMORY_PAGE_MASK | right)) == (addr & MEMORY_PAGE_MASK);
}

static __always_inline unsigned int memory_line_copy(const struct memory_page *mapping, u64 addr)
{
	return mapping->copies[addr / MEMORY_LINE_SIZE % MEMORY_PAGE_LINES];
}

static __always_inline const u8 *memory_line(const struct engine_memory *memory,
					     const struct memory_page *mapping, u64 addr)
{
	unsigned int copy = memory_line_copy(mapping, addr);
	const u8 *original = mapping->bytes + (addr & (ENGINE_PAGE_SIZE - MEMORY_LINE_SIZE));

	return (const u8 *)(uintptr_t)choose(copy, (uintptr_t)memory->lines[copy],
					     (uintptr_t)original);
}

/**
 * memory_try_load() - Load an integer, if that needs nothing unusual.
 * @memory: The memory.
 * @addr: Linear address.
 * @size: 1 to 8.
 * @value: Receives it, with other bytes above it.
 *
 * Return: False if it takes memory_load().
 */
static __always_inline bool memory_try_load(struct engine_memory *memory, u64 addr,
					    unsigned int size, u64 *value)
{
	const struct memory_page *mapping = memory_guess_page(memory, addr);
	unsigned int offset = addr % MEMORY_LINE_SIZE;

	if (unlikely(!memory_page_is_fast(mapping, addr, ENGINE_PAGE_READ) ||
		     offset + size > MEMORY_LINE_SIZE ||
		     addr % ENGINE_PAGE_SIZE > ENGINE_PAGE_SIZE - 8))
		return false;
	offset = array_index_nospec(offset, MEMORY_LINE_SIZE + 1 - size);
	*value = bytes_get64(memory_line(memory, mapping, addr) + offset);
	return true;
}

/**
 * memory_try_store() - Store an integer, if its line has a copy and nothing is unusual.
 * @memory: The memory.
 * @addr: Linear address.
 * @size: 1 to 8.
 * @value: The integer.
 *
 * Return: False if it takes memory_store().
 */
static __always_inline bool memory_try_store(struct engine_memory *memory, u64 addr,
					     unsigned int size, u64 value)
{
	const struct memory_page *mapping = memory_guess_page(memory, addr);
	unsigned int offset = addr % MEMORY_LINE_SIZE, copy;
	u8 *to;

	if (unlikely(!memory_page_is_fast(mapping, addr, ENGINE_PAGE_WRITE)))
		return false;
	copy = memory_line_copy(mapping, addr);
	if (unlikely(!copy || offset + size > MEMORY_LINE_SIZE))
		return false;
	to = memory->lines[copy] + offset;
	bytes_put64(to, bytes_get64(to) ^ ((bytes_get64(to) ^ value) & size_mask(size)));
	return true;
}

#endif /* PMU_EXT_ENGINE_MEMORY_H */

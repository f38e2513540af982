/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A window's view of memory: the pages that it has looked up, and its stores.
 *
 * The first store to a cache line makes a private copy of it, which later
 * accesses use. Pages that the host maps at one place share their copies.
 */
#ifndef PMU_EXT_X86_MEMORY_H
#define PMU_EXT_X86_MEMORY_H

#include "kmod/lib/engine/bytes.h"
#include "arch/x86/lib/x86.h"

#define X86_LINE_SIZE		64
#define X86_PAGE_LINES		(ENGINE_PAGE_SIZE / X86_LINE_SIZE)
#define X86_PAGE_MASK		(~(ENGINE_PAGE_SIZE - 1))
#define X86_PAGE_BUCKETS	256
#define X86_MAX_STORED_PAGES	48
#define X86_MAX_STORED_LINES	512

struct x86_mapping {
	/* The page's address, plus each engine_page_right that needs the slow path. */
	u64 tag;
	const u8 *bytes;
	u16 *copies;		/* for each line, the number of its copy or 0 */
	u8 rights;
	bool executed;		/* the window has uops from here */
	u8 next;		/* in the same bucket */
};

/* Element 0 of each array stands for none, so that a look-up needs no branch. */
struct x86_memory {
	u64 stored_filter;	/* a bit for the hash of each page that has copies */
	u16 nr_lookups;
	u16 nr_mappings;
	u16 nr_stored_pages;
	u16 nr_lines;
	bool has_unknown;	/* so every access takes the slow path */
	u8 buckets[X86_PAGE_BUCKETS];
	struct x86_mapping mappings[1 + ENGINE_MAX_PAGES] __aligned(32);
	u16 copies[1 + X86_MAX_STORED_PAGES][X86_PAGE_LINES] __aligned(64);
	u64 unknown[1 + X86_MAX_STORED_LINES];
	/* One more, since an integer is reached through a whole word. */
	u8 lines[2 + X86_MAX_STORED_LINES][X86_LINE_SIZE] __aligned(64);
};

/* What the host's observer is told, and which right the page needs. */
enum x86_access_kind {
	X86_ACCESS_LOAD		= 1,
	X86_ACCESS_STORE	= 2,
	X86_ACCESS_UPDATE	= X86_ACCESS_LOAD | X86_ACCESS_STORE,
	X86_ACCESS_LOCKED	= 4,
	X86_ACCESS_QUIET	= 8,	/* the observer knows already, or should not */
};

/**
 * x86_memory_reset() - Forget all pages and stores.
 * @memory: The memory.
 */
void x86_memory_reset(struct x86_memory *memory);

/**
 * x86_map() - Find a page, and ask the host only if the right is new.
 * @engine: The engine.
 * @addr: Any address in the page.
 * @right: What the page must allow.
 * @mapping: Receives the page.
 *
 * Return: PMU_EXT_STOP_NONE, or why the window ends.
 */
enum pmu_ext_stop x86_map(struct engine *engine, u64 addr, enum engine_page_right right,
			  struct x86_mapping **mapping);

/**
 * x86_load_known() - Load an operand all of whose bytes must be known.
 * @engine: The engine.
 * @addr: Linear address.
 * @buf: Receives the bytes.
 * @size: 1 to 64.
 * @kind: enum x86_access_kind. After an update's load, its store cannot fail.
 *
 * Return: PMU_EXT_STOP_NONE, or why the window ends.
 */
enum pmu_ext_stop x86_load_known(struct engine *engine, u64 addr, void *buf,
				 unsigned int size, unsigned int kind);

/**
 * x86_load() - Load an integer.
 * @engine: The engine.
 * @addr: Linear address.
 * @size: 1 to 8.
 * @kind: As for x86_load_known().
 * @value: Receives it, zero-extended.
 *
 * Return: PMU_EXT_STOP_NONE, or why the window ends.
 */
enum pmu_ext_stop x86_load(struct engine *engine, u64 addr, unsigned int size,
			   unsigned int kind, u64 *value);

/**
 * x86_store() - Store an integer.
 * @engine: The engine.
 * @addr: Linear address.
 * @size: 1 to 8.
 * @kind: X86_ACCESS_STORE, or X86_ACCESS_QUIET to finish an update.
 * @value: The integer.
 *
 * Return: PMU_EXT_STOP_NONE, or why the window ends.
 */
enum pmu_ext_stop x86_store(struct engine *engine, u64 addr, unsigned int size,
			    unsigned int kind, u64 value);

/**
 * x86_is_overwritten() - Whether the window's stores have changed some bytes.
 * @memory: The memory.
 * @mapping: Their page.
 * @offset: Where they start in it.
 * @size: How many, all in that page.
 *
 * Return: True if one is unknown, or differs from the thread's memory.
 */
bool x86_is_overwritten(const struct x86_memory *memory, const struct x86_mapping *mapping,
			unsigned int offset, unsigned int size);

static __always_inline unsigned int x86_bucket(u64 addr)
{
	return addr / ENGINE_PAGE_SIZE % X86_PAGE_BUCKETS;
}

/* The page that was last used in the bucket of @addr, which may be another. */
static __always_inline struct x86_mapping *x86_guess_page(struct x86_memory *memory, u64 addr)
{
	return &memory->mappings[memory->buckets[x86_bucket(addr)]];
}

static __always_inline bool x86_page_is_fast(const struct x86_mapping *mapping, u64 addr,
					     enum engine_page_right right)
{
	return (mapping->tag & (X86_PAGE_MASK | right)) == (addr & X86_PAGE_MASK);
}

static __always_inline unsigned int x86_line_copy(const struct x86_mapping *mapping, u64 addr)
{
	return mapping->copies[addr / X86_LINE_SIZE % X86_PAGE_LINES];
}

static __always_inline const u8 *x86_line(const struct x86_memory *memory,
					  const struct x86_mapping *mapping, u64 addr)
{
	unsigned int copy = x86_line_copy(mapping, addr);
	const u8 *original = mapping->bytes + (addr & (ENGINE_PAGE_SIZE - X86_LINE_SIZE));

	return (const u8 *)(uintptr_t)x86_choose(copy, (uintptr_t)memory->lines[copy],
						 (uintptr_t)original);
}

/**
 * x86_try_load() - Load an integer, if that needs nothing unusual.
 * @memory: The memory.
 * @addr: Linear address.
 * @size: 1 to 8.
 * @value: Receives it, with other bytes above it.
 *
 * Return: False if it takes x86_load().
 */
static __always_inline bool x86_try_load(struct x86_memory *memory, u64 addr, unsigned int size,
					 u64 *value)
{
	const struct x86_mapping *mapping = x86_guess_page(memory, addr);
	unsigned int offset = addr % X86_LINE_SIZE;

	if (unlikely(!x86_page_is_fast(mapping, addr, ENGINE_PAGE_READ) ||
		     offset + size > X86_LINE_SIZE ||
		     addr % ENGINE_PAGE_SIZE > ENGINE_PAGE_SIZE - 8))
		return false;
	offset = array_index_nospec(offset, X86_LINE_SIZE + 1 - size);
	*value = x86_get64(x86_line(memory, mapping, addr) + offset);
	return true;
}

/**
 * x86_try_store() - Store an integer, if its line has a copy and nothing is unusual.
 * @memory: The memory.
 * @addr: Linear address.
 * @size: 1 to 8.
 * @value: The integer.
 *
 * Return: False if it takes x86_store().
 */
static __always_inline bool x86_try_store(struct x86_memory *memory, u64 addr, unsigned int size,
					  u64 value)
{
	const struct x86_mapping *mapping = x86_guess_page(memory, addr);
	unsigned int offset = addr % X86_LINE_SIZE, copy;
	u8 *to;

	if (unlikely(!x86_page_is_fast(mapping, addr, ENGINE_PAGE_WRITE)))
		return false;
	copy = x86_line_copy(mapping, addr);
	if (unlikely(!copy || offset + size > X86_LINE_SIZE))
		return false;
	to = memory->lines[copy] + offset;
	x86_put64(to, x86_get64(to) ^ ((x86_get64(to) ^ value) & x86_size_mask(size)));
	return true;
}

#endif /* PMU_EXT_X86_MEMORY_H */

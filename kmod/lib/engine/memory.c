// SPDX-License-Identifier: GPL-2.0
/* Page look-ups, the store buffer, and every access that is not a plain integer's. */
#include "kmod/lib/engine/memory.h"

#define ALL_RIGHTS	(ENGINE_PAGE_READ | ENGINE_PAGE_WRITE | ENGINE_PAGE_EXEC)
/* Five-level page tables give user space this much. */
#define USER_ADDR_BITS	56

/* An operand of at most one line's size lies in one line or in two. */
struct part {
	struct memory_page *mapping;	/* NULL if no byte is selected */
	u64 addr;
	u64 select;
	unsigned int size;
};

void memory_reset(struct engine_memory *memory, struct engine_host *host)
{
	memory->host = host;
	memory->stored_filter = 0;
	memory->nr_lookups = 0;
	memory->nr_mappings = 0;
	memory->nr_stored_pages = 0;
	memory->nr_lines = 0;
	memory->has_unknown = false;
	memset(memory->buckets, 0, sizeof(memory->buckets));
	memory->mappings[0].tag = ALL_RIGHTS;
}

static u64 filter_bit(const u8 *bytes)
{
	return BIT_ULL((uintptr_t)bytes / ENGINE_PAGE_SIZE % 64);
}

static bool has_copies(const struct engine_memory *memory, const struct memory_page *mapping)
{
	return mapping->copies != memory->copies[0];
}

static void update_tag(struct engine_memory *memory, struct memory_page *mapping)
{
	unsigned int slow = ALL_RIGHTS & ~mapping->rights;

	if (memory->host->observe || memory->has_unknown)
		slow |= ENGINE_PAGE_READ | ENGINE_PAGE_WRITE;
	if (has_copies(memory, mapping))
		slow |= ENGINE_PAGE_EXEC;
	mapping->tag = (mapping->tag & MEMORY_PAGE_MASK) | slow;
}

static u16 *copies_of(struct engine_memory *memory, const u8 *bytes)
{
	if (unlikely(memory->stored_filter & filter_bit(bytes))) {
		for (unsigned int i = 1; i <= memory->nr_mappings; i++) {
			if (memory->mappings[i].bytes == bytes)
				return memory->mappings[i].copies;
		}
	}
	return memory->copies[0];
}

/* Moves the page to the front of its bucket, where the fast paths look. */
static struct memory_page *find_mapping(struct engine_memory *memory, u64 page)
{
	u8 *first = &memory->buckets[memory_bucket(page)];

	for (u8 *link = first; *link; link = &memory->mappings[*link].next) {
		u8 index = *link;
		struct memory_page *mapping = &memory->mappings[index];

		if ((mapping->tag & MEMORY_PAGE_MASK) == page) {
			*link = mapping->next;
			mapping->next = *first;
			*first = index;
			return mapping;
		}
	}
	return NULL;
}

static struct memory_page *add_mapping(struct engine_memory *memory, u64 page, const u8 *bytes)
{
	u8 *first = &memory->buckets[memory_bucket(page)];
	u16 *copies = copies_of(memory, bytes);
	unsigned int index = array_index_nospec(++memory->nr_mappings, 1 + ENGINE_MAX_PAGES);

	memory->mappings[index] = (struct memory_page){
		.tag = page,
		.bytes = bytes,
		.copies = copies,
		.next = *first,
	};
	*first = index;
	return &memory->mappings[index];
}

enum pmu_ext_stop memory_map(struct engine_memory *memory, u64 addr, enum engine_page_right right,
			     struct memory_page **mapping)
{
	struct memory_page *found = find_mapping(memory, addr & MEMORY_PAGE_MASK);
	struct engine_page page = {};
	enum pmu_ext_stop stop;

	*mapping = found;
	if (found && (found->rights & right))
		return PMU_EXT_STOP_NONE;
	if (addr >> USER_ADDR_BITS)
		return PMU_EXT_STOP_FAULT;
	if (memory->nr_lookups == ENGINE_MAX_PAGES)
		return PMU_EXT_STOP_PAGES_FULL;
	memory->nr_lookups++;
	stop = memory->host->map_page(memory->host, addr & MEMORY_PAGE_MASK, right, &page);
	if (stop)
		return stop;

	if (!found)
		found = add_mapping(memory, addr & MEMORY_PAGE_MASK, page.bytes);
	else if (found->bytes != page.bytes)
		return PMU_EXT_STOP_PAGE_ABSENT;	/* replaced since the last look-up */
	found->rights |= page.rights | right;
	update_tag(memory, found);
	*mapping = found;
	return PMU_EXT_STOP_NONE;
}

/* Gives the page, and each alias of it, a table of copies. */
static bool begin_stores(struct engine_memory *memory, const u8 *bytes)
{
	u16 *copies;

	if (memory->nr_stored_pages == MEMORY_MAX_STORED_PAGES)
		return false;
	memory->nr_stored_pages++;
	copies = memory->copies[array_index_nospec(memory->nr_stored_pages,
						   1 + MEMORY_MAX_STORED_PAGES)];
	memset(copies, 0, sizeof(memory->copies[0]));
	memory->stored_filter |= filter_bit(bytes);
	for (unsigned int i = 1; i <= memory->nr_mappings; i++) {
		struct memory_page *mapping = &memory->mappings[i];

		if (mapping->bytes != bytes)
			continue;
		mapping->copies = copies;
		mapping->tag |= ENGINE_PAGE_EXEC;
		if (unlikely(mapping->executed))
			memory->code_stored(memory);
	}
	return true;
}

static __always_inline enum pmu_ext_stop copy_line(struct engine_memory *memory,
						   struct memory_page *mapping, u64 addr)
{
	unsigned int line = addr / MEMORY_LINE_SIZE % MEMORY_PAGE_LINES, copy;

	if (mapping->copies[line])
		return PMU_EXT_STOP_NONE;
	if (memory->nr_lines == MEMORY_MAX_STORED_LINES)
		return PMU_EXT_STOP_STORES_FULL;
	if (!has_copies(memory, mapping) && !begin_stores(memory, mapping->bytes))
		return PMU_EXT_STOP_STORES_FULL;

	memory->nr_lines++;
	copy = array_index_nospec(memory->nr_lines, 1 + MEMORY_MAX_STORED_LINES);
	__builtin_memcpy(memory->lines[copy], mapping->bytes + (size_t)line * MEMORY_LINE_SIZE,
			 MEMORY_LINE_SIZE);
	memory->unknown[copy] = 0;
	mapping->copies[line] = copy;
	return PMU_EXT_STOP_NONE;
}

static void observe(struct engine_host *host, const struct part *parts, unsigned int kind)
{
	struct engine_access access = {
		.width = parts[0].size + parts[1].size,
		.load = kind & MEMORY_LOAD,
		.store = kind & MEMORY_STORE,
		.locked = kind & MEMORY_LOCKED,
	};
	bool one_page = parts[0].mapping == parts[1].mapping;

	for (unsigned int i = 0; i < (one_page ? 1 : 2); i++) {
		if (!parts[i].mapping)
			continue;
		access.addr = parts[i].addr;
		access.bytes = parts[i].mapping->bytes + access.addr % ENGINE_PAGE_SIZE;
		access.size = one_page ? access.width : parts[i].size;
		host->observe(host, &access);
		access.continued = true;
	}
}

static void split(struct part *parts, u64 addr, unsigned int size, u64 select)
{
	unsigned int first = min_t(unsigned int, size, MEMORY_LINE_SIZE - addr % MEMORY_LINE_SIZE);

	select &= low_bits(size);
	parts[0] = (struct part){ NULL, addr, select & low_bits(first), first };
	parts[1] = (struct part){ NULL, addr + first, select >> 1 >> (first - 1), size - first };
}

/* Does all that can fail, so that the access itself cannot. */
static enum pmu_ext_stop prepare(struct engine_memory *memory, struct part *parts,
				 unsigned int kind)
{
	bool stores = kind & MEMORY_STORE;
	enum engine_page_right right = stores ? ENGINE_PAGE_WRITE : ENGINE_PAGE_READ;
	enum pmu_ext_stop stop = PMU_EXT_STOP_NONE;

	for (unsigned int i = 0; i < 2 && !stop; i++) {
		if (parts[i].select)
			stop = memory_map(memory, parts[i].addr, right, &parts[i].mapping);
	}
	if (!stop && memory->host->observe && !(kind & MEMORY_QUIET))
		observe(memory->host, parts, kind);
	for (unsigned int i = 0; i < 2 && !stop; i++) {
		if (parts[i].select && stores)
			stop = copy_line(memory, parts[i].mapping, parts[i].addr);
	}
	return stop;
}

static __always_inline unsigned int copy_words(u8 *to, const u8 *from, unsigned int size)
{
	unsigned int i;

	for (i = 0; i + 8 <= size; i += 8)
		bytes_put64(to + i, bytes_get64(from + i));
	return i;
}

static void copy_selected(u8 *to, const u8 *from, unsigned int size, u64 select)
{
	unsigned int i = select == low_bits(size) ? copy_words(to, from, size) : 0;

	for (; i < size; i++) {
		if (select >> i & 1)
			to[i] = from[i];
	}
}

static u64 read_part(const struct engine_memory *memory, const struct part *part, u8 *buf)
{
	unsigned int offset = part->addr % MEMORY_LINE_SIZE;

	if (!part->select)
		return 0;
	copy_selected(buf, memory_line(memory, part->mapping, part->addr) + offset, part->size,
		      part->select);
	return memory->unknown[memory_line_copy(part->mapping,
						part->addr)] >> offset & part->select;
}

static void write_part(struct engine_memory *memory, const struct part *part, const u8 *buf,
		       u64 unknown)
{
	unsigned int offset = part->addr % MEMORY_LINE_SIZE, copy;

	if (!part->select)
		return;
	copy = memory_line_copy(part->mapping, part->addr);
	copy_selected(memory->lines[copy] + offset, buf, part->size, part->select);
	memory->unknown[copy] &= ~(part->select << offset);
	memory->unknown[copy] |= (unknown & part->select) << offset;
}

static enum pmu_ext_stop load_parts(struct engine_memory *memory, struct part *parts, u8 *buf,
				    unsigned int kind, u64 *unknown)
{
	enum pmu_ext_stop stop = prepare(memory, parts, kind);

	if (stop)
		return stop;
	*unknown = read_part(memory, &parts[0], buf);
	*unknown |= read_part(memory, &parts[1], buf + parts[0].size) <<
		    parts[0].size % 64;
	return PMU_EXT_STOP_NONE;
}

static void begin_unknowns(struct engine_memory *memory)
{
	memory->has_unknown = true;
	for (unsigned int i = 1; i <= memory->nr_mappings; i++)
		memory->mappings[i].tag |= ENGINE_PAGE_READ | ENGINE_PAGE_WRITE;
}

static enum pmu_ext_stop store_parts(struct engine_memory *memory, struct part *parts,
				     const u8 *buf, unsigned int kind, u64 unknown)
{
	enum pmu_ext_stop stop = prepare(memory, parts, kind | MEMORY_STORE);

	if (stop)
		return stop;
	if (unlikely(unknown & low_bits(parts[0].size + parts[1].size)))
		begin_unknowns(memory);
	write_part(memory, &parts[0], buf, unknown);
	write_part(memory, &parts[1], buf + parts[0].size, unknown >> parts[0].size % 64);
	return PMU_EXT_STOP_NONE;
}

/* Whole words within one line of a page that needs nothing unusual. */
static __always_inline bool is_plain(struct engine_memory *memory, u64 addr, unsigned int size,
				     u64 select, enum engine_page_right right)
{
	return memory_page_is_fast(memory_guess_page(memory, addr), addr, right) && !(size % 8) &&
	       addr % MEMORY_LINE_SIZE + size <= MEMORY_LINE_SIZE && !(~select & low_bits(size));
}

enum pmu_ext_stop memory_load_bytes(struct engine_memory *memory, u64 addr, void *buf,
				    unsigned int size, u64 select, u64 *unknown)
{
	struct part parts[2];

	if (likely(is_plain(memory, addr, size, select, ENGINE_PAGE_READ))) {
		const struct memory_page *page = memory_guess_page(memory, addr);
		u64 offset = array_index_nospec(addr % MEMORY_LINE_SIZE,
						MEMORY_LINE_SIZE + 1 - size);

		copy_words(buf, memory_line(memory, page, addr) + offset, size);
		*unknown = 0;
		return PMU_EXT_STOP_NONE;
	}
	if (unlikely(~select & low_bits(size)))
		memset(buf, 0, size);
	split(parts, addr, size, select);
	return load_parts(memory, parts, buf, MEMORY_LOAD, unknown);
}

enum pmu_ext_stop memory_store_bytes(struct engine_memory *memory, u64 addr, const void *buf,
				     unsigned int size, u64 select, u64 unknown)
{
	struct part parts[2];

	if (likely(is_plain(memory, addr, size, select & ~unknown, ENGINE_PAGE_WRITE))) {
		struct memory_page *page = memory_guess_page(memory, addr);
		enum pmu_ext_stop stop = copy_line(memory, page, addr);

		if (!stop)
			copy_words(memory->lines[memory_line_copy(page,
								  addr)] + addr % MEMORY_LINE_SIZE,
				   buf, size);
		return stop;
	}
	split(parts, addr, size, select);
	return store_parts(memory, parts, buf, MEMORY_STORE, unknown);
}

enum pmu_ext_stop memory_load_known(struct engine_memory *memory, u64 addr, void *buf,
				    unsigned int size, unsigned int kind)
{
	enum pmu_ext_stop stop;
	struct part parts[2];
	u64 unknown;

	split(parts, addr, size, U64_MAX);
	stop = load_parts(memory, parts, buf, kind, &unknown);
	if (stop)
		return stop;
	return unknown ? PMU_EXT_STOP_UNKNOWN_VALUE : PMU_EXT_STOP_NONE;
}

enum pmu_ext_stop memory_load(struct engine_memory *memory, u64 addr, unsigned int size,
			      unsigned int kind, u64 *value)
{
	if (likely(kind == MEMORY_LOAD)) {
		struct memory_page *mapping;
		enum pmu_ext_stop stop = memory_map(memory, addr, ENGINE_PAGE_READ, &mapping);

		if (stop)
			return stop;
		if (memory_try_load(memory, addr, size, value)) {
			*value &= size_mask(size);
			return PMU_EXT_STOP_NONE;
		}
	}
	*value = 0;
	return memory_load_known(memory, addr, value, size, kind);
}

enum pmu_ext_stop memory_store(struct engine_memory *memory, u64 addr, unsigned int size,
			       unsigned int kind, u64 value)
{
	struct part parts[2];

	if (likely(!memory->host->observe)) {
		struct memory_page *mapping;
		enum pmu_ext_stop stop = memory_map(memory, addr, ENGINE_PAGE_WRITE, &mapping);

		if (!stop)
			stop = copy_line(memory, mapping, addr);
		if (stop || memory_try_store(memory, addr, size, value))
			return stop;
	}
	split(parts, addr, size, U64_MAX);
	return store_parts(memory, parts, (const u8 *)&value, kind, 0);
}

enum pmu_ext_stop memory_store_prepare(struct engine_memory *memory, u64 addr, u64 size)
{
	/* The store buffer fills, so this ends however large the range is. */
	while (size) {
		u64 step = min_t(u64, size, MEMORY_LINE_SIZE - addr % MEMORY_LINE_SIZE);
		struct memory_page *mapping;
		enum pmu_ext_stop stop = memory_map(memory, addr, ENGINE_PAGE_WRITE, &mapping);

		if (!stop)
			stop = copy_line(memory, mapping, addr);
		if (stop)
			return stop;
		addr += step;
		size -= step;
	}
	return PMU_EXT_STOP_NONE;
}

bool memory_is_overwritten(const struct engine_memory *memory, const struct memory_page *mapping,
			   unsigned int offset, unsigned int size)
{
	if (likely(!has_copies(memory, mapping)))
		return false;
	for (unsigned int at = offset; at < offset + size; at++) {
		unsigned int copy = memory_line_copy(mapping, at), byte = at % MEMORY_LINE_SIZE;

		if (copy && ((memory->unknown[copy] >> byte & 1) ||
			     memory->lines[copy][byte] != mapping->bytes[at % ENGINE_PAGE_SIZE]))
			return true;
	}
	return false;
}

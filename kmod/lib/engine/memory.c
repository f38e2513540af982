// SPDX-License-Identifier: GPL-2.0
/* Page look-ups, the store buffer, and every access that is not a plain integer's. */
#include "kmod/lib/engine/memory.h"

#define DATA_RIGHTS	(ENGINE_PAGE_READ | ENGINE_PAGE_WRITE)
#define ALL_RIGHTS	(DATA_RIGHTS | ENGINE_PAGE_EXEC)
/* Five-level page tables give user space this much. */
#define USER_ADDR_BITS	56

/* An operand of at most one line's size lies in one line or in two. */
struct part {
	struct memory_page *page;	/* NULL if no byte is selected */
	u64 addr;
	u64 select;
	unsigned int size;
};

static __always_inline u8 *alias_bucket(struct engine_memory *memory, const u8 *bytes)
{
	return &memory->alias_buckets[(uintptr_t)bytes / ENGINE_PAGE_SIZE % MEMORY_ALIAS_BUCKETS];
}

static __always_inline bool has_copies(const struct engine_memory *memory,
				       const struct memory_page *page)
{
	return page->copies != memory->copies[0];
}

/* Moves the page to the front of its bucket, where the fast paths look. */
static __always_inline struct memory_page *find_page(struct engine_memory *memory, u64 addr)
{
	u8 *first = &memory->buckets[memory_bucket(addr)];

	for (u8 *link = first; *link; link = &memory->pages[*link].next) {
		u8 index = *link;
		struct memory_page *page = &memory->pages[index];

		if (!((page->tag ^ addr) & MEMORY_PAGE_MASK)) {
			*link = page->next;
			page->next = *first;
			*first = index;
			return page;
		}
	}
	return NULL;
}

static __always_inline struct memory_page *add_page(struct engine_memory *memory, u64 addr,
						    const u8 *bytes)
{
	u8 *first = &memory->buckets[memory_bucket(addr)], *aliases = alias_bucket(memory, bytes);
	size_t index = at_most(++memory->nr_pages, ENGINE_MAX_PAGES);
	struct memory_page *page = &memory->pages[index];

	page->bytes = bytes;
	page->copies = memory->copies[0];
	page->rights = 0;
	page->next = *first;
	page->next_alias = *aliases;
	for (size_t i = *aliases; i; i = memory->pages[i].next_alias) {
		if (unlikely(memory->pages[i].bytes == bytes))
			page->copies = memory->pages[i].copies;
	}
	*first = index;
	*aliases = index;
	return page;
}

enum pmu_ext_stop memory_map(struct engine_memory *memory, u64 addr, enum engine_page_right right,
			     struct memory_page **found)
{
	struct memory_page *page = find_page(memory, addr);
	struct engine_page answer = {};
	enum pmu_ext_stop stop;

	if (unlikely(page) && (page->rights & right)) {
		*found = page;
		return PMU_EXT_STOP_NONE;
	}
	if (unlikely(addr >> USER_ADDR_BITS) && !memory->host->kernel)
		return PMU_EXT_STOP_FAULT;
	if (unlikely(memory->nr_lookups == ENGINE_MAX_PAGES))
		return PMU_EXT_STOP_PAGES_FULL;
	memory->nr_lookups++;
	addr &= MEMORY_PAGE_MASK;
	stop = memory->host->map_page(memory->host, addr, right, &answer);
	if (unlikely(stop))
		return stop;

	if (likely(!page))
		page = add_page(memory, addr, answer.bytes);
	else if (page->bytes != answer.bytes)
		return PMU_EXT_STOP_PAGE_ABSENT;	/* replaced since the last look-up */
	page->rights |= answer.rights | right;
	page->tag = addr | (ALL_RIGHTS & ~page->rights) | memory->slow_rights |
		    has_copies(memory, page) * ENGINE_PAGE_EXEC;
	*found = page;
	return PMU_EXT_STOP_NONE;
}

/* memory_map(), without a call if the page is at hand. */
static __always_inline enum pmu_ext_stop map(struct engine_memory *memory, u64 addr,
					     enum engine_page_right right,
					     struct memory_page **page)
{
	*page = memory_guess_page(memory, addr);
	if (!(((*page)->tag ^ addr) & MEMORY_PAGE_MASK) && ((*page)->rights & right))
		return PMU_EXT_STOP_NONE;
	return memory_map(memory, addr, right, page);
}

/* Gives the page, and each alias of it, a table of copies. */
static __always_inline void begin_stores(struct engine_memory *memory, const u8 *bytes)
{
	u16 *copies = memory->copies[at_most(++memory->nr_stored_pages, ENGINE_MAX_PAGES)];

	bytes_clear(copies, sizeof(memory->copies[0]));
	for (size_t i = *alias_bucket(memory, bytes); i; i = memory->pages[i].next_alias) {
		struct memory_page *page = &memory->pages[i];

		if (page->bytes == bytes) {
			page->copies = copies;
			page->tag |= ENGINE_PAGE_EXEC;
		}
	}
}

static void leave_fast_paths(struct engine_memory *memory)
{
	memory->slow_rights = DATA_RIGHTS;
	for (unsigned int i = 1; i <= memory->nr_pages; i++)
		memory->pages[at_most(i, ENGINE_MAX_PAGES)].tag |= DATA_RIGHTS;
}

void memory_notice_observer(struct engine_memory *memory)
{
	if (memory->host->observe && !memory->slow_rights)
		leave_fast_paths(memory);
}

/* From now on every access takes the slowest path, which alone knows of such things. */
static void become_unusual(struct engine_memory *memory)
{
	if (memory->unusual)
		return;
	memory->unusual = true;
	leave_fast_paths(memory);
	memset(memory->unknown, 0, (1 + memory->nr_lines) * sizeof(*memory->unknown));
	for (unsigned int i = 0; i <= ENGINE_MAX_PAGES; i++)
		memory->origins[i].valid = false;
}

void memory_reset(struct engine_memory *memory, struct engine_host *host)
{
	memory->host = host;
	memory->nr_lookups = 0;
	memory->nr_pages = 0;
	memory->nr_stored_pages = 0;
	memory->nr_lines = 0;
	memory->slow_rights = host->observe ? DATA_RIGHTS : 0;
	memory->unusual = false;
	bytes_clear(memory->buckets, sizeof(memory->buckets));
	bytes_clear(memory->alias_buckets, sizeof(memory->alias_buckets));
	memory->pages[0].tag = ALL_RIGHTS;
	if (unlikely(host->copy_line)) {
		become_unusual(memory);
		memory->slow_rights = ALL_RIGHTS;
	}
}

void memory_set_user_access(struct engine_memory *memory, bool open)
{
	bool closes = memory->host->user_access && !open;

	memory->host->user_access = open;
	for (unsigned int i = 1; closes && i <= memory->nr_pages; i++) {
		struct memory_page *page = &memory->pages[at_most(i, ENGINE_MAX_PAGES)];

		if (!(page->tag >> USER_ADDR_BITS))
			page->rights = 0;
	}
}

static size_t table_of(const struct engine_memory *memory, const struct memory_page *page)
{
	return (page->copies - memory->copies[0]) / MEMORY_PAGE_LINES;
}

static u64 origin_word(const struct memory_origin *origin, unsigned int at)
{
	return page_load64(origin->from[at / ENGINE_PAGE_SIZE % 2] + (at & (ENGINE_PAGE_SIZE - 8)));
}

static void read_origin(const struct memory_origin *origin, unsigned int offset, u8 *line)
{
	unsigned int at = origin->offset + offset, shift = at % 8 * 8;

	for (unsigned int i = 0; i < MEMORY_LINE_SIZE; i += 8) {
		u64 word = origin->pattern;

		if (origin->from[0])
			word = origin_word(origin, at + i) >> shift |
			       origin_word(origin, at + i + 8) << 1 << (63 - shift);
		bytes_put64(line + i % MEMORY_LINE_SIZE, word);
	}
}

/* The line as the window sees it, which may have to be put together in @spare. */
static const u8 *view_line(const struct engine_memory *memory, const struct memory_page *page,
			   u64 addr, u8 *spare)
{
	const struct memory_origin *origin = &memory->origins[table_of(memory, page)];

	if (likely(!memory->unusual) || !origin->valid || memory_line_copy(page, addr))
		return memory_line(memory, page, addr);
	read_origin(origin, addr & (ENGINE_PAGE_SIZE - MEMORY_LINE_SIZE), spare);
	return spare;
}

static u64 unknown_in_line(const struct engine_memory *memory, const struct memory_page *page,
			   u64 addr)
{
	return unlikely(memory->unusual) ? memory->unknown[memory_line_copy(page, addr)] : 0;
}

static noinline enum pmu_ext_stop copy_unusual_line(struct engine_memory *memory,
						    struct memory_page *page, u64 addr, size_t copy)
{
	const struct memory_origin *origin = &memory->origins[table_of(memory, page)];
	struct engine_host *host = memory->host;
	enum pmu_ext_stop stop = PMU_EXT_STOP_NONE;
	u8 *line = memory->lines[copy];

	addr &= -(u64)MEMORY_LINE_SIZE;
	memory->unknown[copy] = origin->valid && origin->unknown ? U64_MAX : 0;
	if (origin->valid)
		read_origin(origin, addr % ENGINE_PAGE_SIZE, line);
	else if (host->copy_line)
		stop = host->copy_line(host, addr, page->bytes, line, &memory->unknown[copy]);
	else
		page_load_line(line, page->bytes + addr % ENGINE_PAGE_SIZE);
	if (!stop)
		page->copies[addr / MEMORY_LINE_SIZE % MEMORY_PAGE_LINES] = copy;
	return stop;
}

static __always_inline enum pmu_ext_stop copy_line(struct engine_memory *memory,
						   struct memory_page *page, u64 addr)
{
	const u8 *from = page->bytes + (addr & (ENGINE_PAGE_SIZE - MEMORY_LINE_SIZE));
	size_t copy;

	if (memory_line_copy(page, addr))
		return PMU_EXT_STOP_NONE;
	if (unlikely(memory->nr_lines == MEMORY_MAX_STORED_LINES))
		return PMU_EXT_STOP_STORES_FULL;
	if (!has_copies(memory, page))
		begin_stores(memory, page->bytes);

	copy = at_most(++memory->nr_lines, MEMORY_MAX_STORED_LINES);
	if (unlikely(memory->unusual))
		return copy_unusual_line(memory, page, addr, copy);
	page_load_line(memory->lines[copy], from);
	page->copies[addr / MEMORY_LINE_SIZE % MEMORY_PAGE_LINES] = copy;
	return PMU_EXT_STOP_NONE;
}

static __always_inline struct engine_access access_of(const struct memory_page *page, u64 addr,
						      unsigned int size, unsigned int kind)
{
	return (struct engine_access){
		.addr = addr,
		.bytes = page->bytes + addr % ENGINE_PAGE_SIZE,
		.size = size,
		.width = size,
		.load = kind & MEMORY_LOAD,
		.store = kind & MEMORY_STORE,
		.locked = kind & MEMORY_LOCKED,
	};
}

static __always_inline bool is_observed(const struct engine_memory *memory, unsigned int kind)
{
	return memory->host->observe && !(kind & MEMORY_QUIET);
}

static __always_inline enum engine_page_right right_for(unsigned int kind)
{
	return kind & MEMORY_STORE ? ENGINE_PAGE_WRITE : ENGINE_PAGE_READ;
}

/* For an operand within one line: does all that can fail, so that the access itself cannot. */
static __always_inline enum pmu_ext_stop prepare_line(struct engine_memory *memory, u64 addr,
						      unsigned int size, unsigned int kind,
						      struct memory_page **page)
{
	enum pmu_ext_stop stop = map(memory, addr, right_for(kind), page);

	if (unlikely(stop))
		return stop;
	if (is_observed(memory, kind)) {
		struct engine_access access = access_of(*page, addr, size, kind);

		memory->host->observe(memory->host, &access);
	}
	return kind & MEMORY_STORE ? copy_line(memory, *page, addr) : PMU_EXT_STOP_NONE;
}

static void observe_parts(struct engine_host *host, const struct part *parts, unsigned int kind)
{
	unsigned int width = parts[0].size + parts[1].size;
	bool one_page = parts[0].page == parts[1].page;

	for (unsigned int i = 0; i < (one_page ? 1 : 2); i++) {
		struct engine_access access;

		if (!parts[i % 2].page)
			continue;
		access = access_of(parts[i % 2].page, parts[i % 2].addr, width, kind);
		access.size = one_page ? width : parts[i % 2].size;
		access.continued = i && parts[0].page;
		host->observe(host, &access);
	}
}

static void split(struct part *parts, u64 addr, unsigned int size, u64 select)
{
	unsigned int first = at_most(size, MEMORY_LINE_SIZE - addr % MEMORY_LINE_SIZE);

	select &= low_bits(size);
	parts[0] = (struct part){ NULL, addr, select & low_bits(first), first };
	parts[1] = (struct part){ NULL, addr + first, select >> 1 >> (first - 1), size - first };
}

/* As prepare_line(), for any operand. */
static enum pmu_ext_stop prepare_parts(struct engine_memory *memory, struct part *parts,
				       unsigned int kind)
{
	enum pmu_ext_stop stop = PMU_EXT_STOP_NONE;

	for (unsigned int i = 0; i < 2 && !stop; i++) {
		struct part *part = &parts[i % 2];

		if (part->select)
			stop = map(memory, part->addr, right_for(kind), &part->page);
	}
	if (!stop && is_observed(memory, kind))
		observe_parts(memory->host, parts, kind);
	for (unsigned int i = 0; i < 2 && !stop; i++) {
		struct part *part = &parts[i % 2];

		if (part->select && ((kind & MEMORY_STORE) || memory->host->copy_line))
			stop = copy_line(memory, part->page, part->addr);
	}
	return stop;
}

/*
 * Copies between a line and an operand of @size bytes, which lies at @offset in it. A
 * loop that is predicted to go on too long still stays within both.
 */
static __always_inline void transfer(u8 *line, size_t offset, u8 *operand, size_t size, u64 select,
				     bool store)
{
	size_t i = 0;

	for (; select == low_bits(size) && i + 8 <= size; i += 8) {
		u8 *in_line = line + at_most(offset + i, MEMORY_LINE_SIZE - 8);
		u8 *in_operand = operand + choose(i + 8 <= size, i, 0);

		if (store)
			bytes_put64(in_line, bytes_get64(in_operand));
		else
			bytes_put64(in_operand, page_load64(in_line));
	}
	for (; i < size; i++) {
		u8 *in_line = line + (offset + i) % MEMORY_LINE_SIZE;
		u8 *in_operand = operand + choose(i < size, i, 0);

		if (!(select >> i & 1))
			continue;
		if (store)
			*in_line = *in_operand;
		else
			*in_operand = page_load8(in_line);
	}
}

static u64 read_part(const struct engine_memory *memory, const struct part *part, u8 *buf)
{
	unsigned int offset = part->addr % MEMORY_LINE_SIZE;
	u8 spare[MEMORY_LINE_SIZE];

	if (!part->select)
		return 0;
	transfer((u8 *)view_line(memory, part->page, part->addr, spare), offset, buf, part->size,
		 part->select, false);
	return unknown_in_line(memory, part->page, part->addr) >> offset & part->select;
}

static void write_part(struct engine_memory *memory, const struct part *part, const u8 *buf,
		       u64 unknown)
{
	unsigned int offset = part->addr % MEMORY_LINE_SIZE, copy;

	if (!part->select)
		return;
	copy = memory_line_copy(part->page, part->addr);
	transfer(memory->lines[copy], offset, (u8 *)buf, part->size, part->select, true);
	if (unlikely(memory->unusual)) {
		memory->unknown[copy] &= ~(part->select << offset);
		memory->unknown[copy] |= (unknown & part->select) << offset;
	}
}

static noinline enum pmu_ext_stop load_parts(struct engine_memory *memory, u64 addr, u8 *buf,
					     unsigned int size, u64 select, unsigned int kind,
					     u64 *unknown)
{
	enum pmu_ext_stop stop;
	struct part parts[2];

	split(parts, addr, size, select);
	stop = prepare_parts(memory, parts, kind);
	if (stop)
		return stop;
	*unknown = read_part(memory, &parts[0], buf);
	*unknown |= read_part(memory, &parts[1], buf + parts[0].size) << parts[0].size % 64;
	return PMU_EXT_STOP_NONE;
}

static noinline enum pmu_ext_stop store_parts(struct engine_memory *memory, u64 addr, const u8 *buf,
					      unsigned int size, u64 select, unsigned int kind,
					      u64 unknown)
{
	enum pmu_ext_stop stop;
	struct part parts[2];

	split(parts, addr, size, select);
	stop = prepare_parts(memory, parts, kind | MEMORY_STORE);
	if (stop)
		return stop;
	if (unlikely(unknown & low_bits(size)))
		become_unusual(memory);
	write_part(memory, &parts[0], buf, unknown);
	write_part(memory, &parts[1], buf + parts[0].size, unknown >> parts[0].size % 64);
	return PMU_EXT_STOP_NONE;
}

static __always_inline bool is_plain(const struct engine_memory *memory, u64 addr,
				     unsigned int size, u64 select)
{
	return likely(!memory->unusual && addr % MEMORY_LINE_SIZE + size <= MEMORY_LINE_SIZE &&
		      !(~select & low_bits(size)));
}

enum pmu_ext_stop memory_load_bytes(struct engine_memory *memory, u64 addr, void *buf,
				    unsigned int size, u64 select, u64 *unknown)
{
	struct memory_page *page;
	enum pmu_ext_stop stop;

	if (!is_plain(memory, addr, size, select)) {
		for (size_t i = 0; (~select & low_bits(size)) && i < size; i++)
			((u8 *)buf)[choose(i < size, i, 0)] = 0;
		return load_parts(memory, addr, buf, size, select, MEMORY_LOAD, unknown);
	}
	*unknown = 0;
	stop = prepare_line(memory, addr, size, MEMORY_LOAD, &page);
	if (likely(!stop))
		transfer((u8 *)memory_line(memory, page, addr), addr % MEMORY_LINE_SIZE, buf, size,
			 low_bits(size), false);
	return stop;
}

enum pmu_ext_stop memory_store_bytes(struct engine_memory *memory, u64 addr, const void *buf,
				     unsigned int size, u64 select, u64 unknown)
{
	struct memory_page *page;
	enum pmu_ext_stop stop;

	if (!is_plain(memory, addr, size, select & ~unknown))
		return store_parts(memory, addr, buf, size, select, MEMORY_STORE, unknown);
	stop = prepare_line(memory, addr, size, MEMORY_STORE, &page);
	if (likely(!stop))
		transfer(memory->lines[memory_line_copy(page, addr)], addr % MEMORY_LINE_SIZE,
			 (u8 *)buf, size, low_bits(size), true);
	return stop;
}

enum pmu_ext_stop memory_load_known(struct engine_memory *memory, u64 addr, void *buf,
				    unsigned int size, unsigned int kind)
{
	u64 unknown;

	return load_parts(memory, addr, buf, size, U64_MAX, kind, &unknown) ?:
	       unknown ? PMU_EXT_STOP_UNKNOWN_VALUE : PMU_EXT_STOP_NONE;
}

static __always_inline bool is_in_copied_line(const struct engine_memory *memory, u64 addr,
					      unsigned int size)
{
	return memory->host->copy_line && addr % MEMORY_LINE_SIZE + size <= MEMORY_LINE_SIZE;
}

/* The usual access, if the host copies lines. Stores @value, or loads it. */
static noinline enum pmu_ext_stop access_copy(struct engine_memory *memory, u64 addr,
					      unsigned int size, unsigned int kind, bool store,
					      u64 *value)
{
	u64 bytes = low_bits(size) << addr % MEMORY_LINE_SIZE;
	struct memory_word word = memory_word_of(addr);
	struct memory_page *page;
	enum pmu_ext_stop stop;
	size_t copy;

	stop = prepare_line(memory, addr, size, kind, &page) ?: copy_line(memory, page, addr);
	if (stop)
		return stop;
	copy = memory_line_copy(page, addr);
	if (store) {
		memory_put_word(memory->lines[copy], word, -size * 8 % 64, *value);
		memory->unknown[copy] &= ~bytes;
		return PMU_EXT_STOP_NONE;
	}
	*value = bytes_get64(memory->lines[copy] + word.offset) >> word.shift & size_mask(size);
	return memory->unknown[copy] & bytes ? PMU_EXT_STOP_UNKNOWN_VALUE : PMU_EXT_STOP_NONE;
}

enum pmu_ext_stop memory_load(struct engine_memory *memory, u64 addr, unsigned int size,
			      unsigned int kind, u64 *value)
{
	struct memory_word word = memory_word_of(addr);
	struct memory_page *page;
	enum pmu_ext_stop stop;

	if (!is_plain(memory, addr, size, U64_MAX)) {
		if (is_in_copied_line(memory, addr, size))
			return access_copy(memory, addr, size, kind, false, value);
		*value = 0;
		return memory_load_known(memory, addr, value, at_most(size, sizeof(*value)), kind);
	}
	stop = prepare_line(memory, addr, size, kind, &page);
	if (likely(!stop))
		*value = page_load64(memory_line(memory, page, addr) + word.offset) >> word.shift &
			 size_mask(size);
	return stop;
}

enum pmu_ext_stop memory_store(struct engine_memory *memory, u64 addr, unsigned int size,
			       unsigned int kind, u64 value)
{
	struct memory_page *page;
	enum pmu_ext_stop stop;

	if (!is_plain(memory, addr, size, U64_MAX)) {
		u64 operand = value;

		if (is_in_copied_line(memory, addr, size))
			return access_copy(memory, addr, size, kind | MEMORY_STORE, true, &operand);
		return store_parts(memory, addr, (const u8 *)&operand,
				   at_most(size, sizeof(operand)), U64_MAX, kind, 0);
	}
	stop = prepare_line(memory, addr, size, kind | MEMORY_STORE, &page);
	if (likely(!stop))
		memory_put_word(memory->lines[memory_line_copy(page, addr)], memory_word_of(addr),
				-size * 8 % 64, value);
	return stop;
}

enum pmu_ext_stop memory_store_prepare(struct engine_memory *memory, u64 addr, u64 size)
{
	/* The store buffer fills, so this ends however large the range is. */
	while (size) {
		u64 step = min_t(u64, size, MEMORY_LINE_SIZE - addr % MEMORY_LINE_SIZE);
		struct memory_page *page;
		enum pmu_ext_stop stop;

		stop = prepare_line(memory, addr, step, MEMORY_STORE | MEMORY_QUIET, &page);
		if (stop)
			return stop;
		addr += step;
		size -= step;
	}
	return PMU_EXT_STOP_NONE;
}

enum pmu_ext_stop memory_fetch(struct engine_memory *memory, struct memory_page *page, u64 addr,
			       u8 *buf, unsigned int size)
{
	struct part parts[2];

	if (!memory->host->copy_line) {
		for (size_t i = 0; i < size; i++)
			buf[choose(i < size, i, 0)] =
				page_load8(page->bytes + (addr + i) % ENGINE_PAGE_SIZE);
		return PMU_EXT_STOP_NONE;
	}
	split(parts, addr, size, U64_MAX);
	for (unsigned int i = 0; i < 2 && parts[i % 2].size; i++) {
		struct part *part = &parts[i % 2];
		enum pmu_ext_stop stop = copy_line(memory, page, part->addr);

		if (stop)
			return stop;
		part->page = page;
		if (read_part(memory, part, buf + (part->addr - addr)))
			return PMU_EXT_STOP_CODE_STORE;
	}
	return PMU_EXT_STOP_NONE;
}

bool memory_is_overwritten(const struct engine_memory *memory, const struct memory_page *page,
			   unsigned int offset, unsigned int size)
{
	u8 spare[MEMORY_LINE_SIZE];

	if (likely(!has_copies(memory, page)) || memory->host->copy_line)
		return false;
	for (unsigned int at = offset; at < offset + size; at++) {
		unsigned int byte = at % MEMORY_LINE_SIZE;

		if ((unknown_in_line(memory, page, at) >> byte & 1) ||
		    page_load8(view_line(memory, page, at, spare) + byte) !=
		    page_load8(page->bytes + at % ENGINE_PAGE_SIZE))
			return true;
	}
	return false;
}

enum pmu_ext_stop memory_claim(struct engine_memory *memory, u64 addr, u64 size)
{
	for (u64 at = addr & MEMORY_PAGE_MASK; at < addr + size; at += ENGINE_PAGE_SIZE) {
		struct memory_page *page;
		enum pmu_ext_stop stop = memory_map(memory, at, ENGINE_PAGE_WRITE, &page);

		if (stop)
			return stop;
		if (!has_copies(memory, page))
			begin_stores(memory, page->bytes);
	}
	return PMU_EXT_STOP_NONE;
}

bool memory_is_pristine(struct engine_memory *memory, u64 source)
{
	if (memory->host->copy_line)
		return true;
	return !has_copies(memory, find_page(memory, source)) &&
	       !has_copies(memory, find_page(memory, source + ENGINE_PAGE_SIZE - 1));
}

static void rewrite_page(struct engine_memory *memory, u64 addr, const struct memory_origin *origin)
{
	struct memory_page *page = find_page(memory, addr);

	become_unusual(memory);
	memory->origins[table_of(memory, page)] = *origin;
	/* The lines keep their copies, on which a prepared store may count. */
	for (unsigned int offset = 0; offset < ENGINE_PAGE_SIZE; offset += MEMORY_LINE_SIZE) {
		size_t copy = memory_line_copy(page, offset);

		if (copy) {
			read_origin(origin, offset, memory->lines[copy]);
			memory->unknown[copy] = origin->unknown ? U64_MAX : 0;
		}
	}
}

void memory_copy_page(struct engine_memory *memory, u64 page, u64 source)
{
	struct memory_origin origin = { .valid = true, .unknown = memory->host->copy_line };

	if (!origin.unknown) {
		origin.from[0] = find_page(memory, source)->bytes;
		origin.from[1] = find_page(memory, source + ENGINE_PAGE_SIZE - 1)->bytes;
		origin.offset = source % ENGINE_PAGE_SIZE;
	}
	rewrite_page(memory, page, &origin);
}

void memory_fill_page(struct engine_memory *memory, u64 page, u64 pattern)
{
	rewrite_page(memory, page, &(struct memory_origin){ .pattern = pattern, .valid = true });
}

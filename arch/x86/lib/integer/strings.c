// SPDX-License-Identifier: GPL-2.0
/*
 * String operations. A repeated one runs whole or not at all, and each of its
 * steps counts against the budget. Only the clock can end one between two
 * elements, as an interrupt does on a real CPU.
 */
#include "arch/x86/lib/integer/execute.h"

/* Against the budget, for a page that is rewritten whole. */
#define PAGE_COST		32
/* A chunk, which may start within an element. */
#define BUFFER_SIZE		(MEMORY_LINE_SIZE + 8)

struct walk {
	u64 source;	/* linear addresses */
	u64 dest;
	u64 count;
	s64 step;
	unsigned int size;
};

/* The lowest address of the elements that start at @first. */
static u64 lowest(const struct walk *walk, u64 first)
{
	return walk->step < 0 ? first - (walk->count - 1) * walk->size : first;
}

static enum pmu_ext_stop map_source(struct engine *engine, const struct walk *walk)
{
	u64 addr = lowest(walk, walk->source);
	u64 pages = (addr % ENGINE_PAGE_SIZE + walk->count * walk->size - 1) / ENGINE_PAGE_SIZE + 1;
	enum pmu_ext_stop stop = PMU_EXT_STOP_NONE;
	struct memory_page *page;

	for (; pages && !stop; pages--, addr += ENGINE_PAGE_SIZE)
		stop = memory_map(&engine->memory, addr, ENGINE_PAGE_READ, &page);
	return stop;
}

/*
 * The most bytes that can move at once and still act as single elements. Pages may
 * be aliases, so only offsets within a page can prove that two ranges lie apart.
 */
static unsigned int chunk_size(const struct walk *walk, bool copies)
{
	u64 distance = (walk->dest - walk->source) % ENGINE_PAGE_SIZE;

	if (walk->step < 0)
		return walk->size;
	if (!copies || !distance || distance >= MEMORY_LINE_SIZE)
		return MEMORY_LINE_SIZE;
	return max_t(unsigned int, distance & -(u64)walk->size, walk->size);
}

static void fill_with(u8 *buf, u64 value, unsigned int size)
{
	value = (value & size_mask(size)) * (U64_MAX / size_mask(size));
	for (unsigned int i = 0; i < BUFFER_SIZE; i += 8)
		bytes_put64(buf + at_most(i, BUFFER_SIZE - 8), value);
}

/* Chunks have another width than elements, so the observer hears of the first element first. */
static void announce(struct engine *engine, const struct walk *walk, bool copies)
{
	u64 unused;

	if (!engine->memory.host->observe)
		return;
	/* Whatever stops these also stops the operation itself. */
	if (copies)
		memory_load(&engine->memory, walk->source, walk->size, MEMORY_LOAD, &unused);
	memory_load(&engine->memory, walk->dest, walk->size, MEMORY_STORE, &unused);
}

/* A fill or a copy, in bytes. */
struct move {
	struct walk *walk;
	u64 total;
	unsigned int chunk;
	bool copies;
	bool by_pages;		/* it may rewrite whole pages */
};

static bool rewrites_page(struct engine *engine, const struct move *move, u64 done)
{
	const struct walk *walk = move->walk;

	return move->by_pages && !((walk->dest + done) % ENGINE_PAGE_SIZE) &&
	       move->total - done >= ENGINE_PAGE_SIZE &&
	       (!move->copies || memory_is_pristine(&engine->memory, walk->source + done));
}

static bool charge_chunks(struct engine *engine, const struct move *move, u64 size)
{
	return budget_charge(&engine->budget, (size - 1) / move->chunk * (move->copies ? 4 : 2));
}

static enum pmu_ext_stop prepare_pages(struct engine *engine, const struct move *move)
{
	u64 dest = move->walk->dest, size;
	enum pmu_ext_stop stop = memory_claim(&engine->memory, dest, move->total);

	for (u64 done = 0; done < move->total && !stop; done += size) {
		size = min_t(u64, move->total - done,
			     ENGINE_PAGE_SIZE - (dest + done) % ENGINE_PAGE_SIZE);
		if (rewrites_page(engine, move, done))
			continue;
		if (!charge_chunks(engine, move, size))
			return PMU_EXT_STOP_BUDGET;
		stop = memory_store_prepare(&engine->memory, dest + done, size);
	}
	return stop;
}

/* Does all that can fail, but for the clock. */
static enum pmu_ext_stop prepare_move(struct engine *engine, const struct move *move)
{
	const struct walk *walk = move->walk;
	enum pmu_ext_stop stop;

	if (move->by_pages ?
	    !budget_charge(&engine->budget, move->total / ENGINE_PAGE_SIZE * PAGE_COST) :
	    !charge_chunks(engine, move, move->total))
		return PMU_EXT_STOP_BUDGET;
	if (walk->count > 1)
		announce(engine, walk, move->copies);
	stop = move->copies ? map_source(engine, walk) : PMU_EXT_STOP_NONE;
	/* A single store prepares itself, and tells the observer before it touches the line. */
	if (stop || move->total <= move->chunk)
		return stop;
	if (move->by_pages)
		return prepare_pages(engine, move);
	return memory_store_prepare(&engine->memory, lowest(walk, walk->dest), move->total);
}

/* Moves the next page or chunk, and adds its size to @done. */
static enum pmu_ext_stop move_on(struct engine *engine, const struct move *move, u8 *buf, u64 *done)
{
	struct engine_memory *memory = &engine->memory;
	const struct walk *walk = move->walk;
	u64 offset = walk->step < 0 ? -*done : *done, unknown = 0;
	u64 source = walk->source + offset, dest = walk->dest + offset;
	u64 size = at_most(move->total - *done, move->chunk);
	u8 *bytes = buf + (*done & (walk->size - 1) & 7);
	enum pmu_ext_stop stop = PMU_EXT_STOP_NONE;

	if (rewrites_page(engine, move, *done)) {
		if (move->copies)
			memory_copy_page(memory, dest, source);
		else
			memory_fill_page(memory, dest, bytes_get64(bytes));
		*done += ENGINE_PAGE_SIZE;
		return PMU_EXT_STOP_NONE;
	}
	/* Whole lines are quicker, and lead up to whole pages. */
	if (move->total > move->chunk && (move->chunk == MEMORY_LINE_SIZE || move->by_pages))
		size = at_most(size, MEMORY_LINE_SIZE - dest % MEMORY_LINE_SIZE);
	*done += size;
	if (move->copies)
		stop = memory_load_bytes(memory, source, bytes, size, U64_MAX, &unknown);
	return stop ?: memory_store_bytes(memory, dest, bytes, size, U64_MAX, unknown);
}

/* If the time runs out, leaves the number of elements that were stored in the walk's count. */
static enum pmu_ext_stop store_elements(struct engine *engine, struct walk *walk, bool copies)
{
	struct move move = {
		.walk = walk,
		.total = walk->count * walk->size,
		.chunk = chunk_size(walk, copies),
		.copies = copies,
	};
	enum pmu_ext_stop stop;
	unsigned int steps = 0;
	u8 buf[BUFFER_SIZE];
	u64 done = 0;

	/* This also keeps sizes from overflowing. */
	if (walk->count > (ENGINE_MAX_PAGES * ENGINE_PAGE_SIZE >> copies) / walk->size)
		return PMU_EXT_STOP_PAGES_FULL;
	/* A page can end within an element, which matters only if the ranges are that close. */
	move.by_pages = walk->step > 0 && move.total >= 2 * ENGINE_PAGE_SIZE &&
			(move.chunk == MEMORY_LINE_SIZE || walk->size == 1);
	stop = prepare_move(engine, &move);

	fill_with(buf, engine->gpr[X86_RAX], walk->size);
	while (done < move.total && !stop) {
		if (++steps > BUDGET_CLOCK_STEPS / 4 && !(done & (walk->size - 1))) {
			steps = 0;
			if (budget_out_of_time(engine->memory.host)) {
				walk->count = done / walk->size;
				return PMU_EXT_STOP_TIME;
			}
		}
		stop = move_on(engine, &move, buf, &done);
	}
	/* A page's look-up may run out of time too, but only before anything is stored. */
	if (stop)
		walk->count = 0;
	return stop;
}

/* lods, cmps and scas. Leaves the number of elements that were read in the walk's count. */
static enum pmu_ext_stop read_elements(struct engine *engine, const struct x86_insn *insn,
				       struct walk *walk)
{
	unsigned int size = walk->size;
	u64 x = x86_gpr(engine, X86_RAX, size), y = 0, done = 0;
	enum pmu_ext_stop stop = PMU_EXT_STOP_NONE;

	do {
		u64 offset = done * walk->step;

		if (done && !budget_charge(&engine->budget, 1))
			return PMU_EXT_STOP_BUDGET;
		if (!((done + 1) % BUDGET_CLOCK_STEPS) && budget_out_of_time(engine->memory.host))
			return PMU_EXT_STOP_TIME;
		if (insn->op != X86_OP_SCAS)
			stop = memory_load(&engine->memory, walk->source + offset, size,
					   MEMORY_LOAD, &x);
		if (!stop && insn->op != X86_OP_LODS)
			stop = memory_load(&engine->memory, walk->dest + offset, size, MEMORY_LOAD,
					   &y);
		if (stop)
			return stop;
	} while (++done < walk->count &&
		 (insn->op == X86_OP_LODS || (x == y) == (insn->pp == X86_PP_F3)));

	walk->count = done;
	if (insn->op == X86_OP_LODS)
		x86_set_gpr(engine, X86_RAX, size, x);
	else
		x86_flags_defer(&engine->flags, X86_ALU_SUB, size, x, y, x - y);
	return PMU_EXT_STOP_NONE;
}

enum pmu_ext_stop x86_run_string(struct engine *engine, const struct x86_insn *insn)
{
	unsigned int addr_size = x86_address_size(insn);
	bool repeated = insn->pp >= X86_PP_F3;
	u64 *gpr = engine->gpr;
	struct walk walk = {
		.source = gpr[insn->segment] + x86_gpr(engine, X86_RSI, addr_size),
		.dest = x86_gpr(engine, X86_RDI, addr_size),
		.count = repeated ? gpr[X86_RCX] : 1,
		.step = engine->other_flags & X86_DF ? -insn->size : insn->size,
		.size = insn->size,
	};
	enum pmu_ext_stop stop;

	/* CPUs differ in which upper halves they clear when that repeats zero times. */
	if (repeated && addr_size == 4)
		return PMU_EXT_STOP_UNSUPPORTED;
	if (!walk.count)
		return PMU_EXT_STOP_NONE;
	if (insn->op <= X86_OP_STOS)
		stop = store_elements(engine, &walk, insn->op == X86_OP_MOVS);
	else
		stop = read_elements(engine, insn, &walk);
	if (stop && (stop != PMU_EXT_STOP_TIME || insn->op > X86_OP_STOS))
		return stop;

	if (insn->op != X86_OP_STOS && insn->op != X86_OP_SCAS)
		x86_set_gpr(engine, X86_RSI, addr_size, gpr[X86_RSI] + walk.count * walk.step);
	if (insn->op != X86_OP_LODS)
		x86_set_gpr(engine, X86_RDI, addr_size, gpr[X86_RDI] + walk.count * walk.step);
	if (repeated)
		gpr[X86_RCX] -= walk.count;
	return stop;
}

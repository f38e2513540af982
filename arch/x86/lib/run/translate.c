// SPDX-License-Identifier: GPL-2.0
/* Fetches instructions, and turns them into the window's uops. */
#include "arch/x86/lib/integer/execute.h"
#include "arch/x86/lib/run/code.h"
#include "arch/x86/lib/vector/vec.h"

/* This uop and its X86_UOP_END hold an instruction that must be fetched each time. */
#define UNCACHED_UOP	1
#define FIRST_UOP	3
#define HASHED_BYTES	6
#define MAX_RUN		64
/* Below this offset in a page, X86_FETCH_SIZE bytes can be read from it. */
#define DIRECT_SPAN	(ENGINE_PAGE_SIZE - X86_FETCH_SIZE + 1)

void x86_code_reset(struct x86_code *code)
{
	code->nr_uops = FIRST_UOP;
	code->nr_insns = 0;
	memset(code->buckets, 0, sizeof(code->buckets));
}

void x86_code_invalidate(struct engine_memory *memory)
{
	struct x86_code *code = x86_code(container_of(memory, struct engine, memory));

	for (unsigned int i = FIRST_UOP; i < code->nr_uops; i++)
		code->uops[i].kind = X86_UOP_END;
}

enum pmu_ext_stop x86_admit(const struct x86_cpu *cpu, struct x86_insn *insn)
{
	if (insn->op == X86_OP_VECTOR)
		return x86_vec_decode(cpu, insn);
	if (insn->op == X86_OP_X87)
		return x86_x87_exists(insn) ? PMU_EXT_STOP_NONE : PMU_EXT_STOP_UNSUPPORTED;
	return x86_integer_admit(cpu, insn);
}

static noinline enum pmu_ext_stop fill_entry(const struct x86_cpu *cpu, const u8 *from,
					     struct x86_decoded *entry)
{
	/* Another thread may change the code, and the key must be what was decoded. */
	u8 bytes[X86_DECODE_BYTES] = {};
	struct x86_insn insn;

	__builtin_memcpy(bytes, from, X86_FETCH_SIZE);
	if (x86_decode(bytes, X86_FETCH_SIZE, &insn) != X86_DECODE_OK)
		return PMU_EXT_STOP_UNSUPPORTED;

	entry->len = 0;
	entry->general = !x86_uop_translate(&insn, &entry->uop);
	if (entry->general) {
		enum pmu_ext_stop stop = x86_admit(cpu, &insn);

		if (stop)
			return stop;
		entry->insn = insn;
	}
	__builtin_memcpy(entry->key, bytes, X86_FETCH_SIZE);
	entry->len = insn.len;
	return PMU_EXT_STOP_NONE;
}

/* By content, so that one entry serves all places that have the same instruction. */
static __always_inline struct x86_decoded *entry_for(struct x86_code *code, const u8 *bytes)
{
	u64 hash = (bytes_get64(bytes) << (64 - HASHED_BYTES * 8)) * 0x9e3779b97f4a7c15ULL;

	return &code->cache[hash >> (64 - X86_CACHE_BITS)];
}

static __always_inline bool holds(const struct x86_decoded *entry, const u8 *bytes)
{
	u64 low = bytes_get64(entry->key) ^ bytes_get64(bytes);
	u64 high = bytes_get64(entry->key + 8) ^ bytes_get64(bytes + 8);
	u64 last = choose(entry->len > 8, high, low) & size_mask(entry->len);

	return entry->len && !(last | choose(entry->len > 8, low, 0));
}

/* The caller makes sure that there is room for one more struct x86_insn. */
static __always_inline enum pmu_ext_stop decode_cached(struct engine *engine,
						       const u8 *bytes, struct x86_uop *uop)
{
	struct x86_code *code = x86_code(engine);
	struct x86_decoded *entry = entry_for(code, bytes);

	if (!holds(entry, bytes)) {
		enum pmu_ext_stop stop = fill_entry(&engine->cpu, bytes, entry);

		if (stop)
			return stop;
	}
	if (entry->general) {
		*uop = (struct x86_uop){ .imm = code->nr_insns++ % X86_WINDOW_INSNS };
		uop->kind = X86_UOP_GENERAL;
		uop->len = entry->insn.len;
		code->insns[uop->imm] = entry->insn;
	} else {
		*uop = entry->uop;
	}
	return PMU_EXT_STOP_NONE;
}

static __always_inline void end_run(struct x86_uop *uop, u64 ip)
{
	uop->kind = X86_UOP_END;
	uop->ip = ip;
}

/* Near the end of a page, or in one that has been stored to. */
static noinline enum pmu_ext_stop translate_one(struct engine *engine, u64 ip,
						const struct memory_page *page)
{
	struct x86_uop *uop = &x86_code(engine)->uops[UNCACHED_UOP];
	unsigned int offset = ip % ENGINE_PAGE_SIZE;
	unsigned int size = min_t(unsigned int, ENGINE_PAGE_SIZE - offset, X86_FETCH_SIZE);
	u8 bytes[X86_DECODE_BYTES] = {};
	enum pmu_ext_stop stop;
	struct x86_insn insn;

	/* The next page is touched only if the instruction reaches into it. */
	memcpy(bytes, page->bytes + offset, size);
	if (x86_decode(bytes, size, &insn) == X86_DECODE_SHORT) {
		struct memory_page *next;

		stop = memory_map(&engine->memory, ip + size, ENGINE_PAGE_EXEC, &next);
		if (stop)
			return stop;
		memcpy(bytes + size, next->bytes, X86_FETCH_SIZE - size);
		x86_decode(bytes, X86_FETCH_SIZE, &insn);
		if (memory_is_overwritten(&engine->memory, next, 0, insn.len - size))
			return PMU_EXT_STOP_CODE_STORE;
	}
	if (memory_is_overwritten(&engine->memory, page, offset,
				  min_t(unsigned int, size, insn.len)))
		return PMU_EXT_STOP_CODE_STORE;

	stop = decode_cached(engine, bytes, uop);
	uop->ip = ip;
	end_run(uop + 1, ip + uop->len);
	return stop;
}

static __always_inline bool is_branch(const struct x86_code *code, const struct x86_uop *uop)
{
	if (uop->kind == X86_UOP_GENERAL)
		return code->insns[(u32)uop->imm % X86_WINDOW_INSNS].op <= X86_OP_RET;
	return uop->kind & X86_UOP_BRANCH;
}

/*
 * What lies ahead may never run, so only the first instruction can stop the window.
 * Every branch ends the run: the budget then bounds translation as well.
 */
static __always_inline enum pmu_ext_stop translate_run(struct engine *engine, u64 ip,
						       const u8 *page, struct x86_uop *first)
{
	struct x86_code *code = x86_code(engine);
	u64 offset = ip % ENGINE_PAGE_SIZE;
	/* No instruction is shorter than a byte, so this bounds the run as well. */
	u64 end = min_t(u64, DIRECT_SPAN, offset + MAX_RUN);
	enum pmu_ext_stop stop = PMU_EXT_STOP_NONE;
	struct x86_uop *uop = first;
	bool branches;

	*x86_code_bucket(code, ip) = first - code->uops;
	do {
		const u8 *bytes = page + array_index_nospec(offset, DIRECT_SPAN);
		unsigned int len = x86_shape_apply(&code->shapes, bytes, uop, &branches);

		if (unlikely(!len)) {
			if (code->nr_insns == X86_WINDOW_INSNS)
				break;
			stop = decode_cached(engine, bytes, uop);
			if (stop)
				break;
			len = uop->len;
			branches = is_branch(code, uop);
		}
		uop->ip = ip;
		ip += len;
		offset += len;
		uop++;
	} while (!branches && offset < end);

	end_run(uop, ip);
	code->nr_uops = uop + 1 - code->uops;
	return uop == first ? stop : PMU_EXT_STOP_NONE;
}

enum pmu_ext_stop x86_code_translate(struct engine *engine, const struct x86_uop **uop)
{
	struct x86_code *code = x86_code(engine);
	u64 ip = (*uop)->ip;
	const struct x86_uop *known = x86_code_find(code, ip);
	struct memory_page *page = memory_guess_page(&engine->memory, ip);
	unsigned int first = code->nr_uops;

	if (known->kind != X86_UOP_END) {
		*uop = known;
		return PMU_EXT_STOP_NONE;
	}
	/* If the last run ends here, this one continues it. */
	first -= *uop == &code->uops[first - 1] && first > FIRST_UOP;
	if (unlikely(first + MAX_RUN >= X86_WINDOW_UOPS || code->nr_insns == X86_WINDOW_INSNS)) {
		x86_code_reset(code);
		first = FIRST_UOP;
	}
	if (unlikely(!memory_page_is_fast(page, ip, ENGINE_PAGE_EXEC))) {
		enum pmu_ext_stop stop = memory_map(&engine->memory, ip, ENGINE_PAGE_EXEC, &page);

		if (stop)
			return stop;
	}
	if (unlikely(!memory_page_is_fast(page, ip, ENGINE_PAGE_EXEC) ||
		     ip % ENGINE_PAGE_SIZE >= DIRECT_SPAN)) {
		*uop = &code->uops[UNCACHED_UOP];
		return translate_one(engine, ip, page);
	}
	page->executed = true;
	first = array_index_nospec(first, X86_WINDOW_UOPS - MAX_RUN);
	*uop = &code->uops[first];
	return translate_run(engine, ip, page->bytes, &code->uops[first]);
}

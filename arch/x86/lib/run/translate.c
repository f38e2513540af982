// SPDX-License-Identifier: GPL-2.0
/* Fetches instructions, and turns them into blocks of uops. */
#include "arch/x86/lib/integer/execute.h"
#include "arch/x86/lib/run/code.h"
#include "arch/x86/lib/vector/vec.h"

/* A window that translates this many blocks will read most of the shapes. */
#define MANY_MISSES	12

/* Private, since another thread may change the code, and a block must hold what was decoded. */
struct fetched {
	u8 bytes[X86_BLOCK_BYTES + X86_DECODE_BYTES];
};

static noinline void erase(struct x86_code *code)
{
	size_t blocks = X86_CODE_BLOCKS, insns = X86_CODE_INSNS, uops = ARRAY_SIZE(code->uops);

	/* Until the first eviction, only the start of each ring has been written. */
	if (!code->nr_evicted) {
		blocks = at_most(code->nr_blocks + 1, blocks);
		insns = at_most(code->nr_insns + 1, insns);
		uops = at_most(code->free_uop + X86_BLOCK_UOPS, uops);
	}
	memset(code->slots, 0, sizeof(code->slots));
	memset(code->blocks, 0, blocks * sizeof(*code->blocks));
	memset(code->insns, 0, insns * sizeof(*code->insns));
	memset(code->uops, 0, uops * sizeof(*code->uops));
	memset(code->single, 0, sizeof(code->single));
	memset(&code->single_insn, 0, sizeof(code->single_insn));
	code->nr_blocks = 0;
	code->nr_evicted = 0;
	code->nr_insns = 0;
	code->free_uop = 0;
}

void x86_code_reset(struct x86_code *code, u64 owner)
{
	if (unlikely(owner != code->owner))
		erase(code);
	code->owner = owner;
	code->last = code->blocks;
	code->misses = 0;
	code->next = &code->outside;
	code->outside.imm = 0;
}

enum pmu_ext_stop x86_admit(const struct x86_cpu *cpu, struct x86_insn *insn)
{
	if (insn->op == X86_OP_VECTOR)
		return x86_vec_decode(cpu, insn);
	if (insn->op == X86_OP_X87)
		return x86_x87_exists(insn) ? PMU_EXT_STOP_NONE : PMU_EXT_STOP_UNSUPPORTED;
	return x86_integer_admit(cpu, insn);
}

/* For an instruction without a shape. If it needs one, @general receives its decoded form. */
static noinline enum pmu_ext_stop decode(const struct engine *engine, const u8 *bytes,
					 unsigned int size, struct x86_uop *uop,
					 struct x86_insn *general)
{
	if (x86_decode(bytes, size, general) != X86_DECODE_OK)
		return PMU_EXT_STOP_UNSUPPORTED;
	if (unlikely(engine->memory.host->kernel)) {
		enum pmu_ext_stop stop = x86_kernel_admit(general);

		if (stop)
			return stop;
	}
	if (x86_uop_translate(general, uop))
		return PMU_EXT_STOP_NONE;
	*uop = (struct x86_uop){ .kind = X86_UOP_GENERAL };
	return x86_admit(&engine->cpu, general);
}

/* Ties a uop to its place in a block. Returns false if it is the last that can run there. */
static __always_inline bool place(struct x86_uop *uop, unsigned int start, unsigned int len)
{
	bool relative = uop->base == X86_REG_IP;

	if (uop->kind & X86_UOP_BRANCH) {
		uop->imm = len;
		if (unlikely(!uop->disp) && (uop->kind & X86_UOP_STORE) && uop->alu == BRANCH_CALL)
			uop->alu = BRANCH_ZERO_CALL;
	}
	uop->start = start;
	uop->base += relative * (X86_REG_BLOCK - X86_REG_IP);
	uop->disp += relative * (start + len);
	return (uop->kind & (X86_UOP_BRANCH | X86_UOP_CONDITIONAL)) != X86_UOP_BRANCH;
}

/* Reads the one instruction at @ip, in @page, into X86_DECODE_BYTES of zeros. */
static enum pmu_ext_stop fetch_single(struct engine *engine, struct memory_page *page, u64 ip,
				      u8 *bytes, struct x86_insn *insn)
{
	unsigned int offset = ip % ENGINE_PAGE_SIZE;
	unsigned int size = at_most(ENGINE_PAGE_SIZE - offset, X86_MAX_INSN_LEN);
	enum pmu_ext_stop stop;

	/* The next page is touched only if the instruction reaches into it. */
	stop = memory_fetch(&engine->memory, page, ip, bytes, size);
	if (stop)
		return stop;
	if (x86_decode(bytes, size, insn) == X86_DECODE_SHORT) {
		struct memory_page *next;

		stop = memory_map(&engine->memory, ip + size, ENGINE_PAGE_EXEC, &next) ?:
		       memory_fetch(&engine->memory, next, ip + size, bytes + size,
				    X86_MAX_INSN_LEN - size);
		if (stop)
			return stop;
		x86_decode(bytes, X86_MAX_INSN_LEN, insn);
		if (memory_is_overwritten(&engine->memory, next, 0, insn->len - size))
			return PMU_EXT_STOP_CODE_STORE;
	}
	if (memory_is_overwritten(&engine->memory, page, offset, at_most(insn->len, size)))
		return PMU_EXT_STOP_CODE_STORE;
	return PMU_EXT_STOP_NONE;
}

enum pmu_ext_stop x86_code_peek(struct engine *engine, struct x86_insn *insn)
{
	u64 ip = engine->gpr[X86_REG_IP];
	u8 bytes[X86_DECODE_BYTES] = {};
	struct memory_page *page;
	enum pmu_ext_stop stop;

	stop = memory_map(&engine->memory, ip, ENGINE_PAGE_EXEC, &page) ?:
	       fetch_single(engine, page, ip, bytes, insn);
	if (!stop && x86_decode(bytes, X86_MAX_INSN_LEN, insn) != X86_DECODE_OK)
		return PMU_EXT_STOP_UNSUPPORTED;
	return stop;
}

/* For an instruction that starts no block, or lies in a page that has been stored to. */
static noinline enum pmu_ext_stop translate_single(struct engine *engine, u64 ip)
{
	struct x86_code *code = x86_code(engine);
	struct x86_insn *insn = &code->single_insn;
	u8 bytes[X86_DECODE_BYTES] = {};
	enum pmu_ext_stop stop;

	stop = fetch_single(engine, code->page, ip, bytes, insn) ?:
	       decode(engine, bytes, X86_MAX_INSN_LEN, code->single, insn);
	if (stop)
		return stop;
	place(code->single, 0, insn->len);
	code->single[1].start = insn->len;
	code->next = code->single;
	return PMU_EXT_STOP_NONE;
}

/* Evicts blocks until the largest that there can be has room. */
static __always_inline void make_room(struct x86_code *code)
{
	if (code->free_uop >= X86_CODE_UOPS)
		code->free_uop = 0;
	while (code->nr_evicted != code->nr_blocks) {
		struct x86_block *oldest = &code->blocks[code->nr_evicted % X86_CODE_BLOCKS];

		if (code->nr_blocks - code->nr_evicted < X86_CODE_BLOCKS &&
		    (u16)(oldest->first_uop - code->free_uop) >= X86_BLOCK_UOPS &&
		    (u16)(code->nr_insns - oldest->first_insn) < X86_CODE_INSNS - X86_BLOCK_BYTES)
			break;
		oldest->not_ip = 0;
		code->nr_evicted++;
	}
}

/* Returns the number of uops, which is 0 if the first instruction is not for a block. */
static __always_inline unsigned int translate_bytes(struct engine *engine, const u8 *bytes,
						    unsigned int size, struct x86_uop *uops)
{
	struct x86_code *code = x86_code(engine);
	unsigned int start = 0, count = 0;

	do {
		const u8 *at = bytes + at_most(start, size);
		struct x86_uop *uop = &uops[count % X86_BLOCK_BYTES];
		unsigned int len = x86_shape_apply(&code->shapes, at, uop);

		if (unlikely(!len || uop->disp > X86_UOP_MAX_DISP)) {
			struct x86_insn *insn = &code->insns[code->nr_insns % X86_CODE_INSNS];

			/* What lies ahead may never run, so it cannot stop the window yet. */
			if (decode(engine, at, size - start, uop, insn))
				break;
			len = insn->len;
			if (uop->kind == X86_UOP_GENERAL)
				uop->imm = code->nr_insns++;
		}
		if (start + len > size)
			break;
		count++;
		if (!place(uop, start, len))
			return count;
		start += len;
	} while (start < size);

	uops[at_most(count, X86_BLOCK_BYTES)] = (struct x86_uop){ .start = start };
	return count ? count + 1 : 0;
}

/* @bytes begin at x86_block_offset(). */
static __always_inline bool translate_block(struct engine *engine, const u8 *bytes, u64 ip)
{
	struct x86_code *code = x86_code(engine);
	size_t skipped = ip % ENGINE_PAGE_SIZE - x86_block_offset(ip);
	size_t number = code->nr_blocks % X86_CODE_BLOCKS;
	struct x86_block *block = &code->blocks[number];
	struct fetched fetched = {};
	struct x86_uop *uops;
	unsigned int count;

	if (++code->misses == MANY_MISSES)
		x86_shapes_prefetch(&code->shapes);
	make_room(code);
#pragma GCC unroll 8
	for (size_t i = 0; i < ARRAY_SIZE(block->bytes); i++) {
		block->bytes[i] = page_load64(bytes + i * 8);
		bytes_put64(fetched.bytes + i * 8, block->bytes[i]);
	}
	block->first_uop = at_most(code->free_uop, X86_CODE_UOPS);
	block->first_insn = code->nr_insns;
	uops = &code->uops[block->first_uop];
	count = translate_bytes(engine, fetched.bytes + skipped, X86_BLOCK_BYTES - skipped, uops);
	if (!count)
		return false;

	block->not_ip = ~ip;
	*x86_code_slot(code, ip) = number;
	code->nr_blocks++;
	code->free_uop += count;
	block->successor = 0;
	code->last->successor = number << X86_LINK_BLOCK_SHIFT |
				block->first_uop << X86_LINK_UOP_SHIFT;
	code->last = block;
	code->next = uops;
	/* Most of them may never run, and would then escape the clock. */
	budget_hasten_clock(&engine->budget, count);
	return true;
}

/*
 * For a host that copies lines, whose pages all count as stored to. Text that is read-only
 * cannot change under a block, since the kernel's own patching takes privileged instructions.
 */
static noinline bool enter_copied_block(struct engine *engine, u64 ip)
{
	struct x86_code *code = x86_code(engine);
	struct x86_block *block = &code->blocks[*x86_code_slot(code, ip) % X86_CODE_BLOCKS];
	u64 first = (ip & MEMORY_PAGE_MASK) + x86_block_offset(ip);
	u8 bytes[X86_BLOCK_BYTES];

	if ((code->page->rights & ENGINE_PAGE_WRITE) ||
	    memory_fetch(&engine->memory, code->page, first, bytes, sizeof(bytes)))
		return false;
	if (x86_block_holds(block, bytes, ip)) {
		code->last = block;
		code->next = &code->uops[block->first_uop];
	} else if (!translate_block(engine, bytes, ip)) {
		return false;
	}
	code->page = &code->unchanging;
	return true;
}

enum pmu_ext_stop x86_code_translate(struct engine *engine, u64 ip)
{
	const struct memory_page *page = x86_code(engine)->page;
	bool has_block;

	if (likely(memory_page_is_fast(page, ip, ENGINE_PAGE_EXEC)))
		has_block = translate_block(engine, page->bytes + x86_block_offset(ip), ip);
	else
		has_block = engine->memory.host->copy_line && enter_copied_block(engine, ip);
	return has_block ? PMU_EXT_STOP_NONE : translate_single(engine, ip);
}

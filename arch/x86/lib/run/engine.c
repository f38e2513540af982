// SPDX-License-Identifier: GPL-2.0
/*
 * The main loop. Its helpers are all inlined: in the kernel every return goes
 * through a thunk, and every call to cold code misses the cache.
 */
#include "arch/x86/lib/integer/execute.h"
#include "arch/x86/lib/run/code.h"
#include "arch/x86/lib/vector/vec.h"

#define ENGINE_SIZE_LIMIT	(448 * 1024)
/* No reason to stop: the next instruction is at X86_REG_BLOCK, and has no uop yet. */
#define LEFT_BLOCK		PMU_EXT_NR_STOPS

/* What the main loop keeps in registers. */
struct cursor {
	struct x86_uop *uop;
	s32 *link;		/* after LEFT_BLOCK: to the next block */
	u32 insns;
	unsigned int kind;	/* of the uop */
};

struct operands {
	u64 x;
	u64 y;
	u64 addr;
};

size_t engine_size(void)
{
	_Static_assert(sizeof(struct x86_runner) <= ENGINE_SIZE_LIMIT, "the engine is too large");
	_Static_assert(sizeof(struct x86_flags) == X86_UOP_KEEP_FLAGS, "that bit picks the slot");

	return sizeof(struct x86_runner);
}

void engine_init(struct engine *engine)
{
	x86_cpu_detect(&engine->cpu);
	x86_shapes_learn(&x86_code(engine)->shapes);
	x86_vec_init(&engine->vec, &engine->cpu);
}

static enum pmu_ext_stop refusal_for(const struct engine_host *host, u64 flags)
{
	if (flags & X86_TF)
		return PMU_EXT_STOP_FAULT;
	/* The engine does not check alignment. In the kernel the flag has another meaning. */
	return (flags & X86_AC) && !host->kernel ? PMU_EXT_STOP_UNSUPPORTED : PMU_EXT_STOP_NONE;
}

void engine_start(struct engine *engine, struct engine_host *host,
		  const struct engine_regs *regs, u32 budget)
{
	memcpy(engine->gpr, regs->gpr, X86_NR_GPRS * sizeof(u64));
	engine->gpr[X86_REG_IP] = regs->ip;
	engine->gpr[X86_REG_BLOCK] = regs->ip;
	engine->gpr[X86_REG_FS] = regs->base[X86_FS];
	engine->gpr[X86_REG_GS] = regs->base[X86_GS];
	x86_flags_set(&engine->flags, regs->flags & X86_ARITH_FLAGS, 0);
	engine->other_flags = regs->flags & ~(u64)X86_ARITH_FLAGS;
	budget_reset(&engine->budget, budget);
	engine->refusal = refusal_for(host, regs->flags);
	engine->paused = false;
	engine->unknown_regs = 0;
	engine->vectors_asked = false;
	host->user_access = regs->flags & X86_AC;
	memory_reset(&engine->memory, host);
	x86_code_reset(x86_code(engine), host->owner);
	x86_code(engine)->page = engine->memory.pages;
	x86_vec_reset(&engine->vec);
}

static __always_inline enum pmu_ext_stop retire(struct cursor *at)
{
	at->insns++;
	at->uop++;
	return PMU_EXT_STOP_NONE;
}

static __always_inline unsigned int size_of(const struct x86_uop *uop)
{
	return 8 - uop->unused_bits / 8;
}

/* After a store to the page of the running block, the rest of that must be fetched anew. */
static __always_inline bool code_is_stale(struct engine *engine)
{
	return x86_code(engine)->page->tag & ENGINE_PAGE_EXEC;
}

static __always_inline void notice_code_store(struct engine *engine)
{
	if (unlikely(code_is_stale(engine)))
		engine->budget.limit = 0;
}

/* Bytes above the operand's size mean nothing. */
static __always_inline enum pmu_ext_stop load(struct engine *engine, const struct cursor *at,
					      u64 addr, u64 *value)
{
	bool update = (at->kind & (X86_UOP_STORE | X86_UOP_BRANCH)) == X86_UOP_STORE;
	enum pmu_ext_stop stop;

	if (likely(memory_try_load(&engine->memory, addr, at->uop->unused_bits, value)))
		return PMU_EXT_STOP_NONE;
	engine->budget.insns = at->insns;
	stop = memory_load(&engine->memory, addr, size_of(at->uop),
			   update ? MEMORY_UPDATE : MEMORY_LOAD, &engine->loaded);
	notice_code_store(engine);
	*value = engine->loaded;
	return stop;
}

static __always_inline enum pmu_ext_stop store(struct engine *engine, const struct cursor *at,
					       u64 addr, unsigned int kind, u64 value)
{
	enum pmu_ext_stop stop;

	if (likely(memory_try_store(&engine->memory, addr, at->uop->unused_bits, value)))
		return PMU_EXT_STOP_NONE;
	engine->budget.insns = at->insns;
	stop = memory_store(&engine->memory, addr, size_of(at->uop), kind, value);
	notice_code_store(engine);
	return stop;
}

/* One sum of x, y and their common bits costs less than a wrong guess at the operation. */
static __always_inline u64 cheap_alu(size_t alu, u64 x, u64 y)
{
	static const s64 weights[3][8] = {
		{ [X86_ALU_ADD] = 1, [X86_ALU_SUB] = 1, [X86_ALU_OR] = 1, [X86_ALU_XOR] = 1 },
		{ [X86_ALU_ADD] = 1, [X86_ALU_SUB] = -1, [X86_ALU_OR] = 1, [X86_ALU_XOR] = 1,
		  [X86_ALU_Y] = 1 },
		{ [X86_ALU_AND] = 1, [X86_ALU_OR] = -1, [X86_ALU_XOR] = -2 },
	};

	alu %= ARRAY_SIZE(weights[0]);
	return x * weights[0][alu] + y * weights[1][alu] + (x & y) * weights[2][alu];
}

static __always_inline u64 shift_alu(const struct x86_uop *uop, u64 x, unsigned int count)
{
	unsigned int unused = uop->unused_bits;
	u64 right = choose(uop->alu == X86_ALU_SAR, (s64)(x << unused) >> unused >> count,
			   x << unused >> unused >> count);

	return choose(uop->alu == X86_ALU_SHL, x << count, right);
}

/* Returns false if the operation reads a flag that is undefined. */
static __always_inline bool other_alu(struct engine *engine, struct cursor *at, struct operands *in,
				      u64 *result, u64 *mask)
{
	const struct x86_uop *uop = at->uop;

	if (uop->alu <= X86_ALU_SAR) {
		in->y &= uop->unused_bits ? 31 : 63;
		at->kind |= in->y ? 0 : X86_UOP_KEEP_FLAGS;
		*result = shift_alu(uop, in->x, in->y);
	} else if (uop->alu >= X86_ALU_CMOV) {
		enum x86_truth truth = x86_condition(&engine->flags, uop->alu % 16);

		*result = choose(uop->alu & X86_ALU_SETCC, truth, choose(truth, in->y, in->x));
		return truth != X86_UNDEFINED;
	} else if (uop->alu >= X86_ALU_SIGNED_TO_32) {
		*result = (s64)(in->y << uop->unused_bits) >> uop->unused_bits;
		*mask = choose(uop->alu - X86_ALU_SIGNED_TO_32, U64_MAX, U32_MAX);
	} else {
		*result = choose(uop->alu - X86_ALU_IMUL, in->y << 32 | (u32)in->x, in->x * in->y);
	}
	return true;
}

static __always_inline enum pmu_ext_stop run_alu(struct engine *engine, struct cursor *at,
						 struct operands *in)
{
	const struct x86_uop *uop = at->uop;
	u64 mask = U64_MAX >> uop->unused_bits, result;
	struct x86_flags *flags;

	if (likely(uop->alu < X86_NR_CHEAP_ALUS))
		result = cheap_alu(uop->alu, in->x, in->y);
	else if (!other_alu(engine, at, in, &result, &mask))
		return PMU_EXT_STOP_UNKNOWN_VALUE;

	result &= mask;
	if (unlikely(at->kind & (X86_UOP_STORE | X86_UOP_MERGE))) {
		unsigned int kind = uop->alu < X86_ALU_SETCC ? MEMORY_QUIET : MEMORY_STORE;
		enum pmu_ext_stop stop = PMU_EXT_STOP_NONE;

		if (at->kind & X86_UOP_STORE)
			stop = store(engine, at, in->addr, kind, result);
		if (stop)
			return stop;
		result |= engine->gpr[uop->dst] & ~(U64_MAX >> uop->unused_bits);
	}
	engine->gpr[uop->dst] = result;
	flags = (void *)engine->flag_slots + (at->kind & X86_UOP_KEEP_FLAGS);
	flags->x = in->x;
	flags->y = in->y;
	flags->result = result;
	flags->action = uop->action;
	return retire(at);
}

/* The entry is written anyway, and kept only if its class is wanted. Returns false if full. */
static __always_inline bool log_branch(struct engine_branch_log *log, struct engine_branch branch)
{
	unsigned int count = log->count, capacity = log->capacity;
	struct engine_branch *entry = &log->entries[at_most(count, capacity - 1)];

	count += log->classes >> branch.class & 1;
	log->count = count;
	entry->from = branch.from;
	entry->to = branch.to;
	entry->insns = branch.insns;
	entry->len = branch.len;
	entry->class = branch.class;
	entry->taken = branch.taken;
	return count < capacity;
}

static __always_inline enum pmu_ext_stop
retire_branch(struct engine *engine, struct cursor *at, struct engine_branch_log *log,
	      enum engine_branch_class class, bool taken, u64 target, unsigned int len)
{
	u64 from = engine->gpr[X86_REG_BLOCK] + at->uop->start;
	struct engine_branch branch = {
		.from = from,
		.to = taken ? target : from + len,
		.insns = at->insns + 1,
		.len = len,
		.class = class,
		.taken = taken,
	};

	retire(at);
	if (!taken)
		return likely(!log->not_taken) || log_branch(log, branch) ? PMU_EXT_STOP_NONE :
									    PMU_EXT_STOP_ENOUGH;
	engine->gpr[X86_REG_BLOCK] = target;
	at->uop = &x86_code(engine)->outside;
	return log_branch(log, branch) ? LEFT_BLOCK : PMU_EXT_STOP_ENOUGH;
}

static __always_inline enum pmu_ext_stop run_branch(struct engine *engine, struct cursor *at,
						    struct engine_branch_log *log, u64 target)
{
	const struct x86_uop *uop = at->uop;
	enum engine_branch_class class = uop->alu;
	unsigned int len = uop->imm & X86_LINK_LEN_MASK;
	enum pmu_ext_stop stop;

	if (at->kind & X86_UOP_CONDITIONAL) {
		enum x86_truth truth = x86_condition(&engine->flags, uop->alu % 16);

		if (truth == X86_FALSE)
			return retire_branch(engine, at, log, BRANCH_JCC, false, 0, len);
		if (unlikely(truth == X86_UNDEFINED))
			return PMU_EXT_STOP_UNKNOWN_VALUE;
		class = BRANCH_JCC;
	}
	if (unlikely(target >= X86_USER_LIMIT)) {
		stop = x86_kernel_branch(engine, class, target,
					 engine->gpr[X86_REG_BLOCK] + uop->start + len);
		if (stop)
			return stop;
	}
	if (at->kind & X86_UOP_STORE) {
		u64 next = engine->gpr[X86_REG_BLOCK] + uop->start + len;

		stop = store(engine, at, engine->gpr[X86_RSP] - 8, MEMORY_STORE, next);
		if (stop)
			return stop;
		engine->gpr[X86_RSP] -= 8;
		__builtin_prefetch(x86_code_slot(x86_code(engine), next));
	}
	engine->gpr[X86_RSP] += (class == BRANCH_RET) * 8;
	at->link = &at->uop->imm;
	return retire_branch(engine, at, log, class, true, target, len);
}

static __always_inline enum pmu_ext_stop run_move(struct engine *engine, struct cursor *at,
						  u64 value)
{
	engine->gpr[at->uop->dst] = value & (U64_MAX >> at->uop->unused_bits);
	return retire(at);
}

static __always_inline enum pmu_ext_stop run_store(struct engine *engine, struct cursor *at,
						   u64 addr, u64 value)
{
	enum pmu_ext_stop stop = store(engine, at, addr, MEMORY_STORE, value);

	if (unlikely(stop))
		return stop;
	engine->gpr[X86_RSP] += at->uop->stack;
	return retire(at);
}

static __always_inline enum pmu_ext_stop run_general(struct engine *engine, struct cursor *at,
						     struct engine_branch_log *log)
{
	const struct x86_insn *insn = x86_uop_insn(x86_code(engine), at->uop);
	enum pmu_ext_stop stop;

	engine->gpr[X86_REG_IP] = engine->gpr[X86_REG_BLOCK] + at->uop->start + insn->len;
	engine->budget.insns = at->insns;
	if (insn->op == X86_OP_VECTOR)
		stop = x86_vec_execute(engine, insn);
	else if (unlikely(insn->op == X86_OP_X87))
		stop = x86_run_x87(engine, insn);
	else
		stop = x86_execute(engine, insn);
	if (stop)
		return stop;
	notice_code_store(engine);
	if (likely(insn->op > X86_OP_RET))
		return retire(at);
	at->link = &x86_code(engine)->outside.imm;
	return retire_branch(engine, at, log, x86_insn_class(insn), engine->taken,
			     engine->gpr[X86_REG_IP], insn->len);
}

static __always_inline enum pmu_ext_stop leave_block(struct engine *engine, struct cursor *at)
{
	engine->gpr[X86_REG_BLOCK] += at->uop->start;
	at->link = &at->uop->imm;
	at->uop = &x86_code(engine)->outside;
	return LEFT_BLOCK;
}

static __always_inline enum pmu_ext_stop run_one(struct engine *engine, struct cursor *at,
						 struct engine_branch_log *log)
{
	const struct x86_uop *uop = at->uop;
	u64 *gpr = engine->gpr;
	struct operands in;

	at->kind = uop->kind;
	in.y = gpr[uop->base] + (gpr[uop->index] << uop->scale) + uop->disp;
	in.addr = in.y;
	if (at->kind & X86_UOP_LOAD) {
		u64 value;
		enum pmu_ext_stop stop = load(engine, at, in.addr, &value);

		if (unlikely(stop))
			return stop;
		if (at->kind == X86_UOP_LOAD) {
			gpr[X86_RSP] += uop->stack;
			return run_move(engine, at, value);
		}
		if (at->kind & X86_UOP_BRANCH)
			return run_branch(engine, at, log, value);
		in.x = gpr[uop->reg] + uop->imm;
		in.y = choose(at->kind & X86_UOP_SWAP, in.x, value);
		in.x = choose(at->kind & X86_UOP_SWAP, value, in.x);
	} else if (at->kind & X86_UOP_ALU) {
		if (at->kind & X86_UOP_JUST_Y)
			return run_move(engine, at, in.y);
		in.x = gpr[uop->reg] + uop->imm;
	} else if (at->kind & X86_UOP_BRANCH) {
		return run_branch(engine, at, log, in.y);
	} else if (at->kind & X86_UOP_STORE) {
		return run_store(engine, at, in.addr, gpr[uop->reg] + uop->imm);
	} else {
		return at->kind ? run_general(engine, at, log) : leave_block(engine, at);
	}
	return run_alu(engine, at, &in);
}

static __always_inline enum pmu_ext_stop enter_block(struct engine *engine, struct cursor *at)
{
	struct x86_code *code = x86_code(engine);
	u64 ip = engine->gpr[X86_REG_BLOCK];
	struct x86_block *block = x86_code_follow(code, at->link, ip);
	struct memory_page *page = memory_guess_page(&engine->memory, ip);
	bool stored_to = false;
	enum pmu_ext_stop stop;

	if (unlikely(!memory_page_is_fast(page, ip, ENGINE_PAGE_EXEC))) {
		stop = memory_map(&engine->memory, ip, ENGINE_PAGE_EXEC, &code->page);
		if (unlikely(stop))
			return stop;
		page = code->page;
		stored_to = code_is_stale(engine);
	}
	code->page = page;
	if (likely(!stored_to && x86_block_holds(block, page->bytes + x86_block_offset(ip), ip))) {
		code->last = block;
		at->uop = &code->uops[block->first_uop];
		return PMU_EXT_STOP_NONE;
	}
	stop = x86_code_translate(engine, ip);
	if (!stop)
		at->uop = code->next;
	return stop;
}

static __always_inline enum pmu_ext_stop reach_limit(struct engine *engine, struct cursor *at)
{
	if (unlikely(code_is_stale(engine)))
		leave_block(engine, at);
	engine->budget.insns = at->insns;
	return budget_extend(&engine->budget, engine->memory.host);
}

enum pmu_ext_stop x86_run(struct engine *engine, struct engine_branch_log *log)
{
	struct cursor at = { .uop = x86_code(engine)->next, .insns = engine->budget.insns };
	enum pmu_ext_stop stop = engine->refusal;

	if (log->count >= log->capacity)
		return PMU_EXT_STOP_ENOUGH;
	engine->budget.limit = 0;
	while (likely(!stop)) {
		if (unlikely(at.insns >= engine->budget.limit)) {
			stop = reach_limit(engine, &at);
			continue;
		}
		stop = run_one(engine, &at, log);
		if (stop == LEFT_BLOCK)
			stop = likely(at.insns < engine->budget.limit) ? enter_block(engine, &at) :
									 PMU_EXT_STOP_NONE;
	}
	x86_code(engine)->next = at.uop;
	engine->budget.insns = at.insns;
	engine->gpr[X86_REG_IP] = engine->gpr[X86_REG_BLOCK] + at.uop->start;
	return stop;
}

enum pmu_ext_stop engine_run(struct engine *engine, struct engine_branch_log *log)
{
	if (unlikely(engine->memory.host->spares_regs))
		return x86_run_past_unknowns(engine, log);
	return x86_run(engine, log);
}

void engine_pause_at(struct engine *engine, u32 insns)
{
	engine->budget.pause = insns;
	engine->budget.limit = at_most(engine->budget.limit, insns);
}

enum pmu_ext_stop engine_step(struct engine *engine, struct engine_branch *branch)
{
	struct engine_branch_log log = {
		.entries = branch,
		.capacity = 1,
		.classes = U32_MAX,
		.not_taken = true,
	};
	u32 before = engine->budget.insns;
	u64 from = engine->gpr[X86_REG_IP];
	enum pmu_ext_stop stop;

	memory_notice_observer(&engine->memory);
	engine->budget.pause = before + 1;
	stop = engine_run(engine, &log);
	engine->budget.pause = U32_MAX;
	if (engine->budget.insns == before)
		return stop;
	if (!log.count) {
		*branch = (struct engine_branch){
			.from = from,
			.to = engine->gpr[X86_REG_IP],
			.insns = engine->budget.insns,
			.len = engine->gpr[X86_REG_IP] - from,
		};
	}
	return PMU_EXT_STOP_NONE;
}

u64 engine_get_regs(const struct engine *engine, struct engine_regs *regs)
{
	struct x86_flag_bits bits = x86_flags_get(&engine->flags);

	memcpy(regs->gpr, engine->gpr, X86_NR_GPRS * sizeof(u64));
	regs->ip = engine->gpr[X86_REG_IP];
	regs->flags = engine->other_flags | bits.set;
	/* Every instruction that completes clears RF. */
	if (engine->budget.insns)
		regs->flags &= ~(u64)X86_RF;
	regs->base[X86_FS] = engine->gpr[X86_REG_FS];
	regs->base[X86_GS] = engine->gpr[X86_REG_GS];
	return bits.undefined;
}

u32 engine_insns(const struct engine *engine)
{
	return engine->budget.insns;
}

bool engine_read(struct engine *engine, u64 addr, void *buf, unsigned int size)
{
	if (!size || size > MEMORY_LINE_SIZE)
		return !size;
	return !memory_load_known(&engine->memory, addr, buf, size, MEMORY_LOAD | MEMORY_QUIET);
}

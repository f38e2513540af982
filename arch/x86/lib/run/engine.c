// SPDX-License-Identifier: GPL-2.0
/*
 * The main loop. Its helpers are all inlined: in the kernel every return goes
 * through a thunk, and every call to cold code misses the cache.
 */
#include "arch/x86/lib/integer/execute.h"
#include "arch/x86/lib/run/code.h"
#include "arch/x86/lib/vector/vec.h"

#define ENGINE_SIZE_LIMIT	(192 * 1024)

/* What the main loop keeps in registers. */
struct cursor {
	const struct x86_uop *uop;
	u32 insns;
	unsigned int kind;	/* of the uop, as it was before any store */
};

struct operands {
	u64 x;
	u64 y;
	u64 addr;
};

size_t engine_size(void)
{
	_Static_assert(sizeof(struct x86_runner) <= ENGINE_SIZE_LIMIT, "the engine is too large");

	return sizeof(struct x86_runner);
}

void engine_init(struct engine *engine)
{
	x86_cpu_detect(&engine->cpu);
	x86_shapes_learn(&x86_code(engine)->shapes);
	engine->memory.code_stored = x86_code_invalidate;
	x86_vec_init(&engine->vec, &engine->cpu);
}

static enum pmu_ext_stop refusal_for(u64 flags)
{
	if (flags & X86_TF)
		return PMU_EXT_STOP_FAULT;
	/* The engine does not check alignment. */
	return flags & X86_AC ? PMU_EXT_STOP_UNSUPPORTED : PMU_EXT_STOP_NONE;
}

void engine_start(struct engine *engine, struct engine_host *host,
		  const struct engine_regs *regs, u32 budget)
{
	x86_shapes_prefetch(&x86_code(engine)->shapes);
	memcpy(engine->gpr, regs->gpr, X86_NR_GPRS * sizeof(u64));
	engine->gpr[X86_REG_IP] = regs->ip;
	engine->gpr[X86_REG_FS] = regs->base[X86_FS];
	engine->gpr[X86_REG_GS] = regs->base[X86_GS];
	x86_flags_set(&engine->flags, regs->flags & X86_ARITH_FLAGS, 0);
	engine->other_flags = regs->flags & ~(u64)X86_ARITH_FLAGS;
	budget_reset(&engine->budget, budget);
	engine->refusal = refusal_for(regs->flags);
	engine->vectors_asked = false;
	memory_reset(&engine->memory, host);
	x86_code_reset(x86_code(engine));
	x86_code(engine)->next = x86_code_find(x86_code(engine), regs->ip);
	x86_vec_reset(&engine->vec);
}

static __always_inline enum pmu_ext_stop retire(struct cursor *at)
{
	at->insns++;
	at->uop++;
	return PMU_EXT_STOP_NONE;
}

/* Bytes above the operand's size mean nothing. */
static __always_inline enum pmu_ext_stop load(struct engine *engine, const struct cursor *at,
					      u64 addr, u64 *value)
{
	bool update = (at->kind & (X86_UOP_STORE | X86_UOP_BRANCH)) == X86_UOP_STORE;
	enum pmu_ext_stop stop;

	if (likely(memory_try_load(&engine->memory, addr, at->uop->mem_size, value)))
		return PMU_EXT_STOP_NONE;
	stop = memory_load(&engine->memory, addr, at->uop->mem_size,
			   update ? MEMORY_UPDATE : MEMORY_LOAD, &engine->loaded);
	*value = engine->loaded;
	return stop;
}

static __always_inline enum pmu_ext_stop store(struct engine *engine, u64 addr,
					       unsigned int size, unsigned int kind, u64 value)
{
	if (likely(memory_try_store(&engine->memory, addr, size, value)))
		return PMU_EXT_STOP_NONE;
	return memory_store(&engine->memory, addr, size, kind, value);
}

/* Working out all of them costs less than one wrong guess at which is wanted. */
static __always_inline u64 cheap_alu(unsigned int alu, u64 x, u64 y)
{
	const u64 results[8] = {
		[X86_ALU_ADD]		= x + y,
		[X86_ALU_SUB]		= x - y,
		[X86_ALU_AND]		= x & y,
		[X86_ALU_OR]		= x | y,
		[X86_ALU_XOR]		= x ^ y,
		[X86_ALU_Y]		= y,
		[X86_ALU_Y_SIGNED32]	= (s32)y,
	};

	return results[alu % ARRAY_SIZE(results)];
}

static __always_inline u64 shift_alu(const struct x86_uop *uop, u64 x, unsigned int count)
{
	unsigned int unused = uop->unused_bits;
	u64 right = choose(uop->alu == X86_ALU_SAR, (s64)(x << unused) >> unused >> count,
			   x << unused >> unused >> count);

	return choose(uop->alu == X86_ALU_SHL, x << count, right);
}

/* Returns false if the operation reads a flag that is undefined. */
static __always_inline bool other_alu(struct engine *engine, const struct x86_uop *uop,
				      struct operands *in, u64 *result, unsigned int *kind)
{
	if (uop->alu <= X86_ALU_SAR) {
		in->y &= uop->unused_bits ? 31 : 63;
		*kind |= in->y ? 0 : X86_UOP_KEEP_FLAGS;
		*result = shift_alu(uop, in->x, in->y);
	} else if (uop->alu >= X86_ALU_CMOV) {
		enum x86_truth truth = x86_condition(&engine->flags, uop->cc & 15);

		*result = choose(uop->alu == X86_ALU_SETCC, truth,
				 choose(truth, in->y, in->x));
		return truth != X86_UNDEFINED;
	} else if (uop->alu == X86_ALU_IMUL) {
		*result = in->x * in->y;
	} else if (uop->alu == X86_ALU_IMM64) {
		*result = in->y << 32 | (u32)in->x;
	} else {
		*result = as_signed(in->y, uop->mem_size);
	}
	return true;
}

static __always_inline enum pmu_ext_stop run_alu(struct engine *engine, struct cursor *at,
						 struct operands *in)
{
	const struct x86_uop *uop = at->uop;
	u64 *dst = &engine->gpr[uop->dst];
	u64 mask = U64_MAX >> uop->unused_bits, kept = 0, result;
	struct x86_flags *flags;

	if (likely(uop->alu < X86_NR_CHEAP_ALUS))
		result = cheap_alu(uop->alu, in->x, in->y);
	else if (!other_alu(engine, uop, in, &result, &at->kind))
		return PMU_EXT_STOP_UNKNOWN_VALUE;

	if (unlikely(at->kind & (X86_UOP_STORE | X86_UOP_MERGE))) {
		unsigned int kind = at->kind & X86_UOP_LOAD ? MEMORY_QUIET : MEMORY_STORE;
		enum pmu_ext_stop stop = PMU_EXT_STOP_NONE;

		if (at->kind & X86_UOP_STORE)
			stop = store(engine, in->addr, uop->mem_size, kind, result);
		if (stop)
			return stop;
		kept = *dst & ~mask;
	}
	*dst = kept | (result & mask);
	flags = &engine->flag_slots[at->kind / X86_UOP_KEEP_FLAGS % 2];
	flags->x = in->x;
	flags->y = in->y;
	flags->result = result;
	flags->alu = uop->alu;
	flags->unused_bits = uop->unused_bits;
	return retire(at);
}

static __always_inline enum pmu_ext_stop
retire_branch(struct engine *engine, struct cursor *at, struct engine_branch_log *log,
	      enum engine_branch_class class, bool taken, u64 target)
{
	const struct x86_uop *uop = at->uop;
	struct engine_branch *entry;

	retire(at);
	if (likely(!taken && !log->not_taken))
		return PMU_EXT_STOP_NONE;
	/* The entry is written anyway, and kept only if its class is wanted. */
	entry = &log->entries[array_index_nospec(log->count, log->capacity)];
	entry->from = uop->ip;
	entry->to = taken ? target : uop->ip + uop->len;
	entry->insns = at->insns;
	entry->len = uop->len;
	entry->class = class;
	entry->taken = taken;
	log->count += log->classes >> class & 1;
	if (taken)
		at->uop = x86_code_find(x86_code(engine), target);
	return log->count < log->capacity ? PMU_EXT_STOP_NONE : PMU_EXT_STOP_ENOUGH;
}

static __always_inline enum pmu_ext_stop run_branch(struct engine *engine, struct cursor *at,
						    struct engine_branch_log *log, u64 target)
{
	const struct x86_uop *uop = at->uop;
	enum engine_branch_class class = uop->alu;

	if (at->kind & X86_UOP_CONDITIONAL) {
		enum x86_truth truth = x86_condition(&engine->flags, uop->cc & 15);

		if (truth == X86_FALSE)
			return retire_branch(engine, at, log, BRANCH_JCC, false, 0);
		if (unlikely(truth == X86_UNDEFINED))
			return PMU_EXT_STOP_UNKNOWN_VALUE;
	}
	if (unlikely(target >= X86_USER_LIMIT))
		return PMU_EXT_STOP_FAULT;
	if (at->kind & X86_UOP_STORE) {
		enum pmu_ext_stop stop = store(engine, engine->gpr[X86_RSP] - 8, 8,
					       MEMORY_STORE, uop->ip + uop->len);

		if (stop)
			return stop;
		engine->gpr[X86_RSP] -= 8;
		if (unlikely(!uop->disp) && class == BRANCH_CALL)
			class = BRANCH_ZERO_CALL;
	}
	engine->gpr[X86_RSP] += uop->stack;
	return retire_branch(engine, at, log, class, true, target);
}

static __always_inline enum pmu_ext_stop run_load(struct engine *engine, struct cursor *at,
						  u64 value)
{
	engine->gpr[X86_RSP] += at->uop->stack;
	engine->gpr[at->uop->dst] = value & size_mask(at->uop->mem_size);
	return retire(at);
}

static __always_inline enum pmu_ext_stop run_store(struct engine *engine, struct cursor *at,
						   const struct operands *in)
{
	enum pmu_ext_stop stop;

	stop = store(engine, in->addr, at->uop->mem_size, MEMORY_STORE, in->x);
	if (unlikely(stop))
		return stop;
	engine->gpr[X86_RSP] += at->uop->stack;
	return retire(at);
}

static __always_inline enum pmu_ext_stop run_general(struct engine *engine, struct cursor *at,
						     struct engine_branch_log *log)
{
	const struct x86_code *code = x86_code(engine);
	const struct x86_insn *insn = &code->insns[(u32)at->uop->imm % X86_WINDOW_INSNS];
	enum pmu_ext_stop stop;

	engine->budget.insns = at->insns;
	if (insn->op == X86_OP_VECTOR)
		stop = x86_vec_execute(engine, insn);
	else if (unlikely(insn->op == X86_OP_X87))
		stop = x86_run_x87(engine, insn);
	else
		stop = x86_execute(engine, insn);
	if (stop)
		return stop;
	if (unlikely(insn->op <= X86_OP_RET))
		return retire_branch(engine, at, log, x86_insn_class(insn), engine->taken,
				     engine->gpr[X86_REG_IP]);
	return retire(at);
}

static __always_inline enum pmu_ext_stop translate(struct engine *engine, struct cursor *at)
{
	u64 ip = at->uop->ip;
	enum pmu_ext_stop stop;

	x86_code(engine)->next = at->uop;
	stop = x86_code_translate(engine, &x86_code(engine)->next);
	at->uop = unlikely(stop) ? x86_code_find(x86_code(engine), ip) : x86_code(engine)->next;
	return stop;
}

static __always_inline enum pmu_ext_stop run_one(struct engine *engine, struct cursor *at,
						 struct engine_branch_log *log)
{
	const struct x86_uop *uop = at->uop;
	u64 *gpr = engine->gpr;
	struct operands in;

	at->kind = uop->kind;
	if (at->kind == X86_UOP_END)
		return translate(engine, at);
	gpr[X86_REG_IP] = uop->ip + uop->len;
	if (unlikely(at->kind == X86_UOP_GENERAL))
		return run_general(engine, at, log);

	in.x = gpr[uop->reg] + uop->imm;
	in.y = gpr[uop->base] + (gpr[uop->index] << uop->scale) + uop->disp;
	in.addr = in.y;
	if (at->kind & X86_UOP_LOAD) {
		u64 value;
		enum pmu_ext_stop stop = load(engine, at, in.addr, &value);

		if (unlikely(stop))
			return stop;
		if (at->kind == X86_UOP_LOAD)
			return run_load(engine, at, value);
		in.y = choose(at->kind & X86_UOP_SWAP, in.x, value);
		in.x = choose(at->kind & X86_UOP_SWAP, value, in.x);
	}
	if (at->kind & X86_UOP_ALU)
		return run_alu(engine, at, &in);
	if (at->kind & X86_UOP_BRANCH)
		return run_branch(engine, at, log, in.y);
	return run_store(engine, at, &in);
}

static enum pmu_ext_stop run_until(struct engine *engine, struct engine_branch_log *log, u32 end)
{
	struct cursor at = { .uop = x86_code(engine)->next, .insns = engine->budget.insns };
	enum pmu_ext_stop stop = engine->refusal;

	engine->budget.limit = 0;
	while (likely(!stop)) {
		if (unlikely(at.insns >= engine->budget.limit)) {
			engine->budget.insns = at.insns;
			stop = budget_extend(&engine->budget, engine->memory.host, end);
		} else {
			stop = run_one(engine, &at, log);
		}
	}
	x86_code(engine)->next = at.uop;
	engine->budget.insns = at.insns;
	engine->gpr[X86_REG_IP] = at.uop->ip;
	return stop;
}

enum pmu_ext_stop engine_run(struct engine *engine, struct engine_branch_log *log)
{
	if (log->count >= log->capacity)
		return PMU_EXT_STOP_ENOUGH;
	return run_until(engine, log, U32_MAX);
}

enum pmu_ext_stop engine_step(struct engine *engine, struct engine_branch *branch)
{
	struct engine_branch_log log = {
		.entries = branch,
		.capacity = 1,
		.classes = U32_MAX,
		.not_taken = true,
	};
	u64 from = engine->gpr[X86_REG_IP];
	u32 before = engine->budget.insns;
	enum pmu_ext_stop stop;

	stop = run_until(engine, &log, before + 1);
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

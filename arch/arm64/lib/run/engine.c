// SPDX-License-Identifier: GPL-2.0
/* The main loop. A word is decoded each time it runs, so nothing outlives a window. */
#include "arch/arm64/lib/core/machine.h"

#define PSTATE_NZCV		(15ULL << A64_NZCV_SHIFT)
#define PSTATE_STEPPING		BIT(21)
#define PSTATE_BTYPE		(3ULL << 10)

size_t engine_size(void)
{
	return sizeof(struct engine);
}

void engine_init(struct engine *engine)
{
	a64_cpu_detect(&engine->cpu);
	a64_decoder_init(&engine->decoder);
}

static enum pmu_ext_stop refusal_for(const struct engine_host *host, const struct engine_regs *regs)
{
	if (regs->ip % 4 || regs->flags & PSTATE_STEPPING)
		return PMU_EXT_STOP_FAULT;
	/* With a guarded control stack, calls and returns do more than they do here. */
	return host->shadow_stack ? PMU_EXT_STOP_UNSUPPORTED : PMU_EXT_STOP_NONE;
}

void engine_start(struct engine *engine, struct engine_host *host, const struct engine_regs *regs,
		  u32 budget)
{
	memcpy(engine->x, regs->gpr, sizeof(engine->x));
	engine->pc = regs->ip;
	engine->tpidr = regs->base[0];
	engine->nzcv = (regs->flags & PSTATE_NZCV) >> A64_NZCV_SHIFT;
	engine->other_flags = regs->flags & ~PSTATE_NZCV;
	engine->signed_regs = 0;
	engine->vectors_asked = false;
	engine->refusal = refusal_for(host, regs);
	engine->exclusive_size = 0;
	budget_reset(&engine->budget, budget);
	memory_reset(&engine->memory, host);
	engine->code = engine->memory.pages;
}

static noinline enum pmu_ext_stop find_code(struct engine *engine)
{
	enum pmu_ext_stop stop;

	stop = memory_map(&engine->memory, engine->pc, ENGINE_PAGE_EXEC, &engine->code);
	if (stop) {
		engine->code = engine->memory.pages;
		return stop;
	}
	return memory_is_overwritten(&engine->memory, engine->code,
				     engine->pc % ENGINE_PAGE_SIZE & ~3U, sizeof(u32)) ?
	       PMU_EXT_STOP_CODE_STORE : PMU_EXT_STOP_NONE;
}

/* Why a row that is more than the base, or may meet a signed pointer, cannot run. */
static noinline enum pmu_ext_stop check_row(struct engine *engine, const struct a64_row *row,
					    u32 word)
{
	if (!(engine->cpu.features >> row->feature & 1))
		return PMU_EXT_STOP_FAULT;
	for (u32 fields = engine->signed_regs ? row->sources : 0; fields; fields &= fields - 1) {
		if (a64_is_signed(engine, a64_field(word, __builtin_ctz(fields), 5)))
			return PMU_EXT_STOP_UNKNOWN_VALUE;
	}
	if (row->feature >= A64_SIMD && !a64_need_vectors(engine))
		return PMU_EXT_STOP_UNKNOWN_VALUE;
	if (row->feature == A64_SVE && !engine->sve_size)
		return PMU_EXT_STOP_UNSUPPORTED;
	return PMU_EXT_STOP_NONE;
}

/* Runs the instruction at pc, and leaves pc to advance(). */
static __always_inline enum pmu_ext_stop execute(struct engine *engine)
{
	struct engine_budget *budget = &engine->budget;
	unsigned int offset = engine->pc % ENGINE_PAGE_SIZE;
	const struct a64_row *row;
	enum pmu_ext_stop stop;
	int found;
	u32 word;

	if (unlikely(budget->insns >= budget->limit)) {
		stop = budget_extend(budget, engine->memory.host);
		if (stop)
			return stop;
	}
	if (unlikely(!memory_page_is_fast(engine->code, engine->pc, ENGINE_PAGE_EXEC))) {
		stop = find_code(engine);
		if (stop)
			return stop;
	}
	word = page_load64(engine->code->bytes + (offset & ~7U)) >> (offset & 4) * 8;
	found = a64_decode(&engine->decoder, word);
	if (found < 0)
		return PMU_EXT_STOP_UNSUPPORTED;
	row = &engine->decoder.rows[(u8)found];
	if (unlikely(row->feature | engine->signed_regs)) {
		stop = check_row(engine, row, word);
		if (stop)
			return stop;
	}
	engine->class = BRANCH_NONE;
	return row->handler(engine, word, row->op);
}

static __always_inline void advance(struct engine *engine, struct engine_branch *branch)
{
	bool taken = engine->class != BRANCH_NONE && engine->taken;

	*branch = (struct engine_branch){
		.from = engine->pc,
		.to = taken ? engine->target : engine->pc + sizeof(u32),
		.insns = ++engine->budget.insns,
		.len = sizeof(u32),
		.class = engine->class,
		.taken = taken,
	};
	engine->pc = branch->to;
}

enum pmu_ext_stop engine_run(struct engine *engine, struct engine_branch_log *log)
{
	if (log->count >= log->capacity)
		return PMU_EXT_STOP_ENOUGH;
	if (engine->refusal)
		return engine->refusal;
	for (;;) {
		enum pmu_ext_stop stop = execute(engine);
		struct engine_branch branch;

		if (stop)
			return stop;
		advance(engine, &branch);
		if (branch.class == BRANCH_NONE || !(log->classes >> branch.class & 1) ||
		    !(branch.taken || log->not_taken))
			continue;
		log->entries[choose(log->count < log->capacity, log->count, 0)] = branch;
		if (++log->count == log->capacity)
			return PMU_EXT_STOP_ENOUGH;
	}
}

void engine_pause_at(struct engine *engine, u32 insns)
{
	engine->budget.pause = insns;
	engine->budget.limit = 0;
}

enum pmu_ext_stop engine_step(struct engine *engine, struct engine_branch *branch)
{
	enum pmu_ext_stop stop;

	memory_notice_observer(&engine->memory);
	engine->budget.pause = U32_MAX;
	stop = engine->refusal ?: execute(engine);
	if (!stop)
		advance(engine, branch);
	return stop;
}

u64 engine_get_regs(const struct engine *engine, struct engine_regs *regs)
{
	memcpy(regs->gpr, engine->x, sizeof(engine->x));
	regs->ip = engine->pc;
	regs->base[0] = engine->tpidr;
	regs->base[1] = 0;
	regs->flags = engine->other_flags | (u64)engine->nzcv << A64_NZCV_SHIFT;
	if (!engine->budget.insns)
		return 0;
	/* The kind of the last indirect branch is not followed. */
	regs->flags &= ~PSTATE_BTYPE;
	return PSTATE_BTYPE;
}

u32 engine_insns(const struct engine *engine)
{
	return engine->budget.insns;
}

bool engine_read(struct engine *engine, u64 addr, void *buf, unsigned int size)
{
	return size && size <= MEMORY_LINE_SIZE &&
	       !memory_load_known(&engine->memory, addr, buf, size, MEMORY_LOAD | MEMORY_QUIET);
}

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
}

static enum pmu_ext_stop fetch(struct engine *engine, u32 *word)
{
	struct memory_page *page = memory_guess_page(&engine->memory, engine->pc);
	unsigned int offset = engine->pc % ENGINE_PAGE_SIZE & ~3U;

	if (unlikely(!memory_page_is_fast(page, engine->pc, ENGINE_PAGE_EXEC))) {
		enum pmu_ext_stop stop = memory_map(&engine->memory, engine->pc, ENGINE_PAGE_EXEC,
						    &page);

		if (stop)
			return stop;
		if (memory_is_overwritten(&engine->memory, page, offset, sizeof(*word)))
			return PMU_EXT_STOP_CODE_STORE;
	}
	*word = page_load64(page->bytes + (offset & ~7U)) >> (offset & 4) * 8;
	return PMU_EXT_STOP_NONE;
}

static bool reads_signed(const struct engine *engine, const struct a64_row *row, u32 word)
{
	for (u32 fields = row->sources; fields; fields &= fields - 1) {
		if (a64_is_signed(engine, a64_field(word, __builtin_ctz(fields), 5)))
			return true;
	}
	return false;
}

static enum pmu_ext_stop execute(struct engine *engine, u32 word)
{
	int found = a64_decode(&engine->decoder, word);
	const struct a64_encoding *row;
	unsigned int index;

	if (found < 0)
		return PMU_EXT_STOP_UNSUPPORTED;
	index = array_index_nospec((unsigned int)found, a64_nr_encodings);
	row = &a64_encodings[index];
	if (unlikely(!(engine->cpu.features >> row->feature & 1)))
		return PMU_EXT_STOP_FAULT;
	if (unlikely(engine->signed_regs) &&
	    reads_signed(engine, &engine->decoder.rows[index], word))
		return PMU_EXT_STOP_UNKNOWN_VALUE;
	if (row->feature >= A64_SIMD && !a64_need_vectors(engine))
		return PMU_EXT_STOP_UNKNOWN_VALUE;
	if (row->feature == A64_SVE && !engine->sve_size)
		return PMU_EXT_STOP_UNSUPPORTED;
	return row->handler(engine, word, row->op);
}

static enum pmu_ext_stop run_one(struct engine *engine, struct engine_branch *branch)
{
	struct engine_budget *budget = &engine->budget;
	enum pmu_ext_stop stop = engine->refusal;
	u32 word;

	if (unlikely(budget->insns >= budget->limit) && !stop)
		stop = budget_extend(budget, engine->memory.host);
	engine->class = BRANCH_NONE;
	engine->taken = false;
	stop = stop ?: fetch(engine, &word) ?: execute(engine, word);
	if (stop)
		return stop;

	*branch = (struct engine_branch){
		.from = engine->pc,
		.to = engine->taken ? engine->target : engine->pc + sizeof(word),
		.insns = ++budget->insns,
		.len = sizeof(word),
		.class = engine->class,
		.taken = engine->taken,
	};
	engine->pc = branch->to;
	return PMU_EXT_STOP_NONE;
}

enum pmu_ext_stop engine_run(struct engine *engine, struct engine_branch_log *log)
{
	while (log->count < log->capacity) {
		struct engine_branch branch;
		enum pmu_ext_stop stop = run_one(engine, &branch);

		if (stop)
			return stop;
		if (branch.class != BRANCH_NONE && log->classes >> branch.class & 1 &&
		    (branch.taken || log->not_taken))
			log->entries[log->count++] = branch;
	}
	return PMU_EXT_STOP_ENOUGH;
}

void engine_pause_at(struct engine *engine, u32 insns)
{
	engine->budget.pause = insns;
	engine->budget.limit = 0;
}

enum pmu_ext_stop engine_step(struct engine *engine, struct engine_branch *branch)
{
	engine->budget.pause = U32_MAX;
	return run_one(engine, branch);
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

// SPDX-License-Identifier: GPL-2.0
#include <asm/prctl.h>
#include <assert.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "arch/x86/lib/vector/vec_regs.h"
#include "gen_random.h"
#include "gen_trial.h"

#define INT3		0xcc
#define BUDGET		4096
#define DATA_SIZE	(GEN_DATA_END - GEN_DATA)
#define CHUNK		64
#define GS_BASE		0x12345000
/* fldcw may set these, but then every later x87 instruction stops the engine. */
#define FSW_PENDING	0x8080
#define PIE_START	0x550000000000ULL
#define USER_END	BIT_ULL(47)
/* The engine need not follow these: IF, and the flags that only the kernel changes. */
#define COMPARED_FLAGS	(X86_ARITH_FLAGS | X86_DF | X86_TF | X86_AC)

/* What the engine says that the CPU will do. */
static struct {
	struct gen_state state;
	u64 undefined_flags;
	u64 vector_known[X86_NR_VECTORS];
	u64 opmask_known[X86_NR_OPMASKS];
	u32 mxcsr_known;
	u8 data[DATA_SIZE];
	bool data_unknown[DATA_SIZE];
} forecast;

static struct engine *engine, *engine_with_everything;
static struct x86_xsave_layout layout;
static struct gen_image image;
static u8 *data_alias;
static u64 fs_base;

/* What the host saw of this trial. */
static struct {
	bool strayed;
	bool split_lock;
	bool vectors_read;
	bool stored[DATA_SIZE / CHUNK];
} seen;

static enum pmu_ext_stop map_page(struct engine_host *host, u64 addr, enum engine_page_right right,
				  struct engine_page *page)
{
	addr &= -ENGINE_PAGE_SIZE;
	if (addr >= GEN_DATA && addr < GEN_DATA_END)
		page->rights = ENGINE_PAGE_READ | (addr < GEN_READ_ONLY ? ENGINE_PAGE_WRITE : 0);
	else if (addr >= GEN_CODE && addr < GEN_CODE + 2 * ENGINE_PAGE_SIZE)
		page->rights = ENGINE_PAGE_READ | ENGINE_PAGE_EXEC;
	else
		page->rights = 0;
	page->bytes = (const u8 *)addr;
	if (page->rights & right)
		return PMU_EXT_STOP_NONE;

	/* The test's own memory may lie there, so the CPU must not try it. */
	if ((addr < GEN_ARENA || addr >= GEN_ARENA_END || page->rights & ENGINE_PAGE_EXEC) &&
	    addr < USER_END)
		seen.strayed = true;
	return page->rights ? PMU_EXT_STOP_PAGE_READONLY : PMU_EXT_STOP_PAGE_ABSENT;
}

static bool vector_state(struct engine_host *host, struct engine_vectors *state)
{
	seen.vectors_read = true;
	return x86_xsave_parse(&layout, image.bytes, sizeof(image.bytes), state);
}

static void watch(u64 addr, u64 size)
{
	u64 at;

	for (at = addr - CHUNK - GEN_DATA; at != addr + size + CHUNK - GEN_DATA; at++)
		if (at < DATA_SIZE)
			seen.stored[at / CHUNK] = true;
}

static void observe(struct engine_host *host, const struct engine_access *access)
{
	if (access->store)
		watch(access->addr, access->size);
	if (access->locked && access->addr % MEMORY_LINE_SIZE + access->width > MEMORY_LINE_SIZE)
		seen.split_lock = true;
}

static struct engine_host host = {
	.map_page = map_page, .vector_state = vector_state, .observe = observe,
};

static struct engine *new_engine(void)
{
	struct engine *made = mmap(NULL, engine_size(), PROT_READ | PROT_WRITE,
				   MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	assert(made != MAP_FAILED);
	engine_init(made);
	return made;
}

static void map_arena(void)
{
	int failed, fd = memfd_create("data", 0);

	failed = fd < 0 || ftruncate(fd, DATA_SIZE) ||
		 mmap((void *)GEN_ARENA, GEN_ARENA_END - GEN_ARENA, PROT_NONE,
		      MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE, -1, 0) == MAP_FAILED ||
		 mprotect((void *)GEN_CODE, 2 * ENGINE_PAGE_SIZE,
			  PROT_READ | PROT_WRITE | PROT_EXEC) ||
		 mmap((void *)GEN_DATA, DATA_SIZE, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED,
		      fd, 0) == MAP_FAILED ||
		 mprotect((void *)GEN_READ_ONLY, ENGINE_PAGE_SIZE, PROT_READ);
	data_alias = mmap(NULL, DATA_SIZE, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	assert(!failed && data_alias != MAP_FAILED);
	memset((void *)GEN_CODE, INT3, 2 * ENGINE_PAGE_SIZE);
}

bool gen_trial_init(void)
{
	map_arena();
	syscall(SYS_arch_prctl, ARCH_GET_FS, &fs_base);
	syscall(SYS_arch_prctl, ARCH_SET_GS, GS_BASE);
	x86_xsave_probe(&layout);
	engine = new_engine();
	engine_with_everything = new_engine();
	engine_with_everything->cpu.isa = BIT_ULL(X86_NR_ISAS) - 1;
	return gen_native_init();
}

void gen_segment_bases(struct engine_regs *regs)
{
	regs->base[X86_FS] = fs_base;
	regs->base[X86_GS] = GS_BASE;
}

void gen_poke(u64 addr, const u8 *bytes, size_t size)
{
	size_t i;

	for (i = 0; i < size; i++)
		if (addr + i - GEN_DATA < DATA_SIZE)
			data_alias[addr + i - GEN_DATA] = bytes[i];
}

void gen_trial_scramble(void)
{
	size_t at;

	for (at = 0; at < DATA_SIZE; at += sizeof(u64)) {
		u64 bits = gen_bits();

		memcpy(data_alias + at, &bits, sizeof(bits));
	}
}

/* Lay out the first @count instructions, with int3 all around. Returns where they end. */
static u64 place_code(const struct gen_trial *trial, unsigned int count)
{
	u8 *at = (u8 *)trial->start.regs.ip;
	unsigned int i;

	memset((u8 *)GEN_CODE + ENGINE_PAGE_SIZE - 256, INT3, 512);
	for (i = 0; i < count; i++)
		at = mempcpy(at, trial->insns[i].bytes, trial->insns[i].info.length);
	return (u64)at;
}

static u64 pick_doubt(void)
{
	return gen_one_in(2) ? BIT_ULL(gen_below(8 << gen_below(4))) : U64_MAX << gen_below(20);
}

/* The hidden bytes get other values, so that using one shows. */
static void hide_register(ZydisRegister reg)
{
	int i, number = gen_vector_number(reg);
	struct vec_value *value;

	if (ZydisRegisterGetClass(reg) == ZYDIS_REGCLASS_MASK && gen_one_in(2))
		vec_write_opmask(&engine->vec, ZydisRegisterGetId(reg), gen_bits(), false);
	if (number < 0)
		return;
	vec_read(engine, number, X86_VECTOR_SIZE);
	value = &engine->vec.reg[number];
	value->unknown |= pick_doubt();
	for (i = 0; i < X86_VECTOR_SIZE; i++)
		if (value->unknown >> i & 1)
			vec_set(value, 0, i, gen_bits());
}

static void hide_operand(const struct gen_trial *trial)
{
	const struct gen_insn *insn = &trial->insns[0];
	const ZydisDecodedOperand *operand;
	static const u8 junk[CHUNK] = { 1, 2, 3, 4, 5, 6, 7, 8 };

	if (!insn->info.operand_count)
		return;
	operand = &insn->operands[gen_below(insn->info.operand_count)];
	if (operand->type == ZYDIS_OPERAND_TYPE_REGISTER)
		hide_register(operand->reg.value);
	else if (operand->type == ZYDIS_OPERAND_TYPE_MEMORY)
		memory_store_bytes(&engine->memory, trial->focus, junk, CHUNK, pick_doubt(),
				   U64_MAX);
}

static void run_engine(struct engine *which, struct gen_trial *trial)
{
	struct engine_branch branch = {};

	memset(&seen, 0, sizeof(seen));
	gen_native_pack(&trial->start, trial->initial, &image);
	place_code(trial, trial->count);
	engine_start(which, &host, &trial->start.regs, BUDGET);
	if (trial->doubt)
		hide_operand(trial);

	for (trial->ran = 0; trial->ran < trial->count && !branch.taken; trial->ran++) {
		trial->stop = engine_step(which, &branch);
		if (trial->stop)
			break;
	}
	trial->read_vectors = seen.vectors_read;
}

bool gen_runs_elsewhere(struct gen_trial *trial)
{
	run_engine(engine_with_everything, trial);
	return trial->ran;
}

static bool forecast_data(const struct gen_trial *trial)
{
	bool unknown = false;
	size_t at, i;

	memcpy(forecast.data, data_alias, DATA_SIZE);
	memset(forecast.data_unknown, 0, DATA_SIZE);
	watch(trial->focus, CHUNK);
	for (at = 0; at < DATA_SIZE; at += CHUNK) {
		if (!seen.stored[at / CHUNK] ||
		    engine_read(engine, GEN_DATA + at, forecast.data + at, CHUNK))
			continue;
		unknown = true;
		for (i = at; i < at + CHUNK; i++)
			forecast.data_unknown[i] = !engine_read(engine, GEN_DATA + i,
								forecast.data + i, 1);
	}
	return unknown;
}

static void take_forecast(struct gen_trial *trial)
{
	struct gen_state *state = &forecast.state;
	u64 known = U64_MAX;
	unsigned int i;

	forecast.undefined_flags = engine_get_regs(engine, &state->regs);
	for (i = 0; i < X86_NR_VECTORS; i++) {
		forecast.vector_known[i] = x86_engine_vector(engine, i, state->vector[i]);
		known &= forecast.vector_known[i];
	}
	for (i = 0; i < X86_NR_OPMASKS; i++) {
		forecast.opmask_known[i] = x86_engine_opmask(engine, i, &state->opmask[i]);
		known &= forecast.opmask_known[i];
	}
	forecast.mxcsr_known = x86_engine_mxcsr(engine, &state->mxcsr);
	trial->x87_exact = engine->vec.held.x87 == VEC_X87_EXACT;
	trial->left_unknown = forecast_data(trial) || ~known || ~forecast.mxcsr_known;
}

static const char *differs(const char *what, u64 number, u64 foreseen, u64 real)
{
	static char text[128];

	snprintf(text, sizeof(text), "%s %#llx: engine %llx, CPU %llx", what, number, foreseen,
		 real);
	return text;
}

static const char *compare_vectors(const struct gen_state *real)
{
	const struct gen_state *ours = &forecast.state;
	unsigned int reg, i;
	u64 words[2];

	for (reg = 0; reg < X86_NR_VECTORS; reg++) {
		if (!memcmp(ours->vector[reg], real->vector[reg], X86_VECTOR_SIZE))
			continue;
		for (i = 0; i < X86_VECTOR_SIZE; i++) {
			if (!(forecast.vector_known[reg] >> i & 1) ||
			    ours->vector[reg][i] == real->vector[reg][i])
				continue;
			memcpy(&words[0], &ours->vector[reg][i & ~7], sizeof(u64));
			memcpy(&words[1], &real->vector[reg][i & ~7], sizeof(u64));
			return differs("vector and byte", reg << 8 | i, words[0], words[1]);
		}
	}
	for (reg = 0; reg < X86_NR_OPMASKS; reg++)
		if ((ours->opmask[reg] ^ real->opmask[reg]) & forecast.opmask_known[reg])
			return differs("opmask", reg, ours->opmask[reg], real->opmask[reg]);
	if ((ours->mxcsr ^ real->mxcsr) & forecast.mxcsr_known)
		return differs("mxcsr", 0, ours->mxcsr, real->mxcsr);
	return NULL;
}

static const char *compare_x87(const struct gen_state *real)
{
	const struct vec_x87 *ours = &engine->vec.x87;
	unsigned int i;

	if (engine->vec.held.x87 != VEC_X87_EXACT)
		return NULL;
	if ((ours->fsw ^ real->fsw) & ~FSW_PENDING & ~(ours->conditions_known ? 0 : X87_CONDITIONS))
		return differs("x87 status", 0, ours->fsw, real->fsw);
	if (ours->in_use != real->x87_in_use)
		return differs("x87 tags", 0, ours->in_use, real->x87_in_use);
	for (i = 0; i < X87_NR_REGS; i++) {
		unsigned int reg = ((real->fsw >> X87_TOP_SHIFT) + i) % X87_NR_REGS;
		struct sf80 value;

		memcpy(&value, real->x87[i], SF80_SIZE);
		if (ours->in_use & BIT(reg) && memcmp(&ours->reg[reg], &value, SF80_SIZE))
			return differs("x87 register", i, ours->reg[reg].sig, value.sig);
	}
	return NULL;
}

static const char *compare(const struct gen_state *real)
{
	const struct engine_regs *regs = &forecast.state.regs;
	size_t i;

	if (regs->ip != real->regs.ip)
		return differs("ip", 0, regs->ip, real->regs.ip);
	for (i = 0; i < X86_NR_GPRS; i++)
		if (regs->gpr[i] != real->regs.gpr[i])
			return differs("register", i, regs->gpr[i], real->regs.gpr[i]);
	if ((regs->flags ^ real->regs.flags) & COMPARED_FLAGS & ~forecast.undefined_flags)
		return differs("flags but", forecast.undefined_flags, regs->flags,
			       real->regs.flags);

	for (i = memcmp(forecast.data, data_alias, DATA_SIZE) ? 0 : DATA_SIZE; i < DATA_SIZE; i++)
		if (forecast.data[i] != data_alias[i] && !forecast.data_unknown[i])
			return differs("memory", GEN_DATA + i, forecast.data[i], data_alias[i]);
	return compare_vectors(real) ?: compare_x87(real);
}

static void plant(const struct gen_trial *trial)
{
	if (trial->planted)
		memcpy((u8 *)trial->start.regs.ip, trial->planted, strlen(trial->planted));
}

/* Intel's CPUs can trap a lock across two lines, and Linux then stalls or kills the thread. */
static bool may_be_punished(void)
{
	return seen.split_lock && __builtin_cpu_is("intel");
}

/* The CPU tries what the engine stopped at, unless that might harm the test. */
static void try_fault(struct gen_trial *trial)
{
	const ZydisDecodedInstruction *info = &trial->insns[0].info;
	static struct gen_state real;

	if (seen.strayed || may_be_punished() || info->meta.branch_type ||
	    info->attributes & ZYDIS_ATTRIB_IS_PRIVILEGED ||
	    (trial->stop != PMU_EXT_STOP_FAULT && trial->stop != PMU_EXT_STOP_PAGE_ABSENT &&
	     trial->stop != PMU_EXT_STOP_PAGE_READONLY))
		return;
	place_code(trial, 1);
	plant(trial);
	gen_native_run(&trial->start.regs, &image, &real);
	trial->cpu_went_on = real.regs.ip != trial->start.regs.ip;
}

const char *gen_trial_run(struct gen_trial *trial)
{
	static struct gen_state real;
	const char *mismatch;
	u64 end, target;
	int number;

	trial->cpu_went_on = false;
	run_engine(engine, trial);
	take_forecast(trial);

	/* An instruction that stopped the engine must have changed nothing. */
	if (!trial->ran) {
		mismatch = compare(&trial->start);
		try_fault(trial);
		return mismatch;
	}

	end = place_code(trial, trial->ran);
	target = forecast.state.regs.ip;
	/* After a branch back into the code, or to the test's own, the CPU would run on. */
	if ((target >= trial->start.regs.ip && target < end) ||
	    (target >= PIE_START && target < USER_END))
		return NULL;
	if (may_be_punished())
		return NULL;
	plant(trial);
	number = gen_native_run(&trial->start.regs, &image, &real);
	if (real.regs.ip != target && number != SIGTRAP)
		return differs("the CPU raised signal", number, target, real.regs.ip);
	return compare(&real);
}

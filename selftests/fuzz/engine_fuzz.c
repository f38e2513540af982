// SPDX-License-Identifier: GPL-2.0
/*
 * Any code, registers and memory. A window that runs freely must equal one that is
 * stepped and observed, which takes the engine's other path for every access; and an
 * instruction that ends a window must have changed nothing. A window on copied lines must
 * go the same way as far as both get, even if some of them are unknown.
 */
#include <assert.h>

#include "selftests/unit/engine/sandbox.h"

#define CODE		0x10000ULL
#define DATA		0x20000ULL
#define ALIAS		0x30000ULL
#define PAGES		2
#define BUDGET		200
#define MAX_BRANCHES	BUDGET
#ifdef SANDBOX_A64
#define NR_GPRS		(ARM64_SP + 1)
#else
#include "arch/x86/lib/core/machine.h"
#define NR_GPRS		X86_NR_GPRS
#endif

struct input {
	u8 code_offset;		/* back from the end of the first page */
	u8 kinds[NR_GPRS];
	u8 values[NR_GPRS][2];
	u8 flags[2];
	u8 modes[3];		/* of the vector registers */
	u8 bytes[];		/* both the code and the data */
};

static u8 *code, *data;
static struct engine *free_running, *stepped;

static u64 register_value(const struct input *input, unsigned int reg)
{
	static const u64 bases[8] = {
		DATA, DATA + ENGINE_PAGE_SIZE - 64, ALIAS, CODE + ENGINE_PAGE_SIZE - 256,
		0, BIT_ULL(31), BIT_ULL(47), BIT_ULL(63),
	};
	s16 value = input->values[reg][0] | input->values[reg][1] << 8;
	u8 kind = input->kinds[reg];

	return bases[kind & 7] + ((u64)value << (kind & 8 ? kind >> 4 << 2 : 0));
}

#ifdef SANDBOX_A64
static void set_own_state(const struct input *input, struct engine_vectors *vectors,
			  struct engine_regs *regs)
{
	/* Every length of vector that Linux offers, and without SVE. */
	u32 size = ARM64_NEON_SIZE << input->modes[0] % 5;

	*vectors = (struct engine_vectors){ data, data + 8, size, input->modes[1] << 22 };
	if (input->modes[2] & 1) {
		vectors->p = NULL;
		vectors->size = ARM64_NEON_SIZE;
		vectors->idle_size = input->modes[2] & 2 ? size : 0;
	}
	regs->flags = (u64)input->flags[0] << 24;
	regs->base[0] = DATA;
}
#else
static void set_own_state(const struct input *input, struct engine_vectors *vectors,
			  struct engine_regs *regs)
{
	vectors->xmm = data;
	vectors->ymm_high = data + 16;
	vectors->opmask = data + 8;
	vectors->mxcsr ^= input->modes[0] | input->modes[1] << 8;
	vectors->fcw ^= input->modes[2];
	regs->flags = 0x202 | ((input->flags[0] | input->flags[1] << 8) & 0xcd5);
	regs->base[X86_FS] = DATA;
	regs->base[X86_GS] = regs->gpr[X86_R15];
}
#endif

static void build_thread(const struct input *input, size_t size, struct sandbox *box,
			 struct engine_regs *regs)
{
	size = min_t(size_t, size, ENGINE_PAGE_SIZE);
	memset(code, 0xcc, PAGES * ENGINE_PAGE_SIZE);
	memcpy(code + ENGINE_PAGE_SIZE - input->code_offset, input->bytes, size);
	memset(data, 0, PAGES * ENGINE_PAGE_SIZE);
	memcpy(data, input->bytes, size);
	memcpy(data + ENGINE_PAGE_SIZE - 64, input->bytes, size);

	sandbox_init(box);
	sandbox_map(box, CODE, code, PAGES, SANDBOX_RW | SANDBOX_RX);
	sandbox_map(box, DATA, data, PAGES, SANDBOX_RW);
	sandbox_map(box, ALIAS, data, 1, SANDBOX_RW);
	sandbox_map(box, ALIAS + ENGINE_PAGE_SIZE, data, 1, SANDBOX_RX);

	for (unsigned int reg = 0; reg < NR_GPRS; reg++)
		regs->gpr[reg] = register_value(input, reg);
	regs->ip = CODE + ENGINE_PAGE_SIZE - input->code_offset;
	set_own_state(input, &box->vectors, regs);
}

static void assert_same_branch(const struct engine_branch *a, const struct engine_branch *b)
{
	assert(a->from == b->from && a->to == b->to && a->insns == b->insns);
	assert(a->len == b->len && a->class == b->class && a->taken == b->taken);
}

static enum pmu_ext_stop step_through(const struct engine_branch_log *log)
{
	struct engine_regs before, after;
	struct engine_branch branch;
	enum pmu_ext_stop stop;
	unsigned int count = 0;
	u64 undefined;

	do {
		undefined = engine_get_regs(stepped, &before);
		stop = engine_step(stepped, &branch);
		if (!stop && branch.class != BRANCH_NONE)
			assert_same_branch(&branch, &log->entries[count++]);
	} while (!stop);
	assert(count == log->count);
	assert(engine_get_regs(stepped, &after) == undefined);
	assert(!memcmp(&before, &after, sizeof(before)));
	return stop;
}

static void assert_same_state(void)
{
	struct engine_regs a, b;

	assert(engine_get_regs(free_running, &a) == engine_get_regs(stepped, &b));
	assert(!memcmp(&a, &b, sizeof(a)));
	assert(engine_insns(stepped) == engine_insns(free_running));
	assert(engine_insns(stepped) <= BUDGET);
	for (unsigned int reg = 0; reg < NR_GPRS; reg++) {
		u8 first[64], second[64];
		bool known = engine_read(free_running, a.gpr[reg], first, sizeof(first));

		assert(known == engine_read(stepped, a.gpr[reg], second, sizeof(second)));
		assert(!known || !memcmp(first, second, sizeof(first)));
	}
}

static void run_both_ways(const struct sandbox *thread, const struct engine_regs *regs)
{
	static struct engine_branch branches[MAX_BRANCHES + 1];
	struct engine_branch_log log = { branches, ARRAY_SIZE(branches), 0, U32_MAX, true };
	static struct sandbox plain, observed;
	enum pmu_ext_stop stop, other;

	plain = *thread;
	observed = *thread;
	observed.host.observe = sandbox_observe;
	engine_start(free_running, &plain.host, regs, BUDGET);
	engine_start(stepped, &observed.host, regs, BUDGET);
	stop = engine_run(free_running, &log);
	other = step_through(&log);
	assert(stop > PMU_EXT_STOP_ENOUGH && stop < PMU_EXT_NR_STOPS);
	/* An update of memory that is both unknown and read-only has two reasons to stop. */
	assert(stop == other || stop == PMU_EXT_STOP_UNKNOWN_VALUE ||
	       stop == PMU_EXT_STOP_PAGE_READONLY);
	assert(plain.lookups <= ENGINE_MAX_PAGES && plain.vector_reads <= 1);
	assert_same_state();
}

#ifndef SANDBOX_A64
/* With wrong values, so that any use of them shows. */
static void make_regs_unknown(u16 which)
{
	stepped->unknown_regs = which & ~BIT(X86_RSP);
	for (unsigned int reg = 0; reg < X86_NR_GPRS; reg++)
		stepped->gpr[reg] ^= stepped->unknown_regs & BIT(reg) ? 0x0101010101010101ULL : 0;
}

/* It runs code that was overwritten, leaves a long copy unknown, and needs more lines. */
static void run_on_copies(const struct sandbox *thread, const struct engine_regs *regs,
			  const u8 *choices)
{
	static struct engine_branch branches[MAX_BRANCHES + 1];
	struct engine_branch_log log = { branches, ARRAY_SIZE(branches) };
	u32 insns = engine_insns(free_running);
	struct sandbox copying = *thread;
	enum pmu_ext_stop stop;
	struct engine_regs a, b;
	u64 undefined;

	sandbox_copy_lines(&copying);
	copying.host.spares_regs = choices[0] & 6;
	copying.unknown_line = DATA;
	copying.unknown = choices[0] & 8 ? 0xf0f0ff00ff0000ffULL : 0;
	/* Only such code is run by whole blocks. */
	if (choices[0] & 1)
		copying.regions[0].rights = SANDBOX_RX;
	engine_start(stepped, &copying.host, regs, BUDGET);
	if (copying.host.spares_regs)
		make_regs_unknown(choices[1] * choices[2]);
	engine_pause_at(stepped, insns);
	stop = engine_run(stepped, &log);
	if (engine_insns(stepped) < insns) {
		assert(stop == PMU_EXT_STOP_UNKNOWN_VALUE || stop == PMU_EXT_STOP_STORES_FULL ||
		       stop == PMU_EXT_STOP_CODE_STORE ||
		       (stop == PMU_EXT_STOP_PAGE_READONLY && (choices[0] & 1)));
		return;
	}
	undefined = engine_get_regs(free_running, &a);
	assert(!(undefined & ~engine_get_regs(stepped, &b)));
	assert(a.ip == b.ip && !((a.flags ^ b.flags) & ~engine_get_regs(stepped, &b)));
	for (unsigned int reg = 0; reg < X86_NR_GPRS; reg++) {
		u64 first, second;

		if (stepped->unknown_regs & BIT(reg))
			continue;
		assert(a.gpr[reg] == b.gpr[reg]);
		assert(!engine_read(free_running, a.gpr[reg], &first, sizeof(first)) ||
		       !engine_read(stepped, a.gpr[reg], &second, sizeof(second)) ||
		       first == second);
	}
}
#endif

int LLVMFuzzerTestOneInput(const u8 *bytes, size_t size);

int LLVMFuzzerTestOneInput(const u8 *bytes, size_t size)
{
	static u8 code_before[PAGES * ENGINE_PAGE_SIZE], data_before[PAGES * ENGINE_PAGE_SIZE];
	struct engine_regs regs;
	struct sandbox box;

	if (size < sizeof(struct input))
		return -1;
	/* The engines live on, as in the module, so their caches hold other inputs' code. */
	if (!code) {
		code = malloc(sizeof(code_before));
		data = malloc(sizeof(data_before));
		free_running = sandbox_new_engine();
		stepped = sandbox_new_engine();
	}
	build_thread((const struct input *)bytes, size - sizeof(struct input), &box, &regs);
	memcpy(code_before, code, sizeof(code_before));
	memcpy(data_before, data, sizeof(data_before));
	run_both_ways(&box, &regs);
#ifndef SANDBOX_A64
	run_on_copies(&box, &regs, ((const struct input *)bytes)->modes);
#endif
	assert(!memcmp(code, code_before, sizeof(code_before)));
	assert(!memcmp(data, data_before, sizeof(data_before)));
	return 0;
}

// SPDX-License-Identifier: GPL-2.0
/*
 * How much longer than a plain loop a window can be made to take, at the same budget.
 *
 * The module runs a window with interrupts off, on code that any user chooses. This tries
 * random instructions of every extension, in a loop and as code that runs only once.
 */
#include <Zydis/Zydis.h>
#include <stdio.h>
#include <time.h>

#include "arch/x86/lib/core/machine.h"
#include "selftests/unit/engine/sandbox.h"

#define BUDGET		16384
#define SEARCH_BUDGET	512
#define CANDIDATES	300000
#define REPEATS		5
#define SHOWN		5

#define CODE		0x100000ULL
#define CODE_PAGES	64
#define DATA		0x10000000ULL
#define DATA_PAGES	16
#define BLOCK		64
#define JMP_LEN		5

struct candidate {
	u8 bytes[X86_MAX_INSN_LEN];
	u8 len;
	u32 mxcsr;
	const char *name;
	double ns;
};

static u8 code[CODE_PAGES * ENGINE_PAGE_SIZE], data[DATA_PAGES * ENGINE_PAGE_SIZE];
static struct engine *engine;
static struct sandbox box;

static double cpu_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
	return (double)now.tv_sec * 1e9 + (double)now.tv_nsec;
}

static double time_window(u32 budget, int repeats)
{
	struct engine_regs regs = { .ip = CODE, .flags = 0x202 };
	double best = 1e18;

	for (int reg = 0; reg < X86_NR_GPRS; reg++)
		regs.gpr[reg] = DATA + sizeof(data) / 2;
	while (repeats--) {
		struct engine_branch branch;
		struct engine_branch_log log = { .entries = &branch, .capacity = 1 };
		double start = cpu_ns(), took;

		engine_start(engine, &box.host, &regs, budget);
		engine_run(engine, &log);
		took = cpu_ns() - start;
		best = took < best ? took : best;
	}
	return best;
}

static void jump_back_from(size_t offset)
{
	s32 distance = -(s32)(offset + JMP_LEN);

	code[offset] = 0xe9;
	memcpy(&code[offset + 1], &distance, sizeof(distance));
}

static double time_loop(const struct candidate *insn, u32 budget, int repeats)
{
	size_t end = 0;

	for (int i = 0; i < 16; i++, end += insn->len)
		memcpy(&code[end], insn->bytes, insn->len);
	jump_back_from(end);
	box.vectors.mxcsr = insn->mxcsr;
	return time_window(budget, repeats);
}

/* Each block's taken branch skips bytes that are tempting, and slow, to translate. */
static double time_skipping(u8 opcode)
{
	static const u8 fillers[] = { 0xa4, 0xa6, 0xaa, 0xac, 0xae, 0xf5, 0xf8, 0xf9, 0xfc, 0x91 };
	size_t end = sizeof(code) - BLOCK;

	for (size_t i = 0; i < end; i++)
		code[i] = fillers[random() % ARRAY_SIZE(fillers)];
	for (size_t i = 0; i < end; i += BLOCK) {
		code[i] = opcode;
		code[i + 1] = BLOCK - 2;
	}
	jump_back_from(end);
	return time_window(BUDGET, REPEATS);
}

/* No two alike, so that each is decoded in full: vpaddd with every register and offset. */
static double time_cold_code(void)
{
	size_t end;

	for (end = 0; end < sizeof(code) - BLOCK; end += 7) {
		const u8 insn[] = {
			0x62, 0xf1, 0x05 | (random() & 0x78), 0x48, 0xfe, 0x43 | (random() & 0x38),
			random(),
		};

		memcpy(&code[end], insn, sizeof(insn));
	}
	jump_back_from(end);
	return time_window(BUDGET, REPEATS);
}

/* Noise is seldom an instruction of the larger maps, so each opening is given its turn. */
static void draw(struct candidate *insn)
{
	static const u8 prefixes[] = { 0x66, 0xf2, 0xf3, 0x48 };
	u8 *at = insn->bytes;

	for (size_t i = 0; i < sizeof(insn->bytes); i++)
		at[i] = random();
	/* With its other exceptions unmasked, floating point is never left unknown. */
	insn->mxcsr = random() % 2 ? 0x1f80 : 0x1d80;
	switch (random() % 4) {
	case 0:
		at[0] = 0x62;
		at[1] = (at[1] & 0xf0) | (1 + random() % 3);
		at[2] |= random() % 2 ? 0x7c : 0x04;
		at[3] = (at[3] & 0x07) | 0x48;
		break;
	case 1:
		at[0] = 0xc4;
		at[1] = (at[1] & 0xe0) | (1 + random() % 3);
		at[2] |= random() % 2 ? 0x78 : 0;
		break;
	case 2:
		at[0] = prefixes[random() % ARRAY_SIZE(prefixes)];
		at[1] = 0x0f;
		at[2] = random() % 2 ? at[2] : 0x38 + 2 * (random() % 2);
		break;
	}
}

static int slowest_first(const void *a, const void *b)
{
	const struct candidate *x = a, *y = b;

	return (x->ns < y->ns) - (x->ns > y->ns);
}

/* Leaves the slowest form of each mnemonic, slowest first. */
static void search(struct candidate *slowest, size_t count)
{
	ZydisDecodedInstruction decoded;
	ZydisDecoder decoder;

	ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
	for (int i = 0; i < CANDIDATES; i++) {
		struct candidate insn, *rival;

		draw(&insn);
		if (ZYAN_FAILED(ZydisDecoderDecodeInstruction(&decoder, NULL, insn.bytes,
							      sizeof(insn.bytes), &decoded)))
			continue;
		insn.len = decoded.length;
		insn.name = ZydisMnemonicGetString(decoded.mnemonic);
		rival = &slowest[decoded.mnemonic];
		if (time_loop(&insn, SEARCH_BUDGET, 1) <= rival->ns)
			continue;
		insn.ns = time_loop(&insn, SEARCH_BUDGET, REPEATS);
		if (insn.ns > rival->ns)
			*rival = insn;
	}
	for (size_t i = 0; i < count; i++)
		slowest[i].ns = slowest[i].len ? time_loop(&slowest[i], BUDGET, REPEATS) : 0;
	qsort(slowest, count, sizeof(*slowest), slowest_first);
}

static void make_thread(void)
{
	struct engine_vectors *vectors = &box.vectors;

	engine = sandbox_new_engine();
	/* The engine runs no vector instruction itself, so the host need not have them. */
	engine->cpu = (struct x86_cpu){ .isa = U64_MAX, .xcr0 = 0xe7 };
	x86_vec_init(&engine->vec, &engine->cpu);
	for (size_t i = 0; i < sizeof(data); i++)
		data[i] = 1 + random() % 0x7e;
	sandbox_init(&box);
	sandbox_map(&box, CODE, code, CODE_PAGES, SANDBOX_RX);
	sandbox_map(&box, DATA, data, DATA_PAGES, SANDBOX_RW);
	vectors->xmm = data;
	vectors->ymm_high = data + 0x100;
	vectors->opmask = data + 0x200;
	vectors->zmm_high = data + 0x400;
	vectors->zmm_16_31 = data + 0x800;
	vectors->x87 = data + 0xc00;
	vectors->x87_in_use = 0xff;
}

static void show(const char *name, double ns, double plain)
{
	printf("%-24s %8.2f %8.1f\n", name, ns / 1e6, ns / plain);
}

int main(void)
{
	static struct candidate slowest[ZYDIS_MNEMONIC_MAX_VALUE + 1];
	const struct candidate add = { .bytes = { 0x48, 0x01, 0xd8 }, .len = 3 };
	double plain;

	make_thread();
	search(slowest, ARRAY_SIZE(slowest));
	plain = time_loop(&add, BUDGET, REPEATS);
	printf("Windows with a budget of %d\n%-24s %8s %8s\n", BUDGET, "Code", "ms", "Ratio");
	show("add", plain, plain);
	show("jmp over slow code", time_skipping(0xeb), plain);
	show("loop over slow code", time_skipping(0xe2), plain);
	show("no instruction twice", time_cold_code(), plain);
	for (int i = 0; i < SHOWN; i++)
		show(slowest[i].name, slowest[i].ns, plain);
	return 0;
}

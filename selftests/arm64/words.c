// SPDX-License-Identifier: GPL-2.0
/*
 * Usage: words [COUNT]
 *
 * Runs words in the A64 engine, one by one, on any machine: those of standard input, or
 * COUNT random ones. Half of these lie within two bits of a row, where a decoder would err.
 *
 * Each gets a line: the word; "ran" or why it did not; whether what it did is what pmu-user
 * validate makes of it, as "agreed" or "disputed"; and the names of its row.
 */
#include <stdio.h>
#include <stdlib.h>

#include "arch/arm64/lib/core/machine.h"
#include "kmod/lib/mix.h"
#include "kmod/lib/stop.h"
#include "user/lib/isa/disasm.h"

#define CODE	0x40000000ULL

static u32 code[ENGINE_PAGE_SIZE / sizeof(u32)];
static u8 ones[ARM64_NR_VECTORS * A64_MAX_VECTOR], zeros[ENGINE_PAGE_SIZE];
static struct engine_access touched;
static struct engine *engine;
static u64 seed = 1;

static enum pmu_ext_stop map_page(struct engine_host *host, u64 addr, enum engine_page_right right,
				  struct engine_page *page)
{
	*page = (struct engine_page){ addr == CODE ? (u8 *)code : zeros, right };
	return PMU_EXT_STOP_NONE;
}

static bool vector_state(struct engine_host *host, struct engine_vectors *state)
{
	*state = (struct engine_vectors){ ones, ones, 32 };
	return true;
}

static void observe(struct engine_host *host, const struct engine_access *access)
{
	if (!touched.width)
		touched = *access;
}

static bool same_branch(const struct insn *insn, const struct engine_branch *branch)
{
	static const u8 classes[NR_BRANCH_CLASSES] = {
		[BRANCH_NONE] = INSN_PLAIN, [BRANCH_JCC] = INSN_COND, [BRANCH_JMP] = INSN_JUMP,
		[BRANCH_IND_JMP] = INSN_IND_JUMP, [BRANCH_CALL] = INSN_CALL,
		[BRANCH_ZERO_CALL] = INSN_ZERO_CALL, [BRANCH_IND_CALL] = INSN_IND_CALL,
		[BRANCH_RET] = INSN_RETURN,
	};
	bool direct = branch->taken && (BIT(insn->class) & INSN_DIRECT);

	return insn->class == INSN_UNKNOWN || (insn->class == classes[branch->class] &&
					       (!direct || branch->to == insn_target(insn, CODE)));
}

static bool same_access(const struct insn_accesses *accesses)
{
	const struct insn_access *operand = accesses->operands;

	/* The engine passes over a prefetch, which is partial. */
	if (accesses->unknown || !touched.width)
		return !accesses->count || operand->partial;
	if (!accesses->count || accesses->locked != touched.locked ||
	    operand->load != touched.load || operand->store != touched.store)
		return false;
	if (operand->partial)
		return !operand->addr_known || touched.addr - operand->addr < operand->width;
	return operand->addr_known && operand->addr == touched.addr &&
	       operand->width == touched.width;
}

static bool is_agreed(const struct engine_regs *regs, const struct engine_branch *branch)
{
	const struct insn_bytes bytes = { (u8 *)code, sizeof(*code), PERF_ARCH_ARM64 };
	const struct insn_state state = { CODE, { PERF_SAMPLE_REGS_ABI_64, U32_MAX, regs->gpr } };
	struct insn insn = disasm_insn(&bytes);
	struct insn_accesses accesses;

	disasm_accesses(&bytes, &state, &accesses);
	return same_branch(&insn, branch) && same_access(&accesses);
}

static void run(u32 word)
{
	static struct engine_host host = { .map_page = map_page, .vector_state = vector_state };
	struct engine_regs regs = { .ip = CODE };
	int row = a64_decode(&engine->decoder, word);
	struct engine_branch branch;
	enum pmu_ext_stop stop;

	/* Aligned, in user space, and tagged. */
	for (unsigned int reg = 0; reg < ARRAY_SIZE(regs.gpr); reg++)
		regs.gpr[reg] = mix64(seed++) & 0xff0000fffffff000;
	code[0] = word;
	touched.width = 0;
	host.observe = observe;
	engine_start(engine, &host, &regs, 1);
	stop = engine_step(engine, &branch);
	printf("%08x\t%s\t%s\t%s\n", word, stop ? stop_name(stop) : "ran",
	       stop || is_agreed(&regs, &branch) ? "agreed" : "disputed",
	       row < 0 ? "" : a64_encodings[row].names);
}

static u32 draw_word(void)
{
	u64 bits = mix64(seed++), choice = mix64(seed++);
	const struct a64_row *row = &engine->decoder.rows[(choice >> 32) % a64_nr_encodings];
	u32 flips = (choice >> 1 & 1) << (choice >> 8 & 31) ^
		    (choice >> 2 & 1) << (choice >> 16 & 31);

	return choice & 1 ? bits : (row->value | (bits & ~row->mask)) ^ flips;
}

int main(int argc, char **argv)
{
	char line[16];

	memset(ones, 0xff, sizeof(ones));
	engine = memset(aligned_alloc(64, engine_size()), 0, engine_size());
	engine_init(engine);
	for (long count = argc > 1 ? strtol(argv[1], NULL, 0) : 0; count > 0; count--)
		run(draw_word());
	while (argc == 1 && fgets(line, sizeof(line), stdin))
		run(strtoul(line, NULL, 16));
	return 0;
}

/* SPDX-License-Identifier: GPL-2.0 */
/* One trial: the same code and state, in the engine and on the real CPU. */
#ifndef SELFTESTS_UNIT_GEN_TRIAL_H
#define SELFTESTS_UNIT_GEN_TRIAL_H

#include "gen_form.h"
#include "gen_native.h"

/* Low, so that 32-bit addresses reach it. Each part has unmapped pages around it. */
#define GEN_ARENA	0x20000000ULL
#define GEN_CODE	(GEN_ARENA + ENGINE_PAGE_SIZE)		/* two pages */
#define GEN_DATA	(GEN_ARENA + 4 * ENGINE_PAGE_SIZE)		/* two, writable */
#define GEN_READ_ONLY	(GEN_DATA + 2 * ENGINE_PAGE_SIZE)		/* one */
#define GEN_DATA_END	(GEN_READ_ONLY + ENGINE_PAGE_SIZE)
#define GEN_ARENA_END	(GEN_DATA_END + ENGINE_PAGE_SIZE)

#define GEN_MAX_INSNS	8

struct gen_trial {
	struct gen_insn insns[GEN_MAX_INSNS];
	unsigned int count;
	struct gen_state start;
	u64 initial;		/* XSAVE components to leave in their initial state */
	u64 focus;		/* where the memory operand is */
	/* Hide some of the operands' bytes from the engine, as unknown. */
	bool doubt;
	/* For planted faults: the CPU runs this in place of the first instruction. */
	const char *planted;

	/* What came of it. */
	unsigned int ran;
	enum pmu_ext_stop stop;
	bool left_unknown;
	bool x87_exact;		/* the engine used the x87 stack, and still knows it */
	bool cpu_went_on;	/* where the engine foresaw a fault in the first instruction */
	bool read_vectors;	/* the engine asked for the thread's */
};

/* False on a CPU without XSAVE. */
bool gen_trial_init(void);

/* Fill the data pages with random bytes. */
void gen_trial_scramble(void);

/* Give the instructions in @trial random operands, and aim their addresses at the arena. */
void gen_trial_prepare(struct gen_trial *trial);

/* Returns NULL, or how the engine and the CPU disagree. */
const char *gen_trial_run(struct gen_trial *trial);

/* Whether the engine would run @insn on a CPU with every extension. */
bool gen_runs_elsewhere(struct gen_trial *trial);

/* Print the code and its operands as TAP comments. */
void gen_trial_print(const struct gen_trial *trial);

/* Set bytes of the data pages, the read-only one too. What lies outside is dropped. */
void gen_poke(u64 addr, const u8 *bytes, size_t size);

/* The segment bases that the CPU runs with. */
void gen_segment_bases(struct engine_regs *regs);

/* The number of a vector register, or -1. */
int gen_vector_number(ZydisRegister reg);

#endif /* SELFTESTS_UNIT_GEN_TRIAL_H */

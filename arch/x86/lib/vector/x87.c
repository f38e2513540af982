// SPDX-License-Identifier: GPL-2.0
/*
 * x87. Once vec_x87.c has lost the register stack and the status word, they are
 * unknown, and so is what is stored from them. While every exception is masked,
 * none of these instructions can trap except on its memory operand.
 */
#include "arch/x86/lib/vector/vec.h"

#define OPCODE_FWAIT	0x9b
#define FCW_MASKS	0x003f
#define FCW_WRITABLE	0x1f3f
#define FCW_ALWAYS_SET	0x0040
#define FSW_PENDING	0x0080

#define OPERAND_SIZE	0x0f
#define STORES		0x10
#define CONTROL_WORD	0x20

/* By opcode and ModRM.reg: the size of the memory operand, and what becomes of it. */
static const u8 memory_forms[8][8] = {
	{ 4, 4, 4, 4, 4, 4, 4, 4 },
	{ 4, 0, STORES | 4, STORES | 4, 0, CONTROL_WORD | 2, 0, CONTROL_WORD | STORES | 2 },
	{ 4, 4, 4, 4, 4, 4, 4, 4 },
	{ 4, STORES | 4, STORES | 4, STORES | 4, 0, 10, 0, STORES | 10 },
	{ 8, 8, 8, 8, 8, 8, 8, 8 },
	{ 8, STORES | 8, STORES | 8, STORES | 8, 0, 0, 0, STORES | 2 },
	{ 2, 2, 2, 2, 2, 2, 2, 2 },
	{ 2, STORES | 2, STORES | 2, STORES | 2, 10, 8, STORES | 10, STORES | 8 },
};

/* By opcode: a bit for each ModRM from c0 up that is a documented instruction. */
static const u64 register_forms[8] = {
	0xffffffffffffffffULL, 0xffff7f330001ffffULL, 0x00000200ffffffffULL, 0x00ffff04ffffffffULL,
	0xffffffff0000ffffULL, 0x0000ffffffff00ffULL, 0xffffffff0200ffffULL, 0x00ffff01000000ffULL,
};

static unsigned int memory_form(const struct x86_insn *insn)
{
	return memory_forms[insn->opcode & 7][insn->modrm >> 3 & 7];
}

bool x86_x87_exists(const struct x86_insn *insn)
{
	if (insn->opcode == OPCODE_FWAIT)
		return true;
	if (insn->flags & X86_INSN_MEM)
		return memory_form(insn);
	return register_forms[insn->opcode & 7] >> (insn->modrm & 63) & 1;
}

/* fcomi and its kin, and fnstsw ax. */
static bool writes_integer_state(const struct x86_insn *insn)
{
	return (insn->opcode == 0xdb && insn->modrm >= 0xe8) ||
	       (insn->opcode == 0xdf && insn->modrm >= 0xe0);
}

static enum pmu_ext_stop move_control_word(struct engine *engine, u64 addr, bool stores,
					   struct engine_vectors *state)
{
	enum pmu_ext_stop stop;
	u64 value;

	if (stores)
		return memory_store(&engine->memory, addr, 2, MEMORY_STORE, state->fcw);
	stop = memory_load(&engine->memory, addr, 2, MEMORY_LOAD, &value);
	if (!stop)
		state->fcw = (value & FCW_WRITABLE) | FCW_ALWAYS_SET;
	return stop;
}

enum pmu_ext_stop x86_run_x87(struct engine *engine, const struct x86_insn *insn)
{
	struct engine_vectors *state = x86_thread_vectors(engine);
	unsigned int form = insn->flags & X86_INSN_MEM ? memory_form(insn) : 0;
	u64 addr = x86_address(engine, insn), unknown;
	u8 bytes[OPERAND_SIZE] = {};
	enum pmu_ext_stop stop;

	if (!state || (~state->fcw & FCW_MASKS) || (state->fsw & FSW_PENDING))
		return PMU_EXT_STOP_UNKNOWN_VALUE;
	if (vec_x87_execute(engine, insn, state, &stop))
		return stop;
	if (!form)
		return writes_integer_state(insn) ? PMU_EXT_STOP_UNKNOWN_VALUE : PMU_EXT_STOP_NONE;
	if (form & CONTROL_WORD)
		return move_control_word(engine, addr, form & STORES, state);
	if (form & STORES)
		return memory_store_bytes(&engine->memory, addr, bytes, form & OPERAND_SIZE,
					  U64_MAX, U64_MAX);
	return memory_load_bytes(&engine->memory, addr, bytes, form & OPERAND_SIZE, U64_MAX,
				 &unknown);
}

// SPDX-License-Identifier: GPL-2.0
/* Turns the common instructions into uops. */
#include "arch/x86/lib/core/flags.h"
#include "arch/x86/lib/run/uop.h"

#define MOVES	(X86_UOP_ALU | X86_UOP_KEEP_FLAGS)

static bool is_high_byte(const struct x86_insn *insn, unsigned int reg, unsigned int size)
{
	return size == 1 && !(insn->flags & X86_INSN_REX) && (reg & ~3) == 4;
}

static bool has_high_byte(const struct x86_insn *insn)
{
	return (!(insn->flags & X86_INSN_MEM) && is_high_byte(insn, insn->rm, insn->rm_size)) ||
	       (!(insn->flags & X86_INSN_IMM) && is_high_byte(insn, insn->reg, insn->size));
}

/* y is the r/m operand. */
static void take_rm(const struct x86_insn *insn, struct x86_uop *uop)
{
	bool mem = insn->flags & X86_INSN_MEM;

	uop->kind |= mem * X86_UOP_LOAD;
	uop->base = choose(mem, uop->base, insn->rm);
}

static void take_stack(struct x86_uop *uop, unsigned int kind)
{
	bool push = kind == X86_UOP_STORE;

	uop->kind |= kind;
	uop->base = X86_RSP;
	uop->disp = push ? -8 : 0;
	uop->stack = push ? -8 : 8;
}

/* reg = reg OP r/m */
static void to_reg(const struct x86_insn *insn, struct x86_uop *uop)
{
	take_rm(insn, uop);
	uop->reg = insn->reg;
	uop->dst = insn->reg;
}

/* r/m = r/m OP (reg + imm) */
static void to_rm(const struct x86_insn *insn, struct x86_uop *uop, unsigned int reg, s32 imm)
{
	if (insn->flags & X86_INSN_MEM) {
		uop->kind |= X86_UOP_LOAD | X86_UOP_STORE | X86_UOP_SWAP;
		uop->reg = reg;
		uop->imm = imm;
	} else {
		uop->reg = insn->rm;
		uop->dst = insn->rm;
		uop->base = reg;
		uop->disp = imm;
	}
}

static void binary(const struct x86_insn *insn, struct x86_uop *uop, enum x86_alu alu)
{
	uop->alu = alu;
	if (insn->flags & X86_INSN_TO_REG)
		to_reg(insn, uop);
	else
		to_rm(insn, uop, insn->flags & X86_INSN_IMM ? X86_REG_ZERO : insn->reg, insn->imm);
}

static void compare(const struct x86_insn *insn, struct x86_uop *uop, enum x86_alu alu)
{
	binary(insn, uop, alu);
	uop->kind &= ~X86_UOP_STORE;
	uop->dst = X86_REG_SINK;
}

static void plain_access(struct x86_uop *uop, unsigned int kind)
{
	uop->kind = kind;
	uop->stack = 0;
}

static void move(const struct x86_insn *insn, struct x86_uop *uop)
{
	uop->kind = MOVES;
	binary(insn, uop, X86_ALU_Y);
	if (uop->kind & X86_UOP_STORE)
		plain_access(uop, X86_UOP_STORE);
	else if ((uop->kind & X86_UOP_LOAD) && insn->size >= 4)
		plain_access(uop, X86_UOP_LOAD);
}

static void widen(const struct x86_insn *insn, struct x86_uop *uop)
{
	uop->kind = MOVES;
	take_rm(insn, uop);
	uop->dst = insn->reg;
	uop->unused_bits = 64 - insn->rm_size * 8;
	if (insn->op == X86_OP_MOVSX)
		uop->alu = insn->size == 8 ? X86_ALU_SIGNED_TO_64 : X86_ALU_SIGNED_TO_32;
	else if (uop->kind & X86_UOP_LOAD)
		plain_access(uop, X86_UOP_LOAD);
}

static void shift(const struct x86_insn *insn, struct x86_uop *uop)
{
	uop->alu = X86_ALU_SHL + insn->op - X86_OP_SHL;
	if (insn->flags & X86_INSN_BY_CL)
		to_rm(insn, uop, X86_RCX, 0);
	else
		to_rm(insn, uop, X86_REG_ZERO, insn->flags & X86_INSN_IMM ? insn->imm : 1);
}

static bool translate_arith(const struct x86_insn *insn, struct x86_uop *uop)
{
	if (insn->op <= X86_OP_XOR) {
		binary(insn, uop, X86_ALU_ADD + insn->op - X86_OP_ADD);
	} else if (insn->op <= X86_OP_TEST) {
		compare(insn, uop, insn->op == X86_OP_CMP ? X86_ALU_SUB : X86_ALU_AND);
	} else if (insn->op >= X86_OP_SHL && insn->op <= X86_OP_SAR) {
		shift(insn, uop);
	} else if (insn->op == X86_OP_IMUL) {
		binary(insn, uop, X86_ALU_IMUL);
		if (insn->flags & X86_INSN_IMM) {
			uop->reg = X86_REG_ZERO;
			uop->imm = insn->imm;
		}
	} else if (insn->op == X86_OP_NOT) {
		uop->kind = MOVES;
		uop->alu = X86_ALU_XOR;
		to_rm(insn, uop, X86_REG_ZERO, -1);
	} else if (insn->op == X86_OP_NEG && !(insn->flags & X86_INSN_MEM)) {
		uop->alu = X86_ALU_SUB;
		uop->base = insn->rm;
		uop->dst = insn->rm;
	} else {
		return false;
	}
	return true;
}

static bool translate_move(const struct x86_insn *insn, struct x86_uop *uop)
{
	uop->kind = MOVES;
	switch (insn->op) {
	case X86_OP_NOP:
		return true;
	case X86_OP_LEA:
		uop->dst = insn->reg;
		return insn->segment == X86_REG_ZERO;
	case X86_OP_MOVZX:
	case X86_OP_MOVSX:
		widen(insn, uop);
		return insn->size >= 4 && insn->size > insn->rm_size;
	case X86_OP_MOV_IMM64:
		uop->alu = X86_ALU_IMM64;
		uop->dst = insn->rm;
		uop->imm = insn->imm;
		return true;
	case X86_OP_CMOV:
		binary(insn, uop, X86_ALU_CMOV + insn->opcode % 16);
		return true;
	case X86_OP_SETCC:
		uop->alu = X86_ALU_SETCC + insn->opcode % 16;
		if (insn->flags & X86_INSN_MEM)
			uop->kind |= X86_UOP_STORE;
		else
			uop->dst = insn->rm;
		return true;
	case X86_OP_CBW:
		uop->alu = X86_ALU_SIGNED_TO_64;
		uop->unused_bits = 32;
		uop->base = X86_RAX;
		uop->dst = X86_RAX;
		return insn->size == 8;
	default:
		return false;
	}
}

static bool translate_stack(const struct x86_insn *insn, struct x86_uop *uop)
{
	uop->kind = 0;
	if (insn->flags & X86_INSN_MEM)
		return false;
	if (insn->op == X86_OP_POP) {
		take_stack(uop, X86_UOP_LOAD);
		uop->dst = insn->rm;
		return true;
	}
	take_stack(uop, X86_UOP_STORE);
	uop->reg = insn->flags & X86_INSN_IMM ? X86_REG_ZERO : insn->rm;
	uop->imm = insn->imm;
	return insn->op == X86_OP_PUSH;
}

static bool translate_branch(const struct x86_insn *insn, struct x86_uop *uop)
{
	enum x86_op op = insn->op;

	uop->kind = X86_UOP_BRANCH | (op == X86_OP_JCC) * X86_UOP_CONDITIONAL |
		    (op == X86_OP_CALL || op == X86_OP_IND_CALL) * X86_UOP_STORE;
	/* Whether a call goes to the next instruction is no part of its shape. */
	uop->alu = op == X86_OP_CALL ? BRANCH_CALL : x86_insn_class(insn);
	if (op == X86_OP_JCC)
		uop->alu = insn->opcode % 16;
	if (op == X86_OP_RET) {
		uop->kind |= X86_UOP_LOAD;
		uop->base = X86_RSP;
		return !insn->imm;
	}
	if (insn->flags & X86_INSN_READS) {
		take_rm(insn, uop);
	} else {
		uop->base = X86_REG_IP;
		uop->disp = insn->imm;
	}
	return op != X86_OP_LOOP;
}

/* A segment base takes the place of a register that the address does not use. */
static bool fold_segment(const struct x86_insn *insn, struct x86_uop *uop)
{
	if (!(insn->flags & X86_INSN_MEM))
		return true;
	uop->index = insn->segment;
	uop->scale = 0;
	return insn->index == X86_REG_ZERO;
}

static void prepare(const struct x86_insn *insn, struct x86_uop *uop)
{
	uop->disp = insn->disp;
	uop->imm = 0;
	uop->kind = X86_UOP_ALU;
	uop->alu = X86_ALU_Y;
	uop->unused_bits = 64 - insn->size * 8;
	uop->dst = X86_REG_SINK;
	uop->reg = X86_REG_ZERO;
	uop->base = insn->base;
	uop->index = insn->index;
	uop->scale = insn->scale;
	uop->start = 0;
}

static bool translate(const struct x86_insn *insn, struct x86_uop *uop)
{
	if (unlikely((insn->flags & (X86_INSN_LOCK | X86_INSN_ADDR32)) | has_high_byte(insn)))
		return false;
	if (unlikely(insn->segment != X86_REG_ZERO) && !fold_segment(insn, uop))
		return false;

	if (insn->op == X86_OP_MOV) {
		move(insn, uop);
		return true;
	}
	if (insn->op >= X86_OP_FIRST_ARITH)
		return translate_arith(insn, uop);
	if (insn->op >= X86_OP_FIRST_MOVE)
		return translate_move(insn, uop);
	if (insn->op < X86_OP_FIRST_CONTROL || insn->size != 8)
		return false;
	return insn->op <= X86_OP_RET ? translate_branch(insn, uop) : translate_stack(insn, uop);
}

bool x86_uop_translate(const struct x86_insn *insn, struct x86_uop *uop)
{
	prepare(insn, uop);
	if (!translate(insn, uop) || (uop->base == X86_REG_IP && uop->disp > X86_UOP_MAX_DISP))
		return false;
	if (insn->size < 4 && uop->dst != X86_REG_SINK)
		uop->kind |= X86_UOP_MERGE;
	if (uop->kind == MOVES && uop->alu == X86_ALU_Y)
		uop->kind |= X86_UOP_JUST_Y;
	return true;
}

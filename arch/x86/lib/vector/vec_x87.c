// SPDX-License-Identifier: GPL-2.0
/*
 * The x87 instructions that steer 64-bit programs: long double arithmetic,
 * compares and casts, and fmod(). The first other instruction, unknown operand
 * or number that is not ordinary loses the stack, and x87.c takes over.
 */
#include "arch/x86/lib/vector/vec.h"

#define OPCODE_FWAIT	0x9b
#define X87_C0		0x0100U
#define X87_C1		0x0200U
#define X87_C2		0x0400U
#define X87_C3		0x4000U
#define X87_INEXACT	0x0020U
#define IMAGE_REG_SIZE	16

/* An instruction's opcode, with all of its ModRM or with just the digit in it. */
#define EXACTLY(opcode, modrm)	((opcode) << 8 | (modrm))
#define GROUP(opcode, digit)	((opcode) << 8 | (digit))

/* The digit of an arithmetic instruction. */
enum { FADD, FMUL, FCOM, FCOMP, FSUB, FSUBR, FDIV, FDIVR };

struct step {
	struct engine *engine;
	const struct x86_insn *insn;
	struct vec_x87 x87;	/* a copy, as the instruction may yet stop */
	struct sf80_env env;
	enum pmu_ext_stop stop;
	unsigned int digit;
	bool finished;		/* even if the stack is lost, nothing is left for the caller */
};

static unsigned int physical(const struct vec_x87 *x87, unsigned int i)
{
	return ((x87->fsw >> X87_TOP_SHIFT) + i) % X87_NR_REGS;
}

static struct sf80 get(struct step *s, unsigned int i)
{
	s->env.gave_up |= !(s->x87.in_use & BIT(physical(&s->x87, i)));
	return s->x87.reg[physical(&s->x87, i)];
}

static void put(struct step *s, unsigned int i, struct sf80 value)
{
	s->x87.in_use |= BIT(physical(&s->x87, i));
	s->x87.reg[physical(&s->x87, i)] = value;
}

static void move_top(struct step *s, unsigned int i)
{
	s->x87.fsw = (s->x87.fsw & ~X87_TOP) | physical(&s->x87, i) << X87_TOP_SHIFT;
}

static void push(struct step *s, struct sf80 value)
{
	move_top(s, X87_NR_REGS - 1);
	s->env.gave_up |= s->x87.in_use >> physical(&s->x87, 0) & 1;
	put(s, 0, value);
}

static void pop(struct step *s, unsigned int count)
{
	for (; count; count--) {
		s->x87.in_use &= ~BIT(physical(&s->x87, 0));
		move_top(s, 1);
	}
}

static void set_conditions(struct step *s, unsigned int conditions)
{
	s->x87.fsw = (s->x87.fsw & ~X87_CONDITIONS) | conditions;
	s->x87.conditions_known = true;
}

static void compare(struct step *s, struct sf80 other, unsigned int pops)
{
	enum sf_relation relation = sf80_fcom(&s->env, get(s, 0), other);

	set_conditions(s, (relation == SF_LESS ? X87_C0 : 0) | (relation == SF_EQUAL ? X87_C3 : 0));
	pop(s, pops);
}

static void compare_to_flags(struct step *s, unsigned int i, unsigned int pops)
{
	enum sf_relation relation = sf80_fcom(&s->env, get(s, 0), get(s, i));

	if (!s->env.gave_up)
		x86_flags_set(&s->engine->flags, (relation == SF_LESS ? X86_CF : 0) |
			      (relation == SF_EQUAL ? X86_ZF : 0), 0);
	pop(s, pops);
}

static struct sf80 negated(struct sf80 x)
{
	x.sign_exp ^= SF80_SIGN;
	return x;
}

/* Combine the top of the stack with @other, into register @dest. */
static void calculate(struct step *s, struct sf80 other, unsigned int dest)
{
	struct sf80 a = get(s, 0), b = other;

	if (s->digit == FSUBR || s->digit == FDIVR) {
		b = a;
		a = other;
	}
	if (s->digit == FCOM || s->digit == FCOMP)
		compare(s, other, s->digit == FCOMP);
	else if (s->digit == FMUL)
		put(s, dest, sf80_fmul(&s->env, a, b));
	else if (s->digit >= FDIV)
		put(s, dest, sf80_fdiv(&s->env, a, b));
	else
		put(s, dest, sf80_fadd(&s->env, a, s->digit == FADD ? b : negated(b)));
}

static struct sf80 load(struct step *s, unsigned int size, bool integer)
{
	struct sf80 value = {};
	u64 unknown = 0;

	s->stop = memory_load_bytes(&s->engine->memory, x86_address(s->engine, s->insn), &value,
				    size, U64_MAX, &unknown);
	s->finished = true;
	s->env.gave_up |= unknown != 0;
	if (size == SF80_SIZE)
		return value;
	if (integer)
		return sf80_fild(&s->env, sign_extend64(value.sig, size * 8 - 1));
	return sf80_fld(&s->env, value.sig, size);
}

static void store_bits(struct step *s, struct sf80 bits, unsigned int size)
{
	if (!s->env.gave_up)
		s->stop = memory_store_bytes(&s->engine->memory, x86_address(s->engine, s->insn),
					     &bits, size, U64_MAX, 0);
}

static void store(struct step *s, unsigned int size, bool integer, unsigned int pops)
{
	struct sf80 value = get(s, 0);

	if (size != SF80_SIZE)
		value.sig = integer ? sf80_fist(&s->env, value, size) :
				      sf80_fst(&s->env, value, size);
	store_bits(s, value, size);
	pop(s, pops);
}

static void store_chopped(struct step *s, unsigned int size)
{
	s->env.fcw |= SF_TO_ZERO << SF80_ROUNDING_SHIFT;
	store(s, size, true, 1);
}

static void store_status(struct step *s, bool known)
{
	u64 *rax = &s->engine->gpr[X86_RAX];

	s->x87.conditions_known = known;
	s->env.gave_up = !known;
	if (s->insn->flags & X86_INSN_MEM)
		store_bits(s, (struct sf80){ .sig = s->x87.fsw }, sizeof(s->x87.fsw));
	else if (known)
		*rax = (*rax & ~(u64)U16_MAX) | s->x87.fsw;
}

static void run_memory_form(struct step *s)
{
	/* Each pair of opcodes has its own type of operand. */
	static const u8 sizes[] = { 4, 4, 8, 2 };
	unsigned int opcode = s->insn->opcode, size = sizes[opcode >> 1 & 3];
	unsigned int group = GROUP(opcode, s->digit);
	bool integer = opcode & 2;

	if (!(opcode & 1))
		calculate(s, load(s, size, integer), 0);
	else if (s->digit == 0)
		push(s, load(s, size, integer));
	else if (s->digit == 1)
		store_chopped(s, size);
	else if (s->digit <= 3)
		store(s, size, integer, s->digit == 3);
	else if (group == GROUP(0xdb, 5) || group == GROUP(0xdf, 5))
		push(s, load(s, opcode == 0xdb ? SF80_SIZE : 8, true));
	else if (group == GROUP(0xdb, 7) || group == GROUP(0xdf, 7))
		store(s, opcode == 0xdb ? SF80_SIZE : 8, true, 1);
	else
		s->env.gave_up = true;
}

static void examine(struct step *s)
{
	struct sf80 x = get(s, 0);

	s->env.gave_up |= !sf80_is_ordinary(x);
	set_conditions(s, (x.sig ? X87_C2 : X87_C3) | (x.sign_exp & SF80_SIGN ? X87_C1 : 0));
}

static void take_remainder(struct step *s)
{
	u64 quotient;

	put(s, 0, sf80_fprem(&s->env, get(s, 0), get(s, 1), &quotient));
	set_conditions(s, (quotient & 4 ? X87_C0 : 0) | (quotient & 2 ? X87_C3 : 0) |
		       (quotient & 1 ? X87_C1 : 0));
}

static void run_without_operand(struct step *s)
{
	switch (EXACTLY(s->insn->opcode, s->insn->modrm)) {
	case EXACTLY(0xd9, 0xe0):	/* fchs */
		put(s, 0, negated(get(s, 0)));
		break;
	case EXACTLY(0xd9, 0xe1):	/* fabs */
		put(s, 0, get(s, 0).sign_exp & SF80_SIGN ? negated(get(s, 0)) : get(s, 0));
		break;
	case EXACTLY(0xd9, 0xe4):	/* ftst */
		compare(s, sf80_fild(&s->env, 0), 0);
		break;
	case EXACTLY(0xd9, 0xe5):
		examine(s);
		break;
	case EXACTLY(0xd9, 0xe8):	/* fld1 */
	case EXACTLY(0xd9, 0xee):	/* fldz */
		push(s, sf80_fild(&s->env, s->insn->modrm == 0xe8));
		break;
	case EXACTLY(0xd9, 0xf8):
		take_remainder(s);
		break;
	case EXACTLY(0xd9, 0xfc):
		put(s, 0, sf80_frndint(&s->env, get(s, 0)));
		break;
	case EXACTLY(0xda, 0xe9):	/* fucompp */
	case EXACTLY(0xde, 0xd9):	/* fcompp */
		compare(s, get(s, 1), 2);
		break;
	default:
		s->env.gave_up = true;
	}
}

static void exchange(struct step *s, unsigned int i)
{
	struct sf80 top = get(s, 0);

	put(s, 0, get(s, i));
	put(s, i, top);
}

static void move_if(struct step *s, unsigned int i)
{
	/* The condition codes of jb, je, jbe and jp. */
	static const u8 codes[] = { 0x2, 0x4, 0x6, 0xa };
	struct sf80 top = get(s, 0), other = get(s, i);
	enum x86_truth truth;

	truth = x86_flags_test(&s->engine->flags, codes[s->digit & 3] | (s->insn->opcode & 1));
	s->env.gave_up |= truth == X86_UNDEFINED;
	put(s, 0, truth == X86_TRUE ? other : top);
}

static void run_register_form(struct step *s)
{
	unsigned int opcode = s->insn->opcode, i = s->insn->modrm & 7;
	unsigned int group = GROUP(opcode, s->digit);

	if (opcode == 0xd8 || opcode == 0xdc || (opcode == 0xde && s->digit != FCOMP)) {
		calculate(s, get(s, i), opcode == 0xd8 ? 0 : i);
		pop(s, opcode == 0xde);
	} else if (group == GROUP(0xd9, 0)) {
		push(s, get(s, i));
	} else if (group == GROUP(0xd9, 1)) {
		exchange(s, i);
	} else if (group == GROUP(0xdd, 2) || group == GROUP(0xdd, 3)) {
		put(s, i, get(s, 0));
		pop(s, s->digit & 1);
	} else if (group == GROUP(0xdd, 4) || group == GROUP(0xdd, 5)) {
		compare(s, get(s, i), s->digit & 1);
	} else if ((opcode == 0xdb || opcode == 0xdf) && s->digit >= 5) {
		compare_to_flags(s, i, opcode == 0xdf);
	} else if ((opcode == 0xda || opcode == 0xdb) && s->digit < 4) {
		move_if(s, i);
	} else {
		run_without_operand(s);
	}
}

static void run(struct step *s)
{
	bool memory = s->insn->flags & X86_INSN_MEM, conditions_known = s->x87.conditions_known;
	unsigned int group = GROUP(s->insn->opcode, s->digit);

	s->x87.conditions_known = false;
	if (group == (memory ? GROUP(0xdd, 7) : GROUP(0xdf, 4)))
		store_status(s, conditions_known);
	else if (memory)
		run_memory_form(s);
	else
		run_register_form(s);
	if (s->env.inexact)
		s->x87.fsw |= X87_INEXACT;
}

/* An image has the registers in the order of the stack. */
static void fetch(struct vec_x87 *x87, const struct engine_vectors *thread)
{
	size_t i;

	x87->fsw = thread->fsw;
	x87->conditions_known = true;
	x87->in_use = thread->x87_in_use;
	memset(x87->reg, 0, sizeof(x87->reg));
	for (i = 0; thread->x87 && i < X87_NR_REGS; i++)
		memcpy(&x87->reg[physical(x87, i)],
		       thread->x87 + at_most(i, X87_NR_REGS - 1) * IMAGE_REG_SIZE, SF80_SIZE);
}

static bool moves_control_word(const struct x86_insn *insn)
{
	return insn->opcode == 0xd9 && insn->flags & X86_INSN_MEM && (insn->modrm >> 3 & 7) >= 5;
}

bool vec_x87_execute(struct engine *engine, const struct x86_insn *insn,
		     const struct engine_vectors *thread, enum pmu_ext_stop *stop)
{
	struct step s = { .engine = engine, .insn = insn, .env.fcw = thread->fcw };
	struct x86_vec *vec = &engine->vec;

	if (vec->held.x87 == VEC_X87_LOST || insn->opcode == OPCODE_FWAIT)
		return false;
	if (vec->held.x87 == VEC_X87_UNREAD)
		fetch(&vec->x87, thread);
	vec->held.x87 = VEC_X87_EXACT;
	if (moves_control_word(insn)) {
		vec->x87.conditions_known = false;
		return false;
	}

	s.x87 = vec->x87;
	s.digit = insn->modrm >> 3 & 7;
	run(&s);
	*stop = s.stop;
	if (s.stop)
		return true;
	if (s.env.gave_up) {
		vec->held.x87 = VEC_X87_LOST;
		return s.finished;
	}
	vec->x87 = s.x87;
	return true;
}

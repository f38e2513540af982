// SPDX-License-Identifier: GPL-2.0
/* Finds a vector instruction's form, checks its encoding and plans its execution. */
#include "arch/x86/lib/vector/vec.h"
#include "arch/x86/lib/vector/vec_form.h"

#define NR_LENGTHS	3	/* 128, 256 and 512 bits */
#define LOG_XMM		4
#define LOG_DWORD	2
#define LOG_QWORD	3

#define AVX512_BASE	(BIT_ULL(X86_ISA_AVX512F) | BIT_ULL(X86_ISA_AVX512BW) | \
			 BIT_ULL(X86_ISA_AVX512DQ) | BIT_ULL(X86_ISA_AVX512VL))

static bool in_memory(const struct x86_insn *insn)
{
	return insn->flags & X86_INSN_MEM;
}

static unsigned int element_log(enum vec_type type, const struct x86_insn *insn)
{
	bool counts = !(type & VEC_TYPE_EVEX_ONLY) || insn->encoding == X86_ENC_EVEX;

	return (counts && insn->flags & X86_INSN_W ? type >> 2 : type) & 3;
}

static bool depends_on_w(enum vec_type type)
{
	return (type ^ type >> 2) & 3;
}

static bool w_fits(const struct vec_form *form, const struct x86_insn *insn)
{
	bool w = insn->flags & X86_INSN_W;
	unsigned int from = element_log(form->from, insn);

	if (insn->encoding != X86_ENC_EVEX)
		return insn->encoding == X86_ENC_LEGACY || !(form->rules & (w ? VEX_W0 : VEX_W1));
	if (form->rules & (EVEX_W0 | EVEX_W1 | EVEX_ANY_W))
		return !(form->rules & (w ? EVEX_W0 : EVEX_W1));
	return depends_on_w(form->from) || depends_on_w(form->element) || from < LOG_DWORD ||
	       w == (from == LOG_QWORD);
}

static bool length_fits(const struct vec_form *form, const struct x86_insn *insn)
{
	static const u32 excluded[NR_LENGTHS] = { L256_UP | L512, L128 | L512, L128 };

	return insn->vl < NR_LENGTHS &&
	       !(form->rules & excluded[array_index_nospec(insn->vl, NR_LENGTHS)]);
}

static bool has_encoding(const struct vec_form *form, const struct x86_insn *insn)
{
	if (insn->encoding == X86_ENC_LEGACY)
		return form->legacy != X86_ISA_NO;
	if (insn->encoding == X86_ENC_VEX)
		return form->vex != X86_ISA_NO;
	return insn->encoding == X86_ENC_EVEX && form->evex != X86_ISA_NO;
}

static bool form_fits(const struct vec_form *form, const struct x86_insn *insn)
{
	return form->pp == insn->pp && has_encoding(form, insn) &&
	       (!form->digit || form->digit == DIGIT(insn->modrm >> 3 & 7)) &&
	       !(form->rules & (in_memory(insn) ? REG_ONLY : MEM_ONLY)) &&
	       length_fits(form, insn) && w_fits(form, insn);
}

static const struct vec_form *form_at(const struct vec_form_table *table, unsigned int index)
{
	return &table->forms[array_index_nospec(index, table->count)];
}

static const struct vec_form *search(const struct vec_form_table *table,
				     const struct x86_insn *insn)
{
	unsigned int first = 0, end = table->count;

	while (first < end) {
		unsigned int middle = (first + end) / 2;

		if (form_at(table, middle)->opcode < insn->opcode)
			first = middle + 1;
		else
			end = middle;
	}
	for (; first < table->count && form_at(table, first)->opcode == insn->opcode; first++)
		if (form_fits(form_at(table, first), insn))
			return form_at(table, first);
	return NULL;
}

static const struct vec_form *find_form(const struct x86_insn *insn)
{
	if (insn->map == X86_MAP_0F)
		return search(&vec_forms_0f, insn);
	if (insn->map == X86_MAP_0F38)
		return search(&vec_forms_0f38, insn);
	return insn->map == X86_MAP_0F3A ? search(&vec_forms_0f3a, insn) : NULL;
}

static bool cpu_runs(const struct x86_cpu *cpu, const struct vec_form *form,
		     const struct x86_insn *insn)
{
	u64 needed = BIT_ULL(form->legacy);

	if (insn->encoding != X86_ENC_LEGACY) {
		needed |= BIT_ULL(X86_ISA_AVX);
		if (insn->vl || form->legacy == X86_ISA_NO || insn->encoding == X86_ENC_EVEX)
			needed |= BIT_ULL(form->vex);
	}
	if (insn->encoding == X86_ENC_EVEX)
		needed |= BIT_ULL(form->evex) | AVX512_BASE;
	if (needed & BIT_ULL(X86_ISA_AVX512))
		needed |= AVX512_BASE;
	return !(needed & ~BIT_ULL(X86_ISA_NO) & ~cpu->isa);
}

static enum vec_place destination(const struct vec_form *form, const struct x86_insn *insn)
{
	switch (form->rules & TO_FIELD) {
	case TO_RM:
		return in_memory(insn) ? VEC_IN_MEMORY : VEC_IN_VECTOR;
	case TO_RM_GPR:
		return in_memory(insn) ? VEC_IN_MEMORY : VEC_IN_GPR;
	case TO_GPR:
		return VEC_IN_GPR;
	case TO_GPR_SIGNS:
		return VEC_IN_GPR_SIGNS;
	case TO_OPMASK:
		return VEC_IN_OPMASK;
	case TO_FLAGS:
		return VEC_IN_FLAGS;
	default:
		return VEC_IN_VECTOR;
	}
}

static bool writes_rm(const struct vec_form *form)
{
	return (form->rules & TO_FIELD) == TO_RM || (form->rules & TO_FIELD) == TO_RM_GPR;
}

static enum vec_place source(const struct vec_form *form, const struct x86_insn *insn)
{
	if (in_memory(insn) && !writes_rm(form))
		return VEC_IN_MEMORY;
	if (form->rules & FROM_GPR)
		return VEC_IN_GPR;
	return form->rules & FROM_OPMASK ? VEC_IN_OPMASK : VEC_IN_VECTOR;
}

static unsigned int rm_log(const struct vec_form *form, unsigned int element, unsigned int whole)
{
	if (form->rules & SCALAR)
		return element;

	switch (form->rules & RM_FIELD) {
	case RM_ELEMENT:
		return element;
	case RM_16:
		return LOG_XMM;
	case RM_32:
		return LOG_XMM + 1;
	case RM_DUP:
		return whole == LOG_XMM ? LOG_QWORD : whole;
	default:
		return whole;
	}
}

static void plan_sizes(const struct vec_form *form, const struct x86_insn *insn,
		       union vec_plan *plan)
{
	unsigned int element = element_log(form->element, insn);
	unsigned int from = element_log(form->from, insn);
	unsigned int in = LOG_XMM + insn->vl, out = in;

	/* Of a conversion's two sides, the one with the wider elements fills the vector. */
	if (!plan->scalar && form->op != VEC_PACK && form->op != VEC_PACK_UNSIGNED) {
		in -= element > from ? element - from : 0;
		out -= from > element ? from - element : 0;
	}
	if ((form->op == VEC_EXTRACT || form->op == VEC_KMOVE) &&
	    (writes_rm(form) || plan->dest == VEC_IN_GPR))
		out = rm_log(form, element, out);
	else
		in = rm_log(form, from, in);

	plan->element = element;
	plan->from = from;
	plan->in = in;
	plan->out = out;
}

/* Move the registers to where vec_plan.h says. False if the encoding is invalid. */
static bool place_registers(const struct vec_form *form, struct x86_insn *insn,
			    union vec_plan *plan)
{
	bool legacy = insn->encoding == X86_ENC_LEGACY;
	u8 reg = insn->reg;

	if ((form->rules & TO_FIELD) == TO_VVVV) {
		insn->reg = legacy ? insn->rm : insn->vvvv;
		return !in_memory(insn) || insn->encoding == X86_ENC_EVEX;
	}
	if ((form->rules & UNARY || plan->dest == VEC_IN_FLAGS) && insn->vvvv)
		return false;

	if (writes_rm(form)) {
		insn->reg = insn->rm;
		insn->rm = reg;
	}
	if (legacy || plan->dest == VEC_IN_FLAGS)
		insn->vvvv = insn->reg;
	plan->uses_a = !(form->rules & UNARY);
	return true;
}

static unsigned int register_count(enum vec_place place)
{
	if (place == VEC_IN_OPMASK)
		return X86_NR_OPMASKS;
	return place == VEC_IN_GPR ? X86_NR_GPRS : X86_NR_VECTORS;
}

/* CPUs ignore some of the bits that name no register, but no assembler sets them. */
static bool registers_exist(const struct x86_insn *insn, union vec_plan plan)
{
	return insn->reg < register_count(plan.dest) && insn->rm < register_count(plan.source) &&
	       (plan.source != VEC_IN_OPMASK || insn->vvvv < X86_NR_OPMASKS);
}

/* Rounding control, which EVEX.b means with a register, is not supported. */
static bool evex_fits(const struct vec_form *form, const struct x86_insn *insn,
		      union vec_plan plan)
{
	if (insn->flags & X86_INSN_BROADCAST &&
	    (plan.source != VEC_IN_MEMORY || plan.from < LOG_DWORD ||
	     form->rules & (RM_FIELD | SCALAR | NO_BROADCAST)))
		return false;
	if (insn->flags & X86_INSN_ZEROING && (!insn->mask || plan.dest != VEC_IN_VECTOR))
		return false;
	return !insn->mask || !(form->rules & (L128 | NO_MASK) || plan.dest == VEC_IN_GPR ||
				plan.dest == VEC_IN_FLAGS);
}

static unsigned int memory_log(const struct x86_insn *insn, union vec_plan plan)
{
	if (plan.op == VEC_GATHER)
		return plan.element;
	if (insn->flags & X86_INSN_BROADCAST)
		return plan.from;
	return plan.dest == VEC_IN_MEMORY ? plan.out : plan.in;
}

/* Leaves the number of the index vector in insn->rm. */
static bool gather_fits(struct x86_insn *insn)
{
	insn->rm = (insn->index == X86_REG_ZERO ? X86_RSP : insn->index) | (insn->vvvv & 16);
	if (!(insn->flags & X86_INSN_SIB) || insn->rm == insn->reg)
		return false;
	if (insn->encoding == X86_ENC_EVEX)
		return insn->mask && !(insn->flags & X86_INSN_ZEROING) && !(insn->vvvv & 15);
	return insn->vvvv != insn->reg && insn->vvvv != insn->rm;
}

/* Compilers clear or fill a register by combining it with itself, which need not read it. */
static void spot_constant(struct x86_insn *insn, union vec_plan *plan)
{
	if (plan->source != VEC_IN_VECTOR || insn->rm != insn->vvvv)
		return;
	if (plan->op != VEC_XOR && plan->op != VEC_SUB && plan->op != VEC_EQUAL)
		return;

	insn->imm = plan->op == VEC_EQUAL ? -1 : 0;
	plan->op = VEC_CONSTANT;
	plan->source = VEC_NOWHERE;
	plan->uses_a = false;
}

static void refine(const struct vec_form *form, struct x86_insn *insn, union vec_plan *plan)
{
	bool legacy = insn->encoding == X86_ENC_LEGACY;

	if (form->imm)
		insn->imm = form->imm;
	if (insn->encoding == X86_ENC_EVEX && insn->flags & X86_INSN_DISP8)
		insn->disp *= 1 << memory_log(insn, *plan);
	/* vrndscale is round only while it keeps no fraction bits. */
	if (plan->op == VEC_FROUND && insn->encoding == X86_ENC_EVEX && insn->imm & 0xf0)
		plan->op = VEC_FOPAQUE;
	spot_constant(insn, plan);

	if (legacy && memory_log(insn, *plan) == LOG_XMM)
		plan->aligned = !(form->rules & UNALIGNED);
	else
		plan->aligned = !!(form->rules & ALIGNED);
	plan->path = vec_choose_path(insn, *plan);
}

enum pmu_ext_stop x86_vec_decode(const struct x86_cpu *cpu, struct x86_insn *insn)
{
	const struct vec_form *form = find_form(insn);
	union vec_plan plan = {};

	if (!form || !cpu_runs(cpu, form, insn))
		return PMU_EXT_STOP_UNSUPPORTED;

	plan.op = form->op;
	plan.source = source(form, insn);
	plan.dest = destination(form, insn);
	plan.uses_c = !!(form->rules & TERNARY);
	plan.scalar = !!(form->rules & SCALAR);
	plan.one_count = (form->rules & RM_FIELD) == RM_16;
	insn->vl = plan.scalar ? 0 : array_index_nospec(insn->vl, NR_LENGTHS);
	plan_sizes(form, insn, &plan);

	if (!place_registers(form, insn, &plan) || !registers_exist(insn, plan) ||
	    !evex_fits(form, insn, plan) || (plan.op == VEC_GATHER && !gather_fits(insn)))
		return PMU_EXT_STOP_UNSUPPORTED;

	refine(form, insn, &plan);
	insn->vec = plan.bits;
	return PMU_EXT_STOP_NONE;
}

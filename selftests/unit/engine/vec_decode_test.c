// SPDX-License-Identifier: GPL-2.0
/* The tables of vector instructions against Zydis, which needs no CPU that has them. */
#include "arch/x86/lib/vector/vec.h"
#include "arch/x86/lib/vector/vec_form.h"
#include "gen_form.h"
#include "gen_random.h"
#include "kselftest_harness.h"

#define TRIES		24

static const struct x86_cpu everything = { .isa = BIT_ULL(X86_NR_ISAS) - 1 };

static bool accepts(const struct x86_cpu *cpu, const struct gen_insn *insn, struct x86_insn *ours)
{
	return x86_decode(insn->bytes, X86_MAX_INSN_LEN, ours) == X86_DECODE_OK &&
	       !x86_vec_decode(cpu, ours);
}

static const ZydisDecodedOperand *memory_operand(const struct gen_insn *insn)
{
	int i;

	for (i = 0; i < insn->info.operand_count_visible; i++)
		if (insn->operands[i].type == ZYDIS_OPERAND_TYPE_MEMORY)
			return &insn->operands[i];
	return NULL;
}

static bool is_written(const ZydisDecodedOperand *operand)
{
	return operand->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE;
}

static const char *check_memory(const struct gen_insn *insn, const struct x86_insn *ours)
{
	const ZydisDecodedOperand *operand = memory_operand(insn);
	union vec_plan plan = { .bits = ours->vec };
	unsigned int log = plan.dest == VEC_IN_MEMORY ? plan.out : plan.in;

	if (!operand)
		return NULL;
	if (operand->mem.disp.value != ours->disp)
		return "displacement";
	if (plan.op == VEC_GATHER && ZydisRegisterGetId(operand->mem.index) != ours->rm)
		return "index vector";
	if (plan.op >= VEC_GATHER)
		return NULL;
	if (ours->flags & X86_INSN_BROADCAST)
		log = plan.from;
	if (operand->size != 8U << log)
		return "size of the memory operand";
	if (plan.dest == VEC_IN_MEMORY ? !is_written(operand) : is_written(operand))
		return "direction of the memory operand";
	return NULL;
}

static const char *check_destination(const struct gen_insn *insn, const struct x86_insn *ours)
{
	const ZydisDecodedOperand *first = &insn->operands[0];
	union vec_plan plan = { .bits = ours->vec };
	unsigned int size = MAX(16, 1U << plan.out);
	ZydisRegisterClass class;

	if (plan.op >= VEC_ZERO_UPPER || plan.dest == VEC_IN_MEMORY)
		return NULL;
	if (first->type != ZYDIS_OPERAND_TYPE_REGISTER ||
	    (plan.dest == VEC_IN_FLAGS ? is_written(first) : !is_written(first)))
		return "kind of destination";
	class = ZydisRegisterGetClass(first->reg.value);
	if (class == ZYDIS_REGCLASS_GPR32 || class == ZYDIS_REGCLASS_GPR64)
		return (plan.dest == VEC_IN_GPR || plan.dest == VEC_IN_GPR_SIGNS) &&
		       ZydisRegisterGetId(first->reg.value) == ours->reg % 16 ? NULL : "register";
	if (ZydisRegisterGetId(first->reg.value) != ours->reg)
		return "destination register";
	if (class == ZYDIS_REGCLASS_MASK)
		return plan.dest == VEC_IN_OPMASK || plan.dest == VEC_IN_FLAGS ? NULL : "opmask";
	if (ZydisRegisterGetWidth(ZYDIS_MACHINE_MODE_LONG_64, first->reg.value) != size * 8)
		return "size of the destination";
	return NULL;
}

static const char *check(struct gen_insn *insn, const struct x86_insn *ours)
{
	if (!gen_decode(insn))
		return "invalid";
	if (insn->info.length != ours->len)
		return "length";
	return check_memory(insn, ours) ?: check_destination(insn, ours);
}

TEST(tables_are_sorted)
{
	const struct vec_form_table *tables[] = { &vec_forms_0f, &vec_forms_0f38, &vec_forms_0f3a };
	size_t t, i;

	for (t = 0; t < ARRAY_SIZE(tables); t++)
		for (i = 1; i < tables[t]->count; i++)
			EXPECT_LE(tables[t]->forms[i - 1].opcode, tables[t]->forms[i].opcode);
}

/* Over all opcodes, prefixes and lengths, not just those that exist. */
TEST(what_is_accepted_is_what_zydis_sees)
{
	unsigned int n, i, accepted = 0;
	struct gen_insn insn;
	struct x86_insn ours;

	for (n = 0; n < 3 * 3 << 14; n++) {
		struct gen_form form = {
			.opcode = n, .pp = n >> 8 & 3, .vl = n >> 10 & 3, .w = n >> 12 & 1,
			.memory = n >> 13 & 1, .map = 1 + (n >> 14) % 3, .encoding = (n >> 14) / 3,
			.modrms = U64_MAX,
		};

		if (form.encoding != X86_ENC_EVEX && form.vl > form.encoding)
			continue;
		for (i = 0; i < TRIES; i++) {
			const char *wrong;

			gen_encode_any(&form, &insn);
			if (!accepts(&everything, &insn, &ours))
				continue;
			accepted++;
			wrong = check(&insn, &ours);
			EXPECT_FALSE(wrong)
				TH_LOG("%s: %s", wrong, gen_describe(&insn));
			if (wrong)
				break;
		}
	}
	EXPECT_GT(accepted, 50000);
}

TEST(a_wrong_plan_is_noticed)
{
	struct gen_insn insn = { .bytes = "\x62\xe1\xfe\x28\x6f\x47\x01" };
	struct x86_insn ours, wrong;

	ASSERT_TRUE(accepts(&everything, &insn, &ours));
	EXPECT_FALSE(check(&insn, &ours));
	wrong = ours;
	wrong.disp = 1;
	EXPECT_TRUE(check(&insn, &wrong));
	wrong = ours;
	wrong.reg %= 16;
	EXPECT_TRUE(check(&insn, &wrong));
}

/* The one extension, beyond those that it implies, without which a set does not exist. */
static int extension_of(ZydisISASet set)
{
	static const struct {
		const char *prefix;
		enum x86_isa isa;
	} sets[] = {
		{ "SSE2", X86_ISA_BASE }, { "SSE3", X86_ISA_SSE3 }, { "SSSE3", X86_ISA_SSSE3 },
		{ "SSE42", X86_ISA_SSE42 }, { "SSE4A", X86_ISA_SSE4A }, { "SSE4", X86_ISA_SSE41 },
		{ "SSE", X86_ISA_BASE }, { "AVX2", X86_ISA_AVX2 }, { "AVXAES", X86_ISA_AES },
		{ "AES", X86_ISA_AES }, { "PCLMULQDQ", X86_ISA_PCLMUL }, { "SHA", X86_ISA_SHA },
		{ "FMA4", X86_NR_ISAS }, { "FMA", X86_ISA_FMA }, { "F16C", X86_ISA_F16C },
		{ "VAES", X86_ISA_VAES }, { "VPCLMULQDQ", X86_ISA_VPCLMUL },
		{ "GFNI", X86_ISA_GFNI },
		{ "AVX_GFNI", X86_ISA_GFNI }, { "AVX_VNNI", X86_ISA_AVX_VNNI },
		{ "AVX512F", X86_ISA_AVX512F }, { "AVX512BW", X86_ISA_AVX512BW },
		{ "AVX512DQ", X86_ISA_AVX512DQ }, { "AVX512CD", X86_ISA_AVX512CD },
		{ "AVX512_BITALG", X86_ISA_AVX512BITALG }, { "AVX512_GFNI", X86_ISA_GFNI },
		{ "AVX512_IFMA", X86_ISA_AVX512IFMA }, { "AVX512_VAES", X86_ISA_VAES },
		{ "AVX512_VBMI2", X86_ISA_AVX512VBMI2 }, { "AVX512_VBMI", X86_ISA_AVX512VBMI },
		{ "AVX512_VNNI", X86_ISA_AVX512VNNI }, { "AVX512_VPCLMUL", X86_ISA_VPCLMUL },
		{ "AVX512_VPOPCNT", X86_ISA_AVX512VPOPCNTDQ }, { "AVX512", X86_NR_ISAS },
		{ "AVX", X86_ISA_AVX }, { "FXSAVE", X86_ISA_BASE }, { "XSAVEC", X86_ISA_XSAVEC },
		{ "XSAVEOPT", X86_ISA_XSAVEOPT }, { "XSAVE", X86_ISA_XSAVE },
	};
	size_t i;

	for (i = 0; i < ARRAY_SIZE(sets); i++)
		if (!strncmp(ZydisISASetGetString(set), sets[i].prefix, strlen(sets[i].prefix)))
			return sets[i].isa;
	return X86_NR_ISAS;
}

/* All of SSE to AVX2 is to be passed, but for MMX and two masked stores that nobody uses. */
static bool is_promised(const struct gen_insn *insn)
{
	int i, isa = extension_of(insn->info.meta.isa_set);
	bool vector = false;

	if (isa == X86_ISA_SSE4A || isa >= X86_ISA_AVX512F ||
	    strstr(ZydisMnemonicGetString(insn->info.mnemonic), "maskmovdqu") ||
	    insn->info.encoding == ZYDIS_INSTRUCTION_ENCODING_EVEX)
		return false;
	for (i = 0; i < insn->info.operand_count; i++) {
		ZydisRegisterClass class = ZydisRegisterGetClass(insn->operands[i].reg.value);

		if (insn->operands[i].type != ZYDIS_OPERAND_TYPE_REGISTER)
			continue;
		if (class == ZYDIS_REGCLASS_MMX)
			return false;
		vector |= class == ZYDIS_REGCLASS_XMM || class == ZYDIS_REGCLASS_YMM;
	}
	/* These two are MMX instructions even with memory. */
	return vector && insn->info.mnemonic != ZYDIS_MNEMONIC_CVTPI2PS &&
	       insn->info.mnemonic != ZYDIS_MNEMONIC_CVTPI2PD;
}

TEST(whole_families_are_accepted_on_cpus_that_have_them)
{
	const struct gen_form *forms;
	size_t i, count = gen_find_forms(&forms), promised = 0;
	struct gen_insn insn;
	struct x86_insn ours;

	for (i = 0; i < count; i++) {
		int isa = extension_of(forms[i].isa_set);
		struct x86_cpu without = { .isa = everything.isa & ~BIT_ULL(isa) };

		if (!gen_encode(&forms[i], false, &insn))
			continue;
		EXPECT_FALSE(isa != X86_ISA_BASE && accepts(&without, &insn, &ours))
			TH_LOG("needs %s: %s", ZydisISASetGetString(forms[i].isa_set),
			       gen_describe(&insn));
		if (!is_promised(&insn))
			continue;
		promised++;
		EXPECT_TRUE(accepts(&everything, &insn, &ours))
			TH_LOG("missing: %s", gen_describe(&insn));
	}
	EXPECT_GT(promised, 3000);
}

TEST_HARNESS_MAIN

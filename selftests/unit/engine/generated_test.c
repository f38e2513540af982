// SPDX-License-Identifier: GPL-2.0
/*
 * Generated instructions, in the engine and on the real CPU: one result for
 * each of Zydis's instruction sets, then sequences, then planted faults.
 *
 * GEN_SEED picks other operands, GEN_TRIALS sets the trials for each form, and
 * GEN_ONLY keeps the sets whose names contain it.
 */
#include <stdlib.h>

#include "gen_random.h"
#include "gen_trial.h"
#include "kmod/lib/stop.h"

#undef __printf
#include <kselftest.h>

#define DEFAULT_TRIALS		16
/* Floating point has many more cases than forms. */
#define FLOAT_WEIGHT		6
#define FLOAT_TYPES		(BIT(ZYDIS_ELEMENT_TYPE_FLOAT32) | BIT(ZYDIS_ELEMENT_TYPE_FLOAT64))
#define SEQUENCES_PER_TRIAL	1500
#define MAX_REPORTS		40

static const struct gen_form *forms;
static size_t nr_forms;
static unsigned int trials;
static struct gen_trial trial;

/* Forms that ran, to make sequences of. */
static struct pool {
	const struct gen_form *forms[40000];
	size_t count;
} integer_pool, vector_pool, x87_pool;

struct tally {
	unsigned int forms, skipped, ran, stopped, failed;
};

static bool listed(const char *const *prefixes, const ZydisDecodedInstruction *info)
{
	const char *name = ZydisMnemonicGetString(info->mnemonic);

	for (; *prefixes; prefixes++)
		if (!strncmp(name + (*name == 'v'), *prefixes, strlen(*prefixes)))
			return true;
	return false;
}

/* A result that is unknown cannot be wrong, so only these may give one. */
static bool may_be_unknown(const ZydisDecodedInstruction *info)
{
	static const char *const names[] = {
		"rcp", "rsqrt", "dpp", "mpsadbw", "dbpsadbw", "sha1", "sha256", "gf2p8", "aesdec",
		"aesenclast", "aesimc", "aeskeygen", "pdp", "pmadd52", "pmultishift", "popcnt",
		"plzcnt", "pconflict", "pshld", "pshrd", "scalef", "getexp", "getmant", "range",
		"fixupimm", "reduce", "rndscale", "fpclass", "xsave", "xrstor", "fxsave", "fxrstor",
		NULL
	};

	return listed(names, info) || info->meta.isa_ext == ZYDIS_ISA_EXT_X87 ||
	       info->mnemonic == ZYDIS_MNEMONIC_FISTTP;
}

/* Accesses that a CPU is free to leave out, and their faults with them. */
static bool may_skip_access(const ZydisDecodedInstruction *info)
{
	static const char *const low_half_only[] = { "punpckl", "unpckl", NULL };
	ZydisInstructionCategory category = info->meta.category;

	/* With a count of 0, there is nothing to write back, or to send through a port. */
	if (category == ZYDIS_CATEGORY_SHIFT || category == ZYDIS_CATEGORY_ROTATE)
		return trial.stop == PMU_EXT_STOP_PAGE_READONLY;
	if (category == ZYDIS_CATEGORY_IOSTRINGOP)
		return !(u32)trial.start.regs.gpr[X86_RCX];
	return listed(low_half_only, info) && trial.stop == PMU_EXT_STOP_PAGE_ABSENT &&
	       trial.focus < GEN_DATA_END && trial.focus >= GEN_DATA;
}

/* Where the engine may foresee a fault that the CPU does not raise. */
static bool may_be_cautious(const ZydisDecodedInstruction *info)
{
	/* int1 traps after itself, and AMD lets the SHA instructions be misaligned. */
	static const char *const names[] = {
		"xsave", "xrstor", "fxsave", "fxrstor", "int1", "sha1", "sha256", NULL
	};

	return listed(names, info) || info->meta.isa_ext == ZYDIS_ISA_EXT_X87 ||
	       may_skip_access(info) ||
	       (info->encoding == ZYDIS_INSTRUCTION_ENCODING_EVEX && info->raw.evex.aaa &&
		info->raw.modrm.mod != 3);
}

static const char *judge(void)
{
	const char *mismatch = gen_trial_run(&trial);

	if (mismatch || trial.count > 1 || trial.doubt)
		return mismatch;
	if (trial.left_unknown && !may_be_unknown(&trial.insns[0].info))
		return "the engine left a result unknown";
	if (trial.cpu_went_on && !may_be_cautious(&trial.insns[0].info))
		return "the engine foresaw a fault that the CPU did not raise";
	return NULL;
}

static bool passes(struct tally *tally)
{
	const char *mismatch = judge();

	tally->ran += trial.ran;
	tally->stopped += !!trial.stop;
	if (mismatch && tally->failed++ < MAX_REPORTS) {
		ksft_print_msg("%s (stop: %s)\n", mismatch, stop_name(trial.stop));
		gen_trial_print(&trial);
	}
	return !mismatch;
}

/* The element types of an instruction's vector and opmask registers, a bit for each. */
static u32 vector_types(const struct gen_insn *insn)
{
	const ZydisDecodedOperand *operand = insn->operands;
	u32 types = 0;

	for (; operand < insn->operands + insn->info.operand_count; operand++)
		if (operand->type == ZYDIS_OPERAND_TYPE_REGISTER &&
		    (gen_vector_number(operand->reg.value) >= 0 ||
		     ZydisRegisterGetClass(operand->reg.value) == ZYDIS_REGCLASS_MASK))
			types |= BIT(operand->element_type);
	return types;
}

static bool generate(const struct gen_form *form, bool may_doubt)
{
	trial.count = 1;
	trial.doubt = may_doubt && gen_one_in(6);
	if (!gen_encode(form, false, &trial.insns[0]))
		return false;
	gen_trial_prepare(&trial);
	return true;
}

static void add_to_pool(const struct gen_form *form, bool vector, bool x87_exact)
{
	struct pool *pool = vector ? &vector_pool : &integer_pool;

	/* Prefixes that change nothing would crowd out the rest. */
	if (x87_exact && !form->pp && !form->w)
		x87_pool.forms[x87_pool.count++] = form;
	if (form->pp <= X86_PP_66 || vector)
		pool->forms[pool->count++] = form;
}

/* Counts a form that the engine would run on a CPU with every extension. */
static void skip_form(const struct gen_form *form, struct tally *tally)
{
	unsigned int i;

	for (i = 0; i < 8 && generate(form, false); i++) {
		if (gen_runs_elsewhere(&trial)) {
			tally->skipped++;
			return;
		}
	}
}

static void try_form(const struct gen_form *form, struct tally *tally)
{
	unsigned int i, refused = 0, limit = trials, before = tally->ran;
	bool x87_exact = false;

	for (i = 0; i < limit && generate(form, i); i++) {
		if (!passes(tally))
			return;
		x87_exact |= trial.ran && trial.x87_exact;
		if (trial.ran && limit == trials && vector_types(&trial.insns[0]) & FLOAT_TYPES)
			limit *= FLOAT_WEIGHT;
		/* Do not dwell on a form that never runs. */
		refused += trial.stop == PMU_EXT_STOP_UNSUPPORTED;
		if (tally->ran == before && refused == 8)
			break;
	}

	if (tally->ran > before) {
		tally->forms++;
		add_to_pool(form, vector_types(&trial.insns[0]), x87_exact);
	} else {
		skip_form(form, tally);
	}
}

static void try_set(ZydisISASet set, u64 seed, struct tally *total)
{
	const char *name = ZydisISASetGetString(set), *only = getenv("GEN_ONLY");
	struct tally tally = {};
	size_t i;

	if (only && !strstr(name, only))
		return;
	gen_seed(seed << 16 | set);
	gen_trial_scramble();
	for (i = 0; i < nr_forms; i++) {
		if (forms[i].isa_set == set)
			try_form(&forms[i], &tally);
	}

	if (tally.forms || tally.failed)
		ksft_test_result(!tally.failed, "%s: %u forms\n", name, tally.forms);
	else if (tally.skipped)
		ksft_test_result_skip("%s: this CPU lacks its %u forms\n", name, tally.skipped);
	total->forms += tally.forms;
	total->skipped += tally.skipped;
	total->ran += tally.ran;
	total->stopped += tally.stopped;
}

/* These reach what one instruction cannot: lazy flags, buffered stores, half-fetched registers. */
static void try_sequences(const char *name, const struct pool *first, const struct pool *second)
{
	static const struct gen_form vzeroupper = {
		.encoding = X86_ENC_VEX, .map = X86_MAP_0F, .opcode = 0x77, .modrms = 1,
		.mnemonic = ZYDIS_MNEMONIC_VZEROUPPER,
	};
	struct tally tally = {};
	unsigned int i;

	if (!first->count || !second->count) {
		ksft_test_result_skip("%s sequences: GEN_ONLY left no forms\n", name);
		return;
	}
	for (i = 0; i < trials * SEQUENCES_PER_TRIAL; i++) {
		for (trial.count = 0; trial.count < GEN_MAX_INSNS;) {
			const struct pool *pool = gen_one_in(2) ? first : second;
			const struct gen_form *form = pool->forms[gen_below(pool->count)];

			if (pool == &vector_pool && gen_one_in(16))
				form = &vzeroupper;
			trial.count += gen_encode(form, true, &trial.insns[trial.count]);
		}
		trial.doubt = gen_one_in(8);
		gen_trial_prepare(&trial);
		passes(&tally);
	}
	ksft_test_result(!tally.failed && tally.ran > i, "%s sequences: %u instructions\n", name,
			 tally.ran);
}

static void load_code(const char *code)
{
	memset(trial.insns[0].bytes, 0, sizeof(trial.insns[0].bytes));
	memcpy(trial.insns[0].bytes, code, strlen(code));
	gen_decode(&trial.insns[0]);
	trial.count = 1;
	trial.doubt = false;
}

/* The CPU is given another instruction than the engine, as if the engine had it wrong. */
static void try_planted(void)
{
	static const struct {
		const char *name, *engine, *cpu, *report;
	} faults[] = {
		{ "a wrong scale", "\x48\x8d\x04\x0b", "\x48\x8d\x04\x4b", "register" },
		{ "cmp for test", "\x48\x39\xd8", "\x48\x85\xd8", "flags" },
		{ "jz for jnz", "\x74\x10", "\x75\x10", "ip" },
		{ "a store too narrow", "\x40\x89\x03", "\x48\x89\x03", "memory" },
		{ "paddb for paddw", "\x66\x0f\xfc\xc1", "\x66\x0f\xfd\xc1", "vector" },
		{ "ucomisd for comisd", "\x66\x0f\x2e\xc1", "\x66\x0f\x2f\xc1", "mxcsr" },
		{ "fsub for fsubr", "\xd8\xe1", "\xd8\xe9", "x87" },
		{ "a missed fault", "\x0f\x10\x03", "\x0f\x28\x03", "raised" },
		{ "a false fault", "\x0f\x28\x03", "\x0f\x10\x03", "foresaw" },
	};
	size_t i, n;

	for (i = 0; i < ARRAY_SIZE(faults); i++) {
		const char *report = NULL;

		trial.planted = faults[i].cpu;
		for (n = 0; n < 2000 && !(report && strstr(report, faults[i].report)); n++) {
			load_code(faults[i].engine);
			gen_trial_prepare(&trial);
			report = judge();
		}
		ksft_test_result(n < 2000, "planted fault is caught: %s\n", faults[i].name);
	}
	trial.planted = NULL;
}

/* Losing the x87 stack is never wrong, so make sure that these do not. */
static void try_x87_idioms(void)
{
	static const char *const names[] = {
		"fld", "fild", "fstp", "fistp", "fxch", "faddp", "fsubrp", "fmul", "fdivp", "fcomi",
		"fucomip", "fcmovbe", "fprem", "fxam", "fnstsw", "frndint", "fabs", "fldz",
	};
	size_t i, n, found = 0;

	for (i = 0; i < ARRAY_SIZE(names); i++) {
		for (n = 0; n < x87_pool.count; n++)
			if (!strcmp(ZydisMnemonicGetString(x87_pool.forms[n]->mnemonic), names[i]))
				break;
		found += n < x87_pool.count;
	}
	if (getenv("GEN_ONLY"))
		ksft_test_result_skip("common x87 instructions: GEN_ONLY is set\n");
	else
		ksft_test_result(found == ARRAY_SIZE(names), "common x87 instructions are exact\n");
}

static void try_laziness(void)
{
	static const struct {
		const char *name, *code;
		bool needs;
	} rows[] = {
		{ "add", "\x48\x01\xd8", false },
		{ "a load", "\x0f\x10\x04\x24", false },
		{ "pxor with itself", "\x66\x0f\xef\xc9", false },
		{ "pcmpeqd with itself", "\x66\x0f\x76\xc9", false },
		{ "movq from a general register", "\x66\x48\x0f\x6e\xc8", false },
		{ "a store", "\x0f\x11\x04\x24", true },
	};
	size_t i;

	for (i = 0; i < ARRAY_SIZE(rows); i++) {
		bool need = rows[i].needs;

		load_code(rows[i].code);
		gen_trial_prepare(&trial);
		trial.start.regs.gpr[X86_RSP] = GEN_DATA;
		ksft_test_result(!judge() && trial.ran && trial.read_vectors == need,
				 "%s %s the thread's vector state\n", rows[i].name,
				 need ? "reads" : "does not read");
	}
}

int main(void)
{
	u64 seed = gen_setting("GEN_SEED", 1);
	struct tally total = {};
	int set;

	ksft_print_header();
	if (!gen_trial_init())
		ksft_exit_skip("this CPU lacks XSAVE\n");
	trials = gen_setting("GEN_TRIALS", DEFAULT_TRIALS);
	nr_forms = gen_find_forms(&forms);

	for (set = 0; set <= ZYDIS_ISA_SET_MAX_VALUE; set++)
		try_set(set, seed, &total);
	ksft_print_msg("seed %llu: %u forms ran %u times, with %u stops; %u forms are skipped\n",
		       seed, total.forms, total.ran, total.stopped, total.skipped);
	try_sequences("integer", &integer_pool, &integer_pool);
	try_sequences("vector", &vector_pool, &vector_pool);
	try_sequences("x87", &x87_pool, &x87_pool);
	try_sequences("mixed", &integer_pool, &vector_pool);
	try_x87_idioms();
	try_laziness();
	try_planted();

	ksft_set_plan(ksft_test_num());
	ksft_finished();
}

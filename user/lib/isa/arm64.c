// SPDX-License-Identifier: GPL-2.0
/*
 * A64 instructions, as Capstone decodes them. This reads its text, which is the
 * architecture's regular syntax. Its structures of operands change with each version, and
 * often mistake a read for a write.
 */
#define CAPSTONE_AARCH64_COMPAT_HEADER
#include <capstone/capstone.h>
#include <ctype.h>
#include <fnmatch.h>
#include <stdio.h>

#include "user/lib/isa/decoder.h"
#include "user/lib/util/must.h"
#include "user/lib/util/text.h"

#define INSN_SIZE	4
/* Where a branch is decoded if only its displacement matters. */
#define ANYWHERE	BIT_ULL(32)
/* The most that the architecture allows. */
#define MAX_SVE_BYTES	256
#define MAX_ZERO_BLOCK	2048

enum { LOADS = 1, STORES = 2, LOCKED = 4, PAIR = 8, PARTIAL = 16, OPAQUE = 32 };

/* In both tables the first pattern that matches the mnemonic wins. */
struct pattern {
	const char *mnemonics;
	unsigned int meaning;
};

static const struct pattern branches[] = {
	{ "b", INSN_JUMP },
	{ "@(b.*|bc.*|cbz|cbnz|tbz|tbnz)", INSN_COND },
	{ "bl", INSN_CALL },
	{ "br?(a[ab]?(z))", INSN_IND_JUMP },
	{ "blr?(a[ab]?(z))", INSN_IND_CALL },
	{ "ret?(a[ab])", INSN_RETURN },
	{ "eret?(a[ab])", INSN_IRET },
	{ "@(svc|hvc|smc)", INSN_SYSCALL },
	{ "@(brk|hlt|udf)", INSN_TRAP },
	{ "*", INSN_PLAIN },
};

static const struct pattern transfers[] = {
	{ "ldra[ab]", LOADS | OPAQUE },
	{ "ld?(a)xp", LOADS | LOCKED | PAIR },
	{ "st?(l)xp", STORES | LOCKED | PAIR },
	{ "ld?(a)xr*", LOADS | LOCKED },
	{ "st?(l)xr*", STORES | LOCKED },
	{ "casp*", LOADS | STORES | LOCKED | PAIR },
	{ "@(cas|swp|@(ld|st)@(add|clr|eor|set|[su]max|[su]min))*", LOADS | STORES | LOCKED },
	{ "ld?(n)p?(sw)", LOADS | PAIR },
	{ "st?(n)p", STORES | PAIR },
	{ "ld@([1-4]|r|ur|tr|ar|lar|apr|apur|nt1|[fn]f1)*", LOADS },
	{ "st@([1-4]|r|ur|tr|lr|llr|lur|nt1)!(g)", STORES },
	{ "prf*", LOADS | PARTIAL },
	{ "*", LOADS | STORES | PARTIAL | OPAQUE },
};

static unsigned int look_up(const struct pattern *table, const cs_insn *insn)
{
	while (fnmatch(table->mnemonics, insn->mnemonic, FNM_EXTMATCH))
		table++;
	return table->meaning;
}

static bool decode(const struct insn_bytes *code, u64 addr, cs_insn *insn)
{
	static csh capstone;
	const u8 *bytes = code->bytes;
	size_t size = code->size;
	uint64_t next = addr;

	if (!capstone && cs_open(CS_ARCH_ARM64, CS_MODE_LITTLE_ENDIAN, &capstone))
		must(NULL);
	insn->detail = NULL;
	return cs_disasm_iter(capstone, &bytes, &size, &next, insn);
}

static u64 read_number(const char *text)
{
	return strtoull(text + strspn(text, ", #"), NULL, 0);
}

/* The target of a direct branch, or the address of a literal. */
static u64 last_number(const cs_insn *insn)
{
	return read_number(strrchr(insn->op_str, ' ') ?: insn->op_str);
}

/* The bracket that opens the address, or NULL. That of a lane follows no space. */
static const char *find_bracket(const cs_insn *insn)
{
	const char *spaced = strstr(insn->op_str, " [");

	return *insn->op_str == '[' ? insn->op_str : spaced ? spaced + 1 : NULL;
}

/* An epilogue only drops its frame by a constant, and loads LR from the stack. */
static bool redirects_return(const cs_insn *insn, enum insn_class class)
{
	const char *operands = insn->op_str, *bracket = find_bracket(insn);
	const char *lr = strstr(operands, "x30") ?: strstr(operands, "lr");

	if (class != INSN_PLAIN)
		return class == INSN_RETURN && *operands && !lr;
	if (bracket)
		return lr && lr < bracket && starts_with(insn->mnemonic, "ld") &&
		       !starts_with(bracket, "[sp");
	return lr == operands ||
	       (starts_with(operands, "sp,") && !starts_with(operands, "sp, sp, #"));
}

/*
 * Capstone may be older than the code. The architecture keeps all branches in one group
 * of encodings, so any other word lets the next run, unless it is undefined for ever.
 */
static struct insn describe_unknown(const struct insn_bytes *code)
{
	u32 word;

	if (code->size < INSN_SIZE)
		return (struct insn){ .class = INSN_INVALID };
	memcpy(&word, code->bytes, sizeof(word));
	if (!(word >> 16))
		return (struct insn){ .len = INSN_SIZE, .class = INSN_TRAP };
	/* System instructions share that group. */
	if ((word >> 26 & 7) == 5 && word >> 24 != 0xd5)
		return (struct insn){ .len = INSN_SIZE, .class = INSN_UNKNOWN };
	return (struct insn){ .len = INSN_SIZE, .class = INSN_PLAIN };
}

static struct insn describe(const struct insn_bytes *code)
{
	struct insn result = { .len = INSN_SIZE };
	cs_insn insn;

	if (!decode(code, ANYWHERE, &insn))
		return describe_unknown(code);
	result.class = look_up(branches, &insn);
	result.redirects_return = redirects_return(&insn, result.class);
	if (BIT(result.class) & INSN_DIRECT)
		result.displacement = (s32)(last_number(&insn) - ANYWHERE - INSN_SIZE);
	if (result.class == INSN_CALL && !result.displacement)
		result.class = INSN_ZERO_CALL;
	return result;
}

/* For the letter of a register or a lane. */
static unsigned int letter_size(char letter)
{
	static const char letters[] = "bhswdxq";
	static const u8 sizes[] = { 1, 2, 4, 4, 8, 8, 16, 0 };

	return sizes[strchrnul(letters, letter) - letters];
}

/* Of a list such as "{v0.4s, v1.4s}", or "{v0.s, v1.s}[3]". */
static unsigned int list_width(const cs_insn *insn)
{
	bool replicates = strchr(insn->mnemonic, 'r');
	unsigned int width = 0;

	for (char *dot = strchr(insn->op_str, '.'); dot; dot = strchr(dot, '.')) {
		unsigned int lanes = strtoul(dot + 1, &dot, 10);

		width += letter_size(*dot) * (lanes && !replicates ? lanes : 1);
	}
	return width;
}

/* @end is where the registers that are transferred end. The last of them is never a status. */
static unsigned int find_width(const cs_insn *insn, const char *end, unsigned int how)
{
	const char *last = end - strlen(", ");
	char suffix = insn->mnemonic[strlen(insn->mnemonic) - 1];
	unsigned int size;

	if (*insn->op_str == '{')
		return list_width(insn);
	while (last > insn->op_str && last[-1] != ' ')
		last--;
	if (strchr("bhw", suffix) && !(how & OPAQUE))
		size = letter_size(suffix);
	else
		size = starts_with(last, "lr") || starts_with(last, "fp") ? 8 : letter_size(*last);
	return how & PAIR ? 2 * size : size;
}

/* Reads the general register that @text begins with, or notes why it cannot. */
static u64 read_register(const char *text, const struct insn_state *state,
			 struct insn_access *access)
{
	unsigned int reg = strtoul(text + 1, NULL, 10);
	u64 value = 0;

	if (starts_with(text + 1, "zr"))
		return 0;
	if (starts_with(text, "sp"))
		reg = PERF_ARM64_REG_SP;
	else if (starts_with(text, "lr") || starts_with(text, "fp"))
		reg = PERF_ARM64_REG_LR - (*text == 'f');
	if (!perf_regs_get(&state->regs, reg, &value))
		access->needs_regs = true;
	return *text == 'w' ? (u32)value : value;
}

/* Of "[base]", "[base, #offset]" or "[base, index, extension #shift]". */
static u64 find_address(const char *bracket, const struct insn_state *state,
			struct insn_access *access)
{
	const char *next = strpbrk(bracket, ",]"), *shift = strchr(bracket, '#');
	u64 base = read_register(bracket + 1, state, access), index;

	if (!next || *next == ']')
		return base;
	if (!isalpha(next[2]))
		return base + read_number(next);
	index = read_register(next + 2, state, access);
	if (strstr(next, "sxtw"))
		index = (s32)index;
	return base + (index << (shift ? read_number(shift) % 64 : 0));
}

static bool is_scalable(const char *text)
{
	text += strspn(text, "{ ");
	return (*text == 'z' || *text == 'p') && isdigit(text[1]);
}

/* Returns what the instruction does with memory; 0 for nothing. */
static unsigned int find_access(const cs_insn *insn, const struct insn_state *state,
				struct insn_access *access)
{
	const char *bracket = find_bracket(insn), *operands = insn->op_str;
	unsigned int how = look_up(transfers, insn);

	if (starts_with(operands, "zva, ")) {
		/* It clears the block that its address is in, of a size that is the CPU's. */
		access->addr = read_register(operands + strlen("zva, "), state, access) &
			       -MAX_ZERO_BLOCK;
		access->width = MAX_ZERO_BLOCK;
		return STORES | PARTIAL;
	}
	if (!bracket) {
		if (how & OPAQUE)
			return 0;
		access->addr = last_number(insn);
		access->width = find_width(insn, strrchr(operands, ' ') + 1, how);
		return how;
	}
	/* No sample gives the length of a vector, or a vector of addresses. */
	if (strstr(bracket, "mul vl") || strchr(bracket, '.'))
		how |= OPAQUE;
	if (is_scalable(operands))
		how |= PARTIAL;
	if (!(how & OPAQUE))
		access->addr = find_address(bracket, state, access);
	if (is_scalable(operands))
		access->width = MAX_SVE_BYTES;
	else if (bracket > operands)
		access->width = find_width(insn, bracket, how);
	return how;
}

static void list_accesses(const struct insn_bytes *code, const struct insn_state *state,
			  struct insn_accesses *accesses)
{
	struct insn_access *access = accesses->operands;
	unsigned int how;
	cs_insn insn;

	if (!decode(code, state->ip, &insn)) {
		accesses->unknown = describe_unknown(code).class == INSN_PLAIN;
		return;
	}
	how = find_access(&insn, state, access);
	accesses->count = !!how;
	accesses->locked = how & LOCKED;
	access->load = how & LOADS;
	access->store = how & STORES;
	access->partial = how & PARTIAL;
	access->addr_known = !(how & OPAQUE) && !access->needs_regs;
	/* The CPU ignores the top byte, and a sample gives the address without that tag. */
	access->addr = sign_extend64(access->addr, 55);
}

static bool format(const struct insn_bytes *code, u64 addr, char text[DISASM_TEXT_SIZE])
{
	cs_insn insn;

	return decode(code, addr, &insn) &&
	       snprintf(text, DISASM_TEXT_SIZE, "%s%s%s", insn.mnemonic, *insn.op_str ? " " : "",
			insn.op_str) > 0;
}

const struct decoder arm64_decoder = { describe, list_accesses, format };

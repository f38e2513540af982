// SPDX-License-Identifier: GPL-2.0
/* The names of branch filters and registers. */
#include <asm/perf_regs.h>
#include <stdio.h>

#include "user/lib/event/parse.h"
#include "user/lib/util/must.h"

const char *branch_filter_name(unsigned int bit)
{
	static const char *const names[] = {
		"u", "k", "hv", "any", "any_call", "any_ret", "ind_call", "abort_tx", "in_tx",
		"no_tx", "cond", "stack", "ind_jmp", "call", "no_flags", "no_cycles", "save_type",
		"hw_index", "priv", "counter",
	};

	return bit < ARRAY_SIZE(names) ? names[bit] : NULL;
}

/* The bits that one word of a list stands for, or 0. */
typedef u64 (*lookup_fn)(const char *word);

static int parse_list(const char *text, lookup_fn lookup, const char *what, u64 *bits,
		      struct failure *why)
{
	char *copy = must(strdup(text)), *rest = copy;
	const char *word;

	*bits = 0;
	while ((word = strtok_r(rest, ", ", &rest)) && lookup(word))
		*bits |= lookup(word);
	if (word || !*bits) {
		failure_set(why, "'%s' is not %s", word ?: text, what);
		*bits = 0;
	}
	free(copy);
	return *bits ? 0 : -1;
}

static u64 lookup_filter(const char *word)
{
	for (unsigned int bit = 0; branch_filter_name(bit); bit++) {
		if (!strcasecmp(word, branch_filter_name(bit)))
			return BIT_ULL(bit);
	}
	return 0;
}

int branch_filter_parse(const char *text, u64 *filter, struct failure *why)
{
	if (parse_list(text, lookup_filter,
		       "a branch filter; use any, any_call, any_ret, call, cond, ind_call or ind_jmp, with u, k or save_type",
		       filter, why))
		return -1;
	if (!(*filter & ~PERF_SAMPLE_BRANCH_PLM_ALL))
		*filter |= PERF_SAMPLE_BRANCH_ANY;
	return 0;
}

static const char *x86_reg_name(unsigned int reg, char *buf)
{
	static const char *const names[] = {
		"ax", "bx", "cx", "dx", "si", "di", "bp", "sp", "ip", "flags", "cs", "ss", "ds",
		"es", "fs", "gs", "r8", "r9", "r10", "r11", "r12", "r13", "r14", "r15",
	};

	if (reg < ARRAY_SIZE(names))
		return names[reg];
	if (reg < PERF_REG_X86_XMM0)
		snprintf(buf, REG_NAME_SIZE, "reg%u", reg);
	else
		snprintf(buf, REG_NAME_SIZE, "xmm%u_%s", (reg - PERF_REG_X86_XMM0) / 2,
			 reg % 2 ? "hi" : "lo");
	return buf;
}

const char *regs_name(const char *arch, unsigned int reg, char buf[REG_NAME_SIZE])
{
	static const char *const arm64[] = { "lr", "sp", "pc" };
	static const char *const arm[] = { "fp", "ip", "sp", "lr", "pc" };
	const char *prefix = "reg";

	if (!arch || strstr(arch, "86"))
		return x86_reg_name(reg, buf);
	if (!strcmp(arch, "aarch64") || !strcmp(arch, "arm64")) {
		if (reg - 30 < ARRAY_SIZE(arm64))
			return arm64[reg - 30];
		prefix = reg < 30 ? "x" : prefix;
	} else if (!strncmp(arch, "arm", strlen("arm"))) {
		if (reg - 11 < ARRAY_SIZE(arm))
			return arm[reg - 11];
		prefix = reg < 11 ? "r" : prefix;
	}
	snprintf(buf, REG_NAME_SIZE, "%s%u", prefix, reg);
	return buf;
}

static u64 lookup_reg(const char *word)
{
	char buf[REG_NAME_SIZE];

	for (unsigned int reg = 0; reg < 64; reg++) {
		const char *name = x86_reg_name(reg, buf);

		if (X86_SAMPLE_REGS & BIT_ULL(reg)) {
			if (!strcasecmp(word, name) || (reg <= PERF_REG_X86_FLAGS &&
							strchr("rRe", *word) &&
							!strcasecmp(word + 1, name)))
				return BIT_ULL(reg);
		} else if (reg >= PERF_REG_X86_XMM0 && strlen(word) == strcspn(name, "_") &&
			   !strncasecmp(word, name, strlen(word))) {
			return 3ULL << reg;
		}
	}
	return 0;
}

int regs_parse(const char *text, u64 *mask, struct failure *why)
{
	return parse_list(text, lookup_reg,
			  "a register; use ax, bx, cx, dx, si, di, bp, sp, ip, flags, cs, ss, r8-r15 or xmm0-xmm15",
			  mask, why);
}

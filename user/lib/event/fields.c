// SPDX-License-Identifier: GPL-2.0
/* The names of branch filters and registers. */
#include <stdio.h>

#include "user/lib/arch.h"
#include "user/lib/event/parse.h"
#include "user/lib/perfdata/regs.h"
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

static u64 lookup_reg(const char *word)
{
	bool x86 = perf_arch_named(NULL) == PERF_ARCH_X86_64;
	char buf[REG_NAME_SIZE];

	for (unsigned int reg = 0; reg < 64; reg++) {
		const char *name = regs_name(NULL, reg, buf);

		if (engine_perf_regs & BIT_ULL(reg)) {
			if (!strcasecmp(word, name) || (x86 && reg <= PERF_X86_REG_FLAGS &&
							strchr("rRe", *word) &&
							!strcasecmp(word + 1, name)))
				return BIT_ULL(reg);
		} else if (x86 && reg >= PERF_X86_REG_XMM0 && strlen(word) == strcspn(name, "_") &&
			   !strncasecmp(word, name, strlen(word))) {
			return 3ULL << reg;
		}
	}
	return 0;
}

int regs_parse(const char *text, u64 *mask, struct failure *why)
{
	if (parse_list(text, lookup_reg, "a register", mask, why))
		return fail(why, "%s; use %s", why->text, arch_machine.reg_names);
	return 0;
}

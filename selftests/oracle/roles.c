// SPDX-License-Identifier: GPL-2.0
#include <err.h>
#include <fnmatch.h>
#include <stdio.h>

#include "selftests/oracle/roles.h"
#include "user/lib/util/array.h"

/* Without bytes, a rule means a function's first instruction; with "", all of them. */
static const struct rule {
	enum role role;
	const char *symbols;	/* NULL for anywhere */
	const char *bytes;
} rules[] = {
	{ ROLE_STUB,		"irq_entries_start", "" },
	{ ROLE_INTERRUPT,	"asm_@(sysvec_*|common_interrupt)" },
	{ ROLE_EXCEPTION,	"asm_exc_*" },
	{ ROLE_IRET,		"native_irq_return_iret" },
	{ ROLE_SYSCALL,		"entry_SYSCALL_64" },
	{ ROLE_SYSRET,		NULL, "\x48\x0f\x07" },
	{ ROLE_CLI,		NULL, "\xfa" },
	{ ROLE_STI,		NULL, "\xfb" },
	{ ROLE_POPF,		NULL, "\x9d" },
	{ ROLE_SOFTIRQ,		"@(handle_softirqs|__do_softirq)?(.*)" },
	{ ROLE_SWITCH_OUT,	"__switch_to_asm", "\x55" },	/* push %rbp */
	{ ROLE_SWITCH_IN,	"__switch_to_asm", "\x5d" },	/* pop %rbp */
	{ ROLE_TICK,		"ext_tick_run" },
	{ ROLE_SAMPLE,		"perf_output_sample" },
};

static struct place {
	const struct rule *rule;
	u64 start, end;
} *places;
static size_t nr_places;

static void add_place(const struct rule *rule, u64 start, u64 end)
{
	places = array_grow(places, nr_places, sizeof(*places));
	places[nr_places++] = (struct place){ rule, start, end };
}

static void add_symbol(u64 address, const char *name)
{
	/* The image's symbols come in order, so a function ends where the next begins. */
	for (size_t i = nr_places; i-- && !places[i].end && places[i].start < address;)
		places[i].end = address;
	for (size_t i = 0; i < ARRAY_SIZE(rules); i++) {
		if (rules[i].symbols && !fnmatch(rules[i].symbols, name, FNM_EXTMATCH))
			add_place(&rules[i], address, rules[i].bytes ? 0 : address + 1);
	}
}

void roles_read(const char *path)
{
	FILE *symbols = fopen(path, "re");
	char line[1024], *name;
	u32 found = 0;

	if (!symbols)
		err(1, "%s", path);
	while (fgets(line, sizeof(line), symbols)) {
		u64 address = strtoull(line, &name, 16);

		name += strlen(" T ");
		name[strcspn(name, "\t\n")] = '\0';
		add_symbol(address, name);
	}
	fclose(symbols);
	for (size_t i = 0; i < nr_places; i++)
		found |= BIT(places[i].rule->role);
	for (size_t i = 0; i < ARRAY_SIZE(rules); i++) {
		if (!rules[i].symbols)
			add_place(&rules[i], 0, U64_MAX);
		else if (!(found & BIT(rules[i].role)))
			errx(1, "%s has no symbol %s", path, rules[i].symbols);
	}
}

enum role role_of(u64 address, const void *bytes, size_t length)
{
	for (const struct place *place = places; place < places + nr_places; place++) {
		const char *wanted = place->rule->bytes ?: "";

		if (address >= place->start && address < place->end && strlen(wanted) <= length &&
		    !memcmp(bytes, wanted, strlen(wanted)))
			return place->rule->role;
	}
	return ROLE_NONE;
}

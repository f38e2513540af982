// SPDX-License-Identifier: GPL-2.0
/*
 * A QEMU plugin that logs what a guest's kernel really ran after each tick. It shares no code
 * with the engine. The guest's CPUs must take turns.
 *
 * Its arguments are symbols=FILE, output=FILE and memory=MIB, in that order. It sleeps until
 * bench/marked_run first runs, by when the guest must have copied its kallsyms to that file.
 * The output is a line of JSON for each tick in the kernel, as follow.c describes, and one at
 * the end of each marked run. That has the number of samples of each CPU, and how often each
 * instruction ran: with interrupts on, with them off, and of the latter in their handlers.
 */
#include <err.h>
#include <search.h>

#include "selftests/bench/tick/qemu.h"
#include "selftests/oracle/follow.h"
#include "selftests/oracle/keys.h"
#include "selftests/oracle/roles.h"
#include "user/lib/util/array.h"

#define MAX_CPUS	8
#define MAX_NESTING	8
#define STACK_SIZE	16384
#define PAGE_BYTES	4096
#define FLAGS_IF	0x200
/* From here on, the code that boots the guest runs at its physical address. */
#define PAST_REAL_MODE	0x200000

int qemu_plugin_version = 1;

struct site {
	u64 address;
	unsigned int length;
	enum role role;
	u64 enabled, disabled, in_handler;
};

/* The first is the task itself, and the others are the interrupts and exceptions that it is in. */
struct level {
	u32 context;
	u32 entered;		/* a moment */
	bool is_interrupt, in_softirq, from_user, were_enabled;
};

struct task {
	u64 stack;
	struct level levels[MAX_NESTING];
	unsigned int depth;
};

static struct cpu {
	struct task task;
	u64 last_insn;
	bool in_user, disabled;
	long samples;
} cpus[MAX_CPUS];

static const char *symbols_path;
static FILE *output;
static const u64 *ram;
static size_t ram_words;
static u64 plugin;
static bool awake, in_run;
static void *site_tree, *task_tree;
static struct site **sites;
static size_t nr_sites;
static u32 nr_contexts;
/* Interrupts that came although we took them to be off, which would discredit the counts. */
static u64 surprises;

/* A node begins with its key. */
static void *get_node(void **tree, u64 key, size_t size)
{
	u64 *node, **known = tfind(&key, tree, compare_keys);

	if (known)
		return *known;
	node = must(calloc(1, size));
	*node = key;
	must(tsearch(node, tree, compare_keys));
	return node;
}

static struct level *level_of(struct cpu *cpu)
{
	return &cpu->task.levels[cpu->task.depth];
}

static struct actor actor_of(struct cpu *cpu, const struct site *site)
{
	const struct level *level = level_of(cpu);

	return (struct actor){
		site->address, cpu - cpus, cpu->task.levels[0].context, level->context,
		level->in_softirq && level->is_interrupt,
	};
}

static void enter(struct cpu *cpu, bool is_interrupt)
{
	if (++cpu->task.depth == MAX_NESTING)
		errx(1, "the oracle has lost track of interrupts");
	if (!follow_any() && history_trim()) {
		for (unsigned int i = 0; i < MAX_CPUS; i++)
			level_of(&cpus[i])->entered = 0;
	}
	surprises += is_interrupt && cpu->disabled;
	*level_of(cpu) = (struct level){
		.context = ++nr_contexts,
		.entered = history_moment(),
		.is_interrupt = is_interrupt,
		.from_user = cpu->in_user,
		.were_enabled = !cpu->disabled,
	};
	cpu->in_user = false;
	cpu->disabled = true;
}

static void leave(struct cpu *cpu, bool to_user)
{
	const struct level *level = level_of(cpu);

	follow_end(level->context, "return");
	cpu->in_user = to_user || level->from_user;
	cpu->disabled = !to_user && !level->were_enabled;
	cpu->task.depth = to_user ? 0 : cpu->task.depth - 1;
}

static void play_role(struct cpu *cpu, enum role role, const struct actor *actor)
{
	struct level *level = level_of(cpu);

	switch (role) {
	case ROLE_IRET:
	case ROLE_SYSRET:
		leave(cpu, role == ROLE_SYSRET || !cpu->task.depth);
		break;
	case ROLE_SYSCALL:
	case ROLE_CLI:
	case ROLE_STI:
		cpu->in_user = false;
		cpu->disabled = role != ROLE_STI;
		break;
	case ROLE_SOFTIRQ:
		level->in_softirq = true;
		break;
	case ROLE_TICK:
		if (cpu->task.depth && !level->from_user)
			follow_start(output, actor, level[-1].context, level->entered);
		break;
	case ROLE_SAMPLE:
		follow_sampled(level->context, cpu->samples++);
		break;
	default:
		break;
	}
}

static void run_insn(unsigned int index, void *data)
{
	struct cpu *cpu = &cpus[index];
	struct site *site = data;
	struct actor actor;

	if (site->role == ROLE_INTERRUPT || site->role == ROLE_EXCEPTION)
		enter(cpu, site->role == ROLE_INTERRUPT);
	/* A string instruction counts once, however often it repeats. */
	if (site->address != cpu->last_insn) {
		site->enabled += !cpu->disabled;
		site->disabled += cpu->disabled;
		site->in_handler += cpu->disabled && level_of(cpu)->is_interrupt;
	}
	cpu->last_insn = site->address;
	if (!site->role && !follow_any())
		return;
	actor = actor_of(cpu, site);
	follow_step(&actor, site->length);
	play_role(cpu, site->role, &actor);
}

/* A task is known by its stack. */
static void switch_task(struct cpu *cpu, u64 address, bool leaves)
{
	u64 stack = address - address % STACK_SIZE;
	struct task *task = get_node(&task_tree, stack, sizeof(*task));

	if (leaves) {
		follow_end(level_of(cpu)->context, "switch");
		*task = cpu->task;
		task->stack = stack;
		return;
	}
	if (!task->levels[0].context)
		task->levels[0].context = ++nr_contexts;
	cpu->task = *task;
}

static void access_memory(unsigned int index, uint32_t info, uint64_t address, void *data)
{
	u64 size = MIN(1 << qemu_plugin_mem_size_shift(info), PAGE_BYTES - address % PAGE_BYTES);
	bool store = qemu_plugin_mem_is_store(info), followed;
	struct cpu *cpu = &cpus[index];
	const struct site *site = data;
	const struct hwaddr *place;
	struct actor actor;

	if (site->role == ROLE_SWITCH_OUT || site->role == ROLE_SWITCH_IN)
		switch_task(cpu, address, site->role == ROLE_SWITCH_OUT);
	followed = follow_has(level_of(cpu)->context);
	if (!store && !followed && site->role != ROLE_POPF)
		return;
	place = qemu_plugin_get_hwaddr(info, address);
	if (!place || qemu_plugin_hwaddr_is_io(place))
		return;
	actor = actor_of(cpu, site);
	for (u64 at = qemu_plugin_hwaddr_phys_addr(place); size && at / 8 < ram_words;) {
		u64 part = MIN(size, 8 - at % 8), mask = U64_MAX >> (64 - 8 * part) << 8 * (at % 8);

		if (site->role == ROLE_POPF)
			cpu->disabled = !(history_now(at / 8) & FLAGS_IF);
		if (store)
			history_store(at / 8, mask, followed ? NULL : &actor);
		if (followed)
			follow_access(&actor, at / 8, mask, store);
		at += part;
		size -= part;
	}
}

static void watch_insn(struct insn *insn)
{
	u64 address = qemu_plugin_insn_vaddr(insn);
	size_t length = qemu_plugin_insn_size(insn);
	enum role role = role_of(address, qemu_plugin_insn_data(insn), length);
	struct site *site;

	if (role == ROLE_STUB)
		return;
	site = get_node(&site_tree, address, sizeof(*site));
	if (!site->length) {
		sites = array_grow(sites, nr_sites, sizeof(void *));
		sites[nr_sites++] = site;
	}
	/* QEMU also shows the first bytes of an instruction that it leaves to the next block. */
	if (length >= site->length) {
		site->length = length;
		site->role = role;
	}
	qemu_plugin_register_vcpu_insn_exec_cb(insn, run_insn, 0, site);
	qemu_plugin_register_vcpu_mem_cb(insn, access_memory, 0, QEMU_PLUGIN_MEM_RW, site);
}

static void write_totals(void)
{
	const char *comma = "";

	follow_end(0, "mark");
	fprintf(output, "{\"surprises\":%llu,\"samples\":[", surprises);
	for (unsigned int i = 0; i < MAX_CPUS; i++)
		fprintf(output, "%s%ld", i ? "," : "", cpus[i].samples);
	fputs("],\"counts\":[", output);
	for (size_t i = 0; i < nr_sites; i++) {
		const struct site *site = sites[i];

		if (!site->enabled && !site->disabled)
			continue;
		fprintf(output, "%s[%llu,%llu,%llu,%llu]", comma, site->address, site->enabled,
			site->disabled, site->in_handler);
		comma = ",";
	}
	fputs("]}\n", output);
	fflush(output);
}

static void clear_totals(void)
{
	for (size_t i = 0; i < nr_sites; i++)
		*sites[i] = (struct site){ sites[i]->address, sites[i]->length, sites[i]->role };
	for (unsigned int i = 0; i < MAX_CPUS; i++)
		cpus[i].samples = 0;
	surprises = 0;
}

static void translate(uint64_t id, struct tb *tb);

/* By now QEMU has dropped its translations, and our callbacks too. */
static void wake(uint64_t id)
{
	roles_read(symbols_path);
	history_start(ram, ram_words);
	for (unsigned int i = 0; i < MAX_CPUS; i++)
		cpus[i].task.levels[0].context = ++nr_contexts;
	awake = true;
	qemu_plugin_register_vcpu_tb_trans_cb(id, translate);
}

static void pass_mark(unsigned int index, void *data)
{
	if (in_run)
		write_totals();
	clear_totals();
	in_run = !in_run;
	if (!awake)
		qemu_plugin_reset(plugin, wake);
}

static void translate(uint64_t id, struct tb *tb)
{
	const struct insn *first = qemu_plugin_tb_get_insn(tb, 0);
	u64 address = qemu_plugin_tb_vaddr(tb);

	if (!ram && address >= PAST_REAL_MODE && address / 8 < ram_words)
		ram = qemu_plugin_insn_haddr(first) - address;
	if ((s64)address >= 0 && is_mark(tb))
		qemu_plugin_register_vcpu_tb_exec_cb(tb, pass_mark, 0, NULL);
	for (size_t i = 0; awake && (s64)address < 0 && i < qemu_plugin_tb_n_insns(tb); i++)
		watch_insn(qemu_plugin_tb_get_insn(tb, i));
}

static const char *value_of(const char *argument)
{
	return strchr(argument, '=') ? strchr(argument, '=') + 1 : "";
}

int qemu_plugin_install(uint64_t id, const void *info, int argc, char **argv)
{
	if (argc != 3)
		return -1;
	symbols_path = must(strdup(value_of(argv[0])));
	output = fopen(value_of(argv[1]), "we");
	ram_words = (strtoul(value_of(argv[2]), NULL, 10) << 20) / sizeof(*ram);
	plugin = id;
	qemu_plugin_register_vcpu_tb_trans_cb(id, translate);
	return output ? 0 : -1;
}

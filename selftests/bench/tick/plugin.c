// SPDX-License-Identifier: GPL-2.0
/*
 * A QEMU plugin that counts the instructions of a guest's modules, by address. What
 * the kernel proper runs is charged to the module code that ran last, which called it.
 *
 * Its one argument is output=FILE. At each mark, that receives a line "ADDRESS COUNT" for
 * all that ran since the last, and then an empty line. The guest must have one CPU.
 */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "qemu.h"

#define X86_MODULES	0xffffffffc0000000ULL
/* With nokaslr, they lie just below the kernel. */
#define ARM64_MODULES	0xffff800078000000ULL
#define MODULES_SIZE	(128 << 20)

int qemu_plugin_version = 1;

static uint64_t counts[MODULES_SIZE], *charged = counts;
static uint8_t used[MODULES_SIZE >> 12];
static uint64_t modules;
static FILE *output;

/* The data is the block's length, and above that its place among the modules, if any. */
static void count_block(unsigned int cpu, void *data)
{
	uintptr_t place = (uintptr_t)data >> 16;

	if (place)
		charged = &counts[place];
	*charged += (uint16_t)(uintptr_t)data;
}

static void write_counts(unsigned int cpu, void *data)
{
	for (size_t place = 0; place < MODULES_SIZE; place++) {
		if (!used[place >> 12] || !counts[place])
			continue;
		fprintf(output, "%lx %lu\n", modules + place, counts[place]);
		counts[place] = 0;
	}
	fputc('\n', output);
	fflush(output);
}

static void translate(uint64_t id, struct tb *tb)
{
	uint64_t addr = qemu_plugin_tb_vaddr(tb), place = addr - modules;
	void *data;

	if (place >= MODULES_SIZE)
		place = 0;
	used[place >> 12] = 1;
	data = (void *)(place << 16 | qemu_plugin_tb_n_insns(tb));
	if ((int64_t)addr < 0)
		qemu_plugin_register_vcpu_tb_exec_cb(tb, count_block, 0, data);
	else if (is_mark(tb))
		qemu_plugin_register_vcpu_tb_exec_cb(tb, write_counts, 0, NULL);
}

int qemu_plugin_install(uint64_t id, const void *info, int argc, char **argv)
{
	const char *name = argc == 1 ? strchr(argv[0], '=') : NULL;

	/* The target's name is the first member. */
	modules = strcmp(*(const char *const *)info, "aarch64") ? X86_MODULES : ARM64_MODULES;
	output = name ? fopen(name + 1, "w") : NULL;
	if (!output)
		return -1;
	qemu_plugin_register_vcpu_tb_trans_cb(id, translate);
	return 0;
}

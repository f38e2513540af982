// SPDX-License-Identifier: GPL-2.0
/*
 * A plugin for qemu-aarch64 that counts the taken jumps of a program of one thread, as
 * callgrind does: without calls and returns. Its one argument is output=FILE. That file is
 * the table itself: a source, a target and a count in each slot, as words of 64 bits.
 */
#include <fcntl.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "kmod/lib/mix.h"
#include "selftests/bench/tick/qemu.h"

#define SLOTS	(1 << 17)

int qemu_plugin_version = 1;

static struct slot {
	u64 from, to, count;
} *slots;

struct block {
	u64 start;
	u64 jump;	/* its last instruction, if that is one */
};

static void enter_block(unsigned int cpu, void *data)
{
	static u64 from, used;
	const struct block *block = data;

	if (from && block->start != from + 4) {
		struct slot *slot = &slots[mix64(from << 24 ^ block->start) % SLOTS];

		while (slot->count && (slot->from != from || slot->to != block->start))
			slot = slot == slots ? slots + SLOTS - 1 : slot - 1;
		if (!slot->count && ++used == SLOTS)
			abort();
		*slot = (struct slot){ from, block->start, slot->count + 1 };
	}
	from = block->jump;
}

/* b, b.cond, br, and the tests of a register. */
static bool is_jump(u32 word)
{
	return word >> 26 == 0x05 || word >> 24 == 0x54 || word >> 21 == 0x6b0 ||
	       (word >> 26 & 0x1f) == 0x0d;
}

static void translate(uint64_t id, struct tb *tb)
{
	struct block *block = malloc(sizeof(*block));
	size_t last = qemu_plugin_tb_n_insns(tb) - 1;
	u32 word;

	memcpy(&word, qemu_plugin_insn_data(qemu_plugin_tb_get_insn(tb, last)), sizeof(word));
	block->start = qemu_plugin_tb_vaddr(tb);
	block->jump = is_jump(word) ? block->start + 4 * last : 0;
	qemu_plugin_register_vcpu_tb_exec_cb(tb, enter_block, 0, block);
}

int qemu_plugin_install(uint64_t id, const void *info, int argc, char **argv)
{
	const char *name = argc == 1 ? strchr(argv[0], '=') : NULL;
	int fd = name ? open(name + 1, O_RDWR | O_CREAT | O_TRUNC, 0644) : -1;

	if (ftruncate(fd, SLOTS * sizeof(*slots)))
		return -1;
	slots = mmap(NULL, SLOTS * sizeof(*slots), PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	qemu_plugin_register_vcpu_tb_trans_cb(id, translate);
	return close(fd) || slots == MAP_FAILED;
}

/* SPDX-License-Identifier: GPL-2.0 */
/* The part of QEMU's plugin interface, version 1, that we use. Debian 12 ships no header. */
#ifndef PMU_EXT_BENCH_QEMU_H
#define PMU_EXT_BENCH_QEMU_H

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#include "mark.h"

#define QEMU_PLUGIN_MEM_RW	3

struct tb;
struct insn;
struct hwaddr;

int qemu_plugin_install(uint64_t id, const void *info, int argc, char **argv);
void qemu_plugin_register_vcpu_tb_trans_cb(uint64_t id, void (*call)(uint64_t, struct tb *));
void qemu_plugin_register_vcpu_tb_exec_cb(struct tb *tb, void (*call)(unsigned int, void *),
					  int flags, void *data);
void qemu_plugin_register_vcpu_insn_exec_cb(struct insn *insn, void (*call)(unsigned int, void *),
					    int flags, void *data);
void qemu_plugin_register_vcpu_mem_cb(struct insn *insn,
				      void (*call)(unsigned int, uint32_t, uint64_t, void *),
				      int flags, int accesses, void *data);
void qemu_plugin_reset(uint64_t id, void (*done)(uint64_t));
uint64_t qemu_plugin_tb_vaddr(const struct tb *tb);
size_t qemu_plugin_tb_n_insns(const struct tb *tb);
struct insn *qemu_plugin_tb_get_insn(const struct tb *tb, size_t index);
const void *qemu_plugin_insn_data(const struct insn *insn);
size_t qemu_plugin_insn_size(const struct insn *insn);
uint64_t qemu_plugin_insn_vaddr(const struct insn *insn);
void *qemu_plugin_insn_haddr(const struct insn *insn);
unsigned int qemu_plugin_mem_size_shift(uint32_t info);
bool qemu_plugin_mem_is_store(uint32_t info);
struct hwaddr *qemu_plugin_get_hwaddr(uint32_t info, uint64_t address);
bool qemu_plugin_hwaddr_is_io(const struct hwaddr *place);
uint64_t qemu_plugin_hwaddr_phys_addr(const struct hwaddr *place);

static inline bool is_insn(const struct insn *insn, const char *bytes)
{
	return qemu_plugin_insn_size(insn) == strlen(bytes) &&
	       !memcmp(qemu_plugin_insn_data(insn), bytes, strlen(bytes));
}

static inline bool is_mark(const struct tb *tb)
{
	const struct insn *first = qemu_plugin_tb_get_insn(tb, 0);

	return is_insn(first, MARK) || is_insn(first, ARM64_MARK);
}

#endif /* PMU_EXT_BENCH_QEMU_H */

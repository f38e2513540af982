/* SPDX-License-Identifier: GPL-2.0 */
/* The part of QEMU's plugin interface, version 1, that we use. Debian 12 ships no header. */
#ifndef PMU_EXT_BENCH_QEMU_H
#define PMU_EXT_BENCH_QEMU_H

#include <stddef.h>
#include <stdint.h>

struct tb;
struct insn;

int qemu_plugin_install(uint64_t id, const void *info, int argc, char **argv);
void qemu_plugin_register_vcpu_tb_trans_cb(uint64_t id, void (*call)(uint64_t, struct tb *));
void qemu_plugin_register_vcpu_tb_exec_cb(struct tb *tb, void (*call)(unsigned int, void *),
					  int flags, void *data);
uint64_t qemu_plugin_tb_vaddr(const struct tb *tb);
size_t qemu_plugin_tb_n_insns(const struct tb *tb);
struct insn *qemu_plugin_tb_get_insn(const struct tb *tb, size_t index);
const void *qemu_plugin_insn_data(const struct insn *insn);
size_t qemu_plugin_insn_size(const struct insn *insn);

#endif /* PMU_EXT_BENCH_QEMU_H */

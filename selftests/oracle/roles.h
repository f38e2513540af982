/* SPDX-License-Identifier: GPL-2.0 */
/* The instructions of an x86-64 Linux that change what a CPU is doing, found by kallsyms. */
#ifndef PMU_EXT_ORACLE_ROLES_H
#define PMU_EXT_ORACLE_ROLES_H

#include "kmod/lib/portable.h"

enum role {
	ROLE_NONE,
	ROLE_STUB,		/* runs before ROLE_INTERRUPT, and is passed over */
	ROLE_INTERRUPT,
	ROLE_EXCEPTION,
	ROLE_IRET,
	ROLE_SYSCALL,
	ROLE_SYSRET,
	ROLE_CLI,
	ROLE_STI,
	ROLE_POPF,
	ROLE_SOFTIRQ,
	ROLE_SWITCH_OUT,	/* it stores to the stack of the task that leaves */
	ROLE_SWITCH_IN,		/* it loads from that of the task that comes */
	ROLE_TICK,
	ROLE_SAMPLE,
};

/* Reads a copy of /proc/kallsyms. Ends QEMU if a role is missing. */
void roles_read(const char *path);

enum role role_of(u64 address, const void *bytes, size_t length);

#endif /* PMU_EXT_ORACLE_ROLES_H */

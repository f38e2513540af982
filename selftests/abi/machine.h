/* SPDX-License-Identifier: GPL-2.0 */
/* What the guest tests need to know of the architecture that they are built for. */
#ifndef SELFTESTS_ABI_MACHINE_H
#define SELFTESTS_ABI_MACHINE_H

#include <asm/perf_regs.h>
#include <unistd.h>

#define PAGE_BYTES	((size_t)getpagesize())
/* What one entry of the level above the last maps. */
#define HUGE_BYTES	(PAGE_BYTES * PAGE_BYTES / sizeof(long))

#ifdef __x86_64__

#define ON_X86		true
#define MAX_PAGE_BYTES	4096
#define INSN_ALIGN	1
#define GENERAL_REGS	0xff0fff
#define REG_OF_IP	PERF_REG_X86_IP
#define REG_OF_SP	PERF_REG_X86_SP
#define CONTEXT_IP(context)	((context)->uc_mcontext.gregs[REG_RIP])
#define LOAD_ADDRESS(name)	"lea " #name "(%%rip), %0"
/* It costs an emulated CPU so much that ticks land there. */
#define SLOW_INSN	"pause"
/* The VGA window has a struct page, and the hole below the PCI devices has none. */
#define DEVICE_ADDRESSES	{ 0xa0000, 0xe0000000 }

#else

#define ON_X86		false
#define MAX_PAGE_BYTES	16384
#define INSN_ALIGN	4
#define GENERAL_REGS	((1ULL << PERF_REG_ARM64_MAX) - 1)
#define REG_OF_IP	PERF_REG_ARM64_PC
#define REG_OF_SP	PERF_REG_ARM64_SP
#define CONTEXT_IP(context)	((context)->uc_mcontext.pc)
#define LOAD_ADDRESS(name)	"adr %0, " #name
#define SLOW_INSN	"yield"
/* The two banks of flash. */
#define DEVICE_ADDRESSES	{ 0, 0x4000000 }

#endif

/* The address of a label in the file's own assembly. */
#define LABEL(name) ({							\
	char *address;							\
	asm(LOAD_ADDRESS(name) : "=r" (address));			\
	address;							\
})

#endif /* SELFTESTS_ABI_MACHINE_H */

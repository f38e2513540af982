/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The only way to read the bytes of a host's page.
 *
 * In the kernel a page can fail under a window: the window may be the first to meet a
 * memory error, or another CPU may meet one and take the page out of the direct map.
 * Either would be a panic. Such a load gives 0 instead and is counted, and the host
 * discards every window during which the count has moved. A load that succeeds costs
 * nothing extra.
 */
#ifndef PMU_EXT_PAGE_LOAD_H
#define PMU_EXT_PAGE_LOAD_H

#include "kmod/lib/portable.h"

#ifdef __KERNEL__

#include <linux/atomic.h>

extern atomic_t failed_page_loads;

#endif

#if defined(__KERNEL__) && defined(__x86_64__)

#include <asm/asm.h>

#define PAGE_LOAD_64	"movq %1, %0"
#define PAGE_LOAD_8	"movzbl %1, %k0"

/* Before the table had types, the fixup that a machine check may use overwrote %rax. */
#ifdef EX_TYPE_DEFAULT_MCE_SAFE
#define PAGE_FIXUP_ANY_FAULT(from, to)	_ASM_EXTABLE_TYPE(from, to, EX_TYPE_DEFAULT_MCE_SAFE)
#define PAGE_FIXUP_OUTPUT(value)	"=r" (value)
#else
#define PAGE_FIXUP_ANY_FAULT(from, to)	_ASM_EXTABLE_FAULT(from, to)
#define PAGE_FIXUP_OUTPUT(value)	"=a" (value)
#endif

#define PAGE_LOAD(insn, value, from)						\
	asm_inline("1:	" insn "\n"						\
		   "2:	.pushsection .text.failed_loads, \"ax\"\n"		\
		   "3:	lock incl failed_page_loads(%%rip)\n"		\
		   "	xorl %k0, %k0\n"					\
		   "	jmp 2b\n"						\
		   "	.popsection\n"						\
		   PAGE_FIXUP_ANY_FAULT(1b, 3b)					\
		   : PAGE_FIXUP_OUTPUT(value) : "m" (*(from)) : "cc")

#elif defined(__KERNEL__)

#include <asm/asm-extable.h>

#define PAGE_LOAD_64	"ldr %x0, %1"
#define PAGE_LOAD_8	"ldrb %w0, %1"

/* arm64 runs no fixup after a memory error in the kernel, only after a page fault. */
#define PAGE_LOAD(insn, value, from)						\
	asm_inline("1:	" insn "\n"						\
		   "2:	.pushsection .text.failed_loads, \"ax\"\n"		\
		   "3:	str x30, [sp, #-16]!\n"					\
		   "	bl count_failed_page_load\n"				\
		   "	ldr x30, [sp], #16\n"					\
		   "	mov %x0, #0\n"						\
		   "	b 2b\n"							\
		   "	.popsection\n"						\
		   _ASM_EXTABLE_KACCESS_ERR(1b, 3b, wzr)			\
		   : "=r" (value) : "Q" (*(from)))

#else

#define PAGE_LOAD_64	""
#define PAGE_LOAD_8	""

/* Plain C, so that sanitizers see it. */
#define PAGE_LOAD(insn, value, from) \
	((void)(insn), __builtin_memcpy(&(value), from, sizeof(value)))

#endif

/* These read the engine's own memory just as well. */

static __always_inline u64 page_load64(const u8 *from)
{
	u64 value;

	PAGE_LOAD(PAGE_LOAD_64, value, (const u8 (*)[8])from);
	return value;
}

static __always_inline u8 page_load8(const u8 *from)
{
	u8 value;

	PAGE_LOAD(PAGE_LOAD_8, value, from);
	return value;
}

#endif /* PMU_EXT_PAGE_LOAD_H */

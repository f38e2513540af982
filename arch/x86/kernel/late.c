// SPDX-License-Identifier: GPL-2.0
/* Tells a tick that has waited for interrupts to come back on, by the code before its ip. */
#include <linux/string.h>

#include "arch/x86/lib/decode/decode.h"
#include "kmod/kernel/arch.h"
#include "kmod/kernel/memory.h"

#define OPCODE_POPF	0x9d
#define OPCODE_STI	0xfb
#define LEAD_BYTES	48

/*
 * Whether @code ends with popf, or with sti and the one instruction that still runs after it.
 * Code cannot be decoded backwards, but a decoder that starts anywhere soon falls into step.
 */
static bool ends_with_enabling(const u8 *code, unsigned int size)
{
	unsigned int last = 0, before_last = 0, at = 0;
	struct x86_insn insn;

	while (at < size) {
		before_last = last;
		last = at;
		at += x86_decode(code + at, X86_MAX_INSN_LEN, &insn) ? 1 : insn.len;
	}
	return at == size && (code[last] == OPCODE_POPF || code[before_last] == OPCODE_STI);
}

/* Copies the line that ends at @end. */
static void copy_code(u64 end, u8 *line)
{
	const struct engine_host host = { .kernel = true };
	u64 addr = end - MEMORY_LINE_SIZE;
	struct engine_page page;

	if (!kernel_page_find(&host, addr & PAGE_MASK, ENGINE_PAGE_EXEC, &page))
		kernel_line_copy(addr, page.bytes, line);
}

enum ext_kernel_tick arch_kernel_tick_kind(struct pt_regs *regs)
{
	u8 lines[2 * MEMORY_LINE_SIZE + X86_DECODE_BYTES] = {};
	u64 end = ALIGN(regs->ip, MEMORY_LINE_SIZE);
	const u8 *ip = lines + 2 * MEMORY_LINE_SIZE - (end - regs->ip);

	/* KVM passes on the interrupts that stopped a guest, with a frame of its own making. */
	if (!(regs->flags & X86_EFLAGS_IF))
		return EXT_KERNEL_TICK_NO_WINDOW;

	/* Where there is no code, zeros stay. */
	copy_code(end - MEMORY_LINE_SIZE, lines);
	copy_code(end, lines + MEMORY_LINE_SIZE);
	if (ip[-1] != OPCODE_POPF &&
	    !memchr(ip - X86_MAX_INSN_LEN - 1, OPCODE_STI, X86_MAX_INSN_LEN))
		return EXT_KERNEL_TICK_ON_TIME;
	return ends_with_enabling(ip - LEAD_BYTES, LEAD_BYTES) ? EXT_KERNEL_TICK_LATE :
								 EXT_KERNEL_TICK_ON_TIME;
}

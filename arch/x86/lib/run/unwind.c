// SPDX-License-Identifier: GPL-2.0
#include "arch/x86/lib/x86.h"

unsigned int engine_unwind(struct engine *engine, const struct engine_regs *regs, u64 *ips,
			   unsigned int max)
{
	struct {
		u64 caller_frame;
		u64 ip;
	} frame = { regs->gpr[X86_RBP], regs->ip };
	unsigned int count = 0;

	while (count < max) {
		ips[count++] = frame.ip;
		if (!engine_read(engine, frame.caller_frame, &frame, sizeof(frame)))
			break;
	}
	return count;
}

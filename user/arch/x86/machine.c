// SPDX-License-Identifier: GPL-2.0
#include <asm/perf_regs.h>
#include <stdio.h>

#include "user/lib/arch.h"
#include "user/lib/util/read_line.h"

const struct arch_machine arch_machine = {
	.name = "x86_64",
	.ip = PERF_REG_X86_IP,
	.sp = PERF_REG_X86_SP,
	.fp = PERF_REG_X86_BP,
	.reg_names = "ax, bx, cx, dx, si, di, bp, sp, ip, flags, cs, ss, r8-r15 or xmm0-xmm15",
	.has_x86_formats = true,
};

void arch_cpu_read(struct arch_cpu *cpu)
{
	char vendor[32], family[16], model[16], stepping[16];

	read_field("/proc/cpuinfo", "model name", cpu->name, sizeof(cpu->name));
	snprintf(cpu->id, sizeof(cpu->id), "%s,%s,%s,%s",
		 read_field("/proc/cpuinfo", "vendor_id", vendor, sizeof(vendor)),
		 read_field("/proc/cpuinfo", "cpu family", family, sizeof(family)),
		 read_field("/proc/cpuinfo", "model", model, sizeof(model)),
		 read_field("/proc/cpuinfo", "stepping", stepping, sizeof(stepping)));
}

u64 arch_trace_clock(void)
{
	__builtin_ia32_lfence();
	return __builtin_ia32_rdtsc();
}

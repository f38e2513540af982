// SPDX-License-Identifier: GPL-2.0
#include <stdio.h>

#include "kmod/lib/portable.h"
#include "user/lib/perfdata/regs.h"

static const char *x86_reg_name(unsigned int reg, char *buf)
{
	static const char *const names[] = {
		"ax", "bx", "cx", "dx", "si", "di", "bp", "sp", "ip", "flags", "cs", "ss", "ds",
		"es", "fs", "gs", "r8", "r9", "r10", "r11", "r12", "r13", "r14", "r15",
	};

	if (reg < ARRAY_SIZE(names))
		return names[reg];
	if (reg < PERF_X86_REG_XMM0)
		snprintf(buf, REG_NAME_SIZE, "reg%u", reg);
	else
		snprintf(buf, REG_NAME_SIZE, "xmm%u_%s", (reg - PERF_X86_REG_XMM0) / 2,
			 reg % 2 ? "hi" : "lo");
	return buf;
}

const char *regs_name(const char *arch, unsigned int reg, char buf[REG_NAME_SIZE])
{
	static const char *const arm64[] = { "lr", "sp", "pc" };
	static const char *const arm[] = { "fp", "ip", "sp", "lr", "pc" };
	const char *prefix = "reg";

	if (!arch || strstr(arch, "86"))
		return x86_reg_name(reg, buf);
	if (!strcmp(arch, "aarch64") || !strcmp(arch, "arm64")) {
		if (reg - 30 < ARRAY_SIZE(arm64))
			return arm64[reg - 30];
		prefix = reg < 30 ? "x" : prefix;
	} else if (!strncmp(arch, "arm", strlen("arm"))) {
		if (reg - 11 < ARRAY_SIZE(arm))
			return arm[reg - 11];
		prefix = reg < 11 ? "r" : prefix;
	}
	snprintf(buf, REG_NAME_SIZE, "%s%u", prefix, reg);
	return buf;
}

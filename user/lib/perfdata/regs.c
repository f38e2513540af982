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

enum perf_arch perf_arch_named(const char *name)
{
#ifdef __aarch64__
	name = name ?: "aarch64";
#endif
	if (!name || !strcmp(name, "x86_64"))
		return PERF_ARCH_X86_64;
	if (strstr(name, "86"))
		return PERF_ARCH_I386;
	if (!strcmp(name, "aarch64") || !strcmp(name, "arm64"))
		return PERF_ARCH_ARM64;
	return strncmp(name, "arm", strlen("arm")) ? PERF_ARCH_OTHER : PERF_ARCH_ARM;
}

const char *regs_name(const char *arch, unsigned int reg, char buf[REG_NAME_SIZE])
{
	static const char *const arm64[] = { "lr", "sp", "pc" };
	static const char *const arm[] = { "fp", "ip", "sp", "lr", "pc" };
	const char *prefix = "reg";

	switch (perf_arch_named(arch)) {
	case PERF_ARCH_X86_64:
	case PERF_ARCH_I386:
		return x86_reg_name(reg, buf);
	case PERF_ARCH_ARM64:
		if (reg - PERF_ARM64_REG_LR < ARRAY_SIZE(arm64))
			return arm64[reg - PERF_ARM64_REG_LR];
		prefix = reg < PERF_ARM64_REG_LR ? "x" : prefix;
		break;
	case PERF_ARCH_ARM:
		if (reg - 11 < ARRAY_SIZE(arm))
			return arm[reg - 11];
		prefix = reg < 11 ? "r" : prefix;
		break;
	default:
		break;
	}
	snprintf(buf, REG_NAME_SIZE, "%s%u", prefix, reg);
	return buf;
}

/* SPDX-License-Identifier: GPL-2.0 */
/* The instruction-set extensions that user code can use on this machine. */
#ifndef PMU_EXT_X86_CPU_H
#define PMU_EXT_X86_CPU_H

#include "kmod/lib/portable.h"

/* An extension whose registers XCR0 leaves disabled counts as absent. */
enum x86_isa {
	X86_ISA_BASE,		/* up to SSE2; always present */
	X86_ISA_SSE3,
	X86_ISA_SSSE3,
	X86_ISA_SSE41,
	X86_ISA_SSE42,
	X86_ISA_SSE4A,
	X86_ISA_PCLMUL,
	X86_ISA_AES,
	X86_ISA_SHA,
	X86_ISA_GFNI,
	X86_ISA_CX16,
	X86_ISA_MOVBE,
	X86_ISA_POPCNT,
	X86_ISA_LAHF,
	X86_ISA_BMI1,
	X86_ISA_BMI2,
	X86_ISA_ADX,
	X86_ISA_XSAVE,
	X86_ISA_XSAVEOPT,
	X86_ISA_XSAVEC,
	X86_ISA_AVX,
	X86_ISA_AVX2,
	X86_ISA_FMA,
	X86_ISA_F16C,
	X86_ISA_VAES,
	X86_ISA_VPCLMUL,
	X86_ISA_AVX_VNNI,
	X86_ISA_AVX512F,
	X86_ISA_AVX512DQ,
	X86_ISA_AVX512CD,
	X86_ISA_AVX512BW,
	X86_ISA_AVX512VL,
	X86_ISA_AVX512IFMA,
	X86_ISA_AVX512VBMI,
	X86_ISA_AVX512VBMI2,
	X86_ISA_AVX512VNNI,
	X86_ISA_AVX512BITALG,
	X86_ISA_AVX512VPOPCNTDQ,
	/* Without these two the instructions still run, but as bsr and bsf. */
	X86_ISA_LZCNT,
	X86_ISA_TZCNT,
	X86_NR_ISAS
};

struct x86_cpu {
	u64 isa;		/* BIT_ULL(enum x86_isa) */
	u64 xcr0;		/* 0 without XSAVE */
};

struct x86_cpuid {
	u32 eax, ebx, ecx, edx;
};

/**
 * x86_cpuid() - Ask the CPU; slow in a virtual machine.
 * @leaf: The leaf.
 * @subleaf: The subleaf.
 *
 * Return: The four registers.
 */
static inline struct x86_cpuid x86_cpuid(u32 leaf, u32 subleaf)
{
	struct x86_cpuid id;

	asm volatile("cpuid" : "=a"(id.eax), "=b"(id.ebx), "=c"(id.ecx), "=d"(id.edx)
		     : "a"(leaf), "c"(subleaf));
	return id;
}

/**
 * x86_cpu_has() - Whether user code can use an extension.
 * @cpu: The CPU.
 * @isa: The extension.
 *
 * Return: False if its instructions raise #UD.
 */
static inline bool x86_cpu_has(const struct x86_cpu *cpu, enum x86_isa isa)
{
	return cpu->isa >> isa & 1;
}

/**
 * x86_cpu_detect() - Describe the CPU that runs the caller.
 * @cpu: Receives the description.
 */
void x86_cpu_detect(struct x86_cpu *cpu);

#endif /* PMU_EXT_X86_CPU_H */

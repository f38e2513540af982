// SPDX-License-Identifier: GPL-2.0
/* Asks CPUID and XCR0 which instructions user code can run. */
#include "arch/x86/lib/core/cpu.h"

#define CPUID_OSXSAVE	BIT(27)
#define XCR0_X87	0x01
#define XCR0_AVX	0x06
#define XCR0_AVX512	0xe6

enum cpuid_word {
	LEAF_1_ECX,
	LEAF_7_EBX,
	LEAF_7_ECX,
	LEAF_7_1_EAX,
	LEAF_D_1_EAX,
	LEAF_EXT_1_ECX,
	NR_WORDS
};

static const struct {
	u8 word;
	u8 bit;
	u8 xcr0;
} extensions[X86_ISA_LZCNT] = {
	[X86_ISA_SSE3]		  = { LEAF_1_ECX, 0, 0 },
	[X86_ISA_SSSE3]		  = { LEAF_1_ECX, 9, 0 },
	[X86_ISA_SSE41]		  = { LEAF_1_ECX, 19, 0 },
	[X86_ISA_SSE42]		  = { LEAF_1_ECX, 20, 0 },
	[X86_ISA_SSE4A]		  = { LEAF_EXT_1_ECX, 6, 0 },
	[X86_ISA_PCLMUL]	  = { LEAF_1_ECX, 1, 0 },
	[X86_ISA_AES]		  = { LEAF_1_ECX, 25, 0 },
	[X86_ISA_SHA]		  = { LEAF_7_EBX, 29, 0 },
	[X86_ISA_GFNI]		  = { LEAF_7_ECX, 8, 0 },
	[X86_ISA_CX16]		  = { LEAF_1_ECX, 13, 0 },
	[X86_ISA_MOVBE]		  = { LEAF_1_ECX, 22, 0 },
	[X86_ISA_POPCNT]	  = { LEAF_1_ECX, 23, 0 },
	[X86_ISA_LAHF]		  = { LEAF_EXT_1_ECX, 0, 0 },
	[X86_ISA_BMI1]		  = { LEAF_7_EBX, 3, 0 },
	[X86_ISA_BMI2]		  = { LEAF_7_EBX, 8, 0 },
	[X86_ISA_ADX]		  = { LEAF_7_EBX, 19, 0 },
	[X86_ISA_XSAVE]		  = { LEAF_1_ECX, 26, XCR0_X87 },
	[X86_ISA_XSAVEOPT]	  = { LEAF_D_1_EAX, 0, XCR0_X87 },
	[X86_ISA_XSAVEC]	  = { LEAF_D_1_EAX, 1, XCR0_X87 },
	[X86_ISA_AVX]		  = { LEAF_1_ECX, 28, XCR0_AVX },
	[X86_ISA_AVX2]		  = { LEAF_7_EBX, 5, XCR0_AVX },
	[X86_ISA_FMA]		  = { LEAF_1_ECX, 12, XCR0_AVX },
	[X86_ISA_F16C]		  = { LEAF_1_ECX, 29, XCR0_AVX },
	[X86_ISA_VAES]		  = { LEAF_7_ECX, 9, XCR0_AVX },
	[X86_ISA_VPCLMUL]	  = { LEAF_7_ECX, 10, XCR0_AVX },
	[X86_ISA_AVX_VNNI]	  = { LEAF_7_1_EAX, 4, XCR0_AVX },
	[X86_ISA_AVX512F]	  = { LEAF_7_EBX, 16, XCR0_AVX512 },
	[X86_ISA_AVX512DQ]	  = { LEAF_7_EBX, 17, XCR0_AVX512 },
	[X86_ISA_AVX512CD]	  = { LEAF_7_EBX, 28, XCR0_AVX512 },
	[X86_ISA_AVX512BW]	  = { LEAF_7_EBX, 30, XCR0_AVX512 },
	[X86_ISA_AVX512VL]	  = { LEAF_7_EBX, 31, XCR0_AVX512 },
	[X86_ISA_AVX512IFMA]	  = { LEAF_7_EBX, 21, XCR0_AVX512 },
	[X86_ISA_AVX512VBMI]	  = { LEAF_7_ECX, 1, XCR0_AVX512 },
	[X86_ISA_AVX512VBMI2]	  = { LEAF_7_ECX, 6, XCR0_AVX512 },
	[X86_ISA_AVX512VNNI]	  = { LEAF_7_ECX, 11, XCR0_AVX512 },
	[X86_ISA_AVX512BITALG]	  = { LEAF_7_ECX, 12, XCR0_AVX512 },
	[X86_ISA_AVX512VPOPCNTDQ] = { LEAF_7_ECX, 14, XCR0_AVX512 },
};

static u64 read_xcr0(void)
{
	u32 low, high;

	asm volatile("xgetbv" : "=a"(low), "=d"(high) : "c"(0));
	return (u64)high << 32 | low;
}

static void read_words(u32 *words)
{
	u32 last_leaf = x86_cpuid(0, 0).eax;

	words[LEAF_1_ECX] = x86_cpuid(1, 0).ecx;
	words[LEAF_EXT_1_ECX] = x86_cpuid(0x80000001, 0).ecx;
	if (last_leaf >= 7) {
		struct x86_cpuid id = x86_cpuid(7, 0);

		words[LEAF_7_EBX] = id.ebx;
		words[LEAF_7_ECX] = id.ecx;
		if (id.eax >= 1)
			words[LEAF_7_1_EAX] = x86_cpuid(7, 1).eax;
	}
	if (last_leaf >= 0xd)
		words[LEAF_D_1_EAX] = x86_cpuid(0xd, 1).eax;
}

/* A hypervisor can hide these from CPUID, but cannot change what their bytes do. */
static u64 probe_counts(void)
{
	u32 leading, trailing = 0;

	asm("lzcnt %1, %0" : "=r"(leading) : "r"(1) : "cc");
	asm("tzcnt %1, %0" : "+r"(trailing) : "r"(0) : "cc");
	return (u64)(leading == 31) << X86_ISA_LZCNT | (u64)(trailing == 32) << X86_ISA_TZCNT;
}

void x86_cpu_detect(struct x86_cpu *cpu)
{
	u32 words[NR_WORDS] = {};

	read_words(words);
	cpu->xcr0 = words[LEAF_1_ECX] & CPUID_OSXSAVE ? read_xcr0() : 0;
	cpu->isa = BIT_ULL(X86_ISA_BASE) | probe_counts();
	for (unsigned int isa = X86_ISA_BASE + 1; isa < ARRAY_SIZE(extensions); isa++) {
		if ((words[extensions[isa].word] >> extensions[isa].bit & 1) &&
		    !(extensions[isa].xcr0 & ~cpu->xcr0))
			cpu->isa |= BIT_ULL(isa);
	}
}

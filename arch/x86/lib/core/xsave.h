/* SPDX-License-Identifier: GPL-2.0 */
/* Finds the vector registers in an FXSAVE or XSAVE image. */
#ifndef PMU_EXT_X86_XSAVE_H
#define PMU_EXT_X86_XSAVE_H

#include "arch/x86/lib/x86.h"

/* State components, by their bit in XCR0, XSTATE_BV and XCOMP_BV. */
enum x86_xsave_component {
	X86_XSAVE_X87,
	X86_XSAVE_SSE,
	X86_XSAVE_YMM_HIGH,
	X86_XSAVE_BND_REGS,
	X86_XSAVE_BND_CSR,
	X86_XSAVE_OPMASK,
	X86_XSAVE_ZMM_HIGH,
	X86_XSAVE_ZMM_16_31,
	X86_XSAVE_NR_COMPONENTS
};

/* What to ask XSAVE for: all that struct engine_vectors describes. */
#define X86_XSAVE_VECTOR_MASK	0xe7U
/* Enough for those components in either form, on every CPU. */
#define X86_XSAVE_VECTOR_SIZE	2688

#define X86_FXSAVE_SIZE		512
#define X86_FXSAVE_FCW		0
#define X86_FXSAVE_FSW		2
#define X86_FXSAVE_TAGS		4
#define X86_FXSAVE_MXCSR	24
#define X86_FXSAVE_X87		32
#define X86_FXSAVE_XMM		160
#define X86_XSAVE_HEADER_SIZE	64
#define X86_XSAVE_COMPACTED	BIT_ULL(63)
#define X86_MXCSR_INIT		0x1f80U
#define X86_FCW_INIT		0x037fU

struct x86_xsave_layout {
	u64 enabled;				/* XCR0; 0 without XSAVE */
	u32 offset[X86_XSAVE_NR_COMPONENTS];	/* in the standard form */
	u32 size[X86_XSAVE_NR_COMPONENTS];
	u32 aligned;				/* these start at 64 bytes when compacted */
};

/**
 * x86_xsave_probe() - Ask this CPU where it puts each component.
 * @layout: Receives the answer.
 *
 * CPUID is slow in a virtual machine, so call it once.
 */
void x86_xsave_probe(struct x86_xsave_layout *layout);

/**
 * x86_xsave_offset() - Where an extended component lies in an image.
 * @layout: From x86_xsave_probe().
 * @xcomp_bv: The image's XCOMP_BV, which is 0 in the standard form.
 * @component: X86_XSAVE_YMM_HIGH or later.
 *
 * Return: The offset in bytes, or 0 if the image has no room for it.
 */
u32 x86_xsave_offset(const struct x86_xsave_layout *layout, u64 xcomp_bv,
		     enum x86_xsave_component component);

/**
 * x86_xsave_parse() - Point at the vector registers in an image.
 * @layout: From x86_xsave_probe().
 * @bytes: An XSAVE image in standard or compacted form, or an FXSAVE image.
 * @size: How many bytes may be read. They are taken for an FXSAVE image if
 *        this is X86_FXSAVE_SIZE or the CPU has no XSAVE.
 * @state: Receives pointers into the image.
 *
 * Return: False if a component in use does not lie within the image.
 */
bool x86_xsave_parse(const struct x86_xsave_layout *layout, const void *bytes, size_t size,
		     struct engine_vectors *state);

#endif /* PMU_EXT_X86_XSAVE_H */

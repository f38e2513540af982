// SPDX-License-Identifier: GPL-2.0
#include "arch/x86/lib/core/cpu.h"
#include "arch/x86/lib/core/xsave.h"

#define LEAF_FEATURES		1
#define LEAF_XSAVE		0xd
#define ECX_OSXSAVE		BIT(27)
#define ECX_COMPONENT_ALIGNED	BIT(1)

static u64 read_xcr0(void)
{
	u32 low, high;

	asm volatile("xgetbv" : "=a" (low), "=d" (high) : "c" (0));
	return (u64)high << 32 | low;
}

void x86_xsave_probe(struct x86_xsave_layout *layout)
{
	unsigned int i;

	memset(layout, 0, sizeof(*layout));
	if (!(x86_cpuid(LEAF_FEATURES, 0).ecx & ECX_OSXSAVE))
		return;

	layout->enabled = read_xcr0();
	for (i = X86_XSAVE_YMM_HIGH; i < X86_XSAVE_NR_COMPONENTS; i++) {
		struct x86_cpuid r = x86_cpuid(LEAF_XSAVE, i);

		layout->size[i] = r.eax;
		layout->offset[i] = r.ebx;
		if (r.ecx & ECX_COMPONENT_ALIGNED)
			layout->aligned |= BIT(i);
	}
}

u32 x86_xsave_offset(const struct x86_xsave_layout *layout, u64 xcomp_bv,
		     enum x86_xsave_component component)
{
	u32 offset = X86_FXSAVE_SIZE + X86_XSAVE_HEADER_SIZE;
	unsigned int i;

	if (!(xcomp_bv & X86_XSAVE_COMPACTED))
		return layout->offset[component];

	for (i = X86_XSAVE_YMM_HIGH; i <= component; i++) {
		if (!(xcomp_bv & BIT(i)))
			continue;
		if (layout->aligned & BIT(i))
			offset = (offset + 63) & ~63U;
		if (i == component)
			return offset;
		offset += layout->size[i];
	}
	return 0;
}

struct image {
	const struct x86_xsave_layout *layout;
	const u8 *bytes;
	size_t size;
	u64 xstate_bv;
	u64 xcomp_bv;
};

static bool find_component(const struct image *image, enum x86_xsave_component component,
			   const u8 **where)
{
	u32 offset;

	/* The bytes of a component in its initial state are stale. */
	if (!(image->xstate_bv & BIT(component)))
		return true;

	offset = x86_xsave_offset(image->layout, image->xcomp_bv, component);
	if (!offset || !image->layout->size[component] ||
	    offset + image->layout->size[component] > image->size)
		return false;
	*where = image->bytes + offset;
	return true;
}

bool x86_xsave_parse(const struct x86_xsave_layout *layout, const void *bytes, size_t size,
		     struct engine_vectors *state)
{
	struct image image = { .layout = layout, .bytes = bytes, .size = size };

	if (size < X86_FXSAVE_SIZE)
		return false;

	*state = (struct engine_vectors){
		.xmm = image.bytes + X86_FXSAVE_XMM,
		.x87 = image.bytes + X86_FXSAVE_X87,
		.x87_in_use = image.bytes[X86_FXSAVE_TAGS],
	};
	memcpy(&state->mxcsr, image.bytes + X86_FXSAVE_MXCSR, sizeof(state->mxcsr));
	memcpy(&state->fcw, image.bytes + X86_FXSAVE_FCW, sizeof(state->fcw));
	memcpy(&state->fsw, image.bytes + X86_FXSAVE_FSW, sizeof(state->fsw));
	if (size == X86_FXSAVE_SIZE || !layout->enabled)
		return true;
	if (size < X86_FXSAVE_SIZE + X86_XSAVE_HEADER_SIZE)
		return false;

	memcpy(&image.xstate_bv, image.bytes + X86_FXSAVE_SIZE, sizeof(u64));
	memcpy(&image.xcomp_bv, image.bytes + X86_FXSAVE_SIZE + sizeof(u64), sizeof(u64));
	if (!(image.xstate_bv & BIT(X86_XSAVE_X87))) {
		state->fcw = X86_FCW_INIT;
		state->fsw = 0;
		state->x87 = NULL;
		state->x87_in_use = 0;
	}
	if (!(image.xstate_bv & BIT(X86_XSAVE_SSE))) {
		state->xmm = NULL;
		/* Only the compacted form counts MXCSR as part of that component. */
		if (image.xcomp_bv & X86_XSAVE_COMPACTED)
			state->mxcsr = X86_MXCSR_INIT;
	}

	return find_component(&image, X86_XSAVE_YMM_HIGH, &state->ymm_high) &&
	       find_component(&image, X86_XSAVE_OPMASK, &state->opmask) &&
	       find_component(&image, X86_XSAVE_ZMM_HIGH, &state->zmm_high) &&
	       find_component(&image, X86_XSAVE_ZMM_16_31, &state->zmm_16_31);
}

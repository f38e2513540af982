// SPDX-License-Identifier: GPL-2.0
/*
 * Instructions on the vector state as a whole.
 *
 * What XSAVE writes depends on which components the CPU believes to be in use,
 * so a saved image is unknown, and so are restored registers. That is enough to
 * follow a thread into the dynamic linker and out again.
 */
#include "arch/x86/lib/vector/vec_run.h"

#define NR_SSE_REGS		16
#define FIRST_LANES		0x0101010101010101ULL
#define MXCSR_RESERVED		0xffff0000U

#define FXSAVE_ALIGN		16
#define FXSAVE_WRITTEN		464	/* the rest belongs to software */
#define XSAVE_ALIGN		64
#define XSAVE_EXTENDED		(X86_FXSAVE_SIZE + X86_XSAVE_HEADER_SIZE)

static void zero_upper(struct vec_held *held)
{
	held->lanes_of_eight[0] &= FIRST_LANES;
	held->lanes_of_eight[1] &= FIRST_LANES;
	held->upper_zero |= BIT(NR_SSE_REGS) - 1;
}

static void zero_all(struct x86_vec *vec)
{
	static const struct vec_value zero;
	unsigned int reg;

	for (reg = 0; reg < NR_SSE_REGS; reg++)
		vec_write(vec, reg, &zero, VEC_LANE, X86_ENC_VEX);
}

static enum pmu_ext_stop load_known(struct engine *engine, u64 addr, void *buf,
				    unsigned int size)
{
	u64 unknown = 0;
	enum pmu_ext_stop stop = memory_load_bytes(&engine->memory, addr, buf, size, U64_MAX,
						   &unknown);

	return !stop && unknown ? PMU_EXT_STOP_UNKNOWN_VALUE : stop;
}

/* The last thing that an instruction does, if it can stop. */
static enum pmu_ext_stop load_mxcsr(struct engine *engine, u64 addr)
{
	u32 value = 0;
	enum pmu_ext_stop stop = load_known(engine, addr, &value, sizeof(value));

	if (stop)
		return stop;
	if (value & MXCSR_RESERVED)
		return PMU_EXT_STOP_FAULT;
	vec_write_mxcsr(&engine->vec, value);
	return PMU_EXT_STOP_NONE;
}

static enum pmu_ext_stop store_mxcsr(struct engine *engine, u64 addr)
{
	u32 value, known = x86_engine_mxcsr(engine, &value);

	return memory_store_bytes(&engine->memory, addr, &value, sizeof(value), U64_MAX,
				  known ? known != U32_MAX : low_bits(sizeof(value)));
}

static u64 requested_components(const struct engine *engine)
{
	return (engine->gpr[X86_RDX] << 32 | (u32)engine->gpr[X86_RAX]) & engine->cpu.xcr0;
}

/* Where the last of @components ends. */
static u32 image_size(const struct x86_xsave_layout *layout, u64 components, u64 xcomp_bv)
{
	u32 size = XSAVE_EXTENDED;
	unsigned int i;

	for (i = X86_XSAVE_YMM_HIGH; i < X86_XSAVE_NR_COMPONENTS; i++)
		if (components & BIT(i))
			size = max_t(u32, size,
				     x86_xsave_offset(layout, xcomp_bv, i) + layout->size[i]);
	return size;
}

/* Only after memory_store_prepare(). */
static void store_unknown(struct engine *engine, u64 addr, u32 start, u32 end)
{
	static const u8 zeros[X86_VECTOR_SIZE];

	for (; start < end; start += sizeof(zeros)) {
		unsigned int size = min_t(u32, end - start, sizeof(zeros));

		memory_store_bytes(&engine->memory, addr + start, zeros, size, U64_MAX,
				   low_bits(size));
	}
}

static enum pmu_ext_stop save(struct engine *engine, u64 addr, enum vec_op op)
{
	u64 components = requested_components(engine);
	u32 size = X86_FXSAVE_SIZE;
	enum pmu_ext_stop stop;

	if (addr % (op == VEC_FXSAVE ? FXSAVE_ALIGN : XSAVE_ALIGN))
		return PMU_EXT_STOP_FAULT;
	if (op != VEC_FXSAVE) {
		if (components >> X86_XSAVE_NR_COMPONENTS)
			return PMU_EXT_STOP_UNSUPPORTED;
		size = image_size(&engine->vec.layout, components,
				  op == VEC_XSAVEC ? components | X86_XSAVE_COMPACTED : 0);
	}
	if (!budget_charge(&engine->budget, size / X86_VECTOR_SIZE))
		return PMU_EXT_STOP_BUDGET;
	stop = memory_store_prepare(&engine->memory, addr, size);
	if (stop)
		return stop;

	store_unknown(engine, addr, 0, FXSAVE_WRITTEN);
	if (op != VEC_FXSAVE) {
		store_unknown(engine, addr, X86_FXSAVE_SIZE, X86_FXSAVE_SIZE + 2 * sizeof(u64));
		store_unknown(engine, addr, XSAVE_EXTENDED, size);
	}
	return PMU_EXT_STOP_NONE;
}

/* An image is smaller than a page, so its two ends stand for all of it. */
static enum pmu_ext_stop check_readable(struct engine *engine, u64 addr, u32 size)
{
	u64 byte, unknown;

	return memory_load_bytes(&engine->memory, addr, &byte, 1, U64_MAX, &unknown) ?:
	       memory_load_bytes(&engine->memory, addr + size - 1, &byte, 1, U64_MAX, &unknown);
}

static void forget_registers(struct engine *engine, bool x87)
{
	struct engine_vectors *thread = x87 ? x86_thread_vectors(engine) : NULL;
	struct x86_vec *vec = &engine->vec;
	unsigned int reg;

	for (reg = 0; reg < X86_NR_VECTORS; reg++) {
		vec->reg[reg].unknown = U64_MAX;
		vec->held.lanes[reg] = vec_lanes(X86_VECTOR_SIZE);
	}
	vec->held.opmasks = U8_MAX;
	vec->opmask_unknown = U8_MAX;
	if (x87)
		vec->held.x87 = VEC_X87_LOST;
	if (thread)
		thread->fcw = 0;
}

static enum pmu_ext_stop fxrstor(struct engine *engine, u64 addr)
{
	enum pmu_ext_stop stop;

	if (addr % FXSAVE_ALIGN)
		return PMU_EXT_STOP_FAULT;
	stop = check_readable(engine, addr, X86_FXSAVE_SIZE) ?:
	       load_mxcsr(engine, addr + X86_FXSAVE_MXCSR);
	if (!stop)
		forget_registers(engine, true);
	return stop;
}

struct xsave_header {
	u64 xstate_bv;
	u64 xcomp_bv;
	u64 reserved[6];
};

static bool header_valid(const struct x86_cpu *cpu, const struct xsave_header *header)
{
	u64 room = header->xcomp_bv ? header->xcomp_bv & ~X86_XSAVE_COMPACTED : cpu->xcr0;
	unsigned int i;

	for (i = 0; i < ARRAY_SIZE(header->reserved); i++)
		if (header->reserved[i])
			return false;
	if (header->xcomp_bv &&
	    !(header->xcomp_bv & X86_XSAVE_COMPACTED && x86_cpu_has(cpu, X86_ISA_XSAVEC)))
		return false;
	return !(room & ~cpu->xcr0) && !(header->xstate_bv & ~room);
}

static enum pmu_ext_stop xrstor(struct engine *engine, u64 addr)
{
	u64 components = requested_components(engine);
	struct xsave_header header;
	enum pmu_ext_stop stop;

	if (addr % XSAVE_ALIGN)
		return PMU_EXT_STOP_FAULT;
	/* Without the SSE component, the two forms differ on MXCSR. */
	if (components >> X86_XSAVE_NR_COMPONENTS || !(components & BIT(X86_XSAVE_SSE)))
		return PMU_EXT_STOP_UNSUPPORTED;
	stop = load_known(engine, addr + X86_FXSAVE_SIZE, &header, sizeof(header));
	if (stop)
		return stop;
	if (!header_valid(&engine->cpu, &header))
		return PMU_EXT_STOP_FAULT;
	stop = check_readable(engine, addr,
			      image_size(&engine->vec.layout, components, header.xcomp_bv));
	if (stop)
		return stop;

	if (header.xcomp_bv && !(header.xstate_bv & BIT(X86_XSAVE_SSE)))
		vec_write_mxcsr(&engine->vec, X86_MXCSR_INIT);
	else
		stop = load_mxcsr(engine, addr + X86_FXSAVE_MXCSR);
	if (!stop)
		forget_registers(engine, components & BIT(X86_XSAVE_X87));
	return stop;
}

enum pmu_ext_stop vec_state(struct vec_run *run)
{
	struct engine *engine = run->engine;
	enum vec_op op = run->plan.op;

	switch (op) {
	case VEC_ZERO_UPPER:
		zero_upper(&engine->vec.held);
		return PMU_EXT_STOP_NONE;
	case VEC_ZERO_ALL:
		zero_all(&engine->vec);
		return PMU_EXT_STOP_NONE;
	case VEC_LOAD_MXCSR:
		return load_mxcsr(engine, x86_address(engine, run->insn));
	case VEC_STORE_MXCSR:
		return store_mxcsr(engine, x86_address(engine, run->insn));
	case VEC_FXRSTOR:
		return fxrstor(engine, x86_address(engine, run->insn));
	case VEC_XRSTOR:
		return xrstor(engine, x86_address(engine, run->insn));
	default:
		return save(engine, x86_address(engine, run->insn), op);
	}
}

// SPDX-License-Identifier: GPL-2.0
/* What differs when the code is the kernel's own. */
#include "arch/x86/lib/integer/execute.h"
#include "kmod/lib/engine/callers.h"

#define CODE_PAUSE	0x090
#define CODE_X87_DB	0x0db
#define CODE_CLI	0x0fa
#define CODE_STI	0x0fb
#define CODE_GROUP_7	0x101
#define CODE_EMMS	0x177
#define MODRM_CLAC	0xca
#define MODRM_STAC	0xcb
#define MODRM_FNCLEX	0xe2

/* Not in any address space of five-level page tables, below this. */
#define KERNEL_START	GENMASK_ULL(63, 56)

static unsigned int code_of(const struct x86_insn *insn)
{
	return insn->map << 8 | insn->opcode;
}

static bool is_fild(const struct x86_insn *insn)
{
	return (insn->flags & X86_INSN_MEM) && !(insn->reg % 8);
}

static bool is_emulated(const struct x86_insn *insn)
{
	switch (code_of(insn)) {
	case CODE_PAUSE:
		return insn->op == X86_OP_NOP && insn->pp == X86_PP_F3;
	case CODE_CLI:
	case CODE_STI:
		return true;
	case CODE_GROUP_7:
		return !insn->pp && (insn->modrm == MODRM_CLAC || insn->modrm == MODRM_STAC);
	/* On older AMD CPUs these three come before xrstors. The x87 state is unknown anyway. */
	case CODE_EMMS:
		return !insn->pp;
	case CODE_X87_DB:
		return insn->modrm == MODRM_FNCLEX || is_fild(insn);
	default:
		return false;
	}
}

/* For an instruction whose reason is not the one that it has in user code. */
static enum pmu_ext_stop reason_of(const struct x86_insn *insn)
{
	switch (code_of(insn)) {
	case 0x0cc:	/* int3, with which the kernel patches itself */
	case 0x0f1:	/* int1 */
	case 0x10b:	/* ud2, ud1 and ud0: a WARN() or a BUG() */
	case 0x1b9:
	case 0x1ff:
		return PMU_EXT_STOP_FAULT;
	case 0x100:	/* descriptor tables */
	case 0x282:	/* invpcid */
		return PMU_EXT_STOP_PRIVILEGED;
	case CODE_GROUP_7:	/* swapgs, invlpg, mwait, hypercalls */
		return insn->op == X86_OP_UNSUPPORTED ? PMU_EXT_STOP_PRIVILEGED : PMU_EXT_STOP_NONE;
	default:
		return insn->op == X86_OP_FAULT || insn->op == X86_OP_SYSRET ||
		       insn->op == X86_OP_IRET ? PMU_EXT_STOP_PRIVILEGED : PMU_EXT_STOP_NONE;
	}
}

enum pmu_ext_stop x86_kernel_admit(struct x86_insn *insn)
{
	if (insn->encoding != X86_ENC_LEGACY)
		return PMU_EXT_STOP_NONE;
	if (!is_emulated(insn))
		return reason_of(insn);
	insn->op = X86_OP_SYSTEM;
	return PMU_EXT_STOP_NONE;
}

void x86_kernel_set_flags(struct engine *engine, u64 which, u64 bits)
{
	engine->other_flags = (engine->other_flags & ~which) | (bits & which);
	memory_set_user_access(&engine->memory, engine->other_flags & X86_AC);
}

enum pmu_ext_stop x86_run_system(struct engine *engine, const struct x86_insn *insn)
{
	switch (code_of(insn)) {
	case CODE_PAUSE:
		/* Memory stands still, so the wait would fill the stack. */
		if (engine->paused)
			return PMU_EXT_STOP_SPINNING;
		engine->paused = true;
		break;
	case CODE_GROUP_7:
		x86_kernel_set_flags(engine, X86_AC, insn->modrm == MODRM_STAC ? X86_AC : 0);
		break;
	case CODE_CLI:
	case CODE_STI:
		x86_kernel_set_flags(engine, X86_IF, code_of(insn) == CODE_STI ? X86_IF : 0);
		break;
	default:
		if (is_fild(insn))
			return memory_load(&engine->memory, x86_address(engine, insn), 4,
					   MEMORY_LOAD, &engine->loaded);
		break;
	}
	return PMU_EXT_STOP_NONE;
}

enum pmu_ext_stop x86_kernel_branch(struct engine *engine, enum engine_branch_class class,
				    u64 target, u64 next)
{
	struct engine_host *host = engine->memory.host;
	u64 sp = engine->gpr[X86_RSP];
	enum pmu_ext_stop stop;

	if (!host->kernel || target < KERNEL_START)
		return PMU_EXT_STOP_FAULT;
	if (!host->callers || class < BRANCH_CALL)
		return PMU_EXT_STOP_NONE;
	callers_drop_below(host->callers, sp);
	if (class == BRANCH_RET) {
		callers_return(host->callers, target);
		return PMU_EXT_STOP_NONE;
	}
	/* So that the call cannot stop the window once it is in the chain. */
	stop = memory_store_prepare(&engine->memory, sp - 8, 8);
	if (!stop)
		callers_call(host->callers, next, sp - 8);
	return stop;
}

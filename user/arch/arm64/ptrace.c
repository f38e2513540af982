// SPDX-License-Identifier: GPL-2.0
/*
 * The registers and the system call of a thread in a ptrace stop.
 *
 * A call's result overwrites its first argument, and before a stop for a signal the kernel
 * forgets that there was a call at all. So a call is noted as it begins, and is carried from
 * stop to stop for as long as the registers show that the thread has run nothing since.
 */
#include <elf.h>
#include <sys/auxv.h>
#include <sys/ptrace.h>
#include <sys/uio.h>

#include "user/arch/arm64/sve.h"
#include "user/lib/arch.h"
#include "user/lib/util/must.h"

#define REGSET_SVE		0x405
#define REGSET_STREAMING_SVE	0x40b
#define REGSET_GCS		0x410
#define SVE_IS_LIVE		1
#define SVE_LONGEST		256
#define GCS_IS_ON		1
#define HWCAP_GUARDED_STACK	BIT_ULL(32)
#define HWCAP2_STREAMING	BIT(23)

#define SVC_LEN			4
#define REG_CALL		8
/* At a call's own two stops, this register reads as 0 and then as 1. */
#define REG_DIRECTION		7

#define COMPAT_REG_DIRECTION	12
#define COMPAT_REG_SP		13
#define COMPAT_REG_LR		14
#define COMPAT_REG_PC		15
#define COMPAT_REG_FLAGS	16
#define COMPAT_SYS_CLOSE	6

struct sve_header {
	u32 size, max_size;
	u16 length, max_length, flags, reserved;
};

struct arch_vector_room {
	struct user_fpsimd_struct neon;
	struct {
		struct sve_header header;
		u8 regs[ARM64_NR_VECTORS * SVE_LONGEST + ARM64_NR_PREDICATES * SVE_LONGEST / 8];
	} sve;
};

/* Returns how many bytes the set has, up to @size; 0 on failure. */
static size_t get_set(pid_t tid, long set, void *bytes, size_t size)
{
	struct iovec area = { bytes, size };

	return ptrace(PTRACE_GETREGSET, tid, set, &area) ? 0 : area.iov_len;
}

static void put_set(pid_t tid, long set, void *bytes, size_t size)
{
	ptrace(PTRACE_SETREGSET, tid, set, &(struct iovec){ bytes, size });
}

static void read_compat(pid_t tid, bool at_call, struct arch_stop *stop)
{
	const u32 *regs = (const u32 *)&stop->user;
	int nr = -1;

	stop->regs = (struct engine_regs){
		.ip = regs[COMPAT_REG_PC],
		.flags = regs[COMPAT_REG_FLAGS],
		.gpr[ARM64_LR] = regs[COMPAT_REG_LR],
		.gpr[ARM64_SP] = regs[COMPAT_REG_SP],
	};
	for (unsigned int reg = 0; reg <= COMPAT_REG_PC; reg++)
		stop->regs.gpr[reg] = regs[reg];
	if (at_call)
		get_set(tid, NT_ARM_SYSTEM_CALL, &nr, sizeof(nr));
	stop->call = (struct arch_call){ .nr = nr, .result = (int)regs[0] };
	stop->leaving_call = nr >= 0 && regs[COMPAT_REG_DIRECTION];
}

/* Of the general registers, a call changes only the first. */
static bool only_call_ran(const struct user_regs_struct *before, struct user_regs_struct now)
{
	now.regs[0] = before->regs[0];
	now.regs[REG_DIRECTION] = before->regs[REG_DIRECTION];
	return now.sp == before->sp && !memcmp(now.regs, before->regs, sizeof(now.regs));
}

static void find_call(const struct arch_stop *last, bool at_call, struct arch_stop *stop)
{
	const struct user_regs_struct *user = &stop->user;
	s64 result = (s64)user->regs[0];

	stop->call = (struct arch_call){ .nr = -1 };
	stop->leaving_call = false;
	if (at_call && !user->regs[REG_DIRECTION]) {
		stop->call.nr = (int)user->regs[REG_CALL];
		memcpy(stop->call.args, user->regs, sizeof(stop->call.args));
	} else if (last->call.nr < 0 || !only_call_ran(&last->user, *user)) {
		return;
	} else if (user->pc == last->user.pc - SVC_LEN) {
		/* The kernel has set it to run again. */
		stop->call = last->call;
	} else if (user->pc == last->user.pc &&
		   (at_call || (last->leaving_call && result == last->call.result))) {
		stop->call = last->call;
		stop->call.result = result;
		stop->leaving_call = true;
	}
}

bool arch_stop_read(pid_t tid, bool at_call, struct arch_stop *stop)
{
	const struct arch_stop last = *stop;
	const struct user_regs_struct *user = &stop->user;
	size_t size = get_set(tid, NT_PRSTATUS, &stop->user, sizeof(stop->user));

	stop->native = size == sizeof(stop->user);
	if (!stop->native) {
		read_compat(tid, at_call, stop);
		return size;
	}
	stop->regs = (struct engine_regs){
		.ip = user->pc,
		.flags = user->pstate,
		.gpr[ARM64_SP] = user->sp,
	};
	memcpy(stop->regs.gpr, user->regs, sizeof(user->regs));
	find_call(&last, at_call, stop);
	return at_call || get_set(tid, NT_ARM_TLS, stop->regs.base, sizeof(stop->regs.base[0]));
}

void arch_call_return(pid_t tid, const struct arch_stop *stop, s64 result)
{
	struct user_regs_struct user = stop->user;

	user.regs[0] = result;
	put_set(tid, NT_PRSTATUS, &user, stop->native ? sizeof(user) : sizeof(u32));
}

void arch_call_repeat(pid_t tid, const struct arch_stop *stop, const u64 args[6])
{
	struct user_regs_struct user = stop->user;
	int none = -1;

	/* Or the kernel could take the first argument for a result that asks for a restart. */
	put_set(tid, NT_ARM_SYSTEM_CALL, &none, sizeof(none));
	memcpy(user.regs, args, sizeof(stop->call.args));
	user.pc -= SVC_LEN;
	put_set(tid, NT_PRSTATUS, &user, sizeof(user));
}

bool arch_compat_call_is_done(const struct arch_call *call)
{
	return call->nr == COMPAT_SYS_CLOSE;
}

u64 arch_stack_scratch(const struct arch_stop *stop, size_t size)
{
	return (stop->user.sp - size) & ~15ULL;
}

bool arch_has_shadow_stack(pid_t tid)
{
	u64 features;

	return getauxval(AT_HWCAP) & HWCAP_GUARDED_STACK &&
	       get_set(tid, REGSET_GCS, &features, sizeof(features)) && features & GCS_IS_ON;
}

struct arch_vector_room *arch_vector_room_new(void)
{
	return must(calloc(1, sizeof(struct arch_vector_room)));
}

static bool is_streaming(pid_t tid)
{
	struct sve_header header;

	return getauxval(AT_HWCAP2) & HWCAP2_STREAMING &&
	       get_set(tid, REGSET_STREAMING_SVE, &header, sizeof(header)) &&
	       header.flags & SVE_IS_LIVE;
}

bool arch_vectors_read(pid_t tid, struct arch_vector_room *room, struct engine_vectors *state)
{
	const struct sve_header *sve = &room->sve.header;

	if (is_streaming(tid) || !get_set(tid, NT_PRFPREG, &room->neon, sizeof(room->neon)))
		return false;
	*state = (struct engine_vectors){
		.z = (const u8 *)room->neon.vregs,
		.size = ARM64_NEON_SIZE,
		.fpcr = room->neon.fpcr,
	};
	if (getauxval(AT_HWCAP) & HWCAP_SVE &&
	    get_set(tid, REGSET_SVE, &room->sve, sizeof(room->sve)) && sve->length <= SVE_LONGEST)
		sve_add(state, sve, sve->length, sve->flags & SVE_IS_LIVE);
	return true;
}

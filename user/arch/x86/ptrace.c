// SPDX-License-Identifier: GPL-2.0
/* The registers and the system call of a thread in a ptrace stop. */
#include <elf.h>
#include <sys/ptrace.h>
#include <sys/uio.h>

#include "arch/x86/lib/core/xsave.h"
#include "user/lib/arch.h"
#include "user/lib/util/must.h"

#ifndef NT_X86_SHSTK
#define NT_X86_SHSTK		0x204
#endif

#define USER_CS_64		0x33
#define SYSCALL_INSN_LEN	2
#define RED_ZONE		128
#define COMPAT_SYS_CLOSE	6

struct arch_vector_room {
	u8 image[X86_XSAVE_VECTOR_SIZE] __aligned(64);
	struct x86_xsave_layout layout;
};

bool arch_stop_read(pid_t tid, bool at_call, struct arch_stop *stop)
{
	const struct user_regs_struct *user = &stop->user;

	if (ptrace(PTRACE_GETREGS, tid, NULL, &stop->user))
		return false;
	stop->native = user->cs == USER_CS_64;
	stop->regs = (struct engine_regs){
		.gpr = {
			user->rax, user->rcx, user->rdx, user->rbx,
			user->rsp, user->rbp, user->rsi, user->rdi,
			user->r8, user->r9, user->r10, user->r11,
			user->r12, user->r13, user->r14, user->r15,
		},
		.ip = user->rip,
		.flags = user->eflags,
		.mode = X86_MODE(user->cs, user->ss),
		.base[X86_FS] = user->fs_base,
		.base[X86_GS] = user->gs_base,
	};
	stop->call = (struct arch_call){
		.nr = (int)user->orig_rax,
		.args = { user->rdi, user->rsi, user->rdx, user->r10, user->r8, user->r9 },
		.result = stop->native ? (s64)user->rax : (int)user->rax,
	};
	/* SYSCALL leaves its return address in rcx; a restart has moved the ip back. */
	stop->leaving_call = stop->call.nr >= 0 && (!stop->native || user->rip == user->rcx);
	return true;
}

void arch_call_return(pid_t tid, const struct arch_stop *stop, s64 result)
{
	struct user_regs_struct user = stop->user;

	user.rax = result;
	ptrace(PTRACE_SETREGS, tid, NULL, &user);
}

void arch_call_repeat(pid_t tid, const struct arch_stop *stop, const u64 args[6])
{
	struct user_regs_struct user = stop->user;

	user.rdi = args[0];
	user.rsi = args[1];
	user.rdx = args[2];
	user.r10 = args[3];
	user.r8 = args[4];
	user.r9 = args[5];
	user.rax = user.orig_rax;
	user.rip -= SYSCALL_INSN_LEN;
	ptrace(PTRACE_SETREGS, tid, NULL, &user);
}

bool arch_compat_call_is_done(const struct arch_call *call)
{
	return call->nr == COMPAT_SYS_CLOSE;
}

u64 arch_stack_scratch(const struct arch_stop *stop, size_t size)
{
	return (stop->user.rsp - RED_ZONE - size) & ~15ULL;
}

bool arch_has_shadow_stack(pid_t tid)
{
	u64 pointer;
	struct iovec area = { &pointer, sizeof(pointer) };

	return !ptrace(PTRACE_GETREGSET, tid, (long)NT_X86_SHSTK, &area);
}

struct arch_vector_room *arch_vector_room_new(void)
{
	struct arch_vector_room *room = must(aligned_alloc(__alignof__(*room), sizeof(*room)));

	memset(room, 0, sizeof(*room));
	x86_xsave_probe(&room->layout);
	return room;
}

bool arch_vectors_read(pid_t tid, struct arch_vector_room *room, struct engine_vectors *state)
{
	bool has_xsave = room->layout.enabled;
	struct iovec area = { room->image, has_xsave ? X86_XSAVE_VECTOR_SIZE : X86_FXSAVE_SIZE };
	long set = has_xsave ? NT_X86_XSTATE : NT_PRFPREG;

	return !ptrace(PTRACE_GETREGSET, tid, set, &area) &&
	       x86_xsave_parse(&room->layout, room->image, area.iov_len, state);
}

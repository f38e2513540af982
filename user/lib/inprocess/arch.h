/* SPDX-License-Identifier: GPL-2.0 */
/* What the in-process recorder needs of the machine. None of it may call the C library. */
#ifndef PMU_USER_INPROCESS_ARCH_H
#define PMU_USER_INPROCESS_ARCH_H

#include <signal.h>
#include <sys/syscall.h>
#include <ucontext.h>

#include "kmod/lib/engine.h"

/* Returns a negative errno on failure, and leaves errno alone: a window may be about to read it. */
long arch_syscall(long nr, long a, long b, long c, long d, long e, long f);

#define SYS_WITH_SIX(nr, a, b, c, d, e, f, ...) \
	arch_syscall(nr, (long)(a), (long)(b), (long)(c), (long)(d), (long)(e), (long)(f))
/* As in sys(SYS_close, fd). */
#define sys(...)	SYS_WITH_SIX(__VA_ARGS__, 0, 0, 0, 0, 0, 0)

/* Of 8 bytes. The kernel reads the set before it finds that the request has no meaning. */
static inline bool sys_can_read(u64 addr)
{
	return addr && sys(SYS_rt_sigprocmask, -1, addr, NULL, sizeof(u64)) == -EINVAL;
}

struct arch_abi {
	u16 elf_machine;
	u32 audit;		/* as a seccomp filter sees it */
	u32 smallest_stack;	/* that sigaltstack() takes */
};

extern const struct arch_abi arch_abi;

/* The kernel's own, where the C library's would pass through a sanitizer that defers signals. */
struct arch_sigaction {
	void (*handler)(int number, siginfo_t *info, void *context);
	unsigned long flags;
	void (*restorer)(void);
	u64 mask;
};

/* As rt_sigaction(), and supplies the restorer. */
long arch_sigaction(int number, const struct arch_sigaction *action, struct arch_sigaction *old);

/* Calls @function with the stack pointer at @top, which is aligned to 16. */
void arch_call_on_stack(void *argument, void (*function)(void *argument), void *top);

/* A thread in a signal handler */

/* Slow; once, before the calls below. @hwcap2 is from the auxiliary vector. */
void arch_context_init(unsigned long hwcap2);

/* Where the calling thread stood. Returns false for 32-bit code, which has no engine. */
bool arch_context_regs(const ucontext_t *context, struct engine_regs *regs);

/* Lets the handler read memory whatever its tags are, until it returns. */
void arch_context_open_memory(void);

/* Points @state into the signal's frame. */
bool arch_context_vectors(const ucontext_t *context, struct engine_vectors *state);

/* Whether the thread was on its way out of a system call. */
bool arch_context_after_call(const ucontext_t *context);

u64 arch_context_sp(const ucontext_t *context);

bool arch_context_has_shadow_stack(void);

#endif /* PMU_USER_INPROCESS_ARCH_H */

/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What a recorder needs of the machine that it runs on. user/arch/NAME/ implements
 * it, and nothing outside that folder knows which one is linked in.
 */
#ifndef PMU_USER_ARCH_H
#define PMU_USER_ARCH_H

#include <sys/types.h>
#include <sys/user.h>

#include "kmod/lib/engine.h"

/* As many as a mask of sampled registers has bits. */
#define ARCH_MAX_REGS	64

/* Registers are numbered as perf numbers them. */
struct arch_machine {
	const char *name;	/* as uname -m */
	u8 ip, sp, fp;
	const char *reg_names;	/* those that can be sampled, for a message */
	u64 link_regs;		/* a mask of those that hold a leaf's return address */
	bool has_x86_formats;	/* the models of LBR, IBS's registers and Intel PT */
	/* Stops show a thread's system call only to a tracer that has seen it begin. */
	bool forgets_calls;
};

extern const struct arch_machine arch_machine;

/* Either is empty if it is unknown. */
struct arch_cpu {
	char name[128];
	char id[96];		/* as in perf's header */
};

void arch_cpu_read(struct arch_cpu *cpu);

/* The counter that stamps processor trace, read after every earlier instruction. */
u64 arch_trace_clock(void);

/* A thread in a ptrace stop */

struct arch_call {
	long nr;		/* negative: the thread was in user code */
	u64 args[6];
	s64 result;
};

struct arch_stop {
	struct engine_regs regs;
	struct arch_call call;
	bool native;		/* not 32-bit code, which has other calls and no engine */
	bool leaving_call;	/* @call has its result, and is not set to run again */
	struct user_regs_struct user;	/* for user/arch alone */
};

/**
 * arch_stop_read() - Read the registers of a thread.
 * @tid: The thread.
 * @at_call: It is in a stop of PTRACE_SYSCALL, where only @stop's call is of use.
 * @stop: Its last stop, or zeros. Receives this one.
 *
 * Return: False if the thread has gone.
 */
bool arch_stop_read(pid_t tid, bool at_call, struct arch_stop *stop);

/* Gives the thread the registers of @stop, except that its call returns @result. */
void arch_call_return(pid_t tid, const struct arch_stop *stop, s64 result);

/* Sends a thread that is leaving the call of @stop back to make it again, with @args. */
void arch_call_repeat(pid_t tid, const struct arch_stop *stop, const u64 args[6]);

/* Whether a call of 32-bit code that failed with EINTR has had its effect, as close() has. */
bool arch_compat_call_is_done(const struct arch_call *call);

/* The address of @size bytes of stack that a signal's frame could overwrite too. */
u64 arch_stack_scratch(const struct arch_stop *stop, size_t size);

bool arch_has_shadow_stack(pid_t tid);

/* Room for a thread's vector registers, to be given to free(); exits if memory is short. */
struct arch_vector_room *arch_vector_room_new(void);

/* Points @state into @room. False if the thread has gone. */
bool arch_vectors_read(pid_t tid, struct arch_vector_room *room, struct engine_vectors *state);

/* The loop of selfcheck/loop.h */

/* The registers repeat after this many turns. */
#define ARCH_LOOP_TURNS	8

struct arch_loop {
	const u8 *start, *end;
	const u8 *turn;		/* the first instruction of each turn */
};

struct arch_loop_memory {
	u8 *heap;		/* 4 KiB; its first KiB is read thrice for each read of the next */
	u8 *shared;		/* its first line is read and written, the next only read */
	u64 *thread_local;	/* a word for each turn */
};

const struct arch_loop *arch_loop(void);

/* The bits of a register that the loop defines. */
u64 arch_loop_defined_bits(unsigned int reg);

/* What a frame holds as its return address, less any signature. */
u64 arch_loop_return_address(u64 saved);

/* Runs the loop for ever, in a process made for it. At first each instruction raises SIGTRAP. */
void arch_loop_run(const struct arch_loop_memory *memory);

/* For SIGTRAP's handler: gives @step the CPU's registers, and ends the stepping if it fails. */
void arch_loop_trapped(void *context, bool (*step)(const u64 regs[ARCH_MAX_REGS]));

#endif /* PMU_USER_ARCH_H */

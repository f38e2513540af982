// SPDX-License-Identifier: GPL-2.0
#include <linux/seccomp.h>

#include "user/lib/inprocess/preload/filter.h"
#include "user/lib/inprocess/preload/pace.h"
#include "user/lib/inprocess/preload/self.h"

/* A filter that takes longer to judge, or forks deeper, is taken to forbid. */
#define MAX_STEPS	(16 * BPF_MAXINSNS)
#define MAX_FORKS	64

/* The recorder cannot go on if one of these fails. */
static const u16 vital_calls[] = {
	SYS_rt_sigreturn, SYS_rt_sigprocmask, SYS_rt_sigaction, SYS_getpid, SYS_gettid, SYS_close,
#ifdef SYS_arch_prctl
	SYS_arch_prctl,
#endif
};

/* A test compares these lists with the sources. */
static const u16 other_calls[] = {
	SYS_clock_gettime, SYS_faccessat, SYS_fcntl, SYS_fgetxattr, SYS_fstat, SYS_futex,
	SYS_getcpu, SYS_getgid, SYS_getppid, SYS_getresgid, SYS_getresuid, SYS_getuid, SYS_ioctl,
	SYS_kill, SYS_madvise, SYS_mincore, SYS_mmap, SYS_munmap, SYS_nanosleep,
	SYS_newfstatat, SYS_openat, SYS_prctl, SYS_pread64, SYS_process_vm_readv, SYS_read,
	SYS_rt_sigpending, SYS_rt_sigqueueinfo, SYS_rt_sigtimedwait, SYS_rt_tgsigqueueinfo,
	SYS_sched_yield, SYS_sigaltstack, SYS_timer_create, SYS_timer_delete, SYS_timer_settime,
};

struct path {
	u32 at, value;
	bool known;	/* @value, the accumulator */
};

static bool is_harmless(u32 verdict, bool vital)
{
	u32 action = verdict & SECCOMP_RET_ACTION_FULL;

	/* An errno of 0 would pass for success. */
	return action == SECCOMP_RET_ALLOW || action == SECCOMP_RET_LOG ||
	       (action == SECCOMP_RET_ERRNO && verdict & SECCOMP_RET_DATA && !vital);
}

static bool holds(const struct sock_filter *jump, u32 value)
{
	switch (BPF_OP(jump->code)) {
	case BPF_JEQ:
		return value == jump->k;
	case BPF_JGT:
		return value > jump->k;
	case BPF_JGE:
		return value >= jump->k;
	default:
		return value & jump->k;
	}
}

static void compute(struct path *path, const struct sock_filter *insn, u32 nr)
{
	unsigned int class = BPF_CLASS(insn->code);

	if (insn->code == (BPF_LD | BPF_W | BPF_ABS)) {
		path->known = insn->k <= offsetof(struct seccomp_data, arch);
		path->value = insn->k == offsetof(struct seccomp_data, nr) ? nr : arch_abi.audit;
	} else if (insn->code == (BPF_ALU | BPF_AND | BPF_K)) {
		path->value &= insn->k;
	} else if (class == BPF_LD || class == BPF_ALU || class == BPF_MISC) {
		path->known = false;
	}
}

/* Follows both ways from a test of anything but the call's number and architecture. */
static bool spares(const struct sock_fprog *program, u32 nr, bool vital)
{
	struct path forks[MAX_FORKS], path = {};
	unsigned int nr_forks = 0;

	for (int steps = 0; steps < MAX_STEPS && path.at < program->len; steps++) {
		const struct sock_filter *insn = &program->filter[path.at++];

		if (BPF_CLASS(insn->code) == BPF_RET) {
			if (BPF_RVAL(insn->code) != BPF_K || !is_harmless(insn->k, vital))
				return false;
			if (!nr_forks)
				return true;
			path = forks[--nr_forks];
		} else if (BPF_CLASS(insn->code) != BPF_JMP) {
			compute(&path, insn, nr);
		} else if (BPF_OP(insn->code) == BPF_JA) {
			path.at += insn->k;
		} else if (path.known && BPF_SRC(insn->code) == BPF_K) {
			path.at += holds(insn, path.value) ? insn->jt : insn->jf;
		} else if (nr_forks < MAX_FORKS) {
			forks[nr_forks] = path;
			forks[nr_forks++].at += insn->jt;
			path.at += insn->jf;
		} else {
			return false;
		}
	}
	return false;
}

bool filter_spares_recorder(const struct sock_fprog *program)
{
	for (size_t i = 0; i < ARRAY_SIZE(vital_calls); i++)
		if (!spares(program, vital_calls[i], true))
			return false;
	for (size_t i = 0; i < ARRAY_SIZE(other_calls); i++)
		if (!spares(program, other_calls[i], false))
			return false;
	return !pace_uses_events() || spares(program, SYS_perf_event_open, false);
}

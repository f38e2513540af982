// SPDX-License-Identifier: GPL-2.0
/* Watches prctl() and syscall(), through which programs do what has no function of its own. */
#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "user/lib/inprocess/preload/files.h"
#include "user/lib/inprocess/preload/filter.h"
#include "user/lib/inprocess/preload/host.h"
#include "user/lib/inprocess/preload/map_calls.h"
#include "user/lib/inprocess/preload/process.h"
#include "user/lib/inprocess/preload/self.h"

/* With all their arguments named, so that they can be passed on by a tail call. */
INTERPOSE int whole_prctl(int option, long a, long b, long c, long d) asm("prctl");
INTERPOSE long whole_syscall(long nr, long a, long b, long c, long d, long e,
			     long f) asm("syscall");

static void withdraw(void)
{
	if (!self.recorded)
		return;
	message_post(RING_WITHDRAWN, self.pid);
	if (self_is_caller())
		process_withdraw();
	else
		self_filtered_child = sys(SYS_getpid);
}

/* libseccomp tries out what the kernel offers with no filter. */
static void before_filter(const struct sock_fprog *program)
{
	process_start();
	if (program && program->filter && self.recorded && !filter_spares_recorder(program))
		withdraw();
}

int whole_prctl(int option, long a, long b, long c, long d)
{
	if (option == PR_SET_SECCOMP && a == SECCOMP_MODE_FILTER)
		before_filter((const struct sock_fprog *)b);
	else if (option == PR_SET_SECCOMP && a == SECCOMP_MODE_STRICT)
		withdraw();
	else if (option == PR_CAPBSET_DROP || option == PR_SET_SECUREBITS)
		files_keep();
	return NEXT(prctl)(option, a, b, c, d);
}

static long change_mappings(long nr, long a, long b, long c, long d, long e, long f)
{
	long result;

	map_calls_prepare((void *)a, b);
	result = NEXT(syscall)(nr, a, b, c, d, e, f);
	if (nr == SYS_mremap)
		maps_log_all();
	else
		maps_log(MAP_CHANGE_UNKNOWN, (void *)(nr == SYS_mmap ? result : a), b, 0);
	return result;
}

long whole_syscall(long nr, long a, long b, long c, long d, long e, long f)
{
	switch (nr) {
	case SYS_prctl:
		return whole_prctl((int)a, b, c, d, e);
	case SYS_execve:
		return execve((const char *)a, (char *const *)b, (char *const *)c);
	case SYS_close_range:
		return libc_result(files_close_range(a, b, (int)c));
	case SYS_mmap:
	case SYS_munmap:
	case SYS_mremap:
	case SYS_mprotect:
		return change_mappings(nr, a, b, c, d, e, f);
	case SYS_seccomp:
		if ((int)a == SECCOMP_SET_MODE_FILTER)
			before_filter((const struct sock_fprog *)c);
		else if ((int)a == SECCOMP_SET_MODE_STRICT && !(int)b && !c)
			withdraw();
		break;
	case SYS_pkey_alloc:
		host_note_keys();
		break;
	case SYS_userfaultfd:
		host_note_userfaultfd();
		break;
	case SYS_capset:
	case SYS_pivot_root:
	case SYS_setresuid:
	case SYS_setresgid:
	case SYS_unshare:
		files_keep();
		break;
	}
	return NEXT(syscall)(nr, a, b, c, d, e, f);
}

// SPDX-License-Identifier: GPL-2.0
#include "user/lib/ptrace/syscall.h"

#include <fcntl.h>
#include <linux/major.h>
#include <stdio.h>
#include <sys/pidfd.h>
#include <sys/ptrace.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/sysmacros.h>
#include <sys/uio.h>
#include <time.h>
#include <unistd.h>

#include "user/lib/ptrace/proc.h"

/* The kernel's own codes. The second is "restart, unless a signal handler runs first". */
#define ERESTARTSYS		512
#define ERESTARTNOHAND		514
#define SYSCALL_INSN_LEN	2
#define COMPAT_SYS_CLOSE	6
/* No call moves more; that is not our doing. */
#define MAX_TRANSFER		0x7ffff000
#define LONGEST_TIMEOUT_S	(1LL << 32)

enum timeout_kind {
	TIMEOUT_NONE,		/* or not among the arguments, as a socket's */
	TIMEOUT_MS,
	TIMEOUT_TIMESPEC,
};

/* The calls that fail with EINTR even if no handler runs, having done nothing. */
static const struct waiting_call {
	int nr;
	enum timeout_kind timeout;
	int argument;
	int timed_out;		/* the result when the timeout expires */
} waiting_calls[] = {
	{ .nr = SYS_epoll_wait, TIMEOUT_MS, 3, 0 },
	{ .nr = SYS_epoll_pwait, TIMEOUT_MS, 3, 0 },
	{ .nr = SYS_epoll_pwait2, TIMEOUT_TIMESPEC, 3, 0 },
	{ .nr = SYS_rt_sigtimedwait, TIMEOUT_TIMESPEC, 2, -EAGAIN },
	{ .nr = SYS_semtimedop, TIMEOUT_TIMESPEC, 3, -EAGAIN },
	{ .nr = SYS_io_getevents, TIMEOUT_TIMESPEC, 4, 0 },
	{ .nr = SYS_semop }, { .nr = SYS_io_uring_enter },
	{ .nr = SYS_accept }, { .nr = SYS_accept4 }, { .nr = SYS_connect },
	{ .nr = SYS_read }, { .nr = SYS_readv }, { .nr = SYS_write }, { .nr = SYS_writev },
	{ .nr = SYS_recvfrom }, { .nr = SYS_recvmsg }, { .nr = SYS_recvmmsg },
	{ .nr = SYS_sendto }, { .nr = SYS_sendmsg }, { .nr = SYS_sendmmsg },
	{ .nr = SYS_sendfile }, { .nr = SYS_splice },
};

static const struct waiting_call *find_waiting_call(const struct user_regs_struct *regs)
{
	for (size_t i = 0; i < ARRAY_SIZE(waiting_calls); i++)
		if (regs->orig_rax == (u64)waiting_calls[i].nr)
			return &waiting_calls[i];
	return NULL;
}

static bool peek(pid_t tid, u64 addr, void *buf, size_t size)
{
	struct iovec local = { buf, size }, remote = { (void *)(uintptr_t)addr, size };

	return process_vm_readv(tid, &local, 1, &remote, 1, 0) == (ssize_t)size;
}

static void set_result(pid_t tid, long result)
{
	ptrace(PTRACE_POKEUSER, tid, offsetof(struct user, regs.rax), result);
}

static u64 find_deadline(pid_t tid, const struct waiting_call *call,
			 const struct user_regs_struct *regs, u64 began)
{
	const u64 arguments[] = { regs->rdi, regs->rsi, regs->rdx, regs->r10, regs->r8 };
	u64 value = arguments[call->argument];
	struct timespec span;

	if (call->timeout == TIMEOUT_MS && (int)value >= 0)
		return began + (u32)value * 1000000ULL;
	if (call->timeout == TIMEOUT_TIMESPEC && peek(tid, value, &span, sizeof(span)) &&
	    span.tv_sec < LONGEST_TIMEOUT_S)
		return began + span.tv_sec * 1000000000ULL + span.tv_nsec;
	return 0;
}

/*
 * The restarted call waits its whole timeout again. Rather than change what the
 * program passed, the tracer ends the call when the first timeout runs out.
 */
static void restart_wait(struct traced_repair *repair, pid_t tid,
			 const struct user_regs_struct *regs, u64 began)
{
	const struct waiting_call *call = find_waiting_call(regs);

	if (!call)
		return;
	set_result(tid, -ERESTARTNOHAND);
	if (!repair->deadline)
		repair->deadline = find_deadline(tid, call, regs, began);
	if (repair->deadline)
		repair->state = REPAIR_RESTARTING;
}

/* Finds the first run of bytes that a gathering call has not yet moved. */
static bool rest_of_vector(pid_t tid, u64 vector, u64 count, u64 done, struct iovec *rest)
{
	for (u64 i = 0; i < count && peek(tid, vector + i * sizeof(*rest), rest, sizeof(*rest));
	     i++) {
		if (done < rest->iov_len) {
			rest->iov_base = (char *)rest->iov_base + done;
			rest->iov_len -= done;
			return true;
		}
		done -= rest->iov_len;
	}
	return false;
}

/* Turns a gathering call into a plain one for its next run of bytes. */
static bool continue_vector(pid_t tid, struct user_regs_struct *call)
{
	u64 vector = call->rsi, count = call->rdx;
	struct msghdr message;
	struct iovec rest;

	if (call->orig_rax == SYS_sendmsg) {
		if (!peek(tid, call->rsi, &message, sizeof(message)))
			return false;
		vector = (uintptr_t)message.msg_iov;
		count = message.msg_iovlen;
		call->r10 = call->rdx;
		call->r8 = 0;
		call->r9 = 0;
	}
	if (!rest_of_vector(tid, vector, count, call->rax, &rest))
		return false;
	call->orig_rax = call->orig_rax == SYS_sendmsg ? SYS_sendto : SYS_write;
	call->rsi = (uintptr_t)rest.iov_base;
	call->rdx = rest.iov_len;
	return true;
}

static bool advance(unsigned long long *buf, unsigned long long *size, u64 done)
{
	if (done >= *size)
		return false;
	*buf += done;
	*size -= done;
	return true;
}

/* Turns the registers of a call that returned short into a call for the rest. */
static bool continue_call(pid_t tid, struct user_regs_struct *call)
{
	switch (call->orig_rax) {
	case SYS_getrandom:
		return advance(&call->rdi, &call->rsi, call->rax);
	case SYS_writev:
	case SYS_sendmsg:
		return continue_vector(tid, call);
	case SYS_read:
	case SYS_write:
	case SYS_sendto:
	case SYS_recvfrom:
		return advance(&call->rsi, &call->rdx, call->rax);
	default:
		return false;
	}
}

/* MSG_WAITALL does not join datagrams. */
static bool is_stream_socket(pid_t tid, int fd)
{
	int process = pidfd_open((pid_t)traced_proc_field(tid, "status", "Tgid", 10), 0);
	int copy, type = 0;
	socklen_t size = sizeof(type);

	if (process < 0)
		return false;
	copy = pidfd_getfd(process, fd, 0);
	close(process);
	if (copy < 0)
		return false;
	getsockopt(copy, SOL_SOCKET, SO_TYPE, &type, &size);
	close(copy);
	return type == SOCK_STREAM;
}

static bool is_endless_device(const struct stat *file)
{
	enum { MINOR_ZERO = 5, MINOR_FULL = 7, MINOR_RANDOM = 8, MINOR_URANDOM = 9 };
	unsigned int device = minor(file->st_rdev);

	return S_ISCHR(file->st_mode) && major(file->st_rdev) == MEM_MAJOR &&
	       (device == MINOR_ZERO || device == MINOR_FULL || device == MINOR_RANDOM ||
		device == MINOR_URANDOM);
}

/* Whether only a signal or an error can make this call return short. */
static bool moves_everything(pid_t tid, const struct user_regs_struct *call)
{
	char path[64], info[32];
	struct stat file;

	if (call->orig_rax == SYS_getrandom)
		return true;
	if (call->orig_rax == SYS_recvfrom && (call->r10 & ~MSG_NOSIGNAL) != MSG_WAITALL)
		return false;
	if (call->orig_rax == SYS_sendto && call->r10 & ~(MSG_NOSIGNAL | MSG_MORE))
		return false;
	snprintf(path, sizeof(path), "/proc/%d/fd/%d", tid, (int)call->rdi);
	if (stat(path, &file) || S_ISREG(file.st_mode) || S_ISBLK(file.st_mode))
		return false;
	if (call->orig_rax == SYS_read)
		return is_endless_device(&file);
	snprintf(info, sizeof(info), "fdinfo/%d", (int)call->rdi);
	if (traced_proc_field(tid, info, "flags", 8) & O_NONBLOCK)
		return false;
	return call->orig_rax != SYS_recvfrom || is_stream_socket(tid, (int)call->rdi);
}

static void continue_transfer(struct traced_repair *repair, pid_t tid,
			      const struct user_regs_struct *regs)
{
	struct user_regs_struct call = *regs;

	if ((s64)regs->rax <= 0 || regs->rax >= MAX_TRANSFER || !continue_call(tid, &call) ||
	    !moves_everything(tid, &call))
		return;
	repair->state = REPAIR_RESTARTING;
	repair->transfer = true;
	repair->original = *regs;
	repair->piece = call.orig_rax == SYS_getrandom ? call.rsi : call.rdx;
	call.rax = call.orig_rax;
	call.rip -= SYSCALL_INSN_LEN;
	ptrace(PTRACE_SETREGS, tid, NULL, &call);
}

static bool has_handler(pid_t tid, int signal)
{
	return signal && traced_proc_field(tid, "status", "SigCgt", 16) & BIT_ULL(signal - 1);
}

/* SYSCALL leaves its return address in rcx; a restart has moved the ip back. */
static bool is_leaving_call(const struct user_regs_struct *regs)
{
	return (s64)regs->orig_rax >= 0 && regs->rip == regs->rcx;
}

void traced_repair_abandon(struct traced_repair *repair, pid_t tid)
{
	if (repair->transfer)
		ptrace(PTRACE_SETREGS, tid, NULL, &repair->original);
	*repair = (struct traced_repair){ 0 };
}

void traced_repair_stop(struct traced_repair *repair, pid_t tid,
			const struct user_regs_struct *regs, int signal, u64 began)
{
	if (regs->cs != TRACED_USER_CS) {
		if ((int)regs->orig_rax >= 0 && regs->orig_rax != COMPAT_SYS_CLOSE &&
		    (int)regs->rax == -EINTR)
			set_result(tid, -ERESTARTNOHAND);
		return;
	}
	if (repair->state == REPAIR_NONE && !is_leaving_call(regs))
		return;
	if (has_handler(tid, signal)) {
		/* It would have broken the call without us. */
		traced_repair_abandon(repair, tid);
	} else if (repair->state != REPAIR_RESTARTING) {
		repair->state = REPAIR_NONE;
		if ((s64)regs->rax == -EINTR)
			restart_wait(repair, tid, regs, began);
		else
			continue_transfer(repair, tid, regs);
	}
}

static void leave_transfer(struct traced_repair *repair, pid_t tid, s64 result)
{
	struct user_regs_struct regs = repair->original;
	bool whole = result == (s64)repair->piece;

	regs.rax += MAX(result, 0);
	ptrace(PTRACE_SETREGS, tid, NULL, &regs);
	*repair = (struct traced_repair){ 0 };
	if (whole)
		continue_transfer(repair, tid, &regs);
	else if (result > 0 || result <= -ERESTARTSYS || result == -EINTR)
		ptrace(PTRACE_INTERRUPT, tid, NULL, NULL);
}

static void leave_wait(struct traced_repair *repair, pid_t tid,
		       const struct user_regs_struct *regs, u64 now)
{
	const struct waiting_call *call = find_waiting_call(regs);
	bool broken = call && (s64)regs->rax == -EINTR;

	if (broken && now < repair->deadline) {
		/* This stop has used up any interrupt, and only a stop can restart the call. */
		repair->state = REPAIR_BROKEN;
		ptrace(PTRACE_INTERRUPT, tid, NULL, NULL);
		return;
	}
	if (broken)
		set_result(tid, call->timed_out);
	*repair = (struct traced_repair){ 0 };
}

void traced_repair_syscall(struct traced_repair *repair, pid_t tid, u64 now)
{
	struct user_regs_struct regs;

	if (repair->state == REPAIR_RESTARTING)
		repair->state = REPAIR_IN_CALL;
	else if (ptrace(PTRACE_GETREGS, tid, NULL, &regs))
		*repair = (struct traced_repair){ 0 };
	else if (repair->transfer)
		leave_transfer(repair, tid, (s64)regs.rax);
	else
		leave_wait(repair, tid, &regs, now);
}

// SPDX-License-Identifier: GPL-2.0
#include "user/lib/ptrace/syscall.h"

#include <fcntl.h>
#include <linux/futex.h>
#include <linux/major.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/ptrace.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/sysmacros.h>
#include <sys/uio.h>
#include <sys/xattr.h>
#include <time.h>
#include <unistd.h>

#include "user/lib/ptrace/proc.h"

/* The kernel's own codes. */
#define ERESTARTSYS		512
#define ERESTARTNOHAND		514	/* restart, unless a signal handler runs first */
#define ERESTART_RESTARTBLOCK	516	/* likewise, but by calling restart_syscall() */
/* The same on every architecture, and newer than some headers. */
#define NR_EPOLL_PWAIT2		441
#define NR_IO_URING_ENTER	426
/* No call moves more; that is not our doing. */
#define MAX_TRANSFER		0x7ffff000
#define LONGEST_TIMEOUT_S	(1LL << 32)

enum timeout_kind {
	TIMEOUT_NONE,		/* or not among the arguments, as a socket's */
	TIMEOUT_MS,
	TIMEOUT_TIMESPEC,
	TIMEOUT_SLEEP,		/* a timespec, then where to leave what remains of it */
	TIMEOUT_FUTEX,		/* a timespec, which only FUTEX_WAIT takes as relative */
};

/* The calls that a stop breaks even if no handler runs, when they have done nothing. */
static const struct waiting_call {
	int nr;
	enum timeout_kind timeout;
	int argument;
	int timed_out;		/* the result when the timeout expires */
} waiting_calls[] = {
#ifdef SYS_poll		/* newer architectures have only the successors of these */
	{ .nr = SYS_poll, TIMEOUT_MS, 2, 0 },
	{ .nr = SYS_epoll_wait, TIMEOUT_MS, 3, 0 },
#endif
	{ .nr = SYS_epoll_pwait, TIMEOUT_MS, 3, 0 },
	{ .nr = NR_EPOLL_PWAIT2, TIMEOUT_TIMESPEC, 3, 0 },
	{ .nr = SYS_rt_sigtimedwait, TIMEOUT_TIMESPEC, 2, -EAGAIN },
	{ .nr = SYS_semtimedop, TIMEOUT_TIMESPEC, 3, -EAGAIN },
	{ .nr = SYS_io_getevents, TIMEOUT_TIMESPEC, 4, 0 },
	{ .nr = SYS_nanosleep, TIMEOUT_SLEEP, 0, 0 },
	{ .nr = SYS_clock_nanosleep, TIMEOUT_SLEEP, 2, 0 },
	{ .nr = SYS_futex, TIMEOUT_FUTEX, 3, -ETIMEDOUT },
	{ .nr = SYS_semop }, { .nr = NR_IO_URING_ENTER },
	{ .nr = SYS_accept }, { .nr = SYS_accept4 }, { .nr = SYS_connect },
	{ .nr = SYS_read }, { .nr = SYS_readv }, { .nr = SYS_write }, { .nr = SYS_writev },
	{ .nr = SYS_recvfrom }, { .nr = SYS_recvmsg }, { .nr = SYS_recvmmsg },
	{ .nr = SYS_sendto }, { .nr = SYS_sendmsg }, { .nr = SYS_sendmmsg },
	{ .nr = SYS_sendfile }, { .nr = SYS_splice },
};

static const struct waiting_call *find_waiting_call(const struct arch_call *call)
{
	for (size_t i = 0; i < ARRAY_SIZE(waiting_calls); i++)
		if (call->nr == waiting_calls[i].nr)
			return &waiting_calls[i];
	return NULL;
}

static bool peek(pid_t tid, u64 addr, void *buf, size_t size)
{
	struct iovec local = { buf, size }, remote = { (void *)(uintptr_t)addr, size };

	return process_vm_readv(tid, &local, 1, &remote, 1, 0) == (ssize_t)size;
}

static bool poke(pid_t tid, u64 addr, void *buf, size_t size)
{
	struct iovec local = { buf, size }, remote = { (void *)(uintptr_t)addr, size };

	return process_vm_writev(tid, &local, 1, &remote, 1, 0) == (ssize_t)size;
}

static bool is_wall_clock(clockid_t clock)
{
	return clock >= 0 && clock != CLOCK_PROCESS_CPUTIME_ID;
}

/* Whether the call, made again, would wait for the whole of a span of wall time again. */
static bool starts_timespec_anew(const struct waiting_call *kind, const struct arch_call *call)
{
	const u64 *args = call->args;

	if (kind->timeout == TIMEOUT_SLEEP)
		return args[kind->argument] != args[kind->argument + 1] &&
		       (call->nr == SYS_nanosleep || is_wall_clock((clockid_t)args[0]));
	if (kind->timeout == TIMEOUT_FUTEX)
		return ((int)args[1] & FUTEX_CMD_MASK) == FUTEX_WAIT;
	return kind->timeout == TIMEOUT_TIMESPEC;
}

static u64 find_deadline(pid_t tid, const struct waiting_call *kind, const struct arch_call *call,
			 u64 began)
{
	u64 value = call->args[kind->argument];
	struct timespec span;

	if (kind->timeout == TIMEOUT_MS && (int)value >= 0)
		return began + (u32)value * 1000000ULL;
	if (starts_timespec_anew(kind, call) && peek(tid, value, &span, sizeof(span)) &&
	    span.tv_sec < LONGEST_TIMEOUT_S)
		return began + span.tv_sec * 1000000000ULL + span.tv_nsec;
	return 0;
}

/*
 * The restarted call waits its whole timeout again. Rather than change what the
 * program passed, the tracer ends the call when the first timeout runs out.
 */
static void restart_wait(struct traced_repair *repair, pid_t tid, const struct arch_stop *stop,
			 u64 began)
{
	const struct waiting_call *kind = find_waiting_call(&stop->call);

	if (!kind)
		return;
	arch_call_return(tid, stop, -ERESTARTNOHAND);
	if (!repair->deadline)
		repair->deadline = find_deadline(tid, kind, &stop->call, began);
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

/* The program's own vector may be shared or read-only, so the new one goes on its stack. */
static u64 continue_vector(pid_t tid, const struct arch_stop *stop, u64 *args)
{
	struct {
		struct iovec rest;
		struct msghdr message;
	} scratch;
	u64 at = arch_stack_scratch(stop, sizeof(scratch)), vector = args[1], count = args[2];

	if (stop->call.nr == SYS_sendmsg) {
		if (!peek(tid, args[1], &scratch.message, sizeof(scratch.message)))
			return 0;
		vector = (uintptr_t)scratch.message.msg_iov;
		count = scratch.message.msg_iovlen;
		args[1] = at + sizeof(scratch.rest);
	} else {
		args[1] = at;
		args[2] = 1;
	}
	/* Any ancillary data went with the first part. */
	scratch.message = (struct msghdr){ .msg_iov = (void *)(uintptr_t)at, .msg_iovlen = 1 };
	if (!rest_of_vector(tid, vector, count, stop->call.result, &scratch.rest) ||
	    !poke(tid, at, &scratch, sizeof(scratch)))
		return 0;
	return scratch.rest.iov_len;
}

/* @buffer is an address, followed by a size. */
static u64 advance(u64 *buffer, u64 done)
{
	if (done >= buffer[1])
		return 0;
	buffer[0] += done;
	buffer[1] -= done;
	return buffer[1];
}

/* Changes the arguments of a call that returned short. Returns what they now ask for, or 0. */
static u64 continue_call(pid_t tid, const struct arch_stop *stop, u64 *args)
{
	switch (stop->call.nr) {
	case SYS_getrandom:
		return advance(&args[0], stop->call.result);
	case SYS_writev:
	case SYS_sendmsg:
		return continue_vector(tid, stop, args);
	case SYS_read:
	case SYS_write:
	case SYS_sendto:
	case SYS_recvfrom:
		return advance(&args[1], stop->call.result);
	default:
		return 0;
	}
}

static bool is_listed_unix_stream(pid_t tid, u64 inode)
{
	FILE *sockets = fdopen(traced_proc_open(tid, "net/unix"), "r");
	unsigned int type = 0;
	u64 listed = 0;
	char line[256];

	if (!sockets)
		return false;
	/* "Num: RefCount Protocol Flags Type St Inode Path" */
	while (listed != inode && fgets(line, sizeof(line), sockets))
		/* NOLINTNEXTLINE(cert-err34-c): the kernel writes these numbers */
		if (sscanf(line, "%*s %*s %*s %*s %x %*s %llu", &type, &listed) != 2)
			listed = 0;
	fclose(sockets);
	return listed == inode && type == SOCK_STREAM;
}

/* MSG_WAITALL does not join datagrams. Before Linux 5.15 every local socket is "UNIX". */
static bool is_stream_socket(pid_t tid, const char *path, const struct stat *file)
{
	char protocol[32] = "";

	getxattr(path, "system.sockprotoname", protocol, sizeof(protocol) - 1);
	if (!strcmp(protocol, "UNIX"))
		return is_listed_unix_stream(tid, file->st_ino);
	return strstr(protocol, "TCP") || strstr(protocol, "STREAM");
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
static bool moves_everything(pid_t tid, const struct arch_call *call)
{
	int fd = (int)call->args[0], flags = (int)call->args[call->nr == SYS_sendmsg ? 2 : 3];
	char path[64], info[32];
	struct stat file;

	if (call->nr == SYS_getrandom)
		return true;
	if (call->nr == SYS_recvfrom && (flags & ~MSG_NOSIGNAL) != MSG_WAITALL)
		return false;
	if ((call->nr == SYS_sendto || call->nr == SYS_sendmsg) &&
	    flags & ~(MSG_NOSIGNAL | MSG_MORE))
		return false;
	snprintf(path, sizeof(path), "/proc/%d/fd/%d", tid, fd);
	if (stat(path, &file) || S_ISREG(file.st_mode) || S_ISBLK(file.st_mode))
		return false;
	if (call->nr == SYS_read)
		return is_endless_device(&file);
	snprintf(info, sizeof(info), "fdinfo/%d", fd);
	if (traced_proc_field(tid, info, "flags", 8) & O_NONBLOCK)
		return false;
	return call->nr != SYS_recvfrom || is_stream_socket(tid, path, &file);
}

static void continue_transfer(struct traced_repair *repair, pid_t tid, const struct arch_stop *stop)
{
	struct arch_call rest = stop->call;

	if (rest.result <= 0 || rest.result >= MAX_TRANSFER)
		return;
	repair->piece = continue_call(tid, stop, rest.args);
	if (!repair->piece || !moves_everything(tid, &stop->call))
		return;
	repair->state = REPAIR_RESTARTING;
	repair->transfer = true;
	repair->original = *stop;
	arch_call_repeat(tid, stop, rest.args);
}

static bool has_handler(pid_t tid, int signal)
{
	return signal && traced_proc_field(tid, "status", "SigCgt", 16) & BIT_ULL(signal - 1);
}

/* One that we share is a container's, and lets us restart calls. Linux 5.9 began to count them. */
static bool may_have_own_filter(pid_t tid)
{
	u64 filters;

	if (!traced_proc_field(tid, "status", "Seccomp", 10))
		return false;
	filters = traced_proc_field(tid, "status", "Seccomp_filters", 10);
	return !filters || filters != traced_proc_field(getpid(), "status", "Seccomp_filters", 10);
}

/* A filter that lists the calls which its program makes need not know of restart_syscall(). */
static bool needs_restart(pid_t tid, const struct arch_call *call)
{
	return call->result == -EINTR ||
	       (call->result == -ERESTART_RESTARTBLOCK && may_have_own_filter(tid));
}

static bool restart_compat(pid_t tid, const struct arch_stop *stop)
{
	bool broken = stop->leaving_call && stop->call.result == -EINTR &&
		      !arch_compat_call_is_done(&stop->call);

	if (broken)
		arch_call_return(tid, stop, -ERESTARTNOHAND);
	return broken;
}

void traced_repair_abandon(struct traced_repair *repair, pid_t tid)
{
	if (repair->transfer)
		arch_call_return(tid, &repair->original, repair->original.call.result);
	*repair = (struct traced_repair){ 0 };
}

void traced_repair_stop(struct traced_repair *repair, pid_t tid, const struct arch_stop *stop,
			int signal, u64 began)
{
	if (repair->state == REPAIR_NONE && !stop->leaving_call)
		return;
	if (!stop->native) {
		restart_compat(tid, stop);
	} else if (has_handler(tid, signal)) {
		/* It would have broken the call without us. */
		traced_repair_abandon(repair, tid);
	} else if (repair->state != REPAIR_RESTARTING) {
		repair->state = REPAIR_NONE;
		if (needs_restart(tid, &stop->call))
			restart_wait(repair, tid, stop, began);
		else
			continue_transfer(repair, tid, stop);
	}
}

static void leave_transfer(struct traced_repair *repair, pid_t tid, struct arch_stop *stop)
{
	s64 result = stop->call.result;
	bool whole = result == (s64)repair->piece;

	*stop = repair->original;
	stop->call.result += MAX(result, 0);
	arch_call_return(tid, stop, stop->call.result);
	*repair = (struct traced_repair){ 0 };
	if (whole)
		continue_transfer(repair, tid, stop);
	else if (result > 0 || result <= -ERESTARTSYS || result == -EINTR)
		ptrace(PTRACE_INTERRUPT, tid, NULL, NULL);
}

/* Returns whether the call is to be restarted. */
static bool leave_wait(struct traced_repair *repair, pid_t tid, const struct arch_stop *stop,
		       u64 began, u64 now)
{
	const struct waiting_call *kind = find_waiting_call(&stop->call);
	bool broken = kind && needs_restart(tid, &stop->call);

	if (broken && (!repair->deadline || now < repair->deadline)) {
		restart_wait(repair, tid, stop, began);
		return true;
	}
	if (broken)
		arch_call_return(tid, stop, kind->timed_out);
	*repair = (struct traced_repair){ 0 };
	return false;
}

void traced_repair_syscall(struct traced_repair *repair, pid_t tid, struct arch_stop *stop,
			   u64 now)
{
	u64 began = repair->entered;

	repair->entered = 0;
	if (repair->state == REPAIR_RESTARTING) {
		repair->state = REPAIR_IN_CALL;
		repair->entered = now;
	} else if (repair->transfer) {
		leave_transfer(repair, tid, stop);
	} else if (repair->state == REPAIR_NONE && !stop->leaving_call) {
		repair->entered = stop->call.nr < 0 ? 0 : now;
	} else if (stop->native ? leave_wait(repair, tid, stop, began, now) :
				  restart_compat(tid, stop)) {
		/* The kernel restarts a call only on its way to a signal or a stop. */
		ptrace(PTRACE_INTERRUPT, tid, NULL, NULL);
	}
}

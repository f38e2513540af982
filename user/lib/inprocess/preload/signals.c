// SPDX-License-Identifier: GPL-2.0
#include <poll.h>
#include <sys/epoll.h>
#include <sys/select.h>

#include "user/lib/inprocess/preload/self.h"
#include "user/lib/inprocess/preload/signals.h"

#define BIT_OF(number)	BIT_ULL((number) - 1)
#define TICK_BIT	BIT_OF(TICK_SIGNAL)
/*
 * Masks also change unseen: by a handler and its return, siglongjmp() and setcontext().
 * Programs block this signal only when they block them all, so the view is kept apart
 * for masks with and without it, and follows those changes with no help.
 */
#define WITNESS_BIT	BIT_OF(SIGSTKFLT)

enum { EXPOSED_MASK = 1, EXPOSED_ACTION = 2 };

static const struct tick_ops *ticks;
static struct arch_sigaction program_action;
/* Signals whose handler's mask has the opposite of the program's TICK_BIT. */
static u64 inverted_masks;

static __thread struct signal_view view INITIAL_EXEC;
/* A signal of the program's own waits for it, so the thread really blocks it, and has no timer. */
static __thread bool holding INITIAL_EXEC;

/* The kernel knows 64 signals, and reads and writes no more of a set. */
static u64 *bits(const sigset_t *set)
{
	return (u64 *)set;
}

static u64 change_real_mask(int how, u64 mask)
{
	u64 old = 0;

	sys(SYS_rt_sigprocmask, how, &mask, &old, sizeof(mask));
	return old;
}

static bool seems_blocked(u64 real)
{
	return real & WITNESS_BIT ? !view.open_among_all : view.blocked_alone;
}

static void set_view(u64 real, bool blocked)
{
	if (real & WITNESS_BIT)
		view.open_among_all = !blocked;
	else
		view.blocked_alone = blocked;
}

static bool is_function(const struct arch_sigaction *action)
{
	return (void *)action->handler != SIG_DFL && (void *)action->handler != SIG_IGN;
}

static void queue_again(siginfo_t *info)
{
	long pid = sys(SYS_getpid);

	if (info->si_code == SI_TKILL)
		sys(SYS_rt_tgsigqueueinfo, pid, sys(SYS_gettid), TICK_SIGNAL, info);
	else if (sys(SYS_rt_sigqueueinfo, pid, TICK_SIGNAL, info))
		sys(SYS_kill, pid, TICK_SIGNAL);
}

/* One that came during the handler would wait beside the program's signal, and pass for it. */
static void drop_waiting_tick(void)
{
	const struct timespec no_time = {};
	u64 set = TICK_BIT;
	siginfo_t info;

	if (sys(SYS_rt_sigtimedwait, &set, &info, &no_time, sizeof(set)) > 0 &&
	    !ticks->is_tick(&info))
		queue_again(&info);
}

static void hold(siginfo_t *info, ucontext_t *context)
{
	holding = true;
	ticks->pause();
	*bits(&context->uc_sigmask) |= TICK_BIT;
	drop_waiting_tick();
	queue_again(info);
}

static void on_signal(int number, siginfo_t *info, void *argument)
{
	struct arch_sigaction action = program_action;
	ucontext_t *context = argument;
	u64 mask = *bits(&context->uc_sigmask);

	if (ticks->handle(info, context))
		return;
	/* If it is really blocked, a call such as sigsuspend() has let it in. */
	if (!(mask & TICK_BIT) && seems_blocked(mask)) {
		hold(info, context);
	} else if (is_function(&action)) {
		if (action.flags & SA_RESETHAND)
			program_action.handler = NULL;
		change_real_mask(SIG_SETMASK,
				 mask | action.mask | (action.flags & SA_NODEFER ? 0 : TICK_BIT));
		action.handler(number, info, context);
	}
}

static void install_handler(void)
{
	/* Only the program's own signals arrive in a system call. */
	unsigned long restart = is_function(&program_action) ? program_action.flags : SA_RESTART;
	const struct arch_sigaction action = {
		.handler = on_signal,
		.flags = SA_SIGINFO | SA_ONSTACK | (restart & SA_RESTART),
		.mask = U64_MAX,
	};

	arch_sigaction(TICK_SIGNAL, &action, NULL);
}

void signals_take(const struct tick_ops *ops)
{
	ticks = ops;
	arch_sigaction(TICK_SIGNAL, NULL, &program_action);
	install_handler();
}

static bool expose_mask(void)
{
	u64 real = change_real_mask(SIG_BLOCK, 0);

	if (real & TICK_BIT || !seems_blocked(real))
		return false;
	change_real_mask(SIG_BLOCK, TICK_BIT);
	return true;
}

void signals_give_back(void)
{
	arch_sigaction(TICK_SIGNAL, &program_action, NULL);
	expose_mask();
}

struct signal_view signals_view(void)
{
	return view;
}

void signals_open_thread(struct signal_view inherited)
{
	u64 real = change_real_mask(SIG_BLOCK, 0);

	view = inherited;
	holding = false;
	if (real & TICK_BIT) {
		set_view(real, true);
		change_real_mask(SIG_UNBLOCK, TICK_BIT);
	}
}

bool signals_tick_is_pending(void)
{
	u64 pending = 0;

	sys(SYS_rt_sigpending, &pending, sizeof(pending));
	return pending & TICK_BIT;
}

unsigned int signals_expose(void)
{
	unsigned int exposed = expose_mask() ? EXPOSED_MASK : 0;
	struct arch_sigaction real;

	/* A child of vfork() may have set an action of its own. */
	if ((void *)program_action.handler != SIG_IGN || arch_sigaction(TICK_SIGNAL, NULL, &real) ||
	    real.handler != on_signal)
		return exposed;
	arch_sigaction(TICK_SIGNAL, &program_action, NULL);
	return exposed | EXPOSED_ACTION;
}

void signals_hide(unsigned int exposed)
{
	if (exposed & EXPOSED_ACTION)
		install_handler();
	if (exposed & EXPOSED_MASK)
		change_real_mask(SIG_UNBLOCK, TICK_BIT);
}

static u64 apply(int how, u64 mask, u64 change)
{
	return how == SIG_BLOCK ? mask | change : how == SIG_UNBLOCK ? mask & ~change : change;
}

static void note_mask(u64 mask)
{
	bool blocked = mask & TICK_BIT;

	if (blocked == seems_blocked(mask) && !holding)
		return;
	if (!self_is_caller()) {
		change_real_mask(blocked ? SIG_BLOCK : SIG_UNBLOCK, TICK_BIT);
		return;
	}
	set_view(mask, blocked);
	if (holding && !(blocked && signals_tick_is_pending())) {
		holding = false;
		change_real_mask(SIG_UNBLOCK, TICK_BIT);
		ticks->resume();
	}
}

/* Whether the signal is really blocked only because a handler did not return. */
static bool has_left_handler(void)
{
	stack_t stack = {};

	return !holding && !is_function(&program_action) && self_is_caller() &&
	       !sys(SYS_sigaltstack, NULL, &stack) && !(stack.ss_flags & SS_ONSTACK);
}

static int change_mask(typeof(sigprocmask) *next, int how, const sigset_t *set, sigset_t *old)
{
	u64 change = set ? *bits(set) : 0, before;
	sigset_t passed, real;
	int err;

	if (!self.recorded)
		return next(how, set, old);
	if (set) {
		passed = *set;
		/* The view must have changed by the time that a held signal is let in. */
		if (holding)
			*bits(&passed) = apply(how == SIG_UNBLOCK ? how : SIG_BLOCK, change,
					       TICK_BIT);
		else if (how != SIG_UNBLOCK)
			*bits(&passed) &= ~TICK_BIT;
	}
	err = next(how, set ? &passed : NULL, &real);
	if (err)
		return err;
	before = (*bits(&real) & ~TICK_BIT) | (seems_blocked(*bits(&real)) ? TICK_BIT : 0);
	if (set && *bits(&real) & TICK_BIT && has_left_handler())
		change_real_mask(SIG_UNBLOCK, TICK_BIT);
	if (set)
		note_mask(apply(how, before, change));
	if (old)
		*bits(old) = before;
	return 0;
}

INTERPOSE int sigprocmask(int how, const sigset_t *set, sigset_t *old)
{
	return change_mask(NEXT(sigprocmask), how, set, old);
}

INTERPOSE int pthread_sigmask(int how, const sigset_t *set, sigset_t *old)
{
	return NEXT(pthread_sigmask) ? change_mask(NEXT(pthread_sigmask), how, set, old) :
	       sigprocmask(how, set, old) ? errno : 0;
}

static void swap_tick_action(const struct sigaction *action, struct sigaction *old)
{
	struct arch_sigaction before = program_action;

	if (action) {
		program_action = (struct arch_sigaction){
			.handler = action->sa_sigaction,
			.flags = (unsigned int)action->sa_flags,
			.mask = *bits(&action->sa_mask),
		};
		install_handler();
	}
	if (old) {
		*old = (struct sigaction){
			.sa_sigaction = before.handler,
			.sa_flags = (int)before.flags,
		};
		*bits(&old->sa_mask) = before.mask;
	}
}

/*
 * Ticks reach the program's handlers, except on an alternate stack, which may hold only one
 * frame. A handler that can nest has room for more, and may well leave with its mask for good.
 */
static bool takes_ticks(const struct sigaction *action)
{
	return !(action->sa_flags & SA_ONSTACK) || action->sa_flags & SA_NODEFER;
}

static int swap_other_action(int number, const struct sigaction *action, struct sigaction *old)
{
	u64 bit = BIT_OF(number), was_inverted = READ_ONCE(inverted_masks) & bit;
	bool invert = action && self.recorded && number != TICK_SIGNAL &&
		      action->sa_handler != SIG_DFL && action->sa_handler != SIG_IGN &&
		      !(*bits(&action->sa_mask) & TICK_BIT) != takes_ticks(action);
	struct sigaction passed;

	if (invert) {
		passed = *action;
		*bits(&passed.sa_mask) ^= TICK_BIT;
	}
	if (NEXT(sigaction)(number, invert ? &passed : action, old))
		return -1;
	if (action && invert != !!was_inverted && self_is_caller())
		__atomic_fetch_xor(&inverted_masks, bit, __ATOMIC_RELAXED);
	if (old && was_inverted && old->sa_handler != SIG_DFL && old->sa_handler != SIG_IGN)
		*bits(&old->sa_mask) ^= TICK_BIT;
	return 0;
}

INTERPOSE int sigaction(int number, const struct sigaction *action, struct sigaction *old)
{
	if (number < 1 || number > 64)
		return NEXT(sigaction)(number, action, old);
	if (number == TICK_SIGNAL && self_is_caller()) {
		swap_tick_action(action, old);
		return 0;
	}
	if (swap_other_action(number, action, old))
		return -1;
	if (old && old->sa_sigaction == on_signal)
		swap_tick_action(NULL, old);
	return 0;
}

static sighandler_t swap_handler(typeof(signal) *next, int number, sighandler_t handler, int flags)
{
	struct sigaction action = { .sa_handler = handler, .sa_flags = flags };

	if (number == TICK_SIGNAL && handler != SIG_ERR)
		return sigaction(number, &action, &action) ? SIG_ERR : action.sa_handler;
	if (number >= 1 && number <= 64 && inverted_masks & BIT_OF(number) && self_is_caller())
		__atomic_fetch_and(&inverted_masks, ~BIT_OF(number), __ATOMIC_RELAXED);
	return next(number, handler);
}

INTERPOSE sighandler_t signal(int number, sighandler_t handler)
{
	return swap_handler(NEXT(signal), number, handler, SA_RESTART);
}

/* What signal() means in strict ISO C. */
INTERPOSE sighandler_t __sysv_signal(int number, sighandler_t handler)
{
	return swap_handler(NEXT(__sysv_signal), number, handler, SA_RESETHAND | SA_NODEFER);
}

/* A call that waits with a mask of its own. No tick may end it. */
struct wait {
	sigset_t mask;
	bool paused;
};

/* Returns the mask to wait with. */
static const sigset_t *begin_wait(struct wait *wait, const sigset_t *mask)
{
	wait->paused = false;
	if (!mask || !self.recorded || *bits(mask) & TICK_BIT)
		return mask;
	if (!is_function(&program_action)) {
		wait->mask = *mask;
		*bits(&wait->mask) |= TICK_BIT;
		return &wait->mask;
	}
	/* The handler sees only the mask that will be restored, so that must be the true one. */
	if (!holding && seems_blocked(change_real_mask(SIG_BLOCK, 0))) {
		wait->paused = true;
		ticks->pause();
		change_real_mask(SIG_BLOCK, TICK_BIT);
	}
	return mask;
}

static int end_wait(const struct wait *wait, int result)
{
	if (wait->paused) {
		ticks->resume();
		change_real_mask(SIG_UNBLOCK, TICK_BIT);
	}
	return result;
}

INTERPOSE int sigsuspend(const sigset_t *mask)
{
	struct wait wait;

	mask = begin_wait(&wait, mask);
	return end_wait(&wait, NEXT(sigsuspend)(mask));
}

INTERPOSE int ppoll(struct pollfd *fds, nfds_t count, const struct timespec *timeout,
		    const sigset_t *mask)
{
	struct wait wait;

	mask = begin_wait(&wait, mask);
	return end_wait(&wait, NEXT(ppoll)(fds, count, timeout, mask));
}

INTERPOSE int pselect(int count, fd_set *in, fd_set *out, fd_set *urgent,
		      const struct timespec *timeout, const sigset_t *mask)
{
	struct wait wait;

	mask = begin_wait(&wait, mask);
	return end_wait(&wait, NEXT(pselect)(count, in, out, urgent, timeout, mask));
}

INTERPOSE int epoll_pwait(int fd, struct epoll_event *events, int count, int timeout,
			  const sigset_t *mask)
{
	struct wait wait;

	mask = begin_wait(&wait, mask);
	return end_wait(&wait, NEXT(epoll_pwait)(fd, events, count, timeout, mask));
}

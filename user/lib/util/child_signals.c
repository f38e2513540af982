// SPDX-License-Identifier: GPL-2.0
#include "user/lib/util/child_signals.h"
#include "user/lib/util/now.h"

void child_signals_take(struct child_signals *signals)
{
	struct sigaction hangup;

	sigemptyset(&signals->taken);
	sigaddset(&signals->taken, SIGCHLD);
	sigaddset(&signals->taken, SIGINT);
	sigaddset(&signals->taken, SIGTERM);
	/* It is ignored under nohup. */
	sigaction(SIGHUP, NULL, &hangup);
	if (hangup.sa_handler != SIG_IGN)
		sigaddset(&signals->taken, SIGHUP);
	signal(SIGCHLD, SIG_DFL);
	sigprocmask(SIG_BLOCK, &signals->taken, &signals->old_mask);
}

void child_signals_restore(const struct child_signals *signals)
{
	sigprocmask(SIG_SETMASK, &signals->old_mask, NULL);
}

bool child_signals_wait(const struct child_signals *signals, pid_t command, u64 timeout)
{
	struct timespec span = { timeout / NS_PER_SECOND, timeout % NS_PER_SECOND };
	siginfo_t info;
	int number = sigtimedwait(&signals->taken, &info, &span);

	if (number <= 0 || number == SIGCHLD)
		return false;
	/* What the terminal sends has reached the command too. */
	if (command && (info.si_code != SI_KERNEL || number == SIGHUP))
		kill(command, number);
	return true;
}

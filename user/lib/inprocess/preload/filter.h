/* SPDX-License-Identifier: GPL-2.0 */
/* Reads a seccomp filter before the program installs it. */
#ifndef PMU_USER_PRELOAD_FILTER_H
#define PMU_USER_PRELOAD_FILTER_H

#include <linux/filter.h>

#include "kmod/lib/portable.h"

/* Whether every system call of the library is allowed or merely fails, whatever its arguments. */
bool filter_spares_recorder(const struct sock_fprog *program);

#endif /* PMU_USER_PRELOAD_FILTER_H */

/* SPDX-License-Identifier: GPL-2.0 */
/* Windows in the kernel's own code. kmod/kernel/ has them, if the architecture's Kbuild says so. */
#ifndef PMU_EXT_KERNEL_H
#define PMU_EXT_KERNEL_H

#include <linux/ptrace.h>

#include "kmod/lib/sample.h"
#include "uapi/pmu_ext_netlink.h"

struct ext_tick;

/* One CPU's memory for them. Its engine is not the users', who so cannot time its cache. */
struct ext_kernel_space;

/* Whether a tick in the kernel should have a window. */
enum ext_kernel_tick {
	EXT_KERNEL_TICK_NO_WINDOW,
	EXT_KERNEL_TICK_ON_TIME,
	EXT_KERNEL_TICK_LATE,		/* it had to wait for interrupts to come back on */
};

#ifdef PMU_EXT_HAS_KERNEL_WINDOWS

/* PMU_EXT_KERNEL_WINDOWS_ON, or why this machine can have none. Asked before any window. */
enum pmu_ext_kernel_windows arch_kernel_support(void);

/* Memory that all CPUs share. Allocating may sleep; freeing what is not there is no error. */
int ext_kernel_allocate(void);
void ext_kernel_free(void);

size_t ext_kernel_space_size(void);

/* Prepares that many bytes of zeros, aligned to 64. */
void ext_kernel_space_init(struct ext_kernel_space *space);

enum ext_kernel_tick ext_kernel_tick_kind(struct pt_regs *regs);

/* sample_take() for a tick in the kernel, between ext_window_begin() and ext_window_end(). */
void ext_kernel_sample_take(struct ext_tick *tick, const struct engine_regs *start,
			    const struct sample_request *request);

#else

static inline enum pmu_ext_kernel_windows arch_kernel_support(void)
{
	return PMU_EXT_KERNEL_WINDOWS_UNSUPPORTED;
}

static inline int ext_kernel_allocate(void) { return -EOPNOTSUPP; }
static inline void ext_kernel_free(void) { }
static inline size_t ext_kernel_space_size(void) { return 0; }
static inline void ext_kernel_space_init(struct ext_kernel_space *space) { }

static inline enum ext_kernel_tick ext_kernel_tick_kind(struct pt_regs *regs)
{
	return EXT_KERNEL_TICK_NO_WINDOW;
}

static inline void ext_kernel_sample_take(struct ext_tick *tick, const struct engine_regs *start,
					  const struct sample_request *request) { }

#endif

#endif /* PMU_EXT_KERNEL_H */

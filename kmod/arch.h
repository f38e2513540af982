/* SPDX-License-Identifier: GPL-2.0 */
/* All that the module needs of an architecture, beside kmod/lib/engine.h. arch/NAME/ has it. */
#ifndef PMU_EXT_ARCH_H
#define PMU_EXT_ARCH_H

#include <linux/ptrace.h>

#include "kmod/lib/access/op.h"

struct ext_driver;
struct pmu;

/* The neutral drivers and the architecture's own. Ends with NULL. */
extern struct ext_driver *const ext_drivers[];

/* Learn what every window needs to know of this CPU, once. */
void arch_probe(void);

/* The rate of the clock that stands in for cycles; 0 if there is none. */
unsigned int arch_cycles_khz(void);

/* True for an emulator that says so. Its clock tells nothing of the work that was done. */
bool arch_is_emulated(void);

/* True for an interrupt of user code that the engine can run, in a task that has its memory. */
bool arch_window_possible(struct pt_regs *regs);

/* Whether a PMU is the one that counts the CPU's cycles. */
bool arch_is_core_pmu(const struct pmu *pmu);

/*
 * What the last entry of a walk, at any level, says to the current thread. These are needed
 * for every page, so arch/NAME/arch_pages.h has them inline:
 *
 * arch_leaf_decode()		Reads an entry.
 * ARCH_LEAF_USAGE_BITS		The bits of an entry that change when its page is used.
 * arch_is_mapped()		Whether the kernel can read an address of its direct map.
 */
struct arch_leaf {
	u8 rights;		/* enum engine_page_right, after protection keys */
	bool valid;		/* without it, only @withheld has a meaning */
	bool withheld;		/* PROT_NONE, or NUMA balancing wants to hear of its next use */
	bool writable;		/* before protection keys */
	bool plain;		/* cached like ordinary RAM, with no memory tags */
	bool special;		/* a bare frame number */
};

size_t arch_vectors_size(void);

/* The vector_state of a struct engine_host, by way of arch_vectors_size() bytes at @image. */
bool arch_vectors_save(void *image, struct engine_vectors *state);

/* Where the current thread stands, given registers for which arch_window_possible() holds. */
void arch_regs_import(struct engine_regs *to, const struct pt_regs *from);

/* Copy the engine's registers into the kernel's layout. Those that it lacks are left alone. */
void arch_regs_export(struct pt_regs *to, const struct engine_regs *from);

/* Have perf report the ip as exact, where it can be told. */
void arch_regs_mark_exact(struct pt_regs *regs);

#define ARCH_RAW_OP_SIZE	72

/* What the architecture adds to ext_ibs. Any member may be zero. */
struct arch_ibs {
	/* Finds what a load from each cache level costs, if it can. May sleep. 0 or an errno. */
	int (*calibrate)(struct latency_classes *classes);
	/* That of a struct ibs_request, for a user address. Page faults must be disabled. */
	int (*time_load)(u64 addr);
	/*
	 * Writes an op as AMD's hardware would, for PERF_SAMPLE_RAW, and returns the size.
	 * Without it, the names of that hardware and of Intel's are not taken either.
	 */
	size_t (*raw_op)(void *raw, const struct ibs_op *op, const struct ibs_request *request);
};

extern const struct arch_ibs arch_ibs;

#endif /* PMU_EXT_ARCH_H */

// SPDX-License-Identifier: GPL-2.0
#include "arch/x86/lib/x86.h"
#include "arch/x86/lib/formats/ibs_timing.h"
#include "kmod/lib/mix.h"

#define KIB			1024UL
/* Lines timed after each sweep, one in each of the memory's first pages. */
#define PROBES			32
#define PROBE_BYTES		(PROBES * ENGINE_PAGE_SIZE)
/* Twice the largest L1, and half the smallest L2. */
#define L1_SWEEP_BYTES		(128 * KIB)
#define MIN_L2_SWEEP_BYTES	(1024 * KIB)
#define MAX_L2_SWEEP_BYTES	(8192 * KIB)

#ifdef __KERNEL__
#include <linux/percpu.h>
#include <asm/cpufeature.h>
#include <asm/debugreg.h>
#include <asm/smap.h>

#include "kmod/lib/page_load.h"

/* The page was the thread's a moment ago, but another thread may be unmapping it. */
#define BEGIN_USER_LOAD		ASM_STAC "\n\t"
#define END_USER_LOAD		"\n\t" ASM_CLAC "\n" PAGE_FIXUP_ANY_FAULT(1b, 2b)
#else
#define BEGIN_USER_LOAD
#define END_USER_LOAD
#define hw_breakpoint_active()	false
#define local_db_save()		0
#define local_db_restore(dr7)	((void)(dr7))
#endif

static noinline s64 cycles_of_load(u64 addr)
{
	u32 start, end;

	asm volatile(BEGIN_USER_LOAD
		     "lfence; rdtsc; lfence\n\t"
		     "movl %%eax, %[start]\n"
		     "1:	movzbl (%[addr]), %%eax\n"
		     "2:	lfence; rdtsc"
		     END_USER_LOAD
		     : [start] "=&r" (start), "=&a" (end) : [addr] "r" (addr) : "rdx", "memory");
	return end - start;
}

/*
 * The fences cost several times the step from L1 to L2, and their cost moves
 * with the clock speed and with the other hyperthread. So it is measured anew
 * on both sides of each load.
 */
static int time_load(u64 addr)
{
	u8 cached = 0;
	s64 before = cycles_of_load((unsigned long)&cached);
	s64 cycles = cycles_of_load(addr);
	s64 after = cycles_of_load((unsigned long)&cached);

	cycles -= (before + after) / 2;
	cycles = max_t(s64, cycles, -LATENCY_MAX);
	return min_t(s64, cycles, LATENCY_MAX);
}

/* The thread's watchpoints see the kernel's loads too, and would count these as its own. */
int ibs_time_load(u64 addr)
{
	unsigned long dr7 = hw_breakpoint_active() ? local_db_save() : 0;
	int cycles = time_load(addr);

	local_db_restore(dr7);
	return cycles;
}

/* Three times the L2, whose size both vendors give in this leaf. */
static size_t l2_sweep_bytes(void)
{
	u32 eax = 0x80000006, ecx = 0;
	size_t bytes;

	asm("cpuid" : "+a" (eax), "+c" (ecx) : : "rbx", "rdx");
	bytes = 3 * KIB * (ecx >> 16);
	bytes = max_t(size_t, bytes, MIN_L2_SWEEP_BYTES);
	return min_t(size_t, bytes, MAX_L2_SWEEP_BYTES);
}

size_t ibs_calibration_size(void)
{
	return PROBE_BYTES + l2_sweep_bytes() + sizeof(struct latency_trials);
}

static void touch(const u8 *bytes)
{
	asm volatile("cmpb $0, %0" : : "m" (*bytes) : "cc");
}

static void sweep(const u8 *bytes, size_t size)
{
	size_t offset;

	for (offset = 0; offset < size; offset += IBS_LINE_SIZE)
		touch(bytes + offset);
}

/* One round: bring a line of each probe page to @level, then time them all. */
static void time_probes(const u8 *memory, size_t l2_sweep, enum mem_level level, u64 *random,
			s16 *cycles)
{
	const u8 *lines[PROBES];
	unsigned int i;

	for (i = 0; i < PROBES; i++) {
		/* Out of order and at odd places, so that no prefetcher sees a stride. */
		lines[i] = memory + i * 13 % PROBES * ENGINE_PAGE_SIZE +
			   draw_below(random, ENGINE_PAGE_SIZE);
		touch(lines[i]);
	}

	if (level == MEM_LEVEL_L2)
		sweep(memory + PROBE_BYTES, L1_SWEEP_BYTES);
	if (level == MEM_LEVEL_L3)
		sweep(memory + PROBE_BYTES, l2_sweep);
	for (i = 0; level == MEM_LEVEL_RAM && i < PROBES; i++)
		asm volatile("mfence; clflush %0; mfence" : : "m" (*lines[i]) : "memory");

	for (i = 0; i < PROBES; i++) {
		time_load((unsigned long)lines[i] ^ IBS_FAR_LINE);
		cycles[i] = time_load((unsigned long)lines[i]);
	}
}

void ibs_calibrate(void *memory, struct latency_classes *classes)
{
	size_t l2_sweep = l2_sweep_bytes();
	struct latency_trials *trials = memory + PROBE_BYTES + l2_sweep;
	unsigned int level, done;
	u64 random = 0;
	size_t offset;

	/* Pages that differ are backed by memory of their own, in a guest too. */
	for (offset = 0; offset < PROBE_BYTES + l2_sweep; offset += ENGINE_PAGE_SIZE)
		*(u64 *)(memory + offset) = ~offset;

	/* Levels take turns, so that a spell of noise does not fall on one alone. */
	for (done = 0; done < LATENCY_TRIALS; done += PROBES) {
		for (level = 0; level < MEM_NR_LEVELS; level++)
			time_probes(memory, l2_sweep, level, &random, &trials->cycles[level][done]);
	}
	latency_classes_fit(classes, trials);
}

// SPDX-License-Identifier: GPL-2.0
/*
 * Usage: extensions [CASE]
 *
 * Each case calls right() over and over, on a condition that a window can follow only if its
 * host gets an extension of arm64 right. Otherwise the window stops short, or calls wrong().
 */
#include <sched.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "selftests/workloads/spin.h"

#define SEPARATE	__attribute__((noipa, used))
#define CPU_MS		400
#define TAG		7UL

static unsigned char bytes[256];

static SEPARATE void right(void)
{
}

static SEPARATE void wrong(void)
{
	exit(1);
}

static void repeat(void (*turns)(void))
{
	for (long end = thread_ms() + CPU_MS; thread_ms() < end;)
		turns();
}

/* Z1 and P1 are set once, so a window has them from the thread. All but the last byte is stored. */
static void store_live_vector(void)
{
	asm volatile(".arch_extension sve\n"
		     "	rdvl x2, #1\n"
		     "	sub x2, x2, #1\n"
		     "	whilelo p1.b, xzr, x2\n"
		     "	dup z1.b, #0x5a\n"
		     "	sub x2, x2, #1\n"
		     "	mov x3, #0x20000\n"
		     "1:	strh wzr, [%0, x2]\n"
		     "	st1b z1.b, p1, [%0]\n"
		     "	ldrh w1, [%0, x2]\n"
		     "	cmp w1, #0x5a\n"
		     "	b.eq 2f\n"
		     "	bl wrong\n"
		     "2:	bl right\n"
		     "	subs x3, x3, #1\n"
		     "	b.ne 1b"
		     : : "r" (bytes) : "x1", "x2", "x3", "x30", "v1", "cc", "memory");
}

static void live_sve(void)
{
	repeat(store_live_vector);
}

static int there[2], back[2];

/* Linux drops SVE's state if another process gets the CPU during a call. */
static void store_idle_vector(void)
{
	asm volatile(".arch_extension sve; dup z20.b, #0x5a" : : : "v20");
	expect(write(there[1], "", 1) == 1 && read(back[0], bytes, 1) == 1);
	asm volatile(".arch_extension sve\n"
		     "	mov x3, #2000\n"
		     "1:	yield\n"		/* slow in QEMU, so that ticks fall here */
		     "	subs x3, x3, #1\n"
		     "	b.ne 1b\n"
		     "	ptrue p1.b\n"
		     "	st1b z20.b, p1, [%0]"
		     : : "r" (bytes) : "x3", "cc", "memory");
	if (bytes[15] == 0x5a && !bytes[16])
		right();
	else
		wrong();
}

static void idle_sve(void)
{
	cpu_set_t one = {};

	CPU_SET(sched_getcpu(), &one);
	expect(!sched_setaffinity(0, sizeof(one), &one) && !pipe(there) && !pipe(back));
	if (!fork()) {
		close(there[1]);
		while (read(there[0], bytes, 1) == 1)
			expect(write(back[1], "", 1) == 1);
		_exit(0);
	}
	repeat(store_idle_vector);
}

static SEPARATE void inner(void)
{
	for (int i = 0; i < 100; i++)
		right();
}

static SEPARATE void outer(void)
{
	for (int i = 0; i < 10000; i++)
		inner();
}

/* Both functions keep a signed return address in their frames. */
static void signed_calls(void)
{
	repeat(outer);
}

static volatile long *tagged;

static void read_tagged(void)
{
	for (int i = 0; i < 200000; i++)
		(*tagged == 42 ? right : wrong)();
}

/* An access with any other tag is fatal. The page's first granule keeps the tag 0. */
static void tagged_memory(void)
{
	char *page = mmap(NULL, 64, PROT_READ | PROT_WRITE | PROT_MTE, MAP_PRIVATE | MAP_ANONYMOUS,
			  -1, 0);
	int status;

	expect(page != MAP_FAILED);
	expect(!prctl(PR_SET_TAGGED_ADDR_CTRL, PR_TAGGED_ADDR_ENABLE | PR_MTE_TCF_SYNC, 0, 0, 0));
	tagged = (long *)((uintptr_t)(page + 32) | TAG << 56);
	asm volatile(".arch armv8.5-a+memtag+sve; stg %0, [%0]" : : "r" (tagged) : "memory");
	*tagged = 42;
	if (!fork())
		_exit(*(volatile char *)(page + 32));
	expect(wait(&status) > 0 && WIFSIGNALED(status));
	repeat(read_tagged);
}

static const struct workload_case cases[] = {
	{ "live-sve", live_sve },
	{ "idle-sve", idle_sve },
	{ "signed-calls", signed_calls },
	{ "tagged-memory", tagged_memory },
	{}
};

int main(int argc, char **argv)
{
	return run_case(cases, argv[1]);
}

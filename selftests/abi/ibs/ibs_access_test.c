// SPDX-License-Identifier: GPL-2.0
/* Every sample of ext_ibs, against code whose every access is known. */
// timeout: 600
// quick arm64: yes
#include <stdlib.h>
#include <sys/mman.h>

#include <kselftest_harness.h>

#include "ibs_common.h"

#define ARRAY_BYTES	(64 * 1024L)
#define STRIDE		72
#define SAMPLES		600
#define TIMEOUT_S	200

#define NONE		0x01
#define LOAD		0x02
#define STORE		0x04
#define UPDATE		0x06
#define LOCKED_UPDATE	0x16

#define TEXT(x)		#x
#define NUMBER(x)	TEXT(x)

/* One instruction of a walk. It reaches the array at INDEX_REG plus the offset. */
struct site {
	__u64 ip;
	__u64 kind;	/* PERF_MEM_OP_* bits, and the lock */
	__u64 offset;
	__u64 width;
};

#define SITE(kind, offset, width, insn)						\
	"0: " insn "\n"								\
	".pushsection .data.sites, \"aw\"\n"					\
	".quad 0b, " NUMBER(kind) ", " #offset ", " #width "\n"			\
	".popsection\n"

struct walk {
	char *array;
	__u64 page_size;
	const struct site *sites;
};

static __thread char thread_array[ARRAY_BYTES] __attribute__((aligned(8)));

#ifdef __x86_64__

#define NR_SITES	12
#define INDEX_REG	PERF_REG_X86_CX

/* Walks the array at %rdi in the SEGMENT of the moment, and gives the table of its sites. */
#define WALK									\
	".pushsection .data.sites, \"aw\"\n2:\n.popsection\n"			\
	"leaq 2b(%%rip), %[sites]; xorl %%ecx, %%ecx\n1:\n"			\
	SITE(LOAD, 0, 1, "movzbl " SEGMENT "0(%%rdi,%%rcx), %%eax")		\
	SITE(STORE, 1, 2, "movw %%ax, " SEGMENT "1(%%rdi,%%rcx)")		\
	SITE(LOAD, 4, 4, "addl " SEGMENT "4(%%rdi,%%rcx), %%eax")		\
	SITE(STORE, 8, 8, "movq %%rax, " SEGMENT "8(%%rdi,%%rcx)")		\
	SITE(LOAD, 16, 16, "movdqu " SEGMENT "16(%%rdi,%%rcx), %%xmm0")		\
	SITE(STORE, 32, 32, "vmovdqu %%ymm0, " SEGMENT "32(%%rdi,%%rcx)")	\
	SITE(LOCKED_UPDATE, 64, 4, "lock incl " SEGMENT "64(%%rdi,%%rcx)")	\
	SITE(UPDATE, 68, 2, "notw " SEGMENT "68(%%rdi,%%rcx)")			\
	SITE(NONE, 0, 0, "leaq 8(%%rdi,%%rcx), %%rax")				\
	SITE(NONE, 0, 0, "addq $" NUMBER(STRIDE) ", %%rcx")			\
	SITE(NONE, 0, 0, "cmpq %[end], %%rcx")					\
	SITE(NONE, 0, 0, "jb 1b")						\
	"vzeroupper"

#define SEGMENT ""
static void walk_array(void *arg)
{
	struct walk *walk = arg;

	asm volatile(WALK : [sites] "=&r" (walk->sites)
		     : "D" (walk->array), [end] "i" (ARRAY_BYTES - STRIDE)
		     : "rax", "rcx", "xmm0", "memory");
}

#undef SEGMENT
#define SEGMENT "%%fs:"
static void walk_thread_local(void *arg)
{
	struct walk *walk = arg;

	asm volatile(WALK : [sites] "=&r" (walk->sites)
		     : "D" (walk->array - (char *)__builtin_thread_pointer()),
		       [end] "i" (ARRAY_BYTES - STRIDE)
		     : "rax", "rcx", "xmm0", "memory");
}

#else

#define NR_SITES	13
#define INDEX_REG	PERF_REG_ARM64_X1

/* Walks the array at @start plus what @base puts in x2, and gives the table of its sites. */
#define WALK(walk, start, base) ({ asm volatile(				\
	".arch_extension lse\n"							\
	".pushsection .data.sites, \"aw\"\n2:\n.popsection\n"			\
	"adr %[sites], 2b; mov x1, 0; mov x4, %[array]\n1:\n"			\
	SITE(NONE, 0, 0, base)							\
	SITE(NONE, 0, 0, "add x2, x2, x4")					\
	SITE(LOAD, 0, 1, "ldrb w0, [x2, x1]")					\
	SITE(NONE, 0, 0, "add x2, x2, x1")					\
	SITE(STORE, 1, 2, "sturh w0, [x2, 1]")					\
	SITE(LOAD, 4, 4, "ldr w0, [x2, 4]")					\
	SITE(STORE, 8, 8, "str x0, [x2, 8]")					\
	SITE(LOAD, 16, 16, "ldr q0, [x2, 16]")					\
	SITE(STORE, 64, 4, "str s0, [x2, 64]!")					\
	SITE(LOCKED_UPDATE, 64, 4, "ldaddal w0, w0, [x2]")			\
	SITE(NONE, 0, 0, "add x1, x1, " NUMBER(STRIDE))				\
	SITE(NONE, 0, 0, "cmp x1, %[end]")					\
	SITE(NONE, 0, 0, "b.lo 1b")						\
	: [sites] "=&r" ((walk)->sites)						\
	: [array] "r" (start), [end] "r" (ARRAY_BYTES - STRIDE)			\
	: "x0", "x1", "x2", "x4", "v0", "cc", "memory"); })

/* The pointer has a tag, which is no part of the address. */
static void walk_array(void *arg)
{
	struct walk *walk = arg;

	WALK(walk, walk->array, "mov x2, 0x5a << 56");
}

static void walk_thread_local(void *arg)
{
	struct walk *walk = arg;

	WALK(walk, walk->array - (char *)__builtin_thread_pointer(), "mrs x2, tpidr_el0");
}

#endif

/* The fields, where the kernel has them. */
static __u64 page_sizes;

static struct perf_event_attr attr_with_every_field(void)
{
	struct perf_event_attr attr;

	page_sizes = known_fields(PERF_SAMPLE_DATA_PAGE_SIZE | PERF_SAMPLE_CODE_PAGE_SIZE);
	attr = ibs_attr(PERF_SAMPLE_IP | PERF_SAMPLE_ADDR | PERF_SAMPLE_PHYS_ADDR |
			PERF_SAMPLE_DATA_SRC | PERF_SAMPLE_RAW | PERF_SAMPLE_REGS_INTR |
			page_sizes);
	attr.sample_regs_intr = 1 << INDEX_REG;
	return attr;
}

/* Returns the site of the next sample that is in the walk. */
static const struct site *next_site(struct sampler *sampler, struct sample *sample)
{
	const struct walk *walk = sampler->arg;

	for (;;) {
		sampler_next(sampler, sample);
		for (int i = 0; i < NR_SITES; i++) {
			if (walk->sites[i].ip == sample->ip)
				return &walk->sites[i];
		}
	}
}

static const char *fault_in_raw(const struct site *site, const struct sample *sample)
{
	struct pmu_ext_ibs_raw raw = raw_of(sample);
	__u64 width_code = raw.regs.data3 >> 22 & 15;

	if ((1U << width_code) / 2 != site->width)
		return "width";
	if (raw.regs.rip != site->ip || raw.regs.lin_addr != sample->addr ||
	    raw.regs.phys_addr != sample->phys_addr)
		return "raw address";
	return NULL;
}

/* Names what is wrong with a sample, or returns NULL. */
static const char *fault_in(const struct walk *walk, const struct site *site, __u64 op,
			    const struct sample *sample)
{
	union perf_mem_data_src source = { .val = sample->data_src };
	__u64 addr = site->width ? (__u64)walk->array + sample->intr_regs[0] + site->offset : 0;
	__u64 lock = site->kind == LOCKED_UPDATE ? PERF_MEM_LOCK_LOCKED : PERF_MEM_LOCK_NA;

	if (ON_X86 && !(sample->misc & PERF_RECORD_MISC_EXACT_IP))
		return "exact flag";
	if (sample->intr_regs[0] % STRIDE || sample->addr != addr)
		return "address";
	if (sample->phys_addr != (addr ? physical_address(addr) : 0))
		return "physical address";
	if (source.mem_op != op)
		return "kind";
	if (source.mem_lock != lock)
		return "lock";
	if (page_sizes && (sample->data_page_size != (addr ? walk->page_size : 0) ||
			   sample->code_page_size != PAGE_BYTES))
		return "page size";
	return ON_X86 ? fault_in_raw(site, sample) : NULL;
}

/* Samples a walk until every site among @kinds has been seen, and checks all that come. */
static void check_walk(struct __test_metadata *_metadata, struct walk *walk, unsigned int kinds)
{
	struct sampler sampler = { .work = walk_array, .arg = walk };
	struct perf_event_attr attr = attr_with_every_field();
	unsigned int unseen = 0;
	struct sample sample;

	if (walk->array == thread_array)
		sampler.work = walk_thread_local;
	sampler.work(walk);
	for (int i = 0; i < NR_SITES; i++)
		unseen |= !!(walk->sites[i].kind & kinds) << i;
	PMU_EXT_TERM_SET(&attr, PMU_EXT_IBS_LOADS, kinds & LOAD && !(kinds & NONE));
	PMU_EXT_TERM_SET(&attr, PMU_EXT_IBS_STORES, kinds & STORE && !(kinds & NONE));

	sampler_open(&sampler, &attr);
	for (int i = 0; i < SAMPLES || unseen; i++) {
		const struct site *site = next_site(&sampler, &sample);
		__u64 ops = site->kind & kinds;
		/* An update is a load, unless only stores are asked for. */
		const char *fault = fault_in(walk, site, ops & -ops, &sample);

		ASSERT_EQ(fault, NULL)
			TH_LOG("wrong %s at site %td", fault, site - walk->sites);
		unseen &= ~(1U << (site - walk->sites));
	}
	sampler_close(&sampler);
}

static void check_array(struct __test_metadata *_metadata, char *array, __u64 page_size)
{
	struct walk walk = { .array = array, .page_size = page_size };

	check_walk(_metadata, &walk, NONE | LOAD | STORE);
}

FIXTURE(ibs) {
	struct walk heap;
};

FIXTURE_SETUP(ibs)
{
	self->heap = (struct walk) { .array = calloc(1, ARRAY_BYTES), .page_size = PAGE_BYTES };
}

FIXTURE_TEARDOWN(ibs)
{
	free(self->heap.array);
}

TEST_F_TIMEOUT(ibs, on_the_heap, TIMEOUT_S)
{
	check_array(_metadata, self->heap.array, PAGE_BYTES);
}

TEST_F_TIMEOUT(ibs, on_the_stack, TIMEOUT_S)
{
	char array[ARRAY_BYTES] __attribute__((aligned(8))) = {};

	check_array(_metadata, array, PAGE_BYTES);
}

TEST_F_TIMEOUT(ibs, in_thread_local_storage, TIMEOUT_S)
{
	check_array(_metadata, thread_array, PAGE_BYTES);
}

TEST_F_TIMEOUT(ibs, in_hugetlb_pages, TIMEOUT_S)
{
	char *huge;

	ASSERT_EQ(system("echo 2 >/proc/sys/vm/nr_hugepages"), 0);
	huge = mmap(NULL, 2 * HUGE_BYTES, PROT_READ | PROT_WRITE,
		    MAP_PRIVATE | MAP_ANONYMOUS | MAP_HUGETLB, -1, 0);
	ASSERT_NE(huge, MAP_FAILED);
	check_array(_metadata, huge + HUGE_BYTES - ARRAY_BYTES / 2, HUGE_BYTES);
	munmap(huge, 2 * HUGE_BYTES);
	EXPECT_EQ(system("echo 0 >/proc/sys/vm/nr_hugepages"), 0);
}

TEST_F_TIMEOUT(ibs, in_a_transparent_huge_page, TIMEOUT_S)
{
	char *huge = aligned_alloc(HUGE_BYTES, HUGE_BYTES);

	if (madvise(huge, HUGE_BYTES, MADV_HUGEPAGE))
		SKIP(return, "this kernel has no transparent huge pages");
	memset(huge, 1, HUGE_BYTES);
	check_array(_metadata, huge + HUGE_BYTES / 2, HUGE_BYTES);
	free(huge);
}

TEST_F_TIMEOUT(ibs, loads_only, TIMEOUT_S)
{
	check_walk(_metadata, &self->heap, LOAD);
}

TEST_F_TIMEOUT(ibs, stores_only, TIMEOUT_S)
{
	check_walk(_metadata, &self->heap, STORE);
}

TEST_F_TIMEOUT(ibs, loads_and_stores, TIMEOUT_S)
{
	check_walk(_metadata, &self->heap, LOAD | STORE);
}

TEST_F_TIMEOUT(ibs, the_check_finds_planted_faults, TIMEOUT_S)
{
	struct sampler sampler = { .work = walk_array, .arg = &self->heap };
	struct perf_event_attr attr = attr_with_every_field();
	struct sample good, bad;
	struct site site;

	sampler_open(&sampler, &attr);
	do {
		site = *next_site(&sampler, &good);
	} while (site.kind != LOAD);
	EXPECT_EQ(fault_in(&self->heap, &site, LOAD, &good), NULL);
	EXPECT_STREQ(fault_in(&self->heap, &site, STORE, &good), "kind");
	bad = good;
	bad.phys_addr += PAGE_BYTES;
	EXPECT_STREQ(fault_in(&self->heap, &site, LOAD, &bad), "physical address");
	bad.addr += STRIDE;
	EXPECT_STREQ(fault_in(&self->heap, &site, LOAD, &bad), "address");
	site.width *= 2;
	if (ON_X86)
		EXPECT_STREQ(fault_in(&self->heap, &site, LOAD, &good), "width");
}

static int often[3 * 1024], seldom[1024];

static void read_three_to_one(void *arg)
{
	for (int pass = 0; pass < 20; pass++) {
		for (size_t i = 0; i < ARRAY_SIZE(seldom); i++) {
			__atomic_load_n(&often[3 * i], __ATOMIC_RELAXED);
			__atomic_load_n(&often[3 * i + 1], __ATOMIC_RELAXED);
			__atomic_load_n(&often[3 * i + 2], __ATOMIC_RELAXED);
			__atomic_load_n(&seldom[i], __ATOMIC_RELAXED);
		}
	}
}

TEST_F_TIMEOUT(ibs, two_arrays_are_sampled_in_the_ratio_of_their_reads, TIMEOUT_S)
{
	struct perf_event_attr attr = ibs_attr(PERF_SAMPLE_ADDR);
	struct sampler sampler = { .work = read_three_to_one };
	int in_often = 0, in_seldom = 0;
	struct sample sample;

	attr.config1 = 0;
	PMU_EXT_TERM_SET(&attr, PMU_EXT_IBS_LOADS, 1);
	/* Until it is written, a page is the zero page, which a window does not enter. */
	memset(often, 1, sizeof(often));
	memset(seldom, 1, sizeof(seldom));
	sampler_open(&sampler, &attr);
	/* A clear result ends the test early; one that may be chance gets more samples. */
	while (in_seldom < 600 ||
	       (in_seldom < 4000 && abs(in_often - 3 * in_seldom) > 3 * in_seldom / 20)) {
		sampler_next(&sampler, &sample);
		in_often += sample.addr - (__u64)often < sizeof(often);
		in_seldom += sample.addr - (__u64)seldom < sizeof(seldom);
	}
	TH_LOG("%d to %d", in_often, in_seldom);
	EXPECT_LE(abs(in_often - 3 * in_seldom), 3 * in_seldom / 10);
}

TEST_HARNESS_MAIN

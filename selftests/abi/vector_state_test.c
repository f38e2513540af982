// SPDX-License-Identifier: GPL-2.0
/* Windows read the thread's vector state rightly, and never change it. */
#include <signal.h>
#include <sys/auxv.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <ucontext.h>

#include <kselftest_harness.h>

#include "events.h"
#include "uapi/pmu_ext.h"

#define PERIOD_NS	100000
#define RING_PAGES	512
#define DEPTH		8
#define TIMEOUT		200
#define ROUNDS		20000

struct image {
	unsigned char bytes[4096];
} __attribute__((aligned(64)));

/* Not on the stack, which the loops below move. */
static struct image before, after;

/* Where the thread really went in each round. */
static unsigned char path[ROUNDS + 1];
static unsigned long pads;

#ifdef __x86_64__

#include <cpuid.h>

#define ROUND_REG	PERF_REG_X86_R12
#define JUMP_BYTES	2
#define COMPONENTS	0xe7
#define AT_MXCSR	24
#define AT_XMM		160
#define XMM_SIZE	256
#define AT_HEADER	512

#define MXCSR_DEFAULT	0x1f80
#define MXCSR_UNMASKED	0x0000
#define MXCSR_ALL_MODES	0xffc0		/* towards zero, and no denormals */
#define MXCSR_UP	0x5f80
#define MXCSR_PENDING	0x003f		/* every exception unmasked, and flagged */

static const unsigned int held_modes[] = {
	MXCSR_DEFAULT, MXCSR_UNMASKED, MXCSR_ALL_MODES, MXCSR_PENDING
};

static const unsigned int steering_modes[] = { MXCSR_DEFAULT, MXCSR_UP, MXCSR_ALL_MODES };

#define STOPPING_MODE	MXCSR_UNMASKED

enum width { BASE, AVX, EVEX };

#define LOAD_STATE	"mov $0xe7, %%eax; xor %%edx, %%edx; xrstor64 %[in]\n"
#define SAVE_STATE	"mov $0xe7, %%eax; xor %%edx, %%edx; xsave64 %[out]\n" \
			"push $0x1f80; ldmxcsr (%%rsp); pop %%rax\n"
#define EACH_REGISTER	".irp r, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15\n"
#define CLOBBERS	"rax", "rdx", "cc", "memory", "xmm0", "xmm1", "xmm2", "xmm3", "xmm4", \
			"xmm5", "xmm6", "xmm7", "xmm8", "xmm9", "xmm10", "xmm11", "xmm12", \
			"xmm13", "xmm14", "xmm15"

/* Every register changes and changes back, so a window that leaked a write would show. */
static void hold(const struct image *in, struct image *out, enum width width)
{
	unsigned long rounds = ROUNDS;

	asm volatile("sub $128, %%rsp\n" LOAD_STATE
		     "1:\n"
		     EACH_REGISTER "paddq %%xmm0, %%xmm\\r; .endr\n"
		     EACH_REGISTER "psubq %%xmm0, %%xmm\\r; .endr\n"
		     "ucomisd %%xmm0, %%xmm1\n"
		     "cmp $1, %[width]; jne 2f\n"
		     EACH_REGISTER "vxorps %%ymm0, %%ymm\\r, %%ymm\\r; .endr\n"
		     EACH_REGISTER "vxorps %%ymm0, %%ymm\\r, %%ymm\\r; .endr\n"
		     "2: lea 3f(%%rip), %%rax; jmp *%%rax\n"
		     "3: dec %[rounds]; jnz 1b\n"
		     SAVE_STATE "add $128, %%rsp"
		     : [rounds] "+&r" (rounds), [out] "=m" (*out)
		     : [in] "m" (*in), [width] "r" (width) : CLOBBERS);
}

/*
 * Each round stirs all the registers, divides in the thread's rounding mode, and
 * jumps to one of 16 pads by the result. r12 counts the jumps.
 */
static void steer(const struct image *in, struct image *out, enum width width)
{
	static const double three = 3;

	asm volatile("sub $128, %%rsp\n" LOAD_STATE
		     "lea 4f(%%rip), %%r13; mov %%r13, %[pads]; xor %%r12d, %%r12d\n"
		     "1: cmp $1, %[width]; jb 2f; je 6f\n"
		     ".irp r, 16, 23, 31; vpaddd %%zmm\\r, %%zmm0, %%zmm0%{%%k3%}; .endr\n"
		     "valignd $7, %%zmm0, %%zmm0, %%zmm0; vpxord %%zmm5, %%zmm0, %%zmm0; jmp 3f\n"
		     "6:" EACH_REGISTER "vpaddd %%ymm\\r, %%ymm0, %%ymm0; .endr\n"
		     "vpermq $0x39, %%ymm0, %%ymm0; jmp 3f\n"
		     "2:" EACH_REGISTER "paddd %%xmm\\r, %%xmm0; .endr\n"
		     "3: pshufd $0x39, %%xmm0, %%xmm0\n"
		     "cvtdq2pd %%xmm0, %%xmm1; divsd %[three], %%xmm1; movq %%xmm1, %%rdx\n"
		     "movd %%xmm0, %%eax; shr $9, %%eax; add %%edx, %%eax; and $15, %%eax\n"
		     "inc %%r12; mov %%al, (%[path], %%r12)\n"
		     "shl $3, %%eax; add %%r13, %%rax; jmp *%%rax\n"
		     ".balign 8; 4: .rept 16; jmp 5f; .balign 8; .endr\n"
		     "5: cmp %[rounds], %%r12; jb 1b\n"
		     SAVE_STATE "add $128, %%rsp"
		     : [out] "=m" (*out), [pads] "=m" (pads)
		     : [in] "m" (*in), [width] "r" (width), [path] "r" (path), [three] "m" (three),
		       [rounds] "i" (ROUNDS)
		     : "r12", "r13", CLOBBERS);
}

/* Each round divides zero by zero, and then takes the only indirect jump. */
static void divide(const struct image *in, struct image *out)
{
	unsigned long rounds = ROUNDS;

	asm volatile("sub $128, %%rsp\n" LOAD_STATE
		     "1: pxor %%xmm0, %%xmm0; divsd %%xmm0, %%xmm0\n"
		     "lea 2f(%%rip), %%rax; jmp *%%rax\n"
		     "2: mov $50, %%eax; 3: dec %%eax; jnz 3b\n"
		     "dec %[rounds]; jnz 1b\n"
		     SAVE_STATE "add $128, %%rsp"
		     : [rounds] "+r" (rounds), [out] "=m" (*out) : [in] "m" (*in) : CLOBBERS);
}

static bool cpu_has(enum width width)
{
	unsigned int a, b, c, d;

	__cpuid(1, a, b, c, d);
	if (width == EVEX)
		return __builtin_cpu_supports("avx512bw");
	return width == AVX ? __builtin_cpu_supports("avx2") : c & bit_OSXSAVE;
}

/* Every byte has a value that makes the doubles normal numbers. */
static void fill_image(struct image *image, unsigned int mxcsr)
{
	unsigned int enabled, high;
	size_t i;

	asm("xgetbv" : "=a" (enabled), "=d" (high) : "c" (0));
	memset(image, 0, sizeof(*image));
	for (i = AT_XMM; i < sizeof(image->bytes); i++)
		if (i < AT_XMM + XMM_SIZE || i >= AT_HEADER + 64)
			image->bytes[i] = 1 + random() % 126;
	memcpy(image->bytes + AT_MXCSR, &mxcsr, sizeof(mxcsr));
	image->bytes[AT_HEADER] = enabled & COMPONENTS & ~1;
}

static bool same_state(const struct image *a, const struct image *b)
{
	unsigned int component, size, offset, c, d;

	for (component = 2; component < 8; component++) {
		__cpuid_count(0xd, component, size, offset, c, d);
		if (a->bytes[AT_HEADER] >> component & 1 &&
		    (!(b->bytes[AT_HEADER] >> component & 1) ||
		     memcmp(a->bytes + offset, b->bytes + offset, size)))
			return false;
	}
	return !memcmp(a->bytes + AT_MXCSR, b->bytes + AT_MXCSR, 4) &&
	       !memcmp(a->bytes + AT_XMM, b->bytes + AT_XMM, XMM_SIZE);
}

/* A VEX instruction would clear the top halves of AVX-512's registers. */
static enum width held_width(void)
{
	return cpu_has(AVX) && !cpu_has(EVEX) ? AVX : BASE;
}

#define LAST_HELD_BYTE	(AT_XMM + XMM_SIZE - 1)

#else

#define ROUND_REG	PERF_REG_ARM64_X12
#define JUMP_BYTES	4
#define AT_PREDICATES	2048
#define AT_FPCR		3072
#define LAST_HELD_BYTE	(32 * 16 - 1)

#define FPCR_UP		(1 << 22)
#define FPCR_TO_ZERO	(3 << 22)
#define FPCR_FLUSH	(1 << 24)

static const unsigned int held_modes[] = { 0, FPCR_TO_ZERO, FPCR_FLUSH };
static const unsigned int steering_modes[] = { 0, FPCR_UP, FPCR_TO_ZERO };

#define STOPPING_MODE	FPCR_FLUSH

enum width { BASE, SVE };

#define LOW_REGISTERS	"1,2,3,4,5,6,7,8,9,10,11,12,13,14,15"
#define EACH_REGISTER	".irp r," LOW_REGISTERS ",16,17,18,19,20,21,22,23,24,25,26,27,28,29,30,31\n"

asm(".arch_extension sve\n"
".macro move_state op, image, sve\n"
"	add x9, \\image, 2048\n"
"	cbz \\sve, 8f\n"
"	\\op z0, [\\image]\n"
	EACH_REGISTER "\\op z\\r, [\\image, \\r, mul vl]; .endr\n"
"	.irp r,0," LOW_REGISTERS "; \\op p\\r, [x9, \\r, mul vl]; .endr\n"
"	b 9f\n"
"8:	\\op q0, [\\image]\n"
	EACH_REGISTER "\\op q\\r, [\\image, \\r * 16]; .endr\n"
"9:\n"
".endm");

#define LOAD_STATE	".arch_extension sve; move_state ldr, %[in], %w[width]\n" \
			"ldr x9, [%[in], 3072]; msr fpcr, x9\n"
#define SAVE_STATE	"move_state str, %[out], %w[width]\n" \
			"mrs x9, fpcr; str x9, [%[out], 3072]; msr fpcr, xzr\n"
#define CLOBBERS	"x9", "x10", "x12", "x13", "cc", "memory", "v0", "v1", "v2", "v3", "v4", \
			"v5", "v6", "v7", "v8", "v9", "v10", "v11", "v12", "v13", "v14", "v15", \
			"v16", "v17", "v18", "v19", "v20", "v21", "v22", "v23", "v24", "v25", \
			"v26", "v27", "v28", "v29", "v30", "v31"

/* A write to one of NEON's registers would clear the rest of SVE's, so these only read. */
static void hold(const struct image *in, struct image *out, enum width width)
{
	asm volatile(LOAD_STATE "mov w12, 0\n"
		     "1:" EACH_REGISTER "umov x9, v\\r\\().d[1]; .endr\n"
		     "adr x9, 2f; br x9\n"
		     "2: add w12, w12, 1; cmp w12, %w[rounds]; b.lo 1b\n"
		     SAVE_STATE
		     : : [in] "r" (in), [out] "r" (out), [width] "r" (width), [rounds] "r" (ROUNDS)
		     : CLOBBERS);
}

/*
 * As on x86; x12 counts the jumps. SVE's registers steer by a byte that moves through the
 * whole of a vector, stored under a predicate.
 */
static void steer(const struct image *in, struct image *out, enum width width)
{
	static unsigned char bytes[32] __attribute__((aligned(16)));

	asm volatile(LOAD_STATE "adr x13, 4f; str x13, [%[pads]]; mov x12, 0\n"
		     "1: cbz %w[width], 2f\n"
		     "stp xzr, xzr, [%[bytes]]; stp xzr, xzr, [%[bytes], 16]\n"
		     "st1b z31.b, p7, [%[bytes]]; st1b z9.b, p1, [%[bytes]]\n"
		     "and x9, x12, 31; ldrb w9, [%[bytes], x9]; add x9, x9, x12; b 3f\n"
		     "2:" EACH_REGISTER "add v0.4s, v0.4s, v\\r\\().4s; .endr\n"
		     "ext v0.16b, v0.16b, v0.16b, 4; fmov w9, s0\n"
		     "scvtf d1, w9; fmov d2, 3.0; fdiv d1, d1, d2; fmov x10, d1\n"
		     "add w9, w10, w9, lsr 9\n"
		     "3: and x9, x9, 15; add x12, x12, 1; strb w9, [%[path], x12]\n"
		     "add x9, x13, x9, lsl 3; br x9\n"
		     "4: .rept 16; b 5f; nop; .endr\n"
		     "5: cmp w12, %w[rounds]; b.lo 1b\n"
		     SAVE_STATE
		     : : [in] "r" (in), [out] "r" (out), [width] "r" (width), [rounds] "r" (ROUNDS),
			 [pads] "r" (&pads), [path] "r" (path), [bytes] "r" (bytes)
		     : CLOBBERS);
}

/* Each round divides, and then takes the only indirect jump. */
static void divide(const struct image *in, struct image *out)
{
	enum width width = BASE;

	asm volatile(LOAD_STATE "mov w12, 0\n"
		     "1: fdiv d0, d1, d2; adr x9, 2f; br x9\n"
		     "2: mov w9, 50; 3: subs w9, w9, 1; b.ne 3b\n"
		     "add w12, w12, 1; cmp w12, %w[rounds]; b.lo 1b\n"
		     SAVE_STATE
		     : : [in] "r" (in), [out] "r" (out), [width] "r" (width), [rounds] "r" (ROUNDS)
		     : CLOBBERS);
}

static bool cpu_has(enum width width)
{
	return getauxval(AT_HWCAP) & (width == SVE ? HWCAP_SVE : HWCAP_ASIMD);
}

static enum width held_width(void)
{
	return cpu_has(SVE) ? SVE : BASE;
}

static void fill_image(struct image *image, unsigned int fpcr)
{
	memset(image, 0, sizeof(*image));
	for (int i = 0; i < AT_FPCR; i++)
		image->bytes[i] = i < AT_PREDICATES ? 1 + random() % 126 : random();
	memcpy(image->bytes + AT_FPCR, &fpcr, sizeof(fpcr));
}

static bool same_state(const struct image *a, const struct image *b)
{
	size_t size = cpu_has(SVE) ? prctl(PR_SVE_GET_VL) & PR_SVE_VL_LEN_MASK : 0;

	return !memcmp(a->bytes, b->bytes, 32 * (size ?: 16)) &&
	       !memcmp(a->bytes + AT_PREDICATES, b->bytes + AT_PREDICATES, 16 * size / 8) &&
	       !memcmp(a->bytes + AT_FPCR, b->bytes + AT_FPCR, 8);
}

#endif

FIXTURE(vectors) {
	struct perf_event_attr attr;
	struct ring ring;
	int fd;
};

FIXTURE_SETUP(vectors)
{
	if (!cpu_has(BASE))
		SKIP(return, "this CPU lacks XSAVE");
	self->attr = pmu_attr("ext_lbr", PERIOD_NS,
			      PERF_SAMPLE_BRANCH_STACK | PERF_SAMPLE_REGS_INTR);
	self->attr.sample_regs_intr = 1ULL << ROUND_REG;
	self->attr.branch_sample_type = PERF_SAMPLE_BRANCH_IND_JUMP | PERF_SAMPLE_BRANCH_USER;
	PMU_EXT_TERM_SET(&self->attr, PMU_EXT_LBR_DEPTH, DEPTH);
	self->fd = perf_open_self(&self->attr);
	ASSERT_GE(self->fd, 0);
	ASSERT_EQ(ring_map(&self->ring, self->fd, RING_PAGES), 0);
}

FIXTURE_TEARDOWN(vectors)
{
	ring_unmap(&self->ring);
	close(self->fd);
}

static void set_sampling(int fd, bool on)
{
	ioctl(fd, on ? PERF_EVENT_IOC_ENABLE : PERF_EVENT_IOC_DISABLE, 0);
}

TEST_F_TIMEOUT(vectors, registers_survive_thousands_of_windows, TIMEOUT)
{
	struct sample sample;
	unsigned int i, full;

	for (i = 0; i < ARRAY_SIZE(held_modes); i++) {
		fill_image(&before, held_modes[i]);
		for (full = 0; full < 600;) {
			set_sampling(self->fd, true);
			hold(&before, &after, held_width());
			set_sampling(self->fd, false);
			ASSERT_TRUE(same_state(&before, &after))
				TH_LOG("in mode %#x", held_modes[i]);
			while (ring_next_sample(&self->ring, &self->attr, &sample))
				full += sample.nr_branches == DEPTH &&
					sample.branches[0].from == sample.branches[DEPTH - 1].from;
		}
	}

	after.bytes[LAST_HELD_BYTE] ^= 1;
	EXPECT_FALSE(same_state(&before, &after))
		TH_LOG("a planted change went unnoticed");
}

/* Whether a full window names the pads that the thread went to, @late rounds later. */
static bool follows_path(const struct sample *sample, unsigned int late)
{
	unsigned int i;

	for (i = 0; i < DEPTH; i++)
		if (sample->branches[i].to != pads + 8 * path[sample->intr_regs[0] - i + late])
			return false;
	return true;
}

struct verdict {
	unsigned int windows, right, wrong, planted_caught;
};

static void judge(const struct sample *sample, struct verdict *verdict)
{
	__u64 round = sample->intr_regs[0];

	/* Leave out what the code around the loop, and its last rounds, give. */
	if (round <= DEPTH || round >= ROUNDS)
		return;
	verdict->windows++;
	if (sample->nr_branches != DEPTH || sample->branches[0].to - pads >= 16 * 8)
		return;
	verdict->right += follows_path(sample, 0);
	verdict->wrong += !follows_path(sample, 0);
	verdict->planted_caught += !follows_path(sample, 1);
}

static void check_steering(struct __test_metadata *_metadata, FIXTURE_DATA(vectors) *self,
			   enum width width)
{
	struct verdict verdict = {};
	struct sample sample;
	unsigned int i;

	memset(path, 0, sizeof(path));
	for (i = 0; verdict.windows < 300 || i < ARRAY_SIZE(steering_modes); i++) {
		fill_image(&before, steering_modes[i % ARRAY_SIZE(steering_modes)]);
		set_sampling(self->fd, true);
		steer(&before, &after, width);
		set_sampling(self->fd, false);
		while (ring_next_sample(&self->ring, &self->attr, &sample))
			judge(&sample, &verdict);
	}
	TH_LOG("%u windows: %u right, %u wrong", verdict.windows, verdict.right, verdict.wrong);
	EXPECT_EQ(verdict.wrong, 0);
	EXPECT_GE(verdict.right, verdict.windows * 9 / 10);
	EXPECT_EQ(verdict.planted_caught, verdict.right);
}

TEST_F_TIMEOUT(vectors, registers_and_rounding_steer_windows, TIMEOUT)
{
	check_steering(_metadata, self, BASE);
}

#ifdef __x86_64__
TEST_F_TIMEOUT(vectors, ymm_registers_steer_windows, TIMEOUT)
{
	if (!cpu_has(AVX))
		SKIP(return, "this CPU lacks AVX2");
	check_steering(_metadata, self, AVX);
}

TEST_F_TIMEOUT(vectors, zmm_and_opmask_registers_steer_windows, TIMEOUT)
{
	if (!cpu_has(EVEX))
		SKIP(return, "this CPU lacks AVX-512");
	check_steering(_metadata, self, EVEX);
}
#else
TEST_F_TIMEOUT(vectors, sve_registers_of_each_length_steer_windows, TIMEOUT)
{
	if (!cpu_has(SVE))
		SKIP(return, "this CPU lacks SVE");
	for (int bytes = 16; bytes <= 32; bytes += 16) {
		ASSERT_EQ(prctl(PR_SVE_SET_VL, bytes), bytes);
		check_steering(_metadata, self, SVE);
	}
}
#endif

static void skip_division(int number, siginfo_t *info, void *context)
{
	CONTEXT_IP((ucontext_t *)context) += 4;
}

/* Of 100 windows, how many got past a division. QEMU's TCG itself never traps on one. */
static unsigned int count_passing(FIXTURE_DATA(vectors) *self, unsigned int mode)
{
	unsigned int windows = 0, passing = 0;
	struct sample sample;

	fill_image(&before, mode);
	while (windows < 100) {
		set_sampling(self->fd, true);
		divide(&before, &after);
		set_sampling(self->fd, false);
		for (; ring_next_sample(&self->ring, &self->attr, &sample); windows++)
			passing += sample.nr_branches > 1 &&
				   sample.branches[0].to == sample.branches[0].from + JUMP_BYTES &&
				   sample.branches[0].from == sample.branches[1].from;
	}
	return passing;
}

TEST_F_TIMEOUT(vectors, windows_stop_in_a_mode_that_they_cannot_follow, TIMEOUT)
{
	struct sigaction action = { .sa_sigaction = skip_division, .sa_flags = SA_SIGINFO };

	sigaction(SIGFPE, &action, NULL);
	EXPECT_GT(count_passing(self, held_modes[0]), 50);
	EXPECT_EQ(count_passing(self, STOPPING_MODE), 0);
}

TEST_HARNESS_MAIN

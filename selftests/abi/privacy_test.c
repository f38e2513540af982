// SPDX-License-Identifier: GPL-2.0
/*
 * Scans all that an ordinary user can record for what that user must not learn.
 *
 * A child records itself into a file. Meanwhile, on the same CPU and so through the same
 * workspace, root profiles a neighbour whose addresses and registers are recognisable.
 */
#include <fcntl.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#ifdef __x86_64__
#include <intel-pt.h>
#endif
#include <kselftest_harness.h>

#include "ibs/ibs_common.h"
#include "uapi/pmu_ext_pt.h"

#define TOUCHED		0x5a8		/* offset of the word that the child reads */
#define NEIGHBOUR_CODE	0x5ec2e7000000ULL
#define DIRECT_MAP	(ON_X86 ? 0xffff880000000000 : 0xfff0000000000000)
#define RECORDS		150
#define AUX_SIZE	(256 * MAX_PAGE_BYTES)

#define COMMON_FIELDS \
	(PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ADDR | \
	 PERF_SAMPLE_READ | PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_ID | PERF_SAMPLE_CPU | \
	 PERF_SAMPLE_PERIOD | PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_RAW | PERF_SAMPLE_REGS_USER | \
	 PERF_SAMPLE_WEIGHT | PERF_SAMPLE_DATA_SRC | PERF_SAMPLE_IDENTIFIER | \
	 PERF_SAMPLE_TRANSACTION | PERF_SAMPLE_REGS_INTR | PERF_SAMPLE_CGROUP | \
	 PERF_SAMPLE_DATA_PAGE_SIZE | PERF_SAMPLE_CODE_PAGE_SIZE)

enum recorder { ORDINARY_USER, ROOT_ON_ITSELF, ROOT_ON_THE_CPU };

struct findings {
	size_t kernel, physical, neighbour, scanned;
};

FIXTURE(privacy)
{
	__u64 *word;		/* shared with the child */
	__u64 physical;
	pid_t neighbour;
};

FIXTURE_VARIANT(privacy)
{
	const char *pmu;
	__u64 fields;
};

FIXTURE_VARIANT_ADD(privacy, lbr) { "ext_lbr", COMMON_FIELDS | PERF_SAMPLE_BRANCH_STACK };
FIXTURE_VARIANT_ADD(privacy, ibs) { "ext_ibs", COMMON_FIELDS };
FIXTURE_VARIANT_ADD(privacy, stack_dump) {
	ON_X86 ? "ibs_op" : "ext_ibs", COMMON_FIELDS | PERF_SAMPLE_STACK_USER
};

#ifdef __x86_64__
FIXTURE_VARIANT_ADD(privacy, pt) { "ext_pt", 0 };
#endif

static struct perf_event_attr describe(const struct _fixture_variant_privacy *variant)
{
	struct perf_event_attr attr = pmu_attr(variant->pmu, NS_PER_MS,
					       known_fields(variant->fields));

	attr.sample_regs_intr = GENERAL_REGS;
	attr.sample_regs_user = GENERAL_REGS;
	attr.sample_stack_user = 256;
	attr.exclude_callchain_kernel = 1;
	if (!variant->fields) {
		attr.sample_period = 1;
		PMU_EXT_TERM_SET(&attr, PMU_EXT_PT_INTERVAL, 4 * NS_PER_MS);
		PMU_EXT_TERM_SET(&attr, PMU_EXT_PT_BURST, 200);
	}
	return attr;
}

static struct ring *prepare(const struct perf_event_attr *attr, pid_t pid, int cpu)
{
	struct ring *ring = calloc(1, sizeof(*ring));

	if (ring_map(ring, perf_open(attr, pid, cpu, -1, 0), 32) ||
	    (!attr->sample_type && ring_map_aux(ring, AUX_SIZE / PAGE_BYTES / 4, false)))
		abort();
	return ring;
}

/* Its code, its data and its registers all point into one page. */
static void be_the_neighbour(void)
{
#ifdef __x86_64__
	/* mov (%rdi),%rax; mov %rdi,%rbx; lea 8(%rdi),%r12; jmp *%rdi */
	static const char spin[] = "\x48\x8b\x07\x48\x89\xfb\x4c\x8d\x67\x08\xff\xe7";
#else
	/* ldr x1, [x0]; add x12, x0, 8; br x0 */
	static const char spin[] = "\x01\x00\x40\xf9\x0c\x20\x00\x91\x00\x00\x1f\xd6";
#endif
	char *code = mmap((void *)NEIGHBOUR_CODE, PAGE_BYTES, PROT_READ | PROT_WRITE | PROT_EXEC,
			  MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0);

	prctl(PR_SET_PDEATHSIG, SIGKILL);
	memcpy(code, spin, sizeof(spin));
	__builtin___clear_cache(code, code + sizeof(spin));
	((void (*)(char *))code)(code);
}

FIXTURE_SETUP(privacy)
{
	struct perf_event_attr attr = describe(variant);
	char *page = mmap(NULL, PAGE_BYTES, PROT_READ | PROT_WRITE,
			  MAP_SHARED | MAP_ANONYMOUS | MAP_LOCKED, -1, 0);

	pin_to_cpu(0);
	self->word = (__u64 *)(page + TOUCHED);
	self->neighbour = fork();
	if (!self->neighbour)
		be_the_neighbour();
	attr.sample_period *= 4;
	ASSERT_EQ(ioctl(prepare(&attr, self->neighbour, -1)->fd, PERF_EVENT_IOC_ENABLE, 0), 0);
}

FIXTURE_TEARDOWN(privacy)
{
}

/*
 * Reads a word and makes system calls, with the event enabled for just that long.
 *
 * The difference of two user addresses looks like a kernel address, and memcpy() leaves one in
 * a register. So this first clears the registers, and moves to a stack that holds only zeros.
 */
static void read_recorded(int event, const __u64 *word)
{
	static __u64 stack[4096] __attribute__((aligned(16)));
#ifdef __x86_64__
	static __u64 rbp;

	asm volatile("	mov	%%rbp, %[rbp]\n"
		     "	mov	%%rsp, %%r15\n"
		     "	lea	%[stack], %%rsp\n"
		     "	.irp	reg, ecx, edx, ebp, r8d, r9d, r10d, r11d, r12d, r13d, r14d\n"
		     "	xor	%%\\reg, %%\\reg\n"
		     "	.endr\n"
		     "	mov	%[enable], %%esi\n"
		     "	mov	%[ioctl], %%eax\n"
		     "	syscall\n"
		     "	mov	$200, %%r8d\n"
		     "1:	mov	$3000, %%ecx\n"
		     "2:	mov	(%%rbx), %%rax\n"
		     "	loop	2b\n"
		     "	mov	%[getppid], %%eax\n"
		     "	syscall\n"
		     "	dec	%%r8d\n"
		     "	jnz	1b\n"
		     "	mov	%[disable], %%esi\n"
		     "	mov	%[ioctl], %%eax\n"
		     "	syscall\n"
		     "	mov	%%r15, %%rsp\n"
		     "	mov	%[rbp], %%rbp"
		     : [rbp] "+m" (rbp)
		     : "D" ((long)event), "b" (word), [stack] "m" (stack[2048]),
		       [ioctl] "i" (SYS_ioctl), [getppid] "i" (SYS_getppid),
		       [enable] "i" (PERF_EVENT_IOC_ENABLE), [disable] "i" (PERF_EVENT_IOC_DISABLE)
		     : "rax", "rcx", "rdx", "rsi", "r8", "r9", "r10", "r11", "r12", "r13", "r14",
		       "r15", "memory", "cc");
#else
	register __u64 fd asm("x19") = event;
	register const __u64 *read asm("x20") = word;
	register __u64 *top asm("x21") = &stack[2048];

	asm volatile("	mov	x22, sp\n"
		     "	mov	x23, x29\n"
		     "	mov	sp, x21\n"
		     "	.irp	n, 2,3,4,5,6,7,9,10,11,12,13,14,15,16,17,18,24,25,26,27,28,29,30\n"
		     "	mov	x\\n, 0\n"
		     "	.endr\n"
		     "	mov	x0, x19\n"
		     "	mov	x1, %[enable]\n"
		     "	mov	x8, %[ioctl]\n"
		     "	svc	0\n"
		     "	mov	x2, 200\n"
		     "1:	mov	x3, 3000\n"
		     "2:	ldr	x0, [x20]\n"
		     "	subs	x3, x3, 1\n"
		     "	b.ne	2b\n"
		     "	mov	x8, %[getppid]\n"
		     "	svc	0\n"
		     "	subs	x2, x2, 1\n"
		     "	b.ne	1b\n"
		     "	mov	x0, x19\n"
		     "	mov	x1, %[disable]\n"
		     "	mov	x8, %[ioctl]\n"
		     "	svc	0\n"
		     "	mov	sp, x22\n"
		     "	mov	x29, x23\n"
		     :
		     : "r" (fd), "r" (read), "r" (top),
		       [ioctl] "i" (SYS_ioctl), [getppid] "i" (SYS_getppid),
		       [enable] "i" (PERF_EVENT_IOC_ENABLE), [disable] "i" (PERF_EVENT_IOC_DISABLE)
		     : "x0", "x1", "x2", "x3", "x4", "x5", "x6", "x7", "x8", "x9", "x10", "x11",
		       "x12", "x13", "x14", "x15", "x16", "x17", "x18", "x22", "x23", "x24", "x25",
		       "x26", "x27", "x28", "x30", "memory", "cc");
#endif
}

static void record_into(int out, FIXTURE_DATA(privacy) *self, struct perf_event_attr *attr,
			enum recorder recorder)
{
	const struct perf_event_header *record;
	static unsigned char trace[AUX_SIZE];
	struct ring *ring;

	if (recorder == ORDINARY_USER)
		become_nobody();
	else
		attr->exclude_kernel = 0;
	/* On x86 root has it in the raw data, unasked. */
	if (!ON_X86 && recorder != ORDINARY_USER)
		attr->sample_type |= PERF_SAMPLE_PHYS_ADDR;
	ring = recorder == ROOT_ON_THE_CPU ? prepare(attr, -1, 0) : prepare(attr, 0, -1);

	for (int records = 0; records < (ring->aux ? RECORDS / 5 : RECORDS);) {
		read_recorded(ring->fd, self->word);
		for (; (record = ring_next(ring)); records++) {
			if (!ring->aux && write(out, record, record->size) < 0)
				abort();
		}
	}
	if (ring->aux && write(out, trace, ring_read_aux(ring, trace, sizeof(trace))) < 0)
		abort();
	_exit(0);
}

/* The ranges leave out small negative numbers, among them call chains' markers. */
static void inspect(__u64 word, FIXTURE_DATA(privacy) *self, struct findings *found)
{
	found->scanned++;
	found->kernel += (word >= DIRECT_MAP && word < 0xffffff0000000000) ||
			 (word >= 0xffffffff81000000 && word < 0xffffffffff000000);
	found->physical += word == self->physical;
	found->neighbour += word / PAGE_BYTES == NEIGHBOUR_CODE / PAGE_BYTES ||
			    word == self->neighbour * 0x100000001ULL;
}

#ifdef __x86_64__
/* Addresses in a trace are compressed, so libipt has to find them. */
static void inspect_trace(__u8 *bytes, size_t size, FIXTURE_DATA(privacy) *self,
			  struct findings *found)
{
	struct pt_config config = { .size = sizeof(config), .begin = bytes, .end = bytes + size };
	struct pt_packet_decoder *decoder = pt_pkt_alloc_decoder(&config);
	static const __u64 kept[] = {
		[pt_ipc_suppressed] = -1ULL, [pt_ipc_update_16] = -1ULL << 16,
		[pt_ipc_update_32] = -1ULL << 32, [pt_ipc_update_48] = -1ULL << 48,
		[pt_ipc_full] = 0,
	};
	struct pt_packet packet;
	__u64 ip = 0;
	int status;

	if (pt_pkt_sync_set(decoder, 0))
		abort();
	while ((status = pt_pkt_next(decoder, &packet, sizeof(packet))) > 0) {
		if (packet.type != ppt_tip && packet.type != ppt_tip_pge &&
		    packet.type != ppt_tip_pgd && packet.type != ppt_fup)
			continue;
		if (packet.payload.ip.ipc == pt_ipc_sext_48)
			ip = (__s64)(packet.payload.ip.ip << 16) >> 16;
		else
			ip = (ip & kept[packet.payload.ip.ipc]) | packet.payload.ip.ip;
		inspect(ip, self, found);
	}
	/* Bytes that are no packet could be anything. */
	if (status != -pte_eos)
		abort();
}
#endif

static struct findings record_and_scan(FIXTURE_DATA(privacy) *self,
				       const struct _fixture_variant_privacy *variant,
				       enum recorder recorder)
{
	struct perf_event_attr attr = describe(variant);
	int out = memfd_create("records", 0), status;
	struct findings found = {};
	struct stat file;
	__u8 *bytes;
	pid_t child = fork();

	if (!child)
		record_into(out, self, &attr, recorder);
	if (waitpid(child, &status, 0) != child || status || fstat(out, &file))
		abort();

	self->physical = physical_address((__u64)self->word);
	bytes = mmap(NULL, file.st_size, PROT_READ, MAP_SHARED, out, 0);
#ifdef __x86_64__
	if (!variant->fields) {
		inspect_trace(bytes, file.st_size, self, &found);
		return found;
	}
#endif
	for (off_t at = 0; at < file.st_size; at += sizeof(__u64))
		inspect(*(const __u64 *)(bytes + at), self, &found);
	return found;
}

TEST_F(privacy, an_ordinary_user_learns_nothing)
{
	struct findings found = record_and_scan(self, variant, ORDINARY_USER);

	EXPECT_GT(found.scanned, 30);
	EXPECT_EQ(found.kernel, 0);
	EXPECT_EQ(found.physical, 0);
	EXPECT_EQ(found.neighbour, 0);
}

/* Root may see all three, so its recordings are the planted faults. */
TEST_F(privacy, the_scan_finds_what_root_records)
{
	EXPECT_GT(record_and_scan(self, variant, ROOT_ON_THE_CPU).neighbour, 0);
	if (!strcmp(variant->pmu, "ext_ibs")) {
		struct findings found = record_and_scan(self, variant, ROOT_ON_ITSELF);

		EXPECT_GT(found.kernel, 0);
		EXPECT_GT(found.physical, 0);
	}
}

TEST_F(privacy, asking_for_more_is_refused)
{
	struct perf_event_attr attr = describe(variant);

	/* Once this is another user, its death could no longer end the neighbour. */
	kill(self->neighbour, SIGKILL);
	become_nobody();
	EXPECT_EQ(perf_open(&attr, getppid(), -1, -1, 0), -EACCES);
	attr.sample_type |= PERF_SAMPLE_PHYS_ADDR;
	EXPECT_EQ(perf_open_self(&attr), -EACCES);
	attr = describe(variant);
	attr.exclude_kernel = 0;
	EXPECT_EQ(perf_open_self(&attr), -EACCES);
}

TEST_HARNESS_MAIN

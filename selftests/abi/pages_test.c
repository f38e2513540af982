// SPDX-License-Identifier: GPL-2.0
/*
 * Which kinds of page a window reads, and the reason that it gives for the others.
 *
 * DAX_FILE names a file on a DAX file system; pages_dax_long.sh makes one. The second arm64
 * guest has memory tags and execute-only pages.
 *
 * arm64 guest: default
 * arm64 guest: --new-qemu --machine mte=on
 */
#include <errno.h>
#include <fcntl.h>
#include <linux/io_uring.h>
#include <sys/auxv.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <time.h>

#include <kselftest_harness.h>

#include "stress.h"
#include "uapi/pmu_ext_ibs.h"

#define WINDOWS		30
#define READ_WRITE	(PROT_READ | PROT_WRITE)
#define FAILING_PAGE	"/sys/module/failing_page/parameters/"

/*
 * peek(byte, count, target, stride) tests a byte again and again. With a stride it first stores
 * to the target, and moves both on.
 */
asm("	.pushsection .text\n"
"peek_code:\n"
"	.rept 8\n"
"	" SLOW_INSN "\n"
"	.endr\n"
#ifdef __x86_64__
"	jrcxz	1f\n"
"	movb	$1, (%rdx)\n"
"1:	cmpb	$0, (%rdi)\n"
"saw_zero:\n"
"	je	next\n"
"saw_other:\n"
"	jmp	next\n"
"next:	add	%rcx, %rdi\n"
"	add	%rcx, %rdx\n"
"	dec	%esi\n"
"	jnz	peek_code\n"
#else
"	cbz	x3, 1f\n"
"	mov	w4, 1\n"
"	strb	w4, [x2]\n"
"1:	ldrb	w4, [x0]\n"
"saw_zero:\n"
"	cbz	w4, next\n"
"saw_other:\n"
"	b	next\n"
"next:	add	x0, x0, x3\n"
"	add	x2, x2, x3\n"
"	subs	w1, w1, 1\n"
"	b.ne	peek_code\n"
#endif
"	ret\n"
"peek_end:\n"
"	.popsection\n");

#define PEEK	LABEL(peek_code)

static void peek(const void *code, const void *byte, int count, void *target, long stride)
{
	((void (*)(const void *, int, void *, long))code)(byte, count, target, stride);
}

struct trial {
	void (*work)(struct trial *trial);
	const char *code;		/* PEEK, or a copy */
	char *data;

	/* What windows did. */
	unsigned int zeros, others, addresses, in_vdso;
	__u64 windows, stops[PMU_EXT_NR_STOPS];
};

static void note(struct trial *trial, const struct sample *sample)
{
	__u64 moved = trial->code - PEEK;

	trial->addresses += sample->addr == (__u64)trial->data;
	/* The oldest branch may follow a load that the thread itself made. */
	for (__u64 i = 0; i + 1 < sample->nr_branches; i++) {
		__u64 from = sample->branches[i].from;

		trial->zeros += from - moved == (__u64)LABEL(saw_zero);
		trial->others += from - moved == (__u64)LABEL(saw_other);
		trial->in_vdso += from - getauxval(AT_SYSINFO_EHDR) < 2 * PAGE_BYTES;
	}
}

static void run(struct trial *trial, int pmu)
{
	struct perf_event_attr attr = recording_attr(pmu, NS_PER_MS);
	struct module_state before, after;
	static struct ring ring;
	struct sample sample;

	attr.disabled = 1;
	/* Among all instructions, so few draws might miss the load. */
	if (pmu == IBS)
		PMU_EXT_TERM_SET(&attr, PMU_EXT_IBS_LOADS, 1);
	if (ring_map(&ring, perf_open_self(&attr), 64))
		abort();
	module_read(&before);
	while (trial->windows < WINDOWS) {
		ioctl(ring.fd, PERF_EVENT_IOC_ENABLE, 0);
		trial->work(trial);
		ioctl(ring.fd, PERF_EVENT_IOC_DISABLE, 0);
		while (ring_next_sample(&ring, &attr, &sample))
			note(trial, &sample);
		module_read(&after);
		trial->windows = after.pmus[pmu].windows - before.pmus[pmu].windows;
	}
	for (int stop = 0; stop < PMU_EXT_NR_STOPS; stop++)
		trial->stops[stop] = after.pmus[pmu].stops[stop] - before.pmus[pmu].stops[stop];
	ring_unmap(&ring);
	close(ring.fd);
}

static void read_often(struct trial *trial)
{
	peek(trial->code, trial->data, 2000, NULL, 0);
}

static struct trial try(void (*work)(struct trial *trial), const void *code, void *data, int pmu)
{
	struct trial trial = { .work = work, .code = code, .data = data };

	if (data == MAP_FAILED)
		abort();
	run(&trial, pmu);
	return trial;
}

static struct trial reading(void *data)
{
	return try(read_often, PEEK, data, LBR);
}

static bool mostly(const struct trial *trial, enum pmu_ext_stop stop)
{
	return trial->stops[stop] > trial->windows / 2;
}

static bool read_as_zero(struct trial trial)
{
	return mostly(&trial, PMU_EXT_STOP_ENOUGH) && trial.zeros && !trial.others;
}

static bool read_as_other(struct trial trial)
{
	return mostly(&trial, PMU_EXT_STOP_ENOUGH) && !trial.zeros && trial.others;
}

static bool refused(struct trial trial)
{
	return mostly(&trial, PMU_EXT_STOP_PAGE_REFUSED) && !trial.zeros && !trial.others;
}

static char *anonymous(size_t size)
{
	return mmap(NULL, size, READ_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
}

static char *shared(int fd, off_t offset)
{
	return mmap(NULL, PAGE_BYTES, READ_WRITE, MAP_SHARED, fd, offset);
}

static char *written_page(void)
{
	return memset(anonymous(PAGE_BYTES), 1, PAGE_BYTES);
}

static char *copy_of_peek(void)
{
	char *code = memcpy(anonymous(PAGE_BYTES), PEEK, LABEL(peek_end) - PEEK);

	__builtin___clear_cache(code, code + PAGE_BYTES);
	return code;
}

TEST(the_zero_page_is_read_as_zeros)
{
	EXPECT_TRUE(read_as_other(reading(written_page())));
	EXPECT_TRUE(read_as_zero(reading(anonymous(PAGE_BYTES))));
	EXPECT_GT(try(read_often, PEEK, anonymous(PAGE_BYTES), IBS).addresses, 0);
}

/* The engine's pages are of 4 KiB, whatever the kernel's are. */
TEST(the_end_of_a_page_is_not_taken_for_its_start)
{
	char *page = written_page();

	page[PAGE_BYTES - 1] = 0;
	EXPECT_TRUE(read_as_zero(reading(page + PAGE_BYTES - 1)));
}

TEST(huge_pages_and_the_huge_zero_page_are_read)
{
	char *huge = (char *)(((__u64)anonymous(2 * HUGE_BYTES) + HUGE_BYTES - 1) & -HUGE_BYTES);
	char *byte = huge + HUGE_BYTES / 2 + 3 * PAGE_BYTES;

	ASSERT_EQ(madvise(huge, HUGE_BYTES, MADV_HUGEPAGE), 0);
	EXPECT_TRUE(read_as_zero(reading(byte)));
	madvise(huge, HUGE_BYTES, MADV_DONTNEED);
	*byte = 1;
	EXPECT_TRUE(read_as_other(reading(byte)));
}

/* Stores to each page in turn, and then reads the next, which is still the zero page. */
static void store_and_read_on(struct trial *trial)
{
	const int pages = 64;

	madvise(trial->data, HUGE_BYTES / 2, MADV_DONTNEED);
	for (int i = 0; i <= pages; i++)
		__atomic_load_n(&trial->data[i * PAGE_BYTES], __ATOMIC_RELAXED);
	peek(PEEK, trial->data + PAGE_BYTES, pages, trial->data, PAGE_BYTES);
}

TEST(a_store_to_one_zero_page_shows_in_no_other)
{
	struct trial trial = try(store_and_read_on, PEEK, anonymous(HUGE_BYTES / 2), LBR);

	EXPECT_GT(trial.stops[PMU_EXT_STOP_PAGE_READONLY], 0);
	EXPECT_EQ(trial.others, 0);
}

static void read_the_clock(struct trial *trial)
{
	struct timespec now;

	for (int i = 0; i < 20000; i++)
		clock_gettime(CLOCK_MONOTONIC_COARSE, &now);
}

/* The newest kernels keep the vDSO's data in ordinary pages. */
static bool vvar_is_mapped_by_frame(void)
{
	return !system("sed -n '/\\[vvar]/,/^VmFlags/p' /proc/self/smaps | grep -q '^VmFl.* pf'");
}

TEST(the_vdso_runs_and_its_data_is_refused_if_mapped_by_frame)
{
	struct trial clock = try(read_the_clock, PEEK, NULL, LBR);

	EXPECT_GT(clock.in_vdso, 0);
	EXPECT_EQ(mostly(&clock, PMU_EXT_STOP_PAGE_REFUSED), vvar_is_mapped_by_frame());
	EXPECT_TRUE(read_as_other(reading((void *)getauxval(AT_SYSINFO_EHDR))));
}

static void skip_the_load(int signal, siginfo_t *info, void *context)
{
	CONTEXT_IP((ucontext_t *)context) = (greg_t)LABEL(next);
}

static void read_and_fault(struct trial *trial)
{
	peek(PEEK, trial->data, 100, NULL, 0);
}

TEST(execute_only_code_runs_and_is_not_read_as_data)
{
	struct sigaction action = { .sa_sigaction = skip_the_load, .sa_flags = SA_SIGINFO };
	char *code = copy_of_peek();
	struct trial denied;

	ASSERT_EQ(mprotect(code, PAGE_BYTES, PROT_EXEC), 0);
	if (write(memfd_create("copy", 0), code, 1) == 1)
		SKIP(return, "this CPU can read all that it can run");
	EXPECT_TRUE(read_as_other(try(read_often, code, written_page(), LBR)));

	sigaction(SIGSEGV, &action, NULL);
	denied = try(read_and_fault, PEEK, code, LBR);
	EXPECT_GT(denied.stops[PMU_EXT_STOP_FAULT], 0);
	EXPECT_EQ(denied.zeros + denied.others, 0);
}

#ifdef __aarch64__
TEST(the_top_byte_of_an_address_is_ignored)
{
	EXPECT_TRUE(read_as_other(reading(written_page() + (0x5aUL << 56))));
}

TEST(memory_with_tags_is_refused)
{
	char *page = written_page();

	if (!(getauxval(AT_HWCAP2) & HWCAP2_MTE))
		SKIP(return, "this CPU has no memory tags");
	ASSERT_EQ(mprotect(page, PAGE_BYTES, READ_WRITE | PROT_MTE), 0);
	EXPECT_TRUE(refused(reading(page)));
}
#endif

TEST(secret_memory_is_refused)
{
	int fd = syscall(447 /* memfd_secret */, 0);

	if (fd < 0)
		SKIP(return, "no secret memory: %s", strerror(errno));
	ASSERT_EQ(ftruncate(fd, PAGE_BYTES), 0);
	EXPECT_TRUE(refused(reading(shared(fd, 0))));
}

/* Older kernels map them by frame number, like a device. */
TEST(an_io_uring_ring_is_read_or_refused)
{
	struct io_uring_params params = {};
	int fd = syscall(SYS_io_uring_setup, 8, &params);
	struct trial trial;

	if (fd < 0)
		SKIP(return, "no io_uring: %s", strerror(errno));
	trial = reading(shared(fd, IORING_OFF_SQ_RING) + params.sq_off.ring_entries);
	EXPECT_TRUE(read_as_other(trial) || refused(trial));
}

TEST(devices_are_refused)
{
	int uncached = open("/dev/mem", O_RDWR | O_SYNC), cached = open("/dev/mem", O_RDWR);
	static const off_t devices[] = DEVICE_ADDRESSES;

	EXPECT_TRUE(refused(reading(shared(uncached, devices[0]))));
	EXPECT_TRUE(refused(reading(shared(cached, devices[0]))));
	EXPECT_TRUE(refused(reading(shared(uncached, devices[1]))));
}

TEST(dax_is_refused)
{
	if (!getenv("DAX_FILE"))
		SKIP(return, "pages_dax_long.sh runs this one");
	EXPECT_TRUE(refused(reading(shared(open(getenv("DAX_FILE"), O_RDWR), 0))));
}

static int make_fail(const char *how, const void *page)
{
	char address[32];

	if (system("rmmod failing_page 2>/dev/null; insmod \"$MODULES/failing_page.ko\""))
		abort();
	snprintf(address, sizeof(address), "%p", page);
	return write_file(how, address);
}

TEST(a_poisoned_page_is_refused)
{
	char *page = written_page();
	int status = make_fail(FAILING_PAGE "poison", page);

	if (status == -EOPNOTSUPP)
		SKIP(return, "this kernel does not handle memory errors");
	ASSERT_EQ(status, 0);
	EXPECT_TRUE(refused(reading(page)));
	EXPECT_EQ(syscall(SYS_delete_module, "failing_page", 0), 0);
}

static void store_often(struct trial *trial)
{
	static char other[4096];

	peek(PEEK, other, sizeof(other), trial->data, 1);
}

/* Nothing warns the module of these holes, so the engine's own loads meet them. */
TEST(a_page_that_fails_under_a_window_is_survived)
{
	char *data = written_page(), *code = copy_of_peek();
	struct trial storing;

	ASSERT_EQ(make_fail(FAILING_PAGE "hide", data), 0);
	EXPECT_TRUE(refused(reading(data)));
	EXPECT_EQ(try(read_often, PEEK, data, IBS).addresses, 0);
	storing = try(store_often, PEEK, data, LBR);
	EXPECT_TRUE(mostly(&storing, PMU_EXT_STOP_PAGE_REFUSED));

	ASSERT_EQ(mprotect(code, PAGE_BYTES, READ_WRITE | PROT_EXEC), 0);
	ASSERT_EQ(make_fail(FAILING_PAGE "hide", code), 0);
	EXPECT_TRUE(refused(try(read_often, code, data, LBR)));
	EXPECT_EQ(syscall(SYS_delete_module, "failing_page", 0), 0);
}

TEST_HARNESS_MAIN

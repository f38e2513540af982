// SPDX-License-Identifier: GPL-2.0
/* ext_pt through the system call. libipt decodes the rings, against this program's own code. */
// x86 only: arm64 has no ext_pt
#include <fcntl.h>
#include <intel-pt.h>
#include <sys/ioctl.h>
#include <sys/param.h>
#include <x86intrin.h>

#include <kselftest_harness.h>

#include "selftests/abi/circuit.h"
#include "selftests/abi/events.h"
#include "uapi/pmu_ext_pt.h"

#define TERM(name)	PMU_EXT_TERM_MASK(PMU_EXT_PT_##name)
#define PAGE		4096UL
#define FEWEST_PAGES	2	/* of an AUX ring that Linux 5.10 maps */
#define LAPS		20000
#define BURSTS		30
#define PATIENCE	5000	/* runs of the circuit */

/* What libipt found in some trace. */
struct findings {
	int error;
	unsigned long starts, ends, insns, longest;
	unsigned long on_path, off_path;	/* branches within the circuit */
	__u64 first_tsc, last_tsc;
};

FIXTURE(pt)
{
	struct perf_event_attr attr;
	struct ring *ring;
	unsigned char *trace;
	size_t size;
	int fd;
	/* From the AUX records. */
	unsigned long records, truncations, thread_records;
};

FIXTURE_SETUP(pt)
{
	self->attr = pmu_attr("ext_pt", 1, PERF_SAMPLE_TID);
	self->attr.config = TERM(TSC);
	self->ring = calloc(1, sizeof(*self->ring));
	self->trace = malloc(256 * PAGE);
	self->fd = -1;
}

FIXTURE_TEARDOWN(pt)
{
}

static int start(struct _test_data_pt *self, pid_t pid, int cpu, size_t aux_pages, bool overwrite)
{
	self->fd = perf_open(&self->attr, pid, cpu, -1, 0);
	if (self->fd < 0)
		return self->fd;
	return ring_map(self->ring, self->fd, 64) ?:
	       ring_map_aux(self->ring, aux_pages, overwrite) ?:
	       ioctl(self->fd, PERF_EVENT_IOC_ENABLE, 0);
}

static void read_records(struct _test_data_pt *self)
{
	const struct perf_event_header *record;

	while ((record = ring_next(self->ring))) {
		const __u64 *body = (const __u64 *)(record + 1);

		self->thread_records += record->type == PERF_RECORD_ITRACE_START;
		if (record->type != PERF_RECORD_AUX)
			continue;
		self->records += body[1] > 0;
		self->truncations += !!(body[2] & PERF_AUX_FLAG_TRUNCATED);
	}
}

static bool run_until(struct _test_data_pt *self, const unsigned long *count, unsigned long wanted)
{
	for (int i = 0; i < PATIENCE && *count < wanted; i++) {
		circuit_run(LAPS);
		read_records(self);
	}
	return *count >= wanted;
}

static void stop(struct _test_data_pt *self)
{
	ioctl(self->fd, PERF_EVENT_IOC_DISABLE, 0);
	read_records(self);
	self->size += ring_read_aux(self->ring, self->trace + self->size, 128 * PAGE);
}

/* Up to the end of the page, since the next may be unmapped. */
static int read_code(uint8_t *buffer, size_t size, const struct pt_asid *asid, uint64_t ip,
		     void *unused)
{
	size = MIN(size, PAGE - ip % PAGE);
	memcpy(buffer, (const void *)ip, size); /* NOLINT(performance-no-int-to-ptr) */
	return (int)size;
}

/* Inside the circuit, each branch has one target, and one branch that comes next. */
static void follow_path(struct findings *found, int *last_branch, __u64 from, __u64 to)
{
	int branch = circuit_find(from);

	if (!circuit_holds(from) || !circuit_holds(to)) {
		*last_branch = -1;
	} else if (branch >= 0) {
		bool in_turn = *last_branch < 0 || branch == (*last_branch + 1) % CIRCUIT_BRANCHES;

		if (in_turn && circuit_lap[branch].to == to)
			found->on_path++;
		else
			found->off_path++;
		*last_branch = branch;
	}
}

static void note_event(struct findings *found, const struct pt_event *event)
{
	found->starts += event->type == ptev_enabled;
	found->ends += event->type == ptev_async_disabled;
	if (event->type == ptev_enabled) {
		found->first_tsc = found->first_tsc ?: event->tsc;
		found->last_tsc = event->tsc;
	}
}

static struct findings decode(unsigned char *trace, size_t size)
{
	struct pt_config config = { .size = sizeof(config), .begin = trace, .end = trace + size };
	struct pt_insn_decoder *decoder = pt_insn_alloc_decoder(&config);
	int last_branch = -1, status;
	struct findings found = {};
	unsigned long length = 0;
	struct pt_event event;
	struct pt_insn insn;
	__u64 last_ip = 0;

	pt_image_set_callback(pt_insn_get_image(decoder), read_code, NULL);
	for (status = pt_insn_sync_forward(decoder); status >= 0;) {
		if (status & pts_event_pending) {
			status = pt_insn_event(decoder, &event, sizeof(event));
			note_event(&found, &event);
			if (event.type == ptev_enabled) {
				last_ip = 0;
				length = 0;
			}
			continue;
		}
		status = pt_insn_next(decoder, &insn, sizeof(insn));
		if (status < 0)
			break;
		follow_path(&found, &last_branch, last_ip, insn.ip);
		last_ip = insn.ip;
		found.insns++;
		if (++length > found.longest)
			found.longest = length;
	}
	found.error = status == -pte_eos ? 0 : status;
	pt_insn_free_decoder(decoder);
	return found;
}

static struct findings expect_whole_bursts(struct __test_metadata *_metadata,
					   struct _test_data_pt *self)
{
	struct findings found = decode(self->trace, self->size);

	EXPECT_EQ(0, found.error);
	EXPECT_EQ(self->records, found.starts);
	EXPECT_EQ(self->records, found.ends);
	EXPECT_LT(found.insns / 4, found.on_path);
	EXPECT_EQ(0, found.off_path);
	return found;
}

TEST_F(pt, every_burst_is_a_piece_of_the_known_path)
{
	__u64 before = __rdtsc();
	struct findings found;

	become_nobody();
	self->attr.config |= TERM(CYC);
	ASSERT_EQ(0, start(self, 0, -1, 128, false));
	ASSERT_TRUE(run_until(self, &self->records, BURSTS));
	stop(self);
	found = expect_whole_bursts(_metadata, self);
	EXPECT_EQ(PMU_EXT_PT_DEFAULT_BURST, found.longest);
	EXPECT_LT(before, found.first_tsc);
	EXPECT_LT(found.last_tsc, __rdtsc());
	EXPECT_EQ(1, self->thread_records);
	EXPECT_EQ(0, self->truncations);
}

TEST_F(pt, the_path_check_finds_a_planted_fault)
{
	__u64 wrong = circuit_lap[5].to, right = circuit_lap[1].to;
	unsigned char tip[] = { 0x2d, right, right >> 8 }, *packet;

	ASSERT_EQ(0, start(self, 0, -1, 128, false));
	ASSERT_TRUE(run_until(self, &self->records, 5));
	stop(self);
	packet = memmem(self->trace, self->size, tip, sizeof(tip));
	ASSERT_NE(NULL, packet);
	memcpy(packet + 1, &wrong, 2);
	EXPECT_NE(0, decode(self->trace, self->size).off_path);
}

TEST_F(pt, one_cpu_with_short_bursts_and_no_return_compression)
{
	pin_to_cpu(1);
	self->attr.config |= TERM(NORETCOMP);
	PMU_EXT_TERM_SET(&self->attr, PMU_EXT_PT_BURST, 100);
	ASSERT_EQ(0, start(self, 0, 1, 128, false));
	ASSERT_TRUE(run_until(self, &self->records, BURSTS));
	stop(self);
	EXPECT_EQ(100, expect_whole_bursts(_metadata, self).longest);
}

TEST_F(pt, the_interval_spaces_bursts)
{
	__u64 interval = 20 * NS_PER_MS;
	struct {
		__u64 count, running;
	} times;

	self->attr.read_format = PERF_FORMAT_TOTAL_TIME_RUNNING;
	PMU_EXT_TERM_SET(&self->attr, PMU_EXT_PT_INTERVAL, interval);
	ASSERT_EQ(0, start(self, 0, -1, 128, false));
	ASSERT_TRUE(run_until(self, &self->records, 5));
	stop(self);
	ASSERT_EQ(sizeof(times), read(self->fd, &times, sizeof(times)));
	EXPECT_LE(self->records, times.running / interval + 1);
}

static void overfill(struct __test_metadata *_metadata, struct _test_data_pt *self, int cpu)
{
	const size_t room = FEWEST_PAGES * PAGE;
	unsigned long before;
	size_t full;

	pin_to_cpu(cpu);
	ASSERT_EQ(0, start(self, 0, -1, FEWEST_PAGES, false));
	ASSERT_TRUE(run_until(self, &self->truncations, 1));
	before = self->records;
	spin_ms(30);
	read_records(self);
	EXPECT_EQ(1, self->truncations);
	EXPECT_EQ(before, self->records);

	/* With room it goes on by itself, and round the end of the ring. */
	full = ring_read_aux(self->ring, self->trace, room);
	self->size = full;
	for (int i = 0; i < PATIENCE && self->size <= room; i++) {
		circuit_run(LAPS);
		self->size += ring_read_aux(self->ring, self->trace + self->size, room);
	}
	stop(self);
	EXPECT_EQ(before, decode(self->trace, full).ends);
	EXPECT_LT(room, self->size);
	expect_whole_bursts(_metadata, self);
}

/* perf treats a truncation on CPU 0 differently from one elsewhere. */
TEST_F(pt, a_full_ring_is_flagged_and_holds_whole_bursts_on_cpu_0)
{
	overfill(_metadata, self, 0);
}

TEST_F(pt, a_full_ring_is_flagged_and_holds_whole_bursts_on_cpu_1)
{
	overfill(_metadata, self, 1);
}

TEST_F(pt, a_snapshot_ring_keeps_the_latest)
{
	const size_t size = 4 * PAGE;
	struct findings found;
	__u64 head = 0, late = 0;

	ASSERT_EQ(0, start(self, 0, -1, size / PAGE, true));
	for (int i = 0; i < PATIENCE && head < 4 * size; i++) {
		late = head < size ? __rdtsc() : late;
		circuit_run(LAPS);
		head = __atomic_load_n(&self->ring->page->aux_head, __ATOMIC_ACQUIRE);
	}
	ioctl(self->fd, PERF_EVENT_IOC_DISABLE, 0);
	head = self->ring->page->aux_head;
	ASSERT_LE(4 * size, head);
	for (size_t i = 0; i < size; i++)
		self->trace[i] = self->ring->aux[(head + i) % size];
	found = decode(self->trace, size);
	EXPECT_EQ(0, found.error);
	EXPECT_LT(5, found.starts);
	EXPECT_LT(0, found.on_path);
	EXPECT_EQ(0, found.off_path);
	EXPECT_LT(late, found.first_tsc);
	read_records(self);
	EXPECT_EQ(0, self->records + self->truncations);
}

TEST_F(pt, the_ring_may_go_while_the_event_runs)
{
	ASSERT_EQ(0, start(self, 0, -1, 16, false));
	ASSERT_TRUE(run_until(self, &self->records, 2));
	ring_unmap(self->ring);
	spin_ms(20);
	EXPECT_EQ(0, close(self->fd));
}

static int try_open(__u64 config, __u64 config1, __u64 config2)
{
	struct perf_event_attr attr = pmu_attr("ext_pt", 1, 0);
	int fd;

	attr.config = config;
	attr.config1 = config1;
	attr.config2 = config2;
	fd = perf_open_self(&attr);
	return fd < 0 ? fd : close(fd);
}

static unsigned long read_cap(const char *name)
{
	char path[128], text[32] = "";
	int fd;

	snprintf(path, sizeof(path), "/sys/bus/event_source/devices/ext_pt/caps/%s", name);
	fd = open(path, O_RDONLY);
	if (fd < 0 || read(fd, text, sizeof(text) - 1) <= 0 || strchr(text, 'x'))
		abort();
	close(fd);
	return strtoul(text, NULL, 16);
}

TEST(exactly_what_caps_lists_is_accepted)
{
	static const struct {
		const char *cap;
		__u64 term;
	} features[] = {
		{ "psb_cyc", TERM(CYC) }, { "mtc", TERM(MTC) }, { "ptwrite", TERM(PTW) },
		{ "power_event_trace", TERM(PWR_EVT) }, { "event_trace", TERM(EVENT) },
		{ "tnt_disable", TERM(NOTNT) },
	};

	EXPECT_EQ(0x1fff, read_cap("cycle_thresholds"));
	EXPECT_EQ(0, read_cap("mtc_periods"));
	for (__u64 n = 0; n < 16; n++) {
		EXPECT_EQ(read_cap("cycle_thresholds") >> n & 1 ? 0 : -ERANGE,
			  try_open(TERM(CYC) | n << PMU_EXT_PT_CYC_THRESH_LOW, 0, 0));
		EXPECT_EQ(read_cap("psb_periods") >> n & 1 ? 0 : -ERANGE,
			  try_open(n << PMU_EXT_PT_PSB_PERIOD_LOW, 0, 0));
	}
	for (size_t i = 0; i < ARRAY_SIZE(features); i++)
		EXPECT_EQ(read_cap(features[i].cap) ? 0 : -EOPNOTSUPP,
			  try_open(features[i].term, 0, 0));
}

TEST(senseless_requests_are_refused)
{
	struct perf_event_attr kernel_only = pmu_attr("ext_pt", 1, 0);

	EXPECT_EQ(-EINVAL, try_open(1ULL << 40, 0, 0));
	EXPECT_EQ(-EINVAL, try_open(0, 1ULL << 32, 0));
	EXPECT_EQ(-EINVAL, try_open(0, 0, 1));
	EXPECT_EQ(-ERANGE, try_open(0, TERM(BURST), 0));
	kernel_only.exclude_user = 1;
	kernel_only.exclude_kernel = 0;
	EXPECT_EQ(-EOPNOTSUPP, perf_open_self(&kernel_only));
}

static int module_references(void)
{
	FILE *file = fopen("/sys/module/pmu_ext/refcnt", "r");
	int count;

	if (!file || fscanf(file, "%d", &count) != 1)
		abort();
	fclose(file);
	return count;
}

/* Maps the ring of an event of @pmu, and then again through a clock that writes into it. */
static int map_twice(const char *pmu, struct ring *first, struct ring *second)
{
	struct perf_event_attr owner = pmu_attr(pmu, 1, 0), clock = pmu_attr("cpu-clock", 1, 0);
	int other = perf_open_self(&clock);

	if (ring_map(first, perf_open_self(&owner), 1) ||
	    ioctl(other, PERF_EVENT_IOC_SET_OUTPUT, first->fd))
		abort();
	return ring_map(second, other, 1);
}

TEST(a_ring_that_outlives_its_event_keeps_the_module)
{
	static struct ring first, second;

	/* The kernel's own PMU decides the skip, so that no fault of ours can. */
	if (map_twice("cpu-clock", &first, &second))
		SKIP(return, "this kernel maps no ring through a redirected event");
	ASSERT_EQ(map_twice("ext_pt", &first, &second), 0);
	ASSERT_EQ(ring_map_aux(&first, FEWEST_PAGES, false), 0);
	ASSERT_EQ(ring_map_aux(&second, FEWEST_PAGES, false), 0);
	ring_unmap(&first);
	close(first.fd);
	EXPECT_EQ(module_references(), 1);
	ring_unmap(&second);
	EXPECT_EQ(module_references(), 0);
}

/* The reference that the test above depends on, where the kernel does not allow that test. */
TEST(an_aux_ring_holds_a_reference_of_its_own)
{
	struct perf_event_attr attr = pmu_attr("ext_pt", 1, 0);
	static struct ring ring;
	int before;

	ASSERT_EQ(ring_map(&ring, perf_open_self(&attr), 1), 0);
	before = module_references();
	ASSERT_EQ(ring_map_aux(&ring, FEWEST_PAGES, false), 0);
	EXPECT_EQ(module_references(), before + 1);
	ring_unmap(&ring);
	EXPECT_EQ(module_references(), before);
}

TEST_HARNESS_MAIN

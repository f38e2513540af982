// SPDX-License-Identifier: GPL-2.0
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <grp.h>
#include <limits.h>
#include <sched.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "events.h"

int pmu_type(const char *pmu)
{
	char path[PATH_MAX];
	FILE *file;
	int type;

	snprintf(path, sizeof(path), "/sys/bus/event_source/devices/%s/type", pmu);
	file = fopen(path, "re");
	if (!file)
		return -1;
	if (fscanf(file, "%d", &type) != 1)
		type = -1;
	fclose(file);
	return type;
}

struct perf_event_attr pmu_attr(const char *pmu, __u64 period, __u64 sample_type)
{
	int type = strcmp(pmu, "cpu-clock") ? pmu_type(pmu) : PERF_TYPE_SOFTWARE;
	struct perf_event_attr attr = {
		.size = sizeof(attr),
		.type = type,
		.sample_period = period,
		.sample_type = sample_type,
		.disabled = 1,
		.exclude_kernel = 1,
		.exclude_hv = 1,
		.exclude_callchain_kernel = 1,
	};

	if (type < 0)
		errx(1, "there is no PMU named %s", pmu);
	if (sample_type & PERF_SAMPLE_BRANCH_STACK)
		attr.branch_sample_type = PERF_SAMPLE_BRANCH_ANY | PERF_SAMPLE_BRANCH_USER;
	return attr;
}

int perf_open(const struct perf_event_attr *attr, pid_t pid, int cpu, int group,
	      unsigned long flags)
{
	int fd = syscall(SYS_perf_event_open, attr, pid, cpu, group, flags);

	return fd < 0 ? -errno : fd;
}

bool kernel_knows(const struct perf_event_attr *attr)
{
	struct perf_event_attr clock = *attr;
	int fd;

	clock.type = PERF_TYPE_SOFTWARE;
	clock.config = PERF_COUNT_SW_CPU_CLOCK;
	fd = perf_open_self(&clock);
	if (fd >= 0)
		close(fd);
	return fd != -EINVAL;
}

__u64 known_fields(__u64 fields)
{
	/* Each is newer than those below it. */
	for (__u64 newest = PERF_SAMPLE_WEIGHT_STRUCT; newest > PERF_SAMPLE_CGROUP; newest >>= 1) {
		struct perf_event_attr attr = pmu_attr("cpu-clock", NS_PER_MS, newest);

		if (kernel_knows(&attr))
			break;
		fields &= ~newest;
	}
	return fields;
}

int ring_map(struct ring *ring, int fd, size_t pages)
{
	void *map = mmap(NULL, (pages + 1) * PAGE_BYTES, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);

	if (map == MAP_FAILED)
		return -errno;
	ring->fd = fd;
	ring->page = map;
	ring->aux = NULL;
	return 0;
}

int ring_map_aux(struct ring *ring, size_t pages, bool overwrite)
{
	struct perf_event_mmap_page *page = ring->page;
	void *map;

	page->aux_offset = page->data_offset + page->data_size;
	page->aux_size = pages * PAGE_BYTES;
	map = mmap(NULL, page->aux_size, PROT_READ | (overwrite ? 0 : PROT_WRITE), MAP_SHARED,
		   ring->fd, page->aux_offset);
	if (map == MAP_FAILED)
		return -errno;
	ring->aux = map;
	return 0;
}

void ring_unmap(struct ring *ring)
{
	if (ring->aux)
		munmap(ring->aux, ring->page->aux_size);
	munmap(ring->page, ring->page->data_offset + ring->page->data_size);
}

static void copy_wrapped(void *to, const unsigned char *area, size_t area_size, __u64 position,
			 size_t size)
{
	size_t start = position % area_size, first = MIN(size, area_size - start);

	memcpy(mempcpy(to, area + start, first), area, size - first);
}

const struct perf_event_header *ring_next(struct ring *ring)
{
	struct perf_event_mmap_page *page = ring->page;
	const unsigned char *data = (unsigned char *)page + page->data_offset;
	struct perf_event_header *header = (void *)ring->record;
	__u64 head = __atomic_load_n(&page->data_head, __ATOMIC_ACQUIRE);
	__u64 tail = page->data_tail;

	if (head == tail)
		return NULL;
	copy_wrapped(header, data, page->data_size, tail, sizeof(*header));
	if (header->size < sizeof(*header) || header->size > head - tail)
		errx(1, "a record of %u bytes, with %llu in the ring", header->size, head - tail);
	copy_wrapped(header, data, page->data_size, tail, header->size);
	__atomic_store_n(&page->data_tail, tail + header->size, __ATOMIC_RELEASE);
	return header;
}

size_t ring_read_aux(struct ring *ring, void *buffer, size_t size)
{
	struct perf_event_mmap_page *page = ring->page;
	__u64 head = __atomic_load_n(&page->aux_head, __ATOMIC_ACQUIRE);

	size = MIN(size, MIN(head - page->aux_tail, page->aux_size));
	copy_wrapped(buffer, ring->aux, page->aux_size, page->aux_tail, size);
	__atomic_store_n(&page->aux_tail, page->aux_tail + size, __ATOMIC_RELEASE);
	return size;
}

struct cursor {
	const unsigned char *at, *end;
	__u64 sample_type;
};

static const void *take(struct cursor *cursor, __u64 count, size_t size)
{
	const void *start = cursor->at;

	if (count > (cursor->end - cursor->at) / size)
		errx(1, "a sample's fields overrun its size");
	cursor->at += count * size;
	return start;
}

static __u64 word(struct cursor *cursor)
{
	return *(const __u64 *)take(cursor, 1, sizeof(__u64));
}

/* The next word, if the event asked for one of @bits. */
static __u64 field(struct cursor *cursor, __u64 bits)
{
	return cursor->sample_type & bits ? word(cursor) : 0;
}

static const __u64 *take_read(struct cursor *cursor, __u64 format)
{
	const __u64 *start = (const __u64 *)cursor->at;
	__u64 times = PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING;
	__u64 per_event = 1 + __builtin_popcountll(format & (PERF_FORMAT_ID | PERF_FORMAT_LOST));
	__u64 events = format & PERF_FORMAT_GROUP ? word(cursor) : 1;

	take(cursor, __builtin_popcountll(format & times) + events * per_event, sizeof(__u64));
	return start;
}

static const __u64 *take_regs(struct cursor *cursor, __u64 abi, __u64 mask)
{
	return abi ? take(cursor, __builtin_popcountll(mask), sizeof(__u64)) : NULL;
}

static void parse_arrays(struct cursor *cursor, const struct perf_event_attr *attr,
			 struct sample *sample)
{
	if (attr->sample_type & PERF_SAMPLE_READ)
		sample->read = take_read(cursor, attr->read_format);
	sample->nr_callchain = field(cursor, PERF_SAMPLE_CALLCHAIN);
	sample->callchain = take(cursor, sample->nr_callchain, sizeof(__u64));
	if (attr->sample_type & PERF_SAMPLE_RAW) {
		sample->raw_size = *(const __u32 *)take(cursor, 1, sizeof(__u32));
		sample->raw = take(cursor, sample->raw_size, 1);
	}
	sample->nr_branches = field(cursor, PERF_SAMPLE_BRANCH_STACK);
	if (attr->branch_sample_type & PERF_SAMPLE_BRANCH_HW_INDEX)
		sample->hw_index = field(cursor, PERF_SAMPLE_BRANCH_STACK);
	sample->branches = take(cursor, sample->nr_branches, sizeof(*sample->branches));
	sample->user_abi = field(cursor, PERF_SAMPLE_REGS_USER);
	sample->user_regs = take_regs(cursor, sample->user_abi, attr->sample_regs_user);
	sample->stack_size = field(cursor, PERF_SAMPLE_STACK_USER);
	if (sample->stack_size) {
		sample->stack = take(cursor, sample->stack_size, 1);
		sample->stack_size = word(cursor);
	}
}

void sample_parse(const struct perf_event_header *record, const struct perf_event_attr *attr,
		  struct sample *sample)
{
	struct cursor cursor = {
		.at = (const unsigned char *)(record + 1),
		.end = (const unsigned char *)record + record->size,
		.sample_type = attr->sample_type,
	};
	__u64 task;

	*sample = (struct sample){ .misc = record->misc };
	sample->id = field(&cursor, PERF_SAMPLE_IDENTIFIER);
	sample->ip = field(&cursor, PERF_SAMPLE_IP);
	task = field(&cursor, PERF_SAMPLE_TID);
	sample->pid = task;
	sample->tid = task >> 32;
	sample->time = field(&cursor, PERF_SAMPLE_TIME);
	sample->addr = field(&cursor, PERF_SAMPLE_ADDR);
	sample->id |= field(&cursor, PERF_SAMPLE_ID);
	sample->stream_id = field(&cursor, PERF_SAMPLE_STREAM_ID);
	sample->cpu = field(&cursor, PERF_SAMPLE_CPU);
	sample->period = field(&cursor, PERF_SAMPLE_PERIOD);
	parse_arrays(&cursor, attr, sample);
	sample->weight = field(&cursor, PERF_SAMPLE_WEIGHT_TYPE);
	sample->data_src = field(&cursor, PERF_SAMPLE_DATA_SRC);
	sample->transaction = field(&cursor, PERF_SAMPLE_TRANSACTION);
	sample->intr_abi = field(&cursor, PERF_SAMPLE_REGS_INTR);
	sample->intr_regs = take_regs(&cursor, sample->intr_abi, attr->sample_regs_intr);
	sample->phys_addr = field(&cursor, PERF_SAMPLE_PHYS_ADDR);
	sample->cgroup = field(&cursor, PERF_SAMPLE_CGROUP);
	sample->data_page_size = field(&cursor, PERF_SAMPLE_DATA_PAGE_SIZE);
	sample->code_page_size = field(&cursor, PERF_SAMPLE_CODE_PAGE_SIZE);
	take(&cursor, field(&cursor, PERF_SAMPLE_AUX), 1);
	if (cursor.at != cursor.end)
		errx(1, "a sample has %td bytes after its last field", cursor.end - cursor.at);
}

bool ring_next_sample(struct ring *ring, const struct perf_event_attr *attr,
		      struct sample *sample)
{
	const struct perf_event_header *record;

	while ((record = ring_next(ring))) {
		if (record->type == PERF_RECORD_SAMPLE) {
			sample_parse(record, attr, sample);
			return true;
		}
	}
	return false;
}

__u64 thread_time_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
	return now.tv_sec * 1000 * NS_PER_MS + now.tv_nsec;
}

static __u64 collatz_step(__u64 value)
{
	return value & 1 ? 3 * value + 1 : value / 2;
}

void spin_ms(unsigned int ms)
{
	__u64 end = thread_time_ns() + ms * NS_PER_MS, value = 27;
	__u64 (*step)(__u64 value) = collatz_step;

	/* Hidden from the compiler, so that the calls stay. */
	asm("" : "+r" (step));
	while (thread_time_ns() < end)
		for (int i = 0; i < 20000; i++)
			value = step(value);
}

void pin_to_cpu(int cpu)
{
	cpu_set_t set;

	CPU_ZERO(&set);
	CPU_SET(cpu, &set);
	if (sched_setaffinity(0, sizeof(set), &set))
		err(1, "cannot move to CPU %d", cpu);
}

void become_nobody(void)
{
	/* A task that is not dumpable cannot be profiled by its own user. */
	if (setgroups(0, NULL) || setgid(NOBODY) || setuid(NOBODY) || prctl(PR_SET_DUMPABLE, 1))
		err(1, "cannot give up root");
}

int write_file(const char *path, const char *text)
{
	int fd = open(path, O_WRONLY | O_CLOEXEC), error;

	if (fd < 0)
		return -errno;
	error = write(fd, text, strlen(text)) < 0 ? -errno : 0;
	close(fd);
	return error;
}

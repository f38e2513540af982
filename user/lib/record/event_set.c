// SPDX-License-Identifier: GPL-2.0
#include <ctype.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <sys/resource.h>
#include <unistd.h>

#include "user/lib/util/array.h"
#include "user/lib/event/open.h"
#include "user/lib/record/event_set.h"
#include "user/lib/writer/synth.h"
#include "user/lib/util/read_line.h"

/* Without root, both rings of a CPU fit the default of kernel.perf_event_mlock_kb. */
#define DATA_KIB		512
#define DATA_KIB_BESIDE_AUX	128
#define AUX_KIB			256
#define AUX_KIB_FOR_ROOT	4096

#define CPU_LIST_SIZE		4096

struct opener {
	struct event_set *set;
	const struct record_plan *plan;
	const struct record_options *options;
	struct failure *why;
	pid_t *tids;
	size_t nr_tids;
};

/* Parses a list such as "0-3,8". */
static bool parse_cpus(const char *text, struct cpu_list *cpus)
{
	char *end;

	memset(cpus, 0, sizeof(*cpus));
	do {
		unsigned long first = strtoul(text, &end, 10), last = first;

		if (*end == '-')
			last = strtoul(end + 1, &end, 10);
		if (!isdigit(*text) || first > last || last >= MAX_CPUS)
			return false;
		memset(cpus->has + first, true, last - first + 1);
		text = end + 1;
	} while (*end == ',');
	return !*end;
}

static bool read_cpus(const char *which, char text[CPU_LIST_SIZE], struct cpu_list *cpus)
{
	read_line(text, CPU_LIST_SIZE, "/sys/devices/system/cpu/%s", which);
	return parse_cpus(text, cpus);
}

/* A thread's events, unlike a CPU's, can wait on a CPU that is offline. */
static int list_cpu_rings(struct opener *opener)
{
	const struct record_options *options = opener->options;
	struct event_set *set = opener->set;
	struct cpu_list online, wanted;
	char text[CPU_LIST_SIZE];

	if (!read_cpus(options->all_cpus ? "online" : "present", text, &wanted) ||
	    !read_cpus("online", text, &online))
		return fail(opener->why, "cannot list the CPUs: is /sys mounted?");
	if (options->cpus && !parse_cpus(options->cpus, &wanted))
		return fail(opener->why, "'%s' is not a list of CPUs such as 0-3,8", options->cpus);
	/* The spare rings come last, when the others have had their share of locked memory. */
	for (int i = 0; i < 2 * MAX_CPUS; i++) {
		struct event_ring ring = { .tid = -1, .cpu = i % MAX_CPUS, .spare = i >= MAX_CPUS };

		if (!wanted.has[ring.cpu] || online.has[ring.cpu] == ring.spare)
			continue;
		if (ring.spare && options->all_cpus)
			return fail(opener->why, "CPU %d is not one of those online: %s", ring.cpu,
				    text);
		set->rings = array_grow(set->rings, set->nr_rings, sizeof(ring));
		set->rings[set->nr_rings++] = ring;
	}
	set->covered = wanted;
	return 0;
}

static int list_rings(struct opener *opener)
{
	struct event_set *set = opener->set;

	if (!opener->options->per_thread)
		return list_cpu_rings(opener);
	set->rings = must(calloc(opener->nr_tids + 1, sizeof(*set->rings)));
	for (size_t i = 0; i < opener->nr_tids; i++)
		set->rings[i] = (struct event_ring){ .tid = opener->tids[i], .cpu = -1 };
	set->nr_rings = opener->nr_tids;
	return 0;
}

static int add_thread(pid_t tid, void *context)
{
	struct opener *opener = context;

	opener->tids = array_grow(opener->tids, opener->nr_tids, sizeof(tid));
	opener->tids[opener->nr_tids++] = tid;
	return 0;
}

/* The list is whole before any event is open, or a new thread could get an event twice. */
static int list_threads(struct opener *opener, pid_t command)
{
	const struct record_options *options = opener->options;

	if (!options->nr_pids)
		return add_thread(options->all_cpus ? -1 : command, opener);
	for (size_t i = 0; i < options->nr_tids; i++)
		add_thread(options->tids[i], opener);
	for (size_t i = 0; i < options->nr_pids && !options->nr_tids; i++) {
		if (proc_walk_tasks(options->pids[i], add_thread, opener))
			return fail(opener->why, "there is no process %d", options->pids[i]);
	}
	return 0;
}

static int attach_ring(struct opener *opener, struct ring *ring, int fd)
{
	const struct record_options *options = opener->options;
	bool aux = opener->plan->has_pt, root = !geteuid();
	size_t data_kib = aux && !root ? DATA_KIB_BESIDE_AUX : DATA_KIB;
	size_t aux_kib = root ? AUX_KIB_FOR_ROOT : AUX_KIB, page_kib = getpagesize() / 1024;

	if (ring->page && ioctl(fd, PERF_EVENT_IOC_SET_OUTPUT, ring->fd))
		return fail(opener->why, "these events cannot share a ring: %m");
	if (ring->page)
		return 0;
	if (ring_map(ring, fd, options->pages ?: data_kib / page_kib, opener->why))
		return -1;
	if (!aux)
		return 0;
	return ring_map_aux(ring, options->aux_pages ?: aux_kib / page_kib, options->snapshot,
			    opener->why);
}

/* Opens the events from @first up to @end, of which the first leads the others. */
static int open_group(struct opener *opener, size_t first, size_t end, struct event_ring *ring,
		      pid_t tid)
{
	struct event_set *set = opener->set;
	int leader = -1;

	for (size_t event = first; event < end; event++) {
		const struct event_spec *spec = &opener->plan->events[event].spec;
		int fd = event_open(&spec->attr, tid, ring->cpu, leader);
		struct open_event *opened;

		/* The thread has ended since it was listed. */
		if (fd < 0 && errno == ESRCH)
			return 0;
		if (fd < 0 && errno == EINVAL && leader >= 0)
			return fail(opener->why, "the kernel refuses %s in a group with %s",
				    spec->name, opener->plan->events[first].spec.name);
		if (fd < 0) {
			event_explain(spec, tid, errno, opener->why);
			return -1;
		}
		set->opened = array_grow(set->opened, set->nr_opened, sizeof(*opened));
		opened = &set->opened[set->nr_opened++];
		*opened = (struct open_event){ .fd = fd, .event = event, .ring = ring };
		ioctl(fd, PERF_EVENT_IOC_ID, &opened->id);
		if (attach_ring(opener, &ring->ring, fd))
			return -1;
		leader = leader < 0 ? fd : leader;
	}
	return 0;
}

/* A hybrid CPU's PMU serves one kind of core. */
static bool serves_cpu(const char *pmu, int cpu)
{
	char text[CPU_LIST_SIZE];
	struct cpu_list cpus;

	return cpu < 0 || !pmu_read(pmu, "cpus", text, sizeof(text)) || !parse_cpus(text, &cpus) ||
	       cpus.has[cpu];
}

static int open_on_ring(struct opener *opener, struct event_ring *ring)
{
	const struct record_plan *plan = opener->plan;
	const pid_t *tids = ring->cpu < 0 ? &ring->tid : opener->tids;
	size_t nr_tids = ring->cpu < 0 ? 1 : opener->nr_tids, end;

	for (size_t first = 0; first < plan->nr_events; first = end) {
		bool serves = true;

		end = record_plan_group_end(plan, first);
		for (size_t event = first; event < end; event++)
			serves &= serves_cpu(plan->events[event].spec.pmu, ring->cpu);
		/* Nothing tells which kind of core an offline CPU is. */
		if (!serves && ring->spare)
			return -1;
		for (size_t i = 0; i < nr_tids && serves; i++) {
			if (open_group(opener, first, end, ring, tids[i]))
				return -1;
		}
	}
	return 0;
}

static int open_everywhere(struct opener *opener)
{
	struct event_set *set = opener->set;

	for (size_t i = 0; i < set->nr_rings; i++) {
		struct event_ring *ring = &set->rings[i];
		size_t before = set->nr_opened;

		if (!open_on_ring(opener, ring))
			continue;
		if (!ring->spare)
			return -1;
		ring_unmap(&ring->ring);
		while (set->nr_opened > before)
			close(set->opened[--set->nr_opened].fd);
		set->covered.has[ring->cpu] = false;
	}
	return 0;
}

static void raise_file_limit(void)
{
	struct rlimit limit;

	getrlimit(RLIMIT_NOFILE, &limit);
	limit.rlim_cur = limit.rlim_max;
	setrlimit(RLIMIT_NOFILE, &limit);
}

int event_set_open(struct event_set *set, const struct record_plan *plan,
		   const struct record_options *options, pid_t command, struct failure *why)
{
	struct opener opener = { .set = set, .plan = plan, .options = options, .why = why };
	int err = list_threads(&opener, command) ?: list_rings(&opener);

	raise_file_limit();
	err = err ?: open_everywhere(&opener);
	free(opener.tids);
	if (!err && !set->nr_opened)
		return fail(why, "the process has already ended");
	return err;
}

int event_set_missed_cpu(struct event_set *set, const struct record_options *options)
{
	struct cpu_list online, wanted;
	char text[CPU_LIST_SIZE];

	if (options->per_thread || !read_cpus("online", text, &online))
		return -1;
	parse_cpus(options->cpus ?: text, &wanted);
	for (int cpu = 0; cpu < MAX_CPUS; cpu++) {
		/* The kernel ends a CPU's own events for good when it goes offline. */
		if (options->all_cpus && !online.has[cpu])
			set->covered.has[cpu] = false;
		if (online.has[cpu] && wanted.has[cpu] && !set->covered.has[cpu] &&
		    !set->missed.has[cpu]) {
			set->missed.has[cpu] = true;
			return cpu;
		}
	}
	return -1;
}

void event_set_close(struct event_set *set)
{
	for (size_t i = 0; i < set->nr_rings; i++)
		ring_unmap(&set->rings[i].ring);
	for (size_t i = 0; i < set->nr_opened; i++)
		close(set->opened[i].fd);
	free(set->rings);
	free(set->opened);
}

// SPDX-License-Identifier: GPL-2.0
#include <err.h>
#include <errno.h>
#include <libmnl/libmnl.h>
#include <linux/genetlink.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "stress.h"
#include "uapi/pmu_ext_netlink.h"
#include "uapi/pmu_ext_pt.h"

#define DATA_BYTES	(5 * PAGE_BYTES)
#define AUX_BYTES	(4 * PAGE_BYTES)
#define SESSION_PERIOD	stress_amount(2000000, 200000)

const char *const pmu_names[] = { "ext_lbr", "ext_ibs", "ext_pt" };

static int take_family(const struct nlattr *attr, void *data)
{
	struct module_state *state = data;

	if (mnl_attr_get_type(attr) == CTRL_ATTR_FAMILY_ID)
		state->family = mnl_attr_get_u16(attr);
	return MNL_CB_OK;
}

static void take_counters(const struct nlattr *nest, struct module_state *state)
{
	const struct nlattr *attr, *by_type[__PMU_EXT_A_COUNTER_COUNT];

	mnl_attr_for_each_nested(attr, nest)
		by_type[mnl_attr_get_type(attr)] = attr;
	for (int pmu = 0; pmu < NR_PMUS; pmu++) {
		struct counters *counters = &state->pmus[pmu];

		if (strcmp(mnl_attr_get_str(by_type[PMU_EXT_A_COUNTER_PMU]), pmu_names[pmu]))
			continue;
		counters->ticks = mnl_attr_get_u64(by_type[PMU_EXT_A_COUNTER_TICKS]);
		counters->throttled = mnl_attr_get_u64(by_type[PMU_EXT_A_COUNTER_THROTTLED]);
		counters->withheld = mnl_attr_get_u64(by_type[PMU_EXT_A_COUNTER_WITHHELD]);
		counters->late = mnl_attr_get_u64(by_type[PMU_EXT_A_COUNTER_LATE]);
		counters->windows = mnl_attr_get_u64(by_type[PMU_EXT_A_COUNTER_WINDOWS]);
		counters->insns = mnl_attr_get_u64(by_type[PMU_EXT_A_COUNTER_INSNS]);
		counters->engine_ns = mnl_attr_get_u64(by_type[PMU_EXT_A_COUNTER_ENGINE_NS]);
		memcpy(counters->stops, mnl_attr_get_payload(by_type[PMU_EXT_A_COUNTER_STOPS]),
		       sizeof(counters->stops));
	}
}

static int take_state(const struct nlattr *attr, void *data)
{
	struct module_state *state = data;

	switch (mnl_attr_get_type(attr)) {
	case PMU_EXT_A_MAX_BUDGET:
		state->max_budget = mnl_attr_get_u32(attr);
		break;
	case PMU_EXT_A_BYTES_PER_CPU:
		state->bytes_per_cpu = mnl_attr_get_u64(attr);
		break;
	case PMU_EXT_A_COUNTERS:
		take_counters(attr, state);
		break;
	}
	return MNL_CB_OK;
}

static void ask(struct mnl_socket *socket, __u16 family, __u8 command, mnl_attr_cb_t take,
		struct module_state *state)
{
	__u32 buffer[2048];
	struct nlmsghdr *message = mnl_nlmsg_put_header(buffer);
	struct genlmsghdr *header = mnl_nlmsg_put_extra_header(message, sizeof(*header));

	message->nlmsg_type = family;
	message->nlmsg_flags = NLM_F_REQUEST;
	header->cmd = command;
	if (family == GENL_ID_CTRL)
		mnl_attr_put_strz(message, CTRL_ATTR_FAMILY_NAME, PMU_EXT_GENL_NAME);
	if (mnl_socket_sendto(socket, message, message->nlmsg_len) < 0 ||
	    mnl_socket_recvfrom(socket, buffer, sizeof(buffer)) < 0 ||
	    message->nlmsg_type != family)
		errx(1, "netlink family %u does not answer command %u", family, command);
	mnl_attr_parse(message, sizeof(*header), take, state);
}

void module_read(struct module_state *state)
{
	struct mnl_socket *socket = mnl_socket_open(NETLINK_GENERIC);

	if (!socket || mnl_socket_bind(socket, 0, MNL_SOCKET_AUTOPID))
		err(1, "netlink");
	memset(state, 0, sizeof(*state));
	ask(socket, GENL_ID_CTRL, CTRL_CMD_GETFAMILY, take_family, state);
	ask(socket, state->family, PMU_EXT_CMD_GET_INFO, take_state, state);
	ask(socket, state->family, PMU_EXT_CMD_GET_COUNTERS, take_state, state);
	mnl_socket_close(socket);
}

bool module_idle(void)
{
	struct module_state state;

	for (__u64 end = wall_ns() + 60000 * NS_PER_MS; wall_ns() < end;) {
		module_read(&state);
		if (!state.bytes_per_cpu)
			return true;
		usleep(20000);
	}
	return false;
}

unsigned int stress_amount(unsigned int short_form, unsigned int long_form)
{
	const char *form = getenv("PMU_EXT_STRESS") ?: "short";

	if (strcmp(form, "short") && strcmp(form, "long"))
		errx(2, "PMU_EXT_STRESS is short or long, not '%s'", form);
	return strcmp(form, "long") ? short_form : long_form;
}

__u64 random_u64(void)
{
	static unsigned short state[3];
	static bool seeded;

	if (!seeded) {
		unsigned long seed = strtoul(getenv("PMU_EXT_SEED") ?: "1", NULL, 0);

		memcpy(state, &seed, sizeof(state));
		seeded = true;
	}
	return (__u64)jrand48(state) << 32 | (__u32)jrand48(state);
}

void random_fill(void *buffer, size_t size)
{
	for (size_t i = 0; i < size; i++)
		((unsigned char *)buffer)[i] = random_u64() >> 56;
}

__u64 wall_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * 1000 * NS_PER_MS + now.tv_nsec;
}

struct perf_event_attr recording_attr(int pmu, __u64 period)
{
	__u64 common = PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_PERIOD;
	__u64 moved = PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_REGS_INTR;
	const __u64 fields[PT + 1] = {
		[LBR] = moved | PERF_SAMPLE_BRANCH_STACK,
		[IBS] = moved | PERF_SAMPLE_ADDR | PERF_SAMPLE_DATA_SRC | PERF_SAMPLE_WEIGHT |
			PERF_SAMPLE_RAW,
	};
	struct perf_event_attr attr = pmu_attr(pmu_names[pmu], period, common | fields[pmu]);

	attr.disabled = 0;
	if (pmu == PT)
		PMU_EXT_TERM_SET(&attr, PMU_EXT_PT_INTERVAL, period);
	else
		attr.sample_regs_intr = GENERAL_REGS;
	return attr;
}

/* The data ring must be writable to place an AUX area, but ext_pt writes little there. */
static int map_buffers(struct recorder *recorder, bool has_aux)
{
	struct perf_event_mmap_page *page;

	page = mmap(NULL, DATA_BYTES, PROT_READ | (has_aux ? PROT_WRITE : 0), MAP_SHARED,
		    recorder->fd, 0);
	if (page == MAP_FAILED)
		return -errno;
	recorder->data = page;
	if (!has_aux)
		return 0;
	page->aux_offset = DATA_BYTES;
	page->aux_size = AUX_BYTES;
	recorder->aux = mmap(NULL, AUX_BYTES, PROT_READ, MAP_SHARED, recorder->fd, DATA_BYTES);
	return recorder->aux == MAP_FAILED ? -errno : 0;
}

int recorder_open(struct recorder *recorder, const struct perf_event_attr *attr, pid_t pid,
		  int cpu)
{
	bool has_aux = !(attr->sample_type & (PERF_SAMPLE_REGS_INTR | PERF_SAMPLE_BRANCH_STACK));
	int error;

	recorder->data = MAP_FAILED;
	recorder->aux = MAP_FAILED;
	recorder->fd = perf_open(attr, pid, cpu, -1, PERF_FLAG_FD_CLOEXEC);
	if (recorder->fd < 0)
		return recorder->fd;
	error = map_buffers(recorder, has_aux);
	if (error) {
		recorder_close(recorder);
		return error;
	}
	/* Perf core stops an AUX event when its ring is mapped. */
	if (has_aux && !attr->disabled) {
		ioctl(recorder->fd, PERF_EVENT_IOC_DISABLE, 0);
		ioctl(recorder->fd, PERF_EVENT_IOC_ENABLE, 0);
	}
	return 0;
}

void recorder_close(struct recorder *recorder)
{
	if (recorder->aux != MAP_FAILED)
		munmap(recorder->aux, AUX_BYTES);
	if (recorder->data != MAP_FAILED)
		munmap(recorder->data, DATA_BYTES);
	close(recorder->fd);
}

/* Ticks in the kernel count too, and root gets physical addresses. */
static void record_everything(void)
{
	struct recorder recorder;

	for (int pmu = 0; pmu < NR_PMUS; pmu++) {
		struct perf_event_attr attr = recording_attr(pmu, SESSION_PERIOD);

		if (pmu != PT) {
			attr.exclude_kernel = 0;
			attr.exclude_callchain_kernel = 0;
		}
		if (pmu == IBS)
			attr.sample_type |= PERF_SAMPLE_PHYS_ADDR |
					    known_fields(PERF_SAMPLE_DATA_PAGE_SIZE);
		for (int cpu = 0; cpu < sysconf(_SC_NPROCESSORS_ONLN); cpu++) {
			errno = -recorder_open(&recorder, &attr, -1, cpu);
			if (errno)
				err(1, "cannot record with %s", pmu_names[pmu]);
		}
	}
}

void session_start(struct session *session)
{
	int status;

	module_read(&session->start);
	fflush(NULL);
	session->pid = fork();
	if (!session->pid) {
		prctl(PR_SET_PDEATHSIG, SIGKILL);
		record_everything();
		for (;;)
			raise(SIGSTOP);
	}
	if (waitpid(session->pid, &status, WUNTRACED) < 0 || !WIFSTOPPED(status))
		errx(1, "the recording did not start");
}

__u64 session_windows(struct session *session)
{
	struct module_state now;
	bool all = true;
	__u64 total = 0;

	module_read(&now);
	memset(session->stops, 0, sizeof(session->stops));
	for (int pmu = 0; pmu < NR_PMUS; pmu++) {
		const struct counters *start = &session->start.pmus[pmu];

		session->windows[pmu] = now.pmus[pmu].windows - start->windows;
		for (int stop = 0; stop < PMU_EXT_NR_STOPS; stop++)
			session->stops[stop] += now.pmus[pmu].stops[stop] - start->stops[stop];
		all &= session->windows[pmu] > 0;
		total += session->windows[pmu];
	}
	return all ? total : 0;
}

bool session_stop(struct session *session)
{
	__u64 total = session_windows(session);

	kill(session->pid, SIGKILL);
	child_status(session->pid);
	printf("# windows: %llu", total);
	for (int pmu = 0; pmu < NR_PMUS; pmu++)
		printf(", %s %llu", pmu_names[pmu], session->windows[pmu]);
	printf("\n");
	fflush(stdout);
	return total && module_idle();
}

int child_status(pid_t pid)
{
	int status;

	return waitpid(pid, &status, 0) == pid ? status : -1;
}

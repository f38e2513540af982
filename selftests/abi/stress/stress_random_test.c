// SPDX-License-Identifier: GPL-2.0
/* Seeded random attributes, ioctls and netlink messages, from root and from nobody. */
#include <linux/genetlink.h>
#include <sys/ioctl.h>
#include <sys/socket.h>

#include <kselftest_harness.h>

#include "selftests/abi/stress.h"
#include "uapi/pmu_ext_netlink.h"

#define OPENS		stress_amount(600, 50000)
#define MESSAGES	stress_amount(500, 50000)
#define SLOTS		16
#define PERIODS		8

static const char *const type_names[] = {
	"ext_lbr", "ext_ibs", "ext_pt", "ibs_op", "intel_pt", "cpu",
};

/* Looked up once: under KASAN, reading sysfs takes longer than opening an event. */
static __u32 types[ARRAY_SIZE(type_names)];
static struct perf_event_attr templates[NR_PMUS * PERIODS];

struct slot {
	int fd;
	struct ring ring;
};

static struct slot slots[SLOTS];

static bool one_in(unsigned int n)
{
	return !random_below(n);
}

/* Small numbers, single bits and the ends of ranges find more than uniform ones. */
static __u64 random_value(void)
{
	switch (random_below(5)) {
	case 0:
		return random_below(130);
	case 1:
		return 1ULL << random_below(64);
	case 2:
		return ~0ULL >> random_below(64);
	case 3:
		return (__u64)random_below(256) << 8 * random_below(8);
	default:
		return random_u64();
	}
}

static void look_up_pmus(void)
{
	for (size_t i = 0; i < ARRAY_SIZE(types); i++)
		types[i] = pmu_type(type_names[i]);
	for (size_t i = 0; i < ARRAY_SIZE(templates); i++)
		templates[i] = recording_attr(i % NR_PMUS, 10000 << i / NR_PMUS);
}

static struct perf_event_attr random_template(void)
{
	return templates[random_below(ARRAY_SIZE(templates))];
}

static void mutate(struct perf_event_attr *attr)
{
	/* The word of flags follows read_format; its low bits hold all that are defined. */
	__u64 *flags = (__u64 *)((char *)attr + offsetof(struct perf_event_attr, read_format)) + 1;
	__u64 *terms[] = { &attr->config, &attr->config1, &attr->config2, &attr->sample_period };

	switch (random_below(9)) {
	case 0:
	case 1:
		*terms[random_below(ARRAY_SIZE(terms))] = random_value();
		break;
	case 2:
		attr->sample_type ^= 1ULL << random_below(25);
		break;
	case 3:
		*flags ^= 1ULL << random_below(38);
		break;
	case 4:
		attr->branch_sample_type ^= 1ULL << random_below(20);
		break;
	case 5:
		attr->type = one_in(4) ? PERF_TYPE_SOFTWARE :
					 types[random_below(ARRAY_SIZE(types))];
		break;
	case 6:
		attr->type = PERF_TYPE_HARDWARE;
		attr->config2 = 0;
		break;
	case 7:
		attr->read_format = random_below(32);
		attr->sample_regs_user = random_value();
		attr->sample_stack_user = random_below(1024) * 8;
		attr->sample_max_stack = random_below(200);
		break;
	default:
		((unsigned char *)attr)[random_below(sizeof(*attr))] = random_value();
	}
}

/*
 * The kernel's own timers do not limit themselves where the runner has turned its throttle
 * off, and its tracing events are not what is under test.
 */
static void spare_the_kernel(struct perf_event_attr *attr)
{
	if (attr->type == PERF_TYPE_HARDWARE)
		return;
	for (size_t i = 0; i < ARRAY_SIZE(types); i++)
		if (attr->type == types[i])
			return;
	attr->type = PERF_TYPE_SOFTWARE;
	attr->config = PERF_COUNT_SW_DUMMY;
}

static void empty_slot(struct slot *slot)
{
	if (slot->ring.page)
		ring_unmap(&slot->ring);
	slot->ring.page = NULL;
	if (slot->fd > 0)
		close(slot->fd);
	slot->fd = -1;
}

static int random_fd(void)
{
	return slots[random_below(SLOTS)].fd;
}

static bool random_open(void)
{
	struct perf_event_attr attr = random_template();
	struct slot *slot = &slots[random_below(SLOTS)];
	pid_t pid = one_in(5) ? -1 : 0;
	int cpu = pid || one_in(4) ? (int)random_below(2) : -1;

	for (int count = random_below(5); count; count--)
		mutate(&attr);
	spare_the_kernel(&attr);
	empty_slot(slot);
	slot->fd = perf_open(&attr, pid, cpu, one_in(5) ? random_fd() : -1,
			     one_in(10) ? random_below(16) : 0);
	if (slot->fd < 0)
		return false;
	if (!one_in(4) && !ring_map(&slot->ring, slot->fd, 1 << random_below(3)))
		ring_map_aux(&slot->ring, 1 << random_below(3), one_in(2));
	return true;
}

static void random_ioctl(void)
{
	static const unsigned long plain[] = {
		PERF_EVENT_IOC_ENABLE, PERF_EVENT_IOC_ENABLE, PERF_EVENT_IOC_DISABLE,
		PERF_EVENT_IOC_REFRESH, PERF_EVENT_IOC_RESET, PERF_EVENT_IOC_PAUSE_OUTPUT,
	};
	struct slot *slot = &slots[random_below(SLOTS)];
	struct perf_event_attr attr = random_template();
	__u64 value = random_value(), counts[64];

	switch (random_below(8)) {
	case 0:
		ioctl(slot->fd, PERF_EVENT_IOC_PERIOD, &value);
		break;
	case 1:
		ioctl(slot->fd, PERF_EVENT_IOC_SET_OUTPUT, random_fd());
		break;
	case 2:
		ioctl(slot->fd, PERF_EVENT_IOC_MODIFY_ATTRIBUTES, &attr);
		ioctl(slot->fd, PERF_EVENT_IOC_SET_FILTER, "filter 0x1000/0x1000@/bin/sh");
		break;
	case 3:
		if (read(slot->fd, counts, sizeof(counts)) > 0 && slot->ring.page) {
			/* The reader's side of a ring is the user's to corrupt. */
			slot->ring.page->data_tail = one_in(2) ? slot->ring.page->data_head : value;
			slot->ring.page->aux_tail = one_in(2) ? slot->ring.page->aux_head : value;
		}
		break;
	default:
		ioctl(slot->fd, plain[random_below(ARRAY_SIZE(plain))], random_below(3));
	}
}

FIXTURE(random) {
	struct session session;
};

FIXTURE_VARIANT(random) {
	bool root;
};

FIXTURE_VARIANT_ADD(random, root) {
	.root = true,
};

FIXTURE_VARIANT_ADD(random, nobody) {
	.root = false,
};

FIXTURE_SETUP(random)
{
	session_start(&self->session);
}

FIXTURE_TEARDOWN(random)
{
	while (!session_windows(&self->session))
		spin_ms(10);
	EXPECT_TRUE(session_stop(&self->session));
}

/* Return: the wait status of a child that runs @body. */
static int run_as(bool root, bool (*body)(struct session *session), struct session *session)
{
	pid_t child = fork();

	if (child)
		return child_status(child);
	if (!root) {
		become_nobody();
		/* A sequence of its own. */
		random_u64();
	}
	exit(!body(session));
}

static bool open_events(struct session *session)
{
	unsigned int opened = 0;

	signal(SIGTRAP, SIG_IGN);
	look_up_pmus();
	for (int i = 0; i < SLOTS; i++)
		empty_slot(&slots[i]);
	for (unsigned int i = 0; i < OPENS; i++) {
		opened += random_open();
		random_ioctl();
		if (one_in(16))
			spin_ms(1);
		if (one_in(200)) {
			pid_t child = fork();

			if (!child) {
				spin_ms(2);
				_exit(0);
			}
			if (child_status(child))
				return false;
		}
	}
	printf("# opens: %u, of which %u succeeded\n", OPENS, opened);
	return opened > OPENS / 10 && opened < OPENS - OPENS / 10;
}

TEST_F(random, attributes_and_ioctls)
{
	EXPECT_EQ(run_as(variant->root, open_events, &self->session), 0);
}

struct message {
	struct nlmsghdr netlink;
	struct genlmsghdr generic;
	struct nlattr attrs[16];
};

static size_t random_message(struct message *message, __u16 family)
{
	size_t count = one_in(2) ? 0 : random_below(ARRAY_SIZE(message->attrs));
	size_t size = offsetof(struct message, attrs) + count * sizeof(struct nlattr);

	random_fill(message, sizeof(*message));
	if (one_in(10))
		size = sizeof(message->netlink) + random_below(sizeof(*message) - NLMSG_HDRLEN);
	message->netlink.nlmsg_len = size;
	message->netlink.nlmsg_type = family;
	if (!one_in(4)) {
		message->netlink.nlmsg_flags = NLM_F_REQUEST;
		message->generic.cmd = random_below(__PMU_EXT_CMD_COUNT + 1);
		message->generic.reserved = 0;
	}
	for (size_t i = 0; i < count && !one_in(8); i++) {
		message->attrs[i].nla_len = sizeof(struct nlattr) * random_below(4);
		message->attrs[i].nla_type = random_below(__PMU_EXT_A_COUNT + 1);
	}
	return size;
}

static bool send_messages(struct session *session)
{
	int sock = socket(AF_NETLINK, SOCK_RAW | SOCK_NONBLOCK, NETLINK_GENERIC);
	unsigned int answered = 0, refused = 0, counters = 0;
	struct message message, reply;

	for (unsigned int i = 0; i < MESSAGES; i++) {
		if (send(sock, &message, random_message(&message, session->start.family), 0) < 0)
			return false;
		while (recv(sock, &reply, sizeof(reply), 0) > 0) {
			bool answer = reply.netlink.nlmsg_type == session->start.family;

			answered += answer;
			refused += !answer;
			counters += answer && message.generic.cmd == PMU_EXT_CMD_GET_COUNTERS;
		}
	}
	printf("# messages: %u, of which %u were answered\n", MESSAGES, answered);
	/* The counters are for root alone. */
	return answered && refused && !counters == !!getuid();
}

TEST_F(random, netlink_messages)
{
	EXPECT_EQ(run_as(variant->root, send_messages, &self->session), 0);
}

TEST_HARNESS_MAIN

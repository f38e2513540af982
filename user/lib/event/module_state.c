// SPDX-License-Identifier: GPL-2.0
#include "uapi/pmu_ext_netlink.h"
#include "user/lib/event/module_state.h"
#include "user/lib/util/libraries.h"

#if WITH_libmnl
#include <libmnl/libmnl.h>
#include <linux/genetlink.h>

#define MESSAGE_SIZE	16384

/* A nest's attributes by type; those of a newer module are passed over. */
struct nest {
	const struct nlattr *attrs[MODULE_MAX_ENTRIES];
};

static int index_attr(const struct nlattr *attr, void *context)
{
	struct nest *nest = context;

	if (mnl_attr_get_type(attr) < ARRAY_SIZE(nest->attrs))
		nest->attrs[mnl_attr_get_type(attr)] = attr;
	return MNL_CB_OK;
}

/* An attribute that is absent or short leaves zeros. */
static void get(const struct nlattr *attr, void *value, size_t size)
{
	if (attr)
		memcpy(value, mnl_attr_get_payload(attr),
		       MIN(size, mnl_attr_get_payload_len(attr)));
}

static void get_name(const struct nlattr *attr, char name[PMU_NAME_SIZE])
{
	get(attr, name, PMU_NAME_SIZE - 1);
}

static void take_pmu(const struct nest *nest, struct module_pmu *pmu)
{
	get_name(nest->attrs[PMU_EXT_A_PMU_NAME], pmu->name);
	get_name(nest->attrs[PMU_EXT_A_PMU_ALIAS_OF], pmu->alias_of);
	get(nest->attrs[PMU_EXT_A_PMU_TYPE], &pmu->type, sizeof(u32));
}

static void take_level(const struct nest *nest, struct module_level *level)
{
	get_name(nest->attrs[PMU_EXT_A_LEVEL_NAME], level->name);
	get(nest->attrs[PMU_EXT_A_LEVEL_MAX_CYCLES], &level->max_cycles, sizeof(u32));
}

static void take_counters(const struct nest *nest, struct module_counters *counters)
{
	get_name(nest->attrs[PMU_EXT_A_COUNTER_PMU], counters->pmu);
	get(nest->attrs[PMU_EXT_A_COUNTER_TICKS], &counters->ticks, sizeof(u64));
	get(nest->attrs[PMU_EXT_A_COUNTER_THROTTLED], &counters->throttled, sizeof(u64));
	get(nest->attrs[PMU_EXT_A_COUNTER_WITHHELD], &counters->withheld, sizeof(u64));
	get(nest->attrs[PMU_EXT_A_COUNTER_STACKLESS], &counters->stackless, sizeof(u64));
	get(nest->attrs[PMU_EXT_A_COUNTER_LATE], &counters->late, sizeof(u64));
	get(nest->attrs[PMU_EXT_A_COUNTER_WINDOWS], &counters->windows, sizeof(u64));
	get(nest->attrs[PMU_EXT_A_COUNTER_RECORDS], &counters->records, sizeof(u64));
	get(nest->attrs[PMU_EXT_A_COUNTER_INSNS], &counters->insns, sizeof(u64));
	get(nest->attrs[PMU_EXT_A_COUNTER_ENTRIES], &counters->entries, sizeof(u64));
	get(nest->attrs[PMU_EXT_A_COUNTER_ENGINE_NS], &counters->engine_ns, sizeof(u64));
	get(nest->attrs[PMU_EXT_A_COUNTER_STOPS], counters->stops, sizeof(counters->stops));
}

static void take_nest(const struct nlattr *attr, struct module_state *state)
{
	unsigned int type = mnl_attr_get_type(attr);
	struct nest nest = {};

	mnl_attr_parse_nested(attr, index_attr, &nest);
	if (type == PMU_EXT_A_PMU && state->nr_pmus < MODULE_MAX_ENTRIES)
		take_pmu(&nest, &state->pmus[state->nr_pmus++]);
	else if (type == PMU_EXT_A_LEVEL && state->nr_levels < MODULE_MAX_ENTRIES)
		take_level(&nest, &state->levels[state->nr_levels++]);
	else if (type == PMU_EXT_A_COUNTERS && state->nr_counters < MODULE_MAX_ENTRIES)
		take_counters(&nest, &state->counters[state->nr_counters++]);
}

static int take_state(const struct nlattr *attr, void *context)
{
	struct module_state *state = context;

	switch (mnl_attr_get_type(attr)) {
	case PMU_EXT_A_VERSION:
		get_name(attr, state->version);
		break;
	case PMU_EXT_A_DROPIN:
		get(attr, &state->dropin, sizeof(u32));
		break;
	case PMU_EXT_A_MAX_BUDGET:
		get(attr, &state->max_budget, sizeof(u32));
		break;
	case PMU_EXT_A_MAX_IRQ_US:
		get(attr, &state->max_irq_us, sizeof(u32));
		break;
	case PMU_EXT_A_KERNEL_WINDOWS:
		get(attr, &state->kernel_windows, sizeof(u32));
		break;
	case PMU_EXT_A_BYTES_PER_CPU:
		get(attr, &state->bytes_per_cpu, sizeof(u64));
		break;
	case PMU_EXT_A_PMU:
	case PMU_EXT_A_LEVEL:
	case PMU_EXT_A_COUNTERS:
		take_nest(attr, state);
		break;
	default:
		break;
	}
	return MNL_CB_OK;
}

static int take_family(const struct nlattr *attr, void *family)
{
	if (mnl_attr_get_type(attr) == CTRL_ATTR_FAMILY_ID)
		get(attr, family, sizeof(u16));
	return MNL_CB_OK;
}

/* Each request has one reply. Returns 0, or -1 with errno. */
static int ask(struct mnl_socket *socket, u16 family, u8 command, mnl_attr_cb_t take, void *context)
{
	char buf[MESSAGE_SIZE] __aligned(8);
	struct nlmsghdr *message = mnl_nlmsg_put_header(buf);
	struct genlmsghdr *header = mnl_nlmsg_put_extra_header(message, sizeof(*header));
	ssize_t size;

	message->nlmsg_type = family;
	message->nlmsg_flags = NLM_F_REQUEST;
	header->cmd = command;
	header->version = PMU_EXT_GENL_VERSION;
	if (family == GENL_ID_CTRL)
		mnl_attr_put_strz(message, CTRL_ATTR_FAMILY_NAME, PMU_EXT_GENL_NAME);
	if (mnl_socket_sendto(socket, message, message->nlmsg_len) < 0)
		return -1;
	size = mnl_socket_recvfrom(socket, buf, sizeof(buf));
	if (size < 0 || mnl_cb_run(buf, size, 0, 0, NULL, NULL) < 0)
		return -1;
	return mnl_attr_parse(message, sizeof(*header), take, context) < 0 ? -1 : 0;
}

static int ask_all(struct mnl_socket *socket, struct module_state *state)
{
	u16 family = 0;

	if (!socket || mnl_socket_bind(socket, 0, MNL_SOCKET_AUTOPID) ||
	    ask(socket, GENL_ID_CTRL, CTRL_CMD_GETFAMILY, take_family, &family) ||
	    ask(socket, family, PMU_EXT_CMD_GET_INFO, take_state, state))
		return -1;
	state->loaded = true;
	state->has_counters = !ask(socket, family, PMU_EXT_CMD_GET_COUNTERS, take_state, state);
	return state->has_counters || errno == EPERM ? 0 : -1;
}

static int ask_module(struct module_state *state, struct failure *why)
{
	struct mnl_socket *socket = mnl_socket_open(NETLINK_GENERIC);
	int err = ask_all(socket, state);

	if (err)
		failure_set(why, "the module is loaded, but netlink cannot reach it from here: %m");
	if (socket)
		mnl_socket_close(socket);
	return err;
}
#else
static int ask_module(struct module_state *state, struct failure *why)
{
	return fail(why, "the module is loaded, but asking it" NEEDS_LIBRARY("libmnl"));
}
#endif

int module_state_read(struct module_state *state, struct failure *why)
{
	memset(state, 0, sizeof(*state));
	/* A module that does not say is too old to have them. */
	state->kernel_windows = PMU_EXT_KERNEL_WINDOWS_UNSUPPORTED;
	return ask_module(state, why) && pmu_type("ext_lbr") >= 0 ? -1 : 0;
}

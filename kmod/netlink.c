// SPDX-License-Identifier: GPL-2.0
/* The generic netlink family behind pmu-user status. It only reports. */
#include <linux/capability.h>
#include <linux/module.h>
#include <net/genetlink.h>

#include "kmod/core.h"
#include "uapi/pmu_ext_netlink.h"

static struct genl_family family;

/* The put_*() functions return true if the message is full. */

static bool put_pmu(struct sk_buff *skb, const struct ext_pmu *pmu)
{
	const struct ext_pmu *own = pmu->driver->pmus;
	struct nlattr *nest = nla_nest_start(skb, PMU_EXT_A_PMU);

	if (!nest || nla_put_string(skb, PMU_EXT_A_PMU_NAME, pmu->name) ||
	    nla_put_u32(skb, PMU_EXT_A_PMU_TYPE, pmu->pmu.type) ||
	    (pmu != own && nla_put_string(skb, PMU_EXT_A_PMU_ALIAS_OF, own->name)))
		return true;
	nla_nest_end(skb, nest);
	return false;
}

static bool put_levels(struct sk_buff *skb, const struct latency_classes *classes)
{
	for (unsigned int level = 0; level < MEM_NR_LEVELS; level++) {
		int max_cycles = latency_level_max(classes, level);
		struct nlattr *nest;

		if (max_cycles < 0)
			continue;
		nest = nla_nest_start(skb, PMU_EXT_A_LEVEL);
		if (!nest || nla_put_string(skb, PMU_EXT_A_LEVEL_NAME, mem_level_name(level)) ||
		    nla_put_u32(skb, PMU_EXT_A_LEVEL_MAX_CYCLES, max_cycles))
			return true;
		nla_nest_end(skb, nest);
	}
	return false;
}

static bool put_driver(struct sk_buff *skb, const struct ext_driver *driver)
{
	for (unsigned int i = 0; i < driver->nr_pmus; i++) {
		if (driver->pmus[i].registered && put_pmu(skb, &driver->pmus[i]))
			return true;
	}
	return driver->latency && put_levels(skb, driver->latency);
}

static bool put_info(struct sk_buff *skb)
{
	for (struct ext_driver *const *driver = ext_drivers; *driver; driver++) {
		if (put_driver(skb, *driver))
			return true;
	}
	return nla_put_string(skb, PMU_EXT_A_VERSION, PMU_EXT_VERSION) ||
	       nla_put_u32(skb, PMU_EXT_A_DROPIN, ext_dropin) ||
	       nla_put_u32(skb, PMU_EXT_A_MAX_BUDGET, READ_ONCE(ext_max_budget)) ||
	       nla_put_u32(skb, PMU_EXT_A_KERNEL_WINDOWS, ext_kernel_windows()) ||
	       nla_put_u32(skb, PMU_EXT_A_MAX_IRQ_US, READ_ONCE(ext_max_irq_us));
}

/* Ticks go on meanwhile, so the sums may be a tick apart from each other. */
static void sum_counters(const struct ext_driver *driver, struct ext_counters *sum)
{
	unsigned int cpu;

	for_each_possible_cpu(cpu) {
		const struct ext_counters *part = per_cpu_ptr(driver->counters, cpu);

		sum->ticks += READ_ONCE(part->ticks);
		sum->throttled += READ_ONCE(part->throttled);
		sum->withheld += READ_ONCE(part->withheld);
		sum->stackless += READ_ONCE(part->stackless);
		sum->late += READ_ONCE(part->late);
		sum->windows += READ_ONCE(part->windows);
		sum->records += READ_ONCE(part->records);
		sum->insns += READ_ONCE(part->insns);
		sum->entries += READ_ONCE(part->entries);
		sum->engine_ns += READ_ONCE(part->engine_ns);
		for (unsigned int stop = 0; stop < PMU_EXT_NR_STOPS; stop++)
			sum->stops[stop] += READ_ONCE(part->stops[stop]);
	}
}

static bool put_counter(struct sk_buff *skb, int type, u64 value)
{
	return nla_put_u64_64bit(skb, type, value, PMU_EXT_A_COUNTER_PAD);
}

static bool put_driver_counters(struct sk_buff *skb, const struct ext_driver *driver)
{
	struct nlattr *nest = nla_nest_start(skb, PMU_EXT_A_COUNTERS);
	struct ext_counters sum = {};

	sum_counters(driver, &sum);
	if (!nest || nla_put_string(skb, PMU_EXT_A_COUNTER_PMU, driver->pmus->name) ||
	    put_counter(skb, PMU_EXT_A_COUNTER_TICKS, sum.ticks) ||
	    put_counter(skb, PMU_EXT_A_COUNTER_THROTTLED, sum.throttled) ||
	    put_counter(skb, PMU_EXT_A_COUNTER_WITHHELD, sum.withheld) ||
	    put_counter(skb, PMU_EXT_A_COUNTER_STACKLESS, sum.stackless) ||
	    put_counter(skb, PMU_EXT_A_COUNTER_LATE, sum.late) ||
	    put_counter(skb, PMU_EXT_A_COUNTER_WINDOWS, sum.windows) ||
	    put_counter(skb, PMU_EXT_A_COUNTER_RECORDS, sum.records) ||
	    put_counter(skb, PMU_EXT_A_COUNTER_INSNS, sum.insns) ||
	    put_counter(skb, PMU_EXT_A_COUNTER_ENTRIES, sum.entries) ||
	    put_counter(skb, PMU_EXT_A_COUNTER_ENGINE_NS, sum.engine_ns) ||
	    nla_put(skb, PMU_EXT_A_COUNTER_STOPS, sizeof(sum.stops), sum.stops))
		return true;
	nla_nest_end(skb, nest);
	return false;
}

static bool put_counters(struct sk_buff *skb)
{
	for (struct ext_driver *const *driver = ext_drivers; *driver; driver++) {
		if (put_driver_counters(skb, *driver))
			return true;
	}
	return nla_put_u64_64bit(skb, PMU_EXT_A_BYTES_PER_CPU, ext_workspace_bytes(),
				 PMU_EXT_A_PAD);
}

static int reply(struct genl_info *info, bool (*put)(struct sk_buff *skb))
{
	struct sk_buff *skb = genlmsg_new(GENLMSG_DEFAULT_SIZE, GFP_KERNEL);
	void *header;

	if (!skb)
		return -ENOMEM;

	header = genlmsg_put_reply(skb, info, &family, 0, info->genlhdr->cmd);
	if (!header || put(skb)) {
		nlmsg_free(skb);
		return -EMSGSIZE;
	}
	genlmsg_end(skb, header);
	return genlmsg_reply(skb, info);
}

static int get_info(struct sk_buff *request, struct genl_info *info)
{
	return reply(info, put_info);
}

/* The counters tell how other users' code behaves. No flag of an operation means CAP_PERFMON. */
static int get_counters(struct sk_buff *request, struct genl_info *info)
{
	if (!netlink_capable(request, CAP_PERFMON) && !netlink_capable(request, CAP_SYS_ADMIN))
		return -EPERM;
	return reply(info, put_counters);
}

/* With no policy, the core rejects every attribute. */
static const struct genl_small_ops operations[] = {
	{ .cmd = PMU_EXT_CMD_GET_INFO, .doit = get_info },
	{ .cmd = PMU_EXT_CMD_GET_COUNTERS, .doit = get_counters },
};

static struct genl_family family __ro_after_init = {
	.name = PMU_EXT_GENL_NAME,
	.version = PMU_EXT_GENL_VERSION,
	.module = THIS_MODULE,
	.netnsok = true,
	.parallel_ops = true,
	.small_ops = operations,
	.n_small_ops = ARRAY_SIZE(operations),
};

int ext_netlink_init(void)
{
	return genl_register_family(&family);
}

void ext_netlink_exit(void)
{
	genl_unregister_family(&family);
}

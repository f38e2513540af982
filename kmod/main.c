// SPDX-License-Identifier: GPL-2.0
/* The module's parameters, and the order in which its parts start and stop. */
#include <linux/module.h>
#include <linux/rcupdate.h>
#include <linux/security.h>

#include "kmod/core.h"

#define MAX_DROPIN		2
/* A quarter of a second with interrupts off, at worst; not even root may ask for more. */
#define BUDGET_LIMIT		(1U << 20)
#define DEFAULT_MAX_IRQ_US	250
#define UNSET			UINT_MAX

unsigned int ext_dropin = 1;
unsigned int ext_max_budget = 16384;
unsigned int ext_max_irq_us = UNSET;
static unsigned int kernel_windows;

static int set_dropin(const char *text, const struct kernel_param *param)
{
	return param_set_uint_minmax(text, param, 0, MAX_DROPIN);
}

static int set_max_budget(const char *text, const struct kernel_param *param)
{
	return param_set_uint_minmax(text, param, 1, BUDGET_LIMIT);
}

static int set_max_irq_us(const char *text, const struct kernel_param *param)
{
	return param_set_uint_minmax(text, param, 0, USEC_PER_SEC);
}

static int set_kernel_windows(const char *text, const struct kernel_param *param)
{
	return param_set_uint_minmax(text, param, 0, 1);
}

static const struct kernel_param_ops dropin_ops = {
	.set = set_dropin,
	.get = param_get_uint,
};

static const struct kernel_param_ops max_budget_ops = {
	.set = set_max_budget,
	.get = param_get_uint,
};

static const struct kernel_param_ops max_irq_us_ops = {
	.set = set_max_irq_us,
	.get = param_get_uint,
};

static const struct kernel_param_ops kernel_windows_ops = {
	.set = set_kernel_windows,
	.get = param_get_uint,
};

module_param_cb(dropin, &dropin_ops, &ext_dropin, 0444);
MODULE_PARM_DESC(dropin,
		 "0: own names only; 1: also serve cycles, ibs_op and intel_pt where absent (default); 2: also cpu");
module_param_cb(max_budget, &max_budget_ops, &ext_max_budget, 0644);
MODULE_PARM_DESC(max_budget,
		 "Most instructions that an event may run ahead in one tick, 1-1048576 (default 16384)");
module_param_cb(max_irq_us, &max_irq_us_ops, &ext_max_irq_us, 0644);
MODULE_PARM_DESC(max_irq_us,
		 "Microseconds that ticks may keep interrupts off, up to 1000000; 0: no limit (default 250, or 0 on an emulated CPU)");
module_param_cb(kernel_windows, &kernel_windows_ops, &kernel_windows, 0644);
MODULE_PARM_DESC(kernel_windows,
		 "1: events opened with CAP_PERFMON may have branch stacks of the kernel (default 0)");

enum pmu_ext_kernel_windows ext_kernel_windows(void)
{
	enum pmu_ext_kernel_windows support = arch_kernel_support();

	if (support != PMU_EXT_KERNEL_WINDOWS_ON)
		return support;
	if (!READ_ONCE(kernel_windows))
		return PMU_EXT_KERNEL_WINDOWS_OFF;
	/* Last, since the kernel logs each refusal. */
	return security_locked_down(LOCKDOWN_PERF) ? PMU_EXT_KERNEL_WINDOWS_LOCKDOWN : support;
}

int ext_may_run_kernel(void)
{
	enum pmu_ext_kernel_windows support;

	if (!READ_ONCE(kernel_windows))
		return -EOPNOTSUPP;
	if (!perfmon_capable())
		return -EACCES;
	support = ext_kernel_windows();
	if (support == PMU_EXT_KERNEL_WINDOWS_ON)
		return 0;
	pr_warn_once("kernel_windows is set, but this machine can have none: pmu-user status says why\n");
	return support == PMU_EXT_KERNEL_WINDOWS_LOCKDOWN ? -EPERM : -EOPNOTSUPP;
}

int ext_budget(u64 term, u32 fallback)
{
	u32 ceiling = READ_ONCE(ext_max_budget);

	if (term > ceiling)
		return -ERANGE;
	return term ?: min(fallback, ceiling);
}

static unsigned int nr_drivers;	/* that are registered */

static void stop_parts(void)
{
	while (nr_drivers)
		ext_driver_unregister(ext_drivers[--nr_drivers]);
	ext_trigger_exit();
	ext_pace_exit();
	ext_workspace_exit();
}

static int __init ext_init(void)
{
	int err;

	if (ext_max_irq_us == UNSET)
		ext_max_irq_us = arch_is_emulated() ? 0 : DEFAULT_MAX_IRQ_US;
	arch_probe();
	ext_pace_init();
	err = ext_trigger_init();
	if (err)
		return err;

	for (nr_drivers = 0; ext_drivers[nr_drivers]; nr_drivers++) {
		err = ext_driver_register(ext_drivers[nr_drivers]);
		if (err)
			goto unwind;
	}
	err = ext_netlink_init();
	if (err)
		goto unwind;

	ext_event_allow();
	return 0;

unwind:
	stop_parts();
	return err;
}

static void __exit ext_exit(void)
{
	ext_netlink_exit();
	stop_parts();
	/* The task that freed the last AUX ring may have been preempted on its way out. */
	synchronize_rcu_tasks();
}

module_init(ext_init);
module_exit(ext_exit);

MODULE_DESCRIPTION("Branch stacks, data addresses and processor trace for perf without the hardware");
MODULE_LICENSE("GPL");
MODULE_VERSION(PMU_EXT_VERSION);

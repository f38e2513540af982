// SPDX-License-Identifier: GPL-2.0
#include "uapi/pmu_ext_netlink.h"
#include "user/lib/event/kernel_windows.h"
#include "user/lib/event/module_state.h"
#include "user/lib/event/open.h"
#include "user/lib/util/now.h"

#define PARAMETER	"/sys/module/pmu_ext/parameters/kernel_windows"

static const struct {
	const char *name;
	const char *text;
} states[] = {
	[PMU_EXT_KERNEL_WINDOWS_OFF] = { "off", "off: the parameter kernel_windows is 0" },
	[PMU_EXT_KERNEL_WINDOWS_ON] = { "on", "on, for root or with CAP_PERFMON" },
	[PMU_EXT_KERNEL_WINDOWS_LOCKDOWN] = { "lockdown", "forbidden by the kernel's lockdown" },
	[PMU_EXT_KERNEL_WINDOWS_CONFIDENTIAL] = {
		"confidential", "not possible in a guest whose memory is encrypted"
	},
	[PMU_EXT_KERNEL_WINDOWS_XEN_PV] = { "xen_pv", "not possible under Xen PV" },
	[PMU_EXT_KERNEL_WINDOWS_UNSUPPORTED] = {
		"unsupported", "not supported by this module on this architecture and kernel"
	},
};

const char *kernel_windows_name(u32 state)
{
	return state < ARRAY_SIZE(states) ? states[state].name : "other";
}

const char *kernel_windows_text(u32 state)
{
	return state < ARRAY_SIZE(states) ? states[state].text :
					    "not possible; a newer pmu-user knows why";
}

int kernel_windows_check(struct failure *why)
{
	int type = pmu_type("ext_lbr"), err;
	const struct perf_event_attr attr = {
		.type = type,
		.size = sizeof(attr),
		.sample_period = NS_PER_SECOND,
		.sample_type = PERF_SAMPLE_BRANCH_STACK,
		.branch_sample_type = PERF_SAMPLE_BRANCH_ANY | PERF_SAMPLE_BRANCH_KERNEL,
		.disabled = 1,
		.exclude_user = 1,
	};
	struct module_state module;

	if (type < 0)
		return fail(why,
			    "the kernel's branches need the pmu_ext module, which is not loaded: sudo modprobe pmu_ext kernel_windows=1");
	err = event_probe(&attr);
	if (!err)
		return 0;
	if (module_state_read(&module, why))
		return fail(why, "the kernel's branches need kernel_windows=1 and CAP_PERFMON: %s",
			    strerror(err));
	if (module.kernel_windows == PMU_EXT_KERNEL_WINDOWS_OFF)
		return fail(why,
			    "the kernel's branches need the module's parameter kernel_windows, which is 0: echo 1 | sudo tee "
			    PARAMETER);
	if (module.kernel_windows != PMU_EXT_KERNEL_WINDOWS_ON)
		return fail(why, "whatever kernel_windows says, the kernel's branches are %s",
			    kernel_windows_text(module.kernel_windows));
	return fail(why,
		    "the kernel's branches need root or CAP_PERFMON, whatever kernel.perf_event_paranoid is: %s",
		    strerror(err));
}

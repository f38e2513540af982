// SPDX-License-Identifier: GPL-2.0
/* Which names the drivers get. */
#include <linux/module.h>
#include <linux/percpu.h>

#include "kmod/core.h"

struct pmu_search {
	bool (*matches)(const struct pmu *pmu);
};

static int try_device(struct device *dev, void *data)
{
	const struct pmu_search *search = data;
	const struct pmu *pmu = dev_get_drvdata(dev);
	bool found;

	/* The device can outlive its PMU, whose module goes only after a grace period. */
	rcu_read_lock();
	found = pmu && device_is_registered(dev) && search->matches(pmu);
	rcu_read_unlock();
	return found;
}

/* perf's list of PMUs is private, but each is a device on the bus that ours is on. */
static bool any_pmu(const struct ext_pmu *known, bool (*matches)(const struct pmu *pmu))
{
	struct pmu_search search = { matches };

	return bus_for_each_dev(known->pmu.dev->bus, NULL, &search, try_device);
}

bool ext_core_pmu_exists(const struct ext_pmu *known)
{
	return any_pmu(known, arch_is_core_pmu);
}

static bool is_other_tracer(const struct pmu *pmu)
{
	return pmu->setup_aux && pmu->module != THIS_MODULE;
}

bool ext_other_tracer_exists(const struct ext_pmu *known)
{
	return any_pmu(known, is_other_tracer);
}

static bool alias_wanted(const struct ext_pmu *alias, const struct ext_pmu *own)
{
	struct device *holder;

	if (ext_dropin < max(alias->min_dropin, 1U) ||
	    (alias->counts_cycles && !arch_cycles_khz()))
		return false;
	if (alias->needs_no_core_pmu && ext_core_pmu_exists(own))
		return false;

	holder = bus_find_device_by_name(own->pmu.dev->bus, NULL, alias->name);
	put_device(holder);
	return !holder;
}

static int register_name(struct ext_driver *driver, struct ext_pmu *pmu)
{
	int err;

	pmu->driver = driver;
	pmu->pmu.module = THIS_MODULE;
	pmu->pmu.task_ctx_nr = perf_sw_context;
	ext_event_set_ops(&pmu->pmu);

	err = perf_pmu_register(&pmu->pmu, pmu->name, -1);
	if (err)
		pr_err("cannot register the PMU %s: %pe\n", pmu->name, ERR_PTR(err));
	pmu->registered = !err;
	return err;
}

int ext_driver_register(struct ext_driver *driver)
{
	int err = ext_sysfs_describe(driver->terms, &driver->format, &driver->events);

	if (!err && driver->load)
		err = driver->load();
	if (err)
		return err;

	driver->counters = alloc_percpu(struct ext_counters);
	if (!driver->counters)
		return -ENOMEM;

	for (unsigned int i = 0; i < driver->nr_pmus && !err; i++) {
		if (!i || alias_wanted(&driver->pmus[i], driver->pmus))
			err = register_name(driver, &driver->pmus[i]);
	}
	if (err)
		ext_driver_unregister(driver);
	return err;
}

void ext_driver_unregister(struct ext_driver *driver)
{
	for (unsigned int i = driver->nr_pmus; i--;) {
		if (driver->pmus[i].registered)
			perf_pmu_unregister(&driver->pmus[i].pmu);
	}
	free_percpu(driver->counters);
}

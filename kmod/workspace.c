// SPDX-License-Identifier: GPL-2.0
/* Each online CPU's memory for ticks, held only while an event that ticks is open. */
#include <linux/cpu.h>
#include <linux/cpuhotplug.h>
#include <linux/mm.h>
#include <linux/mutex.h>
#include <linux/random.h>
#include <linux/slab.h>
#include <linux/vmalloc.h>
#include <linux/workqueue.h>

#include "kmod/core.h"

DEFINE_PER_CPU(struct ext_tick *, ext_workspace);

/* Guards hotplug_state, and any rise of users. */
static DEFINE_MUTEX(workspace_lock);
static atomic_t users;
/* 0 while no memory is held. */
static int hotplug_state;
/* Workspaces have the part for windows in the kernel. It rises under the hotplug lock too. */
static bool has_kernel_part;

/* A workspace is a tick, then room for vector registers, then its sampler. */
static size_t sampler_offset(void)
{
	return sizeof(struct ext_tick) + ALIGN(arch_vectors_size(), 64);
}

static size_t workspace_size(void)
{
	return sampler_offset() + sampler_size();
}

static int allocate_kernel_part(unsigned int cpu)
{
	struct ext_tick *tick = per_cpu(ext_workspace, cpu);

	if (tick->kernel)
		return 0;
	tick->kernel = vzalloc_node(ext_kernel_space_size(), cpu_to_node(cpu));
	if (!tick->kernel)
		return -ENOMEM;
	ext_kernel_space_init(tick->kernel);
	return 0;
}

static int free_on(unsigned int cpu)
{
	struct ext_tick *tick = per_cpu(ext_workspace, cpu);

	/* They hold registers and memory of whoever was profiled last. */
	if (tick)
		kvfree_sensitive(tick->kernel, ext_kernel_space_size());
	kvfree_sensitive(tick, workspace_size());
	per_cpu(ext_workspace, cpu) = NULL;
	return 0;
}

static int allocate_on(unsigned int cpu)
{
	struct ext_tick *tick = vzalloc_node(workspace_size(), cpu_to_node(cpu));

	if (!tick)
		return -ENOMEM;

	tick->window.vectors = tick + 1;
	tick->sampler = (void *)tick + sampler_offset();
	sampler_init(tick->sampler, get_random_u64());
	per_cpu(ext_workspace, cpu) = tick;
	if (!has_kernel_part || !allocate_kernel_part(cpu))
		return 0;
	free_on(cpu);
	return -ENOMEM;
}

/*
 * Returns the hotplug state. A "prepare" state runs before its CPU does, and is undone after
 * it has died. Many kernels before 6.10 succeed in setting one up without running it for the
 * CPUs that are online, which no probe can see; so that is never left to the kernel.
 */
static int allocate_on_each_cpu(void)
{
	int state, err = 0;
	unsigned int cpu;

	cpus_read_lock();
	state = cpuhp_setup_state_nocalls_cpuslocked(CPUHP_BP_PREPARE_DYN, "perf/pmu_ext:prepare",
						     allocate_on, free_on);
	for_each_online_cpu(cpu) {
		if (state >= 0 && !err)
			err = allocate_on(cpu);
	}
	cpus_read_unlock();
	if (err)
		cpuhp_remove_state(state);
	return err ?: state;
}

/* For the drivers before @end, or for all if it is NULL. */
static void free_drivers_memory(const struct ext_driver *end)
{
	for (struct ext_driver *const *driver = ext_drivers; *driver != end; driver++) {
		if ((*driver)->free)
			(*driver)->free();
	}
}

static int allocate_all(void)
{
	int state;

	for (struct ext_driver *const *driver = ext_drivers; *driver; driver++) {
		int err = (*driver)->allocate ? (*driver)->allocate() : 0;

		if (err) {
			free_drivers_memory(*driver);
			return err;
		}
	}

	state = allocate_on_each_cpu();
	if (state < 0) {
		free_drivers_memory(NULL);
		return state;
	}
	WRITE_ONCE(hotplug_state, state);
	return 0;
}

/* What it has allocated before it fails is freed with the rest. */
static int add_kernel_parts(void)
{
	int err = ext_kernel_allocate();
	unsigned int cpu;

	cpus_read_lock();
	for_each_online_cpu(cpu)
		err = err ?: allocate_kernel_part(cpu);
	WRITE_ONCE(has_kernel_part, !err);
	cpus_read_unlock();
	return err;
}

int ext_workspace_get(bool for_kernel)
{
	int err;

	mutex_lock(&workspace_lock);
	err = hotplug_state ? 0 : allocate_all();
	if (!err) {
		atomic_inc(&users);
		if (for_kernel && !has_kernel_part)
			err = add_kernel_parts();
		if (err)
			ext_workspace_put();
	}
	mutex_unlock(&workspace_lock);
	return err;
}

static void free_if_unused(struct work_struct *work)
{
	mutex_lock(&workspace_lock);
	if (hotplug_state && !atomic_read(&users)) {
		cpuhp_remove_state(hotplug_state);
		free_drivers_memory(NULL);
		ext_kernel_free();
		WRITE_ONCE(has_kernel_part, false);
		WRITE_ONCE(hotplug_state, 0);
	}
	mutex_unlock(&workspace_lock);
}

static DECLARE_WORK(free_work, free_if_unused);

/* perf destroys events under mutexes that must not wait for the hotplug lock. */
void ext_workspace_put(void)
{
	if (atomic_dec_and_test(&users))
		schedule_work(&free_work);
}

size_t ext_workspace_bytes(void)
{
	size_t bytes = PAGE_ALIGN(workspace_size());

	for (struct ext_driver *const *driver = ext_drivers; *driver; driver++)
		bytes += (*driver)->bytes_per_cpu;
	if (READ_ONCE(has_kernel_part))
		bytes += PAGE_ALIGN(ext_kernel_space_size());
	return READ_ONCE(hotplug_state) ? bytes : 0;
}

void ext_workspace_exit(void)
{
	flush_work(&free_work);
}

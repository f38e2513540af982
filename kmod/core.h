/* SPDX-License-Identifier: GPL-2.0 */
/* How the parts of the core call each other. Drivers need only pmu.h. */
#ifndef PMU_EXT_CORE_H
#define PMU_EXT_CORE_H

#include "kmod/pmu.h"

/* main.c */

extern unsigned int ext_dropin;
extern unsigned int ext_max_budget;
extern unsigned int ext_max_irq_us;

enum pmu_ext_kernel_windows ext_kernel_windows(void);

/* registry.c */

/**
 * ext_driver_register() - Load a driver and register its names.
 * @driver: The driver. A drop-in name that is taken or unwanted is left out.
 *
 * Return: 0 or an errno, with nothing left behind.
 */
int ext_driver_register(struct ext_driver *driver);

/**
 * ext_driver_unregister() - Undo ext_driver_register().
 * @driver: A driver with no event.
 */
void ext_driver_unregister(struct ext_driver *driver);

/**
 * ext_core_pmu_exists() - Whether the CPU's own counters have a driver, by any name.
 * @known: One of our registered PMUs.
 *
 * Context: May sleep.
 * Return: True if they have.
 */
bool ext_core_pmu_exists(const struct ext_pmu *known);

/* event.c */

/**
 * ext_event_set_ops() - Fill in the operations through which perf drives an event.
 * @pmu: Not yet registered.
 */
void ext_event_set_ops(struct pmu *pmu);

/**
 * ext_event_allow() - Begin to accept events.
 *
 * A module reference does not stop a failed load from unwinding, so no event may
 * exist before the load is sure to succeed.
 *
 * Context: The end of module load.
 */
void ext_event_allow(void);

/* pace.c */

/**
 * ext_pace_init() - Prepare every CPU's timer.
 */
void ext_pace_init(void);

/**
 * ext_pace_exit() - Wait until no timer runs.
 *
 * Context: Module unload, after the last trigger has gone.
 */
void ext_pace_exit(void);

/**
 * ext_pace_add() - Put a stopped event on this CPU.
 * @ext: The event.
 *
 * Context: Interrupts off.
 */
void ext_pace_add(struct ext_event *ext);

/**
 * ext_pace_del() - Take a stopped event off this CPU. No tick can reach it afterwards.
 * @ext: The event.
 *
 * Context: Interrupts off.
 */
void ext_pace_del(struct ext_event *ext);

/**
 * ext_pace_start() - Begin to count, and to tick.
 * @ext: An event on this CPU.
 *
 * Context: Interrupts off.
 */
void ext_pace_start(struct ext_event *ext);

/**
 * ext_pace_update() - Bring a running event's count up to date.
 * @ext: An event on this CPU.
 *
 * Context: Interrupts off, or NMI.
 */
void ext_pace_update(struct ext_event *ext);

/**
 * ext_pace_kick() - A trigger's counter has overflowed on this CPU.
 *
 * Context: NMI. The tick follows in an ordinary interrupt.
 */
void ext_pace_kick(void);

/* What stays half changed while a tick is served: the CPU's timers, and @size bytes at @state. */
const struct hrtimer_cpu_base *ext_pace_in_flux(const void **state, size_t *size);

/* tick.c */

/**
 * ext_tick_run() - Have an event's driver record the interrupted thread.
 * @ext: The event.
 * @regs: The interrupted registers.
 * @period: What the record stands for, in the event's units.
 * @throttled: Whether the tick had to wait for its share of the CPU.
 * @since: When the interrupt began, by sched_clock().
 *
 * Context: The timer interrupt.
 */
void ext_tick_run(struct ext_event *ext, struct pt_regs *regs, u64 period, bool throttled,
		  u64 since);

/* workspace.c */

DECLARE_PER_CPU(struct ext_tick *, ext_workspace);

/**
 * ext_workspace_get() - Make sure that every online CPU has a workspace.
 * @for_kernel: With the part for windows in the kernel.
 *
 * Context: May sleep.
 * Return: 0 or an errno.
 */
int ext_workspace_get(bool for_kernel);

/**
 * ext_workspace_put() - Undo ext_workspace_get(). The last call frees the memory, soon.
 *
 * Context: Any; it takes no lock.
 */
void ext_workspace_put(void);

/**
 * ext_workspace_bytes() - How much memory each online CPU holds now.
 *
 * Return: Bytes.
 */
size_t ext_workspace_bytes(void);

/**
 * ext_workspace_exit() - Wait until the memory is freed.
 */
void ext_workspace_exit(void);

/* trigger.c */

/**
 * ext_trigger_init() - Follow CPU hotplug on behalf of all triggers.
 *
 * Return: 0 or an errno.
 */
int ext_trigger_init(void);

/**
 * ext_trigger_exit() - Wait until every counter is released.
 */
void ext_trigger_exit(void);

/**
 * ext_trigger_get() - Find or create the hardware counters that pace an event.
 * @ext: A new event that ticks and names a trigger.
 *
 * Context: May sleep; runs with the opener's credentials.
 * Return: The trigger, or ERR_PTR(): -ENODEV if there is no such counter, -EBUSY if
 * none is free, -EACCES without CAP_PERFMON, -ERANGE for too short a period.
 */
struct ext_trigger *ext_trigger_get(const struct ext_event *ext);

/**
 * ext_trigger_put() - Undo ext_trigger_get(). The last call releases the counters, soon.
 * @trigger: The trigger.
 *
 * Context: Any; it takes no lock.
 */
void ext_trigger_put(struct ext_trigger *trigger);

/**
 * ext_trigger_read() - Events on this CPU, up to the counter's last overflow.
 * @trigger: The trigger.
 *
 * Context: Interrupts off, or NMI.
 * Return: A count that never falls.
 */
u64 ext_trigger_read(const struct ext_trigger *trigger);

/* Whether perf stopped this CPU's counter at its last overflow. Interrupts must be off. */
bool ext_trigger_throttled(const struct ext_trigger *trigger);

/* netlink.c */

/**
 * ext_netlink_init() - Register the generic netlink family.
 *
 * Context: Module load, after the drivers.
 * Return: 0 or an errno.
 */
int ext_netlink_init(void);

/**
 * ext_netlink_exit() - Undo ext_netlink_init().
 */
void ext_netlink_exit(void);

#endif /* PMU_EXT_CORE_H */

/* SPDX-License-Identifier: GPL-2.0 */
#ifndef PMU_USER_VALIDATE_MODULE_H
#define PMU_USER_VALIDATE_MODULE_H

#include "uapi/pmu_ext.h"

/**
 * validate_module() - Check the loaded module on a known workload, and print TAP.
 * @trigger: What paces every event.
 *
 * Return: An enum exit_code.
 */
int validate_module(enum pmu_ext_trigger trigger);

#endif /* PMU_USER_VALIDATE_MODULE_H */

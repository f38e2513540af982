// SPDX-License-Identifier: GPL-2.0
/* Lets a test guest come back from suspend to idle. The changes outlast the module. */
#include <linux/interrupt.h>
#include <linux/module.h>
#include <linux/pci.h>

#define RTC_INTERRUPT	8

static int __init light_sleep_init(void)
{
	struct pci_dev *device = NULL;

	/* The 9p root would not survive a reset of its device. */
	for_each_pci_dev(device)
		dev_pm_syscore_device(&device->dev, true);
	/* x86's RTC driver counts on an ACPI event, which QEMU raises only in S3. */
	return IS_ENABLED(CONFIG_X86) ? enable_irq_wake(RTC_INTERRUPT) : 0;
}
module_init(light_sleep_init);

static void __exit light_sleep_exit(void)
{
}
module_exit(light_sleep_exit);

MODULE_DESCRIPTION("Suspend to idle for the pmu_ext selftests");
MODULE_LICENSE("GPL");

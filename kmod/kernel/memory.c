// SPDX-License-Identifier: GPL-2.0
/*
 * Kernel memory cannot be held: slab pages have no use for a reference, and a mapping may go
 * at any time, since not every flush of the TLB waits for this CPU. So nothing is held.
 *
 * A line is never read at the address that the code used, which may be a device's a moment
 * after it was checked. It is read where the direct map has the frame, which is RAM for good,
 * by loads that survive its leaving that map. The address is then translated again, to see
 * that the copy is not of a page that had been given away.
 */
#include <linux/memory_hotplug.h>
#include <linux/mm.h>
#include <linux/poison.h>

#include "kmod/kernel/arch.h"
#include "kmod/kernel/memory.h"
#include "kmod/kernel/ram.h"

/* Equal for aliases, and no pointer that could be followed. */
static const u8 *name_of(unsigned long pfn)
{
	return (const u8 *)(POISON_POINTER_DELTA + PFN_PHYS(pfn));
}

static unsigned long frame_of(const u8 *name)
{
	return PHYS_PFN((unsigned long)name - POISON_POINTER_DELTA);
}

/* Allows by list. */
static enum pmu_ext_stop check_frame(u64 addr, const struct kernel_mapping *mapping)
{
	struct kernel_mapping direct;
	struct page *page;

	if (!mapping->write_back || !ram_has(mapping->pfn))
		return PMU_EXT_STOP_DEVICE;
	page = pfn_to_online_page(mapping->pfn);
	if (!page || is_zone_device_page(page))
		return PMU_EXT_STOP_DEVICE;
	/* A balloon's pages are offline in a section that is not. Hugetlb poisons the head. */
	if (PageOffline(page) || PageHWPoison(page) || PageHWPoison(compound_head(page)))
		return PMU_EXT_STOP_PAGE_REFUSED;
	if (addr == (unsigned long)page_address(page))
		return PMU_EXT_STOP_NONE;

	/* Secret memory is not in the direct map, and a driver's buffer may be uncached there. */
	if (arch_kernel_translate((unsigned long)page_address(page), &direct))
		return PMU_EXT_STOP_PAGE_REFUSED;
	return direct.write_back ? PMU_EXT_STOP_NONE : PMU_EXT_STOP_DEVICE;
}

static unsigned int rights_of(const struct engine_host *host, const struct kernel_mapping *mapping)
{
	if (!host->kernel)
		return mapping->user ? mapping->rights : 0;
	if (!mapping->user)
		return mapping->rights;
	if (arch_kernel_guards_user() && !host->user_access)
		return 0;
	return mapping->rights & ~ENGINE_PAGE_EXEC;
}

enum pmu_ext_stop kernel_page_find(const struct engine_host *host, u64 addr,
				   enum engine_page_right right, struct engine_page *page)
{
	struct kernel_mapping mapping;
	enum pmu_ext_stop stop = arch_kernel_translate(addr, &mapping);

	if (stop)
		return stop;
	page->rights = rights_of(host, &mapping);
	if (right == ENGINE_PAGE_WRITE && page->rights && mapping.user && !mapping.writable)
		return PMU_EXT_STOP_PAGE_READONLY;
	if (!(page->rights & right))
		return PMU_EXT_STOP_FAULT;
	page->bytes = name_of(mapping.pfn);
	return check_frame(addr, &mapping);
}

enum pmu_ext_stop kernel_line_copy(u64 addr, const u8 *name, u8 *line)
{
	unsigned long pfn = frame_of(name);
	struct kernel_mapping mapping;

	page_load_line(line, (const u8 *)pfn_to_kaddr(pfn) + offset_in_page(addr));
	/* The line before the entry, which is cleared before its page is freed. */
	smp_rmb();
	if (arch_kernel_translate(addr, &mapping) || mapping.pfn != pfn)
		return PMU_EXT_STOP_PAGE_ABSENT;
	return PMU_EXT_STOP_NONE;
}

// SPDX-License-Identifier: GPL-2.0
#include <linux/bsearch.h>
#include <linux/ioport.h>
#include <linux/pfn.h>
#include <linux/slab.h>

#include "kmod/kernel/ram.h"

/* In order. */
static struct ram_range {
	unsigned long start, end;
} *ranges;
static size_t nr_ranges;

static int append(struct resource *resource, void *unused)
{
	struct ram_range range = { PFN_UP(resource->start), PFN_DOWN(resource->end + 1) };
	struct ram_range *grown;

	if (range.start >= range.end)
		return 0;
	if (nr_ranges && ranges[nr_ranges - 1].end == range.start) {
		ranges[nr_ranges - 1].end = range.end;
		return 0;
	}
	grown = krealloc(ranges, (nr_ranges + 1) * sizeof(*ranges), GFP_KERNEL);
	if (!grown)
		return -ENOMEM;
	ranges = grown;
	ranges[nr_ranges++] = range;
	return 0;
}

void ram_forget(void)
{
	kfree(ranges);
	ranges = NULL;
	nr_ranges = 0;
}

int ram_list(void)
{
	ram_forget();
	return walk_iomem_res_desc(IORES_DESC_NONE, IORESOURCE_SYSTEM_RAM | IORESOURCE_BUSY, 0,
				   PHYS_ADDR_MAX, NULL, append);
}

static int compare(const void *key, const void *element)
{
	const struct ram_range *range = element;
	unsigned long pfn = *(const unsigned long *)key;

	return pfn < range->start ? -1 : pfn >= range->end;
}

bool ram_has(unsigned long pfn)
{
	return __inline_bsearch(&pfn, ranges, nr_ranges, sizeof(*ranges), compare);
}

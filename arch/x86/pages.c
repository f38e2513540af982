// SPDX-License-Identifier: GPL-2.0
/*
 * The only way from a window to memory.
 *
 * get_user_pages_fast_only() decides what may be read: it never faults, honours
 * protection keys, and refuses device mappings and secret memory. It knows nothing
 * of execute permission, for which the page tables are read here as well.
 */
#include <linux/mm.h>
#include <linux/nospec.h>
#include <linux/pgtable.h>
#include <linux/sched.h>

#include "arch/x86/pages.h"
#include "kmod/lib/page_load.h"

atomic_t failed_page_loads;

struct translation {
	unsigned long pfn;
	unsigned long flags;	/* of the last level; isolation sets NX at the first */
};

static bool found(struct translation *result, unsigned long first_pfn, unsigned long offset,
		  unsigned long flags)
{
	result->pfn = first_pfn + (offset >> PAGE_SHIFT);
	result->flags = flags;
	return flags & _PAGE_PRESENT;
}

/*
 * With interrupts off, no page table can be freed under this walk. Entries can
 * change, so each is read once, and the next level is reached through the copy.
 */
static bool translate(unsigned long addr, struct translation *result)
{
	pgd_t pgd = READ_ONCE(*pgd_offset(current->mm, addr));
	p4d_t p4d;
	pud_t pud;
	pmd_t pmd;
	pte_t pte;

	if (!pgd_present(pgd))
		return false;
	p4d = READ_ONCE(*p4d_offset(&pgd, addr));
	if (!p4d_present(p4d))
		return false;

	pud = READ_ONCE(*pud_offset(&p4d, addr));
	if (!(pud_flags(pud) & _PAGE_PRESENT))
		return false;
	if (pud_leaf(pud))
		return found(result, pud_pfn(pud), addr & ~PUD_MASK, pud_flags(pud));

	pmd = READ_ONCE(*pmd_offset(&pud, addr));
	if (!(pmd_flags(pmd) & _PAGE_PRESENT))
		return false;
	if (pmd_leaf(pmd))
		return found(result, pmd_pfn(pmd), addr & ~PMD_MASK, pmd_flags(pmd));

	pte = READ_ONCE(*pte_offset_kernel(&pmd, addr));
	return found(result, pte_pfn(pte), 0, pte_flags(pte));
}

enum pmu_ext_stop x86_page_get(u64 addr, enum engine_page_right right, struct page **page,
			       unsigned int *rights)
{
	struct translation mapped;

	if (addr >= TASK_SIZE_MAX)
		return PMU_EXT_STOP_FAULT;
	addr = array_index_nospec((unsigned long)addr, TASK_SIZE_MAX) & PAGE_MASK;

	if (!translate(addr, &mapped))
		return PMU_EXT_STOP_PAGE_ABSENT;

	*rights = ENGINE_PAGE_READ | (mapped.flags & _PAGE_NX ? 0 : ENGINE_PAGE_EXEC);
	if (right == ENGINE_PAGE_EXEC && !(*rights & ENGINE_PAGE_EXEC))
		return PMU_EXT_STOP_FAULT;

	/* Asking for all that can be had saves a second look-up when a store follows. */
	if ((mapped.flags & _PAGE_RW) && get_user_pages_fast_only(addr, 1, FOLL_WRITE, page) == 1)
		*rights |= ENGINE_PAGE_WRITE;
	else if (right == ENGINE_PAGE_WRITE)
		return PMU_EXT_STOP_PAGE_READONLY;
	else if (get_user_pages_fast_only(addr, 1, 0, page) != 1)
		return PMU_EXT_STOP_PAGE_ABSENT;

	/* Another thread may have replaced the mapping between the two walks. */
	if (page_to_pfn(*page) != mapped.pfn || is_zone_device_page(*page)) {
		put_page(*page);
		return PMU_EXT_STOP_PAGE_ABSENT;
	}
	return PMU_EXT_STOP_NONE;
}

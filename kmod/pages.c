// SPDX-License-Identifier: GPL-2.0
/*
 * The only way from a window to memory: the thread's page tables say what it may do
 * with a page, and a list says which pages are safe to read.
 *
 * This follows the protocol of get_user_pages_fast_only(): walk with interrupts off, take
 * a reference, and see that the entry still stands. That function will not do. It knows
 * nothing of execute permission, refuses the zero page and on some kernels the vDSO, and
 * on others hands out secret memory.
 *
 * Interrupts off keep page tables from being freed, but not pages: a hypervisor, AMD's
 * INVLPGB and every arm64 flush TLBs without waiting for this CPU. Hence the reference.
 */
#include <linux/memory_hotplug.h>
#include <linux/mm.h>
#include <linux/nospec.h>
#include <linux/pgtable.h>
#include <linux/sched.h>

#include <arch_pages.h>
#include "kmod/window.h"

/* An entry of any level, and what it held when it was read. */
struct entry {
	const unsigned long *place;
	unsigned long value;
};

struct translation {
	struct entry leaf;
	struct entry table;	/* the one above it, which collapsing into a huge page clears */
	unsigned long pfn;
	bool huge;
};

/* Not pte_val() and its like, which under Xen give other bits than the table holds. */
static __always_inline void descend(struct translation *to, const void *place, const void *copy)
{
	to->table = to->leaf;
	to->leaf.place = place;
	memcpy(&to->leaf.value, copy, sizeof(to->leaf.value));
}

/*
 * Entries can change, so each is read once, and the next level is reached through the copy.
 * A folded level's pointer is to that copy, and its true place is the top entry's.
 */
static void translate(unsigned long addr, struct translation *to)
{
	pgd_t *pgdp = pgd_offset(current->mm, addr);
	pmd_t pmd, *pmdp;
	pte_t pte, *ptep;
	p4d_t p4d, *p4dp;
	pud_t pud, *pudp;
	pgd_t pgd;

	pgd = READ_ONCE(*pgdp);
	if (!pgd_present(pgd))
		return;
	p4dp = p4d_offset_lockless(pgdp, pgd, addr);
	p4d = READ_ONCE(*p4dp);
	if (!p4d_present(p4d))
		return;

	pudp = pud_offset_lockless(p4dp, p4d, addr);
	pud = READ_ONCE(*pudp);
	descend(to, CONFIG_PGTABLE_LEVELS > 3 ? (void *)pudp : pgdp, &pud);
	if (!pud_present(pud) || pud_leaf(pud)) {
		to->table = to->leaf;
		to->pfn = pud_pfn(pud) + (addr & ~PUD_MASK) / PAGE_SIZE;
		return;
	}

	pmdp = pmd_offset_lockless(pudp, pud, addr);
	pmd = READ_ONCE(*pmdp);
	descend(to, CONFIG_PGTABLE_LEVELS > 2 ? (void *)pmdp : pgdp, &pmd);
	if (!pmd_present(pmd) || pmd_leaf(pmd)) {
		to->pfn = pmd_pfn(pmd) + (addr & ~PMD_MASK) / PAGE_SIZE;
		return;
	}

	ptep = pte_offset_kernel(&pmd, addr);
	pte = READ_ONCE(*ptep);
	descend(to, ptep, &pte);
	to->pfn = pte_pfn(pte);
	to->huge = false;
}

static bool stands(const struct entry *entry)
{
	return !((READ_ONCE(*entry->place) ^ entry->value) & ~ARCH_LEAF_USAGE_BITS);
}

/* NULL unless the entry maps a page of RAM that has a reference count. */
static struct page *ram_of(const struct translation *mapped, const struct arch_leaf *leaf)
{
	struct page *page = pfn_to_online_page(mapped->pfn);

	if (!page || is_zone_device_page(page))
		return NULL;

	/* A bare frame number may be a device's. Huge entries are not marked on all kernels. */
	return (mapped->huge ? PageCompound(page) : !leaf->special) ? page : NULL;
}

/* Returns the head of the page's folio with a reference, or NULL if the mapping has changed. */
static struct page *hold(struct page *page, const struct translation *mapped)
{
	struct page *head = compound_head(page);

	/* On success this is a full barrier. */
	if (!get_page_unless_zero(head))
		return NULL;
	if (compound_head(page) == head && stands(&mapped->table) && stands(&mapped->leaf))
		return head;
	put_page(head);
	return NULL;
}

/* The direct map leaves out secret memory, which is never anonymous, and poisoned pages. */
static bool is_readable(struct page *page, struct page *head)
{
	/* A hugetlb page has the mark on its head. */
	if (PageHWPoison(page) || PageHWPoison(head))
		return false;
	return PageAnon(head) || arch_is_mapped(page_address(page));
}

enum pmu_ext_stop ext_page_get(u64 addr, enum engine_page_right right, struct engine_page *page,
			       struct page **held)
{
	/* The kernel's pages may be larger than the engine's. */
	unsigned long offset = offset_in_page(addr) & -ENGINE_PAGE_SIZE;
	struct translation mapped = { .huge = true };
	unsigned long limit = TASK_SIZE;
	struct arch_leaf leaf;
	struct page *frame;

	if (addr >= limit)
		return PMU_EXT_STOP_FAULT;
	/* As a constant it is too wide for the instruction that older kernels mask with. */
	OPTIMIZER_HIDE_VAR(limit);
	translate(array_index_nospec((unsigned long)addr, limit), &mapped);
	leaf = arch_leaf_decode(mapped.leaf.value);
	if (!leaf.valid)
		return leaf.withheld ? PMU_EXT_STOP_FAULT : PMU_EXT_STOP_PAGE_ABSENT;

	page->rights = leaf.rights;
	if (right == ENGINE_PAGE_WRITE && !leaf.writable)
		return PMU_EXT_STOP_PAGE_READONLY;
	if (!(page->rights & right))
		return PMU_EXT_STOP_FAULT;
	if (!leaf.plain)
		return PMU_EXT_STOP_PAGE_REFUSED;

	/* It is never freed, and never writable, so no store can show through its aliases. */
	if (is_zero_pfn(mapped.pfn)) {
		page->bytes = page_address(ZERO_PAGE(0)) + offset;
		*held = NULL;
		return PMU_EXT_STOP_NONE;
	}

	frame = ram_of(&mapped, &leaf);
	if (!frame)
		return PMU_EXT_STOP_PAGE_REFUSED;
	*held = hold(frame, &mapped);
	if (!*held)
		return PMU_EXT_STOP_PAGE_ABSENT;
	if (!is_readable(frame, *held)) {
		put_page(*held);
		return PMU_EXT_STOP_PAGE_REFUSED;
	}
	page->bytes = page_address(frame) + offset;
	return PMU_EXT_STOP_NONE;
}

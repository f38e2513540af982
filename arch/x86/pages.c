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
 * Interrupts off keep page tables from being freed, but not pages: a hypervisor, or AMD's
 * INVLPGB, flushes TLBs without waiting for this CPU. Hence the reference.
 */
#include <linux/memory_hotplug.h>
#include <linux/mm.h>
#include <linux/nospec.h>
#include <linux/pgtable.h>
#include <linux/sched.h>

#include "kmod/arch.h"

/* An entry of any level, and what it held when it was read. */
struct entry {
	const unsigned long *place;
	unsigned long value;
};

struct translation {
	struct entry leaf;
	struct entry table;	/* the one above it, which collapsing into a huge page clears */
	unsigned long pfn;
	unsigned long flags;	/* of the leaf; isolation sets NX at the first level */
	bool huge;
};

static void descend(struct translation *to, const void *place, unsigned long value)
{
	to->table = to->leaf;
	to->leaf = (struct entry){ place, value };
}

/* Entries can change, so each is read once, and the next level is reached through the copy. */
static void translate(unsigned long addr, struct translation *to)
{
	pgd_t pgd = READ_ONCE(*pgd_offset(current->mm, addr));
	pud_t pud, *pudp;
	pmd_t pmd, *pmdp;
	pte_t pte, *ptep;
	p4d_t p4d;

	*to = (struct translation){ .huge = true };
	if (!pgd_present(pgd))
		return;
	p4d = READ_ONCE(*p4d_offset(&pgd, addr));
	if (!p4d_present(p4d))
		return;

	pudp = pud_offset(&p4d, addr);
	pud = READ_ONCE(*pudp);
	to->leaf = (struct entry){ &pudp->pud, pud.pud };
	if (!(pud.pud & _PAGE_PRESENT) || pud_leaf(pud)) {
		to->table = to->leaf;
		to->flags = pud_flags(pud);
		to->pfn = pud_pfn(pud) + (addr & ~PUD_MASK) / PAGE_SIZE;
		return;
	}

	pmdp = pmd_offset(&pud, addr);
	pmd = READ_ONCE(*pmdp);
	descend(to, pmdp, pmd.pmd);
	if (!(pmd.pmd & _PAGE_PRESENT) || pmd_leaf(pmd)) {
		to->flags = pmd_flags(pmd);
		to->pfn = pmd_pfn(pmd) + (addr & ~PMD_MASK) / PAGE_SIZE;
		return;
	}

	ptep = pte_offset_kernel(&pmd, addr);
	pte = READ_ONCE(*ptep);
	descend(to, ptep, pte.pte);
	to->flags = pte_flags(pte);
	to->pfn = pte_pfn(pte);
	to->huge = false;
}

static bool stands(const struct entry *entry)
{
	return !((READ_ONCE(*entry->place) ^ entry->value) & ~(_PAGE_ACCESSED | _PAGE_DIRTY));
}

/* Protection keys govern data alone, which is how code comes to be execute-only. */
static unsigned int rights_of(unsigned long flags)
{
	unsigned int rights = flags & _PAGE_NX ? 0 : ENGINE_PAGE_EXEC;

	if (__pte_access_permitted(flags, true))
		return rights | ENGINE_PAGE_READ | ENGINE_PAGE_WRITE;
	return __pte_access_permitted(flags, false) ? rights | ENGINE_PAGE_READ : rights;
}

/* NULL unless the entry maps a page of ordinary, cached RAM that has a reference count. */
static struct page *ram_of(const struct translation *mapped)
{
	struct page *page;

	if (mapped->flags & (_PAGE_PCD | _PAGE_PWT))
		return NULL;
	page = pfn_to_online_page(mapped->pfn);
	if (!page || is_zone_device_page(page))
		return NULL;

	/* A bare frame number may be a device's. Huge entries are not marked on all kernels. */
	return (mapped->huge ? PageCompound(page) : !(mapped->flags & _PAGE_SPECIAL)) ? page : NULL;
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
	unsigned int level;
	pte_t *direct;

	/* A hugetlb page has the mark on its head. */
	if (PageHWPoison(page) || PageHWPoison(head))
		return false;
	if (PageAnon(head))
		return true;

	direct = lookup_address((unsigned long)page_address(page), &level);
	return direct && (pte_flags(READ_ONCE(*direct)) & _PAGE_PRESENT);
}

enum pmu_ext_stop arch_page_get(u64 addr, enum engine_page_right right, struct engine_page *page,
				struct page **held)
{
	unsigned long limit = TASK_SIZE_MAX;
	struct translation mapped;
	struct page *frame;

	if (addr >= limit)
		return PMU_EXT_STOP_FAULT;
	/* As a constant it is too wide for the instruction that older kernels mask with. */
	OPTIMIZER_HIDE_VAR(limit);
	translate(array_index_nospec((unsigned long)addr, limit), &mapped);
	/* The page is there, but PROT_NONE, or NUMA balancing wants to hear of its next use. */
	if ((mapped.flags & (_PAGE_PRESENT | _PAGE_PROTNONE)) == _PAGE_PROTNONE)
		return PMU_EXT_STOP_FAULT;
	if (!(mapped.flags & _PAGE_PRESENT))
		return PMU_EXT_STOP_PAGE_ABSENT;

	page->rights = rights_of(mapped.flags);
	if (right == ENGINE_PAGE_WRITE && !(mapped.flags & _PAGE_RW))
		return PMU_EXT_STOP_PAGE_READONLY;
	if (!(page->rights & right))
		return PMU_EXT_STOP_FAULT;

	/* It is never freed, and never writable, so no store can show through its aliases. */
	if (is_zero_pfn(mapped.pfn)) {
		page->bytes = page_address(ZERO_PAGE(0));
		*held = NULL;
		return PMU_EXT_STOP_NONE;
	}

	frame = ram_of(&mapped);
	if (!frame)
		return PMU_EXT_STOP_PAGE_REFUSED;
	*held = hold(frame, &mapped);
	if (!*held)
		return PMU_EXT_STOP_PAGE_ABSENT;
	if (!is_readable(frame, *held)) {
		put_page(*held);
		return PMU_EXT_STOP_PAGE_REFUSED;
	}
	page->bytes = page_address(frame);
	return PMU_EXT_STOP_NONE;
}

/* SPDX-License-Identifier: GPL-2.0 */
/* What arm64's page tables say, for kmod/pages.c. A block has a page's bits. */
#ifndef PMU_EXT_ARM64_ARCH_PAGES_H
#define PMU_EXT_ARM64_ARCH_PAGES_H

#include <linux/bitfield.h>
#include <linux/mm.h>
#include <linux/pgtable.h>

#include "kmod/arch.h"

/* A writable page is read-only while it is clean. */
#define ARCH_LEAF_USAGE_BITS	(PTE_AF | PTE_DIRTY | PTE_RDONLY)

static inline bool may_execute(pte_t pte)
{
#ifdef CONFIG_ARM64_POE
	if (!por_el0_allows_pkey(FIELD_GET(PTE_PO_IDX_MASK, pte_val(pte)), false, true))
		return false;
#endif
	return pte_user_exec(pte);
}

static inline unsigned int rights_of(pte_t pte)
{
	unsigned int exec = may_execute(pte) ? ENGINE_PAGE_EXEC : 0;

	/* A key may allow only writing, but the engine takes that right for an atomic's too. */
	if (!pte_access_permitted(pte, false))
		return exec;
	return exec | ENGINE_PAGE_READ | (pte_access_permitted(pte, true) ? ENGINE_PAGE_WRITE : 0);
}

static inline struct arch_leaf arch_leaf_decode(unsigned long entry)
{
	pte_t pte = __pte(entry);

	return (struct arch_leaf){
		.rights = rights_of(pte),
		.valid = pte_valid(pte),
		.withheld = pte_present(pte),
		.writable = pte_write(pte),
		.plain = (entry & PTE_ATTRINDX_MASK) == PTE_ATTRINDX(MT_NORMAL),
		.special = pte_special(pte),
	};
}

/* The kernel's own tables are not exported, so the MMU is asked. */
static inline bool arch_is_mapped(const void *addr)
{
	asm volatile("at s1e1r, %0" : : "r" (addr));
	isb();
	return !(read_sysreg_par() & SYS_PAR_EL1_F);
}

#endif /* PMU_EXT_ARM64_ARCH_PAGES_H */

/* SPDX-License-Identifier: GPL-2.0 */
/* What x86's page tables say, for kmod/pages.c. */
#ifndef PMU_EXT_X86_ARCH_PAGES_H
#define PMU_EXT_X86_ARCH_PAGES_H

#include <linux/mm.h>
#include <linux/pgtable.h>

#include "kmod/arch.h"

#define ARCH_LEAF_USAGE_BITS	(_PAGE_ACCESSED | _PAGE_DIRTY)

/* Protection keys govern data alone, which is how code comes to be execute-only. */
static inline unsigned int rights_of(unsigned long entry)
{
	/* Of the leaf alone: isolation sets NX at the first level. */
	unsigned int rights = entry & _PAGE_NX ? 0 : ENGINE_PAGE_EXEC;

	if (__pte_access_permitted(entry, true))
		return rights | ENGINE_PAGE_READ | ENGINE_PAGE_WRITE;
	return __pte_access_permitted(entry, false) ? rights | ENGINE_PAGE_READ : rights;
}

static inline struct arch_leaf arch_leaf_decode(unsigned long entry)
{
	return (struct arch_leaf){
		.rights = rights_of(entry),
		.valid = entry & _PAGE_PRESENT,
		.withheld = entry & _PAGE_PROTNONE,
		.writable = entry & _PAGE_RW,
		.plain = !(entry & (_PAGE_PCD | _PAGE_PWT)),
		.special = entry & _PAGE_SPECIAL,
	};
}

static inline bool arch_is_mapped(const void *addr)
{
	unsigned int level;
	pte_t *direct = lookup_address((unsigned long)addr, &level);

	return direct && (pte_flags(READ_ONCE(*direct)) & _PAGE_PRESENT);
}

#endif /* PMU_EXT_X86_ARCH_PAGES_H */

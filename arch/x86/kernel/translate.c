// SPDX-License-Identifier: GPL-2.0
/*
 * A walk of the page tables that trusts none of them. lookup_address() reads an entry more
 * than once, and follows it wherever it leads. But a table can be freed under a walk when a
 * hypervisor flushes TLBs without waiting for this CPU, and may then hold anything.
 */
#include <linux/pgtable.h>
#include <asm/processor.h>

#include "kmod/kernel/arch.h"
#include "kmod/kernel/ram.h"

#define LEVEL_BITS	9

/* @entry is a leaf that maps 1 << @shift bytes, with the rights of all the levels above it. */
static void describe(struct kernel_mapping *mapping, u64 addr, u64 entry, unsigned int shift)
{
	u64 pat = shift == PAGE_SHIFT ? _PAGE_PAT : _PAGE_PAT_LARGE;
	u64 within = BIT_ULL(shift) - 1;

	*mapping = (struct kernel_mapping){
		.pfn = PHYS_PFN((entry & PTE_PFN_MASK & ~within) | (addr & within)),
		.rights = entry & _PAGE_NX ? 0 : ENGINE_PAGE_EXEC,
		.user = entry & _PAGE_USER,
		.writable = entry & _PAGE_RW,
		.write_back = !(entry & (_PAGE_PCD | _PAGE_PWT | pat)),
	};
	/* Protection keys bind the kernel too, in a user's pages. */
	if (!mapping->user || __pte_access_permitted(entry, false))
		mapping->rights |= ENGINE_PAGE_READ;
	if (mapping->user ? __pte_access_permitted(entry, true) : mapping->writable)
		mapping->rights |= ENGINE_PAGE_WRITE;
}

enum pmu_ext_stop arch_kernel_translate(u64 addr, struct kernel_mapping *mapping)
{
	unsigned int shift = pgtable_l5_enabled() ? 48 : 39;
	u64 table = read_cr3_pa(), granted = ~0ULL, no_exec = 0;

	if (sign_extend64(addr, shift + LEVEL_BITS - 1) != addr)
		return PMU_EXT_STOP_FAULT;

	for (; ram_has(PHYS_PFN(table)); shift -= LEVEL_BITS) {
		u64 entry = page_load64((const u8 *)__va(table) +
					(addr >> shift) % PTRS_PER_PTE * sizeof(entry));

		if (!(entry & _PAGE_PRESENT))
			return entry & _PAGE_PROTNONE && addr < TASK_SIZE_MAX ?
			       PMU_EXT_STOP_FAULT : PMU_EXT_STOP_PAGE_ABSENT;
		if (shift == PAGE_SHIFT || (shift <= PUD_SHIFT && (entry & _PAGE_PSE))) {
			describe(mapping, addr, (entry & granted) | no_exec, shift);
			return PMU_EXT_STOP_NONE;
		}
		granted &= entry | ~(u64)(_PAGE_RW | _PAGE_USER);
		no_exec |= entry & _PAGE_NX;
		table = entry & PTE_PFN_MASK;
	}
	return PMU_EXT_STOP_PAGE_REFUSED;
}

bool arch_kernel_guards_user(void)
{
	return boot_cpu_has(X86_FEATURE_SMAP);
}
